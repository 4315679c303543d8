# A whole stack to try on one machine, fed with the demo's crisis. Every port is on loopback.
#   export FORESHOCK_WEB_TOKEN=$(openssl rand -hex 20)
#   docker compose up --build
name: foreshock

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://kafka:9092,CONTROLLER://kafka:9094
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9094
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 10s
      timeout: 20s
      retries: 12

  worker:
    build: .
    command: [worker, --config=/etc/foreshock/desk.toml, --host=0.0.0.0, --port=6066]
    environment:
      FORESHOCK_BROKERS: kafka:9092
      FORESHOCK_ALERTMANAGERS: http://alertmanager:9093
      FORESHOCK_WEB_TOKEN: ${FORESHOCK_WEB_TOKEN:?set it to the output of openssl rand -hex 20}
    volumes: [./src/foreshock/demo/desk.toml:/etc/foreshock/desk.toml:ro]
    read_only: true
    tmpfs: [/tmp]
    ports: ["127.0.0.1:6066:6066"]
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/readyz')"]
      interval: 10s
      start_period: 5m

  feed:
    build: {context: ., args: {EXTRAS: "[demo]"}}
    command: [demo-feed, --seconds=1800]
    environment:
      FORESHOCK_BROKERS: kafka:9092
    depends_on:
      worker: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.16.0
    volumes: [./alerts/prometheus:/etc/prometheus:ro]
    secrets: [web_token]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.35.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes: [./alerts/alertmanager:/etc/alertmanager:ro]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${FORESHOCK_WEB_TOKEN}
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/foreshock/dashboards/foreshock-wall.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./dashboards/provisioning:/etc/grafana/provisioning:ro
      - ./dashboards/grafana:/var/lib/foreshock/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]

secrets:
  web_token:
    environment: FORESHOCK_WEB_TOKEN
