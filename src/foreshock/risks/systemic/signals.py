"""The stress of one price or rate, in standard deviations of its own past.

A key has one or two signals. Each closed bar adds to their means and variances, which so reach far
beyond the window of bars. The open bar is scored against them, and so teaches nothing yet.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Floats, Ints
from foreshock.feeds.marks import REWRITTEN
from foreshock.feeds.window import NO_BAR, Days
from foreshock.kernels import in_place_kernel

EQUITY, IMPLIED_VOLATILITY, SPREAD, YIELD, PRICE = range(5)
"""How a key is read: by its volatility and drawdown; by its level; by its level and its rise from
the year's low; by the volatility of its differences; by that of its returns."""
UNUSED = -1
_LIMIT, _PRICE_LIMIT = 8.0, 4.0
"""No signal counts for more, so that a broken currency peg, or oil under zero, is not a crisis."""

KEY_STATE = np.dtype(
    [
        ("group", "i8"),  # its place in parts.GROUPS
        ("reading", "i8"),
        ("daily_volatility", "f8"),  # of its class
        ("stress", "f8"),
        ("days", "f8"),  # trading days learnt, up to the memory's length
        ("learnt", "i8"),  # the day of the last bar among them
        ("means", "f8", (2,)),
        ("variances", "f8", (2,)),
        ("open_day", "i8"),  # the bar for which the rest were found, from those before it
        ("span", "f8"),
        ("scales", "f8", (2,)),  # one over each standard deviation
        ("volatility", "f8"),  # the mean size of a day's move
        ("distance", "f8"),  # the previous close over the year's high, or less the year's low
    ]
)
NEW_KEY = np.array(
    (UNUSED, UNUSED, 0, 0, 0, NO_BAR, (0, 0), (0, 0), NO_BAR, 1, (0, 0), np.nan, np.nan), KEY_STATE
)

_MEMORY_DAYS, _PRIOR_DAYS = 5000.0, 750.0
_DECAY, _VOLATILITY_DAYS, _LEAST_MOVES = 0.97, 100, 5
_LARGEST_RETURN = 0.25
_YEAR, _LONG_GAP = 365, 5

# A short history may be all calm, so its variance is pooled with that of these round figures.
_VOLATILITY_VARIES_BY, _SPREAD_VARIES_BY = 0.45, 0.35
_USUAL_IMPLIED_VOLATILITY, _USUAL_SPREAD, _USUAL_YIELD_MOVE = 20.0, 1.5, 0.05
_MEAN_MOVE_IN_SIGMAS, _DRAWDOWN_IN_SIGMAS = 0.8, 7.0


@in_place_kernel
def update(states: NDArray[Any], closes: Floats, days: Days, rows: Ints, marks: Codes) -> None:
    """Learn from these rows' newly closed bars, and score their open ones."""
    last = closes.shape[1] - 1
    for row in rows:
        state = states[row]
        if state.group == UNUSED:
            continue
        if marks[row] & REWRITTEN or state.open_day == NO_BAR:
            _learn_closed_bars(state, closes[row], days[row])
            _prepare(state, closes[row], days[row], last)
        first, second = _signals(state, closes[row, last - 1], closes[row, last])
        state.stress = _standardised(state, 0, first)
        if state.reading in (EQUITY, SPREAD):
            state.stress = (state.stress + _standardised(state, 1, second)) / 2


@in_place_kernel
def _learn_closed_bars(state: Any, closes: Floats, days: Days) -> None:
    first = len(days) - 1
    while first > 1 and days[first - 1] > state.learnt and days[first - 2] != NO_BAR:
        first -= 1
    for bar in range(first, len(days) - 1):
        if state.open_day != days[bar]:
            _prepare(state, closes, days, bar)
        state.learnt, signals = days[bar], _signals(state, closes[bar - 1], closes[bar])
        if not math.isfinite(signals[0] + signals[1]):
            continue
        span = min(state.span, _PRIOR_DAYS)
        share = span / (state.days + span)
        for index in range(2):
            gap = signals[index] - state.means[index]
            if state.days:
                limit = _LIMIT / state.scales[index]
                gap = min(max(gap, -limit), limit)
            state.means[index] += share * gap
            state.variances[index] = (1 - share) * (state.variances[index] + share * gap * gap)
        state.days = min(state.days + span, _MEMORY_DAYS)


