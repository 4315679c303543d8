"""Statistics of a window of bars.

Each is computed afresh from the window. A running sum would be cheaper, but one outlier spoils it
for good: after 1e10 has left a window of 1, 2, 3, such a variance can read 4096 instead of 1.
"""

import math

import numpy as np

from foreshock.arrays import Floats
from foreshock.feeds.cadence import TRADING_DAYS as TRADING_DAYS
from foreshock.feeds.cadence import bars_per_year
from foreshock.feeds.window import Days
from foreshock.kernels import in_place_kernel, kernel


@in_place_kernel
def sample_variance(values: Floats) -> float:
    """The sample variance of the values that are not NaN.

    >>> sample_variance(np.array([1e9 + 1, np.nan, 1e9 + 2, 1e9 + 3]))
    1.0
    """
    count, total, squares = 0, 0.0, 0.0
    for value in values:
        if not math.isnan(value):
            count += 1
            total += value
    if count < 2:
        return math.nan
    for value in values:
        if not math.isnan(value):
            squares += (value - total / count) ** 2
    return squares / (count - 1)


@in_place_kernel
def annualised(variance: float, year: float) -> float:
    """The volatility of returns with this variance, of which ``year`` come in a year."""
    return math.sqrt(variance * year)


@in_place_kernel
def volatility(returns: Floats, year: float) -> float:
    """The annualised sample standard deviation of the returns that are not NaN."""
    return annualised(sample_variance(returns), year)


@kernel
def trailing_volatility(closes: Floats, days: Days, bars: int) -> Floats:
    """On each bar of a history, what the ``rolling`` monitor shows: NaN until it has its bars.

    >>> weeks = np.arange(0, 28, 7, np.int32)
    >>> trailing_volatility(np.array([100.0, 110, 99, 99]), weeks, 2).round(2)
    array([ nan,  nan, 1.02, 0.51])
    """
    returns = np.where(closes[:-1] > 0, closes[1:] / closes[:-1] - 1, np.nan)
    found = np.full(len(closes), np.nan)
    for bar in range(bars, len(closes)):
        found[bar] = volatility(returns[bar - bars : bar], bars_per_year(days[: bar + 1], bars))
    return found


@in_place_kernel
def gather_lowest(values: Floats, lowest: Floats) -> int:
    """Merge values into an ascending array of the lowest so far. Returns how many were not NaN."""
    count = 0
    for value in values:
        count += not math.isnan(value)
        place = len(lowest) - 1
        if value < lowest[place]:
            while place and lowest[place - 1] > value:
                lowest[place] = lowest[place - 1]
                place -= 1
            lowest[place] = value
    return count


@in_place_kernel
def mean_of_lowest(lowest: Floats, size: float) -> float:
    """The mean of the first ``size`` values, the boundary one weighted by its fraction.

    Of ascending returns, this is historical expected shortfall with its sign reversed.
    """
    total = 0.0
    for place in range(math.ceil(size)):
        total += lowest[place] * min(size - place, 1.0)
    return total / size


@in_place_kernel
def highest(values: Floats, at_least: float) -> float:
    for value in values:
        if value > at_least:
            at_least = value
    return at_least


@in_place_kernel
def drawdown(closes: Floats, earlier_peak: float) -> float:
    """The fall of the last close from the highest so far, as a fraction of a positive peak.

    >>> drawdown(np.array([40.0, 44.0, 33.0]), -np.inf)
    0.25
    """
    peak = highest(closes, earlier_peak)
    return 1 - closes[-1] / peak if peak > 0 else math.nan
