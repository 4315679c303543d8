"""History that comes after a key's live tick, against the same ticks in order."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from foreshock.feeds.status import STATUS_NAMES
from tests.desks import start
from tests.feeds.test_bad_runs import FAULTS, risk_pages, spoilt
from tests.feeds.test_bars import PLAIN, closes

DAYS = [str(day.date()) for day in pd.bdate_range(end="2024-03-04", periods=700)]


def history(length, seed, drift=0.0):
    path = 100 * np.exp(np.random.default_rng(seed).normal(drift, 0.03, length).cumsum())
    return [("A", day, price) for day, price in zip(DAYS[-length:], path, strict=True)]


def arriving(batches):
    run = start(only=PLAIN)
    for number, batch in enumerate(batches):
        run.at(int(pd.Timestamp("2024-03-05").timestamp() * 1000) + number * 60_000, batch)
    return run


def in_batches(rows, size):
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def outcome(run):
    prices, scores = run.engine.view.prices, run.engine.view.scores["rolling"]
    return [*closes(run), prices.earlier_peak[0], *scores.table["values"][0]]


@settings(max_examples=30)
@example(seed=1797, length=700, drift=0.005, order="newest first", size=7, oldest_leads=True)
@given(
    seed=st.integers(0, 10_000),
    length=st.sampled_from([30, 250, 700]),
    drift=st.sampled_from([-0.005, 0, 0.005]),
    order=st.sampled_from(["oldest first", "newest first", "shuffled"]),
    size=st.sampled_from([7, 90, 700]),
    oldest_leads=st.booleans(),
)
def test_any_order_gives_the_same_bars_peak_and_scores(
    seed, length, drift, order, size, oldest_leads
):
    rows = history(length, seed, drift)
    past = rows[oldest_leads:-1]
    if order == "shuffled":
        past = [past[place] for place in np.random.default_rng(seed).permutation(len(past))]
    batches = in_batches(past[::-1] if order == "newest first" else past, size)
    run = arriving([rows[:1]] * oldest_leads + [rows[-1:], *batches])
    np.testing.assert_allclose(outcome(run), outcome(start(only=PLAIN).feed(rows)))
    assert "BadTick" not in {alert.rule for alert in run.alerts}


@pytest.mark.parametrize(
    "arrivals",
    [
        {699: 30, 600: 30, 598: 30, 610: 30, 605: 12},
        {699: 30, 300: 70, 600: 30, 642: 28, 621: 19},
        {300: 45, 370: 40, 450: 20, 520: 42},
    ],
    ids=["a week apart", "a month apart", "gaps alike"],
)
def test_daily_closes_that_are_evenly_spaced_by_chance_are_no_bad_ticks(arrivals):
    run = arriving([[("A", DAYS[place], price)] for place, price in arrivals.items()])
    assert closes(run) == [arrivals[place] for place in sorted(arrivals)]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("place", [50, 380])
def test_a_crash_in_the_history_is_no_bad_tick(step, place):
    rows = spoilt(history(400, 1), range(place, 400), lambda price: price * 0.3)
    run = arriving([rows[-1:], *in_batches(rows[:-1][::step], 1)])
    np.testing.assert_allclose(outcome(run), outcome(start(only=PLAIN).feed(rows)))
    assert "BadTick" not in {alert.rule for alert in run.alerts}


@pytest.mark.parametrize("fault", ["zero", "999999", "lost sign", "negative", "pence", "pounds"])
@pytest.mark.parametrize("bad", [[50, 51, 52], [200, 300, 301, 302]])
@pytest.mark.parametrize(("step", "size"), [(1, 400), (-1, 1), (-1, 40)])
def test_bad_ticks_in_the_history_are_left_out_as_they_are_in_order(fault, bad, step, size):
    rows = spoilt(history(400, 2), bad, FAULTS[fault])
    run = arriving([rows[-1:], *in_batches(rows[:-1][::step], size)])
    np.testing.assert_allclose(outcome(run), outcome(start(only=PLAIN).feed(rows)))


def test_a_bad_live_tick_does_not_turn_away_the_history():
    rows = history(40, 3)
    run = arriving([spoilt(rows[-3:-2], [0], FAULTS["pence"]), rows[:-3], rows[-2:]])
    assert closes(run) == [price for *_, price in rows[:-3] + rows[-2:]]
    assert risk_pages(run) == []


@pytest.mark.parametrize("step", [1, -1])
def test_only_a_days_close_counts_towards_the_peak(step):
    rows = [
        ("A", f"{day}T{hour}:00Z", 101 if hour == 15 else 100)
        for day in DAYS[-270:]
        for hour in (14, 15, 16)
    ]
    run = arriving([rows[-800:], *in_batches(rows[:-800][::step], 1)])
    assert run.engine.view.prices.earlier_peak[0] == 100


def test_old_history_alone_is_not_live():
    run = start(only=PLAIN).at("2025-01-01", history(100, 4))
    assert STATUS_NAMES[run.engine.view.prices.status[0]] == "stale"
