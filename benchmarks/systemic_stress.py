"""``systemic_stress`` beside the OFR's index, ``crash_loss`` beside real crashes, and their cost.

All but the cost need the data sets that FORESHOCK_TEST_DATA names.
"""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import foreshock
from benchmarks.default_rules import Row
from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.feeds.events import Events, Frame, Ticks
from foreshock.models.rule_state import changes
from foreshock.risks.systemic import SystemicStress
from foreshock.times import DAY, HOUR, SECOND

[RULE] = SystemicStress.rules
MONITORS = ("systemic_stress", "cross_section", "crash_loss")
NEAR_DAYS = 30
EPISODES = {
    "1998": ("1998-06", "1998-12"),
    "2007-08": ("2007-06", "2009-03"),
    "2011": ("2011-06", "2011-12"),
    "2020": ("2020-01", "2020-06"),
    "March 2023": ("2023-03", "2023-04"),
}
CRASHES = [
    ("2008-09-12", "2009-03-09"),
    ("2010-04-23", "2010-07-02"),
    ("2011-07-22", "2011-10-03"),
    ("2015-07-20", "2016-02-11"),
    ("2018-09-20", "2018-12-24"),
]
"""The S&P 500's falls of 14% or more that the shares' file covers. The first is from Lehman."""


def only(*names):
    return Desk(
        monitors={name: {"enabled": False} for name in monitor_types() if name not in names}
    )


def read(path):
    return pd.read_csv(path, index_col=0, parse_dates=True)


def desks(folder):
    """Each desk's prices and rates."""
    sp500, oil, *rates = (
        folder / f"markets/{name}_daily.csv"
        for name in ("sp500", "wti", "vix", "credit_spreads", "treasury")
    )
    world = sorted((folder / "world").glob("*.csv.gz"))
    fred = [
        read(sp500).set_axis(["SP500"], axis=1),
        read(oil).set_axis(["DCOILWTICO"], axis=1),
        read(rates[0]).set_axis(["VIXCLS"], axis=1),
        read(rates[1]).rename(columns=str.upper),
        read(folder / "rates/treasury_fred.csv.gz"),
        read(folder / "rates/NFCI_weekly.csv.gz").set_axis(["NFCI"], axis=1),
    ]
    return {
        "markets": ([sp500, oil], rates),
        "markets and world indices": ([sp500, oil, *world], rates),
        "FRED's names, all as rates": (None, fred),
        "world indices alone": (world, None),
        "S&P 500 alone": (sp500, None),
        "589 shares alone": (folder / "shares/us_adjusted_close.csv.gz", None),
    }


def by_day(times):
    return pd.to_datetime(times, utc=True).dt.tz_localize(None).dt.normalize()


@cache
def replayed(folder, desk):
    """The index on each day, and the pages. The world's files end in September 2022."""
    prices, rates = desks(folder)[desk]
    result = foreshock.replay(prices=prices, rates=rates, config=only("systemic_stress"))
    scores = result.scores.query("metric == 'index'")
    index = pd.Series(scores["value"].to_numpy(), by_day(scores["time"])).dropna()
    pages = result.alerts.query("state == 'firing' and rule == @RULE.name")
    pages = pages.set_index(by_day(pages["time"]))
    end = "2022-09-06" if "world" in desk else None
    return index[:end], pages[:end]


def official(folder):
    return read(folder / "markets/ofr_fsi_daily.csv")["ofr_fsi"]


def like_level(yardstick, index, level):
    """The level that the yardstick is over on as many days as the index is over its own."""
    both = pd.concat([yardstick, index], axis=1, join="inner")
    return both.iloc[:, 0].quantile((both.iloc[:, 1] <= level).mean())


def rule_record(folder, desk="markets"):
    """The default rule's pages a year and hit rate from 2000, and the hit rate of a random day.

    A page is a hit if the OFR's index is over its like level within 30 days, before or after.
    """
    (index, pages), ofr = replayed(Path(folder), desk), official(Path(folder))
    first, last = max(index.index[0], ofr.index[0]), min(index.index[-1], ofr.index[-1])
    is_high = (ofr > like_level(ofr, index, RULE.level)).asfreq("D", fill_value=False)
    is_near = is_high.rolling(2 * NEAR_DAYS + 1, 1, center=True).max()[first:last]
    days = pages[first:last].index
    return {
        "pages_a_year": len(days) / (len(is_near) / 365.25),
        "hit_rate": float(is_near[days].mean()),
        "chance": float(is_near.mean()),
    }


def default_rule_rows(folder):
    record = rule_record(folder)
    yield Row(
        rule=RULE.name,
        forecasts=False,
        data="The S&P 500, oil, the VIX, yields and spreads, daily, from 2000",
        pages=record["pages_a_year"],
        unit="desk-year",
        hit=f"pages within {NEAR_DAYS} days of the OFR's index being as high",
        hit_rate=record["hit_rate"],
        chance=record["chance"],
    )


def mean_of_z_scores(folder):
    """The plain baseline: seven inputs, each scaled on all its own past."""
    sp500, oil, vix, spreads, yields = (
        read(folder / f"markets/{name}_daily.csv")
        for name in ("sp500", "wti", "vix", "credit_spreads", "treasury")
    )
    close = sp500["close"]
    moves = [
        close.pct_change(),
        oil["wti"].pct_change().clip(-0.25, 0.25),
        *(yields[name].dropna().diff() for name in ("y3m", "y10y")),
    ]
    inputs = [
        *((move**2).ewm(alpha=0.06).mean() ** 0.5 for move in moves),
        1 - close / close.rolling(504).max(),
        vix["vix"],
        spreads["baa10y"],
    ]
    table = pd.concat(inputs, axis=1, sort=True).ffill().loc["1990":]
    return ((table - table.expanding().mean()) / table.expanding().std()).mean(axis=1)


