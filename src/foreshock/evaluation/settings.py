"""A recipe's ``protocol`` and ``[judging]``, and the evaluation that they ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.evaluation import baselines, splits
from foreshock.evaluation.baselines import Baseline
from foreshock.evaluation.dataset import MIN_ROWS, Dataset
from foreshock.evaluation.evaluate import (
    FLAG_AT,
    Decisions,
    Evaluation,
    Forecaster,
    Learner,
    cross_validate,
)
from foreshock.evaluation.splits import Split
from foreshock.times import day_of

type Protocol = Literal[
    "walk_forward", "chronological", "purged_k_fold", "k_fold", "unseen_keys", "trained"
]
WITHHELD = "the same, evidence withheld"
_YEAR = 365


class EvaluationSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    test_from: date | None = None
    """Where walk-forward and chronological tests begin."""
    test_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.4
    """Without ``test_from``, the share of the days that they test."""
    test_keys: tuple[str, ...] = ()
    """The keys that ``unseen_keys`` holds out. By default each of ``folds`` groups in turn.

    Walk-forward and chronological tests are then of these keys alone, and never train on them."""
    withhold: tuple[str, ...] = ()
    """Features without which the same fits forecast again, as on a desk that lacks them."""
    refit_years: Annotated[int, msgspec.Meta(ge=1)] = 1
    folds: Annotated[int, msgspec.Meta(ge=2, le=100)] = 5
    embargo_days: Annotated[int, msgspec.Meta(ge=0, le=36500)] = 7
    flag_at: Annotated[float, msgspec.Meta(gt=0)] = FLAG_AT
    baselines: tuple[Baseline, ...] = get_args(Baseline.__value__)
    model: str | None = None
    """For the ``trained`` protocol: the model to judge, by default the recipe's shipped one."""

    def evaluate(
        self,
        data: Dataset,
        learners: Mapping[str, Learner],
        protocol: Protocol | None = None,
        seed: int = 0,
        *,
        online: bool = False,
    ) -> Evaluation:
        """The learners and the baselines, by default walking forward if the rows are dated."""
        data.refuse_unlearnable()
        split = self.split(data, protocol or ("walk_forward" if data.dated else "k_fold"), seed)
        if strangers := [name for name in self.withhold if name not in data.features]:
            raise InputError(f"judging.withhold has {strangers[0]!r}, which is not a feature")
        if self.withhold:
            learners = _with_withheld(learners, self.withhold)
        every = {**learners, **baselines.learners(self.baselines, data.is_event, seed)}
        return cross_validate(data, every, split, flag_at=self.flag_at, online=online)

    def split(self, data: Dataset, protocol: Protocol, seed: int = 0) -> Split:
        days, embargo = data.days, self.embargo_days if data.dated else 0
        if protocol == "unseen_keys":
            return splits.unseen_keys(data, self.test_keys, self.folds, seed)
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
        split = Split(fits, f"{how}, with an embargo of {embargo} days after each outcome settles")
        return splits.on_unseen_keys(split, data, self.test_keys) if self.test_keys else split


def _with_withheld(learners: Mapping[str, Learner], unknown: Sequence[str]) -> dict[str, Learner]:
    """The first learner, and beside it the same fit with these features unknown."""
    name, learn = next(iter(learners.items()))
    fitted: list[Forecaster] = []

    def learn_and_keep(rows: Dataset) -> Forecaster:
        fitted[:] = [learn(rows)]
        return fitted[0]

    def blinded(test: Dataset) -> Floats | Decisions:
        blanks = dict.fromkeys(unknown, np.nan)
        return fitted[0](replace(test, features=test.features.assign(**blanks)))

    both: dict[str, Learner] = {name: learn_and_keep, WITHHELD: lambda _: blinded}
    return both | {other: one for other, one in learners.items() if other != name}
