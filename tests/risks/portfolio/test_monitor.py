"""Portfolio figures on the engine, against the same figures worked out in pandas and scipy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.value_at_risk import out_of_sample, read_closes
from foreshock.archive import pack, unpack
from foreshock.errors import DeskError
from foreshock.feeds.events import Position
from foreshock.risks.portfolio.value_at_risk import MEASURES
from foreshock.times import parse_time
from tests.desks import start

DAYS = pd.bdate_range("2020-06-01", periods=460)
BOOK = {"A": 100, "B": -60, "C": 30}


def walk(symbols, days=DAYS, seed=0):
    random = np.random.default_rng(seed)
    moves = random.standard_t(5, (len(days), len(symbols))) + random.normal(size=(len(days), 1))
    return pd.DataFrame(100 * np.exp(0.008 * moves.cumsum(axis=0)), days, symbols)


def rows(table):
    return [(key, f"{day:%Y-%m-%d}", value) for (day, key), value in table.stack().dropna().items()]


def hold(quantities, day=DAYS[0], portfolio="book"):
    time = parse_time(day if isinstance(day, str) else f"{day:%Y-%m-%d}")[0]
    return [Position(portfolio, symbol, time, size) for symbol, size in quantities.items()]


def desk(settings=""):
    return start(f"[monitors.portfolio]\n{settings}\n", only=["portfolio"])


def restart(run, settings):
    restarted, stored = desk(settings), pack(run.engine.snapshot(), kind="state", version=1)
    restarted.engine.restore(unpack(stored, kind="state", version=1, source="test"))
    return restarted


def latest(run, metric, key="book"):
    return run.values("portfolio", key, metric)[-1]


def effects(run, metric, key="book"):
    return {one.name: one.effect for one in run.engine.explain("portfolio", key, metric).drivers}


def notes(run, metric="var"):
    return " ".join(run.engine.explain("portfolio", "book", metric).notes)


def past_profits(prices, quantities):
    prices = prices[list(quantities)].dropna(how="all").ffill()
    return prices.pct_change().tail(250) @ (prices.iloc[-1] * pd.Series(quantities))


def historical_var(profits):
    return -np.quantile(profits, 0.01, method="weibull")


def shortfall(profits):
    return -np.sort(np.repeat(profits, 4))[:25].mean()


PRICES = walk(["A", "B", "C", "INDEX"])


@pytest.fixture(scope="module")
def book():
    settings = """benchmark = "INDEX"
    risk_free = "BILL"
    scenarios.squeeze.prices = { "*" = -0.1, B = 0.5 }"""
    rates = rows(pd.DataFrame({"BILL": 2.52}, DAYS))
    return desk(settings).feed(rows(PRICES), rates, positions=hold(BOOK))


def test_value_exposure_and_scenarios(book):
    values = PRICES.iloc[-1][list(BOOK)] * pd.Series(BOOK)
    shares = values.abs() / values.abs().sum()
    expected = {
        "value": values.sum(),
        "gross_exposure": values.abs().sum(),
        "largest_weight": shares.max(),
        "concentration": (shares**2).sum(),
        "squeeze_loss": 0.1 * (values.A + values.C) - 0.5 * values.B,
        "crash_loss": 0.2 * values.sum(),
        "positions": 3,
    }
    assert {metric: latest(book, metric) for metric in expected} == pytest.approx(expected)


def test_performance(book):
    values = PRICES[list(BOOK)] * pd.Series(BOOK)
    profits = values.sum(axis=1).diff()
    returns = profits / values.abs().sum(axis=1).shift()
    growth = (1 + returns.fillna(0)).cumprod()
    recent, excess = returns.tail(250), returns.tail(250) - 0.0001
    beta = stats.linregress(PRICES.INDEX.pct_change().tail(250), recent).slope
    expected = {
        "profit": profits.iloc[-1],
        "total_profit": profits.sum(),
        "return": returns.iloc[-1],
        "drawdown": 1 - growth.iloc[-1] / growth.max(),
        "annual_return": (1 + returns["2022"]).prod() - 1,
        "average_annual_return": (1 + returns["2021"]).prod() - 1,
        "compound_return": growth.iloc[-1] ** (365.25 / (DAYS[-1] - DAYS[0]).days) - 1,
        "volatility": recent.std() * 252**0.5,
        "beta": beta,
        "sharpe": excess.mean() / excess.std() * 252**0.5,
        "sortino": excess.mean() / (excess.clip(upper=0) ** 2).mean() ** 0.5 * 252**0.5,
        "treynor": excess.mean() * 252 / beta,
    }
    assert {metric: latest(book, metric) for metric in expected} == pytest.approx(expected)


def test_value_at_risk_and_shortfall(book):
    profits = past_profits(PRICES, BOOK).to_numpy()
    direction = latest(book, "value") / latest(book, "gross_exposure")
    variances = [np.mean(profits**2)]
    for profit in profits:
        news = profit**2 * (1 + direction / 2 if profit < 0 else 1 - direction / 2)
        variances.append(0.08 * variances[0] + 0.8 * variances[-1] + 0.12 * news)
    filtered = profits * np.sqrt(variances[-1] / np.array(variances[:-1]))
    normal = stats.norm(scale=variances[0] ** 0.5)
    expected = {
        "var": historical_var(filtered),
        "expected_shortfall": shortfall(filtered),
        "historical_var": historical_var(profits),
        "historical_shortfall": shortfall(profits),
        "parametric_var": normal.ppf(0.99),
        "parametric_shortfall": normal.expect(lb=normal.ppf(0.975), conditional=True),
    }
    assert {metric: latest(book, metric) for metric in expected} == pytest.approx(expected)
    assert book.values("portfolio", "book", "var").count(None) == 250


@pytest.mark.parametrize(
    "metric", [*MEASURES, "var_share", "value", "profit", "return", "squeeze_loss", "concentration"]
)
def test_contributions_add_up(book, metric):
    assert sum(effects(book, metric).values()) == pytest.approx(latest(book, metric))


def test_a_contribution_is_the_effect_of_holding_a_little_more(book):
    more = BOOK | {"B": BOOK["B"] * 1.000001}
    for metric, oracle in [("historical_var", historical_var), ("historical_shortfall", shortfall)]:
        change = oracle(past_profits(PRICES, more)) - oracle(past_profits(PRICES, BOOK))
        assert effects(book, metric)["B"] == pytest.approx(change * 1e6, rel=1e-5)


def test_exceptions_are_losses_past_the_previous_closes_forecast(book):
    var, profit = (pd.Series(book.values("portfolio", "book", name)) for name in ("var", "profit"))
    exceeded = (-profit > var.shift()).tail(250)
    assert latest(book, "exceptions") == exceeded.sum() > 0
    fired = book.changes.count(("LossPastValueAtRisk", "book", "firing"))
    assert fired == (exceeded & ~exceeded.shift(fill_value=False)).sum()


def test_a_limit_names_the_positions_behind_it():
    limit = '[rules.BookLimit]\nmonitor = "portfolio"\nmetric = "var"\nabove = 5000'
    trades = hold(BOOK) + hold({"C": 9000}, DAYS[255])
    run = desk(limit).feed(rows(PRICES[:256]), positions=trades)
    (alert,) = (alert for alert in run.alerts if alert.rule == "BookLimit")
    assert alert.drivers[0].name == "C"
    assert alert.drivers[0].effect > 0.9 * alert.value


def test_trades_change_neither_profit_nor_return():
    prices = pd.DataFrame({"A": [100, 110, 99, 120]}, DAYS[:4])
    trades = hold({"A": 1}) + hold({"A": 10}, DAYS[1]) + hold({"A": 0}, DAYS[2])
    run = desk().feed(rows(prices), positions=trades)
    assert run.values("portfolio", "book", "return")[:3] == pytest.approx([None, 0.1, -0.1])
    assert [latest(run, name) for name in ("total_profit", "value", "var")] == [-100, 0, 0]
    assert latest(run, "largest_weight") is None


def test_a_late_position_does_not_undo_a_newer_one():
    run = desk().feed([("A", "2020-06-02", 10)], positions=hold({"A": 5}, "2020-06-02"))
    run.at("2020-06-03T09:00", positions=hold({"A": 1}, "2020-06-01"))
    assert latest(run, "value") == 50


def test_currencies_convert_value_and_risk():
    settings = """currencies.JPY = { symbols = ["*.T"], rate = "USDJPY", inverted = true }
    currencies.GBP = { symbols = ["*.L"], rate = "GBPUSD", unit = 0.01 }
    scenarios.yen = { prices = { "*.T" = -0.1 }, currencies = { JPY = 0.2 } }"""
    prices, rates = walk(["X.T", "Y.L"], DAYS[:270]), walk(["USDJPY", "GBPUSD"], DAYS[:270], seed=1)
    prices.iloc[::17, 0] = rates.iloc[5::23, 1] = np.nan
    quantities = {"X.T": 5000, "Y.L": 70}
    run = desk(settings).feed(rows(prices), rows(rates), positions=hold(quantities))
    prices, rates = prices.ffill(), rates.ffill()
    home = pd.DataFrame(
        {"X.T": prices["X.T"] / rates.USDJPY, "Y.L": prices["Y.L"] * rates.GBPUSD / 100}
    )
    assert latest(run, "value") == pytest.approx(home.iloc[-1] @ pd.Series(quantities))
    assert latest(run, "historical_shortfall") == pytest.approx(
        shortfall(past_profits(home, quantities))
    )
    assert latest(run, "yen_loss") == pytest.approx(-0.08 * 5000 * home["X.T"].iloc[-1])


def test_each_portfolio_keeps_its_own_calendar():
    coin = walk(["COIN"], pd.date_range(DAYS[0], DAYS[299]), seed=2)
    prices = pd.concat([PRICES[:300], coin], axis=1, sort=True)
    mixed = {"A": 50, "COIN": 20}
    run = desk().feed(rows(prices), positions=hold(BOOK) + hold(mixed, portfolio="mixed"))
    for key, quantities in [("book", BOOK), ("mixed", mixed)]:
        expected = shortfall(past_profits(prices, quantities))
        assert latest(run, "historical_shortfall", key) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("symbol", "reason"),
    [("TYPO", "No price has arrived for: TYPO"), ("C", "exchange rate has arrived for: C")],
)
def test_a_position_without_a_price_is_never_worth_zero(symbol, reason):
    settings = 'currencies.EUR = { symbols = ["C"], rate = "EURUSD" }'
    run = desk(settings).feed(rows(PRICES[:3]), positions=hold({"A": 1, symbol: 1}))
    assert [latest(run, name) for name in ("value", "profit", "crash_loss")] == [None] * 3
    assert run.changes == [("UnpricedPosition", "book", "firing")]
    assert reason in run.alerts[0].notes[0]
    run.feed(rows(PRICES[3:4]), positions=hold({symbol: 0}, DAYS[3]))
    assert run.changes[-1] == ("UnpricedPosition", "book", "resolved")
    assert latest(run, "value") == PRICES.A.iloc[3]


def test_a_stale_position_keeps_its_last_price_and_is_named():
    prices = PRICES[:40].assign(C=PRICES.C[:20])
    positions = hold(BOOK) + hold({"C": 1}, portfolio="only")
    run = desk().feed(rows(prices), positions=positions)
    assert latest(run, "value") == pytest.approx(prices.ffill().iloc[-1, :3] @ pd.Series(BOOK))
    (alert,) = run.alerts
    assert (alert.rule, alert.key, alert.drivers[0].name) == ("StalePosition", "book", "C")
    assert alert.drivers[0].detail.endswith("stale price from 2020-06-26")
    assert run.history("portfolio", "only", "value")[-1][1:] == (None, "stale")


@pytest.mark.parametrize("restated", [{}, {"A": 20}])
def test_a_split_is_no_loss_whether_or_not_the_quantity_is_restated(restated):
    prices = pd.DataFrame({"A": [200, 100, 101]}, DAYS[:3])
    positions = hold({"A": 10}) + hold(restated, "2020-06-02T06:00")
    run = desk("[prices.A]\nsplits = { 2020-06-02 = 2 }").feed(rows(prices), positions=positions)
    assert (latest(run, "total_profit"), latest(run, "value")) == (20, 2020)


def test_a_negative_price_is_valued_and_its_risk_is_unknown():
    oil = PRICES[:255][["A"]].assign(A=[*PRICES.A[:254], -10])
    run = desk("[prices.A]\nmax_jump = inf").feed(rows(oil), positions=hold({"A": 2}))
    assert (latest(run, "value"), latest(run, "var")) == (-20, None)
    assert "negative price: A" in notes(run)


def test_ticks_corrections_and_restarts_leave_no_trace_in_the_cache():
    settings = 'window_days = 100\ncurrencies.EUR = { symbols = ["C"], rate = "FX" }'
    history, rates = PRICES[:110], walk(["FX"], DAYS[:110], seed=3)
    run = desk(settings).feed(rows(history), rows(rates), positions=hold(BOOK))
    random = np.random.default_rng(4)
    for hour in range(9, 60, 3):
        time = f"{DAYS[109] + pd.Timedelta(days=3, hours=hour):%Y-%m-%dT%H:%M}"
        symbol, wobble = random.choice([*BOOK, "FX"]), random.normal(1, 0.01)
        if symbol == "FX":
            events = {"rates": [("FX", time, rates.FX.iloc[-1] * wobble)]}
        else:
            struck = f"{DAYS[105]:%Y-%m-%d}" if hour % 4 == 0 else time
            events = {"prices": [(symbol, struck, history[symbol].iloc[-1] * wobble)]}
        restarted = restart(run, settings)
        assert effects(restarted, "var") == effects(run, "var")
        ours, theirs = (one.at(time, **events).engine.latest()[0] for one in (run, restarted))
        np.testing.assert_array_equal(ours.values, theirs.values)


def test_a_step_that_moves_few_of_many_positions_equals_starting_afresh():
    settings = 'window_days = 100\nbenchmark = "S00"'
    symbols = [f"S{number:02}" for number in range(70)]
    prices = walk(symbols, DAYS[:103])
    prices.iloc[:50, 60:] = np.nan
    random = np.random.default_rng(5)
    books = {"book": symbols[1:], "some": symbols[30:65], "one": symbols[69:]}
    positions = [
        position
        for name, held in books.items()
        for position in hold({one: random.normal(50, 80) for one in held}, DAYS[50], name)
    ]
    run = desk(settings).feed(rows(prices), positions=positions)
    for hour in range(48):
        time = f"{DAYS[103] + pd.Timedelta(hours=hour):%Y-%m-%dT%H:%M}"
        symbol, struck = random.choice(symbols), time
        if hour % 6 == 5:
            symbol, struck = "S00", f"{DAYS[random.integers(10, 50)]:%Y-%m-%d}"
        close = prices[symbol][:struck].iloc[-1]
        trades = hold({random.choice(symbols): random.choice([0, 7])}, time) * (hour % 5 == 0)
        events = {"prices": [(symbol, struck, close * random.normal(1, 0.01))], "positions": trades}
        both = (run, restart(run, settings))
        ours, theirs = (one.at(time, **events).engine.latest()[0] for one in both)
        np.testing.assert_array_equal(ours.values, theirs.values)
        if not trades and any(len(one.keys) for one in run.outcomes[-1].scores):
            total = sum(effects(run, "expected_shortfall").values())
            assert latest(run, "expected_shortfall") == pytest.approx(total)


def test_a_portfolio_that_lost_positions_to_the_limit_is_unknown_until_they_are_sent_again():
    positions = hold({"A": 1}, portfolio="apart") + hold(BOOK) + hold({"INDEX": 0})
    run = desk("max_positions = 3").feed(rows(PRICES[:2]), positions=positions)
    assert run.changes == [("TooManyPositions", "book", "firing")]
    assert "left out: 1. The limits are 10,000 portfolios and 3 positions" in run.alerts[0].notes[0]
    assert (latest(run, "value"), latest(run, "value", "apart")) == (None, PRICES.A.iloc[1])

    run = restart(run, "").feed(rows(PRICES[2:3]), positions=hold({"A": 100}, DAYS[2]))
    assert (latest(run, "value"), run.changes) == (None, [])
    run.feed(rows(PRICES[3:4]), positions=hold(BOOK, DAYS[3]))
    assert run.changes == [("TooManyPositions", "book", "resolved")]
    assert latest(run, "value") == pytest.approx(PRICES.iloc[3, :3] @ pd.Series(BOOK))


def test_portfolios_past_the_limit_share_one_alert_and_take_no_room():
    positions = [one for name in ("book", "x", "y", "z") for one in hold(BOOK, portfolio=name)]
    run = desk("max_portfolios = 1").feed(rows(PRICES[:2]), positions=positions)
    assert run.changes == [("TooManyPositions", "(other portfolios)", "firing")]
    assert run.engine.latest()[0].keys.tolist() == ["book", "(other portfolios)"]
    assert run.alerts[0].value == 9
    run = restart(run, "max_portfolios = 4").feed(rows(PRICES[2:3]))
    run.at("2020-06-04T09:00", positions=positions)
    assert run.changes == [("TooManyPositions", "(other portfolios)", "resolved")]
    assert latest(run, "value", "z") == latest(run, "value")


@pytest.mark.parametrize(
    ("settings", "held", "days", "metric", "reason"),
    [
        ("", {"A": 1}, 10, "sharpe", "needs 20 days"),
        ("", {"A": 1}, 30, "beta", "needs a `benchmark`"),
        ('risk_free = "BILL"', {"A": 1}, 30, "sharpe", "risk-free rate BILL"),
        ('benchmark = "A"', {"A": -1}, 30, "treynor", "positive beta, and it is -1"),
        ('benchmark = "A"', {"CASH": 1}, 30, "treynor", "positive beta, and it is 0"),
        ('benchmark = "CASH"', {"A": 1}, 30, "beta", "no move of the benchmark"),
        ("", {"CASH": 1}, 30, "sharpe", "do not vary"),
        ("", {"CASH": 1}, 30, "sortino", "no return fell short"),
    ],
)
def test_an_unknown_ratio_has_a_named_reason(settings, held, days, metric, reason):
    run = desk(settings).feed(rows(PRICES[:days].assign(CASH=1.0)), positions=hold(held))
    assert latest(run, metric) is None
    assert reason in notes(run, metric)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("var_confidence = 99", "var_confidence"),
        ("var_confidence = 0.999", "250 days cannot show a 99.9% loss"),
        ("scenarios.x.prices = { A = -20 }", "scenarios"),
        ('currencies.EUR.symbols = ["*.DE"]', "name its `rate`"),
        ('currency = "EUR"\ncurrencies.EUR.rate = "X"', "EUR is the desk's own"),
        ("scenarios.x.currencies = { EUR = -0.1 }", "EUR, which is not in `currencies`"),
    ],
)
def test_a_mistaken_setting_is_named(settings, message):
    with pytest.raises(DeskError, match=message):
        desk(settings)


@pytest.mark.parametrize("scale", [0.01, 1, 1e6])
def test_drawdown_starts_from_the_first_value_at_any_scale(scale):
    prices = pd.DataFrame({"A": [40, 44, 33, 42]}, DAYS[:4]) * scale
    run = desk().feed(rows(prices), positions=hold({"A": 1}))
    assert run.values("portfolio", "book", "drawdown") == pytest.approx([0, 0, 0.25, 2 / 44])


@pytest.mark.data
def test_the_default_value_at_risk_covers_the_sp500_since_2000(data_folder):
    found = out_of_sample(read_closes(data_folder)).loc["var"]
    assert found["days"] > 6500
    assert min(found["kupiec"], found["independence"], found["christoffersen"]) > 0.05
