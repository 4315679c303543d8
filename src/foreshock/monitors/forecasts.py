"""How a monitor lets ``model_health`` keep score of its probabilities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from foreshock.arrays import Floats
from foreshock.models.bnn.updating import Reweighted
from foreshock.models.tasks import Task


@dataclass
class Forecast:
    """A monitor's ``forecast`` attribute: what one of its outputs is the probability of.

    Outcomes of a ``task`` are read from prices. A monitor without one calls `settle`.
    """

    metric: str = "probability"
    base_rate: float | None = None
    """How often the event happened in training, which skill is measured against."""
    task: Task | None = None
    price: str | None = None
    """The symbol that the task is about, if not each key itself."""
    unusual_inputs: Callable[..., Mapping[str, float]] | None = None
    """From the view, each input's share of keys for which it lies outside what training saw."""
    posterior: Reweighted | None = None
    """The draws that learn from outcomes, if the model has any."""
    settled: tuple[Floats, Floats] | None = field(default=None, init=False)

    def settle(self, probabilities: Floats, outcomes: Floats) -> None:
        """Once in a step: earlier forecasts whose 0/1 outcomes have just become known."""
        self.settled = probabilities, outcomes


def shares_outside(
    ranges: Mapping[str, tuple[float, float]], values: Mapping[str, Floats]
) -> dict[str, float]:
    """For ``unusual_inputs``: of each input's known values, the share beyond its range."""
    return {
        name: float(np.mean((known < low) | (known > high)))
        for name, (low, high) in ranges.items()
        if len(known := values[name][~np.isnan(values[name])])
    }
