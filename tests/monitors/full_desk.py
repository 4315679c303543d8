"""A desk with every monitor on, and events that keep them all busy and misbehave a little."""

import numpy as np
import pandas as pd

from foreshock.demo.claims import simulate_claims
from foreshock.demo.fundamentals import simulate_fundamentals, simulate_positions
from foreshock.demo.markets import real_prices, real_rates
from foreshock.desk import load_desk
from foreshock.engine.framing import split
from foreshock.feeds.events import Events, Indicator
from foreshock.files import read_events
from foreshock.models.network import Network, Node, save_network
from foreshock.times import parse_time
from tests.desks import ticks

DESK = """
step = "6h"

[monitors.operational_risk]

[monitors.fuzzy_network]
model = "market_stress_demo"

[monitors.network]
network = "storm.bif"
target = "storm"
state = "yes"
evidence.wind = { score = "rolling.volatility", peaks = { light = 0.2, strong = 0.6 } }

[rules.Storm]
monitor = "network"
metric = "probability"
above = 0.3
hold = "3d"

[rules.Limit]
monitor = "portfolio"
metric = "var"
above = 1e9

[rules.Misspelt]
monitor = "rolling"
metric = "drawdown"
keys = ["sp500"]
above = 0.2
"""
CLAIMS_FROM, END = parse_time("2008-08-01")[0], parse_time("2008-11-14")[0]


def full_desk(folder):
    storm = Node("storm", ("no", "yes"), (), np.array([0.9, 0.1]))
    wind = Node("wind", ("light", "strong"), ("storm",), np.array([[0.9, 0.1], [0.2, 0.8]]))
    save_network(Network([storm, wind]), folder / "storm.bif")
    (folder / "desk.toml").write_text(DESK)
    return load_desk(folder / "desk.toml")


def full_events():
    years = real_prices().loc["2003":"2008"]
    prices = years.loc["2007-07":].copy()
    prices.loc["2008-03-03":"2008-03-20", "GE"] = np.nan
    prices.loc["2008-06-10", "KO"] *= 100
    prices.loc[:"2008-02", "AMD"] = np.nan
    mornings = prices.loc["2008-09":, ["SP500", "JPM"]].shift().stack().dropna()
    intraday = [(key, f"{day.date()}T15:00Z", price) for (day, key), price in mornings.items()]
    everything = Events.join(
        [
            read_events("prices", prices),
            Events({"prices": ticks(intraday)}, {"indicators": list(country_figures())}),
            read_events("rates", real_rates().loc["2007":"2008"]),
            read_events("rates", simulated_curve(prices.index)),
            simulate_positions(prices),
            simulate_fundamentals(years),
            split(simulate_claims(), CLAIMS_FROM)[1],
        ]
    )
    return split(everything, END)[0]


def simulated_curve(days):
    """It inverts twice, and its short end misses some days."""
    slope = 0.5 * np.cos(np.arange(len(days)) / 30) + 0.2
    curve = pd.DataFrame({"DE1Y": 3.9 - slope, "DE2Y": 4 - slope, "DE10Y": 4.0}, days)
    curve.iloc[::17, :2] = np.nan
    return curve + np.random.default_rng(0).normal(0, 0.02, curve.shape)


def country_figures():
    random = np.random.default_rng(0)
    for year in range(2001, 2008):
        time = pd.Timestamp(year + 1, 3, 30).value // 10**6
        for country in ("GBR", "USA", "ESP"):
            figures = {
                "credit_gdp": 100 + 8 * (year - 2001) * random.uniform(0.5, 1.5),
                "gdp_growth": random.normal(2, 1),
                "inflation": random.normal(3, 1),
                "banking_crisis_start": float(year == 2007 and country == "GBR"),
            }
            for series, value in figures.items():
                yield Indicator(country, series, str(year), time, value)
