"""A book's returns depend on neither the path within a day nor the spacing of its bars."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.risks.portfolio.books import INDEXED, diagnostics
from tests.risks.portfolio.test_monitor import (
    PRICES,
    desk,
    hold,
    latest,
    notes,
    rows,
    walk,
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("AB"), st.floats(98, 102), st.booleans()), max_size=12))
def test_a_days_return_does_not_depend_on_its_path(path):
    held = {"A": -100, "B": 30}
    run = desk().feed([(one, "2020-06-01", 100) for one in held], positions=hold(held))
    for minute, (symbol, price, restated) in enumerate(path):
        time = f"2020-06-02T10:{minute:02}"
        run.at(time, [(symbol, time, price)], positions=hold(held, time) * restated)
    run.at("2020-06-02T10:30", [("A", "2020-06-02T10:30", 101), ("B", "2020-06-02T10:30", 100)])
    assert [latest(run, "return"), latest(run, "drawdown")] == pytest.approx([-1 / 130, 1 / 130])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("sizes", [(7, 7), (0, 3), (1, 900)])
def test_trades_within_a_round_trip_leave_no_return(sign, sizes):
    run = desk().feed([("A", "2020-06-01", 100)], positions=hold({"A": sign}))
    run.at("2020-06-02T10:00", [("A", "2020-06-02T10:00", 104)])
    for time, size in zip(["2020-06-02T10:01", "2020-06-02T10:02"], sizes, strict=True):
        run.at(time, positions=hold({"A": sign * size}, time))
    run.at("2020-06-02T10:03", [("A", "2020-06-02T10:03", 100)])
    assert latest(run, "return") == pytest.approx(0, abs=1e-15)


def test_after_a_short_has_lost_everything_a_gain_is_still_a_gain():
    prices = pd.DataFrame(
        {"A": [10, 30, 27]}, pd.to_datetime(["2020-12-30", "2020-12-31", "2021-01-04"])
    )
    run = desk("[prices.A]\nmax_jump = inf").feed(rows(prices), positions=hold({"A": -1}))
    assert [latest(run, "annual_return"), latest(run, "drawdown")] == pytest.approx([0.1, 1])


@pytest.mark.parametrize(("frequency", "periods"), [("D", 365), ("W-FRI", 52), ("ME", 12)])
def test_a_year_has_as_many_periods_as_the_book_has_bars(frequency, periods):
    prices = walk(["A"], pd.date_range("2000-01-01", periods=270, freq=frequency))
    run = desk("risk_free = 3").feed(rows(prices), positions=hold({"A": 1}, prices.index[0]))
    returns = prices.A.pct_change().tail(250)
    assert latest(run, "volatility") == pytest.approx(returns.std() * periods**0.5)
    sharpe = (returns.mean() - 0.03 / periods) / returns.std() * periods**0.5
    assert latest(run, "sharpe") == pytest.approx(sharpe)
    is_slow = periods < 252
    assert (latest(run, "var") is None) == is_slow
    assert ("far fewer come for: A" in diagnostics(run, "missing_input")) == is_slow


@pytest.mark.parametrize(("quantity", "is_known"), [(1, True), (100, False)])
def test_a_weekly_holding_makes_risk_unknown_unless_it_is_small(quantity, is_known):
    prices = PRICES[:260].assign(C=PRICES.C[:260:5])
    run = desk(INDEXED).feed(rows(prices), positions=hold({"A": 100, "C": quantity}))
    assert (latest(run, "var") is not None) == is_known
    assert "far fewer come for: C" in notes(run)
