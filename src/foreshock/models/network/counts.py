"""Fuzzy counts: a case adds to each cell of a table the product of its shares in those states."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from foreshock.arrays import Floats
from foreshock.models.network.evidence import Meaning
from foreshock.models.network.network import Network
from foreshock.models.network.nodes import Node

_CELLS_AT_ONCE = 2**21


def cell_weights(
    network: Network,
    members: Sequence[str],
    shares: Mapping[str, Floats],
    evidence: Mapping[str, Floats] | None,
    overlap: np.ufunc = np.multiply,
    meaning: Meaning = "likelihood",
) -> Iterator[Floats]:
    """Each row's weight in each combination of the members' states, a few rows at a time.

    A row that lacks a member gets its expected weights given ``evidence``, or else none.
    """
    sizes = [len(network.states(name)) for name in members]
    total = max(map(len, shares.values()), default=0)
    step = max(_CELLS_AT_ONCE // math.prod(sizes), 1)
    for start in range(0, total, step):
        rows = np.arange(start, min(start + step, total))
        weights = np.ones((len(rows), 1))
        for name, size in zip(members, sizes, strict=True):
            own = shares[name][rows] if name in shares else np.full((len(rows), size), np.nan)
            weights = overlap(weights[:, :, None], own[:, None, :]).reshape(len(rows), -1)
        lacking = np.isnan(weights[:, 0])
        if evidence is not None and lacking.any():
            seen = {name: each[rows[lacking]] for name, each in evidence.items()}
            expected = network.infer(members, seen, meaning=meaning).posterior
            weights[lacking] = expected.reshape(-1, weights.shape[1])
        weights[np.isnan(weights[:, 0])] = 0
        yield weights


def summed(node: Node, weights: Iterator[Floats]) -> Floats:
    """The counts of all the rows, in the shape of the node's table."""
    parts = (part.sum(axis=0).reshape(node.table.shape) for part in weights)
    return sum(parts, np.zeros_like(node.table))


def normalised(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)
