"""Portfolios on awkward inputs: a figure is right or unknown, and each assumption is named."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.value_at_risk import read_closes
from foreshock.feeds.events import Position
from foreshock.monitors.scores import Scoreboard
from foreshock.risks.portfolio.declarations import RECORD
from foreshock.times import parse_time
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
    walk,
)

INDEXED = 'benchmark = "INDEX"\n'
START = parse_time("2020-06-01")[0]


def diagnostics(run, kind):
    found = run.engine.monitors["portfolio"].diagnose(run.engine.view)
    return " ".join(str(one) for one in found if one.kind == kind)


def record_of(run):
    return {output.name: latest(run, output.name) for output in RECORD}


def position(symbol, quantity, portfolio="book", time=START, **terms):
    return Position(portfolio, symbol, time, quantity, **terms)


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


@pytest.mark.parametrize(
    ("text", "unknown", "words"),
    [
        ('scenarios.x.prices = { "*" = -0.1, INDX = -0.5 }', "x_loss", "did you mean 'INDEX'"),
        ('scenarios.x.prices = { "*.DE" = -0.5 }', "x_loss", "moves *.DE, for which no price"),
        ("scenarios.x.prices.INDEX = -0.5", "x_loss", "moves nothing that a portfolio holds"),
        ('currencies.EUR.rate = "C"\nscenarios.x.currencies.EUR = -0.1', "x_loss", "is on prices"),
        ('benchmark = "index"', "beta", "benchmark: no index has arrived on prices"),
        ('risk_free = "BILL"', "sharpe", "risk_free: no BILL has arrived on rates"),
        ('currencies.GBP = { symbols = ["*.l"], unit = 0.01 }', None, "no price matches *.l"),
        ('stress_monitor = "stres"', None, "no running monitor named stres"),
    ],
)
def test_a_name_that_matches_nothing_is_reported(text, unknown, words):
    run = desk(text).feed(rows(PRICES[:30]), positions=hold(BOOK))
    assert words in diagnostics(run, "unmatched")
    assert unknown is None or latest(run, unknown) is None
    assert latest(run, "crash_loss") == pytest.approx(0.2 * latest(run, "value"))


def test_a_scenario_counts_once_its_symbol_has_a_price():
    text = INDEXED + 'scenarios.x.prices = { "*" = -0.1, LATE = -0.5 }'
    run = restart(desk(text).feed(rows(PRICES[:2]), positions=hold(BOOK)), text)
    assert "moves LATE" in notes(run, "x_loss")
    run.at("2020-06-03T09:00", [("LATE", "2020-06-03T09:00", 1)])
    assert latest(run, "x_loss") == pytest.approx(0.1 * latest(run, "value"))
    assert not diagnostics(run, "unmatched")


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e98])
def test_risk_is_the_same_share_at_any_size(scale):
    books = hold(BOOK) + hold({name: size * scale for name, size in BOOK.items()}, portfolio="far")
    run = desk().feed(rows(PRICES[:252]), positions=books)
    for metric in ("var_share", "return", "largest_weight"):
        assert latest(run, metric, "far") == pytest.approx(latest(run, metric))
    assert sum(effects(run, "var_share", "far").values()) == pytest.approx(latest(run, "var_share"))


EXTREMES = st.sampled_from([0, 5e-324, 1e-300, -1e-300, 0.01, -37, 100, 1e100, -1e100])
SYMBOLS = st.sampled_from(["A", "B", "INDEX", "NEW"])
EVENTS = st.tuples(
    st.sampled_from([0, 0, 24, 24, 24 * 400, 24 * 9000]),
    st.lists(st.tuples(SYMBOLS, EXTREMES), max_size=3),
    st.lists(EXTREMES, max_size=1),
    st.lists(st.tuples(SYMBOLS, EXTREMES, st.sampled_from([None, 1e-300, 1e100])), max_size=1),
)


@pytest.fixture(scope="module", params=["", '[prices."*"]\nmax_jump = inf'])
def seasoned(request):
    text = INDEXED + 'currencies.EUR = { symbols = ["B"], rate = "FX", inverted = true }\n'
    text += request.param
    rates = rows(walk(["FX"], DAYS[:255]))
    return desk(text).feed(rows(PRICES[:255]), rates, positions=hold(BOOK)), text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(EVENTS, min_size=1, max_size=6))
def test_no_legal_number_raises_or_makes_a_restart_differ(seasoned, steps):
    text, now = seasoned[1], DAYS[255]
    run = restart(*seasoned)
    for hours, prices, rates, trades in steps:
        now += pd.Timedelta(hours=hours, minutes=1)
        time = f"{now:%Y-%m-%dT%H:%M}"
        both = run, restart(run, text)
        for one in both:
            one.at(
                time,
                [(symbol, time, price) for symbol, price in prices],
                [("FX", time, rate) for rate in rates],
                positions=[
                    position(symbol, size, time=parse_time(time)[0], multiplier=multiplier)
                    for symbol, size, multiplier in trades
                ],
            )
        np.testing.assert_array_equal(*(one.engine.latest()[0].values for one in both))
        assert len({diagnostics(one, "assumed") for one in both}) == 1
    for metric in run.engine.latest()[0].metrics:
        run.engine.explain("portfolio", "book", metric)
