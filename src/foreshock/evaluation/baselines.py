"""The ordinary models that a forecast has to beat, on the same features and the same folds."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foreshock.arrays import Floats
from foreshock.evaluation.dataset import RARE, Dataset
from foreshock.evaluation.evaluate import Forecaster, Learner

type Baseline = Literal["linear", "tree", "forest", "svm", "neural_network"]

MOST_ROWS: dict[Baseline, int] = {
    "linear": 200_000,
    "tree": 20_000,
    "forest": 4_000,
    "svm": 1_000,
    "neural_network": 4_000,
}
"""Longer histories are thinned evenly, which loses little: neighbouring days are near copies."""


def learners(names: Sequence[Baseline], is_event: bool, seed: int = 0) -> dict[str, Learner]:
    titles = {
        "linear": "logistic regression" if is_event else "linear regression",
        "tree": "decision tree",
        "forest": "random forest",
        "svm": "SVM",
        "neural_network": "neural network",
    }
    return {titles[name]: partial(_learn, name, is_event, seed) for name in names}


def _learn(name: Baseline, is_event: bool, seed: int, rows: Dataset) -> Forecaster:
    rows, inflation = _sample(rows, MOST_ROWS[name])

    def deflated(chances: Floats) -> Floats:
        return chances / (1 + (inflation - 1) * (1 - chances))

    if is_event and min(rows.outcomes.sum(), (1 - rows.outcomes).sum()) < 3:
        return lambda test: deflated(np.full(len(test), rows.outcomes.mean()))
    known = pd.get_dummies(rows.features, dtype=float)
    mean, deviation = known.mean(), known.std()

    def standard(some: Dataset) -> Floats:
        scaled = (pd.get_dummies(some.features, dtype=float) - mean) / deviation
        return np.nan_to_num(scaled.to_numpy(), posinf=0, neginf=0)

    model = _estimator(name, is_event, len(rows), seed)
    with warnings.catch_warnings():
        # Stopping early is part of the small network's regularisation.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(standard(rows), rows.outcomes)
    if is_event:
        return lambda test: deflated(model.predict_proba(standard(test))[:, 1])
    return lambda test: model.predict(standard(test))


def _sample(rows: Dataset, most: int) -> tuple[Dataset, float]:
    """At most so many rows, and the factor by which they overstate the odds of a rare event."""
    if len(rows) <= most or not rows.is_event or not 0 < rows.outcomes.mean() < RARE:
        return rows.thinned(most), 1.0
    events, quiet = rows[rows.outcomes == 1], rows[rows.outcomes == 0]
    kept = events.thinned(most // 5)
    others = quiet.thinned(most - len(kept))
    return Dataset.join([kept, others]), len(kept) / len(events) * len(quiet) / len(others)


def _estimator(name: Baseline, is_event: bool, rows: int, seed: int) -> Any:
    if name == "linear":
        return LogisticRegression() if is_event else LinearRegression()
    leaves = {"min_samples_leaf": max(rows // 50, 5), "random_state": seed}
    if name == "tree":
        return (DecisionTreeClassifier if is_event else DecisionTreeRegressor)(
            max_depth=4, **leaves
        )
    if name == "forest":
        return (RandomForestClassifier if is_event else RandomForestRegressor)(50, **leaves)
    layers = {"alpha": 10.0, "solver": "lbfgs", "max_iter": 60, "random_state": seed}
    if not is_event:
        model = SVR() if name == "svm" else MLPRegressor(hidden_layer_sizes=(8,), **layers)
        return TransformedTargetRegressor(model, transformer=StandardScaler())
    if name == "svm":
        return CalibratedClassifierCV(SVC(class_weight="balanced"), cv=3, ensemble=False)
    return MLPClassifier(hidden_layer_sizes=(8,), **layers)
