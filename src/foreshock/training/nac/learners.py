"""The classifier and its baselines, as learners. All learning happens inside each fold."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    StandardScaler,
)

from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.evaluate import Decisions, Forecaster, Learner
from foreshock.models.nac.estimator import NaiveAssociativeClassifier
from foreshock.training.nac.recipe import Recipe

_MOST_CATEGORIES = 200
_BINS = 255


def learner(estimator: Any, on_fit: Callable[[Any], None] = lambda model: None) -> Learner:
    def learn(train: Dataset) -> Forecaster:
        model = clone(estimator).fit(train.features, train.outcomes.astype(int))
        on_fit(model)

        def forecast(test: Dataset) -> Decisions:
            chances = model.predict_proba(test.features)[:, 1]
            if isinstance(model, Pipeline):
                # Undo the balancing of the classes, so that these too are probabilities.
                events = chances * train.outcomes.mean()
                chances = events / (events + (1 - chances) * (1 - train.outcomes.mean()))
            return Decisions(chances, model.predict(test.features) == 1)

        return forecast

    return learn


def baselines(recipe: Recipe, data: Dataset) -> dict[str, Learner]:
    """They weigh both classes alike, and are untuned."""
    texts = data.categorical
    numbers = [name for name in data.features.columns if name not in texts]
    as_text = FunctionTransformer(lambda columns: columns.astype(str).fillna(""))
    indicators = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES)
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=_MOST_CATEGORIES
    )
    scaled = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    # Boosting bins its numbers anyway, but with class weights it takes minutes over it.
    binned = make_pipeline(
        QuantileTransformer(
            n_quantiles=min(_BINS, len(data) // (recipe.folds + 1)) or 1, subsample=None
        ),
        FunctionTransformer(lambda ranks: np.round(np.asarray(ranks) * (_BINS - 1))),
    )
    estimators = {
        "plain NAC": NaiveAssociativeClassifier(
            "none", cut_off="none", categorical=texts, random_state=0
        ),
        "logistic regression": make_pipeline(
            make_column_transformer((make_pipeline(as_text, indicators), texts), (scaled, numbers)),
            LogisticRegression(class_weight="balanced", max_iter=2000),
        ),
        "gradient boosting": make_pipeline(
            make_column_transformer((make_pipeline(as_text, codes), texts), (binned, numbers)),
            HistGradientBoostingClassifier(
                class_weight="balanced",
                categorical_features=np.arange(len(texts) + len(numbers)) < len(texts),
                random_state=recipe.seed,
            ),
        ),
    }
    return {name: learner(estimator) for name, estimator in estimators.items()}
