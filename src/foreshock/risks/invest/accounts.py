"""The latest published figures of shares, sectors and the market, as arrays.

They are derived from the desk's indicators, and so are never stored.
"""

import re
from collections.abc import Iterable

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.feeds.events import Indicator
from foreshock.feeds.indicators import Indicators
from foreshock.risks.invest.ratios import EARNINGS_YEARS
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER, format_day

SERIES = (
    "eps",
    "roe",
    "equity",
    "debt_equity",
    "beta",
    "forecast",
    "pe",
    "risk_free",
    "market_return",
    "inflation",
)
NOBODY = ""
"""The entity of a share that has no sector. No figure can be published for it."""

_SHORT_LIVED = {"forecast": 14 * DAY, "pe": 100 * DAY}
_YEAR = re.compile(r"(?:FY ?)?([0-9]{4})")


class Accounts:
    def __init__(self, max_age: int) -> None:
        self._max_ages = dict.fromkeys(SERIES, max_age) | _SHORT_LIVED
        self.table = Table(
            values=Column(np.nan, (len(SERIES),)),
            times=Column(NEVER, (len(SERIES),)),
            earnings=Column(np.nan, (EARNINGS_YEARS,)),
            earnings_times=Column(NEVER, (EARNINGS_YEARS,)),
        )

    def read(self, indicators: Indicators, changes: Iterable[tuple[str, str]]) -> None:
        """Take in these series of these entities."""
        for entity, series in changes:
            row, column = self.table.add([entity])[0], SERIES.index(series)
            periods = indicators.periods(entity, series)
            if series == "eps":
                years = {year: figure for figure in periods.values() if (year := year_of(figure))}
                wanted = range(
                    max(years, default=0) + 1 - EARNINGS_YEARS, max(years, default=0) + 1
                )
                for place, year in enumerate(wanted):
                    found = years.get(year)
                    self.table["earnings"][row, place] = found.value if found else np.nan
                    self.table["earnings_times"][row, place] = found.time if found else NEVER
                latest = years.get(wanted[-1])
            elif series == "beta":
                # Vendors write a missing beta as zero, which would pass every limit.
                usable = [period for period, figure in periods.items() if figure.value]
                latest = periods[max(usable)] if usable else None
            else:
                latest = indicators.latest(entity, series)
            self.table["values"][row, column] = latest.value if latest else np.nan
            self.table["times"][row, column] = latest.time if latest else NEVER

    def published(self, series: str, rows: Ints) -> Ints:
        return self.table["times"][rows, SERIES.index(series)]

    def current(self, series: str, rows: Ints, now: int) -> Floats:
        """NaN where it was never published, or too long ago."""
        is_recent = self.published(series, rows) >= now - self._max_ages[series]
        return np.where(is_recent, self.table["values"][rows, SERIES.index(series)], np.nan)


def year_of(earnings: Indicator) -> int | None:
    """None for a part of a year, or an estimate. A fiscal year may be named after the next one.

    >>> [year_of(Indicator("A", "eps", one, 0, 1)) for one in ("1969", "FY1971", "1969Q1", "1972")]
    [1969, 1971, None, None]
    """
    match = _YEAR.fullmatch(earnings.period)
    published = int(format_day(earnings.time // DAY)[:4])
    return int(match[1]) if match and int(match[1]) <= published + 1 else None
