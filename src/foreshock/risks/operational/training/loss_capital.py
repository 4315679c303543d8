"""``method = "loss_capital"``: would the capital have covered the losses that followed?

Each period is forecast from the losses before it, by the model that the monitor serves. The
baseline is historical simulation: the same quantile of all earlier spans of that length.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd
from scipy import stats

from foreshock.arrays import Flags, Ints
from foreshock.errors import InputError
from foreshock.evaluation.columns import require_column
from foreshock.evaluation.metrics import bootstrap
from foreshock.files import ReadOptions, read_table
from foreshock.progress import track
from foreshock.reports import Report, write_csv
from foreshock.risks.claims.exposure import watched_days
from foreshock.risks.operational.loss_forecast import forecast
from foreshock.risks.operational.loss_history import LOSSES_NEEDED, LossHistory
from foreshock.times import DAY
from foreshock.training.recipes import Job

Level = Annotated[float, msgspec.Meta(ge=0.5, le=0.9999)]
Positive = Annotated[int, msgspec.Meta(ge=1)]


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    time: str = "time"
    amount: str = "amount"
    horizon_months: Annotated[tuple[Positive, ...], msgspec.Meta(min_length=1)] = (1, 3, 12)
    levels: Annotated[tuple[Level, ...], msgspec.Meta(min_length=1)] = (0.9, 0.99)
    half_life_days: Annotated[int, msgspec.Meta(ge=30)] = 1095
    warm_up_months: Annotated[int, msgspec.Meta(ge=3)] = 24


def evaluate(job: Job) -> str:
    recipe, path = job.recipe(Recipe), job.find()
    amounts = _read(path, recipe, job.reading)
    losses = amounts[amounts > 0]
    read = f"{len(losses):,} losses in {path.name}"
    if left_out := len(amounts) - len(losses):
        read += f"; left out {left_out:,} rows whose amount is blank, nil or negative"
    forecasts = pd.DataFrame(_forecasts(losses, recipe))
    if forecasts.empty:
        raise InputError(
            f"{read}. That is too short: it needs {recipe.warm_up_months} months with "
            f"{LOSSES_NEEDED} losses to learn from, and a whole horizon after them"
        )
    write_csv(forecasts, job.output("forecasts.csv"))
    groups = forecasts.groupby(["months", "level"])
    summary = pd.DataFrame([_judge(group) for _, group in groups])
    report = Report("Capital against the losses that followed", read)
    report.text(
        "Periods do not overlap, and each is forecast from earlier losses only. The baseline is "
        "the same quantile of earlier spans. Months of an outage, or before the losses really "
        "start, are neither judged nor in the baseline. A small p says that so many breaches "
        "are unlikely to be chance. Skill is the share of the baseline's quantile loss that the "
        "model saves, with a 90% interval from resampling whole years."
    )
    skills = dict.fromkeys(["skill", "skill from", "skill to"], ".1%")
    report.table(summary, formats={"expected": ".1f", "p": ".3f", **skills})
    for (months, level), group in groups:
        if level == max(recipe.levels):
            with report.plot(f"{months}-month totals, with capital at {level:.1%}") as axes:
                axes.plot(group["time"], group["capital"], label="capital")
                axes.fill_between(group["time"], group["low"], group["high"], alpha=0.2)
                axes.plot(group["time"], group["baseline"], label="baseline")
                axes.plot(group["time"], group["loss"], "k.", label="loss")
                axes.legend()
    report.write(job.output("report.html"))
    return f"{read}.\n\n" + summary.to_string(index=False, float_format="{:.3f}".format)


def _read(path: Path, recipe: Recipe, reading: ReadOptions) -> pd.Series:
    """Every row's amount, in the order of their dates."""
    table = read_table(path, reading, numbers=[recipe.amount])
    time, amount = (
        require_column(table, name, path, f"name it with --set {setting}=COLUMN; ")
        for setting, name in [("time", recipe.time), ("amount", recipe.amount)]
    )
    if table[time].dtype.kind != "M" or table[time].isna().any():
        raise InputError(f"{path}: column {time!r} must hold a date in every row")
    return table.set_index(time)[amount].sort_index(kind="stable").astype(float)


def _forecasts(losses: pd.Series, recipe: Recipe) -> Iterator[dict[str, object]]:
    if losses.empty:
        return
    monthly = losses.resample("MS").sum()
    starts = pd.date_range(monthly.index[0], periods=len(monthly) + 1, freq="MS")
    edges, times = (
        index.to_numpy("datetime64[ms]").astype(np.int64) for index in (starts, losses.index)
    )
    cuts = np.searchsorted(times, edges)
    judged = _watched_months(times, edges)
    history = LossHistory.starting(times[0], recipe.half_life_days * DAY)
    for month in track(range(1, len(monthly)), "Months"):
        past = slice(cuts[month - 1], cuts[month])
        history.advance(edges[month] - 1)
        history.record(times[past], losses.to_numpy()[past])
        if month < recipe.warm_up_months or history.lack():
            continue
        earlier = monthly.iloc[:month].where(
            _watched_months(times[: cuts[month]], edges[: month + 1])
        )
        for months in recipe.horizon_months:
            if (month - recipe.warm_up_months) % months or month + months > len(monthly):
                continue
            spans = earlier.rolling(months).sum().dropna()
            if spans.empty or not judged[month : month + months].all():
                continue
            for level in recipe.levels:
                found = forecast(history, edges[month + months] - edges[month], level)
                yield {
                    "time": starts[month],
                    "months": months,
                    "level": level,
                    "capital": found.capital,
                    "low": found.low,
                    "high": found.high,
                    "baseline": spans.quantile(level),
                    "loss": monthly.iloc[month : month + months].sum(),
                }


def _watched_months(times: Ints, edges: Ints) -> Flags:
    """For each month between the edges, whether any of its days was watched."""
    days = edges // DAY - edges[0] // DAY
    counts = np.bincount(times // DAY - edges[0] // DAY, minlength=days[-1])
    watched = watched_days(counts[::-1].astype(float), len(counts) - 1, 0)[::-1]
    return np.logical_or.reduceat(watched, days[:-1])


def _judge(group: pd.DataFrame) -> dict[str, float]:
    level, loss = group["level"].iloc[0], group["loss"]
    breaches = int((loss > group["capital"]).sum())
    ours, theirs = (
        ((level - (loss <= group[name])) * (loss - group[name])).to_numpy()
        for name in ("capital", "baseline")
    )
    years = group["time"].dt.year.to_numpy()
    skill, low, high = bootstrap(lambda times: 1 - times @ ours / (times @ theirs), years)[:, 0]
    return {
        "months": group["months"].iloc[0],
        "level": level,
        "periods": len(group),
        "expected": len(group) * (1 - level),
        "breaches": breaches,
        "p": stats.binom.sf(breaches - 1, len(group), 1 - level),
        "baseline breaches": int((loss > group["baseline"]).sum()),
        "skill": skill if theirs.any() else np.nan,
        "skill from": low,
        "skill to": high,
    }
