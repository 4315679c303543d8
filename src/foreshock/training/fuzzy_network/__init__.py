"""Training and judging fuzzy Bayesian networks, from market histories or a labelled table."""

from dataclasses import replace
from datetime import date
from functools import partial

import msgspec
import numpy as np
import pandas as pd

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.evaluate import Evaluation, Forecaster
from foreshock.evaluation.labelled import read_labelled
from foreshock.evaluation.report import publish
from foreshock.models.features import logarithms
from foreshock.models.fuzzy_network import SUFFIX, FuzzyNetwork, Provenance, load_model
from foreshock.models.network.nodes import unknown
from foreshock.reports import Report
from foreshock.times import day_of
from foreshock.training.fuzzy_network.card import model_card
from foreshock.training.fuzzy_network.fitting import fit, forecast
from foreshock.training.fuzzy_network.recipe import Recipe
from foreshock.training.fuzzy_network.report import add_network
from foreshock.training.markets import market_rows
from foreshock.training.recipes import Job

FUZZY, CRISP = "fuzzy network", "crisp network"
MAX_CATEGORIES = 50


def train(job: Job, rows: Dataset | None = None) -> str:
    """A method that makes its own ``rows`` passes them, here and to `evaluate`, for the table."""
    recipe = job.recipe(Recipe)
    rows = load_rows(job, recipe, given=rows)
    model = _final_model(job, recipe, rows)
    job.output(f"{job.name}{SUFFIX}").write_bytes(model.to_bytes())
    job.output(f"{job.name}.md").write_text(model_card(model), "utf-8")
    return (
        f"Trained {job.name} (version {model.version}) to forecast {model.design.question}, "
        f"on {len(rows):,} rows of {len({*rows.keys})} series ({rows.span})."
    )


def evaluate(job: Job, rows: Dataset | None = None) -> str:
    recipe = job.recipe(Recipe)

    def learn(crisp_bins: bool, some: Dataset) -> Forecaster:
        return partial(forecast, fit(some, recipe, crisp_bins=crisp_bins))

    if recipe.protocol == "trained":
        model = load_model(recipe.judging.model or job.name)
        rows = load_rows(job, recipe, model, rows)
        evaluation = _as_trained(model, recipe, rows)
    else:
        rows = load_rows(job, recipe, given=rows)
        model = _final_model(job, recipe, rows)
        learners = {FUZZY: partial(learn, False), CRISP: partial(learn, True)}
        evaluation = recipe.judging.evaluate(
            rows, learners, recipe.protocol, recipe.seed, online=bool(recipe.online)
        )
    report = Report(f"Evaluation of {job.name}", f"Forecasting {model.design.question}")
    report.note(*job.notes, *recipe.limits)
    scores = publish(evaluation, job.out, report)
    add_network(report, model, rows)
    report.write(job.output("report.html"))
    job.output(f"{job.name}.md").write_text(model_card(model, evaluation), "utf-8")
    return f"{job.name}: {model.design.question}\n{scores}"


def load_rows(
    job: Job, recipe: Recipe, trained: FuzzyNetwork | None = None, given: Dataset | None = None
) -> Dataset:
    if recipe.task:
        rows = market_rows(
            job, recipe.inputs, recipe.features, recipe.task, recipe.start, recipe.end
        )
    else:
        rows = _labelled_rows(job, recipe, trained) if given is None else given
        first, last = day_of(recipe.start or date.min), day_of(recipe.end or date.max)
        rows = rows[(rows.days >= first) & (rows.settled <= last)]
        # A trained model reads each column as it was taught to.
        logged = [n for n, f in trained.design.features.items() if f.log] if trained else recipe.log
        rows = replace(rows, features=rows.features.assign(**{n: _log(rows, n) for n in logged}))
    rows.refuse_unlearnable()
    for name, column in rows.features.items():
        # One series has no others beside it.
        lacks_peers = (
            not column.count() and _is_of_a_class(recipe, str(name)) and len({*rows.keys}) == 1
        )
        if column.nunique() < 2 and not (trained or lacks_peers):
            fault = (
                f"is constant (always {column.dropna().iloc[0]})" if column.count() else "is empty"
            )
            raise InputError(
                f"the column {name!r} {fault}, so it says nothing; remove it from [features], "
                "or add it to table.ignore"
            )
    if recipe.missing == "forward_fill":
        rows = replace(rows, features=rows.features.groupby(rows.keys).ffill())
    return rows


