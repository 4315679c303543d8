"""Prices in doubt: a loss is shown and marked, and a belied price leaves no mark."""

import numpy as np
import pandas as pd
import pytest

from tests.risks.portfolio.books import diagnostics, position, record_of
from tests.risks.portfolio.test_monitor import (
    BOOK,
    DAYS,
    PRICES,
    desk,
    historical_var,
    hold,
    latest,
    past_profits,
    restart,
    rows,
    walk,
)


def test_a_held_crash_is_a_loss_on_its_own_day_and_is_marked():
    prices = PRICES[:261].copy()
    prices.iloc[260, 0] *= 0.4
    run = desk().feed(rows(prices), positions=hold(BOOK))
    assert latest(run, "profit") == pytest.approx(prices.diff().iloc[-1, :3] @ pd.Series(BOOK))
    assert latest(run, "historical_var") == pytest.approx(
        historical_var(past_profits(prices, BOOK))
    )
    assert latest(run, "unconfirmed_positions") == 1
    alert = run.alerts[-1]
    assert (alert.rule, alert.time) == ("LossPastValueAtRisk", run.engine.time)
    assert "at an unconfirmed price" in alert.drivers[0].detail
    assert alert.notes[0].startswith("Unconfirmed")
    assert "jump in: A" in diagnostics(run, "assumed")


@pytest.mark.parametrize("factor", [3, 1e50, 1e-50])
def test_a_held_gain_or_an_absurd_price_is_unknown_unless_the_holding_is_tiny(factor):
    prices = PRICES[:3].copy()
    prices.iloc[2, 0] *= factor
    run = desk().feed(
        rows(prices), positions=hold(BOOK) + hold({"A": 1, "B": 1e5}, portfolio="big")
    )
    assert (latest(run, "profit"), latest(run, "unconfirmed_positions")) == (None, 1)
    assert latest(run, "value", "big") == pytest.approx(1e5 * prices.B.iloc[-1], rel=1e-4)


@pytest.mark.parametrize("factor", [0.3, 2.5])
@pytest.mark.parametrize("symbol", ["A", "B"])
@pytest.mark.parametrize("is_real", [True, False])
@pytest.mark.parametrize("others_first", [True, False])
def test_once_a_jump_is_decided_the_record_is_as_if_it_had_been_known(
    factor, symbol, is_real, others_first
):
    """The jump comes on the last day of the first whole year, and the desk restarts meanwhile."""
    days = pd.bdate_range("2020-12-28", "2022-01-05")
    sent = walk(list(BOOK), days)
    sent.loc["2021-12-31" : None if is_real else "2021-12-31", symbol] *= factor
    true = sent.copy()
    if not is_real:
        true.loc["2021-12-31", symbol] = np.nan
    runs = []
    for text, prices in [("", sent), ('[prices."*"]\nmax_jump = inf', true)]:
        run = desk(text).feed(rows(prices[:"2021"]), positions=hold(BOOK, days[0]))
        run = restart(run, text)
        if others_first:
            run.at("2022-01-03T09:00", [("C", "2022-01-03T09:00", prices.C["2021-12-31"] * 1.01)])
        runs.append(run.feed(rows(prices["2022":])))
    assert record_of(runs[0]) == pytest.approx(record_of(runs[1]))
    assert latest(runs[0], "unconfirmed_positions") == 0


@pytest.mark.parametrize("symbol", ["A", "B"])
@pytest.mark.parametrize(
    ("factor", "length"), [(0.01, 3), (100, 4), (-1, 2), (0, 3), (0.1, 2), (0.1, 6), (0.01, 17)]
)
def test_a_run_in_a_wrong_unit_leaves_no_mark_on_the_record(factor, length, symbol):
    """Some are held throughout, and some believed for a time. The run crosses into a new year."""
    days = pd.bdate_range("2020-11-02", "2022-02-04")
    sent = walk(list(BOOK), days)
    true, wrong = sent.copy(), days[days >= "2021-12-30"][:length]
    sent.loc[wrong, symbol] *= factor
    true.loc[wrong, symbol] = np.nan
    runs = []
    for prices in (sent, true):
        run = desk().feed(rows(prices[: wrong[-1]]), positions=hold(BOOK, days[0]))
        runs.append(restart(run, "").feed(rows(prices[days > wrong[-1]])))
    assert record_of(runs[0]) == pytest.approx(record_of(runs[1]))


