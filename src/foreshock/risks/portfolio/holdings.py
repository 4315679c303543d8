"""Who holds what, and what it is worth in the desk's currency."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.bars import NO_BAR
from foreshock.feeds.events import Position
from foreshock.feeds.status import CLOSED, LIVE, STALE
from foreshock.kernels import in_place_kernel
from foreshock.monitors.view import View
from foreshock.risks.portfolio.quotes import Quotes
from foreshock.risks.portfolio.settings import PortfolioSettings
from foreshock.risks.portfolio.track_record import amend_closing, new_record
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER

LARGEST_VALUE = 1e150
"""A position that is worth more is not valued, so that sums of squares stay finite."""
_NEGLIGIBLE = 0.001
"""Of gross exposure."""
TOTALS = np.dtype(
    [
        *((name, "f8") for name in ("profit", "net", "gross", "squares", "largest", "stale_gross")),
        ("carried", "f8"),  # the gross exposure of the positions that were there before
        *((name, "i8") for name in ("positions", "unpriced", "stale", "negative", "day")),
        ("status", "i1"),
        ("moved", "?"),
    ],
    align=True,
)
"""A portfolio's sums. Those of money cover the positions that have a price."""


def key_of(position: Position) -> str:
    return json.dumps((position.portfolio, position.symbol))


class Holdings:
    """``rows``, ``owners``, ``instruments`` and ``values`` list the open positions, by portfolio.

    Each portfolio's run from its entry in ``bounds`` to the next.
    """

    def __init__(self, settings: PortfolioSettings) -> None:
        self.table = Table(
            owner=Column(0),
            instrument=Column(0),
            quantity=Column(0.0),
            time=Column(NEVER),
            value=Column(np.nan),
            multiplier=Column(np.nan),
            currency=Column(np.array(b"", "S5")),
        )
        self.portfolios = new_record()
        self.quotes = Quotes(settings)
        self.arrange()

    def arrange(self) -> None:
        rows = np.flatnonzero(self.table["quantity"])
        owners, instruments = self.table["owner"][rows], self.table["instrument"][rows]
        order = np.argsort(owners * len(self.quotes.symbols) + instruments, kind="stable")
        self.rows: Ints = rows[order]
        self.instruments: Ints = instruments[order]
        self.owners: Ints = owners[order]
        self.bounds: Ints = np.searchsorted(self.owners, np.arange(len(self.portfolios) + 1))
        self._gather()

    def _gather(self) -> None:
        self.values: Floats = self.table["value"][self.rows]
        stated = self.table["multiplier"]
        multipliers, with_one = stated[self.rows], self.table["instrument"][np.abs(stated - 1) > 0]
        self.lacks_multiplier: Flags = np.isnan(multipliers) & np.isin(self.instruments, with_one)
        """Where none is stated, though another position in the instrument states one."""
        multipliers[np.isnan(multipliers)] = 1.0
        self._quantities: Floats = self.table["quantity"][self.rows] * multipliers

    def places_in(self, portfolio: int) -> Ints:
        return np.arange(*self.bounds[portfolio : portfolio + 2])

    def places_of(self, instruments: Collection[int]) -> Ints:
        return np.flatnonzero(np.isin(self.instruments, list(instruments)))

    def unconfirmed(self, gross: Floats) -> tuple[Floats, Flags]:
        """Each portfolio's count of holdings that rest on a jump, and if they hide its figures.

        They are valued at it, so that a crash is booked on its own day. A loss is shown. A gain is
        not, since it could end an alert.
        """
        size, jumps = len(gross), self.quotes.jumps
        if not jumps:
            return np.zeros(size), np.zeros(size, np.bool_)
        places = self.places_of(jumps)
        found = [jumps[one] for one in self.instruments[places].tolist()]
        owners, values = self.owners[places], np.nan_to_num(self.values[places])
        gains = values * [1 - 1 / one.factor if one.is_plausible else 1.0 for one in found]
        is_shown = np.array([one.is_plausible and not one.is_awaited for one in found], np.bool_)
        gain = np.bincount(owners, np.where(is_shown, gains, 0), size)
        unseen = np.bincount(owners, np.where(is_shown, 0, np.abs(gains)), size)
        counts = np.bincount(owners, minlength=size).astype(np.float64)
        return counts, np.maximum(gain, unseen) > _NEGLIGIBLE * gross

    def restate(self, factors: Floats) -> None:
        """Scale each instrument's values, unless its factor is NaN, so that no profit is made."""
        places = np.flatnonzero(~np.isnan(factors[self.instruments]))
        before = self.values[places]
        self.values[places] = before * factors[self.instruments[places]]
        grown = np.nan_to_num(np.abs(self.values[places]) - np.abs(before))
        amend_closing(self.portfolios, self.owners[places], grown)

    def snapshot(self) -> Tree:
        self.table["value"][self.rows] = self.values
        return self.table.snapshot()

    def restore(self, snapshot: Tree) -> None:
        self.table.restore(snapshot)
        self._link(np.arange(len(self.table)), [*map(json.loads, self.table.keys)])
        self._state_currencies(self.table["instrument"])
        self.arrange()

    def _link(self, rows: Ints, pairs: Sequence[Sequence[str]]) -> None:
        self.table["owner"][rows] = self.portfolios.add([owner for owner, _ in pairs])
        self.table["instrument"][rows] = self.quotes.add([symbol for _, symbol in pairs])

    def _state_currencies(self, instruments: Ints) -> None:
        """A price has one currency, so what one portfolio says of it holds for all."""
        table = self.table
        wanted = np.zeros(len(self.quotes.symbols), np.bool_)
        wanted[instruments] = True
        rows = np.flatnonzero(wanted[table["instrument"]])
        rows = rows[table["currency"][rows] != b""]
        codes: dict[int, set[str]] = {}
        # What closed positions said counts only while no open one says anything.
        for group in (rows[table["quantity"][rows] == 0], rows[table["quantity"][rows] != 0]):
            stated: dict[int, set[str]] = {}
            pairs = table["instrument"][group].tolist(), table["currency"][group].tolist()
            for instrument, code in zip(*pairs, strict=True):
                stated.setdefault(instrument, set()).add(code.decode())
            codes |= stated
        for instrument, found in codes.items():
            self.quotes.state_currencies(instrument, found)

    def trade(self, positions: Sequence[Position]) -> bool:
        """Take new quantities, unless later ones are known. True if any opened or closed."""
        self.table["value"][self.rows] = self.values
        rows = self.table.add([*map(key_of, positions)])
        self._link(rows, [(one.portfolio, one.symbol) for one in positions])
        quantities, times = self.table["quantity"], self.table["time"]
        was_open = quantities[rows] != 0
        for row, position in zip(rows.tolist(), positions, strict=True):
            if position.time >= times[row]:
                quantities[row], times[row] = position.signed_quantity, position.time
                if position.multiplier:
                    self.table["multiplier"][row] = position.multiplier
                if position.currency:
                    self.table["currency"][row] = position.currency.strip()
            elif position.signed_quantity != quantities[row]:
                self.portfolios["superseded"][self.table["owner"][row]] += 1
        self._state_currencies(self.table["instrument"][rows])
        # With no earlier value to compare with, the change in size is not taken for a profit.
        self.table["value"][rows] = np.nan
        opened_or_closed = (was_open != (quantities[rows] != 0)).any()
        if opened_or_closed or len(self.bounds) <= len(self.portfolios):
            self.arrange()
            return True
        self._gather()
        return False

    def revalue(self, view: View) -> tuple[NDArray[Any], Floats]:
        """Mark to market. Each portfolio's ``TOTALS``, and its loss in each scenario."""
        quotes = self.quotes
        totals = np.zeros(len(self.portfolios), TOTALS)
        losses = np.zeros((len(totals), quotes.shocks.shape[1]))
        _revalue(
            self.bounds,
            self.instruments,
            self._shares(view),
            self.values,
            quotes.latest,
            quotes.shocks,
            totals,
            losses,
        )
        return totals, losses

    def _shares(self, view: View) -> Floats:
        """Each open quantity in the shares of the latest price, whatever split lies between."""
        shares = self._quantities
        if len(splitting := view.prices.splitting):
            shares = shares.copy()
            price_rows = self.quotes.price_rows[self.instruments]
            for index in np.flatnonzero(np.isin(price_rows, splitting)):
                stated_on = self.table["time"][self.rows[index]] // DAY
                shares[index] *= view.prices.shares_now(price_rows[index], stated_on)
        return shares


