"""Returns that stand in for those that an instrument lacks, made from the market's.

A stand-in is ``beta`` times the market's return on the day, plus ``residual`` times its return on
another day. It so has the instrument's own volatility and correlation, and needs no random draws.
"""

import math

import numpy as np

from foreshock.arrays import Floats
from foreshock.kernels import in_place_kernel

_USUAL_CORRELATION, _DAYS_OF_CORRELATION = 0.5, 5
_DAYS_OF_VARIANCE = 10


@in_place_kernel
def loadings(own: Floats, market: Floats, market_variance: float) -> tuple[float, float]:
    """Beta and residual from returns on the same days, NaN where there are none.

    A few days say little. They are pooled with a correlation of a half and the market's usual
    variance, and the residual is widened about as Student's t is at 99%. With no days at all the
    instrument follows the market; beside a market that never moves, its loadings are NaN.

    >>> market = np.tile(np.array([0.01, -0.01]), 500)
    >>> np.round(loadings(-2 * market, market, 1e-4), 1)
    array([-2. ,  0.1])
    """
    days = pairs = 0
    squares = paired_squares = market_squares = products = 0.0
    for day in range(len(own)):
        if not np.isnan(own[day]):
            days, squares = days + 1, squares + own[day] ** 2
            if not np.isnan(market[day]):
                pairs, paired_squares = pairs + 1, paired_squares + own[day] ** 2
                market_squares += market[day] ** 2
                products += own[day] * market[day]
    if not squares:
        return (0.0 if days else 1.0), 0.0
    if not market_variance > 0:
        return np.nan, np.nan
    variance = (market_squares + _DAYS_OF_VARIANCE * market_variance) / (pairs + _DAYS_OF_VARIANCE)
    scale = math.sqrt(squares / days / variance)
    seen, weight = products / math.sqrt(paired_squares * market_squares), pairs - 1
    if not abs(seen) < 2:
        seen, weight = 0.0, 0
    fisher = weight * math.atanh(min(max(seen, -0.999), 0.999))
    fisher += _DAYS_OF_CORRELATION * math.atanh(_USUAL_CORRELATION)
    correlation = math.tanh(fisher / (weight + _DAYS_OF_CORRELATION))
    return scale * correlation, scale * math.sqrt(1 - correlation**2) * (1 + 3 / days)


@in_place_kernel
def stand_in(market: Floats, day: int, beta: float, residual: float, seed: int) -> float:
    """Instruments with different seeds take their residuals from different days."""
    other = day + 1 + seed % (len(market) - 1)
    if other >= len(market):
        other -= len(market)
    return beta * market[day] + residual * market[other]
