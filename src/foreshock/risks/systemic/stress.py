"""One index of stress across all the markets that a desk receives."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats
from foreshock.desk.rules import Severity
from foreshock.feeds.asset_classes import DAILY_VOLATILITIES
from foreshock.feeds.series import Series
from foreshock.monitors import (
    CLOSED,
    LIVE,
    STALE,
    WARMING,
    Column,
    Diagnostic,
    Driver,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Retired,
    Rule,
    Runbook,
    Section,
    Table,
    View,
)
from foreshock.risks.systemic import parts, signals
from foreshock.risks.systemic.parts import PARTS
from foreshock.text import counted, listed

KEY = "system"
RULE = "SystemicStressHigh"
_WORSENS_BY = 2


class SystemicStress(Monitor["SystemicStress.Settings"]):
    """Stress across equities, volatility, credit, rates, currencies and commodities, in one index.

    Each series is scaled on its own past. It needs an index, a volatility index, a credit spread or
    ten shares, with three months of history.
    """

    class Settings(Section, frozen=True):
        spreads: tuple[str, ...] = ()
        """Names or patterns of credit and funding spreads, besides the well-known ones."""
        ignore: tuple[str, ...] = ()
        """Names or patterns of prices and rates to leave out."""

    name = "systemic_stress"
    scope = "market"
    may_skip_steps = True
    inputs = (Input("prices", optional=True), Input("rates", optional=True))
    outputs = (
        Output("index", "Mean stress of the markets, in standard deviations. Zero is usual"),
        Output("coverage", "Share of the six markets, by weight, that it can see now", "fraction"),
        *(Output(part, f"The part of the index that is due to {part}") for part in PARTS),
    )
    rules = (
        Rule(
            name=RULE,
            metric="index",
            above=0.75,
            clear=0.5,
            summary="Markets are under stress",
            runbook=Runbook(
                what_happened="Taken together, the markets that the desk receives are far more "
                "stressed than is usual for them.",
                why_it_matters="This is a present fact, and no forecast. Such spells last weeks or "
                "months, with larger moves and thinner liquidity. It pages again, as critical, "
                "each time the index doubles.",
                how_to_investigate="The drivers add up to the index, and each names its market's "
                "most stressed series. The notes say how much of the market it can see.",
                what_to_do="Review limits, margin and funding for the whole book, and the holdings "
                "that stand to lose most in a crash.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.prices = Table(state=Column(signals.NEW_KEY))
        self.rates = Table(state=Column(signals.NEW_KEY))
        self.parts = Table(memory=Column(np.zeros((), parts.MEMORY)))
        self.parts.add(PARTS)
        self.paged = Table(index=Column(0.0))
        self.paged.add([KEY])

    def step(self, view: View) -> Reading | None:
        is_running = bool(len(view.scores[view.name_of(self)].table))
        has_new_keys = [self._place_keys(*pair, view.afresh) for pair in self._streams(view)]
        if not (is_running or (any(has_new_keys) and parts.has_core(self._sums(view)["keys"]))):
            return None
        for series, table in self._streams(view):
            rows = series.changed if is_running else np.arange(len(series))
            if len(rows):
                signals.update(table["state"], series.closes, series.days, rows, series.marks)
        sums, memory = self._sums(view), self.parts["memory"]
        values = parts.combine(*parts.by_part(sums, memory, view.day), memory, not view.is_quiet)
        if parts.has_core(sums["heard"]):
            return Reading([KEY], values[None], LIVE if sums["live"].any() else CLOSED)
        is_young = parts.has_core(sums["keys"]) and not parts.has_core(sums["ready"])
        status = WARMING if is_young and sums["heard_weight"].any() else STALE
        return Reading([KEY], np.full((1, len(values)), np.nan), status)

    def triage(
        self, view: View, rule: Rule, fired: Sequence[str], firing: Sequence[str]
    ) -> Mapping[str, Severity]:
        if rule.name != RULE or rule.severity == "info" or (rule.above or 0) <= 0:
            return {}
        index = view.scores[view.name_of(self)].value(KEY, rule.metric)
        if not (fired or index >= _WORSENS_BY * self.paged["index"][0]):
            return {}
        stage = math.floor(math.log(max(index / rule.level, 1), _WORSENS_BY))
        self.paged["index"][0] = rule.level * _WORSENS_BY**stage
        return {KEY: "critical" if stage else rule.severity}

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        board = view.scores[view.name_of(self)]
        if math.isnan(index := board.value(KEY, "index")):
            return Explanation(
                notes=[
                    "It needs an index, a volatility index, a credit spread or ten shares, with "
                    f"{parts.LEAST_DAYS} days of history and a feed that is not silent."
                ]
            )
        drivers, times, silent = [], {}, self._silent_parts(view)
        for number, part in enumerate(PARTS):
            if not math.isnan(effect := board.value(KEY, part)):
                detail = "silent, and held"
                if part not in silent and (worst := self._most_stressed(view, number)):
                    stress, series, row, count = worst
                    detail = f"{series.keys[row]}'s stress is {stress:+.1f}"
                    detail += f", the highest of {count:,}" if count > 1 else ""
                    times[f"{series.kind}/{series.keys[row]}"] = int(series.times(row))
                drivers.append(Driver(part, effect, detail))
        drivers.sort(key=lambda driver: -driver.effect)
        notes = [f"It sees {board.value(KEY, 'coverage'):.0%} of the markets, by weight."]
        if absent := [part for part in PARTS if math.isnan(board.value(KEY, part))]:
            notes.append(f"The desk has no series for {', '.join(absent)}.")
        headline = f"the index is {index:.2f}, where 0 is usual; "
        headline += f"{'most of all in' if drivers[1:] else 'it sees only'} {drivers[0].name}"
        return Explanation(
            drivers,
            times,
            notes=notes,
            caveat=f"{listed(silent)} silent" if silent else "",
            headline=headline if metric == "index" else "",
        )

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        if not len(view.scores[view.name_of(self)].table):
            return
        if silent := self._silent_parts(view):
            yield Diagnostic(
                "assumed",
                f"monitors.{view.name_of(self)}",
                f"{counted(len(silent), 'market')} fell silent ({listed(silent)}), and may raise "
                "the index but not lower it",
                "Restore the feed",
            )

    def forget(self, view: View, retired: Retired) -> None:
        """A key that ends is one that fell silent, so its market must not fall by its leaving."""
        memory = self.parts["memory"]
        stress, before, _ = parts.by_part(self._sums(view), memory, view.day)
        for table in (self.prices, self.rates):
            rows = [table.row_of[key] for key in retired.names if key in table.row_of]
            table["state"]["group"][rows] = signals.UNUSED
        sums = self._sums(view)
        has_shrunk = parts.by_part(sums, memory, view.day)[1] < before
        remaining = parts.by_part(sums, np.zeros_like(memory), view.day)[1]
        memory["retired_stress"][has_shrunk] = stress[has_shrunk]
        memory["retired_presence"][has_shrunk] = (before - remaining)[has_shrunk]
        memory["retired_day"][has_shrunk] = view.day
        for table in (self.prices, self.rates):
            table.drop(retired.names)

    def _streams(self, view: View) -> tuple[tuple[Series, Table], ...]:
        return (view.prices, self.prices), (view.rates, self.rates)

    def _place_keys(self, series: Series, table: Table, afresh: bool) -> bool:
        """Give each new key its market. One that the desk file moves starts its history again."""
        new = table.follow(series.keys)
        rows = range(0 if afresh else new.start, new.stop)
        for row in rows:
            named = {"spreads": self.settings.spreads, "ignore": self.settings.ignore}
            states, place = table["state"], parts.place_of(series, row, named)
            if (states["group"][row], states["reading"][row]) != place:
                states[row] = signals.NEW_KEY
                states["group"][row], states["reading"][row] = place
            states["daily_volatility"][row] = DAILY_VOLATILITIES[series.asset_classes[row]]
        return bool(rows)

    def _sums(self, view: View) -> NDArray[Any]:
        sums = np.zeros(len(parts.GROUPS), parts.SUMS)
        for series, table in self._streams(view):
            parts.add_up(sums, table["state"], series.status)
        return sums

    def _silent_parts(self, view: View) -> list[str]:
        _, presence, heard = parts.by_part(self._sums(view), self.parts["memory"], view.day)
        return [PARTS[part] for part in np.flatnonzero((presence > 0) & (heard == 0))]

    def _most_stressed(self, view: View, part: int) -> tuple[float, Series, int, int] | None:
        """Its stress, stream and row, and among how many keys."""
        groups = [part, parts.SHARES] if part == parts.EQUITIES else [part]
        found, count = [], 0
        for series, table in self._streams(view):
            states = table["state"]
            is_heard = series.status[: len(states)] != STALE
            if len(rows := np.flatnonzero(np.isin(states["group"], groups) & is_heard)):
                stress: Floats = states["stress"][rows]
                found.append((float(stress.max()), series, int(rows[stress.argmax()])))
                count += len(rows)
        return (*max(found, key=lambda one: one[0]), count) if found else None
