from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest

from foreshock.engine import Engine
from foreshock.errors import DeskError
from foreshock.models import SHIPPED
from foreshock.models.bnn.model import CrisisModel, Market
from foreshock.models.bnn.posterior import summarise
from tests.desks import Run, desk_of, start

ONLY = ["market_crisis"]
LEARN = "[monitors.market_crisis]\nlearn = true"
MODEL = CrisisModel.load(SHIPPED / "market_crisis.bnn", Market)
CALM = np.resize([0.005, -0.004], 220)
CRASH = np.resize([-0.05, 0.025], 40)


def history(returns, key="SP500", first="2019-01-01"):
    days = pd.bdate_range(first, periods=len(returns)).strftime("%Y-%m-%d")
    return list(zip([key] * len(days), days, 100 * np.cumprod(1 + returns), strict=True))


def level(key, prices, values):
    values = np.broadcast_to(values, len(prices))
    return [(key, day, value) for (_, day, _), value in zip(prices, values, strict=True)]


def last(run, *metrics):
    return [run.values("market_crisis", "SP500", metric)[-1] for metric in metrics]


def crash(text="", only=ONLY):
    prices = history(np.r_[CALM, CRASH, CALM])
    fear = np.r_[np.zeros(220), np.linspace(0.3, 1, 40), np.zeros(220)]
    rates = level("VIX", prices, 13 + 50 * fear) + level("BAA10Y", prices, 2 + 2 * fear)
    return start(text, only).feed(prices=prices, rates=rates)


def test_it_warms_up_then_serves_the_draws_of_features_worked_out_by_hand():
    prices = history(CALM)
    run = start(only=ONLY).feed(prices=prices, rates=level("VIX", prices, 15.0))
    statuses = [status for _, _, status in run.history("market_crisis", "SP500", "probability")]
    assert statuses.index("live") == 59
    closes = np.array([price for _, _, price in prices])
    weights = 0.5 ** (np.arange(60)[::-1] / 10)
    daily, weekly = np.average(abs(CALM[-60:]), weights=weights), abs(closes[5:] / closes[:-5] - 1)
    moves = np.log(np.array([daily * 252**0.5, weekly.mean() * 50.4**0.5]) * (np.pi / 2) ** 0.5)
    trends = [closes[-1] / closes[-bars:].mean() - 1 for bars in (50, 250)]
    values = [[*moves, 1 - closes[-1] / closes.max(), *trends, 15.0, np.nan, np.nan]]
    expected = summarise(MODEL.posterior.probabilities(np.array(values)))[0]
    found = last(run, "probability", "deviation", "lower", "upper", "missing_inputs")
    assert found == pytest.approx([*expected, 2], abs=1e-6)


def test_a_crash_fires_an_explained_alert_and_calm_resolves_it():
    fired, resolved = crash().alerts
    assert (fired.rule, fired.state, resolved.state) == ("MarketCrisisLikely", "firing", "resolved")
    assert fired.interval[0] < fired.value < fired.interval[1]
    assert fired.drivers[0].name in ("trend", "volatility", "credit")
    [volatility] = [one.detail for one in fired.drivers if one.name == "volatility"]
    assert 10 < float(volatility.removesuffix("%")) < 100  # The network reads its logarithm.
    assert fired.model_version == MODEL.version


def test_asking_for_more_confidence_fires_later():
    rule = "[rules.MarketCrisisLikely]\nconfidence = {}"
    unsure, sure = (crash(rule.format(confidence)).alerts[0] for confidence in (0.1, 0.75))
    assert unsure.time < sure.time


def test_a_stale_rate_widens_the_interval_and_says_so():
    prices = history(CALM)
    vix, spread = level("VIX", prices, 18.0), level("BAA10Y", prices, 2.0)
    fresh, stale = (
        start(only=ONLY).feed(prices=prices, rates=vix + some) for some in (spread, spread[:-20])
    )
    assert last(stale, "deviation") > last(fresh, "deviation")
    assert last(fresh, "missing_inputs") + last(stale, "missing_inputs") == [1, 2]
    assert "rates/BAA10Y is stale" in stale.engine.explain("market_crisis", "SP500").notes[1]


