"""A proposal, copied to a desk file, replays as the back-test said that it would."""

import tomllib
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foreshock
from foreshock.analysis import backtest
from foreshock.analysis.backtest_report import desk_file, omissions
from foreshock.errors import InputError
from foreshock.models.alarms import alert_days
from foreshock.reports.recorded_rules import RULES_FILE, read_rules
from tests.desks import desk_of, start

FIGURES = ["episodes", "warned", "by chance", "early", "median lead", "false a year", "time on"]
MARKET = ["rolling", "instrument_stress", "market_stress", "market_crisis"]
LOOSE = {"budget": 9, "pages": 99, "most_time_on": 0.6}
DAYS = pd.bdate_range("2001-01-01", periods=1500)


def replayed(folder, text, only, **inputs):
    with mock.patch("foreshock.replays.recorder.build_report"):
        return foreshock.replay(config=desk_of(text, only), out=folder, **inputs).alerts


def check_the_promise(folder, text, only, options=None, **inputs):
    """Back-test, copy the proposals over the desk's rules, replay, and compare."""
    replayed(folder / "before", text, only, **inputs)
    before = backtest(folder / "before", **options or {})
    desk = tomllib.loads(text)
    for name, table in tomllib.loads(desk_file(before))["rules"].items():
        desk.setdefault("rules", {})[name] = desk.get("rules", {}).get(name, {}) | table
    alerts = replayed(folder / "after", as_toml(desk), only, **inputs)
    after = backtest(folder / "after", **options or {}).rules.set_index("rule")
    promised = before.thresholds.set_index(["judged on", "rule"]).loc["hindsight"]
    for proposal in before.proposals:
        rule = proposal.rule
        if proposal.exact:
            name = f"{rule.monitor}: {rule.name}"
            assert after.loc[name, FIGURES].tolist() == promised.loc[name, FIGURES].tolist()
            pages = alerts.query("rule == @rule.name and state == 'firing'")
            assert len(pages) == promised.loc[name, "pages"] > 0
    return before


def as_toml(tables, path=""):
    return "".join(
        as_toml(value, f'{path}"{name}".')
        if isinstance(value, dict)
        else f'{path}"{name}" = {str(value).lower() if isinstance(value, bool) else repr(value)}\n'
        for name, value in tables.items()
    )


def exact(result):
    return {one.rule.name for one in result.proposals if one.exact}


def simulated(keys=("SP500",), seed=0):
    """Calm prices that turn wild for a month before each of five slides."""
    random, day = np.random.default_rng(seed), np.arange(len(DAYS)) % 280
    swing, drift = np.where(day > 200, 0.018, 0.005), np.where(day > 245, -0.009, 0.0014)
    moves = random.normal(drift, swing, (len(keys), len(DAYS))).T
    return pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), DAYS, keys)


def test_the_default_rules_on_prices(tmp_path):
    result = check_the_promise(tmp_path, "", MARKET, LOOSE, prices=simulated())
    rules = {"SharpFall", "InstrumentStressHigh", "MarketStressHigh", "MarketCrisisLikely"}
    assert exact(result) == rules
    assert "only without its confidence of 75%" in desk_file(result).replace("\n# ", " ")


def test_the_default_rules_on_what_is_not_a_price(tmp_path):
    random = np.random.default_rng(3)
    positions = pd.DataFrame(
        {"time": DAYS[:1], "portfolio": "core", "symbol": "SP500", "quantity": 10}
    )
    indicators = pd.DataFrame(
        {"entity": "GBR", "series": series, "period": str(year), "time": f"{year + 1}-07-01"}
        | {"value": usual * random.uniform(0.5, 2)}
        for year in range(2000, 2006)
        for series, usual in {"credit_gdp": 90, "inflation": 9, "gdp_growth": 2}.items()
    )
    times = np.sort(random.choice(DAYS, 3000))
    claims = pd.DataFrame({"id": range(3000), "time": times, "book": "motor"})
    claims["amount"] = random.lognormal(6, 1, 3000)
    text = """
    rules.SharpFall.enabled = false
    rules.BankingCrisisLikely.above = 0.001
    rules.ClaimsSurge.above = 1
    rules.ClaimsCostly.above = 1
    """
    only = ["rolling", "portfolio", "banking_crisis", "claims_activity", "claims_feed"]
    inputs = {"positions": positions, "indicators": indicators, "claims": claims}
    result = check_the_promise(tmp_path, text, only, LOOSE, prices=simulated(), **inputs)
    assert exact(result) == {
        *("LossPastValueAtRisk", "BankingCrisisLikely", "ClaimsSurge", "ClaimsCostly")
    }


def test_a_rule_with_keys_a_hold_and_a_calendar(tmp_path):
    text = """
    prices."*".calendar = "XNYS"
    rules.SharpFall.enabled = false
    rules.Wild = { monitor = "rolling", metric = "volatility", above = 0.2, hold = "9d", keys = ["A*"] }
    """  # noqa: E501
    prices = simulated(["A1", "A2", "B"])
    prices.iloc[700:730, 0] = np.nan
    result = check_the_promise(tmp_path, text, ["rolling"], prices=prices)
    assert exact(result) == {"Wild"}
    assert [track.key for track in result.tracks["rolling: Wild"]] == ["A1", "A2"]


