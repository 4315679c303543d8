"""Ticks from before a key's latest: corrections, and history that comes in any order.

A late tick is judged by the bars on both sides of it. Where those have not come yet it is taken on
trust, and judged when they do.
"""

import math
from typing import Any

import numpy as np

from foreshock.arrays import Floats
from foreshock.feeds.doubts import reject
from foreshock.feeds.freshness import weekdays_before
from foreshock.feeds.marks import CHANGED, REWRITTEN
from foreshock.feeds.screening import (
    FAR,
    GROSS,
    Screen,
    confirms,
    excursion,
    is_jump,
    is_placeholder,
    is_sign_lost,
    is_suspect,
    is_within,
    spread,
)
from foreshock.feeds.window import NO_BAR, Tick, Window, erase, insert, restated
from foreshock.kernels import in_place_kernel
from foreshock.times import DAY, NEVER

OLD_CLOSE = np.dtype(
    [
        ("ticks", "i8"),  # all that were older than the window
        ("time", "i8"),
        ("day", "i8"),
        ("value", "f8"),
        ("peak_without", "f8"),
        ("witness_day", "i8"),  # the old close that was believed before this one
        ("witness", "f8"),
    ]
)
"""The last close to come from before the window. Another tick may yet replace or belie it."""
NO_OLD_CLOSE = np.array((0, NEVER, NO_BAR, np.nan, np.nan, NO_BAR, np.nan), OLD_CLOSE)

_MONTH = 365.25 / 12
_WIDER_IN_A_HOLE = 4.0
"""The least spread where bars are missing, since they may yet bear a jump out."""

Close = tuple[int, float]
"""A day, and its close in the window's terms."""


@in_place_kernel
def amend(window: Window, actions: Floats, doubt: Any, old: Any, tick: Tick, screen: Screen) -> int:
    """Put a late tick or a correction where it belongs, unless the bars round it belie it."""
    closes, _, days, clocks, _ = window
    time, day, quoted = tick
    now = days[-1] * DAY + clocks[-1]
    bar = int(np.searchsorted(days, day, "right")) - 1
    before = bar
    if bar >= 0 and days[bar] == day:
        before -= 1
        if time < day * DAY + clocks[bar]:
            return 0
    value = restated(window, actions, tick, bar)
    # Restated closes differ by their rounding.
    if (
        before < bar
        and time == day * DAY + clocks[bar]
        and is_within(value, closes[bar], 1 + 1e-12)
    ):
        return 0
    nearest = closes[bar + 1] if math.isnan(_close(window, before)[1]) else closes[before]
    if is_jump(closes, nearest, value, screen, 1.0) and is_placeholder(
        closes[: bar + 2], nearest, quoted, screen
    ):
        return reject(doubt, time, quoted, now, 1)
    if bar < 0:
        return _raise_peak(window, doubt, old, (time, day, value), screen)
    if _is_spike(window, before, (day, value), bar + 1, screen):
        return reject(doubt, time, quoted, now, 1)
    insert(window, actions, tick, bar)
    return CHANGED | REWRITTEN | _weed(window, actions, doubt, bar, screen)


@in_place_kernel
def _weed(window: Window, actions: Floats, doubt: Any, bar: int, screen: Screen) -> int:
    """Take out the bars on either side of a new one that it shows to have been bad."""
    closes, _, days, clocks, _ = window
    marks, now, end = 0, days[-1] * DAY + clocks[-1], bar + 1
    while end < len(closes) - 1 and not is_within(closes[end], closes[bar], FAR):
        end += 1
    for after in (bar, bar + 2, end, bar + 1):
        last = after - 1
        if last < 0 or after >= len(closes) or days[last] == NO_BAR:
            continue
        count = excursion(closes, days, last, closes[after], days[after], screen, math.nan)
        if count or _is_spike(window, last - 1, _close(window, last), after, screen):
            marks |= reject(doubt, days[last] * DAY + clocks[last], closes[last], now, count or 1)
            erase(window, actions, last, count or 1)
    return marks


