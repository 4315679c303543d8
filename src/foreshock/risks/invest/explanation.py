"""A share's signal in an analyst's words: the evidence, the screens, and what is missing."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.monitors.base import Driver
from foreshock.monitors.view import View
from foreshock.risks.invest import norms
from foreshock.risks.invest.accounts import year_of
from foreshock.risks.invest.analyst import Analyst, Verdicts
from foreshock.risks.invest.ratios import EARNINGS_YEARS, Comparison, Figures
from foreshock.risks.invest.settings import InvestSettings
from foreshock.times import DAY, format_day

_OWN = {"roe": "roe", "equity": "equity", "debt_equity": "debt_equity"}
_MARKET = {
    "market_pe": "pe",
    "risk_free": "risk_free",
    "market_return": "market_return",
    "inflation": "inflation",
}
_SECTOR = {"sector_pe": "pe", "industry_debt_equity": "debt_equity"}


@dataclass(frozen=True)
class Assessment:
    """The whole chain of reasoning for some shares. Methods take an index into ``rows``."""

    analyst: Analyst
    settings: InvestSettings
    rows: Ints
    earnings: Floats
    figures: Figures
    comparisons: Mapping[str, Comparison]
    evidence: Mapping[str, Floats]
    screens: Mapping[str, Flags]
    verdicts: Verdicts

    def findings(self, index: int) -> dict[str, str]:
        """What each observed ratio says."""
        found = {}
        for name, shares in self.evidence.items():
            if not math.isnan(shares[index, 0]):
                ratio, (figure, yardstick) = self.analyst.ratios[name], self.comparisons[name]
                words = list(ratio.states.values())[shares[index].argmax()]
                found[name] = (
                    f"{words} ({ratio.figure} is {figure[index]:.3g}; "
                    f"{ratio.yardstick} is {yardstick[index]:.3g})"
                )
        return found

    def drivers(self, index: int) -> list[Driver]:
        """How much each ratio adds to the lead of Yes over No in expected utility."""
        findings = self.findings(index)
        cases = {name: one[[index] * (len(findings) + 1)] for name, one in self.evidence.items()}
        for case, name in enumerate(findings):
            cases[name][case] = np.nan
        *without, lead = np.diff(self.analyst.decide(cases).recommendation.utility).ravel()
        effects = np.nan_to_num(lead - np.nan_to_num(without))
        drivers = [
            Driver(f"{self.analyst.ratios[name].factor}: {name}", float(effect), words)
            for (name, words), effect in zip(findings.items(), effects, strict=True)
        ]
        return sorted(drivers, key=lambda driver: -abs(driver.effect))

    def objections(self, index: int) -> list[str]:
        """The screens that drop the share."""
        figures = self.figures
        words = {
            "earnings": f"it made no profit (earnings per share {figures.earnings[index]:g})",
            "equity": "its equity is negative",
            "beta": f"its beta of {figures.beta[index]:.3g} is above the limit of "
            f"{self.settings.beta_limit:g}",
        }
        return [f"Screened out: {words[name]}." for name in words if self.screens[name][index]]

    def gaps(self, view: View, symbol: str, index: int) -> Iterator[str]:
        """Each input that is missing or was set aside, and what follows from that."""
        figures, sector = self.figures, self.settings.sector_of(symbol)
        if symbol not in view.prices.row_of:
            yield f"No price has arrived for {symbol}; is the symbol spelt as in the price feed?"
        elif math.isnan(figures.price[index]):
            yield "Its accounts are stale, or its price is stale, unconfirmed or not positive."
        elif math.isnan(figures.historic_pe[index]):
            yield f"Its usual P/E needs {norms.FEWEST_MONTHS} months of prices and net profits."
        yield from self._earnings_gaps(view, symbol, index)
        yield from self._beta_gaps(view, symbol, index)
        if sector is None:
            yield "It is in none of the desk's `sectors`, so it is not compared with its peers."
        for entity, fields in ((symbol, _OWN), (sector, _SECTOR), (self.settings.market, _MARKET)):
            lacking = [
                one for name, one in fields.items() if np.isnan(getattr(figures, name)[index])
            ]
            if entity and lacking:
                yield f"{entity} has published no recent {', '.join(lacking)}."

    def _earnings_gaps(self, view: View, symbol: str, index: int) -> Iterator[str]:
        earnings = self.earnings[index]
        periods = view.indicators.periods(symbol, "eps")
        if odd := [period for period, figure in periods.items() if not year_of(figure)]:
            yield (
                f"Its eps for {max(odd)} is set aside: the period must be a year, such as 2024, "
                "and the figure no estimate."
            )
        if np.isnan(earnings[-1]):
            yield f"{symbol} has published no recent eps."
        elif np.isnan(earnings).any():
            yield f"Growth and forward P/E need eps for {EARNINGS_YEARS} years in a row."
        elif earnings.min() <= 0 < earnings.max():
            years = ", ".join(f"{one:g}" for one in earnings)
            yield f"Its earnings change sign ({years}), so growth and forward P/E are undefined."

    def _beta_gaps(self, view: View, symbol: str, index: int) -> Iterator[str]:
        beta, latest = self.figures.beta[index], view.indicators.latest(symbol, "beta")
        if latest is not None and latest.value == 0:
            yield (
                f"Its beta of 0 from {format_day(latest.time // DAY)} is taken for missing"
                + ("." if math.isnan(beta) else f"; the one before, {beta:.3g}, stands.")
            )
        if math.isnan(beta):
            yield "It has no recent beta, so it can neither pass the beta screen nor fail it."
