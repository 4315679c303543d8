"""What a forecast of a banking crisis is judged on: the same rule in training and live."""

import numpy as np

from foreshock.arrays import Floats
from foreshock.models.bnn.macro import AFTERMATH_YEARS, HORIZON_YEARS, lagged


def crisis_outcomes(starts: Floats) -> Floats:
    """By country and year, whether a crisis starts in the next two years.

    It is NaN until both are dated. It is also NaN for a crisis's own year and the four after it,
    which describe a recovery and not a warning.

    >>> crisis_outcomes(np.array([[0.0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0]]))
    array([[ 0.,  1.,  1., nan, nan, nan, nan, nan,  0., nan, nan]])
    """
    ahead = [lagged(starts, -years) for years in range(1, HORIZON_YEARS + 1)]
    recent = [lagged(starts, years) == 1 for years in range(AFTERMATH_YEARS + 1)]
    return np.where(np.any(recent, axis=0), np.nan, np.max(ahead, axis=0))
