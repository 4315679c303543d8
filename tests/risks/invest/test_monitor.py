"""INVEST on the engine: one company whose figures can be followed by hand."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock.errors import DeskError
from foreshock.feeds.events import Indicator
from foreshock.risks.invest.accounts import SERIES
from foreshock.table import Table
from foreshock.times import parse_time
from tests.desks import start

MONTHS = pd.date_range("2020-01-31", periods=14, freq="ME").strftime("%Y-%m-%d")
# Flat earnings and prices are fair on every count. Quality is Medium: high returns, usual debt, no
# growth. So the answer is No, until the price falls by the margin of safety.
ACCOUNTS = {"roe": 20.0, "equity": 1e6, "debt_equity": 1.0, "beta": 0.8}
MARKET = {"risk_free": 4.0, "market_return": 9.0, "inflation": 2.0}


def publish(entity, day, period=None, **figures):
    time = parse_time(day)[0]
    return [Indicator(entity, name, period or day, time, value) for name, value in figures.items()]


def company(settings="", eps=(5, 5, 5, 5), periods="2016 2017 2018 2019", **changes):
    accounts = {name: value for name, value in (ACCOUNTS | changes).items() if value is not None}
    indicators = publish("ACME", MONTHS[0], **accounts) + publish("MARKET", MONTHS[0], **MARKET)
    for period, value in zip(periods.split(), eps, strict=True):
        indicators += publish("ACME", MONTHS[0], period, eps=value)
    for month in MONTHS:
        indicators += publish("MARKET", month, pe=15.0)
        indicators += publish("TOOLS", month, pe=18.0, debt_equity=1.0)
    run = desk(settings)
    return run.feed([("ACME", month, 100) for month in MONTHS], indicators=indicators)


def desk(settings):
    return start(f'[monitors.invest]\nsectors.TOOLS = ["ACME", "TYPO"]\n{settings}', ["invest"])


def trade(run, *prices, first="2021-03-01"):
    days = pd.bdate_range(first, periods=len(prices)).strftime("%Y-%m-%d")
    return run.feed([("ACME", day, price) for day, price in zip(days, prices, strict=True)])


def latest(run, metric="recommendation", key="ACME"):
    return run.values("invest", key, metric)[-1]


def notes(run, key="ACME"):
    return " ".join(run.engine.explain("invest", key).notes)


def signals(run):
    return [notice for outcome in run.outcomes for notice in outcome.notices]


def test_a_fall_in_price_is_one_signal_with_its_utilities_and_reasons():
    run = company()
    assert run.values("invest", "ACME", "recommendation") == [None] * 11 + [0] * 3
    assert notes(run) == ""
    (signal,) = signals(trade(run, 85, 84))
    assert (signal.topic, signal.key) == ("signals", "ACME")
    assert signal.body["summary"] == "ACME is now recommended: Cheap, Medium quality"
    assert signal.body["expected_utilities"] == pytest.approx({"Yes": 58.3, "No": -19.0}, abs=0.05)
    # Fourteen months at 100 and one at 85 average 99, which is 19.8 times earnings.
    assert "forward P/E is 17; its three-year P/E is 19.8" in signal.body["reasons"][2]
    assert "return on equity is 20; its cost of equity is 8" in signal.body["reasons"][3]


def test_drivers_are_the_ratios_without_which_the_answer_would_differ():
    drivers = trade(company(debt_equity=0.5), 100).engine.explain("invest", "ACME").drivers
    assert {one.name.split()[-1] for one in drivers if one.effect > 0} >= {"debt_vs_industry"}


def test_fuzzy_mode_does_not_flap_at_a_threshold():
    prices = [89, 90] * 5 + [80, 100]
    assert len(signals(trade(company(), *prices))) == 12
    fuzzy = signals(trade(company("fuzzy = true"), *prices))
    assert [signal.body["recommendation"] for signal in fuzzy] == ["Yes", "No"]


@pytest.mark.parametrize(
    ("changes", "answer", "reason"),
    [
        ({"beta": 1.0}, 1, ""),
        ({"beta": 1.01}, 0, "beta of 1.01 is above the limit of 1"),
        ({"beta": 0.0}, None, "beta of 0 from 2020-01-31 is taken for missing."),
        ({"beta": None}, None, "no recent beta"),
        ({"equity": -1.0}, 0, "equity is negative"),
        ({"equity": None}, None, "ACME has published no recent equity"),
        ({"eps": (5, -5, 5, -5)}, 0, "made no profit"),
        ({"eps": (-1, 5, 5, 5)}, 1, "earnings change sign (-1, 5, 5, 5)"),
        ({"periods": "2015 2017 2018 2019"}, 1, "need eps for 4 years in a row"),
        ({"periods": "2019Q1 2019Q2 2019Q3 2019Q4"}, None, "the period must be a year"),
    ],
)
def test_each_gap_and_screen_has_a_named_reason(changes, answer, reason):
    run = trade(company(**changes), 80)
    assert latest(run) == answer
    assert reason in notes(run)


def test_an_unknown_symbol_is_named():
    run = company()
    assert latest(run, key="TYPO") is None
    assert "No price has arrived for TYPO" in notes(run, "TYPO")


def test_a_zero_beta_does_not_open_the_screen():
    run = trade(
        company(beta=1.5).feed(indicators=publish("ACME", "2021-03-01T06:00", beta=0.0)), 80
    )
    assert latest(run) == 0
    assert "the one before, 1.5, stands" in notes(run)


def test_old_accounts_are_stale():
    run = trade(company('max_age = "400d"'), *[80] * 10)
    assert run.history("invest", "ACME", "recommendation")[-1][1:] == (None, "stale")


def test_a_split_does_not_make_a_share_cheap():
    run = trade(company("[prices.ACME]\nsplits = { 2021-03-01 = 2 }"), 50)
    assert (latest(run, "pe"), latest(run)) == (20, 0)


@pytest.mark.parametrize(("forecast", "words"), [(0.9, "to fall"), (1.1, "to rise")])
def test_a_forecast_counts_in_its_own_direction_until_it_lapses(forecast, words):
    def said():
        return " ".join(one.detail for one in run.engine.explain("invest", "ACME").drivers)

    run = company().feed(indicators=publish("ACME", "2021-03-01T06:00", forecast=forecast))
    assert f"forecast {words}" in said()
    trade(run, *[100] * 12)
    assert "forecast" not in said()


def test_the_systematic_risk_extension_sees_beta():
    settings = "systematic_risk = true\nbeta_limit = 2"
    low, high = (latest(company(settings, beta=beta), "quality") for beta in (0.5, 1.5))
    assert (low, high) == (0, 1)


def test_market_stress_withdraws_a_marginal_recommendation():
    class Board:
        metrics, changed, probability = ("probability",), (0,), 0.05

        table = Table()
        table.add(["^N225"])

        def column(self, metric):
            return np.array([self.probability])

    with pytest.raises(DeskError, match="market_stress"):
        company('stress_monitor = "market_stress"')
    run = company()
    stressed = start(
        '[monitors.invest]\nsectors.TOOLS = ["ACME"]\nstress_monitor = "market_stress"',
        ["invest", "market_stress"],
    )
    stressed.engine.restore(run.engine.snapshot())
    board = stressed.engine.registry.boards["market_stress"] = Board()
    assert latest(trade(stressed, 80)) == 1
    board.probability = 0.5
    assert latest(trade(stressed, 80, first="2021-03-02")) == 0
    assert "market is under stress" in signals(stressed)[-1].body["reasons"][-1]


def test_a_restart_changes_nothing():
    run, restarted = trade(company("fuzzy = true"), 80), desk("fuzzy = true")
    restarted.engine.restore(run.engine.snapshot())
    assert restarted.engine.explain("invest", "ACME") == run.engine.explain("invest", "ACME")
    for one in (run, restarted):
        trade(one, 90, 100, first="2021-03-02")
    assert signals(restarted) == signals(run)[1:] != []
    assert (
        restarted.values("invest", "ACME", "support")
        == run.values("invest", "ACME", "support")[-2:]
    )


def test_a_desk_without_accounts_is_silent():
    run = start(only=["invest"]).feed(
        [("ACME", MONTHS[0], 1)], indicators=publish("GBR", MONTHS[0], inflation=2.0)
    )
    assert list(itertools.chain(*(outcome.scores for outcome in run.outcomes))) == []


def diagnostics(run, kind):
    found = run.engine.monitors["invest"].diagnose(run.engine.view)
    return " ".join(str(one) for one in found if one.kind == kind)


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({}, "unmatched", "sectors.TOOLS: no share with accounts matches TYPO"),
        ({"settings": 'market = "market"'}, "unmatched", "did you mean 'MARKET'"),
        ({"settings": 'market = "X"'}, "missing_input", "no recent pe, risk_free"),
        ({"settings": 'sectors.OIL = ["*.OL"]'}, "unmatched", "OIL has published nothing"),
        ({"settings": 'sectors.OIL = ["*.OL"]'}, "unmatched", "matches *.OL"),
        ({"beta": None}, "missing_input", "no recent beta has come for ACME"),
        ({"beta": 0.0}, "assumed", "taken for missing for ACME"),
        ({"roe": 0.2}, "assumed", "roe is under 1"),
        ({"periods": "2015 2017 2018 2019"}, "missing_input", "unobserved for ACME"),
        ({"periods": "2017 2018 2019 2019Q4"}, "ignored", "eps of ACME are set aside"),
    ],
)
def test_each_gap_and_guess_is_diagnosed(changes, kind, words):
    assert words in diagnostics(company(**changes), kind)


def test_a_share_with_all_its_figures_is_in_no_diagnostic_and_one_without_eps_is():
    run = company().feed(indicators=publish("LOUD", "2021-03-01", "2020", EPS=1.0))
    assert "no `eps` have come for LOUD" in diagnostics(run, "ignored")
    for kind in ("missing_input", "ignored", "assumed"):
        assert "ACME" not in diagnostics(run, kind)


def test_an_estimate_is_not_taken_for_the_latest_earnings():
    run = company().feed(indicators=publish("ACME", "2021-03-01T06:00", "2030", eps=50.0))
    assert latest(trade(run, 100), "pe") == 20


def test_a_share_is_not_recommended_at_a_price_that_a_held_jump_has_left_behind():
    run = trade(company(), 80, 800)
    assert run.values("invest", "ACME", "recommendation")[-2:] == [1, None]
    assert "unconfirmed" in notes(run)
    assert (latest(trade(run, 80, first="2021-03-03")), len(signals(run))) == (1, 1)


def test_the_usual_pe_is_known_before_1970():
    months = pd.date_range("1900-01-31", periods=13, freq="ME").strftime("%Y-%m-%d")
    earnings = publish("ACME", months[0], "1899", eps=5.0)
    run = desk("").feed([("ACME", month, 100) for month in months], indicators=earnings)
    assert "usual P/E" not in notes(run)


EXTREMES = st.sampled_from([0.0, 5e-324, 1e-300, -1e-300, 3.0, -3.0, 1e100, -1e100])
FIGURES = st.tuples(
    st.sampled_from(["ACME", "TOOLS", "MARKET"]),
    st.sampled_from(SERIES),
    st.sampled_from(["2016", "2019", "2021", "0001", "9999", "{}"]),
    EXTREMES,
)


@pytest.fixture(scope="module", params=["", "fuzzy = true\nsystematic_risk = true"])
def seasoned(request):
    text = f"{request.param}\n[prices.ACME]\nmax_jump = inf"
    return company(text), text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(FIGURES, min_size=4, max_size=20), EXTREMES)
def test_no_legal_figure_raises(seasoned, figures, price):
    run, time = desk(seasoned[1]), parse_time("2021-03-01")[0]
    run.engine.restore(seasoned[0].engine.snapshot())
    published = [Indicator(*figure[:3], time, figure[3]) for figure in figures]
    run.feed([("ACME", "2021-03-01", price)], indicators=published)
    assert latest(run) in (0, 1, None)
    assert latest(run, "support") is None or 0 <= latest(run, "support") <= 1 + 1e-9
    assert all(np.isfinite(one.effect) for one in run.engine.explain("invest", "ACME").drivers)
    assert "TYPO" in diagnostics(run, "missing_input")
