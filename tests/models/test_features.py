import numpy as np
import pandas as pd
import pytest

from foreshock.models.features import Feature
from foreshock.models.fuzzy_network import load_model
from foreshock.models.tasks import Task

CLOSES = pd.Series(100 * np.exp(np.random.default_rng(0).normal(0, 0.02, 80).cumsum()))
RETURNS = CLOSES.pct_change()
NORMAL = np.sqrt(252 * np.pi / 2)


def recent_mean(window):
    known = window[~np.isnan(window)]
    return np.average(known, weights=0.5 ** (np.arange(len(known))[::-1] / 4))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"measure": "level", "log": True}, np.log(CLOSES)),
        ({"measure": "change"}, CLOSES.diff(20)),
        ({"measure": "return"}, CLOSES.pct_change(20)),
        ({"measure": "trend", "min_bars": 5}, CLOSES / CLOSES.rolling(20, 5).mean() - 1),
        ({"measure": "drawdown"}, 1 - CLOSES / CLOSES.rolling(20).max()),
        ({"measure": "volatility"}, np.sqrt(252 * (RETURNS**2).rolling(20).mean())),
        (
            {"measure": "typical_move", "min_bars": 3, "half_life_bars": 4},
            NORMAL * RETURNS.abs().rolling(20, 3).apply(recent_mean, raw=True),
        ),
        (
            {"measure": "weekly_move"},
            NORMAL / 5**0.5 * CLOSES.pct_change(5).abs().rolling(20).mean(),
        ),
    ],
)
@pytest.mark.parametrize("spare_bars", [0, 30])
def test_features_equal_pandas_whatever_the_depth_of_the_window(settings, expected, spare_bars):
    feature = Feature("x", **settings)
    measures = feature.of_history(CLOSES.to_numpy())
    np.testing.assert_allclose(feature.combine(lambda _: measures), expected, atol=1e-12)
    lags = range(feature.depth + spare_bars)[::-1]
    windows = [np.ascontiguousarray(bars.shift(list(lags))) for bars in (CLOSES, RETURNS)]
    np.testing.assert_allclose(feature.of_windows(*windows, np.arange(80)), measures, atol=1e-12)


def test_negative_values_have_changes_but_no_ratios():
    closes = np.array([20.0, -10, 5])
    np.testing.assert_equal(Feature("x", "change", 1).of_history(closes), [np.nan, -30, 15])
    assert np.isnan(Feature("x", "return", 1).of_history(closes)).all()
    assert np.isnan(Feature("x", "volatility", 1).of_history(closes)).all()


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("fall", 1 - CLOSES.rolling(10).min().shift(-10) / CLOSES),
        ("return", CLOSES.pct_change(10).shift(-10)),
        ("volatility", np.log(CLOSES).diff().rolling(10).std().shift(-10) * 252**0.5),
    ],
)
def test_outcomes_equal_pandas(measure, expected):
    np.testing.assert_allclose(
        Task("x", measure, 10).outcomes(CLOSES.to_numpy()), expected, atol=1e-12
    )


def test_a_quoted_zero_is_encoded_as_training_saw_it():
    model = load_model("instrument_stress")
    trained_on = model.design.features["volatility"].combine(lambda _: np.zeros(1))
    assert model.encode({"volatility": 0})["volatility"] == trained_on
