"""Whether a silent series is closed or stale.

Silence is measured on two clocks that stop while the market is shut: trading hours for a feed that
ticks through the day, and trading days for every feed. An exchange's timetable drives them if the
desk names one. Otherwise trading hours are those that `sessions` has learnt, and trading days are
weekdays, and weekends too if the series has lately ticked in one.

Both clocks run behind the desk's by the feed's delay, so silence counts from a tick's arrival and a
delayed market opens and shuts late.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Ints
from foreshock.feeds import deadlines, sessions
from foreshock.feeds.calendars import CLOSES, DAYS_BEFORE, HOURS_BEFORE, OPENS, SESSION_DAY
from foreshock.feeds.sessions import LEAST_PATIENCE, is_weekday
from foreshock.feeds.status import CLOSED, LIVE, STALE
from foreshock.kernels import in_place_kernel, kernel
from foreshock.times import DAY, NEVER

INTRADAY_TICKS = 3
"""A feed with this many ticks in one bar ticks through the day."""
_UNKNOWN_HOLIDAYS = 4
_FIRST_BAR_GAP = 23
_WEEKEND_MEMORY = 15

PULSE = np.dtype(
    [
        # Every step reads the first three of every key, so they share a line of the cache.
        ("trusted", "i8"),  # the time of the latest tick that keeps the series fresh
        ("delay", "i8"),  # how far the feed's clock is behind the desk's
        ("ticks", "i8"),
        ("heard", "i8"),  # the time of the latest tick, believed or not
        ("day", "i8"),
        ("ticks_today", "i8"),
        ("ticks_yesterday", "i8"),
        ("tick_gap", "f8"),  # a slowly decaying maximum of the gaps within a day
        ("mean_gap", "f8"),
        ("bar_gap", "f8"),  # a slowly decaying maximum of the trading days between bars
        ("weekend_day", "i8"),
        ("arrived", "i8"),  # the start of the step in which the latest tick became known
        ("first_arrival", "i8"),  # the time of that step's first tick
        # The deadlines of the present silence, kept with all that they were worked out from.
        ("cached_for", "i8", (4,)),
        ("shuts", "i8"),
        ("usual_deadline", "i8"),
        ("last_deadline", "i8"),
        *sessions.FIELDS,
    ]
)
SILENT = np.zeros((), PULSE)
SILENT[["trusted", "heard", "day", "weekend_day", "arrived", "first_arrival"]] = NEVER
SILENT[["cached_for", "next_slot", "resumed", "opened"]] = NEVER
SILENT[["bar_gap", "hours", "usual_deadline"]] = _FIRST_BAR_GAP, sessions.ALL_DAY, -NEVER
TERMS = np.dtype(
    [
        ("max_age", "i8"),
        ("max_jump", "f8"),
        ("asset_class", "i8"),
        ("by_differences", "?"),  # a yield or a spread, which may be at zero or below
        ("first", "i8"),  # its calendar's rows in the joined timetables
        ("last", "i8"),
        ("first_action", "i8"),  # its rows in the joined splits and dividends
        ("last_action", "i8"),
    ]
)
"""A key's settings, zero where unset."""


@in_place_kernel
def is_intraday(feed: Any) -> bool:
    return max(feed.ticks_today, feed.ticks_yesterday) >= INTRADAY_TICKS


@in_place_kernel
def hear(feed: Any, time: int, day: int, dated: bool, step_start: int) -> None:
    """Learn the feed's cadence and delay from a tick, if it is later than any before."""
    if time <= feed.heard:
        return
    _learn_delay(feed, time, step_start)
    if feed.trusted == NEVER:
        feed.trusted = time
    if day > feed.day:
        if feed.ticks:
            gap = max(weekdays_before(day) - weekdays_before(feed.day), 1)
            # One outage must not teach the desk to put up with the next.
            known = feed.bar_gap != _FIRST_BAR_GAP
            feed.bar_gap = _decayed(feed.bar_gap, min(gap, 2 * feed.bar_gap)) if known else gap
        # The last ticks of Friday's session may fall on Saturday, which is no day of trading.
        if is_weekday(feed.day) or feed.ticks_today >= INTRADAY_TICKS:
            feed.ticks_yesterday = feed.ticks_today
        feed.day, feed.ticks_today = day, 0
        if not is_weekday(day):
            feed.weekend_day = day
    if not dated:
        is_same_bar = feed.ticks_today > 0
        gap = time - feed.heard
        if is_same_bar and not feed.tick_gap:
            feed.tick_gap = feed.mean_gap = gap
        if (is_same_bar or is_intraday(feed)) and sessions.learn(feed, feed.heard, time):
            longest = max(2 * feed.tick_gap, LEAST_PATIENCE)
            feed.tick_gap = _decayed(feed.tick_gap, min(gap, longest))
            feed.mean_gap += 0.05 * (min(gap, longest) - feed.mean_gap)
        feed.ticks_today += 1
    feed.heard = time
    feed.ticks += 1


@in_place_kernel
def trust(feed: Any, time: int) -> None:
    feed.trusted = max(feed.trusted, time)


@in_place_kernel
def _learn_delay(feed: Any, time: int, step_start: int) -> None:
    """Ticks over a day old are history and not a delayed feed, unless they come step by step."""
    if feed.arrived != step_start:
        feed.arrived, feed.first_arrival = step_start, time
    delay = max(step_start - time, 0)
    is_history = not feed.ticks or time - feed.first_arrival > DAY // 2
    if time > feed.first_arrival and not feed.delay:
        is_history = True
    feed.delay = 0 if delay > DAY and is_history else delay


