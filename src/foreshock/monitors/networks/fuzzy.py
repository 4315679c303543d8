"""Any trained fuzzy network, bound to a desk's prices and rates."""

import math
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Floats
from foreshock.desk.section import DeskPath
from foreshock.feeds.bars import NO_BAR
from foreshock.models.fuzzy_network import load_model
from foreshock.monitors import (
    LIVE,
    STALE,
    Diagnostic,
    Explanation,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    Section,
    View,
)
from foreshock.monitors.forecasts import Forecast
from foreshock.monitors.networks.binding import Binding
from foreshock.monitors.networks.fuzzy_inference import LiveNetwork
from foreshock.monitors.pending_labels import PendingBars


class FuzzyNetworkMonitor(Monitor["FuzzyNetworkMonitor.Settings"]):
    """One score from a model that ``foreshock train`` wrote.

    A model with a task needs that task's own series, and takes its status and its key from it.
    Any other input that is absent, stale or short of bars is left unobserved. Its rule has the
    ``alert`` levels of the model's recipe; without them it fires at three times the base rate's
    odds, and clears at twice.
    """

    class Settings(Section, frozen=True):
        model: DeskPath | None = None
        """A .fbn file, or the name of a shipped model."""
        inputs: dict[str, str] = msgspec.field(default_factory=dict)
        """The key of each of the model's inputs, where it is not the default."""

    name = "fuzzy_network"
    default = False
    scope = "market"
    shipped_model: str | None = None
    outputs = (
        Output("probability", "Chance of the model's event", "probability"),
        Output("evidence", "Share of the model's features that are observed", "fraction"),
    )
    rules: Sequence[Rule] = (
        Rule(
            name="ForecastHigh",
            metric="probability",
            summary="Forecast is high",
            runbook=Runbook(
                what_happened="One of this desk's models puts its event well above the usual rate.",
                why_it_matters="The model's card says what the event is, and the model's skill.",
                how_to_investigate="Read the drivers and check their inputs against a second "
                "source. The notes say which evidence is missing or in conflict.",
                what_to_do="Tell the model's owner, and follow the desk's procedure for the event.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if (source := settings.model or self.shipped_model) is None:
            raise ValueError("set `model` to a .fbn file that `foreshock train` wrote")
        model = load_model(source)
        design, task = model.design, model.design.task
        self._live = LiveNetwork(model)
        self._binding = Binding(design.inputs, design.features, settings.inputs)
        self._anchor = self._binding.sources.get(task.input) if task else None
        if not self._binding.sources or (task and self._anchor is None):
            raise ValueError("the model is left with no series to forecast from")
        self._key = (self._anchor and self._anchor.key) or model.target
        self._needed = [n for n, f in design.features.items() if task and f.inputs == (task.input,)]
        self.model_version = model.version
        self.inputs = tuple(self._binding.sources.values())
        self.outputs = (self._live.headline(), *self.outputs[1:])
        self.rules = self._live.rules(self.rules, self.shipped_model)
        self.history_bars = max(self._binding.depth, task.bars + 2 if task else 0)
        # An input can pass its greatest age on a day when nothing else is heard.
        self.daily = True
        if task and self._anchor and self._anchor.kind == "prices" and not design.defuzzify:
            self.forecast = Forecast(
                base_rate=design.base_rate,
                task=task,
                price=self._key,
                unusual_inputs=lambda view: self._live.unusual(self._binding.values(view)),
            )
        self._pending = None
        if task and self._anchor and design.online:
            self._pending = PendingBars(task, len(design.features), self._anchor.kind)

    def step(self, view: View) -> Reading | None:
        status, day = self._status_and_day(view)
        if day is None:
            return None
        days, scores = np.array([day]), np.full((1, 2), np.nan)
        values = self._binding.values(view)
        self._learn(view, values)
        known = _known(values)
        if status != STALE and self._suffices(known):
            evidence = self._live.model.evidence(values)
            belief = self._live.open_bars([self._key], days, evidence, view.day)
            scores[0] = self._live.model.forecast(evidence, belief)[0], len(known) / len(values)
        return Reading([self._key], scores, status, days)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        values = self._binding.values(view)
        notes = [
            f"{name} is unobserved: {self._binding.why_unknown(view, name)}."
            for name, value in values.items()
            if math.isnan(value[0])
        ]
        return self._live.explain(key, values, notes)

    def diagnose(self, view: View) -> Iterable[Diagnostic]:
        design, place = self._live.model.design, f"monitors.{view.name_of(self)}"
        anchor = design.task.input if design.task else None
        return self._binding.diagnose(view, place, anchor, design.ranges, design.fills)

    def snapshot(self) -> Tree:
        return super().snapshot() | {"network": self._live.snapshot()}

    def restore(self, snapshot: Tree) -> None:
        if snapshot.get("network", {}).get("version") == self.model_version:
            super().restore(_migrated(snapshot))
            self._live.restore(snapshot["network"])

    def _status_and_day(self, view: View) -> tuple[int, int | None]:
        """Those of the task's series, or else of the freshest input."""
        statuses, days = set(), []
        for source in [self._anchor] if self._anchor else self.inputs:
            if (row := view.row(source)) is not None:
                statuses.add(view.status(source))
                days.append(int(view.series(source.kind).days[row, -1]))
        status = LIVE if LIVE in statuses else min(statuses - {STALE}, default=STALE)
        return status, max(days, default=None)

    def _suffices(self, known: set[str]) -> bool:
        return bool(known) and known.issuperset(self._needed)

    def _learn(self, view: View, values: Mapping[str, Floats]) -> None:
        """Keep this bar's features, and count the bar whose outcome has just become known."""
        if self._pending is None or self._anchor is None:
            return
        row = self._pending.add([self._key])
        self._pending["price_row"][row] = view.row(self._anchor)
        features = np.tile(np.concatenate(list(values.values())), (len(self._pending), 1))
        if settled := self._pending.advance(view, row, features):
            _, past, outcomes = settled
            case = dict(zip(values, past.T, strict=True))
            if self._suffices(_known(case)):
                self._live.learn(case | {self._live.model.target: outcomes})


def _known(values: Mapping[str, Floats]) -> set[str]:
    return {name for name, value in values.items() if not math.isnan(value[0])}


def _migrated(snapshot: Tree) -> Tree:
    """Release 0.1.0 kept pending features in a table of its own."""
    if (old := snapshot.get("_unsettled")) is None:
        return snapshot
    columns = {
        "days": np.maximum(old["columns"]["days"], NO_BAR),
        "notes": old["columns"]["values"],
    }
    return snapshot | {"_pending": old | {"columns": columns}}
