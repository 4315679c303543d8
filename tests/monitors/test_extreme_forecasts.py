"""No legal number makes a forecasting monitor raise, or give a probability that is not one."""

from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

from foreshock.feeds.events import Indicator
from foreshock.models.fuzzy_network import FuzzyNetwork, Online, load_model
from foreshock.times import parse_time
from tests.desks import start

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EXTREMES = [0.0, 5e-324, 1e-300, 5.5e-17, -1e-300, -37.0, 1e100, -1e100, 1e15]
FORECASTERS = [
    *("instrument_stress", "market_stress", "market_crisis", "banking_crisis", "model_health")
]
SERIES = [
    *("credit_gdp", "money_gdp", "inflation", "gdp_growth", "invest_gdp", "current_account_usd"),
    *("gdp_usd", "reserves_usd", "fx_per_usd", "real_rate", "long_rate", "banking_crisis_start"),
]
DESK = """
prices."*".max_jump = inf
rates."*".max_jump = inf
monitors.learner = {{ type = "fuzzy_network", model = '{learner}' }}
[monitors.drawn]
type = "network"
network = '{drawn}'
target = "regime"
state = "stress"
evidence.credit = {{ rate = "BAA10Y", minus = "US2Y", measure = "change", peaks = {{ wide = 3, tight = 1 }} }}
evidence.market = {{ price = "*", measure = "volatility", peaks = {{ quiet = 0, wild = 0.2 }} }}
evidence.growth = {{ indicator = "gdp_growth", key = "USA", optional = true, peaks = {{ strong = 2, weak = 0 }} }}
"""  # noqa: E501


def path(random, size, usual):
    """A walk with runs of extreme values."""
    values = usual * np.exp(random.normal(0, 0.02, size).cumsum())
    for first in random.integers(0, size, random.integers(0, 5)):
        run = values[first : first + random.choice([1, 2, 30, 90])]
        run[:] = random.choice(EXTREMES, random.choice([1, len(run)]))
    return values


@pytest.mark.parametrize(("seed", "year"), [*enumerate([1800, 1969, 2030, 2030, 2030, 2190])])
def test_extreme_prices_rates_and_indicators(tmp_path, seed, year):
    model, random = load_model("market_stress_20d"), np.random.default_rng(seed)
    design = msgspec.structs.replace(model.design, online=Online())
    (tmp_path / "own.fbn").write_bytes(FuzzyNetwork(model.network, design).to_bytes())
    text = DESK.format(learner=tmp_path / "own.fbn", drawn=Path(__file__).with_name("drawn.bif"))
    days = pd.bdate_range(f"{year + 5}-06-01", periods=200).strftime("%Y-%m-%d")

    def ticks(**usual):
        paths = {key: path(random, len(days), level) for key, level in usual.items()}
        return [(key, day, paths[key][at]) for at, day in enumerate(days) for key in paths]

    indicators = [
        Indicator(country, series, str(year + at), parse_time(f"{year + at + 1}-07-01")[0], value)
        for country in ("USA", "GBR", "ESP")
        for series in SERIES
        for at, value in enumerate(path(random, 6, 50).tolist())
    ]
    run = start(text, FORECASTERS).feed(
        prices=ticks(SP500=100, ACME=1),
        rates=ticks(VIX=20, BAA10Y=2, US10Y=4, US2Y=3, US3M=2),
        indicators=indicators,
    )
    for outcome in run.outcomes:
        for scores in outcome.scores:
            assert scores.monitor in (*FORECASTERS, "learner", "drawn")
            if scores.metrics[0] == "probability":
                assert not ((scores.values[:, 0] < 0) | (scores.values[:, 0] > 1)).any()
    assert not [note for one in run.alerts for note in one.notes if "could not explain" in note]
    for scores in run.engine.latest():
        monitor = run.engine.monitors[scores.monitor]
        assert all(one.cause and one.fix for one in monitor.diagnose(run.engine.view))
        for key in scores.keys:
            monitor.explain(run.engine.view, key, scores.metrics[0])
