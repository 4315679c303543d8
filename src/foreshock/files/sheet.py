"""A table in any format, seen as a header and chunks of cells that know where they came from."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreshock.arrays import Flags
from foreshock.errors import InputError
from foreshock.files.headers import TOTAL, plain
from foreshock.files.omissions import Omissions
from foreshock.files.options import MAX_KEYS

type Cells = pa.Array
"""Text as it was written, or numbers and times where the format has them."""


@dataclass(frozen=True)
class Chunk:
    columns: Sequence[Cells]
    place: Callable[[int], str]
    """Names a row, as in ``line 12``. It may be slow: only messages call it."""
    number: int = 0
    """Among the sheet's chunks."""

    def __len__(self) -> int:
        return len(self.columns[0])

    def text(self, column: int) -> Cells:
        return as_text(self.columns[column])

    def without(self, rows: Flags) -> Self:
        if not rows.any():
            return self
        kept = np.flatnonzero(~rows)
        columns = [cells.take(kept) for cells in self.columns]
        return type(self)(columns, lambda row: self.place(int(kept[row])), self.number)

    def ends_in_total(self) -> bool:
        return any(TOTAL.fullmatch(as_text(cells[-1:])[0].as_py()) for cells in self.columns[:3])

    def blank_rows(self) -> Flags:
        blank = np.ones(len(self), np.bool_)
        for cells in self.columns:
            if not (blank := blank & is_blank(cells)).any():
                break
        return blank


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
        self.names = list(map(plain, header))
        self.groups = [text.strip() for text in groups]
        self.groups += [""] * (len(header) - len(groups)) if groups else []
        self.delimiter = delimiter
        self.omissions = omissions or Omissions(name)
        self._read = read
        self._wanted: dict[int, list[str]] = {}
        first = next(self.chunks(), None) if header else None
        if first is None:
            raise InputError(f"{name}: there are no rows of data")
        self.first = first

    def chunks(self) -> Iterator[Chunk]:
        """Every row that is wanted and not blank, from the top each time."""
        for number, whole in enumerate(self._read()):
            chunk = replace(whole, number=number).without(whole.blank_rows())
            for column, values in self._wanted.items():
                why = f"in which {self.header[column]!r} is not {' or '.join(map(repr, values))}"
                others = ~is_among(chunk.text(column), values)
                fix = "To read other rows too, repeat --where with their value"
                self.report(chunk, others, why, fix)
                chunk = chunk.without(others)
            if len(chunk):
                yield chunk

    def keep(self, column: int, values: list[str]) -> bool:
        """From now on, give only the rows that hold one of the values, if any row does."""
        if found := any(is_among(chunk.text(column), values).any() for chunk in self.chunks()):
            self._wanted[column] = values
            self.first = next(self.chunks())
        return found

    def named(self, *names: str) -> list[int]:
        """The columns that have any of these plain names."""
        return [column for column, name in enumerate(self.names) if name in names]

    def report(self, chunk: Chunk, rows: Flags, why: str, fix: str) -> None:
        """Tell of rows that are left out. ``rows`` may have a second axis, for a row's events."""
        found = np.nonzero(rows)[0]
        self.omissions.rows(chunk.number, len(found), lambda: chunk.place(found[0]), why, fix)

    def without_total(self, chunk: Chunk, fix: str) -> Chunk:
        last = np.arange(len(chunk)) == len(chunk) - 1
        self.report(chunk, last, "of totals", fix)
        return chunk.without(last)

    def error(self, chunk: Chunk, row: int, column: int, cause: str) -> InputError:
        """In the cause, ``{}`` stands for the cell."""
        label = repr(self.header[column]) if self.header[column] else column + 1
        cause = cause.replace("{}", repr(chunk.text(column)[row].as_py()[:40]))
        return InputError(f"{self.name}, {chunk.place(row)}, column {label}: {cause}")

    def refuse(self, chunk: Chunk, rows: Flags, column: int, cause: str) -> None:
        """Stop at the first of these rows, if there are any."""
        if rows.any():
            raise self.error(chunk, int(rows.argmax()), column, cause)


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
    if pa.types.is_nested(cells.type) or pa.types.is_duration(cells.type):
        cells = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()])
    elif pa.types.is_binary(cells.type):
        cells = pa.array([(cell or b"").decode(errors="replace") for cell in cells.to_pylist()])
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def is_blank(cells: Cells) -> Flags:
    if is_text(cells):
        return flags(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).fill_null(True))
    return flags(cells.is_null(nan_is_null=True))


def is_among(text: Cells, values: Sequence[str]) -> Flags:
    return flags(pc.is_in(text, pa.array(values, pa.string())))


def matches(text: Cells, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(text, pattern))


def flags(mask: Cells) -> Flags:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)
