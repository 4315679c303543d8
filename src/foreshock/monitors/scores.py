"""Scores in columns, and the board that keeps the latest for every key."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Codes, Floats, Ints, Names
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.series import Series
from foreshock.feeds.status import STALE, WARMING
from foreshock.kernels import kernel
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER


def value_status(status: Codes, values: Floats) -> Codes:
    """A status for each value, from that of each key's inputs. An unknown value is never live.

    Every output takes its statuses from here, and shows a key with that of its first metric.
    """
    return np.maximum(status[:, None], np.isnan(values) * np.int8(WARMING))


@dataclass(frozen=True, slots=True)
class Scores:
    """One monitor's values for some keys at one time. NaN means unknown."""

    monitor: str
    time: int
    metrics: tuple[str, ...]
    keys: Names
    values: Floats
    status: Codes
    """Of each key's inputs. What people see is ``metric_status``."""
    days: Ints
    """The day of the bar that each row describes."""
    rows: Ints
    """Each key's row on the monitor's board. It changes only when a key before it retires."""
    of_own_bars: bool = False
    """Whether each key is a price or a rate, scored because its own bar changed."""

    def metric_status(self) -> Codes:
        return value_status(self.status, self.values)


class Scoreboard:
    """The latest values of one monitor, with one row per key."""

    def __init__(self, monitor: str, metrics: Sequence[str]) -> None:
        self.monitor = monitor
        self.metrics = tuple(metrics)
        self.changed: Ints = np.empty(0, np.int64)
        """The rows written in this step."""
        self.table = Table(
            values=Column(np.nan, (len(metrics),)),
            status=Column(np.int8(WARMING)),
            days=Column(0),
            times=Column(NEVER),
        )
        self._followed = {kind: Table(row=Column(-1)) for kind in TICK_FIELDS}

    def value(self, key: str, metric: str) -> float:
        """NaN unless it is known."""
        row = self.table.row_of.get(key)
        return np.nan if row is None else float(self.column(metric)[row])

    def column(self, metric: str) -> Floats:
        return self.table["values"][:, self.metrics.index(metric)]

    def metric_status(self, rows: Ints | slice = slice(None)) -> Codes:
        return value_status(self.table["status"][rows], self.table["values"][rows])

    def key_status(self) -> Codes:
        return value_status(self.table["status"], self.table["values"][:, :1])[:, 0]

    def rows_of_changed(self, series: Series) -> Ints:
        """The rows here of a series' changed keys, without looking each up by name."""
        known = self._followed[series.kind]
        known.follow(series.keys)
        rows = known["row"][series.changed]
        if rows.min() < 0:
            rows = known["row"][series.changed] = self.table.add(series.keys[series.changed])
        return rows

    def post(
        self,
        time: int,
        rows: Ints,
        values: Floats,
        status: Codes,
        days: Ints,
        of_own_bars: bool = False,
    ) -> Scores:
        self.changed, table = rows, self.table
        _post(rows, values, status, days, time, *map(table.__getitem__, _COLUMNS))
        return Scores(
            self.monitor,
            time,
            self.metrics,
            table.keys[rows],
            values,
            status,
            days,
            rows,
            of_own_bars,
        )

    def drop(self, keys: Collection[str]) -> None:
        stays = self.table.drop(keys)
        self.changed = (np.cumsum(stays) - 1)[self.changed[stays[self.changed]]]
        self._followed = {kind: Table(row=Column(-1)) for kind in TICK_FIELDS}

    def latest(self, time: int) -> Scores:
        values, status, days = (self.table[column].copy() for column in _COLUMNS[:-1])
        rows = np.arange(len(self.table))
        return Scores(self.monitor, time, self.metrics, self.table.keys, values, status, days, rows)

    def snapshot(self) -> Tree:
        return self.table.snapshot() | {"metrics": list(self.metrics)}

    def restore(self, snapshot: Tree) -> None:
        self.table.restore(snapshot)
        stored = dict(zip(snapshot["metrics"], snapshot["columns"]["values"].T, strict=True))
        for metric in self.metrics:
            self.column(metric)[:] = stored.get(metric, np.nan)


_COLUMNS = ("values", "status", "days", "times")


@kernel
def _post(
    rows: Ints,
    values: Floats,
    status: Codes,
    days: Ints,
    time: int,
    board_values: Floats,
    board_status: Codes,
    board_days: Ints,
    board_times: Ints,
) -> None:
    """Blank what cannot be trusted, in ``values`` too, and copy the rows to the board."""
    for index, row in enumerate(rows):
        if status[index] == STALE:
            days[index] = max(days[index], time // DAY)
        for metric in range(values.shape[1]):
            if status[index] == STALE or not np.isfinite(values[index, metric]):
                values[index, metric] = np.nan
            board_values[row, metric] = values[index, metric]
        board_status[row], board_days[row], board_times[row] = status[index], days[index], time
