"""Opening a path or a DataFrame as a sheet. A file's extension decides its format."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time
from functools import partial
from itertools import chain, islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa

from foreshock.errors import InputError
from foreshock.files.delimited import open_delimited
from foreshock.files.headers import HEAD_ROWS, find_header, holds_data, pass_footnotes, plain
from foreshock.files.lines import line_blocks
from foreshock.files.omissions import Omissions, listed_names
from foreshock.files.options import (
    MAX_LOADED_BYTES,
    MAX_STREAMED_BYTES,
    ReadOptions,
    check_size,
)
from foreshock.files.sheet import Cells, Chunk, Sheet

type Source = str | PathLike[str] | pd.DataFrame | pd.Series

CHUNK_CELLS = 2**19
_LEAST_ROWS = 64
_BYTES_TO_A_CELL = 8
_JSON_LINES = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]])
_UNREAD = (".xls", ".xlsb", ".ods", ".bz2", ".xz", ".zst", ".pkl", ".feather", ".pdf")


def open_sheet(source: Source, options: ReadOptions, label: str = "table") -> Sheet:
    """``label`` stands for a DataFrame in messages."""
    sheet = _open(source, options, label)
    for name, wanted in options.where.items():
        values = [str(one).strip() for one in ([wanted] if isinstance(wanted, str) else wanted)]
        # One option serves every file, and an exchange's SERIES is not the key of a rate.
        is_key = label in ("rates", "indicators") and plain(name) == "series"
        for column in sheet.named(plain(name))[:1]:
            if not sheet.keep(column, values) and not is_key:
                held = listed_names(sheet.first.text(column).unique().to_pylist())
                raise InputError(f"{sheet.name}: no row meets --where {name}; it holds {held}")
    return sheet


def _open(source: Source, options: ReadOptions, label: str) -> Sheet:
    if isinstance(source, pd.Series):
        source = source.to_frame(label if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return _frame(f"the {label} DataFrame", source)
    if not isinstance(source, str | PathLike):
        raise InputError(f"{label} must be a DataFrame or a path, not {type(source).__name__}")
    path = Path(source)
    if not path.is_file():
        cause = "not a regular file" if path.exists() else "no such file"
        raise InputError(f"{path}: {cause}")
    check_size(str(path), path.stat().st_size, MAX_STREAMED_BYTES)
    match _unzipped(path).suffix.lower():
        case ".parquet" | ".pq":
            return _parquet(path)
        case ".xlsx" | ".xlsm":
            return _workbook(path, options.sheet)
        case ".json" if _opens_array(path, options.encoding):
            return _json_array(path, options.encoding)
        case ".jsonl" | ".ndjson" | ".json":
            return _json_lines(path, options.encoding)
        case ".dta":
            return _stata(path)
        case suffix if suffix in _UNREAD:
            raise InputError(f"{path}: {suffix} files are not read; save it as CSV or .xlsx")
    return open_delimited(path, options.encoding)


def stem_of(source: Source, label: str) -> str:
    """The key of a source that holds one unnamed series."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return label
    return _unzipped(Path(source)).stem


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.name.lower().endswith((".gz", ".csv.zip")) else path


def _chunk(columns: Sequence[Cells], numbers: Sequence[int]) -> Chunk:
    return Chunk(columns, lambda row: f"row {numbers[row]}")


