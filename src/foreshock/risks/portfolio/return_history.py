"""What each instrument held today returned on each recent day, in the desk's currency.

Instruments trade on different days, so their returns are laid on one grid of days. A portfolio's
window is the latest days on which any of its holdings traded. All of this is derived from the
bars, and gives the same figures whenever it is rebuilt, so none of it is stored.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.bars import NO_BAR, REWRITTEN, Days
from foreshock.feeds.cadence import TRADING_DAYS
from foreshock.kernels import in_place_kernel, kernel
from foreshock.monitors.view import View
from foreshock.risks.portfolio.holdings import Holdings
from foreshock.risks.portfolio.profits import aligned_zeros
from foreshock.risks.portfolio.proxies import Grid
from foreshock.risks.portfolio.quotes import (
    BENCHMARK,
    NOT_NEEDED,
    UNHEARD,
    Jump,
    close_in_force,
    converted,
)
from foreshock.risks.portfolio.value_at_risk import STRESS_DAYS

NO_BENCHMARK = -1
_ABSENT = -1

Bars = tuple[Floats, Floats, Days]
"""Closes, returns and days."""


class ReturnHistory:
    """``returns`` has a row per instrument and a column for each of ``days``, oldest first.

    Its last columns are left for the stress period, so that one pass over positions sums both.
    Before ``starts``, an instrument has no history. ``is_slow`` marks those with weekly or rarer
    bars, and ``irregular`` the portfolios that hold either kind. ``changed`` marks the rows that
    have been written since their reader reset it.
    """

    def __init__(self, holdings: Holdings) -> None:
        self._holdings, self._quotes = holdings, holdings.quotes
        self.window = holdings.quotes.settings.window_days
        self._held: Ints = np.empty(0, np.int64)
        self.windows: Ints = np.empty((0, self.window), np.int64)
        self.returns: Floats = np.zeros((0, 0))
        self._traded: Flags = np.zeros((0, 0), np.bool_)
        self._has_windows = False
        self._built_for: int | None = None
        """The version of the quotes, while the grid has the right instruments."""

    def rearrange(self) -> None:
        """After positions have opened or closed."""
        wanted = np.append(self._holdings.instruments, BENCHMARK)
        held = np.flatnonzero(np.bincount(wanted))
        if not np.array_equal(held, self._held):
            self._built_for = None
        self._held, self._has_windows = held, False

    def forget(self) -> None:
        """After keys have retired. The benchmark may be one, if nothing is held."""
        self._built_for = None

    def refresh(self, view: View) -> Ints:
        """Returns the instruments whose closed days may have changed: all, with the benchmark's."""
        quotes, holdings = self._quotes, self._holdings
        marks = quotes.latest["marks"][self._held]
        rewritten = self._held[marks & REWRITTEN != 0]
        is_built = self._built_for == quotes.version
        if not (is_built and self._fill(view, self._held[marks != 0], whole=False)):
            self._build(view)
            rewritten = self._held
        if len(rewritten) or not self._has_windows:
            self._note_cadence(view, rewritten)
            is_daily = quotes.price_rows[BENCHMARK] >= 0 and not self.is_slow[BENCHMARK]
            market = BENCHMARK if is_daily else NO_BENCHMARK
            self.grid = Grid(self.returns, self.starts, self.is_slow, quotes.seeds, market)
            self.windows, self.irregular = _windows(
                holdings.bounds, holdings.instruments, self._traded, self.grid, self.window
            )
            self._has_windows = True
        return self._held if len(rewritten) and BENCHMARK in rewritten else rewritten

    def _note_cadence(self, view: View, instruments: Ints) -> None:
        self.is_slow[instruments] = False
        for series, leg in ((view.prices, "price"), (view.rates, "rate")):
            rows = self._quotes.routes[leg][instruments]
            if (heard := rows >= 0).any():
                self.is_slow[instruments[heard]] |= series.bars_per_year(rows[heard]) < TRADING_DAYS

    def _jumps(self) -> list[tuple[int, Jump]]:
        jumps = self._quotes.jumps
        held = np.intersect1d(self._held, list(jumps)).astype(np.int64).tolist() if jumps else ()
        return [
            (one, jumps[one])
            for one in held
            if jumps[one].is_plausible
            and jumps[one].day >= self._first_day
            and not np.isnan(self._quotes.latest["price"][one])
        ]

    def _build(self, view: View) -> None:
        routes = self._quotes.routes[self._held]
        # Twice the window leaves room for weekends and holidays.
        span = 2 * self.window
        latest = self._quotes.latest["day"][self._held].max(initial=NO_BAR)
        self._first_day = int(latest) - span + 1
        seen = np.zeros(span, np.bool_)
        for series, rows in ((view.prices, routes["price"]), (view.rates, routes["rate"])):
            rows = np.flatnonzero(np.bincount(rows[rows >= 0]))
            _mark_days(series.days, rows, self.window, self._first_day, seen)
        for _, jump in self._jumps():
            seen[jump.day - self._first_day] = True
        self.days: Ints = self._first_day + np.flatnonzero(seen)
        self._columns = np.where(seen, np.cumsum(seen) - 1, _ABSENT)
        shape = (len(self._quotes.routes), len(self.days))
        if shape != self._traded.shape:
            self.returns = aligned_zeros(shape[0], shape[1] + STRESS_DAYS)
            self._traded = np.zeros(shape, np.bool_)
        self.starts = np.full(shape[0], shape[1])
        self.is_slow, self.changed = np.zeros(shape[0], np.bool_), np.ones(shape[0], np.bool_)
        self.is_proxied_in_stress = np.zeros(shape[0], np.bool_)
        self._fill(view, self._held, whole=True)
        self._built_for = self._quotes.version

    def _fill(self, view: View, instruments: Ints, *, whole: bool) -> bool:
        fits = _fill(
            instruments,
            whole,
            self._quotes.routes,
            self._quotes.latest,
            (view.prices.closes, view.prices.returns, view.prices.days),
            (view.rates.closes, view.rates.returns, view.rates.days),
            self.window,
            self._first_day,
            self._columns,
            self.returns,
            self._traded,
            self.starts,
        )
        self.changed[instruments] = True
        # An instrument with a jump is written afresh in every step, so this is added only once.
        for instrument, jump in self._jumps() if fits else ():
            place = jump.day - self._first_day
            if place >= len(self._columns) or (column := self._columns[place]) == _ABSENT:
                return False
            own = self.returns[instrument]
            own[column] = (1 + float(own[column])) * jump.factor - 1
            self._traded[instrument, column] = True
            self.starts[instrument] = min(self.starts[instrument], column)
        return fits


