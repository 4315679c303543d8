"""Simulated markets, and a desk that runs one monitor over them."""

import numpy as np
import pandas as pd

from tests.desks import start


def weekdays(count):
    return pd.bdate_range("2020-01-06", periods=count)


def calm(count=400, seed=0):
    """Prices and rates of all six markets."""
    random, days = np.random.default_rng(seed), weekdays(count)

    def walk(sigma):
        return random.normal(0, sigma, count).cumsum()

    prices = {
        "SP500": 4000 * np.exp(walk(0.006) + 0.0005 * np.arange(count)),
        "EURUSD": 1.1 * np.exp(walk(0.004)),
        "WTI": 70 * np.exp(walk(0.012)),
    }
    rates = {
        "VIX": 12 + random.normal(0, 0.5, count),
        "BAA10Y": 1.7 + walk(0.005),
        "DGS10": 3 + walk(0.03),
    }
    return pd.DataFrame(prices, days), pd.DataFrame(rates, days)


def shares(count=300, keys=12, seed=0):
    """One factor, with betas from 0.5 to 1.5."""
    random = np.random.default_rng(seed)
    returns = random.normal(0, 0.01, (count, 1)) * np.linspace(0.5, 1.5, keys)
    returns += random.normal(0, 0.01, (count, keys))
    names = [f"S{number:03}" for number in range(keys)]
    return pd.DataFrame(100 * (1 + returns).cumprod(axis=0), weekdays(count), names)


def rows(table):
    cells = () if table is None else table.stack().dropna().items()
    return [(key, f"{day:%Y-%m-%d}", value) for (day, key), value in cells]


def run(prices=None, rates=None, text="", monitor="systemic_stress"):
    return start(text, only=[monitor]).feed(rows(prices), rows(rates))


def daily(desk, metric="index", monitor="systemic_stress", key="system"):
    """Each day's last score."""
    found = {day: value for day, value, _ in desk.history(monitor, key, metric)}
    return pd.Series(list(found.values()), pd.to_datetime(list(found)), float)
