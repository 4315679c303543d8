"""When the silence of a feed with learnt hours becomes too long.

There are two deadlines. The usual one holds on a day like any other. The last one also allows for
whatever could have shut the market, and so holds while nothing shows that it is trading.
"""

from typing import Any

from foreshock.feeds.asset_classes import CRYPTO, FX
from foreshock.feeds.holidays import clocks_may_change, is_holiday, is_holiday_date
from foreshock.feeds.sessions import (
    FIRST_TICK,
    HALF_HOUR,
    LAST_TICK,
    LONGEST_SESSION,
    NIGHT,
    SLOT,
    SLOTS_A_DAY,
    is_known,
    is_open,
    keeps_exchange_hours,
    patience,
    session_length,
    was_lately_shut,
)
from foreshock.kernels import in_place_kernel
from foreshock.times import DAY, HOUR, MINUTE, NEVER

_HORIZON = 14 * SLOTS_A_DAY
_SHORTEST_SESSION = 5 * HOUR
_WEEK, _SATURDAY_NOON = 7 * DAY, 60 * HOUR  # 1970 began on a Thursday.


@in_place_kernel
def _is_round(feed: Any, time: int, unit: int) -> bool:
    """Whether a last tick at this time would suit a close at a multiple of the unit."""
    early = max(LAST_TICK, feed.tick_gap)
    return time % unit <= MINUTE or unit - time % unit <= early


@in_place_kernel
def _first_night(feed: Any, terms: Any, then: int) -> int:
    """Its likely length, if a feed that has had no night yet stops as an exchange would, or 0."""
    slot = (then + FIRST_TICK) // SLOT
    if is_known(feed, slot):
        return 0
    if terms.asset_class in (CRYPTO, FX) or not _is_round(feed, then, HALF_HOUR):
        return 0
    session = session_length(feed, then)
    # A desk that is started in the afternoon has not seen the whole session.
    is_new_york = slot * SLOT % DAY in (20 * HOUR, 21 * HOUR, 22 * HOUR)
    is_close = is_new_york or _SHORTEST_SESSION <= session <= LONGEST_SESSION
    return max(DAY - session, HOUR) if is_close else 0


@in_place_kernel
def _is_close_an_hour_early(feed: Any, terms: Any, then: int) -> bool:
    """As after a change of clocks, until the new hours have been seen twice."""
    if not (clocks_may_change(then) and _is_round(feed, then, SLOT)):
        return False
    slot = (then + FIRST_TICK) // SLOT
    is_edge = was_lately_shut(feed, slot) or not is_open(feed, terms, slot + 4)
    return is_edge and is_open(feed, terms, slot + 3)


@in_place_kernel
def _holidays_from(feed: Any, terms: Any, then: int, has_nights: bool) -> int:
    """Never for a market that never shuts; tomorrow for an exchange that stops at an odd time."""
    saturday = then // _WEEK * _WEEK + _SATURDAY_NOON
    if is_open(feed, terms, saturday // SLOT) and is_open(feed, terms, (saturday + DAY) // SLOT):
        return -NEVER
    return then // DAY * DAY + DAY if has_nights and not _is_round(feed, then, HALF_HOUR) else then


@in_place_kernel
def usual_deadline(feed: Any, terms: Any, then: int) -> tuple[int, int]:
    """When a silence from ``then`` reaches a usual break, and when it is too long for a usual day.

    The first is never later than the second.
    """
    left, shuts = 1.0, then + _HORIZON * SLOT
    for slot in range(then // SLOT, then // SLOT + _HORIZON):
        start = max(slot * SLOT, then)
        if not is_open(feed, terms, slot):
            shuts = min(shuts, start)
            continue
        left, deadline = _spend(feed, terms, start, left)
        if left < 0:
            return min(shuts, deadline), deadline
    return shuts, then + _HORIZON * SLOT


@in_place_kernel
def last_deadline(feed: Any, terms: Any, then: int) -> int:
    """When the silence is too long even for a holiday, an early close or a change of clocks."""
    first_night = _first_night(feed, terms, then)
    has_nights = first_night >= DAY - LONGEST_SESSION or keeps_exchange_hours(feed)
    holidays_from = _holidays_from(feed, terms, then, has_nights)
    is_early = _is_close_an_hour_early(feed, terms, then)
    excused_until = then + HOUR + SLOT if is_early else then
    left, shut_for, opens_by, may_miss_a_day = 1.0, 0, then, not (first_night or is_early)
    for slot in range(then // SLOT, then // SLOT + _HORIZON):
        start = max(slot * SLOT, then)
        if (
            start < excused_until
            or (start - then) % DAY < first_night
            or not is_open(feed, terms, slot)
            or (start >= holidays_from and is_holiday(start))
        ):
            shut_for += SLOT
            continue
        if has_nights and shut_for >= NIGHT and (may_miss_a_day or is_holiday_date(start)):
            may_miss_a_day &= is_holiday_date(start)
            excused_until = start + LONGEST_SESSION
            continue
        if shut_for >= HALF_HOUR:  # A market may open a little late.
            opens_by = start + SLOT + HOUR * clocks_may_change(start)
        shut_for = 0
        if start >= opens_by:
            left, deadline = _spend(feed, terms, start, left)
            if left < 0:
                return deadline
    return then + _HORIZON * SLOT


@in_place_kernel
def _spend(feed: Any, terms: Any, start: int, left: float) -> tuple[float, int]:
    """The share of patience that is left at the end of a slot, and when it would run out."""
    allowed = terms.max_age or patience(feed, start)
    return left - (SLOT - start % SLOT) / allowed, start + int(left * allowed)
