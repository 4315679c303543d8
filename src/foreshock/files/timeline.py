"""Any number of files, in any order, as one stream in time order and in bounded memory.

This is an external merge sort. Each chunk of each file is checked, sorted and cut into blocks,
which wait in a temporary file. Blocks come back in the order of their first times, and a row is
released once no block still waiting can precede it.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Self

import msgspec
import numpy as np

from foreshock.arrays import Ints
from foreshock.diagnostics import Diagnostic
from foreshock.errors import InputError
from foreshock.feeds.events import KINDS, RECORD_TYPES, TICK_FIELDS, Events, Record, Ticks
from foreshock.files.columns import Columns
from foreshock.files.formats import Source, open_sheet, stem_of
from foreshock.files.headers import plain
from foreshock.files.options import ReadOptions
from foreshock.files.records import read_records
from foreshock.files.ticks import read_ticks
from foreshock.progress import progress
from foreshock.times import DAY, LATEST, day_of, format_day

BLOCK_ROWS = 4096
CHUNK_ROWS = 2**17
_LONGEST_LEAP_DAYS = 31
_SPOOL_MEMORY_BYTES = 32 * 2**20
_FIELDS = {name for names in TICK_FIELDS.values() for name in names} | {
    name for record_type in RECORD_TYPES.values() for name in record_type.__struct_fields__
}
_TICK = np.dtype([("times", "i8"), ("values", "f8"), ("codes", "i4"), ("dated", "?")])
_RECORD = np.dtype([("times", "i8"), ("records", "O")])


@dataclass
class Input:
    """One file or DataFrame, and what was found in it."""

    kind: str
    name: str
    events: int = 0
    first_time: int = LATEST
    last_time: int = -LATEST * 2
    keys: Sequence[str] = ()
    """The keys of prices and rates."""
    newest_first: bool = True
    named_after_file: bool = False
    codes: Ints = field(default_factory=lambda: np.empty(0, np.int64), repr=False)
    """Each key's code among those of all inputs of its kind."""


@dataclass(frozen=True, slots=True)
class _Block:
    first_time: int
    input: int
    offset: int
    size: int


