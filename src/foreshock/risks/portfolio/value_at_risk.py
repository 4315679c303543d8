"""One-day Value-at-Risk and expected shortfall, from what today's holdings made on past days.

``profits`` is that series, oldest first. Every result is a loss, so it is positive when it hurts.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Floats
from foreshock.kernels import kernel
from foreshock.models.rolling import gather_lowest, mean_of_lowest

MEASURES = (
    "var",
    "expected_shortfall",
    "historical_var",
    "historical_shortfall",
    "parametric_var",
    "parametric_shortfall",
)
STRESSED = ("stressed_var", "stressed_shortfall")
STRESS_DAYS = 64
"""A quarter of a year, rounded to a length that the processor sums quickly."""

# The volatility filter is a GJR-GARCH(1, 1) with fixed weights, chosen on the S&P 500 from 1929 to
# 1999 by `python -m benchmarks value_at_risk`.
_PERSISTENCE, _LATEST, _ASYMMETRY = 0.80, 0.12, 0.5


class Model(NamedTuple):
    var_tail: float
    shortfall_tail: float
    normal_var: float
    normal_shortfall: float
    """The last two are the same measures for a standard normal."""
    persistence: float = _PERSISTENCE
    latest: float = _LATEST
    asymmetry: float = _ASYMMETRY

    @classmethod
    def at(cls, var_confidence: float, shortfall_confidence: float) -> Model:
        normal = NormalDist()
        var_tail, tail = round(1 - var_confidence, 12), round(1 - shortfall_confidence, 12)
        shortfall = normal.pdf(normal.inv_cdf(tail)) / tail
        return cls(var_tail, tail, normal.inv_cdf(var_confidence), shortfall)

    def stressed(self, stress: float) -> Model:
        """For the stress period alone, when it has this chance and other days lose nothing.

        The chance is at least their share of a year.

        >>> Model.at(0.99, 0.975).stressed(0.5)[:2], Model.at(0.99, 0.975).stressed(np.nan)[:2]
        ((0.02, 0.05), (0.04, 0.1))
        """
        chance = stress if stress > 0.25 else 0.25
        var_tail, tail = (min(one / chance, 0.5) for one in (self.var_tail, self.shortfall_tail))
        return self._replace(var_tail=var_tail, shortfall_tail=tail)


@kernel
def measure(profits: Floats, direction: float, model: Model) -> tuple[float, ...]:
    """The figures of ``MEASURES``. ``direction`` is net over gross exposure.

    - historical: the loss of rank ``(days + 1) * tail``, interpolated, which a further day exceeds
      with the promised chance; and the mean over the tail, as ``tail_mean`` defines it
    - filtered, the default: the same, once each day is brought to tomorrow's volatility
    - parametric: a normal distribution with mean zero and the days' mean square as its variance

    >>> profits = np.array([-0.10, -0.04, *[0.01] * 28])
    >>> np.round(measure(profits, 1.0, Model.at(0.95, 0.95))[2:4], 6)
    array([0.067, 0.08 ])
    """
    mean_square = _mean_square(profits)
    filtered = _volatility_scales(profits, mean_square, direction, model)
    for day in range(len(profits)):
        filtered[day] *= profits[day]
    deviation = math.sqrt(mean_square)
    parametric = deviation * model.normal_var, deviation * model.normal_shortfall
    return tail_losses(filtered, model) + tail_losses(profits, model) + parametric


def day_weights(name: str, profits: Floats, direction: float, model: Model) -> Floats:
    """How much each day counts towards one of ``MEASURES``, which equals ``-weights @ profits``.

    The same weights on one position's profits give its contribution, so contributions add up.

    >>> day_weights("historical_shortfall", np.array([3.0, -1, -2, 5]), 1.0, Model.at(0.9, 0.5))
    array([0. , 0.5, 0.5, 0. ])
    """
    days, is_var, mean_square = len(profits), name.endswith("var"), _mean_square(profits)
    if name.startswith("parametric"):
        multiple = model.normal_var if is_var else model.normal_shortfall
        return -multiple * profits / (days * math.sqrt(mean_square) or 1.0)
    scales = np.ones(days)
    if not name.startswith("historical"):
        scales = _volatility_scales(profits, mean_square, direction, model)
    ranks = 1 + np.argsort(np.argsort(profits * scales, kind="stable"))
    if is_var:
        return scales * (1 - np.abs(ranks - _rank(days, model.var_tail))).clip(min=0)
    size = days * model.shortfall_tail
    return scales * (size + 1 - ranks).clip(0, 1) / size


@kernel
def _volatility_scales(profits: Floats, variance: float, direction: float, model: Model) -> Floats:
    """Tomorrow's volatility over each past day's, given the long-run variance.

    Volatility rises more after a fall than after a rise. ``direction`` tells which a loss was.
    """
    scales = np.ones(len(profits))
    if not variance > 0:
        return scales
    floor = (1 - model.persistence - model.latest) * variance
    for day in range(len(profits)):
        scales[day] = variance
        news = profits[day] * (profits[day] - model.asymmetry * direction * abs(profits[day]))
        variance = model.persistence * variance + (model.latest * news + floor)
    for day in range(len(profits)):
        scales[day] = math.sqrt(variance / scales[day])
    return scales


@kernel
def _rank(days: int, tail: float) -> float:
    return max((days + 1) * tail, 1.0)


@kernel
def tail_losses(profits: Floats, model: Model) -> tuple[float, float]:
    """Historical Value-at-Risk and expected shortfall."""
    rank, size = _rank(len(profits), model.var_tail), len(profits) * model.shortfall_tail
    worst = np.full(int(max(rank, size)) + 1, np.inf)
    gather_lowest(profits, worst)
    below = int(rank)
    var = worst[below - 1] + (rank - below) * (worst[below] - worst[below - 1])
    return 0.0 - var, 0.0 - mean_of_lowest(worst, size)


@kernel
def _mean_square(profits: Floats) -> float:
    total = 0.0
    for profit in profits:
        total += profit * profit
    return total / len(profits)
