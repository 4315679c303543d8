"""Two-slice networks, filtered one bar at a time so that regimes persist."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Flags, Floats
from foreshock.errors import InputError
from foreshock.models.network.evidence import Evidence, as_weights, refuse_unsound
from foreshock.models.network.network import Network
from foreshock.models.network.nodes import Node, with_ancestors
from foreshock.models.network.plan import Plan


class Filtered(NamedTuple):
    posterior: Floats
    """The target's distribution; NaN where the evidence is impossible."""

    belief: Floats
    """The joint distribution of the carried nodes, flattened, to pass to the next bar."""

    conflict: Flags


class DynamicNetwork:
    """A network in which some nodes stand for the last bar's value of others.

    ``previous`` maps each such node to the one that it lags. Their own tables give the belief
    before the first bar. Filtering is exact, because the belief is their joint distribution.
    Weights are read as likelihoods; on a root whose table is uniform, the two meanings agree.

    >>> regime = ["calm", "stress"]
    >>> slices = Network([
    ...     Node("before", regime, [], np.array([0.9, 0.1])),
    ...     Node("regime", regime, ["before"], np.array([[0.95, 0.05], [0.1, 0.9]])),
    ...     Node("move", ["small", "large"], ["regime"], np.array([[0.9, 0.1], [0.4, 0.6]])),
    ... ])
    >>> dynamic = DynamicNetwork(slices, previous={"before": "regime"})
    >>> dynamic.filter("regime", {"move": ["large", "large", "small"]}).posterior[:, 1].round(2)
    array([0.48, 0.84, 0.59])
    """

    def __init__(self, network: Network, previous: Mapping[str, str]) -> None:
        self.network = network
        self.previous = dict(previous)
        self._check()
        self._start = network.infer(list(previous)).posterior.reshape(1, -1)
        self._plans: dict[Hashable, Plan] = {}

    def start(self, rows: int = 1) -> Floats:
        """The belief before any bar, of shape (rows, combinations of the carried states)."""
        return self._start.repeat(rows, axis=0)

    def step(self, target: str, belief: Floats, evidence: Evidence) -> Filtered:
        """One bar for many keys, a row each. Nothing is remembered here: score an open bar as often
        as needed, and keep the new belief only when it closes.

        A belief of NaN starts afresh. A row in conflict moves on as if nothing had been seen.
        """
        weights = dict(sorted(as_weights(self.network.nodes, evidence).items()))
        plan = self._plan(target, tuple(weights))
        if np.isnan(belief).any():
            belief = np.where(np.isnan(belief), self._start, belief)
        arrays = [a if len(a) != 1 else a.repeat(len(belief), axis=0) for a in weights.values()]
        if not plan.accepts([belief, *arrays]):
            raise InputError(
                f"the belief has shape {belief.shape}; it needs a row of {self._start.size} floats "
                "for each row of evidence"
            )
        joint, log_totals, suspect = plan.run([belief, *arrays])
        posterior, carried = self._split(target, joint)
        conflict = log_totals == -np.inf
        if suspect:
            for row in np.flatnonzero(np.isnan(log_totals))[:1]:
                refuse_unsound(dict(zip(weights, arrays, strict=True)), int(row))
            unseen = self._plan(target, ()).run([belief[conflict]])[0]
            carried[conflict] = self._split(target, unseen)[1]
        return Filtered(posterior, carried, conflict)

    def filter(self, target: str, evidence: Evidence, belief: Floats | None = None) -> Filtered:
        """One key's history, a row for each bar. Each row uses that bar and earlier ones only."""
        weights = as_weights(self.network.nodes, evidence)
        belief = self._start if belief is None else belief
        bars = []
        for bar in range(max(map(len, weights.values()), default=1)):
            bars.append(
                self.step(target, belief, {n: w[bar : bar + 1] for n, w in weights.items()})
            )
            belief = bars[-1].belief
        return Filtered(
            *map(np.concatenate, zip(*bars or [self.step(target, belief[:0], {})], strict=True))
        )

    def unroll(self, bars: int) -> Network:
        """The same model as a plain network, with nodes ``name@0`` to ``name@{bars - 1}``."""

        def named(name: str, bar: int) -> str:
            if name not in self.previous:
                return f"{name}@{bar}"
            return f"{self.previous[name]}@{bar - 1}" if bar else name

        return Network(
            replace(node, name=named(name, bar), parents=[named(p, bar) for p in node.parents])
            for bar in range(bars)
            for name, node in self.network.nodes.items()
            if bar == 0 or name not in self.previous
        )

    def _check(self) -> None:
        if not self.previous or len(set(self.previous.values())) < len(self.previous):
            raise InputError("a dynamic network needs lagged nodes, each lagging a different node")
        for before, now in self.previous.items():
            lagged: Node = self.network.node(before)
            if now in self.previous:
                raise InputError(f"{before!r} lags {now!r}, which is itself lagged")
            if lagged.states != self.network.states(now):
                raise InputError(f"{before!r} lags {now!r}, so they need the same states")
            if late := [parent for parent in lagged.parents if parent not in self.previous]:
                raise InputError(f"the arc from {late[0]!r} to {before!r} points back in time")

    def _outputs(self, target: str) -> list[str]:
        return list(dict.fromkeys([*self.previous.values(), target]))

    def _plan(self, target: str, observed: tuple[str, ...]) -> Plan:
        if (target, observed) not in self._plans:
            outputs = self._outputs(self.network.node(target).name)
            nodes = with_ancestors(self.network.nodes, [*outputs, *observed, *self.previous])
            self._plans[target, observed] = Plan(
                {node.name: len(node.states) for node in nodes},
                [(node.family, node.table) for node in nodes if node.name not in self.previous],
                [list(self.previous), *([name] for name in observed)],
                outputs,
            )
        return self._plans[target, observed]

    def _split(self, target: str, joint: Floats) -> tuple[Floats, Floats]:
        """The target's distribution and the carried nodes', from their joint one."""
        outputs = self._outputs(target)
        sizes = [len(self.network.states(name)) for name in outputs]
        at, rows, carried = outputs.index(target), len(joint), self._start.size
        around = (math.prod(sizes[:at]), sizes[at], math.prod(sizes[at + 1 :]))
        posterior = joint.reshape(rows, *around).sum(axis=(1, 3))
        return posterior, joint.reshape(rows, carried, joint.shape[1] // carried).sum(axis=2)
