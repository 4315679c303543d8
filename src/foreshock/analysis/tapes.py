"""A series' shocks, found with hindsight, and how much of each was over when a page came.

Nothing here is shared with the ``shock`` monitor, which it is there to judge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.asset_classes import AssetClass
from foreshock.feeds.settings import moves_by_differences
from foreshock.reports.recorded_closes import Closes, bar_ends, ends_run
from foreshock.times import DAY, MINUTE

SHOCK_SIGMAS = 4
_SIGMA_DAYS, _FEWEST_SIGMA_DAYS = 60, 20
_SPIKE_SIGMAS, _DAILY_SPIKE_SIGMAS = 1.5, 20
"""Real crashes are often undone in a day, so it takes far more to make a close a bad tick."""
_FEWEST_BARS_A_DAY = 4
_YEAR = 365 * DAY
_BASELINE_LEVELS = np.arange(400, 20, -1) / 20


class Span(NamedTuple):
    """The bars at which a shock began, reached four sigmas, and was furthest."""

    start: int
    crossing: int
    end: int


@dataclass(frozen=True)
class Tape:
    """Five-minute or daily bars, from the first whose sigma is known."""

    key: str
    asset_class: AssetClass
    is_relative: bool
    bars_a_day: int
    times: Ints
    levels: Floats
    """Logarithms, or the values themselves for a rate that moves by differences."""
    sigmas: Floats

    @classmethod
    def of(cls, closes: Closes) -> Self | None:
        """None if the series is too short to have a sigma."""
        is_relative = not moves_by_differences(closes.stream, closes.key, closes.asset_class)
        usable = closes.values > 0 if is_relative else np.isfinite(closes.values)
        times, values = closes.times[usable], closes.values[usable]
        if len(times) <= _FEWEST_SIGMA_DAYS:
            return None
        levels, sizes = np.log(values) if is_relative else values, _day_sizes(times)
        busy = sizes >= _FEWEST_BARS_A_DAY
        if 2 * sizes[busy].sum() > len(times):
            times = bar_ends(times)
            sizes = _day_sizes(times)
            busy = sizes >= _FEWEST_BARS_A_DAY
            bars_a_day = int(np.median(sizes[busy]))
            # Daily history may come before the ticks. It gives a sigma, and is not judged.
            is_history = ~np.logical_or.accumulate(busy)
            whole, judged = is_history | (2 * sizes >= bars_a_day), ~is_history.repeat(sizes)
        else:
            bars_a_day, whole, judged = 1, np.ones(len(sizes), np.bool_), ends_run(times // DAY)
        sigmas = _sigmas(times // DAY, levels, (sizes.cumsum() - 1)[whole])
        kept = judged & (sigmas > 0)
        if kept.sum() <= 1:
            return None
        own = times[kept], levels[kept], sigmas[kept]
        return cls(closes.key, closes.asset_class, is_relative, bars_a_day, *own)

    @property
    def is_intraday(self) -> bool:
        return self.bars_a_day > 1

    @property
    def years(self) -> float:
        return float(self.times[-1] - self.times[0]) / _YEAR

    @cached_property
    def cleaned(self) -> Floats:
        """Less the spikes that are gone by the next bar."""
        limit = _SPIKE_SIGMAS if self.is_intraday else _DAILY_SPIKE_SIGMAS
        middle = pd.Series(self.levels).rolling(3, center=True).median().to_numpy()
        is_spike = np.abs(self.levels - middle) > limit * self.sigmas
        return np.where(is_spike, middle, self.levels)

    @cached_property
    def shocks(self) -> list[Span]:
        moves, day, found = self._moves(self.cleaned), self.bars_a_day, []
        sizes = np.abs(moves)
        for bar in np.flatnonzero(
            _onsets(sizes, _highest_before(sizes, day), SHOCK_SIGMAS)
        ).tolist():
            first = max(bar + 1 - self._window, 0)
            along = np.sign(moves[bar]) * self.cleaned[first : bar + day]
            start, end = along[: bar + 1 - first].argmin(), along[bar - first :].argmax()
            found.append(Span(first + int(start), bar, bar + int(end)))
        return found

    def bars_of(self, times: Ints) -> Ints:
        """The bar in which each page counts, or -1. A step ends up to a minute after its ticks."""
        unit = 1 if self.is_intraday else DAY
        own, paged = self.times // unit, (times - MINUTE) // unit
        return np.where(paged < own[0], -1, own.searchsorted(paged))

    def could_tell(self, times: Ints) -> Flags:
        """A page on a day without a close says nothing of the next close, weeks on as it may be."""
        return self.is_intraday | np.isin((times - MINUTE) // DAY, self.times // DAY)

    def first_page(self, shock: Span, bars: Ints) -> int | None:
        """Its place among ``bars``, which are sorted."""
        earliest = shock.start - self.bars_a_day // 4 if self.is_intraday else shock.crossing
        place = int(bars.searchsorted(max(earliest, 0)))
        return place if place < len(bars) and bars[place] <= shock.end else None

    def share_over(self, shock: Span, bar: int) -> float:
        """The furthest that a shock had gone by a bar, as a share of the whole."""
        gone = self.cleaned[shock.start : max(bar, shock.start) + 1] - self.cleaned[shock.start]
        return float((gone / self.size(shock)).max()) + 0.0

    def size(self, shock: Span) -> float:
        return float(self.cleaned[shock.end] - self.cleaned[shock.start])

    def baseline_bars(self, sigmas: float) -> Ints:
        """Where a move reaches a fixed size, after a quarter of a day under it."""
        return np.flatnonzero(_onsets(*self.baseline_moves, sigmas))

    @cached_property
    def baseline_moves(self) -> tuple[Floats, Floats]:
        sizes = np.abs(self._moves(self.levels))
        return sizes, _highest_before(sizes, self.bars_a_day // 4)

    @property
    def _window(self) -> int:
        return max(self.bars_a_day, 2)

    def _moves(self, levels: Floats) -> Floats:
        window = pd.Series(levels).rolling(self._window, min_periods=1)
        fall, rise = window.max().to_numpy() - levels, levels - window.min().to_numpy()
        if self.asset_class == "volatility":
            return rise / self.sigmas
        return np.where(fall >= rise, -fall, rise) / self.sigmas


def baseline_level(tapes: Sequence[Tape], pages: int) -> float:
    """In sigmas: as low as it can go before it gives more than this many pages."""
    counts = np.zeros(len(_BASELINE_LEVELS), np.int64)
    for tape in tapes:
        sizes, before = tape.baseline_moves
        # A bar pages at just those levels that lie between these two.
        rising = sizes > before
        counts += np.sort(before[rising]).searchsorted(_BASELINE_LEVELS)
        counts -= np.sort(sizes[rising]).searchsorted(_BASELINE_LEVELS)
    affordable = int(np.logical_and.accumulate(counts <= pages).sum())
    return float(_BASELINE_LEVELS[affordable - 1]) if affordable else np.inf


def _day_sizes(times: Ints) -> Ints:
    return np.unique(times // DAY, return_counts=True)[1]


def _sigmas(days: Ints, levels: Floats, closing: Ints) -> Floats:
    """For each bar, from the closes of earlier days."""
    squares = pd.Series(levels[closing]).diff() ** 2
    daily = np.sqrt(squares.rolling(_SIGMA_DAYS, min_periods=_FEWEST_SIGMA_DAYS).mean())
    return np.append(np.nan, daily)[days[closing].searchsorted(days)]


def _highest_before(sizes: Floats, bars: int) -> Floats:
    if not bars:
        return np.zeros(len(sizes))
    return pd.Series(sizes).rolling(bars, min_periods=1).max().shift(fill_value=0).to_numpy()


def _onsets(sizes: Floats, before: Floats, level: float) -> Flags:
    return (sizes >= level) & (before < level)
