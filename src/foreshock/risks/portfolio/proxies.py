"""Filling the days of a portfolio's window on which a new holding had no price."""

from typing import NamedTuple

import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.kernels import in_place_kernel, kernel
from foreshock.risks.portfolio.proxy_returns import loadings, stand_in

FEWEST_RETURNS = 2
MOST_UNMEASURED = 0.05
"""The share of gross exposure that may lie in holdings whose daily volatility is unknown."""
_PEERS = 32


class Grid(NamedTuple):
    """``market`` is the benchmark's row, or negative if it has no daily bars."""

    returns: Floats
    starts: Ints
    is_slow: Flags
    seeds: Ints
    market: int


@kernel
def complete(
    portfolios: Ints,
    irregular: Flags,
    bounds: Ints,
    instruments: Ints,
    values: Floats,
    windows: Ints,
    grid: Grid,
    profits: Floats,
) -> Floats:
    """Add stand-ins to each portfolio's profits. Returns its exposure of unknown volatility."""
    unmeasured = np.zeros(len(portfolios))
    own = np.empty(windows.shape[1])
    for index, owner in enumerate(portfolios):
        columns, span = windows[owner], slice(bounds[owner], bounds[owner + 1])
        if not irregular[owner] or columns[0] < 0:
            continue
        held, worth, total = instruments[span], values[span], profits[index]
        market = market_of(held, columns, grid)
        variance = np.mean(market**2)
        for place, instrument in enumerate(held):
            is_measured = not grid.is_slow[instrument]
            if grid.starts[instrument] > columns[0]:
                is_measured &= fill(instrument, columns, grid, market, variance, own)
                for day in range(np.searchsorted(columns, grid.starts[instrument])):
                    total[columns[day]] += worth[place] * own[day]
            if not is_measured:
                unmeasured[index] += abs(worth[place])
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
    """Write an instrument's returns into ``own``. False if its stand-ins rest on too little."""
    missing = np.searchsorted(columns, grid.starts[instrument])
    for day in range(missing, len(columns)):
        own[day] = grid.returns[instrument, columns[day]]
    beta, residual = loadings(own[missing:], market[missing:], variance)
    is_measured = len(columns) - missing >= FEWEST_RETURNS and np.isfinite(beta + residual)
    if not np.isfinite(beta + residual):
        beta, residual = 1.0, 0.0
    for day in range(missing):
        own[day] = stand_in(market, day, beta, residual, grid.seeds[instrument])
    return is_measured
