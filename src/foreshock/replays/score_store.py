"""Every score of a run, reduced to one row for each key and period, in bounded memory.

Rows are reduced as they come, wait in a temporary file by period, and are reduced again on the way
out.
"""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Floats, Ints
from foreshock.desk import Desk
from foreshock.engine import Scores
from foreshock.feeds.status import STALE
from foreshock.monitors.scores import value_status
from foreshock.replays.dating import Dating, time_zones
from foreshock.table import Table
from foreshock.times import DAY, NEVER

BATCH_ROWS = 2**16
_BATCH_STEPS = 2**13
_PERIODS_TO_A_SHELF = 8
_SPOOL_MEMORY_BYTES = 16 * 2**20


@dataclass(eq=False)
class Account:
    """One monitor's part of a book."""

    monitor: str
    metrics: tuple[str, ...]
    dating: Dating
    names: Table = field(default_factory=Table)
    waiting: list[Scores] = field(default_factory=list)

    @property
    def row_type(self) -> np.dtype[Any]:
        values = ("values", "f8", (len(self.metrics),))
        return np.dtype([("period", "i8"), ("key", "i4"), ("status", "i4"), values])


@dataclass(frozen=True)
class Page:
    """Final rows of one monitor, in order of time and then of key."""

    account: Account
    times: Ints
    keys: Ints
    """Indices into ``account.names.keys``."""
    values: Floats
    status: Codes
    """One for each value."""


class ScoreStore:
    """Keeps the last row of each day, or with a ``grain`` of each such span.

    A stale row stands for a bar only if the bar has no other, and a closed market adds no bar.
    """

    def __init__(self, desk: Desk, grain: int | None = None) -> None:
        self.grain = grain
        self._zones = time_zones(desk)
        self._accounts: dict[tuple[str, tuple[str, ...]], Account] = {}
        self._rows = self._steps = 0
        self._shelves: dict[int, list[tuple[Account, int, int]]] = {}
        self._spool = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115

    def close(self) -> None:
        self._spool.close()

    def add(self, scores: Scores) -> None:
        name = (scores.monitor, scores.metrics)
        if name not in self._accounts:
            self._accounts[name] = Account(*name, Dating(len(scores.metrics), self._zones))
        self._accounts[name].waiting.append(scores)
        self._rows += len(scores.keys)
        self._steps += 1
        if self._rows >= 4 * BATCH_ROWS or self._steps >= _BATCH_STEPS:
            self._shelve()

    def accounts(self) -> list[Account]:
        """With every key that has been added."""
        self._shelve()
        return list(self._accounts.values())

    def batches(self) -> Iterator[tuple[float, list[Page]]]:
        """Successive spans of time, each with its share of the whole and its monitors' pages."""
        self._shelve()
        total = sum(count for shelf in self._shelves.values() for _, _, count in shelf)
        parts: dict[Account, list[NDArray[Any]]] = {}
        rows, last = 0, max(self._shelves, default=0)
        for number in sorted(self._shelves):
            for account, offset, count in self._shelves[number]:
                self._spool.seek(offset)
                row_type = account.row_type
                stored = np.frombuffer(self._spool.read(count * row_type.itemsize), row_type)
                parts.setdefault(account, []).append(stored)
                rows += count
            if rows >= BATCH_ROWS or number == last:
                accounts = sorted(parts, key=lambda account: account.monitor)
                yield rows / total, [self._page(account, parts[account]) for account in accounts]
                parts, rows = {}, 0

    def _shelve(self) -> None:
        self._rows = self._steps = 0
        self._spool.seek(0, 2)
        for account in self._accounts.values():
            if not account.waiting:
                continue
            rows = self._take_waiting(account)
            shelves = rows["period"] // _PERIODS_TO_A_SHELF
            starts = np.flatnonzero(np.diff(shelves, prepend=shelves[:1] - 1)).tolist()
            offset = self._spool.tell()
            self._spool.write(rows.tobytes())
            for start, stop in pairwise([*starts, len(rows)]):
                place = (account, offset + start * rows.itemsize, stop - start)
                self._shelves.setdefault(int(shelves[start]), []).append(place)

    def _take_waiting(self, account: Account) -> NDArray[Any]:
        waiting, account.waiting = account.waiting, []
        keys = account.names.add(np.concatenate([scores.keys for scores in waiting]).tolist())
        status = np.concatenate([scores.status for scores in waiting])
        values = np.concatenate([scores.values for scores in waiting])
        if self.grain is None:
            periods = account.dating.days(waiting, account.names, keys, values)
            kept = np.flatnonzero(periods != NEVER)
        else:
            steps = [scores.time // self.grain for scores in waiting]
            periods = np.repeat(steps, [len(scores.keys) for scores in waiting])
            kept = np.arange(len(status))
        kept = kept[self._last(periods[kept], keys[kept], status[kept])]
        rows = np.empty(len(kept), account.row_type)
        rows["period"], rows["key"], rows["status"] = periods[kept], keys[kept], status[kept]
        rows["values"] = values.take(kept, axis=0)
        return rows

    def _last(self, periods: Ints, keys: Ints, status: Codes) -> Ints:
        """The rows that stand for each period and key, in that order."""
        if not len(periods):
            return periods
        group = (periods - periods.min()) * (int(keys.max()) + 1) + keys
        preferred = (status != STALE) if self.grain is None else 0
        order = np.argsort(2 * group + preferred, kind="stable")
        return order[np.diff(group[order], append=-1) != 0]

    def _page(self, account: Account, parts: Sequence[NDArray[Any]]) -> Page:
        rows = np.frombuffer(b"".join(parts), account.row_type)
        rank = np.argsort(np.argsort(account.names.keys))
        rows = rows.take(self._last(rows["period"], rank[rows["key"]], rows["status"]))
        times = (
            rows["period"] * DAY if self.grain is None else (rows["period"] + 1) * self.grain - 1
        )
        values = rows["values"]
        status = value_status(rows["status"].astype(np.int8), values)
        return Page(account, times, rows["key"].astype(np.int64), values, status)
