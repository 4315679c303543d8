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
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyagrum
import skfuzzy

from foreshock.models.fuzzy_network import load_model
from foreshock.models.network import to_pyagrum
from foreshock.risks.market.instrument_stress import InstrumentStress

BARS = 260


def main():
    monitor = InstrumentStress(InstrumentStress.Settings())
    for keys in (1, 500, 50_000):
        view = simulated_view(keys)
        seconds = best_of(lambda view=view: monitor.step(view), max(20_000 // (keys + 50), 3))
        view.prices.rewritten = view.prices.rewritten[:0]
        tick = best_of(lambda view=view: monitor.step(view), max(20_000 // (keys + 50), 3))
        line = (
            f"instrument_stress, {keys:>6,} keys: {seconds / keys * 1e6:6.2f} us a key on a new "
            f"bar, {tick / keys * 1e6:6.2f} on a tick"
        )
        if keys == 500:
            peer = Peer(load_model("instrument_stress"))
            closes = view.prices.closes
            np.testing.assert_allclose(peer(closes), monitor.step(view).values[:, 0], rtol=1e-9)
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
    returns = np.random.default_rng(0).normal(0, 0.015, (keys, BARS))
    prices = SimpleNamespace(
        closes=100 * np.cumprod(1 + returns, axis=1),
        returns=returns,
        changed=np.arange(keys),
        rewritten=np.arange(keys),
        keys=np.arange(keys).astype(str).astype(object),
        days=np.zeros((keys, BARS), np.int32),
        status=np.zeros(keys, np.int8),
    )
    return SimpleNamespace(prices=prices)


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
