"""Returns that stand in for those that an instrument lacks, made from the market's.

A proxy is ``beta`` times the market's return on the day, plus ``residual`` times its return on
another day. It so has the instrument's own volatility and correlation, and needs no random draws.
"""

import math
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.kernels import in_place_kernel, kernel

FEWEST_RETURNS = 2
MOST_UNMEASURED = 0.05
"""The share of gross exposure that may lie in holdings whose daily volatility is unknown."""
_PEERS = 32
_USUAL_CORRELATION, _DAYS_OF_CORRELATION = 0.5, 5
_DAYS_OF_VARIANCE = 10


class Grid(NamedTuple):
    """``market`` is the benchmark's row, or negative if it has no daily bars."""

    returns: Floats
    starts: Ints
    is_slow: Flags
    seeds: Ints
    market: int


@kernel
def add_proxies(held: Ints, values: Floats, columns: Ints, grid: Grid, profits: Floats) -> float:
    """To one portfolio's profits on its window. Returns its exposure of unknown volatility."""
    unmeasured, own = 0.0, np.empty(len(columns))
    market = market_of(held, columns, grid)
    variance = np.mean(market**2)
    for place, instrument in enumerate(held):
        is_measured = not grid.is_slow[instrument]
        if grid.starts[instrument] > columns[0]:
            is_measured &= fill(instrument, columns, grid, market, variance, own)
            for day in range(np.searchsorted(columns, grid.starts[instrument])):
                profits[day] += values[place] * own[day]
        if not is_measured:
            unmeasured += abs(values[place])
    return unmeasured


@kernel
def market_of(held: Ints, columns: Ints, grid: Grid) -> Floats:
    """The benchmark's returns or, if it lacks some, the mean of the portfolio's older holdings'."""
    if grid.market >= 0 and grid.starts[grid.market] <= columns[0]:
        return grid.returns[grid.market][columns]
    older = held[(grid.starts[held] <= columns[0]) & ~grid.is_slow[held]]
    peers = older[:: 1 + len(older) // _PEERS]
    market = np.zeros(len(columns))
    for peer in peers:
        for day, column in enumerate(columns):
            market[day] += grid.returns[peer, column] / len(peers)
    return market


@in_place_kernel
def fill(
    instrument: int, columns: Ints, grid: Grid, market: Floats, variance: float, own: Floats
) -> bool:
    """Write an instrument's returns into ``own``. False if its proxies rest on too little."""
    missing = np.searchsorted(columns, grid.starts[instrument])
    for day in range(missing, len(columns)):
        own[day] = grid.returns[instrument, columns[day]]
    beta, residual = loadings(own[missing:], market[missing:], variance)
    is_measured = len(columns) - missing >= FEWEST_RETURNS and np.isfinite(beta + residual)
    if not np.isfinite(beta + residual):
        beta, residual = 1.0, 0.0
    for day in range(missing):
        own[day] = proxy_return(market, day, beta, residual, grid.seeds[instrument])
    return is_measured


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
def proxy_return(market: Floats, day: int, beta: float, residual: float, seed: int) -> float:
    """Instruments with different seeds take their residuals from different days."""
    other = day + 1 + seed % (len(market) - 1)
    if other >= len(market):
        other -= len(market)
    return beta * market[day] + residual * market[other]
