"""Running a model and its baselines over the same held-out rows, and scoring them alike."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foreshock.arrays import Flags, Floats, Ints
from foreshock.errors import InputError
from foreshock.evaluation import metrics
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.splits import Fold, Split
from foreshock.progress import track

FLAG_AT = 1.5
"""The multiple of the base rate's odds that flags a row, unless its model decides for itself."""
_BLOCKS = 10


class Decisions(NamedTuple):
    """What a classifier with a cut-off of its own forecasts."""

    probabilities: Floats
    flagged: Flags


type Forecaster = Callable[[Dataset], Floats | Decisions]
type Learner = Callable[[Dataset], Forecaster]


@dataclass(frozen=True)
class Evaluation:
    """Out-of-sample forecasts of the same rows, of which the first model's is under test.

    The data's own baselines are added, and last the ``reference``, against which skill is
    measured. It also stands in wherever a model has no answer.
    """

    data: Dataset
    models: Mapping[str, Floats]
    reference: Floats
    """As a rule, the mean outcome known when each row's model was fitted."""
    method: str
    notes: list[str] = field(default_factory=list)
    reference_name: str | None = None
    flag_at: float = FLAG_AT
    decisions: Mapping[str, Flags] = field(default_factory=dict)
    fit_seconds: Mapping[str, float] = field(default_factory=dict)
    repeats: Ints | None = None
    """If rows were tested more than once, which time each is."""
    relative: bool = False
    """Errors matter as a share of the outcome."""
    intervals: bool = True

    @property
    def name(self) -> str:
        return next(iter(self.models))

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        last = self.reference_name or ("base rate" if self.data.is_event else "mean")
        table = pd.DataFrame({**self.models, **self.data.baselines, last: self.reference})
        return table.apply(lambda column: column.fillna(table[last]))

    @cached_property
    def flagged(self) -> pd.DataFrame:
        chances, usual = self.forecasts, self.reference[:, None]
        flagged = chances * (1 - usual) >= (1 - chances) * self.flag_at * usual
        return flagged.assign(**self.decisions)

    @property
    def blocks(self) -> Ints:
        """Rows that are resampled together: calendar years, or tenths of a shorter test."""
        days = self.data.days
        if not self.intervals:
            return np.zeros_like(days)
        if not self.data.dated:
            return days
        if np.ptp(self.data.years) + 1 >= _BLOCKS:
            return self.data.years
        if np.ptp(days) < _BLOCKS:
            return np.arange(len(days)) * _BLOCKS // len(days)
        return (days - days.min()) * _BLOCKS // (np.ptp(days) + 1)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each model. ``_low`` and ``_high`` columns bound a 90% interval."""
        data, forecasts = self.data, self.forecasts.to_numpy()
        columns: dict[str, ArrayLike]
        if data.is_event:
            flagged = self.flagged.to_numpy()
            columns = metrics.event_scores(data.outcomes, forecasts, flagged, self.blocks)
            histories = data.dated and len({*data.keys}) < len(data)
            columns["crossings"] = metrics.crossings(flagged, data.keys) if histories else np.nan
        else:
            columns = metrics.number_scores(data.outcomes, forecasts, self.blocks, self.relative)
        return pd.DataFrame(columns, self.forecasts.columns.rename("model"))


def cross_validate(
    data: Dataset,
    learners: Mapping[str, Learner],
    split: Split,
    *,
    flag_at: float = FLAG_AT,
    online: bool = False,
) -> Evaluation:
    """Fit every learner afresh on each fold's training rows and forecast its test rows.

    A forecaster is shown no outcome of the test rows, unless it is ``online``: then it must itself
    wait for each to settle.
    """
    answers: dict[str, list[Floats | Decisions]] = {name: [] for name in learners}
    seconds, base_rates = dict.fromkeys(learners, 0.0), []
    for fold in track(split.folds, "Fitting and testing"):
        _refuse_look_ahead(data, fold, split)
        train, test = data[fold.train], data[fold.test]
        if not online:
            test = replace(test, outcomes=np.full(len(test), np.nan))
        try:
            train.refuse_unlearnable(split.fewest_rows)
            for name, learn in learners.items():
                began = time.process_time()
                forecaster = learn(train)
                seconds[name] += (time.process_time() - began) / len(split.folds)
                answers[name].append(forecaster(test))
        except InputError as error:
            where = f"the fit that is tested on {test.span}"
            where = where if data.dated else "one fold; is the table sorted by its label?"
            raise InputError(f"{error} (in {where})") from None
        base_rates.append(np.full(len(test), train.outcomes.mean()))

    tested = np.concatenate([fold.test for fold in split.folds])
    repeats = np.asarray(pd.Series(tested).groupby(tested).cumcount(), np.int64)
    order = np.lexsort([tested, repeats])
    models, decisions = {}, {}
    for name, parts in answers.items():
        models[name] = np.concatenate(parts, axis=-1)[..., order]
        if isinstance(parts[0], Decisions):
            models[name], decisions[name] = models[name][0], models[name][1] == 1
    return Evaluation(
        data[tested[order]],
        models,
        np.concatenate(base_rates)[order],
        split.description,
        split.notes(data),
        flag_at=flag_at,
        decisions=decisions,
        fit_seconds=seconds,
        repeats=repeats[order] + 1 if repeats.any() else None,
    )


def _refuse_look_ahead(data: Dataset, fold: Fold, split: Split) -> None:
    """Checked here, so that a method with folds of its own cannot get them wrong unseen."""
    if np.isin(fold.train, fold.test).any():
        raise ValueError(f"{split.description}: a fold trains on rows that it tests")
    unsettled = data.settled[fold.train] > data.days[fold.test].min()
    if data.dated and not split.hindsight and unsettled.any():
        raise ValueError(f"{split.description}: a fold trains on outcomes not known at its test")
