"""How many pages a desk gets, and the size of move that buys one for each key."""

import msgspec
import numpy as np
from msgspec.structs import replace

from foreshock.arrays import Flags, Floats
from foreshock.feeds.urgency import RUNG
from foreshock.times import DAY, NEVER

USUAL_LEVEL = 3.9
"""The size at which a shock is announced, unless a desk asks for more pages than that gives."""
USUAL_PAGES_A_YEAR = 200
_YEAR = 365 * DAY
_SHARE_FOR_HOLDINGS = 0.5
_KEPT_OF_A_DAY = 0.2
_MOST_GENEROUS = 32
_LEAST_RESERVE, _RESERVE_IN_YEARS = 10, 1 / 6

# Sizes, and the pages a year that one key gave at each: docs/methods/shock.md. The last of each
# list is extrapolated.
_INTRADAY = (2.6, 3.0, 3.3, 3.6, 3.9, 4.3, 4.8, 5.5, 6.5, 8, 10, 13, 20, 50)
_INTRADAY_PAGES = (71, 52, 40, 30, 23, 17, 11.7, 8.2, 4.9, 3.2, 1.0, 0.34, 0.14, 0.003)
_DAILY = (2.0, 2.5, 3.0, 3.9, 5, 6, 7, 8, 10, 13, 20, 30, 50)
_DAILY_PAGES = (12.7, 6.6, 3.7, 1.65, 0.78, 0.46, 0.3, 0.2, 0.11, 0.031, 0.005, 0.0012, 0.0002)


def level_for(pages_a_year: Floats, is_intraday: Flags) -> Floats:
    """
    >>> level_for(np.array([23.0, 1.65]), np.array([True, False]))
    array([3.9, 3.9])
    """
    rarity = -np.log(pages_a_year)
    intraday = np.interp(rarity, -np.log(_INTRADAY_PAGES), _INTRADAY)
    return np.where(is_intraday, intraday, np.interp(rarity, -np.log(_DAILY_PAGES), _DAILY))


class Spending(msgspec.Struct):
    debt: float = 0.0
    """Pages beyond those that time has paid for. Below zero, pages that were asked for in vain."""
    time: int = NEVER
    today: int = 0
    market_pages: int = 0


class Budget:
    """A leaky bucket. As it fills, levels rise; once it is full, most shocks are `info`."""

    def __init__(self, pages_a_year: float | None, pages_a_day: int) -> None:
        self.spending = Spending()
        self._is_asked_for, self._pages_a_day = pages_a_year is not None, pages_a_day
        self.pages_a_year = pages = pages_a_year or USUAL_PAGES_A_YEAR
        self._reserve = max(pages * _RESERVE_IN_YEARS, min(pages, _LEAST_RESERVE), 1)

    def levels(self, time: int, is_intraday: Flags, is_active: Flags, stakes: Floats) -> Floats:
        """Keys share the pages alike, except for a part that goes to holdings by their money."""
        shares = np.full(len(stakes), 1 / max(int(is_active.sum()), 1))
        if stakes.any():
            shares += _SHARE_FOR_HOLDINGS * (stakes / stakes.sum() - shares)
        fullness, pages = self._debt(time) / self._reserve, self.pages_a_year * shares
        levels = level_for(np.clip(2 * (1 - fullness), 0.25, 1) * pages, is_intraday)
        if not self._is_asked_for:
            levels = np.maximum(levels, USUAL_LEVEL)
        elif fullness < 0:  # These keys are tamer than those of the table.
            lower = level_for(_MOST_GENEROUS**-fullness * pages, is_intraday)
            levels = np.clip(lower, np.minimum(levels, USUAL_LEVEL), levels)
        # Only at these rungs is a move judged at once.
        lowest = min(levels.min(), USUAL_LEVEL)
        return lowest + np.round((levels - lowest) / RUNG) * RUNG

    def spend(self, time: int, is_critical: bool, is_held: bool = False) -> bool:
        """Whether a page can be afforded, in which case it is paid for.

        Some of each day's pages, and a second reserve, are kept for critical shocks and holdings.
        """
        debt, spending = self._debt(time), self.spending
        today = spending.today if time // DAY == spending.time // DAY else 0
        rank = int(is_critical) + int(is_held)
        allowed_today = self._pages_a_day - (2 - rank) * int(_KEPT_OF_A_DAY * self._pages_a_day)
        if today >= allowed_today or debt + 1 > self._reserve * (1 + rank):
            return False
        self.spending = replace(spending, debt=debt + 1, time=time, today=today + 1)
        return True

    def charge(self, time: int, market_pages: int) -> None:
        """Settle up, given the market's total of pages. Those never touch what is kept back."""
        spending, debt = self.spending, self._debt(time)
        debt = max(debt, min(debt + market_pages - spending.market_pages, self._reserve))
        today = spending.today if time // DAY == spending.time // DAY else 0
        self.spending = Spending(debt, time, today, market_pages)

    def _debt(self, time: int) -> float:
        spending = self.spending
        least = -self._reserve if self._is_asked_for and spending.time != NEVER else 0.0
        return still_owed(spending.debt, time - spending.time, self.pages_a_year, least)


def still_owed(debt: float, elapsed: int, pages_a_year: float, least: float = 0.0) -> float:
    return max(debt - elapsed / _YEAR * pages_a_year, least)