def _held(columns: Sequence[Cells], numbers: Sequence[int]) -> Iterator[Chunk]:
    size = max(CHUNK_CELLS // len(columns), _LEAST_ROWS)
    for rows in (slice(start, start + size) for start in range(0, len(numbers), size)):
        yield _chunk([cells[rows] for cells in columns], numbers[rows])


def _frame(name: str, frame: pd.DataFrame) -> Sheet:
    index = frame.index
    counts_rows = index.names == [None] and index.dtype.kind in "iu"
    levels = [] if counts_rows else [index.get_level_values(n) for n in range(index.nlevels)]
    names = [
        [str(level.name or "") for level in levels]
        + list(map(str, frame.columns.get_level_values(n)))
        for n in range(min(frame.columns.nlevels, 2))
    ]
    columns = [_cells(values) for values in (*levels, *(column for _, column in frame.items()))]
    read = partial(_held, columns, range(1, len(frame) + 1))
    return Sheet(name, names[0], read, names[1] if names[1:] else ())


def _cells(values: Any) -> Cells:
    """One column of pandas or Python values. Those of mixed types become text."""
    if isinstance(getattr(values, "dtype", None), pd.PeriodDtype):
        ends = pd.PeriodIndex(values).to_timestamp(how="end")
        values = ends if values.dtype.freq.rule_code in ("h", "min", "s") else ends.normalize()
    sample = next((value for value in values if value is not None), None)
    try:
        # Arrow would give every mapping the fields of all, and one type to a field.
        if not isinstance(sample, dict | list):
            return _plain(pa.array(values, from_pandas=True))
    except pa.ArrowException, OverflowError:
        pass
    return pa.array(map(_text, values), pa.string())


def _plain(cells: Any) -> Cells:
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return msgspec.json.encode(value, enc_hook=lambda scalar: scalar.item()).decode()
    if pd.isna(value) is True:
        return ""
    return value.isoformat() if isinstance(value, date | time) else str(value)


@contextmanager
def _blaming(path: Path, form: str) -> Iterator[None]:
    """The libraries that open binary formats raise errors of every type on a damaged file."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{path}: not {form} that can be read: {error}") from error


def _parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    def read() -> Iterator[Chunk]:
        first_row = 1
        with _blaming(path, form), pyarrow.parquet.ParquetFile(path, pre_buffer=False) as file:
            for batch in file.iter_batches(max(CHUNK_CELLS // len(schema), _LEAST_ROWS)):
                columns = [_plain(batch[index]) for index in indexes + named]
                yield _chunk(columns, range(first_row, first_row + len(batch)))
                first_row += len(batch)

    with _blaming(path, form := "a Parquet file"):
        schema = pyarrow.parquet.read_schema(path)
        notes = schema.pandas_metadata or {}
        has_periods = any("period" in one["numpy_type"] for one in notes.get("columns", ()))
        if has_periods or len(notes.get("column_indexes", ())) > 1:
            return _frame(str(path), pd.read_parquet(path))
        names = schema.names
    # pandas stores an index last, under a name of its own making if it had none.
    unnamed = [n for n, name in enumerate(names) if name.startswith("__index_level_")]
    named = [n for n in range(len(names)) if n not in unnamed]
    indexes = [n for n in unnamed if not pa.types.is_integer(schema.types[n])]
    return Sheet(str(path), [""] * len(indexes) + [names[n] for n in named], read)


def _stata(path: Path) -> Sheet:
    check_size(str(path), path.stat().st_size, MAX_LOADED_BYTES)
    with _blaming(path, "a Stata file"):
        return _frame(str(path), pd.read_stata(path))


def _workbook(path: Path, wanted: str | None) -> Sheet:
    import openpyxl  # Unlike calamine, it tells #DIV/0! from an empty cell.

    with _blaming(path, "an Excel workbook"):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_size(str(path), size, MAX_LOADED_BYTES)
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            page, others = _worksheet(path, book.worksheets, wanted)
            numbered = [(n, row) for n, row in enumerate(_worksheet_rows(page), 1) if row]
    name = f"{path}, sheet {page.title!r}"
    rows = [row for _, row in numbered]
    header = find_header(name, rows[:HEAD_ROWS])
    omissions = Omissions(name, "row")
    omissions.named("other sheet", others, "with a table", "To read one, name it with --sheet")
    if data := rows[header.data_row :]:
        header.report(omissions, numbered)
        notes = pass_footnotes(omissions, numbered[: header.data_row : -1], data[0])
        del rows[len(rows) - len(notes) :], numbered[len(numbered) - len(notes) :]
    check_size(name, len(rows) * max(map(len, rows)) * _BYTES_TO_A_CELL, MAX_LOADED_BYTES)
    names, columns = [], []
    for title, *cells in zip_longest(header.names, *rows[header.data_row :], fillvalue=""):
        names.append(title)
        columns.append(pa.array([cell or None for cell in cells], pa.string()))
    numbers = [number for number, _ in numbered[header.data_row :]]
    return Sheet(name, names, partial(_held, columns, numbers), header.groups, "", omissions)


def _worksheet(path: Path, pages: Sequence[Any], wanted: str | None) -> tuple[Any, list[str]]:
    """The sheet to read, and the titles of tables that were passed over unasked."""
    if wanted is not None:
        found = tables = [page for page in pages if page.title.casefold() == wanted.casefold()]
    else:
        tables = [page for page in pages if _holds_table(page)] or list(pages[:1])
        found = [page for page in tables if page.title.casefold() == "data"] or tables
    if len(found) != 1:
        titles = ", ".join(repr(page.title) for page in found or pages)
        raise InputError(f"{path}: choose one of the sheets {titles} with --sheet")
    return found[0], [page.title for page in tables if page is not found[0]]


def _holds_table(page: Any) -> bool:
    head = islice(_worksheet_rows(page), HEAD_ROWS)
    return sum(holds_data(row) and sum(map(bool, row)) > 1 for row in head) > 1


def _worksheet_rows(page: Any) -> Iterator[list[str]]:
    page.reset_dimensions()  # Some programs record a wrong size.
    for cells in page.iter_rows(values_only=True):
        row = list(cells)
        while row and row[-1] is None:  # Cells that are formatted but empty.
            row.pop()
        yield list(map(_text, row))


def _opens_array(path: Path, encoding: str | None) -> bool:
    return next(line_blocks(path, encoding), (1, b""))[1].lstrip().startswith(b"[")


def _json_array(path: Path, encoding: str | None) -> Sheet:
    text = bytearray()
    for _, block in line_blocks(path, encoding):
        text += block
        check_size(str(path), len(text), MAX_LOADED_BYTES)
    try:
        events = msgspec.json.decode(text, type=list[dict[str, Any]])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a JSON array of objects: {error}") from None
    return _frame(str(path), pd.DataFrame(events, dtype=object))


def _json_lines(path: Path, encoding: str | None) -> Sheet:
    def place(first_line: int, block: bytes, row: int) -> str:
        lines = enumerate(block.splitlines(), first_line)
        numbers = (line for line, text in lines for _ in _events(path, line, text))
        return f"line {next(islice(numbers, row, None))}"

    def read() -> Iterator[Chunk]:
        for block in line_blocks(path, encoding):
            if events := _events(path, *block):
                columns = [_cells([event.get(name) for event in events]) for name in names]
                yield Chunk(columns, partial(place, *block))

    # A field may first appear on any line.
    events = chain.from_iterable(_events(path, *block) for block in line_blocks(path, encoding))
    names = list(dict.fromkeys(chain.from_iterable(events)))
    return Sheet(str(path), names, read)


def _events(path: Path, first_line: int, block: bytes) -> list[dict[str, Any]]:
    try:
        values = _JSON_LINES.decode_lines(block)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if len(lines := block.splitlines()) > 1:
            for line, text in enumerate(lines, first_line):  # To name the one that is wrong.
                _events(path, line, text)
        raise InputError(f"{path}, line {first_line}: not one JSON object: {error}") from None
    return [one for value in values for one in (value if isinstance(value, list) else (value,))]
