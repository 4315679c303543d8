"""Simulated minute bars through a desk with every default monitor and rule, beside csp."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.minute_bars import simulated_bars
from benchmarks.replay import replay, show
from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.engine.framing import stream_frames
from foreshock.feeds.events import Events, Ticks
from foreshock.times import DAY

ROOT = Path(__file__).parents[1]
MINUTES_IN_A_YEAR = 260 * 1440
SIZES = {1: MINUTES_IN_A_YEAR, 50: 100 * 1440, 500: 20 * 1440}
_BARS_IN_A_CHUNK = 100_000


def our_rate(keys, minutes):
    """From arrays in memory to scores and alerts, as a replay runs the engine."""
    times, prices = simulated_bars(keys, minutes)
    ticks = Ticks(
        [f"S{key:04}" for key in range(keys)],
        np.tile(np.arange(keys), minutes),
        np.repeat(times.astype("datetime64[ms]").astype(np.int64), keys),
        prices.ravel(),
        np.zeros(prices.size, bool),
    )
    chunks = (
        Events({"prices": ticks[start : start + _BARS_IN_A_CHUNK]})
        for start in range(0, len(ticks), _BARS_IN_A_CHUNK)
    )
    began = time.process_time()
    engine = Engine(Desk(), shown_every=DAY)
    for frame in stream_frames(chunks, engine.desk, 30 * DAY):
        for _ in engine.run(frame):
            pass
    return prices.size / (time.process_time() - began)


def csp_rates(keys, minutes):
    command = [
        ROOT / ".peers/csp/bin/python",
        "-Wignore",
        "-m",
        "benchmarks.csp_peer",
        str(keys),
        str(minutes),
    ]
    printed = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    return map(float, printed.split())


def main():
    with tempfile.TemporaryDirectory() as folder:
        times, prices = simulated_bars(1, MINUTES_IN_A_YEAR)
        path = Path(folder, "ACME.csv")
        pd.DataFrame({"time": times, "close": prices[:, 0].round(4)}).to_csv(path, index=False)
        replay(path)  # Compiles the kernels if need be.
        show("replay, a year of one instrument's minutes", replay(path), "target: under 10 s")
    our_rate(5, 3 * 1440)
    print("Bars per CPU second (target: twice csp's at 500 keys)")
    for keys, minutes in SIZES.items():
        ours, (each, arrays) = our_rate(keys, minutes), csp_rates(keys, minutes)
        print(
            f"{keys:4} keys: {ours:11,.0f}; csp with a graph to each key {each:11,.0f} "
            f"({ours / each:.1f}x), with one of arrays {arrays:11,.0f} ({ours / arrays:.1f}x)"
        )
