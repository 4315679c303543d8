"""The default rules of the market models, and their learning, on series and years held out.

A replay would judge the shipped models on what they were fitted on, so this walks forward by the
``*_held_out`` recipes. Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.default_rules import Row
from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.metrics import bootstrap
from foreshock.models.alarms import alert_days
from foreshock.models.bnn.posterior import exceedance
from foreshock.models.bnn.updating import Reweighted
from foreshock.models.rolling import TRADING_DAYS
from foreshock.risks.market import training as neural
from foreshock.training import fuzzy_network as fuzzy
from foreshock.training.recipes import load_job

FORMULA = "random-walk barrier"
DATA = {
    "market_stress": "Six indices left out of training, 2008 to 2022",
    "market_crisis": "Six indices left out of training, 2008 to 2022",
    "instrument_stress": "197 shares, five indices and gold left out of training, from 2014",
}
NOT_WATCHED = ["IEF"]
"""The rule of ``instrument_stress`` leaves bonds alone."""


@cache
def walked_forward(monitor, folder):
    """The recipe, and each fold's model with the rows that test it."""
    job = load_job(f"{monitor}_held_out", [folder])
    method = neural if monitor == "market_crisis" else fuzzy
    recipe = job.recipe(method.Recipe)
    rows = method.load_rows(job, recipe)
    folds = recipe.judging.split(rows, "walk_forward").folds
    return recipe, [(method.fit(rows[fold.train], recipe), rows[fold.test]) for fold in folds]


def standing(rule, model, rows):
    """Above the rule's level where it would fire, and under its clear level where it would end."""
    if not rule.confidence:
        return fuzzy.forecast(model, rows)
    draws = model.posterior.probabilities(rows.features[model.names].to_numpy())
    fires = exceedance(draws, rule.level) >= rule.confidence
    clears = exceedance(draws, rule.clear_level) <= 0.5
    return np.select([fires, clears], [1.0, 0.0], (rule.level + rule.clear_level) / 2)


def alerts(table, column, fire, clear):
    """Whether the rule is on in each row, and whether it has just fired."""
    on = table.groupby("key")[column].transform(lambda own: alert_days(own, fire, clear) * 1.0) > 0
    return on, on & ~on.groupby(table.key).shift(fill_value=False)


@cache
def back_test(monitor, folder):
    """The rule, and its rows: where it and the formula were on, and where each fired."""
    [rule] = [rule for rule in Engine(Desk()).rules if rule.monitor == monitor]
    parts = [
        {"key": rows.keys, "year": rows.years, "fell": rows.outcomes}
        | {"model": standing(rule, model, rows), "formula": rows.baselines[FORMULA]}
        for model, rows in walked_forward(monitor, folder)[1]
    ]
    table = pd.concat(map(pd.DataFrame, parts), ignore_index=True).query("key not in @NOT_WATCHED")
    table["on"], table["fired"] = alerts(table, "model", rule.level, rule.clear_level)
    levels = table.formula.quantile(1 - table.on.mean() * np.linspace(0.2, 1, 33))
    ratio = rule.clear_level / rule.level
    rivals = (alerts(table, "formula", level, ratio * level) for level in levels)
    nearest = min(rivals, key=lambda rival: abs(rival[0].sum() - table.on.sum()))
    table["formula_on"], table["formula_fired"] = nearest
    # An alert at a random time on the same key is followed by a fall this often.
    table["chance"] = table.groupby("key").fell.transform("mean")
    return rule, table


def default_rule_rows(folder):
    for monitor, data in DATA.items():
        rule, table = back_test(monitor, folder)
        yield Row(
            rule=rule.name,
            forecasts=True,
            data=f"{data}, refitted every two years: {table.fired.sum()} alerts",
            pages=table.fired.mean() * TRADING_DAYS,
            hit=f"alerts followed by {walked_forward(monitor, folder)[0].task.describe()}",
            hit_rate=table.fell[table.fired].mean(),
            chance=table.chance[table.fired].mean(),
            baseline=table.fell[table.formula_fired].mean(),
            baseline_name="the barrier formula, on for as many days",
        )


def leads(table):
    """The hit rate less chance's and less the formula's, with intervals from resampled years."""

    def lead(weights):
        own, rivals = weights * table.fired.to_numpy(), weights * table.formula_fired.to_numpy()
        hit_rate = own @ table.fell / own.sum()
        chance, formula = own @ table.chance / own.sum(), rivals @ table.fell / rivals.sum()
        return hit_rate - chance, hit_rate - formula

    found = bootstrap(lead, table.year.to_numpy()).T
    return ["{:+.1%} ({:+.1%} to {:+.1%})".format(*each) for each in found]


def learning(folder):
    """Each fold's network is kept in service to the end, with and without reweighting."""
    _, folds = walked_forward("market_crisis", folder)
    errors, exhausted = [], 0
    for first, (model, _) in enumerate(folds):
        rows = Dataset.join([rows for _, rows in folds[first:]])
        values, months = rows.features[model.names].to_numpy(), rows.days // 30
        draws = Reweighted(model.posterior, model.fitting.row_weight)
        for month in range(months.min(), months.max() + 1):
            if (matured := rows.settled // 30 == month - 1).any():
                draws.learn(values[matured], rows.outcomes[matured])
            if (now := months == month).any():
                both = draws.current, model.posterior
                chances = (each.probabilities(values[now]).mean(axis=1) for each in both)
                losses = [np.square(each - rows.outcomes[now]).sum() for each in chances]
                errors.append([rows.years[now][0], *losses])
        exhausted += draws.exhausted
    years, learnt, frozen = np.array(errors).T
    saved, low, high = bootstrap(lambda times: 1 - times @ learnt / (times @ frozen), years)[:, 0]
    print(
        f"Reweighting saves {saved:+.2%} of the Brier score ({low:+.2%} to {high:+.2%}), and "
        f"exhausts the draws of {exhausted} of {len(folds)} models"
    )


def main():
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    for monitor, row in zip(DATA, default_rule_rows(Path(folder)), strict=True):
        _, table = back_test(monitor, Path(folder))
        over_chance, over_formula = leads(table)
        print(" | ".join(row.cells().values()))
        print(f"  On {table.on.mean():.0%} of days. Lead in hit rate over chance {over_chance},")
        print(f"  and over the formula's {table.formula_fired.sum()} alerts {over_formula}")
    learning(Path(folder))
