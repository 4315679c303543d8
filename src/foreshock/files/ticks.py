"""Prices and rates: long (a key column), wide (a column to a key) or one series to a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foreshock.arrays import Ints
from foreshock.errors import InputError
from foreshock.feeds.events import MAX_KEY_LENGTH, RANGE_FIELDS, TICK_FIELDS
from foreshock.files.columns import Columns
from foreshock.files.headers import plain
from foreshock.files.options import MAX_KEYS
from foreshock.files.ranges import find_grouped_ranges, find_ranges
from foreshock.files.sheet import Chunk
from foreshock.table import Table

_KEY_NAMES = ("symbol", "ticker", "series", "seriesid")
_KEY_NAMES_OR_TICKERS = ("key", "instrument", "sym", "name")
_ADJUSTED_NAMES = (
    *("adjclose", "adjustedclose", "closeadj", "adjcloseprice", "adjusted"),
    *("adjprice", "adjustedprice"),
)
_TRADED_NAMES = (
    *("close", "closelast", "closeprice", "closingprice"),
    "zamkniecie",  # Stooq's Polish site.
)
_CLOSE_NAMES = (*_ADJUSTED_NAMES, *_TRADED_NAMES)
"""Best first: an adjusted close holds no jumps from splits and dividends."""
_OTHER_VALUE_NAMES = (
    *("price", "value", "pxlast", "lastprice", "last", "rate", "yield", "obsvalue", "mid"),
)
_VALUE_NAMES = (*_CLOSE_NAMES, *_OTHER_VALUE_NAMES)
_FLAGS = {"", "0", "1", "y", "n", "yes", "no", "true", "false"}
_BAR_NAMES = {"open", "high", "low", "volume"}
_BAR_STARTS = ("open", "high", "low", "otwarcie", "najwyzszy", "najnizszy")
TRADE_NAMES = {"size", "quantity", "qty", "side", "exchange", "venue", "condition"}
_QUOTE_NAMES = {*_BAR_NAMES, *TRADE_NAMES, *map(plain, RANGE_FIELDS), "vol", "change", "bid", "ask"}
_PERIOD_NAMES = ("closetime", "opentime", "ts", "day", "month", "year", "period", "timeperiod")
"""A bar's close is not known until its close time."""
_TICK = (("times", "i8"), ("codes", "i4"), ("dated", "?"))


@dataclass(frozen=True)
class Part:
    """The ticks of one chunk. A missing value is no event."""

    ticks: np.ndarray
    """Structured: ``times``, ``codes``, ``dated``, each of the reader's ``figures``, and perhaps
    ``bar_high`` and ``bar_low``."""
    chunk: Chunk
    rows: Ints
    """Each tick's row in the chunk."""


