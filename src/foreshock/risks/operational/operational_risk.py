"""The fraud network on live evidence: the capital that today's conditions call for."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from foreshock.archive import fingerprint
from foreshock.arrays import Floats, Names
from foreshock.desk.section import DeskPath
from foreshock.models.fuzzy import FuzzyVariable
from foreshock.models.network import load_network
from foreshock.models.network.drivers import withdraw_each
from foreshock.models.oprisk.capital import COST, FRAUD, capital_at_risk, state_costs
from foreshock.monitors import (
    STALE,
    Diagnostic,
    Driver,
    Explanation,
    Input,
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
from foreshock.risks.claims.books import about_books
from foreshock.risks.claims.feed import book_status, last_heard
from foreshock.risks.operational.sources import EVERY_BOOK, Source, usual_sources
from foreshock.text import listed


class OperationalRisk(Monitor["OperationalRisk.Settings"]):
    """The network of Levenchuk (2022), informed by volume, markets, staffing and claims' scores.

    It is off by default, because the shipped tables and costs illustrate the paper and describe no
    real insurer. A node whose source has never spoken keeps its prior. If a source turns stale, so
    does the book.
    """

    class Settings(Section, frozen=True, kw_only=True):
        network: DeskPath | None = None
        """A network with the nodes `fraudulent_claim` and `cost_of_fraud`."""
        level: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.95
        evidence: dict[str, Source] = msgspec.field(default_factory=dict)
        """By node: sources in place of, or beside, the usual ones."""

    name = "operational_risk"
    default = False
    scope = "book"
    outputs = (
        Output("probability", "Chance that a claim is fraudulent", "probability"),
        Output("capital", "Capital-at-Risk of a claim, as the step quantile", "money"),
        Output("capital_interpolated", "The same by the paper's interpolation", "money"),
        Output("expected_cost", "Mean cost of fraud in a claim", "money"),
    )
    rules = (
        Rule(
            name="FraudRiskHigh",
            metric="probability",
            above=0.5,
            clear=0.3,
            summary="Conditions favour fraud",
            runbook=Runbook(
                what_happened="A book's conditions and its claims' scores point to fraud.",
                why_it_matters="The capital set aside in calmer times no longer covers it.",
                how_to_investigate="Read the drivers, then try remedies with `foreshock query`.",
                what_to_do="Tighten the control that drives it most, and review the capital.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        path = Path(settings.network or str(files("foreshock") / "shipped/operational-risk.bif"))
        network = self._network = load_network(path)
        self.model_version = fingerprint(path.read_bytes())
        self._costs, self._fraud = (
            state_costs(network.states(COST)),
            network.node(FRAUD).index("Yes"),
        )
        usual = {node: one for node, one in usual_sources().items() if node in network.nodes}
        self._sources = dict(sorted((usual | settings.evidence).items()))
        self._variables = {}
        for node, source in self._sources.items():
            if set(states := network.states(node)) != set(source.sets):
                raise ValueError(f"evidence.{node} needs a set for each of {', '.join(states)}")
            self._variables[node] = FuzzyVariable({one: source.sets[one] for one in states}, node)
        sources = self._sources.values()
        self.inputs = (
            Input("claims"),
            *(Input("indicators", source.indicator) for source in sources if source.indicator),
        )
        self.reads = (
            "claims_feed",
            "claim_fraud",
            *(one.monitor for one in sources if one.monitor),
        )
        chosen = settings.evidence.values()
        self.needs = [(source.monitor, source.metric) for source in chosen if source.monitor]
        self.books = Table()

    def step(self, view: View) -> Reading | None:
        self.books.add([change.claim.book for change in view.claims])
        if not len(books := self.books.keys):
            return None
        readings = [
            [source.read(view, book) for book in books] for source in self._sources.values()
        ]
        numbers = np.array([[number for number, _ in row] for row in readings])
        heard = np.array([[time is not None for _, time in row] for row in readings])
        status = book_status(view, books)
        status[(heard & np.isnan(numbers)).any(axis=0)] = STALE
        return Reading(books, self._assess(self._evidence(view, books, numbers)), status)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        readings = {node: source.read(view, key) for node, source in self._sources.items()}
        numbers = {node: number for node, (number, _) in readings.items()}
        evidence = self._evidence(
            view, np.array([key], object), np.array([[one] for one in numbers.values()])
        )
        column = [output.name for output in self.outputs].index(metric)
        _, effects = withdraw_each(lambda some: self._assess(some)[:, column], evidence)
        nodes, drivers = [], []
        for name, node in self._network.nodes.items():
            beliefs, value = self._network.infer(name, evidence).posterior[0], None
            observed = name in evidence and not np.isnan(evidence[name]).any()
            if observed and name in numbers:
                beliefs, value = self._variables[name].shares([numbers[name]])[0], numbers[name]
                detail = f"{value:.2f}, {beliefs.max():.0%} {node.states[beliefs.argmax()]}"
                drivers.append(Driver(name, effects[name].item(), detail))
            elif observed:
                detail = f"{evidence[name][0, self._fraud]:.1f} times the usual odds of fraud"
                drivers.append(Driver("claim scores", effects[name].item(), detail))
            states, parents = list(node.states), list(node.parents)
            nodes.append(Node(name, states, beliefs.tolist(), parents, value is not None, value))
        times = {node: time for node, (_, time) in readings.items() if time is not None}
        drivers.sort(key=lambda driver: -abs(driver.effect))
        notes = [] if self.settings.network else ["The network's tables are illustrative."]
        return Explanation(drivers, times | last_heard(view, key), nodes, notes)

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        table, books = f"monitors.{self.name}", self.books.keys
        if not len(books):
            return
        if not self.settings.network:
            cause = "its tables and costs illustrate a paper, and describe no real insurer"
            fix = "Learn a `network` with `foreshock train operational_risk`"
            yield Diagnostic("assumed", table, cause, fix)
        without: dict[tuple[str, ...], list[str]] = {}
        for node, source in self._sources.items():
            if node in self.settings.evidence and source.is_unmatched(view):
                cause = f"{source.indicator or source.key!r} has never appeared"
                yield Diagnostic(
                    "unmatched", f"{table}.evidence.{node}", cause, "Send it, or correct its name"
                )
                continue
            readings = {book: source.read(view, book) for book in books}
            name = source.indicator or f"{source.monitor}'s {source.metric}"
            if lacking := [book for book, (_, time) in readings.items() if time is None]:
                without.setdefault(tuple(lacking), []).append(f"{node} ({name})")
            yield from about_books(
                [
                    book
                    for book, (one, time) in readings.items()
                    if source.share and np.isnan(one) and time is not None
                ],
                "unjudged",
                f"fraud risk is unknown, since {name} is not a share from 0 to 1",
                "Publish it again, with 30% as 0.3",
            )
        for some, nodes in without.items():
            cause = f"fraud risk has no evidence for, and keeps the prior of, {', '.join(nodes)}"
            fix = f"Supply each, or name another source in [{table}.evidence.NODE]"
            yield from about_books(some, "assumed", cause, fix)
        read = {source.indicator for source in self._sources.values() if source.share}
        if strangers := [
            entity
            for entity, known in view.indicators.entities.items()
            if entity != EVERY_BOOK
            and entity not in self.books.row_of
            and not read.isdisjoint(known)
        ]:
            names = listed(sorted(strangers))
            cause = f"staffing and controls are published for {names}, with no claims"
            yield Diagnostic("ignored", table, cause, f"Use a book's name, or {EVERY_BOOK!r}")

    def _evidence(self, view: View, books: Names, numbers: Floats) -> dict[str, Floats]:
        """Likelihoods by node, from ``numbers[source, book]`` and the claims' scores.

        "30% junior" is the node's distribution, not a likelihood. Dividing by the prior turns it
        into the likelihood that yields that distribution, so it can meet the scores in one query.
        """
        evidence = {}
        if scores := view.scores.get("claim_fraud"):
            odds = np.array([scores.value(book, "odds_ratio") for book in books])
            is_fraud = np.arange(len(self._network.states(FRAUD))) == self._fraud
            evidence[FRAUD] = np.where(is_fraud | np.isnan(odds)[:, None], odds[:, None], 1)
        for (node, variable), values in zip(self._variables.items(), numbers, strict=True):
            evidence[node] = variable.shares(values) / np.maximum(self._network.prior(node), 1e-12)
        return evidence

    def _assess(self, evidence: dict[str, Floats]) -> Floats:
        joint = self._network.infer([FRAUD, COST], evidence).posterior
        chances, level = joint.sum(axis=1), self.settings.level
        return np.column_stack(
            [
                joint[:, self._fraud].sum(axis=1),
                capital_at_risk(self._costs, chances, level),
                capital_at_risk(self._costs, chances, level, "interpolated"),
                (chances * self._costs).sum(axis=1),
            ]
        )
