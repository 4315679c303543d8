"""The default rules on the yield curve, judged day by day against United States recessions.

Each year's probabilities come from a network fitted as `foreshock evaluate recession` fits it.
Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.default_rules import Row
from foreshock.evaluation.dataset import Dataset
from foreshock.models.rule_state import changes
from foreshock.monitors.networks.neural import default_level
from foreshock.risks.rates import Recession, YieldCurve, training
from foreshock.training.recipes import load_job

DATA = "US Treasury curve, daily, 1985 to 2024"
HIT = "alerts outside a recession that had one within twelve months"


def history(folder):
    """By day: the slope, the probability over its alert level, and the outcome if it counts."""
    job = load_job("recession", [folder])
    recipe = job.recipe(training.Recipe)
    days, features = training.daily_features(job, recipe)
    every_day = Dataset(days, days, np.full(len(days), "US", object), features, days * np.nan)
    rows = training.daily_rows(job, recipe)
    months = training.month_ends(rows)
    table = pd.DataFrame({"slope": features["stand_in_slope"].to_numpy(), "pressure": np.nan}, days)
    table["outcome"] = pd.Series(rows.outcomes, rows.days)
    for fold in recipe.judging.split(months, "walk_forward").folds:
        fitted = training.fit(months[fold.train], recipe)
        # A year that lies wholly in a recession has no fold, and keeps the fit before it.
        later = every_day.years >= months[fold.test].years[0]
        table.loc[later, "pressure"] = fitted.mean(every_day[later]) / default_level(
            fitted.fitting.base_rate
        )
    return table.dropna(subset="pressure").loc[: rows.days[-1]]


def outcomes_of_alerts(table, pressure, level, clear):
    """NaN for an alert that came during a recession."""
    fired = changes(pressure.to_numpy(copy=True), level, clear)[::2]
    return table["outcome"].iloc[fired]


def default_rule_rows(folder):
    table = history(folder)
    years = (table.index[-1] - table.index[0]) / 365.25
    [inversion], [likely] = YieldCurve.rules, Recession(Recession.Settings()).rules
    inverted = outcomes_of_alerts(table, -table["slope"], -inversion.level, -inversion.clear)
    alerts = outcomes_of_alerts(table, table["pressure"], 1.0, likely.clear / likely.level)
    for rule, outcomes in ((inversion, inverted), (likely, alerts)):
        dates = outcomes.index.to_numpy().astype("datetime64[D]")
        marked = (f"{day}{'*' * (hit == 1)}" for day, hit in zip(dates, outcomes, strict=True))
        print(f"{rule.name} (* for a hit):", *marked)
    common = {"unit": "curve-year", "hit": HIT, "chance": table["outcome"].mean()}
    yield Row(
        rule=inversion.name,
        forecasts=False,
        data=DATA,
        pages=len(inverted) / years,
        hit_rate=inverted.mean(),
        **common,
    )
    yield Row(
        rule=likely.name,
        forecasts=True,
        data=f"{DATA}, walk-forward. Too few alerts to show a lead, so it stays `info`",
        pages=len(alerts) / years,
        hit_rate=alerts.mean(),
        baseline=inverted.mean(),
        baseline_name=f"`{inversion.name}`",
        **common,
    )


def main():
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    for row in default_rule_rows(Path(folder)):
        print(" | ".join(row.cells().values()))
