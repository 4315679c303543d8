"""Trained fuzzy networks, bound to a desk's prices and rates."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Codes, Floats, Ints
from foreshock.feeds.bars import NO_BAR
from foreshock.models.fuzzy_network import FuzzyNetwork, Levels, load_model
from foreshock.monitors import (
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
from foreshock.monitors.evidence import EACH, Keys
from foreshock.monitors.forecasts import Forecast, shares_outside
from foreshock.monitors.networks.discrete import Beliefs, explain_key
from foreshock.monitors.networks.model_inputs import ModelEvidence, as_table, horizon
from foreshock.monitors.pending_labels import PendingBars
from foreshock.sections import DeskPath
from foreshock.times import NEVER

_FIRE_ODDS, _CLEAR_ODDS = 3.0, 2.0


class FuzzyMonitor[S](Monitor[S]):
    """What the monitors that serve a ``.fbn`` model share. A subclass says which keys are due."""

    may_skip_steps = True
    shipped_model: str | None = None

    def __init__(self, settings: S, model: FuzzyNetwork, evidence: ModelEvidence) -> None:
        super().__init__(settings)
        design, subject = model.design, evidence.subject
        self.model, self.evidence, self.model_version = model, evidence, model.version
        self._beliefs, self._online = Beliefs(model), model.online_tables()
        self.inputs, self.history_bars = evidence.inputs, evidence.depth
        headline = Output(
            "forecast" if design.defuzzify else "probability",
            f"{'Forecast' if design.defuzzify else 'Chance'} of {design.question}",
            ("fraction" if design.task else "number") if design.defuzzify else "probability",
            *(horizon(design.task) if design.task else (None, None)),
        )
        self.outputs = (headline, *self.outputs[1:])
        self.rules = self._suited_rules(headline.name)
        if subject and subject.kind == "prices" and not design.defuzzify:
            self.forecast = Forecast(
                base_rate=design.base_rate,
                task=design.task,
                price=None if subject.key == EACH else subject.key,
                unusual_inputs=self._unusual_inputs,
            )

    def all_keys(self, view: View) -> Keys:
        raise NotImplementedError

    def score(
        self, keys: Keys, days: Ints, values: Mapping[str, Floats], today: int = NEVER
    ) -> Floats:
        model, beliefs = self.model, None
        evidence = model.evidence(values)
        if model.dynamic:
            rows = self._beliefs.add(keys.names)
            beliefs = self._beliefs.advance(model, rows, days, evidence, today)
        return model.forecast(evidence, beliefs)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        return explain_key(view, key, self.model, self.evidence, self._beliefs)

    def diagnose(self, view: View) -> Iterable[Diagnostic]:
        design, place = self.model.design, f"monitors.{view.name_of(self)}"
        return self.evidence.diagnose(view, place, self.all_keys(view), design.ranges, design.fills)

    def snapshot(self) -> Tree:
        online = self._online.snapshot() if self._online else None
        beliefs = self._beliefs.snapshot()
        return {"version": self.model_version, "beliefs": beliefs, "online": online}

    def restore(self, snapshot: Tree) -> None:
        """Another model's beliefs and counts mean nothing to this one."""
        if snapshot.get("version") == self.model_version:
            self._beliefs.restore(snapshot["beliefs"])
            if self._online:
                self._online.restore(snapshot["online"])
                self.model = FuzzyNetwork(self._online.network, self.model.design)

    def _suited_rules(self, metric: str) -> Sequence[Rule]:
        """The declared rules, at the model's own levels if it names any.

        The declared levels were chosen for the shipped model, so they hold only for its recipe and
        task. Any other model fires at three times its base rate's odds.
        """
        design, shipped = self.model.design, self.shipped_model
        if (levels := design.alert) is None:
            if design.defuzzify:
                return ()
            recipe = design.provenance and design.provenance.name
            if shipped and recipe == shipped and design.task == load_model(shipped).design.task:
                return self.rules
            rate, multiples = design.base_rate, (_FIRE_ODDS, _CLEAR_ODDS)
            levels = Levels(*(round(k * rate / (1 - rate + k * rate), 4) for k in multiples))
        changes = {"metric": metric, "above": levels.above, "clear": levels.clear}
        return tuple(msgspec.structs.replace(rule, **changes) for rule in self.rules)

    def _unusual_inputs(self, view: View) -> dict[str, float]:
        values = self.evidence.values(view, self.all_keys(view))
        return shares_outside(self.model.design.ranges, values)


