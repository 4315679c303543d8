"""A few faults of each kind. `make soak` runs many more, of every kind."""

import json
import os
import subprocess
import sys

import pytest

from tests.services.processes import eventually
from tests.streams.faults import POISON, Storm, plug_in_tripwire

pytestmark = pytest.mark.service


def test_no_fault_loses_or_changes_an_output(rig, kafka_broker):
    storm = Storm(rig, kafka_broker, seed=1)
    for fault in ("freeze", "kill_desk", "refuse_update", "restart_broker", "die_in_monitor"):
        storm.inflict(fault)
    assert storm.assert_undisturbed() > 1000


def test_a_monitor_that_raises_stops_nothing_and_replay_gives_the_same(rig):
    plug_in_tripwire(rig)
    closes = zip((4, 5, 6, 7, 8), (100, POISON, 79, 80, 60), strict=True)
    prices = [{"symbol": "A", "time": f"2024-03-0{day}", "price": price} for day, price in closes]
    (rig.folder / "prices.jsonl").write_text("\n".join(map(json.dumps, prices)))
    replay = ["-m", "foreshock", "replay", "--config", rig.path, "--prices", "prices.jsonl"]
    subprocess.run(
        [sys.executable, *replay], cwd=rig.folder, env=os.environ | rig.environment, check=True
    )
    replayed = (rig.folder / "replay/alerts.jsonl").read_bytes().splitlines()
    assert [json.loads(alert)["rule"] for alert in replayed].count("MonitorFailed") == 2
    assert -0.25 in [json.loads(alert)["value"] for alert in replayed]

    worker = rig.start_worker().wait_until_ready()
    rig.send("prices", json.dumps(prices).encode())
    eventually(lambda: [record.value for record in rig.read("alerts")] == replayed)
    assert "RuntimeError: poisoned" in worker.log
    assert worker.stop() == 0
