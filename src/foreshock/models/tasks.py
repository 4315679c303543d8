"""What a market model forecasts, worked out from the closes that followed each day."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.models.features import MAX_BARS
from foreshock.models.rolling import TRADING_DAYS, volatility


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Over the next ``bars`` closes of ``input``: the deepest fall below today's close, the
    annualised volatility, or the return. With ``at_least``, the event that it reaches that size.
    """

    input: str
    measure: Literal["fall", "volatility", "return"] = "fall"
    bars: Annotated[int, msgspec.Meta(ge=1, le=MAX_BARS)] = 20
    at_least: float | None = None

    def __post_init__(self) -> None:
        if self.measure == "fall" and self.at_least is not None and not 0 < self.at_least < 1:
            raise InputError("a fall's at_least is a fraction between 0 and 1, such as 0.05")
        if self.measure == "volatility" and self.bars < 2:
            raise InputError("volatility needs at least 2 bars")

    def describe(self) -> str:
        """
        >>> Task("index", "fall", 60, 0.1).describe()
        'a fall of 10% or more within 60 trading days'
        """
        if self.at_least is None:
            return f"the {self.measure} over the next {self.bars} trading days"
        span = "within" if self.measure == "fall" else "over"
        size = f"{100 * self.at_least:g}%"
        return f"a {self.measure} of {size} or more {span} {self.bars} trading days"

    def outcomes(self, closes: Floats) -> Floats:
        """One per close; NaN until all its bars have passed, even if the fall came early.

        Counting early falls at the end of a history, but not early calm, would bias the rate.

        >>> Task("index", "fall", 2, 0.05).outcomes(np.array([100.0, 99, 95, 96, 97]))
        array([ 1.,  0.,  0., nan, nan])
        """
        padded = np.concatenate([closes, np.full(self.bars, np.nan)])
        return self.of_windows(sliding_window_view(padded, self.bars + 1))

    def of_windows(self, closes: Floats) -> Floats:
        """The outcome of each row's first close, from rows of ``bars + 1`` closes."""
        today = np.where(closes[:, 0] > 0, closes[:, 0], np.nan)
        if self.measure == "fall":
            size = 1 - closes[:, 1:].min(axis=1) / today
        elif self.measure == "return":
            size = closes[:, -1] / today - 1
        else:
            returns = np.diff(np.log(np.where(closes > 0, closes, np.nan)))
            size = np.array([volatility(row, float(TRADING_DAYS)) for row in returns])
            size[np.isnan(returns).any(axis=1)] = np.nan
        if self.at_least is None:
            return size
        # A fall from 100 to 90 is 10%, whichever way the division rounds.
        return np.where(np.isnan(size), np.nan, size >= self.at_least - 1e-12)