@in_place_kernel
def _revalue(
    bounds: Ints,
    instruments: Ints,
    shares: Floats,
    values: Floats,
    quotes: NDArray[Any],
    shocks: Floats,
    totals: NDArray[Any],
    losses: Floats,
) -> None:
    for owner in range(len(totals)):
        span = slice(bounds[owner], bounds[owner + 1])
        held, sizes, worth = instruments[span], shares[span], values[span]
        profit = net = gross = squares = largest = stale_gross = carried = 0.0
        unpriced = stale = negative = marks = 0
        day, status = NO_BAR, CLOSED
        for place in range(len(held)):
            quote = quotes[np.uint64(held[place])]
            before, value = worth[place], sizes[place] * quote.price
            worth[place] = value
            marks |= quote.marks
            if not abs(value) <= LARGEST_VALUE:
                worth[place] = np.nan
                unpriced += 1
                status = LIVE
                continue
            if not np.isnan(before):
                profit += value - before
                carried += abs(value)
            net += value
            gross += abs(value)
            squares += value * value
            largest = max(largest, abs(value))
            negative += quote.price < 0
            day, status = max(day, quote.day), min(status, quote.status)
            if quote.status == STALE:
                stale += 1
                stale_gross += abs(value)
        total = totals[owner]
        total.profit, total.net, total.gross, total.squares = profit, net, gross, squares
        total.largest, total.stale_gross, total.positions = largest, stale_gross, len(held)
        total.unpriced, total.stale, total.negative = unpriced, stale, negative
        total.day, total.status, total.moved, total.carried = day, status, marks != 0, carried
        for scenario in range(shocks.shape[1]):
            loss = 0.0
            for place in range(len(held)):
                loss -= worth[place] * shocks[np.uint64(held[place]), scenario]
            losses[owner, scenario] = loss
