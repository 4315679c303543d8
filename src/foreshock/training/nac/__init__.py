"""``method = "nac"``: the Naive Associative Classifier on any labelled table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.evaluate import Evaluation, cross_validate
from foreshock.evaluation.report import publish
from foreshock.models.nac.estimator import NaiveAssociativeClassifier
from foreshock.models.nac.model import pack_model
from foreshock.reports import Report, write_csv
from foreshock.training.nac.learners import baselines, learner
from foreshock.training.nac.recipe import Recipe
from foreshock.training.recipes import Job

_UNIMPORTANT, _IMPORTANT = 0.4, 0.6
_TITLES = {
    "balanced_accuracy": "balanced accuracy",
    "auc": "ROC AUC",
    "brier": "Brier score",
    "flagged": "flagged",
}


def train(job: Job) -> str:
    recipe = job.recipe(Recipe)
    table = recipe.read(job)
    job.notes.extend(table.notes)
    data = table.data
    classifier = recipe.classifier(data).fit(data.features, data.outcomes.astype(int))
    job.output(f"{job.name}.model").write_bytes(
        pack_model(classifier.model_, list(data.features.columns))
    )
    weights = _weights(data, [classifier])
    write_csv(weights, job.output("weights.csv"))
    strongest = weights.head(8).to_string(index=False, float_format="{:.2f}".format)
    return "\n".join([table.description, "", strongest])


def evaluate(job: Job) -> str:
    recipe = job.recipe(Recipe)
    table = recipe.read(job)
    job.notes.extend(table.notes)
    data = table.data
    fitted: list[NaiveAssociativeClassifier] = []
    learners = {"NAC": learner(recipe.classifier(data), fitted.append), **baselines(recipe, data)}
    evaluation = cross_validate(data, learners, recipe.split(data))
    write_csv(summary(evaluation), job.output("scores.csv"))

    report = Report("Naive Associative Classifier", table.description)
    report.note(*table.notes)
    report.text(
        "Weights, cut-off and calibration were learnt inside each training fold. The plain NAC has "
        "equal weights and no cut-off."
    )
    scores = publish(evaluation, job.out, report, time=evaluation.data.dates if data.dated else "")
    report.heading("Features")
    report.text(
        "Influence is a feature's share of the spread in decisions, averaged over the folds."
    )
    weights = _weights(data, fitted[: recipe.folds])
    report.table(weights, formats={"influence": ".1%", "weight": ".2f"})
    report.write(job.output("report.html"))
    return "\n".join([table.description, scores])


def summary(evaluation: Evaluation) -> pd.DataFrame:
    """``scores.csv``: the fitted models' headline metrics, and what a fit costs."""
    scores = evaluation.scores.loc[list(evaluation.models), list(_TITLES)].rename(columns=_TITLES)
    return scores.assign(**{"fit seconds": pd.Series(evaluation.fit_seconds)}).reset_index()


def _weights(data: Dataset, fitted: Sequence[NaiveAssociativeClassifier]) -> pd.DataFrame:
    """By influence. A weight alone misleads: a feature that classes match alike does nothing."""
    weights = np.mean([model.weights_ for model in fitted], axis=0)
    sway = np.mean([model.shares(data.features).std(axis=0) for model in fitted], axis=0)
    reading = np.select(
        [weights >= _IMPORTANT, weights <= _UNIMPORTANT], ["important", "unimportant"], "undecided"
    )
    columns = {
        "feature": data.features.columns,
        "influence": sway / (sway.sum() or 1),
        "weight": weights,
        "weight reads as": reading,
    }
    return pd.DataFrame(columns).sort_values("influence", ascending=False, kind="stable")
