"""Each portfolio's own history: what it has made, and how its Value-at-Risk has held up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Flags, Floats, Ints
from foreshock.feeds.bars import NO_BAR, Days
from foreshock.feeds.cadence import TRADING_DAYS, bars_per_year
from foreshock.feeds.doubts import EXCURSION_DAYS
from foreshock.kernels import kernel
from foreshock.risks.portfolio.coverage import coverage
from foreshock.risks.portfolio.declarations import RECORD
from foreshock.risks.portfolio.performance import Performance, compound_return, performance
from foreshock.table import Column, Table

TRACK_DAYS = 250
FEWEST_DAYS = 20
"""Of returns before a ratio is given, and of forecasts before a coverage test is."""
FIGURES = len(RECORD)

_RETURN, _BENCHMARK, _RISK_FREE, _EXCEEDED = range(4)
_DAYS_IN_A_YEAR = 365.25
_FRESH = {
    "day": NO_BAR,
    "previous_day": NO_BAR,
    "first_day": NO_BAR,
    "peak_day": NO_BAR,
    "year": 0,
    "whole_years": -1,  # The first year is only partly lived, so it is not counted.
    "gross": 0.0,
    "profit": 0.0,
    "total_profit": 0.0,
    "growth": 1.0,  # Of one unit, up to the previous close.
    "peak": 1.0,
    "growth_by_new_year": 1.0,
    "sum_of_years": 0.0,
    "var": np.nan,
    "opening_var": np.nan,
    "base": 0.0,  # What the day's profit is a return on.
    "drift": 1.0,  # Gross exposure over that.
    "days_a_year": float(TRADING_DAYS),
}
_ACCOUNT = np.array(tuple(_FRESH.values()), [(name, type(one)) for name, one in _FRESH.items()])
_RECENT_DAYS = EXCURSION_DAYS + 5
"""The closed days whose accounts are kept, since a feed may yet take their prices back."""
_WIPED_OUT = 1e-12
"""What is left after a loss of 100% or more, so that later returns still compound."""


def new_record() -> Table:
    return Table(
        account=Column(_ACCOUNT),
        closed=Column(_ACCOUNT, (_RECENT_DAYS,)),
        track=Column(np.nan, (4, TRACK_DAYS)),
        traded_day=Column(NO_BAR),
        just_traded=Column(False),
        refused=Column(0),
        superseded=Column(0),
    )


def restore(record: Table, snapshot: Tree) -> None:
    record.restore(snapshot)
    if "closed" in snapshot["columns"]:
        return
    # Release 0.1.0 kept only the account, from which the open day can be carried on.
    account, yesterday = record["account"], record["closed"][:, -1]
    with np.errstate(all="ignore"):
        base = account["profit"] / record["track"][:, _RETURN, -1]
    account["base"] = np.where(np.isfinite(base) & (base > 0), base, account["gross"])
    yesterday["day"], yesterday["gross"] = account["previous_day"], account["base"]


def ratios(record: Table, row: int) -> Performance | None:
    """None until the portfolio has enough returns."""
    track = record["track"][row]
    if _known(track[_RETURN]) < FEWEST_DAYS:
        return None
    periods = record["account"]["days_a_year"][row]
    return performance(track[_RETURN], track[_BENCHMARK], track[_RISK_FREE], periods)


def booking(record: Table, rows: Ints, days: Ints) -> tuple[Ints, Flags, Floats]:
    """The day to which a profit at prices of these days is about to go; if it is new; its base."""
    account = record["account"][rows]
    opens = days > account["day"]
    bases = np.where(opens, account["gross"], account["base"])
    return np.maximum(days, account["day"]), opens, bases


def amend(record: Table, row: int, day: int, profit: float, change: float, grown: float) -> None:
    """Add to a day's profit, its return, and the gross exposure with which it opened.

    Of a day that is no longer recent, only the share in the total profit can be put right.
    """
    account, closed, track = (record[name][row] for name in ("account", "closed", "track"))
    account["total_profit"] += profit
    later = [*closed[np.searchsorted(closed["day"], day) :], account]
    if (back := -len(later)) < -_RECENT_DAYS or later[0]["day"] != day:
        return
    before, then = closed[back], later[0]
    if min(before["gross"], before["gross"] + grown) > 0:
        scale = 1 + grown / before["gross"]
        before["gross"] += grown
        then["base"] *= scale
        then["opening_var"] = _sound_forecast(then["opening_var"], before["opening_var"], grown)
        track[_RETURN, back], change = track[_RETURN, back] / scale, change / scale
    _add_profit(then, track[:, back], profit, change)
    for place in range(back, -1):
        _compound(later[place], track[_RETURN, place], later[place + 1])


def amend_closing(record: Table, rows: Ints, grown: Floats) -> None:
    """Add to the gross exposure with which the next day will open. Rows may repeat."""
    rows, places = np.unique(rows, return_inverse=True)
    for row, error in zip(rows, np.bincount(places, grown), strict=True):
        account = record["account"][row]
        account["gross"] += error
        account["var"] = _sound_forecast(account["var"], account["opening_var"], error)


@kernel
def _sound_forecast(var: float, earlier: float, error: float) -> float:
    """One made from a badly wrong value is no test of a day, so the one before stands in."""
    return earlier if abs(error) > earlier or np.isnan(var) else var


def enter(
    record: Table,
    rows: Ints,
    totals: NDArray[Any],
    var: Floats,
    var_tail: float,
    benchmark: tuple[Floats, Days],
    risk_free_percent: float,
) -> Floats:
    """Enter a step's profit for these portfolios, and return the figures of ``RECORD``.

    A day's return is its profit over the gross exposure with which it opened. A trade scales that
    base as it scales gross exposure, so buying and selling change no return.
    """
    years = totals["day"].astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64)
    risk_free = risk_free_percent / 100
    columns = record["account"], record["closed"], record["track"]
    return _enter(rows, columns, totals, years, var, var_tail, benchmark, risk_free)


@kernel
def _enter(
    rows: Ints,
    columns: Any,
    totals: NDArray[Any],
    years: Ints,
    var: Floats,
    var_tail: float,
    benchmark: tuple[Floats, Days],
    risk_free: float,
) -> Floats:
    figures = np.full((len(rows), FIGURES), np.nan)
    accounts, closed, tracks = columns
    for index, row in enumerate(rows):
        account, track, total = accounts[row], tracks[row], totals[row]
        if total.day > account.day:
            _open_day(account, closed[row], track, total.day, years[row])
        today, change = track[:, -1], total.profit / account.base if account.base else 0.0
        _add_profit(account, today, total.profit, change)
        if total.gross != total.carried:
            if total.carried and account.base:
                account.drift = total.carried / account.base
            account.base = total.gross / account.drift
        account.total_profit += total.profit
        account.gross, account.var = total.gross, var[index]
        today[_BENCHMARK] = _return_between(benchmark, account.previous_day, account.day)
        today[_RISK_FREE] = risk_free / account.days_a_year
        for column, figure in enumerate(_describe(account, track, var_tail)):
            figures[index, column] = figure
    return figures


@kernel
def _open_day(account: Any, closed: Any, track: Floats, day: int, year: int) -> None:
    for place in range(_RECENT_DAYS - 1):
        closed[place] = closed[place + 1]
    closed[-1] = account
    account.previous_day, account.day, account.year = account.day, day, year
    if account.first_day == NO_BAR:
        account.first_day = account.peak_day = day
    else:
        _compound(closed[-1], track[_RETURN, -1], account)
    account.profit, account.opening_var = 0.0, account.var if account.gross else np.nan
    account.base, account.drift = account.gross, 1.0
    account.days_a_year = bars_per_year(np.append(closed.day, day).astype(np.int32))
    for series in range(len(track)):
        for place in range(TRACK_DAYS - 1):
            track[series, place] = track[series, place + 1]
        track[series, -1] = np.nan
    if account.gross:
        track[_RETURN, -1] = 0.0


@kernel
def _compound(closed: Any, change: float, following: Any) -> None:
    """Carry a closed day's account, and its return, into the following day's."""
    growth = following.growth = closed.growth * _factor(change)
    following.peak = max(growth, closed.peak)
    following.peak_day = closed.day if growth >= closed.peak else closed.peak_day
    is_new_year = following.year > closed.year
    following.growth_by_new_year = growth if is_new_year else closed.growth_by_new_year
    following.whole_years = closed.whole_years + is_new_year
    following.sum_of_years = closed.sum_of_years
    if is_new_year and closed.whole_years >= 0:
        following.sum_of_years += growth / closed.growth_by_new_year - 1


@kernel
def _add_profit(account: Any, day: Floats, profit: float, change: float) -> None:
    account.profit += profit
    if change:
        day[_RETURN] = change if np.isnan(day[_RETURN]) else day[_RETURN] + change
    if not np.isnan(account.opening_var):
        day[_EXCEEDED] = -account.profit > account.opening_var


@kernel
def _describe(account: Any, track: Floats, tail: float) -> tuple[float, ...]:
    growth = account.growth * _factor(track[_RETURN, -1])
    enough = _known(track[_RETURN]) >= FEWEST_DAYS
    ratios = performance(track[_RETURN], track[_BENCHMARK], track[_RISK_FREE], account.days_a_year)
    tests = coverage(track[_EXCEEDED], tail)
    tested = tests.days >= FEWEST_DAYS
    return (
        account.profit,
        account.total_profit,
        track[_RETURN, -1],
        max(1 - growth / account.peak, 0.0),
        growth / account.growth_by_new_year - 1,
        account.sum_of_years / account.whole_years if account.whole_years > 0 else np.nan,
        compound_return(growth, (account.day - account.first_day) / _DAYS_IN_A_YEAR),
        ratios.volatility if enough else np.nan,
        ratios.beta if enough else np.nan,
        ratios.sharpe if enough else np.nan,
        ratios.sortino if enough else np.nan,
        ratios.treynor if enough else np.nan,
        track[_EXCEEDED, -1],
        tests.exceptions,
        tests.kupiec if tested else np.nan,
        tests.christoffersen if tested else np.nan,
        tests.zone if tested else np.nan,
    )


@kernel
def _return_between(bars: tuple[Floats, Days], from_day: int, to_day: int) -> float:
    """Unknown until there is a bar for ``to_day`` itself."""
    closes, days = bars
    start, end = np.searchsorted(days, from_day, side="right") - 1, np.searchsorted(days, to_day)
    if start < 0 or end == len(days) or days[end] != to_day or not closes[start] > 0:
        return np.nan
    return closes[end] / closes[start] - 1


@kernel
def _factor(change: float) -> float:
    return 1.0 if np.isnan(change) else max(1 + change, _WIPED_OUT)


@kernel
def _known(values: Floats) -> int:
    count = 0
    for place in range(len(values)):
        count += not np.isnan(values[place])
    return count
