"""How a model's probabilities have fared so far, and whether that has changed."""

import math
import operator
from typing import Any

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Floats
from foreshock.kernels import in_place_kernel

_BIN_EDGES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8])
_COUNT, _FORECAST, _EVENTS, _SQUARED_ERROR = range(4)
_EXCESS, _SPREAD, _VARIANCE, _SIZE = range(4)
_SURPRISE_LIMIT = 3.0
_LEAST_EXPECTED_EVENTS = 5


class Tally:
    """Sums by bin of the forecast, so that its size does not grow with keys or years.

    >>> tally = Tally()
    >>> tally.add(np.array([0.25, 0.25, 0.25, 0.25, np.nan]), np.array([1.0, 0, 0, 0, 0]))
    4
    >>> tally.scores(base_rate=0.5)
    (0.1875, 0.25, 0.0, 0.25, 0.25, 4.0)
    """

    def __init__(self) -> None:
        self.bins = np.zeros((len(_BIN_EDGES) + 1, 4))
        self.batch = np.zeros(4)
        """Sums since the last `close_batch`."""

    def add(self, probabilities: Floats, outcomes: Floats) -> int:
        """Returns how many pairs were known, and so counted."""
        # Sorted, so that the sums do not depend on the order of the keys.
        order = np.lexsort((outcomes, probabilities))
        pairs = probabilities[order], outcomes[order].astype(np.float64, copy=False)
        return _add(*pairs, _BIN_EDGES, self.bins, self.batch)

    def scores(self, base_rate: float | None) -> tuple[float, ...]:
        """Brier score and skill, calibration error, mean forecast, event rate, and the count."""
        counts, forecasts, events, squares = self.bins.T.tolist()
        if not (count := sum(counts)):
            return *[math.nan] * 5, 0.0
        brier, rate = sum(squares) / count, sum(events) / count
        reference = base_rate**2 + rate * (1 - 2 * base_rate) if base_rate else math.nan
        gap = sum(map(abs, map(operator.sub, forecasts, events, strict=True))) / count
        return brier, 1 - brier / reference, gap, sum(forecasts) / count, rate, count

    def calibration(self) -> list[tuple[int, float, float]]:
        """For each bin with outcomes: their count, the mean forecast, the share that happened."""
        return [(int(n), total / n, events / n) for n, total, events, _ in self.bins.tolist() if n]

    def close_batch(self, *, independent: bool) -> float | None:
        """How many standard errors the batch's Brier score is above what its forecasts implied.

        This is Spiegelhalter's statistic. Unless outcomes are independent they are taken to move
        as one, as those of many shares in one month nearly do. Independent ones are gathered
        until a few events are expected or seen, and until then the result is None.
        """
        excess, spread, variance, size = self.batch.tolist()
        if independent and size < _LEAST_EXPECTED_EVENTS:
            return None
        self.batch[:] = 0
        error = math.sqrt(variance) if independent else spread
        return min(max(excess / max(error, 1e-9), -_SURPRISE_LIMIT), _SURPRISE_LIMIT)


class Drift:
    """river's Page-Hinkley test for a lasting move away from zero.

    Its stored state is the observations since it last started, which rebuild the detector exactly.
    It stays ``active`` for ``linger`` observations after a detection.
    """

    _ZEROS = 1000
    """The test compares with its own running mean, which so many zeros pin to what is expected."""
    _MOST_KEPT = 250

    def __init__(self, allowance: float, threshold: float, linger: int) -> None:
        self._settings = {"delta": allowance, "threshold": threshold, "alpha": 1.0}
        self._linger = linger
        self._observations: list[float] = []
        self._remaining = 0
        self._detector: Any = None

    @property
    def active(self) -> bool:
        return self._remaining > 0

    def observe(self, value: float) -> None:
        self._remaining = max(self._remaining - 1, 0)
        if not (value or self._observations):
            return
        if self._detector is None:
            self._detector = self._rebuild()
        self._detector.update(value)
        self._observations.append(value)
        if self._detector.drift_detected:
            self._observations, self._detector, self._remaining = [], None, self._linger
        elif len(self._observations) == self._MOST_KEPT:
            self._observations, self._detector = self._observations[-self._MOST_KEPT // 5 :], None

    def snapshot(self) -> Tree:
        return {"observations": np.array(self._observations), "remaining": self._remaining}

    def restore(self, snapshot: Tree) -> None:
        self._observations, self._detector = snapshot["observations"].tolist(), None
        self._remaining = snapshot["remaining"]

    def _rebuild(self) -> Any:
        # Imported late: it takes a second, and a new desk has nothing to test for weeks.
        from river.drift import PageHinkley

        detector = PageHinkley(min_instances=0, mode="both", **self._settings)
        for value in [0.0] * self._ZEROS + self._observations:
            detector.update(value)
        return detector


@in_place_kernel
def _add(forecasts: Floats, outcomes: Floats, edges: Floats, bins: Floats, batch: Floats) -> int:
    counted = 0
    for index, forecast in enumerate(forecasts):
        outcome, place = outcomes[index], 0
        if math.isnan(forecast + outcome):
            continue
        counted += 1
        for edge in edges:
            place += forecast >= edge
        bins[place, _COUNT] += 1
        bins[place, _FORECAST] += forecast
        bins[place, _EVENTS] += outcome
        bins[place, _SQUARED_ERROR] += (forecast - outcome) ** 2
        variance = (1 - 2 * forecast) ** 2 * forecast * (1 - forecast)
        batch[_EXCESS] += (outcome - forecast) * (1 - 2 * forecast)
        batch[_SPREAD] += math.sqrt(variance)
        batch[_VARIANCE] += variance
        batch[_SIZE] += max(forecast, outcome)
    return counted
