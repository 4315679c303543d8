"""One engine step for 100 portfolios over 5,000 simulated instruments, beside vectorised pandas.

The engine's time includes taking in the ticks and judging the rules. pandas is handed its tables
ready made. Both give the same figures, which is checked. skfolio lacks filtered Value-at-Risk and
the coverage tests, so it is timed on the figures that it has. Ratios are to the faster peer.
"""

import time
from statistics import NormalDist, median

import numpy as np
import pandas as pd
from scipy import signal, special, stats
from skfolio import Portfolio

from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.feeds.events import Events, Frame, Position, Ticks
from foreshock.times import DAY, MINUTE, end_of_day

PORTFOLIOS, INSTRUMENTS, WINDOW = 100, 5000, 250
SYMBOLS = [f"S{number:04}" for number in range(INSTRUMENTS)]
BENCHMARK = SYMBOLS[0]
REPEATS = 15
SKFOLIO_FIGURES = ("value_at_risk", "cvar", "sharpe_ratio", "sortino_ratio", "max_drawdown")


class Simulation:
    def __init__(self, positions_each):
        self.random = np.random.default_rng(positions_each)
        self.quantities = np.zeros((INSTRUMENTS, PORTFOLIOS))
        for column in self.quantities.T:
            chosen = self.random.choice(INSTRUMENTS, positions_each, replace=False)
            column[chosen] = self.random.choice([-100, 100, 200, 300], positions_each)
        monitors = {name: {"enabled": False} for name in monitor_types()}
        self.engine = Engine(Desk(monitors=monitors | {"portfolio": {"benchmark": BENCHMARK}}))
        self.prices, self.day = np.full(INSTRUMENTS, 100.0), 19000
        for _ in range(WINDOW):
            self.next_day()
        self.hold()
        for _ in range(25):
            self.next_day()

    def hold(self):
        now = self.engine.time + MINUTE
        positions = [
            Position(f"P{owner:03}", SYMBOLS[row], now, self.quantities[row, owner])
            for row, owner in np.argwhere(self.quantities)
        ]
        self.engine.step(Frame(now, Events(records={"positions": positions})))

    def next_day(self):
        self.day += 1
        return self.tick(now=end_of_day(self.day) - DAY // 2, size=0.01)

    def tick(self, count=INSTRUMENTS, now=None, size=0.0005):
        """Seconds for a step in which so many instruments tick."""
        now = now or self.engine.time + MINUTE
        rows = np.sort(self.random.choice(INSTRUMENTS, count, replace=False))
        self.prices[rows] *= np.exp(size * (self.random.normal() + self.random.normal(size=count)))
        ticks = Ticks(SYMBOLS, rows, np.full(count, now), self.prices[rows], np.zeros(count, bool))
        frame = Frame(now, Events({"prices": ticks}))
        start = time.perf_counter()
        self.engine.step(frame)
        return time.perf_counter() - start


def tail_figures(profits):
    lowest = np.sort(profits, axis=0)
    return -(0.49 * lowest[1] + 0.51 * lowest[2]), -(lowest[:6].sum(0) + 0.25 * lowest[6]) / 6.25


def with_pandas(closes, quantities, earlier_returns, exceeded):
    returns = closes.pct_change().iloc[1:]
    values = quantities.mul(closes.iloc[-1], axis=0)
    sizes = values.abs()
    net, gross = values.sum(), sizes.sum()
    profits = returns @ values
    variance = (profits**2).mean()
    news = 0.12 * profits * (profits - 0.5 * net / gross * profits.abs()) + 0.08 * variance
    path = signal.lfilter([1], [1, -0.8], pd.concat([variance.to_frame().T, news]), axis=0)
    figures = {"value": net, "gross_exposure": gross, "crash_loss": 0.2 * net}
    figures["var"], figures["expected_shortfall"] = tail_figures(
        profits * np.sqrt(path[-1] / path[:-1])
    )
    figures["historical_var"], figures["historical_shortfall"] = tail_figures(profits)
    normal = NormalDist()
    figures["parametric_var"] = np.sqrt(variance) * normal.inv_cdf(0.99)
    figures["parametric_shortfall"] = np.sqrt(variance) * normal.pdf(normal.inv_cdf(0.025)) / 0.025
    figures["largest_weight"] = sizes.max() / gross
    figures["concentration"] = (sizes**2).sum() / gross**2
    figures["profit"] = (closes.iloc[-1] - closes.iloc[-2]) @ quantities

    market, growth = returns[BENCHMARK], (1 + earlier_returns).cumprod()
    mean, deviation = earlier_returns.mean(), earlier_returns.std()
    beta = (market - market.mean()) @ (earlier_returns - mean) / (WINDOW - 1) / market.var()
    hits, before = exceeded.sum(), exceeded.shift(fill_value=False)
    repeats = (exceeded & before).sum()
    frequency = 2 * (
        likelihood(hits, WINDOW) - hits * np.log(0.01) - (WINDOW - hits) * np.log(0.99)
    )
    apart = likelihood(repeats, before.sum()) + likelihood(hits - repeats, WINDOW - before.sum())
    record = {
        "volatility": deviation * 252**0.5,
        "drawdown": 1 - growth.iloc[-1] / growth.max(),
        "sharpe": mean / deviation * 252**0.5,
        "sortino": mean / np.sqrt((earlier_returns.clip(upper=0) ** 2).mean()) * 252**0.5,
        "treynor": mean * 252 / beta,
        "kupiec": stats.chi2.sf(frequency, 1),
        "christoffersen": stats.chi2.sf(frequency + 2 * (apart - likelihood(hits, WINDOW)), 2),
        "traffic_light": np.digitize(stats.binom.cdf(hits, WINDOW, 0.01), [0.95, 0.9999]),
    }
    return pd.DataFrame(figures), pd.DataFrame(record)


def likelihood(hits, trials):
    return special.xlogy(hits, hits / trials) + special.xlog1py(trials - hits, -hits / trials)


def time_pandas(simulation):
    """Its record of past returns and exceptions is made up: only the time that they take counts."""
    closes = pd.DataFrame(simulation.engine.view.prices.closes[:, -WINDOW - 1 :].T, columns=SYMBOLS)
    quantities = pd.DataFrame(simulation.quantities, SYMBOLS)
    returns = pd.DataFrame(
        simulation.random.normal(0, 0.01, (WINDOW, PORTFOLIOS)), closes.index[1:]
    )
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        figures, _ = with_pandas(closes, quantities, returns, returns < -0.023)
        seconds.append(time.perf_counter() - start)
    board = simulation.engine.view.scores["portfolio"]
    for name, theirs in figures.items():
        np.testing.assert_allclose(board.column(name), theirs, rtol=1e-7, err_msg=name)
    return median(seconds)


def time_skfolio(simulation):
    returns, seconds = simulation.engine.view.prices.returns[:, -WINDOW:], []
    for _ in range(5):
        start = time.perf_counter()
        for values in simulation.quantities.T * simulation.prices:
            held = np.flatnonzero(values)
            weights = values[held] / np.abs(values).sum()
            portfolio = Portfolio(
                returns[held].T, weights, value_at_risk_beta=0.99, cvar_beta=0.975
            )
            for figure in SKFOLIO_FIGURES:
                getattr(portfolio, figure)
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def main():
    print("Milliseconds a step, and times faster than the faster peer (target: 20x)")
    cases = "".join(f"{case:>16}" for case in ("all tick", "1% tick", "a day opens"))
    print(f"{'positions':>10}{'pandas':>8}{'skfolio':>9}{cases}")
    for positions_each in (50, 200, 2000):
        simulation = Simulation(positions_each)
        ours = [
            median(simulation.tick() for _ in range(REPEATS)),
            median(simulation.tick(INSTRUMENTS // 100) for _ in range(REPEATS)),
            median(simulation.next_day() for _ in range(REPEATS)),
        ]
        pandas, skfolio = time_pandas(simulation), time_skfolio(simulation)
        peers = f"{1000 * pandas:8.1f}{1000 * skfolio:9.1f}"
        cells = "".join(f"{1000 * one:9.2f}{min(pandas, skfolio) / one:6.1f}x" for one in ours)
        print(f"{positions_each * PORTFOLIOS:>10,}{peers}{cells}", flush=True)
