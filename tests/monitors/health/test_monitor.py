import numpy as np
import pandas as pd
import pytest

from foreshock.engine import Engine
from tests.desks import Run, desk_of, start
from tests.risks.market.test_market_crisis import CALM, history, level

HEALTH = "model_health"


def last(run, monitor, *metrics):
    return [run.values(HEALTH, monitor, metric)[-1] for metric in metrics]


def health_alerts(run):
    return [
        (one.rule, one.key, one.state, one.route) for one in run.alerts if one.monitor == HEALTH
    ]


def test_the_running_brier_score_equals_one_worked_out_afterwards():
    random = np.random.default_rng(0)
    prices = {key: history(random.normal(0, 0.02, 200), key) for key in "ABC"}
    prices["C"] = prices["C"][30:100] + prices["C"][102:]
    every = [row for rows in prices.values() for row in rows]
    run = start(only=["instrument_stress", HEALTH]).feed(prices=every)
    errors = []
    for key, rows in prices.items():
        said = {
            day: value for day, value, _ in run.history("instrument_stress", key, "probability")
        }
        # The last bar is provisional, and settles nothing.
        closes = pd.Series({day: price for _, day, price in rows[:-1]})
        lowest = closes.rolling(20).min().shift(-20)
        for day, fall in (1 - lowest / closes).dropna().items():
            if said[day] is not None:
                errors.append((said[day] - (fall >= 0.05)) ** 2)
    found = last(run, "instrument_stress", "brier", "outcomes")
    assert found == pytest.approx([np.mean(errors), len(errors)])
    assert "came true" in run.engine.explain(HEALTH, "instrument_stress").notes[-1]


def test_a_bar_is_scored_on_its_last_forecast_of_the_day():
    prices = history(CALM[:100])
    run = start("step = '1h'", ["market_crisis", HEALTH]).feed(prices=prices[:60])
    _, day, close = prices[60]
    run.feed(prices=[("SP500", f"{day}T10:00:00", close * 0.95), *history(CALM[:123])[60:]])
    said = {day: value for day, value, _ in run.history("market_crisis", "SP500", "probability")}
    expected = np.mean([said[day] for _, day, _ in prices[59:62]])
    assert last(run, "market_crisis", "mean_forecast", "outcomes") == pytest.approx([expected, 3])


@pytest.fixture(scope="module")
def surprised():
    """A quiet index that dips 12% every 50 days, while its VIX is sent as a fraction."""
    returns = np.resize(np.r_[np.resize([0.004, -0.004], 48), -0.12, 0.14], 900)
    prices = history(returns, first="2030-01-01")
    run = start("[monitors.market_crisis]\nlearn = true", ["market_crisis", HEALTH])
    return run.feed(prices=prices, rates=level("VIX", prices, 0.15))


def test_a_failing_model_raises_model_alerts(surprised):
    assert {*health_alerts(surprised)} >= {
        (rule, "market_crisis", "firing", "model")
        for rule in ("ModelInputsDrifting", "ModelErrorsDrifting", "ModelNeedsRetraining")
    }
    notes = surprised.engine.explain(HEALTH, "market_crisis").notes
    assert "vix_up_to_22 is outside its training range." in notes
    assert last(surprised, "market_crisis", "effective_draws")[0] >= 40


def test_a_new_model_starts_a_new_record_and_ends_the_request_to_retrain(surprised):
    text = "[monitors.market_crisis]\nmodel = 'market_crisis_demo'"
    engine = Engine(desk_of(text, ["market_crisis", HEALTH]))
    engine.restore(surprised.engine.snapshot())
    run = Run(engine).feed(prices=[("SP500", "2033-06-14", 90.0)])
    assert last(run, "market_crisis", "outcomes", "brier") == [0, None]
    assert ("ModelNeedsRetraining", "market_crisis", "resolved", "model") in health_alerts(run)


def test_a_sound_model_raises_none():
    returns = np.random.default_rng(0).normal(0.0005, 0.007, 700)
    run = start(only=["market_crisis", HEALTH]).feed(prices=history(returns))
    assert last(run, "market_crisis", "outcomes") == [580]
    assert health_alerts(run) == []


def test_the_record_of_a_silent_monitor_is_stale():
    run = start(only=["market_crisis", HEALTH]).feed(prices=history(CALM)).at("2020-06-01")
    assert run.history(HEALTH, "market_crisis", "brier")[-1][1:] == (None, "stale")
