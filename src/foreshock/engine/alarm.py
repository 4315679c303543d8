"""One rule at work on all of a monitor's keys. Its state machine is in ``models.rule_state``.

Only a live value moves a key: any other is unknown to the rule, and a closed market is skipped.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Codes, Flags, Floats, Ints
from foreshock.desk.rules import Rule
from foreshock.feeds.status import CLOSED, LIVE
from foreshock.kernels import kernel
from foreshock.models.rule_state import compare, transition
from foreshock.monitors import Monitor, View
from foreshock.monitors.scores import Scoreboard
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER

_NO_ROWS: Ints = np.empty(0, np.int64)


class Judged(NamedTuple):
    """The live values that a rule has met in this run, less those that repeat a key's last.

    A back-test compares this with ``scores.csv``, to learn if that file holds all the rule saw.
    """

    values: int
    day_sum: int
    """Of the days on which it met them."""


class Alarm:
    """Its rows are those of the monitor's scoreboard."""

    def __init__(self, rule: Rule, board: Scoreboard, class_of: Callable[[str], str]) -> None:
        self.rule = rule
        self._class_of = class_of
        self._board = board
        self._metric = board.metrics.index(rule.metric)
        self._direction = rule.direction
        self._levels = (rule.direction * rule.level, rule.direction * rule.clear_level)
        self._state = Table(
            watched=Column(False),
            firing=Column(False),
            since=Column(NEVER),
            moved=Column(NEVER),
            latest=Column(),
        )
        self._judged = np.zeros(2, np.int64)

    @property
    def judged(self) -> Judged:
        return Judged(*self._judged.tolist())

    def watches(self, key: str) -> bool:
        classes = self.rule.classes
        return self.rule.watches(key) and (not classes or self._class_of(key) in classes)

    def watched(self, rows: Ints) -> Ints:
        """Those of these rows that the rule watches."""
        self._follow_board()
        return rows[self._state["watched"][rows]]

    def is_firing(self, row: int) -> bool:
        return bool(self._state["firing"][row])

    def live_and_firing(self, rows: Ints) -> Ints:
        return rows[self._state["firing"][rows] & (self._board.table["status"][rows] == LIVE)]

    def advance(self, monitor: Monitor, view: View, rows: Ints) -> list[int]:
        """Judge these rows and any whose hold is up. Returns those that fired or resolved."""
        if self.rule.hold and len(due := self._pending(view.time - self.rule.hold)):
            rows = np.union1d(rows, due)
        if not len(rows):
            return []
        self._follow_board()
        table, state = self._board.table, self._state
        values = table["values"][rows, self._metric]
        if self.rule.confidence is None:
            pressure = relief = values if self._direction > 0 else -values
            level, clear = self._levels
        else:
            pressure = self._chance_past(monitor, view, rows, self.rule.level)
            relief = self._chance_past(monitor, view, rows, self.rule.clear_level)
            # Mere doubt, as from a lost input, must not resolve what confidence fired.
            level = float(np.nextafter(self.rule.confidence, 0))
            clear = min(level, 0.5)
        return _advance(
            rows,
            values,
            pressure,
            relief,
            level,
            clear,
            int(self.rule.hold),
            view.time,
            table["status"],
            state["watched"],
            state["firing"],
            state["since"],
            state["moved"],
            state["latest"],
            self._judged,
        ).tolist()

    def deadlines(self, after: int, until: int) -> list[int]:
        """The moments in this span at which a hold is up."""
        if not len(due := self._pending(until - self.rule.hold)):
            return []
        moments = self._state["since"][due] + self.rule.hold
        return moments[moments > after].tolist()

    def forget(self, key: str) -> None:
        row = self._state.row_of[key]
        self._state["firing"][row], self._state["since"][row] = False, NEVER

    def drop(self, keys: Collection[str]) -> None:
        """Along with the scoreboard."""
        self._state.drop(keys)

    def firing_unjudged(self) -> Ints:
        """The rows that are firing while their values are unknown."""
        rows = self._state["firing"].nonzero()[0]
        return (
            rows[np.isnan(self._board.table["values"][rows, self._metric])] if len(rows) else rows
        )

    def _pending(self, begun_by: int) -> Ints:
        since = self._state["since"]
        return _pending(since, self._state["firing"], int(begun_by)) if len(since) else _NO_ROWS

    def _chance_past(self, monitor: Monitor, view: View, rows: Ints, level: float) -> Floats:
        known = ~np.isnan(self._board.table["values"][rows, self._metric])
        chances = np.full(len(rows), np.nan)
        if known.any():
            keys = self._board.table.keys[rows[known]]
            chances[known] = monitor.exceedance(view, keys, self.rule.metric, level)
        return chances if self._direction > 0 else 1 - chances

    def _follow_board(self) -> None:
        keys = self._board.table.keys
        if len(self._state) < len(keys):
            new = self._state.follow(keys)
            self._state["watched"][new] = [self.watches(key) for key in keys[new]]

    def snapshot(self) -> Tree:
        self._follow_board()
        return {column: self._state[column].copy() for column in ("firing", "since", "moved")}

    def restore(self, snapshot: Tree) -> None:
        """After the scoreboard has been restored, since that holds the keys."""
        self._follow_board()
        for column, stored in snapshot.items():
            self._state[column][:] = stored


@kernel
def _pending(since: Ints, firing: Flags, begun_by: int) -> Ints:
    rows = np.empty(len(since), np.int64)
    found = 0
    for row in range(len(since)):
        if NEVER < since[row] <= begun_by and not firing[row]:
            rows[found] = row
            found += 1
    return rows[:found]


@kernel
def _advance(
    rows: Ints,
    values: Floats,
    pressure: Floats,
    relief: Floats,
    level: float,
    clear: float,
    hold: int,
    time: int,
    status: Codes,
    watched: Flags,
    firing: Flags,
    since: Ints,
    moved: Ints,
    latest: Floats,
    judged: Ints,
) -> Ints:
    flipped = np.empty(len(rows), np.int64)
    found = 0
    for index, row in enumerate(rows):
        if not watched[row] or status[row] == CLOSED:
            continue
        live = status[row] == LIVE and not np.isnan(values[index])
        if live and values[index] != latest[row]:
            latest[row] = values[index]
            judged[0] += 1
            judged[1] += time // DAY
        # At most one change in a step: an alert that resolved as it fired would reach no one.
        if moved[row] == time:
            continue
        past_level, cleared = compare(pressure[index], relief[index], level, clear)
        flips, since[row] = transition(
            firing[row], since[row], time, live and past_level, live and cleared, hold
        )
        if flips:
            firing[row], moved[row] = not firing[row], time
            flipped[found] = row
            found += 1
    return flipped[:found]
