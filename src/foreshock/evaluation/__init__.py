"""Out-of-sample evaluation, the same for every forecaster.

A method supplies a :class:`~.dataset.Dataset` and a function that learns from one.
:meth:`~.settings.EvaluationSettings.evaluate` adds baselines, holds rows out and refits under
guards against look-ahead. :func:`~.report.publish` writes the predictions, and their metrics with
intervals and calibration.
"""