class Timeline:
    """Reads and checks every ``(kind, source)`` when made, so that a bad file stops nothing midway.

    Iterating gives chunks of ``Events``, each stream sorted by time, no chunk earlier than the one
    before, and all events of one millisecond in the same chunk. Events with equal times keep the
    order of the sources and of their rows, read upwards in a file that runs newest first.
    """

    def __init__(
        self, sources: Iterable[tuple[str, Source]], options: ReadOptions | None = None
    ) -> None:
        self.inputs: list[Input] = []
        self.diagnostics: list[Diagnostic] = []
        """Rows and columns that were left out, and whatever was assumed."""
        self._blocks: list[_Block] = []
        self._spool = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        self._options = options or ReadOptions()
        self._column_names: set[str] = set()
        try:
            for kind, source in sources:
                self._add(kind, source)
            self._check_chosen_columns()
        except BaseException:
            self._spool.close()
            raise
        self.keys = {kind: self._share_keys(kind) for kind in TICK_FIELDS}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._spool.close()

    def __len__(self) -> int:
        return sum(found.events for found in self.inputs)

    def __iter__(self) -> Iterator[Events]:
        waiting: list[tuple[_Block, np.ndarray]] = []
        loaded = 0
        for block in sorted(self._blocks, key=attrgetter("first_time")):
            if loaded >= CHUNK_ROWS:
                events, waiting = self._release(waiting, block.first_time)
                loaded = 0
                if len(events):
                    yield events
            waiting.append((block, rows := self._load(block)))
            loaded += len(rows)
        if waiting:
            yield self._release(waiting, LATEST * 2)[0]

    def _add(self, kind: str, source: Source) -> None:
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of event; the kinds are {', '.join(KINDS)}")
        sheet = open_sheet(source, self._options, kind)
        self._column_names.update(map(plain, (*sheet.header, *sheet.groups)))
        columns, found = Columns(sheet, self._options), Input(kind, sheet.name)
        stem = stem_of(source, kind)
        read = read_ticks if kind in TICK_FIELDS else read_records
        days: set[int] = set()
        with progress(f"Reading {found.name}"):
            for part in filter(len, read(kind, columns, stem)):
                if isinstance(part, Ticks):
                    found.keys = part.keys
                days.update(self._store(found, _as_rows(part)))
        if not found.events:
            raise InputError(f"{found.name}: every value is missing")
        _refuse_leap_into_future(columns, days)
        found.newest_first &= found.first_time < found.last_time
        found.named_after_file = list(found.keys) == [stem] and stem not in sheet.header
        self._check_name_is_free(found)
        self.inputs.append(found)

    def _check_name_is_free(self, found: Input) -> None:
        """``AAPL/daily.csv`` and ``MSFT/daily.csv`` must not be blended into one key, ``daily``."""
        for other in self.inputs if found.named_after_file else ():
            alike = other.named_after_file and (other.kind, other.keys) == (found.kind, found.keys)
            if alike and other.first_time < found.last_time and found.first_time < other.last_time:
                raise InputError(
                    f"{other.name} and {found.name} cover the same days and would both be the "
                    f"series {found.keys[0]!r}; rename one, or give it a column of keys"
                )

    def _check_chosen_columns(self) -> None:
        """The same options serve every source, so a column they name need be in only one."""
        for name, column in self._options.columns.items():
            if name not in _FIELDS:
                raise InputError(f"--column: {name!r} is not one of {', '.join(sorted(_FIELDS))}")
            if plain(column) not in self._column_names:
                raise InputError(f"--column {name}={column}: no file has a column {column!r}")

    def _store(self, found: Input, rows: np.ndarray) -> list[int]:
        """Returns the days that the rows fall on."""
        steps = np.diff(rows["times"])
        found.newest_first &= bool(rows["times"][0] <= found.first_time and (steps <= 0).all())
        rows = _in_time_order(rows)
        found.events += len(rows)
        found.first_time = min(found.first_time, int(rows["times"][0]))
        found.last_time = max(found.last_time, int(rows["times"][-1]))
        for start in range(0, len(rows), BLOCK_ROWS):
            some = rows[start : start + BLOCK_ROWS]
            is_ticks = rows.dtype == _TICK
            data = some.tobytes() if is_ticks else msgspec.msgpack.encode(some["records"].tolist())
            place = self._spool.tell(), self._spool.write(data)
            self._blocks.append(_Block(int(some["times"][0]), len(self.inputs), *place))
        days = rows["times"] // DAY
        return days[np.diff(days, prepend=days[0] - 1) != 0].tolist()

    def _share_keys(self, kind: str) -> list[str]:
        inputs = [found for found in self.inputs if found.kind == kind]
        keys = list(dict.fromkeys(key for found in inputs for key in found.keys))
        code_of = {key: code for code, key in enumerate(keys)}
        for found in inputs:
            found.codes = np.array([code_of[key] for key in found.keys], np.int64)
        return keys

    def _load(self, block: _Block) -> np.ndarray:
        self._spool.seek(block.offset)
        data, found = self._spool.read(block.size), self.inputs[block.input]
        if found.kind in RECORD_TYPES:
            record_type = RECORD_TYPES[found.kind]
            return _as_rows(msgspec.msgpack.decode(data, type=list[record_type]))  # type: ignore[valid-type]
        rows = np.frombuffer(bytearray(data), _TICK)
        rows["codes"] = found.codes[rows["codes"]]
        return rows

    def _release(
        self, waiting: list[tuple[_Block, np.ndarray]], before: int
    ) -> tuple[Events, list[tuple[_Block, np.ndarray]]]:
        """The waiting rows that are earlier than ``before``, and those that wait on."""
        ready: dict[str, list[np.ndarray]] = {}
        later = []
        waiting.sort(key=lambda pair: pair[0].offset)
        for index, pairs in groupby(waiting, key=lambda pair: pair[0].input):
            parts = []
            for block, rows in pairs:
                count = np.searchsorted(rows["times"], before)
                parts.append(rows[:count])
                if count < len(rows):
                    later.append((block, rows[count:]))
            found = self.inputs[index]
            parts = [part[::-1] for part in parts[::-1]] if found.newest_first else parts
            ready.setdefault(found.kind, []).extend(filter(len, parts))
        ticks, records = {}, {}
        for kind, parts in ready.items():
            if parts and kind in TICK_FIELDS:
                ticks[kind] = _as_ticks(self.keys[kind], parts)
            elif parts:
                records[kind] = _in_time_order(np.concatenate(parts))["records"].tolist()
        return Events(ticks, records), later


def _refuse_leap_into_future(columns: Columns, days: set[int]) -> None:
    """One slip, such as 2124 for 2024, would move the clock and turn every other series stale.

    A scenario that runs steadily on into the future is no slip.
    """
    tomorrow = day_of(datetime.now(UTC).date()) + 1
    for before, day in pairwise(sorted(days)):
        if day > max(tomorrow, before + _LONGEST_LEAP_DAYS):
            cause = f"{format_day(day)} is in the future, with no row since {format_day(before)}"
            raise columns.error_on_day(day, cause)


def _as_rows(part: Ticks | Sequence[Record]) -> np.ndarray:
    if isinstance(part, Ticks):
        rows = np.empty(len(part), _TICK)
        for name in ("times", "values", "codes", "dated"):
            rows[name] = getattr(part, name)
        return rows
    return np.fromiter(((record.time, record) for record in part), _RECORD, len(part))


def _as_ticks(keys: Sequence[str], parts: Sequence[np.ndarray]) -> Ticks:
    codes, times, values, dated = (
        np.concatenate([part[name] for part in parts])
        for name in ("codes", "times", "values", "dated")
    )
    ticks = Ticks(keys, codes.astype(np.int64), times, values, dated)
    return ticks if (np.diff(times) >= 0).all() else ticks[np.argsort(times, kind="stable")]


def _in_time_order(rows: np.ndarray) -> np.ndarray:
    if (np.diff(rows["times"]) >= 0).all():
        return rows
    return rows.take(np.argsort(rows["times"], kind="stable"))
