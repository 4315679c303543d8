"""The entries of a desk's log. The desk's output is a function of them alone."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from foreshock.arrays import Ints
from foreshock.errors import StoredDataError
from foreshock.feeds.events import RECORD_TYPES, Record, Ticks

FORMAT_VERSION = 1

type Source = tuple[str, int]
"""An input topic's identity and one of its partitions."""


@dataclass(frozen=True, slots=True)
class Arrivals:
    """Events of one stream, each with its message's offset and the time at which it counts.

    ``known`` is an event's own time, or a later one if the event came late.
    """

    events: Ticks | Sequence[Record]
    offsets: Ints
    known: Ints

    def __len__(self) -> int:
        return len(self.known)

    def take(self, rows: Ints) -> Self:
        events = self.events
        taken = events[rows] if isinstance(events, Ticks) else [events[i] for i in rows.tolist()]
        return type(self)(taken, self.offsets[rows], self.known[rows])


@dataclass(frozen=True, slots=True)
class Update:
    """All that one source held below the offset ``end``, and after the update before it."""

    source: Source
    follows: int
    """The ``end`` of the writer's previous update, or zero if it has just taken the source."""
    end: int
    latest: int
    """The latest event time in this stretch of the source."""
    arrivals: Mapping[str, Arrivals]


class Heartbeat(msgspec.Struct, frozen=True, tag="heartbeat"):
    """At the wall-clock time ``wall``, each input topic's partitions ended at these offsets."""

    wall: int
    ends: dict[str, list[int]]


type Entry = Update | Heartbeat


def wall_clock() -> int:
    """The time now. What it decides is written to the log before the engine acts on it."""
    return time.time_ns() // 1_000_000


class _StoredArrivals(msgspec.Struct, array_like=True):
    offsets: bytes
    known: bytes
    records: bytes = b""
    keys: list[str] = msgspec.field(default_factory=list)
    columns: list[bytes] = msgspec.field(default_factory=list)


class _StoredUpdate(msgspec.Struct, tag="update"):
    source: Source
    follows: int
    end: int
    latest: int
    arrivals: dict[str, _StoredArrivals]


_TICK_COLUMNS = ("<i8", "<i8", "<f8", "?")
_read_entry = msgspec.msgpack.Decoder(_StoredUpdate | Heartbeat).decode
_RECORD_LISTS: dict[str, Any] = {kind: list[shape] for kind, shape in RECORD_TYPES.items()}  # type: ignore[valid-type]


def encode_entry(entry: Entry) -> bytes:
    """One byte of format version, then MessagePack."""
    stored: object = entry
    if isinstance(entry, Update):
        arrivals = {kind: _store(some) for kind, some in entry.arrivals.items()}
        stored = _StoredUpdate(entry.source, entry.follows, entry.end, entry.latest, arrivals)
    return bytes([FORMAT_VERSION]) + msgspec.msgpack.encode(stored)


def decode_entry(value: bytes | None, place: str) -> Entry:
    if not value or value[0] != FORMAT_VERSION:
        raise StoredDataError(f"{place} was written by another program, or by a newer Foreshock")
    try:
        stored = _read_entry(memoryview(value)[1:])
        if isinstance(stored, Heartbeat):
            return stored
        arrivals = {kind: _load(kind, some) for kind, some in stored.arrivals.items()}
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise StoredDataError(f"{place} is damaged: {error}") from error
    return Update(stored.source, stored.follows, stored.end, stored.latest, arrivals)


def _store(arrivals: Arrivals) -> _StoredArrivals:
    events = arrivals.events
    offsets, known = (_raw(column, "<i8") for column in (arrivals.offsets, arrivals.known))
    if not isinstance(events, Ticks):
        return _StoredArrivals(offsets, known, records=msgspec.json.encode(events))
    used, codes = np.unique(events.codes, return_inverse=True)
    columns = map(
        _raw, (codes, events.times, events.values, events.dated), _TICK_COLUMNS, strict=True
    )
    keys = list(map(events.keys.__getitem__, used.tolist()))
    ranges = [] if events.ranges is None else [_raw(events.ranges, "<f8")]
    return _StoredArrivals(offsets, known, keys=keys, columns=[*columns, *ranges])


def _load(kind: str, stored: _StoredArrivals) -> Arrivals:
    events: Ticks | list[Record]
    if kind in RECORD_TYPES:
        events = msgspec.json.decode(stored.records, type=_RECORD_LISTS[kind])
    else:
        codes, times, values, dated, *more = stored.columns
        columns = map(np.frombuffer, (codes, times, values, dated), _TICK_COLUMNS, strict=True)
        ranges = [np.frombuffer(raw, "<f8").reshape(-1, 2) for raw in more[:1]]
        events = Ticks(stored.keys, *columns, *ranges)
    return Arrivals(
        events, np.frombuffer(stored.offsets, "<i8"), np.frombuffer(stored.known, "<i8")
    )


def _raw(column: np.ndarray, dtype: str) -> bytes:
    return column.astype(dtype, copy=False).tobytes()
