"""When a shock that is under way is worth a page, or a further one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Floats, Ints
from foreshock.feeds.sigma import change
from foreshock.feeds.urgency import SHOCK_SIGMAS
from foreshock.kernels import in_place_kernel, kernel
from foreshock.times import HOUR, NEVER

NOTHING, WARNING, CRITICAL = range(3)
NEXT_DAY = 23 * HOUR
"""Between two closes, also when the clocks change."""
_COLLAPSE = -2 / 9
"""A fall by a fifth, as `change` has it."""
_STILL_MOVING = 2.0

STAGE = np.dtype(
    [
        ("time", "i8"),  # of the shock's latest page, sent or not
        ("side", "f8"),
        ("origin", "f8"),
        ("value", "f8"),  # at that page, or where a rebound has taken it since
        ("sigma", "f8"),  # at its first, since a crash swells sigma
        ("further", "f8"),  # the sigmas by which it must worsen for the next
    ]
)
UNPAGED = np.array((NEVER, 0, 0, 0, 0, 0), STAGE)


@kernel
def advance(
    paths: NDArray[Any], path_rows: Ints, stages: NDArray[Any], rows: Ints, levels: Floats, now: int
) -> Codes:
    """The page that each of these firing keys has earned now, which becomes its latest stage."""
    pages = np.zeros(len(rows), np.int8)
    for index, row in enumerate(rows):
        pages[index] = _advance(paths[path_rows[index]], stages[row], levels[row], now)
    return pages


@in_place_kernel
def _advance(path: Any, stage: Any, level: float, now: int) -> int:
    value, side, size = path.value * path.unit, np.sign(path.move), abs(path.move)
    if path.rises_only and side < 0:
        return NOTHING
    is_collapse = path.is_relative and path.move * path.sigma <= _COLLAPSE
    is_news = path.projected >= level or is_collapse
    if stage.time != NEVER:
        start = stage.value if side == stage.side else stage.origin
        beyond = side * change(start, value, path.is_relative) / stage.sigma
        is_another_day = now - stage.time >= NEXT_DAY and size >= SHOCK_SIGMAS
        if side != stage.side:
            # A rebound only undoes what has been paged, until it passes the start of that.
            is_news &= beyond >= level or (is_another_day and (beyond > 0 or is_collapse))
            if not is_news and is_another_day:
                stage.value = value
        elif beyond >= stage.further and size >= _STILL_MOVING:
            stage.time, stage.value = now, value
            stage.further *= 2
            return CRITICAL
        else:
            is_news &= is_another_day and beyond >= SHOCK_SIGMAS
    if not is_news:
        return NOTHING
    stage.time, stage.side, stage.sigma = now, side, path.sigma
    stage.origin, stage.value = path.origin * path.unit, value
    stage.further = max(level, SHOCK_SIGMAS) + max(SHOCK_SIGMAS - size, 0)
    return CRITICAL if size >= 2 * max(level, SHOCK_SIGMAS) else WARNING
