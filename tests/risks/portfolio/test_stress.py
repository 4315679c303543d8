"""Stressed figures remember a crisis, and are never under the plain ones."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.value_at_risk import read_closes
from foreshock.monitors.scores import Scoreboard
from tests.risks.portfolio.books import INDEXED, diagnostics
from tests.risks.portfolio.test_monitor import (
    BOOK,
    PRICES,
    desk,
    effects,
    historical_var,
    hold,
    latest,
    notes,
    restart,
    rows,
    walk,
)


@pytest.fixture(scope="module")
def after_a_crisis():
    """A wild quarter, then two calm years. Nothing is held until the end."""
    days = pd.bdate_range("2018-01-01", periods=620)
    returns = walk(["A", "INDEX"], days).pct_change().fillna(0) / 2
    returns.iloc[40:102] *= 6
    prices = 100 * (1 + returns).cumprod()
    prices["TWICE"] = 100 * (1 + 2 * returns.INDEX[300:]).cumprod()
    run = restart(desk(INDEXED).feed(rows(prices[:-1])), INDEXED)
    books = hold({"A": 10}, days[-1]) + hold({"TWICE": 10}, days[-1], "new")
    return run.feed(rows(prices[-1:]), positions=books), prices


def crisis_losses(prices, symbol):
    returns = prices.pct_change()
    end = (returns.INDEX**2).rolling(64).sum().argmax() + 1
    return -10 * returns[symbol].iloc[end - 64 : end]


def test_stressed_risk_remembers_a_crisis_that_has_left_the_bars(after_a_crisis):
    run, prices = after_a_crisis
    year = np.append(crisis_losses(prices, "A") * prices.A.iloc[-1], np.zeros(195))
    assert latest(run, "stressed_var") == pytest.approx(historical_var(-year), rel=1e-5)
    assert latest(run, "stressed_var") > 3 * latest(run, "historical_var")
    for metric in ("stressed_var", "stressed_shortfall"):
        assert sum(effects(run, metric).values()) == pytest.approx(latest(run, metric))
    assert "worst quarter so far is 2018-0" in notes(run, "stressed_var")


def test_a_holding_listed_since_the_crisis_takes_the_benchmarks_place_in_it(after_a_crisis):
    run, prices = after_a_crisis
    losses = 2 * crisis_losses(prices, "INDEX") * prices.TWICE.iloc[-1]
    expected = historical_var(np.append(-losses, np.zeros(195)))
    assert latest(run, "stressed_var", "new") == pytest.approx(expected, rel=0.1)
    assert "stands in for: TWICE" in diagnostics(run, "assumed")


def test_market_stress_gives_the_crisis_more_weight(after_a_crisis):
    prices, run = after_a_crisis[1], restart(after_a_crisis[0], INDEXED)
    board = run.engine.registry.boards["market_stress"] = Scoreboard(
        "market_stress", ["probability"]
    )
    row = board.table.add(["market"])
    board.post(0, row, np.array([[0.65]]), np.zeros(1, np.int8), np.zeros(1, np.int64))
    run.feed([("A", "2020-05-18", prices.A.iloc[-1])])
    worst = crisis_losses(prices, "A").max() * prices.A.iloc[-1]
    assert latest(run, "stressed_var") == pytest.approx(worst, rel=1e-5)


def test_a_stressed_loss_is_never_under_a_plain_one():
    run = desk(INDEXED).feed(rows(PRICES), positions=hold(BOOK))
    for stressed, *plain in [
        ("stressed_var", "var", "historical_var"),
        ("stressed_shortfall", "expected_shortfall", "historical_shortfall"),
    ]:
        high, *low = (run.values("portfolio", "book", name)[250:] for name in (stressed, *plain))
        assert (np.array(high) >= np.max(low, axis=0)).all()
        assert sum(effects(run, stressed).values()) == pytest.approx(high[-1])


@pytest.mark.data
def test_2008_is_remembered_in_2013(data_folder):
    closes = read_closes(data_folder)["2006":"2013"].to_frame("INDEX")
    run = desk(INDEXED).feed(rows(closes), positions=hold({"INDEX": 1}, closes.index[0]))
    assert latest(run, "historical_var") < 0.03 * latest(run, "value")
    assert 0.08 < latest(run, "stressed_var") / latest(run, "value") < 0.1
