"""``method = "operational_risk"``: the fraud network's tables, from a desk's own closed claims."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.evaluation.columns import find_column
from foreshock.files import read_table
from foreshock.models.network import Network, Node, OnlineTables, load_network, save_network
from foreshock.models.oprisk.capital import state_costs
from foreshock.risks.operational.sources import COST
from foreshock.training.recipes import Job

_MOST_ROUNDS = 100
_SETTLED = 1e-5


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    network: str
    prior_rows: Annotated[float, msgspec.Meta(gt=0)] = 10
    costs: tuple[int, ...] = ()


def train(job: Job) -> str:
    """Expectation-maximisation, so that blanks and whole missing columns are allowed."""
    recipe, path = job.recipe(Recipe), job.find()
    first = _with_costs(load_network(job.find(recipe.network)), recipe.costs)
    records = read_table(path, job.reading, numbers=[COST])
    cases = {
        name: _observed(path, records[column], one)
        for name, one in first.nodes.items()
        if (column := find_column(records, name))
    }
    if not cases or records.empty:
        raise InputError(f"{path} needs rows, and columns named as nodes: {', '.join(first.nodes)}")
    impossible = np.flatnonzero(first.infer(COST, cases).conflict)
    if len(impossible):
        raise InputError(
            f"{path}: the network rules out {len(impossible):,} records, first record "
            f"{impossible[0] + 1}, such as a cost without fraud; mend them or the network's zeros"
        )
    tables = OnlineTables(first, list(first.nodes), prior_rows=recipe.prior_rows)
    for _ in range(_MOST_ROUNDS):
        before = tables.network.nodes
        # Each round's counts replace the last's, as if endless time had passed between them.
        tables.learn(cases, bars=np.inf)
        after = tables.network.nodes
        if all(np.abs(after[name].table - before[name].table).max() < _SETTLED for name in after):
            break
    save_network(tables.network, job.output(f"{job.name}.bif"))
    chances = zip(first.states(COST), tables.network.prior(COST), strict=True)
    lines = [f"Learnt from {len(records):,} records."]
    lines += [f"No column for {name}." for name in first.nodes if name not in cases]
    return "\n".join(
        [*lines, "Cost: " + ", ".join(f"{cost} at {one:.1%}" for cost, one in chances)]
    )


def _with_costs(network: Network, costs: tuple[int, ...]) -> Network:
    states = [str(cost) for cost in costs] or network.states(COST)
    if len(states) != len(network.states(COST)):
        raise InputError(f"`costs` needs {len(network.states(COST))} amounts, one for each state")
    return Network({**network.nodes, COST: replace(network.node(COST), states=states)}.values())


def _observed(path: Path, column: pd.Series, node: Node) -> Floats:
    """A row per record: 1 for its state, or NaN throughout if blank. Costs are rounded up."""
    known = column.dropna()
    if node.name == COST:
        states = np.searchsorted(state_costs(node.states), known)
        advice = "is above the highest state; raise them with --set 'costs=[0, ...]'"
    else:
        number_of = {state.casefold(): number for number, state in enumerate(node.states)}
        states = np.array(
            [number_of.get(str(cell).casefold(), len(number_of)) for cell in known], int
        )
        advice = f"is not one of {', '.join(node.states)}"
    if len(wrong := known[states == len(node.states)]):
        cell = str(wrong.iloc[0])[:40]
        raise InputError(f"{path}: record {wrong.index[0] + 1}: {node.name} {cell!r} {advice}")
    weights = np.full((len(column), len(node.states)), np.nan)
    weights[known.index] = np.eye(len(node.states))[states]
    return weights
