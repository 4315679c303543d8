"""Jumps that are held until later ticks bear them out or belie them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats
from foreshock.feeds.adjustments import divisor
from foreshock.feeds.marks import DOUBTED, TAKEN, UNSCORED
from foreshock.feeds.screening import (
    FAR,
    Screen,
    confirms,
    excursion,
    is_jump,
    is_sign_lost,
    is_suspect,
    is_within,
    spread_after,
)
from foreshock.feeds.window import NO_BAR, Tick, Window, erase, write
from foreshock.kernels import in_place_kernel
from foreshock.times import DAY, HOUR, MINUTE, NEVER

DOUBT = np.dtype(
    [
        ("held_time", "i8"),
        ("held_day", "i8"),
        ("held_value", "f8"),
        ("rejected_time", "i8"),
        ("rejected_value", "f8"),
        ("rejected_at", "i8"),  # how far the feed had got when that tick was rejected
        ("rejections", "i8"),
        ("held_limit", "f8"),  # the limit that the held tick broke
        ("held_ticks", "i8"),
        ("held_for", "i8"),  # how long the feed has kept to the held level
        ("further_days", "i8"),  # how many days after the first are held too
        ("former_time", "i8"),  # the last tick before the series changed size
        ("former_day", "i8"),
        ("former_value", "f8"),
        ("confirm_by", "i8"),  # on the desk's clock, when a second tick is overdue
        ("held_high", "f8"),  # of the bar that the held tick closes
        ("held_low", "f8"),
    ]
)
NO_DOUBT = np.array(
    (NEVER, 0, np.nan, NEVER, np.nan, NEVER, 0, 0, 0, 0, 0, 0, 0, np.nan, NEVER, np.nan, np.nan),
    DOUBT,
)
NO_CLOSE = np.zeros((), [("time", "i8"), ("day", "i8"), ("value", "f8")])
FURTHER_DAYS = 12
"""After its first day and this many more, a suspect run has lasted."""
_LASTING, _LONGEST_GAP = 2 * HOUR, 10 * MINUTE
_LASTING_DAYS = 60
_TICKS_THAT_OUTVOTE_THE_FIRST = 3
EXCURSION_DAYS = 30
"""For how long a change of size is remembered, in case the series jumps back."""


@in_place_kernel
def hold(doubt: Any, tick: Tick, limit: float) -> int:
    doubt.held_time, doubt.held_day, doubt.held_value = tick
    doubt.held_limit, doubt.held_ticks, doubt.held_for, doubt.further_days = limit, 1, 0, 0
    return DOUBTED


@in_place_kernel
def reject(doubt: Any, time: int, value: float, now: int, count: int) -> int:
    doubt.rejected_time, doubt.rejected_value, doubt.rejected_at = time, value, now
    doubt.rejections += count
    return DOUBTED


@in_place_kernel
def review(
    window: Window,
    actions: Floats,
    doubt: Any,
    further: NDArray[Any],
    tick: Tick,
    screen: Screen,
    ticks_heard: int,
) -> int:
    """Weigh what is held against another tick. At most one held bar is written."""
    closes, _, days, _, _ = window
    time, day, quoted = tick
    latest_time, _, latest_quoted = _latest(doubt, further)
    if time <= latest_time:
        return _review_earlier(window, actions, doubt, further, tick, screen)
    if not _still_jumps(window, actions, doubt, screen):
        return _believe(window, actions, doubt, further, screen, time)
    old, is_price = closes[-1], screen[0]
    held = _comparable(window, actions, (doubt.held_time, doubt.held_day, doubt.held_value))
    latest = _comparable(window, actions, _latest(doubt, further))
    value, repeated = _comparable(window, actions, tick), quoted == latest_quoted
    if not confirms(old, held, value, is_price):
        return _reject_held(doubt, further, time)
    is_back = 0 < _excursion(window, doubt, held, screen) <= EXCURSION_DAYS
    if is_back and is_within(held, value, FAR):
        return _believe(window, actions, doubt, further, screen, time)
    if not is_suspect(closes, old, held, is_price, repeated):
        return _believe(window, actions, doubt, further, screen, time)

    # A fault repeats itself or mirrors the price. A price that is really below zero moves.
    is_mirror = is_sign_lost(old, held) or is_sign_lost(old, value)
    moves = not (repeated or is_mirror) and is_within(latest, value, FAR)
    if is_price and moves and -FAR * old < held < 0:
        return _believe(window, actions, doubt, further, screen, time)
    goes_on = is_within(latest, value, FAR) or (latest <= 0 and value <= 0)
    if not is_suspect(closes, old, value, is_price, repeated):
        # A price that comes back from below zero, but only part of the way, was really there.
        if goes_on or -FAR * abs(old) < latest <= 0:
            return _believe(window, actions, doubt, further, screen, time)
        return _reject_held(doubt, further, time)
    if not goes_on:
        return _reject_held(doubt, further, time)

    is_second = days[-2] == NO_BAR and ticks_heard - doubt.rejections - doubt.held_ticks <= 1
    is_second &= doubt.held_day - days[-1] <= _LASTING_DAYS
    if is_second and held > 0 and doubt.held_ticks + 1 >= _TICKS_THAT_OUTVOTE_THE_FIRST:
        _remember_former(window, doubt)
        marks = reject(doubt, doubt.former_time, old, time, 1)
        marks |= erase(window, actions, len(closes) - 1, 1)
        return marks | _believe(window, actions, doubt, further, screen, time)
    # Nights and weekends show nothing, so a long gap counts for little.
    doubt.held_for += min(time - latest_time, _LONGEST_GAP)
    is_slow = doubt.further_days > 0 and day - doubt.held_day > _LASTING_DAYS
    if doubt.held_for > _LASTING or doubt.further_days == len(further) or is_slow:
        return _believe(window, actions, doubt, further, screen, time)
    doubt.held_ticks += 1
    doubt.further_days += day != _latest(doubt, further)[1]
    _set_latest(doubt, further, tick)
    return TAKEN | DOUBTED


@in_place_kernel
def release(
    window: Window, actions: Floats, doubt: Any, further: NDArray[Any], screen: Screen
) -> int:
    """Write what is held, if bars that came late show that it was no jump."""
    marks = 0
    while doubt.held_time != NEVER and not _still_jumps(window, actions, doubt, screen):
        marks |= _believe(window, actions, doubt, further, screen, doubt.held_time)
    return marks


@in_place_kernel
def _review_earlier(
    window: Window, actions: Floats, doubt: Any, further: NDArray[Any], tick: Tick, screen: Screen
) -> int:
    """A correction or a repeat of a held tick, or a tick from between the last bar and it."""
    closes, _, days, _, _ = window
    time, day, quoted = tick
    value = _comparable(window, actions, tick)
    jumps = is_jump(closes, closes[-1], value, screen, spread_after(days, day))
    if time >= doubt.held_time:
        if jumps and (doubt.further_days or quoted == doubt.held_value):
            return TAKEN
        while doubt.held_time != NEVER and doubt.held_time <= time:
            _drop_first(doubt, further)
        return DOUBTED
    held = _comparable(window, actions, (doubt.held_time, doubt.held_day, doubt.held_value))
    if jumps and day == doubt.held_day:
        return TAKEN
    in_a_gap = day < doubt.held_day and spread_after(days, doubt.held_day) > 1
    is_distant = doubt.held_day - days[-1] > _LASTING_DAYS
    if in_a_gap and (is_distant or not is_suspect(closes, closes[-1], held, screen[0], False)):
        # History is coming out of order, so the jump was from a bar that is not its neighbour.
        return _believe(window, actions, doubt, further, screen, time) & ~UNSCORED
    if jumps and (
        not confirms(closes[-1], value, held, screen[0])
        or is_suspect(closes, closes[-1], value, screen[0], False)
    ):
        return TAKEN | reject(doubt, time, quoted, doubt.held_time, 1)
    marks = TAKEN | write(window, actions, tick)
    return marks | release(window, actions, doubt, further, screen)


@in_place_kernel
def _believe(
    window: Window, actions: Floats, doubt: Any, further: NDArray[Any], screen: Screen, now: int
) -> int:
    """Write the first held bar. If it ends an excursion, no trace of that is left."""
    closes, _, days, clocks, _ = window
    first = (doubt.held_time, doubt.held_day, doubt.held_value)
    held, marks = _comparable(window, actions, first), UNSCORED | DOUBTED
    bars = _excursion(window, doubt, held, screen)
    if bars:
        reject(doubt, days[-1] * DAY + clocks[-1], closes[-1], now, bars)
        marks |= erase(window, actions, len(closes) - 1, bars)
        if doubt.former_day > days[-1] and is_within(doubt.former_value, held, FAR):
            write(window, actions, (doubt.former_time, doubt.former_day, doubt.former_value))
        doubt.former_value = math.nan
    elif days[-1] != NO_BAR and not is_within(closes[-1], held, FAR):
        _remember_former(window, doubt)
    _drop_first(doubt, further)
    return marks | write(window, actions, first)


@in_place_kernel
def _still_jumps(window: Window, actions: Floats, doubt: Any, screen: Screen) -> bool:
    closes, _, days, _, _ = window
    held = _comparable(window, actions, (doubt.held_time, doubt.held_day, doubt.held_value))
    wider = spread_after(days, doubt.held_day)
    return is_jump(closes, closes[-1], held, (screen[0], doubt.held_limit), wider)


@in_place_kernel
def _excursion(window: Window, doubt: Any, held: float, screen: Screen) -> int:
    closes, _, days, _, _ = window
    former = doubt.former_value if doubt.held_day - doubt.former_day <= EXCURSION_DAYS else math.nan
    return excursion(closes, days, len(closes) - 1, held, doubt.held_day, screen, former)


@in_place_kernel
def _remember_former(window: Window, doubt: Any) -> None:
    closes, _, days, clocks, _ = window
    doubt.former_time, doubt.former_day = days[-1] * DAY + clocks[-1], days[-1]
    doubt.former_value = closes[-1]


@in_place_kernel
def _comparable(window: Window, actions: Floats, tick: Tick) -> float:
    """In the last bar's terms, whatever split or dividend lies between."""
    return tick[2] * divisor(actions, window[0][-1], window[2][-1], tick[1])


