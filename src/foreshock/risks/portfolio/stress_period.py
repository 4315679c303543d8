"""The most turbulent quarter that the benchmark has had, and what every series did in it.

It outlives the window of bars, and covers series that nobody holds, since they may be bought later.
"""

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.bars import NO_BAR, REWRITTEN, Days
from foreshock.feeds.cadence import TRADING_DAYS
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.series import Series
from foreshock.kernels import in_place_kernel, kernel
from foreshock.monitors import Input
from foreshock.monitors.view import View
from foreshock.risks.portfolio.proxy_returns import loadings, stand_in
from foreshock.risks.portfolio.quotes import UNHEARD, Quotes
from foreshock.risks.portfolio.value_at_risk import CRISIS_DAYS
from foreshock.table import Column, Table


class Crisis:
    """``days`` are the quarter's closes, from the one before it, or empty until there is one.

    ``returns`` has a row for each instrument, in the desk's currency. ``changed`` marks the rows
    that have been written since their reader reset it.
    """

    def __init__(self, benchmark: str, quotes: Quotes) -> None:
        self.days: Days = np.empty(0, np.int32)
        self.returns: Floats = np.zeros((0, CRISIS_DAYS))
        self.changed: Flags = np.zeros(0, np.bool_)
        self.is_proxied: Flags = np.zeros(0, np.bool_)
        self._benchmark = Input("prices", benchmark)
        self._quotes = quotes
        self._tables = {
            kind: Table(returns=Column(np.float32(np.nan), (CRISIS_DAYS,))) for kind in TICK_FIELDS
        }

    def is_known(self, view: View) -> bool:
        row, kept = view.row(self._benchmark), self._tables["prices"]["returns"]
        return row is not None and row < len(kept) and not np.isnan(kept[row]).any()

    def remember(self, view: View) -> None:
        """Closed bars alone count. A quarter is read again, for corrections, while it has bars."""
        row, prices = view.row(self._benchmark), view.prices
        if row is None or not prices.marks[row] & REWRITTEN:
            return
        start, turbulence = _worst_quarter(prices.returns[row, :-1])
        if start < 0 or prices.bars_per_year(np.array([row]))[0] < TRADING_DAYS:
            return
        if self.is_known(view) and self.days[0] < prices.days[row, 0]:
            kept = self._tables["prices"]["returns"][row].astype(np.float64)
            if _turbulence(kept) >= turbulence:
                return
        days = prices.days[row, start - 1 : start + CRISIS_DAYS].copy()
        for kind, table in self._tables.items():
            series = view.series(kind)
            table.follow(series.keys)
            if not np.array_equal(days, self.days):
                table["returns"][:] = np.nan
            _capture(series.closes, series.days, days, table["returns"])
        self.days = days

    def refresh(self, view: View, instruments: Ints) -> None:
        """Work out these instruments' rows again."""
        routes = self._quotes.routes
        if more := len(routes) - len(self.returns):
            self.returns = np.pad(self.returns, ((0, more), (0, 0)))
            self.changed, self.is_proxied = (
                np.pad(flags, (0, more)) for flags in (self.changed, self.is_proxied)
            )
        if not len(instruments) or not self.is_known(view):
            return
        routes = routes[instruments]
        heard = (routes["price"] != UNHEARD) & (routes["rate"] != UNHEARD)
        instruments, routes = instruments[heard], routes[heard]
        seeds = self._quotes.seeds[instruments]
        returns, is_proxied = self._of_series(view, view.prices, routes["price"], seeds)
        if (converts := routes["rate"] >= 0).any():
            rows = routes["rate"][converts]
            moves, lacks_rate = self._of_series(view, view.rates, rows, seeds[converts] + 1)
            powers = np.where(routes["inverted"][converts, None], -1, 1)
            with np.errstate(all="ignore"):
                returns[converts] = (1 + returns[converts]) * (1 + moves) ** powers - 1
            is_proxied[converts] |= lacks_rate
        self.returns[instruments], self.is_proxied[instruments] = returns, is_proxied
        self.changed[instruments] = True

    def _of_series(
        self, view: View, series: Series, rows: Ints, seeds: Ints
    ) -> tuple[Floats, Flags]:
        prices, benchmark = view.prices, view.prices.row_of[self._benchmark.key or ""]
        return _with_stand_ins(
            rows.copy(),
            seeds,
            self._tables[series.kind]["returns"],
            (series.returns, series.days),
            self._tables["prices"]["returns"][benchmark].astype(np.float64),
            (prices.closes[benchmark, :-1], prices.returns[benchmark, :-1]),
            prices.days[benchmark, :-1],
        )

    def snapshot(self) -> Tree:
        tables = {kind: table.snapshot() for kind, table in self._tables.items()}
        return tables | {"days": self.days}

    def restore(self, snapshot: Tree) -> None:
        self.days = snapshot["days"]
        for kind, table in self._tables.items():
            table.restore(snapshot[kind])


