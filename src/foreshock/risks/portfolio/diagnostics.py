"""The positions that are left out, or measured on an assumption: for notes and for diagnostics."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Flags, Ints
from foreshock.diagnostics import Diagnostic, Kind
from foreshock.feeds.cadence import TRADING_DAYS
from foreshock.feeds.status import STALE
from foreshock.monitors.view import View
from foreshock.risks.portfolio.holdings import LARGEST_VALUE
from foreshock.risks.portfolio.names import TABLE
from foreshock.risks.portfolio.proxies import FEWEST_RETURNS, MOST_UNMEASURED
from foreshock.risks.portfolio.simulation import Simulation
from foreshock.text import listed

_UNLESS_SMALL = f"Risk is unknown while such holdings pass {MOST_UNMEASURED:.0%} of gross exposure"


class _Gap(NamedTuple):
    kind: Kind
    positions: Flags
    cause: str
    fix: str


class Gaps:
    def __init__(self, simulation: Simulation) -> None:
        self.settings, self.holdings = simulation.settings, simulation.holdings
        self.record, self.quotes = self.holdings.portfolios, self.holdings.quotes
        self.history, self.stress_period = simulation.history, simulation.stress_period

    def notes(self, view: View, row: int, *, stressed: bool) -> Iterator[str]:
        """Of one portfolio."""
        if refused := self.record["refused"][row]:
            yield f"Positions left out: {refused:,}. {self._limits()}."
        places = self.holdings.places_in(row)
        for gap in self._find(view, places, stressed=stressed):
            if gap.positions.any():
                yield f"{gap.cause}: {self._symbols(places[gap.positions])}. {gap.fix}."

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        record, holdings = self.record, self.holdings
        for column, cause, fix in (
            (
                "refused",
                f"are past a limit, so the figures are unknown. {self._limits()}",
                "Raise `max_portfolios` or `max_positions`, restart, and publish them again",
            ),
            (
                "superseded",
                "were dated before a quantity already known",
                "If one is a correction, send it again with the present time",
            ),
        ):
            if count := record[column].sum():
                owners = listed(record.keys[record[column] > 0].tolist())
                yield Diagnostic("ignored", "positions", f"{count:,} in {owners} {cause}", fix)
        places = np.arange(len(holdings.rows))
        for gap in self._find(view, places, stressed=True):
            if gap.positions.any():
                owners = listed(record.keys[np.unique(holdings.owners[gap.positions])].tolist(), 3)
                cause = (
                    f"{gap.cause[0].lower()}{gap.cause[1:]}: {self._symbols(places[gap.positions])}"
                )
                yield Diagnostic(gap.kind, f"positions of {owners}", cause, gap.fix)
        yield from self._of_settings(view)

    def _of_settings(self, view: View) -> Iterator[Diagnostic]:
        settings = self.settings
        benchmark, fix = settings.benchmark_symbol, "Set `benchmark` to an index's symbol"
        has_benchmark = benchmark in view.prices.row_of
        if settings.benchmark is None and has_benchmark:
            yield Diagnostic("assumed", TABLE, f"the benchmark is taken to be {benchmark}", fix)
        elif settings.benchmark is None:
            cause = "no benchmark is named, so beta, treynor and the stressed figures are unknown"
            yield Diagnostic("missing_input", TABLE, cause, fix)
        if has_benchmark and not self.stress_period.is_known(view):
            cause = "it lacks a quarter of daily closes, so the stressed figures are unknown"
            yield Diagnostic(
                "missing_input", f"prices/{benchmark}", cause, "Send its daily history"
            )
        if settings.risk_free == 0:
            cause = "Sharpe, Sortino and Treynor ratios take the risk-free rate as 0"
            fix = "Set `risk_free` to percent a year, or to a series on rates"
            yield Diagnostic("assumed", TABLE, cause, fix)
        if settings.currency is None and self.holdings.table["currency"].any():
            cause = f"the desk's own currency is taken to be {settings.own_currency}"
            yield Diagnostic("assumed", TABLE, cause, "Set `currency` to its code")

    def _limits(self) -> str:
        return (
            f"The limits are {self.settings.max_portfolios:,} portfolios and "
            f"{self.settings.max_positions:,} positions"
        )

    def _symbols(self, places: Ints) -> str:
        return listed(
            self.quotes.symbols[np.unique(self.holdings.instruments[places])].tolist(), 10
        )

    def _find(self, view: View, places: Ints, *, stressed: bool) -> Iterator[_Gap]:
        held = self.holdings.instruments[places]
        is_valued = ~np.isnan(self.holdings.values[places])
        yield _Gap(
            "assumed",
            np.isin(held, list(self.quotes.jumps)),
            "Unconfirmed, since no second tick has borne out the jump in",
            "Check a second source. Until then a loss is shown, and other figures may be unknown",
        )
        yield from self._unvalued(view, places, ~is_valued)
        yield _Gap(
            "assumed",
            is_valued & (self.quotes.latest["status"][held] == STALE),
            "Valued at the last price, which is stale",
            "Restore the feed, or publish a fair price",
        )
        yield _Gap(
            "unjudged",
            self.quotes.latest["price"][held] < 0,
            "Risk is unknown at a negative price",
            "Judge the holding's risk by hand",
        )
        yield _Gap(
            "assumed",
            self.holdings.lacks_multiplier[places],
            "The multiplier is taken as 1, though another portfolio gives one, for",
            "State it with every position",
        )
        yield from self._unmeasured(places, is_valued)
        if stressed and self.stress_period.is_known(view):
            yield _Gap(
                "assumed",
                is_valued & self.history.is_proxied_in_stress[held],
                "In the stressed figures the benchmark, scaled to its volatility, stands in for",
                "Give its prices for the benchmark's worst quarter, if it has any",
            )

    def _unvalued(self, view: View, places: Ints, left: Flags) -> Iterator[_Gap]:
        """Each gets the first cause that applies."""
        if not left.any():
            return
        held, quotes = self.holdings.instruments[places], self.quotes
        faults = np.array([one.fault for one in quotes.quotations], object)[held]
        fixes = {one.fault: one.fix for one in quotes.quotations}
        closes = np.append(view.prices.closes[:, -1], np.nan)[quotes.price_rows[held]]
        causes = [
            (
                np.isnan(self.holdings.table["quantity"][self.holdings.rows[places]]),
                "The side is long and the quantity negative for",
                "Send the position again",
            ),
            *((faults == one, one, fixes[one]) for one in sorted(set(faults[left]) - {""})[:10]),
            (faults != "", "The currency is in doubt for", "Settle those above first"),
            (
                np.isnan(closes),
                "No price has arrived for",
                "Spell it as the price feed does, publish a price, or close it",
            ),
            (
                np.isnan(quotes.latest["price"][held]),
                "No positive exchange rate has arrived for",
                "Publish the `rate` of its currency on rates",
            ),
            (left, f"The value is above {LARGEST_VALUE:g} for", "Check the quantity and price"),
        ]
        for applies, cause, fix in causes:
            yield _Gap("unjudged", left & applies, cause, f"{fix}; until then figures are unknown")
            left = left & ~applies

    def _unmeasured(self, places: Ints, is_valued: Flags) -> Iterator[_Gap]:
        history, held = self.history, self.holdings.instruments[places]
        owners, starts = self.holdings.owners[places], history.starts[held]
        first = history.windows[owners, 0]
        is_slow = is_valued & history.is_slow[held]
        is_daily = is_valued & ~is_slow
        is_new = is_daily & (first >= 0) & (starts > history.windows[owners, -FEWEST_RETURNS])
        yield _Gap(
            "missing_input",
            is_slow,
            f"A day's risk needs about {TRADING_DAYS} prices a year, and far fewer come for",
            f"Send daily prices. {_UNLESS_SMALL}",
        )
        yield _Gap(
            "missing_input",
            is_new,
            f"Volatility needs {FEWEST_RETURNS} days of returns, and fewer are known for",
            f"Send its history. {_UNLESS_SMALL}",
        )
        yield _Gap(
            "assumed",
            is_daily & ~is_new & (first >= 0) & (starts > first),
            "The benchmark or the older holdings, scaled to its volatility, stand in for the "
            "missing history of",
            "Send that history, if there is any",
        )
        if (is_short := is_daily & (first < 0)).any():
            days = history.window
            known = (history.windows[np.unique(owners[is_short])] >= 0).sum(axis=1).min()
            yield _Gap(
                "missing_input",
                is_short,
                f"Risk is unknown until there are {days} days of returns, not {known}, for",
                "Send their history, or name a `benchmark` that has it",
            )
