"""Tables of countries and years, in the layouts that their publishers use."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.files import ReadOptions, read_table

CRISIS_LIST = "listed_banking_crisis"
"""The series made from a list of crises with the columns iso, type and year."""

_COUNTRY_COLUMNS = ("iso", "iso3", "country code")
_CODE_COLUMNS = ("indicator code", "series code")
_YEAR_COLUMN = re.compile(r"(\d{4})(\.0| \[yr\d{4}\])?")
_YEARS = range(1800, 2200)
_MAX_COUNTRIES = 2000


@dataclass(frozen=True)
class Panel:
    """Series of shape (countries, consecutive years), NaN where there is no figure."""

    countries: list[str]
    years: Ints
    series: dict[str, Floats]

    @classmethod
    def of(cls, table: pd.DataFrame, columns: Mapping[str, Sequence[str]]) -> Self:
        """Each series is the first of its columns, with gaps filled from the later ones."""
        countries = sorted(table.index.unique("country"))
        if len(countries) > _MAX_COUNTRIES:
            raise InputError(f"the panel has more than the limit of {_MAX_COUNTRIES:,} countries")
        found = table.index.unique("year")
        years = np.arange(found.min(), found.max() + 1)
        grid = table.reindex(pd.MultiIndex.from_product([countries, years]))
        series = {}
        for name, choices in columns.items():
            values = np.full(len(grid), np.nan)
            for column in (choice.lower() for choice in choices if choice.lower() in grid):
                values = np.where(np.isnan(values), grid[column].to_numpy(np.float64), values)
            series[name] = values.reshape(len(countries), len(years))
        return cls(countries, years, series)


def read_country_years(
    paths: Sequence[Path], wanted: set[str], options: ReadOptions | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The wanted columns, in lower case, by country and year; and notes on gaps in the files.

    A file holds a row for each country and year (Macrohistory), or a row for each country and
    indicator with years as columns (World Bank), or a list of crises. Where files overlap, the
    first counts.
    """
    wanted = {name.lower() for name in wanted}
    tables, notes = [], []
    for path in paths:
        table = read_table(path, options).rename(columns=lambda name: str(name).strip().lower())
        country = next((name for name in _COUNTRY_COLUMNS if name in table), None)
        code = next((name for name in _CODE_COLUMNS if name in table), None)
        if country is None or (code is None and "year" not in table):
            raise InputError(
                f"{path} needs the columns iso and year, or the World Bank's Country Code and "
                f"Indicator Code; it has {', '.join(table.columns[:12])}"
            )
        table = table.assign(country=table[country].astype("str").str.strip())
        if code is not None:
            tables.append(_from_years_as_columns(table, code, wanted, path))
        elif "type" in table:
            tables.append(_from_crisis_list(_with_years(table, path)))
        else:
            tables.append(_from_rows(_with_years(table, path), wanted, path))
            notes += _gaps(tables[-1], path)
    return pd.concat(tables).groupby(["country", "year"]).first(), notes


def _with_years(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    if table.empty:
        raise InputError(f"{path} has no rows")
    years = pd.to_numeric(table["year"], errors="coerce")
    bad = np.flatnonzero(~years.isin(_YEARS) | table["country"].isna())
    if len(bad):
        country, year = table[["country", "year"]].iloc[bad[0]]
        raise InputError(
            f"{path}, data row {bad[0] + 1}: expected a country code and a year from "
            f"{_YEARS[0]} to {_YEARS[-1]}, found {country} and {year}"
        )
    return table.assign(year=years.astype(np.int64))


def _from_rows(table: pd.DataFrame, wanted: set[str], path: Path) -> pd.DataFrame:
    table = table.set_index(["country", "year"])
    if table.index.has_duplicates:
        country, year = table.index[table.index.duplicated()][0]
        raise InputError(f"{path} repeats {country} {year}; keep one row for each country and year")
    return _numbers(table[[name for name in table.columns if name in wanted]], path)


def _from_years_as_columns(
    table: pd.DataFrame, code: str, wanted: set[str], path: Path
) -> pd.DataFrame:
    matches = filter(None, map(_YEAR_COLUMN.fullmatch, table.columns))
    years = {match[0]: int(match[1]) for match in matches if int(match[1]) in _YEARS}
    if not years:
        raise InputError(f"{path} has an indicator code but no column named by a year")
    table = table.assign(series=table[code].astype("str").str.lower())
    table = table[table["series"].isin(wanted)].set_index(["country", "series"])
    if table.index.has_duplicates:
        country, series = table.index[table.index.duplicated()][0]
        raise InputError(f"{path} repeats {series.upper()} for {country}; keep one row of them")
    by_year = table[list(years)].rename(columns=years).rename_axis(columns="year")
    return _numbers(pd.DataFrame(by_year.stack().unstack("series")), path)


def _from_crisis_list(table: pd.DataFrame) -> pd.DataFrame:
    """A listed country had no banking crisis in the list's other years."""
    years = range(table["year"].min(), table["year"].max() + 1)
    covered = pd.MultiIndex.from_product([table["country"].unique(), years])
    banking = table[table["type"].astype("str").str.lower() == "banking"]
    starts = covered.isin(pd.MultiIndex.from_frame(banking[["country", "year"]]))
    return pd.DataFrame({CRISIS_LIST: starts * 1.0}, covered.set_names(["country", "year"]))


def _numbers(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(np.float64)
    bad = np.argwhere((table.notna() & ~np.isfinite(numbers)).to_numpy())
    if len(bad):
        row, column = bad[0]
        country, year = table.index[row]
        raise InputError(
            f"{path}: {table.columns[column]} of {country} {year} is "
            f"{str(table.iat[row, column])[:40]!r}, which is not a number"
        )
    return numbers


def _gaps(table: pd.DataFrame, path: Path) -> list[str]:
    rows = table.index.to_frame(index=False).sort_values(["country", "year"])
    rows["next"] = rows.groupby("country")["year"].shift(-1)
    gaps = rows[rows["next"] > rows["year"] + 1]
    if gaps.empty:
        return []
    country, year, following = gaps.iloc[0]
    return [
        f"{path.name} has {len(gaps)} gap(s) in its years, the first for {country} between {year} "
        f"and {following:.0f}. Features and outcomes that need a missing year are unknown."
    ]
