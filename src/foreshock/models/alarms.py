"""Judging an alert against the falls that it should have warned of.

Everything here counts trading days: one position in an array for each close.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foreshock.arrays import Flags, Floats, Ints
from foreshock.errors import InputError
from foreshock.models.rolling import TRADING_DAYS
from foreshock.models.rule_state import changes

_THRESHOLDS_TRIED = 100
_RARER_THRESHOLDS = 20
_SHIFTS_COMPARED = 200
_MOST_LUCK = 0.05
_LEAST_GAIN = 1.05


@dataclass(frozen=True)
class Terms:
    """An episode starts at the first close ``fall`` under the high of ``window_days``, after as
    many days without one. It is warned if the alert was on in the window before, and warned early
    if the close was then within ``near_high`` of its high.

    Alert days up to ``merge_days`` apart are one alarm. It is false unless an episode, or a close
    ``fall`` lower, comes within the window after one of its days.
    """

    fall: float = 0.10
    window_days: int = 60
    near_high: float = 0.05
    merge_days: int = 20
    days_a_year: float = TRADING_DAYS

    def __post_init__(self) -> None:
        if not (0 < self.fall < 1 and self.window_days >= 2):
            raise InputError("a fall is a fraction between 0 and 1, in a window of 2 days or more")


class Verdict(NamedTuple):
    days: int
    days_on: int
    alarms: int
    false_alarms: int
    years: float
    lead_days: Floats
    """For each episode, days from the first warning in its window; NaN if there was none."""

    warned_early: int
    chance_warned: float
    """The mean over every shift of the same alert in time, with wrap-around."""

    chance_warned_early: float
    shifted_warned: Floats
    """The episodes warned of under each of 200 evenly spaced shifts."""

    pages: int
    """How many times it fired."""

    @property
    def beats_chance(self) -> Literal["no", "unclear", "yes"]:
        """Unclear if it is 5% above the shifts' mean, but over one in twenty of them do as well."""
        if not self.warned > _LEAST_GAIN * self.chance_warned:
            return "no"
        return "yes" if np.mean(self.shifted_warned >= self.warned) <= _MOST_LUCK else "unclear"

    @property
    def episodes(self) -> int:
        return len(self.lead_days)

    @property
    def warned(self) -> int:
        return int(np.isfinite(self.lead_days).sum())

    @property
    def median_lead_days(self) -> float:
        return float(np.nanmedian(self.lead_days)) if self.warned else math.nan

    @property
    def time_on(self) -> float:
        return self.days_on / self.days if self.days else math.nan

    @property
    def false_alarms_a_year(self) -> float:
        return self.false_alarms / self.years if self.years else math.nan


