"""Events as producers send them: JSON, one object or an array of them to a message."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.errors import InputError
from foreshock.feeds.events import (
    RANGE_FIELDS,
    RECORD_TYPES,
    TICK_FIELDS,
    Key,
    Number,
    Record,
    Ticks,
)
from foreshock.streams.timestamps import factorise, read_times
from foreshock.times import DAY, HOUR, Epochs, format_time, parse_time

MAX_MESSAGE_BYTES = 2**20
MAX_EVENTS_PER_MESSAGE = 50_000
MAX_ARGUMENT_DEPTH = 32

Time = Annotated[
    int | float | str,
    msgspec.Meta(
        description="ISO 8601, or epoch seconds, milliseconds, microseconds or nanoseconds. "
        "A date alone is that day's close."
    ),
]
_Extreme = Annotated[
    Number | None,
    msgspec.Meta(description="Of the bar that this event closes. Send both, or neither."),
]

# A schema registry's serialiser writes a magic byte and the schema's id (0) or GUID (1) first.
_REGISTRY_FRAME_BYTES = {0: 5, 1: 17}
# A date begins up to 14 hours before it does in UTC.
_DATE_LEAD = DAY + 14 * HOUR
_UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)
_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


@dataclass(frozen=True, slots=True)
class Messages:
    """Messages of one partition, in order. A value of None is a tombstone."""

    offsets: Ints
    values: list[bytes | None]

    @classmethod
    def of(cls, values: Iterable[bytes | None]) -> Self:
        """Numbered from zero."""
        listed = list(values)
        return cls(np.arange(len(listed)), listed)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.offsets[rows], self.values[rows])

    def since(self, offset: int) -> Self:
        return self[int(np.searchsorted(self.offsets, offset)) :]


@dataclass(frozen=True, slots=True)
class Rejection:
    """A message, or the element of an array at ``index``, that could not be used."""

    offset: int
    index: int | None
    reason: str
    payload: bytes


@dataclass(frozen=True, slots=True)
class Decoded:
    events: Ticks | Sequence[Record]
    offsets: Ints
    """The offset of each event's message."""
    rejections: list[Rejection]


def wire_type(kind: str, renamed: Mapping[str, str]) -> type[msgspec.Struct]:
    """The shape of one event of a stream, under the producer's field names."""
    fields: list[Any]
    if kind in TICK_FIELDS:
        key, value = TICK_FIELDS[kind]
        fields = [(key, Key), ("time", Time), (value, Number)]
        fields += [(name, _Extreme, None) for name in RANGE_FIELDS]
    else:
        fields = [
            (field.name, Time if field.name == "time" else field.type, _default_of(field))
            for field in msgspec.structs.fields(RECORD_TYPES[kind])
        ]
    return msgspec.defstruct(kind, fields, rename=dict(renamed), gc=False, omit_defaults=True)


def message_type(kind: str, renamed: Mapping[str, str]) -> Any:
    shape: Any = wire_type(kind, renamed)
    return shape | list[shape]


def _default_of(field: msgspec.structs.FieldInfo) -> Any:
    if field.default_factory is msgspec.NODEFAULT:
        return field.default
    return msgspec.field(default_factory=field.default_factory)


