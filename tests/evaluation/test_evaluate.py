"""What any forecaster gets, and what it is kept from."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.evaluation import baselines, splits
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.evaluate import cross_validate
from foreshock.evaluation.metrics import calibration
from foreshock.evaluation.report import publish
from foreshock.evaluation.settings import EvaluationSettings
from foreshock.reports import Report
from tests.evaluation.recomputing import assert_figures_follow_from_predictions


def dataset(days, horizon=5):
    x = np.random.default_rng(0).random(len(days))
    keys = np.full(len(days), "A", object)
    return Dataset(days, days + horizon, keys, pd.DataFrame({"x": x}), 1.0 * (x > 0.7))


DATA = dataset(np.arange(300))
FORWARD = EvaluationSettings().split(DATA, "walk_forward")


def test_a_new_forecaster_gets_baselines_intervals_and_calibration(tmp_path):
    def learn(train):
        return lambda test: np.where(test.days < 290, test.numbers("x"), np.nan)

    learners = {"mine": learn, **baselines.learners(["linear"], is_event=True)}
    said = publish(cross_validate(DATA, learners, FORWARD), tmp_path, report := Report("Mine"))
    report.write(tmp_path / "report.html")
    assert_figures_follow_from_predictions(tmp_path, said)
    assert "For 10 rows the base rate stands in" in said
    assert all(text in report.html() for text in ("logistic regression", "Calibration"))


def test_a_forecaster_cannot_read_the_outcomes_that_it_is_tested_on():
    evaluation = cross_validate(DATA, {"cheat": lambda train: lambda test: test.outcomes}, FORWARD)
    assert evaluation.scores.loc["cheat", "skill"] == 0


@pytest.mark.parametrize(("last", "cause"), [(98, "not known at its test"), (101, "it tests")])
def test_folds_that_look_ahead_are_refused(last, cause):
    split = splits.Split([splits.Fold(np.arange(last), np.arange(100, 200))], "Mine")
    with pytest.raises(ValueError, match=cause):
        cross_validate(DATA, baselines.learners(["linear"], is_event=True), split)


@given(
    st.lists(st.integers(0, 300), min_size=10, unique=True), st.integers(0, 30), st.integers(0, 9)
)
def test_no_training_row_overlaps_a_test_row(days, horizon, embargo):
    data = dataset(days := np.sort(days), horizon)
    settings = EvaluationSettings(embargo_days=embargo)
    for protocol in ("walk_forward", "chronological"):
        for fold in settings.split(data, protocol).folds:
            assert (data.settled[fold.train] + embargo < days[fold.test].min()).all()
    purged = settings.split(data, "purged_k_fold").folds
    assert sorted(np.concatenate([fold.test for fold in purged])) == list(range(len(days)))
    for fold in purged:
        assert (np.abs(days[fold.train, None] - days[fold.test]) > horizon + embargo).all()


@pytest.mark.parametrize(("days", "tested"), [([0] * 250 + [1] * 50, 50), ([0] * 300, 250)])
def test_a_few_days_are_tested_in_order_and_get_intervals(days, tested):
    data = dataset(np.array(days), horizon=0)
    learners = baselines.learners(["linear"], is_event=True)
    evaluation = cross_validate(data, learners, splits.in_order(data, 5))
    assert evaluation.data.features["x"].tolist() == data.features["x"][-tested:].tolist()
    assert evaluation.scores["brier_low"].notna().all()


def rare_events(size=60_000):
    random = np.random.default_rng(0)
    x, days = random.normal(size=size), np.arange(size) // 200
    chances = 1 / (1 + np.exp(7 - 1.8 * x))
    keys, outcomes = np.full(size, "A", object), 1.0 * (random.random(size) < chances)
    return Dataset(days, days, keys, pd.DataFrame({"x": x}), outcomes), chances


@pytest.mark.parametrize("name", ["tree", "forest", "svm", "neural_network"])
def test_a_thinned_baseline_still_learns_a_rare_event(name):
    data, chances = rare_events()
    (learn,) = baselines.learners([name], is_event=True).values()
    forecasts = learn(data)(data[np.arange(5000)])
    assert forecasts.mean() == pytest.approx(chances.mean(), rel=0.3)
    assert forecasts[chances[:5000] > 0.02].mean() > 5 * chances.mean()


def test_the_calibration_of_a_rare_event_reaches_its_high_forecasts():
    data, chances = rare_events()
    top = calibration(data.outcomes, chances, data.days).iloc[-1]
    assert top["forecast"] > 0.2
    assert top["observed"] == pytest.approx(top["forecast"], rel=0.3)


def test_an_unknown_outcome_is_refused_and_does_not_turn_an_event_into_a_number():
    data = replace(DATA, outcomes=np.append(DATA.outcomes[:-1], np.nan))
    with pytest.raises(InputError, match="no outcome is known for 1 row;"):
        EvaluationSettings().evaluate(data, {})
