"""Events in memory, after a topic or a file has been read and checked.

Prices and rates arrive by the million and travel as columns. The other streams are thin and travel
as records. Adding a record type to ``RECORD_TYPES`` gives it a topic, a schema and a file reader.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np

from foreshock.arrays import Flags, Floats, Ints

MAX_KEY_LENGTH = 128
MAX_ATTRIBUTES = 256
MAX_MAGNITUDE = 1e100
"""Larger numbers are refused, so that squares and sums of accepted ones stay finite."""

type Key = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_KEY_LENGTH)]
type Number = Annotated[float, msgspec.Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
type Attribute = str | float | bool | None


class Claim(msgspec.Struct, frozen=True):
    """A claim or loss. The same id again amends it; a recovery has a negative amount."""

    id: Key
    book: Key
    time: int
    amount: Number | None = None
    """None while it is not known. An amendment without one keeps the earlier amount."""
    attributes: Annotated[dict[str, Attribute], msgspec.Meta(max_length=MAX_ATTRIBUTES)] = {}
    fraud: bool | None = None
    """The verdict, once an investigation has reached one."""


class Indicator(msgspec.Struct, frozen=True):
    """A slow figure for a period. Its time is when it was published or revised."""

    entity: Key
    series: Key
    period: Key
    time: int
    value: Number


class Position(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a portfolio holds of a symbol from this time on: negative if short, zero if closed."""

    portfolio: Key
    symbol: Key
    time: int
    quantity: Number
    multiplier: Annotated[float, msgspec.Meta(gt=0, le=MAX_MAGNITUDE)] | None = None
    """Value is quantity times this times price. Left out, it stays as last stated, or is 1."""
    currency: Annotated[str, msgspec.Meta(pattern="^[A-Za-z]*$", max_length=5)] | None = None
    """The code of the currency in which the symbol's price is quoted. It stays as last stated."""
    side: Literal["long", "Long", "LONG", "L", "short", "Short", "SHORT", "S", ""] | None = None

    @property
    def signed_quantity(self) -> float:
        """NaN if the side contradicts the quantity."""
        if not self.side:
            return self.quantity
        if self.side[0] in "Ss":
            return 0.0 - abs(self.quantity)
        return self.quantity if self.quantity >= 0 else np.nan


def in_time_order(positions: Iterable[Position]) -> list[Position]:
    """Ties go by name, so that the order of arrival decides nothing."""
    return sorted(positions, key=lambda one: (one.time, one.portfolio, one.symbol))


class Command(msgspec.Struct, frozen=True):
    """An operator's instruction to a monitor. It travels in the log, so a replay repeats it."""

    monitor: Key
    action: Key
    time: int
    arguments: dict[str, Any] = {}


type Record = Claim | Indicator | Position | Command

RECORD_TYPES: Mapping[str, type[Record]] = {
    "claims": Claim,
    "indicators": Indicator,
    "positions": Position,
    "commands": Command,
}
TICK_FIELDS: Mapping[str, tuple[str, str]] = {
    "prices": ("symbol", "price"),
    "rates": ("series", "value"),
}
"""The key and value fields of each stream that travels as columns."""
RANGE_FIELDS = ("bar_high", "bar_low")
"""Optional. They are not ``high`` and ``low``, which in a vendor's quote are the whole day's."""

KINDS = (*TICK_FIELDS, *RECORD_TYPES)


@dataclass(frozen=True, slots=True)
class Ticks:
    """Prices or rates. Row ``i`` says that ``keys[codes[i]]`` stood at ``values[i]``.

    ``dated`` marks rows whose time was a date alone. Of two rows with the same key and time, the
    later one is a correction.
    """

    keys: Sequence[str]
    codes: Ints
    times: Ints
    values: Floats
    dated: Flags
    ranges: Floats | None = None
    """For a row that closes a bar, that bar's high and low, and otherwise NaN. None if none do."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Ints | Flags) -> Self:
        columns = self.codes[rows], self.times[rows], self.values[rows], self.dated[rows]
        return type(self)(self.keys, *columns, None if self.ranges is None else self.ranges[rows])

    @classmethod
    def of(cls, rows: Iterable[tuple[str, int, float, bool]]) -> Self:
        """From ``(key, time, value, dated)`` rows."""
        keys, times, values, dated = tuple(zip(*rows, strict=True)) or ((), (), (), ())
        code_of: dict[str, int] = {}
        codes = [code_of.setdefault(key, len(code_of)) for key in keys]
        return cls(
            list(code_of),
            np.array(codes, np.int64),
            np.array(times, np.int64),
            np.array(values, np.float64),
            np.array(dated, np.bool_),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more parts, in order."""
        if len(parts) == 1:
            return parts[0]
        keys, codes = parts[0].keys, [part.codes for part in parts]
        if any(part.keys is not keys for part in parts):
            code_of: dict[str, int] = {}
            for index, part in enumerate(parts):
                recoded = [code_of.setdefault(key, len(code_of)) for key in part.keys]
                codes[index] = np.array(recoded, np.int64)[part.codes]
            keys = list(code_of)
        return cls(
            keys,
            np.concatenate(codes),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.dated for part in parts]),
            join_ranges([(len(part), part.ranges) for part in parts]),
        )


def join_ranges(parts: Sequence[tuple[int, Floats | None]]) -> Floats | None:
    """From each part's number of rows and its ranges."""
    if all(ranges is None for _, ranges in parts):
        return None
    return np.concatenate([np.full((n, 2), np.nan) if some is None else some for n, some in parts])


@dataclass(frozen=True, slots=True)
class Events:
    """Events of any kinds, each under the name of its stream."""

    ticks: Mapping[str, Ticks] = field(default_factory=dict)
    records: Mapping[str, Sequence[Record]] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.ticks.values())) + sum(map(len, self.records.values()))

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        ticks: dict[str, list[Ticks]] = {}
        records: dict[str, list[Record]] = {}
        for part in parts:
            for kind, some_ticks in part.ticks.items():
                ticks.setdefault(kind, []).append(some_ticks)
            for kind, some_records in part.records.items():
                records.setdefault(kind, []).extend(some_records)
        return cls({kind: Ticks.join(found) for kind, found in ticks.items()}, records)


@dataclass(frozen=True, slots=True)
class Frame:
    """All that became known since the frame before. Late events keep their own, earlier times.

    Without ``known`` it is one step, of which ``time`` is the last millisecond. Otherwise it is any
    run of slots, and only its last step can hold records.
    """

    time: int
    events: Events = field(default_factory=Events)
    skipped: int = 0
    """How far the desk's clock has just leapt, from a delayed feed's time towards the true one."""
    known: Mapping[str, Ints] | None = None
    """The end of each tick's slot, by stream. The ticks are conflated, and in this order."""
