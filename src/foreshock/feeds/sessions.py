"""A feed's trading hours, learnt from its ticks, and its usual gaps at each time of day.

Time is cut into slots of a quarter of an hour. Each slot of the day, and each slot of the week, has
a level that rises when the feed trades through it and falls when the feed breaks. A slot is open if
both of its levels are high: the day's learn nights and daily breaks, and the week's learn weekends.
"""

from typing import Any

import numpy as np

from foreshock.feeds.asset_classes import CRYPTO
from foreshock.feeds.holidays import is_holiday
from foreshock.kernels import in_place_kernel
from foreshock.times import DAY, HOUR, MINUTE, NEVER

SLOT = 15 * MINUTE
HALF_HOUR = 2 * SLOT
LEAST_PATIENCE = 5 * MINUTE
ALL_DAY = 2**48 - 1
MARKETS = 48 * 48 + 1
LONGEST_SESSION = 18 * HOUR
NIGHT = 4 * HOUR
"""A break at least this long ends a session."""
LAST_TICK, FIRST_TICK = 2 * MINUTE, 5 * MINUTE
"""How far inside a session its last and first ticks may fall."""
SLOTS_A_DAY, _SLOTS_A_WEEK = DAY // SLOT, 7 * DAY // SLOT
# One outage leaves a slot open, and two in a row shut it.
_UNSEEN, _LOWEST, _OPEN, _HIGHEST = 0, 1, 3, 4
_FRIDAY_EVENING = 4 * DAY + 21 * HOUR
_LONGEST_WEEKEND = 5 * DAY
_MISSED_TICKS, _SPREADS = 2.5, 2
_LONGEST_GAP, _MOST_PATIENCE, _MOST_MEAN_GAPS = 25 * MINUTE, 55 * MINUTE, 10
_DAILY_DECAY = 0.95

FIELDS = [
    ("next_slot", "i8"),  # the first slot that has not been learnt from
    ("resumed", "i8"),  # the first tick after the latest break
    ("opened", "i8"),  # the first tick after the latest night
    ("market", "i8"),  # the half hours at which that night began and ended, or zero
    # What release 0.1.0 had learnt, a bit for each half hour. It stands in for slots not yet seen.
    ("hours", "i8"),
    ("hours_today", "i8"),
    ("gaps", "f4", (24,)),  # for each hour of the day, a decaying maximum of the gaps in it
    ("day_levels", "u1", (SLOTS_A_DAY,)),
    ("week_levels", "u1", (_SLOTS_A_WEEK,)),
]


@in_place_kernel
def is_weekday(day: int) -> bool:
    return (day + 3) % 7 < 5


