"""When a market trades, and which day's bar a moment belongs to."""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from foreshock.arrays import Flags, Ints
from foreshock.feeds.events import Ticks
from foreshock.feeds.settings import SeriesSettings
from foreshock.times import DAY, MINUTE, SECOND, day_of

QUARTER_HOUR = 15 * MINUTE
"""Midnight in every time zone falls on a quarter of an hour of UTC."""
OPENS, CLOSES, SESSION_DAY, HOURS_BEFORE, DAYS_BEFORE = range(5)
"""Columns of a timetable. A session with a lunch break takes two rows."""

# Fixed, since the library's default span moves with the wall clock.
_FIRST_DAY, _LAST_DAY = "1970-01-01", "2060-12-31"


@dataclass(frozen=True, eq=False)
class Calendar:
    """A time zone, and an exchange's timetable for the years that it is known."""

    zone: tzinfo
    timetable: Ints = field(default_factory=lambda: np.empty((0, 5), np.int64))

    def bar_days(self, times: Ints) -> Ints:
        """The day of the session in progress, or else the local date."""
        quarters, inverse = np.unique(times // QUARTER_HOUR, return_inverse=True)
        starts = quarters * QUARTER_HOUR
        local = [datetime.fromtimestamp(start // SECOND, self.zone) for start in starts.tolist()]
        days = np.array([day_of(moment.date()) for moment in local], np.int64)
        if len(self.timetable):
            begun = self.timetable[np.searchsorted(self.timetable[:, OPENS], starts, "right") - 1]
            trading = (begun[:, OPENS] <= starts) & (starts < begun[:, CLOSES])
            days[trading] = begun[trading, SESSION_DAY]
        return days[inverse]

    def are_sessions(self, days: Ints) -> Flags:
        """False for the weekends and holidays that the timetable knows of."""
        if not len(self.timetable):
            return np.ones(len(days), np.bool_)
        sessions = self.timetable[:, SESSION_DAY]
        latest = sessions[np.searchsorted(sessions, days, "right") - 1]
        return (latest >= days) | (days >= sessions[-1])

    def closing_times(self, days: Ints) -> Ints:
        """Each day's close, and no later than the end of that day in UTC."""
        ends = (days + 1) * DAY - 1
        if not len(self.timetable):
            return ends
        latest = self.timetable[np.searchsorted(self.timetable[:, SESSION_DAY], days, "right") - 1]
        closes = np.clip(latest[:, CLOSES], days * DAY, ends)
        return np.where(latest[:, SESSION_DAY] == days, closes, ends)


@cache
def load_calendar(exchange: str | None, timezone: str | None) -> Calendar:
    if exchange is None:
        return Calendar(ZoneInfo(timezone or "UTC"))
    import exchange_calendars
    import pandas as pd

    market = type(exchange_calendars.get_calendar(exchange))
    first, last = pd.Timestamp(_FIRST_DAY), pd.Timestamp(_LAST_DAY)
    calendar = market(
        max(first, market.bound_min() or first), min(last, market.bound_max() or last)
    )
    schedule = calendar.schedule
    lunch = schedule["break_start"].notna().to_numpy()
    opens, pauses, resumes, closes = (
        schedule[column].to_numpy("datetime64[ms]").astype(np.int64)
        for column in ("open", "break_start", "break_end", "close")
    )
    days = schedule.index.to_numpy("datetime64[D]").astype(np.int64)
    mornings = np.column_stack([opens, np.where(lunch, pauses, closes), days])
    spans = np.concatenate([mornings, np.column_stack([resumes, closes, days])[lunch]])
    spans = spans[np.argsort(spans[:, OPENS])]
    lengths = spans[:, CLOSES] - spans[:, OPENS]
    days_before = np.searchsorted(days, spans[:, SESSION_DAY])
    return Calendar(calendar.tz, np.column_stack([spans, lengths.cumsum() - lengths, days_before]))


class Calendars:
    """Those that the keys of one stream follow, with their timetables end to end for kernels."""

    def __init__(self) -> None:
        self._known: list[Calendar] = []
        self.timetables: Ints = np.empty((0, 5), np.int64)

    def place_of(self, settings: SeriesSettings) -> int:
        """-1 for a series that follows none."""
        if not (settings.calendar or settings.timezone):
            return -1
        calendar = load_calendar(settings.calendar, settings.timezone)
        if calendar not in self._known:
            self._known.append(calendar)
            self.timetables = np.concatenate([self.timetables, calendar.timetable])
        return self._known.index(calendar)

    def rows_of(self, place: int) -> tuple[int, int]:
        """Where one's timetable starts and stops in ``timetables``."""
        lengths = [len(calendar.timetable) for calendar in self._known[: place + 1]]
        return sum(lengths[:-1]), sum(lengths)

    def bar_days(self, ticks: Ticks, places: Ints) -> tuple[Ints, Flags]:
        """The day of each tick's bar, and whether it has a session. ``places`` are by code."""
        days, in_session = ticks.times // DAY, np.full(len(ticks), True)
        for place, calendar in enumerate(self._known):
            follows = places[ticks.codes] == place
            if (timed := follows & ~ticks.dated).any():
                days[timed] = calendar.bar_days(ticks.times[timed])
            in_session[follows] = calendar.are_sessions(days[follows])
        return days, in_session
