"""Which of a monitor's keys to show when there are too many."""

import numpy as np

from foreshock.arrays import Ints
from foreshock.engine.runner import MonitorRunner


def is_two_sided(monitor_type: str, metric: str) -> bool:
    """Whether a figure is worse the further it is from zero, either way."""
    return (monitor_type, metric) == ("shock", "move")


def worst_rows(runner: MonitorRunner, most: int) -> Ints:
    """Keys that paged, then others with an alert, then by the headline figure; unknown last."""
    board = runner.board
    rules = (alarm.rule for alarm in runner.alarms.values())
    direction = next((rule.direction for rule in rules if rule.metric == board.metrics[0]), 1.0)
    quiet, unpaged = np.ones((2, len(board.table)), np.bool_)
    quiet[[board.table.row_of[key] for _, key in runner.firing]] = False
    unpaged[[board.table.row_of[one.key] for one in runner.firing.values() if one.is_page]] = False
    comfort = -direction * board.table["values"][:, 0]
    if is_two_sided(runner.monitor.name, board.metrics[0]):
        comfort = -np.abs(comfort)
    # Only what can make the cut is sorted. Nothing is above NaN, so too few known values keep all.
    cut = np.partition(comfort, most)[most] if most < len(comfort) else np.nan
    rows = np.flatnonzero(~(quiet & (comfort > cut)))
    return rows[np.lexsort((comfort[rows], quiet[rows], unpaged[rows]))[:most]]
