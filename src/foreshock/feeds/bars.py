"""Screening ticks and writing them into daily bars."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Flags, Floats, Ints
from foreshock.feeds.adjustments import divisor
from foreshock.feeds.asset_classes import DAILY_VOLATILITIES, VOLATILITY
from foreshock.feeds.cadence import keeps_slow_cadence
from foreshock.feeds.doubts import hold, reject, review
from foreshock.feeds.freshness import hear, is_intraday, trust
from foreshock.feeds.late import amend
from foreshock.feeds.marks import (
    CHANGED,
    DEFERRED,
    DOUBTED,
    FOR_MONITORS,
    HEARD,
    NOTABLE,
    REWRITTEN,
    TAKEN,
    UNSCORED,
    UNSHOWN,
    URGENT,
    Marks,
)
from foreshock.feeds.paths import follow, forget, measure, suppose
from foreshock.feeds.screening import (
    DAILY_JUMP,
    Screen,
    is_jump,
    is_near,
    is_placeholder,
    may_be_real,
    spread_after,
)
from foreshock.feeds.sessions import LEAST_PATIENCE
from foreshock.feeds.status import LIVE, STALE
from foreshock.feeds.urgency import jump_limit, patience, urgency
from foreshock.feeds.wicks import reach
from foreshock.feeds.window import NO_BAR, Days, Window, update, write
from foreshock.kernels import in_place_kernel, kernel
from foreshock.times import DAY, FOREVER, NEVER

__all__ = ["CHANGED", "DOUBTED", "NO_BAR", "REWRITTEN", "Days", "record", "settle"]

UNMAPPED, REFUSED = -1, -2
"""In place of a row: a key that has none yet, and one past the desk's limit."""
_NO_RANGE = (math.nan, math.nan)
NO_TICKS_OFF_SESSION = np.zeros((), [("ticks", "i8"), ("day", "i8")])


class Batch(NamedTuple):
    """A frame's ticks, in the order in which they became known."""

    rows: Ints
    """For each code."""
    codes: Ints
    known: Ints
    times: Ints
    days: Ints
    """Of each tick's bar."""
    values: Floats
    dated: Flags
    in_session: Flags
    waiting: Flags
    cursor: Ints
    """One number: where the first slot begins that has ticks waiting."""
    ranges: Floats
    """Without rows, if no tick has a high and a low."""


class Feed(NamedTuple):
    """A series' arrays as kernels take them."""

    batch: Batch
    is_price: bool
    refused: Ints
    actions: Floats
    timetables: Ints
    windows: Window
    terms: NDArray[Any]
    status: Codes
    marks: Marks
    pulses: NDArray[Any]
    doubts: NDArray[Any]
    further: NDArray[Any]
    old_closes: NDArray[Any]
    off_session: NDArray[Any]
    paths: NDArray[Any]


@in_place_kernel
def record(feed: Feed, moment: int, step_start: int, urgent_size: float) -> int:
    """Apply the ticks of the slot that ends at this moment. Returns all their keys' marks."""
    batch = feed.batch
    first = stop = batch.cursor[0]
    while stop < len(batch.known) and batch.known[stop] == moment:
        stop += 1
    _apply(feed, first, stop, step_start, urgent_size)
    found, waits = 0, False
    for index in range(first, stop):
        row = batch.rows[batch.codes[index]]
        found |= NOTABLE if row == REFUSED else feed.marks[row]
        waits |= batch.waiting[index]
    batch.cursor[0] = first if waits else stop
    return found


