"""Training and judging a Bayesian neural network that forecasts banking crises."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from foreshock.arrays import Ints
from foreshock.errors import InputError
from foreshock.models.bnn.macro import HORIZON_YEARS
from foreshock.models.bnn.model import SUFFIX, Banking, Model
from foreshock.progress import progress, track
from foreshock.reports import Report
from foreshock.training import baselines, judging
from foreshock.training.bnn.banking_rows import Recipe, banking_rows
from foreshock.training.bnn.case_study import add_case_study
from foreshock.training.bnn.fitted import Fitted
from foreshock.training.bnn.publishing import NAME, publish
from foreshock.training.recipes import Job
from foreshock.training.rows import Rows
from foreshock.training.splits import Fold, grouped_k_fold

_QUESTION = "a systemic banking crisis starting in one or two years"
_SAME_INPUTS = "logit, same inputs"
_PROTOCOLS = {
    "forecasting": "Forecasting: each year is scored by a fit to rows at least two years older",
    "cross_validation": (
        "Five-fold cross-validation that keeps a crisis's two rows together. It flatters: crises "
        "cluster in time, and global features give the year away"
    ),
    "decades": "Each decade is scored by a fit to all the others, later ones included",
}


def train(job: Job) -> str:
    recipe = job.recipe(Recipe)
    rows, notes = banking_rows(job, recipe)
    judging.refuse_unlearnable(rows)
    with progress("Training", recipe.network.steps) as advance:
        fitted = Fitted.to(rows, recipe.signs(), recipe.network, advance)
    subject = Banking(
        features={name: recipe.features[name] for name in fitted.names},
        persistence=_persistence(rows, fitted),
        peers=int(np.unique(rows.days, return_counts=True)[1].min()),
        series=recipe.columns(fitted.names),
    )
    Model(subject, fitted.fitting, fitted.posterior).save(job.output(f"{job.name}{SUFFIX}"))
    return "\n".join(
        [*notes, f"Trained {job.name} to forecast {_QUESTION}.", fitted.describe(rows)]
    )


def evaluate(job: Job) -> str:
    recipe = job.recipe(Recipe)
    rows, notes = banking_rows(job, recipe)
    report = Report(job.name, f"The chance of {_QUESTION}")
    for note in notes:
        report.note(note)
    lines = [*notes, f"{job.name}: {_QUESTION}"]
    if recipe.protocol != "case":
        trial = _hold_out(rows, recipe)
        tested = trial.rows
        method = (
            f"{_PROTOCOLS[recipe.protocol]}. Tested on {len(tested):,} country-years from "
            f"{tested.years[0]} to {tested.years[-1]}, {tested.outcomes.sum():.0f} of them before "
            f"a crisis. Intervals are 90%, from resampling whole years."
        )
        report.text(method)
        lines += [method, "", publish(job, trial, tested.years, recipe.network, report), ""]
    lines += add_case_study(job, recipe, rows, report)
    report.write(job.output("report.html"))
    return "\n".join(lines)


def _hold_out(rows: Rows, recipe: Recipe) -> judging.Trial:
    (logit,) = baselines.learners(["linear"], is_event=True).values()
    forecasts = {name: np.full(len(rows), np.nan) for name in (NAME, _SAME_INPUTS, *recipe.logits)}
    base_rates = np.full(len(rows), np.nan)
    # A year with too little history before it cannot be forecast, by any of the models.
    folds = [fold for fold in _folds(rows, recipe) if _can_teach(rows[fold.train])]
    if not folds:
        raise InputError(
            f"nothing can be tested under {recipe.protocol}: no year from "
            f"{recipe.first_forecast_year} has {judging.MIN_ROWS} training rows, with and without "
            "a crisis; add data, or change first_forecast_year"
        )
    for fold in track(folds, "Fitting and testing"):
        past, test = rows[fold.train], rows[fold.test]
        fitted = Fitted.to(past, recipe.signs(), recipe.network)
        forecasts[NAME][fold.test] = fitted.forecast(test)[:, 0]
        forecasts[_SAME_INPUTS][fold.test] = logit(fitted.scored(past))(fitted.scored(test))
        for name, features in recipe.logits.items():
            forecasts[name][fold.test] = logit(_only(past, features))(_only(test, features))
        base_rates[fold.test] = past.outcomes.mean()
    tested = np.isfinite(base_rates)
    forecasts = {name: each[tested] for name, each in forecasts.items()}
    return judging.trial(rows[tested], forecasts, base_rates[tested], len(folds), judging.Judging())


def _folds(rows: Rows, recipe: Recipe) -> Iterator[Fold]:
    years = rows.years
    if recipe.protocol == "cross_validation":
        yield from grouped_k_fold(_crisis_groups(rows), seed=recipe.network.seed)
    elif recipe.protocol == "decades":
        for decade in np.unique(years // 10):
            yield Fold(np.flatnonzero(years // 10 != decade), np.flatnonzero(years // 10 == decade))
    else:
        for year in np.unique(years[years >= recipe.first_forecast_year]):
            yield Fold(np.flatnonzero(years <= year - HORIZON_YEARS), np.flatnonzero(years == year))


def _crisis_groups(rows: Rows) -> Ints:
    """Each row is its own group, except that the second warning of a crisis joins the first."""
    groups, years = np.arange(len(rows)), rows.years
    for country in rows.by_key():
        warnings = country[rows.outcomes[country] == 1]
        same_crisis = np.diff(years[warnings]) == 1
        groups[warnings[1:][same_crisis]] = warnings[:-1][same_crisis]
    return groups


def _can_teach(rows: Rows) -> bool:
    return len(rows) >= judging.MIN_ROWS and 0 < float(rows.outcomes.mean()) < 1


def _only(rows: Rows, features: list[str]) -> Rows:
    return replace(rows, features=rows.features[features])


def _persistence(rows: Rows, fitted: Fitted) -> list[float]:
    now = fitted.scored(rows).features.set_axis(pd.MultiIndex.from_arrays([rows.keys, rows.years]))
    before = now.set_axis(pd.MultiIndex.from_arrays([rows.keys, rows.years + 1]))
    # Short of 1, so that even a figure that hardly moves counts as out of date.
    return now.corrwith(before).fillna(0).clip(0, 0.99).tolist()