def test_a_desk_file_may_still_bind_the_yields_that_the_first_model_read():
    run = start("monitors.market_crisis.inputs = { ten_year = 'DGS10', two_year = '' }", ONLY)
    assert 0 < last(run.feed(prices=history(CALM[:60])), "probability")[0] < 1


def test_an_input_beyond_the_training_range_is_flagged():
    prices = history(np.random.default_rng(0).normal(0, 0.01, 70))
    run = start(only=ONLY).feed(prices=prices, rates=level("VIX", prices, 0.15))
    assert last(run, "unusual_inputs") == [1]
    notes = run.engine.explain("market_crisis", "SP500").notes
    assert "Outside the range seen in training: vix_up_to_22." in notes


@pytest.mark.parametrize(("shift", "disagreement"), [(0.0, 0), (3.0, 1)])
def test_disagreement_with_the_fuzzy_network(tmp_path, shift, disagreement):
    biases = MODEL.posterior.biases.copy()
    biases[0] += shift
    replace(MODEL, posterior=replace(MODEL.posterior, biases=biases)).save(tmp_path / "own.bnn")
    text = f"[monitors.market_crisis]\nmodel = '{tmp_path}/own.bnn'"
    run = start(text, [*ONLY, "market_stress"]).feed(prices=history(CALM))
    assert last(run, "disagreement") == [disagreement]
    notes = run.engine.explain("market_crisis", "SP500").notes
    assert any("Disagrees with market_stress" in note for note in notes) == disagreement


def test_only_outcomes_after_training_move_the_posterior():
    def final(first, text=LEARN):
        prices = history(np.random.default_rng(0).normal(0.003, 0.01, 220), first=first)
        return last(start(text, ONLY).feed(prices=prices), "probability")[0]

    fixed = final("2030-01-01", "")
    assert final("2019-01-01") == fixed
    assert final("2030-01-01") < fixed


def test_reweighting_survives_a_restart_but_not_a_new_model():
    prices = history(CALM, first="2030-01-01")
    snapshot = start(LEARN, ONLY).feed(prices=prices[:200]).engine.snapshot()

    def resumed(text):
        engine = Engine(desk_of(text, ONLY))
        engine.restore(snapshot)
        return Run(engine).feed(prices=prices[200:])

    unbroken = start(LEARN, ONLY).feed(prices=prices)
    assert last(resumed(LEARN), "probability") == last(unbroken, "probability")
    other = resumed("[monitors.market_crisis]\nmodel = 'market_crisis_demo'")
    assert other.engine.monitors["market_crisis"].draws.effective_draws == 200


def test_a_balanced_model_gives_a_score_and_never_a_probability(tmp_path):
    fitting = msgspec.structs.replace(MODEL.fitting, calibrated=False)
    replace(MODEL, fitting=fitting).save(tmp_path / "own.bnn")
    run = start(f"[monitors.market_crisis]\nmodel = '{tmp_path}/own.bnn'", ONLY)
    (scores,) = run.feed(prices=history(CALM)).engine.latest()
    assert scores.metrics[0] == "score"
    assert "probability" not in scores.metrics


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model = 'absent.bnn'", "cannot read the model file"),
        ("model = 'crisis_world_bank'", "not a sound market model"),
        ("inputs = { index = '' }", "must be bound to a price"),
        ("alert_level = 20", "alert_level"),
    ],
)
def test_bad_settings_stop_the_desk(setting, message):
    with pytest.raises(DeskError, match=message):
        start(f"[monitors.market_crisis]\n{setting}", ONLY)


def test_outcomes_over_weekly_bars_teach_a_daily_model_nothing():
    weeks = pd.date_range("2030-01-04", periods=len(CALM), freq="W-FRI").strftime("%Y-%m-%d")
    prices = list(zip(["SP500"] * len(weeks), weeks, 100 * np.cumprod(1 + CALM), strict=True))
    run = start(LEARN, ONLY).feed(prices=prices, rates=level("VIX", prices, 30))
    assert not run.engine.monitors["market_crisis"].draws.log_weights.any()
