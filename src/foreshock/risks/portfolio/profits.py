"""What each portfolio's present holdings would have made on each of some past days.

Positions are added up in bundles, whose sums are kept, so that a step redoes only the bundles in
which something moved. A sum is never adjusted, only redone. It cannot drift, and it has the same
bits after a restart, so it is not stored.
"""

import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.kernels import in_place_kernel, kernel
from foreshock.risks.portfolio.holdings import Holdings

_BUNDLE = 32
_CACHE_LINE, _VECTOR_PASS = 64, 16
"""In bytes; and the numbers that one pass of a vectorised loop takes."""


def aligned_zeros(rows: int, columns: int) -> Floats:
    """With at least so many columns. Rows of whole cache lines are summed a third faster."""
    columns += -columns % _VECTOR_PASS
    memory = np.zeros(8 * rows * columns + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return np.ndarray((rows, columns), np.float64, memory, start)


class Profits:
    def __init__(self, holdings: Holdings) -> None:
        self._holdings = holdings
        self._sums: Floats = np.empty((0, 0))
        self._bundled: Ints = np.empty(0, np.int64)

    def of(self, portfolios: Ints, returns: Floats, changed: Flags) -> Floats:
        """A row for each portfolio. ``changed`` marks the rows of returns that are new."""
        holdings = self._holdings
        if self._bundled is not holdings.bounds or self._sums.shape[1] != returns.shape[1]:
            self._bundle(returns.shape[1])
        positions = holdings.instruments, holdings.values, self._summed_values
        _sum_bundles(self._order, self._edges, *positions, returns, changed, self._sums)
        changed[:] = False
        return _sum_portfolios(portfolios, self._first_bundles, self._sums)

    def _bundle(self, days: int) -> None:
        holdings = self._holdings
        bounds = self._bundled = holdings.bounds
        counts = -(np.diff(bounds) // -_BUNDLE)
        self._first_bundles = np.append(0, counts.cumsum())
        places = np.arange(counts.sum()) - self._first_bundles[:-1].repeat(counts)
        self._edges = np.append(bounds[:-1].repeat(counts) + _BUNDLE * places, bounds[-1])
        # Bundles with the same instruments follow each other, and find their returns in the cache.
        self._order = np.argsort(holdings.instruments[self._edges[:-1]])
        self._sums = aligned_zeros(len(self._order), days)
        self._summed_values = np.full(bounds[-1], np.nan)


@in_place_kernel
def _sum_bundles(
    order: Ints,
    edges: Ints,
    instruments: Ints,
    values: Floats,
    summed_values: Floats,
    returns: Floats,
    changed: Flags,
    sums: Floats,
) -> None:
    for bundle in order:
        span = slice(edges[bundle], edges[bundle + 1])
        held, worth, summed = instruments[span], values[span], summed_values[span]
        moved = False
        for place in range(len(held)):
            moved |= (worth[place] != summed[place]) | changed[np.uint64(held[place])]
            summed[place] = worth[place]
        if moved:
            _weigh(held, worth, returns, sums[bundle])


@in_place_kernel
def _weigh(rows: Ints, weights: Floats, table: Floats, total: Floats) -> None:
    """``weights @ table[rows]``. Four rows at a time spares three in four writes to the total."""
    for day in range(len(total)):
        total[day] = 0.0
    odd = len(rows) % 4
    for at in range(odd):
        row, weight = table[rows[at]], weights[at]
        for day in range(len(total)):
            total[day] += weight * row[day]
    for at in range(odd, len(rows), 4):
        a, b, c, d = table[rows[at]], table[rows[at + 1]], table[rows[at + 2]], table[rows[at + 3]]
        of_a, of_b, of_c, of_d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        for day in range(len(total)):
            total[day] += (of_a * a[day] + of_b * b[day]) + (of_c * c[day] + of_d * d[day])


@kernel
def _sum_portfolios(portfolios: Ints, first_bundles: Ints, sums: Floats) -> Floats:
    profits = np.zeros((len(portfolios), sums.shape[1]))
    for index, portfolio in enumerate(portfolios):
        total = profits[index]
        for bundle in range(first_bundles[portfolio], first_bundles[portfolio + 1]):
            part = sums[bundle]
            for day in range(len(total)):
                total[day] += part[day]
    return profits
