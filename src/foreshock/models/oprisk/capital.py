"""Capital-at-Risk: a quantile of a cost that takes a few known values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from foreshock.arrays import Floats
from foreshock.errors import InputError

type Convention = Literal["step", "interpolated"]

# 0.7 + 0.2 falls a hair short of 0.9, which must not cost a whole step of capital.
_ROUNDING = 1e-12


def state_costs(states: Sequence[str]) -> Floats:
    """The amounts that a cost node's states are named after.

    >>> state_costs(["0", "50000"])
    array([    0., 50000.])
    """
    refusal = f"capital needs states named by rising amounts, not {', '.join(states)}"
    try:
        costs = np.array([float(state) for state in states])
    except ValueError:
        raise InputError(refusal) from None
    if not np.isfinite(costs).all() or (np.diff(costs) <= 0).any():
        raise InputError(refusal)
    return costs


def capital_at_risk(
    costs: ArrayLike, chances: ArrayLike, level: float, convention: Convention = "step"
) -> Floats:
    """The capital that covers the cost with probability ``level``, for each row of ``chances``.

    ``step`` is the ordinary quantile: the least cost whose cumulative probability reaches the
    level. ``interpolated`` joins the cumulative probabilities by straight lines, as Levenchuk
    (2022) does. It is never the larger, and may cover less than ``level``. A row with an unknown
    chance gives an unknown capital.

    >>> costs, chances = [0, 50_000, 100_000, 150_000], [[0.894, 0.044, 0.042, 0.020]]
    >>> capital_at_risk(costs, chances, 0.95)
    array([100000.])
    >>> capital_at_risk(costs, chances, 0.95, "interpolated").round()
    array([64286.])
    """
    if not 0 < level < 1:
        raise InputError(f"a capital level lies between 0 and 1, like 0.95, not {level:g}")
    amounts = np.asarray(costs, np.float64)
    cumulative = np.cumsum(np.atleast_2d(chances), axis=1, dtype=np.float64)
    cumulative /= cumulative[:, -1:]
    state = np.argmax(cumulative >= level - _ROUNDING, axis=1)
    capital = amounts[state]
    if convention == "interpolated":
        rows = np.flatnonzero(state)
        upper, lower = state[rows], state[rows] - 1
        surplus = np.maximum(cumulative[rows, upper] - level, 0)
        chance = cumulative[rows, upper] - cumulative[rows, lower]
        capital[rows] -= (amounts[upper] - amounts[lower]) * surplus / chance
    return np.where(np.isnan(cumulative[:, -1]), np.nan, capital)
