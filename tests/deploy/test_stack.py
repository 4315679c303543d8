"""Kafka, a worker, Prometheus and Alertmanager together, from the files that deploy them.

There is no container engine, so the commands and configuration of the compose file and the chart
run as local processes. Only addresses, paths and waiting times are changed.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import pytest
import yaml

from foreshock.dashboards import catalogue
from foreshock.dashboards.metrics import metric_name
from foreshock.desk import load_desk, parse_desk
from foreshock.files import read_events
from foreshock.streams.connection import open_admin
from foreshock.streams.publish import publish
from foreshock.streams.topics import FEEDS, create_topics, topics_of
from tests.deploy.chart import rendered
from tests.services.kafka_broker import HOW_TO_GET, Broker, is_installed
from tests.services.monitoring import ALERTS, Alertmanager, prometheus
from tests.services.processes import ROOT, answers, eventually, free_port, running

pytestmark = pytest.mark.service

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
TOKEN = "a-token-of-enough-length"
FORESHOCK = [sys.executable, "-m", "foreshock"]
PATIENCE_SECONDS = 240
"""A first run compiles every kernel."""


def swapped(value, changes):
    text = json.dumps(value)
    for old, new in changes.items():
        text = text.replace(old, str(new))
    return json.loads(text)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    if not is_installed():
        pytest.skip(HOW_TO_GET)
    places = {f"kafka:{port}": f"127.0.0.1:{free_port()}" for port in (9092, 9094)}
    settings = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): value
        for name, value in swapped(SERVICES["kafka"]["environment"], places).items()
    }
    with Broker(tmp_path_factory.mktemp("kafka"), settings=settings):
        yield places["kafka:9092"]


@pytest.fixture
def site(tmp_path, broker, receiver):
    """Alertmanager and Prometheus, waiting for a worker."""
    manager, port = Alertmanager(tmp_path / "alertmanager", receiver), free_port()
    (tmp_path / "token").write_text(TOKEN)
    places = {
        "kafka:9092": broker,
        "alertmanager:9093": manager.address,
        "worker:6066": f"127.0.0.1:{port}",
        "=6066": f"={port}",
        "0.0.0.0": "127.0.0.1",
        "/run/secrets/web_token": tmp_path / "token",
    }
    config = swapped(yaml.safe_load((ALERTS / "prometheus/prometheus.yml").read_text()), places)
    url = f"http://127.0.0.1:{port}"

    @contextmanager
    def worker(arguments, environment):
        with ExitStack() as stack:
            environment = os.environ | environment | {"FORESHOCK_WEB_TOKEN": TOKEN}
            ready = answers(f"{url}/readyz", timeout=60)
            command, log = [*FORESHOCK, *arguments], tmp_path / "worker.log"
            process = stack.enter_context(
                running(command, log, ready, PATIENCE_SECONDS, env=environment)
            )
            yield process, stack.enter_context(prometheus(tmp_path / "prometheus", config))

    def get(path):
        return httpx.get(url + path, auth=("", TOKEN), timeout=60, trust_env=False)

    with manager.running():
        yield SimpleNamespace(places=places, port=port, manager=manager, worker=worker, get=get)


def panels():
    for path in sorted((ROOT / "dashboards/grafana").glob("*.json")):
        for panel in json.loads(path.read_text())["panels"]:
            if expressions := [target["expr"] for target in panel.get("targets", ())]:
                yield f"{path.stem}: {panel['title']}", expressions


def filled(expression, desk):
    chosen = re.sub(r'key="\$\w+"', 'key=~".+"', expression)
    return swapped(chosen, {"$desk": desk, "$__range": "5m", "$__rate_interval": "1m"})


def names_in(expression):
    return set(re.findall(r"\b(?:foreshock|process)_\w+", expression))


def send(desk, prices):
    publish(desk, ["prices"], [read_events("prices", prices)])


def test_the_compose_stack_fills_the_panels_and_a_dead_feed_empties_them(site):
    (mount,) = SERVICES["worker"]["volumes"]
    outside, inside, _ = mount.split(":")
    worker, feed = swapped(
        [SERVICES["worker"], SERVICES["feed"]], site.places | {inside: ROOT / outside}
    )
    declared = catalogue.of_every_type()
    scores = {metric_name(one.type, output): one for one in declared for output in one.outputs}
    optional = {"foreshock_alert_since_timestamp_seconds", "foreshock_limit_used_ratio"}

    with site.worker(worker["command"], worker["environment"]) as (_, query):
        command = [*FORESHOCK, *feed["command"], "--seconds=0"]
        subprocess.run(command, env=os.environ | feed["environment"], check=True)
        last_day = pd.Timestamp("2009-12-31", tz="UTC").timestamp()
        caught_up = f"foreshock_event_time_seconds > {last_day} and on () foreshock_alerts_firing"
        eventually(lambda: query(caught_up), PATIENCE_SECONDS)
        eventually(lambda: query("foreshock_checkpoint_bytes"))
        eventually(lambda: query("count_over_time(foreshock_alerts_firing[1m]) > 4"))

        exported = {one["metric"]["__name__"] for one in query('{job="foreshock"}')}
        running_now = {one["metric"]["monitor"] for one in query("foreshock_monitor_keys")}
        lit = 0
        for title, expressions in panels():
            found = [query(filled(expression, "demo")) for expression in expressions]
            assert names_in(" ".join(expressions)) <= exported | optional | scores.keys(), title
            monitors = set(re.findall(r'monitor="(\w+)"', expressions[0]))
            needed = names_in(expressions[0]) - optional
            if needed and needed <= exported and monitors <= running_now:
                assert any(found), title
                lit += 1
        assert lit > 80

        priced = ("market", "instrument", "portfolio")
        headlines = {
            metric_name(one.type, one.outputs[0]) for one in declared if one.scope in priced
        }
        watched = [
            filled(expression, "demo")
            for _, expressions in panels()
            for expression in expressions
            if names_in(expression) & headlines and "max by (monitor, key)" in expression
            if "foreshock_driver_effect" not in expression
        ]

        def keys_shown():
            return {one["metric"]["key"] for each in watched for one in query(each)}

        assert {"SP500", "core"} < keys_shown()
        # Two years on, only a new series is heard from.
        desk = parse_desk(f'[kafka]\nbrokers = ["{site.places["kafka:9092"]}"]')
        send(desk, pd.DataFrame({"date": ["2012-01-02", "2012-01-03"], "OTHER": [1.0, 1.0]}))
        eventually(lambda: query(f"foreshock_event_time_seconds > {last_day + 600 * 86400}"))
        assert keys_shown() <= {"OTHER"}


def test_a_crash_is_one_page_and_neither_a_dead_feed_nor_a_dead_worker_resolves_it(
    tmp_path, site, receiver
):
    text = 'step = "1d"\n[paging]\nresend = "1s"\n[kafka.topics]\n'
    text += "".join(f'{feed} = "crash.{feed}"\n' for feed in FEEDS)
    values = f"alertmanagers={{http://alertmanager:9093}},web.port={site.port}"
    objects = rendered(tmp_path, "--set", values, "--set-literal", f"desks.main={text}")
    by_kind = swapped(
        {one["kind"]: one for one in objects}, site.places | {"/etc/foreshock": tmp_path}
    )
    (tmp_path / "main.toml").write_text(by_kind["ConfigMap"]["data"]["main.toml"])
    (container,) = by_kind["Deployment"]["spec"]["template"]["spec"]["containers"]
    desk = load_desk(tmp_path / "main.toml")
    with open_admin(desk.kafka) as admin:
        create_topics(admin, [topic for topic in topics_of(desk) if topic.role in FEEDS])

    # Simulated: a calm rise of the index and 500 shares, and then all fall by a fifth in a day.
    days = pd.bdate_range("2007-06-01", periods=300, name="date")
    moves = np.random.default_rng(0).normal(0.001, 0.004, (len(days), 501))
    moves[-1] = -0.2
    keys = ["SP500", *(f"K{number}" for number in range(500))]
    prices = pd.DataFrame(100 * np.cumprod(1 + moves, axis=0), days, keys)
    send(desk, prices.iloc[:-1])

    def held():
        return [one["labels"]["alertname"] for one in site.manager.alerts()]

    def told(path):
        return [(body["status"], body["commonLabels"]) for body in receiver.at(path)]

    with site.worker(container["command"][1:], {}) as (worker, query):
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert site.get(container[probe]["httpGet"]["path"]).is_success
        eventually(lambda: query("foreshock_market_stress_probability"), PATIENCE_SECONDS)
        assert not receiver.at("/desk")

        send(desk, prices.iloc[-1:])
        (page,) = eventually(lambda: receiver.at("/desk"))
        assert page["commonLabels"]["scope"] == "market"
        assert "Drivers: " in page["alerts"][0]["annotations"]["description"]
        eventually(lambda: held().count("SharpFall") == 501)

        send(desk, pd.DataFrame({"date": ["2009-01-05", "2009-01-06"], "OTHER": [1.0, 1.0]}))
        eventually(lambda: any(labels["route"] == "data" for _, labels in told("/on-call")))
        eventually(lambda: not query("foreshock_market_stress_probability"))

        worker.kill()
        eventually(
            lambda: any(one.get("alertname") == "ForeshockDown" for _, one in told("/on-call"))
        )
        assert receiver.at("/watchdog")
    assert receiver.at("/desk") == [page]
    # Prometheus's own alerts may come and go: sped up, they lapse four seconds after it stops.
    of_the_desk = {status for status, labels in told("/on-call") if labels["route"] != "service"}
    assert of_the_desk == {"firing"}
