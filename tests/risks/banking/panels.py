"""Simulated panels in the publishers' layouts. A crisis tends to follow a credit boom."""

import numpy as np
import pandas as pd

from foreshock.risks.banking.training.dataset import Recipe, banking_rows
from foreshock.training.recipes import load_job

COUNTRIES = ["AAA", "BBB", "CCC", "DDD", "GBR", "USA"]
JST_COLUMNS = [
    "ltrate",
    "stir",
    "gdp",
    "cpi",
    "eq_tr",
    "rconsbarro",
    "money",
    "debtgdp",
    "iy",
    "ca",
]
CODES = {
    "credit_gdp": "FS.AST.PRVT.GD.ZS",
    "gdp_growth": "NY.GDP.MKTP.KD.ZG",
    "inflation": "FP.CPI.TOTL.ZG",
}


def simulated(credit, crisis, others):
    random, years, parts = np.random.default_rng(0), np.arange(1960, 2013), []
    for place, country in enumerate(COUNTRIES):
        starts = (years - 2007 + 4 - place) % 13 == 0
        boom = 0.6 * (np.roll(starts, -1) | np.roll(starts, -2))
        columns = {name: random.uniform(4, 5, len(years)).round(3) for name in others}
        columns[credit] = (2 + boom + random.normal(0, 0.1, len(years))).round(3)
        parts.append(pd.DataFrame({"year": years, "iso": country, **columns, crisis: starts * 1}))
    return pd.concat(parts, ignore_index=True)


def macrohistory():
    return simulated("tloans", "crisisJST", JST_COLUMNS)


def world_bank():
    return simulated("credit_gdp", "banking_crisis_start", ["gdp_growth", "inflation"])


def download(table, column, code):
    """A World Bank file: title lines, years as columns, a trailing comma, and a region's row."""
    wide = table.pivot(index="iso", columns="year", values=column)
    if code != "GFDD.OI.19":
        wide.loc["WLD"] = np.arange(wide.shape[1])
    rows = [["Country Name", "Country Code", "Indicator Name", "Indicator Code", *wide.columns]]
    rows += [[f"{iso}, Rep.", iso, column, code, *values] for iso, values in wide.iterrows()]
    titles = '\ufeff"Data Source","World Development Indicators",\n\n'
    titles += '"Last Updated Date","2025-07-01",\n\n'
    return titles + "".join("".join(f'"{cell}",' for cell in row) + "\n" for row in rows)


def rows_of(recipe, *data):
    job = load_job(recipe, data)
    rows, notes = banking_rows(job, job.recipe(Recipe))
    table = rows.features.assign(outcome=rows.outcomes)
    return table.set_index([rows.keys, rows.years]).sort_index(), notes
