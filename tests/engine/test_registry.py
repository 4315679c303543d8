from pathlib import Path

import msgspec
import pytest

from foreshock.archive import pack, unpack
from foreshock.engine.variants import ModelFile
from foreshock.feeds.events import Command
from foreshock.times import format_day, parse_time
from tests.desks import start

DRAWN = Path(__file__).parents[1] / "monitors" / "drawn.bif"
DESK = f"""
[monitors.drawn]
type = "network"
network = '{DRAWN}'
target = "regime"
state = "stress"
evidence.credit = {{ rate = "SPREAD", peaks = {{ tight = 1, wide = 3 }} }}
[rules.Stress]
monitor = "drawn"
metric = "probability"
above = 0.3
"""
OLD, NEW = pytest.approx(1 / 3), pytest.approx(7 / 9)
"""The chance of stress on a wide spread, from a prior of 1/8 and of 1/2."""


def network(prior="0.5, 0.5"):
    content = DRAWN.read_text().replace("table 0.125, 0.875", f"table {prior}").encode()
    return {"files": {"network": msgspec.to_builtins(ModelFile("new.bif", content))}}


class Days:
    """A desk that gets a spread, and perhaps a command, each day."""

    def __init__(self, text=DESK):
        self.run, self.day, self.text = start(text, only=["rolling"]), 19_800, text

    def next(self, action=None, arguments=None, spread=3, monitor="drawn", **events):
        self.day += 1
        day = format_day(self.day)
        commands = [Command(monitor, action, parse_time(day)[0], arguments or {})] if action else []
        self.run.at(day, rates=[("SPREAD", day, spread)], commands=commands, **events)
        alerts = self.run.outcomes[-1].alerts
        self.said = " ".join(alert.summary for alert in alerts if alert.rule == "ModelChange")
        return [(a.monitor, a.state, a.route) for a in alerts if a.rule == "Stress"]

    def restart(self, text=None):
        stored = pack(self.run.engine.snapshot(), kind="test", version=1)
        self.run = start(text or self.text, only=["rolling"])
        self.run.engine.restore(unpack(stored, kind="test", version=1, source="memory"))

    @property
    def scores(self):
        latest = self.run.engine.latest()
        return {s.monitor: s.values[0, 0] for s in latest if s.monitor.startswith("drawn")}


def test_a_candidate_scores_and_alerts_without_paging():
    desk = Days()
    desk.next(spread=2)
    assert desk.next("shadow", network(), spread=2) == [("drawn_candidate", "firing", "shadow")]
    assert desk.scores == {"drawn": 0.125, "drawn_candidate": 0.5}
    assert desk.run.engine.firing() == []
    assert desk.next("drop", spread=2) == [("drawn_candidate", "resolved", "shadow")]
    assert desk.scores == {"drawn": 0.125}


def test_an_open_incident_is_not_paged_again_by_activation_or_rollback():
    desk = Days()
    assert desk.next() == [("drawn", "firing", "risk")]
    (opened,) = desk.run.engine.firing()
    changes = desk.next("shadow", network()) + desk.next("activate")
    assert desk.scores == {"drawn": NEW, "drawn_previous": OLD}
    changes += desk.next("rollback")
    assert desk.scores == {"drawn": OLD, "drawn_candidate": NEW}
    assert {route for *_, route in changes} == {"shadow"}
    desk.next(spread=1)
    (closed,) = [a for a in desk.run.outcomes[-1].alerts if a.route == "risk"]
    assert (closed.incident, closed.state) == (opened.incident, "resolved")


def test_the_new_model_pages_under_its_own_version_and_levels():
    desk = Days()
    desk.next("shadow", network() | {"rules": {"Stress": {"above": 0.6}}}, spread=2)
    assert desk.next("activate", spread=2) == []
    assert desk.next(spread=2.5) == [("drawn", "firing", "risk")]
    (alert,) = desk.run.engine.firing()
    monitors = desk.run.engine.monitors
    assert alert.model_version == monitors["drawn"].model_version
    assert alert.model_version != monitors["drawn_previous"].model_version


