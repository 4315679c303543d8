"""One monitor's running record: its forecasts, their outcomes, and drift in errors and inputs."""

import math

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Floats
from foreshock.feeds.status import STALE, WARMING
from foreshock.models.track_record import Drift, Tally
from foreshock.monitors.forecasts import Forecast
from foreshock.monitors.pending_labels import PendingBars
from foreshock.monitors.retired import Retired
from foreshock.monitors.scores import Scoreboard
from foreshock.monitors.view import View

_WEEK = 7
_DAYS_IN_A_BAR = 7 / 5


def error_drift() -> Drift:
    """For standard scores, one a batch. Two batches at the limit of 3 are not quite enough."""
    return Drift(allowance=0.5, threshold=5.0, linger=6)


def input_drift() -> Drift:
    """For the weekly share of keys outside the training range: about seven weeks, if it is all."""
    return Drift(allowance=0.25, threshold=5.0, linger=13)


class Scorecard:
    def __init__(self, forecast: Forecast, version: str, day: int) -> None:
        self.forecast, self.version = forecast, version
        self.tally = Tally()
        self.errors = error_drift()
        self.inputs: dict[str, Drift] = {}
        self._batch_began: int | None = None
        self._inputs_seen = day
        self.stale = False
        """Whether every one of the monitor's scores is, so that no outcome can mature."""
        task = forecast.task
        self._pending = PendingBars(task, 1) if task else None
        # Forecasts within one horizon share their outcome, so they make one observation.
        self._batch_days = math.ceil(task.bars * _DAYS_IN_A_BAR) if task else 0

    def advance(self, view: View, board: Scoreboard) -> bool:
        """Take in a step. Returns whether the record has changed."""
        settled = self._settled_by_prices(view, board) or self.forecast.settled
        changed = settled is not None and self._add(view.day, *settled)
        if len(board.changed):
            status = board.table["status"]
            silent = status[board.changed[0]] >= WARMING and status.min() >= WARMING
            stale = bool(silent and status.max() == STALE)
            changed |= stale != self.stale
            self.stale = stale
        if (
            self.forecast.unusual_inputs
            and not self.stale
            and view.day >= self._inputs_seen + _WEEK
        ):
            self._inputs_seen, before = view.day, self.drifting_inputs
            for name, share in self.forecast.unusual_inputs(view).items():
                if name not in self.inputs:
                    self.inputs[name] = input_drift()
                self.inputs[name].observe(share)
            changed |= before != self.drifting_inputs
        return changed

    @property
    def drifting_inputs(self) -> list[str]:
        return sorted(name for name, drift in self.inputs.items() if drift.active)

    def _settled_by_prices(self, view: View, board: Scoreboard) -> tuple[Floats, Floats] | None:
        table = self._pending
        if table is None or not len(board.changed):
            return None
        keys = board.table.keys
        if len(table.keys) < len(keys):
            new = table.follow(keys)
            symbols = [self.forecast.price or key for key in keys[new]]
            table["price_row"][new] = [view.prices.row_of.get(symbol, -1) for symbol in symbols]
        column = board.metrics.index(self.forecast.metric)
        settled = table.advance(view, board.changed, board.table["values"][:, column : column + 1])
        return settled and (settled[1][:, 0], settled[2])

    def _add(self, day: int, probabilities: Floats, outcomes: Floats) -> bool:
        if not self.tally.add(probabilities, outcomes):
            return False
        if self._batch_began is None:
            self._batch_began = day
        if day >= self._batch_began + self._batch_days:
            surprise = self.tally.close_batch(independent=self.forecast.task is None)
            if surprise is not None:
                self.errors.observe(surprise)
                self._batch_began = None
        return True

    def forget(self, retired: Retired) -> None:
        if self._pending is not None:
            retired.remove_from(self._pending, retired.names)

    def snapshot(self) -> Tree:
        return {
            "version": self.version,
            "stale": self.stale,
            "bins": self.tally.bins.copy(),
            "batch": self.tally.batch.copy(),
            "batch_began": self._batch_began,
            "errors": self.errors.snapshot(),
            "inputs": {name: drift.snapshot() for name, drift in self.inputs.items()},
            "inputs_seen": self._inputs_seen,
            "unsettled": None if self._pending is None else self._pending.snapshot(),
        }

    def restore(self, snapshot: Tree) -> None:
        self.tally.bins[:], self.tally.batch[:] = snapshot["bins"], snapshot["batch"]
        self._batch_began, self._inputs_seen = snapshot["batch_began"], snapshot["inputs_seen"]
        self.stale = snapshot["stale"]
        self.errors.restore(snapshot["errors"])
        for name, stored in snapshot["inputs"].items():
            self.inputs.setdefault(name, input_drift()).restore(stored)
        if self._pending is not None and snapshot["unsettled"]:
            self._pending.restore(snapshot["unsettled"])


def without(stored: Tree, retired: Retired) -> Tree:
    """A scorecard's snapshot, as it would have been after ``forget``."""
    if not (pending := stored["unsettled"]):
        return stored
    stays = np.array([key not in retired.names for key in pending["keys"]], np.bool_)
    columns = {name: column[stays] for name, column in pending["columns"].items()}
    columns["price_row"] = retired.rows("prices", columns["price_row"])
    keys = [key for key in pending["keys"] if key not in retired.names]
    return stored | {"unsettled": {"keys": keys, "columns": columns}}