def show_correlations(folder):
    ofr, st_louis = official(folder), read(folder / "rates/STLFSI4_weekly.csv.gz")["value"]["2000":]
    baselines = {
        "baseline: mean of z-scores": mean_of_z_scores(folder),
        "baseline: VIX": read(folder / "markets/vix_daily.csv")["vix"],
    }
    for name in [*desks(folder), *baselines]:
        index = baselines[name] if name in baselines else replayed(folder, name)[0]
        record = {} if name in baselines else rule_record(folder, name)
        figures = {"OFR": index.corr(ofr), "St. Louis": index.corr(st_louis), **record}
        print(f"{name:28}", "  ".join(f"{what} {value:.3f}" for what, value in figures.items()))


def show_episodes(folder):
    """The OFR's index starts in 2000, so the St. Louis Fed's weekly one stands in for 1998."""
    index, pages = replayed(folder, "markets")
    st_louis = read(folder / "rates/STLFSI4_weekly.csv.gz")["value"]
    for name, (start, end) in EPISODES.items():
        yardstick = st_louis if name == "1998" else official(folder)
        crossed = []
        for level in RULE.level * np.array([1, 2, 4]):
            like, clear = (like_level(yardstick, index, one) for one in (level, RULE.clear_level))
            rises = yardstick.iloc[changes(yardstick.to_numpy(copy=True), like, clear)[::2]]
            crossed += [f"{day:%Y-%m-%d} over {like:.1f}" for day in rises[start:end].index]
        ours = [f"{day:%Y-%m-%d} {one.severity}" for day, one in pages[start:end].iterrows()]
        print(f"{name}: peak {index[start:end].max():.2f}; pages {ours}")
        print(f"    yardstick's peak {yardstick[start:end].max():.1f}; crossed {sorted(crossed)}")


def show_crashes(folder):
    """Each forecast is given the fall that the mean share then had, so only betas are judged."""
    closes = read(folder / "shares/us_adjusted_close.csv.gz")
    for start, end in CRASHES:
        before = closes[:start].tail(260)
        scores = foreshock.replay(prices=before, config=only("crash_loss")).scores
        scores = scores[(scores["metric"] == "beta") & (by_day(scores["time"]) == start)]
        returns = before.pct_change().tail(252)
        market = returns.mean(axis=1)
        table = pd.DataFrame(
            {
                "lost": 1 - closes.loc[end] / closes.loc[start],
                "beta": scores.set_index("key")["value"],
                "plain": returns.apply(market.cov) / market.var(),
            }
        ).dropna()
        fall = table["lost"].mean()
        forecasts = {
            "crash_loss": 1 - (1 - fall) ** table["beta"],
            "plain beta": fall * table["plain"],
            "plain beta, compounded": 1 - (1 - fall) ** table["plain"],
            "all alike": fall + 0 * table["beta"],
        }
        print(f"{start} to {end}: {len(table)} shares lost {fall:.1%}")
        for name, forecast in forecasts.items():
            rank = forecast.corr(table["lost"], "spearman") if forecast.nunique() > 1 else 0
            error = (forecast - table["lost"]).abs().mean()
            print(f"    {name:24} mean error {error:.1%}, rank correlation {rank:.2f}")


def show_cost(keys):
    """CPU time of each monitor in a default desk's step in which every simulated share ticks."""
    engine, random = Engine(Desk()), np.random.default_rng(0)
    names, prices = [f"S{number:05}" for number in range(keys)], np.full(keys, 100.0)
    spent = {}

    def timed(runner):
        score = runner.score

        def run(view):
            start = time.thread_time()
            scored = score(view)
            spent[runner.name] = spent.get(runner.name, 0) + time.thread_time() - start
            return scored

        runner.score = run

    def step(moment, sigma):
        prices[:] *= np.exp(sigma * (random.normal() + random.normal(size=keys)))
        ticks = Ticks.of(
            [(key, moment, price, False) for key, price in zip(names, prices, strict=True)]
        )
        spent.clear()
        start = time.thread_time()
        engine.step(Frame(moment, Events({"prices": ticks})))
        return {"whole step": time.thread_time() - start, **spent}

    for name in MONITORS:
        timed(engine.registry.runners[name])
    closes = [day * DAY + 15 * HOUR - 1 for day in range(19_000, 19_420) if day % 7 not in (2, 3)]
    steps = {
        "a new day": [step(moment, 0.01) for moment in closes][-30:],
        "ticks": [step(closes[-1] + second * SECOND, 1e-4) for second in range(1, 100)][-60:],
    }
    for name, found in steps.items():
        means = pd.DataFrame(found).fillna(0).mean() * 1000
        print(f"{keys:,} keys, {name}:", ", ".join(f"{k} {v:.2f} ms" for k, v in means.items()))


def main():
    for keys in (5000, 10_000):
        show_cost(keys)
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    show_correlations(Path(folder))
    show_episodes(Path(folder))
    show_crashes(Path(folder))
