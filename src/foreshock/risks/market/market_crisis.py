"""The chance of a deep fall in the market, from a Bayesian neural network."""

import math
from collections.abc import Iterable

import msgspec
import numpy as np
from msgspec.structs import replace

from foreshock.archive import Tree
from foreshock.arrays import Floats, Names
from foreshock.models.bnn.model import Market
from foreshock.models.bnn.posterior import summarise
from foreshock.monitors import STALE, Diagnostic, Explanation, Output, Reading, Rule, Runbook, View
from foreshock.monitors.evidence import EACH, Keys
from foreshock.monitors.networks.model_inputs import ModelEvidence, as_table, horizon
from foreshock.monitors.networks.neural import NetworkMonitor, NetworkSettings, headline, load_model
from foreshock.monitors.pending_labels import PendingBars

_DISAGREEING_ODDS = 2.0
_FORMER_INPUTS = {"ten_year", "two_year"}
"""The model of release 0.1.0 read these, so desk files may still bind them."""
_COMPARISON = (
    Output("odds_ratio", "Odds over their usual level, as a multiple of the other model's"),
    Output(
        "disagreement", "The other model is outside the interval, at twice or half the odds", "flag"
    ),
)


class MarketCrisis(NetworkMonitor[Market]):
    """The chance of a deep fall in each index, and how sure the model is of it.

    It scores every price of class `index` once it has 60 bars. The other indices, the VIX and the
    Baa spread add evidence; each that is absent or stale widens the interval.
    """

    class Settings(NetworkSettings, frozen=True, kw_only=True):
        learn: bool = False
        """Whether matured outcomes reweight the posterior draws. It has measured no gain."""
        inputs: dict[str, str] = msgspec.field(default_factory=dict)
        """The key of each of the model's inputs, where it is not the default."""
        compare_with: str = "market_stress"
        """The monitor whose forecast for the same index is the second opinion."""

    name = "market_crisis"
    may_skip_steps = True
    scope = "market"
    # An input can pass its greatest age on a day when nothing else is heard.
    daily = True
    outputs = (
        headline("a fall of 10% or more within 60 trading days", "60 trading days", 84),
        *NetworkMonitor.outputs,
        *_COMPARISON,
    )
    rules = (
        Rule(
            name="MarketCrisisLikely",
            metric="probability",
            confidence=0.75,
            summary="A deep market fall is unusually likely",
            runbook=Runbook(
                what_happened="Three in four of the network's posterior draws put the chance of a "
                "deep fall in the index above the alert level. Often a fall is already under way.",
                why_it_matters="The rise is more than the model's own uncertainty. Even so, on "
                "most such days no deep fall follows.",
                how_to_investigate="Read the drivers and the interval. The notes name inputs that "
                "are unknown or outside the training range, and say if market_stress disagrees.",
                what_to_do="Tell the head of the desk, and review limits, hedges and liquidity "
                "against a further fall. Do not trade on this figure alone.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        model = load_model(settings.model, self.name, Market)
        subject, task = model.subject, model.subject.task
        self.outputs = (headline(task.describe(), *horizon(task)), *self.outputs[1:])
        super().__init__(settings, model)
        unread = _FORMER_INPUTS - subject.inputs.keys()
        keys = {name: key for name, key in settings.inputs.items() if name not in unread}
        self.evidence = ModelEvidence(subject.inputs, subject.features, task, keys)
        index = self.evidence.subject
        if index is None or index.kind != "prices":
            raise ValueError(f"the input {task.input} must be bound to a price")
        self._index = index
        self.inputs = self.evidence.inputs
        self.reads = (settings.compare_with,)
        self.history_bars = max(self.evidence.depth, task.bars + 2)
        if self.forecast:
            self.forecast.task = task
        self._unsettled = PendingBars(task, len(self.features), daily=index.daily)

    def step(self, view: View) -> Reading | None:
        if not len(price_rows := self.evidence.subject_rows(view)):
            return None
        other = view.scores.get(self.settings.compare_with)
        if not (self.evidence.is_due(view) or (other and len(other.changed))):
            return None
        keys = self.evidence.subjects(view, price_rows)
        values = as_table(self.evidence.values(view, keys), len(price_rows))
        rows, known = self.seen.add(keys.names), np.isfinite(values)
        self.seen["values"][rows], self.seen["trust"][rows] = values, known
        if self.settings.learn:
            self._unsettled.follow(self.seen.keys)
            self._unsettled["price_row"][rows] = price_rows
            if settled := self._unsettled.advance(view, rows, self.seen["values"]):
                days, past, outcomes = settled
                self.learn(days.astype(np.int64), past, np.ones(past.shape), outcomes)
        index, scores = (
            self._index.observe(view, keys),
            np.full((len(rows), len(self.outputs)), np.nan),
        )
        if (scored := (index.status != STALE) & self.evidence.suffices(known)).any():
            found = self.score(rows[scored])
            found[:, -len(_COMPARISON) :] = self._compare(view, self.seen.keys[rows[scored]], found)
            scores[scored] = found
        return Reading(keys.names, scores, index.status, index.days)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        explanation, evidence = super().explain(view, key, metric), self.evidence
        notes = [
            f"{name} is unknown, widening the interval: {evidence.why_unknown(view, key, name)}."
            for name, value in evidence.values(view, Keys([key])).items()
            if math.isnan(value[0])
        ]
        if (row := self.seen.row_of.get(key)) is not None:
            summary = summarise(self.seen["probabilities"][[row]])
            [[ratio, disagrees]] = self._compare(view, self.seen.keys[[row]], summary)
            if disagrees == 1:
                other = self.settings.compare_with
                notes.append(
                    f"Disagrees with {other}: the odds here are {ratio:.2g} times its own."
                )
        return replace(explanation, notes=notes + explanation.notes)

    def diagnose(self, view: View) -> Iterable[Diagnostic]:
        place = f"monitors.{view.name_of(self)}"
        keys = self.evidence.subjects(view, self.evidence.subject_rows(view))
        return self.evidence.diagnose(view, place, keys, self.ranges, {})

    def restore(self, snapshot: Tree) -> None:
        """Forecasts of another index cannot be settled by this one's prices."""
        if self._index.key == EACH or snapshot["seen"]["keys"] in ([], [self._index.key]):
            super().restore(snapshot)

    def _show(self, feature: str, value: float) -> str:
        return self.evidence.features[feature].show(value)

    def _compare(self, view: View, keys: Names, scores: Floats) -> Floats:
        """Each model's odds count against its own base rate: their years or tasks may differ."""
        name, found = self.settings.compare_with, np.full((len(keys), len(_COMPARISON)), np.nan)
        other = view.monitors[name].forecast if name in view.monitors else None
        if self.forecast is None or other is None or not other.base_rate:
            return found
        for place, (mean, _, lower, upper) in enumerate(scores[:, :4].tolist()):
            if 0 < (theirs := view.scores[name].value(keys[place], other.metric)) < 1:
                implied = (
                    _odds(theirs) / _odds(other.base_rate) * _odds(self.model.fitting.base_rate)
                )
                ratio = _odds(mean) / implied
                far = not 1 / _DISAGREEING_ODDS < ratio < _DISAGREEING_ODDS
                found[place] = ratio, far and not lower <= implied / (1 + implied) <= upper
        return found


def _odds(probability: float) -> float:
    return probability / (1 - probability) if probability < 1 else math.inf
