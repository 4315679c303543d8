"""What a bar's high and low add to its close.

No second tick will ever bear out a wick, so the closes round it must: real spikes come amid moves,
and a bad tick stands alone. One that is believed counts as the series' value until the next tick.
A lone one is only noted, for an alert that pages no one. Neither becomes an extreme from which
later moves are measured. The constants were chosen as docs/feeds.md describes.
"""

from typing import Any

from foreshock.arrays import Floats
from foreshock.feeds.paths import measure
from foreshock.feeds.screening import is_within, may_be_real
from foreshock.feeds.sigma import change
from foreshock.kernels import in_place_kernel

_LEAST_SIGMAS = 0.5
"""Nearly every bar has shorter wicks, and levels were set on closes."""
_CHANGES_IN_A_WICK = 3.0
_FURTHEST_FACTOR = 2.0


@in_place_kernel
def reach(path: Any, closes: Floats, high: float, low: float, may_believe: bool) -> None:
    """For a path that has just followed this bar's close."""
    ring, close, is_relative = path.extremes, closes[-1], path.is_relative
    if not low <= close <= high:
        return
    for wick in (close if path.rises_only else low, high):
        value = wick / path.unit
        length = abs(change(path.last, value, is_relative))
        # A wick that is no new extreme, or the same again, may well be that of the whole day.
        is_news = not ring.low <= value <= ring.high and value != path.wick
        if length < _LEAST_SIGMAS * path.sigma or not is_news:
            continue
        is_of_a_size = is_within(close, wick, _FURTHEST_FACTOR) or not is_relative
        if wick == 0 or not (is_of_a_size and may_be_real(closes, close, wick, is_relative)):
            continue
        origin = ring.high if wick < close else ring.low
        size = abs(change(origin, value, is_relative)) / path.sigma
        if size <= max(abs(path.move), path.lone_wick):
            continue
        path.wick, path.lone_wick = value, size
        # Only a move the same way bears it out. From the average, since a close may be bad.
        side = -1.0 if wick < close else 1.0
        recent = side * change(path.fast_average, path.last, is_relative)
        if may_believe and length <= _CHANGES_IN_A_WICK * recent:
            measure(path, value, False)
            path.last_projected, path.lone_wick = path.projected, 0.0
