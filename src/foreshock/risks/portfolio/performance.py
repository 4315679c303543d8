"""What a series of returns says about a portfolio. An undefined figure is NaN, never infinite.

The live monitor applies these to daily returns and the back-test to monthly ones.
"""

from typing import NamedTuple

import numpy as np

from foreshock.arrays import Floats
from foreshock.kernels import kernel

_ROUNDING = 1e-12
"""A spread this small beside the returns themselves is rounding, not risk."""


class Performance(NamedTuple):
    volatility: float
    beta: float
    sharpe: float
    sortino: float
    treynor: float


@kernel
def performance(
    returns: Floats, benchmark: Floats, risk_free: Floats, periods_per_year: float
) -> Performance:
    """Annualised figures from simple returns per period. Periods with a NaN return are left out.

    With ``excess = returns - risk_free``:

    - volatility: sample standard deviation of the returns
    - Sharpe: mean excess over its sample standard deviation
    - Sortino: mean excess over the root of the mean, across all periods, of ``min(excess, 0)²``
    - beta: slope of the returns on the benchmark's, where both are known
    - Treynor: mean excess over beta, when beta is positive

    >>> returns = np.array([0.03, -0.01, 0.03, -0.01])
    >>> round(performance(returns, returns / 2, np.zeros(4), 1.0).sortino, 5)
    1.41421
    """
    # Two passes, each with all its sums, because a lone sum waits for every addition.
    count = excess_count = paired = 0
    total = excess_total = shortfall = paired_total = benchmark_total = 0.0
    for period in range(len(returns)):
        own, excess = returns[period], returns[period] - risk_free[period]
        if not np.isnan(own):
            count, total = count + 1, total + own
        if not np.isnan(excess):
            excess_count, excess_total = excess_count + 1, excess_total + excess
            shortfall += min(excess, 0.0) ** 2
        if not np.isnan(own + benchmark[period]):
            paired, paired_total = paired + 1, paired_total + own
            benchmark_total += benchmark[period]
    mean, excess_mean = total / count, excess_total / excess_count
    paired_mean, benchmark_mean = paired_total / paired, benchmark_total / paired

    squares = excess_squares = benchmark_squares = products = 0.0
    for period in range(len(returns)):
        own, excess = returns[period], returns[period] - risk_free[period]
        if not np.isnan(own):
            squares += (own - mean) ** 2
        if not np.isnan(excess):
            excess_squares += (excess - excess_mean) ** 2
        if not np.isnan(own + benchmark[period]):
            benchmark_squares += (benchmark[period] - benchmark_mean) ** 2
            products += (benchmark[period] - benchmark_mean) * (own - paired_mean)

    root_year = np.sqrt(periods_per_year)
    beta = _ratio(products / (paired - 1), _variance(benchmark_squares, paired, benchmark_mean))
    excess_deviation = np.sqrt(_variance(excess_squares, excess_count, excess_mean))
    return Performance(
        np.sqrt(_variance(squares, count, mean)) * root_year,
        beta,
        _ratio(excess_mean, excess_deviation) * root_year,
        _ratio(excess_mean, np.sqrt(shortfall / excess_count)) * root_year,
        _ratio(excess_mean, beta) * periods_per_year,
    )


@kernel
def _variance(squares: float, count: int, mean: float) -> float:
    """Of a sample, from its squared deviations."""
    if count < 2:
        return np.nan
    # Returns carry the rounding of the prices that they came from, which is relative to 1 + r.
    return 0.0 if squares <= count * (_ROUNDING * (1 + abs(mean))) ** 2 else squares / (count - 1)


@kernel
def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > _ROUNDING**2 else np.nan


@kernel
def compound_return(growth: float, years: float) -> float:
    """The yearly rate that turns 1 into ``growth``. Less than a year is not annualised.

    >>> round(compound_return(1.331, 3.0), 6)
    0.1
    """
    return growth ** (1 / years) - 1 if years >= 1 and growth >= 0 else np.nan