class FuzzyNetworkMonitor(FuzzyMonitor["FuzzyNetworkMonitor.Settings"]):
    """The scores of a model that ``foreshock train`` wrote.

    A model with a task scores that task's own series, or each price of the class that it names.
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
    # An input can pass its greatest age on a day when nothing else is heard.
    daily = True
    outputs = (
        Output("probability", "Chance of the model's event", "probability"),
        Output("evidence", "Share of the model's features that are observed", "fraction"),
    )
    rules: Sequence[Rule] = (
        Rule(
            name="ForecastHigh",
            metric="probability",
            severity="info",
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
        if (source := settings.model or self.shipped_model) is None:
            raise ValueError("set `model` to a .fbn file that `foreshock train` wrote")
        model = load_model(source)
        design, task = model.design, model.design.task
        evidence = ModelEvidence(design.inputs, design.features, task, settings.inputs)
        subject = evidence.subject
        if not evidence.sources or (task and subject is None):
            raise ValueError("the model is left with no series to forecast from")
        super().__init__(settings, model, evidence)
        self._pending = None
        if task and subject:
            self.history_bars = max(evidence.depth, task.bars + 2)
            if design.online:
                self._pending = PendingBars(task, len(design.features), subject.kind, subject.daily)

    def all_keys(self, view: View) -> Keys:
        if self.evidence.subject is None:
            return Keys([self.model.target])
        return self.evidence.subjects(view, self.evidence.subject_rows(view))

    def step(self, view: View) -> Reading | None:
        if not len((keys := self.all_keys(view)).names):
            return None
        if not self.evidence.is_due(view):
            return None
        values = self.evidence.values(view, keys)
        status, days = self._status_and_days(view, keys)
        if days[0] == NO_BAR:
            return None
        table = as_table(values, len(days))
        self._learn(view, keys, table)
        scores, known = np.full((len(days), 2), np.nan), ~np.isnan(table)
        if (scored := (status != STALE) & self.evidence.suffices(known)).any():
            some = dict(zip(values, table[scored].T.copy(), strict=True))
            names = np.asarray(keys.names, object)[scored]
            scores[scored, 0] = self.score(Keys(names), days[scored], some, view.day)
            scores[scored, 1] = known[scored].mean(axis=1)
        return Reading(keys.names, scores, status, days)

    def snapshot(self) -> Tree:
        pending = {} if self._pending is None else {"_pending": self._pending.snapshot()}
        return pending | {"network": super().snapshot()}

    def restore(self, snapshot: Tree) -> None:
        super().restore(network := snapshot.get("network", {}))
        if self._pending is not None and network.get("version") == self.model_version:
            self._pending.restore(snapshot.get("_pending") or _migrated(snapshot["_unsettled"]))

    def _status_and_days(self, view: View, keys: Keys) -> tuple[Codes, Ints]:
        """Those of the task's series, or else of the freshest input."""
        if subject := self.evidence.subject:
            found = subject.observe(view, keys)
            return found.status, found.days
        each = [source.observe(view, keys) for source in self.evidence.sources.values()]
        heard = [one for one in each if one.days[0] != NO_BAR]
        status = min({one.status[0] for one in heard} - {STALE}, default=STALE)
        return np.full(1, status, np.int8), np.array([max(one.days[0] for one in each)])

    def _learn(self, view: View, keys: Keys, table: Floats) -> None:
        """Keep these bars' features, and count the bars whose outcomes have just become known."""
        if self._pending is None or self._online is None or self.evidence.subject is None:
            return
        rows = self._pending.add(keys.names)
        self._pending["price_row"][rows] = self.evidence.subject.rows(view, keys)
        features = np.full((len(self._pending), table.shape[1]), np.nan)
        features[rows] = table
        if settled := self._pending.advance(view, rows, features):
            _, past, outcomes = settled
            if (usable := self.evidence.suffices(~np.isnan(past))).any():
                cases = dict(zip(self.evidence.features, past[usable].T, strict=True))
                cases[self.model.target] = outcomes[usable]
                self._online.learn(self.model.evidence(cases))
                self.model = FuzzyNetwork(self._online.network, self.model.design)


def _migrated(old: Tree) -> Tree:
    """Release 0.1.0 kept pending features in a table of its own."""
    days, notes = np.maximum(old["columns"]["days"], NO_BAR), old["columns"]["values"]
    return old | {"columns": {"days": days, "notes": notes}}
