"""How good forecasts were, with intervals. Forecasts have a column for each model."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import metrics

from foreshock.arrays import Flags, Floats, Ints, Names
from foreshock.evaluation.dataset import RARE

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
    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.atleast_1d(score(np.ones(len(blocks), np.int64)))
        draws = [score(np.bincount(each, minlength=count)[block_of]) for each in picks]
    table = pd.DataFrame(np.array(draws, np.float64).reshape(-1, len(value)))
    return np.vstack([value, table.where(np.isfinite(table)).quantile([0.05, 0.95])])


def event_scores(
    outcomes: Floats, probabilities: Floats, flagged: Flags, blocks: Ints
) -> dict[str, ArrayLike]:
    """Skill is the share of the last column's Brier score that is saved."""
    auc, brier = _auc(outcomes, probabilities), _means((probabilities - outcomes[:, None]) ** 2)

    def skill(weights: Ints) -> Floats:
        losses = brier(weights)
        return 1 - losses / losses[-1]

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
    errors = np.abs(forecasts - outcomes[:, None])
    squared = _means(errors**2)

    def r_squared(weights: Ints) -> Floats:
        deviations = outcomes - np.average(outcomes, weights=weights)
        return 1 - squared(weights) / np.average(deviations**2, weights=weights)

    scores = {"mape": _means(errors / np.abs(outcomes[:, None]))} if relative else {}
    scores |= {"mae": _means(errors), "rmse": lambda weights: np.sqrt(squared(weights))}
    return _with_intervals(scores | {"r_squared": r_squared}, blocks)


def crossings(flagged: Flags, keys: Names) -> Ints:
    """How often each column's flag changes between consecutive rows of one key."""
    order = np.argsort(keys, kind="stable")
    flagged, keys = flagged[order], keys[order]
    return (flagged[1:] != flagged[:-1])[keys[1:] == keys[:-1]].sum(axis=0)


def calibration(
    outcomes: Floats, probabilities: Floats, blocks: Ints, bins: int = 8
) -> pd.DataFrame:
    """By quantile of one forecast: its mean, and the share that happened with its interval.

    If the event is rare, bins share out the expected events: one would else hold every warning.
    """
    levels = np.linspace(0, 1, bins + 1)[1:-1]
    if outcomes.mean() < RARE and probabilities.any():
        edges = np.quantile(probabilities, levels, method="inverted_cdf", weights=probabilities)
    else:
        edges = np.quantile(probabilities, levels)
    bin_of = np.searchsorted(edges, probabilities)

    def summary(inside: Flags) -> list[float]:
        happened = outcomes[inside]
        observed = bootstrap(lambda weights: np.average(happened, weights=weights), blocks[inside])
        return [probabilities[inside].mean(), *observed[:, 0]]

    table = [summary(bin_of == number) for number in np.unique(bin_of)]
    return pd.DataFrame(table, columns=["forecast", "observed", "low", "high"])


def _auc(outcomes: Floats, probabilities: Floats) -> Callable[[Ints], Floats]:
    """The chance that an event outranks a quiet row, with ties counting half.

    scikit-learn's would sort the rows again for each draw, which takes twenty times as long.
    """
    events, quiet = np.flatnonzero(outcomes == 1), np.flatnonzero(outcomes != 1)
    ranked = []
    for each in probabilities.T:
        order = quiet[np.argsort(each[quiet])]
        ends = [np.searchsorted(each[order], each[events], side) for side in ("left", "right")]
        ranked.append((order, np.array(ends)))

    def auc(weights: Ints) -> Floats:
        hits = weights[events]
        wins = [np.append(0, weights[order].cumsum())[ends] @ hits for order, ends in ranked]
        return np.mean(wins, axis=1) / (hits.sum() * weights[quiet].sum())

    return auc


def _means(losses: Floats) -> Callable[[Ints], Floats]:
    return lambda weights: weights @ losses / weights.sum()


def _with_intervals(
    scores: Mapping[str, Callable[[Ints], ArrayLike]], blocks: Ints
) -> dict[str, ArrayLike]:
    return {
        name + end: values
        for name, score in scores.items()
        for end, values in zip(("", "_low", "_high"), bootstrap(score, blocks), strict=True)
    }
