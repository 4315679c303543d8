from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

from foreshock.engine import loading as loading
from foreshock.engine.discovery import monitor_types
from foreshock.monitors import Driver, Explanation, Input, Monitor, Output, Reading
from tests.desks import start

DAYS = [str(day.date()) for day in pd.bdate_range("2024-03-04", periods=60)]


class Gauge(Monitor):
    """Reports a rate as it is, give or take 0.1."""

    name = "gauge"
    inputs = (Input("rates"),)
    outputs: ClassVar = (
        Output("chance", "The rate", "probability", interval=("low", "high")),
        Output("low", "Its lower bound"),
        Output("high", "Its upper bound"),
    )
    model_version = "v7"

    def step(self, view):
        rates, rows = view.rates, view.rates.changed
        values = rates.closes[rows, -1:] + np.array([0, -0.1, 0.1])
        return Reading(rates.keys[rows], values, rates.status[rows])

    def explain(self, view, key, metric):
        return Explanation([Driver("the rate", 0.3)])

    def exceedance(self, view, keys, metric, level):
        centres = view.rates.closes[[view.rates.row_of[key] for key in keys], -1]
        return np.clip((centres + 0.1 - level) / 0.2, 0, 1)


@pytest.fixture(autouse=True)
def _gauge(monkeypatch):
    monkeypatch.setattr(loading, "monitor_types", lambda: {**monitor_types(), "gauge": Gauge})


def watch(rule, values):
    """Feed one value a day. None is a day of silence."""
    text = f'[rates.A]\nmax_jump = inf\n[rules.R]\nmonitor = "gauge"\nmetric = "chance"\n{rule}'
    rows = [
        ("A", day, value) for day, value in zip(DAYS, values, strict=False) if value is not None
    ]
    return start(text, only=()).feed(rates=rows)


@pytest.mark.parametrize(
    ("rule", "values", "expected"),
    [
        ("above = 0.5", [0.4, 0.5, 0.6, 0.7, 0.5], {2: "firing", 4: "resolved"}),
        ("above = 0.5\nclear = 0.3", [0.6, 0.4, 0.6, 0.3, 0.4], {0: "firing", 3: "resolved"}),
        ("below = 0.2\nclear = 0.3", [0.3, 0.1, 0.25, 0.35], {1: "firing", 3: "resolved"}),
        ("below = 0", [0.0, -0.1], {1: "firing"}),
        ('above = 0.5\nhold = "2d"', [0.6, 0.6, 0.4, 0.6], {}),
        ('above = 0.5\nhold = "2d"', [0.4, 0.6, 0.6, 0.6], {3: "firing"}),
        ('above = 0.5\nhold = "1d"', [0.6, None, None, 0.4], {1: "firing", 3: "resolved"}),
        ("above = 0.2\nconfidence = 0.9", [0.25, 0.29, 0.22, 0.19], {1: "firing", 3: "resolved"}),
        ("below = 0.2\nconfidence = 0.9", [0.15, 0.11], {1: "firing"}),
        ('above = 0.5\nkeys = ["B*"]', [0.9], {}),
        ("above = 0.5\nenabled = false", [0.9], {}),
        ("above = 0.5", [0.6] * 3 + [None] * 20 + [0.6, 0.1], {0: "firing", 24: "resolved"}),
        ('above = 0.5\nhold = "20d"', [0.6] * 3 + [None] * 20 + [0.6], {}),
    ],
)
def test_when_a_rule_fires_and_resolves(rule, values, expected):
    alerts = watch(rule, values).alerts
    days = [DAYS.index(str(pd.Timestamp(alert.time, unit="ms").date())) for alert in alerts]
    assert dict(zip(days, (alert.state for alert in alerts), strict=True)) == expected


def test_an_alert_explains_itself():
    rule = 'above = 0.5\nclear = 0.4\nseverity = "critical"\nrunbook = "Call the desk."'
    fired, resolved = watch(rule, [0.6, 0.3]).alerts
    assert fired.summary == "R: A chance is 60.0%, above 50.0%"
    assert (fired.value, fired.threshold, fired.interval) == (0.6, 0.5, pytest.approx((0.5, 0.7)))
    assert (fired.severity, fired.model_version, fired.runbook) == (
        "critical",
        "v7",
        "Call the desk.",
    )
    assert (fired.drivers, fired.input_ages) == ([Driver("the rate", 0.3)], {"rates/A": 0})
    assert resolved.summary == "R: A chance is 30.0%, back below 40.0%"
    assert (resolved.incident, resolved.since) == (fired.incident, fired.time)
    assert resolved.id != fired.id


def test_each_incident_has_its_own_ids_and_a_rerun_gives_the_same():
    first, second = (watch("above = 0.5", [0.6, 0.1, 0.6]).alerts for _ in range(2))
    assert first == second
    assert len({alert.id for alert in first}) == 3
    assert len({alert.incident for alert in first}) == 2
