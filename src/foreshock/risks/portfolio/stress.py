"""The market's stress, as another monitor has judged it."""

import numpy as np

from foreshock.monitors.view import View


def highest_probability(view: View, monitor: str) -> float:
    """Among the monitor's keys. NaN if it is not running, or knows none."""
    board = view.scores.get(monitor)
    if board is None or "probability" not in board.metrics:
        return np.nan
    return float(np.fmax.reduce(board.column("probability"), initial=np.nan))
