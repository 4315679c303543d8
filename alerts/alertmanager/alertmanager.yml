# Routing for Foreshock's alerts. It runs as it is and notifies nobody: fill in the receivers from
# receivers.example.yml, or graft the route and the inhibit rules onto your own configuration.
templates:
  - "*.tmpl"

route:
  # Faults in the data or the service, and whatever the routes below do not claim.
  receiver: on-call
  # An area is one kind of trouble, such as the market, one claims monitor or the service. All
  # that fires in it is one notification, however many instruments it touches. Severity is here so
  # that a critical alert pages at once, and is not folded into a warning that someone has seen.
  group_by: [desk, route, area, severity]
  group_wait: 15s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    - matchers: [alertname="ForeshockWatchdog"]
      receiver: watchdog
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 1m
    - matchers: [severity="info"]
      receiver: nobody
    # The desk has already rationed these, so each goes at once and by itself.
    - matchers: [area="shock"]
      receiver: desk
      group_by: [desk, alertname, key, severity, incident_stage]
      group_wait: 0s
    - matchers: [route="risk"]
      receiver: desk
    - matchers: [route="model"]
      receiver: model-owners
      repeat_interval: 24h

# While the whole market is in trouble, single instruments are no news. A warning about the market
# does not hide a critical alert about an instrument, and nothing hides shocks, claims, limits or
# faults.
inhibit_rules:
  - source_matchers: [area="shock", scope="market", severity="critical"]
    target_matchers: [area=~"market|system"]
    equal: [desk]
  - source_matchers: [area="shock", scope="market", severity="warning"]
    target_matchers: [area=~"market|system", severity="warning"]
    equal: [desk]
  - source_matchers: [area="market", scope="market", severity="critical"]
    target_matchers: [area="market", scope="instrument"]
    equal: [desk]
  - source_matchers: [area="market", scope="market", severity="critical"]
    target_matchers: [area="market", severity="warning"]
    equal: [desk]
  - source_matchers: [area="market", scope="market", severity="warning"]
    target_matchers: [area="market", scope="instrument", severity="warning"]
    equal: [desk]

receivers:
  - name: desk
  - name: on-call
  - name: model-owners
  - name: watchdog
  - name: nobody
