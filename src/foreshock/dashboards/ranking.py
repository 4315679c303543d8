"""Which of a monitor's keys to show when there are too many."""

import numpy as np

from foreshock.arrays import Ints
from foreshock.engine.runner import MonitorRunner


def worst_rows(runner: MonitorRunner, most: int) -> Ints:
    """Keys with an alert, then by the headline figure from its bad end, and unknown ones last."""
    board = runner.board
    rules = (alarm.rule for alarm in runner.alarms.values())
    direction = next((rule.direction for rule in rules if rule.metric == board.metrics[0]), 1.0)
    quiet = np.ones(len(board.table), np.bool_)
    quiet[[board.table.row_of[key] for _, key in runner.firing]] = False
    comfort = -direction * board.table["values"][:, 0]
    # Only what can make the cut is sorted. Nothing is above NaN, so too few known values keep all.
    cut = np.partition(comfort, most)[most] if most < len(comfort) else np.nan
    rows = np.flatnonzero(~(quiet & (comfort > cut)))
    return rows[np.lexsort((comfort[rows], quiet[rows]))[:most]]
