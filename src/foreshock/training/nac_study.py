"""``method = "nac_study"``: the three searches and the baselines, ranked over several tables."""

from dataclasses import replace
from typing import Annotated

import msgspec
import pandas as pd

from foreshock.evaluation.evaluate import cross_validate
from foreshock.evaluation.ranks import rank_methods
from foreshock.reports import Report, write_csv
from foreshock.training.nac import summary
from foreshock.training.nac.learners import baselines, learner
from foreshock.training.nac.recipe import Columns, Recipe
from foreshock.training.recipes import Job

_SEARCHES = {"NAC-DE": "evolution", "NAC-GA": "genetic", "NAC-bat": "bat"}


class StudiedTable(Columns, frozen=True, kw_only=True):
    published: dict[str, float] = msgspec.field(default_factory=dict)
    """Balanced accuracies from elsewhere, to show beside ours."""


class Study(Recipe, frozen=True, kw_only=True):
    tables: Annotated[dict[str, StudiedTable], msgspec.Meta(min_length=2)]


def evaluate(job: Job) -> str:
    study = job.recipe(Study)
    tables = {name: one.read(job) for name, one in study.tables.items()}
    parts = []
    for name, table in tables.items():
        data = table.data
        ours = {
            model: learner(study.classifier(data).set_params(search=search))
            for model, search in _SEARCHES.items()
        }
        evaluation = cross_validate(data, ours | baselines(study, data), study.split(data))
        parts.append(summary(replace(evaluation, intervals=False)).assign(table=name))
    found = pd.concat(parts)
    write_csv(found, job.output("scores.csv"))

    def by_table(score: str) -> pd.DataFrame:
        return found.pivot_table(score, "table", "model", sort=False).rename_axis(columns=None)

    accuracy = by_table("balanced accuracy")
    published = pd.DataFrame({name: one.published for name, one in study.tables.items()}).T
    shown = {
        "Balanced accuracy": _with_mean(accuracy.join(published.add_prefix("published "))),
        "ROC AUC": _with_mean(by_table("ROC AUC")),
    }
    for subject, columns in ("All methods", list(accuracy)), ("The searches", list(_SEARCHES)):
        ranking = rank_methods(accuracy[columns])
        shown[f"{subject} by balanced accuracy: Friedman p = {ranking.friedman_p:.3f}"] = (
            ranking.methods
        )

    report = Report("Weight searches compared", "Everything is learnt inside the training folds")
    lines = [f"{name}: {note}" for name, table in tables.items() for note in table.notes]
    report.note(*lines)
    for title, figures in shown.items():
        report.heading(title)
        report.table(figures, formats=dict.fromkeys(figures.columns[1:], ".4f"))
        lines += [title, figures.to_string(index=False, float_format="{:.4f}".format), ""]
    report.write(job.output("report.html"))
    return "\n".join(lines)


def _with_mean(figures: pd.DataFrame) -> pd.DataFrame:
    mean = figures.mean(skipna=False).to_frame("mean").T
    return pd.concat([figures, mean]).reset_index(names="table")
