"""The settings of a ``nac`` recipe."""

from dataclasses import replace
from typing import Annotated, Literal

import msgspec

from foreshock.evaluation import splits
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.labelled import Days, Label, LabelledTable, Layout, read_labelled
from foreshock.models.nac.estimator import NaiveAssociativeClassifier
from foreshock.training.recipes import Job


class Columns(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Which table to read, and what its columns are."""

    file: str | None = None
    label: str | None = None
    positive: Label | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    time: str | Literal[False] | None = None
    settles_days: Days | None = None

    def read(self, job: Job) -> LabelledTable:
        """Each row's key is its zero-based place in the file."""
        layout = Layout(
            time=self.time,
            keep=self.keep,
            ignore=self.drop,
            categorical=self.categorical,
            settles_days=self.settles_days,
        )
        path = job.find(self.file)
        table = read_labelled(path, self.label, self.positive, layout, job.reading, classify=True)
        return replace(table, data=replace(table.data, keys=table.file_rows.astype(object)))


class Recipe(Columns, frozen=True, kw_only=True):
    search: Literal["evolution", "genetic", "bat", "none"] = "evolution"
    cut_off: Literal["learnt", "none"] = "learnt"
    evaluations: Annotated[int, msgspec.Meta(ge=1)] = 10_000
    restarts: Annotated[int, msgspec.Meta(ge=1)] = 1
    protocol: Literal["stratified", "in_order"] | None = None
    folds: Annotated[int, msgspec.Meta(ge=2)] = 5
    repeats: Annotated[int, msgspec.Meta(ge=1)] = 1
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0

    def classifier(self, data: Dataset) -> NaiveAssociativeClassifier:
        return NaiveAssociativeClassifier(
            self.search,
            cut_off=self.cut_off,
            categorical=data.categorical,
            evaluations=self.evaluations,
            restarts=self.restarts,
            random_state=self.seed,
        )

    def split(self, data: Dataset) -> splits.Split:
        if self.protocol == "stratified" or not (self.protocol or data.dated):
            return splits.stratified(data, self.folds, self.repeats, self.seed)
        split = splits.in_order(data, self.folds)
        if self.repeats > 1:
            split = replace(split, description=f"{split.description}, once: repeats would be alike")
        return split
