"""How far a book's level has moved from its average, and how far it may go on moving.

A monthly figure is taken as a level that walks at random, seen through noise. How fast it walks is
learnt from the book's own months, and a steady book's level does not walk at all.
"""

import numpy as np
from scipy import special

from foreshock.arrays import Floats

_SPEEDS = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3])
"""The variance of a month's step, over that of an ordinary month's noise."""
_SPEED_PRIOR = np.log([7, 1, 1, 1, 1, 1, 1, 1])
_MONTHS_NEEDED = 6
_FARTHEST_MOVE = np.log(4)
_WIDEST_DEVIATION = 0.35
"""Bounds on a logarithm. A jump or an odd month reads as a wild walk, which would never end."""


def drift(
    figures: Floats, precisions: Floats, weights: Floats, months: float, draws: Floats
) -> Floats:
    """Draws of the mean level over the next ``months``, less the figures' weighted average.

    Figures come newest first, each with its relative precision, which is 0 if it is unknown.
    They are logarithms. ``draws`` holds two rows of normal scores, with a column for each result.
    """
    known = np.flatnonzero(precisions)
    if len(known) < _MONTHS_NEEDED or np.ptp(figures[known]) < 1e-9:
        return np.zeros(draws.shape[1])
    noises = precisions[known].mean() / precisions[known]

    # A Kalman filter for every speed at once, with the size of the noise integrated out.
    level, doubt = np.full(len(_SPEEDS), figures[known[-1]]), np.full(len(_SPEEDS), noises[-1])
    squares, log_spreads = np.zeros((2, len(_SPEEDS)))
    for index in range(len(known) - 2, -1, -1):
        doubt = doubt + _SPEEDS * (known[index + 1] - known[index])
        spread, miss = doubt + noises[index], figures[known[index]] - level
        squares += miss**2 / spread
        log_spreads += np.log(spread)
        level, doubt = level + doubt / spread * miss, doubt * noises[index] / spread
    posterior = special.softmax(
        _SPEED_PRIOR - (log_spreads + (len(known) - 1) * np.log(squares)) / 2
    )

    speed = np.searchsorted(special.ndtri(np.minimum(np.cumsum(posterior)[:-1], 1)), draws[0])
    ahead = doubt + _SPEEDS * (known[0] + 1 + months / 3)
    deviation = np.sqrt(ahead * squares / (len(known) - 1))
    moved = level - np.average(figures[known], weights=(weights * precisions)[known])
    moved = np.clip(moved, -_FARTHEST_MOVE, _FARTHEST_MOVE)
    deviation = np.minimum(deviation, _WIDEST_DEVIATION)
    return np.where(speed > 0, moved[speed] + deviation[speed] * draws[1], 0)