@in_place_kernel
def _apply(feed: Feed, first: int, stop: int, step_start: int, urgent_size: float) -> None:
    """A tick is left waiting if it would replace a value that the rules must meet first."""
    rows, codes, known, times, days, values, dated, in_session, waiting, _, ranges = feed.batch
    windows, marks = feed.windows, feed.marks
    further, old_closes, off_session = feed.further, feed.old_closes, feed.off_session
    for index in range(first, stop):
        row, time, day, value = rows[codes[index]], times[index], days[index], values[index]
        if not waiting[index] or (row != REFUSED and marks[row] & URGENT):
            continue
        waiting[index] = False
        if row == REFUSED:
            feed.refused[0] += 1
            continue
        marks[row] |= HEARD | UNSHOWN
        terms, pulse, doubt = feed.terms[row], feed.pulses[row], feed.doubts[row]
        closes, bar_days, clocks = windows[0][row], windows[2][row], windows[3][row]
        window = (closes, windows[1][row], bar_days, clocks, windows[4][row])
        actions, tick = feed.actions[terms.first_action : terms.last_action], (time, day, value)
        if not in_session[index] and not keeps_slow_cadence(bar_days, day):
            off_session[row].ticks += 1
            off_session[row].day = day
            continue
        last_day: Any = np.int64(bar_days[-1])
        last_time = last_day * DAY + clocks[-1]
        is_late = day < last_day or (day == last_day and time < last_time)
        path, limit = feed.paths[row], terms.max_jump
        # A yield may go to zero and the VIX may double, so among the prices they are screened as
        # rates, unless the desk file has set a fraction for their limit.
        is_like_a_rate = terms.by_differences or terms.asset_class == VOLATILITY
        is_price = feed.is_price and (limit > 0 or not is_like_a_rate)
        if path.time == NEVER:
            _follow(path, window, terms, pulse, CHANGED, math.inf, _NO_RANGE)
        if not (limit or dated[index]) and (is_intraday(pulse) or (is_price and day == last_day)):
            limit = jump_limit(path, time)
            limit = min(limit, DAILY_JUMP) if is_price else limit * path.unit
        screen = (is_price, limit or DAILY_JUMP * is_price)

        if time == doubt.rejected_time and value == doubt.rejected_value:
            continue
        if time == last_time and value == closes[-1]:
            continue
        # Nearly every tick is a small move within its bar, which need not cost a call.
        is_small = is_price and day == last_day and is_near(closes[-1], value, 1 + screen[1])
        jumps = not (is_late or is_small) and _jumps(closes, bar_days, actions, day, value, screen)
        if (jumps or last_day == NO_BAR) and is_placeholder(closes, closes[-1], value, screen):
            marks[row] |= reject(doubt, time, value, time, 1)
            hear(pulse, time, day, dated[index], step_start)
            continue

        if doubt.held_time != NEVER and not is_late:
            rejections, held = doubt.rejections, (doubt.held_high, doubt.held_low)
            found = review(window, actions, doubt, further[row], tick, screen, pulse.ticks)
            if found & UNSCORED:
                trust(pulse, time)
                if doubt.rejections > rejections:
                    forget(path)
            elif path.unconfirmed and doubt.held_time == NEVER:
                measure(path, path.last, False)
            found |= _follow(path, window, terms, pulse, found, urgent_size, held)
            marks[row] |= found & ~TAKEN
            if found & TAKEN:
                hear(pulse, time, day, dated[index], step_start)
                trust(pulse, bar_days[-1] * DAY + clocks[-1])
                continue
            last_day, last_time = bar_days[-1], bar_days[-1] * DAY + clocks[-1]
            jumps, is_late = _jumps(closes, bar_days, actions, day, value, screen), day < last_day
        if is_late:
            screen = (is_price, terms.max_jump or DAILY_JUMP * is_price)
            found = amend(window, actions, doubt, old_closes[row], tick, screen)
            marks[row] |= found | _follow(path, window, terms, pulse, found, math.inf, _NO_RANGE)
            continue
        held_before = NEVER < doubt.held_time < time
        if held_before or marks[row] & URGENT or (day > last_day and marks[row] & UNSCORED):
            marks[row] |= URGENT
            waiting[index] = True
            continue

        # A feed is not fresh for sending jump after jump that is never believed.
        follows_belief = pulse.heard <= last_time
        if time - pulse.heard > LEAST_PATIENCE:
            marks[row] |= NOTABLE
        hear(pulse, time, day, dated[index], step_start)
        if not jumps or follows_belief:
            trust(pulse, time)
        high, low = (ranges[index, 0], ranges[index, 1]) if len(ranges) else _NO_RANGE
        if jumps and not (time == last_time and pulse.ticks == 1 and bar_days[-2] == NO_BAR):
            marks[row] |= hold(doubt, tick, screen[1])
            doubt.held_high, doubt.held_low = high, low
            comparable = value * divisor(actions, closes[-1], last_day, day)
            is_plausible = may_be_real(closes, closes[-1], comparable, is_price)
            doubt.confirm_by = known[index] + patience(path) if is_plausible else NEVER
        else:
            found = update(window, tick) if day == last_day else write(window, actions, tick)
            # History that comes late, in one piece, is taken in without being judged bar by bar.
            is_current = time >= step_start - DAY * (pulse.delay > 0)
            urgent = urgent_size if is_current else math.inf
            found |= _follow(path, window, terms, pulse, found, urgent, (high, low))
            marks[row] |= found | UNSCORED * is_current


