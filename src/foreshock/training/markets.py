"""From files of prices and rates to rows of features and outcomes, each as known on its day."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import pandas as pd
from scipy.special import ndtr

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.identifiers import identifier_reason
from foreshock.files import read_series
from foreshock.models.features import Feature, ModelInput
from foreshock.models.other_markets import latest_known, mean_of_others
from foreshock.models.rolling import TRADING_DAYS
from foreshock.models.tasks import Task
from foreshock.times import day_of
from foreshock.training.recipes import Job

# Broadie, Glasserman and Kou's shift of a barrier that is watched only at each close.
_DAILY_BARRIER_SHIFT = 0.5826
_RISKMETRICS = Feature("", "volatility", 250, 5, half_life_bars=float(np.log(0.5) / np.log(0.94)))

_Lag = Annotated[int, msgspec.Meta(ge=0, le=1000)]


class InputHistory(ModelInput, frozen=True, kw_only=True):
    """An input, and where its history is."""

    file: str | list[str] | None = None
    """By default the file given with ``--data``."""
    column: str | None = None
    """By default ``key`` if the file has it, or else every series: a task's rows are pooled."""
    lag_days: _Lag = 0
    """Weekdays from a value's date to its publication."""
    lag_months: _Lag = 0
    date_order: Literal["dmy", "mdy"] | None = None

    @property
    def files(self) -> list[str | None]:
        return [*self.file] if isinstance(self.file, list) else [self.file]

    def as_input(self) -> ModelInput:
        return ModelInput(**{name: getattr(self, name) for name in ModelInput.__struct_fields__})


def market_rows(
    job: Job,
    inputs: Mapping[str, InputHistory],
    features: Mapping[str, Feature],
    task: Task,
    start: date | None = None,
    end: date | None = None,
) -> Dataset:
    """A row for each bar of the task's input, from ``start``, whose outcome is known by ``end``.

    Features are worked out on each input's own bars, as a desk does, then joined as of the row's
    day. A file given with ``--data`` that no input names stands in for the task's input.
    """
    used = {task.input, *(name for feature in features.values() for name in feature.inputs)}
    if unknown := sorted(used - inputs.keys()):
        raise InputError(f"recipe {job.name} uses the input {unknown[0]!r} but does not define it")
    named = {Path(file).name for source in inputs.values() for file in source.files if file}
    own = [path for path in job.data if path.is_file() and path.name not in named]
    _check_classes(inputs, task)
    pooled = {name for name in used - {task.input} if inputs[name].asset_class}
    histories = {}
    for name in sorted(used - pooled):
        source = inputs[name]
        paths = own if own and name == task.input else [job.find(file) for file in source.files]
        reading = job.reading
        if source.date_order and paths is not own:
            reading = replace(reading, date_order=source.date_order)
        histories[name] = _read(replace(job, reading=reading), name, source, paths, end)
        if name != task.input and len(histories[name]) > 1:
            raise InputError(f"input {name} needs a column, one of: {', '.join(histories[name])}")
    histories |= dict.fromkeys(pooled, histories[task.input])
    measures = _Measures(histories, inputs, task)
    rows = Dataset.join([_rows_of(key, measures, features) for key in histories[task.input]])
    wanted = ~np.isnan(rows.outcomes) & rows.features.notna().any(axis=1).to_numpy()
    return rows[wanted & (rows.days >= day_of(start or date.min))]


def _check_classes(inputs: Mapping[str, InputHistory], task: Task) -> None:
    own = inputs[task.input]
    if own.weekdays_before:
        raise InputError(f"input {task.input} is the task's, so it cannot have weekdays_before")
    for name, source in inputs.items():
        if source.asset_class and (source.key or source.kind != "price"):
            raise InputError(f"input {name} has an asset_class, so it is prices and has no key")
        if (
            name != task.input
            and source.asset_class
            and (source.file or source.asset_class != own.asset_class)
        ):
            raise InputError(
                f"input {name} is the mean over the other series of {task.input}, so it needs "
                "the same asset_class, and no file"
            )


def without_ids(job: Job, path: Path, table: pd.DataFrame) -> pd.DataFrame:
    """Where every column of a file is taken for a series, its row numbers are not one."""
    reasons = {key: identifier_reason(table[key], dated=True) for key in table.columns}
    # By name alone, a share's ticker would pass for an id.
    ids = [key for key, why in reasons.items() if why and _is_monotonic(table[key].dropna())]
    job.notes.extend(
        f"Left out the column {key!r} of {path.name}, which {reasons[key]}." for key in ids
    )
    return table.drop(columns=ids)


