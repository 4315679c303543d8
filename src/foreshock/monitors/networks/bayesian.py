"""A network drawn in GeNIe, Hugin or pyAgrum, bound to live numbers."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from foreshock.archive import Tree, fingerprint
from foreshock.arrays import Floats, Ints
from foreshock.desk import suggest
from foreshock.desk.section import DeskPath
from foreshock.feeds.bars import NO_BAR
from foreshock.models import network as networks
from foreshock.models.features import diagnose_slow_bars
from foreshock.models.network.drivers import withdraw_each
from foreshock.monitors import (
    WARMING,
    Column,
    Diagnostic,
    Driver,
    Explanation,
    Monitor,
    Node,
    Output,
    Reading,
    Rule,
    Runbook,
    Section,
    Table,
    View,
)
from foreshock.monitors.declarations import Scope
from foreshock.monitors.networks.node_evidence import EACH, Binding, Keys, Observed
from foreshock.text import listed
from foreshock.times import NEVER

_MOST_NODES_DRAWN = 40
_FAR_SPANS = 5


class BoundNetwork(Monitor["BoundNetwork.Settings"]):
    """The probability of one state of a network's node, given evidence that the desk file binds.

    It scores each key if a binding is about each, and otherwise the one key that it is given. The
    score is unknown while any input that is not optional is, or the evidence is impossible.
    """

    class Settings(Section, frozen=True, kw_only=True):
        network: DeskPath
        target: str
        state: str
        evidence: dict[str, Binding]
        meaning: networks.Meaning = "likelihood"
        previous: dict[str, str] = {}
        """For a two-slice network: each node that stands for the last bar's value of another."""
        key: str = "all"
        keys: tuple[str, ...] = (EACH,)
        """Names or patterns of the keys to score, when a binding is about each."""
        scope: Scope = "instrument"

    name = "network"
    default = False
    daily = True
    outputs = (
        Output("probability", "Chance of the target's chosen state", "probability"),
        Output("conflict", "The evidence points both ways, or is rare together", "flag"),
        Output("impossible", "The network rules the evidence out", "flag"),
    )
    rules = (
        Rule(
            name="ImpossibleEvidence",
            metric="impossible",
            above=0.5,
            route="model",
            summary="Evidence that the network rules out",
            runbook=Runbook(
                what_happened="The inputs are in states that the network's tables give no chance.",
                why_it_matters="It has no probability to give, so its other rules are blind.",
                how_to_investigate="Check each input in the alert against its source. Put the same "
                "evidence to `foreshock query`, withdrawing one piece at a time.",
                what_to_do="Correct the input, or replace the zero in the table by a small chance "
                "and load the network with `foreshock model shadow`.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not settings.evidence:
            raise ValueError("bind at least one node, in a table named evidence.NODE")
        if settings.previous and settings.meaning != "likelihood":
            raise ValueError("a two-slice network reads its evidence as likelihoods")
        self._network = network = networks.load_network(settings.network)
        self.model_version = fingerprint(Path(settings.network).read_bytes())
        self._state = network.node(settings.target).index(settings.state)
        self._bindings = bindings = settings.evidence
        self._variables = {n: one.variable(n, network.states(n)) for n, one in bindings.items()}
        self._each = [*{b.source: b for b in bindings.values() if b.subject == EACH}.values()]
        self._shared = [
            (one, key)
            for one in bindings.values()
            for key in (one.subject, one.minus)
            if key not in (EACH, None)
        ]
        self._dynamic = None
        if settings.previous:
            self._dynamic = networks.DynamicNetwork(network, settings.previous)
        belief = Column(np.nan, (self._dynamic.start().size if self._dynamic else 0,))
        self._keys = Table(wanted=Column(False), day=Column(NO_BAR), before=belief, after=belief)
        self._scored_day = NO_BAR

        self.scope = settings.scope
        self.inputs = [source for one in bindings.values() for source in one.inputs]
        self.needs = [one.output for one in bindings.values() if one.score]
        self.reads = [monitor for monitor, _ in self.needs]
        self.history_bars = max(one.feature.depth for one in bindings.values())
        # Compiled now, so that a question too large to answer stops start-up.
        self._infer(dict.fromkeys(bindings), np.full((1, *belief.shape), np.nan))

    def step(self, view: View) -> Reading | None:
        if not len(rows := self._due(view)):
            return None
        keys = self._keys.keys[rows].tolist()
        found, evidence = self._observe(view, Keys(keys))
        best, worst = np.full(len(keys), np.int8(127)), np.zeros(len(keys), np.int8)
        days = np.full(len(keys), NO_BAR)
        for node, one in found.items():
            best, days = np.minimum(best, one.status), np.maximum(days, one.days)
            if not self._bindings[node].optional:
                worst = np.maximum(worst, one.status)
        # One open market is enough to move the score, so it is closed only if all its inputs are.
        status = np.maximum(best, np.where(worst >= WARMING, worst, 0))

        before = self._belief_before(rows, days)
        if self._dynamic:
            self._keys["after"][rows] = self._infer(evidence, before).belief
        why = self._weigh(evidence, before)
        values = np.column_stack([why.probability, why.conflicting, np.isnan(why.probability)])
        values[status >= WARMING] = np.nan
        return Reading(keys, values, status, np.where(days == NO_BAR, view.day, days))

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        found, evidence = self._observe(view, Keys([key]))
        before = self._keys["before"][[self._keys.row_of[key]]]
        why = self._weigh(evidence, before)
        values = {node: float(one.values[0]) for node, one in found.items()}
        states = {
            node: f"{value:.4g}, {self._network.states(node)[int(evidence[node].argmax())]}"
            for node, value in values.items()
            if not np.isnan(value)
        }
        drivers = [Driver(node, float(why.drivers[node][0]), states[node]) for node in states]
        notes = [f"{node} is unknown." for node in values if node not in states]
        if why.conflicting[0]:
            readings = "; ".join(f"{node} is {state}" for node, state in states.items())
            notes.append(f"The evidence conflicts: {readings}.")
        return Explanation(
            drivers=sorted(drivers, key=lambda driver: -abs(driver.effect)),
            input_times={n: int(one.times[0]) for n, one in found.items() if one.times[0] > NEVER},
            network=self._drawn({node: values[node] for node in states}, evidence, before),
            notes=notes,
        )

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        place, heard = f"monitors.{view.name_of(self)}", self._keys.keys.tolist()
        for name in self.settings.keys if self._each and heard else ():
            if not any(key == name or fnmatchcase(key, name) for key in heard):
                cause = f"`keys` has {name!r}, and no such key has its evidence"
                yield Diagnostic("unmatched", place, cause, f"Correct it: {suggest(name, heard)}")
        keys = np.sort(self._keys.keys[self._keys["wanted"]] if self._each else self._keys.keys)
        if not len(keys):
            return
        for node, binding in self._bindings.items():
            subject, found = f"{place}.evidence.{node}", binding.observe(view, Keys(keys.tolist()))
            values = np.broadcast_to(found.values, len(keys))
            if binding.is_daily:
                names = keys if binding.price == EACH else [binding.subject]
                rows = np.array([view.prices.row_of.get(name, -1) for name in names])
                depth = binding.feature.depth
                yield from diagnose_slow_bars(view.prices, rows[rows >= 0], depth, subject)
            if len(lacking := keys[np.isnan(values)]):
                effect = "the node is left unobserved" if binding.optional else "there is no score"
                cause = f"its number is unknown for {listed(lacking.tolist())}, so {effect}"
                source = binding.score or f"{binding.kind}/{binding.indicator or binding.subject}"
                fix = f"Check its names, and that {source} is fresh and has enough history"
                yield Diagnostic("missing_input", subject, cause, fix)
            low, high = np.sort(self._variables[node].peaks)[[0, -1]]
            far = np.abs(values - (low + high) / 2) > _FAR_SPANS * (high - low)
            if far.any():
                cause = (
                    f"its number is {values[far][0]:.4g} for {keys[far][0]}, far from its states' "
                    f"{low:.4g} to {high:.4g}, and is read as the nearest"
                )
                yield Diagnostic("assumed", subject, cause, "Give the states in the number's units")

    def snapshot(self) -> Tree:
        return super().snapshot() | {"scored_day": self._scored_day}

    def restore(self, snapshot: Tree) -> None:
        super().restore(snapshot)
        self._keys["wanted"][:] = [self._wants(key) for key in self._keys.keys]
        self._scored_day = snapshot["scored_day"]

    def _due(self, view: View) -> Ints:
        """The rows that this step's changes reach. A new day reaches all, since inputs age."""
        if not self._each:
            return self._keys.add([self.settings.key])
        everything = (
            view.afresh
            or view.day != self._scored_day
            or any(key in one.keys(view, changed_only=True) for one, key in self._shared)
        )
        self._scored_day, known = view.day, len(self._keys)
        found = [self._keys.add(one.keys(view, changed_only=not everything)) for one in self._each]
        self._keys["wanted"][known:] = [self._wants(key) for key in self._keys.keys[known:]]
        due = np.bincount(np.concatenate(found), minlength=len(self._keys)) > 0
        return np.flatnonzero(due & self._keys["wanted"])

    def _observe(self, view: View, keys: Keys) -> tuple[dict[str, Observed], dict[str, Floats]]:
        found = {node: binding.observe(view, keys) for node, binding in self._bindings.items()}
        return found, {node: self._variables[node].shares(found[node].values) for node in found}

    def _wants(self, key: str) -> bool:
        return any(key == name or fnmatchcase(key, name) for name in self.settings.keys)

    def _belief_before(self, rows: Ints, days: Ints) -> Floats:
        """As the last closed bar left it. A bar closes when an input reaches a later day."""
        table = self._keys
        if self._dynamic:
            later = days > table["day"][rows]
            table["before"][rows[later]] = table["after"][rows[later]]
            table["day"][rows[later]] = days[later]
        return table["before"][rows]

    def _weigh(self, evidence: dict[str, Floats], before: Floats) -> networks.Explanation:
        def probability(variants: dict[str, Floats], beliefs: Floats) -> Floats:
            return self._infer(variants, beliefs).posterior[:, self._state]

        surprise = networks.surprise(self._network, evidence)
        return networks.Explanation(*withdraw_each(probability, evidence, before), surprise)

    def _infer(
        self, evidence: networks.Evidence, before: Floats, target: str = ""
    ) -> networks.Filtered:
        target = target or self.settings.target
        if self._dynamic:
            return self._dynamic.step(target, before, evidence)
        found = self._network.infer(target, evidence, meaning=self.settings.meaning)
        return networks.Filtered(found.posterior, before, found.conflict)

    def _drawn(
        self, values: dict[str, float], evidence: dict[str, Floats], before: Floats
    ) -> list[Node]:
        if len(self._network.nodes) > _MOST_NODES_DRAWN:
            return []
        drawn = []
        for name, node in self._network.nodes.items():
            seen = name in values
            beliefs = evidence[name] if seen else self._infer(evidence, before, name).posterior
            if np.isnan(beliefs).any():
                return []
            drawn.append(
                Node(
                    name,
                    [*node.states],
                    beliefs[0].tolist(),
                    [*node.parents],
                    seen,
                    values.get(name),
                )
            )
        return drawn
