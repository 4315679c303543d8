"""Telling a bad tick from a crash.

A jump is believed once a second tick bears it out. A faulty feed repeats itself, though, so a jump
that looks like a known fault is suspect and has to last, and a placeholder is never believed.
"""

import math

from foreshock.arrays import Floats
from foreshock.feeds.window import NO_BAR, Days
from foreshock.kernels import in_place_kernel

DAILY_JUMP = 0.5
FAR = 8.0
"""The factor from which two prices are of different sizes altogether."""
GROSS = 50.0
"""The factor that no gap between two bars explains."""
_BARS_TO_KNOW_A_RATE = 20
_SHARE_THAT_CONFIRMS = 1 / 3
_WEEK = 5
_LONGEST_MONTH = 35
_LEAST_PRICE = math.ulp(0.0)

Screen = tuple[bool, float]
"""Whether the values are prices, and the largest move that is believed at once."""


@in_place_kernel
def spread(days: int) -> float:
    """How much further a value can stray over a gap in its bars than between neighbours."""
    return math.sqrt(days / _WEEK) if days > _WEEK else 1.0


@in_place_kernel
def spread_after(days: Days, day: int) -> float:
    """The same from the last bar to a new day, unless such gaps are the series' cadence."""
    gap = day - days[-1]
    # Longer gaps are alike by chance when history comes out of order.
    is_cadence = gap <= _LONGEST_MONTH and days[-2] != NO_BAR
    return 1.0 if is_cadence and 4 * abs(gap - (days[-1] - days[-2])) <= gap else spread(gap)


@in_place_kernel
def is_near(old: float, new: float, factor: float) -> bool:
    """For a price above zero, whether a move is within a factor either way."""
    return old / factor <= new <= old * factor


@in_place_kernel
def is_jump(closes: Floats, old: float, new: float, screen: Screen, wider: float) -> bool:
    """Whether a move is too large to believe at once.

    A price may move by the factor ``1 + limit`` either way, and from zero or below to any size
    that it has had, short of straight back. A rate may move by ``limit`` or, if that is zero, by
    ten times its largest recent change. ``wider`` is the gap's `spread`.
    """
    is_price, limit = screen
    if is_price:
        if not old > 0:
            is_odd = _is_outsize(closes, new) or _is_nines(new) or _undoes_fall(closes, old, new)
            return is_odd and limit < math.inf
        factor = 1 + limit if wider == 1 else min((1 + limit) ** wider, max(1 + limit, GROSS))
        return not is_near(old, new, factor) and limit < math.inf
    move, scale = abs(new - old) / wider, max(abs(old), 1.0)
    if limit:
        return move > limit
    if old >= 1 and _has_vanished(old, new) and not _count_below(closes, 1.0):
        return True
    if move <= scale / 2:
        return False
    is_new = len(closes) < _BARS_TO_KNOW_A_RATE or math.isnan(closes[-_BARS_TO_KNOW_A_RATE])
    if move > 4 * scale or is_new:
        return move > 4 * scale
    largest = 0.0
    for bar in range(1, len(closes)):
        change = abs(closes[bar] - closes[bar - 1])
        if change > largest:
            largest = change
    return move > 10 * largest


@in_place_kernel
def confirms(old: float, held: float, new: float, is_price: bool) -> bool:
    """Whether the tick after a jump stays at least a third of the way from old to held."""
    if not is_price or old <= 0:
        return (new - old) / (held - old) > _SHARE_THAT_CONFIRMS
    if held <= 0 or new <= 0:
        return held < old and new < old / (1 + DAILY_JUMP)
    return math.log(new / old) / math.log(held / old) > _SHARE_THAT_CONFIRMS


@in_place_kernel
def is_placeholder(closes: Floats, old: float, new: float, screen: Screen) -> bool:
    """Whether a jump, or a first tick, is to a number that vendors send when they have none."""
    is_price, limit = screen
    if limit == math.inf:
        return False
    if _is_nines(new):
        return not 0 < new < 99_999 if math.isnan(old) else not is_within(old, new, 1 + DAILY_JUMP)
    if is_price and new in (0.0, -1.0):
        return not (_crosses_zero(closes) or _is_collapsing(closes))
    return False


