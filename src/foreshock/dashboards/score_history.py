"""Recent scores for the page's charts, in bounded memory. Prometheus keeps the real history."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats, Names
from foreshock.monitors.scores import Scoreboard
from foreshock.times import DAY, NEVER, SECOND

MOST_SAMPLES = 1200
_VALUES_OF_A_MONITOR = 600


class _Sample(NamedTuple):
    time: int
    values: dict[Scoreboard, NDArray[np.float32]]


class ScoreHistory:
    """Samples grow further apart as they fill up, until a day apart; then the oldest go.

    A monitor with many keys is followed for its first ones only.
    """

    def __init__(self) -> None:
        self.due = NEVER
        self._spacing = SECOND
        self._samples: deque[_Sample] = deque(maxlen=MOST_SAMPLES)
        self._keys: dict[Scoreboard, Names] = {}
        """Those of each board's latest sample. An earlier sample has the first of them."""

    def sample(self, time: int, boards: Mapping[str, Scoreboard]) -> None:
        while len(self._samples) == MOST_SAMPLES and self._spacing < DAY:
            self._spacing = min(2 * self._spacing, DAY)
            spaced = {sample.time // self._spacing: sample for sample in self._samples}
            self._samples = deque(spaced.values(), MOST_SAMPLES)
        with np.errstate(over="ignore"):
            values = {
                board: board.table["values"][: _followed(board)].astype(np.float32)
                for board in boards.values()
                if len(board.table)
            }
        self._keys = {board: board.table.keys[: len(one)].copy() for board, one in values.items()}
        self._samples.append(_Sample(time, values))
        self.due = (time // self._spacing + 1) * self._spacing

    def forget_retired(self) -> None:
        """Close up the samples' rows as the boards have just done."""
        for board, keys in self._keys.items():
            stays = np.array([key in board.table.row_of for key in keys], np.bool_)
            self._keys[board] = keys[stays]
            for sample in () if stays.all() else self._samples:
                if (values := sample.values.get(board)) is not None:
                    sample.values[board] = values[stays[: len(values)]]

    def of(self, board: Scoreboard, key: str, now: int) -> tuple[list[int], Floats]:
        """Times and a row of metrics for each, up to the present."""
        row = board.table.row_of[key]
        past = {
            sample.time: values[row]
            for sample in self._samples
            if row < len(values := sample.values.get(board, ()))
        }
        past[now] = board.table["values"][row]
        return list(past), np.array(list(past.values()), np.float64)


def _followed(board: Scoreboard) -> int:
    return max(_VALUES_OF_A_MONITOR // len(board.metrics), 1)
