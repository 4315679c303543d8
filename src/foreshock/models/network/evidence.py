"""Evidence as callers write it, and as a plan takes it: one array of (rows, states) a node."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.models.network.nodes import Node, unknown

type Evidence = Mapping[str, Any]
"""By node: weights of shape (rows, states), where a row of NaN is no evidence; one list of weights,
a dict of them by state, or a state's name, for every row; or a name or ``None`` for each row."""

type Meaning = Literal["likelihood", "distribution"]
"""How weights such as (low 0.3, high 0.7) are read.

``likelihood``: what was seen is 7/3 times as likely if the node is high; its prior still counts.
``distribution``: the node is high with probability 0.7, whatever its prior (Jeffrey's rule).
"""


def as_weights(nodes: Mapping[str, Node], evidence: Evidence) -> dict[str, Floats]:
    """Evidence in any form as arrays that all have the same number of rows."""
    weights = {}
    for name, given in evidence.items():
        if name not in nodes:
            raise unknown("node", name, nodes)
        weights[name] = _weights(nodes[name], given)
    lengths = {len(array): name for name, array in weights.items() if len(array) != 1}
    if len(lengths) > 1:
        found = ", ".join(f"{name!r} has {rows}" for rows, name in lengths.items())
        raise InputError(f"evidence needs the same number of rows for every node: {found}")
    rows = next(iter(lengths), 1)
    return {
        name: array if len(array) == rows else np.repeat(array, rows, axis=0)
        for name, array in weights.items()
    }


def refuse_unsound(weights: Mapping[str, Floats], row: int) -> None:
    for name, array in weights.items():
        found = array[row]
        if not (np.isnan(found).all() or (np.isfinite(found) & (found >= 0)).all()):
            raise InputError(
                f"evidence for {name!r} in row {row} is {found.tolist()}; weights are finite and "
                "at least 0, or all NaN for no evidence"
            )


def _weights(node: Node, given: Any) -> Floats:
    size = len(node.states)
    given = _unwrapped(node, given)
    if isinstance(given, Mapping):
        by_index = {node.index(state): weight for state, weight in given.items()}
        given = [by_index.get(index, 0.0) for index in range(size)]
    try:
        array = np.asarray(given)
        if array.ndim <= 1 and array.dtype.kind in "OU":
            # As objects, since numpy would turn a NaN among names into the text "nan".
            return _observed(node, np.array(given, object, ndmin=1).tolist())
        weights = np.array(array, np.float64, ndmin=2, copy=None)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"evidence for {node.name!r} is not an array of numbers: {error}"
        ) from None
    if weights.shape[1:] != (size,):
        raise InputError(
            f"evidence for {node.name!r} has shape {array.shape}; it needs (rows, {size}), "
            f"a column for each of {', '.join(node.states)}, or the names of states"
        )
    return weights


def _unwrapped(node: Node, given: Any) -> Any:
    """pandas's labels and numpy's masks say more than the bare array under them."""
    if isinstance(given, np.ma.MaskedArray):
        return np.ma.filled(given.astype(np.float64), np.nan)
    if not hasattr(given, "axes"):
        return given
    if set(given.axes[-1]) == set(node.states):
        given = given[list(node.states)]
    return given.astype(object).where(given.notna(), np.nan).infer_objects()


def _observed(node: Node, states: list[Any]) -> Floats:
    size = len(node.states)
    code = {s: size if s is None or s != s else node.index(s) for s in dict.fromkeys(states)}
    patterns = np.vstack([np.eye(size), np.full(size, np.nan)])
    return patterns[[code[state] for state in states]]
