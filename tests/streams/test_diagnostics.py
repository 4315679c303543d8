"""What a live desk is not covering reaches ``doctor``, the log, the API and the topics."""

import json

import pytest
from typer.testing import CliRunner

from foreshock.cli import build_app
from tests.services.processes import eventually

pytestmark = pytest.mark.service

LIMIT = '[rules.Limit]\nmonitor = "portfolio"\nkeys = ["Core"]\nmetric = "value"\nabove = 1\n'


def test_a_misspelt_limit_and_a_refused_message_are_named_everywhere(rig):
    rig.configure(LIMIT)
    rig.create_inputs()
    for day in (4, 5, 6):
        price = {"symbol": "ACME", "time": f"2024-03-0{day}", "price": 100 + day}
        rig.send("prices", json.dumps(price).encode())
    held = {"portfolio": "core", "symbol": "ACME", "time": "2024-03-04", "quantity": 10}
    rig.send("positions", json.dumps(held).encode())

    doctor = CliRunner().invoke(build_app(), ["doctor", "--config", str(rig.path)])
    assert doctor.exit_code == 1
    assert "did you mean 'core'?\n" in doctor.stdout
    assert "Faults: 1" in doctor.stdout

    worker = rig.start_worker().wait_until_ready()
    eventually(lambda: "did you mean 'core'?" in worker.log)
    rig.send("prices", b'{"symbol": "ACME"}')

    def kinds():
        found = json.loads(worker.get(f"/api/v1/desks/{rig.name}")[1])["diagnostics"]
        return {(one["kind"], one["subject"]) for one in found}

    eventually(lambda: {("unmatched", "rules.Limit"), ("ignored", "prices")} <= kinds())
    messages = [json.loads(value) for value in rig.emitted().values()]
    assert "NameMatchesNothing" in {message.get("rule") for message in messages}
    shown = [
        (value, status)
        for message in messages
        for metric, values in message.get("values", {}).items()
        for value, status in zip(
            values, message["metric_status"].get(metric, message["status"]), strict=True
        )
    ]
    assert {status for value, status in shown if value is None} - {"stale"} == {"warming"}
    assert {status for value, status in shown if value is not None} <= {"live", "closed"}
