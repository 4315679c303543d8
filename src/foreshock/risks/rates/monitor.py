"""The level and daily change of every rate."""

import numpy as np

from foreshock.monitors import Input, Monitor, Output, Reading, View

_BASIS_POINTS_IN_A_PERCENTAGE_POINT = 100


class Rates(Monitor):
    """Rates move by differences, not returns: from -0.50 to -0.25 is a rise of 25 basis points."""

    name = "rates"
    scope = "rate"
    may_skip_steps = True
    inputs = (Input("rates"),)
    outputs = (
        Output("level", "The latest value"),
        Output("change_bp", "Change on the previous bar in basis points, for a rate in per cent"),
    )

    def step(self, view: View) -> Reading:
        rates, rows = view.rates, view.rates.changed
        previous, level = rates.closes[rows, -2:].T
        # Rounded, so that 4.15 less 4.10 is 5 and meets a rule's level of 5 exactly.
        change = np.round((level - previous) * _BASIS_POINTS_IN_A_PERCENTAGE_POINT, 9)
        values = np.column_stack([level, change])
        return Reading.of_changed(rates, values)
