"""What a desk's shares say together: breadth, correlation and turbulence.

Nothing here forms a matrix of shares by shares, so time and memory grow with their number alone.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Floats, Ints
from foreshock.feeds.window import Days
from foreshock.kernels import in_place_kernel, kernel
from foreshock.monitors import (
    CLOSED,
    LIVE,
    STALE,
    Column,
    Input,
    Monitor,
    Output,
    Reading,
    Retired,
    Table,
    View,
)
from foreshock.risks.systemic.panel import (
    LEAST_RETURNS,
    LEAST_SHARES,
    YEAR,
    Panel,
    bars_between,
    daily_return,
    market_returns,
)

KEY = "shares"
_AVERAGE_BARS = 200
_QUARTER, _LEAST_IN_A_QUARTER = 91, 55
_LEAST_RESIDUAL = 0.002
"""A share that never moves, or that is the market, would otherwise decide the turbulence."""

_FIT = np.dtype(
    [
        ("average", "f8"),  # of its closes, over the last of them
        ("beta", "f8"),
        ("precision", "f8"),  # one over the variance of what the market does not explain
    ]
)


class CrossSection(Monitor):
    """Breadth, correlation and turbulence of the desk's shares. It needs ten, and has no rule."""

    name = "cross_section"
    scope = "market"
    may_skip_steps = True
    inputs = (Input("prices"),)
    outputs = (
        Output(
            "turbulence",
            "How unusual today's returns are together, for the last year: Kritzman's squared "
            "Mahalanobis distance, for each share. About 1 is usual",
        ),
        Output("correlation", "Mean correlation of all pairs of shares over the last 13 weeks"),
        Output("breadth", "Share of the shares that are above their 200-day average", "fraction"),
    )

    def __init__(self, settings: Monitor.Settings) -> None:
        super().__init__(settings)
        self.panel = Panel(fit=Column(np.array((np.nan,) * 3, _FIT)))
        self.market = Table(variance=Column(), correlation=Column())
        self.market.add([KEY])

    def step(self, view: View) -> Reading | None:
        prices, panel, market = view.prices, self.panel, self.market
        is_new_day, is_new_week = panel.advance(view)
        if panel.count < LEAST_SHARES:
            return None
        is_share, fits = panel.keys["is_share"], panel.keys["fit"]
        if is_new_day:
            bars = prices.returns, prices.days, np.flatnonzero(is_share), panel.day
            market["correlation"][0] = _mean_correlation(*bars)
            _average(fits, prices.closes, *bars[1:])
            if is_new_week:
                market["variance"][0] = _fit(fits, *bars, market_returns(*bars))
        turbulence, breadth, status = _today(
            fits,
            prices.returns,
            prices.days,
            is_share,
            prices.status,
            panel.day,
            market["variance"][0],
        )
        return Reading([KEY], np.array([[turbulence, market["correlation"][0], breadth]]), status)

    def forget(self, view: View, retired: Retired) -> None:
        self.panel.keys.drop(retired.names)


@kernel
def _average(fits: NDArray[Any], closes: Floats, days: Days, rows: Ints, day: int) -> None:
    for row in rows:
        first, end = bars_between(days[row], day - YEAR, day)
        fits[row].average = math.nan
        if end - first >= _AVERAGE_BARS:
            fits[row].average = closes[row, end - _AVERAGE_BARS : end].mean() / closes[row, end - 1]


@kernel
def _fit(
    fits: NDArray[Any], returns: Floats, days: Days, rows: Ints, day: int, market: Floats
) -> float:
    """Regress each share on the market, through the origin. Returns the market's variance."""
    for row in rows:
        fit, own, own_days = fits[row], returns[row], days[row]
        fit.beta = fit.precision = math.nan
        first, end = bars_between(own_days, day - YEAR, day)
        count, squares, products, market_squares = 0, 0.0, 0.0, 0.0
        for bar in range(first, end):
            value, common = daily_return(own, own_days, bar), market[own_days[bar] - day + YEAR]
            if not math.isnan(value + common):
                count, squares = count + 1, squares + value * value
                products += value * common
                market_squares += common * common
        if count >= LEAST_RETURNS and market_squares > 0:
            fit.beta = products / market_squares
            fit.precision = 1 / max((squares - fit.beta * products) / count, _LEAST_RESIDUAL**2)
    return float(np.nanmean(market * market))


@kernel
def _mean_correlation(returns: Floats, days: Days, rows: Ints, day: int) -> float:
    """With each share's returns centred and scaled to length one, the square of their sum is the
    sum of all correlations. A missing return counts as the share's mean."""
    sums, shares = np.zeros(_QUARTER), 0
    values, places = np.empty(_QUARTER), np.empty(_QUARTER, np.int64)
    for row in rows:
        own, own_days, count, total, squares = returns[row], days[row], 0, 0.0, 0.0
        first, end = bars_between(own_days, day - _QUARTER, day)
        for bar in range(first, end):
            value = daily_return(own, own_days, bar)
            if not math.isnan(value):
                values[count], places[count] = value, own_days[bar] - day + _QUARTER
                count, total, squares = count + 1, total + value, squares + value * value
        if count >= _LEAST_IN_A_QUARTER and squares - total * total / count > 1e-12:
            mean, scale = total / count, 1 / math.sqrt(squares - total * total / count)
            shares += 1
            for index in range(count):
                sums[places[index]] += (values[index] - mean) * scale
    if shares < LEAST_SHARES:
        return math.nan
    return float(((sums * sums).sum() - shares) / (shares * (shares - 1)))


@in_place_kernel
def _today(
    fits: NDArray[Any],
    returns: Floats,
    days: Days,
    is_share: NDArray[np.bool_],
    statuses: Codes,
    day: int,
    market_variance: float,
) -> tuple[float, float, int]:
    """Turbulence, breadth and status. The covariance is one factor and a diagonal, which the
    Sherman-Morrison formula inverts."""
    heard = live = averaged = above = traded = 0
    squares = products = loadings = 0.0
    for row in range(len(fits)):
        if not is_share[row] or statuses[row] == STALE:
            continue
        fit, heard, live = fits[row], heard + 1, live + (statuses[row] == LIVE)
        has_traded = days[row, -1] == day
        if not math.isnan(fit.average):
            averaged += 1
            above += 1 + (returns[row, -1] if has_traded else 0.0) > fit.average
        value = daily_return(returns[row], days[row], days.shape[1] - 1)
        if has_traded and not math.isnan(value + fit.beta):
            traded += 1
            squares += fit.precision * value * value
            products += fit.precision * fit.beta * value
            loadings += fit.precision * fit.beta * fit.beta
    distance = squares - products * products / (1 / market_variance + loadings)
    return (
        distance / traded if traded >= LEAST_SHARES else math.nan,
        above / averaged if averaged >= LEAST_SHARES else math.nan,
        STALE if heard < LEAST_SHARES else LIVE if live else CLOSED,
    )
