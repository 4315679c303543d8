"""From a banking-crisis recipe and its files to rows of features and outcomes.

The protocol is that of Bluwstein, Buckmann, Joseph, Kapadia and Şimşek (ECB Working Paper 2614).
"""

from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import pandas as pd

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.files import read_series
from foreshock.models.bnn.macro import (
    HORIZON_YEARS,
    LONG_RATE,
    SHORT_RATE,
    MacroFeature,
    lagged,
    year_ends,
)
from foreshock.risks.banking.outcomes import crisis_outcomes
from foreshock.risks.banking.training.panels import Panel, read_country_years
from foreshock.training.bnn.variational import NetworkRecipe
from foreshock.training.recipes import Job

_STARTS, _IN_CRISIS = "crisis starts", "in crisis"
_LEAST_DAYS_IN_A_YEAR = 200


class Yields(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A file of daily yields, whose means by year become one country's long and short rates."""

    file: str
    country: str
    long: str
    short: str


class Case(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One country-year to hold out, and the class-balanced network that first scored it."""

    country: str
    year: int
    features: list[str]
    network: NetworkRecipe


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    files: list[list[str]]
    """In a ``--data`` folder, each list finds the files that match the first pattern to match."""
    crisis_starts: list[str]
    """Columns that are 1 in the year in which a crisis starts."""
    crisis_years: list[str] = []
    """Columns that are 1 for as long as a crisis lasts."""
    series: dict[str, list[str]] = {}
    """The columns to take a series from, best first, if not the column of its own name."""
    returns_from_index: dict[str, str] = {}
    yields: Yields | None = None
    features: Annotated[dict[str, MacroFeature], msgspec.Meta(min_length=1, max_length=64)]
    complete: list[str] = []
    """A row that lacks one of these features is dropped. The others may be unknown."""
    inputs: list[str] | None = None
    """The features that the network reads: by default, all."""
    logits: dict[str, list[str]] = {}
    """Logistic regressions to compare with, and their features."""
    skip_years: list[tuple[int, int]] = []
    last_year: int | None = None
    """Pretend that the files end here."""
    protocol: Literal["forecasting", "cross_validation", "decades", "case"] = "forecasting"
    first_forecast_year: int
    case: Case | None = None
    network: NetworkRecipe = NetworkRecipe()

    def __post_init__(self) -> None:
        lists = [self.complete, self.inputs or [], *self.logits.values()]
        named = {name for names in lists for name in names}
        named |= set(self.case.features if self.case else ())
        if unknown := sorted(named - self.features.keys()):
            raise InputError(f"{unknown[0]!r} is not one of the recipe's features")

    def signs(self, features: list[str] | None = None) -> dict[str, int]:
        """The expected direction of these features, by default those that the network reads."""
        return {name: self.features[name].sign for name in features or self.inputs or self.features}

    def columns(self, features: list[str] | None = None) -> dict[str, list[str]]:
        """Each series that these features need, and the columns that may hold it."""
        needed = (name for each in features or self.features for name in self.features[each].needs)
        return {name: list(dict.fromkeys([name, *self.series.get(name, [])])) for name in needed}


def banking_rows(job: Job, recipe: Recipe) -> tuple[Dataset, list[str]]:
    """The rows, dated by their year's last day, and notes on what the files lack."""
    panel, notes = _panel(job, recipe)
    starts = _crisis_starts(panel)
    skipped = np.isin(panel.years, [y for a, b in recipe.skip_years for y in range(a, b + 1)])
    series = {name: np.where(skipped, np.nan, values) for name, values in panel.series.items()}
    features = {
        name: feature.as_seen(feature.at_home(series), panel.countries)
        for name, feature in recipe.features.items()
    }
    for name, values in features.items():
        if np.isnan(values).all():
            columns = "; ".join(" or ".join(each) for each in recipe.columns([name]).values())
            lack = f"the data cannot give the feature {name}, which needs the columns: {columns}"
            if name in recipe.complete:
                raise InputError(lack)
            notes.append(f"Left out: {lack}.")

    outcomes = crisis_outcomes(starts)
    usable = ~np.isnan(outcomes + starts) & ~skipped
    for name in recipe.complete:
        usable &= ~np.isnan(features[name])
    year, country = np.nonzero(usable.T)
    rows = Dataset(
        year_ends(panel.years[year]),
        year_ends(panel.years[year] + HORIZON_YEARS),
        np.array(panel.countries, object)[country],
        pd.DataFrame({name: values[country, year] for name, values in features.items()}),
        outcomes[country, year],
    )
    if not rows.outcomes.any():
        raise InputError(
            f"none of the {len(rows):,} usable country-years is followed by a crisis within "
            f"{HORIZON_YEARS} years, so there is nothing to learn from"
        )
    return rows, notes


def _panel(job: Job, recipe: Recipe) -> tuple[Panel, list[str]]:
    columns = recipe.columns() | {_STARTS: recipe.crisis_starts, _IN_CRISIS: recipe.crisis_years}
    columns |= {index: [index] for index in recipe.returns_from_index.values()}
    paths = _find(job, recipe)
    wanted = {name for each in columns.values() for name in each}
    table, notes = read_country_years(paths, wanted, job.reading)
    labels = [*recipe.crisis_starts, *recipe.crisis_years]
    dated = table.reindex(columns=[name.lower() for name in labels]).dropna(how="all")
    if dated.empty:
        files = ", ".join(path.name for path in paths)
        raise InputError(f"{files} has no crisis dates; add a column named {' or '.join(labels)}")
    odd = np.argwhere((dated.notna() & ~dated.isin([0, 1])).to_numpy())
    if len(odd):
        row, column = odd[0]
        (country, year), flag = dated.index[row], dated.to_numpy()[row, column]
        raise InputError(f"{labels[column]} of {country} {year} is {flag:g}; it must be 0 or 1")
    # Regions and income groups have no crisis dates, and must not count among "other countries".
    table = table[table.index.isin(dated.index.unique("country"), level="country")]
    if recipe.last_year is not None:
        table = table[table.index.get_level_values("year") <= recipe.last_year]
        if table.empty:
            raise InputError(f"the data starts after last_year, {recipe.last_year}")
    panel = Panel.of(table, columns)
    for name, index in recipe.returns_from_index.items():
        returns = MacroFeature(index, transform="growth", years=1).at_home(panel.series)
        _fill(panel.series.get(name), returns)
    if recipe.yields and recipe.yields.country in panel.countries:
        notes += _add_yields(job, recipe.yields, panel)
    return panel, notes


def _find(job: Job, recipe: Recipe) -> list[Path]:
    yields = recipe.yields.file if recipe.yields else None
    found = [path for path in job.data if path.is_file() and path.name != yields]
    folders = [path for path in job.data if path.is_dir()]
    files = [file for top in folders for depth in ("*", "*/*") for file in sorted(top.glob(depth))]
    for patterns in recipe.files:
        matches = (
            [file for file in files if fnmatch(file.name.lower(), each.lower()) and file.is_file()]
            for each in patterns
        )
        found += next(filter(None, matches), [])
    if not found:
        raise InputError(
            f"recipe {job.name} needs --data with its files, or a folder that holds "
            f"{' or '.join(recipe.files[0] if recipe.files else ['them'])} (see docs/data.md)"
        )
    return found


def _add_yields(job: Job, yields: Yields, panel: Panel) -> list[str]:
    try:
        path = job.find(yields.file)
    except InputError:
        return [f"{yields.file} is not among the data, so {yields.country} has no daily yields."]
    daily = read_series(path, job.reading, "rates")
    if missing := [name for name in (yields.long, yields.short) if name not in daily]:
        raise InputError(f"{path} has no column {missing[0]}; it has {', '.join(daily.columns)}")
    by_year = daily.groupby(pd.DatetimeIndex(daily.index).year)
    means = by_year.mean().where(by_year.count() >= _LEAST_DAYS_IN_A_YEAR).reindex(panel.years)
    row = panel.countries.index(yields.country)
    for name, column in ((LONG_RATE, yields.long), (SHORT_RATE, yields.short)):
        if name in panel.series:
            _fill(panel.series[name][row], means[column].to_numpy())
    return []


def _fill(gappy: Floats | None, values: Floats) -> None:
    if gappy is not None:
        np.copyto(gappy, values, where=np.isnan(gappy))


def _crisis_starts(panel: Panel) -> Floats:
    starts, lasting = panel.series[_STARTS], panel.series[_IN_CRISIS]
    return np.where(np.isnan(starts), lasting * (lagged(lasting, 1) != 1), starts)
