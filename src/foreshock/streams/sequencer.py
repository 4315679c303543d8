"""From a desk's log, in which sources interleave by chance, to frames in event-time order."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.desk import Desk
from foreshock.engine.framing import frames, step_end
from foreshock.feeds.events import Events, Frame, Record, Ticks
from foreshock.streams.log import (
    Arrivals,
    Entry,
    Heartbeat,
    Source,
    Update,
    decode_entry,
    encode_entry,
)
from foreshock.streams.watermark import Watermark
from foreshock.times import NEVER


class _Waiting(NamedTuple):
    earliest: int
    source: Source
    number: int
    kind: str
    arrivals: Arrivals


class Sequencer:
    """Holds events until their slot closes, and drops those that it has seen before."""

    def __init__(self, desk: Desk) -> None:
        self.clock = Watermark()
        self.open_from = NEVER
        """Every slot before this time is closed."""
        self.began_midway = False
        """Whether the log's start was missing, so that a source's first update follows a gap."""
        self.late_events = 0
        self.skipped: list[tuple[Source, range]] = []
        """Offsets that ingest passed over: removed by retention, or skipped by an operator."""
        self._desk = desk
        self._step, self._lateness = int(desk.step), int(desk.lateness)
        self._waiting: list[_Waiting] = []
        self._numbers = count()

    def apply(self, entry: Entry) -> Iterator[Frame]:
        """The frames that this entry completes."""
        if isinstance(entry, Heartbeat):
            self.clock.beat(entry)
        else:
            self._receive(entry)
        return self._close(self.clock.horizon(self._lateness))

    def finish(self) -> Iterator[Frame]:
        """Close every step up to the latest event, without waiting for more."""
        return self._close(step_end(self.clock.latest, self._step) + 1, mark_silence=False)

    def resume_after(self, time: int) -> None:
        """Start where history ended."""
        self.open_from, self.clock.latest = time + 1, time

    def _receive(self, update: Update) -> None:
        progress = self.clock.progress(update.source)
        # An update that follows a refused one is sent again, in order, when its writer restarts.
        follows_gap = update.follows > progress.position
        if follows_gap and not (self.began_midway and progress.position == 0):
            return
        if update.end <= progress.position:
            return
        if update.follows == 0 < progress.position and not update.arrivals:
            self.skipped.append((update.source, range(progress.position, update.end)))
        floor = max(progress.latest - self._lateness, self.open_from)
        for kind, arrivals in update.arrivals.items():
            if arrivals.offsets[0] < progress.position:
                arrivals = arrivals.take(np.flatnonzero(arrivals.offsets >= progress.position))
            if len(arrivals):
                known = np.maximum(arrivals.known, floor)
                late = known // self._step > _times(arrivals.events) // self._step
                self.late_events += int(np.count_nonzero(late))
                self._hold(update.source, next(self._numbers), kind, replace(arrivals, known=known))
        self.clock.advance(update.source, update.end, update.latest)

    def _hold(self, source: Source, number: int, kind: str, arrivals: Arrivals) -> None:
        if not isinstance(arrivals.events, Ticks):
            # Only a tick can be urgent, so records wait for the end of their step.
            arrivals = replace(arrivals, known=step_end(arrivals.known, self._step))
        earliest = int(arrivals.known.min())
        heapq.heappush(self._waiting, _Waiting(earliest, source, number, kind, arrivals))

    def _close(self, horizon: int, mark_silence: bool = True) -> Iterator[Frame]:
        since, until = self.open_from, horizon - horizon % self._desk.slot
        if until <= since or self.clock.latest == NEVER:
            return iter(())
        self.open_from = until
        due: list[_Waiting] = []
        while self._waiting and self._waiting[0].earliest < until:
            waiting = heapq.heappop(self._waiting)
            arrivals, later = waiting.arrivals, waiting.arrivals.known >= until
            if later.any():
                rest = arrivals.take(np.flatnonzero(later))
                self._hold(waiting.source, waiting.number, waiting.kind, rest)
                waiting = waiting._replace(arrivals=arrivals.take(np.flatnonzero(~later)))
            due.append(waiting)
        due.sort(key=attrgetter("source", "number"))
        found = self._frames(due, until - 1)
        reached, whole = found[-1].time if found else since - 1, until - until % self._step
        if mark_silence and reached < whole - 1 and whole - self._step > self.clock.latest:
            found.append(Frame(reached := whole - 1))
        if reached < until - 1:
            found.append(Frame(until - 1, known={}))
        return (replace(frame, skipped=self.clock.skipped_by(frame.time)) for frame in found)

    def _frames(self, due: list[_Waiting], until: int) -> list[Frame]:
        ticks, records, known = {}, {}, {}
        for kind in sorted({waiting.kind for waiting in due}):
            parts: list[Any] = [waiting.arrivals for waiting in due if waiting.kind == kind]
            known[kind] = np.concatenate([part.known for part in parts])
            if isinstance(parts[0].events, Ticks):
                ticks[kind] = Ticks.join([part.events for part in parts])
            else:
                joined = [record for part in parts for record in part.events]
                order = np.argsort(_times(joined), kind="stable")
                records[kind], known[kind] = [joined[row] for row in order], known[kind][order]
        return list(frames(Events(ticks, records), self._desk, known, until)) if due else []

    def snapshot(self) -> Tree:
        in_order = sorted(self._waiting, key=attrgetter("number"))
        held = [encode_entry(Update(w.source, 0, 0, NEVER, {w.kind: w.arrivals})) for w in in_order]
        return {
            "clock": msgspec.to_builtins(self.clock),
            "open_from": self.open_from,
            "began_midway": self.began_midway,
            "waiting": np.frombuffer(msgspec.msgpack.encode(held), np.uint8),
        }

    def restore(self, snapshot: Tree) -> None:
        self.clock = msgspec.convert(snapshot["clock"], Watermark)
        self.open_from, self.began_midway = snapshot["open_from"], snapshot["began_midway"]
        for held in msgspec.msgpack.decode(snapshot["waiting"].tobytes(), type=list[bytes]):
            update = decode_entry(held, "an update in the checkpoint")
            assert isinstance(update, Update)
            for kind, arrivals in update.arrivals.items():
                self._hold(update.source, next(self._numbers), kind, arrivals)


def _times(events: Ticks | Sequence[Record]) -> np.ndarray:
    if isinstance(events, Ticks):
        return events.times
    return np.array([event.time for event in events], np.int64)