@in_place_kernel
def _follow(
    path: Any,
    window: Window,
    terms: Any,
    pulse: Any,
    marks: int,
    urgent: float,
    bar: tuple[float, float],
) -> int:
    """Bring a key's path up to its bars, if these marks say that they changed.

    ``bar`` is the high and the low that came with the latest close.
    """
    if not marks & CHANGED:
        return 0
    usual = 0.0 if terms.by_differences else DAILY_VOLATILITIES[terms.asset_class]
    path.rises_only, size = terms.asset_class == VOLATILITY, path.size
    follow(path, window, usual, is_intraday(pulse), marks & REWRITTEN != 0)
    if bar[0] > bar[1]:
        # By the time that a daily bar comes, its spike is over and is nothing to wake for.
        reach(path, window[0], bar[0], bar[1], is_intraday(pulse))
    return urgency(path, size, urgent)


@in_place_kernel
def show_overdue(feed: Feed, now: int) -> int:
    """Measure each held jump whose second tick is overdue. Returns when the next one will be."""
    soonest = FOREVER
    for row in range(len(feed.doubts)):
        doubt, terms = feed.doubts[row], feed.terms[row]
        if doubt.held_time == NEVER or doubt.confirm_by == NEVER:
            continue
        if doubt.confirm_by > now:
            soonest = min(soonest, doubt.confirm_by)
            continue
        close, day = feed.windows[0][row, -1], feed.windows[2][row, -1]
        actions = feed.actions[terms.first_action : terms.last_action]
        value = doubt.held_value * divisor(actions, close, day, doubt.held_day)
        suppose(feed.paths[row], value, doubt.held_day > day and not is_intraday(feed.pulses[row]))
        doubt.confirm_by = NEVER
        feed.marks[row] |= DOUBTED | HEARD
    return soonest


@in_place_kernel
def _jumps(
    closes: Floats, days: Days, actions: Floats, day: int, value: float, screen: Screen
) -> bool:
    if days[-1] == NO_BAR:
        return False
    comparable = value * divisor(actions, closes[-1], days[-1], day)
    return is_jump(closes, closes[-1], comparable, screen, spread_after(days, day))


@kernel
def settle(
    pending: Marks, days: Days, paths: NDArray[Any], statuses: Codes, new_statuses: Codes
) -> tuple[Codes, Ints, bool, bool]:
    """Adopt the new statuses, and hand each key's marks over to the monitors.

    Returns those marks; the rows that have a bar and have changed; whether there is any news; and
    whether a key was kept live, because the rules have yet to meet its last value.
    """
    marks, changed = np.empty(len(pending), np.int8), np.empty(len(pending), np.int64)
    found, has_news, is_kept = 0, False, False
    for row in range(len(pending)):
        mark = np.int64(pending[row])
        if mark & DEFERRED and new_statuses[row] != LIVE:
            is_kept = True
        elif statuses[row] != new_statuses[row]:
            if STALE in (np.int64(statuses[row]), np.int64(new_statuses[row])):
                mark |= DOUBTED
            mark |= CHANGED
            statuses[row] = new_statuses[row]
        if mark & CHANGED and days[row, -1] != NO_BAR:
            changed[found], paths[row].judged = row, paths[row].last
            found += 1
        has_news |= mark & HEARD != 0
        marks[row], pending[row] = mark & FOR_MONITORS, 0
    return marks, changed[:found], has_news or found > 0, is_kept


@kernel
def unshown(pending: Marks) -> tuple[Codes, Ints]:
    """The marks and rows of the keys that changed in a quiet step, whose scores are now shown."""
    marks = np.zeros(len(pending), np.int8)
    for row in range(len(pending)):
        if pending[row] & UNSHOWN:
            marks[row], pending[row] = pending[row] & CHANGED, pending[row] & ~UNSHOWN
    return marks, np.flatnonzero(marks)
