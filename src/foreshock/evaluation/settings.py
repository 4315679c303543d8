"""A recipe's ``protocol`` and ``[judging]``, and the split that they ask for."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np

from foreshock.errors import InputError
from foreshock.evaluation import splits
from foreshock.evaluation.baselines import Baseline
from foreshock.evaluation.dataset import MIN_ROWS, Dataset
from foreshock.evaluation.evaluate import FLAG_AT
from foreshock.evaluation.splits import Split
from foreshock.times import day_of

type Protocol = Literal["walk_forward", "chronological", "purged_k_fold", "k_fold", "trained"]
_YEAR = 365


class EvaluationSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    test_from: date | None = None
    """Where walk-forward and chronological tests begin."""
    test_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.4
    """Without ``test_from``, the share of the days that they test."""
    refit_years: Annotated[int, msgspec.Meta(ge=1)] = 1
    folds: Annotated[int, msgspec.Meta(ge=2, le=100)] = 5
    embargo_days: Annotated[int, msgspec.Meta(ge=0, le=36500)] = 7
    flag_at: Annotated[float, msgspec.Meta(gt=0)] = FLAG_AT
    baselines: tuple[Baseline, ...] = get_args(Baseline.__value__)
    model: str | None = None
    """For the ``trained`` protocol: the model to judge, by default the recipe's shipped one."""

    def split(self, data: Dataset, protocol: Protocol, seed: int = 0) -> Split:
        days, embargo = data.days, self.embargo_days if data.dated else 0
        if protocol == "k_fold":
            splits.refuse_to_shuffle(data, "walk_forward")
            # A fold with more than its share of events leaves fewer to train on, so that pooled
            # forecasts would rank worse than chance.
            if data.is_event and self.folds <= data.outcomes.sum() <= len(data) - self.folds:
                return replace(splits.stratified(data, self.folds, 1, seed), fewest_rows=MIN_ROWS)
            folds = splits.grouped_k_fold(days, self.folds, seed)
            return Split([*folds], f"Shuffled {self.folds}-fold")
        if protocol == "purged_k_fold":
            folds = splits.purged_k_fold(days, data.settled, self.folds, embargo)
            return Split([*folds], f"Purged {self.folds}-fold", hindsight=True)
        distinct = np.unique(days)
        first, last = int(distinct[int((len(distinct) - 1) * (1 - self.test_share))]), distinct[-1]
        first = day_of(self.test_from) if self.test_from else first
        if first > last:
            raise InputError(f"too few rows: none to test after {self.test_from}; data {data.span}")
        if protocol == "chronological":
            starts = np.array([first])
        elif data.dated and last - first >= 3 * _YEAR:
            starts = splits.year_starts(first, last, self.refit_years)
        else:
            starts = np.linspace(first, last, self.folds, endpoint=False, dtype=np.int64)
        fits = [*splits.walk_forward(days, data.settled, starts, embargo)]
        how = f"Walk-forward, {len(fits)} fits" if len(fits) > 1 else "One chronological split"
        return Split(fits, f"{how}, with an embargo of {embargo} days after each outcome settles")
