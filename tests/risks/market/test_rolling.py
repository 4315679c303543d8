import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from foreshock.models.rolling import gather_lowest, mean_of_lowest
from tests.desks import start

DAYS = [str(day.date()) for day in pd.bdate_range("2020-01-06", periods=700)]


def scored(prices, metric, text=""):
    run = start(text, ["rolling"]).feed(list(zip("A" * len(DAYS), DAYS, prices, strict=False)))
    return np.array(run.values("rolling", "A", metric), float)


def test_every_metric_agrees_with_pandas():
    prices = pd.Series(100 * np.exp(np.random.default_rng(1).normal(-0.001, 0.02, 700).cumsum()))
    returns = prices.pct_change()
    expected = {
        "return": returns,
        "volatility": returns.rolling(20).std() * 252**0.5,
        "drawdown": 1 - prices / prices.cummax(),
        "expected_shortfall": returns.rolling(250).apply(
            lambda window: -(np.sort(window)[:7] @ ([1] * 6 + [0.25])) / 6.25, raw=True
        ),
    }
    for metric, values in expected.items():
        np.testing.assert_allclose(scored(prices, metric), values, atol=1e-12)


@given(st.lists(st.floats(-1, 1, width=16), min_size=1, max_size=60), st.floats(0.01, 1))
def test_the_tail_mean_is_the_worst_capped_weighting(values, share):
    cap = 1 / (share * len(values))
    worst = linprog(values, A_eq=[[1] * len(values)], b_eq=[1], bounds=(0, cap))
    lowest = np.full(int(share * len(values)) + 1, np.inf)
    size = share * gather_lowest(np.array(values), lowest)
    assert mean_of_lowest(lowest, size) == pytest.approx(worst.fun, abs=1e-6)


def test_an_outlier_leaves_no_trace_once_it_has_left_the_window():
    prices = np.cumprod([1, 1 + 1e10, 2, 3, 4])
    text = "[prices.A]\nmax_jump = inf\n[monitors.rolling]\nvolatility_bars = 3"
    assert scored(prices, "volatility", text)[-1] == pytest.approx(252**0.5, rel=1e-12)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_drawdown_invents_no_starting_level(scale):
    assert scored(np.array([40, 44, 33, 42]) * scale, "drawdown").max() == pytest.approx(0.25)
