"""Rows from several sources, given back in order of time and in bounded memory.

Rows are sorted as they come and cut into blocks, which wait in a temporary file. Blocks come back
in the order of their first times, and a row is released once no block still waiting can precede it.
"""

import os
import tempfile
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

BLOCK_ROWS = 4096
_SPOOL_MEMORY_BYTES = 16 * 2**20
_RECORD = np.dtype([("times", "i8"), ("records", "O")])


@dataclass(frozen=True, slots=True)
class _Block[Source]:
    first_time: int
    source: Source
    row_type: Any
    """A dtype, or the class of its records."""
    offset: int
    size: int


class ExternalSort[Source]:
    """Rows are structured arrays with a field ``times``, or what ``record_rows`` gives."""

    def __init__(self) -> None:
        self._blocks: list[_Block[Source]] = []
        self._spool = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115

    def close(self) -> None:
        self._spool.close()

    def add(self, source: Source, rows: np.ndarray) -> None:
        rows = in_time_order(rows)
        for start in range(0, len(rows), BLOCK_ROWS):
            some = rows[start : start + BLOCK_ROWS]
            row_type: Any = rows.dtype
            if row_type == _RECORD:
                records = some["records"].tolist()
                row_type, data = type(records[0]), msgspec.msgpack.encode(records)
            else:
                data = some.tobytes()
            place = self._spool.seek(0, os.SEEK_END), self._spool.write(data)
            self._blocks.append(_Block(int(some["times"][0]), source, row_type, *place))

    def spans(self, sources: Container[Source], size: int) -> Iterator[dict[Source, np.ndarray]]:
        """Successive spans of time, of about ``size`` rows. No two share a time.

        Within a span, sources and rows of equal times are in the order in which they were added.
        """
        blocks = [block for block in self._blocks if block.source in sources]
        waiting: dict[_Block[Source], np.ndarray] = {}
        loaded = 0
        for block in sorted(blocks, key=attrgetter("first_time")):
            if loaded >= size:
                loaded = 0
                if span := _release(waiting, block.first_time):
                    yield span
            waiting[block] = self._load(block)
            loaded += len(waiting[block])
        if waiting:
            yield _release(waiting, np.iinfo(np.int64).max)

    def _load(self, block: _Block[Source]) -> np.ndarray:
        self._spool.seek(block.offset)
        data = self._spool.read(block.size)
        if isinstance(row_type := block.row_type, np.dtype):
            return np.frombuffer(data, row_type)
        return record_rows(msgspec.msgpack.decode(data, type=list[row_type]))  # type: ignore[valid-type]


def record_rows(records: Sequence[Any]) -> np.ndarray:
    """For msgspec structs of one class that have a ``time``."""
    return np.fromiter(((record.time, record) for record in records), _RECORD, len(records))


def in_time_order(rows: np.ndarray) -> np.ndarray:
    if (np.diff(rows["times"]) >= 0).all():
        return rows
    return rows.take(np.argsort(rows["times"], kind="stable"))


def _release[Source](
    waiting: dict[_Block[Source], np.ndarray], before: int
) -> dict[Source, np.ndarray]:
    """Takes out the waiting rows that are earlier than ``before``."""
    ready: dict[Source, list[np.ndarray]] = {}
    for block in sorted(waiting, key=attrgetter("offset")):
        rows = waiting.pop(block)
        if count := np.searchsorted(rows["times"], before):
            ready.setdefault(block.source, []).append(rows[:count])
        if count < len(rows):
            waiting[block] = rows[count:]
    return {source: _joined(parts) for source, parts in ready.items()}


def _joined(parts: Sequence[Any]) -> np.ndarray:
    if parts[0].dtype == _RECORD:
        return np.concatenate(parts)
    # numpy would copy them field by field, which is several times slower.
    return np.frombuffer(bytearray().join(parts), parts[0].dtype)
