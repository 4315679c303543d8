"""Claims, indicators and the other record streams, read by the fields that their types declare."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import inspect

from foreshock.errors import InputError
from foreshock.feeds.events import RECORD_TYPES, Record
from foreshock.files.columns import Columns
from foreshock.files.numbers import count_numbers, is_missing
from foreshock.files.positions import WORD_FIELDS, Statement, take_word_fields
from foreshock.files.sheet import Chunk, as_text, quoted
from foreshock.times import DAY, format_day

type _Reader = Callable[[Chunk], Sequence[Any]]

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
_VERDICTS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True)
_VERDICTS |= dict.fromkeys(("false", "no", "n", "0", "0.0"), False)


def read_records(kind: str, columns: Columns, stem: str) -> Iterator[list[Record]]:
    """Chunks in the file's order. A missing indicator, or a gap in a wide file, is no event."""
    record_type = RECORD_TYPES[kind]
    key_field, value_field = _WIDE.get(kind, ("", ""))
    times = columns.take_time()
    readers: dict[str, _Reader] = {"time": lambda chunk: times.read(chunk)[0].tolist()}
    absent, required = [], {}
    info = inspect.type_info(record_type)
    assert isinstance(info, inspect.StructType)
    fields = [field for field in info.fields if field.name != "time"]
    found = {
        field.name: columns.take(field.name, _OTHER_NAMES.get(field.name, ()))
        for field in fields
        if field.name not in WORD_FIELDS
    }
    statement = None
    if kind == "positions":
        found |= take_word_fields(columns, is_wide=found["symbol"] is None)
        statement = None if found["quantity"] is None else Statement(columns, found["quantity"])
    for field in fields:
        column = found[field.name]
        if column is not None:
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
    keys = columns.header_keys(series, columns.sheet.header)
    extras = _attribute_readers(columns) if kind == "claims" else {}

    unnamed: Counter[int] = Counter()
    for chunk in columns.chunks():
        rows = list(_rows(readers, chunk))
        for name, column in required.items():
            for index in (index for index, row in enumerate(rows) if name not in row):
                raise columns.sheet.error(chunk, index, column, f"the {name} is missing")
        if statement:
            statement.settle(chunk, rows)
        if kind == "claims":
            for row, attributes in zip(rows, _rows(extras, chunk), strict=False):
                if "id" not in row:
                    day = row["time"] // DAY
                    unnamed[day] += 1
                    row["id"] = f"{stem}-{format_day(day)}-{unnamed[day]}"
                row["attributes"] = attributes | row.get("attributes", {})
        wide = columns.numbers.read(chunk, series).T.tolist() if series else []
        records = []
        for index, row in enumerate(rows):
            for cells in _spread(row, _WIDE.get(kind), keys, wide[index] if wide else []):
                try:
                    records.append(msgspec.convert(cells, record_type))
                except msgspec.ValidationError as error:
                    raise InputError(f"{chunk.place(index)}: {error}") from None
        yield records


def _rows(readers: Mapping[str, _Reader], chunk: Chunk) -> Iterator[dict[str, Any]]:
    """Each row's fields, less those that are missing."""
    cells = zip(*(read(chunk) for read in readers.values()), strict=True)
    for row in cells if readers else repeat((), len(chunk)):
        yield {name: cell for name, cell in zip(readers, row, strict=True) if cell is not None}


def _spread(
    row: dict[str, Any], fields: tuple[str, str] | None, keys: Sequence[str], values: list[float]
) -> list[dict[str, Any]]:
    if fields is None:
        return [row]
    if not keys:
        return [row] if fields[1] in row else []
    pairs = zip(keys, values, strict=True)
    return [row | dict(zip(fields, pair, strict=True)) for pair in pairs if not math.isnan(pair[1])]


def _cell_reader(field: inspect.Field) -> Callable[[Columns, int, Chunk], Sequence[Any]]:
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
    return [text or None for text in as_text(chunk.columns[column]).to_pylist()]


def _periods(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    """Spreadsheets and pandas turn 2006 into 2006.0 or 2,006, and give a date a time."""
    added = re.compile(r"^([12])[,.' \u00a0\u202f]?(\d{3})([.,]0+)?$|\.0$|[T ]00:00:00[.0]*$")
    return [text and added.sub(r"\1\2", text) for text in _texts(columns, column, chunk)]


def _numbers(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    values = columns.numbers.read(chunk, [column])[0]
    return [None if math.isnan(value) else value for value in values.tolist()]


def _verdicts(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    text = as_text(chunk.columns[column])
    verdicts = [_VERDICTS.get(word.lower()) for word in text.to_pylist()]
    for row in np.flatnonzero(~is_missing(text)).tolist():
        if verdicts[row] is None:
            cause = f"{quoted(text, row)} is not true, false, yes, no, 1 or 0"
            raise columns.sheet.error(chunk, row, column, cause)
    return verdicts


def _mappings(columns: Columns, column: int, chunk: Chunk) -> list[Any]:
    cells = chunk.columns[column]
    if pa.types.is_struct(cells.type) or pa.types.is_map(cells.type):
        # Parquet gives every row the fields of all, as nulls.
        found = [dict(cell or {}).items() for cell in cells.to_pylist()]
        return [{name: cell for name, cell in items if cell is not None} for items in found]
    mappings = []
    for row, text in enumerate(_texts(columns, column, chunk)):
        try:
            mappings.append(text and msgspec.json.decode(text, type=dict))
        except (msgspec.DecodeError, RecursionError) as error:
            raise columns.sheet.error(chunk, row, column, f"not a JSON object: {error}") from None
    return mappings
