"""An alert on one key, laid over the trading days of the price that it is judged against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from foreshock.analysis.replay_scores import Rows
from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.cadence import bars_per_year
from foreshock.models.alarms import Falls, Terms, Verdict, pooled
from foreshock.models.rolling import trailing_volatility
from foreshock.models.rule_state import changes
from foreshock.times import DAY, LATEST, NEVER

_VOLATILITY_BARS = 20
_DAYS_IN_A_YEAR = 365.25


class Spans(NamedTuple):
    """The days on which each of a key's incidents fired and resolved."""

    fired: Ints
    resolved: Ints


@dataclass(frozen=True)
class Track:
    key: str
    closes: pd.Series
    """By day number, with the days before the judged ones."""
    start: int
    rows: Rows
    incidents: Spans

    @cached_property
    def days(self) -> Ints:
        return self.closes.index.to_numpy()[self.start :]

    @cached_property
    def bars_per_year(self) -> float:
        return bars_per_year(self.days.astype(np.int32))

    @property
    def on(self) -> Flags:
        return self.days_on(self.incidents)

    def days_on(self, spans: Spans) -> Flags:
        """From the day an incident fires until the day before it resolves, and at least one."""
        fired, resolved = (days[spans.resolved >= self.days[0]] for days in spans)
        first, size = self.days.searchsorted(fired), len(self.days) + 2
        last = np.maximum(self.days.searchsorted(resolved), first + 1)
        return np.cumsum(np.bincount(first, None, size) - np.bincount(last, None, size))[:-2] > 0

    def under(self, sign: float, fire: float, clear: float) -> Spans:
        """The incidents of a rule on ``sign`` times the score, with no hold and no confidence."""
        days = self.rows.days[changes(sign * self.rows.values, fire, clear)]
        return Spans(days[::2], np.append(days, LATEST // DAY)[1::2])

    def falls(self, terms: Terms, part: slice = slice(None)) -> Falls:
        """The closes after that part of the judged days stay unseen."""
        start, end = (self.start + at for at in part.indices(len(self.days))[:2])
        terms = replace(terms, days_a_year=self.bars_per_year)
        return Falls(self.closes.to_numpy()[:end], terms, start, end)

    def volatility(self) -> Floats:
        closes, days = self.closes.to_numpy(), self.closes.index.to_numpy(np.int32)
        return trailing_volatility(closes, days, _VOLATILITY_BARS)[self.start :]


class Period:
    """Some keys over the days from ``first`` up to ``end``, on which any alert can be judged."""

    def __init__(
        self, tracks: Sequence[Track], terms: Terms, first: int = NEVER, end: int = -NEVER
    ) -> None:
        self._first, self._end = first, end
        parts = [
            (track, slice(*track.days.searchsorted([first, end]).tolist())) for track in tracks
        ]
        self._parts = [(track, part) for track, part in parts if part.start < part.stop]
        self.tracks = [track for track, _ in self._parts]
        self.falls = [track.falls(terms, part) for track, part in self._parts]
        ends = [day for track, part in self._parts for day in track.days[part][[0, -1]]]
        self.years = (np.ptp(ends) + 1) / _DAYS_IN_A_YEAR if ends else 0.0

    @classmethod
    def halves(cls, tracks: Sequence[Track], terms: Terms) -> tuple[Self, Self]:
        """One date splits every key: they fall together, and would leak to one another."""
        middle = int(np.median(np.concatenate([track.days for track in tracks])))
        return cls(tracks, terms, end=middle), cls(tracks, terms, first=middle)

    def scores(self) -> Floats:
        return np.concatenate(
            [[], *(t.rows.values[self._within(t.rows.days)] for t in self.tracks)]
        )

    def judge(self, incidents: Sequence[Spans], *, with_chance: bool = True) -> Verdict:
        """Given those of each of ``tracks``."""
        return pooled(
            [
                falls.judge(track.days_on(spans)[part], with_chance=with_chance)._replace(
                    pages=int(self._within(spans.fired).sum())
                )
                for (track, part), falls, spans in zip(
                    self._parts, self.falls, incidents, strict=True
                )
            ]
        )

    def judge_rule(self, sign: float, fire: float, clear: float, *, with_chance: bool) -> Verdict:
        incidents = [track.under(sign, fire, clear) for track in self.tracks]
        return self.judge(incidents, with_chance=with_chance)

    def _within(self, days: Ints) -> Flags:
        return (self._first <= days) & (days < self._end)
