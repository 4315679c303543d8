"""Each portfolio's own history: what it has made, and how its Value-at-Risk has held up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Floats, Ints
from foreshock.feeds.bars import NO_BAR, Days
from foreshock.feeds.cadence import bars_per_year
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
}
_ACCOUNT = np.dtype([(name, type(value)) for name, value in _FRESH.items()])
_BASIS = np.dtype([("base", "f8"), ("drift", "f8"), ("last_year", "f8")])
"""What today's profit is a return on; gross exposure over that; the last year's growth."""
_RECENT = np.dtype([*((n, "f8") for n in ("profit", "gross", "var", "peak")), ("peak_day", "i8")])
"""What it takes to amend a day: its profit, and its opening gross exposure, forecast and peak."""
_RECENT_DAYS = 29
_WIPED_OUT = 1e-12
"""What is left after a loss of 100% or more, so that later returns still compound."""


def new_record() -> Table:
    return Table(
        account=Column(np.array(tuple(_FRESH.values()), _ACCOUNT)),
        track=Column(np.nan, (4, TRACK_DAYS)),
        traded_day=Column(NO_BAR),
        just_traded=Column(False),
        refused=Column(0),
        superseded=Column(0),
        basis=Column(np.array((0.0, 1.0, 1.0), _BASIS)),
        days=Column(np.int32(NO_BAR), (_RECENT_DAYS,)),
        recent=Column(np.array((0.0, 0.0, np.nan, 1.0, NO_BAR), _RECENT), (_RECENT_DAYS,)),
    )


def restore(record: Table, snapshot: Tree) -> None:
    record.restore(snapshot)
    if "basis" in snapshot["columns"]:
        return
    # Release 0.1.0 kept only the account, from which the open day can be carried on.
    account, today = record["account"], record["recent"][:, -1]
    with np.errstate(all="ignore"):
        base = account["profit"] / record["track"][:, _RETURN, -1]
    record["basis"]["base"] = np.where(np.isfinite(base) & (base > 0), base, account["gross"])
    record["days"][:, -2], record["days"][:, -1] = account["previous_day"], account["day"]
    today["var"], today["peak"] = account["opening_var"], account["peak"]
    today["peak_day"], today["gross"] = account["peak_day"], record["basis"]["base"]


def ratios(record: Table, row: int) -> Performance | None:
    """None until the portfolio has enough returns."""
    track = record["track"][row]
    if _known(track[_RETURN]) < FEWEST_DAYS:
        return None
    periods = bars_per_year(record["days"][row])
    return performance(track[_RETURN], track[_BENCHMARK], track[_RISK_FREE], periods)


def booking(record: Table, rows: Ints, days: Ints) -> tuple[Ints, Floats]:
    """The day to which a profit at prices of these days is about to go, and its base."""
    account = record["account"][rows]
    bases = np.where(days > account["day"], account["gross"], record["basis"]["base"][rows])
    return np.maximum(days, account["day"]), bases


def remembers(record: Table, row: int, day: int) -> bool:
    """Whether a day is recent enough to be amended."""
    return day in record["days"][row]


def amend(record: Table, row: int, day: int, profit: float, change: float) -> None:
    """Add to a recent day's profit and return."""
    year = int(np.datetime64(day, "D").astype("datetime64[Y]").astype(np.int64))
    _amend(row, _columns(record), _place(record, row, day), year, profit, change)


def amend_opening(record: Table, row: int, day: int, grown: float) -> None:
    """Add to the gross exposure with which a recent day opened."""
    back, recent = _place(record, row, day), record["recent"][row]
    gross, var = float(recent["gross"][back]), recent["var"]
    if not (grown or np.isnan(var[back])) or not min(gross, gross + grown) > 0:
        return
    recent["gross"][back] += grown
    if back > -_RECENT_DAYS:
        var[back] = _sound_forecast(var[back], var[back - 1], grown)
    if back == -1:
        record["basis"]["base"][row] *= 1 + grown / gross
        record["account"]["opening_var"][row] = var[-1]
    change = float(np.nan_to_num(record["track"][row, _RETURN, back])) * -grown / (gross + grown)
    amend(record, row, day, 0.0, change)


def amend_closing(record: Table, rows: Ints, grown: Floats) -> None:
    """Add to the gross exposure with which the next day will open. Rows may repeat."""
    account, grown = record["account"], np.bincount(rows, grown, len(record))
    account["gross"] += grown
    account["var"][rows] = _sound_forecast(account["var"], account["opening_var"], grown)[rows]


def _sound_forecast(var: Floats, earlier: Floats, error: Floats | float) -> Floats:
    """One made from a badly wrong value is no test of a day, so the one before stands in."""
    return np.where((np.abs(error) > earlier) | np.isnan(var), earlier, var)


