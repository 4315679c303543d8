"""Cutting events into frames, in the same way for a file as for a topic."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from foreshock.arrays import Flags, Ints
from foreshock.desk import Desk
from foreshock.feeds.calendars import QUARTER_HOUR, Calendar, load_calendar
from foreshock.feeds.events import Events, Frame, Record, Ticks
from foreshock.feeds.settings import settings_for
from foreshock.kernels import kernel
from foreshock.times import DAY, LATEST, NEVER


def step_end(time: int, step: int) -> int:
    """The last millisecond of the step that holds this time.

    >>> step_end(1500, 1000)
    1999
    """
    return time - time % step + step - 1


def conflate(ticks: Ticks, step: int) -> Ticks:
    """In time order, each key's last two ticks of each step: its value, and one to confirm it.

    Long steps are cut into quarters of an hour, so that no day loses its close in any time zone.
    Conflating parts and then their join gives the same as conflating the whole, which is why
    results do not depend on how events were batched.

    >>> ticks = Ticks.of([("A", time, float(time), False) for time in (3, 1, 2, 1001)])
    >>> conflate(ticks, 1000).times
    array([   2,    3, 1001])
    """
    return ticks[kept_rows(ticks, step)] if len(ticks) > 1 else ticks


def kept_rows(ticks: Ticks, step: int) -> Ints:
    """The rows that ``conflate`` keeps, in its order."""
    grain = math.gcd(step, QUARTER_HOUR)
    keep, in_order = _last_two(ticks.codes, ticks.times, len(ticks.keys), grain)
    if in_order:
        return keep.nonzero()[0]
    order = np.argsort(ticks.times, kind="stable")
    return order[kept_rows(ticks[order], step)]


@kernel
def _last_two(codes: Ints, times: Ints, keys: int, grain: int) -> tuple[Flags, bool]:
    keep = np.zeros(len(codes), np.bool_)
    kept_time, kept_count = np.full(keys, NEVER), np.zeros(keys, np.int8)
    for tick in range(len(codes) - 1, -1, -1):
        code, time = codes[tick], times[tick]
        if tick and times[tick - 1] > time:
            return keep, False
        if time // grain != kept_time[code] // grain:
            kept_count[code] = 0
        if time != kept_time[code] and kept_count[code] < 2:
            keep[tick], kept_time[code] = True, time
            kept_count[code] += 1
    return keep, True


def place(events: Events, desk: Desk, arrival: int = LATEST) -> Events:
    """Move ticks that have only a date to their market's close.

    A close that arrives earlier on its own day counts from its arrival instead.
    """
    placed = dict(events.ticks)
    for kind, ticks in events.ticks.items():
        tables = getattr(desk, kind)
        if not ticks.dated.any() or not (tables or arrival < LATEST):
            continue
        days, times = ticks.times // DAY, ticks.times.copy()
        followers: dict[Calendar, list[int]] = {}
        for code in np.unique(ticks.codes[ticks.dated]).tolist():
            if exchange := settings_for(ticks.keys[code], tables).calendar:
                followers.setdefault(load_calendar(exchange, None), []).append(code)
        for calendar, codes in followers.items():
            rows = ticks.dated & np.isin(ticks.codes, codes)
            times[rows] = calendar.closing_times(days[rows])
        times[ticks.dated & (days == arrival // DAY) & (times > arrival)] = arrival
        placed[kind] = replace(ticks, times=times)
    return Events(placed, events.records)


def split(events: Events, time: int) -> tuple[Events, Events]:
    """The events up to and including a time, and those after it."""

    def side(later: bool) -> Events:
        ticks = {kind: all_[(all_.times > time) == later] for kind, all_ in events.ticks.items()}
        records = {
            kind: [record for record in all_ if (record.time > time) == later]
            for kind, all_ in events.records.items()
        }
        return Events(
            {kind: some for kind, some in ticks.items() if len(some)},
            {kind: some for kind, some in records.items() if some},
        )

    return side(later=False), side(later=True)


def frames(events: Events, step: int, after: int = NEVER) -> Iterator[Frame]:
    """A frame for each step that has events. Those no later than ``after`` go in the next step."""
    first = after // step + 1
    ticks: dict[int, dict[str, Ticks]] = {}
    for kind, raw in events.ticks.items():
        ordered = conflate(raw, step)
        steps = np.maximum(ordered.times // step, first)
        starts = np.flatnonzero(np.diff(steps, prepend=NEVER)).tolist()
        for start, stop in pairwise([*starts, len(steps)]):
            ticks.setdefault(int(steps[start]), {})[kind] = ordered[start:stop]
    records: dict[int, dict[str, list[Record]]] = {}
    for kind, some in events.records.items():
        for record in some:
            in_step = records.setdefault(max(record.time // step, first), {})
            in_step.setdefault(kind, []).append(record)
    for index in sorted(ticks.keys() | records.keys()):
        yield Frame((index + 1) * step - 1, Events(ticks.get(index, {}), records.get(index, {})))


def stream_frames(chunks: Iterable[Events], desk: Desk) -> Iterator[Frame]:
    """Frames from chunks of history that follow one another in time."""
    pending, done = Events(), NEVER
    for chunk in chunks:
        joined = Events.join([pending, place(chunk, desk)])
        latest = [int(ticks.times.max()) for ticks in chunk.ticks.values() if len(ticks)]
        latest += [record.time for records in chunk.records.values() for record in records]
        if not latest:
            continue
        # A close still to come may be placed earlier in the day that this chunk has reached.
        period = DAY if desk.prices or desk.rates else desk.step
        complete = max(max(latest) // period * period - 1, done)
        thinned = {kind: conflate(ticks, desk.step) for kind, ticks in joined.ticks.items()}
        ready, pending = split(Events(thinned, joined.records), complete)
        for frame in frames(ready, desk.step, done):
            done = frame.time
            yield frame
    yield from frames(pending, desk.step, done)
