"""The distribution of a sum of a random number of losses, by fast Fourier transform.

Every row is its own problem on its own grid, so that a few hundred points serve a book of ten
claims a year as well as one of ten million.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats

POINTS = 512
_TILT = 10.0
"""Totals beyond the grid would wrap round to its start; tilting damps them by exp(-_TILT)."""
_SMALL = 2.0
"""Losses under this many grid steps enter by their mean and variance, which rounding would blur."""

_EXPONENT = (_TILT + 2j * np.pi * np.arange(POINTS // 2 + 1)) / POINTS
_DAMPING = np.exp(-_TILT * np.arange(POINTS) / POINTS)


@dataclass(frozen=True)
class Totals:
    """``cumulative[row, i]`` is the chance that the row's total is at most ``amounts[row, i]``."""

    amounts: Floats
    cumulative: Floats

    def quantiles(self, level: float) -> Floats:
        """Each row's own quantile."""
        rows, upper = np.arange(len(self.amounts)), (self.cumulative >= level).argmax(axis=1)
        low, high = self.cumulative[rows, [upper - 1, upper]]
        least, most = self.amounts[rows, [upper - 1, upper]]
        return np.maximum(least + (most - least) * (level - low) / (high - low), 0)

    def pooled_quantile(self, level: float, weights: Floats) -> float:
        """The quantile of the mixture in which each row has its weight as its chance."""
        own = np.sort(self.quantiles(level))
        amounts = np.interp(np.arange(3 * len(own)) / 3, np.arange(len(own)), own)
        rows = zip(self.amounts, self.cumulative, strict=True)
        chances = np.average([np.interp(amounts, *row) for row in rows], axis=0, weights=weights)
        return float(np.interp(level, chances, amounts))


def compound(amounts: Floats, counts: Floats, dispersion: float, level: float) -> Totals:
    """Totals when ``counts[row, j]`` losses of size ``amounts[row, j]`` are expected.

    The number of losses has variance ``dispersion`` times its mean: Poisson at 1, and negative
    binomial above. Sizes are positive and rise along a row. The grid reaches well past the
    quantile at ``level``.

    >>> totals = compound(np.array([[1.0]]), np.array([[10_000.0]]), dispersion=1, level=0.975)
    >>> totals.quantiles(0.975).round()
    array([10196.])
    """
    larger = np.cumsum(counts[:, ::-1], axis=1)[:, ::-1]
    rare = np.minimum((1 - level) / 4, _total(counts) / 2)
    largest = np.where(larger >= rare, amounts, 0).max(axis=1, keepdims=True)
    capped = np.minimum(amounts, largest)
    mean = _total(counts * capped)
    clustering = (dispersion - 1) * mean**2 / _total(counts)
    deviation = np.sqrt(_total(counts * capped**2) + clustering)
    lowest = np.maximum(mean - 7 * deviation, 0)
    step = (mean + 8 * deviation + largest * np.sqrt(dispersion) - lowest) / POINTS
    start = lowest - 8 * step

    grid = start + step * (np.arange(POINTS) + 0.5)
    on_grid = _invert(amounts / step, counts, dispersion, start / step)
    # So far out, a total is one huge loss on top of ordinary ones.
    far = np.maximum(np.maximum.accumulate(amounts, axis=1) + mean, grid[:, -1:])
    beyond = np.where(far > grid[:, -1:], np.exp(counts - larger), 0)
    cumulative = np.maximum.accumulate(np.hstack([on_grid, beyond]), axis=1)
    return Totals(np.hstack([grid, far]), cumulative)


def _invert(steps: Floats, counts: Floats, dispersion: float, start: Floats) -> Floats:
    """The cumulative distribution on the grid. Sizes and the grid's start are in grid steps."""
    small = steps < _SMALL
    # A loss too large for the grid is left out, and its chance with it: the total then lies
    # beyond the grid too, so the cumulative distribution is still right on it.
    gridded = np.where(small | (steps >= POINTS - 1), 0, counts)
    minor = np.where(small, counts, 0)
    growth: NDArray[np.inexact] = (
        np.fft.rfft(_spread(np.minimum(steps, POINTS - 2), gridded) * _DAMPING)
        - _total(counts - minor)
        - _total(minor * steps) * _EXPONENT
        + _total(minor * steps**2) * _EXPONENT**2 / 2
    )
    if dispersion > 1 + 1e-6:
        spread = (dispersion - 1) / _total(counts)
        growth = -np.log(1 - spread * growth) / spread
    # The last term blurs the result by one step, without which a sharp peak would ring.
    transform = np.exp(growth + start * _EXPONENT + _EXPONENT**2 / 2)
    return np.clip(np.cumsum(np.fft.irfft(transform) / _DAMPING, axis=1), 0, 1)


def _spread(steps: Floats, counts: Floats) -> Floats:
    """Share each size between the grid points on either side, so that its mean is kept."""
    below = steps.astype(np.int64)
    upper = counts * (steps - below)
    cells = (below + POINTS * np.arange(len(steps))[:, None]).ravel()
    size = len(steps) * POINTS
    lower_shares: Any = np.bincount(cells, (counts - upper).ravel(), size)
    return (lower_shares + np.bincount(cells + 1, upper.ravel(), size)).reshape(-1, POINTS)


def _total(values: Floats) -> Floats:
    return values.sum(axis=1, keepdims=True)
