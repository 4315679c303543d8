"""Simulated minute bars, for Foreshock and for a peer that runs in another environment."""

import numpy as np


def simulated_bars(keys, minutes):
    """Times, and heavy-tailed random walks of about 1% a day with a row for each."""
    moves = np.random.default_rng(keys).standard_t(4, (minutes, keys)) * 0.01 / np.sqrt(2 * 1440)
    times = np.datetime64("2024-03-04T00:01", "us") + np.arange(minutes) * np.timedelta64(1, "m")
    return times, 100 * np.exp(moves.cumsum(axis=0))
