"""Ranking features by what they say about the outcome."""

from typing import Literal

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mutual_info_score

from foreshock.arrays import Floats, Ints
from foreshock.evaluation.dataset import Dataset

type Criterion = Literal[
    "mutual_information", "correlation", "recursive_elimination", "tree_importance"
]
_BINS = 8
_MOST_ROWS = 10_000


def rank_features(rows: Dataset, by: Criterion, seed: int = 0) -> pd.Series:
    """A score for each feature, best first. Give it training rows only."""
    rows = rows.thinned(_MOST_ROWS)
    table = pd.DataFrame({name: _ordered(rows, name) for name in rows.features.columns})
    standard = ((table - table.mean()) / table.std()).fillna(0).to_numpy()
    if by == "mutual_information":
        outcome = _binned(rows.outcomes)
        scores = [mutual_info_score(_binned(column), outcome) for column in standard.T]
    elif by == "correlation":
        scores = np.abs(standard.T @ (rows.outcomes - rows.outcomes.mean()))
        scores = scores / (len(rows) - 1) / rows.outcomes.std(ddof=1)
    elif by == "tree_importance":
        forest = RandomForestClassifier if rows.is_event else RandomForestRegressor
        fitted = forest(50, min_samples_leaf=max(len(rows) // 100, 5), random_state=seed)
        scores = fitted.fit(standard, rows.outcomes).feature_importances_
    elif table.shape[1] == 1:
        scores = [1.0]
    else:
        linear = LogisticRegression() if rows.is_event else Ridge()
        scores = 1 / RFE(linear, n_features_to_select=1).fit(standard, rows.outcomes).ranking_
    return pd.Series(scores, table.columns).sort_values(ascending=False, kind="stable")


def _ordered(rows: Dataset, feature: str) -> Floats:
    """Categories have no order of their own, so each takes its mean outcome."""
    values = rows.numbers(feature)
    if isinstance(rows.features[feature].dtype, pd.CategoricalDtype):
        return pd.Series(rows.outcomes).groupby(values).transform("mean").to_numpy()
    return values


def _binned(values: Floats) -> Ints:
    edges = np.unique(values)
    if len(edges) > _BINS:
        edges = np.quantile(values, np.linspace(0, 1, _BINS + 1)[1:-1])
    return np.searchsorted(edges, values)