def _is_monotonic(values: pd.Series) -> bool:
    return values.is_monotonic_increasing or values.is_monotonic_decreasing


_History = tuple[Ints, Floats]


def _read(
    job: Job, name: str, source: InputHistory, paths: list[Path], end: date | None
) -> dict[str, _History]:
    """Each series' days of publication and values."""
    histories: dict[str, _History] = {}
    for path in paths:
        table = read_series(path, job.reading, f"{source.kind}s")
        column = next((each for each in (source.column, source.key) if each in table), None)
        if column is None and source.column and table.shape[1] > 1:
            known = ", ".join(map(str, table.columns[:30]))
            raise InputError(f"{path} has no column {source.column!r} for input {name}: {known}")
        for key in [column] if column else without_ids(job, path, table).columns:
            series = table[key].dropna()
            dates = pd.DatetimeIndex(series.index) + pd.DateOffset(months=source.lag_months)
            days = dates.tz_localize(None).to_numpy().astype("datetime64[D]")
            if source.lag_days:
                days = np.busday_offset(days, source.lag_days, roll="backward")
            closes = series.groupby(days.astype(np.int64)).last().loc[: day_of(end or date.max)]
            if key in histories:
                raise InputError(f"{path}: an earlier file of input {name} also has {key!r}")
            if len(closes):
                histories[str(key)] = closes.index.to_numpy(), closes.to_numpy(np.float64)
    if not histories:
        raise InputError(f"too few rows: input {name} has no values in the recipe's dates")
    if len(histories) == 1 and source.key:
        return {source.key: histories.popitem()[1]}
    return histories


class _Measures:
    """Each input's measures, as they were known on the days of one of the task's series."""

    def __init__(
        self,
        histories: Mapping[str, Mapping[str, _History]],
        inputs: Mapping[str, InputHistory],
        task: Task,
    ) -> None:
        self.histories, self.inputs, self.task = histories, inputs, task
        self._shared = cache(self._on_own_bars)

    def of(self, feature: Feature, key: str, name: str) -> Floats:
        source, own = self.inputs[name], self.histories[self.task.input][key][0]
        if name == self.task.input:
            return self._on_own_bars(feature, name, key)
        days, found = latest_known(own, source.weekdays_before), {}
        for other, (known, _) in self.histories[name].items():
            latest = np.searchsorted(known, days, "right") - 1
            fresh = (latest >= 0) & (days - known[latest] <= source.max_age_days)
            found[other] = np.where(fresh, self._shared(feature, name, other)[latest], np.nan)
        table = np.array([*found.values()])
        if not source.asset_class:
            return np.ravel(table)
        return mean_of_others(np.nansum(table, axis=0), (~np.isnan(table)).sum(axis=0), found[key])

    def _on_own_bars(self, feature: Feature, name: str, key: str) -> Floats:
        _, values = self.histories[name][key]
        return feature.of_history(values, is_rate=self.inputs[name].kind == "rate")


def _rows_of(key: str, measures: _Measures, features: Mapping[str, Feature]) -> Dataset:
    task = measures.task
    days, closes = measures.histories[task.input][key]
    return Dataset(
        days,
        days[np.minimum(np.arange(len(days)) + task.bars, len(days) - 1)],
        np.full(len(days), key, object),
        pd.DataFrame(
            {n: one.combine(partial(measures.of, one, key)) for n, one in features.items()}
        ),
        task.outcomes(closes),
        _baselines(task, closes),
    )


def _baselines(task: Task, closes: Floats) -> dict[str, Floats]:
    if task.at_least is None:
        past = np.concatenate([np.full(task.bars, np.nan), task.outcomes(closes)])
        return {"persistence": past[: len(closes)]}
    if task.measure != "fall":
        return {}
    # The chance that a driftless random walk touches the barrier.
    daily = np.maximum(_RISKMETRICS.of_history(closes) / TRADING_DAYS**0.5, 1e-12)
    barrier = np.log1p(-task.at_least) - _DAILY_BARRIER_SHIFT * daily
    return {"random-walk barrier": 2 * ndtr(barrier / (daily * task.bars**0.5))}
