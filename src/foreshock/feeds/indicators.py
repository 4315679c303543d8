"""Slow figures as they are known now: each period's latest publication."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.feeds.calendar_dates import day_number
from foreshock.feeds.events import Indicator
from foreshock.times import NEVER

MAX_PERIODS = 1000
"""Kept for each entity and series. Beyond it, the longest known period is forgotten."""
_FISCAL_YEAR = re.compile(r"^fy ?(?=\d{4})")
_HALF = re.compile(r"(?<![a-z])[hs]([12])\b")
_CLOCK = re.compile(r"[t ](?=\d\d?:)")


class Indicators:
    """
    >>> known = Indicators()
    >>> known.advance([Indicator("GBR", "growth", "2024Q1", 100, 1.0)])
    >>> known.advance([Indicator("GBR", "growth", "2024Q1", 200, -0.5)])
    >>> known.latest("GBR", "growth").value, len(known.periods("GBR", "growth"))
    (-0.5, 1)
    """

    def __init__(self, max_entities: int = 100_000) -> None:
        self.refused = 0
        """Figures left out because their entities were past the limit."""
        self._max_entities = max_entities
        self.changed: list[Indicator] = []
        """This step's publications and revisions, less repeats and those already superseded."""
        self.entities: dict[str, dict[str, dict[str, Indicator]]] = {}
        """By entity, series and period."""

    def periods(self, entity: str, series: str) -> Mapping[str, Indicator]:
        return self.entities.get(entity, {}).get(series, {})

    def latest(self, entity: str, series: str) -> Indicator | None:
        """The figure for the period that ends last. Of two that end together, the newer."""
        figures = self.periods(entity, series).values()
        return max(figures, key=lambda one: (_rank(one.period), one.time, one.period), default=None)

    def advance(self, publications: Iterable[Indicator]) -> None:
        ordered = sorted(
            publications, key=lambda one: (one.time, one.entity, one.series, one.period)
        )
        self.changed = [figure for figure in ordered if self._learn(figure)]

    def drop(self, entities: Collection[str]) -> None:
        self.changed = [figure for figure in self.changed if figure.entity not in entities]
        for entity in entities:
            if self.entities.pop(entity, None):
                self.refused = 0

    def _learn(self, figure: Indicator) -> bool:
        if figure.entity not in self.entities and len(self.entities) >= self._max_entities:
            self.refused += 1
            return False
        periods = self.entities.setdefault(figure.entity, {}).setdefault(figure.series, {})
        known = periods.get(figure.period)
        if known is not None and (figure.time < known.time or figure == known):
            return False
        periods[figure.period] = figure
        if len(periods) > MAX_PERIODS:
            del periods[next(iter(periods))]
        return True

    def snapshot(self) -> Tree:
        figures = np.frombuffer(msgspec.msgpack.encode(self.entities), np.uint8)
        return {"figures": figures, "refused": self.refused}

    def restore(self, snapshot: Tree) -> None:
        self.entities = msgspec.msgpack.decode(
            snapshot["figures"].tobytes(), type=dict[str, dict[str, dict[str, Indicator]]]
        )
        self.refused = snapshot["refused"] if len(self.entities) >= self._max_entities else 0


@lru_cache(maxsize=2**16)
def _rank(period: str) -> tuple[int, str]:
    """Its last day, however it is spelt, and then what is no date, with its numbers in order.

    >>> sorted(["2024-10", "Q1 2025", "2024-9", "FY2023", "2024H1"], key=_rank)
    ['FY2023', '2024H1', '2024-9', '2024-10', 'Q1 2025']
    """
    text = _FISCAL_YEAR.sub("", period.strip().lower())
    date, *clock = _CLOCK.split(_HALF.sub(lambda half: f"q{2 * int(half[1])}", text), maxsplit=1)
    day, rest = day_number(date, "dmy"), "".join(clock)
    if day is None:
        day, rest = NEVER, text
    return day, re.sub(r"\d+", lambda number: number[0].zfill(20), rest)
