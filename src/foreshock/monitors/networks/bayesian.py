"""A network drawn in GeNIe, Hugin or pyAgrum, bound to live numbers."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import reduce
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from foreshock.archive import Tree, fingerprint
from foreshock.arrays import Ints
from foreshock.desk import suggest
from foreshock.feeds.bars import NO_BAR
from foreshock.models import network as networks
from foreshock.models.features import DAILY_MAX_AGE_DAYS, MAX_BARS, Feature, Measure
from foreshock.models.fuzzy import FuzzyVariable, Shape
from foreshock.models.fuzzy_network import DiscreteModel
from foreshock.monitors import (
    WARMING,
    Column,
    Diagnostic,
    Duration,
    Explanation,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    Section,
    View,
)
from foreshock.monitors.declarations import Scope
from foreshock.monitors.evidence import EACH, Bars, Evidence, Figure, Keys, Score, Source
from foreshock.monitors.networks import discrete
from foreshock.monitors.networks.diagnostics import Ranges, diagnose_features, diagnose_sources
from foreshock.sections import DeskPath
from foreshock.times import DAY, NEVER

_FAR_SPANS = 4.5
# A yearly figure is due again after a year; half a year more allows for late publication.
_INDICATOR_MAX_AGE = 550 * DAY


class NodeBinding(Section, frozen=True, kw_only=True):
    price: str | None = None
    """A symbol, or ``*`` for each."""
    rate: str | None = None
    """A series, or ``*`` for each."""
    indicator: str | None = None
    score: str | None = None
    """Another monitor's output, written ``monitor.metric``."""
    key: str = EACH
    """The entity of an indicator, or the key of a score."""
    measure: Measure = "level"
    bars: Annotated[int, msgspec.Meta(ge=1, le=MAX_BARS)] = 20
    minus: str | None = None
    """A second price or rate, whose same measure is subtracted."""
    peaks: dict[str, float] = {}
    """Where each state is fully true. Short for triangular sets."""
    sets: dict[str, Shape] = {}
    max_age: Duration | None = None
    optional: bool = False
    """Leave the node unobserved when its number is unknown, instead of giving no score."""

    def __post_init__(self) -> None:
        if sum(map(bool, (self.price, self.rate, self.indicator, self.score))) != 1:
            raise ValueError("give exactly one of price, rate, indicator and score")
        if bool(self.peaks) == bool(self.sets):
            raise ValueError("give the node's states as either peaks or sets")
        if self.score and "." not in self.score:
            raise ValueError("write score as monitor.metric, such as rolling.volatility")
        if self.price or self.rate:
            if self.key != EACH:
                raise ValueError(
                    "key is for an indicator or a score; price and rate name their own"
                )
        elif self.minus or self.measure != "level":
            raise ValueError("measure and minus are for a price or a rate")

    def feature(self, node: str) -> Feature:
        return Feature(node, self.measure, self.bars, minus=self.minus and f"{node}.minus")

    def sources(self) -> list[Source]:
        """Of the feature's inputs, in their order."""
        age = self.max_age or None
        if self.score:
            monitor, _, metric = self.score.partition(".")
            return [Score(monitor, metric, key=self.key, max_age=age)]
        if self.indicator:
            return [Figure(self.indicator, key=self.key, max_age=age or _INDICATOR_MAX_AGE)]
        # A longer `max_age` says that a price's bars are not days.
        daily = bool(self.price) and (age or 0) <= DAILY_MAX_AGE_DAYS * DAY
        kind, keys = "prices" if self.price else "rates", (self.price, self.rate, self.minus)
        return [Bars(kind, daily, own_year=True, key=key, max_age=age) for key in keys if key]

    def shapes(self) -> dict[str, Shape]:
        rising = dict(sorted(self.peaks.items(), key=lambda peak: peak[1]))
        return self.sets or FuzzyVariable.from_peaks(rising).sets


