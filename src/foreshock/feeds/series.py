"""What a desk knows of its prices, or of its rates: daily bars and a status for every key."""

from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Codes, Flags, Floats, Ints, Names
from foreshock.feeds import adjustments, bars, cadence, doubts, freshness, late
from foreshock.feeds.asset_classes import ASSET_CLASSES
from foreshock.feeds.calendars import Calendars
from foreshock.feeds.events import Ticks
from foreshock.feeds.marks import CHANGED, REWRITTEN
from foreshock.feeds.paths import NO_PATH
from foreshock.feeds.settings import SeriesSettings, class_of, moves_by_differences, settings_for
from foreshock.feeds.status import LIVE
from foreshock.feeds.window import Window
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER

LEAST_DEPTH = 260
NAMED = 5
"""How many keys a diagnostic names."""
_NO_ROWS: Ints = np.empty(0, np.int64)
_NO_RANGES: Floats = np.empty((0, 2))
_WINDOW = ("closes", "returns", "days", "clocks", "peak")
_RECORDS = ("status", "pending", "pulse", "doubt", "further", "old_close", "off_session", "path")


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
        self.refused_keys: list[str] = []
        """The first few keys past the desk's limit, in alphabetical order."""
        self._refused = np.zeros(1, np.int64)
        self.tables = settings
        self.max_keys = max_keys
        self.short_lives = _NO_ROWS
        """How long the latest short-lived keys lasted before they ended."""
        self._table = Table(
            closes=Column(np.nan, (depth,)),
            returns=Column(np.nan, (depth,)),
            days=Column(np.int32(bars.NO_BAR), (depth,)),
            clocks=Column(np.int32(0), (depth,)),
            peak=Column(-np.inf, (1,)),
            status=Column(np.int8(LIVE)),
            pending=Column(np.int16(0)),
            pulse=Column(freshness.SILENT),
            doubt=Column(doubts.NO_DOUBT),
            further=Column(doubts.NO_CLOSE, (doubts.FURTHER_DAYS,)),
            old_close=Column(late.NO_OLD_CLOSE),
            off_session=Column(bars.NO_TICKS_OFF_SESSION),
            path=Column(NO_PATH),
            admitted=Column(NEVER),
        )
        self.row_of = self._table.row_of
        # Derived from the desk file, and so never stored.
        self._terms = Table(terms=Column(np.zeros((), freshness.TERMS)), calendar=Column(-1))
        self._calendars = Calendars()
        self._actions: Floats = np.empty((0, 3))
        self._splits: dict[int, Floats] = {}
        self._mapped_keys: Sequence[str] = ()
        self._mapped = {"row": _NO_ROWS, "calendar": _NO_ROWS}
        self.offer(Ticks.of([]), _NO_ROWS)

    def __len__(self) -> int:
        return len(self._table)

    @property
    def refused(self) -> int:
        """Ticks left out because their keys were past the desk's limit."""
        return int(self._refused[0])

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
    def paths(self) -> NDArray[Any]:
        """Each key's last trading day, with the fields of ``paths.PATH``."""
        return self._table["path"]

    @property
    def admitted(self) -> Ints:
        """When each key came to the desk."""
        return self._table["admitted"]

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
        return self.changed[self.marks[self.changed] & REWRITTEN > 0]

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

    def offer(self, ticks: Ticks, known: Ints) -> None:
        """Put a frame's ticks in ``feed``, with the end of the slot in which each became known."""
        self._map(ticks.keys)
        days, in_session = self._calendars.bar_days(ticks, self._mapped["calendar"])
        columns = ticks.codes, known, ticks.times, days, ticks.values, ticks.dated, in_session
        progress = np.ones(len(ticks), np.bool_), np.zeros(1, np.int64)
        ranges = _NO_RANGES if ticks.ranges is None else ticks.ranges
        self._assemble(bars.Batch(self._mapped["row"], *columns, *progress, ranges))

    def admit_upcoming(self, moment: int) -> None:
        """Give rows to the keys that first tick in the slot that ends at this moment."""
        batch = self.feed.batch
        codes = batch.codes[batch.cursor[0] : np.searchsorted(batch.known, moment, "right")]
        codes = np.unique(codes[batch.rows[codes] == bars.UNMAPPED]).tolist()
        keys = [self._mapped_keys[code] for code in codes]
        # Sorted, so that a key's row does not depend on which partition was read first.
        if new := sorted({key for key in keys if key not in self.row_of}):
            room = max(self.max_keys - len(self), 0)
            self._admit(new[:room])
            self.admitted[len(self) - len(new[:room]) :] = moment
            self.refused_keys = sorted({*self.refused_keys, *new[room:]})[:NAMED]
        batch.rows[codes] = [self.row_of.get(key, bars.REFUSED) for key in keys]

    def settle(self, start: int, end: int, refresh: bool) -> bool:
        """Show monitors all that has changed since the rules were last judged.

        ``refresh`` counts every key as changed. Returns whether a change of status is still due.
        """
        if not len(self):
            return False
        feed = self.feed
        if refresh:
            feed.marks[:] |= CHANGED | REWRITTEN
        status = freshness.judge(feed.pulses, feed.terms, feed.timetables, start, end)
        settled = bars.settle(feed.marks, self.days, feed.paths, feed.status, status)
        self.marks, self.changed, self.has_news, is_due = settled
        return is_due

    def show(self) -> None:
        """Show monitors what changed in a quiet step. ``settle`` will show it to them again."""
        if len(self):
            self.marks, self.changed = bars.unshown(self.feed.marks)
            self.has_news = len(self.changed) > 0

    def drop(self, keys: Collection[str]) -> None:
        """Forget these keys, after ``settle``. The rows of the others close up."""
        if (stays := self._table.drop(keys)).all():
            return
        self._terms.drop(keys)
        rows = np.where(stays, np.cumsum(stays) - 1, bars.UNMAPPED)
        mapped = self._mapped["row"]
        mapped[:] = np.where(mapped < 0, bars.UNMAPPED, rows[mapped.clip(0)])
        self.marks, self.changed = self.marks[stays], rows[self.changed[stays[self.changed]]]
        self.has_news = len(self) > 0
        self._refused[0], self.refused_keys = 0, []
        self._splits = {int(rows[row]): one for row, one in self._splits.items() if stays[row]}
        terms = self._terms["terms"]
        counts = terms["last_action"] - terms["first_action"]
        starts = np.cumsum(counts) - counts
        shifts = np.repeat(terms["first_action"] - starts, counts)
        self._actions = self._actions[np.arange(len(shifts)) + shifts]
        terms["first_action"], terms["last_action"] = starts, starts + counts
        self._assemble(self.feed.batch)

    def _map(self, keys: Sequence[str]) -> None:
        # Frames cut from one file or one decoder share a list of keys, which may have grown.
        if keys is not self._mapped_keys:
            self._mapped_keys, self._mapped = keys, {"row": _NO_ROWS, "calendar": _NO_ROWS}
        if new := keys[len(self._mapped["row"]) :]:
            rows = np.fromiter(map(self.row_of.get, new, repeat(bars.UNMAPPED)), np.int64, len(new))
            calendars = np.full(len(new), -1)
            if self.tables:
                calendars[rows >= 0] = self._terms["calendar"][rows[rows >= 0]]
                for code in np.flatnonzero(rows < 0).tolist():
                    calendars[code] = self._calendars.place_of(self.settings_of(new[code]))
            for name, column in (("row", rows), ("calendar", calendars)):
                self._mapped[name] = np.concatenate([self._mapped[name], column])

    def _admit(self, keys: list[str]) -> None:
        self._table.add(keys)
        rows = self._terms.add(keys)
        joined, end = [self._actions], len(self._actions)
        for key, row in zip(keys, rows.tolist(), strict=True):
            settings = self.settings_of(key)
            index = self._terms["calendar"][row] = self._calendars.place_of(settings)
            timetable = self._calendars.rows_of(index)
            joined.append(actions := adjustments.actions_of(settings))
            if settings.splits:
                self._splits[row] = actions[actions[:, adjustments.SPLIT] != 1]
            limits = settings.max_age or 0, settings.max_jump or 0
            asset_class = class_of(self.kind, key, settings)
            by_differences = moves_by_differences(self.kind, key, asset_class)
            nature = ASSET_CLASSES.index(asset_class), by_differences
            self._terms["terms"][row] = (*limits, *nature, *timetable, end, end + len(actions))
            end += len(actions)
        self._actions = np.concatenate(joined)
        self._assemble(self.feed.batch)

    def _assemble(self, batch: bars.Batch) -> None:
        self.feed = bars.Feed(
            batch,
            self.kind == "prices",
            self._refused,
            self._actions,
            self._calendars.timetables,
            cast(Window, tuple(map(self._table.__getitem__, _WINDOW))),
            self._terms["terms"],
            *map(self._table.__getitem__, _RECORDS),
        )

    def snapshot(self) -> Tree:
        refusals = {"refused": self.refused, "refused_keys": self.refused_keys}
        return self._table.snapshot() | refusals | {"short_lives": self.short_lives}

    def restore(self, snapshot: Tree) -> None:
        """Take stored bars, whatever depth of window they were kept in."""
        self._admit(snapshot["keys"])
        self._table.restore(snapshot)
        self._refused[0] = snapshot["refused"] if len(self) >= self.max_keys else 0
        self.refused_keys = snapshot.get("refused_keys", []) if self.refused else []
        self.max_keys = max(self.max_keys, len(self))
        self.short_lives = snapshot.get("short_lives", _NO_ROWS)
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