@in_place_kernel
def _decayed(longest: float, gap: float) -> float:
    return max(gap, 0.9 * longest + 0.1 * gap)


@in_place_kernel
def weekdays_before(day: int) -> int:
    return (day + 3) // 7 * 5 + min((day + 3) % 7, 5)


@in_place_kernel
def _clocks(feed: Any, timetable: Ints, time: int) -> tuple[int, int, bool]:
    """Trading hours and trading days so far, in milliseconds, and whether the market is open."""
    if len(timetable):
        span = timetable[np.searchsorted(timetable[:, OPENS], time, side="right") - 1]
        hours = span[HOURS_BEFORE] + min(time, span[CLOSES]) - span[OPENS]
        days = span[DAYS_BEFORE] * DAY + min(time - span[SESSION_DAY] * DAY, DAY)
        return hours, days, time < span[CLOSES]
    day, clock = divmod(time, DAY)
    weekends = feed.day - feed.weekend_day < _WEEKEND_MEMORY
    days_before = day if weekends else weekdays_before(day)
    trading = weekends or is_weekday(day)
    days = days_before * DAY + clock * trading
    return days, days, trading


@in_place_kernel
def _is_fresh(feed: Any, terms: Any, now: int) -> bool:
    silence = now - feed.delay - feed.trusted if feed.ticks else 0
    return silence <= min(terms.max_age or LEAST_PATIENCE, LEAST_PATIENCE)


@in_place_kernel
def _cache_deadlines(feed: Any, terms: Any) -> None:
    """They take a walk through the week, and hold for the whole of a silence."""
    inputs, cached = (feed.heard, feed.trusted, terms.max_age, terms.asset_class), feed.cached_for
    if inputs != (cached[0], cached[1], cached[2], cached[3]):
        cached[0], cached[1], cached[2], cached[3] = inputs
        feed.shuts, feed.usual_deadline = deadlines.usual_deadline(feed, terms, feed.trusted)
        feed.last_deadline = deadlines.last_deadline(feed, terms, feed.trusted)


@in_place_kernel
def _status(feed: Any, terms: Any, timetables: Ints, now: int, market_heard: int) -> int:
    """For a key that is not fresh. ``market_heard`` is the latest tick of any key in its market."""
    now, then = now - feed.delay, feed.trusted
    timetable = timetables[terms.first : terms.last]
    if len(timetable) and not timetable[0, OPENS] <= then <= now < timetable[-1, CLOSES]:
        timetable = timetable[:0]
    hours_then, days_then, _ = _clocks(feed, timetable, then)
    hours_now, days_now, is_open = _clocks(feed, timetable, now)
    hours, days = hours_now - hours_then, days_now - days_then
    holidays = 0.5 if len(timetable) else _UNKNOWN_HOLIDAYS
    limit = terms.max_age if terms.max_age >= DAY else (1.5 * feed.bar_gap + holidays) * DAY
    is_overdue = False
    if is_intraday(feed) and not len(timetable):
        _cache_deadlines(feed, terms)
        # It is no holiday if the market is trading, or if this feed sends what is not believed.
        is_trading = max(market_heard, feed.heard) > feed.usual_deadline
        is_overdue = now > (feed.usual_deadline if is_trading else feed.last_deadline)
        is_open = now < feed.shuts
    elif terms.max_age or is_intraday(feed):
        is_overdue = hours > (terms.max_age or sessions.patience(feed, then))
    if days > limit or (is_overdue and terms.max_age < DAY):
        return STALE
    return LIVE if is_open else CLOSED


@kernel
def _markets_heard(feeds: NDArray[Any]) -> Ints:
    """The latest tick in each market, from keys that are well into a session of their own."""
    heard = np.full(sessions.MARKETS, NEVER)
    for row in range(len(feeds)):
        feed = feeds[row]
        if feed.market and sessions.SLOT <= feed.trusted - feed.opened < sessions.LONGEST_SESSION:
            heard[feed.market] = max(heard[feed.market], feed.trusted)
    return heard


@in_place_kernel
def _is_excused(feed: Any, status: int, now: int) -> bool:
    """Whether it is closed only on the guess of a holiday, which other keys may belie."""
    return status == CLOSED and feed.market != 0 and now - feed.delay > feed.usual_deadline


@kernel
def judge(
    feeds: NDArray[Any], terms: NDArray[Any], timetables: Ints, start: int, end: int
) -> Codes:
    """Each key's status at the end of a step. One that ticked in the step is live."""
    statuses = np.full(len(feeds), LIVE, np.int8)
    any_excused = False
    for row in range(len(feeds)):
        feed = feeds[row]
        if feed.trusted + feed.delay < start and not _is_fresh(feed, terms[row], end):
            statuses[row] = _status(feed, terms[row], timetables, end, feed.heard)
            any_excused |= _is_excused(feed, statuses[row], end)
    if any_excused:
        heard = _markets_heard(feeds)
        for row in range(len(feeds)):
            feed = feeds[row]
            if _is_excused(feed, statuses[row], end):
                statuses[row] = _status(feed, terms[row], timetables, end, heard[feed.market])
                if statuses[row] == STALE:  # It stays so, whatever the others do next.
                    feed.last_deadline = feed.usual_deadline
    return statuses
