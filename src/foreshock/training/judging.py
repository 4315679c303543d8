"""Running a model and its rivals over the same held-out rows, and scoring them alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np
import pandas as pd

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.progress import track
from foreshock.times import day_of
from foreshock.training import scoring, splits
from foreshock.training.baselines import Baseline, Learner
from foreshock.training.rows import Rows

type Protocol = Literal["walk_forward", "chronological", "purged_k_fold", "k_fold", "trained"]
MIN_ROWS = 30
_YEAR = 365
_BLOCKS = 10


class Judging(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    test_from: date | None = None
    """Where walk-forward and chronological tests begin."""
    test_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.4
    """Without ``test_from``, the share of the days that they test."""
    refit_years: Annotated[int, msgspec.Meta(ge=1)] = 1
    folds: Annotated[int, msgspec.Meta(ge=2, le=100)] = 5
    embargo_days: Annotated[int, msgspec.Meta(ge=0, le=36500)] = 7
    flag_at: Annotated[float, msgspec.Meta(gt=0)] = 1.5
    """The multiple of the base rate's odds that flags a row, for precision and the like."""
    baselines: list[Baseline] = msgspec.field(
        default_factory=lambda: [*get_args(Baseline.__value__)]
    )
    model: str | None = None
    """For the ``trained`` protocol: the model to judge, by default the recipe's shipped one."""


@dataclass(frozen=True)
class Trial:
    """Out-of-sample forecasts of the same rows. The first model is the one on trial."""

    rows: Rows
    forecasts: dict[str, Floats]
    base_rates: Floats
    """The mean outcome known when each row's model was fitted."""
    fits: int
    flag_at: float

    @property
    def blocks(self) -> Ints:
        """Rows that are resampled together: calendar years, or tenths of a shorter test."""
        if not self.rows.dated:
            return self.rows.days
        if np.ptp(self.rows.years) + 1 >= _BLOCKS:
            return self.rows.years
        return (self.rows.days - self.rows.days[0]) * _BLOCKS // (np.ptp(self.rows.days) + 1)

    def scores(self) -> pd.DataFrame:
        """A row for each model. ``_low`` and ``_high`` columns bound a 90% interval."""
        score = self._event_scores if self.rows.is_event else self._number_scores
        table = {name: score(forecasts) for name, forecasts in self.forecasts.items()}
        return pd.DataFrame.from_dict(table, orient="index").rename_axis("model")

    def _event_scores(self, forecasts: Floats) -> dict[str, float]:
        outcomes, interval = self.rows.outcomes, scoring.Bootstrap(self.blocks)
        flagged = forecasts * (1 - self.base_rates) >= self.flag_at * self.base_rates * (
            1 - forecasts
        )
        precision, recall, f1 = scoring.precision_recall_f1(outcomes, flagged)
        return {
            **_spread("auc", interval(scoring.auc, outcomes, forecasts)),
            "brier": scoring.brier(outcomes, forecasts),
            **_spread("skill", interval(scoring.brier_skill, outcomes, forecasts, self.base_rates)),
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "crossings": scoring.crossings(flagged, self.rows.keys) if self.rows.dated else np.nan,
        }

    def _number_scores(self, forecasts: Floats) -> dict[str, float]:
        outcomes, interval = self.rows.outcomes, scoring.Bootstrap(self.blocks)
        return {
            **_spread("mae", interval(scoring.mae, outcomes, forecasts)),
            "rmse": scoring.rmse(outcomes, forecasts),
            **_spread("r_squared", interval(scoring.r_squared, outcomes, forecasts)),
        }


def hold_out(
    rows: Rows,
    learners: Mapping[str, Learner],
    protocol: Protocol,
    settings: Judging,
    seed: int = 0,
) -> Trial:
    """Fit every learner afresh on each fold's training rows and forecast its test rows."""
    forecasts = {name: np.full(len(rows), np.nan) for name in learners}
    base_rates = np.full(len(rows), np.nan)
    folds = list(_folds(rows, protocol, settings, seed))
    if not folds:
        raise InputError(f"too few rows: none to test after {settings.test_from}; data {rows.span}")
    for fold in track(folds, "Fitting and testing"):
        train, test = rows[fold.train], rows[fold.test]
        try:
            refuse_unlearnable(train)
            for name, learn in learners.items():
                forecasts[name][fold.test] = learn(train)(test)
        except InputError as error:
            raise InputError(f"{error} (in the fit that is tested on {test.span})") from None
        base_rates[fold.test] = train.outcomes.mean()
    tested = ~np.isnan(base_rates)
    kept = {name: values[tested] for name, values in forecasts.items()}
    return trial(rows[tested], kept, base_rates[tested], len(folds), settings)


def trial(
    rows: Rows, forecasts: dict[str, Floats], base_rates: Floats, fits: int, settings: Judging
) -> Trial:
    """Adds the baselines that need no fitting. A model with no answer gets the base rate."""
    every = forecasts | rows.baselines | {"base rate" if rows.is_event else "mean": base_rates}
    filled = {name: np.where(np.isnan(each), base_rates, each) for name, each in every.items()}
    return Trial(rows, filled, base_rates, fits, settings.flag_at)


def refuse_unlearnable(rows: Rows) -> None:
    if len(rows) < MIN_ROWS:
        raise InputError(f"too few rows: {len(rows)} have a known outcome; {MIN_ROWS} are needed")
    if np.ptp(rows.outcomes) == 0:
        raise InputError(f"one class only: all {len(rows):,} outcomes are {rows.outcomes[0]:g}")


def _folds(rows: Rows, protocol: Protocol, settings: Judging, seed: int) -> Iterator[splits.Fold]:
    if protocol == "k_fold":
        if rows.dated:
            raise InputError("shuffling dated rows leaks their future; use purged_k_fold instead")
        return splits.grouped_k_fold(rows.days, settings.folds, seed)
    embargo = settings.embargo_days if rows.dated else 0
    if protocol == "purged_k_fold":
        return splits.purged_k_fold(rows.days, rows.settled, settings.folds, embargo)
    if settings.test_from:
        first = day_of(settings.test_from)
    else:
        first = splits.latest_share_start(rows.days, settings.test_share)
    last = int(rows.days[-1])
    if protocol == "chronological":
        starts = np.array([first])
    elif rows.dated and last - first >= 3 * _YEAR:
        starts = splits.year_starts(first, last, settings.refit_years)
    else:
        starts = np.linspace(
            first, max(last, first), settings.folds, endpoint=False, dtype=np.int64
        )
    return splits.walk_forward(rows.days, rows.settled, starts, embargo)


def _spread(name: str, estimate: scoring.Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
