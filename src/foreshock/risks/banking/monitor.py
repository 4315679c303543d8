"""The chance that a country's banks fall into a systemic crisis in one or two years."""

from collections.abc import Iterator

import msgspec
import numpy as np
from msgspec.structs import replace

from foreshock.archive import Tree
from foreshock.arrays import Floats, Ints
from foreshock.feeds.bars import NO_BAR
from foreshock.models.bnn.macro import (
    AFTERMATH_YEARS,
    HORIZON_YEARS,
    LONG_RATE,
    SHORT_RATE,
    year_ends,
)
from foreshock.models.bnn.model import Banking
from foreshock.monitors import (
    LIVE,
    STALE,
    WARMING,
    Column,
    Diagnostic,
    Explanation,
    Input,
    Output,
    Reading,
    Rule,
    Runbook,
    Table,
    View,
)
from foreshock.monitors.networks.neural import NetworkMonitor, NetworkSettings, headline, load_model
from foreshock.monitors.pending_labels import PendingLabels
from foreshock.risks.banking.country_figures import CountryFigures, YieldKeys, annual
from foreshock.risks.banking.diagnostics import doubtful_features, unread_series
from foreshock.risks.banking.outcomes import crisis_outcomes
from foreshock.text import listed
from foreshock.times import format_day

CRISIS_SERIES = "banking_crisis_start"
"""The indicator that gives outcomes: 1 for a year in which a crisis starts, and 0 for any other."""
_YEARS_KEPT = 10
_YEARS_DATED = 60
"""Crisis dates may come from a study that is published decades later."""


