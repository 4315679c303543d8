"""Features and forecasts that wait for their outcome."""

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.feeds.bars import NO_BAR
from foreshock.feeds.cadence import are_daily
from foreshock.feeds.window import Days
from foreshock.kernels import in_place_kernel, kernel
from foreshock.models.tasks import Task
from foreshock.monitors.view import View
from foreshock.table import Column, Table


class PendingLabels(Table):
    """For each key, ``width`` numbers for each of its latest ``periods``, oldest first.

    A period, such as a bar or a year, goes by its last day. Its numbers are the last that were
    given by that day, or else the first given since. Nothing that is learnt later changes them, so
    no model is scored or taught on what it could not have known. For periods within the day, count
    hours or minutes from 1970 in place of days.

    >>> pending, row = PendingLabels(periods=2, width=1), np.array([0])
    >>> _ = pending.add(["SP500"])
    >>> for today, forecast in [(7, 0.1), (7, 0.2), (8, 0.9)]:
    ...     _ = pending.keep(row, np.array([[forecast]]), np.array([[7]], np.int32), today)
    >>> pending["notes"][0, -1]
    array([0.2])
    """

    def __init__(self, periods: int, width: int, **columns: Column) -> None:
        super().__init__(
            days=Column(np.int32(NO_BAR), (periods,)),
            notes=Column(np.nan, (periods, width)),
            **columns,
        )
        self._begun = np.empty(0, np.int64)

    def keep(
        self, rows: Ints, numbers: Floats, days: Days, today: int, sources: Ints | None = None
    ) -> Ints:
        """Keep ``numbers[row]`` for the period ``days[row, -1]``, or ``days[sources[row], -1]``.

        Returns the rows for which that period is new.
        """
        if len(self._begun) < len(rows):
            self._begun = np.empty(len(self), np.int64)
        sources = np.arange(len(self)) if sources is None else sources
        kept = self["days"], self["notes"]
        return self._begun[: _keep(rows, numbers, days, sources, today, *kept, self._begun)]


class PendingBars(PendingLabels):
    """Those whose outcome is a task on a price or rate. Set each new key's ``price_row``.

    If the task was meant for ``daily`` bars, slower ones give no outcome.
    """

    def __init__(self, task: Task, width: int, kind: str = "prices", daily: bool = False) -> None:
        # The last bar is provisional, so an outcome rests on the closed ones before it.
        self._task, self._bars, self._kind, self._daily = task, task.bars + 2, kind, daily
        super().__init__(self._bars, width, price_row=Column(-1, row_in=kind))

    def advance(
        self, view: View, rows: Ints, numbers: Floats
    ) -> tuple[Days, Floats, Floats] | None:
        """Keep ``numbers[row]`` with the latest bar of each of these rows.

        Returns the days, numbers and outcomes of the earlier bars that are now settled. An outcome
        is NaN if the closes cannot give one.
        """
        series, sources = view.series(self._kind), self["price_row"]
        begun = self.keep(rows, numbers, series.days, view.day, sources)
        if not len(begun) or series.depth < self._bars:
            return None
        kept = self["days"], self["notes"]
        price_rows, days, notes = _due(begun, sources, series.days, *kept)
        if not len(days):
            return None
        # A rise from 1e-300 overflows, and is rightly no fall.
        with np.errstate(over="ignore"):
            outcomes = self._task.of_windows(series.closes[price_rows, -self._bars : -1])
        if self._daily:
            outcomes[~are_daily(series.days, price_rows, self._bars - 1)] = np.nan
        return days, notes, outcomes


@kernel
def _due(
    rows: Ints, sources: Ints, bar_days: Days, kept_days: Days, kept_notes: Floats
) -> tuple[Ints, Days, Floats]:
    """Of the rows that hold the bar whose outcome is now known: their sources, days and numbers."""
    found, days = np.empty(len(rows), np.int64), np.empty(len(rows), np.int32)
    notes, count = np.empty((len(rows), kept_notes.shape[2])), 0
    for row in rows:
        day = bar_days[sources[row], -kept_days.shape[1]]
        for period in range(kept_days.shape[1]):
            if day != NO_BAR and kept_days[row, period] == day:
                found[count], days[count] = sources[row], day
                for column in range(notes.shape[1]):
                    notes[count, column] = kept_notes[row, period, column]
                count += 1
                break
    return found[:count], days[:count], notes[:count]


@in_place_kernel
def _keep(
    rows: Ints,
    numbers: Floats,
    days: Days,
    sources: Ints,
    today: int,
    kept_days: Days,
    kept_notes: Floats,
    begun: Ints,
) -> int:
    periods, width = kept_notes.shape[1:]
    found = 0
    for row in rows:
        if sources[row] < 0:
            continue
        day = days[sources[row], -1]
        if day > kept_days[row, -1]:
            for period in range(1, periods):
                kept_days[row, period - 1] = kept_days[row, period]
                for column in range(width):
                    kept_notes[row, period - 1, column] = kept_notes[row, period, column]
            kept_days[row, -1] = day
            begun[found] = row
            found += 1
        elif day < kept_days[row, -1] or today > day:
            continue
        for column in range(width):
            kept_notes[row, -1, column] = numbers[row, column]
    return found
