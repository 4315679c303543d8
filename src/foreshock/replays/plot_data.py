"""What the report keeps of a monitor's scores: a few keys in full, and the spread of the rest."""

from collections.abc import Collection

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.feeds.status import WARMING
from foreshock.replays.score_store import ScoreBatch, ScoreSource

MOST_LINES = 5
"""More keys than this are drawn as a band."""
SPREAD = (0.05, 0.5, 0.95)


class PlotData:
    def __init__(self, source: ScoreSource, featured: Collection[str]) -> None:
        self.monitor, self.metrics = source.monitor, source.metrics
        self.keys: list[str] = source.names.keys.tolist()
        self.banded = len(self.keys) > MOST_LINES
        self.lowest = self.highest = np.full(len(self.metrics), np.nan)
        self.latest = np.full((len(self.keys), len(self.metrics)), np.nan)
        self.latest_status = np.full(len(self.keys), WARMING)
        self.latest_times = np.zeros(len(self.keys), np.int64)
        self._codes = {
            key: code for code, key in enumerate(self.keys) if key in featured or not self.banded
        }
        self._lines: dict[str, list[tuple[Ints, Floats]]] = {}
        self._spreads: list[tuple[Ints, Floats]] = []

    def add(self, batch: ScoreBatch) -> None:
        self.lowest = np.fmin(self.lowest, [np.fmin.reduce(values) for values in batch.values.T])
        self.highest = np.fmax(self.highest, [np.fmax.reduce(values) for values in batch.values.T])
        last = np.full(len(self.keys), -1)
        np.maximum.at(last, batch.keys, np.arange(len(batch.keys)))
        seen, last = last >= 0, last[last >= 0]
        self.latest[seen], self.latest_times[seen] = batch.values[last], batch.times[last]
        self.latest_status[seen] = batch.status[last].min(axis=1)
        for key, code in self._codes.items():
            if seen[code]:
                rows = batch.keys == code
                self._lines.setdefault(key, []).append((batch.times[rows], batch.values[rows]))
        if self.banded:
            self._spreads.append(_spread(batch))

    def has_line(self, key: str) -> bool:
        return key in self._lines

    def line(self, key: str, metric: str) -> tuple[Ints, Floats]:
        return self._joined(self._lines[key], metric)

    def spread(self, metric: str) -> tuple[Ints, Floats]:
        """Times, and at each the quantiles in ``SPREAD`` across the keys scored then."""
        return self._joined(self._spreads, metric)

    def _joined(self, parts: list[tuple[Ints, Floats]], metric: str) -> tuple[Ints, Floats]:
        column = self.metrics.index(metric)
        times = np.concatenate([times for times, _ in parts])
        return times, np.concatenate([values[:, column] for _, values in parts])


def _spread(batch: ScoreBatch) -> tuple[Ints, Floats]:
    times, starts, counts = np.unique(batch.times, return_index=True, return_counts=True)
    moment = np.arange(len(times)).repeat(counts)
    grid = np.full((len(times), batch.values.shape[1], counts.max()), np.nan)
    grid[moment, :, np.arange(len(moment)) - starts[moment]] = batch.values
    grid.sort(axis=2)  # Unknown values go last.
    known = (~np.isnan(grid)).sum(axis=2, keepdims=True)
    ranks = np.rint(np.maximum(known - 1, 0) * np.array(SPREAD)).astype(np.int64)
    return times, np.take_along_axis(grid, ranks, axis=2)
