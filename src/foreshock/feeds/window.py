"""One key's window of bars, and the ways in which it changes.

Bars are oldest first and padded on the left, and the last is provisional. The window shifts once a
day, so that every reader gets a plain contiguous array.
"""

import math

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats
from foreshock.feeds.adjustments import divisor, divisor_of_bar
from foreshock.feeds.marks import CHANGED, REWRITTEN
from foreshock.kernels import in_place_kernel
from foreshock.times import DAY

NO_BAR = -(2**31)

Days = NDArray[np.int32]
Window = tuple[Floats, Floats, Days, Days, Floats]
"""One key's closes, returns, days, closing times within each day, and highest close before them."""
Tick = tuple[int, int, float]
"""Its time, its bar's day, and its value as quoted."""


@in_place_kernel
def write(window: Window, actions: Floats, tick: Tick) -> int:
    """Make this the latest value, in the open bar or in a new one."""
    closes, _, days, _, _ = window
    last, day = len(closes) - 1, tick[1]
    if day == days[last]:
        return update(window, tick)
    _restate(window, last, divisor(actions, closes[last], days[last], day))
    _make_room(window, last)
    return REWRITTEN | update(window, tick)


@in_place_kernel
def update(window: Window, tick: Tick) -> int:
    """Set the last bar. This is kept small, so that it is compiled into its callers."""
    closes, returns, days, clocks, _ = window
    time, day, value = tick
    closes[-1], days[-1], clocks[-1] = value, day, time - day * DAY
    returns[-1] = _return(closes[-2], value)
    return CHANGED


@in_place_kernel
def restated(window: Window, actions: Floats, tick: Tick, bar: int) -> float:
    """In the window's terms, a tick that belongs in this bar or just after it."""
    closes, _, days, _, _ = window
    _, day, value = tick
    after = min(bar + 1, len(closes) - 1)
    to_next = divisor(actions, value, day, days[after])
    return value / (to_next * divisor_of_bar(actions, closes, days, after))


@in_place_kernel
def insert(window: Window, actions: Floats, tick: Tick, bar: int) -> None:
    """Make a late tick the close at this place, which holds its day or the last one before it."""
    closes, _, days, _, _ = window
    time, day, _ = tick
    value, is_new = restated(window, actions, tick, bar), days[bar] != day
    was = divisor_of_bar(actions, closes, days, bar if is_new else bar - 1)
    if is_new:
        _make_room(window, bar)
    _set(window, bar, time, day, value)
    _rejoin(window, actions, bar - 1, was)


@in_place_kernel
def erase(window: Window, actions: Floats, last: int, count: int) -> int:
    """Take out the bars that end at this place. Earlier ones move up to it."""
    closes, returns, days, clocks, _ = window
    was = divisor_of_bar(actions, closes, days, last - count)
    for bar in range(last, -1, -1):
        if bar >= count:
            closes[bar], returns[bar] = closes[bar - count], returns[bar - count]
            days[bar], clocks[bar] = days[bar - count], clocks[bar - count]
        else:
            closes[bar], returns[bar], days[bar], clocks[bar] = math.nan, math.nan, NO_BAR, 0
    _rejoin(window, actions, last, was)
    return CHANGED | REWRITTEN


@in_place_kernel
def _rejoin(window: Window, actions: Floats, bar: int, was: float) -> None:
    """Restate up to a bar that has a new successor: a dividend is a share of the close before."""
    closes, returns, days, _, _ = window
    if bar < 0:
        return
    now, has_next = 1.0, bar + 1 < len(closes)
    if has_next:
        now = divisor(actions, closes[bar] * was, days[bar], days[bar + 1])
        now *= divisor_of_bar(actions, closes, days, bar + 1)
    _restate(window, bar, now / was)
    if has_next:
        returns[bar + 1] = _return(closes[bar], closes[bar + 1])


@in_place_kernel
def _restate(window: Window, last: int, ratio: float) -> None:
    closes, _, _, _, peak = window
    if ratio != 1:
        peak[0] /= ratio
        for bar in range(last + 1):
            closes[bar] /= ratio


@in_place_kernel
def _make_room(window: Window, place: int) -> None:
    closes, returns, days, clocks, peak = window
    if closes[0] > peak[0]:
        peak[0] = closes[0]
    _shift(closes[: place + 1])
    _shift(returns[: place + 1])
    _shift(days[: place + 1])
    _shift(clocks[: place + 1])


@in_place_kernel
def _shift(values: Floats | Days) -> None:
    for bar in range(len(values) - 1):
        values[bar] = values[bar + 1]


@in_place_kernel
def _set(window: Window, place: int, time: int, day: int, value: float) -> None:
    closes, returns, days, clocks, _ = window
    closes[place], days[place], clocks[place] = value, day, time - day * DAY
    returns[place] = _return(closes[place - 1], value) if place else math.nan
    if place + 1 < len(closes):
        returns[place + 1] = _return(value, closes[place + 1])


@in_place_kernel
def _return(previous: float, close: float) -> float:
    change = close / previous - 1
    return change if previous > 0 and math.isfinite(change) else math.nan