def test_a_candidate_is_live_in_its_first_step():
    desk = Days()
    for price in range(100, 115):
        desk.next(prices=[("A", format_day(desk.day + 1), price)])
    desk.next("shadow", {"settings": {"volatility_bars": 10}}, monitor="rolling")
    assert desk.run.history("rolling_candidate", "A", "volatility")[0][2] == "live"


def test_a_restart_at_any_point_changes_nothing():
    script = [
        ("shadow", network()),
        (None, None),
        ("activate", None),
        ("shadow", {"settings": {"meaning": "distribution"}}),
        ("rollback", None),
        ("activate", None),
        ("drop", None),
        (None, None),
    ]
    steady, shaken = Days(), Days()
    for number, (action, arguments) in enumerate(script):
        for desk in (steady, shaken):
            desk.next(action, arguments, spread=1 + number % 3)
        assert shaken.run.outcomes[-1].alerts == steady.run.outcomes[-1].alerts
        assert shaken.scores == steady.scores
        shaken.restart()
        assert not shaken.run.engine.registry.changed
    assert steady.scores == {"drawn": 0.5}


def test_the_later_of_a_command_and_an_edit_of_the_desk_file_wins(tmp_path):
    desk = Days()
    desk.next("shadow", network())
    desk.next("activate")
    desk.restart(DESK.replace("above = 0.3", "above = 0.4"))
    desk.next()
    assert desk.scores["drawn"] == NEW
    (tmp_path / "copy.bif").write_bytes(DRAWN.read_bytes())
    desk.restart(DESK.replace(str(DRAWN), str(tmp_path / "copy.bif")))
    desk.next()
    assert desk.scores["drawn"] == OLD


def test_a_model_that_no_longer_fits_the_desk_file_is_reported():
    desk = Days()
    renamed = DRAWN.read_bytes().replace(b"growth", b"output")
    desk.next("shadow", {"files": {"network": msgspec.to_builtins(ModelFile("new.bif", renamed))}})
    desk.next("activate")
    desk.restart(
        DESK.replace("evidence.credit", "evidence.growth").replace(
            "tight = 1, wide", "strong = 1, weak"
        )
    )
    desk.next()
    assert "drawn no longer fits the desk file" in desk.said


@pytest.mark.parametrize(
    ("monitor", "action", "arguments", "message"),
    [
        ("drawn", "activate", {}, "it has no candidate"),
        ("drawn", "rollback", {}, "no previous model"),
        ("drwan", "drop", {}, "did you mean 'drawn'"),
        ("drawn", "shadow", network("0.5, 0.9"), "new.bif: the table of 'regime'"),
        ("drawn", "shadow", {"settings": {"targt": "x"}}, "did you mean 'target'"),
        ("drawn", "shadow", {"rules": {"Stress": {"above": 30}}}, "write 20% as 0.2"),
        ("drawn", "shadow", {"files": {"network": 3}}, "Expected `object`"),
        ("drawn", "shadow", {"files": {"network": {"name": "a.\0", "content": ""}}}, "null byte"),
        ("rolling", "shadow", {"settings": {"volatility_bars": 900}}, "needs 901 bars"),
    ],
    ids=range(9),
)
def test_a_bad_command_is_refused_on_the_record_and_the_desk_goes_on(
    monitor, action, arguments, message
):
    desk = Days()
    assert desk.next(action, arguments, monitor=monitor) == [("drawn", "firing", "risk")]
    assert f"{action} refused" in desk.said
    assert message in desk.said
    assert desk.scores == {"drawn": OLD}


def test_the_health_of_a_model_in_shadow_pages_no_one():
    rule = '[rules.Any]\nmonitor = "model_health"\nmetric = "outcomes"\nabove = -1\n'
    text = rule + '[monitors.trial]\ntype = "instrument_stress"\nshadow = true\n'
    run = start(text, only=["instrument_stress", "model_health"])
    run.feed(prices=[("A", format_day(19_000 + day), 100 + day % 7) for day in range(120)])
    routes = {alert.key: alert.route for alert in run.alerts if alert.rule == "Any"}
    assert routes == {"instrument_stress": "risk", "trial": "shadow"}
