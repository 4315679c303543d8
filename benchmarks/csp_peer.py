"""csp on minute bars: ``python -m benchmarks.csp_peer KEYS MINUTES``, in its own environment.

For each key it keeps an exponentially weighted volatility, and flags returns beyond four times it.
It prints bars per CPU second for a graph to each key, and for one graph of arrays, which needs
every key to tick at the same moments. csp sends no telemetry.
"""

import sys
import time

import csp
import numpy as np

from benchmarks.minute_bars import simulated_bars


@csp.node
def count_outliers(returns: csp.ts[np.ndarray], deviations: csp.ts[np.ndarray]) -> csp.ts[int]:
    if csp.ticked(returns) and csp.valid(deviations):
        csp.output(int((np.abs(returns) > 4 * deviations).sum()))


def graph_of_each(times, prices):
    for key, column in enumerate(prices.T):
        logs = csp.ln(csp.curve(float, (times, np.ascontiguousarray(column))))
        returns = csp.diff(logs, 1)
        deviations = csp.stats.ema_std(returns, alpha=0.01, min_periods=30)
        outlying = csp.abs(returns) > deviations * 4.0
        csp.add_graph_output(str(key), csp.filter(outlying, returns))


def graph_of_arrays(times, prices):
    rows = zip(times[1:].tolist(), np.diff(np.log(prices), axis=0), strict=True)
    returns = csp.curve(np.ndarray, list(rows))
    deviations = csp.stats.ema_std(returns, alpha=0.01, min_periods=30)
    csp.add_graph_output("outliers", count_outliers(returns, deviations))


def rate(graph, times, prices):
    began = time.process_time()
    found = csp.run(graph, times, prices, starttime=times[0].item(), endtime=times[-1].item())
    seconds = time.process_time() - began
    assert any(found.values())
    return prices.size / seconds


if __name__ == "__main__":
    bars = simulated_bars(*map(int, sys.argv[1:]))
    print(rate(graph_of_each, *bars), rate(graph_of_arrays, *bars))