def _place(record: Table, row: int, day: int) -> int:
    """Of a recent day, where the open one's is -1."""
    return int(np.searchsorted(record["days"][row], day)) - _RECENT_DAYS


def _columns(record: Table) -> Any:
    return tuple(record[name] for name in ("account", "basis", "track", "days", "recent"))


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
    return _enter(rows, _columns(record), totals, years, var, var_tail, benchmark, risk_free)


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
    accounts, bases, tracks, days, recent = columns
    for index, row in enumerate(rows):
        account, basis, track, total = accounts[row], bases[row], tracks[row], totals[row]
        if total.day > account.day:
            _open_day(account, basis, track, days[row], recent[row], total.day, years[row])
        today, periods = track[:, -1], bars_per_year(days[row])
        if total.profit and basis.base:
            _add_return(today, total.profit / basis.base)
        if total.gross != total.carried:
            if total.carried and basis.base:
                basis.drift = total.carried / basis.base
            basis.base = total.gross / basis.drift
        account.profit += total.profit
        account.total_profit += total.profit
        account.gross, account.var = total.gross, var[index]
        today[_BENCHMARK] = _return_between(benchmark, account.previous_day, account.day)
        today[_RISK_FREE] = risk_free / periods
        if not np.isnan(account.opening_var):
            today[_EXCEEDED] = -account.profit > account.opening_var
        for column, figure in enumerate(_describe(account, track, var_tail, periods)):
            figures[index, column] = figure
    return figures


@kernel
def _open_day(
    account: Any, basis: Any, track: Floats, days: Days, recent: Any, day: int, year: int
) -> None:
    account.growth *= _factor(track[_RETURN, -1])
    if account.first_day == NO_BAR:
        account.first_day, account.peak_day, account.year = day, day, year
    elif account.growth >= account.peak:
        account.peak, account.peak_day = account.growth, account.day
    if year > account.year:
        basis.last_year = account.growth / account.growth_by_new_year
        if account.whole_years >= 0:
            account.sum_of_years += basis.last_year - 1
        account.whole_years += 1
        account.year, account.growth_by_new_year = year, account.growth
    recent[-1].profit = account.profit
    account.previous_day, account.day = account.day, day
    account.profit, account.opening_var = 0.0, account.var if account.gross else np.nan
    basis.base, basis.drift = account.gross, 1.0
    for series in range(len(track)):
        for place in range(TRACK_DAYS - 1):
            track[series, place] = track[series, place + 1]
        track[series, -1] = np.nan
    for place in range(_RECENT_DAYS - 1):
        days[place], recent[place] = days[place + 1], recent[place + 1]
    today = recent[-1]
    days[-1], today.var, today.gross = day, account.opening_var, account.gross
    today.peak, today.peak_day = account.peak, account.peak_day
    if account.gross:
        track[_RETURN, -1] = 0.0


@kernel
def _amend(row: int, columns: Any, back: int, year: int, profit: float, change: float) -> None:
    """``back`` is -1 for the open day."""
    account, basis, track = columns[0][row], columns[1][row], columns[2][row]
    days, recent = columns[3][row], columns[4][row]
    before = _factor(track[_RETURN, back])
    _add_return(track[:, back], change)
    account.total_profit += profit
    then, ratio = recent[back], _factor(track[_RETURN, back]) / before
    then.profit = (account.profit if back == -1 else then.profit) + profit
    if not np.isnan(then.var):
        track[_EXCEEDED, back] = -then.profit > then.var
    if back == -1:
        account.profit = then.profit
        return
    if year < account.year:
        account.growth_by_new_year *= ratio
        if account.whole_years > 0:
            account.sum_of_years += basis.last_year * (ratio - 1)
        basis.last_year *= ratio
    account.growth *= ratio
    growth, account.peak, account.peak_day = account.growth, then.peak, then.peak_day
    for place in range(back, -1):
        growth /= _factor(track[_RETURN, place])
    for place in range(back, -1):
        growth *= _factor(track[_RETURN, place])
        if growth >= account.peak:
            account.peak, account.peak_day = growth, days[place]
        recent[place + 1].peak, recent[place + 1].peak_day = account.peak, account.peak_day


@kernel
def _add_return(day: Floats, change: float) -> None:
    day[_RETURN] = change if np.isnan(day[_RETURN]) else day[_RETURN] + change


@kernel
def _describe(account: Any, track: Floats, tail: float, periods: float) -> tuple[float, ...]:
    growth = account.growth * _factor(track[_RETURN, -1])
    enough = _known(track[_RETURN]) >= FEWEST_DAYS
    ratios = performance(track[_RETURN], track[_BENCHMARK], track[_RISK_FREE], periods)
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
