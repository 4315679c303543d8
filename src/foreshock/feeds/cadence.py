"""How often a series has a bar, which decides its year and whether daily models apply to it."""

import math

import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.window import NO_BAR, Days
from foreshock.kernels import in_place_kernel, kernel

TRADING_DAYS = 252
RECENT_BARS = 20
_CALENDAR_DAYS = 365
_SIX_DAY_WEEKS = 313
_SLOW_CADENCES = (52.0, 26.0, 12.0, 4.0, 2.0, 1.0)
_LONG_GAP, _LONGEST_HOLIDAY = 5, 10
_HOLIDAYS_IN_A_ROW = 2
_BARS_TO_KNOW_A_WEEK = 28


@in_place_kernel
def bars_per_year(days: Days, bars: int = RECENT_BARS) -> float:
    """For the last ``bars`` returns, given their days. Holidays and outages change nothing.

    Where weekly or monthly history runs into daily bars, each return counts for its own span.

    >>> bars_per_year(np.arange(30, dtype=np.int32)), bars_per_year(np.arange(0, 70, 7, np.int32))
    (365.0, 52.0)
    """
    first = _first(days, bars)
    gaps = len(days) - 1 - first
    slow_gaps, slow_days = _slow_gaps(days, first)
    if not slow_gaps:
        return _daily_year(days)
    rate, slow_year = _CALENDAR_DAYS * slow_gaps / slow_days, _SLOW_CADENCES[0]
    for cadence in _SLOW_CADENCES:
        if abs(math.log(cadence / rate)) < abs(math.log(slow_year / rate)):
            slow_year = cadence
    if slow_gaps == gaps:
        return slow_year
    return gaps / (slow_gaps / slow_year + (gaps - slow_gaps) / _daily_year(days))


@kernel
def bars_per_year_of(days: Days, rows: Ints, bars: int = RECENT_BARS) -> Floats:
    found = np.empty(len(rows))
    for index, row in enumerate(rows):
        found[index] = bars_per_year(days[row], bars)
    return found


@kernel
def are_daily(days: Days, rows: Ints, bars: int) -> Flags:
    """Whether at most a tenth of each row's last ``bars`` are a week or more apart by habit."""
    found, bars = np.ones(len(rows), np.bool_), max(bars, RECENT_BARS)
    for index, row in enumerate(rows):
        first = _first(days[row], bars)
        gaps = days.shape[1] - 1 - first
        # Most windows span too few days to need a closer look.
        if 2 * (days[row, -1] - days[row, first]) > 3 * gaps:
            found[index] = 10 * _slow_gaps(days[row], first)[0] <= gaps
    return found


@in_place_kernel
def keeps_slow_cadence(days: Days, day: int) -> bool:
    """Whether a tick on a day without a session is a weekly or monthly row, not a daily repeat."""
    after = int(np.searchsorted(days, day, "left"))
    if after < len(days) and days[after] - day < _LONG_GAP:
        return bool(days[after] == day)
    if after == 0:
        return True
    gap = day - days[after - 1]
    follows_slow_bar = after == 1 or days[after - 1] - days[after - 2] >= _LONG_GAP
    return bool(gap > _LONGEST_HOLIDAY or (gap >= _LONG_GAP and follows_slow_bar))


@in_place_kernel
def _first(days: Days, bars: int) -> int:
    """The bar on which the last ``bars`` returns begin, or as many as there are."""
    first = max(len(days) - 1 - bars, 0)
    if days[first] == NO_BAR:
        first = min(int(np.searchsorted(days, NO_BAR, "right")), len(days) - 1)
    return first


@in_place_kernel
def _slow_gaps(days: Days, first: int) -> tuple[int, int]:
    """From a bar on, the long gaps that come too many in a row to be holidays, and their days."""
    count = total = 0
    last = len(days) - 1
    start = oldest = _first(days, last - first + _HOLIDAYS_IN_A_ROW)
    for bar in range(oldest, last + 1):
        if bar == last or days[bar + 1] - days[bar] < _LONG_GAP:
            if bar > first and (bar - start > _HOLIDAYS_IN_A_ROW or bar - start == last - oldest):
                count += bar - max(start, first)
                total += days[bar] - days[max(start, first)]
            start = bar + 1
    return count, total


@in_place_kernel
def _daily_year(days: Days) -> float:
    """By how many days of the week have a bar in at least every other week."""
    tallies = 0  # A byte for each day of the week.
    for day in days[_first(days, _BARS_TO_KNOW_A_WEEK - 1) :]:
        tallies += 1 << 8 * (day % 7)
    most = regular = 0
    for weekday in range(7):
        most = max(most, tallies >> 8 * weekday & 255)
    for weekday in range(7):
        regular += 2 * (tallies >> 8 * weekday & 255) >= most
    return float(
        _CALENDAR_DAYS if regular == 7 else _SIX_DAY_WEEKS if regular == 6 else TRADING_DAYS
    )