@in_place_kernel
def _prepare(state: Any, closes: Floats, days: Days, bar: int) -> None:
    """Sum up the bars before this one, so that each of its ticks costs the same few operations."""
    state.open_day, state.volatility, state.distance = days[bar], math.nan, math.nan
    if days[bar - 1] == NO_BAR:
        return
    state.span = _span(days, bar)
    for index in range(2):
        state.scales[index] = 1 / _deviation(state, index)
    if state.reading in (EQUITY, SPREAD):
        start = min(np.searchsorted(days, days[bar] - _YEAR), bar - 1)
        sign, previous = 1.0 if state.reading == EQUITY else -1.0, closes[bar - 1]
        best = -math.inf
        for close in closes[start:bar]:
            best = max(best, sign * close)
        state.distance = previous / best if state.reading == EQUITY else previous + best
    if state.reading in (EQUITY, YIELD, PRICE):
        total, weights, weight, age, past = 0.0, 0.0, 1.0, 0.0, bar - 1
        while past > 0 and days[past - 1] != NO_BAR:
            if age >= _VOLATILITY_DAYS and bar - past > _LEAST_MOVES:
                break
            span = _span(days, past)
            total += weight * _move(state, closes[past - 1], closes[past], span)
            weights += weight
            weight, age, past = weight * _decay(span), age + span, past - 1
        if bar - past > _LEAST_MOVES:
            state.volatility = total / weights


@in_place_kernel
def _signals(state: Any, previous: float, close: float) -> tuple[float, float]:
    if state.reading == IMPLIED_VOLATILITY:
        return close, 0.0
    if state.reading == SPREAD:
        return close, max(state.distance + close - previous, 0.0)
    span, volatility = state.span, state.volatility
    # A bar that has just opened has hardly moved, which must not pass for calm.
    volatility += (1 - _decay(span)) * max(_move(state, previous, close, span) - volatility, 0.0)
    if state.reading == EQUITY:
        return volatility, max(1 - state.distance * close / previous, 0.0)
    return volatility, 0.0


@in_place_kernel
def _standardised(state: Any, index: int, signal: float) -> float:
    score = (signal - state.means[index]) * state.scales[index]
    limit = _PRICE_LIMIT if state.reading == PRICE else _LIMIT
    return min(max(score, -limit), limit) if state.days and math.isfinite(score) else 0.0


@in_place_kernel
def _deviation(state: Any, index: int) -> float:
    level = state.means[0]
    if state.reading == SPREAD:
        prior = _SPREAD_VARIES_BY * max(level, _USUAL_SPREAD)
    elif index == 1:
        prior = _DRAWDOWN_IN_SIGMAS * state.daily_volatility
    elif state.reading == IMPLIED_VOLATILITY:
        in_per_cent = level > 1
        usual = _USUAL_IMPLIED_VOLATILITY / (1 if in_per_cent else 100)
        prior = _VOLATILITY_VARIES_BY * max(level, usual)
    elif state.reading == YIELD:
        prior = _VOLATILITY_VARIES_BY * max(level, _USUAL_YIELD_MOVE)
    else:
        prior = _VOLATILITY_VARIES_BY * max(level, _MEAN_MOVE_IN_SIGMAS * state.daily_volatility)
    pooled = state.days * state.variances[index] + _PRIOR_DAYS * prior * prior
    return math.sqrt(pooled / (state.days + _PRIOR_DAYS))


@in_place_kernel
def _move(state: Any, previous: float, close: float, span: float) -> float:
    """Its size, as that of one day."""
    move = abs(close - previous)
    if span > 1:
        move /= math.sqrt(span)
    if state.reading == YIELD or move == 0:
        return move
    return min(move / abs(previous), _LARGEST_RETURN)


@in_place_kernel
def _span(days: Days, bar: int) -> float:
    """The trading days for which a bar stands: more than one if the series is weekly or monthly."""
    gap = np.int64(days[bar]) - days[bar - 1]
    return 1.0 if gap < _LONG_GAP else float(gap * 5 / 7)


@in_place_kernel
def _decay(span: float) -> float:
    return _DECAY if span == 1 else math.pow(_DECAY, span)
