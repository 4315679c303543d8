"""Holding rows out without letting training see their future.

Each row has a day on which it is forecast and a day on which its outcome is ``settled``. A row
trains a model only if it was settled at least ``embargo_days`` clear of the rows under test.
Days count from 1970; rows may come in any order, and many may share a day.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold, TimeSeriesSplit

from foreshock.arrays import Flags, Ints
from foreshock.desk import suggest
from foreshock.errors import InputError
from foreshock.evaluation.dataset import MIN_ROWS, Dataset
from foreshock.text import listed


@dataclass(frozen=True)
class Fold:
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Split:
    folds: list[Fold]
    description: str
    hindsight: bool = False
    """Later rows may train a fold. Without it, evaluation refuses any fold in which they do."""
    fewest_rows: int = MIN_ROWS
    untested: int = 0

    def where_learnable(self, data: Dataset) -> Self:
        """Without the folds that have too little to learn from, as the first of a history may."""
        kept = [fold for fold in self.folds if data[fold.train].is_learnable(self.fewest_rows)]
        if not kept:
            raise InputError(
                f"nothing can be tested: no fold has {self.fewest_rows} training rows with "
                f"different outcomes; add data, or start the test earlier ({self.description})"
            )
        before, after = (sum(len(fold.test) for fold in folds) for folds in (self.folds, kept))
        return replace(self, folds=kept, untested=before - after)

    def notes(self, data: Dataset) -> list[str]:
        notes = []
        if self.hindsight and data.dated:
            notes.append(
                "Later rows help to predict earlier ones: this measures fit, not foresight."
            )
        if self.untested:
            notes.append(f"{self.untested:,} rows are untested, with too little before them.")
        return notes


def stratified(data: Dataset, folds: int, repeats: int, seed: int) -> Split:
    refuse_to_shuffle(data, "in_order")
    if (fewest := np.bincount(data.outcomes.astype(int)).min()) < folds:
        raise InputError(
            f"the rarer class has {fewest} rows, and {folds} folds need at least one each"
        )
    shuffled = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    return Split(
        [Fold(*pair) for pair in shuffled.split(data.outcomes, data.outcomes)],
        f"Each of {folds} stratified folds was predicted from the others",
        fewest_rows=2,
    )


def in_order(data: Dataset, folds: int) -> Split:
    """Equal runs of rows, after a first that only trains. Of several days, none is split."""
    if len(data) <= folds:
        raise InputError(f"too few rows: {len(data)} cannot make {folds} folds")
    starts = np.array([test[0] for _, test in TimeSeriesSplit(folds).split(data.days)])
    if np.ptp(data.days):
        second_day = np.searchsorted(data.days, data.days[0], "right")
        starts = np.unique(np.searchsorted(data.days, data.days[starts]).clip(second_day))
    runs = [
        Fold(np.flatnonzero(data.settled[:start] <= data.days[start]), np.arange(start, end))
        for start, end in pairwise([*starts, len(data)])
    ]
    order = "time" if data.dated else "file"
    how = f"In {order} order, each of {len(runs)} runs of rows was predicted from those before it"
    split = Split(runs, how, fewest_rows=2)
    return split.where_learnable(data) if data.dated else split


def unseen_keys(data: Dataset, tested: Sequence[str], folds: int, seed: int) -> Split:
    """Whole keys are held out, as for a model that will serve markets that it never saw."""
    held, (key_of, keys) = _held_out(data, tested), pd.factorize(data.keys, sort=True)
    if tested:
        fits, which = [Fold(np.flatnonzero(~held), np.flatnonzero(held))], listed(tested)
    else:
        fits = [*grouped_k_fold(key_of, min(folds, len(keys)), seed)]
        which = f"each of {len(fits)} groups of keys"
    return Split(fits, f"Forecasts for {which} come from a fit to the other keys", hindsight=True)


def on_unseen_keys(split: Split, data: Dataset, tested: Sequence[str]) -> Split:
    """The same folds, testing only these keys and never training on them."""
    held = _held_out(data, tested)
    folds = [Fold(one.train[~held[one.train]], one.test[held[one.test]]) for one in split.folds]
    how = f"{split.description}, on {listed(tested)}, which no fit has seen"
    return replace(split, folds=[fold for fold in folds if len(fold.test)], description=how)


def _held_out(data: Dataset, tested: Sequence[str]) -> Flags:
    key_of, keys = pd.factorize(data.keys, sort=True)
    if strangers := sorted({*tested} - {*keys}):
        raise InputError(f"judging.test_keys has {strangers[0]!r}; {suggest(strangers[0], keys)}")
    if len(keys) <= max(len({*tested}), 1):
        raise InputError(f"that would test all of {listed([*keys])}; leave keys to train on")
    return np.isin(keys, tested)[key_of]


def refuse_to_shuffle(data: Dataset, instead: str) -> None:
    if data.dated:
        raise InputError(f"shuffling dated rows leaks their future; use --protocol {instead}")


def walk_forward(days: Ints, settled: Ints, starts: Ints, embargo_days: int = 7) -> Iterator[Fold]:
    """Refit on each of the rising ``starts``, on all that was known, and test until the next.

    >>> days = np.arange(10)
    >>> for fold in walk_forward(days, days + 2, np.array([6, 8]), embargo_days=1):
    ...     print(fold.train, fold.test)
    [0 1 2] [6 7]
    [0 1 2 3 4] [8 9]
    """
    for start, end in pairwise([*starts, np.inf]):
        test = np.flatnonzero((days >= start) & (days < end))
        if len(test):
            yield Fold(np.flatnonzero(settled + embargo_days < start), test)


def year_starts(first_day: int, last_day: int, every_years: int = 1) -> Ints:
    """``first_day``, then every so many New Year's Days up to ``last_day``."""
    first, last = np.array([first_day, last_day], "datetime64[D]").astype("datetime64[Y]")
    later = np.arange(first, last + np.timedelta64(1, "Y"))[every_years::every_years]
    later = later.astype("datetime64[D]")
    return np.concatenate([[first_day], later.astype(np.int64)])


def purged_k_fold(
    days: Ints, settled: Ints, folds: int = 5, embargo_days: int = 7
) -> Iterator[Fold]:
    """Test each stretch of days in turn, training on the rows either side that do not overlap it.

    Later years help to predict earlier ones, so this measures fit, not forecasting.
    """
    distinct = np.unique(days)
    if len(distinct) < folds:
        raise InputError(f"too few rows: {len(distinct)} distinct days cannot make {folds} folds")
    for stretch in np.array_split(distinct, folds):
        test = np.flatnonzero((days >= stretch[0]) & (days <= stretch[-1]))
        clear = (settled + embargo_days < stretch[0]) | (days > settled[test].max() + embargo_days)
        yield Fold(np.flatnonzero(clear), test)


def grouped_k_fold(groups: Ints, folds: int = 5, seed: int = 0) -> Iterator[Fold]:
    """Shuffled folds that keep each group together. They take no account of time."""
    distinct, group_of = np.unique(groups, return_inverse=True)
    if len(distinct) < folds:
        raise InputError(f"too few rows: {len(distinct)} groups cannot make {folds} folds")
    fold_of = (np.random.default_rng(seed).permutation(len(distinct)) % folds)[group_of]
    for fold in range(folds):
        yield Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
