"""A monitor that raises takes nothing else down, and never passes for calm."""

import numpy as np
import pytest

from foreshock.archive import pack, unpack
from foreshock.engine import Engine
from foreshock.feeds.events import Position
from foreshock.monitors import Reading
from foreshock.risks.market.rolling import Rolling
from foreshock.risks.portfolio.monitor import Portfolio
from foreshock.times import parse_time
from tests.desks import Run, start

DAYS = [f"2024-03-{day:02}" for day in (4, 5, 6, 7, 8, 11)]
NO_SHOCKS = "[monitors.shock]\nenabled = false"
POISON = 77.0
PRICES = [("A", day, price) for day, price in zip(DAYS, (100, 80, POISON, 60, 61, 62), strict=True)]
RATES = [("R", day, 1 + index / 10) for index, day in enumerate(DAYS)]


@pytest.fixture
def fitful(monkeypatch, monitor_errors):
    def step(self, view, step=Rolling.step):
        if POISON in view.prices.closes[:, -1]:
            raise ZeroDivisionError("no good")
        return step(self, view)

    monkeypatch.setattr(Rolling, "step", step)
    yield
    assert monitor_errors
    monitor_errors.clear()


def test_its_scores_turn_unknown_the_on_call_is_paged_and_the_others_go_on(fitful):
    run = start(NO_SHOCKS).feed([*PRICES, ("B", DAYS[1], 5)], RATES)
    statuses = {day: status for day, _, status in run.history("rolling", "A", "return")}
    assert [statuses[day] for day in DAYS[1:4]] == ["live", "stale", "live"]
    assert (DAYS[2], None, "stale") in run.history("rolling", "B", "drawdown")
    assert run.values("rolling", "B", "drawdown")[-1] == 0
    assert run.values("rates", "R", "level")[-4:] == [value for _, _, value in RATES][-4:]
    assert run.changes == [
        ("SharpFall", "A", "firing"),
        ("MonitorFailed", "monitors.rolling", "firing"),
        ("MonitorFailed", "monitors.rolling", "resolved"),
        ("SharpFall", "A", "resolved"),
    ]
    page = run.alerts[1]
    assert (page.route, page.severity) == ("data", "critical")
    assert "ZeroDivisionError: no good" in page.notes[0]


def test_a_restart_while_it_is_failing_changes_nothing(fitful):
    whole, before = start(NO_SHOCKS).feed(PRICES), start(NO_SHOCKS).feed(PRICES[:3])
    stored = pack(before.engine.snapshot(), kind="test", version=1)
    after = Run(Engine(before.engine.desk), before.outcomes)
    after.engine.restore(unpack(stored, kind="test", version=1, source="memory"))
    assert after.engine.diagnostics()[0].kind == "failed"
    after.feed(PRICES[3:])
    assert after.alerts == whole.alerts
    assert after.history("rolling", "A", "drawdown") == whole.history("rolling", "A", "drawdown")


def test_what_it_missed_does_not_spoil_its_later_scores(monkeypatch, monitor_errors):
    prices = [
        ("A", day, price) for day, price in zip(DAYS, (90, 99, 120, 100, 96, 90), strict=True)
    ]
    held = [Position("core", "A", parse_time(DAYS[index])[0], index) for index in (1, 2)]
    sound = start(NO_SHOCKS).feed(prices, positions=held)
    for monitor in (Rolling, Portfolio):

        def step(self, view, step=monitor.step):
            if view.prices.closes[0, -1] in (120, 100):
                raise ValueError
            return step(self, view)

        monkeypatch.setattr(monitor, "step", step)
    run = start(NO_SHOCKS).feed(prices, positions=held)
    monitor_errors.clear()
    for score in (("rolling", "A", "drawdown"), ("portfolio", "core", "value")):
        assert None in run.values(*score)
        assert run.values(*score)[-1] == sound.values(*score)[-1] > 0


def test_a_reading_of_the_wrong_shape_is_a_failure_too(monkeypatch, monitor_errors):
    monkeypatch.setattr(Rolling, "step", lambda self, view: Reading(["A"], np.zeros((2, 2)), 0))
    assert start(NO_SHOCKS).feed(PRICES).changes == [
        ("MonitorFailed", "monitors.rolling", "firing")
    ]
    assert len(monitor_errors) == 1, "one traceback for a run of failures"
    monitor_errors.clear()


def test_an_alert_that_cannot_be_explained_is_still_sent(monkeypatch, monitor_errors):
    monkeypatch.setattr(Rolling, "explain", lambda *_: 1 / 0)
    [alert] = start(NO_SHOCKS).feed(PRICES[:2]).alerts
    monitor_errors.clear()
    assert (alert.rule, alert.value) == ("SharpFall", pytest.approx(-0.2))
    assert "ZeroDivisionError" in alert.notes[0]