@pytest.mark.parametrize("series", ["B", "FX"])
@pytest.mark.parametrize(("factor", "length"), [(100, 5), (0.1, 4), (0.01, 3), (0.05, 9)])
def test_a_wrong_unit_leaves_no_mark_through_trades_and_exchange_rates(series, factor, length):
    settings = 'currencies.JPY = { symbols = ["B"], rate = "FX", inverted = true }'
    sent = walk(["A", "B", "FX"], DAYS[:50])
    true, wrong = sent.copy(), DAYS[25 : 25 + length]
    sent.loc[wrong, series] *= factor
    true.loc[wrong, series] = np.nan
    positions = hold({"A": 100, "B": -6000}) + hold({"A": 250, "B": -2000}, wrong[1])
    runs = [
        desk(settings).feed(rows(one[["A", "B"]]), rates=rows(one[["FX"]]), positions=positions)
        for one in (sent, true)
    ]
    assert record_of(runs[0]) == pytest.approx(record_of(runs[1]))


@pytest.mark.parametrize("inverted", ["true", "false"])
@pytest.mark.parametrize(("factor", "length"), [(-1, 3), (-0.5, 40), (0, 16)])
def test_an_exchange_rate_of_zero_or_less_leaves_the_one_before_in_force(factor, length, inverted):
    """The run lies in the window of returns, and in the benchmark's worst quarter."""
    settings = f"""currencies.EUR = {{ symbols = ["B"], rate = "FX", inverted = {inverted} }}
    benchmark = "A"
    window_days = 100"""
    sent = walk(["A", "B", "FX"], DAYS[:105])
    sent["FX"] /= 90
    true, wrong = sent.copy(), DAYS[40 : 40 + length]
    sent.loc[wrong, "FX"] *= factor
    true.loc[wrong, "FX"] = np.nan
    runs = [
        desk(settings).feed(
            rows(one[["A", "B"]]), rows(one[["FX"]]), positions=hold(BOOK | {"C": 0})
        )
        for one in (sent, true)
    ]
    for metric in ("total_profit", "drawdown", "volatility", "var", "stressed_shortfall"):
        assert latest(runs[0], metric) == pytest.approx(latest(runs[1], metric)), metric
    assert latest(runs[0], "stressed_shortfall") > 0
    assert ("StalePosition", "book", "firing") in runs[0].changes


@pytest.mark.parametrize(("factor", "length"), [(0.1, 28), (0.1, 29), (100, 29)])
def test_the_longest_run_that_the_feed_takes_back_leaves_no_mark(factor, length):
    days = pd.date_range("2020-06-01", periods=70)
    sent = walk(list(BOOK), days)
    true, wrong = sent.copy(), days[30 : 30 + length]
    sent.loc[wrong, "B"] *= factor
    true.loc[wrong, "B"] = np.nan
    positions = hold(BOOK) + hold({"B": -20}, wrong[0])
    runs = [desk().feed(rows(one), positions=positions) for one in (sent, true)]
    assert record_of(runs[0]) == pytest.approx(record_of(runs[1]))


def test_a_run_at_a_ten_millionth_of_the_price_leaves_no_drawdown():
    sent, true = PRICES[:60].copy(), PRICES[:60].copy()
    sent.loc[DAYS[20:36], "B"] *= 1e-7
    true.loc[DAYS[20:36], "B"] = np.nan
    runs = [desk().feed(rows(one), positions=hold(BOOK)) for one in (sent, true)]
    # The jump back is too wild to be valued while it is held, so its day's profit comes late.
    assert latest(runs[0], "drawdown") == pytest.approx(latest(runs[1], "drawdown"), rel=1e-3)


