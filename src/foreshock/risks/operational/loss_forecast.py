"""A Bayesian forecast of a book's total loss: how many losses will come, and how large.

Their number is Poisson with a Gamma posterior, or negative binomial if they cluster. Ordinary
sizes follow the book's own histogram. The largest tenth follow a generalised Pareto distribution,
which reaches beyond anything seen so far. Both number and size may drift.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from foreshock.arrays import Floats
from foreshock.risks.operational.compound import compound
from foreshock.risks.operational.drift import drift
from foreshock.risks.operational.loss_history import (
    EDGES,
    MONTH,
    TAIL_LOSSES,
    Frequency,
    LossHistory,
)

_TAIL_SHARE = 0.1
_TAIL_SIZES = 192
_SHAPES = np.linspace(-0.29, 1.19, 38)
_SHAPE_PRIOR = -(((_SHAPES - 0.3) / 0.3) ** 2) / 2
"""Normal, in logs. Most insurance and operational losses have a shape between 0 and 0.8."""

_STRATA = 61
_DRAWS_BEYOND_THE_LEVEL = 32
_INTERVAL = 0.015, 0.985


class Capital(NamedTuple):
    capital: float
    """The quantile of the total loss, allowing for what is not known of the parameters."""
    low: float
    high: float
    """The 97% credible interval of the quantile that knowing them would give.

    It is widened to hold ``capital`` where doubt about the parameters outweighs chance.
    """
    median: float
    losses: float
    """How many losses are expected."""
    tail_shape: float


def forecast(history: LossHistory, horizon: int, level: float) -> Capital:
    """The total loss over the next ``horizon``. The history must lack nothing.

    Thousands of posterior draws are ranked by a rough quantile, and one from each stratum of that
    ranking is compounded. The strata grow thinner towards the harsh end, where capital is decided.
    """
    draws = _draws(round(_DRAWS_BEYOND_THE_LEVEL / min(1 - level, 0.01)))
    frequency = history.frequency()
    dispersion = frequency.dispersion()
    # Jeffreys's prior gives a Gamma posterior. Clustered losses say less than their number.
    evidence = _at(draws[0], partial(special.gammaincinv, frequency.losses / dispersion + 0.5))
    more, dearer = _growth(history, frequency, horizon, draws[5:])
    losses = more * evidence * dispersion * horizon / frequency.exposure

    start, end = history.credible_bins()
    larger = np.cumsum(history.counts[:end][::-1])[::-1]
    seen = larger[0]
    tail = np.flatnonzero(larger >= min(max(_TAIL_SHARE * seen, TAIL_LOSSES), seen / 2))
    first = max(tail[-1], start)
    in_tail, threshold = larger[first], EDGES[first]
    in_tails = losses * _at(
        draws[1], partial(special.betaincinv, in_tail + 0.5, seen - in_tail + 0.5)
    )
    body_sizes, body_chances, body_error = _body(history, first)
    body_scales = np.exp(body_error * draws[2])
    shapes, scales = _tail_posterior(
        history.counts[first:end], EDGES[first:] / threshold - 1, special.ndtr(draws[3:5])
    )

    rough = (losses - in_tails) * body_scales * (body_chances @ body_sizes)
    rough += threshold * _rough_tail_total(in_tails, shapes, scales, level)
    ranks, weights = _strata(level)
    rows = np.argsort(dearer * rough)[(ranks * len(rough)).astype(np.int64), None]

    rarest = min((1 - level) / 100 / in_tails[rows].max(), 1e-3)
    excesses, tail_chances = _pareto_sizes(shapes[rows], scales[rows], rarest)
    sizes = dearer[rows] * np.hstack([body_scales[rows] * body_sizes, threshold * (1 + excesses)])
    counts = np.hstack([(losses - in_tails)[rows] * body_chances, in_tails[rows] * tail_chances])
    totals = compound(sizes, counts, dispersion, level)
    capital, median = (totals.pooled_quantile(one, weights) for one in (level, 0.5))
    own = np.sort(totals.quantiles(level))
    low, high, harsh = np.interp([*_INTERVAL, 1 - (1 - level) / 4], ranks, own)
    widened = max(high, capital, min(harsh, capital + (capital - median) / 10))
    return Capital(capital, min(low, capital), widened, median, losses.mean(), shapes.mean())


@lru_cache(maxsize=8)
def _draws(count: int) -> Floats:
    """Normal scores, a row for each parameter. Weyl's sequence covers evenly and needs no seed."""
    steps = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23])[:, None]
    return special.ndtri(steps * np.arange(1, count + 1) % 1)


