"""What the monitors that serve a Bayesian neural network share."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec.structs import replace

from foreshock.archive import Tree
from foreshock.arrays import Floats, Ints, Names
from foreshock.kernels import kernel
from foreshock.models import SHIPPED
from foreshock.models.bnn.curve import Recessions
from foreshock.models.bnn.model import SUFFIX, Banking, CrisisModel, Market
from foreshock.models.bnn.posterior import Singles, exceedance, summarise_sorted
from foreshock.models.bnn.updating import Reweighted
from foreshock.monitors import Column, Driver, Explanation, Monitor, Output, Section, Table, View
from foreshock.monitors.forecasts import Forecast, shares_outside
from foreshock.sections import DeskPath

_ALERT_ODDS_OVER_BASE_RATE = 2.0
_CLEAR_SHARE = 0.8


class NetworkSettings(Section, frozen=True, kw_only=True):
    model: DeskPath | None = None
    """A file written by `foreshock train`, or the name of one that ships."""
    alert_level: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    """The level of the default rule and of `chance_above_level`: by default, twice the odds of
    the base rate."""
    learn: bool = True
    """Whether matured outcomes reweight the posterior draws."""


def load_model[Subject: (Market, Banking, Recessions)](
    model: DeskPath | None, default: str, kind: type[Subject]
) -> CrisisModel[Subject]:
    path = Path(model or default)
    shipped = SHIPPED / f"{path.name.replace('-', '_')}{SUFFIX}"
    return CrisisModel.load(shipped if shipped.is_file() else path, kind)


def default_level(base_rate: float) -> float:
    odds = _ALERT_ODDS_OVER_BASE_RATE * base_rate / (1 - base_rate)
    return float(f"{odds / (1 + odds):.2g}")


def headline(event: str, horizon: str, horizon_days: int) -> Output:
    bounds = "lower", "upper"
    return Output("probability", f"Chance of {event}", "probability", horizon, horizon_days, bounds)


class NetworkMonitor[Subject: (Market, Banking, Recessions)](Monitor):
    """A subclass writes each key's ``values`` and ``trust`` into ``seen``, then calls `score`.

    Its outputs are a `headline`, then these, then its own.
    """

    outputs: Sequence[Output] = (
        Output("deviation", "Standard deviation of the posterior draws", "fraction"),
        Output("lower", "Lower end of the 95% interval", "fraction"),
        Output("upper", "Upper end of the 95% interval", "fraction"),
        Output("chance_above_level", "Share of the draws above the alert level", "fraction"),
        Output("missing_inputs", "Features that are missing or out of date", "count"),
        Output("unusual_inputs", "Features outside the range seen in training", "count"),
    )

    def __init__(self, settings: Any, model: CrisisModel[Subject]) -> None:
        super().__init__(settings)
        self.model: CrisisModel[Subject] = model
        self.model_version = model.version
        self.features: list[str] = list(model.subject.features)
        ends = zip(model.posterior.scale.lowest, model.posterior.scale.highest, strict=True)
        self.ranges = dict(zip(self.features, ends, strict=True))
        self.draws = Reweighted(model.posterior, model.fitting.row_weight)
        self._set_aside: Tree = {}
        """What was learnt before ``learn`` was switched off. It is kept, and not served."""
        shape = (len(self.features),)
        self.seen = Table(
            values=Column(np.nan, shape),
            trust=Column(0.0, shape),
            probabilities=Column(np.float32(np.nan), (model.posterior.draws,)),
        )

        calibrated = model.fitting.calibrated
        usual = model.fitting.base_rate if calibrated else 0.5
        self.alert_level: float = settings.alert_level or default_level(usual)
        self.metric = "probability" if calibrated else "score"
        levels = {"above": self.alert_level, "clear": _CLEAR_SHARE * self.alert_level}
        self.rules = [replace(rule, metric=self.metric, **levels) for rule in self.rules]
        if calibrated:
            self.forecast = Forecast(
                base_rate=usual, unusual_inputs=self._unusual_inputs, posterior=self.draws
            )
        else:
            meaning = "Class-balanced score for the event, which is not its probability"
            score = dataclasses.replace(
                self.outputs[0], name="score", meaning=meaning, unit="number"
            )
            self.outputs = (score, *self.outputs[1:])

    def score(self, rows: Ints | slice) -> Floats:
        """The outputs for these rows of ``seen``, with NaN in the columns that a subclass adds."""
        values, trust = self.seen["values"][rows], self.seen["trust"][rows]
        posterior = self.draws.current
        ordered = posterior.probabilities(values, trust)
        ordered.sort()
        self.seen["probabilities"][rows] = ordered
        limits = posterior.scale.lowest, posterior.scale.highest
        return _outputs(ordered, self.alert_level, values, trust, *limits, len(self.outputs))

    def learn(self, days: Ints, values: Floats, trust: Floats, outcomes: Floats) -> bool:
        """Take in matured forecasts. Returns whether the draws have changed."""
        fitting = self.model.fitting
        new = (days > fitting.last_day) & ~np.isnan(outcomes)
        if not (self.settings.learn and fitting.calibrated and new.any()):
            return False
        self.draws.learn(values[new], outcomes[new], trust[new])
        return not self.draws.exhausted

    def exceedance(self, view: View, keys: Names, metric: str, level: float) -> Floats:
        if metric != self.metric:
            # The other outputs describe the posterior, and are themselves certain.
            board = view.scores[view.name_of(self)]
            return (board.column(metric)[board.table.add(keys)] > level).astype(np.float64)
        return exceedance(self.seen["probabilities"][self.seen.add(keys)], level)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        row = self.seen.row_of.get(key)
        if row is None:
            return Explanation()
        values, trust = self.seen["values"][row], self.seen["trust"][row]
        posterior = self.draws.current
        effects = posterior.contributions(values, trust)
        drivers = [
            Driver(name, float(effect), self._show(name, value) + ", out of date" * bool(share < 1))
            for name, effect, value, share in zip(
                self.features, effects, values, trust, strict=True
            )
            if not np.isnan(value)
        ]
        unusual = ", ".join(np.array(self.features)[posterior.scale.outside(values)])
        notes = [f"Outside the range seen in training: {unusual}."] if unusual else []
        return Explanation(sorted(drivers, key=lambda one: -abs(one.effect)), notes=notes)

    def _show(self, feature: str, value: float) -> str:
        return f"{value:.3g}"

    def snapshot(self) -> Tree:
        learnt = {"log_weights": self.draws.log_weights.copy(), "exhausted": self.draws.exhausted}
        return super().snapshot() | {"model": self.model_version} | (self._set_aside or learnt)

    def restore(self, snapshot: Tree) -> None:
        """Another model's features, pending forecasts and weights mean nothing to this one."""
        if snapshot["model"] == self.model_version:
            super().restore(snapshot)
            if self.settings.learn:
                self.draws.resume(snapshot["log_weights"], exhausted=snapshot["exhausted"])
            else:
                self._set_aside = {name: snapshot[name] for name in ("log_weights", "exhausted")}

    def _unusual_inputs(self, view: View) -> Mapping[str, float]:
        values = dict(zip(self.features, self.seen["values"].T, strict=True))
        return shares_outside(self.ranges, values)


@kernel
def _outputs(
    ordered: Singles,
    level: float,
    values: Floats,
    trust: Floats,
    lowest: Floats,
    highest: Floats,
    width: int,
) -> Floats:
    outputs = np.full((len(values), width), np.nan)
    summary, chances = summarise_sorted(ordered), exceedance(ordered, level)
    for row in range(len(values)):
        for column in range(4):
            outputs[row, column] = summary[row, column]
        missing = unusual = 0
        for i in range(values.shape[1]):
            missing += trust[row, i] < 1
            unusual += values[row, i] < lowest[i] or values[row, i] > highest[i]
        outputs[row, 4], outputs[row, 5], outputs[row, 6] = chances[row], missing, unusual
    return outputs
