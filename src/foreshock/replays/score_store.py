"""Every score of a run, reduced to one row for each key and period, in bounded memory.

Rows are reduced as they come, sorted through a temporary file, and reduced again on the way out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from foreshock.arrays import Codes, Floats, Ints
from foreshock.desk import Desk
from foreshock.engine import Scores
from foreshock.feeds.status import STALE
from foreshock.files.external_sort import ExternalSort
from foreshock.monitors.scores import value_status
from foreshock.replays.dating import Dating, time_zones
from foreshock.table import Table
from foreshock.times import DAY, NEVER

BATCH_ROWS = 2**16
_BATCH_STEPS = 2**13


@dataclass(eq=False)
class ScoreSource:
    """What the store knows of one monitor, and its scores that are not yet reduced."""

    monitor: str
    metrics: tuple[str, ...]
    dating: Dating
    names: Table = field(default_factory=Table)
    waiting: list[Scores] = field(default_factory=list)


@dataclass(frozen=True)
class ScoreBatch:
    """Final rows of one monitor, in order of time and then of key."""

    source: ScoreSource
    times: Ints
    keys: Ints
    """Indices into ``source.names.keys``."""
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
        self._sources: dict[tuple[str, tuple[str, ...]], ScoreSource] = {}
        self._rows = self._steps = self._stored = 0
        self._sorted = ExternalSort[ScoreSource]()

    def close(self) -> None:
        self._sorted.close()

    def add(self, scores: Scores) -> None:
        name = (scores.monitor, scores.metrics)
        if name not in self._sources:
            self._sources[name] = ScoreSource(*name, Dating(len(scores.metrics), self._zones))
        self._sources[name].waiting.append(scores)
        self._rows += len(scores.keys)
        self._steps += 1
        if self._rows >= 4 * BATCH_ROWS or self._steps >= _BATCH_STEPS:
            self._flush()

    def sources(self) -> list[ScoreSource]:
        """With every key that has been added."""
        self._flush()
        return list(self._sources.values())

    def batches(self) -> Iterator[tuple[float, list[ScoreBatch]]]:
        """Successive spans of time, each with its share of the whole and its monitors' batches."""
        self._flush()
        for span in self._sorted.spans(self._sources.values(), BATCH_ROWS):
            sources = sorted(span, key=lambda source: source.monitor)
            share = sum(map(len, span.values())) / self._stored
            yield share, [self._batch(source, span[source]) for source in sources]

    def _flush(self) -> None:
        self._rows = self._steps = 0
        for source in self._sources.values():
            if source.waiting:
                self._sorted.add(source, rows := self._take_waiting(source))
                self._stored += len(rows)

    def _take_waiting(self, source: ScoreSource) -> np.ndarray:
        waiting, source.waiting = source.waiting, []
        keys = source.names.add(np.concatenate([scores.keys for scores in waiting]).tolist())
        status = np.concatenate([scores.status for scores in waiting])
        values = np.concatenate([scores.values for scores in waiting])
        if self.grain is None:
            periods = source.dating.days(waiting, source.names, keys, values)
            kept = np.flatnonzero(periods != NEVER)
        else:
            steps = [scores.time // self.grain for scores in waiting]
            periods = np.repeat(steps, [len(scores.keys) for scores in waiting])
            kept = np.arange(len(status))
        kept = kept[self._last(periods[kept], keys[kept], status[kept])]
        metrics = ("values", "f8", (len(source.metrics),))
        rows = np.empty(len(kept), [("times", "i8"), ("key", "i4"), ("status", "i4"), metrics])
        rows["times"], rows["key"], rows["status"] = periods[kept], keys[kept], status[kept]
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

    def _batch(self, source: ScoreSource, rows: np.ndarray) -> ScoreBatch:
        rank = np.argsort(np.argsort(source.names.keys))
        rows = rows.take(self._last(rows["times"], rank[rows["key"]], rows["status"]))
        periods = rows["times"]
        times = periods * DAY if self.grain is None else (periods + 1) * self.grain - 1
        values = rows["values"]
        status = value_status(rows["status"].astype(np.int8), values)
        return ScoreBatch(source, times, rows["key"].astype(np.int64), values, status)
