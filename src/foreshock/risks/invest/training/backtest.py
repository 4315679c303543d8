"""INVEST's signals from the engine, and what a portfolio that followed them would have made."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.engine.framing import frames
from foreshock.feeds.events import Events, Indicator, Ticks
from foreshock.feeds.settings import SeriesSettings
from foreshock.risks.portfolio.performance import compound_return, performance
from foreshock.sections import Duration
from foreshock.times import DAY, end_of_day

MONTHS_IN_A_YEAR = 12


def signals(
    figures: pd.DataFrame, dates: pd.DatetimeIndex, settings: Mapping[str, Any]
) -> pd.DataFrame:
    """The ``invest`` monitor's scores at the close of each date, indexed by date and share.

    ``figures`` has the columns of ``indicators``; its series ``price`` is the price feed.
    """
    monitors: dict[str, Any] = {name: {"enabled": False} for name in monitor_types()}
    # A month's move can be large, and there is no second tick to confirm it.
    trusting = {"*": SeriesSettings(max_jump=np.inf)}
    desk = Desk(step=Duration(DAY), prices=trusting, monitors=monitors | {"invest": dict(settings)})
    engine = Engine(desk)
    wanted = dict(zip(_closing_times(dates), dates, strict=True))
    found = {}
    for frame in frames(_events(figures[figures["time"] <= dates[-1]]), desk):
        engine.step(frame)
        if frame.time in wanted:
            scores = engine.view.scores["invest"].latest(frame.time)
            found[wanted[frame.time]] = pd.DataFrame(scores.values, scores.keys, scores.metrics)
    return pd.concat(found, names=["time", "key"])


def hold(prices: pd.DataFrame, picks: pd.DataFrame, months: int, cost: float) -> pd.Series:
    """Monthly returns from buying each row's picks in equal amounts and keeping them so long.

    With no picks the money lies idle and earns nothing. ``cost`` is paid on all that is bought or
    sold. A share whose prices end is sold at its last one.
    """
    returns, known, held = [], prices.ffill(), pd.Series(0.0, prices.columns)
    for date in picks.index:
        chosen = picks.loc[date].reindex(prices.columns, fill_value=False)
        path = known.loc[date:].iloc[: months + 1]
        bought = chosen & prices.loc[date].notna()
        weights = bought / max(bought.sum(), 1)
        values = (path / path.iloc[0] * weights).fillna(0)
        worth = values.sum(axis=1) + 1 - weights.sum()
        growth = (worth / worth.shift()).iloc[1:]
        growth.iloc[0] *= 1 - cost * (weights - held).abs().sum()
        held = values.iloc[-1] / worth.iloc[-1]
        if path.index[-1] not in picks.index:
            growth.iloc[-1] *= 1 - cost * held.sum()
            held = held * 0
        returns.append(growth - 1)
    return pd.concat(returns)


def annual_returns(returns: pd.Series, dates: pd.DatetimeIndex) -> pd.Series:
    """The return of each holding period, named by the year in which its first month falls."""
    years = (dates + pd.offsets.MonthEnd(1)).year[dates.searchsorted(returns.index) - 1]
    return (1 + returns).groupby(years).prod() - 1


def summarise(
    returns: pd.Series, index: pd.Series, risk_free: pd.Series, dates: pd.DatetimeIndex, months: int
) -> dict[str, float]:
    """The study's measures, on their sound definitions. Only the months held count."""
    own, market, safe = (
        np.array(one.reindex(returns.index), np.float64) for one in (returns, index, risk_free)
    )
    ratios = performance(own, market, safe, float(months))
    return {
        "compound": compound_return(float(np.prod(1 + own)), len(returns) / months),
        "average": annual_returns(returns, dates).mean(),
        "beta": ratios.beta,
        "Sharpe": ratios.sharpe,
        "Treynor": ratios.treynor,
    }


def _closing_times(dates: pd.DatetimeIndex | pd.Series) -> list[int]:
    return [end_of_day(day) for day in dates.to_numpy("datetime64[D]").astype(np.int64).tolist()]


def _events(figures: pd.DataFrame) -> Events:
    fields = (figures[name].tolist() for name in ("entity", "series", "period"))
    times, values = _closing_times(figures["time"]), figures["value"].tolist()
    records = list(map(Indicator, *fields, times, values, strict=True))
    prices = [(one.entity, one.time, one.value, True) for one in records if one.series == "price"]
    indicators = [one for one in records if one.series != "price"]
    return Events({"prices": Ticks.of(prices)}, {"indicators": indicators})
