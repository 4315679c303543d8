"""Whether a silent series is closed or stale.

Silence is measured on two clocks that stop while the market is shut: trading hours for a feed that
ticks through the day, and trading days for every feed. An exchange's timetable drives them if the
desk names one. Otherwise the market is taken to trade on weekdays, in the half hours in which the
series ticked on its previous day, and at weekends too if it has lately done so.

Both clocks run behind the desk's by the feed's delay, so silence counts from a tick's arrival and a
delayed market opens and shuts late.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Ints
from foreshock.feeds.calendars import CLOSES, DAYS_BEFORE, HOURS_BEFORE, OPENS, SESSION_DAY
from foreshock.feeds.status import CLOSED, LIVE, STALE
from foreshock.kernels import in_place_kernel, kernel
from foreshock.times import DAY, HOUR, MINUTE, NEVER

HALF_HOUR = 30 * MINUTE
ALL_DAY = 2**48 - 1
LEAST_PATIENCE = 5 * MINUTE
INTRADAY_TICKS = 3
"""A feed with this many ticks in one bar ticks through the day."""
_MISSED_TICKS = 5
_UNKNOWN_HOLIDAYS = 4
_FIRST_BAR_GAP = 23
_WEEKEND_MEMORY = 15
_SHORTEST_SESSION, _LONGEST_SESSION = 6 * HOUR, 16 * HOUR

PULSE = np.dtype(
    [
        ("heard", "i8"),  # the time of the latest tick, believed or not
        ("day", "i8"),
        ("ticks", "i8"),
        ("ticks_today", "i8"),
        ("ticks_yesterday", "i8"),
        ("tick_gap", "f8"),  # a slowly decaying maximum of the gaps within a day
        ("bar_gap", "f8"),  # the same for the trading days between bars
        ("hours_today", "i8"),  # one bit for each half hour of UTC that had a tick
        ("hours", "i8"),  # the half hours in which it is expected to tick
        ("weekend_day", "i8"),
        ("trusted", "i8"),  # the time of the latest tick that keeps the series fresh
        ("delay", "i8"),  # how far the feed's clock is behind the desk's
        ("arrived", "i8"),  # the start of the step in which the latest tick became known
        ("first_arrival", "i8"),  # the time of that step's first tick
    ]
)
SILENT = np.array(
    (NEVER, NEVER, 0, 0, 0, 0.0, _FIRST_BAR_GAP, 0, ALL_DAY, NEVER, NEVER, 0, NEVER, NEVER), PULSE
)
TERMS = np.dtype(
    [
        ("max_age", "i8"),
        ("max_jump", "f8"),
        ("asset_class", "i8"),
        ("first", "i8"),  # its calendar's rows in the joined timetables
        ("last", "i8"),
        ("first_action", "i8"),  # its rows in the joined splits and dividends
        ("last_action", "i8"),
    ]
)
"""A key's settings, zero where unset."""


@in_place_kernel
def is_intraday(pulse: Any) -> bool:
    return max(pulse.ticks_today, pulse.ticks_yesterday) >= INTRADAY_TICKS


@in_place_kernel
def hear(pulse: Any, time: int, day: int, dated: bool, step_start: int) -> None:
    """Learn the feed's cadence and delay from a tick, if it is later than any before."""
    if time <= pulse.heard:
        return
    _learn_delay(pulse, time, step_start)
    if pulse.trusted == NEVER:
        pulse.trusted = time
    if day > pulse.day:
        if pulse.ticks:
            gap = max(weekdays_before(day) - weekdays_before(pulse.day), 1)
            # One outage must not teach the desk to put up with the next.
            known = pulse.bar_gap != _FIRST_BAR_GAP
            pulse.bar_gap = _decayed(pulse.bar_gap, min(gap, 2 * pulse.bar_gap)) if known else gap
            known = pulse.ticks_today >= INTRADAY_TICKS
            pulse.hours = _inner_hours(pulse.hours_today) if known else ALL_DAY
        pulse.day, pulse.ticks_yesterday = day, pulse.ticks_today
        pulse.ticks_today = pulse.hours_today = 0
        if not _is_weekday(day):
            pulse.weekend_day = day
    elif not dated:
        gap = time - pulse.heard
        longest = max(2 * pulse.tick_gap, LEAST_PATIENCE) if pulse.tick_gap else gap
        pulse.tick_gap = _decayed(pulse.tick_gap, min(gap, longest))
    pulse.heard = time
    pulse.ticks += 1
    if not dated:
        pulse.ticks_today += 1
        pulse.hours_today |= 1 << time % DAY // HALF_HOUR


@in_place_kernel
def trust(pulse: Any, time: int) -> None:
    pulse.trusted = max(pulse.trusted, time)


@in_place_kernel
def _learn_delay(pulse: Any, time: int, step_start: int) -> None:
    """Ticks over a day old are history and not a delayed feed, unless they come step by step."""
    if pulse.arrived != step_start:
        pulse.arrived, pulse.first_arrival = step_start, time
    delay = max(step_start - time, 0)
    is_history = not pulse.ticks or time - pulse.first_arrival > DAY // 2
    if time > pulse.first_arrival and not pulse.delay:
        is_history = True
    pulse.delay = 0 if delay > DAY and is_history else delay


