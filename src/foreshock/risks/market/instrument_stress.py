"""The chance of a fall in each price, from a fuzzy network over that price's own bars."""

from collections.abc import Sequence

import numpy as np

from foreshock.feeds.asset_classes import INDEX, SHARE
from foreshock.models.fuzzy_network import load_model
from foreshock.monitors import Input, Output, Reading, Rule, Runbook, Section, View
from foreshock.monitors.evidence import Keys
from foreshock.monitors.forecasts import shares_outside
from foreshock.monitors.networks.fuzzy import FuzzyMonitor
from foreshock.monitors.networks.model_inputs import ModelEvidence
from foreshock.sections import DeskPath


class InstrumentStress(FuzzyMonitor["InstrumentStress.Settings"]):
    """One model for every price key, trained on many. It is warming until it has 20 returns, and
    unknown while a price is zero or less."""

    class Settings(Section, frozen=True):
        model: DeskPath | None = None
        """A .fbn file, or the name of a shipped model."""

    name = "instrument_stress"
    shipped_model = name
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
            classes=("share", "index", "commodity", "crypto"),
            above=0.6,
            clear=0.5,
            severity="info",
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
        model = load_model(settings.model or self.name)
        design = model.design
        if design.task is None or len(design.inputs) > 1 or design.online:
            raise ValueError(
                "`model` needs a task, one input and no online learning to score every price; "
                'run this one with type = "fuzzy_network"'
            )
        evidence = ModelEvidence(design.inputs, design.features, design.task, {}, each_price=True)
        super().__init__(settings, model, evidence)
        self._is_shipped = (settings.model or self.name) == self.name

    def all_keys(self, view: View) -> Keys:
        return Keys.of(view.prices, np.arange(len(view.prices)))

    def step(self, view: View) -> Reading | None:
        prices, rows = view.prices, view.prices.changed
        if not len(rows):
            return None
        keys, days = Keys.of(prices, rows), prices.days[rows, -1]
        values = self.evidence.values(view, keys)
        forecasts = self.score(keys, days, values)
        # With a feature unknown the network would still answer, and would look calm.
        forecasts[np.isnan(sum(values.values()))] = np.nan
        return Reading(keys.names, forecasts[:, None], prices.status[rows], days, series=prices)

    def _unusual_inputs(self, view: View) -> dict[str, float]:
        """The shipped model was trained on shares, so no other class can drift from its range.

        Nor does a key that is quieter than they were, such as a currency under an unknown name:
        its forecast is already the lowest, and errs high.
        """
        if not self._is_shipped:
            return super()._unusual_inputs(view)
        ranges = {
            name: (-np.inf if name.endswith("volatility") else low, high)
            for name, (low, high) in self.model.design.ranges.items()
        }
        values = self.evidence.values(view, self.all_keys(view))
        counted = np.isin(view.prices.asset_classes, (SHARE, INDEX))
        shares = shares_outside(ranges, {name: values[name][counted] for name in ranges})
        # With no key to count, an earlier alert must still be able to resolve.
        return dict.fromkeys(ranges, 0.0) | shares
