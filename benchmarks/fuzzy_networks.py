"""What instrument_stress costs a key, and how long a 26-year walk-forward evaluation takes.

The peer scores the same model with pandas, scikit-fuzzy and pyAgrum. Prices are simulated. The
evaluation needs FORESHOCK_TEST_DATA, a folder of the data sets in docs/data.md.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import pandas as pd
import pyagrum
import skfuzzy

from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.feeds.bars import REWRITTEN
from foreshock.feeds.events import Ticks
from foreshock.models.fuzzy_network import load_model
from foreshock.models.network import to_pyagrum
from foreshock.times import end_of_day

BARS, FIRST_DAY = 260, 19_000


def main():
    for keys in (1, 500, 50_000):
        view = simulated_view(keys)
        step = partial(view.monitors["instrument_stress"].step, view)
        seconds = best_of(step, max(20_000 // (keys + 50), 3))
        view.prices.marks &= ~REWRITTEN
        tick = best_of(step, max(20_000 // (keys + 50), 3))
        line = (
            f"instrument_stress, {keys:>6,} keys: {seconds / keys * 1e6:6.2f} us a key on a new "
            f"bar, {tick / keys * 1e6:6.2f} on a tick"
        )
        if keys == 500:
            peer = Peer(load_model("instrument_stress"))
            closes = view.prices.closes
            np.testing.assert_allclose(peer(closes), step().values[:, 0], rtol=1e-9)
            slower = best_of(lambda peer=peer, closes=closes: peer(closes), 3) / seconds
            line += f"; pandas, scikit-fuzzy and pyAgrum take {slower:.0f}x as long (target 2x)"
        print(line)
    if data := os.environ.get("FORESHOCK_TEST_DATA"):
        with tempfile.TemporaryDirectory() as out:
            command = ["evaluate", "market_stress", "--data", data, "--out", out]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "foreshock", *command], check=True, stdout=subprocess.DEVNULL
            )
        print(f"evaluate market_stress: {time.perf_counter() - start:.1f} s (target 60)")


def simulated_view(keys):
    """As it stands just after a new bar has opened for every key."""
    returns = np.random.default_rng(0).normal(0, 0.015, (BARS + 1, keys))
    names, codes = [str(key) for key in range(keys)], np.arange(keys)
    view = Engine(Desk()).view
    for day, closes in enumerate(100 * np.cumprod(1 + returns, axis=0), start=FIRST_DAY):
        view.time = end_of_day(day)
        ticks = Ticks(names, codes, np.full(keys, view.time), closes, np.ones(keys, np.bool_))
        view.prices.advance(ticks, view.time, view.time, refresh=False)
    return view


def best_of(work, repeats):
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Peer:
    """With independent, uniform parents, pyAgrum's soft evidence means the same as ours."""

    def __init__(self, model):
        self.model = model
        self.network = to_pyagrum(model.network)
        for name in model.observed:
            for parent in model.network.nodes[name].parents:
                self.network.eraseArc(parent, name)
            self.network.cpt(name).fillWith(1).normalize()
        self.engine = pyagrum.LazyPropagation(self.network)
        self.engine.setNumberOfThreads(1)
        self.engine.addTarget(model.target)

    def __call__(self, closes):
        table = pd.DataFrame(closes.T)
        sizes, weights = table.pct_change().abs().iloc[-60:], 0.5 ** (np.arange(60)[::-1] / 10)
        a_year = math.sqrt(252 * math.pi / 2)
        weekly = table.pct_change(5).abs().iloc[-250:].mean()
        features = {
            "volatility": np.log(weights @ sizes / weights.sum() * a_year),
            "usual_volatility": np.log(weekly * a_year / math.sqrt(5)),
            "trend": table.iloc[-1] / table.iloc[-50:].mean() - 1,
        }
        memberships = {}
        for name, values in features.items():
            variable = self.model.variables[name]
            inside = values.clip(variable.peaks[0], variable.peaks[-1]).to_numpy()
            shapes = variable.sets.values()
            memberships[name] = np.array(
                [skfuzzy.trimf(inside, s.triangle) for s in shapes]
            ).T.tolist()
        answers = []
        for key in range(len(closes)):
            self.engine.updateEvidence({name: rows[key] for name, rows in memberships.items()})
            answers.append(self.engine.posterior(self.model.target)[1])
        return answers
