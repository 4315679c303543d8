"""Ten-day price forecasts from a graph network, written as events for the ``invest`` monitor."""

from typing import Annotated

import msgspec
import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.evaluate import Evaluation
from foreshock.evaluation.report import publish
from foreshock.files import read_series
from foreshock.reports import Report, write_csv
from foreshock.risks.invest.training.graph_network.forecasts import (
    GraphSettings,
    as_indicators,
    settled,
    walk_forward,
    yearly_errors,
)
from foreshock.training.markets import without_ids
from foreshock.training.recipes import Job

_DAYS_BETWEEN_FORECASTS = 10
_DAYS_IN_A_YEAR = 250
_HORIZON_CALENDAR_DAYS = 14


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    test_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.4
    fitting: GraphSettings = GraphSettings()


def train(job: Job) -> str:
    """Forecast from the last close, and show how the same method did in the year before it."""
    closes = _closes(job)
    forecasts = _forecast(job, closes, min(_DAYS_IN_A_YEAR, len(closes) // 4))
    latest = as_indicators(forecasts[forecasts["time"] == closes.index[-1]])
    write_csv(latest, job.output("indicators.csv"))
    done = f"Forecast {len(latest)} of {closes.shape[1]} shares from {closes.index[-1]:%Y-%m-%d}."
    return f"{done}\n{describe_errors(forecasts)}"


def evaluate(job: Job) -> str:
    closes = _closes(job)
    forecasts = _forecast(job, closes, int(len(closes) * job.recipe(Recipe).test_share))
    write_csv(as_indicators(forecasts), job.output("indicators.csv"))
    if (rows := settled(forecasts)).empty:
        raise InputError("no forecast has ten closes after it to be judged by; raise test_share")
    evaluation = Evaluation(
        Dataset.of_outcomes(rows, _HORIZON_CALENDAR_DAYS),
        {"graph network": rows["forecast"].to_numpy()},
        np.ones(len(rows)),
        "Walk-forward, refitted each year",
        reference_name="last price",
        relative=True,
    )
    report = Report("Graph-network price forecasts", "Each of the next ten closes, over the last")
    report.note(*job.notes)
    scores = publish(evaluation, job.out, report, days_ahead=rows["days_ahead"])
    add_errors(report, forecasts)
    report.write(job.output("report.html"))
    return f"{scores}\n{describe_errors(forecasts)}"


def _closes(job: Job) -> pd.DataFrame:
    return without_ids(job, job.find(), read_series(job.find(), job.reading))


def add_errors(report: Report, forecasts: pd.DataFrame) -> None:
    errors = yearly_errors(forecasts)
    caption = "Mean absolute error over ten days, as a share of price. Lower is better."
    report.table(errors, caption, dict.fromkeys(errors.columns, ".2%"))


def _forecast(job: Job, closes: pd.DataFrame, days: int) -> pd.DataFrame:
    """From the last day, and from every tenth of so many before it."""
    origins = np.arange(len(closes) - 1, len(closes) - 2 - days, -_DAYS_BETWEEN_FORECASTS)[::-1]
    forecasts = walk_forward(closes, origins, job.recipe(Recipe).fitting)
    if forecasts.empty:
        raise InputError(f"{job.find()}: no share has 40 days of positive prices in a row")
    return forecasts


def describe_errors(forecasts: pd.DataFrame) -> str:
    table = yearly_errors(forecasts).reset_index()
    shown = table.to_string(index=False, float_format="{:.2%}".format)
    return f"Mean absolute error over ten days, out of sample:\n{shown}"
