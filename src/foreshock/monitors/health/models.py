"""Whether the desk's probabilities are coming true."""

import math
from collections.abc import Iterator

import numpy as np

from foreshock.archive import Tree
from foreshock.monitors import (
    LIVE,
    STALE,
    Diagnostic,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Retired,
    Rule,
    Runbook,
    Section,
    View,
)
from foreshock.monitors.health.scorecard import Scorecard, without
from foreshock.text import listed


class ModelHealth(Monitor):
    """Each probability monitor's record, as its outcomes mature. The keys are monitors' names.

    A record starts again when the monitor's model changes.
    """

    name = "model_health"
    scope = "model"
    reads = ("*",)
    # Outcomes can arrive on these streams without changing any score.
    inputs = (Input("claims"), Input("indicators"))
    outputs = (
        Output("brier", "Mean squared error of the matured probabilities"),
        Output("brier_skill", "Share of the training base rate's Brier score that is saved"),
        Output("calibration_error", "Mean gap of forecast from outcome, over ten bins", "fraction"),
        Output("mean_forecast", "Mean of the matured probabilities", "fraction"),
        Output("event_rate", "Share of them that came true", "fraction"),
        Output("outcomes", "Forecasts that have matured", "count"),
        Output("error_drift", "Errors keep differing from what the forecasts imply", "flag"),
        Output("input_drift", "An input keeps lying outside its training range", "flag"),
        Output("effective_draws", "Posterior draws that still count after reweighting", "count"),
        Output("needs_retraining", "Reweighting the posterior draws is exhausted", "flag"),
    )
    rules = (
        Rule(
            name="ModelErrorsDrifting",
            metric="error_drift",
            above=0.5,
            route="model",
            summary="Forecasts have stopped matching outcomes",
            runbook=Runbook(
                what_happened="For several horizons running, this monitor's event has come much "
                "more or much less often than its probabilities said.",
                why_it_matters="Its alerts rest on those probabilities, so they may come too late "
                "or too often.",
                how_to_investigate="The notes compare forecasts with outcomes by bin. Rule out a "
                "bad feed first, such as an undeclared split, then ask if the regime has changed.",
                what_to_do="Tell the model's owner in working hours. Run `foreshock evaluate` on "
                "recent data, and retrain if the fault shows there too.",
            ),
        ),
        Rule(
            name="ModelInputsDrifting",
            metric="input_drift",
            above=0.5,
            route="model",
            summary="Inputs have left the training range",
            runbook=Runbook(
                what_happened="For about two months or more, an input of this monitor has been "
                "outside the range that its model was trained on.",
                why_it_matters="The model cannot tell how far outside it is, so its forecasts "
                "stop responding to that input.",
                how_to_investigate="The notes name the input. Check its unit and its key against "
                "the model's card: a ratio sent as 1.5 where 150 is meant looks like this.",
                what_to_do="Correct the feed, or retrain on data that includes the new regime.",
            ),
        ),
        Rule(
            name="ModelNeedsRetraining",
            metric="needs_retraining",
            above=0.5,
            route="model",
            summary="The posterior can learn no more without retraining",
            runbook=Runbook(
                what_happened="Outcomes since training favour so few of the network's stored draws "
                "that reweighting them has stopped.",
                why_it_matters="The monitor goes on with its last sound weights and ignores newer "
                "outcomes, so its intervals no longer reflect all that is known.",
                how_to_investigate="Compare brier_skill with the figure on the model's card.",
                what_to_do="Run `foreshock train` on data up to today, and put the new model on "
                "the desk. The alert resolves when the model changes.",
            ),
        ),
    )

    def __init__(self, settings: Section) -> None:
        super().__init__(settings)
        self._cards: dict[str, Scorecard] = {}
        self._stored: dict[str, Tree] = {}
        """Restored records, which wait for a view to show the monitors that they belong to."""

    def step(self, view: View) -> Reading | None:
        changed = []
        for name, monitor in view.monitors.items():
            if monitor.forecast is None or not view.scores[name].table.row_of:
                continue
            card, is_new = self._cards.get(name), False
            if card is None or card.forecast is not monitor.forecast:
                earlier = card.snapshot() if card else self._stored.pop(name, None)
                card, is_new = self._open(view, name, earlier)
                self._cards[name] = card
            if card.advance(view, view.scores[name]) or is_new or view.afresh:
                changed.append(name)
        if not changed:
            return None
        cards = [self._cards[name] for name in changed]
        status = np.array([STALE if card.stale else LIVE for card in cards], np.int8)
        return Reading(changed, np.array(list(map(_scores, cards))), status)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        if key not in view.monitors or view.monitors[key].forecast is None:
            return Explanation(notes=["This monitor is no longer running."])
        card = self._cards.get(key) or self._open(view, key, self._stored.get(key))[0]
        notes = [f"{name} is outside its training range." for name in card.drifting_inputs]
        notes += [
            f"Of {count:,} forecasts near {forecast:.1%}, {happened:.1%} came true."
            for count, forecast, happened in card.tally.calibration()
        ]
        return Explanation(notes=[f"Model version {card.version}.", *notes])

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        unscored = [
            name
            for name, monitor in view.monitors.items()
            if monitor.forecast is None and len(view.scores[name].table)
            if monitor.outputs[0].unit == "probability"
        ]
        if unscored:
            cause = f"no outcome reaches it for {listed(unscored)}, so their skill is not watched"
            fix = "Compare their scores with what happened yourself"
            yield Diagnostic("missing_input", f"monitors.{view.name_of(self)}", cause, fix)

    def forget(self, view: View, retired: Retired) -> None:
        """Forecasts that wait for a retired key's prices will never mature."""
        for card in self._cards.values():
            card.forget(retired)
        self._stored = {name: without(stored, retired) for name, stored in self._stored.items()}

    def snapshot(self) -> Tree:
        return self._stored | {name: card.snapshot() for name, card in self._cards.items()}

    def restore(self, snapshot: Tree) -> None:
        self._cards, self._stored = {}, dict(snapshot)

    def _open(self, view: View, name: str, earlier: Tree | None) -> tuple[Scorecard, bool]:
        """A monitor's scorecard, and whether it is blank because its model is new."""
        monitor = view.monitors[name]
        assert monitor.forecast is not None
        card = Scorecard(monitor.forecast, monitor.model_version, view.day)
        if earlier is None or earlier["version"] != card.version:
            return card, True
        card.restore(earlier)
        return card, False


def _scores(card: Scorecard) -> list[float]:
    posterior = card.forecast.posterior
    return [
        *card.tally.scores(card.forecast.base_rate),
        card.errors.active,
        bool(card.drifting_inputs),
        posterior.effective_draws if posterior else math.nan,
        posterior.exhausted if posterior else False,
    ]
