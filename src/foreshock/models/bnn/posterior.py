"""A network's posterior as a fixed set of draws, and the forecasts that they give.

Each draw is a whole network over normal scores ``z``::

    log odds = a + b . z + sum over hidden units of v * max(0, c + w . z)

A row's result does not depend on the rows beside it, down to the last bit.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats, Ints
from foreshock.kernels import kernel
from foreshock.models.bnn.scale import Scale, normal_scores

type Singles = NDArray[np.float32]

SUMMARY = ("mean", "deviation", "lower", "upper")
"""The columns that `summarise` gives. The last two bound the central 95% of the draws."""

_TAIL = 0.025
_ONE = np.float32(1)


@dataclass(frozen=True)
class Posterior:
    """Equally likely networks. Unit 0 is the linear path; the others are rectified.

    The draws are the last axis of every array, which lets the kernel evaluate eight at a time.
    """

    scale: Scale
    weights: Singles
    """Shape (units, inputs, draws)."""
    biases: Singles
    """Shape (units, draws)."""
    outputs: Singles
    """Shape (units, draws)."""
    stand_ins: Singles
    """Shape (inputs, draws): the normal score that each draw assumes for an unknown input."""

    @property
    def draws(self) -> int:
        return self.biases.shape[1]

    def log_odds(self, values: Floats, trust: Floats | None = None) -> Singles:
        """Shape (rows, draws), for ``values`` of shape (rows, inputs).

        ``trust`` is each value's correlation with the truth: 1 if current, less if stale, and
        taken as 0 where the value is NaN. A draw sees ``trust * z + sqrt(1 - trust²) * stand-in``,
        so what is not known spreads the draws apart instead of counting as average.
        """
        if values.ndim != 2 or values.shape[1] != self.weights.shape[1]:
            raise ValueError(f"expected (rows, {self.weights.shape[1]}), got {values.shape}")
        values = np.ascontiguousarray(values, np.float64)
        trust = np.ones(values.shape) if trust is None else trust.reshape(values.shape)
        arrays = self.scale.quantiles, self.weights, self.biases, self.outputs, self.stand_ins
        return _log_odds(values, trust, *arrays, (0,) * values.shape[1])

    def probabilities(self, values: Floats, trust: Floats | None = None) -> Singles:
        """Shape (rows, draws): what each draw makes of each row."""
        odds_against = self.log_odds(values, trust)
        np.exp(np.negative(odds_against, out=odds_against), out=odds_against)
        odds_against += _ONE
        return np.reciprocal(odds_against, out=odds_against)

    def contributions(self, values: Floats, trust: Floats | None = None) -> Floats:
        """For one row, how much each input adds to the probability, against its usual values."""
        trusts = np.tile(np.ones(len(values)) if trust is None else trust, (len(values) + 1, 1))
        np.fill_diagonal(trusts, 0.0)
        means = self.probabilities(np.tile(values, (len(trusts), 1)), trusts).mean(1, np.float64)
        return means[-1] - means[:-1]

    def take(self, draws: Ints) -> Self:
        """The posterior made of these draws, which may repeat. Stand-ins stay as varied as ever."""
        return replace(
            self,
            weights=self.weights.take(draws, axis=-1),
            biases=self.biases.take(draws, axis=-1),
            outputs=self.outputs.take(draws, axis=-1),
        )


def summarise(probabilities: Singles) -> Floats:
    """The `SUMMARY` of each row of draws.

    >>> summarise(np.linspace(0, 1, 201, dtype=np.float32)[None]).round(3)
    array([[0.5  , 0.291, 0.025, 0.975]])
    """
    return summarise_sorted(np.sort(probabilities, axis=1))


@kernel
def exceedance(probabilities: Singles, level: float) -> Floats:
    """For each row, the posterior chance that the probability is above ``level``."""
    rows, draws = probabilities.shape
    chances = np.empty(rows)
    for row in range(rows):
        above = 0
        for draw in range(draws):
            above += probabilities[row, draw] > level
        chances[row] = above / draws
    return chances


@kernel
def _log_odds(
    values: Floats,
    trust: Floats,
    quantiles: Floats,
    weights: Singles,
    biases: Singles,
    outputs: Singles,
    stand_ins: Singles,
    unrolled: tuple[int, ...],
) -> Singles:
    """``unrolled`` has one item per input. A tuple's length is known when compiling, so the sum
    over inputs stays in registers. Units are the outer loop so that their weights stay in cache.
    """
    scores = normal_scores(values, quantiles)
    rows, inputs = scores.shape
    units, _, draws = weights.shape
    known, doubt = np.empty((rows, inputs), np.float32), np.empty((rows, inputs), np.float32)
    doubtful = np.zeros(rows, np.int64)
    for row in range(rows):
        for i in range(inputs):
            missing = np.isnan(scores[row, i])
            known[row, i] = 0.0 if missing else trust[row, i] * scores[row, i]
            doubt[row, i] = 1.0 if missing else np.sqrt(1.0 - trust[row, i] ** 2)
            doubtful[row] |= doubt[row, i] > 0
    result = np.zeros((rows, draws), np.float32)
    starts = np.empty((2, draws), np.float32)
    for unit in range(units):
        floor = np.float32(0.0 if unit else -np.inf)
        for draw in range(draws):
            starts[0, draw] = biases[unit, draw]
        for row in range(rows):
            start = doubtful[row]
            if start:
                for draw in range(draws):
                    starts[1, draw] = starts[0, draw]
                for i in range(inputs):
                    spread = doubt[row, i]
                    if spread > 0:
                        for draw in range(draws):
                            starts[1, draw] += weights[unit, i, draw] * stand_ins[i, draw] * spread
            for draw in range(draws):
                signal = starts[start, draw]
                for i in range(len(unrolled)):
                    signal += weights[unit, i, draw] * known[row, i]
                result[row, draw] += outputs[unit, draw] * (signal if signal > floor else floor)
    return result


@kernel
def summarise_sorted(ordered: Singles) -> Floats:
    rows, draws = ordered.shape
    summary = np.empty((rows, len(SUMMARY)))
    for row in range(rows):
        # Measured from the median, the squares lose no digits to a narrow posterior.
        median = np.float64(ordered[row, draws // 2])
        total = squares = 0.0
        for draw in range(draws):
            gap = ordered[row, draw] - median
            total += gap
            squares += gap * gap
        summary[row, 0] = median + total / draws
        summary[row, 1] = np.sqrt(max(squares - total * total / draws, 0.0) / (draws - 1))
        for column, share in ((2, _TAIL), (3, 1 - _TAIL)):
            place = share * (draws - 1)
            below, above = ordered[row, int(place)], ordered[row, int(place) + 1]
            summary[row, column] = below + (place - int(place)) * (above - below)
    return summary
