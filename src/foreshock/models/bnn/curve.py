"""What a network reads from a yield curve, alike in training and on a desk."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from foreshock.arrays import Floats, Ints

type CurveFeature = Literal["slope", "lowest_slope"]
type _Correlation = Annotated[float, msgspec.Meta(ge=0, le=1)]

_LOOK_BACK_DAYS = 360
"""A desk's 260 bars always reach this far."""
_FULL_SPAN_DAYS = 330
"""Twelve monthly values span a little more."""


class StandIn(msgspec.Struct, frozen=True):
    """For curves that lack the short tenor: the slope as a line in that from another tenor."""

    short: float
    intercept: float
    multiple: float
    likeness: _Correlation


class Recessions(msgspec.Struct, frozen=True, tag="recession"):
    """A network that reads the slope between two tenors, in years, and forecasts a recession."""

    features: list[CurveFeature]
    short: float
    long: float
    trained_on: str
    """The curve's name."""
    usual_gap: float
    """How far the slope has been above its lowest of the year, on average."""
    likeness: _Correlation
    """Of the two."""
    stand_in: StandIn | None

    def read(self, days: Ints, slopes: Floats, short: float) -> tuple[list[float], list[float]]:
        """Each feature on the last day of the slopes from ``short``, and how far to trust it.

        The lowest slope of a short history is too high, which would look calm. So it is lowered,
        and doubted, in proportion to the part of the year that is unseen.
        """
        sure = 1.0
        if short != self.short and (line := self.stand_in):
            slopes, sure = line.intercept + line.multiple * slopes, line.likeness
        unseen, lowest = unseen_share(days), lowest_slope(days, slopes)
        values = {"slope": float(slopes[-1]), "lowest_slope": lowest - unseen * self.usual_gap}
        trust = {"slope": sure, "lowest_slope": sure * (1 - unseen * (1 - self.likeness))}
        return [values[name] for name in self.features], [trust[name] for name in self.features]


def lowest_slope(days: Ints, slopes: Floats) -> float:
    """Of the year up to the last of these days."""
    return float(slopes[np.searchsorted(days, days[-1] - _LOOK_BACK_DAYS, "right") :].min())


def unseen_share(days: Ints) -> float:
    """
    >>> unseen_share(np.array([0])), unseen_share(np.array([0, 165])), unseen_share(np.arange(400))
    (1.0, 0.5, 0.0)
    """
    return max(1 - int(days[-1] - days[0]) / _FULL_SPAN_DAYS, 0.0)
