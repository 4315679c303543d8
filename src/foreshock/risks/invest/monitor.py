"""INVEST's recommendation for each share, from its accounts and its live price."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Floats
from foreshock.diagnostics import Diagnostic
from foreshock.monitors import (
    WARMING,
    Column,
    Explanation,
    Input,
    Monitor,
    Notice,
    Output,
    Reading,
    Retired,
    Table,
    View,
)
from foreshock.risks.invest import diagnostics, norms
from foreshock.risks.invest.accounts import SERIES
from foreshock.risks.invest.analyst import OPTIONS, PUBLISHED, Analyst, choose, version_of
from foreshock.risks.invest.assessment import Assessment
from foreshock.risks.invest.settings import InvestSettings
from foreshock.risks.invest.universe import Universe
from foreshock.times import NEVER

_FUZZY_KEEPS_ABOVE = 0.25
_LABELS = OPTIONS | {name: OPTIONS[name][::-1] for name in ("value", "quality")}
"""By the value of the output."""


class Invest(Monitor[InvestSettings]):
    """Whether a share is worth holding, by its value and its quality.

    A ratio that cannot be worked out is left unobserved, and a share that cannot be screened gets
    no recommendation. Either way ``explain`` says why. Each change is a notice on ``signals``.
    """

    Settings = InvestSettings  # type: ignore[assignment]

    name = "invest"
    inputs = (Input("prices"), Input("indicators"))
    outputs = (
        Output(
            "recommendation", "1 if the share passes the screens and the decision is Yes", "flag"
        ),
        Output("support", "Share of the evidence under which the decision is Yes", "fraction"),
        Output("utility_of_yes", "Expected utility of investing"),
        Output("utility_of_no", "Expected utility of staying out"),
        Output("value", "2 Cheap, 1 FairValue, 0 Expensive"),
        Output("quality", "2 High, 1 Medium, 0 Low"),
        Output("screened_out", "A loss, negative equity or a high beta rules it out", "flag"),
        Output("pe", "Price over the latest year's earnings"),
    )
    daily = True

    def __init__(self, settings: InvestSettings) -> None:
        super().__init__(settings)
        self._folder = Path(settings.diagrams or PUBLISHED)
        self.model_version = version_of(self._folder)
        if settings.diagrams:
            # A mistake in edited files must stop the start, not the first decision.
            _ = self._analyst
        if settings.stress_monitor:
            self.reads = (settings.stress_monitor,)
            self.needs = ((settings.stress_monitor, "probability"),)
        self.shares = Table(
            **norms.COLUMNS,
            choices=Column(np.nan, (len(OPTIONS),)),
            announced=Column(0.0),
            scored_day=Column(NEVER),
        )
        self._universe = Universe(settings, self.shares)

    @cached_property
    def _analyst(self) -> Analyst:
        """Built on first use, so that a desk without shares never imports pyAgrum."""
        return Analyst(self._folder, self.settings.margin, self.settings.fuzzy)

    def step(self, view: View) -> Reading | None:
        published = self._universe.admit(view)
        if not len(self.shares):
            return None
        # Figures lapse with time, so every share is scored at least once a day.
        due = self._universe.moved(view) | (self.shares["scored_day"] != view.day)
        due |= published or view.afresh or any(len(view.scores[one].changed) for one in self.reads)
        if not len(rows := np.flatnonzero(due)):
            return None
        self.shares["scored_day"][rows] = view.day
        assessment = Assessment(view, self._analyst, self._universe, rows, remember=True)
        values, status = self._conclude(assessment), self._universe.status(view, rows)
        answers = np.where(status >= WARMING, np.nan, values[:, 0])
        changed = np.flatnonzero(np.abs(answers - self.shares["announced"][rows]) > 0)
        self.shares["announced"][rows[changed]] = answers[changed]
        notices = [self._notice(assessment, index, values[index]) for index in changed.tolist()]
        return Reading(self.shares.keys[rows], values, status, notices=notices)

    def forget(self, view: View, retired: Retired) -> None:
        self.shares.drop(retired.names)
        self._universe = Universe(self.settings, self.shares)

    def snapshot(self) -> Tree:
        """The universe's tables are rebuilt from the indicators, and so are not stored."""
        return {"shares": self.shares.snapshot()}

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        universe, rows = self._universe, np.array([self.shares.row_of[key]])
        universe.catch_up(view)
        assessment = Assessment(view, self._analyst, universe, rows, remember=False)
        times = {
            f"indicators/{series}": int(time)
            for series in SERIES
            if (time := universe.accounts.published(series, universe.links["own"][rows])[0])
            != NEVER
        }
        notes = [*assessment.objections(0), *assessment.gaps(key, 0)]
        return Explanation(assessment.drivers(0), times, notes=notes)

    @np.errstate(all="ignore")
    def diagnose(self, view: View) -> Iterable[Diagnostic]:
        if len(self.shares):
            self._universe.catch_up(view)
        return list(diagnostics.diagnose(view, self._universe))

    def _conclude(self, assessment: Assessment) -> Floats:
        """A column for each output."""
        rows, figures, verdicts = assessment.rows, assessment.figures, assessment.verdicts
        keep_above = _FUZZY_KEEPS_ABOVE if self.settings.fuzzy else np.inf
        previous = self.shares["choices"][rows]
        choices = np.column_stack(
            [
                choose(one.support, held, keep_above)
                for one, held in zip(verdicts, previous.T, strict=True)
            ]
        )
        self.shares["choices"][rows] = np.where(np.isnan(choices), previous, choices)
        # The diagrams list their best option first, and on a page more should mean better.
        (value, quality), decision = 2 - choices.T[:2], choices[:, 2]
        cannot_pass = np.isnan(figures.earnings + figures.equity + figures.beta)
        fails = np.any(list(assessment.screens.values()), axis=0)
        screened_out = np.where(fails, 1.0, np.where(cannot_pass, np.nan, 0.0))
        support, utility = verdicts.recommendation
        answer = np.where(screened_out == 0, decision, 1 - screened_out)
        return np.column_stack(
            [answer, support[:, 1], *utility.T[::-1], value, quality, screened_out, figures.pe]
        )

    def _notice(self, assessment: Assessment, index: int, values: Floats) -> Notice:
        symbol = self.shares.keys[assessment.rows[index]]
        answer, support, yes, no, value, quality, *_ = (
            None if np.isnan(one) else float(one) for one in values
        )
        labels = {
            name: None if code is None else _LABELS[name][int(code)]
            for name, code in (("recommendation", answer), ("value", value), ("quality", quality))
        }
        objections = assessment.objections(index)
        grounds = (
            "screened out" if objections else f"{labels['value']}, {labels['quality']} quality"
        )
        body = labels | {
            "summary": f"{symbol} is {'now' if answer else 'no longer'} recommended: {grounds}",
            "support": support,
            "expected_utilities": {"No": no, "Yes": yes},
            "reasons": [*objections, *assessment.findings(index).values()],
            "notes": list(assessment.gaps(symbol, index)),
            "model_version": self.model_version,
        }
        return Notice("signals", symbol, body)