class Falls:
    """One series of closes, against which any number of alerts are judged.

    Alerts have a flag for each day from ``start`` up to ``end``. Earlier closes only set the highs,
    and later ones only settle whether an alarm was false.

    >>> closes = np.r_[np.full(100, 100.0), np.full(100, 85.0)]
    >>> verdict = Falls(closes).judge(np.arange(200) == 90)
    >>> verdict.episodes, verdict.warned, verdict.median_lead_days, verdict.false_alarms
    (1, 1, 10.0, 0)
    """

    def __init__(
        self, closes: Floats, terms: Terms | None = None, start: int = 0, end: int | None = None
    ) -> None:
        self.terms = terms = terms or Terms()
        end = len(closes) if end is None else end
        if not (0 <= start < end <= len(closes) and (closes > 0).all()):
            raise InputError("a back-test needs closes, all of them above zero")
        window = min(terms.window_days, len(closes))
        highs = sliding_window_view(np.pad(closes, (window - 1, 0)), window).max(axis=1)
        fallen = np.flatnonzero(closes <= highs * (1 - terms.fall))
        starts = fallen[np.diff(fallen, prepend=-window - 1) > window]
        later = np.pad(closes[1:], (0, window), constant_values=np.inf)
        vindicated = sliding_window_view(later, window).min(axis=1) <= closes * (1 - terms.fall)
        for day in starts:
            vindicated[max(day - window, 0) : day] = True

        self.episodes: Ints = starts[(start < starts) & (starts < end)] - start
        """The day on which each starts, counted from ``start``."""
        self.days = int(end - start)
        self._windows = [np.arange(max(day - window, 0), day) for day in self.episodes]
        near_high = (closes >= highs * (1 - terms.near_high))[start:]
        self._early = [days[near_high[days]] for days in self._windows]
        self._excused = (vindicated | (np.arange(len(closes)) >= len(closes) - window))[start:end]

    def judge(self, on: Flags, *, with_chance: bool = True) -> Verdict:
        """An alarm too near the end to have been proved wrong is not counted as false."""
        if len(on) != self.days:
            raise InputError(f"the alert has {len(on)} days and the closes have {self.days}")
        days = np.flatnonzero(on)
        firsts = np.flatnonzero(np.diff(days, prepend=-np.inf) > self.terms.merge_days)
        excused = np.logical_or.reduceat(self._excused[days], firsts)
        leads = [len(w) - on[w].argmax() if on[w].any() else np.nan for w in self._windows]
        hits, early_hits = (
            _hits_by_shift(on, windows) if with_chance else np.full(1, np.nan)
            for windows in (self._windows, self._early)
        )
        return Verdict(
            days=self.days,
            days_on=len(days),
            alarms=len(firsts),
            false_alarms=int((~excused).sum()),
            years=self.days / self.terms.days_a_year,
            lead_days=np.array(leads, np.float64),
            warned_early=sum(bool(on[window].any()) for window in self._early),
            chance_warned=float(hits.mean()),
            chance_warned_early=float(early_hits.mean()),
            shifted_warned=hits[np.arange(_SHIFTS_COMPARED) * len(hits) // _SHIFTS_COMPARED],
            pages=int((np.diff(days, prepend=-2) > 1).sum()),
        )


class Proposal(NamedTuple):
    fire: float
    clear: float
    verdict: Verdict


def pooled(verdicts: Sequence[Verdict]) -> Verdict:
    """Several keys as one. False alarms a year are then for each key."""
    totals = {
        field: np.concatenate(values) if field == "lead_days" else sum(values)
        for field, *values in zip(Verdict._fields, *verdicts, strict=True)
    }
    return Verdict(**totals)  # type: ignore[arg-type]


def alert_days(scores: Floats, fire: float, clear: float | None = None) -> Flags:
    """On from a score above ``fire`` until one back at ``clear``. Unknown changes nothing.

    >>> alert_days(np.array([1, 5, 4, np.nan, 2, 4]), fire=4, clear=2).astype(int)
    array([0, 1, 1, 1, 0, 0])
    """
    scores, clear = np.asarray(scores, np.float64), fire if clear is None else clear
    changed = np.bincount(changes(scores, float(fire), float(clear)), minlength=len(scores))
    return changed.cumsum() % 2 == 1


def sweep(keys: Sequence[tuple[Falls, Floats]], most_time_on: float = 0.25) -> list[Proposal]:
    """`try_levels` for each key's falls and its scores, one a day."""

    def judge(fire: float, clear: float) -> Verdict:
        alerts = [(falls, alert_days(scores, fire, clear)) for falls, scores in keys]
        return pooled([falls.judge(on, with_chance=False) for falls, on in alerts])

    return try_levels(np.concatenate([scores for _, scores in keys]), judge, most_time_on)


def try_levels(
    scores: Floats, judge: Callable[[float, float], Verdict], most_time_on: float
) -> list[Proposal]:
    """Rules from the strictest down, each with the verdict on its two levels.

    Each fires at a quantile of the scores and clears at the one that is exceeded half as often
    again, so that a score hovering at the threshold does not page twice.
    """
    if not len(known := scores[np.isfinite(scores)]):
        return []
    tails = np.linspace(0, most_time_on, _THRESHOLDS_TRIED + 1)[1:]
    # Among many keys, a level that pages rarely lies far out in the tail.
    rarer = tails[0] * 0.7 ** np.arange(_RARER_THRESHOLDS, 0, -1)
    tails = np.concatenate([rarer[rarer * len(known) >= 1], tails])
    levels = np.quantile(known, np.column_stack([1 - tails, np.maximum(1 - 1.5 * tails, 0)]))
    # Rounded first, so that the rule that is printed is the rule that was judged.
    rounded = dict.fromkeys((float(f"{a:.3g}"), float(f"{b:.3g}")) for a, b in levels)
    proposals = (Proposal(fire, clear, judge(fire, clear)) for fire, clear in rounded)
    return [one for one in proposals if one.verdict.time_on <= most_time_on]


def propose(
    rules: Sequence[Proposal], false_alarms_a_year: float, pages: float = math.inf
) -> Proposal | None:
    """Of a sweep's rules within the budgets, the strictest that warns of the most episodes.

    The sweep's cap on time on matters here: an alert that is always on is never false.
    """
    within = [
        rule
        for rule in rules
        if rule.verdict.false_alarms_a_year <= false_alarms_a_year and rule.verdict.pages <= pages
    ]
    return max(within, key=lambda rule: rule.verdict.warned, default=None)


def _hits_by_shift(on: Flags, windows: Sequence[Ints]) -> Floats:
    """How many windows hold an alert day, under each shift in time."""
    shifted = sliding_window_view(np.tile(on, 2), len(on))
    hits = np.zeros(len(on))
    for window in windows:
        hits += shifted[window].any(axis=0)
    return hits
