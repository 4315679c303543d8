"""Holdings whose latest price is a jump that no second tick has yet borne out.

They are valued at that price, so that a crash is booked on its own day. If the feed then belies
it, the profit is taken out of that day again.
"""

import math

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Flags, Floats, Ints
from foreshock.monitors.view import View
from foreshock.risks.portfolio import track_record as record
from foreshock.risks.portfolio.excursions import Excursions
from foreshock.risks.portfolio.holdings import Holdings
from foreshock.risks.portfolio.quotes import Jump, Quotes
from foreshock.table import Table

_NEGLIGIBLE = 0.001
"""Of gross exposure."""


class Unconfirmed:
    def __init__(self, portfolios: Table, holdings: Holdings, quotes: Quotes) -> None:
        self._record = portfolios
        self._holdings = holdings
        self._quotes = quotes
        self._excursions = Excursions(portfolios, holdings, quotes)
        self._booked: dict[int, tuple[str, int, int, float]] = {}
        """The tick behind each instrument's value at the end of the last step."""

    def settle(self, view: View) -> Ints:
        """Before a revaluation: correct what rested on ticks now decided. Returns whose it was."""
        now = self._ticks()
        amended = self._excursions.settle(view, {one: t[2] for one, t in self._booked.items()})
        ended = {one: tick for one, tick in self._booked.items() if now.get(one) != tick}
        if not ended:
            return amended
        holdings, table = self._holdings, self._holdings.table
        factors = np.full(len(self._quotes.symbols), np.nan)
        for instrument, (kind, _, day, value) in ended.items():
            factors[instrument] = self._quotes.correction(view, instrument, kind, day, value)
            self._excursions.begin(view, instrument, (kind, day, value))
            del self._booked[instrument]
        rows = np.flatnonzero(~np.isnan(factors[table["instrument"]]))
        changes = factors[table["instrument"][rows]] - 1
        wrong = np.flatnonzero(changes)
        for row, change in zip(rows[wrong].tolist(), changes[wrong].tolist(), strict=True):
            value, weight, day = table["booked"][row].tolist()
            if value:
                owner, grown = int(table["owner"][row]), abs(value) * (abs(1 + change) - 1)
                record.amend(self._record, owner, day, value * change, weight * change)
                for later in record.days_since(self._record, owner, day + 1):
                    record.amend_opening(self._record, owner, later, grown)
        holdings.restate(factors)
        table["booked"][rows] = 0
        return np.append(amended, table["owner"][rows])

    def book(self, view: View, days: Ints) -> None:
        """After it, and before trades: note what each new jump was worth, and on which day."""
        self._excursions.follow(view, days)
        if new := [one for one in self._ticks() if one not in self._booked]:
            holdings = self._holdings
            places = np.flatnonzero(np.isin(holdings.instruments, new) & ~np.isnan(holdings.values))
            owners, values = holdings.owners[places], holdings.values[places]
            days, bases = record.booking(self._record, owners, days[owners])
            booked, rows = holdings.table["booked"], holdings.rows[places]
            booked["value"][rows], booked["day"][rows] = values, days
            booked["weight"][rows] = values / np.where(bases > 0, bases, np.inf)

    def review(self, gross: Floats) -> tuple[Floats, Flags]:
        """Last in a step: each portfolio's count of such holdings, and whether they hide it.

        A loss is shown. A gain is not, since it could end an alert.
        """
        self._booked = self._ticks()
        holdings, size = self._holdings, len(gross)
        if not (jumps := self._quotes.jumps):
            return np.zeros(size), np.zeros(size, np.bool_)
        places = np.flatnonzero(np.isin(holdings.instruments, list(jumps)))
        found = [jumps[one] for one in holdings.instruments[places].tolist()]
        owners, values = holdings.owners[places], np.nan_to_num(holdings.values[places])
        gains = values * [1 - 1 / one.factor if one.is_plausible else 1.0 for one in found]
        is_shown = np.array([one.is_plausible and not one.is_awaited for one in found], np.bool_)
        gain = np.bincount(owners, np.where(is_shown, gains, 0), size)
        unseen = np.bincount(owners, np.where(is_shown, 0, np.abs(gains)), size)
        counts = np.bincount(owners, minlength=size).astype(np.float64)
        return counts, np.maximum(gain, unseen) > _NEGLIGIBLE * gross

    def _ticks(self) -> dict[int, tuple[str, int, int, float]]:
        jumps = self._quotes.jumps.items()
        return {one: (j.kind, j.time, j.day, j.value) for one, j in jumps if j.is_plausible}

    def snapshot(self) -> Tree:
        ticks = [[self._quotes.symbols[one], *tick] for one, tick in self._booked.items()]
        return {"ticks": ticks, "excursions": self._excursions.snapshot()}

    def restore(self, snapshot: Tree) -> None:
        self._excursions.restore(snapshot["excursions"])
        for symbol, kind, time, day, value in snapshot["ticks"]:
            self._booked[int(self._quotes.add([symbol])[0])] = (kind, time, day, value)


def describe(jump: Jump) -> str:
    what = "price" if jump.kind == "prices" else "exchange rate"
    move = "" if math.isnan(jump.factor) else f" ({jump.factor - 1:+.0%})"
    return f"an unconfirmed {what} of {jump.value:g}{move}"