@in_place_kernel
def _mark_days(days: Days, rows: Ints, window: int, first_day: int, seen: Flags) -> None:
    for row in rows:
        own = days[row, -window:]
        for bar in range(len(own)):
            # Unsigned, a day before the first is far past the last.
            place = np.uint64(own[bar] - first_day)
            if place < np.uint64(len(seen)):
                seen[place] = True


@in_place_kernel
def _fill(
    instruments: Ints,
    whole: bool,
    routes: NDArray[Any],
    quotes: NDArray[Any],
    prices: Bars,
    rates: Bars,
    window: int,
    first_day: int,
    columns: Ints,
    returns: Floats,
    traded: Flags,
    starts: Ints,
) -> bool:
    """Write returns, of every bar or only of open ones. False if a day has no column."""
    for instrument in instruments:
        route = routes[instrument]
        if route.price == UNHEARD or route.rate == UNHEARD:
            continue
        converts = route.rate != NOT_NEEDED
        since = prices[2][route.price, -1]
        if converts:
            since = min(since, rates[2][route.rate, -1])
        every_bar = whole or quotes[instrument].marks & REWRITTEN != 0 or since < first_day
        since = first_day if every_bar else since
        first_column = 0 if every_bar else columns[since - first_day]
        own, own_traded = returns[instrument][: traded.shape[1]], traded[instrument]
        _blank(own[first_column:], own_traded[first_column:])

        start = 0
        for leg in range(1 + converts):
            series, row = (rates, route.rate) if leg else (prices, route.price)
            closes, changes, days = series[0][row], series[1][row], series[2][row]
            earliest = len(own)
            for back in range(1, window + 1):
                # Unsigned indices spare a test for a negative one, a large part of this loop.
                bar = np.uint64(len(days) - back)
                if days[bar] < since:
                    break
                place = np.uint64(days[bar] - first_day)
                if place >= np.uint64(len(columns)) or columns[place] == _ABSENT:
                    return False
                change = changes[bar]
                if np.isnan(change) or (leg and closes[bar] <= 0):
                    close = close_in_force(closes, -back, leg == 1)
                    previous = close_in_force(closes, -back - 1, leg == 1)
                    if np.isnan(previous):
                        break
                    change = (close - previous) / abs(previous) if previous else 0.0
                earliest = columns[place]
                column = np.uint64(earliest)
                if leg:
                    change = converted(own[column], change, route.inverted)
                own[column], own_traded[column] = change, True
            start = max(start, earliest)
        if every_bar:
            starts[instrument] = start
        if first_column < starts[instrument]:
            unknown = slice(first_column, starts[instrument])
            _blank(own[unknown], own_traded[unknown])
    return True


@in_place_kernel
def _blank(returns: Floats, traded: Flags) -> None:
    for column in range(len(returns)):
        returns[column], traded[column] = 0.0, False


@kernel
def _windows(
    bounds: Ints, instruments: Ints, traded: Flags, grid: Grid, window: int
) -> tuple[Ints, Flags]:
    """Each portfolio's columns, padded on the left with -1 if its history is too short."""
    windows = np.full((len(bounds) - 1, window), _ABSENT)
    irregular = np.zeros(len(windows), np.bool_)
    starts, is_slow, market = grid.starts, grid.is_slow, grid.market
    for owner in range(len(windows)):
        held = instruments[bounds[owner] : bounds[owner + 1]]
        youngest, holds_slow = 0, False
        for instrument in held:
            youngest = max(youngest, starts[np.uint64(instrument)])
            holds_slow |= is_slow[np.uint64(instrument)]
        place = window
        for column in range(traded.shape[1] - 1, -1, -1):
            if place == 0:
                break
            stands_in = column < youngest and market >= 0 and traded[market, column]
            if stands_in or _any_traded(traded, held, column):
                place -= 1
                windows[owner, place] = column
        irregular[owner] = holds_slow or youngest > windows[owner, 0]
    return windows, irregular


@in_place_kernel
def _any_traded(traded: Flags, instruments: Ints, column: int) -> bool:
    for instrument in instruments:  # noqa: SIM110 - numba compiles no generator here
        if traded[instrument, column]:
            return True
    return False
