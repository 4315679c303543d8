"""When a desk is scored. Between those moments, ticks are taken in by one compiled loop.

Time is cut into steps, and steps into slots of at most a quarter of a second. A desk is scored and
its rules are judged at the end of a step, and at the end of any slot that holds an urgent tick.

A step is quiet if it holds only small moves within open bars, on a desk where nothing needs every
step. Its rules wait, for two hours at most, so a replay need not score it at all. Which steps
are quiet depends on the events alone, so a live desk judges its rules at the same moments.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Ints
from foreshock.feeds.bars import UNMAPPED, Feed, record, show_overdue
from foreshock.feeds.freshness import judge
from foreshock.feeds.marks import CHANGED, DEFERRED, DOUBTED, NOTABLE, REWRITTEN, URGENT, Marks
from foreshock.feeds.sessions import LEAST_PATIENCE
from foreshock.feeds.status import STALE
from foreshock.kernels import in_place_kernel, kernel
from foreshock.times import FOREVER, HOUR, NEVER

LONGEST_DEFERRAL = 2 * HOUR

DONE, ADMIT, SHOW, JUDGE = range(4)
"""What is due: nothing; rows for new keys; the scores of a quiet step; scores and rules."""

SCHEDULE = np.dtype(
    [
        ("now", "i8"),  # how far the desk has got
        ("judged", "i8"),  # when its rules were last judged
        ("open", "i8"),  # the end of a step that has had ticks and is not yet over
        ("notable", "?"),  # whether that step holds more than small moves
        ("quiet", "i8"),  # the end of the latest quiet step, while the rules have yet to meet it
        ("confirm_by", "i8"),  # when the next held jump stops waiting for a second tick
        ("urgent_size", "f8"),  # the least size of move that is judged at once
    ]
)

type Feeds = tuple[Feed, Feed]


def new_schedule(time: int = NEVER) -> NDArray[Any]:
    return np.array([(time, time, NEVER, False, NEVER, FOREVER, np.inf)], SCHEDULE)


@in_place_kernel
def begin_judging(feeds: Feeds, schedules: NDArray[Any], time: int) -> int:
    """Note that the rules now meet all that has been taken in. Returns when they last did."""
    schedule = schedules[0]
    before, schedule.now, schedule.judged = schedule.judged, time, time
    schedule.open, schedule.notable, schedule.quiet = NEVER, False, NEVER
    if schedule.confirm_by <= time:
        schedule.confirm_by = _show_overdue(feeds, time)
    return before


@in_place_kernel
def period_end(time: int, period: int) -> int:
    return time - time % period + period - 1


@in_place_kernel
def deferred_until(quiet: int, step: int) -> int:
    """When the rules meet a quiet step if no tick follows it."""
    if quiet == NEVER:
        return FOREVER
    return period_end(min(period_end(quiet, LONGEST_DEFERRAL), quiet + LEAST_PATIENCE + 1), step)


@in_place_kernel
def advance(
    feeds: Feeds,
    schedules: NDArray[Any],
    step: int,
    slot: int,
    until: int,
    may_defer: bool,
    shown_every: int,
) -> int:
    """Take in ticks up to the next moment at which something is due, or else up to ``until``.

    Returns what is due, and leaves the moment in the schedule's ``now``.
    """
    schedule = schedules[0]
    while True:
        upcoming = min(_upcoming(feeds[0]), _upcoming(feeds[1]))
        reach, due = min(upcoming - 1, until), period_end(schedule.confirm_by, slot)
        if schedule.open == NEVER:
            lapse = _first_lapse(feeds, schedule.now, reach, step)
            due = min(due, lapse, deferred_until(schedule.quiet, step))
        if NEVER < schedule.open <= min(reach, due):
            end, schedule.now, schedule.open = schedule.open, schedule.open, NEVER
            # The step in which such a period ends may follow one that had no tick.
            since = end if schedule.quiet == NEVER else schedule.quiet
            is_due = end == due or period_end(since, LONGEST_DEFERRAL) < end + step
            if is_due or schedule.notable or not (may_defer and _defer(feeds, end, step)):
                return JUDGE
            schedule.quiet = end
            if period_end(end, shown_every) < end + step:
                return SHOW
        elif due <= reach:
            schedule.now = due
            return JUDGE
        elif upcoming > until:
            schedule.now = until
            return DONE
        elif _has_new_keys(feeds[0], upcoming) or _has_new_keys(feeds[1], upcoming):
            # Monitors must first meet a new key when rules do, even if its tick is left out.
            schedule.now, schedule.notable = upcoming, True
            return ADMIT
        else:
            schedule.now, schedule.open, marks = upcoming, period_end(upcoming, step), 0
            for feed in feeds:
                if _upcoming(feed) == upcoming:
                    marks |= record(feed, upcoming, schedule.open - step + 1, schedule.urgent_size)
            schedule.notable |= marks & (NOTABLE | REWRITTEN | DOUBTED) != 0
            if marks & DOUBTED:
                schedule.confirm_by = _show_overdue(feeds, NEVER)
            if marks & URGENT:
                return JUDGE


@in_place_kernel
def _upcoming(feed: Feed) -> int:
    known, place = feed.batch.known, feed.batch.cursor[0]
    return known[place] if place < len(known) else FOREVER


@in_place_kernel
def _has_new_keys(feed: Feed, moment: int) -> bool:
    batch = feed.batch
    for place in range(batch.cursor[0], len(batch.known)):
        if batch.known[place] > moment:
            break
        if batch.rows[batch.codes[place]] == UNMAPPED:
            return True
    return False


@in_place_kernel
def _show_overdue(feeds: Feeds, now: int) -> int:
    return min(show_overdue(feeds[0], now), show_overdue(feeds[1], now))


@in_place_kernel
def _first_lapse(feeds: Feeds, after: int, until: int, step: int) -> int:
    """The end of the first step of a silence in which a key turns stale."""
    fresh, stale = period_end(after + 1, step) - step, period_end(until + 1, step) - step
    if after == NEVER or stale <= fresh or not _changes(feeds, stale, step, 0):
        return FOREVER
    # Many keys often lapse in turn, so the search starts near.
    stride = step
    while stale - fresh > step:
        middle = fresh + min(stride, (stale - fresh) // step // 2 * step)
        if _changes(feeds, middle, step, 0):
            stale = middle
        else:
            fresh, stride = middle, 2 * stride
    return stale


@in_place_kernel
def _defer(feeds: Feeds, end: int, step: int) -> bool:
    """Let the rules wait, unless a key that they have yet to meet would no longer be live."""
    if _changes(feeds, end, step, CHANGED):
        return False
    for feed in feeds:
        for row in range(len(feed.marks)):
            feed.marks[row] |= DEFERRED * (feed.marks[row] & CHANGED)
    return True


@in_place_kernel
def _changes(feeds: Feeds, end: int, step: int, watched: int) -> bool:
    """Whether in this step a key turns stale, or one with a ``watched`` mark changes its status."""
    for feed in feeds:
        clocks = feed.pulses, feed.terms, feed.timetables
        if len(feed.status) and _differ(*clocks, feed.status, feed.marks, end, step, watched):
            return True
    return False


@kernel
def _differ(
    pulses: NDArray[Any],
    terms: NDArray[Any],
    timetables: Ints,
    statuses: Codes,
    marks: Marks,
    end: int,
    step: int,
    watched: int,
) -> bool:
    for row, status in enumerate(judge(pulses, terms, timetables, end - step + 1, end)):
        if status != statuses[row] and (status == STALE or marks[row] & watched):
            return True
    return False
