"""Running a desk over simulated events of every kind, which compiles all that a worker uses."""

import asyncio
import json

import numpy as np
import pandas as pd
from msgspec.structs import replace

from foreshock.demo.claims import simulate_claims
from foreshock.demo.fundamentals import simulate_fundamentals
from foreshock.desk import Desk
from foreshock.engine.framing import split
from foreshock.feeds.events import Events, Indicator, Position
from foreshock.files import read_events
from foreshock.streams.embedded import embedded
from foreshock.times import parse_time

_SHARES = tuple(f"SHARE{number}" for number in range(12))
"""Enough for the monitors of the cross-section."""
_RATES = ("AAA", "BAA", "BAA10Y", "US10Y", "US1Y", "US2Y", "US3M", "VIX")
_MACRO_SERIES = ("credit_gdp", "gdp_growth", "inflation")
_FIRST_DAY, _LAST_DAY = "2005-01-03", "2006-06-30"
_AFTER_A_SILENCE = "2006-09-01T14:30:00Z"


def warm_up(desk: Desk) -> None:
    """Nothing is paged, stored or sent, and the desk's history files are not read."""
    kafka = replace(desk.kafka, fields={})
    asyncio.run(_run(replace(desk, history={}, kafka=kafka)))


async def _run(desk: Desk) -> None:
    async with embedded(desk) as service:
        await service.send(simulated_events())
        await service.drain()
        for scores in service.engine.latest():
            for metric in scores.metrics:
                service.engine.explain(scores.monitor, scores.keys[0], metric)
        tick = {"symbol": _SHARES[0], "time": _AFTER_A_SILENCE, "price": 1}
        await service.send_json("prices", json.dumps(tick).encode())
        await service.finish()


def simulated_events() -> Events:
    """A year and a half of every stream."""
    random = np.random.default_rng(0)
    days = pd.bdate_range(_FIRST_DAY, _LAST_DAY, name="date")

    def wandering(names: tuple[str, ...], level: float) -> pd.DataFrame:
        moves = random.normal(0, 0.02, (len(days), len(names)))
        return pd.DataFrame(level * np.exp(moves.cumsum(axis=0)), days, list(names))

    prices, start = wandering(("SP500", "^N225", "WTI", *_SHARES), 100), parse_time(_FIRST_DAY)[0]
    # A bad tick and a jump that is confirmed, since each has kernels of its own.
    prices.loc["2006-03-01":"2006-03-01", _SHARES[1]] *= 0.4
    prices.loc["2006-04-03":, _SHARES[2]] *= 0.4
    # A day of bars with a shock in it, so that the first real one waits for no compiler.
    times = pd.date_range("2006-06-29 00:05", periods=280, freq="5min", name="time")
    closes = np.exp(random.normal(0, 0.001, len(times)).cumsum() - 0.3 * (times.hour >= 20))
    bars = pd.DataFrame({"symbol": "TICKING", "close": closes}, times)
    positions = [Position("book", symbol, start, 100) for symbol in _SHARES]
    macro = [
        Indicator("GBR", series, str(year), start, year - 1990)
        for year in range(1998, 2005)
        for series in _MACRO_SERIES
    ]
    parts = [
        read_events("prices", prices),
        read_events("prices", bars.assign(high=closes * 1.001, low=closes * 0.999)),
        read_events("rates", wandering(_RATES, 4)),
        simulate_fundamentals(prices),
        simulate_claims(),
        Events(records={"positions": positions, "indicators": macro}),
    ]
    events = split(Events.join(parts), parse_time(_LAST_DAY)[0])[0]
    return Events(
        {kind: some[np.argsort(some.times, kind="stable")] for kind, some in events.ticks.items()},
        {kind: sorted(some, key=lambda one: one.time) for kind, some in events.records.items()},
    )
