"""The moves of all a desk's prices and rates, under one set of keys, and how they read in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from foreshock.feeds.series import Series
from foreshock.feeds.sigma import LEAST_RATE_MOVE, SETTLED_BARS
from foreshock.feeds.window import NO_BAR
from foreshock.monitors import View
from foreshock.times import NEVER

UNCONFIRMED = "unconfirmed: no second tick yet"
_BASIS_POINTS = 100
_LARGEST_RATE_IN_PER_CENT = 25
"""A larger one may be in basis points already."""


def stakes_of(view: View) -> Mapping[str, float]:
    """The money that the desk's portfolios have in each price."""
    stakes: Mapping[str, float] = {}
    for monitor in view.monitors.values():
        stakes = stakes or monitor.money_at_stake()
    return stakes


def ends_of(path: Any) -> tuple[float, float]:
    """The values from which and to which a move is measured."""
    return float(path["origin"] * path["unit"]), float(path["value"] * path["unit"])


def amount(path: Any) -> str:
    """A move as a desk quotes it, without its sign."""
    origin, value = ends_of(path)
    if path["is_relative"] and min(origin, value) > 0:
        share = abs(value / origin - 1)
        return f"{share:.1%}" if share >= 0.01 else f"{share:.2%}"
    return _difference(path, abs(value - origin))


def sigma_in_words(path: Any) -> str:
    return f"{path['sigma']:.2%}" if path["is_relative"] else _difference(path, path["sigma"])


def _difference(path: Any, size: float) -> str:
    """Only a rate that may be a fraction has a sigma under the least."""
    is_per_cent = not path["is_relative"] and path["sigma"] >= LEAST_RATE_MOVE
    if is_per_cent and abs(ends_of(path)[0]) < _LARGEST_RATE_IN_PER_CENT:
        return f"{float(f'{size * _BASIS_POINTS:.3g}'):,g} bp"
    return f"{size:.4g}"


def in_words(key: str, path: Any) -> str:
    origin, value = ends_of(path)
    verb = "fallen" if path["move"] < 0 else "risen"
    sigmas = f"{abs(path['move']):.1f} sigmas"
    words = f"{key} has {verb} {amount(path)} ({sigmas}), from {origin:.6g} to {value:.6g}"
    return words if path["unconfirmed"] or path["value"] == path["last"] else words + _closed(path)


def spike_in_words(key: str, path: Any) -> str:
    """For a high or low that the closes round it do not bear out."""
    value = path["wick"] * path["unit"]
    return f"{key} touched {value:.6g} ({path['lone_wick']:.1f} sigmas){_closed(path)}"


def _closed(path: Any) -> str:
    return f" within a bar that closed at {path['last'] * path['unit']:.6g}"


def input_times(series: Series, row: int) -> dict[str, int]:
    """When the value to which a move is measured was struck."""
    held = series.doubts["held_time"][row] if series.paths["unconfirmed"][row] else NEVER
    return {f"{series.kind}/{series.keys[row]}": int(max(held, series.times(row)))}


def is_settled(series: Series, row: int) -> bool:
    """Whether a key has the history to know its own sigma."""
    return bool(np.count_nonzero(series.days[row] != NO_BAR) > SETTLED_BARS)