class Decoder:
    """Reads one stream's messages. Nothing that a producer sends makes it raise."""

    def __init__(self, kind: str, renamed: Mapping[str, str]) -> None:
        self._kind = kind
        self._epochs = Epochs()
        self._read_message = msgspec.json.Decoder(message_type(kind, renamed)).decode
        self._read_event = msgspec.json.Decoder(wire_type(kind, renamed)).decode

    def decode(self, messages: Messages, not_after: int) -> Decoded:
        """The messages' events in order, less the unusable and those later than ``not_after``."""
        rejections: list[Rejection] = []
        self._epochs.now = not_after
        events = self._read(messages, not_after, rejections)
        origins = messages.offsets
        if list in set(map(type, events)):
            arrays = [each if type(each) is list else [each] for each in events]
            origins = np.repeat(origins, list(map(len, arrays)))
            events = list(chain.from_iterable(arrays))

        stamps = list(map(attrgetter("time"), events))
        times, dated = read_times(stamps, self._epochs)
        if (times > not_after + _DATE_LEAD).any():
            # A later count may have shown the unit, and each must read as it will when sifted.
            times, dated = read_times(stamps, self._epochs)
        usable = times - dated * _DATE_LEAD <= not_after
        if self._kind == "commands":
            usable &= np.array([_is_shallow(event.arguments) for event in events], np.bool_)
        if not usable.all():
            for row in np.flatnonzero(np.isin(messages.offsets, origins[~usable])).tolist():
                self._sift(messages, row, not_after, rejections)
            events = [event for event, keep in zip(events, usable, strict=True) if keep]
            times, dated, origins = times[usable], dated[usable], origins[usable]
        return Decoded(self._assemble(events, times, dated), origins, rejections)

    def _read(self, messages: Messages, not_after: int, rejections: list[Rejection]) -> list[Any]:
        """An event, or a list of them, for each message. Good messages never leave C code."""
        values: list[Any] = messages.values
        is_framed = bool(values and values[0] and values[0][0] in _REGISTRY_FRAME_BYTES)
        if is_framed or max(map(len, filter(None, values)), default=0) > MAX_MESSAGE_BYTES:
            values = [_unframed(v) if v and len(v) <= MAX_MESSAGE_BYTES else None for v in values]
        found: list[Any] = []
        results = map(self._read_message, values)
        while len(found) < len(values):
            try:
                found.extend(results)
            except (*_UNREADABLE, TypeError):
                found.append(self._sift(messages, len(found), not_after, rejections))
        return found

    def _sift(
        self, messages: Messages, row: int, not_after: int, rejections: list[Rejection]
    ) -> list[Any]:
        """The good events of a message that holds something bad, which goes to ``rejections``."""
        offset, value = int(messages.offsets[row]), messages.values[row]
        if value is None:
            return []  # A tombstone on a compacted topic says nothing about a market.
        try:
            elements = _elements(value)
        except _UNREADABLE as error:
            rejections.append(Rejection(offset, None, _reason(error), value))
            return []
        events = []
        for index, element in elements:
            try:
                events.append(self._checked(self._read_event(element), not_after))
            except _UNREADABLE as error:
                rejections.append(Rejection(offset, index, _reason(error), element))
        return events

    def _checked(self, event: Any, not_after: int) -> Any:
        time, dated = parse_time(event.time, self._epochs)
        if time - dated * _DATE_LEAD > not_after:
            raise InputError(f"time {format_time(time)} is in the future; check the sender's clock")
        if self._kind == "commands" and not _is_shallow(event.arguments):
            raise InputError(f"arguments nest deeper than the limit of {MAX_ARGUMENT_DEPTH}")
        return event

    def _assemble(self, events: list[Any], times: Ints, dated: Flags) -> Ticks | list[Record]:
        if self._kind in RECORD_TYPES:
            build = RECORD_TYPES[self._kind]
            return [
                build(**msgspec.structs.asdict(event) | {"time": time})
                for event, time in zip(events, times.tolist(), strict=True)
            ]
        key, value = map(attrgetter, TICK_FIELDS[self._kind])
        keys, codes = factorise(list(map(key, events)))
        values = np.fromiter(map(value, events), np.float64, len(events))
        return Ticks(keys, codes, times, values, dated, _ranges(events))


def _ranges(events: list[Any]) -> Floats | None:
    if not [event for event in events if event.bar_high is not None]:
        return None
    ranges = np.array([(event.bar_high, event.bar_low) for event in events], np.float64)
    ranges[np.isnan(ranges).any(axis=1)] = np.nan
    return ranges


def _unframed(value: bytes) -> bytes:
    return value[_REGISTRY_FRAME_BYTES.get(value[0], 0) :] if value else value


def _elements(value: bytes) -> Iterable[tuple[int | None, bytes]]:
    if len(value) > MAX_MESSAGE_BYTES:
        raise InputError(f"the message has {len(value):,} bytes, above the limit of 1 MiB")
    text = _unframed(value).lstrip()
    if not text.startswith(b"["):
        if not text.startswith(b"{"):
            raise InputError("the message is not a JSON object or array")
        return [(None, text)]
    elements = _split_array(text)
    if len(elements) > MAX_EVENTS_PER_MESSAGE:
        raise InputError(f"the array is longer than the limit of {MAX_EVENTS_PER_MESSAGE:,}")
    return enumerate(map(bytes, elements))


def _is_shallow(node: object, depth: int = MAX_ARGUMENT_DEPTH) -> bool:
    if not isinstance(node, dict | list):
        return True
    children = node.values() if isinstance(node, dict) else node
    return depth > 0 and all(_is_shallow(child, depth - 1) for child in children)


def _reason(error: Exception) -> str:
    return "the JSON is nested too deeply" if isinstance(error, RecursionError) else str(error)
