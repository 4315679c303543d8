"""A discrete Bayesian network that answers the same question for many rows of evidence."""

import math
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self, get_args

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Flags, Floats
from foreshock.errors import InputError
from foreshock.models.network.evidence import Evidence, Meaning, as_weights, refuse_unsound
from foreshock.models.network.nodes import Node, checked, unknown, with_ancestors
from foreshock.models.network.ordering import largest_table
from foreshock.models.network.plan import Plan, refuse_if_large, scope_of

MAX_NODES = 5000
MAX_COMBINATIONS = 2**20
"""Of the observed nodes' states, when weights are read as distributions."""

_COMBINATIONS_AT_ONCE = 2**14
_PLANS_KEPT = 128


class ConflictWarning(UserWarning):
    """Some rows of evidence are impossible under the network."""


class Inference(NamedTuple):
    posterior: Floats
    """A row for each row of evidence; NaN where that is impossible."""

    log_evidence: Floats
    """Log probability of each row's likelihoods, each scaled to a largest weight of 1."""

    @property
    def conflict(self) -> Flags:
        """Rows whose evidence is impossible."""
        return self.log_evidence == -np.inf


class Network:
    """Exact inference. Each new pair of target and observed nodes is compiled once.

    >>> network = Network([
    ...     Node("crisis", ["no", "yes"], [], np.array([0.9, 0.1])),
    ...     Node("spread", ["low", "high"], ["crisis"], np.array([[0.8, 0.2], [0.1, 0.9]])),
    ... ])
    >>> network.posterior("crisis", {"spread": [[0.3, 0.7], [0, 1], [np.nan, np.nan]]}).round(3)
    array([[0.838, 0.162],
           [0.667, 0.333],
           [0.9  , 0.1  ]])
    >>> network.posterior("crisis", {"spread": [0.3, 0.7]}, meaning="distribution").round(3)
    array([[0.763, 0.237]])
    """

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes: Mapping[str, Node] = checked(nodes)
        if len(self.nodes) > MAX_NODES:
            raise InputError(
                f"the network has {len(self.nodes):,} nodes; the limit is {MAX_NODES:,}"
            )
        number = {name: index for index, name in enumerate(self.nodes)}
        sizes = tuple(len(node.states) for node in self.nodes.values())
        scopes = tuple(scope_of(number[name] for name in n.family) for n in self.nodes.values())
        refuse_if_large(f"the network of {len(sizes):,} nodes", largest_table(sizes, scopes))
        self._plans: dict[Hashable, Plan] = {}
        self._priors: dict[str, Floats] = {}

    def node(self, name: str) -> Node:
        if name not in self.nodes:
            raise unknown("node", name, self.nodes)
        return self.nodes[name]

    def states(self, name: str) -> Sequence[str]:
        return self.node(name).states

    def prior(self, name: str) -> Floats:
        """A node's distribution with no evidence, of shape (states,)."""
        if name not in self._priors:
            self._priors[name] = self.posterior(name)[0]
            self._priors[name].flags.writeable = False
        return self._priors[name]

    def posterior(
        self, target: str, evidence: Evidence | None = None, *, meaning: Meaning = "likelihood"
    ) -> Floats:
        """The target's distribution given each row of evidence, of shape (rows, states).

        A row whose evidence is impossible is NaN, and a ``ConflictWarning`` names it.
        """
        inference, suspect = self._infer((target,), evidence, meaning)
        if suspect and len(rows := np.flatnonzero(inference.conflict)):
            message = (
                f"conflict: the evidence is impossible in {len(rows)} of {len(inference.posterior)}"
                f" rows, first in row {rows[0]}; they have no probability of {target!r}"
            )
            warnings.warn(message, ConflictWarning, stacklevel=2)
        return inference.posterior

    def infer(
        self,
        target: str | Sequence[str],
        evidence: Evidence | None = None,
        *,
        meaning: Meaning = "likelihood",
    ) -> Inference:
        """As ``posterior``, but with conflicts as flags. Several targets give their joint
        distribution, with an axis for each."""
        if isinstance(target, str):
            return self._infer((target,), evidence, meaning)[0]
        joint, log_evidence = self._infer(tuple(target), evidence, meaning)[0]
        shape = [len(self.nodes[name].states) for name in target]
        return Inference(joint.reshape(len(joint), *shape), log_evidence)

    def with_tables(self, tables: Mapping[str, Floats]) -> Self:
        """The same structure with some tables replaced."""
        changed = {name: replace(self.node(name), table=table) for name, table in tables.items()}
        return type(self)({**self.nodes, **changed}.values())

    def to_tree(self) -> Tree:
        return {
            "nodes": [
                {"name": n.name, "states": [*n.states], "parents": [*n.parents], "table": n.table}
                for n in self.nodes.values()
            ]
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(Node(**node) for node in tree["nodes"])

    def _infer(
        self, targets: tuple[str, ...], evidence: Evidence | None, meaning: Meaning
    ) -> tuple[Inference, bool]:
        """The answer, and whether any row may be a conflict."""
        if evidence is not None and not hasattr(evidence, "keys"):
            raise InputError("evidence maps the names of nodes to what is known of each")
        if evidence is None or not len(evidence.keys()):
            evidence = {targets[0]: None}
        # Sorted, so that the order of a caller's dict changes neither the plan nor the last digit.
        observed = tuple(sorted(evidence, key=str))
        plan = self._plans.get((targets, observed, meaning))
        if plan is None:
            plan = self._compile(targets, observed, meaning)
        arrays = [evidence[name] for name in observed]
        if not plan.accepts(arrays):
            weights = as_weights(self.nodes, evidence)
            arrays = [weights[name] for name in observed]
        shares, log_totals, suspect = plan.run(arrays)
        if suspect and len(unsound := np.flatnonzero(np.isnan(log_totals))):
            refuse_unsound(dict(zip(observed, arrays, strict=True)), int(unsound[0]))
        if meaning == "distribution" and shares.shape[1] > self._cells(targets):
            impossible = ~(shares[:, -1] == 0)
            shares, suspect = shares[:, :-1], True
            shares[impossible], log_totals[impossible] = np.nan, -np.inf
        return Inference(shares, log_totals), suspect

    def _compile(
        self, targets: tuple[str, ...], observed: tuple[str, ...], meaning: Meaning
    ) -> Plan:
        for name in (*targets, *observed):
            self.node(name)
        if len(set(targets)) < len(targets):
            raise InputError(f"a target is named twice in {list(targets)}")
        if meaning == "likelihood":
            nodes = with_ancestors(self.nodes, (*targets, *observed))
            sizes = {node.name: len(node.states) for node in nodes}
            tables = [(node.family, node.table) for node in nodes]
            plan = Plan(sizes, tables, [[name] for name in observed], targets)
        elif meaning == "distribution":
            plan = self._mixture(targets, observed)
        else:
            raise unknown("meaning", meaning, get_args(Meaning.__value__))
        if len(self._plans) >= _PLANS_KEPT:
            del self._plans[next(iter(self._plans))]
        self._plans[targets, observed, meaning] = plan
        return plan

    def _mixture(self, targets: tuple[str, ...], observed: tuple[str, ...]) -> Plan:
        """Averages the answer for each combination of states, weighted by the product of weights.

        "Unknown" is one more state of each node. If a combination is impossible, one more column
        of the answer gathers the weight that a row puts on it.
        """
        shape = [len(self.nodes[name].states) + 1 for name in observed]
        if (count := math.prod(shape)) > MAX_COMBINATIONS:
            raise InputError(
                f"as distributions, {len(observed)} observed nodes make {count:,} "
                f"combinations and the limit is {MAX_COMBINATIONS:,}; observe fewer nodes, or "
                "read the weights as likelihoods"
            )
        findings = [np.vstack([np.eye(size - 1), np.ones(size - 1)]) for size in shape]
        answers = np.empty((count, self._cells(targets)))
        for start in range(0, count, _COMBINATIONS_AT_ONCE):
            some = np.arange(start, min(start + _COMBINATIONS_AT_ONCE, count))
            codes = zip(observed, findings, np.unravel_index(some, shape), strict=True)
            evidence = {name: rows[code] for name, rows, code in codes}
            answers[some] = self._infer(targets, evidence, "likelihood")[0].posterior
        if (impossible := np.isnan(answers[:, 0])).any():
            answers = np.column_stack([np.nan_to_num(answers), impossible])
        sizes = dict(enumerate([*shape, answers.shape[1]]))
        *axes, answer = sizes
        tables = [([*sizes], answers.reshape(*shape, -1))]
        return Plan(sizes, tables, [[axis] for axis in axes], [answer], unknown_state=True)

    def _cells(self, names: Iterable[str]) -> int:
        return math.prod([len(self.nodes[name].states) for name in names])
