"""What is remembered of a book's losses: histograms of sizes, and a count for each day.

Its size is fixed, and an amended loss can be taken out again.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.risks.claims.books import FAR
from foreshock.risks.claims.exposure import watched_days
from foreshock.table import Column
from foreshock.times import DAY

MONTH = round(365.25 * DAY / 12)
MONTHS = 60
DAYS = MONTHS * MONTH // DAY
LOSSES_NEEDED = 30
TAIL_LOSSES = 10
EDGES = np.logspace(-4, 16, 20 * 24 + 1)
"""Bins a tenth wide, over the amounts of any currency. The outer two take all that lies beyond."""

_FAR_BINS = round(np.log(FAR) / np.log(EDGES[1] / EDGES[0]))
_KNOTS = np.log(EDGES[::12])
_SPACING = _KNOTS[1] - _KNOTS[0]
_WATCHED_NEEDED = 3 * MONTH // DAY
_CLAIM_DAYS_NEEDED = 3

HISTORY = {
    "counts": Column(0.0, (len(EDGES) - 1,)),
    "sums": Column(0.0, (len(EDGES) - 1,)),
    "daily": Column(np.int32(0), (DAYS,)),
    "log_sizes": Column(0.0, (MONTHS, len(_KNOTS))),
    "opened": Column(0),
    "now": Column(0),
}
"""The arrays of a `LossHistory`, as the columns of a table of books."""

type Lack = Literal["time", "amounts", "unit"]


class Frequency(NamedTuple):
    """The losses of the days that were watched, with or without an amount."""

    losses: float
    exposure: float
    """The time watched, weighed down as the losses are."""
    monthly: Floats
    """Each complete month's plain count, newest first. NaN unless all of it was watched."""
    weights: Floats
    is_enough: bool
    unwatched_days: int
    """Between the first loss and the latest."""

    def dispersion(self) -> float:
        """The variance of months' counts over their mean, and at least Poisson's 1."""
        known = ~np.isnan(self.monthly)
        counts, weights = self.monthly[known], self.weights[known]
        if len(counts) < 3 or counts.sum() <= 0:
            return 1.0
        return max(1.0, float(np.cov(counts, aweights=weights) / np.average(counts, None, weights)))


