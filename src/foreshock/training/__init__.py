"""Fitting and judging models from recipes.

A recipe is a TOML file whose ``method`` names one of the modules that ``recipes`` lists. That
module offers ``train(job)`` and ``evaluate(job)``. Each takes a :class:`~.recipes.Job`, writes
its files with ``job.output(...)`` and returns the text to show the user.
"""
