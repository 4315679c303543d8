"""What a forecast of one market may know of the others, in training and on a desk.

Markets close at different hours, so a bar of the same date may not have closed yet. Only bars of
earlier dates are read.
"""

import numpy as np

from foreshock.arrays import Floats, Ints


def latest_known(days: Ints, weekdays_before: int) -> Ints:
    """The latest date of another market's bar that a bar of each of these days may read.

    >>> monday = np.array(["2024-08-05"], "datetime64[D]").astype(np.int64)
    >>> latest_known(monday, 1).astype("datetime64[D]").astype(str).tolist()
    ['2024-08-02']
    """
    if not weekdays_before:
        return days
    dates = np.busday_offset(days.astype("datetime64[D]"), -weekdays_before, roll="forward")
    return dates.astype(np.int64)


def mean_of_others(total: Floats, count: Ints, own: Floats) -> Floats:
    """From the sum and the number of all known values, one's own among them. NaN with no others.

    >>> mean_of_others(np.array([9.0, 9.0, 1.0]), np.array([3, 3, 1]), np.array([1, np.nan, 1]))
    array([ 4.,  3., nan])
    """
    is_counted = ~np.isnan(own)
    others = count - is_counted
    return (total - np.where(is_counted, own, 0.0)) / np.where(others > 0, others, np.nan)
