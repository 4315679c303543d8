"""The last trading day of a series: how far it has moved, and how volatile it is at present.

A move is measured from the further of that day's highest and lowest values, in daily sigmas. Its
size adds a part of the volatility expected in the next hour, so that a fast move counts sooner. A
series with one value a day has only its move from the previous close.
"""

import math
from typing import Any

import numpy as np

from foreshock.feeds.extremes import EXTREMES, begin, include, pass_interval
from foreshock.feeds.seasonality import (
    FLAT,
    IN_A_DAY,
    IN_AN_HOUR,
    INTERVAL,
    SEASONALITY,
    learn,
    outlook,
    weight,
)
from foreshock.feeds.sigma import SETTLED_BARS, change, daily_sigma
from foreshock.feeds.window import NO_BAR, Window
from foreshock.kernels import in_place_kernel
from foreshock.times import DAY, HOUR, MINUTE, NEVER

_LOOK_AHEAD = 0.6
_DATES, _DATES_TO_KNOW_A_DAY = 15, 5
_SHORTEST_SESSION = 78
"""In intervals. Until a series has shown otherwise, its day is taken to be at least this long."""
_SLOWEST_CADENCE = 90 * MINUTE
"""Of a feed that has a next hour to speak of."""
_DEVIATION_OVER_MEAN_SIZE = math.sqrt(math.pi / 2)
_SLOW_HALF_LIFE, _FAST_HALF_LIFE = 160 * MINUTE, 10 * MINUTE
_TICKS_TO_KNOW_A_GAP, _GAP_WEIGHT = 5, 0.03

PATH = np.dtype(
    [
        ("move", "f8"),  # in sigmas, with its sign
        ("projected", "f8"),  # how large it may yet become
        ("size", "f8"),  # the highest of that in the last quarter of a trading day
        ("origin", "f8"),  # the extreme from which it is measured, in units
        ("value", "f8"),  # and the value to which
        ("unconfirmed", "?"),  # whether that is a lone jump
        ("sigma", "f8"),
        ("volatility", "f8"),  # of the last two hours, as a daily rate, over sigma
        ("pace", "f8"),  # the next hour's usual volatility over the last half hour's
        ("stretch", "f8"),  # sigmas from its average of the last few hours
        ("burst", "f8"),  # and of the last few minutes
        ("is_relative", "?"),  # whether it moves by shares of its value, or by differences
        ("rises_only", "?"),  # whether a fall is no shock
        ("unit", "f8"),  # values are kept as multiples of this, which a split changes
        ("time", "i8"),
        ("bar_day", "i8"),
        ("last", "f8"),  # the latest believed value
        ("last_projected", "f8"),
        ("last_change", "f8"),
        ("wick", "f8"),  # the latest high or low of a bar that stood out
        ("lone_wick", "f8"),  # the sigmas of the move to it, if it is the last bar's and is doubted
        ("judged", "f8"),  # its value when the rules last met it
        ("ticks", "i8"),
        ("gap", "f8"),  # the usual time between them
        ("gap_spread", "f8"),
        ("opened_at", "f8"),  # the close of the interval before
        ("typical", "f8"),  # the mean size of an interval's change, over two hours
        ("slow_average", "f8"),
        ("fast_average", "f8"),
        ("to_next_hour", "f8"),  # the next hour's usual volatility over the last two hours'
        ("realised_today", "f8"),
        ("realised", "f8"),
        ("realised_days", "i8"),
        ("day", "i8"),  # the intervals in a trading day
        ("today", "i8"),
        ("dates", "i8"),
        ("counts", "i2", _DATES),
        ("extremes", EXTREMES),
        ("season", SEASONALITY),
    ],
    align=True,
)
NO_PATH = np.zeros((), PATH)
NO_PATH["time"], NO_PATH["gap"], NO_PATH["day"], NO_PATH["season"] = NEVER, DAY, 1, FLAT
NO_PATH["move"] = NO_PATH["size"] = NO_PATH["pace"] = math.nan


@in_place_kernel
def follow(path: Any, window: Window, usual: float, is_intraday: bool, is_rewritten: bool) -> None:
    """Catch up with a key's bars. ``usual`` is as for `daily_sigma`."""
    closes, _, days, clocks, _ = window
    if days[-1] == NO_BAR:
        return
    time, value = days[-1] * DAY + clocks[-1], closes[-1]
    is_new_interval = is_intraday and (time - 1) // INTERVAL > (path.time - 1) // INTERVAL
    is_known = NEVER < path.time <= time and path.bar_day in (
        np.int64(days[-1]),
        np.int64(days[-2]),
    )
    if is_known and time > path.time:
        include(path.extremes, path.last, path.last_projected)
        _learn_gap(path, time - path.time)
        if is_new_interval:
            _close_interval(path)
        if path.bar_day != days[-1]:
            _close_day(path)
            path.unit = closes[-2] / path.last if closes[-2] / path.last > 0 else path.unit
    if is_rewritten or not is_known:
        path.sigma = daily_sigma(closes, days, usual, path.realised, path.realised_days)
    if not is_known or (is_rewritten and not is_intraday):
        path.is_relative = usual > 0
        _restart(path, value if days[-2] == NO_BAR else closes[-2])
    if is_new_interval:
        _open_interval(path, time)
    path.time, path.bar_day, before = time, days[-1], path.last
    path.last = value / path.unit
    path.last_change = abs(change(before, path.last, path.is_relative))
    measure(path, path.last, False)
    path.last_projected, path.lone_wick = path.projected, 0.0


