"""Fuzzy sets: how far a number is "low" or "high".

In a recipe or desk file, a variable's sets are a table of shapes by state name::

    sets.low = { triangle = [0, 10, 20] }
    sets.usual = { gaussian = [20, 5] }
    sets.high = { trapezoid = [25, 40, 80, 80] }
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.kernels import kernel

# Beyond this many deviations a Gaussian's membership is too small to divide by.
_GAUSSIAN_REACH = 30.0


class Shape(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One of: a triangle's three corners, a trapezoid's four, a Gaussian's mean and deviation."""

    triangle: tuple[float, float, float] | None = None
    trapezoid: tuple[float, float, float, float] | None = None
    gaussian: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        given = [numbers for numbers in (self.triangle, self.trapezoid, self.gaussian) if numbers]
        if len(given) != 1:
            raise InputError("give a fuzzy set exactly one of triangle, trapezoid and gaussian")
        if not all(map(math.isfinite, given[0])):
            raise InputError("a fuzzy set's numbers must be finite; the outer ends are open anyway")
        if self.gaussian and self.gaussian[1] <= 0:
            raise InputError("a Gaussian set's deviation must be above zero")
        if any(left > right for left, right in pairwise(self.corners)):
            raise InputError(f"the corners {list(given[0])} must be in rising order")

    @property
    def corners(self) -> tuple[float, float, float, float]:
        """Where membership leaves 0, reaches 1, leaves 1 and is back at 0."""
        if self.gaussian:
            mean, reach = self.gaussian[0], _GAUSSIAN_REACH * self.gaussian[1]
            return mean - reach, mean, mean, mean + reach
        if self.triangle:
            left, peak, right = self.triangle
            return left, peak, peak, right
        assert self.trapezoid
        return self.trapezoid


class FuzzyVariable:
    """Named sets that together cover every number.

    The set with the lowest peak stays at 1 below it, and the highest above it: a record value is
    as "high" as can be, never outside every set. Sets that leave a gap are refused.

    >>> spread = FuzzyVariable.from_peaks({"tight": 1.0, "usual": 2.0, "wide": 4.0})
    >>> spread.memberships([1.5, 9.0, np.nan])
    array([[0.5, 0.5, 0. ],
           [0. , 0. , 1. ],
           [nan, nan, nan]])
    """

    def __init__(self, sets: Mapping[str, Shape], name: str = "the variable") -> None:
        if len(sets) < 2:
            raise InputError(f"{name} needs at least two fuzzy sets")
        self.sets = dict(sets)
        self.states = tuple(sets)
        corners = np.array([shape.corners for shape in sets.values()], np.float64)
        self.peaks: Floats = corners[:, 1:3].mean(axis=1)
        corners[self.peaks.argmin(), :2] = -np.inf
        corners[self.peaks.argmax(), 2:] = np.inf
        deviations = [shape.gaussian[1] if shape.gaussian else 0.0 for shape in sets.values()]
        self.outline: Floats = np.column_stack([corners, deviations])
        """A row per set, for kernels: four corners, then the deviation if it is a Gaussian."""
        self._refuse_gaps(name)

    @classmethod
    def from_peaks(cls, peaks: Mapping[str, float], shape: str = "triangle") -> Self:
        """Sets around rising peaks, each crossing its neighbour at a membership of about a half."""
        at = [float(peak) for peak in peaks.values()]
        if any(left >= right for left, right in pairwise(at)):
            raise InputError(f"the peaks {at} must be distinct and in rising order")
        sides = zip([at[0], *at[:-1]], at, [*at[1:], at[-1]], strict=True)
        return cls({state: _around(*side, shape) for state, side in zip(peaks, sides, strict=True)})

    def memberships(self, values: ArrayLike) -> Floats:
        """Shape (values, states), each from 0 to 1. An unknown value gives a row of NaN."""
        return _memberships(self.outline, np.ascontiguousarray(values, np.float64), False)

    def shares(self, values: ArrayLike) -> Floats:
        """Memberships scaled to sum to 1: a value's fractional count in each state."""
        return _memberships(self.outline, np.ascontiguousarray(values, np.float64), True)

    def _refuse_gaps(self, name: str) -> None:
        edges = np.unique(self.outline[:, :4])
        edges = edges[np.isfinite(edges)]
        probes = np.concatenate([(edges[:-1] + edges[1:]) / 2, edges])[:, None]
        start, top_start, top_end, end = self.outline[:, :4].T
        inside = ((start < probes) & (probes < end)) | ((top_start <= probes) & (probes <= top_end))
        if len(gaps := probes[~inside.any(axis=1)]):
            raise InputError(
                f"no fuzzy set of {name} covers the value {gaps[0, 0]:g}; make neighbours overlap"
            )


def state_names(count: int) -> Sequence[str]:
    """Plain words for this many ordered states.

    >>> state_names(3)
    ('low', 'medium', 'high')
    """
    if count > 7:
        return tuple(f"level_{rank}_of_{count}" for rank in range(1, count + 1))
    side = ("extremely_{}", "very_{}", "{}")[3 - count // 2 :]
    lower = [word.format("low") for word in side]
    upper = [word.format("high") for word in reversed(side)]
    return (*lower, *["medium"] * (count % 2), *upper)


def _around(left: float, peak: float, right: float, shape: str) -> Shape:
    if shape == "gaussian":
        half_width_in_deviations = math.sqrt(2 * math.log(2))
        return Shape(gaussian=(peak, max(peak - left, right - peak) / 2 / half_width_in_deviations))
    if shape == "trapezoid":
        below, above = (peak - left) / 4, (right - peak) / 4
        return Shape(trapezoid=(left + below, peak - below, peak + above, right - above))
    return Shape(triangle=(left, peak, right))


@kernel
def _memberships(outline: Floats, values: Floats, as_shares: bool) -> Floats:
    result = np.empty((len(values), len(outline)))
    for row, value in enumerate(values):
        total = 0.0
        for state in range(len(outline)):
            top_start, top_end, deviation = outline[state, 1], outline[state, 2], outline[state, 4]
            if np.isnan(value):
                degree = np.nan
            elif top_start <= value <= top_end:
                degree = 1.0
            else:
                top = top_start if value < top_start else top_end
                foot = outline[state, 0] if value < top_start else outline[state, 3]
                if deviation > 0:
                    degree = math.exp(-0.5 * ((value - top) / deviation) ** 2)
                elif abs(value - top) < abs(foot - top):
                    degree = (value - foot) / (top - foot)
                else:
                    degree = 0.0
            result[row, state] = degree
            total += degree
        if as_shares and total != 1.0:
            for state in range(len(outline)):
                result[row, state] /= total
    return result
