"""The default rule of ``banking_crisis``, and its learning, on the World Bank panel from 1990.

A replay would judge the shipped model on years that it was fitted on, so this refits it each year.
Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.default_rules import Row
from foreshock.evaluation.metrics import bootstrap
from foreshock.models.bnn.macro import HORIZON_YEARS
from foreshock.models.bnn.posterior import exceedance
from foreshock.models.rule_state import transition
from foreshock.risks.banking import BankingCrisis
from foreshock.risks.banking.training.dataset import Recipe, banking_rows
from foreshock.sections import DeskPath
from foreshock.times import NEVER
from foreshock.training.bnn.fitted import Fitted
from foreshock.training.recipes import load_job


@cache
def yearly_monitors(folder):
    """The panel, and for each year of forecasts a monitor whose model knows only the past."""
    job = load_job("crisis_world_bank", [folder])
    recipe, monitors = job.recipe(Recipe), {}
    rows, _ = banking_rows(job, recipe)
    shipped = BankingCrisis(BankingCrisis.Settings()).model
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "past.bnn")
        for year in range(recipe.first_forecast_year, rows.years.max() + 1):
            past = rows[np.flatnonzero(rows.years <= year - HORIZON_YEARS)]
            fitted = Fitted.to(past, recipe.signs(), recipe.network)
            replace(shipped, fitting=fitted.fitting, posterior=fitted.posterior).save(path)
            monitors[year] = BankingCrisis(BankingCrisis.Settings(model=DeskPath(path)))
    return rows.features.assign(key=rows.keys, year=rows.years, crisis=rows.outcomes), monitors


def pages(table, past_level, cleared):
    """The rows, which are in order of year, at which a country's alert starts to fire."""
    firing, found = set(), []
    for place, (key, fires, clears) in enumerate(zip(table.key, past_level, cleared, strict=True)):
        if transition(key in firing, NEVER, place, fires, clears, 0)[0]:
            firing ^= {key}
            found += [place] if key in firing else []
    return table.iloc[found]


def default_rule_rows(folder):
    table, monitors = yearly_monitors(folder)
    table, fires, clears = table[table.year.isin(monitors)], [], []
    for year, now in table.groupby("year"):
        monitor = monitors[year]
        [rule] = monitor.rules
        draws = monitor.model.posterior.probabilities(now[monitor.features].to_numpy())
        fires += list(exceedance(draws, rule.level) >= rule.confidence)
        clears += list(exceedance(draws, rule.clear_level) <= 0.5)
    sent = pages(table, fires, clears)
    levels = table.credit.quantile(np.linspace(0.8, 1, 400))
    booms = (pages(table, table.credit > level, table.credit <= 0.8 * level) for level in levels)
    plain = min(booms, key=lambda some: abs(len(some) - len(sent)))
    yield Row(
        rule=rule.name,
        forecasts=True,
        data=f"World Bank panel, {min(monitors)} to {max(monitors)}, refitted yearly, less the "
        f"five years from each crisis: {len(sent)} alerts",
        pages=len(sent) / len(table),
        unit="country-year",
        hit="alerts with a crisis in one or two years",
        hit_rate=sent.crisis.mean(),
        chance=table.crisis.mean(),
        baseline=plain.crisis.mean(),
        baseline_name="as many alerts on the two-year rise in credit over GDP",
    )


def learning(folder):
    """Each year's model is kept in service to the panel's end, with and without reweighting."""
    table, monitors = yearly_monitors(folder)
    errors = []
    for first, monitor in monitors.items():
        for year in range(first + 1, max(monitors) + 1):
            matured, now = table[table.year == year - HORIZON_YEARS], table[table.year == year]
            monitor.draws.learn(matured[monitor.features].to_numpy(), matured.crisis.to_numpy())
            chances = (
                posterior.probabilities(now[monitor.features].to_numpy()).mean(axis=1)
                for posterior in (monitor.draws.current, monitor.model.posterior)
            )
            errors.append([year, *(np.square(each - now.crisis).sum() for each in chances)])
    years, learnt, frozen = pd.DataFrame(errors).to_numpy().T
    saved, low, high = bootstrap(lambda times: 1 - times @ learnt / (times @ frozen), years)[:, 0]
    exhausted = sum(monitor.draws.exhausted for monitor in monitors.values())
    print(
        f"Reweighting saves {saved:+.2%} of the Brier score ({low:+.2%} to {high:+.2%}), and "
        f"exhausts the draws of {exhausted} of {len(monitors)} models"
    )


def main():
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    print(*default_rule_rows(Path(folder)))
    learning(Path(folder))
