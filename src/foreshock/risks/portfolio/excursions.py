"""Prices and rates that were believed at another size, as when a feed changes its unit.

If one jumps back, its feed takes those bars out again. What holdings made on them is then taken
out of their portfolios' records too, so that a drawdown does not keep a loss that never was.
"""

import math

import msgspec
import numpy as np

from foreshock.arrays import Ints
from foreshock.feeds.doubts import EXCURSION_DAYS
from foreshock.monitors.view import View
from foreshock.risks.portfolio import track_record as record
from foreshock.risks.portfolio.holdings import Holdings
from foreshock.risks.portfolio.quotes import LEGS, Quotes
from foreshock.table import Table

Close = tuple[int, float]
"""A bar's day, and its value as it was then believed."""


class _HoldingDay(msgspec.Struct):
    day: int
    worth: float
    """Of the quantity with which the day opened, at the value before the change of size."""
    opening: Close
    closing: Close


class _Excursion(msgspec.Struct):
    kind: str
    before: Close
    latest: Close
    days: dict[int, list[_HoldingDay]] = {}
    """By the holding's row."""


class Excursions:
    def __init__(self, portfolios: Table, holdings: Holdings, quotes: Quotes) -> None:
        self._record = portfolios
        self._holdings = holdings
        self._quotes = quotes
        self._open: dict[int, _Excursion] = {}

    def settle(self, view: View, held_since: dict[int, int]) -> Ints:
        """Undo those whose bars are gone. Returns the portfolios that were amended.

        From its day in ``held_since``, an instrument is valued at a held tick and not at a bar.
        """
        amended: list[int] = []
        for instrument, excursion in list(self._open.items()):
            series, row = view.series(excursion.kind), self._row(instrument, excursion.kind)
            if row >= 0 and math.isnan(series.doubts["former_value"][row]):
                amended += self._undo(view, instrument, held_since.get(instrument, math.inf))
            elif row >= 0 and view.day - excursion.before[0] <= 2 * EXCURSION_DAYS:
                continue
            del self._open[instrument]
        return np.array(amended, np.int64)

    def begin(self, view: View, instrument: int, tick: tuple[str, int, float]) -> None:
        """If a tick that was held has been believed as a change of size, start from its day."""
        kind, day, value = tick
        excursion = self._find(view, instrument, kind)
        if instrument in self._open or excursion is None or excursion.before[0] > day:
            return
        self._open[instrument], excursion.latest = excursion, (day, value)
        table = self._holdings.table
        factor = self._quotes.effect(instrument, kind, value, excursion.before[1])
        for row in np.flatnonzero(table["instrument"] == instrument).tolist():
            worth, _, first = table["booked"][row].tolist()
            if not (worth and math.isfinite(worth * factor)):
                continue
            days = record.days_since(self._record, table["owner"][row], first)
            openings = [excursion.before, *[excursion.latest] * len(days)]
            excursion.days[row] = [
                _HoldingDay(one, worth * factor, opening, excursion.latest)
                for one, opening in zip(days, openings, strict=False)
            ]

    def follow(self, view: View, days: Ints) -> None:
        """After a revaluation, whose profits go to these days of the portfolios."""
        for kind, leg in LEGS.items():
            series = view.series(kind)
            rows = series.changed[~np.isnan(series.doubts["former_value"][series.changed])]
            if not len(rows):
                continue
            for one in np.flatnonzero(np.isin(self._quotes.routes[leg], rows)).tolist():
                if one not in self._open and (excursion := self._find(view, one, kind, True)):
                    self._open[one] = excursion
        for instrument, excursion in self._open.items():
            self._extend(view, instrument, excursion, days)

    def _find(
        self, view: View, instrument: int, kind: str, today: bool = False
    ) -> _Excursion | None:
        series, row = view.series(kind), self._row(instrument, kind)
        if row < 0:
            return None
        day, value = series.doubts[["former_day", "former_value"]][row].tolist()
        is_recent = day >= series.days[row, -2] if today else view.day - day <= EXCURSION_DAYS
        return _Excursion(kind, (day, value), (day, value)) if is_recent and value > 0 else None

    def _extend(self, view: View, instrument: int, excursion: _Excursion, days: Ints) -> None:
        holdings, kind = self._holdings, excursion.kind
        series, row = view.series(kind), self._row(instrument, kind)
        close = int(series.days[row, -1]), float(series.closes[row, -1])
        factor = self._quotes.effect(instrument, kind, close[1], excursion.before[1])
        if (jump := self._quotes.jumps.get(instrument)) and jump.is_plausible:
            factor, close = factor / jump.factor, (jump.day, close[1])
        for place in np.flatnonzero(holdings.instruments == instrument).tolist():
            owner, worth = holdings.owners[place], float(holdings.values[place]) * factor
            day = int(max(days[owner], self._record["account"]["day"][owner]))
            own = excursion.days.setdefault(int(holdings.rows[place]), [])
            if own and own[-1].day == day:
                own[-1].closing = close
            elif math.isfinite(worth):
                own.append(_HoldingDay(day, worth, excursion.latest, close))
        excursion.latest = close

    def _undo(self, view: View, instrument: int, held_since: float) -> list[int]:
        excursion, quotes = self._open[instrument], self._quotes

        def error(close: Close) -> tuple[float, float]:
            """Worth at a close over that before the change: as it was, and as it should be."""
            used = quotes.effect(instrument, excursion.kind, excursion.before[1], close[1])
            if close[0] >= held_since and close != excursion.before:
                return 1.0, 1.0
            return used, used * quotes.correction(view, instrument, excursion.kind, *close)

        owners = self._holdings.table["owner"][list(excursion.days)].tolist()
        for owner, days in zip(owners, excursion.days.values(), strict=True):
            remembered = record.days_since(self._record, owner, excursion.before[0])
            for one in days:
                (opened, true_opening), (closed, true_close) = map(
                    error, (one.opening, one.closing)
                )
                profit = one.worth * (true_close - closed - true_opening + opened)
                if one.day in remembered and math.isfinite(profit):
                    grown = abs(one.worth) * (abs(true_opening) - abs(opened))
                    record.amend_opening(self._record, owner, one.day, grown)
                    record.amend(self._record, owner, one.day, profit)
        if held_since == math.inf:
            factors = np.full(len(quotes.symbols), np.nan)
            factors[instrument] = quotes.correction(
                view, instrument, excursion.kind, *excursion.latest
            )
            self._holdings.restate(factors)
        return owners

    def _row(self, instrument: int, kind: str) -> int:
        return int(self._quotes.routes[LEGS[kind]][instrument])

    def snapshot(self) -> str:
        named = {self._quotes.symbols[one]: excursion for one, excursion in self._open.items()}
        return msgspec.json.encode(named).decode()

    def restore(self, snapshot: str) -> None:
        for symbol, one in msgspec.json.decode(snapshot, type=dict[str, _Excursion]).items():
            self._open[int(self._quotes.add([symbol])[0])] = one
