"""The study's files, turned into events that are each dated when they could have been known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.evaluation.columns import find_column
from foreshock.files import ReadOptions, read_table

MARKET = "MARKET"
_YEARLY = {"EPS": "eps", "ROE": "roe", "Debt/Equity": "debt_equity", "ShareholdersEquity": "equity"}
_RATES = {
    "RiskFreeRateOfReturn": "risk_free",
    "MarketRateOfReturn": "market_return",
    "InflationRate": "inflation",
}
_NUMBERS = ["Price", "ShareBeta", "PEMarket", "PESector", *_YEARLY, *_RATES]


@dataclass(frozen=True)
class Study:
    """``rows`` has one for each share and month; the tables are by month end."""

    rows: pd.DataFrame
    prices: pd.DataFrame
    indices: pd.DataFrame
    sectors: dict[str, list[str]]

    @property
    def risk_free(self) -> pd.Series:
        """A monthly fraction. A missing month takes the one before."""
        return self.rows.groupby("Date")["RiskFreeRateOfReturn"].last().ffill() / 100 / 12

    def indicators(self, delay_days: int) -> pd.DataFrame:
        """A year's accounts and rates appear ``delay_days`` after it ends.

        An industry's debt ratio is the median of its shares that have equity.
        """
        monthly = self.rows.assign(Market=MARKET, period=self.rows["Date"].dt.strftime("%Y-%m"))
        yearly = monthly.assign(
            period=monthly["Date"].dt.strftime("%Y"),
            Date=monthly["Date"] + pd.offsets.YearEnd(0) + pd.Timedelta(days=delay_days),
        )
        accounts = yearly.drop_duplicates(["Name", "period"], keep="last")
        solvent = accounts[accounts["ShareholdersEquity"] > 0]
        parts = [
            _figures(monthly, "Name", {"ShareBeta": "beta"}),
            _figures(monthly, "Sector", {"PESector": "pe"}),
            _figures(monthly, "Market", {"PEMarket": "pe"}),
            _figures(accounts, "Name", _YEARLY),
            _figures(accounts, "Market", _RATES),
            _figures(solvent, "Sector", {"Debt/Equity": "debt_equity"}),
        ]
        return pd.concat(parts, ignore_index=True)

    def date_daily_closes(self, path: Path, options: ReadOptions) -> pd.DataFrame:
        """The study's daily file has no dates, so each month's end is found by its closes.

        The days between get dates that keep them in order and in their month.
        """
        daily = _read(path, options, self.prices.columns.tolist(), [])[self.prices.columns]
        closes, monthly = daily.to_numpy(), self.prices.to_numpy()
        matches = np.array([(closes == month).sum(axis=1) for month in monthly])
        ends = matches.argmax(axis=1)
        lengths = np.diff(ends, prepend=-1)
        unsound = (
            (matches.max(axis=1) < self.prices.count(axis=1) / 2) | (lengths < 1) | (lengths > 28)
        )
        if unsound.any():
            month = self.prices.index[int(np.argmax(unsound))]
            raise InputError(f"{path}: no row, in date order, holds the closes of {month:%B %Y}")
        days_left = ends.repeat(lengths) - np.arange(ends[-1] + 1)
        dates = self.prices.index.repeat(lengths) - pd.to_timedelta(days_left, unit="D")
        return daily.iloc[: len(dates)].set_axis(dates)


def load_study(fundamentals: Path, indices: Path, options: ReadOptions) -> Study:
    rows = _by_month(fundamentals, options, _NUMBERS, ["Name", "Sector"])
    levels = _by_month(indices, options, ["Close"], ["Index"])
    sectors = rows.groupby("Name")["Sector"].last()
    if lacking := sorted(set(rows["Sector"]) - set(levels["Index"])):
        raise InputError(f"{indices} has no index for the sector {lacking[0]}")
    prices = rows.pivot(index="Date", columns="Name", values="Price").asfreq("ME")
    return Study(
        rows,
        prices.where(prices > 0),
        levels.pivot(index="Date", columns="Index", values="Close").reindex(prices.index),
        {str(sector): list(names.index) for sector, names in sectors.groupby(sectors)},
    )


def add_noise(figures: pd.DataFrame, share: float, random: np.random.Generator) -> pd.DataFrame:
    """Move this share of the figures by their own series' standard deviation, each its own way.

    Prices move in logs, so that they stay positive. A zero stands for a missing value, and stays.
    """
    is_price = figures["series"] == "price"
    values = figures["value"].mask(is_price, np.log(figures["value"].where(is_price)))
    spread = values.groupby([figures["entity"], figures["series"]]).transform("std").fillna(0)
    moves = spread * random.choice([-1, 0, 1], len(figures), p=[share / 2, 1 - share, share / 2])
    noisy = (figures["value"] + moves).mask(is_price, figures["value"] * np.exp(moves * is_price))
    return figures.assign(value=noisy.where(figures["value"] != 0, 0.0))


def _figures(rows: pd.DataFrame, entity: str, series: dict[str, str]) -> pd.DataFrame:
    table = rows.groupby([entity, "period", "Date"])[list(series)].median().rename(columns=series)
    table = table.rename_axis(["entity", "period", "time"]).reset_index()
    return table.melt(["entity", "period", "time"], var_name="series").dropna()


def _read(path: Path, options: ReadOptions, numbers: list[str], others: list[str]) -> pd.DataFrame:
    table = read_table(path, options, numbers=numbers)
    found = {name: find_column(table, name) for name in (*others, *numbers)}
    if lacking := [name for name, column in found.items() if column is None]:
        raise InputError(f"{path} lacks the columns {', '.join(lacking)}")
    return table.rename(columns={column: name for name, column in found.items()})


def _by_month(
    path: Path, options: ReadOptions, numbers: list[str], names: list[str]
) -> pd.DataFrame:
    table = _read(path, options, numbers, ["Date", *names])
    for name in ("Date", *names):
        if (is_empty := table[name].isna()).any():
            raise InputError(f"{path}: row {is_empty.argmax() + 1} of the data has no {name}")
    if table["Date"].dtype.kind != "M":
        raise InputError(f"{path}: Date must hold only dates, such as 2024-03-31")
    month_ends = table["Date"].dt.tz_localize(None).dt.normalize() + pd.offsets.MonthEnd(0)
    table = table.astype(dict.fromkeys(names, str)).assign(Date=month_ends).drop_duplicates()
    if (repeats := table.duplicated(["Date", names[0]])).any():
        repeat = table[repeats].iloc[0]
        raise InputError(f"{path} has two rows for {repeat[names[0]]} in {repeat['Date']:%B %Y}")
    return table.sort_values("Date", kind="stable")
