"""Out-of-sample evaluation, the same for every forecaster.

A method supplies a :class:`~.dataset.Dataset` and a function that learns from one. ``splits``
holds rows out, ``evaluate`` refits and forecasts under guards against look-ahead, and ``report``
writes the predictions, and their metrics with baselines, intervals and calibration.
"""
