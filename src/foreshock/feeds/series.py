"""What a desk knows of its prices, or of its rates: daily bars and a status for every key."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Codes, Flags, Floats, Ints, Names
from foreshock.feeds import adjustments, bars, cadence, doubts, freshness, late
from foreshock.feeds.asset_classes import ASSET_CLASSES
from foreshock.feeds.calendars import Calendar, load_calendar
from foreshock.feeds.events import Ticks
from foreshock.feeds.settings import SeriesSettings, class_of, settings_for
from foreshock.feeds.status import LIVE
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER

LEAST_DEPTH = 260
NAMED = 5
"""How many keys a diagnostic names."""
_NO_ROWS: Ints = np.empty(0, np.int64)
_WINDOW = ("closes", "returns", "days", "clocks", "peak")
_RECORDS = ("pulse", "doubt", "further", "old_close", "off_session")
_UNMAPPED, _REFUSED = -1, -2


class Series:
    """Arrays with one row per key. Monitors read them and never write.

    ``closes``, ``returns`` and ``days`` hold a window of daily bars, oldest first, padded on the
    left with NaN (``bars.NO_BAR`` for days). The last bar is provisional until a later day ticks.
    Closes are adjusted for declared splits and dividends. A return on a close of zero or less is
    NaN.
    """

    def __init__(
        self,
        kind: str,
        settings: Mapping[str, SeriesSettings],
        depth: int = LEAST_DEPTH,
        max_keys: int = 100_000,
    ) -> None:
        self.kind = kind
        self.depth = depth
        self.changed = _NO_ROWS
        """The rows, ascending, whose bars or status changed in this step."""
        self.marks: Codes = np.empty(0, np.int8)
        self.has_news = False
        """Whether anything was heard in this step, or a status changed."""
        self.refused = 0
        """Ticks left out because their keys were past the desk's limit."""
        self.refused_keys: list[str] = []
        """The first few of those keys, in alphabetical order."""
        self.tables = settings
        self._max_keys = max_keys
        self._table = Table(
            closes=Column(np.nan, (depth,)),
            returns=Column(np.nan, (depth,)),
            days=Column(np.int32(bars.NO_BAR), (depth,)),
            clocks=Column(np.int32(0), (depth,)),
            peak=Column(-np.inf, (1,)),
            status=Column(np.int8(LIVE)),
            pulse=Column(freshness.SILENT),
            doubt=Column(doubts.NO_DOUBT),
            further=Column(doubts.NO_CLOSE, (doubts.FURTHER_DAYS,)),
            old_close=Column(late.NO_OLD_CLOSE),
            off_session=Column(bars.NO_TICKS_OFF_SESSION),
        )
        self.row_of = self._table.row_of
        # Derived from the desk file, and so never stored.
        self._terms = Table(terms=Column(np.zeros((), freshness.TERMS)), calendar=Column(-1))
        self._calendars: list[Calendar] = []
        self._timetables: Ints = np.empty((0, 5), np.int64)
        self._actions: Floats = np.empty((0, 3))
        self._splits: dict[int, Floats] = {}
        self._mapped_keys: Sequence[str] = ()
        self._mapped_rows = _NO_ROWS
        self._windows: Any = ()
        self._records: bars.Records = ()

    def __len__(self) -> int:
        return len(self._table)

    @property
    def keys(self) -> Names:
        return self._table.keys

    @property
    def closes(self) -> Floats:
        return self._table["closes"]

    @property
    def returns(self) -> Floats:
        return self._table["returns"]

    @property
    def days(self) -> NDArray[np.int32]:
        return self._table["days"]

    @property
    def status(self) -> Codes:
        return self._table["status"]

    @property
    def asset_classes(self) -> Ints:
        """Each key's place in ``ASSET_CLASSES``."""
        return self._terms["terms"]["asset_class"]

    @property
    def earlier_peak(self) -> Floats:
        """The highest close that has left the window."""
        return self._table["peak"][:, 0]

    @property
    def pulses(self) -> NDArray[Any]:
        return self._table["pulse"]

    @property
    def doubts(self) -> NDArray[Any]:
        return self._table["doubt"]

    @property
    def old_closes(self) -> NDArray[Any]:
        return self._table["old_close"]

    @property
    def off_session(self) -> NDArray[Any]:
        return self._table["off_session"]

    @property
    def ticks_through_the_day(self) -> Flags:
        most = np.maximum(self.pulses["ticks_today"], self.pulses["ticks_yesterday"])
        return most >= freshness.INTRADAY_TICKS

    @property
    def rewritten(self) -> Ints:
        """The changed rows whose closed bars changed too: a new day, a correction or a split."""
        return self.changed[self.marks[self.changed] & bars.REWRITTEN > 0]

    def times(self, rows: Ints | int | slice = slice(None)) -> Ints:
        """When each latest believed value was struck."""
        return self.days[rows, -1].astype(np.int64) * DAY + self._table["clocks"][rows, -1]

    def arrivals(self, rows: Ints | int) -> Ints:
        """The same on the desk's clock, which is later by a delayed feed's delay."""
        return self.times(rows) + self.pulses["delay"][rows]

    def bars_per_year(self, rows: Ints, bars: int = cadence.RECENT_BARS) -> Floats:
        """252 for weekdays, 365 for every day, 52 for weekly rows, and so on."""
        return cadence.bars_per_year_of(self.days, rows, bars)

    def settings_of(self, key: str) -> SeriesSettings:
        return settings_for(key, self.tables)

    @property
    def splitting(self) -> Ints:
        """The rows that have declared splits."""
        return np.fromiter(self._splits, np.int64)

    def shares_now(self, row: int, day: int) -> float:
        """What one share held on a day has become by the key's latest bar."""
        splits = self._splits.get(row, self._actions[:0])
        return adjustments.shares_after(splits, day, int(self.days[row, -1]))

    def advance(self, ticks: Ticks | None, start: int, end: int, refresh: bool) -> Ticks | None:
        """Take in a step's ticks, which are in time order. Returns those for a further round.

        ``refresh`` counts every key as changed.
        """
        rows = _NO_ROWS if ticks is None else self._rows(ticks)
        self.marks = np.full(len(self), bars.CHANGED | bars.REWRITTEN if refresh else 0, np.int8)
        if not len(self):
            return None
        heard = ticks is not None
        if ticks is not None and len(self) == self._max_keys:
            self.refused += int(np.count_nonzero(rows == _REFUSED))
            ticks, rows = ticks[rows != _REFUSED], rows[rows != _REFUSED]
        terms = self._terms["terms"]
        if ticks is not None:
            waiting = np.zeros(len(rows), np.bool_)
            days, in_session = self._bar_days(ticks, rows)
            bars.record(
                (rows, ticks.times, days, ticks.values, ticks.dated, in_session),
                self._windows,
                self._records,
                self._actions,
                self.marks,
                self.kind == "prices",
                start,
                waiting,
            )
            ticks = ticks[waiting] if waiting.any() else None
        status = freshness.judge(self.pulses, terms, self._timetables, start, end)
        self.changed = bars.settle(self.marks, self.days, self.status, status)
        self.has_news = heard or len(self.changed) > 0
        return ticks

    def lapses(self, after: int, until: int) -> list[int]:
        """The moments at which keys turn stale if nothing more is heard."""
        if not len(self):
            return []
        return freshness.lapses(
            self.pulses, self._terms["terms"], self._timetables, self.status, after, until
        ).tolist()

    def _rows(self, ticks: Ticks) -> Ints:
        # Frames cut from one file or one decoder share a list of keys, which may have grown.
        if ticks.keys is not self._mapped_keys:
            self._mapped_keys, self._mapped_rows = ticks.keys, _NO_ROWS
        if unmapped := len(ticks.keys) - len(self._mapped_rows):
            self._mapped_rows = np.append(self._mapped_rows, np.full(unmapped, _UNMAPPED))
        rows = self._mapped_rows[ticks.codes]
        if not len(rows) or rows.min() >= 0:
            return rows
        codes = np.flatnonzero(np.bincount(ticks.codes[rows == _UNMAPPED])).tolist()
        keys = [ticks.keys[code] for code in codes]
        # Sorted, so that a key's row does not depend on which partition was read first.
        if new := sorted({key for key in keys if key not in self.row_of}):
            room = max(self._max_keys - len(self), 0)
            self._admit(new[:room])
            self.refused_keys = sorted({*self.refused_keys, *new[room:]})[:NAMED]
        self._mapped_rows[codes] = [self.row_of.get(key, _REFUSED) for key in keys]
        return self._mapped_rows[ticks.codes]

    def _admit(self, keys: list[str]) -> None:
        self._table.add(keys)
        rows = self._terms.add(keys)
        self._windows = tuple(self._table[column] for column in _WINDOW)
        self._records = (self._terms["terms"], *(self._table[column] for column in _RECORDS))
        joined, end = [self._actions], len(self._actions)
        for key, row in zip(keys, rows.tolist(), strict=True):
            settings = self.settings_of(key)
            first = last = 0
            if settings.calendar or settings.timezone:
                calendar = load_calendar(settings.calendar, settings.timezone)
                if calendar not in self._calendars:
                    self._calendars.append(calendar)
                    self._timetables = np.concatenate([self._timetables, calendar.timetable])
                index = self._terms["calendar"][row] = self._calendars.index(calendar)
                first = sum(len(earlier.timetable) for earlier in self._calendars[:index])
                last = first + len(calendar.timetable)
            joined.append(actions := adjustments.actions_of(settings))
            if settings.splits:
                self._splits[row] = actions[actions[:, adjustments.SPLIT] != 1]
            limits = settings.max_age or 0, settings.max_jump or 0
            asset_class = ASSET_CLASSES.index(class_of(self.kind, key, settings))
            self._terms["terms"][row] = (*limits, asset_class, first, last, end, end + len(actions))
            end += len(actions)
        self._actions = np.concatenate(joined)

    def _bar_days(self, ticks: Ticks, rows: Ints) -> tuple[Ints, Flags]:
        """The day of each tick's bar, and whether its market has a session then."""
        days, in_session = ticks.times // DAY, np.full(len(rows), True)
        for index, calendar in enumerate(self._calendars):
            follows = self._terms["calendar"][rows] == index
            if (timed := follows & ~ticks.dated).any():
                days[timed] = calendar.bar_days(ticks.times[timed])
            in_session[follows] = calendar.are_sessions(days[follows])
        return days, in_session

    def snapshot(self) -> Tree:
        return self._table.snapshot() | {"refused": self.refused, "refused_keys": self.refused_keys}

    def restore(self, snapshot: Tree) -> None:
        """Take stored bars, whatever depth of window they were kept in."""
        self._admit(snapshot["keys"])
        self._table.restore(snapshot)
        self.refused = snapshot["refused"] if len(self) >= self._max_keys else 0
        self.refused_keys = snapshot.get("refused_keys", []) if self.refused else []
        self._max_keys = max(self._max_keys, len(self))
        self.marks = np.zeros(len(self), np.int8)
        stored = snapshot["columns"]
        if "trusted" not in stored["pulse"].dtype.names:  # Written by 0.1.0.
            self.pulses["trusted"] = self.pulses["heard"]
            self.doubts["held_ticks"] = self.doubts["held_time"] != NEVER
            self.doubts["rejections"] = self.doubts["rejected_time"] != NEVER
        if stored["closes"].shape[1] != self.depth:
            kept = min(stored["closes"].shape[1], self.depth)
            for column in _WINDOW[:-1]:
                self._table[column][:, -kept:] = stored[column][:, -kept:]
            dropped = np.column_stack([stored["closes"][:, :-kept], stored["peak"]])
            self.earlier_peak[:] = np.fmax.reduce(dropped, axis=1)
