"""INVEST's three decisions for each share, beside pyAgrum's influence-diagram solver.

pyAgrum keeps one solver for each diagram, and is only given new evidence for each share.
"""

import time
from statistics import median

import numpy as np
import pyagrum

from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.feeds.events import Events, Frame, Indicator, Ticks
from foreshock.risks.invest.analyst import OPTIONS, PUBLISHED, Analyst
from foreshock.risks.invest.ratios import RATIOS, Comparison
from foreshock.times import DAY, MINUTE

OPTIONAL = ("forecast", "systematic_risk", "market_stress")
PEER_SHARES = 200


def comparisons(shares):
    random = np.random.default_rng(shares)
    return {
        name: Comparison(random.normal(1, 0.2, shares), np.ones(shares))
        for name in RATIOS
        if name not in OPTIONAL
    }


def time_ours(analyst, shares):
    """From ratios to verdicts, thresholds included."""
    figures, seconds = comparisons(shares), []
    for _ in range(30):
        start = time.perf_counter()
        analyst.decide(analyst.evidence(figures))
        seconds.append(time.perf_counter() - start)
    return median(seconds) / shares


def time_pyagrum(analyst):
    sources = {name: pyagrum.loadID(str(PUBLISHED / f"{name}.bifxml")) for name in OPTIONS}
    for name, node in zip(OPTIONS, ("forecast", "systematic_risk", "market"), strict=True):
        sources[name].erase(node)
    solvers = {name: pyagrum.ShaferShenoyLIMIDInference(one) for name, one in sources.items()}
    evidence = analyst.evidence(comparisons(PEER_SHARES))
    cases = [{name: {} for name in OPTIONS} for _ in range(PEER_SHARES)]
    for name, shares in evidence.items():
        diagram, node = analyst.ratios[name].node.split(".")
        for case, state in zip(cases, shares.argmax(axis=1), strict=True):
            case[diagram][node] = list(analyst.ratios[name].states)[state]
    start = time.perf_counter()
    for case in cases:
        for name, solver in solvers.items():
            solver.setEvidence(case[name])
            solver.makeInference()
            best = int(solver.posteriorUtility(name).toarray().argmax())
            case["recommendation"][name] = OPTIONS[name][best]
    return (time.perf_counter() - start) / PEER_SHARES


def time_engine(shares):
    """A whole step in which every share ticks: bars, ratios, screens, decisions and signals."""
    random, symbols = np.random.default_rng(shares), [f"S{row}" for row in range(shares)]
    monitors = {name: {"enabled": False} for name in monitor_types()}
    engine = Engine(Desk(monitors=monitors | {"invest": {"sectors": {"ALL": ["*"]}}}))
    own = {"roe": 15, "equity": 1, "debt_equity": 1, "beta": 0.7}
    shared = {"pe": 15, "debt_equity": 1, "risk_free": 4, "market_return": 9, "inflation": 2}
    prices, seconds = np.full(shares, 100.0), []
    for now in [
        *range(DAY, 400 * DAY, 28 * DAY),
        *range(400 * DAY, 400 * DAY + 30 * MINUTE, MINUTE),
    ]:
        figures, is_monthly = [], now < 400 * DAY
        if now == DAY:
            figures += [
                (one, name, "1970", usual) for one in symbols for name, usual in own.items()
            ]
            figures += [(one, "eps", str(year), 5) for one in symbols for year in range(1966, 1970)]
        if is_monthly:
            figures += [
                (one, name, "", shared[name]) for one in ("ALL", "MARKET") for name in shared
            ]
        events = [Indicator(*key, now, usual * random.lognormal(0, 0.1)) for *key, usual in figures]
        prices = prices * random.lognormal(0, 0.05 if is_monthly else 0.0005, shares)
        ticks = Ticks(
            symbols, np.arange(shares), np.full(shares, now), prices, np.zeros(shares, bool)
        )
        start = time.perf_counter()
        engine.step(Frame(now, Events({"prices": ticks}, {"indicators": events})))
        seconds.append(time.perf_counter() - start)
    assert not np.isnan(engine.view.scores["invest"].column("recommendation")).any()
    return median(seconds[-25:]) / shares


def main():
    crisp, fuzzy = Analyst(), Analyst(fuzzy=True)
    peer = min(time_pyagrum(crisp) for _ in range(3))
    print(f"pyAgrum: {1e6 * peer:.0f} µs a share (target for decisions: 100x faster)")
    for shares in (1, 36, 5000):
        for label, ours in (
            ("crisp decisions", time_ours(crisp, shares)),
            ("fuzzy decisions", time_ours(fuzzy, shares)),
            ("whole engine step", time_engine(shares)),
        ):
            print(
                f"{shares:>5} at once, {label:<18}{1e6 * ours:8.2f} µs a share{peer / ours:8,.0f}x"
            )