def _is_of_a_class(recipe: Recipe, feature: str) -> bool:
    return bool(recipe.task and recipe.inputs[recipe.features[feature].input].asset_class)


def _labelled_rows(job: Job, recipe: Recipe, trained: FuzzyNetwork | None) -> Dataset:
    layout = recipe.table
    if trained:
        layout = msgspec.structs.replace(layout, columns=tuple(trained.observed))
    path = job.find(None if len(job.data) == 1 and job.data[0].is_file() else layout.file)
    nodes = {*recipe.nodes, *(name for arc in recipe.structure.arcs for name in arc)}
    table = read_labelled(
        path, recipe.label, recipe.positive, layout, job.reading, section="table.", also_keep=nodes
    )
    untimed = layout.ahead_rows is None and layout.settles_days is None
    if untimed and table.time and table.time not in layout.ignore:
        raise InputError(
            f"{path} is dated, so training must know when each {recipe.label!r} was known: set "
            "either table.settles_days (days after its row) or table.ahead_rows (to forecast it)"
        )
    job.notes.extend(table.notes)
    return replace(table.data, features=table.data.features.apply(_as_evidence))


def _log(rows: Dataset, name: str) -> Floats:
    if name not in (numeric := [n for n in rows.features.columns if n not in rows.categorical]):
        raise unknown("column of numbers, yet is in `log`", name, numeric)
    if (rows.numbers(name) < 0).any():
        raise InputError(f"the column {name!r} has values under zero; take it out of `log`")
    return logarithms(rows.numbers(name))


def _as_evidence(column: pd.Series) -> pd.Series:
    """Floats, or categories that are the same in any letter case."""
    if column.dtype != "category":
        return column.astype(np.float64)
    text = column.astype(str).str.normalize("NFKC").str.casefold()
    if text.nunique() > MAX_CATEGORIES:
        raise InputError(
            f"the column {column.name!r} is not all numbers, and its {text.nunique():,} different "
            f"values are more than {MAX_CATEGORIES} categories; add it to table.ignore"
        )
    return text.astype("category")


def _final_model(job: Job, recipe: Recipe, rows: Dataset) -> FuzzyNetwork:
    model = fit(rows, recipe)
    settings = msgspec.to_builtins({"method": job.method, **job.settings})
    keys = len(np.unique(rows.keys))
    record = Provenance(job.name, settings, recipe.seed, rows.span, len(rows), keys)
    return FuzzyNetwork(model.network, msgspec.structs.replace(model.design, provenance=record))


def _as_trained(model: FuzzyNetwork, recipe: Recipe, rows: Dataset) -> Evaluation:
    """No refit: for series, or years, that the model has never seen."""
    same_features = all(recipe.features.get(n) == f for n, f in model.design.features.items())
    fits = model.design.task == recipe.task and (same_features or recipe.task is None)
    if not fits or not {*model.observed} <= {*rows.features}:
        raise InputError("the model to judge was trained on another task or other features")
    for name in model.observed:
        if (column := rows.features[name]).dtype == "category":
            recoded = column.cat.set_categories(model.variables[name].states)
            rows = replace(rows, features=rows.features.assign(**{name: recoded}))
    rows = rows[rows.days >= day_of(recipe.judging.test_from or date.min)]
    rows.refuse_unlearnable()
    base_rates = np.full(len(rows), model.design.base_rate)
    method = "As trained, with no refit (out of sample only if it never saw these rows)"
    forecasts = {FUZZY: forecast(model, rows)}
    return Evaluation(rows, forecasts, base_rates, method, flag_at=recipe.judging.flag_at)
