"""What an evaluation's report says of the network itself."""

from typing import get_args

import numpy as np
import pandas as pd

from foreshock.evaluation.dataset import Dataset
from foreshock.models.fuzzy_network import FuzzyNetwork
from foreshock.models.network.drivers import withdraw_each
from foreshock.reports import Report
from foreshock.training.selection import Criterion, rank_features

_PLOTTED = 6
_ROWS_EXPLAINED = 2000


def add_network(report: Report, model: FuzzyNetwork, rows: Dataset) -> None:
    record = model.design.provenance
    assert record is not None
    report.heading("The network")
    report.text(f"Version {model.version}, fitted on {record.rows:,} rows ({record.span}).")
    nodes = [
        (n.name, ", ".join(n.states), ", ".join(n.parents)) for n in model.network.nodes.values()
    ]
    report.table(pd.DataFrame(nodes, columns=["Node", "States", "Parents"]))
    importance = _importance(model, rows.thinned(_ROWS_EXPLAINED))
    rankings = {
        by.replace("_", " "): rank_features(rows, by) for by in get_args(Criterion.__value__)
    }
    table = pd.DataFrame({"mean driver": importance} | rankings).rename_axis("feature")
    report.table(
        table.sort_values("mean driver", ascending=False),
        "In sample: how far withdrawing each feature moves the forecast, and four rankings",
        formats=dict.fromkeys(table.columns, ".3f"),
    )
    if numeric := [name for name in importance.index if name in model.design.features][:_PLOTTED]:
        _add_sets(report, model, numeric)


def _importance(model: FuzzyNetwork, rows: Dataset) -> pd.Series:
    evidence = model.evidence({name: rows.numbers(name) for name in model.observed})
    _, drivers = withdraw_each(model.forecast, evidence)
    return pd.DataFrame(drivers).abs().mean().sort_values(ascending=False)


def _add_sets(report: Report, model: FuzzyNetwork, names: list[str]) -> None:
    caption = "Each feature's fuzzy sets, and the forecast when it is the only evidence"
    with report.plot(caption, rows=2, columns=len(names), sharex="col", sharey="row") as grid:
        for name, (above, below) in zip(names, np.reshape(grid, (2, -1)).T, strict=True):
            values = np.linspace(*model.design.ranges[name], 200)
            natural = [*map(model.design.features[name].unlogged, values)]
            above.plot(natural, model.variables[name].memberships(values))
            above.set_title(name, parse_math=False)
            below.plot(natural, model.forecast(model.evidence({name: values})))