class TickReader:
    """Iterating gives the parts in the file's order. Codes are rows of the table ``known``."""

    def __init__(self, kind: str, columns: Columns, stem: str, known: Table) -> None:
        self.columns, self.known = columns, known
        self.key_field, self._value_field = TICK_FIELDS[kind]
        self.key_column: int | None = None
        self.keys: list[str] = []
        """Those of this file. Where a column holds them, known once every row has been read."""
        self.is_adjusted = False
        """Whether the values are prices that allow for later splits and dividends."""
        self.figures: dict[str, list[int]] = {}
        """Columns, one to a key in a wide file: of ``values``, and of the closes as ``traded``."""
        self._ranges: dict[str, list[int]] = {}
        """The same for bars' highs and lows, which go with the traded closes if there are any."""
        self._kind = kind
        self._times = columns.take_time(_PERIOD_NAMES)
        self.figures["values"] = self._two_rows() if columns.sheet.groups else self._layout(stem)
        columns.taken.update(self.figures["values"])
        self.other_columns = columns.rest()
        columns.taken.update(column for some in self._ranges.values() for column in some)
        self._excuse_quotes()

    def __iter__(self) -> Iterator[Part]:
        read, sheet = self.columns.numbers.read, self.columns.sheet
        fix = f"Fill it in, or read another column with --column {self._value_field}=COLUMN"
        for chunk in self.columns.chunks():
            times, dated = self._times.read(chunk)
            figures = {name: read(chunk, columns).T for name, columns in self.figures.items()}
            # A bar's close is of use whatever stands in its high and low.
            figures |= {name: read(chunk, at, strict=False).T for name, at in self._ranges.items()}
            filled = ~np.isnan(figures["values"])
            if "traded" in figures:
                lone = filled == np.isnan(figures["traded"])
                sheet.report(chunk, lone, "with only one of its two closes", fix)
                filled &= ~lone
            elif self.key_column is not None:
                sheet.report(chunk, ~filled, f"with no {self._value_field}", fix)
            rows, codes = np.nonzero(filled)
            keys = self.keys
            if self.key_column is not None:
                keys, codes = self.columns.keys(chunk, self.key_column)
                self.keys, codes = list(dict.fromkeys([*self.keys, *keys])), codes[rows]
                if len(self.keys) > MAX_KEYS:
                    raise InputError(f"{sheet.name}: more than the limit of {MAX_KEYS:,} keys")
            ticks = np.empty(len(rows), [*_TICK, *((name, "f8") for name in figures)])
            ticks["times"], ticks["dated"] = times[rows], dated[rows]
            ticks["codes"] = self.known.add(keys)[codes]
            for name, values in figures.items():
                ticks[name] = values[filled]
            yield Part(ticks, chunk, rows)

    def _layout(self, stem: str) -> list[int]:
        """The value columns. Finds the key column too, or else their keys."""
        columns, field, sheet = self.columns, self._value_field, self.columns.sheet
        key_names = [*_KEY_NAMES, *columns.holding_words(_KEY_NAMES_OR_TICKERS)]
        self.key_column = columns.take(self.key_field, key_names)
        if self.key_column is not None and not sheet.named(*_CLOSE_NAMES):
            columns.refuse_rivals(field, _OTHER_VALUE_NAMES)
        value, traded = self._take_value()
        series = columns.series(columns.rest())
        if self.key_column is not None and value is None and len(series) == 1:
            return series
        is_bar = len(_BAR_NAMES & set(sheet.names)) > 2
        if value is None and (self.key_column is not None or not series or is_bar):
            raise columns.lacking(field)
        if value is None or not (
            self.key_column is not None or _is_one_series(columns, field, value, series)
        ):
            series = sorted(series if value is None else [*series, value])
            self.keys = columns.header_keys(series, sheet.header)
            return series
        self.keys = [stem[:MAX_KEY_LENGTH]] if self.key_column is None else []
        self.is_adjusted = self._kind == "prices" and sheet.names[value] in _ADJUSTED_NAMES
        if traded is not None:
            self.figures["traded"] = [traded]
        self._ranges = find_ranges(columns, self.is_adjusted and traded is None)
        return [value]

    def _take_value(self) -> tuple[int | None, int | None]:
        """The column of values and, if they are adjusted, that of the closes as traded."""
        columns, field, sheet = self.columns, self._value_field, self.columns.sheet
        for column in sheet.named("adjusted")[:1]:
            if set(map(str.lower, sheet.first.text(column).unique().to_pylist())) <= _FLAGS:
                columns.take("adjusted")
        value = columns.take(field, _VALUE_NAMES)
        if value is None or self._kind != "prices":
            return value, None
        if sheet.names[value] in _ADJUSTED_NAMES:
            return value, columns.take("close", _TRADED_NAMES)
        is_traded = field not in columns.options.columns and not sheet.named(*_TRADED_NAMES)
        adjusted = columns.take("adjclose", _ADJUSTED_NAMES) if is_traded else None
        return (value, None) if adjusted is None else (adjusted, value)

    def _two_rows(self) -> list[int]:
        """yfinance names the field on one row and the ticker on the other, in either order."""
        columns, sheet = self.columns, self.columns.sheet
        chosen = plain(columns.options.columns.get(self._value_field, self._value_field))
        for name in (chosen, *_VALUE_NAMES):
            for fields, keys in ((sheet.header, sheet.groups), (sheet.groups, sheet.header)):
                if found := [n for n in columns.rest() if plain(fields[n]) == name]:
                    self.keys = columns.header_keys(found, keys)
                    self.is_adjusted = self._kind == "prices" and name in _ADJUSTED_NAMES
                    closes = {keys[n]: n for n in columns.rest() if plain(fields[n]) == "close"}
                    if self.is_adjusted and closes.keys() >= set(self.keys):
                        self.figures["traded"] = [closes[key] for key in self.keys]
                    is_bare = self.is_adjusted and "traded" not in self.figures
                    self._ranges = find_grouped_ranges(fields, keys, self.keys, is_bare)
                    read = set(self.keys)
                    columns.taken.update([n for n in columns.rest() if keys[n] in read])
                    return found
        raise columns.lacking(self._value_field)

    def _excuse_quotes(self) -> None:
        """A download's open, high, volume and the like are no loss."""
        columns, sheet = self.columns, self.columns.sheet
        names = {column: sheet.names[column] for column in self.other_columns}
        columns.taken.update(
            n for n, name in names.items() if name in (*_QUOTE_NAMES, *_PERIOD_NAMES)
        )
        if sum(name.startswith(_BAR_STARTS) for name in names.values()) > 2:
            columns.taken.update(columns.series(self.other_columns))
            columns.taken.update(n for n in names if len(sheet.first.text(n).unique()) == 1)


def _is_one_series(columns: Columns, field: str, value: int, others: Sequence[int]) -> bool:
    """Beside ``IDX``, a column named ``RATE`` is one more key, and neither may be dropped."""
    names = columns.sheet.names
    beside = {names[column] for column in others}
    fields = beside & _QUOTE_NAMES
    if names[value] in _CLOSE_NAMES or value in columns.chosen(field):
        return True
    is_quote = fields == beside or len(fields) > len(beside) / 2
    if is_quote:
        columns.refuse_rivals(field, _OTHER_VALUE_NAMES)
    return is_quote
