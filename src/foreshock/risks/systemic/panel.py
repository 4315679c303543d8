"""The desk's shares side by side. Their bars are matched by day, since each has gaps of its own."""

import math

import numpy as np

from foreshock.arrays import Codes, Flags, Floats, Ints
from foreshock.feeds.asset_classes import SHARE
from foreshock.feeds.marks import REWRITTEN
from foreshock.feeds.series import Series
from foreshock.feeds.status import STALE
from foreshock.feeds.window import NO_BAR, Days
from foreshock.kernels import in_place_kernel, kernel
from foreshock.monitors import Column, Table, View
from foreshock.risks.systemic.parts import SHARES_TO_AN_INDEX

LEAST_SHARES = SHARES_TO_AN_INDEX
LEAST_RETURNS = 60
YEAR = 365
_A_SUNDAY = 3
_LONGEST_GAP = 5
"""In days. A return over more is not one day's."""
_LARGEST_RETURN = 0.5


class Panel:
    """Which prices are shares, and when figures that need a year of their bars are due again.

    That is when the first share opens a bar of a new day or week, on the days before it.
    """

    def __init__(self, **columns: Column) -> None:
        self.keys = Table(is_share=Column(False), **columns)
        self.clock = Table(day=Column(NO_BAR), shares=Column(0))
        self.clock.add(["panel"])

    @property
    def day(self) -> int:
        return int(self.clock["day"][0])

    @property
    def count(self) -> int:
        """The most shares that it has held since the desk file changed."""
        return int(self.clock["shares"][0])

    def advance(self, view: View) -> tuple[bool, bool]:
        """Take in new keys. Returns whether the daily figures are due, and the weekly ones."""
        prices, is_share = view.prices, self._follow(view.prices, view.afresh)
        if view.is_quiet or not self.count:
            return False, False
        before = self.day
        day = _latest_day(prices.days, prices.marks, is_share, prices.status, before)
        self.clock["day"][0] = day
        is_new_week = (day - _A_SUNDAY) // 7 > (before - _A_SUNDAY) // 7
        return view.afresh or day > before, view.afresh or is_new_week

    def _follow(self, prices: Series, afresh: bool) -> Flags:
        new = self.keys.follow(prices.keys)
        is_share = self.keys["is_share"]
        if rows := range(0 if afresh else new.start, new.stop):
            is_share[rows] = prices.asset_classes[rows] == SHARE
            self.clock["shares"][0] = max(is_share.sum(), 0 if afresh else self.count)
        return is_share


@in_place_kernel
def _latest_day(days: Days, marks: Codes, is_share: Flags, statuses: Codes, latest: int) -> int:
    for row in range(len(marks)):
        if marks[row] & REWRITTEN and is_share[row] and statuses[row] != STALE:
            latest = max(latest, days[row, -1])
    return latest


@in_place_kernel
def daily_return(returns: Floats, days: Days, bar: int) -> float:
    """NaN unless it is one day's. It is capped, since a split that nobody declared is no news."""
    if days[bar] - days[bar - 1] > _LONGEST_GAP or math.isnan(returns[bar]):
        return math.nan
    return min(max(returns[bar], -_LARGEST_RETURN), _LARGEST_RETURN)


@in_place_kernel
def bars_between(days: Days, first_day: int, end_day: int) -> tuple[int, int]:
    """The range of the bars from one day up to another, of those that have a bar before them."""
    end = len(days)
    while end > 0 and days[end - 1] >= end_day:
        end -= 1
    return max(int(np.searchsorted(days, first_day)), 1), end


@kernel
def market_returns(returns: Floats, days: Days, rows: Ints, day: int) -> Floats:
    """These rows' mean return on each day of the year before ``day``.

    It is NaN on a day when few of them traded, beside the days round it.
    """
    sums, counts = np.zeros(YEAR), np.zeros(YEAR)
    for row in rows:
        own, own_days = returns[row], days[row]
        first, end = bars_between(own_days, day - YEAR, day)
        for bar in range(first, end):
            value = daily_return(own, own_days, bar)
            if not math.isnan(value):
                sums[own_days[bar] - day + YEAR] += value
                counts[own_days[bar] - day + YEAR] += 1
    for place in range(YEAR):
        is_thin = 4 * counts[place] < counts[max(place - 6, 0) : place + 7].max()
        sums[place] = math.nan if is_thin else sums[place] / counts[place]
    return sums