@dataclass(frozen=True)
class LossHistory:
    """One book's losses. The arrays are updated in place."""

    half_life: int
    counts: Floats
    sums: Floats
    """By bin, each loss weighed down by its age."""
    daily: Ints
    """Plain counts, today first."""
    log_sizes: Floats
    """A coarse histogram for each calendar month, newest first.

    A loss is shared between the knots on either side of it, which keeps the mean logarithm exact.
    """
    opened: Ints
    now: Ints
    """When the first claim arrived, and the time to which the weights refer. No dimensions."""

    @classmethod
    def starting(cls, time: int, half_life: int) -> LossHistory:
        blanks = {name: column.blank(1)[0, ...] for name, column in HISTORY.items()}
        blanks["opened"][...] = blanks["now"][...] = time
        return cls(half_life, **blanks)

    def advance(self, time: int) -> None:
        before = int(self.now)
        kept = 0.5 ** ((time - before) / self.half_life)
        self.counts[:] *= kept
        self.sums[:] *= kept
        if days := time // DAY - before // DAY:
            _shift(self.daily, days)
            _shift(self.log_sizes, int(_month(time) - _month(before)))
        self.now[...] = time

    def record(self, times: Ints, amounts: Floats, signs: Ints | int = 1) -> None:
        """Add losses that are no later than now, or with a sign of -1 take them out.

        Recoveries and nil claims are not losses. A loss of NaN adds to the count alone.
        """
        signs, ages = signs * ~(amounts <= 0), self.now // DAY - times // DAY
        np.add.at(self.daily, ages[ages < DAYS], signs[ages < DAYS].astype(np.int32))
        sized = amounts > 0
        times, amounts, signs = times[sized], amounts[sized], signs[sized]
        weights = signs * 0.5 ** ((self.now - times) / self.half_life)
        bins = np.searchsorted(EDGES[1:-1], amounts, side="right")
        np.add.at(self.counts, bins, weights)
        np.add.at(self.sums, bins, weights * amounts)
        # Rounding must not leave the ghost of a huge loss that was amended away.
        emptied = self.counts < 1e-9
        self.counts[emptied] = self.sums[emptied] = 0
        self._add_log_sizes(_month(self.now) - _month(times), np.log(amounts), signs)

    def record_months(self, counts: Floats, log_sums: Floats) -> None:
        """From monthly totals, newest first, whose losses are spread evenly over their days."""
        ages = np.arange(min(self._days_open() + 1, DAYS))
        months = _month_ages(int(self.now) // DAY)[ages]
        for month in np.intersect1d(months, np.flatnonzero(counts > 0)):
            days = ages[months == month]
            self.daily[days] = np.diff(np.linspace(0, counts[month], len(days) + 1).round())
        self._add_log_sizes(np.arange(len(counts)), log_sums / np.maximum(counts, 1), counts)

    def frequency(self) -> Frequency:
        watched = watched_days(self.daily.astype(float), self._days_open(), 0)
        weights = watched * np.exp2(np.arange(DAYS) * (-DAY / self.half_life))
        months = _month_ages(int(self.now) // DAY)
        monthly = np.bincount(months, np.where(watched, self.daily, np.nan))[1:MONTHS]
        # Today is watched only as far as it has gone.
        exposure = weights.sum() * DAY - watched[0] * (DAY - 1 - self.now % DAY)
        losses, busy = max(float(weights @ self.daily), 0), np.flatnonzero(self.daily > 0)
        # The first day of a feed is never watched, but its losses need not be made up for.
        is_long = watched.sum() >= _WATCHED_NEEDED and watched[busy].sum() >= _CLAIM_DAYS_NEEDED
        return Frequency(
            losses,
            exposure,
            monthly,
            0.5 ** (np.arange(len(monthly)) * MONTH / self.half_life),
            bool(is_long and losses >= LOSSES_NEEDED / 2),
            int((~watched[busy[0] : busy[-1]]).sum()) if len(busy) else 0,
        )

    def lack(self) -> Lack | None:
        """Why there can be no forecast yet, if there cannot."""
        counts = self.counts[: self.credible_bins()[1]]
        if not self.frequency().is_enough:
            return "time"
        if counts.sum() < LOSSES_NEEDED:
            return "amounts"
        if self.counts[0] > counts.sum() - TAIL_LOSSES or len(counts) == len(self.counts):
            return "unit"
        return None

    def credible_bins(self) -> tuple[int, int]:
        """Where the highest run of bins starts and ends, less a few losses far above all others.

        Those are likelier slips than losses, and either way no tail can be fitted to them.
        """
        used = np.flatnonzero(self.counts)
        if not len(used):
            return 0, 0
        larger = np.cumsum(self.counts[used[::-1]])[::-1]
        runs = np.r_[0, np.flatnonzero(np.diff(used) > _FAR_BINS) + 1]
        few = np.where(used[runs] == len(EDGES) - 2, np.inf, TAIL_LOSSES)
        kept = runs[larger[runs] >= np.minimum(few, larger[0] / 4)][-1]
        end = np.r_[runs[runs > kept], len(used)][0]
        return int(used[kept]), int(used[end - 1]) + 1

    def monthly_sizes(self) -> tuple[Floats, Floats]:
        """Each complete month's mean log amount and number of ordinary losses, newest first.

        Token amounts and huge ones say nothing of where ordinary sizes are drifting.
        """
        counts = np.maximum(self.log_sizes.sum(axis=0), 0)
        highest = np.log(EDGES[self.credible_bins()[1]]) + _SPACING
        counts[np.searchsorted(_KNOTS, highest) :] = 0
        counts[: np.searchsorted(_KNOTS, _quantile(counts, 0.9) - np.log(FAR))] = 0
        low, high = _quantile(counts, 0.25), _quantile(counts, 0.75)
        ordinary = (counts > 0) & (np.abs(_KNOTS - (low + high) / 2) <= 2 * (high - low) + 0.1)
        shares = self.log_sizes[1:, ordinary]
        losses = np.where(shares.sum(axis=1) > 0.1, shares.sum(axis=1), 0)
        return shares @ _KNOTS[ordinary] / np.maximum(losses, 0.1), losses

    def _days_open(self) -> int:
        return int(self.now // DAY - self.opened // DAY)

    def _add_log_sizes(self, months: Ints, logs: Floats, counts: Floats | Ints) -> None:
        kept = months < MONTHS
        places = np.interp(logs[kept], _KNOTS, np.arange(len(_KNOTS)))
        below = np.minimum(places.astype(np.int64), len(_KNOTS) - 2)
        upper = counts[kept] * (places - below)
        np.add.at(self.log_sizes, (months[kept], below), counts[kept] - upper)
        np.add.at(self.log_sizes, (months[kept], below + 1), upper)


def _quantile(counts: Floats, level: float) -> float:
    """Of log amounts, with each knot's count spread over the span about it."""
    cumulative = np.r_[0, np.cumsum(counts)]
    edges = np.r_[_KNOTS[0] - _SPACING, _KNOTS] + _SPACING / 2
    return float(np.interp(level * cumulative[-1], cumulative, edges))


def _shift(rows: Floats | Ints, places: int) -> None:
    places = min(places, len(rows))
    rows[places:] = rows[: len(rows) - places]
    rows[:places] = 0


@lru_cache(maxsize=1)
def _month_ages(today: int) -> Ints:
    """For each remembered day, how many calendar months ago it was."""
    return _month(today * DAY) - _month((today - np.arange(DAYS)) * DAY)


def _month(times: Ints | int) -> Ints:
    return np.asarray(times).astype("datetime64[ms]").astype("datetime64[M]").astype(np.int64)
