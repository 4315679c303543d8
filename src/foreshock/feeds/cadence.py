"""How many bars make a series' year, which is what annualises its volatility."""

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats, Ints
from foreshock.feeds.calendars import NO_SESSION
from foreshock.kernels import in_place_kernel, kernel

TRADING_DAYS = 252
_CALENDAR_DAYS = 365
_SIX_DAY_WEEKS = 313
_SLOW_CADENCES = (52.0, 26.0, 12.0, 4.0, 2.0, 1.0)
_RECENT_BARS = 28
_SHORTEST_WEEK = 5


@in_place_kernel
def bars_per_year(days: NDArray[np.int32]) -> float:
    """From the days of the latest bars, oldest first. Holidays and outages change nothing.

    >>> bars_per_year(np.arange(30, dtype=np.int32)), bars_per_year(np.arange(0, 70, 7, np.int32))
    (365.0, 52.0)
    """
    last = len(days) - 1
    first = max(last - _RECENT_BARS, 0)
    while first < last and days[first] == NO_SESSION:
        first += 1
    long_gaps = long_days = weekend_gaps = 0
    for bar in range(first, last):
        gap = days[bar + 1] - days[bar]
        if gap >= _SHORTEST_WEEK:
            long_gaps += 1
            long_days += gap
        weekend_gaps += gap > 2
    gaps = last - first
    if 2 * long_gaps > gaps:
        rate, nearest = _CALENDAR_DAYS * long_gaps / long_days, _SLOW_CADENCES[0]
        for cadence in _SLOW_CADENCES:
            if abs(np.log(cadence / rate)) < abs(np.log(nearest / rate)):
                nearest = cadence
        return nearest
    # Until a whole week has been seen, nothing shows that a series trades at weekends.
    if gaps < 6 or 14 * weekend_gaps > gaps:
        return float(TRADING_DAYS)
    days_off = days[last] - days[first] - gaps - (long_days - long_gaps)
    return float(_SIX_DAY_WEEKS if 9 * days_off > gaps else _CALENDAR_DAYS)


@kernel
def bars_per_year_of(days: NDArray[np.int32], rows: Ints) -> Floats:
    found = np.empty(len(rows))
    for index, row in enumerate(rows):
        found[index] = bars_per_year(days[row])
    return found
