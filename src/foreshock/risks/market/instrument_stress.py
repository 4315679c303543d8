"""The chance of a fall in each price, from a fuzzy network over that price's own bars."""

from collections.abc import Iterator, Sequence

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Floats, Ints
from foreshock.desk.section import DeskPath
from foreshock.models.features import DIGEST, diagnose_slow_bars
from foreshock.models.fuzzy_network import load_model
from foreshock.monitors import (
    Column,
    Diagnostic,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    Section,
    Table,
    View,
)
from foreshock.monitors.forecasts import Forecast
from foreshock.monitors.networks.fuzzy_inference import LiveNetwork
from foreshock.text import listed


class InstrumentStress(Monitor["InstrumentStress.Settings"]):
    """One model for every price key, trained on many. It is warming until it has 20 returns, and
    unknown while a price is zero or less."""

    class Settings(Section, frozen=True):
        model: DeskPath | None = None
        """A .fbn file, or the name of a shipped model."""

    name = "instrument_stress"
    inputs = (Input("prices"),)
    outputs = (
        Output(
            "probability",
            "Chance of a fall of 5% or more within 20 trading days",
            "probability",
            horizon="20 trading days",
            horizon_days=28,
        ),
    )
    rules: Sequence[Rule] = (
        Rule(
            name="InstrumentStressHigh",
            metric="probability",
            above=0.6,
            clear=0.5,
            summary="Instrument under stress",
            runbook=Runbook(
                what_happened="This price has become so volatile that a further fall of 5% within "
                "a month is more likely than not.",
                why_it_matters="Positions sized on its usual volatility now carry more risk than "
                "intended. The figure says little about direction: large rises are likely too.",
                how_to_investigate="Read the drivers. Check the latest prices against a second "
                "source, look for news, and see whether the whole market is under stress.",
                what_to_do="Review the size of positions and the limits in this instrument.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        model = load_model(settings.model or self.name)
        design = model.design
        if design.task is None or len(design.inputs) > 1 or design.online:
            raise ValueError(
                "`model` needs a task, one input and no online learning to score every price; "
                'run this one with type = "fuzzy_network"'
            )
        self._live = LiveNetwork(model)
        self._is_daily = design.inputs[design.task.input].is_daily
        # Rebuilt from the bars after a restart, and so never stored.
        self._digests = Table(**dict.fromkeys(design.features, Column(shape=(DIGEST,))))
        self.model_version = model.version
        self.outputs = (self._live.headline(),)
        self.rules = self._live.rules(self.rules, self.name)
        self.history_bars = max(feature.depth for feature in design.features.values())
        if not design.defuzzify:
            self.forecast = Forecast(
                base_rate=design.base_rate,
                task=design.task,
                unusual_inputs=lambda view: self._live.unusual(
                    self._features(view, np.arange(len(view.prices)))
                ),
            )

    def step(self, view: View) -> Reading | None:
        prices, rows, model = view.prices, view.prices.changed, self._live.model
        if not len(rows):
            return None
        self._digests.follow(prices.keys)
        values, rewritten = {}, prices.rewritten
        for name, feature in model.design.features.items():
            digests = self._digests[name]
            digests[rewritten] = np.nan
            measure = feature.of_series(prices, rows, daily=self._is_daily, digests=digests)
            values[name] = feature.combine(dict.fromkeys(feature.inputs, measure).__getitem__)
        evidence, beliefs = model.evidence(values), None
        if model.dynamic:
            beliefs = self._live.open_bars(prices.keys[rows], prices.days[rows, -1], evidence)
        forecasts = model.forecast(evidence, beliefs)
        # With a feature unknown the network would still answer, and would look calm.
        forecasts[np.isnan(sum(values.values()))] = np.nan
        return Reading.of_changed(prices, forecasts[:, None])

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        return self._live.explain(
            key, self._features(view, np.array([view.prices.row_of[key]])), []
        )

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        """The engine itself names the keys that are still warming."""
        prices, place = view.prices, f"monitors.{view.name_of(self)}"
        if len(unpriced := prices.keys[prices.closes[:, -1] <= 0]):
            cause = (
                f"a fall in per cent means nothing for {listed(sorted(unpriced))}, at zero or less"
            )
            yield Diagnostic("unjudged", place, cause, "Send a series that crosses zero as a rate")
        if self._is_daily:
            yield from diagnose_slow_bars(prices, np.arange(len(prices)), self.history_bars, place)
        values, design = self._features(view, np.arange(len(prices))), self._live.model.design
        for name, (low, high) in design.ranges.items():
            # One key in a hundred is outside the range anyway, so only the far are named.
            far = np.abs(values[name] - (low + high) / 2) > high - low
            if far.any():
                usual = " to ".join(map(design.features[name].show, (low, high)))
                keys = listed(sorted(prices.keys[far]))
                cause = f"the {name} of {keys} is far outside the {usual} of training"
                fix = "Check their prices, or train a model on such instruments"
                yield Diagnostic("assumed", place, cause, fix)

    def snapshot(self) -> Tree:
        return self._live.snapshot()

    def restore(self, snapshot: Tree) -> None:
        self._live.restore(snapshot)

    def _features(self, view: View, rows: Ints) -> dict[str, Floats]:
        values = {}
        for name, feature in self._live.model.design.features.items():
            measure = feature.of_series(view.prices, rows, daily=self._is_daily)
            values[name] = feature.combine(dict.fromkeys(feature.inputs, measure).__getitem__)
        return values
