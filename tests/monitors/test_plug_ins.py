"""A plug-in's slips are refused, and the shipped checks catch what they claim to."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from foreshock.conformance import check_monitor
from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.errors import DeskError
from foreshock.feeds.events import Events
from foreshock.monitors import (
    LIVE,
    Column,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Rule,
    Table,
)
from tests.desks import Run, ticks

PRICES = [(key, f"2024-03-{day:02}", 100 + day) for day in range(1, 29) for key in "AB"]
EVENTS = Events({"prices": ticks(PRICES)})


class Counter(Monitor):
    name = "counter"
    inputs = (Input("prices"),)
    outputs = (Output("steps", "Steps in which the key changed"),)

    def __init__(self, settings):
        super().__init__(settings)
        self.parts = {"fast": [SimpleNamespace(table=Table(steps=Column(0)))]}
        self.plain, self.seen, self.sums = 0, set(), np.zeros(2)

    def step(self, view):
        table, prices = self.parts["fast"][0].table, view.prices
        table.follow(prices.keys)
        table["steps"][prices.changed] += 1
        return Reading.of_changed(prices, table["steps"][prices.changed, None])


def variant(**members):
    return type("Variant", (Counter,), members)


def after_step(change):
    def step(self, view):
        change(self, view)
        return Counter.step(self, view)

    return variant(step=step)


def test_a_nested_table_is_checkpointed():
    check_monitor(Counter, events=EVENTS)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda self, view: setattr(self, "plain", self.plain + 1), "self.plain"),
        (lambda self, view: setattr(self, "latest", view.time), "self.latest"),
        (lambda self, view: self.seen.add(view.day), "self.seen.0"),
        (lambda self, view: self.sums.fill(view.day), "self.sums"),
        (lambda self, view: self.parts.setdefault("slow", Table()), "self.parts.slow"),
        (lambda self, view: view.series("price"), "not 'price'"),
    ],
)
def test_state_that_no_checkpoint_keeps_or_a_mistyped_series_fails(change, named, monitor_errors):
    [alert] = Run(Engine(Desk(), [after_step(change)])).feed(PRICES[:4]).alerts
    monitor_errors.clear()
    assert (alert.rule, alert.key) == ("MonitorFailed", "monitors.counter")
    assert named in alert.notes[0]


@pytest.mark.parametrize(
    ("declare", "advice"),
    [
        (lambda: Input("price"), "did you mean 'prices'"),
        (lambda: Input("claims", "motor"), "can be read by key"),
        (lambda: Output("x", "", "percent"), "choose from"),
    ],
)
def test_a_mistyped_declaration_is_refused_where_it_is_written(declare, advice):
    with pytest.raises(ValueError, match=advice):
        declare()


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        ({"scope": "instruments"}, "did you mean 'instrument'"),
        ({"reads": ("roling",)}, "did you mean 'rolling'"),
        ({"rules": (Rule(name="Many", metric="step", above=1),)}, "did you mean 'steps'"),
        ({"outputs": ()}, "must declare `outputs`"),
    ],
)
def test_a_mistyped_declaration_stops_start_up(members, advice):
    with pytest.raises(DeskError, match=f"monitors.counter: .*{advice}"):
        Engine(Desk(), [variant(**members)])


def always_live(self, view):
    reading = Counter.step(self, view)
    return Reading(reading.keys, reading.values, LIVE)


def counting_all_runs(self, view, calls=itertools.count()):  # noqa: B008
    return Reading.of_changed(view.prices, np.full((len(view.prices.changed), 1), next(calls)))


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ({"step": lambda self, view: None}, "knows no value"),
        ({"step": counting_all_runs}, "batches and keys are reordered"),
        ({"snapshot": lambda self: {}}, "the desk restarts"),
        ({"step": always_live}, "years of silence"),
        ({"explain": lambda *_: Explanation(input_times={"x": 2**60})}, "from the future"),
    ],
)
def test_the_checks_catch_a_faulty_monitor(members, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_monitor(variant(**members), events=EVENTS)
