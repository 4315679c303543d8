"""A table in any format, seen as a header and chunks of cells that know where they came from."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreshock.arrays import Flags, Ints
from foreshock.errors import InputError
from foreshock.files.omissions import Omissions
from foreshock.files.options import MAX_KEYS

type Cells = pa.Array
"""Text as it was written, or numbers and times where the format has them."""


CHUNK_CELLS = 2**19


@dataclass(frozen=True)
class Chunk:
    columns: Sequence[Cells]
    place: Callable[[int], str]
    """Names a row, as in ``prices.csv, line 12``. It may be slow: only errors call it."""

    def __len__(self) -> int:
        return len(self.columns[0])

    def take(self, rows: Ints) -> Self:
        if len(rows) == len(self):
            return self
        columns = [cells.take(rows) for cells in self.columns]
        return type(self)(columns, lambda row: self.place(int(rows[row])))

    def without_blank_rows(self) -> Self:
        blank = np.ones(len(self), np.bool_)
        for cells in self.columns:
            blank &= is_blank(cells)
            if not blank.any():
                return self
        return self.take(np.flatnonzero(~blank))


class Sheet:
    """``groups`` is the second name of each column, where there are two rows of names."""

    def __init__(
        self,
        name: str,
        header: Sequence[str],
        read: Callable[[], Iterator[Chunk]],
        groups: Sequence[str] = (),
        delimiter: str = "",
        omissions: Omissions | None = None,
    ) -> None:
        if len(header) > MAX_KEYS:
            raise InputError(f"{name}: more than the limit of {MAX_KEYS:,} columns")
        self.name = name
        self.header = [text.strip() for text in header]
        self.groups = [text.strip() for text in groups]
        self.groups += [""] * (len(header) - len(groups)) if groups else []
        self.delimiter = delimiter
        self.omissions = omissions or Omissions(name)
        self._read = read
        first = next(self.chunks(), None) if header else None
        if first is None:
            raise InputError(f"{name}: there are no rows of data")
        self.first = first

    def chunks(self) -> Iterator[Chunk]:
        """Every row that is not blank, from the top each time."""
        return filter(len, map(Chunk.without_blank_rows, self._read()))

    def keep(self, column: int, values: Sequence[str]) -> bool:
        """From now on, give only the rows that hold one of the values, if any row does."""
        every_row, wanted = self._read, pa.array([value.strip() for value in values], pa.string())
        why = f"in which {self.header[column]!r} is not {' or '.join(map(repr, values))}"
        fix = "To read other rows too, repeat --where with their value"

        def matching(chunk: Chunk) -> Flags:
            return flags(pc.is_in(as_text(chunk.columns[column]), wanted))

        def read() -> Iterator[Chunk]:
            for part, chunk in enumerate(filter(len, map(Chunk.without_blank_rows, every_row()))):
                kept = matching(chunk)
                first = partial(chunk.place, int(kept.argmin()))
                self.omissions.rows(part, int((~kept).sum()), first, why, fix)
                yield chunk.take(np.flatnonzero(kept))

        if not any(matching(chunk).any() for chunk in self.chunks()):
            return False
        self._read = read
        self.first = next(self.chunks())
        return True

    def error(self, chunk: Chunk, row: int, column: int, cause: str) -> InputError:
        label = repr(self.header[column]) if self.header[column] else column + 1
        return InputError(f"{chunk.place(row)}, column {label}: {cause}")


def one_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The items, each made on another thread while the one before is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def is_text(cells: Cells) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def is_numeric(cells: Cells) -> bool:
    kind = cells.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def as_text(cells: Cells) -> Cells:
    """Trimmed, and empty where there was nothing."""
    if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
        cells = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()])
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def is_blank(cells: Cells) -> Flags:
    if is_text(cells):
        return flags(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).fill_null(True))
    return flags(cells.is_null(nan_is_null=True))


def flags(mask: Cells) -> Flags:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def quoted(cells: Cells, row: int) -> str:
    return repr(as_text(cells[row : row + 1])[0].as_py()[:40])