class BoundNetwork(Monitor["BoundNetwork.Settings"]):
    """The probability of one state of a network's node, given evidence that the desk file binds.

    It scores each key if any evidence is about each, and otherwise the one key that it is given.
    The score is unknown while any input that is not optional is, or the evidence is impossible.
    """

    class Settings(Section, frozen=True, kw_only=True):
        network: DeskPath
        target: str
        state: str
        evidence: dict[str, NodeBinding]
        meaning: networks.Meaning = "likelihood"
        previous: dict[str, str] = {}
        """For a two-slice network: each node that stands for the last bar's value of another."""
        key: str = "all"
        keys: tuple[str, ...] = (EACH,)
        """Names or patterns of the keys to score, when any evidence is about each."""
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
        network, nodes = networks.load_network(settings.network), settings.evidence
        self.model_version = fingerprint(Path(settings.network).read_bytes())
        self.model = DiscreteModel(
            network,
            settings.target,
            network.node(settings.target).index(settings.state),
            {n: discrete.variable_of(network, n, one.shapes()) for n, one in nodes.items()},
            settings.meaning,
            settings.previous,
        )
        features = {node: one.feature(node) for node, one in nodes.items()}
        sources = {
            name: source
            for node, one in nodes.items()
            for name, source in zip(features[node].inputs, one.sources(), strict=True)
        }
        self.evidence = evidence = Evidence(features, sources)
        self._each = [*{one.origin: one for one in sources.values() if one.key == EACH}.values()]
        self._shared = [source for source in sources.values() if source.key != EACH]
        self._keys, self._scored_day = discrete.Beliefs(self.model, wanted=Column(False)), NO_BAR

        self.scope, self.inputs, self.history_bars = settings.scope, evidence.inputs, evidence.depth
        self.needs, self.reads = evidence.scores, [monitor for monitor, _ in evidence.scores]
        # Compiled now, so that a question too large to answer stops start-up.
        dynamic, unknown = self.model.dynamic, dict.fromkeys(nodes, np.full(1, np.nan))
        self.model.forecast(self.model.evidence(unknown), dynamic.start() if dynamic else None)

    def step(self, view: View) -> Reading | None:
        if not len(rows := self._due(view)):
            return None
        keys = self._keys.keys[rows].tolist()
        found = self.evidence.observe(view, Keys(keys))
        # One open market is enough to move the score, so it is closed only if all its inputs are.
        status = reduce(np.minimum, (one.status for one in found.values()))
        days = np.full(len(keys), NO_BAR)
        for node, one in found.items():
            days = np.maximum(days, one.days)
            if not self.settings.evidence[node].optional:
                status = np.maximum(status, one.status * (one.status >= WARMING))

        evidence = self.model.evidence({node: one.values for node, one in found.items()})
        beliefs = self._keys.advance(self.model, rows, days, evidence)
        why = discrete.weigh(self.model, evidence, beliefs)
        values = np.column_stack([why.probability, why.conflicting, np.isnan(why.probability)])
        values[status >= WARMING] = np.nan
        return Reading(keys, values, status, np.where(days == NO_BAR, view.day, days))

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        why = discrete.explain_key(view, key, self.model, self.evidence, self._keys)
        found = self.evidence.observe(view, Keys([key]))
        times = {node: int(one.times[0]) for node, one in found.items() if one.times[0] > NEVER}
        return msgspec.structs.replace(why, input_times=times)

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        place, heard = f"monitors.{view.name_of(self)}", self._keys.keys.tolist()
        for name in self.settings.keys if self._each and heard else ():
            if not any(key == name or fnmatchcase(key, name) for key in heard):
                cause = f"`keys` has {name!r}, and no such key has its evidence"
                yield Diagnostic("unmatched", place, cause, f"Correct it: {suggest(name, heard)}")
        keys = Keys(sorted(self._keys.keys[self._keys["wanted"]] if self._each else heard))
        if not keys.names:
            return
        yield from diagnose_sources(view, place, self.evidence, keys, _how_to_bind)
        effects = {
            node: "so the node is left unobserved" if one.optional else "so there is no score"
            for node, one in self.settings.evidence.items()
        }
        ranges = {n: (one.peaks.min(), one.peaks.max()) for n, one in self.model.variables.items()}
        usual = Ranges(ranges, _FAR_SPANS, "give the node's states in its units")
        yield from diagnose_features(view, place, self.evidence, keys, effects, usual)

    def snapshot(self) -> Tree:
        return super().snapshot() | {"scored_day": self._scored_day}

    def restore(self, snapshot: Tree) -> None:
        # Release 0.1.0 had other names for the beliefs.
        stored, names = snapshot["_keys"], {"before": "closed", "after": "open"}
        columns = {names.get(name, name): column for name, column in stored["columns"].items()}
        self._keys.restore(stored | {"columns": columns})
        self._keys["wanted"][:] = [self._wants(key) for key in self._keys.keys]
        self._scored_day = snapshot["scored_day"]

    def _due(self, view: View) -> Ints:
        """The rows that this step's changes reach. A new day reaches all, since inputs age."""
        if not self._each:
            return self._keys.add([self.settings.key])
        everything = (
            view.afresh
            or view.day != self._scored_day
            or any(one.key in one.keys(view, changed_only=True) for one in self._shared)
        )
        self._scored_day, known = view.day, len(self._keys)
        found = [self._keys.add(one.keys(view, changed_only=not everything)) for one in self._each]
        self._keys["wanted"][known:] = [self._wants(key) for key in self._keys.keys[known:]]
        due = np.bincount(np.concatenate(found), minlength=len(self._keys)) > 0
        return np.flatnonzero(due & self._keys["wanted"])

    def _wants(self, key: str) -> bool:
        return any(key == name or fnmatchcase(key, name) for name in self.settings.keys)


def _how_to_bind(name: str, series: str) -> str:
    return f"name {series} in `evidence.{name}`"
