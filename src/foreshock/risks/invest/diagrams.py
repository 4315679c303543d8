"""Influence diagrams, solved once for every combination of evidence and then looked up.

pyAgrum reads the file. The compiled network does the inference, with each decision standing in as
a chance node whose options are equally likely. All evidence is entered before any decision is
made, as in the INVEST study, and the best combination of decisions wins.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.kernels import kernel
from foreshock.models.network import Network, Node
from foreshock.models.network.nodes import unknown

MAX_CELLS = 2**22
"""Combinations of evidence, times combinations of the nodes that utilities depend on."""


class Verdict(NamedTuple):
    """A row for each row of evidence, and a column for each option."""

    support: Floats
    """The share of the evidence under which the option is chosen: 1 or 0 if evidence is crisp."""
    utility: Floats
    """The option's expected utility."""


class Diagram:
    """One decision of an influence diagram. Its parents among the chance nodes are the evidence."""

    def __init__(self, source: Any, decision: str) -> None:
        if not (source.exists(decision) and source.isDecisionNode(decision)):
            raise InputError(f"the diagram needs a decision node named {decision!r}")
        nodes, utilities = _take_apart(source)
        self._network = Network(nodes)
        self.decision = decision
        self.options = self._network.states(decision)
        self.observed: Mapping[str, Sequence[str]] = {
            source.variable(parent).name(): source.variable(parent).labels()
            for parent in sorted(source.parents(decision))
            if source.isChanceNode(parent)
        }
        # "Unobserved" is one more state of each observed node, the last.
        self._sizes = np.array([len(states) + 1 for states in self.observed.values()], np.int64)
        decisions = [node.name for node in nodes if source.isDecisionNode(node.name)]
        decisions.sort(key=lambda name: name != decision)
        utility = self._solve(decisions, utilities)
        chosen = np.eye(len(self.options))[utility.argmax(axis=1)]
        chosen[np.isnan(utility).any(axis=1)] = np.nan
        self._table = np.hstack([chosen, utility])

    def override(self, replace: str, by: str, when: Mapping[str, str]) -> None:
        """Choose ``by`` in place of ``replace`` wherever ``when`` is observed."""
        old, new = map(self._network.node(self.decision).index, (replace, by))
        where: dict[str, int | slice] = dict.fromkeys(self.observed, slice(None))
        for name, state in when.items():
            if name not in self.observed:
                raise unknown(f"node that {self.decision!r} observes", name, self.observed)
            where[name] = self._network.node(name).index(state)
        cells = self._table.reshape(*self._sizes, -1)[tuple(where.values())]
        cells[..., new] += cells[..., old]
        cells[..., old] = 0

    def decide(self, evidence: Mapping[str, Floats], rows: int) -> Verdict:
        """``evidence`` holds, for some observed nodes, each row's share of each state.

        A node left out or a NaN row is unobserved. Shares between 0 and 1 average the verdicts of
        the crisp cases that they lie between. Impossible evidence gives NaN.
        """
        shares = np.full((len(self.observed), rows, self._sizes.max(initial=1) - 1), np.nan)
        for index, (name, states) in enumerate(self.observed.items()):
            if name in evidence:
                shares[index, :, : len(states)] = evidence[name]
        blended = _blend(self._table, self._sizes, shares)
        return Verdict(blended[:, : len(self.options)], blended[:, len(self.options) :])

    def _solve(self, decisions: Sequence[str], utilities: Sequence[Node]) -> Floats:
        """Each option's expected utility in each cell, if the other decisions are made well."""
        axes = list(dict.fromkeys([*decisions, *(n for node in utilities for n in node.parents)]))
        shape = [len(self._network.states(name)) for name in axes]
        cells = math.prod(self._sizes.tolist())
        if cells * math.prod(shape) > MAX_CELLS:
            raise InputError(f"solving it takes more than the limit of {MAX_CELLS:,} cells")
        payoff = np.zeros(shape)
        for node in utilities:
            grid = np.indices(shape, sparse=True)
            payoff += node.table[tuple(grid[axes.index(name)] for name in node.parents)]
        codes = np.indices(self._sizes.tolist()).reshape(len(self._sizes), cells)
        evidence = {
            name: np.vstack([np.eye(len(states)), np.ones(len(states))])[code]
            for (name, states), code in zip(self.observed.items(), codes, strict=True)
        }
        joint = self._network.infer(axes, evidence).posterior
        plans = math.prod(shape[: len(decisions)])
        by_plan = (joint * payoff).reshape(cells, plans, -1).sum(axis=2) * plans
        return by_plan.reshape(cells, len(self.options), -1).max(axis=2)


def load_diagram(path: Path, decision: str) -> Diagram:
    """Read an influence diagram in pyAgrum's BIFXML."""
    import pyagrum

    source = pyagrum.InfluenceDiagram()  # type: ignore[attr-defined]
    try:
        source.loadBIFXML(str(path))
        return Diagram(source, decision)
    except (pyagrum.GumException, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def _take_apart(source: Any) -> tuple[list[Node], list[Node]]:
    """The chance and decision nodes, and the utility nodes with their tables of utilities."""
    nodes, utilities = [], []
    for identifier in sorted(source.nodes()):
        name, states = source.variable(identifier).name(), source.variable(identifier).labels()
        if source.isDecisionNode(identifier):
            nodes.append(Node(name, states, (), np.full(len(states), 1 / len(states))))
        elif source.isChanceNode(identifier):
            table = source.cpt(identifier)
            nodes.append(Node(name, states, table.names[:0:-1], table.toarray()))
        else:
            table = source.utility(identifier)
            if not np.isfinite(table.toarray()).all():
                raise InputError(f"the utilities of {name!r} must be finite numbers")
            utilities.append(Node(name, (), table.names[:0:-1], table.toarray()[..., 0]))
    if not utilities:
        raise InputError("the diagram has no utility node")
    return nodes, utilities


@kernel
def _blend(table: Floats, sizes: Ints, shares: Floats) -> Floats:
    result = np.zeros((shares.shape[1], table.shape[1]))
    cells, weights = np.empty((2, len(table)), np.int64), np.empty((2, len(table)))
    for row in range(len(result)):
        # Node by node, split each cell reached so far among the states that have a share.
        side, count = 0, 1
        cells[0, 0], weights[0, 0] = 0, 1.0
        for node, size in enumerate(sizes):
            reached = 0
            unobserved = np.isnan(shares[node, row, 0])
            for state in range(size - 1 if unobserved else 0, size if unobserved else size - 1):
                share = 1.0 if unobserved else shares[node, row, state]
                if share > 0:
                    for index in range(count):
                        cells[1 - side, reached] = cells[side, index] * size + state
                        weights[1 - side, reached] = weights[side, index] * share
                        reached += 1
            side, count = 1 - side, reached
        for index in range(count):
            for column in range(table.shape[1]):
                result[row, column] += weights[side, index] * table[cells[side, index], column]
    return result
