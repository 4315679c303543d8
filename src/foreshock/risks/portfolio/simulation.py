"""Historical simulation: today's holdings, revalued on recent days and in the stress period."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Flags, Floats, Ints
from foreshock.kernels import kernel
from foreshock.monitors.view import View
from foreshock.risks.portfolio import proxies
from foreshock.risks.portfolio.holdings import Holdings
from foreshock.risks.portfolio.profits import Profits
from foreshock.risks.portfolio.return_history import ReturnHistory
from foreshock.risks.portfolio.stress_period import StressPeriod, stress_probability
from foreshock.risks.portfolio.value_at_risk import (
    MEASURES,
    STRESS_DAYS,
    STRESSED,
    Model,
    day_weights,
    measure,
    tail_losses,
)

_PLAIN = len(MEASURES)


class Simulation:
    def __init__(self, holdings: Holdings) -> None:
        settings = self.settings = holdings.quotes.settings
        self.holdings = holdings
        self.model = Model.at(settings.var_confidence, settings.shortfall_confidence)
        self.history = ReturnHistory(holdings)
        self.stress_period = StressPeriod(settings.benchmark_symbol)
        self._profits = Profits(holdings)

    def refresh(self, view: View) -> None:
        rewritten = self.history.refresh(view)
        self.stress_period.write(view, rewritten, self.holdings.quotes, self.history)

    def stress(self, view: View) -> float:
        return stress_probability(
            view, self.settings.stress_monitor, self.settings.benchmark_symbol
        )

    def losses(self, view: View, rows: Ints, totals: NDArray[Any]) -> Floats:
        """``MEASURES`` then ``STRESSED``, for these portfolios with these sums."""
        holdings, history = self.holdings, self.history
        figures = _losses(
            rows,
            totals,
            (holdings.bounds, holdings.instruments, holdings.values),
            self._profits.of(rows, history.returns, history.changed),
            (history.windows, history.irregular),
            history.grid,
            (self.model, self.model.stressed(self.stress(view))),
        )
        if not self.stress_period.is_known(view):
            figures[:, _PLAIN:] = np.nan
        figures[holdings.portfolios["refused"][rows] > 0] = np.nan
        figures[totals["positions"] == 0] = 0.0
        return figures

    def contributions(self, view: View, row: int, name: str) -> Floats:
        """Each of a portfolio's positions' part in one of those figures."""
        grid, columns = self.history.grid, self.history.windows[row]
        places = self.holdings.places_in(row)
        held, values = self.holdings.instruments[places], self.holdings.values[places]
        lacks_days = columns[0] < 0 or (name in STRESSED and not self.stress_period.is_known(view))
        if lacks_days or not np.isfinite(values).all() or not values.any():
            return np.full(len(values), np.nan)
        gross = np.abs(values).sum()
        weights = values[:, None] / gross

        def parts(measure: str, returns: Floats, model: Model) -> Floats:
            each = weights * returns
            days = day_weights(measure, each.sum(axis=0), weights.sum(), model)
            return -gross * (each * days).sum(axis=1)

        returns = np.ascontiguousarray(grid.returns[held][:, columns])
        market = proxies.market_of(held, columns, grid)
        for place in np.flatnonzero(grid.starts[held] > columns[0]):
            proxies.fill(held[place], columns, grid, market, np.mean(market**2), returns[place])
        if name in MEASURES:
            return parts(name, returns, self.model)
        filtered, historical = MEASURES[STRESSED.index(name) :: 2][:2]
        in_stress = grid.returns[held, -STRESS_DAYS:], self.model.stressed(self.stress(view))
        plain = (parts(measure, returns, self.model) for measure in (filtered, historical))
        return max(parts(historical, *in_stress), *plain, key=np.sum)


@kernel
def _losses(
    rows: Ints,
    totals: NDArray[Any],
    positions: tuple[Ints, Ints, Floats],
    profits: Floats,
    days: tuple[Ints, Flags],
    grid: proxies.Grid,
    models: tuple[Model, Model],
) -> Floats:
    (bounds, instruments, values), (windows, irregular) = positions, days
    figures = np.full((len(rows), _PLAIN + len(STRESSED)), np.nan)
    own = np.empty(windows.shape[1])
    for index, row in enumerate(rows):
        total, columns, past, found = totals[index], windows[row], profits[index], figures[index]
        if columns[0] < 0 or total.unpriced or total.negative or not total.gross > 0:
            continue
        for day in range(len(own)):
            own[day] = past[np.uint64(columns[day])]
        if irregular[row]:
            span = slice(bounds[row], bounds[row + 1])
            unmeasured = proxies.add_proxies(instruments[span], values[span], columns, grid, own)
            if unmeasured > proxies.MOST_UNMEASURED * total.gross:
                continue
        # Squares of very large or small sums would not fit. A power of two changes no digit.
        unit = 2.0 ** max(math.floor(math.log2(total.gross)), -1000)
        own *= 1 / unit
        measures = measure(own, total.net / total.gross, models[0])
        if not math.isfinite(measures[-1]):
            continue
        for column, figure in enumerate(measures):
            found[column] = figure * unit
        if math.isfinite(past[-STRESS_DAYS:].sum()):
            for kind, figure in enumerate(tail_losses(past[-STRESS_DAYS:], models[1])):
                found[_PLAIN + kind] = max(figure, found[kind], found[2 + kind])
    return figures
