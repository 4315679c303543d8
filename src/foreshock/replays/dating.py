"""Which day's row of ``scores.csv`` a score belongs in, so that no row holds what was learnt later.

A bar is scored again whenever an input changes, as when a volatility index ticks on the morning
after its market's last close. Once the bar's day is over, such a score counts for the day on which
it was computed.
"""

from collections.abc import Sequence

import numpy as np

from foreshock.arrays import Codes, Flags, Floats, Ints
from foreshock.desk import Desk
from foreshock.engine import Scores
from foreshock.feeds.calendars import Calendar, load_calendar
from foreshock.feeds.status import CLOSED
from foreshock.kernels import kernel
from foreshock.table import Column, Table
from foreshock.times import DAY, NEVER


def time_zones(desk: Desk) -> list[Calendar]:
    tables = [*desk.prices.values(), *desk.rates.values()]
    named = {(one.calendar, one.timezone) for one in tables if one.calendar or one.timezone}
    return [Calendar(zone) for zone in {load_calendar(*names).zone for names in named}]


class Dating:
    """For one monitor. A day is over once it has ended in UTC and in each of ``zones``."""

    def __init__(self, metrics: int, zones: Sequence[Calendar]) -> None:
        self._zones = zones
        self._latest = Table(day=Column(NEVER), values=Column(np.nan, (metrics,)))

    def days(self, steps: Sequence[Scores], names: Table, keys: Ints, values: Floats) -> Ints:
        """A day for each row of these steps, or ``NEVER`` for one that adds nothing."""
        self._latest.follow(names.keys)
        sizes = [len(scores.keys) for scores in steps]
        times = np.array([scores.time for scores in steps])
        todays = np.min([times // DAY, *(zone.bar_days(times) for zone in self._zones)], axis=0)
        return _date(
            keys,
            np.concatenate([scores.days for scores in steps]),
            np.repeat(todays, sizes),
            np.repeat([scores.of_own_bars for scores in steps], sizes),
            np.concatenate([scores.status for scores in steps]),
            values,
            self._latest["day"],
            self._latest["values"],
        )


@kernel
def _date(
    keys: Ints,
    days: Ints,
    todays: Ints,
    of_own_bars: Flags,
    status: Codes,
    values: Floats,
    latest_days: Ints,
    latest_values: Floats,
) -> Ints:
    for row, key in enumerate(keys):
        is_news = latest_days[key] == NEVER
        for metric in range(values.shape[1]):
            new, old = values[row, metric], latest_values[key, metric]
            is_news |= new != old and not (np.isnan(new) and np.isnan(old))
        # A close that had to wait for its confirmation was still struck on its own day.
        is_first_of_its_bar = of_own_bars[row] and NEVER < latest_days[key] < days[row]
        if status[row] == CLOSED:
            days[row] = NEVER
        elif days[row] < todays[row] and not is_first_of_its_bar:
            days[row] = todays[row] if is_news else NEVER
        if days[row] != NEVER:
            latest_days[key] = max(latest_days[key], days[row])
            for metric in range(values.shape[1]):
                latest_values[key, metric] = values[row, metric]
    return days