@in_place_kernel
def patience(feed: Any, time: int) -> float:
    """How long the feed may be silent at this time of day, if its market is open.

    A regular feed may miss one tick. An irregular one gets more, as its longest gap is less sure.
    """
    longest = max(feed.gaps[time // HOUR % 24], feed.tick_gap)
    spread = max(longest - feed.mean_gap, 0)
    most = max(_MOST_PATIENCE, _MOST_MEAN_GAPS * feed.mean_gap) if feed.mean_gap else np.inf
    return min(max(LEAST_PATIENCE, _MISSED_TICKS * longest + _SPREADS * spread), most)


@in_place_kernel
def learn(feed: Any, then: int, now: int) -> bool:
    """Learn from the silence between two ticks. Returns whether it was a gap, and not a break."""
    gap = now - then
    if now // SLOT == feed.next_slot and (gap <= LAST_TICK or gap <= feed.gaps[now // HOUR % 24]):
        return True
    return _learn_slots(feed, then, now)


@in_place_kernel
def _learn_slots(feed: Any, then: int, now: int) -> bool:
    if feed.next_slot == NEVER:
        feed.next_slot, feed.resumed, feed.opened = then // SLOT, then, then
    if then // SLOT > feed.next_slot:  # That tick had a date alone, which is no time of trading.
        then = feed.next_slot * SLOT
    gap, allowed = now - then, patience(feed, then)
    # Or a daily break that was once put up with would never be learnt.
    is_break = gap > min(allowed, max(_LONGEST_GAP, _MOST_MEAN_GAPS * feed.mean_gap))
    is_gap = not is_break
    if gap > _LONGEST_WEEKEND:
        feed.next_slot = now // SLOT
    elif is_break:
        _learn_trading(feed, (then + LAST_TICK) // SLOT)
        was_open = _learn_break(feed, then, now)
        # A daily break says nothing about gaps, but a feed that mostly pauses is merely thin.
        is_gap = gap < NIGHT and (was_open or then - feed.resumed < gap)
    _learn_trading(feed, now // SLOT)
    if is_gap:
        # One outage must not teach the desk to put up with the next.
        learnt = min(gap, allowed)
        for hour in range(then // HOUR, (then + int(learnt)) // HOUR + 1):
            feed.gaps[hour % 24] = max(feed.gaps[hour % 24], learnt)
    if is_break:
        feed.resumed = now
        if gap >= NIGHT:
            feed.opened = now
            feed.market = 1 + (then + SLOT) // HALF_HOUR % 48 * 48 + now // HALF_HOUR % 48
    return is_gap


@in_place_kernel
def _learn_trading(feed: Any, until: int) -> None:
    for slot in range(feed.next_slot, until):
        of_day, of_week = slot % SLOTS_A_DAY, slot % _SLOTS_A_WEEK
        feed.day_levels[of_day] = _raised(feed.day_levels[of_day])
        feed.week_levels[of_week] = _raised(feed.week_levels[of_week])
        if slot % 4 == 0:
            feed.gaps[of_day // 4] *= _DAILY_DECAY
    feed.next_slot = max(feed.next_slot, until)


@in_place_kernel
def _learn_break(feed: Any, then: int, now: int) -> bool:
    """Returns whether any of it was in trading hours."""
    until = -((FIRST_TICK - now) // SLOT)
    was_open = until <= feed.next_slot
    for slot in range(feed.next_slot, until):
        of_day, of_week, day = slot % SLOTS_A_DAY, slot % _SLOTS_A_WEEK, slot // SLOTS_A_DAY
        if is_holiday(slot * SLOT) and feed.day_levels[of_day] != _UNSEEN:
            continue
        by_day = _is_open_by_day(feed, slot)
        was_open |= by_day and _is_open_by_week(feed, slot, False)
        # Nights are left to the day's levels, which follow a change of clocks much sooner.
        if by_day or not is_weekday(day):
            first = _OPEN if _is_working_week(slot) else _LOWEST
            feed.week_levels[of_week] = _lowered(feed.week_levels[of_week], first)
        if is_weekday(day) and day in (then // DAY, now // DAY):
            feed.day_levels[of_day] = _lowered(feed.day_levels[of_day], _OPEN - 1)
    feed.next_slot = max(feed.next_slot, until)
    return was_open


@in_place_kernel
def _raised(level: int) -> int:
    return _HIGHEST if level == _UNSEEN else min(level + 1, _HIGHEST)


@in_place_kernel
def _lowered(level: int, first: int) -> int:
    return first if level == _UNSEEN else max(level - 1, _LOWEST)


@in_place_kernel
def _is_working_week(slot: int) -> bool:
    return (slot * SLOT + 3 * DAY) % (7 * DAY) < _FRIDAY_EVENING


@in_place_kernel
def _is_open_by_day(feed: Any, slot: int) -> bool:
    level = feed.day_levels[slot % SLOTS_A_DAY]
    if level == _UNSEEN:
        return feed.hours >> slot // 2 % 48 & 1 == 1
    return level >= _OPEN


@in_place_kernel
def _is_open_by_week(feed: Any, slot: int, at_weekends: bool) -> bool:
    level = feed.week_levels[slot % _SLOTS_A_WEEK]
    if level == _UNSEEN:
        return at_weekends or _is_working_week(slot)
    return level >= _OPEN


@in_place_kernel
def is_open(feed: Any, terms: Any, slot: int) -> bool:
    """A weekend not yet seen is open for crypto, and on a day that the feed is trading through."""
    day = slot // SLOTS_A_DAY
    is_trading = day == feed.heard // DAY and feed.heard - feed.resumed >= HOUR
    at_weekends = terms.asset_class == CRYPTO or (is_trading and not is_weekday(day))
    return _is_open_by_day(feed, slot) and _is_open_by_week(feed, slot, at_weekends)


@in_place_kernel
def keeps_exchange_hours(feed: Any) -> bool:
    """Whether it keeps an exchange's hours, and does not trade round the clock."""
    slots = 0
    for slot in range(SLOTS_A_DAY):
        slots += _is_open_by_day(feed, slot)
    return slots * SLOT <= LONGEST_SESSION


@in_place_kernel
def is_known(feed: Any, slot: int) -> bool:
    return bool(feed.day_levels[slot % SLOTS_A_DAY] != _UNSEEN or feed.hours != ALL_DAY)


@in_place_kernel
def was_lately_shut(feed: Any, slot: int) -> bool:
    return bool(_UNSEEN < feed.day_levels[slot % SLOTS_A_DAY] < _HIGHEST)


@in_place_kernel
def session_length(feed: Any, until: int) -> int:
    if feed.opened != NEVER:
        return int(until - feed.opened)
    length = 0
    for half_hour in range(48):
        length += (feed.hours_today >> half_hour & 1) * HALF_HOUR
    return length