def _at(scores: Floats, quantile: Callable[[Floats], Floats]) -> Floats:
    """A slow quantile function at many normal scores, by interpolation."""
    knots = np.linspace(-6, 6, 49)
    return np.interp(scores, knots, quantile(special.ndtr(knots)))


def _strata(level: float) -> tuple[Floats, Floats]:
    """The middle of each stratum, as a share of the ranking, and its width."""
    harshest = special.ndtri(1 - min(1 - level, 0.01) / 16)
    edges = np.r_[0, special.ndtr(np.linspace(-2.3, harshest, _STRATA - 1)), 1]
    return (edges[:-1] + edges[1:]) / 2, np.diff(edges)


def _rough_tail_total(counts: Floats, shapes: Floats, scales: Floats, level: float) -> Floats:
    """In thresholds: the one loss as rare as the level, on top of the mean of those below it."""
    rare = np.minimum((1 - level) / counts, 1)
    largest = rare**-shapes
    return counts + scales * (counts * (1 - rare * largest) / (1 - shapes) + (largest - 1) / shapes)


def _growth(
    history: LossHistory, frequency: Frequency, horizon: int, draws: Floats
) -> tuple[Floats, Floats]:
    """Draws of the factors by which the number and the size of losses will exceed the past's."""
    counts, weights, ahead = frequency.monthly, frequency.weights, horizon / MONTH
    watched = np.where(np.isnan(counts), 0, 1.0)
    more = drift(np.log1p(np.maximum(counts, 0)), watched, weights, ahead, draws[:2])
    log_sizes, losses = history.monthly_sizes()
    dearer = drift(log_sizes, losses * watched, weights, ahead, draws[2:])
    return np.exp(more), np.exp(dearer)


def _body(history: LossHistory, end: int) -> tuple[Floats, Floats, float]:
    """Sizes below the tail, the chance of each, and the relative error of their mean."""
    used = np.flatnonzero(history.counts[:end])
    if not len(used):
        return EDGES[[end]], np.ones(1), 0.0
    counts = history.counts[used]
    sizes = np.clip(history.sums[used] / counts, EDGES[used], EDGES[used + 1])
    chances = counts / counts.sum()
    error = np.sqrt(chances @ (sizes / (chances @ sizes) - 1) ** 2 / (counts.sum() + 1))
    return sizes, chances, float(error)


def _tail_posterior(counts: Floats, edges: Floats, draws: Floats) -> tuple[Floats, Floats]:
    """Draws of the Pareto shape and scale, from the likelihood of binned excesses on a grid."""
    used = np.flatnonzero(counts)
    counts, lower, upper = counts[used], edges[used], edges[used + 1]
    # Shape and median are nearly independent, where shape and scale are not.
    middle = np.searchsorted(np.cumsum(counts), counts.sum() / 2)
    reach = 5 / np.sqrt(counts.sum() + 1) + np.log(2 * upper[middle] / (lower + upper)[middle])
    medians = (lower + upper)[middle] / 2 * np.exp(np.linspace(-reach, reach, 25))
    shapes = _SHAPES[:, None]
    scales = medians * shapes / (2**shapes - 1)

    def survival(excesses: Floats) -> Floats:
        base = np.maximum(1 + (shapes / scales)[..., None] * excesses, 0)
        return base ** (-1 / shapes[..., None])

    chances = np.maximum(survival(lower) - survival(upper), 1e-300)
    posterior = special.softmax(np.log(chances) @ counts + _SHAPE_PRIOR[:, None])
    # The first draw picks a shape's run of cells, and the second a cell within it.
    cumulative, of_shape = np.cumsum(posterior), posterior.sum(axis=1)
    ends = cumulative[len(medians) - 1 :: len(medians)]
    shape = np.searchsorted(ends[:-1], draws[0])
    cells = np.searchsorted(cumulative[:-1], ends[shape] - (1 - draws[1]) * of_shape[shape])
    return _SHAPES[cells // len(medians)], scales.ravel()[cells]


def _pareto_sizes(shapes: Floats, scales: Floats, rarest: float) -> tuple[Floats, Floats]:
    """Excesses that stand for ever thinner slices of the tail, and the chance of each."""
    beyond = np.geomspace(1, rarest, _TAIL_SIZES + 1)
    middles = (beyond[:-1] + beyond[1:]) / 2
    chances = -np.diff(beyond)
    return scales / shapes * (middles**-shapes - 1), chances / chances.sum()
