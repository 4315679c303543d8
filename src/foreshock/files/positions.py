"""What a statement of holdings says besides its quantities: owner, side, multiplier, currency."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from foreshock.arrays import Flags, Floats
from foreshock.errors import InputError
from foreshock.files.columns import Columns
from foreshock.files.numbers import is_missing
from foreshock.files.sheet import Chunk, matches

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
_NOT_PER_UNIT = r".*\b(fut|futures?|opt|fop|options?|calls?|puts?|bonds?|bills?|notes?|swaps?)\b.*"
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


class Statement:
    """Finds and checks the columns that qualify a position, and gives short ones their sign."""

    FIELDS = ("portfolio", "multiplier", "currency", "side")

    def __init__(self, columns: Columns, quantity: int | None) -> None:
        """``quantity`` is None in a wide file, where FUND, SIDE and the like may be tickers."""
        self._sheet = sheet = columns.sheet
        self._numbers = columns.numbers
        self._quantity = quantity
        is_wide = quantity is None

        def find(field: str, *names: str) -> list[int]:
            wide = [field] if field == "multiplier" else columns.holding_words([field, *names])
            return columns.chosen(field) or sheet.named(*(wide if is_wide else [field, *names]))

        self.owner = columns.take(
            "portfolio", columns.holding_words(_OWNER_NAMES) if is_wide else _OWNER_NAMES
        )
        self._sides = find("side", *_SIDE_NAMES, *columns.holding_words(["position"]))
        self._multipliers = find("multiplier", *_MULTIPLIER_NAMES)
        self._currencies = find("currency", *_CURRENCY_NAMES)
        if is_wide and self._sides:
            raise InputError(
                f"{sheet.name}: a file with a column to each symbol cannot have a "
                f"{sheet.header[self._sides[0]]!r} column; write short positions as negative "
                "quantities, or give each position a row"
            )
        self._classes = [] if is_wide else sheet.named(*_CLASS_NAMES)
        self._unread = [
            (column, cells, cause)
            for names, cells, cause in (() if is_wide else _UNREAD)
            for column in sheet.named(*names)
            if column not in (quantity, *self._sides, *self._multipliers)
        ]
        columns.taken.update(self._sides, self._multipliers, self._currencies, self._classes)
        self._last_stated: dict[tuple[str, str], int] = {}

    def settle(self, chunk: Chunk, fields: dict[str, list[Any]]) -> None:
        """Add the multipliers and currencies to the chunk's fields, and sign its quantities."""
        for column, cells, cause in self._unread:
            self._sheet.refuse(chunk, _are(chunk, column, cells), column, cause)
        fields["multiplier"] = self._agreed(
            chunk, "multiplier", self._multipliers, self._multiplier
        )
        fields["currency"] = self._agreed(chunk, "currency", self._currencies, self._currency)
        if self._quantity is None:
            return
        quantities = np.array(fields["quantity"], np.float64)
        cause = "the quantity is missing; write 0 to close a position"
        self._sheet.refuse(chunk, np.isnan(quantities), self._quantity, cause)
        self._refuse_lots(chunk, fields)
        sides = self._agreed(chunk, "side", self._sides, partial(self._side, quantities))
        fields["quantity"] = np.where(
            np.array(sides, object) == "short", -abs(quantities), quantities
        ).tolist()
        unsized = (quantities != 0) & np.isnan(np.array(fields["multiplier"], np.float64))
        for column in self._classes:
            cause = (
                "{} needs a `multiplier` column: the contract's size, 0.01 for face value that is "
                "priced per 100, or 1 if value is quantity times price"
            )
            self._sheet.refuse(chunk, unsized & _are(chunk, column, _NOT_PER_UNIT), column, cause)

    def _refuse_lots(self, chunk: Chunk, fields: dict[str, list[Any]]) -> None:
        stated = set(self._last_stated.items())
        pairs = zip(fields["portfolio"], fields["symbol"], strict=True)
        for row, (pair, time) in enumerate(zip(pairs, fields["time"], strict=True)):
            if (pair, time) in stated:
                raise InputError(
                    f"{self._sheet.name}, {chunk.place(row)}: {pair[0]} holds {pair[1]} twice at "
                    "one time. A row states the whole holding, so add lots together, or name the "
                    "column that tells portfolios apart with --column portfolio=COLUMN"
                )
            stated.add((pair, time))
            self._last_stated[pair] = time

    def _agreed(
        self, chunk: Chunk, field: str, columns: list[int], read: Callable[[Chunk, int], list[Any]]
    ) -> list[Any]:
        """What any of the columns says of each row, or None."""
        found: list[Any] = [None] * len(chunk)
        for column in columns:
            for row, value in enumerate(read(chunk, column)):
                if value and found[row] not in (None, value):
                    cause = (
                        f"another column gives the {field} as {found[row]}; name the right one "
                        f"with --column {field}=COLUMN"
                    )
                    raise self._sheet.error(chunk, row, column, cause)
                found[row] = value or found[row]
        return found

    def _side(self, quantities: Floats, chunk: Chunk, column: int) -> list[str]:
        long, short, flat = (_are(chunk, column, word) for word in ("l|long", "s|short", "flat"))
        held = quantities != 0
        cause = "{} is not long or short; rows are holdings, not trades"
        self._sheet.refuse(chunk, held & ~(long | short | flat), column, cause)
        wrong = held & flat | long & (quantities < 0)
        cause = f"{{}} contradicts the quantity {quantities[wrong.argmax()]:g}"
        self._sheet.refuse(chunk, wrong, column, cause)
        return np.select([~held, short], ["", "short"], "long").tolist()

    def _multiplier(self, chunk: Chunk, column: int) -> list[float]:
        multipliers = self._numbers.read(chunk, [column])[0]
        cause = "a multiplier must be above zero; leave it empty, or write 1, for a share"
        self._sheet.refuse(chunk, multipliers <= 0, column, cause)
        return np.nan_to_num(multipliers).tolist()

    def _currency(self, chunk: Chunk, column: int) -> list[str]:
        missing = is_missing(codes := chunk.text(column))
        cause = "{} is not a currency's code; write it like USD or JPY"
        self._sheet.refuse(chunk, ~(missing | matches(codes, "^[A-Za-z]{1,5}$")), column, cause)
        return pc.if_else(missing, "", codes).to_pylist()


def _are(chunk: Chunk, column: int, pattern: str) -> Flags:
    """Which cells match. Arrow's own matching cannot look ahead."""
    cells, regex = chunk.text(column).dictionary_encode(), re.compile(pattern, re.I | re.A | re.S)
    found = [bool(regex.fullmatch(text)) for text in cells.dictionary.to_pylist()]
    return np.array(found)[cells.indices.to_numpy()]
