"""How the volatility filter was chosen, on the S&P 500 before 2000, and how it has done since.

Needs ``markets/sp500_daily.csv`` in the folder that FORESHOCK_TEST_DATA names.
"""

import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

import foreshock
from foreshock.demo.markets import real_prices
from foreshock.desk import Desk
from foreshock.engine.discovery import monitor_types
from foreshock.risks.portfolio.coverage import coverage
from foreshock.risks.portfolio.value_at_risk import MEASURES, Model, measure

WINDOW, TAIL = 250, 0.01
METHODS = ("var", "historical_var", "parametric_var")
DEFAULT = Model.at(0.99, 0.975)


def read_closes(folder):
    path = Path(folder) / "markets" / "sp500_daily.csv"
    return pd.read_csv(path, index_col=0, parse_dates=True)["close"]


def judge(losses, var):
    """The coverage tests, and the quantile loss in basis points."""
    exceeded = losses > var
    tests = coverage(exceeded.astype(float), TAIL)._asdict()
    del tests["zone"]
    return tests | {
        "back_to_back": np.sum(exceeded[1:] & exceeded[:-1]),
        "quantile_loss": 1e4 * np.mean((exceeded - TAIL) * (losses - var)),
    }


def choose(closes):
    """Of the filters within 1% of the lowest quantile loss, the least clustered comes first."""
    returns = closes[:"1999"].pct_change().to_numpy()[1:].copy()
    windows, rows = sliding_window_view(returns[:-1], WINDOW, writeable=True), {}
    grid = itertools.product([0.7, 0.8, 0.85, 0.9, 0.94, 0.97], [0, 0.2, 0.4], [0.0, 0.5, 1.0])
    for persistence, pull, asymmetry in grid:
        latest = round((1 - persistence) * (1 - pull), 6)
        model = DEFAULT._replace(persistence=persistence, latest=latest, asymmetry=asymmetry)
        var = np.array([measure(window, 1.0, model)[0] for window in windows])
        rows[persistence, latest, asymmetry] = judge(-returns[WINDOW:], var)
    table = pd.DataFrame(rows).T.rename_axis(["persistence", "latest", "asymmetry"])
    close = table[table["quantile_loss"] <= 1.01 * table["quantile_loss"].min()]
    return close.sort_values(["back_to_back", "quantile_loss"])


def out_of_sample(closes):
    """One unit of the index, held on the engine with its default settings."""
    closes = closes["1998":"2025"]
    held = {"portfolio": ["index"], "symbol": "SP500", "time": closes.index[:1], "quantity": 1}
    others = {name: {"enabled": False} for name in monitor_types() if name != "portfolio"}
    scores = foreshock.replay(
        prices=closes.to_frame("SP500"), positions=pd.DataFrame(held), config=Desk(monitors=others)
    ).scores
    daily = scores.pivot_table("value", "time", "metric", aggfunc="last", observed=True)
    before, since = daily.shift(), pd.DatetimeIndex(daily.index).year >= 2000
    losses = (-daily["profit"] / before["value"]).to_numpy()[since]
    rows = {
        name: judge(losses, (before[name] / before["value"]).to_numpy()[since]) for name in METHODS
    }
    return pd.DataFrame(rows).T


def other_prices():
    """Twenty shares that had no part in any choice, each held alone from 2000."""
    rows = {}
    for name, closes in real_prices().drop(columns=["SP500", "WTI"]).dropna().items():
        returns = (
            closes.pct_change().to_numpy()[closes.index.searchsorted("2000") - WINDOW :].copy()
        )
        windows = sliding_window_view(returns[:-1], WINDOW, writeable=True)
        figures = np.array([measure(window, 1.0, DEFAULT) for window in windows])
        for method in METHODS:
            rows[method, name] = judge(-returns[WINDOW:], figures[:, MEASURES.index(method)])
    table = pd.DataFrame(rows).T
    return (table[["kupiec", "christoffersen"]] > 0.05).all(axis=1).groupby(level=0).sum()


def main():
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md.")
        return
    closes = read_closes(folder)
    print("The best filters of 54, 1929 to 1999:")
    print(choose(closes).head().round(3).to_string())
    print("\n99% Value-at-Risk, 2000 to 2025 (target: kupiec and christoffersen above 0.05):")
    print(out_of_sample(closes).round(4).to_string())
    print("\nOf twenty shares, 2000 to 2022, those that pass both tests:")
    print(other_prices().to_string())