@in_place_kernel
def _is_spike(window: Window, before: int, close: Close, after: int, screen: Screen) -> bool:
    closes, (day, value) = window[0], close
    (day_before, earlier), (day_after, later) = _close(window, before), _close(window, after)
    if screen[0] and value <= 0 and spread(day_after - day_before) > 1:
        # Distant bars cannot show whether a price went below zero, but can show a lost sign.
        nearer = earlier if day - day_before < day_after - day else later
        return is_sign_lost(nearer, value) and is_jump(closes, nearer, value, screen, 1.0)
    if day_before == NO_BAR:
        # As with a first tick, only a gross fault can be told, and only by two bars that agree.
        return (
            is_within(later, _close(window, after + 1)[1], FAR)
            and spread(day_after - day) < _WIDER_IN_A_HOLE
            and is_jump(closes, value, later, screen, 1.0)
            and not is_within(value, later, GROSS)
            and is_suspect(closes[after:], later, value, screen[0], True)
        )
    wider = 1.0
    if not _are_neighbours(window, before, day, after):
        wider = max(spread(max(day - day_before, day_after - day)), _WIDER_IN_A_HOLE)
    if not is_jump(closes[: before + 1], earlier, value, screen, wider):
        return False
    return not confirms(earlier, value, later, screen[0])


@in_place_kernel
def _are_neighbours(window: Window, before: int, day: int, after: int) -> bool:
    """Whether a day and the bars round it are weekdays in a row, or weeks or months in a row."""
    first, last = _close(window, before)[0], _close(window, after)[0]
    if weekdays_before(last) - weekdays_before(first) <= 2:
        return True
    period, leeway = (7.0, 0) if last - first == 14 else (_MONTH, 3)
    if max(abs(day - first - period), abs(last - day - period)) > leeway:
        return False
    # Daily bars that come out of order may be so spaced by chance, but the next ones then are not.
    for further in (_close(window, before - 1)[0], _close(window, after + 1)[0]):
        periods = (further - day) / period
        if further != NO_BAR and abs(periods - round(periods)) > (leeway + 0.5) / period:
            return False
    return True


@in_place_kernel
def _raise_peak(window: Window, doubt: Any, old: Any, tick: Tick, screen: Screen) -> int:
    """Count a close from before the window towards the peak, which is all that it can affect."""
    closes, _, days, clocks, peak = window
    time, day, value = tick
    old.ticks += 1
    if day == old.day and time < old.time:
        return 0
    marks = CHANGED | REWRITTEN
    if day == old.day:
        if peak[0] == old.value:
            peak[0] = old.peak_without
    elif old.day != NO_BAR:
        close, witness = (old.day, old.value), _witness(window, old, old.day)
        is_gross = not is_within(old.value, witness[1], GROSS)
        if (is_gross and is_jump(closes, witness[1], old.value, screen, 1.0)) or (
            _is_above(closes, close, witness, screen)
            and _is_above(closes, close, (day, value), screen)
        ):
            marks |= reject(doubt, old.time, old.value, days[-1] * DAY + clocks[-1], 1)
        else:
            old.witness_day, old.witness = close
            peak[0] = max(peak[0], old.value)
    old.time, old.day, old.value, old.peak_without = time, day, value, peak[0]
    if not _is_above(closes, (day, value), _witness(window, old, day), screen):
        peak[0] = max(peak[0], value)
    return marks


@in_place_kernel
def _witness(window: Window, old: Any, day: int) -> Close:
    """The nearer of the closes that an old one can be checked against."""
    first = _close(window, 0)
    return (old.witness_day, old.witness) if abs(old.witness_day - day) < first[0] - day else first


@in_place_kernel
def _is_above(closes: Floats, close: Close, other: Close, screen: Screen) -> bool:
    wider = spread(abs(close[0] - other[0]))
    return close[1] > other[1] and is_jump(closes, other[1], close[1], screen, wider)


@in_place_kernel
def _close(window: Window, bar: int) -> Close:
    closes, _, days, _, _ = window
    if 0 <= bar < len(closes):
        return np.int64(days[bar]), closes[bar]  # type: ignore[return-value]
    return NO_BAR, math.nan
