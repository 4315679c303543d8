"""The loss figures of many portfolios, from their past profits."""

import math

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.kernels import kernel
from foreshock.risks.portfolio.value_at_risk import MEASURES, Model, measure, tail_losses

STRESSED = ("stressed_var", "stressed_shortfall")

_PLAIN = len(MEASURES)


@kernel
def losses(
    rows: Ints,
    profits: Floats,
    windows: Ints,
    directions: Floats,
    gross: Floats,
    model: Model,
    crisis_profits: Floats,
    crisis_model: Model,
) -> Floats:
    """``MEASURES`` then ``STRESSED``, for each row. With no crisis, its profits have no rows."""
    figures = np.full((len(rows), _PLAIN + len(STRESSED)), np.nan)
    own = np.empty(windows.shape[1])
    for index, row in enumerate(rows):
        if windows[row, 0] < 0 or np.isnan(directions[index]):
            continue
        # Squares of very large or small sums would not fit. A power of two changes no digit.
        unit = 2.0 ** max(math.floor(math.log2(gross[index])), -1000)
        columns, past, found, inverse = windows[row], profits[index], figures[index], 1 / unit
        for day in range(len(own)):
            own[day] = past[np.uint64(columns[day])] * inverse
        measures = measure(own, directions[index], model)
        if not math.isfinite(measures[-1]):
            continue
        for column, figure in enumerate(measures):
            found[column] = figure * unit
        if len(crisis_profits) and math.isfinite(crisis_profits[index].sum()):
            for kind, figure in enumerate(tail_losses(crisis_profits[index], crisis_model)):
                found[_PLAIN + kind] = max(figure, found[kind], found[2 + kind])
    return figures
