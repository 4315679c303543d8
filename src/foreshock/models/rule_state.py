"""The state machine of an alert rule, as the engine runs it and as a back-test does.

    quiet --past the level--> pending --for the hold time--> firing --back at clear--> quiet

An unknown value resolves nothing, so a dead feed never looks like a recovery.
"""

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.kernels import in_place_kernel, kernel
from foreshock.times import NEVER


@in_place_kernel
def transition(
    firing: bool, since: int, time: int, past_level: bool, cleared: bool, hold: int
) -> tuple[bool, int]:
    """Whether the rule now fires or resolves, and since when it has been pending, or ``NEVER``."""
    if firing:
        return cleared, NEVER
    if not past_level:
        return False, NEVER
    since = time if since == NEVER else since
    return (True, NEVER) if time - since >= hold else (False, since)


@in_place_kernel
def compare(pressure: float, relief: float, level: float, clear: float) -> tuple[bool, bool]:
    """Past the level, and back at clear, for a rule on high values. NaN is neither."""
    return pressure > level, relief <= clear


@kernel
def changes(values: Floats, level: float, clear: float) -> Ints:
    """The places at which a rule with no hold fires, resolves, fires again, and so on.

    >>> changes(np.array([1, 5, 4, np.nan, 2, 4]), 4.0, 2.0)
    array([1, 4])
    """
    places = np.empty(len(values), np.int64)
    found = 0
    for place, value in enumerate(values):
        past_level, cleared = compare(value, value, level, clear)
        if transition(found % 2 == 1, NEVER, place, past_level, cleared, 0)[0]:
            places[found] = place
            found += 1
    return places[:found]