def test_a_currency_can_be_taken_out_of_the_desk_file_while_its_rate_is_in_doubt():
    sent = walk(["A", "FX"], DAYS[:31])
    sent.loc[DAYS[29], "FX"] *= 100
    run = desk('currencies.JPY = { symbols = ["A"], rate = "FX" }')
    run.feed(rows(sent[["A"]][:30]), rates=rows(sent[["FX"]][:30]), positions=hold({"A": 1}))
    run = restart(run, "").feed(rows(sent[["A"]][30:]))
    assert latest(run, "value") == sent.A.iloc[-1]


def test_a_breach_at_a_held_price_says_so_in_its_summary():
    sent = PRICES[["A"]][:258].copy()
    sent.iloc[-1, 0] *= 0.4
    alert = desk().feed(rows(sent), positions=hold({"A": 100})).alerts[-1]
    assert alert.summary == "Loss past Value-at-Risk: book (unconfirmed: rests on a jump in A)"


def test_a_forecast_from_a_belied_price_raises_no_exception_on_the_next_day():
    sent = PRICES[["A"]][:258].copy()
    sent.iloc[-2:, 0] = sent.A.iloc[-3] * np.array([0.01, 0.995])
    run = desk().feed(rows(sent), positions=hold({"A": 100}))
    assert [latest(run, "return"), latest(run, "var_exceeded")] == pytest.approx([-0.005, 0])


def test_a_wrong_unit_that_comes_and_goes_within_single_steps_leaves_no_mark():
    run = desk().feed(rows(PRICES[:30]), positions=hold({"A": -10}))
    close, before = PRICES.A.iloc[29], record_of(run)
    for day, price in zip(DAYS[30:], [close / 10, close / 9, close], strict=False):
        times = [f"{day:%Y-%m-%d}T10:00:{second}" for second in (10, 20)]
        run.at(times[1], [("A", time, price) for time in times])
    for name in ("drawdown", "total_profit", "annual_return"):
        assert latest(run, name) == pytest.approx(before[name], abs=1e-9)


def test_the_desks_index_is_the_benchmark_unless_another_is_named():
    prices = PRICES[:300].rename(columns={"INDEX": "SP500"})
    unnamed, named = (
        desk(text).feed(rows(prices), positions=hold(BOOK)) for text in ("", 'benchmark = "SP500"')
    )
    for metric in ("stressed_var", "beta"):
        assert latest(unnamed, metric) == latest(named, metric) is not None
    assert "taken to be SP500" in diagnostics(unnamed, "assumed")


def test_one_bad_tick_in_a_running_feed_pages_no_one_and_sets_no_trades_price():
    run = desk().feed(rows(PRICES[:255]), positions=hold({"A": 10}))
    close, alerts = PRICES.A.iloc[254], len(run.alerts)
    for minute, price in enumerate([close, close, close, close / 10, close]):
        time = f"{DAYS[255]:%Y-%m-%d}T10:0{minute}"
        run.at(time, [("A", time, price)], positions=hold({"A": 2}, time) * (minute == 3))
    assert run.values("portfolio", "book", "profit")[-2:] == [None, pytest.approx(0, abs=1e-9)]
    assert latest(run, "return") == pytest.approx(0, abs=1e-12)
    assert len(run.alerts) == alerts


def test_a_held_devaluation_is_a_loss_too():
    rates = pd.DataFrame({"USDARS": [*np.linspace(360, 366, 29), 800]}, DAYS[:30])
    run = desk('currencies.ARS = { rate = "USDARS", inverted = true }')
    held = [position("A", 366, currency="ARS")]
    run.feed(rows(PRICES[:30].assign(A=800.0)), rows(rates), positions=held)
    assert [latest(run, "profit"), latest(run, "unconfirmed_positions")] == pytest.approx([-434, 1])
