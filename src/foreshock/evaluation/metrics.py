"""How good forecasts were, with intervals. Forecasts have a column for each model."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context, metrics

from foreshock.arrays import Flags, Floats, Ints, Names

DRAWS = 200


def bootstrap(score: Callable[[Ints], ArrayLike], blocks: Ints) -> Floats:
    """Three rows: ``score`` of the rows' weights, and the ends of its 90% interval.

    Forecasts made days apart share most of their outcome, so resampling single rows would give
    intervals several times too narrow. ``blocks`` labels the rows that are resampled together,
    such as those of one year. With a single block there is no interval.
    """
    distinct, block_of = np.unique(blocks, return_inverse=True)
    count, random = len(distinct), np.random.default_rng(0)
    picks = (random.integers(count, size=count) for _ in range(DRAWS if count > 1 else 0))
    unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, np.errstate(divide="ignore", invalid="ignore"):
        value = np.atleast_1d(score(np.ones(len(blocks), np.int64)))
        draws = [score(np.bincount(each, minlength=count)[block_of]) for each in picks]
    table = pd.DataFrame(np.array(draws, np.float64).reshape(-1, len(value)))
    return np.vstack([value, table.where(np.isfinite(table)).quantile([0.05, 0.95])])


def event_scores(
    outcomes: Floats, probabilities: Floats, flagged: Flags, blocks: Ints
) -> dict[str, ArrayLike]:
    """Skill is the share of the last column's Brier score that is saved."""
    # Sorted once, and not by roc_auc_score, whose checks would take most of each draw's time.
    ranked = [(order, each[order]) for each in probabilities.T for order in [np.argsort(-each)]]

    def auc(weights: Ints) -> list[float]:
        if np.ptp(outcomes[weights > 0]) == 0:
            return [np.nan] * len(ranked)
        curves = (
            metrics.roc_curve(outcomes[order] == 1, each, sample_weight=weights[order])
            for order, each in ranked
        )
        return [metrics.auc(false, true) for false, true, _ in curves]

    def skill(weights: Ints) -> Floats:
        losses = brier(weights)
        return 1 - losses / losses[-1]

    brier = _of_each_column(metrics.mean_squared_error, outcomes, probabilities)
    # Indexed by model, measure and class.
    by_class = np.array(
        [
            metrics.precision_recall_fscore_support(
                outcomes, each, labels=[0, 1], average=None, zero_division=np.nan
            )
            for each in flagged.T
        ]
    )
    return _with_intervals({"auc": auc, "brier": brier, "skill": skill}, blocks) | {
        "precision": by_class[:, 0, 1],
        "recall": by_class[:, 1, 1],
        "f1": by_class[:, 2, 1],
        "balanced_accuracy": by_class[:, 1].mean(axis=1),
        "flagged": flagged.mean(axis=0),
    }


def number_scores(
    outcomes: Floats, forecasts: Floats, blocks: Ints, relative: bool = False
) -> dict[str, ArrayLike]:
    """With ``relative``, also the mean absolute error as a share of the outcome."""
    chosen = {"mape": metrics.mean_absolute_percentage_error} if relative else {}
    chosen |= {
        "mae": metrics.mean_absolute_error,
        "rmse": metrics.root_mean_squared_error,
        "r_squared": metrics.r2_score,
    }
    scores = {name: _of_each_column(each, outcomes, forecasts) for name, each in chosen.items()}
    return _with_intervals(scores, blocks)


def crossings(flagged: Flags, keys: Names) -> Ints:
    """How often each column's flag changes between consecutive rows of one key."""
    order = np.argsort(keys, kind="stable")
    flagged, keys = flagged[order], keys[order]
    return (flagged[1:] != flagged[:-1])[keys[1:] == keys[:-1]].sum(axis=0)


def calibration(
    outcomes: Floats, probabilities: Floats, blocks: Ints, bins: int = 8
) -> pd.DataFrame:
    """By quantile of one forecast: its mean, and the share that happened with its interval."""
    edges = np.unique(np.quantile(probabilities, np.linspace(0, 1, bins + 1)[1:-1]))
    bin_of = np.searchsorted(edges, probabilities)

    def summary(inside: Flags) -> list[float]:
        happened = outcomes[inside]
        observed = bootstrap(lambda weights: np.average(happened, weights=weights), blocks[inside])
        return [probabilities[inside].mean(), *observed[:, 0]]

    table = [summary(bin_of == number) for number in np.unique(bin_of)]
    return pd.DataFrame(table, columns=["forecast", "observed", "low", "high"])


def _of_each_column(
    metric: Callable[..., Floats], outcomes: Floats, forecasts: Floats
) -> Callable[[Ints], Floats]:
    truth = np.broadcast_to(outcomes[:, None], forecasts.shape)
    return lambda weights: metric(truth, forecasts, sample_weight=weights, multioutput="raw_values")


def _with_intervals(
    scores: Mapping[str, Callable[[Ints], ArrayLike]], blocks: Ints
) -> dict[str, ArrayLike]:
    return {
        name + end: values
        for name, score in scores.items()
        for end, values in zip(("", "_low", "_high"), bootstrap(score, blocks), strict=True)
    }
