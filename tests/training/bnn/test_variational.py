import numpy as np
import pytest
from scipy.special import expit, logit, softmax

from foreshock.errors import InputError
from foreshock.models.bnn.posterior import summarise
from foreshock.training.bnn.variational import NetworkRecipe, fit

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(1000, 2))
OUTCOMES = (RANDOM.random(1000) < expit(-2.5 + VALUES[:, 0])) * 1.0
NO_SIGNS = np.zeros(2)


def test_a_linear_posterior_matches_numerical_integration_with_correlated_inputs():
    values, outcomes = (VALUES @ [[1, 0.9], [0, 0.4]])[:200], OUTCOMES[:200]
    network = NetworkRecipe(hidden_units=0, linear_spread=0.5, expected_effect=0.3, row_weight=0.5)
    posterior = fit(values, outcomes, np.array([1.0, -1.0]), network)

    centre, axis = np.array([logit(outcomes.mean()), 0.3, -0.3]), np.linspace(-2, 2, 29)
    grid = centre + np.stack(np.meshgrid(axis, axis, axis), -1).reshape(-1, 3)
    log_odds = grid @ np.c_[np.ones(200), posterior.scale.scores(values)].T
    evidence = 0.5 * (outcomes * log_odds - np.logaddexp(0, log_odds)).sum(1)
    weights = softmax(evidence - np.square((grid - centre) / [2, 0.5, 0.5]).sum(1) / 2)
    mean = weights @ log_odds
    deviation = np.sqrt(weights @ np.square(log_odds - mean))

    ours = posterior.log_odds(values)
    assert (np.abs(ours.mean(1) - mean) < 0.15 * deviation).all()
    np.testing.assert_allclose(ours.std(1), deviation, rtol=0.15)


def test_the_hidden_layer_finds_a_bend_that_no_straight_line_can():
    outcomes = (np.random.default_rng(1).random(1000) < expit(2 * np.abs(VALUES[:, 0]) - 4)) * 1.0
    posterior = fit(VALUES, outcomes, NO_SIGNS, NetworkRecipe(hidden_spread=1.5, steps=200))
    left, middle, right = posterior.probabilities(np.array([[-2.0, 0], [0, 0], [2, 0]])).mean(1)
    assert min(left, right) > 0.3 > 0.06 > middle


def test_probabilities_are_calibrated_unless_classes_are_balanced():
    gappy = np.where(np.random.default_rng(2).random(VALUES.shape) < 0.2, np.nan, VALUES)
    plain, balanced = (
        fit(gappy, OUTCOMES, NO_SIGNS, NetworkRecipe(balanced=each, steps=100))
        .probabilities(gappy)
        .mean()
        for each in (False, True)
    )
    assert plain == pytest.approx(OUTCOMES.mean(), abs=0.01)
    assert balanced > 0.4


def test_less_data_gives_wider_intervals():
    few, many = (
        fit(VALUES[:rows], OUTCOMES[:rows], NO_SIGNS, NetworkRecipe(steps=100)).log_odds(VALUES)
        for rows in (60, 1000)
    )
    assert summarise(few)[:, 1].mean() > 1.5 * summarise(many)[:, 1].mean()


def test_the_seed_decides_every_draw():
    first, again, other = (
        fit(VALUES, OUTCOMES, NO_SIGNS, NetworkRecipe(steps=5, seed=seed)).weights
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


def test_one_class_is_refused():
    with pytest.raises(InputError, match="with and without the event"):
        fit(VALUES, OUTCOMES * 0, NO_SIGNS, NetworkRecipe())
