"""Names in the monitor's settings that match nothing on the desk."""

from collections.abc import Collection, Iterator

import numpy as np

from foreshock.arrays import Flags
from foreshock.desk import suggest
from foreshock.diagnostics import Diagnostic
from foreshock.feeds.series import Series
from foreshock.monitors import Input
from foreshock.monitors.view import View
from foreshock.risks.portfolio.holdings import Holdings
from foreshock.risks.portfolio.settings import DEFAULT_STRESS_MONITOR, matches_any
from foreshock.text import listed

TABLE = "monitors.portfolio"


def spelling_fix(name: str, keys: Collection[str], otherwise: str) -> str:
    return f"Correct the name, or {otherwise}" + (f": {suggest(name, keys)}" if keys else "")


class Names:
    """``void`` marks the scenarios whose losses are unknown for that reason."""

    def __init__(self, holdings: Holdings) -> None:
        self._holdings, self._quotes = holdings, holdings.quotes
        settings = self._settings = holdings.quotes.settings
        self.void: Flags = np.zeros(len(settings.scenarios), np.bool_)
        self._unmatched = {name for one in settings.scenarios.values() for name in one.prices}
        self._unmatched |= {name for one in settings.currencies.values() for name in one.symbols}
        self._held = np.empty(0, np.int64)
        self._seen = (0, 0, 0)

    def refresh(self, view: View) -> None:
        seen = len(view.prices), len(self._holdings.table), self._quotes.version
        if seen == self._seen:
            return
        new, self._seen = view.prices.keys[self._seen[0] :], seen
        self._unmatched = {name for name in self._unmatched if not matches_any(name, new)}
        self._held = np.flatnonzero(np.bincount(self._holdings.table["instrument"]))
        scenarios = self._settings.scenarios.values()
        self.void = ~self._quotes.shocks[self._held].any(axis=0) & (len(self._held) > 0)
        self.void |= [not self._unmatched.isdisjoint(one.prices) for one in scenarios]

    def of_scenario(self, view: View, name: str) -> Iterator[Diagnostic]:
        scenarios, subject = self._settings.scenarios, f"{TABLE}.scenarios.{name}"
        symbols, held = scenarios[name].prices, set(self._quotes.symbols[self._held])
        if strange := [symbol for symbol in symbols if symbol in self._unmatched]:
            cause = (
                f"the scenario moves {listed(strange)}, for which no price has arrived, "
                f"so {name}_loss is unknown"
            )
            fix = spelling_fix(strange[0], view.prices.row_of, "take it out of the scenario")
            yield Diagnostic("unmatched", subject, cause, fix)
            return
        fix = 'A shock is not passed on to other prices: name the holdings, or "*" for all'
        if self.void[list(scenarios).index(name)]:
            cause = f"the scenario moves nothing that a portfolio holds, so {name}_loss is unknown"
            yield Diagnostic("unmatched", subject, cause, fix)
        elif idle := [symbol for symbol in symbols if held and not matches_any(symbol, held)]:
            cause = f"no portfolio holds {listed(idle)}, so that shock adds no loss"
            yield Diagnostic("ignored", subject, cause, fix)

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        settings = self._settings
        for name in settings.scenarios:
            yield from self.of_scenario(view, name)
        named = [
            ("benchmark", view.prices, settings.benchmark, "beta and the stressed figures are"),
            ("risk_free", view.rates, settings.risk_free, "sharpe, sortino and treynor are"),
        ]
        for code, currency in settings.currencies.items():
            setting = f"currencies.{code}"
            named.append((setting, view.rates, currency.rate, f"holdings in {code} are"))
            if strange := [name for name in currency.symbols if name in self._unmatched]:
                cause = (
                    f"no price matches {listed(strange)}, so holdings in {code} may be taken "
                    "as in the desk's own currency"
                )
                fix = spelling_fix(strange[0], view.prices.row_of, "take it out of `symbols`")
                yield Diagnostic("unmatched", f"{TABLE}.{setting}", cause, fix)
        for setting, series, key, figures in named:
            if isinstance(key, str) and view.row(Input(series.kind, key)) is None:
                cause = f"no {key} has arrived on {series.kind}, so {figures} unknown"
                yield Diagnostic("unmatched", f"{TABLE}.{setting}", cause, _fix(view, series, key))
        board = view.scores.get(monitor := settings.stress_monitor)
        if monitor != DEFAULT_STRESS_MONITOR and not (board and "probability" in board.metrics):
            cause = f"no running monitor named {monitor} gives a probability"
            fix = spelling_fix(monitor, view.scores.keys() - {monitor}, "remove the setting")
            yield Diagnostic("unmatched", f"{TABLE}.stress_monitor", cause, fix)


def _fix(view: View, series: Series, key: str) -> str:
    other = view.rates if series is view.prices else view.prices
    if key in other.row_of:
        return f"It is on {other.kind}; send it on {series.kind}"
    return spelling_fix(key, series.row_of, "publish it")
