import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracles

from foreshock.evaluation import metrics

RANDOM = np.random.default_rng(0)
FORECASTS = RANDOM.random((400, 1)).round(1)
OUTCOMES = (RANDOM.random(400) < FORECASTS[:, 0]).astype(float)


def test_an_interval_is_the_textbooks_for_independent_rows():
    found = metrics.bootstrap(lambda weights: np.average(OUTCOMES, weights=weights), np.arange(400))
    expected = stats.norm.interval(0.9, OUTCOMES.mean(), stats.sem(OUTCOMES))
    assert found[1:, 0] == pytest.approx(expected, abs=0.008)


def test_copies_of_a_row_within_a_block_do_not_narrow_an_interval():
    rows = OUTCOMES, FORECASTS, FORECASTS > 0.5, np.arange(400)
    once = metrics.event_scores(*rows)
    copied = metrics.event_scores(*(each.repeat(5, axis=0) for each in rows))
    assert np.array([*copied.values()]) == pytest.approx(np.array([*once.values()]))
    assert once["auc_low"] < once["auc"] < once["auc_high"]


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("auc", oracles.roc_auc_score),
        ("brier", oracles.brier_score_loss),
        ("mape", oracles.mean_absolute_percentage_error),
        ("mae", oracles.mean_absolute_error),
        ("rmse", oracles.root_mean_squared_error),
        ("r_squared", oracles.r2_score),
    ],
)
def test_scores_and_intervals_are_scikit_learns_with_ties_too(name, oracle, monkeypatch):
    monkeypatch.setattr(metrics, "DRAWS", 20)
    forecasts, blocks = np.c_[FORECASTS, np.linspace(0, 1, 400), [0.3] * 400], np.arange(400) // 20
    outcomes, found = OUTCOMES, metrics.event_scores(OUTCOMES, forecasts, forecasts > 0.5, blocks)
    if name not in found:
        outcomes = OUTCOMES * 2 - 0.5
        found = metrics.number_scores(outcomes, forecasts, blocks, relative=True)
    expected = metrics.bootstrap(
        lambda weights: [oracle(outcomes, each, sample_weight=weights) for each in forecasts.T],
        blocks,
    )
    assert np.array([found[name + end] for end in ("", "_low", "_high")]) == pytest.approx(expected)


def test_what_is_undefined_is_unknown():
    found = metrics.event_scores(OUTCOMES * 0, FORECASTS, FORECASTS > 2, np.zeros(400, int))
    assert np.isnan([found[name] for name in ("auc", "brier_low", "precision", "recall")]).all()


def test_crossings_are_counted_within_each_key():
    flagged = np.array([[0], [1], [0], [1], [1], [1]], bool)
    assert metrics.crossings(flagged, np.array([*"ababab"])) == [1]
