"""A series' highest and lowest values over its last trading day, in a ring of buckets.

The ring also keeps the peak of one other figure, over the last quarter of that day.
"""

import math
from typing import Any

import numpy as np

from foreshock.kernels import in_place_kernel

_BUCKETS = 96
_PEAKS = _BUCKETS // 4

EXTREMES = np.dtype(
    [
        ("high", "f8"),  # of the whole window, but for the latest value, which may be corrected
        ("low", "f8"),
        ("peak", "f8"),
        ("bucket", "i8"),  # how many have closed
        ("filled", "i8"),  # the intervals in the open one
        ("highs", "f4", _BUCKETS),
        ("lows", "f4", _BUCKETS),
        ("peaks", "f4", _PEAKS),
    ]
)


@in_place_kernel
def begin(ring: Any, value: float) -> None:
    ring.high = ring.low = ring.highs[0] = ring.lows[0] = value
    ring.bucket = ring.filled = 0
    ring.peak = ring.peaks[0] = 0.0


@in_place_kernel
def include(ring: Any, value: float, figure: float) -> None:
    place = ring.bucket % _BUCKETS
    ring.highs[place], ring.high = max(ring.highs[place], value), max(ring.high, value)
    ring.lows[place], ring.low = min(ring.lows[place], value), min(ring.low, value)
    place %= _PEAKS
    ring.peaks[place], ring.peak = max(ring.peaks[place], figure), max(ring.peak, figure)


@in_place_kernel
def pass_interval(ring: Any, day: int) -> None:
    """Move on by one of the ``day`` intervals that a trading day has."""
    ring.filled += 1
    width = (day + _BUCKETS - 1) // _BUCKETS
    if ring.filled < width:
        return
    ring.bucket, ring.filled = ring.bucket + 1, 0
    kept, place = min(max((day - 2) // width + 1, 1), _BUCKETS - 1), ring.bucket % _BUCKETS
    high, low, peak = np.float32(-math.inf), np.float32(math.inf), np.float32(0)
    ring.highs[place], ring.lows[place], ring.peaks[place % _PEAKS] = high, low, peak
    for age in range(min(kept, ring.bucket)):
        place = (place or _BUCKETS) - 1
        high, low = max(high, ring.highs[place]), min(low, ring.lows[place])
        if age < min((kept + 2) // 4, _PEAKS - 1):
            peak = max(peak, ring.peaks[place % _PEAKS])
    ring.high, ring.low, ring.peak = high, low, peak
