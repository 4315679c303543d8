"""What present volatility says of a tick: whether to doubt it, and how soon to judge it."""

import math
from typing import Any

from foreshock.feeds.marks import NOTABLE, URGENT
from foreshock.feeds.sigma import change
from foreshock.kernels import in_place_kernel
from foreshock.times import MINUTE, SECOND

SHOCK_SIGMAS = 4.0
RUNG = 0.5
"""Past the least size that can page, each further rise by this many sigmas is urgent."""
_TYPICAL_CHANGES_IN_A_JUMP = 8
_INTERVALS_TO_KNOW_A_JUMP = 48
_BREAK = 30 * MINUTE
_LEAST_JUMP, _LEAST_JUMP_IF_UNSURE = 1.0, 2.5
"""In sigmas. Neither is enough for a bad tick to page."""
_LONGEST_AWAITED_GAP = 16 * MINUTE
_LEAST_WAIT = SECOND // 4


@in_place_kernel
def jump_limit(path: Any, time: int) -> float:
    """Within a day, the largest change that is believed without a second tick."""
    is_unsure = path.season.intervals < _INTERVALS_TO_KNOW_A_JUMP or time - path.time > _BREAK
    least = path.sigma * (_LEAST_JUMP_IF_UNSURE if is_unsure else _LEAST_JUMP)
    return max(least, _TYPICAL_CHANGES_IN_A_JUMP * max(path.typical, path.last_change))


@in_place_kernel
def patience(path: Any) -> int:
    """How long a jump waits for a second tick before it is shown. A slow feed's does not wait."""
    if path.gap > _LONGEST_AWAITED_GAP:
        return 0
    return int(max(1.5 * path.gap + 3 * min(path.gap_spread, path.gap), _LEAST_WAIT))


@in_place_kernel
def urgency(path: Any, size_before: float, urgent_size: float) -> int:
    """The marks that a key has earned by its latest value."""
    moved = abs(change(path.judged, path.value, path.is_relative)) / path.sigma
    if path.size >= urgent_size:
        rung = urgent_size + math.floor((path.size - urgent_size) / RUNG) * RUNG
        if not size_before >= rung or (abs(path.move) >= SHOCK_SIGMAS and moved >= RUNG):
            return URGENT
    if path.lone_wick >= urgent_size:
        return URGENT
    return NOTABLE if moved >= 1 else 0
