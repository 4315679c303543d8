"""Thinning ticks to the few of each slot that can change a result.

Each key keeps its last two ticks, its two lowest and its two highest: in each pair, a value and one
to confirm it. Of bars, those that reach lowest and highest are kept too. Conflating parts and then
their join gives the same as conflating the whole, which is why results do not depend on how events
were batched.
"""

import math

import numpy as np

from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.calendars import QUARTER_HOUR
from foreshock.feeds.events import Ticks
from foreshock.kernels import in_place_kernel, kernel

_LAST, _LOWEST, _HIGHEST = range(3)
_NONE = -1


def conflate(ticks: Ticks, slot: int) -> Ticks:
    """
    >>> prices = [10.0, 1.0, 2.0, 11.0, 20.0, 19.0, 12.0, 13.0, 14.0]
    >>> ticks = Ticks.of(("A", time, price, False) for time, price in enumerate(prices))
    >>> conflate(ticks, 250).values
    array([ 1.,  2., 20., 19., 13., 14.])
    """
    return ticks[final_rows(ticks, slot, np.zeros(len(ticks), np.int64))]


def final_rows(ticks: Ticks, slot: int, known: Ints) -> Ints:
    """For whole slots. A tick that was corrected goes only now, since that is not associative."""
    rows = kept_rows(ticks, slot, known)
    return _uncorrected(rows, ticks.codes, known, ticks.times, len(ticks.keys))


def kept_rows(ticks: Ticks, slot: int, known: Ints) -> Ints:
    """In order of time, or first of when each became ``known``, since a late tick displaces none.

    No slot spans a quarter of an hour's end, so that no day loses its close in any time zone.
    """
    grain = math.gcd(slot, QUARTER_HOUR)
    keep, pairs = np.zeros(len(ticks), np.bool_), np.full((len(ticks.keys), 3, 2), _NONE)
    places, values = (ticks.codes, known, ticks.times), ticks.values
    if not _keep(*places, values, values, grain, pairs, keep):
        order = np.lexsort((ticks.times, known))
        return order[kept_rows(ticks[order], slot, known[order])]
    if ticks.ranges is not None:
        # A plain tick is ranked by its value, so that it is all one whether a part has any bars.
        highs, lows = np.fmax(values, ticks.ranges[:, 0]), np.fmin(values, ticks.ranges[:, 1])
        _keep(*places, highs, lows, grain, pairs, keep)
    return keep.nonzero()[0]


@in_place_kernel
def _keep(
    codes: Ints,
    known: Ints,
    times: Ints,
    highs: Floats,
    lows: Floats,
    grain: int,
    pairs: Ints,
    keep: Flags,
) -> bool:
    """Flag the ticks to keep. Returns whether they were in order, as they must be."""
    for tick in range(len(codes)):
        if tick and (known[tick], times[tick]) < (known[tick - 1], times[tick - 1]):
            return False
        own = pairs[codes[tick]]
        last = own[_LAST, 0]
        if (
            last == _NONE
            or known[last] != known[tick]
            or times[last] < times[tick] // grain * grain
        ):
            _flush(own, keep)
            own[_LAST, 0] = own[_LOWEST, 0] = own[_HIGHEST, 0] = tick
        else:
            _rank(own[_LAST], tick, times, True, True)
            for kind, sign in ((_LOWEST, -1.0), (_HIGHEST, 1.0)):
                values = lows if kind == _LOWEST else highs
                value, (best, second) = sign * values[tick], own[kind]
                beats_second = second == _NONE or value >= sign * values[second]
                _rank(own[kind], tick, times, value >= sign * values[best], beats_second)
    for own in pairs:
        _flush(own, keep)
    return True


@kernel
def _uncorrected(rows: Ints, codes: Ints, known: Ints, times: Ints, keys: int) -> Ints:
    later, stands = np.full(keys, _NONE), np.ones(len(rows), np.bool_)
    for place in range(len(rows) - 1, -1, -1):
        tick = rows[place]
        next_ = later[codes[tick]]
        if next_ != _NONE:
            stands[place] = times[next_] != times[tick] or known[next_] != known[tick]
        later[codes[tick]] = tick
    return rows[stands]


@in_place_kernel
def _rank(pair: Ints, tick: int, times: Ints, beats_best: bool, beats_second: bool) -> None:
    """Keep the best tick, and the best at another time. Of equals the later one wins."""
    is_at_another_time = times[tick] != times[pair[0]]
    if beats_best:
        pair[0], pair[1] = tick, pair[0] if is_at_another_time else pair[1]
    elif beats_second and is_at_another_time:
        pair[1] = tick


@in_place_kernel
def _flush(pairs: Ints, keep: Flags) -> None:
    for kind in range(3):
        for place in range(2):
            if pairs[kind, place] != _NONE:
                keep[pairs[kind, place]], pairs[kind, place] = True, _NONE
