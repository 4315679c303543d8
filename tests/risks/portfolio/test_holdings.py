"""Multipliers, currencies and new holdings: a figure is right, or unknown and named."""

import pandas as pd
import pytest

from tests.risks.portfolio.books import INDEXED, diagnostics, position
from tests.risks.portfolio.test_monitor import (
    BOOK,
    DAYS,
    PRICES,
    desk,
    effects,
    historical_var,
    hold,
    latest,
    notes,
    past_profits,
    restart,
    rows,
)


def test_a_multiplier_and_a_side_size_a_position_and_the_multiplier_is_kept():
    prices = PRICES[:255].assign(FUTURE=PRICES.INDEX[:255])
    held = [position("INDEX", 1000), position("FUTURE", 20, multiplier=50, side="short")]
    run = desk().feed(rows(prices[:-1]), positions=[*held, position("FUTURE", 1, "other")])
    assert [latest(run, "value"), latest(run, "var")] == pytest.approx([0, 0], abs=1e-6)
    assert "taken as 1, though another portfolio gives one, for: FUTURE" in diagnostics(
        run, "assumed"
    )
    run = restart(run, "").feed(rows(prices[-1:]), positions=hold({"FUTURE": -10}, DAYS[254]))
    assert latest(run, "value") == pytest.approx(500 * prices.INDEX.iloc[-1])


@pytest.mark.parametrize(
    ("text", "code", "value"),
    [
        ("", "usd", 200),
        ('currency = "JPY"', "JPY", 200),
        ('currency = "GBP"', "GBp", 2),
        ('currencies.JPY = { rate = "FX", inverted = true }', "JPY", 50),
        ('currencies.GBP.rate = "FX"', "GBX", 8),
        ('currencies.GBP = { symbols = ["A"], rate = "FX", unit = 0.01 }', "GBP", 8),
        ('currencies.GBP = { symbols = ["*.L"], rate = "FX", unit = 0.01 }', "GBP", 800),
    ],
)
def test_a_stated_currency_is_converted_for_every_holder(text, code, value):
    run = desk(text).feed(
        [("A", "2020-06-01", 200)], [("FX", "2020-06-01", 4)], positions=hold({"A": 1})
    )
    run.at("2020-06-02T09:00", positions=[position("A", 1, "other", currency=code)])
    run = restart(run, text).feed([("A", "2020-06-02", 200)])
    assert [latest(run, "value"), latest(run, "value", "other")] == pytest.approx([value, value])
    assert latest(run, "total_profit") == 0


@pytest.mark.parametrize(
    ("text", "held", "reason"),
    [
        ("", [position("A", 1, currency="JPY")], "named for JPY, the currency of: A"),
        ('currency = "EUR"', [position("A", 1, currency="USD")], 'currencies.USD.rate = "USDEUR"'),
        (
            'currencies.EUR = { symbols = ["A"], rate = "FX" }',
            [position("A", 1, currency="USD")],
            "give USD, and the desk file EUR",
        ),
        (
            "",
            [position("A", 1, currency="USD"), position("A", 1, "other", currency="JPY")],
            "both JPY and USD",
        ),
        ("", [position("A", -1, side="long")], "side is long and the quantity negative"),
        ("", [position("A", 1e100, multiplier=1e100)], "value is above"),
    ],
)
def test_a_position_in_doubt_is_not_valued(text, held, reason):
    run = desk(text).feed(rows(PRICES[:2]), [("FX", "2020-06-01", 4)], positions=held)
    assert latest(run, "value") is None
    assert ("UnpricedPosition", "book", "firing") in run.changes
    assert reason in diagnostics(run, "unjudged")
    assert reason in notes(run)


def test_positions_that_are_left_out_are_named():
    run = desk("max_positions = 1").feed(rows(PRICES[:2]), positions=hold(BOOK, DAYS[1]))
    run.at("2020-06-03T09:00", positions=hold({"A": 1}))
    assert "2 in book are past a limit" in diagnostics(run, "ignored")
    assert "1 in book were dated before" in diagnostics(run, "ignored")


def test_a_new_bill_is_not_as_risky_as_the_index():
    prices = PRICES[:260].assign(BILL=pd.Series([98.9, 98.91, 98.9, 98.92], DAYS[256:260]))
    run = desk(INDEXED).feed(rows(prices), positions=hold({"BILL": 1}, DAYS[256]))
    assert run.values("portfolio", "book", "var_share")[:2] == [None, None]
    assert 0 < latest(run, "var") <= latest(run, "stressed_var") < 0.002 * 98.92
    assert "missing history of: BILL" in diagnostics(run, "assumed")


@pytest.mark.parametrize("text", ["", INDEXED])
@pytest.mark.parametrize("days", [1, 2, 5])
def test_one_new_share_leaves_a_large_books_risk_standing(text, days):
    prices = PRICES[:260].assign(NEW=PRICES.C[260 - days : 260])
    run = desk(text).feed(rows(prices), positions=hold({"A": 1e5}) + hold({"NEW": 1}, DAYS[259]))
    expected = historical_var(past_profits(prices, {"A": 1e5}))
    assert latest(run, "historical_var") == pytest.approx(expected, rel=1e-3)
    assert "NEW" in notes(run)


@pytest.mark.parametrize("text", ["", INDEXED])
@pytest.mark.parametrize(
    "held", [{"A": 10, "C": 40}, {"A": 40, "C": -40}, {"A": 1, "B": 40, "C": -40}]
)
def test_stand_ins_come_near_the_history_that_they_replace(text, held):
    whole = PRICES[:260]
    prices = whole.assign(B=whole.B[180:], C=whole.C[180:])
    run = desk(text).feed(rows(prices), positions=hold(held, DAYS[259]))
    expected = 2.326 * past_profits(whole, held).std()
    assert latest(run, "parametric_var") == pytest.approx(expected, rel=0.25)
    assert sum(effects(run, "var").values()) == pytest.approx(latest(run, "var"))


def test_a_book_with_no_history_says_how_much_it_has():
    run = desk().feed(rows(PRICES[:60]), positions=hold(BOOK))
    assert "250 days of returns, not 59, for: A, B and C" in diagnostics(run, "missing_input")
