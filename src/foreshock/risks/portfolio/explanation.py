"""The positions behind a portfolio's figure, and why a figure is unknown."""

from collections.abc import Iterator

import numpy as np

from foreshock.arrays import Flags, Floats
from foreshock.feeds.status import STALE
from foreshock.monitors import Driver, Explanation, Input
from foreshock.monitors.view import View
from foreshock.risks.portfolio.performance import Performance
from foreshock.risks.portfolio.simulation import Simulation
from foreshock.risks.portfolio.track_record import FEWEST_DAYS, ratios
from foreshock.risks.portfolio.value_at_risk import MEASURES, STRESSED
from foreshock.text import listed
from foreshock.times import format_day

_BY_RISK = ("var_share", "volatility", "exceptions", "kupiec", "christoffersen", "traffic_light")
_DIVISORS = {
    **dict.fromkeys(("beta", "treynor"), "no move of the benchmark is known on those days"),
    "sharpe": "the returns do not vary",
    "sortino": "no return fell short of the risk-free rate",
}


class Breakdown:
    """One portfolio's open positions: ``instruments`` and their ``values``."""

    def __init__(self, view: View, simulation: Simulation, row: int) -> None:
        self.view, self.simulation, self.row = view, simulation, row
        holdings = simulation.holdings
        self.settings, self.quotes = simulation.settings, holdings.quotes
        self.record = holdings.portfolios
        places = holdings.places_in(row)
        self.instruments, self.values = holdings.instruments[places], holdings.values[places]

    def explain(self, metric: str, notes: list[str]) -> Explanation:
        """Every position, the one that does most harm first."""
        with np.errstate(all="ignore"):
            effects = self._effects(metric)
        harm = -effects if metric in ("profit", "return") else effects
        order = np.argsort(-(np.abs(harm) if metric == "value" else harm), kind="stable")
        if metric.endswith("_positions"):
            order = order[effects[order] > 0]
        drivers = [
            Driver(self._symbol(index), float(effects[index]), self._describe(index))
            for index in order.tolist()
        ]
        notes = [*notes, *self._metric_notes(metric)]
        return Explanation(drivers, self._oldest_price(), notes=notes, caveat=self._caveat(metric))

    def _caveat(self, metric: str) -> str:
        jumps = [one for one, jump in self.quotes.jumps.items() if jump.is_plausible]
        symbols = self.quotes.symbols[self.instruments[np.isin(self.instruments, jumps)]].tolist()
        if not symbols or metric.endswith("_positions"):
            return ""
        return f"unconfirmed: rests on a jump in {listed(symbols, 3)}"

    def _effects(self, metric: str) -> Floats:
        values, gross = self.values, np.abs(self.values).sum()
        if metric == "refused_positions":
            return np.zeros(len(values))
        if metric == "unpriced_positions":
            return np.isnan(values).astype(np.float64)
        if metric == "stale_positions":
            return self._is_stale().astype(np.float64)
        if metric == "unconfirmed_positions":
            return np.isin(self.instruments, list(self.quotes.jumps)).astype(np.float64)
        if metric in (*MEASURES, *STRESSED):
            return self.simulation.contributions(self.view, self.row, metric)
        if metric in _BY_RISK:
            parts = self.simulation.contributions(self.view, self.row, "var")
            return parts / (gross if metric == "var_share" else 1)
        if metric in ("profit", "return", "var_exceeded"):
            profits = self._profits_since("previous_day")
            opening = np.abs(values - profits).sum()
            return {"profit": profits, "return": profits / opening}.get(metric, -profits)
        if metric == "drawdown":
            profits = self._profits_since("peak_day")
            return -profits / np.abs(values - profits).sum()
        if (name := metric.removesuffix("_loss")) in self.settings.scenarios:
            scenario = list(self.settings.scenarios).index(name)
            return -values * self.quotes.shocks[self.instruments, scenario]
        shares = np.abs(values) / gross
        sizes = {"value": values, "gross_exposure": np.abs(values), "concentration": shares**2}
        return sizes.get(metric, shares)

    def _profits_since(self, close: str) -> Floats:
        """What today's quantities have made since a close, or as far back as the window goes."""
        history, day = self.simulation.history, self.record["account"][close][self.row]
        growth = 1 + history.returns[np.ix_(self.instruments, history.days > day)]
        return self.values * (1 - 1 / growth.prod(axis=1))

    def _is_stale(self) -> Flags:
        return self.quotes.latest["status"][self.instruments] == STALE

    def _symbol(self, index: int) -> str:
        return self.quotes.symbols[self.instruments[index]]

    def _describe(self, index: int) -> str:
        value = self.values[index]
        if np.isnan(value):
            return "not valued"
        words = f"{'short' if value < 0 else 'long'} {abs(value):,.0f}"
        if jump := self.quotes.jumps.get(self.instruments[index]):
            return f"{words}, {'at' if jump.is_plausible else 'not at'} {jump}"
        if self.quotes.latest["status"][self.instruments[index]] != STALE:
            return words
        symbol = Input("prices", self._symbol(index))
        if self.view.status(symbol) != STALE:
            return f"{words}, at a stale {self.quotes.quotations[self.instruments[index]].rate}"
        day = self.view.prices.days[self.quotes.price_rows[self.instruments[index]], -1]
        return f"{words}, at a stale price from {format_day(day)}"

    def _oldest_price(self) -> dict[str, int]:
        rows = self.quotes.price_rows[self.instruments[~np.isnan(self.values)]]
        if not len(rows):
            return {}
        oldest = rows[self.view.prices.times(rows).argmin()]
        return {f"prices/{self.view.prices.keys[oldest]}": int(self.view.prices.times(oldest))}

    def _metric_notes(self, metric: str) -> Iterator[str]:
        settings, view, period = self.settings, self.view, self.simulation.stress_period
        if metric in ("beta", "treynor", *STRESSED):
            if settings.benchmark_symbol in view.prices.row_of:
                yield f"The benchmark is {settings.benchmark_symbol}."
            elif settings.benchmark is None:
                yield "This figure needs a `benchmark` in the desk file."
            else:
                yield f"No price has arrived for the benchmark {settings.benchmark}."
        if metric in STRESSED and period.is_known(view):
            first, last = (format_day(int(period.days[place])) for place in (1, -1))
            yield f"The benchmark's worst quarter so far is {first} to {last}."
            stress = self.simulation.stress(view)
            chance = "unknown" if np.isnan(stress) else f"{stress:.1%}"
            yield f"The probability from {settings.stress_monitor} is {chance}."
        if metric in Performance._fields:
            yield from self._ratio_notes(metric)

    def _ratio_notes(self, metric: str) -> Iterator[str]:
        rate, found = self.settings.risk_free, ratios(self.record, self.row)
        lacks_rate = isinstance(rate, str) and self.view.row(Input("rates", rate)) is None
        if found is None:
            yield f"This figure needs {FEWEST_DAYS} days of the portfolio's own returns."
        elif lacks_rate and metric not in ("volatility", "beta"):
            yield f"No value has arrived for the risk-free rate {rate}."
        elif metric == "treynor" and found.beta <= 0:
            yield f"Treynor's ratio needs a positive beta, and it is {found.beta:.3g}."
        elif np.isnan(getattr(found, metric)) and metric in _DIVISORS:
            yield f"It is undefined, because {_DIVISORS[metric]}."
