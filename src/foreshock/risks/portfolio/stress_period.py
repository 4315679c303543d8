"""The most turbulent quarter that the benchmark has had, and what every series did in it.

It outlives the window of bars, and covers series that nobody holds, since they may be bought later.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.bars import NO_BAR, REWRITTEN, Days
from foreshock.feeds.cadence import TRADING_DAYS
from foreshock.feeds.events import TICK_FIELDS
from foreshock.kernels import in_place_kernel, kernel
from foreshock.monitors import Input
from foreshock.monitors.evidence import leading_row
from foreshock.monitors.retired import Retired
from foreshock.monitors.view import View
from foreshock.risks.portfolio.proxies import loadings, proxy_return
from foreshock.risks.portfolio.quotes import NOT_NEEDED, UNHEARD, Quotes, close_in_force, converted
from foreshock.risks.portfolio.return_history import ReturnHistory
from foreshock.risks.portfolio.settings import DEFAULT_STRESS_MONITOR
from foreshock.risks.portfolio.value_at_risk import STRESS_DAYS
from foreshock.table import Column, Table


class _Market(NamedTuple):
    """The benchmark in the stress period, and in its latest closed bars."""

    stressed: Floats
    closes: Floats
    days: Days
    returns: Floats


def stress_probability(view: View, monitor: str, home: str = "SP500") -> float:
    """`market_stress` of the index ``home``, or else the highest. NaN if none is known."""
    board = view.scores.get(monitor)
    if board is None or "probability" not in board.metrics or not len(board.table):
        return np.nan
    scores, home = board.column("probability"), home if monitor == DEFAULT_STRESS_MONITOR else ""
    return float(scores[leading_row(board.table.keys, scores, home)])


class StressPeriod:
    """``days`` are the quarter's closes, from the one before it, or empty until there is one."""

    def __init__(self, benchmark: str) -> None:
        self.days: Days = np.empty(0, np.int32)
        self._benchmark = Input("prices", benchmark)
        self._tables = {
            kind: Table(returns=Column(np.float32(np.nan), (STRESS_DAYS,))) for kind in TICK_FIELDS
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
        days = prices.days[row, start - 1 : start + STRESS_DAYS].copy()
        for kind, table in self._tables.items():
            series = view.series(kind)
            table.follow(series.keys)
            if not np.array_equal(days, self.days):
                table["returns"][:] = np.nan
            _capture(series.closes, series.days, days, kind == "rates", table["returns"])
        self.days = days

    def write(self, view: View, instruments: Ints, quotes: Quotes, history: ReturnHistory) -> None:
        """These instruments' returns in the desk's currency, into the history's last columns."""
        if not len(instruments) or not self.is_known(view):
            return
        prices, row = view.prices, view.row(self._benchmark)
        market = _Market(
            self._tables["prices"]["returns"][row].astype(np.float64),
            prices.closes[row, :-1],
            prices.days[row, :-1],
            prices.returns[row, :-1][-STRESS_DAYS:],
        )
        legs = tuple(
            (self._tables[one.kind]["returns"], one.returns, one.days)
            for one in (prices, view.rates)
        )
        written = history.returns, history.is_proxied_in_stress
        _write(instruments, quotes.routes, quotes.seeds, legs, market, *written)
        history.changed[instruments] = True

    def forget(self, retired: Retired) -> None:
        for table in self._tables.values():
            table.drop(retired.names)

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
    for first in range(1, len(returns) - STRESS_DAYS + 1):
        turbulence = _turbulence(returns[first : first + STRESS_DAYS])
        if turbulence > worst:
            start, worst = first, turbulence
    return start, worst


@in_place_kernel
def _capture(
    closes: Floats, days: Days, wanted: Days, is_rate: bool, kept: NDArray[np.float32]
) -> None:
    for row in range(len(kept)):
        _returns_between(closes[row], days[row], wanted, is_rate, kept[row])


@in_place_kernel
def _returns_between(
    closes: Floats, days: Days, wanted: Days, is_rate: bool, returns: Floats | NDArray[np.float32]
) -> None:
    """From each wanted day to the next. Those outside the bars are left as they are."""
    bar, previous = max(np.searchsorted(days, wanted[0], side="right") - 1, 0), np.nan
    for place in range(len(wanted)):
        if wanted[place] > days[-1]:
            break
        while bar + 1 < len(days) and days[bar + 1] <= wanted[place]:
            bar += 1
        has_bar = NO_BAR < days[bar] <= wanted[place]
        close = close_in_force(closes, bar, is_rate) if has_bar else np.nan
        if previous > 0 and abs(close / previous) < 1e30:
            returns[place - 1] = close / previous - 1
        previous = close


@kernel
def _write(
    instruments: Ints,
    routes: NDArray[Any],
    seeds: Ints,
    legs: Any,
    market: _Market,
    returns: Floats,
    is_proxied: Flags,
) -> None:
    (prices, rates), moves = legs, np.empty(STRESS_DAYS)
    for instrument in instruments:
        route, seed, own = routes[instrument], seeds[instrument], returns[instrument, -STRESS_DAYS:]
        if route.price == UNHEARD or route.rate == UNHEARD:
            continue
        is_proxied[instrument] = _recall(prices, route.price, seed, market, own)
        if route.rate != NOT_NEEDED:
            is_proxied[instrument] |= _recall(rates, route.rate, seed + 1, market, moves)
            for day in range(STRESS_DAYS):
                own[day] = converted(own[day], moves[day], route.inverted)


@kernel
def _recall(leg: Any, row: int, seed: int, market: _Market, own: Floats) -> bool:
    """True for a series that was not there. It follows the benchmark as it has lately."""
    kept, returns, days = leg
    is_proxied = False
    for day in range(STRESS_DAYS):
        own[day] = kept[row, day] if row < len(kept) else np.nan
        is_proxied |= np.isnan(own[day])
    if is_proxied:
        lately, own_days = np.full(STRESS_DAYS, np.nan), days[row, -STRESS_DAYS - 2 : -1]
        _returns_between(market.closes, market.days, own_days, False, lately)
        variance = np.nanmean(market.returns**2)
        beta, residual = loadings(returns[row, -STRESS_DAYS - 1 : -1], lately, variance)
        for day in range(STRESS_DAYS):
            if np.isnan(own[day]):
                own[day] = max(proxy_return(market.stressed, day, beta, residual, seed), -0.99)
    return is_proxied
