"""The pages that a replay sent, judged against the shocks that its prices and rates had."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreshock.analysis.tapes import Span, Tape, baseline_level
from foreshock.arrays import Ints
from foreshock.desk.rules import Rule
from foreshock.engine import Alert
from foreshock.risks.shock import MarketShock, Shock

ALL_PAGES = "all pages"
BUDGETED_RULES = {(kind.name, rule.name) for kind in (Shock, MarketShock) for rule in kind.rules}
"""Their monitors choose which alerts page, so a threshold is not how to set them."""
_WITHIN_THE_DAY = ["by half way", "share over"]


class Outcome(NamedTuple):
    tape: Tape
    shock: Span
    first_page: Alert | None
    share_over: float


@dataclass(frozen=True)
class ShockTest:
    """Of the series that tick within the day, or of those that do not."""

    tapes: Sequence[Tape]
    rules: pd.DataFrame
    """All pages together and then each rule's, each followed by its baseline."""
    outcomes: Sequence[Outcome]

    @property
    def is_intraday(self) -> bool:
        return self.tapes[0].is_intraday

    @property
    def shocks(self) -> pd.DataFrame:
        """In time order. ``move`` is a fraction, or a difference for a yield."""
        table = pd.DataFrame(map(_describe, self.outcomes))
        return table if self.is_intraday or table.empty else table.drop(columns="share over")


class Pages:
    """The pages on the risk route, by the series that they tell of."""

    def __init__(self, alerts: Iterable[Alert], series: set[str]) -> None:
        self.alerts = [
            alert
            for alert in alerts
            if alert.is_page
            and alert.route == "risk"
            and (alert.key in series or alert.scope == "market")
        ]
        self._series = series
        self._own: dict[str | None, list[Alert]] = defaultdict(list)
        for alert in self.alerts:
            self._own[alert.key if alert.key in series else None].append(alert)

    def of_rule(self, rule: Rule) -> Pages:
        own = (one for one in self.alerts if (one.monitor, one.rule) == (rule.monitor, rule.name))
        return Pages(own, self._series)

    def count(self, tapes: Sequence[Tape]) -> int:
        """Those of one key in one bar are one. A page for the whole market is one in all."""
        count, shared = 0, set[int]()
        for tape in tapes:
            bars = tape.bars_of(_times(self._own[tape.key]))
            count += len(np.unique(bars[bars >= 0]))
            bars = tape.bars_of(_times(self._own[None]))
            shared |= {self._own[None][place].time for place in np.flatnonzero(bars >= 0)}
        return count + len(shared)

    def outcomes(self, tape: Tape) -> Iterator[Outcome]:
        alerts = sorted([*self._own[tape.key], *self._own[None]], key=lambda alert: alert.time)
        alerts = list(compress(alerts, tape.could_tell(_times(alerts))))
        bars = tape.bars_of(_times(alerts))
        for shock in tape.shocks:
            if (place := tape.first_page(shock, bars)) is None:
                yield Outcome(tape, shock, None, 1.0)
            else:
                yield Outcome(tape, shock, alerts[place], tape.share_over(shock, bars[place]))


def judge_shocks(tapes: Sequence[Tape], pages: Pages, rules: Sequence[Rule]) -> ShockTest:
    """``tapes`` are all intraday or all daily. A daily close is too late for a shock to be warned
    of, so there only the rules that are meant to report one get rows of their own.
    """
    rows = []
    for rule in rules:
        own, is_budgeted = pages.of_rule(rule), (rule.monitor, rule.name) in BUDGETED_RULES
        is_broad = any(alert.scope == "market" for alert in own.alerts)
        watched = [tape for tape in tapes if is_broad or _watches(rule, tape)]
        if (is_budgeted or tapes[0].is_intraday) and own.count(watched):
            rows += beside_baseline(f"{rule.monitor}: {rule.name}", watched, own)
    together = beside_baseline(ALL_PAGES, tapes, pages)
    if not rows or rows[0] | {"rule": ALL_PAGES} != together[0] or rows[2:]:
        rows = together + rows
    outcomes = [outcome for tape in tapes for outcome in pages.outcomes(tape)]
    outcomes.sort(key=lambda one: one.tape.times[one.shock.crossing])
    return ShockTest(tapes, as_table(rows, tapes), outcomes)


def beside_baseline(name: str, tapes: Sequence[Tape], pages: Pages) -> list[dict[str, Any]]:
    count = pages.count(tapes)
    shares = [
        None if one.first_page is None else one.share_over
        for tape in tapes
        for one in pages.outcomes(tape)
    ]
    level, plain_count, plain_shares = baseline_level(tapes, count), 0, []
    for tape in tapes:
        bars = tape.baseline_bars(level)
        plain_count += len(bars)
        for shock in tape.shocks:
            place = tape.first_page(shock, bars)
            plain_shares.append(None if place is None else tape.share_over(shock, bars[place]))
    plain = f"fixed {level:g} sigmas" if plain_count else "fixed sigmas, never reached"
    return [_row(name, tapes, count, shares), _row(plain, tapes, plain_count, plain_shares)]


def as_table(rows: Sequence[dict[str, Any]], tapes: Sequence[Tape]) -> pd.DataFrame:
    return pd.DataFrame(rows).drop(columns=[] if tapes[0].is_intraday else _WITHIN_THE_DAY)


def _row(
    name: str, tapes: Sequence[Tape], pages: int, shares: Sequence[float | None]
) -> dict[str, Any]:
    over = pd.Series([1.0 if share is None else share for share in shares], dtype=float)
    # Within the day, a page at the very end of a shock is no better than none.
    paged = over < 1 if tapes[0].is_intraday else pd.Series([one is not None for one in shares])
    return {
        "rule": name,
        "keys": len(tapes),
        "pages": pages,
        "an instrument-year": pages / sum(tape.years for tape in tapes),
        "shocks": len(shares),
        "paged": paged.mean(),
        "by half way": (over <= 1 / 2).mean(),
        "share over": over.mean(),
    }


def _describe(outcome: Outcome) -> dict[str, Any]:
    tape, shock, page, share = outcome
    size = tape.size(shock)
    return {
        "key": tape.key,
        "start": pd.Timestamp(tape.times[shock.start], unit="ms"),
        "end": pd.Timestamp(tape.times[shock.end], unit="ms"),
        "move": np.expm1(size) if tape.is_relative else size,
        "sigmas": abs(size) / tape.sigmas[shock.crossing],
        "first page": pd.Timestamp(page.time, unit="ms") if page else pd.NaT,
        "by": page.rule if page else None,
        "share over": share,
    }


def _watches(rule: Rule, tape: Tape) -> bool:
    return rule.watches(tape.key) and tape.asset_class in (rule.classes or [tape.asset_class])


def _times(alerts: Sequence[Alert]) -> Ints:
    return np.array([alert.time for alert in alerts], np.int64)
