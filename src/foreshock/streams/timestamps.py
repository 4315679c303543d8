"""Reading the times of many events at once.

Neighbouring events mostly share a minute. Only the first of each such run goes to ``parse_time``,
which alone decides what is a valid time; the others differ from it by their seconds.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Flags, Ints
from foreshock.errors import InputError
from foreshock.kernels import kernel
from foreshock.times import LATEST, NEAR_1970, SECOND, Epochs, in_milliseconds, parse_time

UNREADABLE = 2 * LATEST
"""Stands for a stamp that is not a time. It is later than any limit."""

_SECONDS_AT = len("2024-03-01T14:30:")
_HYPHEN, _COLON, _POINT, _ZERO = b"-:.0"


def read_times(stamps: Sequence[Any], epochs: Epochs | None = None) -> tuple[Ints, Flags]:
    """Each stamp's time, and whether it was a date alone.

    >>> read_times(["1970-01-01T00:01:02.5Z", "1970-01-01T00:01:03.0Z", "1970-01-01"])
    (array([   62500,    63000, 86399999]), array([False, False,  True]))
    """
    epochs = epochs or Epochs()
    if (times := _counts_of_one_unit(stamps, epochs)) is not None:
        return times, np.zeros(len(times), np.bool_)
    begins_run, within_minute = _runs(stamps)
    firsts = np.flatnonzero(begins_run)
    distinct, codes = factorise(list(map(stamps.__getitem__, firsts.tolist())))
    parsed = np.array([_parse(stamp, epochs) for stamp in distinct], np.int64).reshape(-1, 2)[codes]
    run = np.cumsum(begins_run) - 1
    minutes = parsed[:, 0] - within_minute[firsts]
    return minutes[run] + within_minute, parsed[:, 1].astype(np.bool_)[run]


def factorise(items: list[Any]) -> tuple[list[Any], Ints]:
    """The distinct items in order of appearance, and each item's place among them."""
    code_of: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, items), np.int64, len(items))
    return list(code_of), codes


def _parse(stamp: Any, epochs: Epochs) -> tuple[int, bool]:
    try:
        return parse_time(stamp, epochs)
    except InputError:
        return UNREADABLE, False


def _counts_of_one_unit(stamps: Sequence[Any], epochs: Epochs) -> Ints | None:
    """Numbers all scale alike if the least and the greatest do, well after 1970."""
    if not stamps or type(stamps[0]) is str or len(set(map(type, stamps))) > 1:
        return None
    if (counts := np.array(stamps)).dtype.kind != ("i" if type(stamps[0]) is int else "f"):
        return None
    ends = counts.min().item(), counts.max().item()
    unit = Epochs().per_second(ends[0])
    if all(NEAR_1970 < in_milliseconds(end, unit) == _parse(end, epochs)[0] for end in ends):
        return in_milliseconds(counts, unit).astype(np.int64)
    return None


def _runs(stamps: Sequence[Any]) -> tuple[Flags, Ints]:
    try:
        text = "".join(stamps).encode("ascii", "replace")
    except TypeError:
        return np.ones(len(stamps), np.bool_), np.zeros(len(stamps), np.int64)
    lengths = np.fromiter(map(len, stamps), np.int64, len(stamps))
    return _text_runs(np.frombuffer(text, np.uint8), lengths)


@kernel
def _text_runs(text: NDArray[np.uint8], lengths: Ints) -> tuple[Flags, Ints]:
    begins_run, within_minute = np.ones(len(lengths), np.bool_), np.zeros(len(lengths), np.int64)
    start, previous_zone_at = 0, 0
    for row, length in enumerate(lengths):
        within_minute[row], zone_at = _seconds(text, start, length)
        if zone_at and zone_at == previous_zone_at and length == lengths[row - 1]:
            differs = False
            for at in range(length):
                if not _SECONDS_AT <= at < zone_at:
                    differs |= text[start + at] != text[start - length + at]
            begins_run[row] = differs
        start, previous_zone_at = start + length, zone_at
    return begins_run, within_minute


@kernel
def _seconds(text: NDArray[np.uint8], start: int, length: int) -> tuple[int, int]:
    """A stamp's milliseconds past the minute and where they end, or zeros if it has none."""
    at, end = start + _SECONDS_AT, start + length
    if at + 2 > end or text[start + 4] != _HYPHEN or text[start + 7] != _HYPHEN:
        return 0, 0
    tens, units = np.int64(text[at]) - _ZERO, np.int64(text[at + 1]) - _ZERO
    if text[at - 4] != _COLON or text[at - 1] != _COLON or not (0 <= tens < 6 and 0 <= units < 10):
        return 0, 0
    milliseconds, scale = int(10 * tens + units) * SECOND, SECOND
    at += 2
    if at < end and text[at] == _POINT:
        at += 1
        while at < end and 0 <= np.int64(text[at]) - _ZERO < 10:
            scale //= 10
            milliseconds += int(np.int64(text[at]) - _ZERO) * scale
            at += 1
    return milliseconds, at - start
