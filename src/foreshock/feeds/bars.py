"""Writing ticks into daily bars.

Each key has a window of bars, oldest first and padded on the left, whose last bar is provisional.
The window shifts once a day, so that every reader gets a plain contiguous array.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Flags, Floats, Ints
from foreshock.feeds.adjustments import divisor, divisor_of_bar
from foreshock.feeds.calendars import NO_SESSION
from foreshock.feeds.freshness import hear, is_intraday
from foreshock.feeds.screening import DAILY_JUMP, INTRADAY_JUMP, confirms, is_jump
from foreshock.feeds.status import STALE
from foreshock.kernels import in_place_kernel, kernel
from foreshock.times import DAY, NEVER

NO_BAR = NO_SESSION
CHANGED, REWRITTEN, DOUBTED = 1, 2, 4
"""Marks on a key: some bar changed; a closed bar did; the trust in its feed changed."""
_SEALED, _WAITING = 8, 16

DOUBT = np.dtype(
    [
        ("held_time", "i8"),
        ("held_day", "i8"),
        ("held_value", "f8"),
        ("rejected_time", "i8"),
        ("rejected_value", "f8"),
        ("rejected_at", "i8"),  # how far the feed had got when that tick was rejected
    ]
)
NO_DOUBT = np.array((NEVER, 0, np.nan, NEVER, np.nan, NEVER), DOUBT)

Days = NDArray[np.int32]
Window = tuple[Floats, Floats, Days, Days, Floats]
"""One key's closes, returns, days, closing times within each day, and highest close before them."""


@in_place_kernel
def record(
    rows: Ints,
    times: Ints,
    days: Ints,
    values: Floats,
    dated: Flags,
    windows: Window,
    pulses: NDArray[Any],
    doubts: NDArray[Any],
    terms: NDArray[Any],
    all_actions: Floats,
    marks: Codes,
    is_price: bool,
    step_start: int,
    waiting: Flags,
) -> None:
    """Apply ticks in time order, and flag those that must wait for another round.

    A tick waits if it would close a bar whose latest value no monitor has seen yet.
    """
    for tick in range(len(rows)):
        row, time, day, value = rows[tick], times[tick], days[tick], values[tick]
        pulse, doubt = pulses[row], doubts[row]
        closes, bar_days, clocks = windows[0][row], windows[2][row], windows[3][row]
        window = (closes, windows[1][row], bar_days, clocks, windows[4][row])
        if marks[row] & _WAITING:
            waiting[tick] = True
            continue
        if day == NO_SESSION:
            continue
        last_day: Any = np.int64(bar_days[-1])
        actions = all_actions[terms[row].first_action : terms[row].last_action]
        limit = terms[row].max_jump
        if is_price and not limit:
            intraday = not dated[tick] and (day == last_day or is_intraday(pulse))
            limit = INTRADAY_JUMP if intraday else DAILY_JUMP

        if day < last_day or (day == last_day and time < day * DAY + clocks[-1]):
            marks[row] |= _amend(
                window, actions, doubt, time, day, value, is_price, terms[row].max_jump
            )
            continue
        if time == doubt.rejected_time and value == doubt.rejected_value:
            continue
        if day == last_day and time == day * DAY + clocks[-1] and value == closes[-1]:
            continue

        # Values are compared in the last bar's terms, whatever split or dividend lies between.
        comparable = value * divisor(actions, closes[-1], last_day, day)
        if doubt.held_time != NEVER and time >= doubt.held_time:
            ratio = divisor(actions, closes[-1], last_day, doubt.held_day)
            if time > doubt.held_time:
                if confirms(closes[-1], doubt.held_value * ratio, comparable, is_price, limit):
                    marks[row] |= _SEALED | _write(
                        window, doubt.held_time, doubt.held_day, doubt.held_value, ratio
                    )
                    last_day, comparable = doubt.held_day, comparable / ratio
                else:
                    doubt.rejected_time, doubt.rejected_value = doubt.held_time, doubt.held_value
                    doubt.rejected_at = time
            doubt.held_time = NEVER
            marks[row] |= DOUBTED

        if day > last_day and marks[row] & _SEALED:
            marks[row] |= _WAITING
            waiting[tick] = True
            continue
        if time > pulse.heard:
            hear(pulse, time, day, dated[tick])
        if last_day != NO_BAR and is_jump(closes, closes[-1], comparable, is_price, limit):
            if doubt.held_time == NEVER:
                doubt.held_time, doubt.held_day, doubt.held_value = time, day, value
                marks[row] |= DOUBTED
        else:
            ratio = divisor(actions, closes[-1], last_day, day)
            marks[row] |= _write(window, time, day, value, ratio)
            if time >= step_start:
                marks[row] |= _SEALED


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