class BankingCrisis(NetworkMonitor[Banking]):
    """Slow vulnerability: the chance that a systemic banking crisis starts in one or two years.

    It reads annual figures, whose period is a year such as "2006". A country is stale once the
    two years after its newest figure have passed.
    """

    class Settings(NetworkSettings, frozen=True, kw_only=True):
        learn: bool = False
        """Whether matured outcomes reweight the posterior draws. In a back-test it gained
        nothing."""
        yields: dict[str, YieldKeys] = msgspec.field(
            default_factory=lambda: {"USA": YieldKeys(long="US10Y", short="US3M")}
        )
        """By country, the rates that move its yield-curve slope between publications."""

    name = "banking_crisis"
    scope = "country"
    daily = True
    outputs = (
        headline("a systemic banking crisis starting", "one or two years", 730),
        *NetworkMonitor.outputs,
        Output("year", "The year of the newest figures; the horizon starts when it ends"),
        Output("aftermath", "A crisis began within four years, which training left out", "flag"),
    )
    rules = (
        Rule(
            name="BankingCrisisLikely",
            metric="probability",
            confidence=0.9,
            severity="info",
            summary="A banking crisis is unusually likely",
            runbook=Runbook(
                what_happened="Nine in ten of the network's posterior draws put the chance of a "
                "systemic banking crisis, in one or two years, above the alert level.",
                why_it_matters="This is slow vulnerability, not a market move. The model's skill "
                "is small, and most countries that it flags have no crisis.",
                how_to_investigate="Read the drivers, and check their units and publication dates "
                "against the source. If many countries fire at once, a global feature moved.",
                what_to_do="Nothing overnight. Put the country on the agenda of the next review of "
                "country and counterparty limits.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        model = load_model(settings.model, "crisis_world_bank", Banking)
        super().__init__(settings, model)
        series = model.subject.series
        yields = settings.yields if {LONG_RATE, SHORT_RATE} & series.keys() else {}
        self._series = {alias for aliases in series.values() for alias in aliases}
        rates = [key for keys in yields.values() for key in (keys.long, keys.short)]
        self.inputs = (Input("indicators"), *(Input("rates", key) for key in rates))
        self._figures = CountryFigures(model.subject, yields)
        # Tables are checkpointed by being the monitor's own attributes.
        self._figures_table = self._figures.table
        self._posted = Table(state=Column(-1, (3,)))
        self._pending = PendingLabels(_YEARS_KEPT, 1 + 2 * len(self.features))
        """Each year's forecast, then its features, then their trust."""
        self._crises = Table(last_start=Column(0))
        self._year = 0

    def step(self, view: View) -> Reading | None:
        if not view.indicators.entities:
            return None
        year = int(format_day(view.day)[:4])
        dated = self._refresh(view, year)
        countries = self._figures.table.keys
        if not len(countries):
            return None
        for table in (self.seen, self._posted, self._pending, self._crises):
            table.follow(countries)
        reweighted = self._settle(view, dated)

        values, trust = self._figures.inputs(view.day)
        years = self._figures.newest_years()
        status = np.where(years == 0, WARMING, np.where(year > years + HORIZON_YEARS, STALE, LIVE))
        aftermath = self._crises["last_start"] >= np.maximum(years - AFTERMATH_YEARS, 1)
        state = np.column_stack([status, years, aftermath])
        moved = (trust != self.seen["trust"]) | ((values != self.seen["values"]) & (trust > 0))
        changed = (moved.any(axis=1) | reweighted) & (status == LIVE)
        changed |= (state != self._posted["state"]).any(axis=1) | view.afresh
        self.seen["values"][:], self.seen["trust"][:] = values, trust
        self._posted["state"][:] = state

        # A country known only by its yields lends them to the others, and has no forecast.
        changed &= [country in view.indicators.entities for country in countries.tolist()]
        rows = np.flatnonzero(changed)
        if not len(rows):
            return None
        scores = self.score(rows)
        scores[:, -2:] = state[rows, 1:]
        scores[status[rows] != LIVE] = np.nan
        usable = ((status == LIVE) & ~aftermath)[rows]
        self._keep(rows[usable], scores[usable, 0], years, year)
        return Reading(countries[rows], scores, status[rows].astype(np.int8))

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        explanation = super().explain(view, key, metric)
        row = self.seen.row_of.get(key)
        if row is None:
            return explanation
        status, _, aftermath = self._posted["state"][row]
        notes = list(explanation.notes)
        if status == WARMING:
            notes.append(
                'No usable figures: a period must be one of the last ten years, as "2006".'
            )
        elif len(unknown := np.array(self.features)[np.isnan(self.seen["values"][row])]):
            notes.append(f"Unknown, which widens the interval: {', '.join(unknown)}.")
        if aftermath:
            notes.append("A crisis began recently. The model was not trained on such years.")
        times = {
            f"indicators/{key}/{series}": figure.time
            for series in sorted(self._series)
            if (figure := view.indicators.latest(key, series))
        }
        drivers = explanation.drivers if status == LIVE else []
        return replace(explanation, drivers=drivers, input_times=times, notes=notes)

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        place, entities = f"monitors.{view.name_of(self)}", view.indicators.entities
        countries, status = self._posted.keys, self._posted["state"][:, 0]
        yield from unread_series(view, place, {*self._series, CRISIS_SERIES}, self._posted.row_of)
        # One known only by its yields is not scored.
        heard = np.array([country in entities for country in countries.tolist()], np.bool_)
        if len(unusable := countries[heard & (status == WARMING)]):
            cause = f"it has no figures that it can use for {listed(sorted(unusable))}"
            fix = 'Send annual ones, whose `period` is one of the last ten years, such as "2006"'
            yield Diagnostic("ignored", place, cause, fix)
        if len(live := np.flatnonzero(heard & (status == LIVE))):
            yield from doubtful_features(
                place, self.model, countries[live], self.seen["values"][live]
            )
            if self.forecast and not any(CRISIS_SERIES in entities[one] for one in countries[live]):
                cause = "it has no crisis dates, so it takes no country to have just had one"
                fix = (
                    f"Send {CRISIS_SERIES}, 0 or 1 for each year, which also settles its forecasts"
                )
                yield Diagnostic("assumed", place, cause, fix)

    def snapshot(self) -> Tree:
        return super().snapshot() | {"year": self._year}

    def restore(self, snapshot: Tree) -> None:
        super().restore(_migrated(snapshot))
        if snapshot["model"] == self.model_version:
            self._year = snapshot["year"]
        else:
            # A country for which the new model has no figures must not keep its old score.
            self._figures.table.add(snapshot["seen"]["keys"])

    def _refresh(self, view: View, year: int) -> list[str]:
        """Refresh the countries that have news. Returns those with new crisis dates."""
        if year != self._year or view.afresh:
            news = [(name, each) for name, has in view.indicators.entities.items() for each in has]
        else:
            news = [(figure.entity, figure.series) for figure in view.indicators.changed]
        self._year = year
        countries = {country for country, series in news if series in self._series}
        countries = {name for name in countries if self._is_country(view, name)}
        self._figures.refresh(view, year, countries)
        dated = countries | {country for country, series in news if series == CRISIS_SERIES}
        return sorted(dated & self._figures.table.row_of.keys())

    def _is_country(self, view: View, entity: str) -> bool:
        """Another monitor's entity may share one series, such as monthly inflation."""
        known = view.indicators.entities[entity]
        shared = known.keys() & self._series
        return len(shared) > 1 or any(period.isdecimal() for one in shared for period in known[one])

    def _settle(self, view: View, countries: list[str]) -> bool:
        """Score the forecasts whose years all have an outcome. Returns whether the draws moved."""
        if not countries:
            return False
        days, notes = self._pending["days"], self._pending["notes"]
        rows, years = self._pending.add(countries), np.arange(-_YEARS_DATED, 1) + self._year
        starts = np.heaviside(annual(view, countries, [CRISIS_SERIES], years), 0)
        self._crises["last_start"][rows] = np.where(starts == 1, years, 0).max(axis=1)
        known = crisis_outcomes(starts)
        waiting = np.where(np.isnan(notes[rows, :, 0]), NO_BAR, days[rows])
        due = (waiting[..., None] == year_ends(years)) & ~np.isnan(known)[:, None]
        if not due.any():
            return False
        places, slots, columns = np.nonzero(due)
        rows, outcomes = rows[places], known[places, columns]
        settled = notes[rows, slots]
        notes[rows, slots] = np.nan
        if self.forecast:
            self.forecast.settle(settled[:, 0], outcomes)
        values, trust = np.hsplit(settled[:, 1:], 2)
        return self.learn(days[rows, slots].astype(np.int64), values, trust, outcomes)

    def _keep(self, rows: Ints, forecasts: Floats, years: Ints, now: int) -> None:
        notes = np.column_stack([np.zeros(len(years)), self.seen["values"], self.seen["trust"]])
        notes[rows, 0] = forecasts
        # A year's figures come out one by one in the next, so its forecast stays open until then.
        last_year = int(year_ends(np.array([now - 1]))[0])
        self._pending.keep(rows, notes, year_ends(years[:, None]).astype(np.int32), last_year)


def _migrated(snapshot: Tree) -> Tree:
    """Release 0.1.0 kept pending forecasts in a table of its own, in a ring of years."""
    if (old := snapshot.get("_unsettled")) is None:
        return snapshot
    stored = old["columns"]
    days = np.where(stored["years"] > 0, year_ends(stored["years"]), NO_BAR)
    notes = np.dstack([stored["probabilities"], stored["values"], stored["trust"]])
    in_order = np.arange(len(days))[:, None], np.argsort(days)
    columns = {"days": days[in_order], "notes": notes[in_order]}
    return snapshot | {"_pending": old | {"columns": columns}}
