"""INVEST's ratios and screens, with one entry per share. NaN is unknown, and stays unknown."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Flags, Floats
from foreshock.kernels import kernel

EARNINGS_YEARS = 4
RATIOS = (
    "pe_vs_market",
    "pe_vs_sector",
    "forward_pe",
    "forecast",
    "roe_vs_cost_of_equity",
    "debt_vs_industry",
    "growth_vs_inflation",
    "systematic_risk",
    "market_stress",
)


@dataclass(frozen=True, kw_only=True)
class Figures:
    """What is known of each share. Rates of return, growth and inflation are in percent."""

    price: Floats
    earnings: Floats
    forward_earnings: Floats
    growth: Floats
    pe: Floats
    historic_pe: Floats
    market_pe: Floats
    historic_market_pe: Floats
    sector_pe: Floats
    historic_sector_pe: Floats
    roe: Floats
    equity: Floats
    debt_equity: Floats
    industry_debt_equity: Floats
    beta: Floats
    risk_free: Floats
    market_return: Floats
    inflation: Floats


class Comparison(NamedTuple):
    figure: Floats
    yardstick: Floats

    @property
    def gap(self) -> Floats:
        return _gaps(self.figure, self.yardstick)


@kernel
def _gaps(figures: Floats, yardsticks: Floats) -> Floats:
    """``figure / yardstick - 1``, but with the right sign when the yardstick is negative.

    Rounded, so that 0.9 against 1 is a gap of 10% and not just short of it.
    """
    gaps = np.zeros(len(figures))
    for row in range(len(gaps)):
        if figures[row] != yardsticks[row]:
            gaps[row] = (
                np.rint((figures[row] - yardsticks[row]) / abs(yardsticks[row]) * 1e12) / 1e12
            )
    return gaps


def earnings_trend(earnings: Floats) -> tuple[Floats, Floats]:
    """Next year's earnings and yearly growth in percent, from a row of years, oldest first.

    Growth between a loss and a profit has no meaning, so both need a profit in every year.

    >>> forward, growth = earnings_trend(np.array([[100, 110, 121, 133.1], [-5, 10, 20, 30]]))
    >>> forward.round(2), growth.round(2)
    (array([146.41,    nan]), array([10., nan]))
    """
    profits = np.where((earnings > 0).all(axis=1, keepdims=True), earnings, np.nan)
    factors = profits[:, 1:] / profits[:, :-1]
    growth = (profits[:, -1] / profits[:, 0]) ** (1 / factors.shape[1]) - 1
    return profits[:, -1] * factors.mean(axis=1), 100 * growth


def multiple(numerator: Floats, denominator: Floats) -> Floats:
    """A P/E, or a ratio of two. With a loss it is undefined, where division would call it cheap."""
    return np.where(numerator > 0, numerator, np.nan) / np.where(
        denominator > 0, denominator, np.nan
    )


def compare(shares: Figures) -> dict[str, Comparison]:
    """The six comparisons of the base system."""
    cost_of_equity = shares.risk_free + shares.beta * (shares.market_return - shares.risk_free)
    return {
        "pe_vs_market": Comparison(
            multiple(shares.pe, shares.market_pe),
            multiple(shares.historic_pe, shares.historic_market_pe),
        ),
        "pe_vs_sector": Comparison(
            multiple(shares.pe, shares.sector_pe),
            multiple(shares.historic_pe, shares.historic_sector_pe),
        ),
        "forward_pe": Comparison(
            multiple(shares.price, shares.forward_earnings), shares.historic_pe
        ),
        "roe_vs_cost_of_equity": Comparison(shares.roe, cost_of_equity),
        "debt_vs_industry": Comparison(shares.debt_equity, shares.industry_debt_equity),
        "growth_vs_inflation": Comparison(shares.growth, shares.inflation),
    }


def failed_screens(shares: Figures, beta_limit: float) -> dict[str, Flags]:
    """Which shares each screen drops. An unknown figure neither fails a screen nor passes it."""
    return {
        "earnings": shares.earnings <= 0,
        "equity": shares.equity < 0,
        "beta": shares.beta > beta_limit,
    }
