"""Claims, indicators and the other record streams, read by the fields that their types declare."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import inspect

from foreshock.errors import InputError
from foreshock.feeds.events import RECORD_TYPES, Record
from foreshock.files.columns import Columns
from foreshock.files.numbers import count_numbers, is_missing
from foreshock.files.positions import Statement
from foreshock.files.sheet import Chunk, is_among, is_blank
from foreshock.times import DAY, format_day

type _Reader = Callable[[Chunk], list[Any]]

_OTHER_NAMES = {
    "id": ("claimid", "claimnumber", "lossid"),
    "book": ("lineofbusiness", "businessline", "lob"),
    "amount": ("claimamount", "lossamount", "loss", "total"),
    "fraud": ("fraudfound", "isfraud"),
    "entity": ("iso", "country", "company", "symbol", "ticker"),
    "series": ("indicator",),
    "period": ("year", "quarter", "date"),
    "symbol": ("ticker",),
    "quantity": ("shares", "qty"),
}
_NAMED_AFTER_FILE = ("book", "portfolio")
_WIDE = {"indicators": ("series", "value"), "positions": ("symbol", "quantity")}
"""The two fields that a wide file gives as a column's name and its cells."""
_YES = ("true", "yes", "y", "1", "1.0")
_NO = ("false", "no", "n", "0", "0.0")


def read_records(kind: str, columns: Columns, stem: str) -> Iterator[list[Record]]:
    """Chunks in the file's order. A missing indicator, or a gap in a wide file, is no event."""
    sheet, times = columns.sheet, columns.take_time()
    key_field, value_field = _WIDE.get(kind, ("", ""))
    info = inspect.type_info(RECORD_TYPES[kind])
    assert isinstance(info, inspect.StructType)
    fields = [field for field in info.fields if field.name != "time"]
    own = Statement.FIELDS if kind == "positions" else ()
    names = [field.name for field in fields if field.name not in own]
    found = {name: columns.take(name, _OTHER_NAMES.get(name, ())) for name in names}
    statement = Statement(columns, found["quantity"]) if own else None
    if statement:
        found["portfolio"] = statement.owner
    readers: dict[str, _Reader] = {"time": lambda chunk: times.read(chunk)[0].tolist()}
    absent, required = [], {}
    for field in fields:
        if (column := found.get(field.name)) is not None:
            readers[field.name] = partial(_cell_reader(field), columns, column)
            if field.required and field.name != value_field:
                required[field.name] = column
        elif field.name in _NAMED_AFTER_FILE:
            readers[field.name] = lambda chunk: [stem] * len(chunk)
        elif field.required and field.name != "id":
            absent.append(field.name)
    series = columns.series(columns.rest()) if absent == [key_field, value_field] else []
    if absent and not series:
        raise columns.lacking(absent[0])
    keys = columns.header_keys(series, sheet.header)
    extras = _attribute_readers(columns) if kind == "claims" else {}

    claims_of_day: Counter[int] = Counter()

    def new_id(time: int) -> str:
        claims_of_day[day := time // DAY] += 1
        return f"{stem}-{format_day(day)}-{claims_of_day[day]}"

    for chunk in columns.chunks():
        cells: dict[str, Any] = {name: read(chunk) for name, read in readers.items()}
        for name, column in required.items():
            sheet.refuse(chunk, is_blank(chunk.columns[column]), column, f"the {name} is missing")
        if statement:
            statement.settle(chunk, cells)
        if kind == "claims":
            cells.setdefault("id", map(new_id, cells["time"]))
        if extras:
            cells["attributes"] = _attributes(extras, chunk, cells.get("attributes"))
        rows = np.arange(len(chunk))
        if value_field:
            values = columns.numbers.read(chunk, series).T if series else np.c_[cells[value_field]]
            gaps = pd.isna(values)
            if not series:
                sheet.report(chunk, gaps, f"with no {value_field}", "Fill it in, or delete the row")
            rows, codes = np.nonzero(~gaps)
            cells = {name: map(some.__getitem__, rows) for name, some in cells.items()}
            if series:
                cells |= {
                    key_field: map(keys.__getitem__, codes),
                    value_field: values[~gaps].tolist(),
                }
        records = []
        for row, event in zip(rows.tolist(), _rows(cells), strict=True):
            try:
                records.append(msgspec.convert(event, RECORD_TYPES[kind]))
            except msgspec.ValidationError as error:
                raise InputError(f"{sheet.name}, {chunk.place(row)}: {error}") from None
        yield records


def _rows(cells: Mapping[str, Iterable[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))


def _attributes(
    readers: Mapping[str, _Reader], chunk: Chunk, nested: list[Any] | None
) -> Iterator[dict[str, Any]]:
    for index, row in enumerate(_rows({name: read(chunk) for name, read in readers.items()})):
        yield _filled(row) | (nested[index] if nested else {})


def _filled(cells: Mapping[str, Any]) -> dict[str, Any]:
    return {name: cell for name, cell in cells.items() if cell is not None}


def _cell_reader(field: inspect.Field) -> Callable[[Columns, int, Chunk], list[Any]]:
    kind = field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
    match kind.type if isinstance(kind, inspect.Metadata) else kind:
        case inspect.FloatType():
            return _numbers
        case inspect.BoolType():
            return _verdicts
        case inspect.DictType():
            return _mappings
    return _periods if field.name == "period" else _texts


def _attribute_readers(columns: Columns) -> dict[str, _Reader]:
    """A column's cells are numbers only if all of them, in the whole file, are."""
    rest = [column for column in columns.rest() if columns.sheet.header[column]]
    numeric = set(rest)
    for chunk in columns.chunks():
        numeric = {column for column in numeric if not count_numbers(chunk.columns[column])[1]}
    readers: dict[str, _Reader] = {}
    for column, name in zip(rest, columns.header_keys(rest, columns.sheet.header), strict=True):
        read = _numbers if column in numeric else _texts
        if pa.types.is_boolean(columns.sheet.first.columns[column].type):
            read = _verdicts
        readers[re.sub(r"^attributes\.", "", name)] = partial(read, columns, column)
    return readers


def _texts(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    return [text or None for text in chunk.text(column).to_pylist()]


def _periods(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    """Spreadsheets and pandas turn 2006 into 2006.0 or 2,006, and give a date a time."""
    added = re.compile(r"^([12])[,.' \u00a0\u202f]?(\d{3})([.,]0+)?$|\.0$|[T ]00:00:00[.0]*$")
    return [text and added.sub(r"\1\2", text) for text in _texts(columns, column, chunk)]


def _numbers(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    values = columns.numbers.read(chunk, [column])[0]
    return [None if math.isnan(value) else value for value in values.tolist()]


def _verdicts(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    text = pc.utf8_lower(chunk.text(column))
    missing, cause = is_missing(text), "{} is not true, false, yes, no, 1 or 0"
    columns.sheet.refuse(chunk, ~(missing | is_among(text, _YES + _NO)), column, cause)
    return pa.array(is_among(text, _YES), mask=missing).to_pylist()


def _mappings(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    cells = chunk.columns[column]
    if pa.types.is_struct(cells.type) or pa.types.is_map(cells.type):
        # Parquet gives every row the fields of all, as nulls.
        return [_filled(dict(cell or {})) for cell in cells.to_pylist()]
    mappings = []
    for row, text in enumerate(_texts(columns, column, chunk)):
        try:
            mappings.append(msgspec.json.decode(text or "{}", type=dict))
        except (msgspec.DecodeError, RecursionError) as error:
            raise columns.sheet.error(chunk, row, column, f"not a JSON object: {error}") from None
    return mappings