@in_place_kernel
def _latest(doubt: Any, further: NDArray[Any]) -> Tick:
    if not doubt.further_days:
        return doubt.held_time, doubt.held_day, doubt.held_value
    close = further[doubt.further_days - 1]
    return close.time, close.day, close.value


@in_place_kernel
def _set_latest(doubt: Any, further: NDArray[Any], tick: Tick) -> None:
    if doubt.further_days:
        close = further[doubt.further_days - 1]
        close.time, close.day, close.value = tick
    else:
        doubt.held_time, doubt.held_day, doubt.held_value = tick


@in_place_kernel
def _drop_first(doubt: Any, further: NDArray[Any]) -> None:
    doubt.held_time, doubt.held_ticks = NEVER, doubt.further_days
    if doubt.further_days:
        close = further[0]
        doubt.held_time, doubt.held_day, doubt.held_value = close.time, close.day, close.value
        doubt.further_days -= 1
        for place in range(doubt.further_days):
            further[place] = further[place + 1]


@in_place_kernel
def _reject_held(doubt: Any, further: NDArray[Any], now: int) -> int:
    time, _, value = _latest(doubt, further)
    marks = reject(doubt, time, value, now, doubt.held_ticks)
    doubt.held_time, doubt.held_ticks, doubt.further_days = NEVER, 0, 0
    return marks
