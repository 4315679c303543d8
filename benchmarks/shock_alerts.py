"""The rows of docs/default-rules.md for the rules that report shocks and faulty feeds.

Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import pandas as pd

from benchmarks.default_rules import Row
from benchmarks.fact_alerts import rows
from benchmarks.shock_pages import DEVELOPMENT, SHARES, alerts_of, table_of, tape_of, years_of
from foreshock.analysis.shocks import Pages, beside_baseline


def intraday(folder):
    paths = sorted(folder.glob("intraday/*.csv.gz"))
    paths = [path for path in paths if not path.name.startswith(DEVELOPMENT)]
    tapes = [tape_of(path) for path in paths]
    fired = [one for path in paths for one in alerts_of("", {"prices": path})]
    sent = Pages((one for one in fired if one.rule == "Shock"), {tape.key for tape in tapes})
    ours, plain = beside_baseline("Shock", tapes, sent)
    years = sum(tape.years for tape in tapes)
    data = f"Intraday prices, {years:.0f} key-years"
    yield Row(
        rule="Shock",
        forecasts=False,
        data=f"{data}, held out, one key to a desk. Larger desks share a budget",
        pages=ours["an instrument-year"],
        hit=f"of {ours['shocks']} shocks, those paged by half way",
        hit_rate=ours["by half way"],
        baseline=plain["by half way"],
        baseline_name=plain["rule"],
    )
    yield from rows(["FeedSilent", "JumpUnconfirmed", "BadTick"], fired, years, "key-year", data)


def shares(folder):
    closes = table_of(folder / SHARES)
    fired = alerts_of("", {"prices": closes})
    data = f"{closes.shape[1]} US shares, daily, {closes.index[0]:%Y} to {closes.index[-1]:%Y}"
    times = [one.time for one in fired if one.rule == "MarketShock" and one.is_page]
    falls = closes.index[closes.pct_change().median(axis=1) < -0.03]
    yield Row(
        rule="MarketShock",
        forecasts=False,
        data=f"{data}, which were in view when the rule was set",
        pages=len(times) / years_of(closes),
        unit="desk-year",
        hit=f"of {len(falls)} days on which the median share fell 3%, those paged",
        hit_rate=falls.isin(pd.to_datetime(times, unit="ms").floor("D")).mean(),
    )
    years = sum(years_of(closes[key].dropna()) for key in closes)
    yield from rows(["SharpFall"], fired, years, "key-year", data)


def default_rule_rows(folder):
    yield from intraday(folder)
    yield from shares(folder)
