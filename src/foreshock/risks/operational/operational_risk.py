"""The fraud network on live evidence: the capital that today's conditions call for."""

from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec.structs import replace

from foreshock.archive import fingerprint
from foreshock.arrays import Floats, Ints, Names
from foreshock.models import SHIPPED
from foreshock.models.fuzzy_network import DiscreteModel
from foreshock.models.network import load_network
from foreshock.models.oprisk.capital import capital_at_risk, state_costs
from foreshock.monitors import (
    STALE,
    WARMING,
    Diagnostic,
    Duration,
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
from foreshock.monitors.evidence import EACH, Figure, Keys, Observed, Score
from foreshock.monitors.networks.discrete import Finding, explain_findings, variable_of
from foreshock.risks.claims.books import about_books
from foreshock.risks.claims.feed import book_status, last_heard
from foreshock.risks.operational.sources import COST, EVERY_BOOK, FRAUD, Condition, usual_sources
from foreshock.sections import DeskPath
from foreshock.text import listed
from foreshock.times import DAY, format_duration

_CLAIM_SCORES = Score("claim_fraud", "odds_ratio")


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
        max_age: Duration = Duration(550 * DAY)
        """An older indicator is stale. The default allows for a yearly one that is late."""
        evidence: dict[str, Condition] = msgspec.field(default_factory=dict)
        """By node: sources in place of, or beside, the usual ones."""

    name = "operational_risk"
    default = False
    scope = "book"
    daily = True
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
            severity="info",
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
        path = Path(settings.network or SHIPPED / "operational-risk.bif")
        network = load_network(path)
        self.model_version = fingerprint(path.read_bytes())
        self._costs = state_costs(network.states(COST))
        self._fraud = network.node(FRAUD).index("Yes")
        usual = {node: one for node, one in usual_sources().items() if node in network.nodes}
        nodes = dict(sorted((usual | settings.evidence).items()))
        variables = {node: variable_of(network, node, one.sets) for node, one in nodes.items()}
        self.model = DiscreteModel(network, FRAUD, self._fraud, variables)
        self._sources = {node: one.source(settings.max_age) for node, one in nodes.items()}
        indicators = [one.indicator for one in nodes.values() if one.indicator]
        self.inputs = (Input("claims"), *(Input("indicators", name) for name in indicators))
        monitors = [one.monitor for one in nodes.values() if one.monitor]
        self.reads = ("claims_feed", _CLAIM_SCORES.monitor, *monitors)
        chosen = settings.evidence.values()
        self.needs = [(source.monitor, source.metric) for source in chosen if source.monitor]
        self.books = Table()

    def step(self, view: View) -> Reading | None:
        self.books.add([change.claim.book for change in view.claims])
        if not len(books := self.books.keys):
            return None
        found, evidence = self._observe(view, Keys(books))
        status = book_status(view, books)
        worst = reduce(np.maximum, (one.status for one in found.values()), status)
        status[worst == STALE] = STALE
        return Reading(books, self._assess(evidence), status)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        (found, evidence), findings = self._observe(view, Keys([key])), {}
        if not np.isnan(odds := evidence[FRAUD][0, self._fraud]):
            findings[FRAUD] = Finding(f"{odds:.1f} times the usual odds of fraud")
        for node, one in found.items():
            if not np.isnan(value := float(one.values[0])):
                variable = self.model.variables[node]
                shares = variable.shares(one.values)[0]
                detail = f"{value:.2f}, {shares.max():.0%} {variable.states[shares.argmax()]}"
                findings[node] = Finding(detail, value, shares)
        column = [output.name for output in self.outputs].index(metric)
        why = explain_findings(
            self.model, evidence, findings, score=lambda some: self._assess(some)[:, column]
        )
        drivers = [d if d.name in found else replace(d, name="claim scores") for d in why.drivers]
        times = {node: int(one.times[0]) for node, one in found.items() if one.status[0] != WARMING}
        notes = [] if self.settings.network else ["The network's tables are illustrative."]
        return Explanation(drivers, times | last_heard(view, key), why.network, notes)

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
            heard = source.keys(view, changed_only=False)
            if isinstance(source, Figure):
                name, is_unmatched = source.series, not len(heard)
            else:
                name, is_unmatched = source.key, source.key != EACH and source.key not in heard
            if node in self.settings.evidence and is_unmatched:
                cause, fix = f"{name!r} has never appeared", "Send it, or correct its name"
                yield Diagnostic("unmatched", f"{table}.evidence.{node}", cause, fix)
                continue
            found = source.observe(view, Keys(books))
            status, times = np.broadcast_to([found.status, found.times], (2, len(books)))
            if len(lacking := books[status == WARMING]):
                without.setdefault(tuple(lacking), []).append(f"{node} ({source.origin})")
            yield from _why_stale(view, source, books[status == STALE], times[status == STALE])
        for some, nodes in without.items():
            cause = f"fraud risk has no evidence for, and keeps the prior of, {', '.join(nodes)}"
            fix = f"Supply each, or name another source in [{table}.evidence.NODE]"
            yield from about_books(some, "assumed", cause, fix)
        read = {s.series for s in self._sources.values() if isinstance(s, Figure) and s.is_share}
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

    def _observe(self, view: View, books: Keys) -> tuple[dict[str, Observed], dict[str, Floats]]:
        """Each source's numbers, and likelihoods by node from them and from the claims' scores.

        "30% junior" is the node's distribution, not a likelihood. Dividing by the prior turns it
        into the likelihood that yields that distribution, so it can meet the scores in one query.
        """
        network, odds = self.model.network, _CLAIM_SCORES.observe(view, books).values[:, None]
        is_fraud = np.arange(len(network.states(FRAUD))) == self._fraud
        evidence = {FRAUD: np.where(is_fraud | np.isnan(odds), odds, 1)}
        found = {node: source.observe(view, books) for node, source in self._sources.items()}
        values = {node: one.values for node, one in found.items()}
        for node, shares in self.model.evidence(values).items():
            evidence[node] = shares / np.maximum(network.prior(node), 1e-12)
        return found, evidence

    def _assess(self, evidence: dict[str, Floats]) -> Floats:
        joint = self.model.network.infer([FRAUD, COST], evidence).posterior
        chances, level = joint.sum(axis=1), self.settings.level
        return np.column_stack(
            [
                joint[:, self._fraud].sum(axis=1),
                capital_at_risk(self._costs, chances, level),
                capital_at_risk(self._costs, chances, level, "interpolated"),
                (chances * self._costs).sum(axis=1),
            ]
        )


def _why_stale(
    view: View, source: Figure | Score, books: Names, times: Ints
) -> Iterator[Diagnostic]:
    if isinstance(source, Score):
        faults = [(books, "is stale", "Restore the feed that it is scored from")]
    else:
        age = source.max_age or 0
        old = view.time - times > age
        faults = [
            (books[old], f"is over {format_duration(age)} old", "Publish it, or raise `max_age`"),
            (books[~old], "is not a share from 0 to 1", "Publish it again, with 30% as 0.3"),
        ]
    for some, fault, fix in faults:
        cause = f"fraud risk is unknown, since {source.origin} {fault}"
        yield from about_books(some, "unjudged", cause, fix)
