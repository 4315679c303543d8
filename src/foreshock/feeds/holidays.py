"""The dates on which markets all over the world shut, close early or change their clocks.

A local holiday shows as a market that does not open, and needs no list. An early close looks just
like a dead feed, so only its date can tell the two apart.
"""

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes
from foreshock.kernels import in_place_kernel
from foreshock.times import DAY, HOUR

_YEARS = np.arange("1970", "2200", dtype="datetime64[Y]")
_ONE_DAY = np.timedelta64(1, "D")
_WEEKDAYS = "Mon Tue Wed Thu Fri"
_NOON, _NEW_YORK_NOON, _NO_HOLIDAY = 12, 16, 24


def _each_year(month: int, day: int) -> NDArray[np.datetime64]:
    return _YEARS + np.timedelta64(month - 1, "M") + np.timedelta64(day - 1, "D")


def _on_or_after(weekdays: str, month: int, day: int) -> NDArray[np.datetime64]:
    return np.busday_offset(_each_year(month, day), 0, "forward", weekdays)


def _easters() -> NDArray[np.datetime64]:
    """The Sunday after the paschal full moon, by Gauss's rule, whose constant holds to 2199."""
    golden = (_YEARS.astype(np.int64) + 1970) % 19
    moon = (19 * golden + 24) % 30
    moon -= (moon == 29) | ((moon == 28) & (golden > 10))
    return np.busday_offset(_each_year(3, 22) + moon * _ONE_DAY, 0, "forward", "Sun")


def _first_holiday_hours() -> Codes:
    """For each day since 1970, the hour of UTC from which markets may be shut."""
    thanksgiving = _on_or_after("Thu", 11, 22)
    # Futures halt at about noon on American holidays, and shares on the days beside two of them.
    american = [
        *(_on_or_after("Mon", *first) for first in ((1, 15), (2, 15), (5, 25), (9, 1))),
        *(np.busday_offset(_each_year(6, 19), 0, way) for way in ("forward", "backward")),
        _each_year(7, 3),
        _on_or_after(_WEEKDAYS, 7, 4),
        thanksgiving,
        thanksgiving + _ONE_DAY,
    ]
    eves = [np.busday_offset(_each_year(12, day), 0, "backward") for day in (24, 31)]
    christmas, new_year = _on_or_after(_WEEKDAYS, 12, 25), _on_or_after(_WEEKDAYS, 1, 1)
    whole = [_easters() - 2 * _ONE_DAY, christmas, new_year]
    hours = np.full(366 * len(_YEARS), _NO_HOLIDAY, np.int8)
    for hour, days in ((_NEW_YORK_NOON, american), (_NOON, eves), (0, whole)):
        hours[np.concatenate(days).astype(np.int64)] = hour
    return hours


_FIRST_HOURS = _first_holiday_hours()


@in_place_kernel
def is_holiday(time: int) -> bool:
    """Whether many markets are shut at this moment, on a day on which they usually trade."""
    day = time // DAY
    return 0 <= day < len(_FIRST_HOURS) and time % DAY >= _FIRST_HOURS[day] * HOUR


@in_place_kernel
def is_holiday_date(time: int) -> bool:
    return is_holiday(time // DAY * DAY + DAY - 1)


@in_place_kernel
def clocks_may_change(time: int) -> bool:
    """From 7 March to 21 April and from 23 September to 21 November, give or take a day."""
    day_of_year = time / DAY % 365.2425
    return 65 <= day_of_year < 111 or 265 <= day_of_year < 325
