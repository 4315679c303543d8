"""Each service's error rate, from audits of samples of its cases."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from foreshock.arrays import Floats, Names
from foreshock.monitors import (
    LIVE,
    STALE,
    Column,
    Diagnostic,
    Driver,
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
from foreshock.text import listed
from foreshock.times import DAY, NEVER

CASES, ERRORS = "audit_cases", "audit_errors"
_MOST_CASES = 1e12


class Grade(Section, frozen=True, kw_only=True):
    rate: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    prior: Annotated[float, msgspec.Meta(gt=0, le=1)]


def _grades_of_the_paper() -> dict[str, Grade]:
    return {
        "good": Grade(rate=0.25, prior=0.6),
        "acceptable": Grade(rate=0.5, prior=0.3),
        "unacceptable": Grade(rate=0.75, prior=0.1),
    }


class _Audits(NamedTuple):
    errors: float
    cases: float
    latest: int
    impossible: int


class ServiceQuality(Monitor["ServiceQuality.Settings"]):
    """Each service's error rate, from audits of samples of its cases.

    An audit is two indicators with one entity and period: `audit_cases` and `audit_errors`.
    It counts once both have come, and a revision replaces. Older audits are weighed down by their
    age at the newest one, so only a new audit, never the passing of time, can resolve an alert.
    """

    class Settings(Section, frozen=True, kw_only=True):
        half_life: Duration = Duration(30 * DAY)
        max_age: Duration = Duration(100 * DAY)
        """A service that goes unaudited for longer is stale."""
        grades: dict[str, Grade] = msgspec.field(default_factory=_grades_of_the_paper)
        """The few rates that the discrete model allows. Each gives an output `chance_NAME`."""

        def __post_init__(self) -> None:
            if not self.half_life:
                raise ValueError("`half_life` must be above zero")
            if not self.grades or not all(f"_{name}".isidentifier() for name in self.grades):
                raise ValueError("`grades` needs names of letters, digits and underscores")

    name = "service_quality"
    scope = "book"
    inputs = (Input("indicators", CASES), Input("indicators", ERRORS))
    daily = True
    rules = (
        Rule(
            name="ServiceErrorsHigh",
            metric="error_rate",
            above=0.5,
            clear=0.45,
            confidence=0.9,
            summary="Audits find too many errors",
            runbook=Runbook(
                what_happened="Audits put a service's error rate above its limit.",
                why_it_matters="Every case that was not audited has errors at the same rate.",
                how_to_investigate="Read the failed cases, and ask what changed before them.",
                what_to_do="Audit a larger sample, and route cases round the faulty step.",
            ),
        ),
        Rule(
            name="AuditImpossible",
            metric="impossible_audits",
            above=0.5,
            route="data",
            summary="An audit's figures cannot be right",
            runbook=Runbook(
                what_happened="An audit has more errors than cases, or a count that is negative, "
                "beyond belief or a part of one case.",
                why_it_matters="It is left out, so the error rate may be too low.",
                how_to_investigate="Check whether the two series were swapped.",
                what_to_do="Publish the right figures under the same period.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.outputs = (
            Output("error_rate", "Posterior mean error rate", "fraction", interval=("low", "high")),
            Output("low", "Lower end of its 95% credible interval", "fraction"),
            Output("high", "Upper end of its 95% credible interval", "fraction"),
            Output("impossible_audits", "Audits left out for impossible figures", "count"),
            *(
                Output(f"chance_{name}", f"Chance that the rate is {grade.rate:g}", "probability")
                for name, grade in settings.grades.items()
            ),
        )
        self.services = Table(
            errors=Column(0.0),
            cases=Column(0.0),
            latest=Column(NEVER),
            impossible=Column(0),
            stale=Column(False),
        )

    def step(self, view: View) -> Reading | None:
        services, changed = self.services, view.indicators.changed
        entities = {figure.entity for figure in changed if figure.series in (CASES, ERRORS)}
        audited = sorted(entities.union(services.keys if view.afresh else ()))
        if not audited and not len(services):
            return None
        from foreshock.models.oprisk.error_rate import ErrorRate, graded_posterior

        rows = services.add(audited)
        for row, service in zip(rows, audited, strict=True):
            for column, value in self._weigh(view, service)._asdict().items():
                services[column][row] = value
        stale = (services["cases"] > 0) & (view.time - services["latest"] > self.settings.max_age)
        rows = np.union1d(rows, np.flatnonzero(stale != services["stale"]))
        services["stale"][:] = stale

        errors, cases = services["errors"][rows], services["cases"][rows]
        cases[cases == 0] = np.nan
        rate = ErrorRate(errors, cases)
        rates, prior = np.array([(one.rate, one.prior) for one in self.settings.grades.values()]).T
        continuous = rate.mean(), rate.quantile(0.025), rate.quantile(0.975)
        graded = graded_posterior(rates, prior, errors, cases)
        values = np.column_stack([*continuous, services["impossible"][rows], graded])
        return Reading(services.keys[rows], values, np.where(stale[rows], STALE, LIVE))

    def exceedance(self, view: View, keys: Names, metric: str, level: float) -> Floats:
        from foreshock.models.oprisk.error_rate import ErrorRate

        if metric != "error_rate":
            # The other outputs describe the posterior, and are themselves certain.
            board = view.scores[view.name_of(self)]
            return (board.column(metric)[board.table.add(keys)] > level).astype(np.float64)
        rows = self.services.add(keys)
        rate = ErrorRate(self.services["errors"][rows], self.services["cases"][rows])
        return rate.chance_above(min(max(level, 0), 1))

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        errors, cases, latest, _ = self._weigh(view, key)
        if not cases:
            return Explanation(notes=[f"No audit has both {CASES} and {ERRORS} yet."])
        detail = f"{errors:,.1f} errors in {cases:,.1f} cases, older audits weighed down"
        return Explanation([Driver("audits", errors / cases, detail)], {f"audits/{key}": latest})

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        periods, subject = view.indicators.periods, f"monitors.{self.name}"
        halves = [
            f"{service} {period}"
            for service in self.services.keys
            for period in periods(service, CASES).keys() ^ periods(service, ERRORS).keys()
        ]
        if halves:
            cause = (
                f"audits with only one of their two figures are left out: {listed(sorted(halves))}"
            )
            fix = f"Publish {CASES} and {ERRORS} under the same entity and period"
            yield Diagnostic("ignored", subject, cause, fix)
        if len(services := self.services.keys[self.services["impossible"] > 0]):
            cause = f"audits with impossible figures are left out for {listed(sorted(services))}"
            yield Diagnostic("ignored", subject, cause, "Publish the right ones for those periods")

    def _weigh(self, view: View, service: str) -> _Audits:
        errors_in = view.indicators.periods(service, ERRORS)
        audits = [
            (errors.value, cases.value, min(errors.time, cases.time))
            for period, cases in view.indicators.periods(service, CASES).items()
            # An audit of no cases says nothing, so it must not make the others look old.
            if (errors := errors_in.get(period)) and (errors.value or cases.value)
        ]
        possible = [one for one in audits if 0 <= one[0] <= one[1] and 1 <= one[1] <= _MOST_CASES]
        sound = np.array(possible).reshape(-1, 3)
        latest = int(sound[:, 2].max(initial=NEVER))
        weights = 0.5 ** ((latest - sound[:, 2:]) / self.settings.half_life)
        wrong, checked = (weights * sound[:, :2]).sum(axis=0).tolist()
        return _Audits(wrong, checked, latest, len(audits) - len(sound))
