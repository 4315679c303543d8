"""The markets into which the index is split: which keys belong to each, and how they add up."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Floats
from foreshock.feeds.asset_classes import ASSET_CLASSES, usual_class
from foreshock.feeds.series import Series
from foreshock.feeds.status import LIVE, STALE
from foreshock.feeds.usual_names import is_credit_spread, tenor_of
from foreshock.kernels import in_place_kernel, kernel
from foreshock.risks.systemic.signals import (
    EQUITY,
    IMPLIED_VOLATILITY,
    PRICE,
    SPREAD,
    UNUSED,
    YIELD,
)

type Part = Literal["equities", "volatility", "credit", "rates", "currencies", "commodities"]

PARTS: tuple[Part, ...] = get_args(Part.__value__)
EQUITIES, VOLATILITY, CREDIT, RATES, CURRENCIES, COMMODITIES, SHARES = GROUPS = range(7)
"""Single shares are a group apart, which joins the indices in ``equities``."""
WEIGHTS = (2.0, 1.0, 2.0, 2.0, 1.0, 1.0)
"""Implied volatility partly repeats equities. Currencies and commodities are often wild alone."""
CORE = 3
"""Without one of the first parts there is no index."""
SHARES_TO_AN_INDEX = 10
LEAST_DAYS, _MATURE_DAYS = 60, 250

SUMS = np.dtype(
    [
        ("keys", "i8"),
        ("ready", "i8"),  # those with enough history
        ("heard", "i8"),  # those of them that are not silent
        ("live", "i8"),
        ("weight", "f8"),
        ("heard_weight", "f8"),
        ("greatest_weight", "f8"),
        ("stress", "f8"),  # weighted
    ]
)
MEMORY = np.dtype(
    [
        ("index_when_heard", "f8"),
        ("retired_stress", "f8"),  # what the part stood at when keys that it needed retired
        ("retired_presence", "f8"),
        ("retired_day", "i8"),
    ]
)
_YEAR = 365

_BY_CLASS = {
    "share": (SHARES, EQUITY),
    "index": (EQUITIES, EQUITY),
    "volatility": (VOLATILITY, IMPLIED_VOLATILITY),
    "fx": (CURRENCIES, PRICE),
    "commodity": (COMMODITIES, PRICE),
    "bond": (RATES, PRICE),
    "crypto": (UNUSED, UNUSED),
}


def place_of(series: Series, row: int, named: Mapping[str, Sequence[str]]) -> tuple[int, int]:
    """A key's group and how it is read. ``named`` has patterns for ``spreads`` and ``ignore``."""
    key, asset_class = series.keys[row], ASSET_CLASSES[series.asset_classes[row]]
    matches = {
        setting
        for setting, names in named.items()
        if any(key == name or fnmatchcase(key, name) for name in names)
    }
    if "ignore" in matches:
        return UNUSED, UNUSED
    declared = series.settings_of(key).asset_class
    if matches or (declared in (None, "bond") and is_credit_spread(key)):
        return CREDIT, SPREAD
    is_rate = series.kind == "rates"
    if declared in (None, "bond") and tenor_of(key, is_price=not is_rate):
        return RATES, YIELD
    if is_rate and asset_class == "bond" and not usual_class(key):
        # Any rate is a bond by default, though it may be jobless claims or a stress index.
        return (RATES, YIELD) if declared else (UNUSED, UNUSED)
    return _BY_CLASS[asset_class]


@in_place_kernel
def add_up(sums: NDArray[Any], states: NDArray[Any], statuses: Codes) -> None:
    """A silent key keeps its last stress. A new one gains its weight over a year."""
    for row in range(len(states)):
        state = states[row]
        if state.group != UNUSED:
            group, weight = sums[state.group], min(state.days / _MATURE_DAYS, 1.0) ** 2
            is_ready, is_heard = state.days >= LEAST_DAYS, statuses[row] != STALE
            group.keys += 1
            group.ready += is_ready
            group.heard += is_ready and is_heard
            group.live += statuses[row] == LIVE
            group.weight += weight
            group.heard_weight += weight * is_heard
            group.greatest_weight = max(group.greatest_weight, weight)
            group.stress += weight * state.stress


@kernel
def by_part(sums: NDArray[Any], memory: NDArray[Any], day: int) -> tuple[Floats, Floats, Floats]:
    """Each part's stress; its presence, from 0 to 1; and how much of that is not silent."""
    stress, presence, heard = np.zeros(len(WEIGHTS)), np.zeros(len(WEIGHTS)), np.zeros(len(WEIGHTS))
    for number in range(len(sums)):
        group, part = sums[number], EQUITIES if number == SHARES else number
        if group.weight > 0:
            needed = SHARES_TO_AN_INDEX if number == SHARES else 1
            weight = min(group.weight / needed, group.greatest_weight)
            stress[part] += weight * group.stress / group.weight
            presence[part] += weight
            heard[part] += weight * group.heard_weight / group.weight
    for part in range(len(WEIGHTS)):
        # What has retired is held for a year, and fades in the next.
        kept = memory[part]
        fading = min(max(2 - (day - kept.retired_day) / _YEAR, 0.0), 1.0)
        retired = min(kept.retired_presence * fading, max(1 - presence[part], 0.0))
        if presence[part] + retired > 0:
            total = presence[part] + retired
            stress[part] = (stress[part] + retired * kept.retired_stress) / total
            presence[part], heard[part] = min(total, 1.0), heard[part] / max(total, 1.0)
    return stress, presence, heard


@kernel
def combine(
    stress: Floats, presence: Floats, heard: Floats, memory: NDArray[Any], remembers: bool
) -> Floats:
    """The index, its coverage, and each part's contribution.

    A silent part stays where it was, and rises by as much as the others have risen since. Held at
    calm, it would otherwise damp a crisis.
    """
    total = seen = index = 0.0
    for part in range(len(WEIGHTS)):
        total += WEIGHTS[part] * presence[part]
        seen += WEIGHTS[part] * heard[part]
        index += WEIGHTS[part] * presence[part] * stress[part]
    values, index = np.full(2 + len(WEIGHTS), np.nan), index / total
    values[0], values[1] = 0.0, seen / sum(WEIGHTS)
    for part in range(len(WEIGHTS)):
        share, rise = WEIGHTS[part] * presence[part] / total, 0.0
        if heard[part] == 0 and share < 1:
            rise = max(index - memory[part].index_when_heard, 0.0) / (1 - share)
        elif remembers and total > 0:
            memory[part].index_when_heard = index
        if share > 0:
            values[2 + part] = share * (stress[part] + rise)
            values[0] += values[2 + part]
    return values


def has_core(counts: NDArray[Any]) -> bool:
    """Whether these numbers of keys, by group, are enough for an index."""
    found = counts.tolist()
    return any(found[:CORE]) or found[SHARES] >= SHARES_TO_AN_INDEX
