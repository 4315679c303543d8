from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from foreshock.analysis.incidents import compare, read_alerts
from foreshock.cli import build_app
from foreshock.errors import InputError
from foreshock.feeds.events import Events, Ticks
from foreshock.streams.log import wall_clock
from foreshock.streams.publish import publish
from tests.services.kafka_broker import kafka_broker  # noqa: F401
from tests.streams.rig import Rig

DRAWN = Path(__file__).parents[1] / "monitors" / "drawn.bif"
TABLES = f"""
[monitors.drawn]
type = "network"
network = '{DRAWN}'
target = "regime"
state = "stress"
evidence.credit = {{ rate = "SPREAD", peaks = {{ tight = 1, wide = 3 }}, max_age = "1d" }}
[rules.Stress]
monitor = "drawn"
metric = "probability"
above = 0.3
"""


def run(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def candidate(tmp_path):
    (tmp_path / "new.bif").write_text(
        DRAWN.read_text().replace("table 0.125, 0.875", "table 0.5, 0.5")
    )
    return tmp_path / "new.bif"


def test_a_replay_rehearses_a_change_and_its_alerts_are_compared(tmp_path, monkeypatch, candidate):
    monkeypatch.chdir(tmp_path)
    Path("desk.toml").write_text(TABLES)
    spreads = {
        "date": pd.date_range("2024-03-01", periods=9),
        "SPREAD": [3, 1, 1, 2, 3, 1, 2, 1, 2],
    }
    pd.DataFrame(spreads).to_csv("rates.csv", index=False)
    desk = ["--config", "desk.toml"]
    run("model", "shadow", "drawn", candidate, *desk, "--to", "changes.jsonl", "--at", "2024-03-03")
    candidate.unlink()
    run("replay", *desk, "--rates", "rates.csv", "--commands", "changes.jsonl", "--out", "out")
    alerts = list(read_alerts(Path("out/alerts.jsonl")))
    _, table = compare(alerts * 2, "drawn")
    assert table.loc["Stress"].tolist() == [1, 3, 0, 2, "1d sooner", 0, 1]
    assert "1d sooner" in run("model", "compare", "drawn", "--alerts", "out/alerts.jsonl")
    with pytest.raises(InputError, match="rates has no model in shadow"):
        compare(alerts, "rates")
    with pytest.raises(InputError, match="no monitor 'drwan'"):
        run("model", "compare", "drawn", "--against", "drwan", "--alerts", "out/alerts.jsonl")
    with pytest.raises(InputError, match="did you mean 'drawn'"):
        run("model", "activate", "drwan", *desk, "--to", "changes.jsonl", "--at", "2024-03-04")


@pytest.mark.service
def test_a_change_on_a_running_worker_outlives_it(kafka_broker, tmp_path, candidate):  # noqa: F811
    with Rig(kafka_broker.address, tmp_path) as rig:
        desk = ["--config", rig.configure(TABLES, step="100ms", lateness="100ms")]
        worker = rig.start_worker().wait_until_ready()
        ticks = Ticks.of([(key, wall_clock(), 2.0, False) for key in ("SPREAD", "OLD")])
        publish(rig.desk, ["rates"], [Events({"rates": ticks})])
        assert "shadow done" in run("model", "shadow", "drawn", candidate, *desk)
        candidate.unlink()
        with pytest.raises(InputError, match="rollback refused: it has no previous model"):
            run("model", "rollback", "drawn", *desk)
        assert run("model", "compare", "drawn", *desk).split()[-7:] == ["Stress", *"010101"]
        activated = run("model", "activate", "drawn", *desk)
        assert "1 key (OLD) retired" in run("retire", "OLD", *desk)
        worker.stop()
        rig.start_worker().wait_until_ready()
        with pytest.raises(InputError, match="no price or rate is named 'OLD'"):
            run("retire", "OLD", *desk)
        active_version = activated.partition("active ")[2][:12]
        assert f"candidate {active_version}" in run("model", "rollback", "drawn", *desk)
