"""The instruments that portfolios have held, and their latest prices in the desk's currency."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Floats, Ints
from foreshock.feeds.bars import DOUBTED, NO_BAR, REWRITTEN, Days
from foreshock.feeds.series import Series
from foreshock.feeds.status import LIVE, STALE
from foreshock.kernels import in_place_kernel
from foreshock.monitors.retired import Retired
from foreshock.monitors.view import View
from foreshock.risks.portfolio.settings import PortfolioSettings, Quotation
from foreshock.table import Column, Table
from foreshock.times import HOUR, MINUTE, NEVER

UNHEARD, NOT_NEEDED = -1, -2
"""In place of a row: no such series has ticked; the instrument needs no rate."""
BENCHMARK = 0
"""It is the first instrument, held or not."""
QUOTE = np.dtype([("price", "f8"), ("day", "i4"), ("status", "i1"), ("marks", "i1")], align=True)
ROUTE = np.dtype([("price", "i8"), ("rate", "i8"), ("unit", "f8"), ("inverted", "?")], align=True)
"""Where an instrument's price and rate are, and how they combine."""

LEGS = {"prices": "price", "rates": "rate"}
_WILDEST_JUMP, _WILDEST_CORRECTION = 1e3, 1e15

Latest = tuple[Floats, Days, Codes, Codes]


class Jump(NamedTuple):
    """A price or rate that its feed is holding until a second tick bears it out."""

    kind: str
    day: int
    value: float
    factor: float
    """What it multiplies the instrument's worth by."""
    is_awaited: bool
    """A second tick is due at any moment, or has come and settled nothing."""

    @property
    def is_plausible(self) -> bool:
        """Whether the instrument is valued at it."""
        return 1 / _WILDEST_JUMP <= abs(self.factor) <= _WILDEST_JUMP

    def __str__(self) -> str:
        what = "price" if self.kind == "prices" else "exchange rate"
        move = "" if math.isnan(self.factor) else f" ({self.factor - 1:+.0%})"
        return f"an unconfirmed {what} of {self.value:g}{move}"