@in_place_kernel
def forget(path: Any) -> None:
    """Its values were erased, so it starts again from the bars."""
    path.time = NEVER


@in_place_kernel
def suppose(path: Any, value: float, is_next_close: bool) -> None:
    """Set the figures for a lone jump, which may yet be belied."""
    if is_next_close:
        begin(path.extremes, path.last)
    include(path.extremes, path.last, 0.0)
    measure(path, value / path.unit, True)


@in_place_kernel
def measure(path: Any, value: float, unconfirmed: bool) -> None:
    """Set the figures for a value, in units, without remembering it."""
    ring, is_relative, per_sigma = path.extremes, path.is_relative, 1 / path.sigma
    fall = max(change(value, ring.high, is_relative), 0.0) * per_sigma
    rise = max(change(ring.low, value, is_relative), 0.0) * per_sigma
    path.move, path.origin = (-fall, ring.high) if fall > rise else (rise, ring.low)
    path.value, path.unconfirmed = value, unconfirmed
    path.projected = rise if path.rises_only else max(fall, rise)
    if not math.isnan(path.pace):
        latest = abs(change(path.opened_at, value, is_relative))
        typical = path.typical + _two_hours(path) * (latest - path.typical)
        path.volatility = typical * _DEVIATION_OVER_MEAN_SIZE * math.sqrt(path.day) * per_sigma
        path.stretch = change(path.slow_average, value, is_relative) * per_sigma
        path.burst = change(path.fast_average, value, is_relative) * per_sigma
        if rise >= fall or not path.rises_only:
            # At most as much again: bounce between bid and ask is volatility that goes nowhere.
            ahead = _LOOK_AHEAD * path.volatility * path.to_next_hour
            path.projected += min(ahead, path.projected)
    path.size = max(path.projected, ring.peak)


@in_place_kernel
def _restart(path: Any, value: float) -> None:
    path.unit = abs(value) if path.is_relative and value else 1.0
    start = value / path.unit
    path.last = path.opened_at = path.slow_average = path.fast_average = path.judged = start
    path.typical, path.realised_today = min(path.typical, path.sigma / math.sqrt(path.day)), 0.0
    path.pace = math.nan
    begin(path.extremes, start)


@in_place_kernel
def _learn_gap(path: Any, gap: int) -> None:
    path.ticks += 1
    # Daily history is followed by live ticks, whose cadence must not take weeks to learn.
    if path.ticks <= _TICKS_TO_KNOW_A_GAP or (path.gap > HOUR and 10 * gap < path.gap):
        path.gap, path.gap_spread = min(path.gap, gap), 0.0
    else:
        miss = min(gap, 3 * path.gap) - path.gap
        path.gap += _GAP_WEIGHT * miss
        path.gap_spread += _GAP_WEIGHT * (abs(miss) - path.gap_spread)


@in_place_kernel
def _length(path: Any) -> float:
    """How many intervals pass between two that have quotes."""
    return min(max(path.gap / INTERVAL, 1.0), IN_A_DAY)


@in_place_kernel
def _two_hours(path: Any) -> float:
    return min(weight(2 * HOUR, _length(path)), 0.1)


@in_place_kernel
def _close_interval(path: Any) -> None:
    moved, length = change(path.opened_at, path.last, path.is_relative), _length(path)
    path.today += 1
    if path.dates < _DATES_TO_KNOW_A_DAY:
        path.day = max(path.day, path.today, int(_SHORTEST_SESSION / length))
    path.typical += _two_hours(path) * (abs(moved) - path.typical)
    path.slow_average += weight(_SLOW_HALF_LIFE, length) * (path.last - path.slow_average)
    path.fast_average += weight(_FAST_HALF_LIFE, length) * (path.last - path.fast_average)
    path.realised_today += moved**2
    path.opened_at = path.last
    learn(path.season, (path.time - 1) // INTERVAL, moved**2, length, path.day)
    pass_interval(path.extremes, path.day)


@in_place_kernel
def _open_interval(path: Any, time: int) -> None:
    path.pace, path.to_next_hour = outlook(path.season, (time - 1) // INTERVAL, _length(path))
    if path.gap > _SLOWEST_CADENCE:
        path.pace = math.nan


@in_place_kernel
def _close_day(path: Any) -> None:
    if not path.today:
        return
    path.counts[path.dates % _DATES] = path.today
    path.dates += 1
    known = min(path.dates, _DATES)
    for count in path.counts[:known]:  # The upper median, without making an array.
        under = up_to = 0
        for other in path.counts[:known]:
            under, up_to = under + (other < count), up_to + (other <= count)
        if under <= known // 2 < up_to:
            path.day = max(count, path.day if path.dates < _DATES_TO_KNOW_A_DAY else 1)
    # A stub of a day, such as a Sunday evening, joins the next.
    if 2 * path.today >= path.day:
        if path.today >= IN_AN_HOUR and path.realised_days < SETTLED_BARS:
            path.realised += min(path.realised_today, 9 * path.sigma**2)
            path.realised_days += 1
        path.realised_today = 0.0
    path.today = 0
