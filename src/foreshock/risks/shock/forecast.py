"""The chance of a large move in the next hour of trading, from a fuzzy network over a path.

Each piece of evidence is a ratio, or is in the series' own sigmas, so one network serves every
market. A series with no next hour to speak of, such as daily closes, has no forecast.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Floats, Ints
from foreshock.feeds.seasonality import INTERVAL
from foreshock.feeds.series import Series
from foreshock.kernels import in_place_kernel, kernel
from foreshock.models.fuzzy_network import load_model
from foreshock.monitors import Explanation, Output
from foreshock.monitors.networks.discrete import explain_values
from foreshock.risks.shock.moves import UNCONFIRMED, input_times
from foreshock.times import HOUR

METHOD = "shock"
"""The name of the shipped model, and of the method of its recipe."""
LARGE_MOVE = 1.5
"""In sigmas."""
EVIDENCE = ("volatility", "time_of_day", "stretch")
PROBABILITY = Output(
    "probability",
    f"Chance of a move of {LARGE_MOVE} sigmas, either way, within the next hour of trading. "
    "Unknown on daily data",
    "probability",
    horizon="60 trading minutes",
)
# A path's volatility starts from zero, and would look calm any sooner.
_HOURS_TO_WARM_UP, _INTERVALS_TO_WARM_UP = 4, 14
_UNITS = (
    "volatility is that of an hour, in daily sigmas; time_of_day is the next hour's usual "
    "volatility over the last hours'; stretch is the sigmas from the last hours' average."
)


class NextHour:
    """Keeps no state: all that it reads is in ``Series.paths``."""

    def __init__(self, source: str | None) -> None:
        self.model = model = load_model(source or METHOD)
        record = model.design.provenance
        if record is None or record.recipe.get("method") != METHOD or model.dynamic:
            raise ValueError(
                f"`model` must come from `foreshock train {METHOD}`, with no persistent node; "
                f"this one forecasts {model.design.question}"
            )
        self._places = {name: EVIDENCE.index(name) for name in model.observed}

    def probabilities(self, series: Series, rows: Ints) -> Floats:
        """In one call of the network, and none if no row has a next hour."""
        chances, known, evidence = _gather(series.paths, rows)
        if len(known):
            chances[known] = self.model.forecast(self.model.evidence(self._values(evidence)))
        return chances

    def explain(self, series: Series, row: int) -> Explanation:
        _, known, evidence = _gather(series.paths, np.array([row]))
        if not len(known):
            need = f"{_HOURS_TO_WARM_UP} hours of values, and {_INTERVALS_TO_WARM_UP} at least"
            return Explanation(notes=[f"It needs {need}, that come about hourly or more often."])
        why = explain_values(self.model, self.model.design.features, self._values(evidence), str)
        return Explanation(
            why.drivers,
            input_times(series, row),
            why.network,
            [_UNITS, *why.notes],
            UNCONFIRMED if series.paths[row]["unconfirmed"] else "",
        )

    def _values(self, evidence: Floats) -> dict[str, Floats]:
        return self.model.encode({name: evidence[at] for name, at in self._places.items()})


@in_place_kernel
def quotes_in_an_hour(path: Any) -> float:
    """How many of an hour's intervals usually have a value."""
    return HOUR / max(path.gap, INTERVAL)


@in_place_kernel
def evidence_of(path: Any) -> tuple[float, float, float]:
    """In the order of ``EVIDENCE``, or NaN. Training and serving both take it from here."""
    quotes = quotes_in_an_hour(path)
    is_warm = path.season.intervals >= max(_HOURS_TO_WARM_UP * quotes, _INTERVALS_TO_WARM_UP)
    volatility = path.volatility * math.sqrt(quotes / path.day)
    time_of_day = math.sqrt(path.pace * path.to_next_hour)
    if is_warm and math.isfinite(volatility + time_of_day + path.stretch):
        return volatility, time_of_day, abs(path.stretch)
    return math.nan, math.nan, math.nan


@kernel
def _gather(paths: NDArray[Any], rows: Ints) -> tuple[Floats, Ints, Floats]:
    """NaN for each row; the places of those that have evidence; and a column of it for each."""
    known, evidence, found = np.empty(len(rows), np.int64), np.empty((3, len(rows))), 0
    for place, row in enumerate(rows):
        evidence[0, found], evidence[1, found], evidence[2, found] = evidence_of(paths[row])
        known[found] = place
        found += not math.isnan(evidence[0, found])
    return np.full(len(rows), np.nan), known[:found], evidence[:, :found]
