"""Time is an integer count of UTC milliseconds; a day is a count of days since 1970."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

from foreshock.errors import InputError

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
NEVER, FOREVER = -(2**62), 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
_DURATION = re.compile(r"([0-9]{1,9}) ?(ms|s|m|h|d)")
_DATE_LENGTH = len("2024-03-01")

EPOCH_TEXT = r"-?[0-9]{9,19}(\.[0-9]+)?"
COMPACT_TIME = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d([0-5]\d)?"
"""Such as 202403011430, which has the size of epoch milliseconds in 1976."""
EPOCH_SIZES = (1e8, 1e10, 1e14, 1e17)
"""The least counts that look like seconds, milliseconds, microseconds and nanoseconds."""
NEAR_1970 = 3653 * DAY

EARLIEST = (datetime(1800, 1, 1, tzinfo=UTC) - _EPOCH) // _MILLISECOND
LATEST = (datetime(2200, 1, 1, tzinfo=UTC) - _EPOCH) // _MILLISECOND


def parse_duration(text: str) -> int:
    """Milliseconds in a whole number of ``ms``, ``s``, ``m``, ``h`` or ``d``.

    >>> parse_duration("90s")
    90000
    """
    match = _DURATION.fullmatch(text.strip())
    if match is None:
        raise InputError(f"{text!r} is not a duration; write it like 100ms, 30s, 5m, 2h or 3d")
    return int(match[1]) * _UNITS[match[2]]


def format_duration(milliseconds: int) -> str:
    """A duration for people: the largest unit that fits, to one decimal.

    >>> format_duration(90_000)
    '1.5m'
    """
    unit = next((unit for unit, size in _UNITS.items() if milliseconds >= size), "s")
    return f"{round(milliseconds / _UNITS[unit], 1):g}{unit}"


class Epochs:
    """The unit of one column's or one stream's epoch counts.

    A count's size gives its unit. But near 1970 counts are small in any unit, so a source that
    has used a unit within ten years of 1970 is taken to use it for its smaller counts too.

    >>> Epochs().per_second(345_600_000)  # Seconds, in 1980.
    1
    >>> epochs = Epochs()
    >>> epochs.per_second(-31_536_000_000), epochs.per_second(345_600_000)  # 1969, then 1970.
    (1000, 1000)
    """

    def __init__(self) -> None:
        self.now = NEVER
        """A count that gives the present in the unit of its size is always read so."""
        self._near_1970 = 0

    def per_second(self, count: float) -> int:
        size = abs(count)
        own = 1000 ** sum(size >= least for least in EPOCH_SIZES[1:])
        if size < EPOCH_SIZES[0]:
            own = self._near_1970 or 1000
        elif abs(in_milliseconds(count, own) - self.now) < DAY:
            return own
        unit = max(own, self._near_1970)
        # Feeds write 0 or -1 for a time that they lack, which says nothing of their unit.
        if DAY <= in_milliseconds(size, unit) <= NEAR_1970:
            self._near_1970 = unit
        return unit


def in_milliseconds(counts: Any, per_second: int) -> Any:
    """One count or an array of them. Integers stay exact."""
    # Half a microsecond is added, since 0.123 of a second is stored as a little less.
    return (counts * SECOND + 5e-4) // 1 if per_second == 1 else counts // (per_second // SECOND)


def parse_time(value: str | int | float, epochs: Epochs | None = None) -> tuple[int, bool]:
    """An event's time, and whether it was a date alone.

    A date alone means that day's close, which is the last millisecond of the UTC day until a
    calendar says otherwise. A time without a zone is UTC. ``epochs`` knows the source's counts.

    >>> parse_time("1970-01-01"), parse_time("1970-01-01T01:00:00+01:00")
    ((86399999, True), (0, False))
    >>> parse_time(1709303400), parse_time("1709303400000000")
    ((1709303400000, False), (1709303400000, False))
    """
    if isinstance(value, str) and re.fullmatch(EPOCH_TEXT, value):
        if re.fullmatch(COMPACT_TIME, value):
            value = f"{value[:8]}T{value[8:]}"
        else:
            value = float(value) if "." in value else int(value)
    elif isinstance(value, int) and 18e6 <= value < 22e6:
        with suppress(ValueError):
            value = date.fromisoformat(str(value)).isoformat()
    dated = isinstance(value, str) and len(value) <= _DATE_LENGTH
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise InputError(f"time {value[:40]!r} is not ISO 8601 or an epoch count") from None
        time = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND
    else:
        time = in_milliseconds(value, (epochs or Epochs()).per_second(value))
    if not EARLIEST <= time < LATEST:
        raise InputError("time is outside the years 1800 to 2199")
    return (end_of_day(int(time) // DAY) if dated else int(time)), dated


def end_of_day(day: int) -> int:
    return (day + 1) * DAY - 1


def format_time(time: int) -> str:
    """
    >>> format_time(1500)
    '1970-01-01T00:00:01.500Z'
    """
    moment = _EPOCH + int(time) * _MILLISECOND
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def format_day(day: int) -> str:
    return (_EPOCH.date() + timedelta(days=int(day))).isoformat()


def day_of(calendar_date: date) -> int:
    return (calendar_date - _EPOCH.date()).days
