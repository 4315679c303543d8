"""Screening ticks and writing them into daily bars."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Flags, Floats, Ints
from foreshock.feeds.adjustments import divisor
from foreshock.feeds.cadence import keeps_slow_cadence
from foreshock.feeds.doubts import BELIEVED, TAKEN, hold, reject, review
from foreshock.feeds.freshness import hear, is_intraday, trust
from foreshock.feeds.late import amend
from foreshock.feeds.screening import (
    DAILY_JUMP,
    INTRADAY_JUMP,
    Screen,
    is_jump,
    is_near,
    is_placeholder,
    spread_after,
)
from foreshock.feeds.status import STALE
from foreshock.feeds.window import CHANGED, DOUBTED, NO_BAR, REWRITTEN, Days, Window, update, write
from foreshock.kernels import in_place_kernel, kernel
from foreshock.times import DAY, NEVER

__all__ = ["CHANGED", "DOUBTED", "NO_BAR", "REWRITTEN", "Days", "record", "settle"]

_UNSCORED, _WAITING = BELIEVED, 32
NO_TICKS_OFF_SESSION = np.zeros((), [("ticks", "i8"), ("day", "i8")])

TickColumns = tuple[Ints, Ints, Ints, Floats, Flags, Flags]
"""Each tick's row, time, bar's day and value; whether it has a date alone; whether in a session."""
Records = tuple[NDArray[Any], ...]
"""Each key's terms, pulse, doubt, further held days, old close, and ticks outside sessions."""


@in_place_kernel
def record(
    ticks: TickColumns,
    windows: Window,
    records: Records,
    all_actions: Floats,
    marks: Codes,
    is_price: bool,
    step_start: int,
    waiting: Flags,
) -> None:
    """Apply ticks in time order, and flag those that must wait for another round.

    A tick waits if it would close a bar whose latest value no monitor has seen yet.
    """
    rows, times, days, values, dated, in_session = ticks
    all_terms, pulses, doubts, further, old_closes, off_session = records
    for index in range(len(rows)):
        row, time, day, value = rows[index], times[index], days[index], values[index]
        terms, pulse, doubt, tick = all_terms[row], pulses[row], doubts[row], (time, day, value)
        closes, bar_days, clocks = windows[0][row], windows[2][row], windows[3][row]
        window = (closes, windows[1][row], bar_days, clocks, windows[4][row])
        actions = all_actions[terms.first_action : terms.last_action]
        if marks[row] & _WAITING:
            waiting[index] = True
            continue
        if not in_session[index] and not keeps_slow_cadence(bar_days, day):
            off_session[row].ticks += 1
            off_session[row].day = day
            continue
        last_day: Any = np.int64(bar_days[-1])
        last_time = last_day * DAY + clocks[-1]
        is_late = day < last_day or (day == last_day and time < last_time)
        limit = terms.max_jump
        if is_price and not limit:
            intraday = not dated[index] and (day == last_day or is_intraday(pulse))
            limit = INTRADAY_JUMP if intraday else DAILY_JUMP
        screen = (is_price, limit)

        if time == doubt.rejected_time and value == doubt.rejected_value:
            continue
        if time == last_time and value == closes[-1]:
            continue
        # Nearly every tick is a small move within its bar, which need not cost a call.
        is_small = is_price and day == last_day and is_near(closes[-1], value, 1 + limit)
        jumps = not (is_late or is_small) and _jumps(closes, bar_days, actions, day, value, screen)
        if (jumps or last_day == NO_BAR) and is_placeholder(closes, closes[-1], value, screen):
            marks[row] |= reject(doubt, time, value, time, 1)
            hear(pulse, time, day, dated[index], step_start)
            continue

        if doubt.held_time != NEVER and not is_late:
            found = review(window, actions, doubt, further[row], tick, screen, pulse.ticks)
            marks[row] |= found & ~TAKEN
            if found & BELIEVED:
                trust(pulse, time)
            if found & TAKEN:
                hear(pulse, time, day, dated[index], step_start)
                trust(pulse, bar_days[-1] * DAY + clocks[-1])
                continue
            last_day, last_time = bar_days[-1], bar_days[-1] * DAY + clocks[-1]
            jumps, is_late = _jumps(closes, bar_days, actions, day, value, screen), day < last_day
        if is_late:
            screen = (is_price, terms.max_jump or DAILY_JUMP * is_price)
            marks[row] |= amend(window, actions, doubt, old_closes[row], tick, screen)
            continue
        held_before = NEVER < doubt.held_time < time
        if held_before or (day > last_day and marks[row] & _UNSCORED):
            marks[row] |= _WAITING
            waiting[index] = True
            continue

        # A feed is not fresh for sending jump after jump that is never believed.
        follows_belief = pulse.heard <= last_time
        hear(pulse, time, day, dated[index], step_start)
        if not jumps or follows_belief:
            trust(pulse, time)
        if jumps and not (time == last_time and pulse.ticks == 1 and bar_days[-2] == NO_BAR):
            marks[row] |= hold(doubt, tick, limit)
        else:
            marks[row] |= update(window, tick) if day == last_day else write(window, actions, tick)
            if time >= step_start - DAY * (pulse.delay > 0):
                marks[row] |= _UNSCORED


@in_place_kernel
def _jumps(
    closes: Floats, days: Days, actions: Floats, day: int, value: float, screen: Screen
) -> bool:
    if days[-1] == NO_BAR:
        return False
    comparable = value * divisor(actions, closes[-1], days[-1], day)
    return is_jump(closes, closes[-1], comparable, screen, spread_after(days, day))


@kernel
def settle(marks: Codes, days: Days, statuses: Codes, new_statuses: Codes) -> Ints:
    """Adopt the new statuses, and list the rows that have a bar and have changed."""
    changed = np.empty(len(marks), np.int64)
    found = 0
    for row in range(len(marks)):
        if statuses[row] != new_statuses[row]:
            if STALE in (np.int64(statuses[row]), np.int64(new_statuses[row])):
                marks[row] |= DOUBTED
            marks[row] |= CHANGED
            statuses[row] = new_statuses[row]
        if marks[row] & CHANGED and days[row, -1] != NO_BAR:
            changed[found] = row
            found += 1
    return changed[:found]
