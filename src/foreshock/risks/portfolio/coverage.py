"""Whether a Value-at-Risk keeps its promise: how often losses exceed it, and whether they cluster.

Kupiec (1995), Christoffersen (1998) and the Basel Committee's traffic light (1996).
"""

import math
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Floats
from foreshock.kernels import kernel

ZONES = ("green", "amber", "red")
_AMBER_FROM, _RED_FROM = 0.95, 0.9999


class Coverage(NamedTuple):
    days: float
    exceptions: float
    kupiec: float
    """P-value of "exceptions are as frequent as promised"."""
    independence: float
    """P-value of "an exception says nothing about the next day"."""
    christoffersen: float
    """P-value of both at once: conditional coverage."""
    zone: float
    """An index into ``ZONES``."""


@kernel
def coverage(exceeded: Floats, rate: float) -> Coverage:
    """Test a run of days: 1 for an exception, 0 for none, NaN where there was no forecast.

    ``rate`` is the promised chance of an exception, such as 0.01.

    >>> days = np.zeros(250)
    >>> days[::50] = 1
    >>> found = coverage(days, 0.01)
    >>> ZONES[int(found.zone)], round(found.kupiec, 3)
    ('amber', 0.162)
    """
    days = exceptions = after_calm = after_exception = new = repeated = 0.0
    previous = np.nan
    for today in exceeded:
        if not np.isnan(today):
            days += 1
            exceptions += today
            if previous == 0:
                after_calm += 1
                new += today
            elif previous == 1:
                after_exception += 1
                repeated += today
        previous = today
    if days == 0:
        return Coverage(0.0, np.nan, np.nan, np.nan, np.nan, np.nan)

    promised = exceptions * math.log(rate) + (days - exceptions) * math.log1p(-rate)
    frequency = max(2 * (_best_log_likelihood(exceptions, days) - promised), 0.0)
    apart = _best_log_likelihood(new, after_calm) + _best_log_likelihood(repeated, after_exception)
    together = _best_log_likelihood(new + repeated, after_calm + after_exception)
    clustering = max(2 * (apart - together), 0.0)
    # The tails of chi-squared with one and with two degrees of freedom have closed forms.
    return Coverage(
        days,
        exceptions,
        math.erfc(math.sqrt(frequency / 2)),
        math.erfc(math.sqrt(clustering / 2)),
        math.exp(-(frequency + clustering) / 2),
        _zone(exceptions, days, rate),
    )


@kernel
def _best_log_likelihood(hits: float, trials: float) -> float:
    if hits == 0 or hits == trials:
        return 0.0
    return hits * math.log(hits / trials) + (trials - hits) * math.log1p(-hits / trials)


@kernel
def _zone(exceptions: float, days: float, rate: float) -> float:
    """By the binomial chance of this many exceptions or fewer. None at all is always green."""
    log_term = days * math.log1p(-rate)
    chance = 0.0
    for count in range(int(exceptions)):
        chance += math.exp(log_term)
        log_term += math.log((days - count) / (count + 1) * rate / (1 - rate))
    chance += math.exp(log_term)
    if exceptions == 0 or chance < _AMBER_FROM:
        return 0.0
    return 1.0 if chance < _RED_FROM else 2.0
