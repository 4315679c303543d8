"""Runs of impossible values, against a desk that was never sent them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock.feeds.diagnosis import diagnose_series
from foreshock.feeds.status import LIVE, STALE
from tests.desks import start
from tests.feeds.test_bars import DAYS, PLAIN, closes, daily

MINUTES = [
    moment.isoformat() for moment in pd.date_range("2024-03-04 22:00", periods=400, freq="min")
]
FAULTS = {
    "zero": lambda price: 0,
    "minus one": lambda price: -1,
    "minus 999": lambda price: -999,
    "999999": lambda price: 999_999,
    "largest integer": lambda price: 2**31 - 1,
    "a cent": lambda price: 0.01,
    "lost sign": lambda price: -price,
    "negative": lambda price: -7,
    "pence": lambda price: price * 100,
    "pounds": lambda price: price / 100,
    "thousands": lambda price: price / 1000,
}
faults = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)


def by_minute(values, key="A"):
    return [(key, time, value) for time, value in zip(MINUTES, values, strict=False)]


def walk(length, seed=0, size=0.004):
    return (280 * np.exp(np.random.default_rng(seed).normal(0, size, length).cumsum())).tolist()


def spoilt(rows, bad, fault):
    return [(k, t, fault(v) if place in bad else v) for place, (k, t, v) in enumerate(rows)]


def without(rows, bad):
    return [row for place, row in enumerate(rows) if place not in bad]


def state(run, kind="prices"):
    """Bars, returns, peak and every latest score."""
    series, board = run.engine.view.series(kind), run.engine.view.scores["rolling"]
    parts = series.closes, series.returns, series.days, series.earlier_peak, board.table["values"]
    return np.concatenate([part.ravel() for part in parts])


def risk_pages(run):
    return [alert.rule for alert in run.alerts if alert.route != "data" and alert.state == "firing"]


@faults
@pytest.mark.parametrize(("series", "length"), [(daily, 2), (daily, 10), (by_minute, 100)])
def test_a_run_that_reverts_leaves_no_mark_and_pages_no_risk(fault, series, length):
    rows, bad = series(walk(length + 55)), range(50, 50 + length)
    run = start(only=PLAIN).feed(spoilt(rows, bad, fault))
    np.testing.assert_array_equal(state(run), state(start(only=PLAIN).feed(without(rows, bad))))
    assert risk_pages(run) == []
    assert ("BadTick", "prices/A", "firing") in run.changes
    assert run.engine.view.prices.doubts["rejections"][0] == length


@faults
@pytest.mark.parametrize(("series", "length"), [(daily, 25), (daily, 70), (by_minute, 300)])
def test_a_run_so_long_that_it_was_believed_is_taken_back(fault, series, length):
    rows, bad = series(walk(length + 60)), range(30, 30 + length)
    run = start(only=PLAIN).feed(spoilt(rows, bad, fault))
    np.testing.assert_array_equal(state(run), state(start(only=PLAIN).feed(without(rows, bad))))
    assert run.engine.firing() == [] or {one.route for one in run.engine.firing()} == {"data"}


@pytest.mark.parametrize("factor", [0.1, 10])
def test_a_run_at_a_tenth_or_tenfold_leaves_no_mark(factor):
    rows, bad = daily(walk(40)), range(30, 34)
    run = start(only=PLAIN).feed(spoilt(rows, bad, lambda price: price * factor))
    assert closes(run) == [value for *_, value in without(rows, bad)]


@given(st.lists(st.sampled_from(list(FAULTS)), min_size=1, max_size=8), st.integers(2, 25))
def test_nor_does_a_run_of_mixed_faults(kinds, first):
    rows = daily(walk(40))
    good = without(rows, range(first, first + len(kinds)))
    for place, kind in enumerate(kinds, first):
        rows = spoilt(rows, [place], FAULTS[kind])
    run = start(only=PLAIN).feed(rows)
    assert closes(run) == [value for *_, value in good]
    assert risk_pages(run) == []


@pytest.mark.parametrize("fault", [0, -999, 999_999, 410, 0.041])
def test_a_run_of_impossible_rates_leaves_no_mark(fault):
    run = start(only=PLAIN).feed(rates=daily([4.1, 4.15, 4.1, *[fault] * 6, 4.2]))
    assert closes(run, "rates") == [4.1, 4.15, 4.1, 4.2]


def test_rates_may_fall_to_zero_and_stay():
    path = [1.5, 1.1, 0.3, 0.0, 0.0, 0.0, 0.02]
    assert closes(start(only=PLAIN).feed(rates=daily(path)), "rates") == path


@pytest.mark.parametrize(
    "path",
    [
        [100, 100, 89, 63, 45],
        [100, 101, 5, 5],
        [106, 106, 0.4, 0.5],
        [19.9, 18.3, -37, 8.9, 13.6, 15],
        [19.9, 18.3, -37, -14, -20, 8.9],
        [64, 30, 17.5, 1.07, 0.004, 0.0001, 0.00012],
    ],
)
def test_a_real_crash_is_believed_whole_and_pages(path):
    run = start(only=PLAIN).feed(daily(path))
    assert closes(run) == path
    assert risk_pages(run)[0] == "SharpFall"


def test_negative_prices_that_move_page_at_once_and_leave_no_mark_if_they_revert():
    run = start(only=PLAIN).feed(daily([20, 21, -5, -3]))
    assert risk_pages(run) == ["SharpFall"]
    assert closes(run.feed(daily([20, 21, -5, -3, -7, 20.5, 21.5])[4:])) == [20, 21, 20.5, 21.5]


def test_placeholders_neither_confirm_nor_belie_a_crash():
    assert closes(start(only=PLAIN).feed(daily([100, 60, 0, -999, 61]))) == [100, 60, 61]
    assert closes(start(only=PLAIN).feed(daily([100, 60, 0, -999, 99]))) == [100, 99]
    assert closes(start(only=PLAIN).feed(daily([100, 0, 0, 40, 41]))) == [100, 40, 41]


@pytest.mark.parametrize("factor", [0.01, 100, -0.3])
def test_a_change_that_lasts_is_believed_with_all_its_bars(factor):
    rows = spoilt(daily(walk(30)), range(10, 30), lambda price: price * factor)
    run = start(only=PLAIN).feed(rows)
    assert closes(run) == [value for *_, value in rows]
    assert risk_pages(run) == (["SharpFall"] if factor < 1 else [])
    assert run.engine.view.prices.status[0] == LIVE


def test_so_is_one_within_a_day_and_a_collapse_to_zero():
    rows = spoilt(by_minute(walk(200)), range(10, 200), lambda price: price / 100)
    assert closes(start(only=PLAIN).feed(rows))[-1] == rows[-1][2]
    path = [9, 7, 5, 2, 1, 0.5, *[0] * 20]
    assert closes(start(only=PLAIN).feed(daily(path))) == path


@pytest.mark.parametrize("series", [daily, by_minute])
@pytest.mark.parametrize("junk", [[0], [-999, 999_999], [3e4, 2.8, -280]])
def test_a_feed_of_nothing_but_refused_ticks_turns_stale(series, junk):
    run = start(only=PLAIN).feed(series([*walk(10), *junk * 30]))
    assert run.engine.view.prices.status[0] == STALE
    assert run.values("rolling", "A", "drawdown")[-1] is None
    [silent] = [alert for alert in run.alerts if alert.rule == "FeedSilent"]
    assert "not believed" in silent.notes[0]


@faults
@pytest.mark.parametrize("series", [daily, by_minute])
def test_a_bad_first_tick_pages_no_risk_and_is_no_peak(fault, series):
    rows = series(walk(30))
    run = start(only=PLAIN).feed(spoilt(rows, [0], fault))
    np.testing.assert_array_equal(state(run), state(start(only=PLAIN).feed(rows[1:])))
    assert risk_pages(run) == []


@faults
def test_a_good_first_tick_survives_the_run_after_it(fault):
    rows, bad = daily(walk(30)), range(1, 6)
    run = start(only=PLAIN).feed(spoilt(rows, bad, fault))
    assert closes(run) == [value for *_, value in without(rows, bad)]
    assert risk_pages(run) == []


def test_a_first_tick_can_be_corrected():
    run = start(only=PLAIN).feed(daily([25100])).at(DAYS[1] + "T09:00Z", daily([251]))
    assert closes(run) == [251]


def test_a_key_that_has_only_sent_zeros_is_explained():
    run = start(only=PLAIN).feed(daily([0] * 60))
    assert {alert.rule for alert in run.alerts} == {"BadTick", "FeedSilent"}
    assert all(alert.notes[-1] == "It has sent no good value yet." for alert in run.alerts)


def test_without_a_limit_every_value_is_believed():
    path = [0, 30, 0, 0, -1, 9999, 0.3]
    assert closes(start("[prices.A]\nmax_jump = inf", PLAIN).feed(daily(path))) == path


EXTREMES = st.sampled_from([0, -1, 1e-300, -1e-300, 1e100, -1e100, 999, 1, 1.01, 2, 100, -5, 0.01])


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.tuples(st.integers(0, 290), st.integers(0, 2), EXTREMES), min_size=1)),
    st.sampled_from(["prices", "rates"]),
)
def test_any_ticks_leave_sound_bars_and_a_restart_changes_nothing(steps, kind):
    whole, restarted = start(only=PLAIN), start(only=PLAIN)
    for number, step in enumerate(steps):
        rows = [("A", f"{DAYS[day]}T1{hour}:00Z", value) for day, hour, value in step]
        stored, restarted = restarted.engine.snapshot(), start(only=PLAIN)
        restarted.engine.restore(stored)
        for run in (whole, restarted):
            run.at(1_800_000_000_000 + number * 60_000, **{kind: rows})
    series = whole.engine.view.series(kind)
    np.testing.assert_array_equal(state(whole, kind), state(restarted, kind))
    assert list(diagnose_series(series)) == list(
        diagnose_series(restarted.engine.view.series(kind))
    )
    for window, days, returns in zip(series.closes, series.days, series.returns, strict=True):
        known = ~np.isnan(window)
        assert known.tolist() == sorted(known)
        assert (np.diff(days[known]) > 0).all()
        sent = {(DAYS[day], value) for step in steps for day, _, value in step}
        assert set(zip(days[known].astype("M8[D]").astype(str), window[known], strict=True)) <= sent
        expected = pd.Series(window).pct_change().where(pd.Series(window).shift() > 0)
        np.testing.assert_allclose(returns[1:], expected.replace([np.inf, -np.inf], np.nan)[1:])
