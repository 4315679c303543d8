"""What a statement of holdings says besides its quantities: owner, side, multiplier, currency."""

import math
import re
from collections.abc import Sequence
from typing import Any

from foreshock.errors import InputError
from foreshock.feeds.events import Position
from foreshock.files.columns import Columns
from foreshock.files.headers import plain
from foreshock.files.sheet import Chunk, as_text

type Rows = list[dict[str, Any]]

_OWNER_NAMES = [
    owner + ending
    for owner in ("portfolio", "account", "acct", "fund", "book")
    for ending in ("", "name", "id", "code", "number", "no")
]
_SIDE_NAMES = (
    *("direction", "longshort", "longorshort", "ls", "longshortindicator"),
    *("positiontype", "positionside", "posside", "buysell", "bs"),
)
_MULTIPLIER_NAMES = (
    *("mult", "contractmultiplier", "pricemultiplier", "contractsize"),
    *("pointvalue", "pricefactor", "pricingfactor"),
)
_CURRENCY_NAMES = [
    start + word
    for start in ("", "price", "quote", "local", "security", "instrument", "trading")
    for word in ("currency", "ccy", "curr", "crncy", "currencycode")
] + ["currencyprimary"]
_CLASS_NAMES = (
    *("assetclass", "assettype", "assetcategory", "instrumenttype"),
    *("securitytype", "sectype", "producttype", "type"),
)
WORD_FIELDS = {"portfolio": _OWNER_NAMES, "currency": [], "side": []}
"""The fields that hold words, with their columns' other names."""
_SIDES = {"long": "long", "l": "long", "short": "short", "s": "short"}
_NOT_PER_UNIT = re.compile(
    r"\b(fut|futures?|opt|fop|options?|calls?|puts?|bonds?|bills?|notes?|swaps?)\b", re.IGNORECASE
)
_UNREAD = (
    (
        ("strike", "strikeprice", "putcall", "callput", "optiontype"),
        r"(?![-0.]*$|n/?a$).+",
        "the row would be valued at the price of its symbol; if that is the option's own price, "
        "remove this column",
    ),
    (
        ("action", "transaction", "transactiontype", "tradetype", "type"),
        r"buy|bought|sell|sold",
        "rows are holdings, not trades; state the whole holding after each trade",
    ),
    (
        ("short", "isshort", "shortflag", "shortquantity", "shortqty"),
        r"(?![-0.]*$|n$|no$|false$).+",
        "this column is not read; write short positions as negative quantities, and remove it",
    ),
    (
        ("lotsize",),
        r"(?!1(\.0*)?$).+",
        "if quantities count lots, add --column multiplier=COLUMN; if not, remove this column",
    ),
)
"""Columns that would change what a row means: their names, the cells that do so, and the fix."""


def take_word_fields(columns: Columns, *, is_wide: bool) -> dict[str, int | None]:
    """FUND and SIDE are also tickers, so in a wide file only columns of words hold these fields."""
    header = columns.sheet.header
    if not is_wide:
        return {field: columns.take(field, names) for field, names in WORD_FIELDS.items()}
    if sides := _named(columns, columns.holding_words(["side", *_SIDE_NAMES])):
        raise InputError(
            f"{columns.sheet.name}: a file with a column to each symbol cannot have a "
            f"{header[sides[0]]!r} column; write short positions as negative quantities, or give "
            "each position a row"
        )
    found: dict[str, int | None] = dict.fromkeys(WORD_FIELDS)
    for field, names in WORD_FIELDS.items():
        words = columns.holding_words([field, *names])
        if words or field == "portfolio" or field in columns.options.columns:
            found[field] = columns.take(field, words)
    return found


def _find(columns: Columns, field: str, other_names: Sequence[str]) -> list[int]:
    """The column that the options give for the field, or else all that have one of its names."""
    chosen = plain(columns.options.columns.get(field, ""))
    return (chosen and _named(columns, [chosen])) or _named(columns, [field, *other_names])


def _named(columns: Columns, names: Sequence[str]) -> list[int]:
    return [column for column, name in enumerate(columns.sheet.header) if plain(name) in names]


