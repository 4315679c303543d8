"""Any number of files, in any order, as one stream in time order and in bounded memory.

This is an external merge sort. Each chunk of each file is checked, sorted and cut into blocks,
which wait in a temporary file. Blocks come back in the order of their first times, and a row is
released once no block still waiting can precede it.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Literal, Self

import msgspec
import numpy as np

from foreshock.arrays import Ints
from foreshock.desk import Desk
from foreshock.diagnostics import Diagnostic
from foreshock.errors import InputError
from foreshock.feeds.events import KINDS, RECORD_TYPES, TICK_FIELDS, Events, Record, Ticks
from foreshock.files.adjusted import Reconciliation, reconcile
from foreshock.files.columns import Columns
from foreshock.files.formats import Source, open_sheet, stem_of
from foreshock.files.headers import plain
from foreshock.files.options import ReadOptions
from foreshock.files.records import read_records
from foreshock.files.repeats import find_conflicts, judge_conflicts, judge_indicators
from foreshock.files.ticks import Part, TickReader
from foreshock.progress import progress
from foreshock.text import counted
from foreshock.times import DAY, LATEST, day_of, format_day

BLOCK_ROWS = 4096
CHUNK_ROWS = 2**17
_LONGEST_LEAP_DAYS = 31
_SPOOL_MEMORY_BYTES = 32 * 2**20
_FIELDS = {name for names in TICK_FIELDS.values() for name in names} | {
    name for record_type in RECORD_TYPES.values() for name in record_type.__struct_fields__
}
_TICK = np.dtype([("times", "i8"), ("values", "f8"), ("codes", "i4"), ("dated", "?")])
_TWO_CLOSES = np.dtype([*_TICK.descr, ("traded", "f8")])
_RECORD = np.dtype([("times", "i8"), ("records", "O")])

type _Close = Literal["traded", "adjusted"] | None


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
    is_adjusted: bool = False
    has_traded: bool = False
    """Whether it gives traded closes beside adjusted ones."""
    conflicts: int = 0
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
        self.keys: dict[str, list[str]] = {kind: [] for kind in TICK_FIELDS}
        self._code_of: dict[str, dict[str, int]] = {kind: {} for kind in TICK_FIELDS}
        self._reconciled: Reconciliation | None = None
        self._blocks: list[_Block] = []
        self._spool = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        self._options = options or ReadOptions()
        self._column_names: set[str] = set()
        try:
            for kind, source in sources:
                self._add(kind, source)
            self._check_chosen_columns()
            self._report_conflicts_between_inputs()
        except BaseException:
            self._spool.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._spool.close()

    def __len__(self) -> int:
        return sum(found.events for found in self.inputs)

    def __iter__(self) -> Iterator[Events]:
        if self._reconciled is None:
            yield from self._merged(self._blocks)
            return
        for events in self._merged(self._blocks, "traded"):
            if "prices" in events.ticks:
                prices = self._reconciled.rescale(events.ticks["prices"])
                events = Events({**events.ticks, "prices": prices}, events.records)
            yield events

    def reconcile(self, desk: Desk, *, declare: bool = False) -> Desk:
        """Give prices as this desk expects them, so that no split or dividend is applied twice.

        Until this is called, a file's adjusted closes are given as they are. With ``declare``, the
        desk that is returned also has the splits and dividends that only the files show.
        """
        inputs = [found for found in self.inputs if found.kind == "prices"]
        declares = any(table.splits or table.dividends for table in desk.prices.values())
        if not declares and not any(found.has_traded for found in inputs):
            return desk
        traded, adjusted = (self._ticks("prices", close) for close in ("traded", "adjusted"))
        closes = ((ticks, other.values) for ticks, other in zip(traded, adjusted, strict=True))
        bare = {key for one in inputs if one.is_adjusted > one.has_traded for key in one.keys}
        held = min((one.first_time for one in self.inputs if one.kind == "positions"), default=None)
        self._reconciled = reconcile(
            desk, self.keys["prices"], closes, bare, declare=declare, held_since=held
        )
        self.diagnostics += self._reconciled.diagnostics
        return self._reconciled.desk

    def _ticks(self, kind: str, close: _Close = None, first_block: int = 0) -> Iterator[Ticks]:
        blocks = [one for one in self._blocks[first_block:] if self.inputs[one.input].kind == kind]
        return (events.ticks[kind] for events in self._merged(blocks, close))

    def _merged(self, blocks: Sequence[_Block], close: _Close = None) -> Iterator[Events]:
        waiting: list[tuple[_Block, np.ndarray]] = []
        loaded = 0
        for block in sorted(blocks, key=attrgetter("first_time")):
            if loaded >= CHUNK_ROWS:
                events, waiting = self._release(waiting, block.first_time)
                loaded = 0
                if len(events):
                    yield events
            waiting.append((block, rows := self._load(block, close)))
            loaded += len(rows)
        if waiting:
            yield self._release(waiting, LATEST * 2)[0]

    def _add(self, kind: str, source: Source) -> None:
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of event; the kinds are {', '.join(KINDS)}")
        sheet = open_sheet(source, self._options, kind)
        self._column_names.update(map(plain, (*sheet.header, *sheet.groups)))
        self._column_names.update(str(n + 1) for n in range(len(sheet.header)))
        columns, found = Columns(sheet, self._options), Input(kind, sheet.name)
        stem = stem_of(source, kind)
        reader = TickReader(kind, columns, stem) if kind in TICK_FIELDS else None
        days: set[int] = set()
        first_block = len(self._blocks)
        with progress(f"Reading {found.name}"):
            for part in reader or read_records(kind, columns, stem):
                if isinstance(part, Part):
                    found.keys = part.ticks.keys
                if len(rows := _as_rows(part)):
                    days.update(self._store(found, rows))
        if not found.events:
            raise InputError(f"{found.name}: every value is missing")
        _refuse_leap_into_future(columns, days)
        found.newest_first &= found.first_time < found.last_time
        found.named_after_file = list(found.keys) == [stem] and stem not in sheet.header
        self._check_name_is_free(found)
        self.inputs.append(found)
        if reader:
            found.is_adjusted, found.has_traded = reader.is_adjusted, reader.has_traded
            self._share_keys(found)
            conflicts = find_conflicts(self._ticks(kind, first_block=first_block))
            found.conflicts = conflicts.count
            self.diagnostics += judge_conflicts(reader, conflicts, found.events)
        elif kind == "indicators":
            chunks = (events.records[kind] for events in self._merged(self._blocks[first_block:]))
            self.diagnostics += judge_indicators(columns, chunks)
            columns.report_missing("value")
        columns.report_unread()
        self.diagnostics += sheet.omissions.diagnostics()

    def _report_conflicts_between_inputs(self) -> None:
        for kind, keys in self.keys.items():
            inputs = [found for found in self.inputs if found.kind == kind]
            if sum(len(found.keys) for found in inputs) > len(keys):
                conflicts = find_conflicts(self._ticks(kind))
                if count := conflicts.count - sum(found.conflicts for found in inputs):
                    cause = (
                        f"took {counted(count, 'row')} for a correction of one in an earlier file. "
                        f"The first key with two values is {conflicts.example()}"
                    )
                    fix = "Give the file to be believed last, or give each series a key of its own"
                    self.diagnostics.append(Diagnostic("assumed", kind, cause, fix))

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
        for column in self._options.where:
            if plain(column) not in self._column_names or column.isdecimal():
                raise InputError(f"--where: no file has a column {column!r}")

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
            is_ticks = rows.dtype != _RECORD
            data = some.tobytes() if is_ticks else msgspec.msgpack.encode(some["records"].tolist())
            place = self._spool.seek(0, os.SEEK_END), self._spool.write(data)
            self._blocks.append(_Block(int(some["times"][0]), len(self.inputs), *place))
        days = rows["times"] // DAY
        return days[np.diff(days, prepend=days[0] - 1) != 0].tolist()

    def _share_keys(self, found: Input) -> None:
        code_of, keys = self._code_of[found.kind], self.keys[found.kind]
        keys += [key for key in found.keys if key not in code_of]
        codes = [code_of.setdefault(key, len(code_of)) for key in found.keys]
        found.codes = np.array(codes, np.int64)

    def _load(self, block: _Block, close: _Close) -> np.ndarray:
        self._spool.seek(block.offset)
        data, found = self._spool.read(block.size), self.inputs[block.input]
        if found.kind in RECORD_TYPES:
            record_type = RECORD_TYPES[found.kind]
            return _as_rows(msgspec.msgpack.decode(data, type=list[record_type]))  # type: ignore[valid-type]
        rows = np.frombuffer(bytearray(data), _TWO_CLOSES if found.has_traded else _TICK)
        if close == "traded" and found.has_traded:
            rows["values"] = rows["traded"]
        elif close == "adjusted" and not found.is_adjusted:
            rows["values"] = np.nan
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


def _as_rows(part: Part | Sequence[Record]) -> np.ndarray:
    if isinstance(part, Part):
        rows = np.empty(len(part.ticks), _TICK if part.traded is None else _TWO_CLOSES)
        for name in _TICK.names or ():
            rows[name] = getattr(part.ticks, name)
        if part.traded is not None:
            rows["traded"] = part.traded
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
