"""``foreshock evaluate invest``: the INVEST study's experiments, run on the engine."""

import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.evaluate import Evaluation
from foreshock.evaluation.report import publish
from foreshock.reports import Report, format_value, write_csv
from foreshock.risks.invest.training.backtest import MONTHS_IN_A_YEAR
from foreshock.risks.invest.training.experiments import BASE, Experiments, Recipe
from foreshock.risks.invest.training.graph_network import add_errors, describe_errors
from foreshock.risks.invest.training.graph_network.forecasts import walk_forward
from foreshock.risks.invest.training.results import EQUAL, FORMATS, INDEX, Results
from foreshock.risks.invest.training.study import Study, load_study
from foreshock.training.recipes import Job

_SHOWN = ["sector", "experiment", "beta limit", "shares", "compound", "Sharpe"]
_LEAD = ["over equal weights", "low", "high"]


def train(job: Job) -> str:
    raise InputError(
        "INVEST has nothing to fit: its diagrams hold an analyst's judgement. Use `foreshock "
        "evaluate invest` for the back-test, or `foreshock train graph_network` for forecasts"
    )


def evaluate(job: Job) -> str:
    recipe = job.recipe(Recipe)
    study = load_study(job.find(recipe.fundamentals), job.find(recipe.indices), job.reading)
    experiments = Experiments(study, recipe)
    forecasts = _forecast(job, recipe, study, experiments.dates) if recipe.hybrid else None
    tried = list(experiments.trials(forecasts))
    results = Results(study, experiments.dates, recipe.trading_cost, tried)
    table = results.table()
    write_csv(table, job.output("results.csv"))
    decisions = experiments.base[max(recipe.variant_beta_limits)]
    write_csv(decisions.reset_index(), job.output("decisions.csv"))

    trials = table[~table["experiment"].isin([EQUAL, INDEX])]
    verdict = (
        f"Of {len(trials)} portfolios, {(trials['low'] > 0).sum()} beat equal weights and "
        f"{(trials['high'] < 0).sum()} trailed them, by their 90% intervals. By chance alone, "
        "about one in twenty would do each, and these portfolios share most of their holdings."
    )
    report = _report(recipe, experiments.dates, verdict)
    results.add_to(report)
    if decisions["recommendation"].notna().any():
        publish(_evaluation(study, decisions), job.out, report)
    else:
        job.notes.append("No share had the figures for an answer, so there are no predictions.")
    if forecasts is not None:
        report.heading("The hybrid's forecasts")
        add_errors(report, forecasts)
    report.write(job.output("report.html"))

    yearly = table[table["experiment"].isin([BASE, EQUAL, INDEX]) & (table["months"] > 1)]
    shown = yearly.sort_values("sector", kind="stable")[_SHOWN + _LEAD]
    cells = pd.DataFrame(
        {
            name: [format_value(one, FORMATS.get(name, "")) for one in shown[name]]
            for name in shown.columns
        }
    )
    errors = [] if forecasts is None else [describe_errors(forecasts)]
    return "\n\n".join([cells.to_string(index=False), verdict, *errors])


def _forecast(job: Job, recipe: Recipe, study: Study, dates: pd.DatetimeIndex) -> pd.DataFrame:
    """From every month's end, though only those on decision dates can change a holding."""
    closes = study.date_daily_closes(job.find(recipe.daily_closes), job.reading)
    months = study.prices.loc[dates[0] : dates[-1]].index
    return walk_forward(closes, np.flatnonzero(closes.index.isin(months)), recipe.fitting)


def _evaluation(study: Study, scores: pd.DataFrame) -> Evaluation:
    """The base system's answers, against beating the sector's median share."""
    prices = study.prices.ffill()
    ahead = prices.shift(-MONTHS_IN_A_YEAR).ffill() / prices
    beats = [
        ahead[names].gt(ahead[names].median(axis=1), axis=0) for names in study.sectors.values()
    ]
    answers = scores["recommendation"].dropna()
    outcomes = pd.concat(beats, axis=1).stack().reindex(answers.index)
    return Evaluation(
        Dataset.of_outcomes(pd.DataFrame({"outcome": outcomes}).reset_index(), 365),
        {"base system": answers.to_numpy()},
        np.full(len(answers), 0.5),
        "Each answer, as 0 or 1, against whether the share then beat its sector's median",
        reference_name="even chance",
    )


def _report(recipe: Recipe, dates: pd.DatetimeIndex, verdict: str) -> Report:
    span = f"Decisions each {dates[0]:%B}, from {dates[0]:%Y} to {dates[-1]:%Y}"
    report = Report("INVEST back-test", span)
    report.note(verdict)
    report.text(
        f"Accounts and yearly rates are known {recipe.publication_delay_days} days after a year's "
        "end. Recommended shares are bought in equal amounts at the month's close, at a cost of "
        f"{recipe.trading_cost:.2%} each way; with none, the money earns nothing. Returns are from "
        "prices alone, as the files give them: dividends, corporate actions and shares that the "
        "files leave out are not allowed for."
    )
    report.text(
        "“Compound” and “average” are returns a year. “Over equal weights” is the mean yearly lead "
        "on holding every share of the sector, and “low” to “high” is its 90% interval (Student's "
        "t over the years)."
    )
    return report
