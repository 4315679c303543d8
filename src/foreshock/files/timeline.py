"""Any number of files, in any order, as one stream in time order and in bounded memory."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import pandas as pd

from foreshock.arrays import Floats
from foreshock.desk import Desk
from foreshock.diagnostics import Diagnostic
from foreshock.errors import InputError
from foreshock.feeds.events import (
    KINDS,
    MAX_MAGNITUDE,
    RANGE_FIELDS,
    RECORD_TYPES,
    TICK_FIELDS,
    Events,
    Ticks,
    join_ranges,
)
from foreshock.files import repeats
from foreshock.files.adjusted import Reconciliation, reconcile
from foreshock.files.columns import Columns
from foreshock.files.external_sort import ExternalSort, in_time_order, record_rows
from foreshock.files.formats import Source, open_sheet, stem_of
from foreshock.files.headers import plain
from foreshock.files.omissions import log
from foreshock.files.options import ReadOptions
from foreshock.files.records import read_records
from foreshock.files.ticks import TickReader
from foreshock.progress import progress
from foreshock.table import Table
from foreshock.times import DAY, LATEST, day_of, format_day

CHUNK_ROWS = 2**17
_LONGEST_LEAP_DAYS = 31
_FIELDS = {name for names in (*TICK_FIELDS.values(), RANGE_FIELDS) for name in names} | {
    name for record_type in RECORD_TYPES.values() for name in record_type.__struct_fields__
}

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
        self.dated_days: set[int] = set()
        """The days on which a price or a rate has only a date."""
        self._known = {kind: Table() for kind in TICK_FIELDS}
        self._reconciled: Reconciliation | None = None
        self._rows = ExternalSort[int]()
        self._options = options or ReadOptions()
        self._column_names: set[str] = set()
        try:
            for kind, source in sources:
                self._add(kind, source)
            self._check_chosen_columns()
            self._compare_inputs()
        except BaseException:
            self._rows.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._rows.close()

    def __len__(self) -> int:
        return sum(found.events for found in self.inputs)

    def __iter__(self) -> Iterator[Events]:
        close: _Close = "traded" if self._reconciled else None
        for events in self._merged(range(len(self.inputs)), close):
            if self._reconciled and "prices" in events.ticks:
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

    def _ticks(self, kind: str, close: _Close = None) -> Iterator[Ticks]:
        inputs = {index for index, found in enumerate(self.inputs) if found.kind == kind}
        return (events.ticks[kind] for events in self._merged(inputs, close))

    def _merged(self, inputs: Container[int], close: _Close = None) -> Iterator[Events]:
        for span in self._rows.spans(inputs, CHUNK_ROWS):
            parts: dict[str, list[np.ndarray]] = {}
            for index, rows in span.items():
                found = self.inputs[index]
                if close == "traded" and found.has_traded:
                    rows["values"] = rows["traded"]
                elif close == "adjusted" and not found.is_adjusted:
                    rows["values"] = np.nan
                parts.setdefault(found.kind, []).append(rows[::-1] if found.newest_first else rows)
            ticks, records = {}, {}
            for kind, some in parts.items():
                if kind in TICK_FIELDS:
                    ticks[kind] = _as_ticks(self.keys[kind], some)
                else:
                    records[kind] = in_time_order(np.concatenate(some))["records"].tolist()
            yield Events(ticks, records)

    def _add(self, kind: str, source: Source) -> None:
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of event; the kinds are {', '.join(KINDS)}")
        sheet = open_sheet(source, self._options, kind)
        numbers = map(str, range(1, len(sheet.header) + 1))
        self._column_names.update(sheet.names, map(plain, sheet.groups), numbers)
        columns, found = Columns(sheet, self._options), Input(kind, sheet.name)
        stem, index = stem_of(source, kind), len(self.inputs)
        self.inputs.append(found)
        if kind in TICK_FIELDS:
            reader = TickReader(kind, columns, stem, self._known[kind])
            self._store(found, columns, (part.ticks for part in reader))
            found.keys, self.keys[kind] = reader.keys, reader.known.keys.tolist()
            found.is_adjusted, found.has_traded = reader.is_adjusted, "traded" in reader.figures
            found.named_after_file = found.keys == [stem] and stem not in sheet.header
            self._check_name_is_free(found)
            conflicts = repeats.find_conflicts(one.ticks[kind] for one in self._merged([index]))
            found.conflicts = conflicts.count
            self.diagnostics += repeats.judge_conflicts(reader, conflicts, found.events)
        else:
            self._store(found, columns, map(record_rows, read_records(kind, columns, stem)))
        if kind == "indicators":
            chunks = (events.records[kind] for events in self._merged([index]))
            self.diagnostics += repeats.judge_indicators(columns, chunks)
        columns.report_unread()
        self.diagnostics += sheet.omissions.diagnostics()

    def _store(self, found: Input, columns: Columns, parts: Iterable[np.ndarray]) -> None:
        days: set[int] = set()
        with progress(f"Reading {found.name}"):
            for rows in filter(len, parts):
                times = rows["times"]
                found.newest_first &= bool((np.diff(times, prepend=found.first_time) <= 0).all())
                found.events += len(rows)
                found.first_time = min(found.first_time, int(times.min()))
                found.last_time = max(found.last_time, int(times.max()))
                self._rows.add(len(self.inputs) - 1, rows)
                days.update(pd.unique(times // DAY).tolist())
                if found.kind in TICK_FIELDS:
                    self.dated_days.update(pd.unique(times[rows["dated"]] // DAY).tolist())
        if not found.events:
            raise InputError(f"{found.name}: every value is missing")
        _refuse_leap_into_future(columns, days)
        found.newest_first &= found.first_time < found.last_time

    def _compare_inputs(self) -> None:
        for kind, keys in self.keys.items():
            inputs = [found for found in self.inputs if found.kind == kind]
            if sum(len(found.keys) for found in inputs) > len(keys):
                within = sum(found.conflicts for found in inputs)
                self.diagnostics += repeats.judge_files(kind, self._ticks(kind), within)

    def _check_name_is_free(self, found: Input) -> None:
        """``AAPL/daily.csv`` and ``MSFT/daily.csv`` must not be blended into one key, ``daily``."""
        for other in self.inputs[:-1] if found.named_after_file else ():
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


def read_events(kind: str, source: Source, options: ReadOptions | None = None) -> Events:
    """All the events of a file or DataFrame, in time order. Diagnostics are logged as warnings."""
    with Timeline([(kind, source)], options) as timeline:
        log(timeline.diagnostics)
        return Events.join(timeline)


def read_series(
    source: Source, options: ReadOptions | None = None, kind: str = "prices"
) -> pd.DataFrame:
    """Prices or rates in any layout, as a column to a key and a row to a UTC day, oldest first.

    A cell is the key's last value of that day, or NaN. Days with no value at all are left out.

    >>> read_series(pd.DataFrame({"Date": ["3 May 2024", "2 May 2024"], "DGS10": ["4.50", "."]}))
    ... # doctest: +NORMALIZE_WHITESPACE
                DGS10
    date
    2024-05-03    4.5
    """
    ticks = read_events(kind, source, options).ticks[kind]
    days, rows = np.unique(ticks.times // DAY, return_inverse=True)
    last = np.full((len(days), len(ticks.keys)), -1)
    np.maximum.at(last, (rows, ticks.codes), np.arange(len(ticks)))
    index = pd.DatetimeIndex(days.astype("datetime64[D]"), name="date").as_unit("ms")
    table = pd.DataFrame(np.where(last < 0, np.nan, ticks.values[last]), index, list(ticks.keys))
    return table.dropna(axis="columns", how="all")


def _refuse_leap_into_future(columns: Columns, days: set[int]) -> None:
    """One slip, such as 2124 for 2024, would move the clock and turn every other series stale.

    A scenario that runs steadily on into the future is no slip.
    """
    tomorrow = day_of(datetime.now(UTC).date()) + 1
    for before, day in pairwise(sorted(days)):
        if day > max(tomorrow, before + _LONGEST_LEAP_DAYS):
            cause = f"{format_day(day)} is in the future, with no row since {format_day(before)}"
            columns.refuse_day(day, cause)


def _as_ticks(keys: Sequence[str], parts: Sequence[np.ndarray]) -> Ticks:
    codes, times, values, dated = (
        np.concatenate([part[name] for part in parts])
        for name in ("codes", "times", "values", "dated")
    )
    ranges = join_ranges([(len(part), _ranges(part)) for part in parts])
    ticks = Ticks(keys, codes.astype(np.int64), times, values, dated, ranges)
    return ticks if (np.diff(times) >= 0).all() else ticks[np.argsort(times, kind="stable")]


def _ranges(rows: np.ndarray) -> Floats | None:
    """Highs and lows in the terms of ``values``, which may have been adjusted."""
    names = rows.dtype.names or ()
    if RANGE_FIELDS[0] not in names:
        return None
    ranges = np.column_stack([rows[name] for name in RANGE_FIELDS])
    if "traded" in names:
        values, traded = rows["values"][:, None], rows["traded"][:, None]
        with np.errstate(all="ignore"):
            # In this order, a high that equals its close still does afterwards.
            ranges = np.where(values == traded, ranges, ranges / traded * values)
    is_known = np.abs(ranges) <= MAX_MAGNITUDE
    ranges[~(is_known[:, 0] & is_known[:, 1])] = np.nan
    return ranges
