"""Any table as a DataFrame, each column typed by what it holds."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foreshock.diagnostics import Diagnostic
from foreshock.errors import InputError
from foreshock.files.formats import Source, open_sheet
from foreshock.files.headers import plain
from foreshock.files.numbers import NumberReader, count_numbers, is_missing
from foreshock.files.omissions import log
from foreshock.files.options import MAX_LOADED_BYTES, ReadOptions, check_size
from foreshock.files.sheet import Chunk, Sheet, as_text, is_blank
from foreshock.files.timestamps import TimeReader, holds_times
from foreshock.times import DAY

_EXACT_INTEGERS = 2**53


def read_table(
    source: Source, options: ReadOptions | None = None, *, numbers: Collection[str] = ()
) -> pd.DataFrame:
    """A column of numbers is numeric, one of dates is ``datetime64`` in UTC, and the rest is text.

    In the columns named by ``numbers``, anything but a number is an error that names its line.
    Empty columns without a name are dropped. Whatever else is left out is logged as a warning.
    """
    options = options or ReadOptions()
    sheet = open_sheet(source, options)
    for name in options.where:
        if plain(name) not in sheet.names:
            fix = "Check its spelling, unless it is meant for another file"
            log([Diagnostic("ignored", sheet.name, f"--where names no column: {name!r}", fix)])
    chunks, size = [], 0
    for chunk in sheet.chunks():
        chunks.append(chunk)
        size += sum(cells.nbytes for cells in chunk.columns)
        check_size(sheet.name, size, MAX_LOADED_BYTES)
    reader = NumberReader(sheet, options.decimal)
    _drop_totals(sheet, chunks, reader)
    required = set(map(plain, numbers))
    columns = []
    for column, name in enumerate(sheet.header):
        if name or not all(is_blank(chunk.columns[column]).all() for chunk in chunks):
            values = _typed(sheet, chunks, column, reader, options, plain(name) in required)
            columns.append((name or f"column {column + 1}", values))
    for name, count in Counter(name for name, _ in columns).items():
        if count > 1:
            raise InputError(f"{sheet.name}: {count} columns are named {name!r}")
    log(sheet.omissions.diagnostics())
    return pd.DataFrame(dict(columns))


def _drop_totals(sheet: Sheet, chunks: list[Chunk], reader: NumberReader) -> None:
    """Total is also a company's name, so the last row must add up the others as well."""
    for column in range(len(sheet.header) if chunks[-1].ends_in_total() else 0):
        if not any(count_numbers(chunk.columns[column])[1] for chunk in chunks):
            *values, total = np.concatenate([reader.read(one, [column])[0] for one in chunks])
            if len(values) > 1 and total and np.isclose(np.nansum(values), total, rtol=1e-3):
                chunks[-1:] = filter(
                    len, [sheet.without_total(chunks[-1], "If it is data, move it up")]
                )
                return


def _typed(
    sheet: Sheet,
    chunks: Sequence[Chunk],
    column: int,
    reader: NumberReader,
    options: ReadOptions,
    required: bool,
) -> Any:
    parts = [chunk.columns[column] for chunk in chunks]
    if all(pa.types.is_boolean(cells.type) and not cells.null_count for cells in parts):
        return pa.concat_arrays(parts).to_numpy(zero_copy_only=False)
    if required or not any(count_numbers(cells)[1] for cells in parts):
        values = np.concatenate([reader.read(chunk, [column])[0] for chunk in chunks])
        whole = ((values == np.round(values)) & (np.abs(values) < _EXACT_INTEGERS)).all()
        return values.astype(np.int64) if whole else values
    distinct = (as_text(cells).unique() for cells in parts)
    filled = filter(len, (text.filter(~is_missing(text)) for text in distinct))
    if all(holds_times(cells) and holds_times(cells, every=True) for cells in filled):
        times = TimeReader(sheet, column, options)
        return np.concatenate([_datetimes(times, chunk, column) for chunk in chunks])
    text = pd.Series(pa.concat_arrays(list(map(as_text, parts))), dtype="str")
    return text.mask(text == "")


def _datetimes(reader: TimeReader, chunk: Chunk, column: int) -> np.ndarray:
    stamps = np.full(len(chunk), np.datetime64("NaT", "ms"))
    if not (blank := is_missing(chunk.text(column))).all():
        times, dated = reader.read(chunk.without(blank))
        stamps[~blank] = np.where(dated, times // DAY * DAY, times)
    return stamps
