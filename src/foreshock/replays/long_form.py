"""Scores with one value to a row: the lines of ``scores.csv``, or the same as a DataFrame."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreshock.feeds.status import STATUS_NAMES
from foreshock.replays.score_store import ScoreBatch, ScoreStore
from foreshock.reports import csv_field

COLUMNS = ("time", "monitor", "key", "metric", "value", "status")
_LINES_AT_ONCE = 2**16


class LongForm:
    """For a store whose run has ended, so that all its monitors, keys and metrics are known."""

    def __init__(self, store: ScoreStore) -> None:
        self._store, self._dated = store, store.grain is None
        sources = store.sources()
        self._names = {
            "monitor": _sorted([[source.monitor] for source in sources]),
            "key": _sorted([source.names.keys.tolist() for source in sources]),
            "metric": _sorted([source.metrics for source in sources]),
            "status": pd.Index(STATUS_NAMES),
        }
        self._fields = {
            column: pa.array([csv_field(name) for name in names], pa.string())
            for column, names in self._names.items()
        }
        self._fields["status"] = pa.array([f"{name}\n" for name in STATUS_NAMES])

    def write(self, batches: Sequence[ScoreBatch], write: Callable[[bytes], object]) -> None:
        columns = self._columns(batches)
        for start in range(0, len(columns["time"]), _LINES_AT_ONCE):
            some = {name: array[start : start + _LINES_AT_ONCE] for name, array in columns.items()}
            cells = {column: fields.take(some[column]) for column, fields in self._fields.items()}
            cells["time"] = self._written_times(some["time"])
            cells["value"] = pa.array(some["value"], from_pandas=True).cast(pa.string())
            lines = pc.binary_join_element_wise(
                *(cells[column] for column in COLUMNS), ",", null_handling="replace"
            )
            # An Arrow string array is its texts end to end, which here is the file's content.
            _, ends, text = lines.buffers()
            write(text[: np.frombuffer(ends, np.int32)[len(lines)]])

    def frame(self) -> pd.DataFrame:
        frames = [self._frame(batches) for _, batches in self._store.batches()]
        return pd.concat(frames or [self._frame([])], ignore_index=True)

    def _frame(self, batches: Sequence[ScoreBatch]) -> pd.DataFrame:
        columns = self._columns(batches)
        times = pd.DatetimeIndex(columns["time"].astype("datetime64[ms]"))
        named = {
            column: pd.Categorical.from_codes(columns[column], names)
            for column, names in self._names.items()
        }
        values = {"time": times if self._dated else times.tz_localize("UTC")}
        return pd.DataFrame(columns | named | values)[list(COLUMNS)]

    def _codes(self, column: str, names: Sequence[str]) -> np.ndarray:
        return self._names[column].get_indexer(pd.Index(names)).astype(np.int32)

    def _columns(self, batches: Sequence[ScoreBatch]) -> dict[str, np.ndarray]:
        types = (np.int64, np.int32, np.int32, np.int32, np.float64, np.int8)
        parts = [tuple(np.empty(0, kind) for kind in types)]
        for batch in batches:
            keys = self._codes("key", batch.source.names.keys.tolist())
            metrics = self._codes("metric", batch.source.metrics)
            parts.append(
                (
                    batch.times.repeat(len(metrics)),
                    self._codes("monitor", [batch.source.monitor]).repeat(batch.values.size),
                    keys[batch.keys].repeat(len(metrics)),
                    np.tile(metrics, len(batch.keys)),
                    batch.values.ravel(),
                    batch.status.ravel(),
                )
            )
        joined = list(map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(joined[0], kind="stable")
        return {column: array[order] for column, array in zip(COLUMNS, joined, strict=True)}

    def _written_times(self, times: np.ndarray) -> pa.Array:
        new = np.diff(times, prepend=times[0] - 1) != 0
        moments = times[new].astype("datetime64[ms]")
        texts = np.datetime_as_string(moments, "D" if self._dated else "ms", "UTC")
        return pa.array(texts, pa.string()).take(np.cumsum(new) - 1)


def _sorted(groups: Sequence[Sequence[str]]) -> pd.Index:
    return pd.Index(sorted({name for group in groups for name in group}), dtype="str")
