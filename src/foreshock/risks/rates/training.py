"""Training and judging the forecast of a recession, on a yield curve and dated recessions."""

import dataclasses
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import pandas as pd
from scipy.stats import linregress

from foreshock.arrays import Floats, Ints
from foreshock.desk import suggest
from foreshock.desk.curves import format_tenor, parse_curve, parse_tenor
from foreshock.errors import InputError
from foreshock.evaluation import baselines
from foreshock.evaluation.dataset import MIN_ROWS, Dataset
from foreshock.evaluation.evaluate import Forecaster, Learner
from foreshock.evaluation.report import publish
from foreshock.evaluation.settings import EvaluationSettings
from foreshock.feeds.usual_names import tenor_of
from foreshock.files import read_series
from foreshock.models.bnn.curve import CurveFeature, Recessions, StandIn, lowest_slope, unseen_share
from foreshock.models.bnn.model import SUFFIX, CrisisModel
from foreshock.monitors.curves import interpolation
from foreshock.progress import progress
from foreshock.reports import Report
from foreshock.times import day_of
from foreshock.training.bnn.fitted import BALANCED, NAME, Fitted
from foreshock.training.bnn.variational import NetworkRecipe
from foreshock.training.recipes import Job

EVENT = "a month of recession within the next twelve"
_MONTHS = 12
_FEATURES: list[CurveFeature] = ["slope", "lowest_slope"]
_LOGITS = {"logit on the slope": _FEATURES[:1], "logit on both features": _FEATURES}


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    yields: str
    """A file with a column for each tenor, in per cent."""
    recessions: str
    """A file with a row for each month: 1 in a recession, and otherwise 0."""
    curve: str = "US"
    tenors: dict[str, str] = {}
    """The column at each tenor, as in a desk file, unless they have publishers' usual names."""
    short: str = "1y"
    long: str = "10y"
    stand_in: str = "2y"
    """The short tenor for a desk whose curve lacks ``short``."""
    end: date | None = None
    network: NetworkRecipe = NetworkRecipe()
    protocol: Literal["walk_forward", "chronological", "purged_k_fold"] | None = None
    judging: EvaluationSettings = EvaluationSettings()

    def __post_init__(self) -> None:
        if self.tenors:
            parse_curve(self.tenors)
        if max(map(parse_tenor, (self.short, self.stand_in))) >= parse_tenor(self.long):
            raise ValueError(f"`short` and `stand_in` must be under `long`, which is {self.long}")

    @property
    def ends(self) -> tuple[float, float]:
        return parse_tenor(self.short), parse_tenor(self.long)


def train(job: Job) -> str:
    recipe = job.recipe(Recipe)
    rows = month_ends(daily_rows(job, recipe))
    rows.refuse_unlearnable()
    with progress("Training", recipe.network.steps) as advance:
        fitted = fit(rows, recipe, advance)
    slope, lowest = (rows.features[name] for name in _FEATURES)
    features = [name for name in _FEATURES if name in fitted.names]
    gap, likeness = float((slope - lowest).mean()), max(0.0, float(slope.corr(lowest)))
    subject = Recessions(
        features, *recipe.ends, recipe.curve, gap, likeness, _stand_in(rows, recipe)
    )
    CrisisModel(subject, fitted.fitting, fitted.posterior).save(job.output(f"{job.name}{SUFFIX}"))
    return f"Trained {job.name} to forecast {EVENT}.\n{fitted.describe(rows)}"


def evaluate(job: Job) -> str:
    recipe = job.recipe(Recipe)
    rows = month_ends(daily_rows(job, recipe))
    learners: dict[str, Learner] = {NAME: lambda past: fit(past, recipe).mean}
    learners |= {name: partial(_fit_logit, columns) for name, columns in _LOGITS.items()}
    evaluation = recipe.judging.evaluate(rows, learners, recipe.protocol, recipe.network.seed)
    runs = int((np.diff(evaluation.data.outcomes, prepend=0) > 0).sum())
    job.notes.append(f"The events come in {runs} runs, so even the intervals are rough.")
    job.notes.extend([BALANCED] if recipe.network.balanced else [])
    report = Report(job.name, f"The chance of {EVENT}, in months outside one")
    report.note(*job.notes)
    scores = publish(evaluation, job.out, report, "score" if recipe.network.balanced else None)
    report.write(job.output("report.html"))
    return f"{job.name}: {EVENT}\n{scores}"


def fit(
    rows: Dataset, recipe: Recipe, advance: Callable[[float], None] = lambda steps: None
) -> Fitted:
    return Fitted.to(rows, dict.fromkeys(_FEATURES, -1), recipe.network, advance)