@in_place_kernel
def is_suspect(closes: Floats, old: float, new: float, is_price: bool, repeated: bool) -> bool:
    """Whether a jump looks like a wrong sign or unit, or a placeholder of the vendor's own."""
    if not is_price:
        return abs(new) > FAR * max(abs(old), 1.0) or _has_vanished(old, new) or _is_100(new / old)
    if _is_outsize(closes, new) or (old < 0 and is_sign_lost(old, new)):
        return True
    if _crosses_zero(closes):
        return False
    if _is_collapsing(closes):
        return new in (0.0, -1.0)
    fall = old / new
    return not 1 / FAR < fall < 750 or _is_100(fall) or (repeated and fall > GROSS)


@in_place_kernel
def may_be_real(closes: Floats, old: float, new: float, is_price: bool) -> bool:
    """Whether a lone jump is worth a page: it is not suspect, or only for being below zero."""
    if is_price and -FAR * old < new < 0:
        return not is_sign_lost(old, new)
    return not is_suspect(closes, old, new, is_price, False)


@in_place_kernel
def excursion(
    closes: Floats, days: Days, last: int, value: float, day: int, screen: Screen, before: float
) -> int:
    """How many bars up to ``last`` jumped to another size, if this value jumps back from it.

    ``before`` stands in for the close before the first bar.
    """
    bar = last
    while bar >= 0 and days[bar] != NO_BAR and not is_within(closes[bar], value, FAR):
        bar -= 1
    closes = closes[: last + 1]
    if bar == last or not is_jump(closes, closes[last], value, screen, spread(day - days[last])):
        return 0
    wider = 1.0
    if bar >= 0 and days[bar] != NO_BAR:
        before, wider = closes[bar], spread(days[bar + 1] - days[bar])
    left = is_jump(closes[: bar + 1], before, closes[bar + 1], screen, wider)
    left &= not is_within(before, closes[bar + 1], FAR)
    if left and is_within(before, value, 2.5) and not _crosses_zero(closes[: bar + 1]):
        return last - bar
    return 0


@in_place_kernel
def is_within(one: float, other: float, factor: float) -> bool:
    """Whether two values have the same sign, and sizes no further apart than a factor."""
    return one == other or 1 / factor <= one / other <= factor


@in_place_kernel
def is_sign_lost(one: float, other: float) -> bool:
    return is_within(one, -other, 1.1)


@in_place_kernel
def _undoes_fall(closes: Floats, old: float, new: float) -> bool:
    """Whether a price that has not been used to going below zero is back where it was before."""
    for bar in range(len(closes) - 1, -1, -1):
        if closes[bar] > 0:
            is_back = is_within(closes[bar], new, 1 + DAILY_JUMP) or is_sign_lost(old, new)
            return is_back and new > 0 and not _crosses_zero(closes[: bar + 1])
    return old < 0 and is_sign_lost(old, new)


@in_place_kernel
def _is_100(factor: float) -> bool:
    return is_within(factor, 100.0, 4 / 3)


@in_place_kernel
def _has_vanished(old: float, new: float) -> bool:
    return new in (0.0, -1.0) or _is_100(old / new)


@in_place_kernel
def _is_nines(value: float) -> bool:
    """Such as -99, 999, 9999.99 and -999999."""
    if -99 < value < 999:
        return False
    short = 10.0 ** math.ceil(math.log10(abs(value))) - abs(value)
    return round(short, 6) in (1.0, 0.1, 0.01, 0.001, 0.0001)


@in_place_kernel
def _is_outsize(closes: Floats, value: float) -> bool:
    largest = 0.0
    for close in closes:
        if abs(close) > largest:
            largest = abs(close)
    return 0 < FAR * largest < abs(value)


@in_place_kernel
def _count_below(closes: Floats, level: float) -> int:
    count = 0
    for close in closes:
        count += close < level
    return count


@in_place_kernel
def _crosses_zero(closes: Floats) -> bool:
    """Whether prices of zero or less are a habit, as for electricity, or have just been seen."""
    return _count_below(closes[-_WEEK:], _LEAST_PRICE) > 0 or _count_below(closes, _LEAST_PRICE) > 2


@in_place_kernel
def _is_collapsing(closes: Floats) -> bool:
    """Whether a price has lost most of its value within the week, so that zero is in reach."""
    for close in closes[-_WEEK:]:  # noqa: SIM110 - numba compiles no generator here
        if close >= FAR * closes[-1]:
            return True
    return False