@in_place_kernel
def _inner_hours(hours: int) -> int:
    """Less the first and last half hours, which are only partly traded."""
    return hours & (hours << 1 | hours >> 47) & (hours >> 1 | (hours & 1) << 47)


@in_place_kernel
def _expected_hours(pulse: Any) -> int:
    """On its first day, a feed that ends a long session on the half hour is taken to have shut."""
    if pulse.ticks_yesterday >= INTRADAY_TICKS:
        return pulse.hours
    traded = 0
    for slot in range(48):
        traded += pulse.hours_today >> slot & 1
    past = pulse.heard % HALF_HOUR
    on_the_half_hour = past < MINUTE or HALF_HOUR - past <= max(MINUTE, _patience(pulse))
    has_shut = on_the_half_hour and _SHORTEST_SESSION <= traded * HALF_HOUR <= _LONGEST_SESSION
    return _inner_hours(pulse.hours_today) if has_shut else ALL_DAY


@in_place_kernel
def _patience(pulse: Any) -> float:
    return _MISSED_TICKS * pulse.tick_gap


@in_place_kernel
def _decayed(longest: float, gap: float) -> float:
    return max(gap, 0.9 * longest + 0.1 * gap)


@in_place_kernel
def _is_weekday(day: int) -> bool:
    return (day + 3) % 7 < 5


@in_place_kernel
def weekdays_before(day: int) -> int:
    return (day + 3) // 7 * 5 + min((day + 3) % 7, 5)


@in_place_kernel
def _clocks(pulse: Any, timetable: Ints, time: int) -> tuple[int, int, bool]:
    """Trading hours and trading days so far, in milliseconds, and whether the market is open."""
    if len(timetable):
        span = timetable[np.searchsorted(timetable[:, OPENS], time, side="right") - 1]
        hours = span[HOURS_BEFORE] + min(time, span[CLOSES]) - span[OPENS]
        days = span[DAYS_BEFORE] * DAY + min(time - span[SESSION_DAY] * DAY, DAY)
        return hours, days, time < span[CLOSES]
    day, clock = divmod(time, DAY)
    weekends = pulse.day - pulse.weekend_day < _WEEKEND_MEMORY
    days_before = day if weekends else weekdays_before(day)
    trading = weekends or _is_weekday(day)
    clock *= trading
    expected = _expected_hours(pulse) if is_intraday(pulse) else 0
    if not expected:
        return days_before * DAY + clock, days_before * DAY + clock, trading
    hours = 0
    for slot in range(48):
        if expected >> slot & 1:
            hours += days_before * HALF_HOUR + min(max(clock - slot * HALF_HOUR, 0), HALF_HOUR)
    return hours, days_before * DAY + clock, trading and expected >> clock // HALF_HOUR & 1 == 1


@in_place_kernel
def _status(pulse: Any, terms: Any, timetables: Ints, now: int) -> int:
    now, then = now - pulse.delay, pulse.trusted
    if not pulse.ticks or now - then <= min(terms.max_age or LEAST_PATIENCE, LEAST_PATIENCE):
        return LIVE
    timetable = timetables[terms.first : terms.last]
    if len(timetable) and not timetable[0, OPENS] <= then <= now < timetable[-1, CLOSES]:
        timetable = timetable[:0]
    hours_then, days_then, _ = _clocks(pulse, timetable, then)
    hours_now, days_now, is_open = _clocks(pulse, timetable, now)
    hours, days = hours_now - hours_then, days_now - days_then
    if terms.max_age >= DAY:
        stale = days > terms.max_age
    else:
        holidays = 0.5 if len(timetable) else _UNKNOWN_HOLIDAYS
        stale = days > (1.5 * pulse.bar_gap + holidays) * DAY
        if terms.max_age:
            stale |= hours > terms.max_age
        elif is_intraday(pulse) and (len(timetable) or pulse.hours):
            stale |= hours > max(LEAST_PATIENCE, _patience(pulse))
    return STALE if stale else LIVE if is_open else CLOSED


@kernel
def judge(
    pulses: NDArray[Any], terms: NDArray[Any], timetables: Ints, start: int, end: int
) -> Codes:
    """Each key's status at the end of a step. One that ticked in the step is live."""
    statuses = np.full(len(pulses), LIVE, np.int8)
    for row in range(len(pulses)):
        if pulses[row].trusted + pulses[row].delay < start:
            statuses[row] = _status(pulses[row], terms[row], timetables, end)
    return statuses


@kernel
def lapses(
    pulses: NDArray[Any],
    terms: NDArray[Any],
    timetables: Ints,
    statuses: Codes,
    after: int,
    until: int,
) -> Ints:
    """The moments at which keys turn stale, if nothing is heard from ``after`` to ``until``."""
    moments = np.empty(len(pulses), np.int64)
    found = 0
    for row in range(len(pulses)):
        if statuses[row] == STALE or _status(pulses[row], terms[row], timetables, until) != STALE:
            continue
        fresh, stale = after, until
        while stale - fresh > 1:
            middle = (fresh + stale) // 2
            if _status(pulses[row], terms[row], timetables, middle) == STALE:
                stale = middle
            else:
                fresh = middle
        moments[found] = stale
        found += 1
    return moments[:found]
