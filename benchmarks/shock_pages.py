"""The pages that a default desk sends on real prices: the figures of docs/methods/shock.md.

Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from foreshock.analysis.shocks import Pages, beside_baseline
from foreshock.analysis.tapes import Tape
from foreshock.desk import parse_desk
from foreshock.engine.discovery import monitor_types
from foreshock.files import ReadOptions, Timeline
from foreshock.replays import engine_for, outcomes
from foreshock.reports.recorded_closes import Closes, bar_ends, ends_run

DEVELOPMENT = (
    *("AUDUSD", "BCOUSD", "BTCUSDT_5m_2022", "NIFTY_1m_2009"),
    *("SOLUSDT", "SPY_5m_regular", "USDCHF", "XAGUSD"),
)
"""The files on which the rule was chosen begin with these."""
SHARES = "shares/us_adjusted_close.csv.gz"
YEAR = pd.Timedelta(days=365)


def alerts_of(desk, sources):
    with Timeline(list(sources.items()), ReadOptions()) as timeline:
        engine = engine_for(parse_desk(desk), timeline, every_step=False)
        return [one for step in outcomes(engine, timeline) for one in step.alerts]


def sent_by(desk, sources):
    """Whatever would have woken someone, on any route."""
    return [one for one in alerts_of(desk, sources) if one.is_page]


def pages(desk="", **sources):
    sent = [(one.time, one.rule) for one in sent_by(desk, sources) if one.route == "risk"]
    table = pd.DataFrame(sent, columns=["time", "rule"])
    return table.assign(time=pd.to_datetime(table.time, unit="ms"))


def table_of(path):
    return pd.read_csv(path, index_col=0, parse_dates=True)


def years_of(table):
    return (table.index[-1] - table.index[0]) / YEAR


def tape_of(path):
    key, closes = path.name.removesuffix(".csv.gz"), table_of(path).close
    times = closes.index.as_unit("ms").asi8
    ends = ends_run(bar_ends(times))
    return Tape.of(Closes("prices", key, "share", times[ends], closes.to_numpy()[ends]))


def intraday(folder):
    """Each file is a desk of its own."""
    paths = sorted(folder.glob("intraday/*.csv.gz"))
    report_intraday([(tape_of(path), sent_by("", {"prices": path})) for path in paths])


def report_intraday(runs):
    groups = {
        "Development": [run for run in runs if run[0].key.startswith(DEVELOPMENT)],
        "Held out": [run for run in runs if not run[0].key.startswith(DEVELOPMENT)],
        "All": runs,
    }
    for name, group in groups.items():
        if not group:
            continue
        tapes, sent = [tape for tape, _ in group], [one for _, some in group for one in some]
        rows = beside_baseline("default desk", tapes, Pages(sent, {tape.key for tape in tapes}))
        years = sum(tape.years for tape in tapes)
        others = sum(one.route != "risk" for one in sent) / years
        print(f"{name}: {years:.1f} instrument-years, with {others:.1f} data and model pages each")
        print(pd.DataFrame(rows).round(3).to_string(index=False))


def shares(folder):
    closes = table_of(folder / SHARES)
    sent = pages(prices=closes)
    days = sent.time.dt.floor("D")
    print(
        f"{closes.shape[1]} shares: {len(sent) / years_of(closes):.0f} pages a year, at most "
        f"{days.dt.year.value_counts().max()} in a year and {days.value_counts().max()} in a day"
    )
    returns = closes.pct_change()
    markets = {
        "median share": returns.median(axis=1),
        "mean share": returns.mean(axis=1),
        "S&P 500": table_of(folder / "markets/sp500_daily.csv").close.pct_change()[closes.index],
    }
    for name, market in markets.items():
        for fall in (0.03, 0.04):
            broke = market.index[market < -fall]
            paged = broke.isin(days[sent.rule == "MarketShock"]).sum()
            print(f"  {name} down {fall:.0%}: a market page on {paged} of {len(broke)} days")


def closes_of(paths):
    closes = {path.name.removesuffix(".csv.gz"): table_of(path).close for path in sorted(paths)}
    return pd.concat(closes, axis=1, sort=True)


def daily_desks(folder):
    """Each one's stream and table."""
    world = closes_of(folder.glob("world/*")).add_prefix("^").loc["2003":]
    return {
        "world indices": ("prices", world),
        "Treasury yields": ("rates", table_of(folder / "rates/treasury_curve.csv.gz")),
        "credit spreads": ("rates", table_of(folder / "markets/credit_spreads_daily.csv")),
        "VIX": ("prices", table_of(folder / "markets/vix_daily.csv")),
    }


def other_daily(folder):
    for name, (kind, table) in daily_desks(folder).items():
        rates = pages(**{kind: table}).rule.value_counts() / years_of(table)
        listed = ", ".join(f"{rule} {rate:.1f}" for rule, rate in rates.items())
        print(f"{name} ({table.shape[1]} keys), pages a year: {listed}")


def simulated_shares(keys=200, days=500, bars=78):
    """Five-minute bars with fat tails, overnight gaps, a common factor and shifting volatility."""
    random = np.random.default_rng(0)
    opens = pd.bdate_range("2021-01-04", periods=days) + pd.Timedelta("14:35:00")
    times = np.add.outer(opens.to_numpy(), np.arange(bars) * np.timedelta64(5, "m")).ravel()
    moods = pd.DataFrame(random.normal(0, 2, (days, keys + 1))).ewm(alpha=0.05, adjust=False).mean()
    returns = random.standard_t(4, (days, bars, keys + 1)) * 7e-4
    returns *= np.exp(moods.to_numpy().clip(-1, 1))[:, None]
    returns[:, 0] *= 5
    returns = (returns[..., 1:] + 0.8 * returns[..., :1]).reshape(-1, keys)
    return pd.DataFrame(100 * np.exp(returns.cumsum(axis=0)), times).add_prefix("S")


def budgets(folder):
    closes, coins = table_of(folder / SHARES), closes_of(folder.glob("intraday/*USDT_5m_2022*"))
    desks = {
        "1 share": (closes.iloc[:, :1], (2, 10)),
        "20 shares": (closes.iloc[:, ::30], (12, 50, 200)),
        "589 shares": (closes, (24, 100, 1000)),
        "Bitcoin, intraday": (coins.iloc[:, :1], (6, 12, 50)),
        "3 coins, intraday": (coins, (12, 50, 150)),
        "200 simulated shares, intraday": (simulated_shares(), (50, 200, 1000)),
    }
    unused = monitor_types().keys() - {"shock", "market_shock"}
    off = "".join(f"[monitors.{name}]\nenabled = false\n" for name in unused)
    for name, (table, asked) in desks.items():
        for number in asked:
            sent = pages(f"{off}[monitors.shock]\npages_a_year = {number}", prices=table)
            got, market = np.array([len(sent), sum(sent.rule == "MarketShock")]) / years_of(table)
            print(f"{name}: asked for {number}, got {got:.1f}, {market:.1f} of them market-wide")


def main():
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    for part in (intraday, shares, other_daily, budgets):
        part(Path(folder))
