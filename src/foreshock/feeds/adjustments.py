"""Splits and dividends, which restate earlier closes so that returns are total returns."""

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats
from foreshock.feeds.settings import SeriesSettings
from foreshock.kernels import in_place_kernel
from foreshock.times import day_of

EX_DAY, SPLIT, DIVIDEND = range(3)
"""Columns of a key's corporate actions, which are sorted by day."""


def actions_of(settings: SeriesSettings) -> Floats:
    splits, dividends = settings.splits or {}, settings.dividends or {}
    dates = sorted(splits.keys() | dividends.keys())
    rows = [(day_of(day), splits.get(day, 1.0), dividends.get(day, 0.0)) for day in dates]
    return np.array(rows, np.float64).reshape(-1, 3)


@in_place_kernel
def _until(actions: Floats, day: int) -> int:
    """How many actions have taken effect by a day."""
    return int(np.searchsorted(actions[:, EX_DAY], day, "right"))


@in_place_kernel
def shares_after(actions: Floats, held_on: int, day: int) -> float:
    """What one share held on a day is on another, earlier or later."""
    shares = 1.0
    for action in actions[_until(actions, min(held_on, day)) : _until(actions, max(held_on, day))]:
        shares *= action[SPLIT]
    return shares if held_on <= day else 1 / shares


@in_place_kernel
def divisor(actions: Floats, close: float, day: int, next_day: int) -> float:
    """What a close is divided by to compare with the next. A dividend is paid on new shares.

    A dividend that would leave nothing of the price is passed over.
    """
    ratio = 1.0
    if len(actions):
        for action in actions[_until(actions, day) : _until(actions, next_day)]:
            ratio *= action[SPLIT]
            if close / ratio > max(action[DIVIDEND], 0.0):
                ratio /= 1 - action[DIVIDEND] / (close / ratio)
    return ratio


@in_place_kernel
def divisor_of_bar(actions: Floats, closes: Floats, days: NDArray[np.int32], bar: int) -> float:
    """What a bar's close has been divided by so far, found by undoing each action since."""
    ratio = 1.0
    if len(actions):
        for earlier in range(len(closes) - 2, bar - 1, -1):
            since = actions[_until(actions, days[earlier]) : _until(actions, days[earlier + 1])]
            for action in since[::-1]:
                if closes[earlier] * ratio > max(-action[DIVIDEND], 0.0):
                    ratio += action[DIVIDEND] / closes[earlier]
                ratio *= action[SPLIT]
    return ratio