def test_a_proposal_for_some_keys_names_them(tmp_path):
    prices, options = simulated(["A*", "AB"]), {"keys": ["A*"]}
    result = check_the_promise(tmp_path, "", ["rolling"], options, prices=prices)
    assert exact(result) == {"SharpFall"}


@pytest.mark.parametrize("every_step", [False, True])
def test_ticks_within_the_day_are_promised_only_if_every_step_was_written(tmp_path, every_step):
    closes = simulated()[:900]
    noon = closes * np.random.default_rng(1).normal(1, 0.004, closes.shape)
    ticks = pd.concat([noon.shift(15, "h"), closes.shift(20, "h")]).sort_index()
    text = 'prices.SP500.calendar = "XNYS"'
    result = check_the_promise(tmp_path, text, ["rolling"], prices=ticks, every_step=every_step)
    assert [one.exact for one in result.proposals] == [every_step]
    assert ("NOT EXACT" in desk_file(result)) == ("--every-step" in desk_file(result)) != every_step


def test_pages_are_budgeted_over_all_keys(tmp_path):
    replayed(tmp_path, "", ["rolling"], prices=simulated([f"S{n}" for n in range(12)]))
    tight, loose = (
        backtest(tmp_path, pages=pages).thresholds.set_index("judged on").loc["hindsight"]
        for pages in (4, 400)
    )
    assert 0 < tight["pages a year"] <= 4 < loose["pages a year"]
    assert tight["warned"] < loose["warned"]


def test_a_score_that_is_noise_is_flagged_and_one_that_foretells_is_not(tmp_path):
    noise = np.random.default_rng(2).normal(size=(2, len(DAYS)))
    rates = pd.DataFrame({"NOISE": noise[0], "SIGN": noise[1] + 9 * (np.arange(1500) % 280 == 230)})
    text = 'rates."*".max_jump = inf\nrules.SharpFall.enabled = false'
    replayed(tmp_path, text, ["rolling", "rates"], prices=simulated(), rates=rates.set_index(DAYS))
    noisy, telling = (
        backtest(tmp_path, scores=["rates.level"], keys=[key], budget=1.5) for key in rates
    )
    assert "CHANCE" in desk_file(noisy)
    assert "NO BETTER THAN CHANCE" not in desk_file(telling)
    assert telling.proposals[0].hindsight.warned > telling.proposals[0].hindsight.chance_warned


def test_a_year_is_as_long_as_the_prices_make_it(tmp_path):
    prices = simulated().set_index(pd.date_range("2001-01-01", periods=len(DAYS)))
    replayed(tmp_path, "rules.SharpFall.below = -0.005", ["rolling"], prices=prices)
    [proposal] = backtest(tmp_path, budget=9, pages=99).proposals
    assert proposal.hindsight.years == pytest.approx(len(DAYS) / 365, abs=0.01)


def test_a_folder_that_does_not_record_its_rules_promises_nothing(tmp_path):
    replayed(tmp_path, "rules.SharpFall.below = -0.03", ["rolling"], prices=simulated())
    (tmp_path / RULES_FILE).unlink()
    result = backtest(tmp_path)
    assert [one.exact for one in result.proposals] == [False]
    assert "taken to watch every key" in omissions(result)[-1]


@pytest.mark.parametrize("text", ["[", "[]", '{"version": 1, "rules": [3]}', '{"version": 2}'])
def test_a_damaged_record_of_rules_is_named(tmp_path, text):
    (tmp_path / RULES_FILE).write_text(text)
    with pytest.raises(InputError, match=r"rules\.json"):
        read_rules(tmp_path)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=12), st.integers(1, 3), st.integers(0, 1))
def test_the_days_on_over_plain_arrays_are_those_of_a_desk(values, level, gap):
    rule = f'monitor = "rates", metric = "level", above = {level}, clear = {level - gap}'
    desk, firing = start(f"rates.A.max_jump = inf\nrules.R = {{ {rule} }}", ["rates"]), []
    for day, value in zip(DAYS.strftime("%Y-%m-%d"), values, strict=False):
        firing.append(bool(desk.feed(rates=[("A", day, value)]).engine.firing()))
    assert alert_days(np.array(values), level, level - gap).tolist() == firing


@pytest.mark.data
def test_on_the_sp500(tmp_path, data_folder):
    closes = pd.read_csv(data_folder / "markets/sp500_daily.csv", index_col=0, parse_dates=True)
    prices = closes.loc["1997":"2009"].set_axis(["SP500"], axis=1)
    result = check_the_promise(tmp_path, "", MARKET, prices=prices)
    assert exact(result) == {"InstrumentStressHigh", "MarketStressHigh", "MarketCrisisLikely"}
