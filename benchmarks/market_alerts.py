"""How the default rule of ``market_stress`` does on walk-forward forecasts of 2000 to 2025.

A replay would judge the shipped model on years that it was fitted on, so this refits it each year.
Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.evaluation.evaluate import cross_validate
from foreshock.files import read_series
from foreshock.models.alarms import Falls, alert_days
from foreshock.training.fuzzy_network import Recipe, fit, forecast, load_rows
from foreshock.training.recipes import load_job

WITHHELD = {"all inputs": [], "the index alone": ["implied_volatility", "credit_spread"]}


def main():
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    job = load_job("market_stress", [Path(folder)])
    recipe = job.recipe(Recipe)

    def without(features):
        def learn(training):
            model, unknown = fit(training, recipe), dict.fromkeys(features, np.nan)
            return lambda rows: forecast(
                model, replace(rows, features=rows.features.assign(**unknown))
            )

        return learn

    learners = {name: without(features) for name, features in WITHHELD.items()}
    data = load_rows(job, recipe)
    evaluation = cross_validate(data, learners, recipe.judging.split(data, "walk_forward"))
    closes = read_series(job.find("sp500_daily.csv")).iloc[:, 0]
    start = closes.index.get_loc(evaluation.data.dates[0])
    falls = Falls(closes.to_numpy(), start=start, end=start + len(evaluation.data))
    [rule] = [rule for rule in Engine(Desk()).rules if rule.monitor == "market_stress"]
    for name in WITHHELD:
        found = falls.judge(alert_days(evaluation.models[name], rule.level, rule.clear_level))
        print(
            f"With {name}: on {found.time_on:.0%} of days; warned of {found.warned} of "
            f"{found.episodes} (chance {found.chance_warned:.1f}), {found.warned_early} early "
            f"(chance {found.chance_warned_early:.1f}); median lead {found.median_lead_days:.0f} "
            f"days; {found.false_alarms_a_year:.2f} false alarms a year"
        )