class Statement:
    """Checks a file that has a row for each position, and gives short ones their sign."""

    def __init__(self, columns: Columns, quantity: int) -> None:
        self._sheet = columns.sheet
        self._numbers = columns.numbers
        self._quantity = quantity
        self._sides = _find(columns, "side", [*_SIDE_NAMES, *columns.holding_words(["position"])])
        self._multipliers = _find(columns, "multiplier", _MULTIPLIER_NAMES)
        self._currencies = _find(columns, "currency", _CURRENCY_NAMES)
        self._classes = _named(columns, _CLASS_NAMES)
        self._unread = [
            (column, re.compile(cells, re.IGNORECASE), cause)
            for names, cells, cause in _UNREAD
            for column in _named(columns, names)
            if column not in (quantity, *self._sides, *self._multipliers)
        ]
        columns.excuse([*self._sides, *self._multipliers, *self._currencies, *self._classes])
        self._last_stated: dict[tuple[str, str], int] = {}

    def settle(self, chunk: Chunk, rows: Rows) -> None:
        for column, cells, cause in self._unread:
            for index, text in enumerate(_texts(chunk, column)):
                if cells.fullmatch(text):
                    raise self._sheet.error(chunk, index, column, cause)
        for index, row in enumerate(rows):
            if "quantity" not in row:
                cause = "the quantity is missing; write 0 to close a position"
                raise self._sheet.error(chunk, index, self._quantity, cause)
            pair = row["portfolio"], row["symbol"]
            if self._last_stated.get(pair) == row["time"]:
                raise InputError(
                    f"{chunk.place(index)}: {pair[0]} holds {pair[1]} twice at one time. A row "
                    "states the whole holding, so add lots together, or name the column that "
                    "tells portfolios apart with --column portfolio=COLUMN"
                )
            self._last_stated[pair] = row["time"]
            row.pop("side", None)
        for column in self._sides:
            self._sign(chunk, rows, column)
        for column in self._multipliers:
            self._read_multipliers(chunk, rows, column)
        for column in self._currencies:
            self._read_currencies(chunk, rows, column)
        for column in self._classes:
            self._require_multipliers(chunk, rows, column)

    def _sign(self, chunk: Chunk, rows: Rows, column: int) -> None:
        for index, (row, text) in enumerate(zip(rows, _texts(chunk, column), strict=True)):
            if not (quantity := row["quantity"]):
                continue
            side: Any = _SIDES.get(text.lower())
            if side is None and text.lower() != "flat":
                cause = f"{text[:40]!r} is not long or short; rows are holdings, not trades"
                raise self._sheet.error(chunk, index, column, cause)
            row["quantity"] = Position("", "", 0, quantity, side=side).signed_quantity
            if side is None or math.isnan(row["quantity"]):
                cause = f"{text!r} contradicts the quantity {quantity:g}"
                raise self._sheet.error(chunk, index, column, cause)

    def _read_multipliers(self, chunk: Chunk, rows: Rows, column: int) -> None:
        for index, multiplier in enumerate(self._numbers.read(chunk, [column])[0].tolist()):
            if multiplier <= 0:
                cause = "a multiplier must be above zero; leave it empty, or write 1, for a share"
                raise self._sheet.error(chunk, index, column, cause)
            if multiplier > 0:
                self._state(chunk, rows, index, column, "multiplier", multiplier)

    def _read_currencies(self, chunk: Chunk, rows: Rows, column: int) -> None:
        for index, code in enumerate(_texts(chunk, column)):
            if not re.fullmatch("[A-Za-z]{0,5}", code):
                cause = f"{code[:40]!r} is not a currency's code; write it like USD or JPY"
                raise self._sheet.error(chunk, index, column, cause)
            if code:
                self._state(chunk, rows, index, column, "currency", code)

    def _state(
        self, chunk: Chunk, rows: Rows, index: int, column: int, field: str, value: str | float
    ) -> None:
        if (other := rows[index].setdefault(field, value)) != value:
            cause = (
                f"another column gives the {field} as {other}; name the right one with "
                f"--column {field}=COLUMN"
            )
            raise self._sheet.error(chunk, index, column, cause)

    def _require_multipliers(self, chunk: Chunk, rows: Rows, column: int) -> None:
        for index, (row, text) in enumerate(zip(rows, _texts(chunk, column), strict=True)):
            if row["quantity"] and "multiplier" not in row and _NOT_PER_UNIT.search(text):
                cause = (
                    f"{text[:40]!r} needs a `multiplier` column: the contract's size, 0.01 for "
                    "face value that is priced per 100, or 1 if value is quantity times price"
                )
                raise self._sheet.error(chunk, index, column, cause)


def _texts(chunk: Chunk, column: int) -> list[str]:
    return as_text(chunk.columns[column]).to_pylist()
