"""Training and judging a Bayesian neural network that forecasts banking crises."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from foreshock.arrays import Ints
from foreshock.evaluation import baselines
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.evaluate import Forecaster, Learner, cross_validate
from foreshock.evaluation.report import publish
from foreshock.evaluation.splits import Fold, Split, grouped_k_fold
from foreshock.models.bnn.macro import HORIZON_YEARS
from foreshock.models.bnn.model import SUFFIX, Banking, CrisisModel
from foreshock.progress import progress
from foreshock.reports import Report
from foreshock.risks.banking.training.case_study import add_case_study
from foreshock.risks.banking.training.dataset import Recipe, banking_rows
from foreshock.training.bnn.fitted import BALANCED, NAME, Fitted
from foreshock.training.recipes import Job

_QUESTION = "a systemic banking crisis starting in one or two years"


def train(job: Job) -> str:
    recipe = job.recipe(Recipe)
    rows, notes = banking_rows(job, recipe)
    rows.refuse_unlearnable()
    with progress("Training", recipe.network.steps) as advance:
        fitted = Fitted.to(rows, recipe.signs(), recipe.network, advance)
    subject = Banking(
        features={name: recipe.features[name] for name in fitted.names},
        persistence=_persistence(rows, fitted),
        peers=int(np.unique(rows.days, return_counts=True)[1].min()),
        series=recipe.columns(fitted.names),
    )
    CrisisModel(subject, fitted.fitting, fitted.posterior).save(job.output(f"{job.name}{SUFFIX}"))
    return "\n".join(
        [*notes, f"Trained {job.name} to forecast {_QUESTION}.", fitted.describe(rows)]
    )


def evaluate(job: Job) -> str:
    recipe = job.recipe(Recipe)
    rows, notes = banking_rows(job, recipe)
    notes += [BALANCED] if recipe.network.balanced else []
    report = Report(job.name, f"The chance of {_QUESTION}")
    report.note(*notes)
    lines = [*notes, f"{job.name}: {_QUESTION}"]
    if recipe.protocol != "case":
        split = _split(rows, recipe).where_learnable(rows)
        evaluation = cross_validate(rows, _learners(recipe), split)
        column = "score" if recipe.network.balanced else None
        lines.append(publish(evaluation, job.out, report, column, time=evaluation.data.years))
    lines += add_case_study(job, recipe, rows, report)
    report.write(job.output("report.html"))
    return "\n".join(lines)


def _learners(recipe: Recipe) -> dict[str, Learner]:
    (logit,) = baselines.learners(["linear"], is_event=True).values()
    fits: list[Fitted] = []

    def network(past: Dataset) -> Forecaster:
        fits.append(Fitted.to(past, recipe.signs(), recipe.network))
        return fits[-1].mean

    def logit_on(inputs: Callable[[Dataset], Dataset], past: Dataset) -> Forecaster:
        forecast = logit(inputs(past))
        return lambda test: forecast(inputs(test))

    return {
        NAME: network,
        # Learners run in order, so the latest fit is this fold's.
        "logit, same inputs": lambda past: logit_on(fits[-1].scored, past),
        **{name: partial(logit_on, partial(_only, each)) for name, each in recipe.logits.items()},
    }


def _split(rows: Dataset, recipe: Recipe) -> Split:
    years = rows.years
    if recipe.protocol == "cross_validation":
        return Split(
            [*grouped_k_fold(_crisis_groups(rows), seed=recipe.network.seed)],
            "Five-fold cross-validation that keeps a crisis's two rows together. It flatters: "
            "crises cluster in time, and global features give the year away",
            hindsight=True,
        )
    if recipe.protocol == "decades":
        decades = (years // 10 == decade for decade in np.unique(years // 10))
        folds = [Fold(np.flatnonzero(~inside), np.flatnonzero(inside)) for inside in decades]
        return Split(folds, "Each decade is scored by a fit to all the others", hindsight=True)
    return Split(
        [
            Fold(np.flatnonzero(years <= year - HORIZON_YEARS), np.flatnonzero(years == year))
            for year in np.unique(years[years >= recipe.first_forecast_year])
        ],
        f"Each year from first_forecast_year, {recipe.first_forecast_year}, is scored by a fit to "
        "rows at least two years older",
    )


def _crisis_groups(rows: Dataset) -> Ints:
    """Each row is its own group, except that the second warning of a crisis joins the first."""
    groups, years = np.arange(len(rows)), rows.years
    for country in rows.by_key():
        warnings = country[rows.outcomes[country] == 1]
        same_crisis = np.diff(years[warnings]) == 1
        groups[warnings[1:][same_crisis]] = warnings[:-1][same_crisis]
    return groups


def _only(features: list[str], rows: Dataset) -> Dataset:
    return replace(rows, features=rows.features[features])


def _persistence(rows: Dataset, fitted: Fitted) -> list[float]:
    now = fitted.scored(rows).features.set_axis(pd.MultiIndex.from_arrays([rows.keys, rows.years]))
    before = now.set_axis(pd.MultiIndex.from_arrays([rows.keys, rows.years + 1]))
    # Short of 1, so that even a figure that hardly moves counts as out of date.
    return now.corrwith(before).fillna(0).clip(0, 0.99).tolist()
