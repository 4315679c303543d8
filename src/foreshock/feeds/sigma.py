"""A series' daily sigma, which is the unit of its moves."""

import math

import numpy as np

from foreshock.arrays import Floats
from foreshock.feeds.window import NO_BAR, Days
from foreshock.kernels import in_place_kernel

SIGMA_BARS = 60
SETTLED_BARS = 20
"""With fewer returns than this, sigma also rests on a prior and on moves within each day."""
_PRIOR_BARS = 4
"""What the prior is worth at first, and so is a day's realised variance."""
_CAPPED_BARS = 10
_PRIOR_RATE_MOVE, _PRIOR_SHARE_OF_RATE = 0.07, 0.02
_LEAST_SHARE_OF_PRIOR, _LEAST_SHARE_OF_RATE = 0.02, 0.002
LEAST_RATE_MOVE = 0.025
"""In per cent. It takes ten basis points to make a shock, however still a yield has been."""
_LARGEST_FRACTION, _LEAST_STEP_IN_PER_CENT = 0.25, 0.0005
_WEEK = 5
_PENNY_PRICE, _PRICE_STEPS = 0.25, (0.01, 0.001, 0.0001)
_SUNDAY = 3


@in_place_kernel
def change(old: float, new: float, is_relative: bool) -> float:
    """A difference, or a share of the two values' mean size.

    That share is the log return to within 1% for moves of up to a third, and stays finite at zero.

    >>> round(change(100.0, 80.0, True), 3), change(20.0, -40.0, True)
    (-0.222, -2.0)
    """
    if is_relative and new != old:
        return 2 * (new - old) / (abs(new) + abs(old))
    return new - old


@in_place_kernel
def daily_sigma(
    closes: Floats, days: Days, usual: float, realised: float, realised_days: int
) -> float:
    """The root mean square of the last 60 changes between closed bars.

    ``usual`` is the asset class's daily volatility, or zero for a rate that moves by differences.
    ``realised`` is the sum of squared moves within the series' first days.
    """
    last, is_relative = len(closes) - 1, usual > 0
    prior = usual or max(_PRIOR_RATE_MOVE, _PRIOR_SHARE_OF_RATE * abs(closes[last]))
    if days[last - 1] != NO_BAR and days[last] - days[last - 1] > _WEEK:
        prior *= math.sqrt((days[last] - days[last - 1]) * _WEEK / 7)
    first, found, moves = last - 1, 0, 0
    while first > 0 and days[first - 1] != NO_BAR and found < SIGMA_BARS:
        first -= 1
        found += not _is_stub(days, first)
        moves += closes[first] != closes[first + 1]
    total, count, previous = 0.0, 0, closes[first]
    least_square = math.inf
    for bar in range(first + 1, last):
        # A policy rate or a peg mostly stands still, and is judged by the moves that it makes.
        if _is_stub(days, bar) or closes[bar] == previous:
            continue
        square, previous = change(previous, closes[bar], is_relative) ** 2, closes[bar]
        least_square = min(least_square, square)
        # One crash must not deafen a new key, or a peg, to the next.
        if found < _CAPPED_BARS or (is_relative and moves < _CAPPED_BARS):
            square = min(square, 9 * (total + _PRIOR_BARS * prior**2) / (count + _PRIOR_BARS))
        total, count = total + square, count + 1
    worth = _PRIOR_BARS * max(1 - count / SETTLED_BARS, 0.0)
    total, weight = total + worth * realised, count + worth * realised_days
    doubt = _PRIOR_BARS * max(1 - weight / SETTLED_BARS, 0.0)
    sigma = math.sqrt((total + doubt * prior**2) / (weight + doubt))
    least = _LEAST_SHARE_OF_PRIOR * usual or _LEAST_SHARE_OF_RATE * abs(closes[last - 1])
    # A rate that is small and moves in far finer steps may be a fraction, with 0.05 for 5%.
    is_per_cent = abs(closes[last]) > _LARGEST_FRACTION or least_square > _LEAST_STEP_IN_PER_CENT**2
    if not is_relative and is_per_cent and not least > LEAST_RATE_MOVE:
        least = LEAST_RATE_MOVE
    known = closes[first if days[first] != NO_BAR else last :]
    price = known[max(len(known) - 2, 0)]
    if is_relative and 0 < price <= _PENNY_PRICE:
        least = max(least, _price_step(known) / price)
    return least if least > sigma else sigma if sigma > 0 else prior


@in_place_kernel
def _price_step(closes: Floats) -> float:
    """The tick size that these prices keep to, or zero. A move of one tick is never a shock."""
    for step in _PRICE_STEPS:
        furthest = 0.0
        for close in closes:
            furthest = max(furthest, abs(close / step - np.rint(close / step)))
        if furthest < 1e-5:
            return step
    return 0.0


@in_place_kernel
def _is_stub(days: Days, bar: int) -> bool:
    """A Sunday that follows a Friday is a few evening hours, and counts as part of Monday."""
    return bool(days[bar] % 7 == _SUNDAY and bar > 0 and days[bar] - days[bar - 1] == 2)
