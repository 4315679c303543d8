"""Prices and rates: long (a key column), wide (a column to a key) or one series to a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.feeds.events import MAX_KEY_LENGTH, TICK_FIELDS, Ticks
from foreshock.files.columns import Columns
from foreshock.files.headers import plain
from foreshock.files.options import MAX_KEYS
from foreshock.files.sheet import Chunk, as_text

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
_QUOTE_NAMES = {*_BAR_NAMES, *TRADE_NAMES, "vol", "change", "bid", "ask"}
_PERIOD_NAMES = ("closetime", "opentime", "ts", "day", "month", "year", "period", "timeperiod")
"""A bar's close is not known until its close time."""


@dataclass(frozen=True)
class Part:
    """The ticks of one chunk. A missing value is no event."""

    ticks: Ticks
    traded: Floats | None
    """Each tick's close as traded, where the file gives that beside an adjusted one."""
    chunk: Chunk
    rows: Ints
    """Each tick's row in the chunk."""


class TickReader:
    """Iterating gives the parts in the file's order."""

    def __init__(self, kind: str, columns: Columns, stem: str) -> None:
        self.columns = columns
        self.key_field, self._value_field = TICK_FIELDS[kind]
        self.key_column: int | None = None
        self.is_adjusted = False
        """Whether the values are prices that allow for later splits and dividends."""
        self._kind = kind
        self._times = columns.take_time(_PERIOD_NAMES)
        self._keys: list[str] = []
        self._traded: list[int] = []
        self._values = self._two_row_layout() if columns.sheet.groups else self._layout(stem)
        self.has_traded = bool(self._traded)
        columns.excuse(self._values)
        self.other_columns = sorted(set(columns.rest()) - set(self._values))
        self._excuse_quotes()

    def __iter__(self) -> Iterator[Part]:
        columns, keys = self.columns, self._keys
        code_of: dict[str, int] = {}
        for part, chunk in enumerate(columns.chunks()):
            times, dated = self._times.read(chunk)
            values, traded = columns.numbers.read(chunk, self._values).T, None
            known = ~np.isnan(values)
            lost = ~known if self.key_column is not None else known[:0]
            why = f"with no {self._value_field}"
            if self._traded:
                traded = columns.numbers.read(chunk, self._traded).T
                lost, why = known == np.isnan(traded), "with only one of its two closes"
                known &= ~lost
            if lost.any():
                lost_rows = np.nonzero(lost)[0]
                fix = f"Fill it in, or read another column with --column {self._value_field}=COLUMN"
                first = partial(chunk.place, int(lost_rows[0]))
                columns.sheet.omissions.rows(part, len(lost_rows), first, why, fix)
            rows, codes = np.nonzero(known)
            if self.key_column is not None:
                found, codes = columns.keys(chunk, self.key_column)
                recoded = [code_of.setdefault(key, len(code_of)) for key in found]
                if len(code_of) > MAX_KEYS:
                    limit = f"the limit of {MAX_KEYS:,} keys"
                    raise InputError(f"{columns.sheet.name}: more than {limit}")
                keys = keys if len(keys) == len(code_of) else list(code_of)
                codes = np.array(recoded, np.int64)[codes[rows]]
            ticks = Ticks(keys, codes, times[rows], values[known], dated[rows])
            yield Part(ticks, None if traded is None else traded[known], chunk, rows)

    def _layout(self, stem: str) -> list[int]:
        """The value columns. Finds the key column too, or else their keys."""
        columns, field, header = self.columns, self._value_field, self.columns.sheet.header
        key_names = [*_KEY_NAMES, *columns.holding_words(_KEY_NAMES_OR_TICKERS)]
        self.key_column = columns.take(self.key_field, key_names)
        if self.key_column is not None and not set(_CLOSE_NAMES) & set(map(plain, header)):
            columns.refuse_rivals(field, _OTHER_VALUE_NAMES)
        value, traded = self._take_value()
        series = columns.series(columns.rest())
        if self.key_column is not None and value is None and len(series) == 1:
            return series
        is_bar = len(_BAR_NAMES & set(map(plain, header))) > 2
        if value is None and (self.key_column is not None or not series or is_bar):
            raise columns.lacking(field)
        if value is None or not (
            self.key_column is not None or _is_one_series(columns, field, value, series)
        ):
            series = sorted(series if value is None else [*series, value])
            self._keys = columns.header_keys(series, header)
            return series
        self._keys = [stem[:MAX_KEY_LENGTH]] if self.key_column is None else []
        self.is_adjusted = self._kind == "prices" and plain(header[value]) in _ADJUSTED_NAMES
        self._traded = [traded] if self.is_adjusted and traded is not None else []
        return [value]

    def _take_value(self) -> tuple[int | None, int | None]:
        """The column of values and, if they are adjusted, that of the closes as traded."""
        columns, field, sheet = self.columns, self._value_field, self.columns.sheet
        names = list(map(plain, sheet.header))
        if "adjusted" in names:
            cells = as_text(sheet.first.columns[names.index("adjusted")]).unique().to_pylist()
            if set(map(str.lower, cells)) <= _FLAGS:
                columns.take("adjusted")
        value = columns.take(field, _VALUE_NAMES)
        if value is None or self._kind != "prices":
            return value, None
        if names[value] in _ADJUSTED_NAMES:
            return value, columns.take("close", _TRADED_NAMES)
        is_traded = field not in columns.options.columns and not set(names) & set(_TRADED_NAMES)
        adjusted = columns.take("adjclose", _ADJUSTED_NAMES) if is_traded else None
        return (value, None) if adjusted is None else (adjusted, value)

    def _two_row_layout(self) -> list[int]:
        """yfinance names the field on one row and the ticker on the other, in either order."""
        columns, sheet = self.columns, self.columns.sheet
        chosen = plain(columns.options.columns.get(self._value_field, self._value_field))
        for name in (chosen, *_VALUE_NAMES):
            for fields, keys in ((sheet.header, sheet.groups), (sheet.groups, sheet.header)):
                if found := [n for n in columns.rest() if plain(fields[n]) == name]:
                    self._keys = columns.header_keys(found, keys)
                    self.is_adjusted = self._kind == "prices" and name in _ADJUSTED_NAMES
                    closes = {keys[n]: n for n in columns.rest() if plain(fields[n]) == "close"}
                    if self.is_adjusted and closes.keys() >= set(self._keys):
                        self._traded = [closes[key] for key in self._keys]
                    read = set(self._keys)
                    columns.excuse(n for n in columns.rest() if keys[n] in read)
                    return found
        raise columns.lacking(self._value_field)

    def _excuse_quotes(self) -> None:
        """A download's open, high, volume and the like are no loss."""
        columns, sheet = self.columns, self.columns.sheet
        names = {column: plain(sheet.header[column]) for column in self.other_columns}
        columns.excuse(n for n, name in names.items() if name in (*_QUOTE_NAMES, *_PERIOD_NAMES))
        if sum(name.startswith(_BAR_STARTS) for name in names.values()) > 2:
            columns.excuse(columns.series(self.other_columns))
            first = sheet.first.columns
            columns.excuse(n for n in names if len(as_text(first[n]).unique()) == 1)


def _is_one_series(columns: Columns, field: str, value: int, others: Sequence[int]) -> bool:
    """Beside ``IDX``, a column named ``RATE`` is one more key, and neither may be dropped."""
    header = columns.sheet.header
    name, beside = plain(header[value]), {plain(header[column]) for column in others}
    chosen = plain(columns.options.columns.get(field, ""))
    fields = beside & _QUOTE_NAMES
    if name in (chosen, *_CLOSE_NAMES) or chosen == str(value + 1):
        return True
    is_quote = fields == beside or len(fields) > len(beside) / 2
    if is_quote:
        columns.refuse_rivals(field, _OTHER_VALUE_NAMES)
    return is_quote