@in_place_kernel
def _write(window: Window, time: int, day: int, value: float, ratio: float) -> int:
    """Make this the latest value, in the open bar or in a new one."""
    closes, _, days, _, _ = window
    last = len(closes) - 1
    if day == days[last]:
        _set(window, last, time, day, value)
        return CHANGED
    _restate(window, len(closes), ratio)
    _make_room(window, last)
    _set(window, last, time, day, value)
    return CHANGED | REWRITTEN


@in_place_kernel
def _amend(
    window: Window,
    actions: Floats,
    doubt: Any,
    time: int,
    day: int,
    value: float,
    is_price: bool,
    limit: float,
) -> int:
    """Put a late tick or a correction where it belongs, unless the bars round it belie it."""
    closes, _, days, clocks, _ = window
    bar = len(closes) - 1
    while bar >= 0 and days[bar] > day:
        bar -= 1
    if bar < 0:
        return 0
    quoted, after = value, min(bar + 1, len(closes) - 1)
    ratio = divisor(actions, value, day, days[after]) * divisor_of_bar(actions, closes, days, after)
    value /= ratio
    if days[bar] == day:
        closing_time = day * DAY + clocks[bar]
        if time < closing_time or (time == closing_time and _is_same(value, closes[bar])):
            return 0
    limit = limit or (DAILY_JUMP if is_price else 0.0)
    neighbours = 0
    for near in range(max(bar - 1, 0), min(bar + 2, len(closes))):
        if days[near] != NO_BAR and not is_jump(closes, closes[near], value, is_price, limit):
            neighbours += 1
    if not neighbours:
        doubt.rejected_time, doubt.rejected_value = time, quoted
        doubt.rejected_at = np.int64(days[-1]) * DAY + clocks[-1]
        return DOUBTED
    before = bar - 1 if days[bar] == day else bar
    if len(actions) and before >= 0 and days[before] != NO_BAR:
        # A dividend is a share of the close before it, and this tick may now be that close.
        was = divisor_of_bar(actions, closes, days, before)
        now = divisor(actions, closes[before] * was, days[before], day) * ratio
        _restate(window, before + 1, now / was)
    if days[bar] != day:
        _make_room(window, bar)
    _set(window, bar, time, day, value)
    return CHANGED | REWRITTEN


@in_place_kernel
def _is_same(value: float, close: float) -> bool:
    """Allowing for the rounding of restated closes."""
    return abs(value - close) <= 1e-12 * abs(close)


@in_place_kernel
def _restate(window: Window, bars: int, ratio: float) -> None:
    closes, _, _, _, peak = window
    if ratio != 1:
        peak[0] /= ratio
        for bar in range(bars):
            closes[bar] /= ratio


@in_place_kernel
def _make_room(window: Window, place: int) -> None:
    closes, returns, days, clocks, peak = window
    if closes[0] > peak[0]:
        peak[0] = closes[0]
    _shift(closes[: place + 1])
    _shift(returns[: place + 1])
    _shift(days[: place + 1])
    _shift(clocks[: place + 1])


@in_place_kernel
def _shift(values: Floats | Days) -> None:
    for bar in range(len(values) - 1):
        values[bar] = values[bar + 1]


@in_place_kernel
def _set(window: Window, place: int, time: int, day: int, value: float) -> None:
    closes, returns, days, clocks, _ = window
    closes[place], days[place], clocks[place] = value, day, time - day * DAY
    for bar in range(max(place, 1), min(place + 2, len(closes))):
        change = closes[bar] / closes[bar - 1] - 1
        returns[bar] = change if closes[bar - 1] > 0 and math.isfinite(change) else math.nan
