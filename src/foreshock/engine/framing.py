"""Cutting events into frames, in the same way for a file as for a topic."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from foreshock.arrays import Ints
from foreshock.desk import Desk
from foreshock.engine.conflation import final_rows
from foreshock.feeds.calendars import Calendar, load_calendar
from foreshock.feeds.events import Events, Frame, Record
from foreshock.feeds.settings import settings_for
from foreshock.times import DAY, FOREVER, LATEST, NEVER


def step_end[Time: (int, Ints)](time: Time, step: int) -> Time:
    """The last millisecond of the step that holds this time.

    >>> step_end(1500, 1000)
    1999
    """
    return time - time % step + step - 1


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


def split(events: Events, time: int, records_time: int = FOREVER) -> tuple[Events, Events]:
    """The events up to and including a time, and those after it. Records may be cut earlier."""
    records_time = min(time, records_time)

    def side(later: bool) -> Events:
        ticks = {kind: all_[(all_.times > time) == later] for kind, all_ in events.ticks.items()}
        records = {
            kind: [record for record in all_ if (record.time > records_time) == later]
            for kind, all_ in events.records.items()
        }
        return Events(
            {kind: some for kind, some in ticks.items() if len(some)},
            {kind: some for kind, some in records.items() if some},
        )

    return side(later=False), side(later=True)


def times_of(events: Events) -> dict[str, Ints]:
    times = {kind: ticks.times for kind, ticks in events.ticks.items()}
    for kind, records in events.records.items():
        times[kind] = np.array([record.time for record in records], np.int64)
    return times


def frames(
    events: Events,
    desk: Desk,
    known: Mapping[str, Ints] | None = None,
    until: int = FOREVER,
    span: int = 0,
) -> Iterator[Frame]:
    """A frame for each step that has events, or as few as will do for each longer ``span``.

    ``known`` gives the times at which events count, if not their own. ``until`` ends the last frame
    early, at the end of a slot, since the rest of its step is still to come.
    """
    known, step = known or times_of(events), int(desk.step)
    ticks, slots = {}, {}
    for kind, raw in events.ticks.items():
        slot_ends = step_end(known[kind], desk.slot)
        rows = final_rows(raw, desk.slot, slot_ends)
        ticks[kind], slots[kind] = raw[rows], slot_ends[rows]
    records: dict[int, dict[str, list[Record]]] = {}
    for kind, some in events.records.items():
        for record, end in zip(some, step_end(known[kind], step).tolist(), strict=True):
            records.setdefault(end, {}).setdefault(kind, []).append(record)
    ends = set(records)
    for slot_ends in slots.values():
        is_last = np.diff(slot_ends // (span or step), append=FOREVER) != 0
        ends.update(np.minimum(step_end(slot_ends[is_last], step), until).tolist())
    edges = [NEVER, *sorted(ends)]
    cuts = {kind: np.searchsorted(some, edges, "right").tolist() for kind, some in slots.items()}
    for index, end in enumerate(edges[1:]):
        parts = {kind: slice(*cut[index : index + 2]) for kind, cut in cuts.items()}
        parts = {kind: part for kind, part in parts.items() if part.start < part.stop}
        some_ticks = {kind: ticks[kind][part] for kind, part in parts.items()}
        some_slots = {kind: slots[kind][part] for kind, part in parts.items()}
        yield Frame(end, Events(some_ticks, records.get(end, {})), known=some_slots)


def stream_frames(
    chunks: Iterable[Events], desk: Desk, span: int = 0, dated_days: Container[int] | None = None
) -> Iterator[Frame]:
    """Frames from chunks of history that follow one another in time.

    A tick with only a date comes at the end of its day, and is then placed at its market's close.
    So what follows a close waits for that, except on days that are not among ``dated_days``.
    """
    exchanges = {one.calendar for one in (*desk.prices.values(), *desk.rates.values())}
    calendars = [load_calendar(exchange, None) for exchange in exchanges if exchange]
    pending: list[Events] = []
    done = complete = NEVER

    def cut(events: Events, until: int) -> Iterator[Frame]:
        nonlocal done
        known = {kind: np.maximum(times, done + 1) for kind, times in times_of(events).items()}
        for frame in frames(events, desk, known, until, span):
            done = frame.time
            yield frame

    for chunk in filter(len, chunks):
        pending.append(place(chunk, desk))
        latest = max(int(times.max(initial=NEVER)) for times in times_of(chunk).values())
        if dated_days is None or latest // DAY in dated_days:
            day = np.array([latest // DAY])
            latest = min([latest, *(int(one.closing_times(day)[0]) for one in calendars)])
        if latest - latest % desk.slot - 1 > complete:
            complete = latest - latest % desk.slot - 1
            ready, rest = split(Events.join(pending), complete, latest - latest % desk.step - 1)
            pending = [rest]
            yield from cut(ready, complete)
    yield from cut(Events.join(pending), FOREVER)
