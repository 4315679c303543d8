"""From shares' figures to verdicts, and in an analyst's words the evidence and what is missing."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.monitors.base import Driver
from foreshock.monitors.view import View
from foreshock.risks.invest import norms
from foreshock.risks.invest.accounts import year_of
from foreshock.risks.invest.analyst import Analyst
from foreshock.risks.invest.ratios import EARNINGS_YEARS, Comparison, compare, failed_screens
from foreshock.risks.invest.universe import PUBLISHED_FIGURES, Universe
from foreshock.risks.portfolio.stress_period import stress_probability
from foreshock.times import DAY, format_day


class Assessment:
    """The whole chain of reasoning for some shares. Methods take an index into ``rows``."""

    # Ratios of extreme figures overflow. They are then far from their yardsticks, or unobserved.
    @np.errstate(all="ignore")
    def __init__(
        self, view: View, analyst: Analyst, universe: Universe, rows: Ints, *, remember: bool
    ) -> None:
        self.view, self.analyst, self.universe, self.rows = view, analyst, universe, rows
        settings, ones = universe.settings, np.ones(len(rows))
        self.figures = universe.figures(view, rows, remember=remember)
        comparisons = self.comparisons = compare(self.figures)
        comparisons["forecast"] = Comparison(universe.current(view, "forecast", rows), ones)
        if settings.systematic_risk:
            comparisons["systematic_risk"] = Comparison(self.figures.beta, ones)
        if settings.stress_monitor:
            stress = stress_probability(view, settings.stress_monitor) * ones
            comparisons["market_stress"] = Comparison(stress, settings.stress_threshold * ones)
        self.evidence = analyst.evidence(comparisons)
        self.screens = failed_screens(self.figures, settings.beta_limit)
        self.verdicts = analyst.decide(self.evidence)

    @cached_property
    @np.errstate(all="ignore")
    def _earnings(self) -> Floats:
        return self.universe.earnings(self.view, self.rows)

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
            f"{self.universe.settings.beta_limit:g}",
        }
        return [f"Screened out: {words[name]}." for name in words if self.screens[name][index]]

    def gaps(self, symbol: str, index: int) -> Iterator[str]:
        """Each input that is missing or was set aside, and what follows from that."""
        figures, sector = self.figures, self.universe.sectors(self.rows[[index]])[0]
        if symbol not in self.view.prices.row_of:
            yield f"No price has arrived for {symbol}; is the symbol spelt as in the price feed?"
        elif math.isnan(figures.price[index]):
            yield "Its accounts are stale, or its price is stale, unconfirmed or not positive."
        elif math.isnan(figures.historic_pe[index]):
            yield f"Its usual P/E needs {norms.FEWEST_MONTHS} months of prices and net profits."
        yield from self._earnings_gaps(symbol, index)
        yield from self._beta_gaps(symbol, index)
        if not sector:
            yield "It is in none of the desk's `sectors`, so it is not compared with its peers."
        entities = symbol, sector, self.universe.settings.market
        for entity, fields in zip(entities, PUBLISHED_FIGURES.values(), strict=True):
            unknown = (name for name in fields if np.isnan(getattr(figures, name)[index]))
            lacking = [fields[name] for name in unknown if name != "beta"]
            if entity and lacking:
                yield f"{entity} has published no recent {', '.join(lacking)}."

    def _earnings_gaps(self, symbol: str, index: int) -> Iterator[str]:
        earnings = self._earnings[index]
        periods = self.view.indicators.periods(symbol, "eps")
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

    def _beta_gaps(self, symbol: str, index: int) -> Iterator[str]:
        beta, latest = self.figures.beta[index], self.view.indicators.latest(symbol, "beta")
        if latest is not None and latest.value == 0:
            yield (
                f"Its beta of 0 from {format_day(latest.time // DAY)} is taken for missing"
                + ("." if math.isnan(beta) else f"; the one before, {beta:.3g}, stands.")
            )
        if math.isnan(beta):
            yield "It has no recent beta, so it can neither pass the beta screen nor fail it."