class Quotes:
    def __init__(self, settings: PortfolioSettings) -> None:
        self.settings = settings
        self._table = Table(
            route=Column(np.zeros((), ROUTE)),
            seed=Column(0),
            shocks=Column(0.0, (len(settings.scenarios),)),
        )
        self.quotations: list[Quotation] = []
        self.version = 0
        """How often a position has changed the currency of an instrument."""
        self.jumps: dict[int, Jump] = {}
        self._series_seen = (0, 0)
        self._routed = 0
        self.latest: NDArray[Any] = np.zeros(0, QUOTE)
        self.add([settings.benchmark_symbol])

    def add(self, symbols: Sequence[str]) -> Ints:
        rows = self._table.add(symbols)
        self.symbols, self.routes = self._table.keys, self._table["route"]
        self.shocks: Floats = self._table["shocks"]
        self.seeds: Ints = self._table["seed"]
        """A number for each that depends on its symbol alone."""
        self.price_rows: Ints = self.routes["price"]
        for row in range(len(self.quotations), len(self._table)):
            self.quotations.append(self.settings.quotation(self.symbols[row]))
            self.seeds[row] = crc32(self.symbols[row].encode(errors="replace"))
            self._route(row)
        return rows

    def state_currencies(self, instrument: int, codes: Collection[str]) -> None:
        quotation = self.settings.quotation(self.symbols[instrument], codes)
        if quotation != self.quotations[instrument]:
            self.quotations[instrument], self.version = quotation, self.version + 1
            self._route(instrument)

    def _route(self, row: int) -> None:
        one, self._routed = self.quotations[row], -1
        rate_row = UNHEARD if one.rate or one.fault else NOT_NEEDED
        self.routes[row] = UNHEARD, rate_row, one.unit, one.inverted
        self.shocks[row] = self.settings.shocks_of(self.symbols[row], one.currency)

    def forget(self, retired: Retired) -> None:
        self._routed = -1
        for kind, leg in LEGS.items():
            self.routes[leg] = retired.rows(kind, self.routes[leg])

    def refresh(self, view: View) -> None:
        prices, rates = view.prices, view.rates
        if (self._routed, self._series_seen) != (len(self._table), (len(prices), len(rates))):
            self._routed, self._series_seen = len(self._table), (len(prices), len(rates))
            price_rows, rate_rows = self.routes["price"], self.routes["rate"]
            for row in np.flatnonzero(price_rows == UNHEARD):
                price_rows[row] = prices.row_of.get(self.symbols[row], UNHEARD)
            for row in np.flatnonzero(rate_rows == UNHEARD):
                rate_rows[row] = rates.row_of.get(self.quotations[row].rate or "", UNHEARD)
        self.latest = np.zeros(len(self._table), QUOTE)
        _quote(
            self.routes,
            (prices.closes, prices.days, prices.status, prices.marks),
            (rates.closes, rates.days, rates.status, rates.marks),
            self.latest,
        )
        self._find_jumps(view)
        for instrument, jump in self.jumps.items():
            quote = self.latest[instrument]
            quote["marks"] |= REWRITTEN
            if jump.is_plausible:
                quote["price"] = float(quote["price"]) * jump.factor
                quote["day"] = max(quote["day"], jump.day)

    def _find_jumps(self, view: View) -> None:
        self.jumps = {}
        for kind, leg in LEGS.items():
            series, rows = view.series(kind), self.routes[leg]
            if not len(held := (series.doubts["held_time"] != NEVER).nonzero()[0]):
                continue
            ticks = series.doubts[["held_time", "held_day", "held_value"]]
            for instrument in np.flatnonzero(np.isin(rows, held)).tolist():
                row = int(rows[instrument])
                time, day, value = ticks[row].tolist()
                factor = self._effect(instrument, kind, _close(series, row, -1, day), value)
                if instrument in self.jumps:
                    factor = np.nan
                is_awaited = time - series.times(row) < HOUR and view.time - time < 2 * MINUTE
                is_awaited |= series.pulses["heard"][row] > time
                self.jumps[instrument] = Jump(kind, day, value, factor, bool(is_awaited))

    def correction(self, view: View, instrument: int, kind: str, day: int, value: float) -> float:
        """What turns the worth at a tick once held into that at the believed close of its day."""
        series, row = view.series(kind), int(self.routes[LEGS[kind]][instrument])
        if row < 0 or (bar := np.searchsorted(series.days[row], day, "right") - 1) < 0:
            return 1.0
        factor = self._effect(instrument, kind, value, _close(series, row, int(bar), day))
        return factor if abs(factor) <= _WILDEST_CORRECTION else 1.0

    def _effect(self, instrument: int, kind: str, old: float, new: float) -> float:
        if kind == "prices":
            return new / old if old else np.nan
        if not (old > 0 and new > 0):
            return np.nan
        return old / new if self.quotations[instrument].inverted else new / old


def _close(series: Series, row: int, bar: int, day: int) -> float:
    """In the shares of that day."""
    close = close_in_force(series.closes[row], bar, series.kind == "rates")
    return close * series.shares_now(row, day)


@in_place_kernel
def close_in_force(closes: Floats, bar: int, is_rate: bool) -> float:
    """No currency is worth nothing or less, so such an exchange rate leaves the one before."""
    bar += len(closes) * (bar < 0)
    while is_rate and bar >= 0 and closes[bar] <= 0:
        bar -= 1
    return closes[bar] if bar >= 0 else np.nan


@in_place_kernel
def converted(change: float, rate_change: float, inverted: bool) -> float:
    """A return in the desk's currency."""
    return (1 + change) * (1 / (1 + rate_change) if inverted else 1 + rate_change) - 1


@in_place_kernel
def _quote(routes: NDArray[Any], prices: Latest, rates: Latest, quotes: NDArray[Any]) -> None:
    for instrument in range(len(routes)):
        route, quote = routes[instrument], quotes[instrument]
        quote.price, quote.day, quote.status = np.nan, NO_BAR, LIVE
        if route.price == UNHEARD or route.rate == UNHEARD:
            continue
        closes, days, status, marks = prices
        quote.price, quote.day = closes[route.price, -1] * route.unit, days[route.price, -1]
        quote.status, quote.marks = status[route.price], marks[route.price]
        if route.rate != NOT_NEEDED:
            closes, days, status, marks = rates
            rate = close_in_force(closes[route.rate], -1, True)
            quote.price = quote.price / rate if route.inverted else quote.price * rate
            quote.day = max(quote.day, days[route.rate, -1])
            quote.marks |= marks[route.rate]
            # A trading currency moves the value of a share whose own market is shut.
            either = (quote.status, status[route.rate])
            is_stale = max(either) == STALE or closes[route.rate, -1] <= 0 < rate
            quote.status = STALE if is_stale else min(either)
        if quote.marks & DOUBTED:
            quote.marks |= REWRITTEN
