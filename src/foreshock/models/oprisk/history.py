"""What is remembered of a book's losses: a histogram of sizes and totals for each month.

Its size is fixed, and an amended loss can be taken out again.
"""

from dataclasses import dataclass

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.table import Column
from foreshock.times import DAY

MONTH = round(365.25 * DAY / 12)
MONTHS = 60
LOSSES_NEEDED = 30
EDGES = np.logspace(-4, 16, 20 * 24 + 1)
"""Bins a tenth wide, over the amounts of any currency. The outer two take all that lies beyond."""

HISTORY = {
    "counts": Column(0.0, (len(EDGES) - 1,)),
    "sums": Column(0.0, (len(EDGES) - 1,)),
    "monthly": Column(0.0, (MONTHS, 2)),
    "clock": Column(0, (2,)),
}
"""The arrays of a `LossHistory`, as the columns of a table of books."""


@dataclass(frozen=True)
class LossHistory:
    """One book's losses, each weighed down by its age. The arrays are updated in place."""

    half_life: int
    counts: Floats
    sums: Floats
    monthly: Floats
    """Each calendar month's plain count and sum of log amounts, newest first."""
    clock: Ints
    """When the history starts, and the time to which its weights refer."""

    @classmethod
    def starting(cls, time: int, half_life: int) -> LossHistory:
        history = cls(half_life, **{name: column.blank(1)[0] for name, column in HISTORY.items()})
        history.clock[:] = time
        return history

    def advance(self, time: int) -> None:
        before = self.clock[1]
        kept = 0.5 ** ((time - before) / self.half_life)
        self.counts[:] *= kept
        self.sums[:] *= kept
        if months := min(int(_month(time) - _month(before)), MONTHS):
            self.monthly[:] = np.vstack([np.zeros((months, 2)), self.monthly[: MONTHS - months]])
        self.clock[1] = time

    def record(self, times: Ints, amounts: Floats, signs: Ints | int = 1) -> None:
        """Add losses that are no later than the clock, or with a sign of -1 take them out.

        Recoveries and nil claims are not losses, and are passed over. So is a straggler from
        before the start, since the other losses of its time are unknown.
        """
        start, now = self.clock
        kept = (amounts > 0) & (times >= start)
        times, amounts, signs = times[kept], amounts[kept], (signs * kept)[kept]
        weights = signs * 0.5 ** ((now - times) / self.half_life)
        bins = np.searchsorted(EDGES[1:-1], amounts, side="right")
        np.add.at(self.counts, bins, weights)
        np.add.at(self.sums, bins, weights * amounts)
        # Rounding must not leave the ghost of a huge loss that was amended away.
        emptied = self.counts < 1e-9
        self.counts[emptied] = self.sums[emptied] = 0
        ages = _month(now) - _month(times)
        entries = np.column_stack([signs, signs * np.log(amounts)])
        np.add.at(self.monthly, ages[ages < MONTHS], entries[ages < MONTHS])

    def whole_months(self) -> tuple[Floats, Floats, Floats]:
        """Each complete month's count, sum of log amounts and weight, newest first."""
        start, now = self.clock
        counts, log_sums = self.monthly[1 : _month(now) - _month(start)].T
        return counts, log_sums, 0.5 ** (np.arange(len(counts)) * MONTH / self.half_life)

    def dispersion(self) -> float:
        """The variance of complete months' counts over their mean, and at least Poisson's 1."""
        counts, _, weights = self.whole_months()
        if len(counts) < 3 or not counts.any():
            return 1.0
        return max(1.0, float(np.cov(counts, aweights=weights) / np.average(counts, None, weights)))

    def exposure(self) -> float:
        """The time watched so far, weighed down as the losses are."""
        start, now = self.clock
        return self.half_life / np.log(2) * (1 - 0.5 ** ((now - start) / self.half_life))


def _month(times: Ints | int) -> Ints:
    return np.asarray(times).astype("datetime64[ms]").astype("datetime64[M]").astype(np.int64)