def _stand_in(rows: Dataset, recipe: Recipe) -> StandIn | None:
    other, own = rows.features[["stand_in_slope", "slope"]].dropna().to_numpy().T
    if len(np.unique(other)) < MIN_ROWS:
        return None
    line = linregress(other, own)
    figures = line.intercept, line.slope, np.clip(line.rvalue, 0, 1)
    return StandIn(parse_tenor(recipe.stand_in), *map(float, figures))


def _fit_logit(columns: Sequence[str], past: Dataset) -> Forecaster:
    def only(rows: Dataset) -> Dataset:
        return dataclasses.replace(rows, features=rows.features[[*columns]])

    [learn] = baselines.learners(["linear"], is_event=True).values()
    forecast = learn(only(past))
    return lambda rows: forecast(only(rows))


def daily_rows(job: Job, recipe: Recipe) -> Dataset:
    """The days outside a recession that have a year of the curve before them, and an outcome."""
    days, features = daily_features(job, recipe)
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    states = _recession_months(job, job.find(recipe.recessions))
    ahead = months.astype(np.int64)[:, None] + np.arange(_MONTHS + 1)
    future = states.reindex(ahead.ravel()).to_numpy().reshape(ahead.shape)
    settled = (months + np.timedelta64(_MONTHS + 1, "M")).astype("datetime64[D]").astype(
        np.int64
    ) - 1
    keys = np.full(len(days), recipe.curve, object)
    rows = Dataset(days, settled, keys, features, future[:, 1:].max(axis=1))
    is_known = ~np.isnan(rows.outcomes) & features[_FEATURES].notna().all(axis=1).to_numpy()
    return rows[is_known & (future[:, 0] == 0) & (settled <= day_of(recipe.end or date.max))]


def month_ends(rows: Dataset) -> Dataset:
    """A month's days share their outcome, and the day on which it settles."""
    return rows[np.diff(rows.settled, append=np.inf) > 0]


def daily_features(job: Job, recipe: Recipe) -> tuple[Ints, pd.DataFrame]:
    """For each day of the file of yields."""
    path = job.find(recipe.yields)
    table = _yields(job, recipe, path)
    days = table.index.to_numpy("datetime64[D]").astype(np.int64)
    long, *shorts = (
        _at_tenor(table, parse_tenor(tenor))
        for tenor in (recipe.long, recipe.short, recipe.stand_in)
    )
    slopes, others = np.round(long - shorts, 9)
    if not (known := ~np.isnan(slopes)).any():
        tenors = ", ".join(format_tenor(float(years)) for years in table.columns)
        raise InputError(f"{path} has {tenors}, which give no {recipe.long} less {recipe.short}")
    days, slopes = days[known], slopes[known]
    lowest = [
        np.nan if unseen_share(days[:end]) else lowest_slope(days[:end], slopes[:end])
        for end in range(1, len(days) + 1)
    ]
    features = {"slope": slopes, "lowest_slope": lowest, "stand_in_slope": others[known]}
    return days, pd.DataFrame(features)


def _yields(job: Job, recipe: Recipe, path: Path) -> pd.DataFrame:
    """A column for each tenor in years, rising."""
    table = read_series(path, job.reading, "rates")
    usual = {key: tenor for key in table.columns if (tenor := tenor_of(key))}
    keys = {tenor.years: key for key, tenor in usual.items() if tenor.curve == recipe.curve}
    keys = parse_curve(recipe.tenors) if recipe.tenors else dict(sorted(keys.items()))
    if not keys:
        raise InputError(f"{path} has no usual names of {recipe.curve} yields; give `tenors`")
    for key in sorted(set(keys.values()) - set(table.columns)):
        raise InputError(f"{path} has no column {key!r}; {suggest(key, table.columns)}")
    return table[[*keys.values()]].set_axis(list(keys), axis=1)


def _at_tenor(table: pd.DataFrame, years: float) -> Floats:
    """From the tenors that were quoted on each day."""
    yields, quotes = np.full(len(table), np.nan), table.to_numpy()
    patterns, pattern_of = np.unique(~np.isnan(quotes), axis=0, return_inverse=True)
    for number, quoted in enumerate(patterns):
        if mix := interpolation(table.columns[quoted].tolist(), years):
            some = quotes[pattern_of == number][:, quoted]
            yields[pattern_of == number] = sum(share * some[:, at] for at, share in mix.items())
    return yields


def _recession_months(job: Job, path: Path) -> pd.Series:
    """By months since 1970."""
    table = read_series(path, job.reading, "rates")
    if table.shape[1] != 1 or not table.iloc[:, 0].isin((0, 1)).all():
        raise InputError(f"{path} must have dates and one column: 1 in a recession, else 0")
    months = table.index.to_numpy().astype("datetime64[M]").astype(np.int64)
    return table.iloc[:, 0].groupby(months).max()