@in_place_kernel
def _turbulence(returns: Floats) -> float:
    """Their mean square, in which no one day counts for more than a total loss."""
    total = 0.0
    for change in returns:
        total += 1.0 if abs(change) > 1 else change * change
    return total / len(returns)


@in_place_kernel
def _worst_quarter(returns: Floats) -> tuple[int, float]:
    start, worst = -1, -1.0
    for first in range(1, len(returns) - CRISIS_DAYS + 1):
        turbulence = _turbulence(returns[first : first + CRISIS_DAYS])
        if turbulence > worst:
            start, worst = first, turbulence
    return start, worst


@in_place_kernel
def _capture(closes: Floats, days: Days, wanted: Days, kept: NDArray[np.float32]) -> None:
    for row in range(len(kept)):
        _returns_between(closes[row], days[row], wanted, kept[row])


@in_place_kernel
def _returns_between(
    closes: Floats, days: Days, wanted: Days, returns: Floats | NDArray[np.float32]
) -> None:
    """From each wanted day to the next. Those outside the bars are left as they are."""
    bar, previous = max(np.searchsorted(days, wanted[0], side="right") - 1, 0), np.nan
    for place in range(len(wanted)):
        if wanted[place] > days[-1]:
            break
        while bar + 1 < len(days) and days[bar + 1] <= wanted[place]:
            bar += 1
        close = closes[bar] if NO_BAR < days[bar] <= wanted[place] else np.nan
        if previous > 0 and abs(close / previous) < 1e30:
            returns[place - 1] = close / previous - 1
        previous = close


@kernel
def _with_stand_ins(
    rows: Ints,
    seeds: Ints,
    kept: NDArray[np.float32],
    bars: tuple[Floats, Days],
    market: Floats,
    market_bars: tuple[Floats, Floats],
    market_days: Days,
) -> tuple[Floats, Flags]:
    """A series that was not there follows the benchmark as it has in its latest closed bars."""
    returns, is_proxied = np.full((len(rows), CRISIS_DAYS), np.nan), np.zeros(len(rows), np.bool_)
    variance, lately = np.nanmean(market_bars[1][-CRISIS_DAYS:] ** 2), np.empty(CRISIS_DAYS)
    for index, row in enumerate(rows):
        own = returns[index]
        for day in range(CRISIS_DAYS):
            if row < len(kept):
                own[day] = kept[row, day]
            is_proxied[index] |= np.isnan(own[day])
        if is_proxied[index]:
            lately[:] = np.nan
            days = bars[1][row, -CRISIS_DAYS - 2 : -1]
            _returns_between(market_bars[0], market_days, days, lately)
            beta, residual = loadings(bars[0][row, -CRISIS_DAYS - 1 : -1], lately, variance)
            for day in range(CRISIS_DAYS):
                if np.isnan(own[day]):
                    own[day] = max(stand_in(market, day, beta, residual, seeds[index]), -0.99)
    return returns, is_proxied
