"""Estimating a network's tables from fuzzy cases."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.models.fuzzy_network import earlier
from foreshock.models.network import Network, Node
from foreshock.models.network.counts import cell_weights, normalised, summed
from foreshock.training.fuzzy_network.recipe import Tables
from foreshock.training.fuzzy_network.regimes import with_neighbouring_bars

_SETTLED = 1e-4


@dataclass(frozen=True)
class Cases:
    shares: dict[str, Floats]
    """Of each node that has data, (rows, states); a row of NaN is missing."""
    target: str
    scales: dict[str, Floats]
    """Of each node, (states, terms): what its states stand for in the logistic prior."""
    signs: dict[str, int]
    """1 for a parent whose higher values can only raise the target, -1 for the reverse."""
    runs: list[Ints]
    """The rows of each key, in order of time."""
    persistent: str | None


def estimate(
    blank: Network, cases: Cases, settings: Tables, experts: Mapping[str, Floats], seed: int
) -> Network:
    """``blank`` with its tables fitted. ``experts`` are prior tables, by node."""
    nodes, estimator, shares = blank.nodes.values(), settings.estimator, cases.shares
    hidden = {name for name in blank.nodes if name not in cases.shares}
    if hidden and estimator != "em":
        raise InputError(f'the hidden node {min(hidden)!r} needs tables.estimator = "em"')
    if estimator == "discriminative" and any(cases.target in node.parents for node in nodes):
        raise InputError("the discriminative estimator needs a target that has no children")
    overlap = np.minimum if estimator == "fuzzy_conditional" else np.multiply

    def counted(network: Network, evidence: Mapping[str, Floats] | None) -> dict[str, Floats]:
        return {
            node.name: summed(node, cell_weights(network, node.family, shares, evidence, overlap))
            for node in nodes
        }

    counts = counted(blank, None)
    priors = {node.name: _prior(node, cases, settings, experts) for node in nodes}
    if estimator in ("maximum_likelihood", "fuzzy_conditional"):
        # Only enough to give a combination that never occurred its prior.
        priors = {name: 1e-9 * normalised(prior) for name, prior in priors.items()}

    def fitted() -> Network:
        return blank.with_tables({n: normalised(counts[n] + priors[n]) for n in blank.nodes})

    if hidden:
        counts |= _uneven_start(blank, cases, hidden, experts, seed)
    network = fitted()
    if estimator == "em":
        for _ in range(settings.rounds):
            evidence = shares
            if cases.persistent in hidden:
                evidence = with_neighbouring_bars(network, cases.persistent, shares, cases.runs)
            counts |= counted(network, evidence)
            previous, network = network, fitted()
            moves = (network.nodes[name].table - previous.nodes[name].table for name in blank.nodes)
            if max(np.abs(move).max() for move in moves) < _SETTLED:
                break
    logistic = settings.prior == "logistic" and cases.target not in experts
    if logistic or estimator == "discriminative":
        table = _refit_target(network, cases, settings, priors[cases.target], logistic)
        network = network.with_tables({cases.target: table})
    if cases.signs:
        network = network.with_tables({cases.target: _monotone(network.nodes[cases.target], cases)})
    if cases.persistent:
        start = network.prior(cases.persistent)
        network = network.with_tables({earlier(cases.persistent): start})
    return network


def _prior(node: Node, cases: Cases, settings: Tables, experts: Mapping[str, Floats]) -> Floats:
    """Imaginary counts. Never quite zero, so that every row of the table is defined."""
    weighty = node.name == cases.target or node.name in experts
    rows = max(settings.prior_rows if weighty else settings.smoothing_rows, 1e-9)
    if node.name in experts:
        return rows * experts[node.name]
    if node.name not in cases.shares or settings.prior == "uniform":
        return rows * node.table
    # One more case of each state keeps a category that training never saw possible.
    frequencies = normalised(np.nansum(cases.shares[node.name], axis=0) + 1)
    return rows * np.broadcast_to(frequencies, node.table.shape)


def _uneven_start(
    blank: Network, cases: Cases, hidden: set[str], experts: Mapping[str, Floats], seed: int
) -> dict[str, Floats]:
    """EM cannot tell a hidden node's states apart unless they start different."""
    random, starts = np.random.default_rng(seed), {}
    for node in blank.nodes.values():
        if hidden & {*node.family} and node.name not in experts:
            starts[node.name] = 1000 * random.uniform(0.5, 1.5, node.table.shape)
    if (regime := cases.persistent) in starts:
        node = blank.nodes[regime]
        states = np.indices(node.table.shape)
        starts[regime] *= 1 + 20 * (states[node.parents.index(earlier(regime))] == states[-1])
    return starts


def _refit_target(
    network: Network, cases: Cases, settings: Tables, prior: Floats, logistic: bool
) -> Floats:
    """The target's table by its parents' weights alone, as they will be when forecasting."""
    node, outcomes = network.nodes[cases.target], cases.shares[cases.target]
    if not node.parents:
        return node.table
    features = {name: each for name, each in cases.shares.items() if name != cases.target}
    parts = cell_weights(network, node.parents, cases.shares, features)
    weights = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    prior = prior.reshape(-1, len(node.states))
    if logistic:
        prior = prior.sum(axis=1, keepdims=True) * _logistic(node, cases, weights)
    table = normalised(weights.T @ outcomes + prior)
    # Plain counts blur neighbouring cells, since every case is shared between them. Each round
    # gives a case to the cells that best explain its outcome, raising the forecasts' likelihood.
    for _ in range(settings.rounds if settings.estimator == "discriminative" else 0):
        credit = outcomes / np.maximum(weights @ table, 1e-12)
        table = normalised(table * (weights.T @ credit) + prior)
    return table.reshape(node.table.shape)


def _logistic(node: Node, cases: Cases, weights: sparse.csr_array) -> Floats:
    """The table that a logistic regression on the parents' values gives.

    A parent that comes out against its known effect is left out, and the rest are fitted again.
    """
    cells = np.indices(node.table.shape[:-1]).reshape(len(node.parents), -1)
    parts = {name: cases.scales[name][at] for name, at in zip(node.parents, cells, strict=True)}
    owners = np.array([name for name, part in parts.items() for _ in part.T])
    terms = np.hstack(list(parts.values()))
    values = weights @ terms
    terms = (terms - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
    outcomes = cases.shares[cases.target]
    rows, states = np.nonzero(outcomes)
    while True:
        model = LogisticRegression(solver="newton-cholesky")
        model.fit((weights @ terms)[rows], states, outcomes[rows, states])
        slopes = {
            name: sign * model.coef_[-1, owners == name][0]
            for name, sign in cases.signs.items()
            if np.sum(owners == name) == 1
        }
        if min(slopes.values(), default=0) >= 0:
            break
        terms[:, owners == min(slopes, key=slopes.__getitem__)] = 0
    table = np.full((len(terms), len(node.states)), 1e-9)
    table[:, model.classes_] += model.predict_proba(terms)
    return table


def _monotone(node: Node, cases: Cases) -> Floats:
    """A table near this one, in which no parent works against its known effect."""
    at_least = node.table[..., ::-1].cumsum(axis=-1)
    for name, sign in cases.signs.items():
        axis, order = node.parents.index(name), np.argsort(sign * cases.scales[name][:, 0])
        along = np.moveaxis(at_least, axis, 0)
        floor = np.minimum.accumulate(along[order[::-1]])[::-1]
        along[order] = (np.maximum.accumulate(along[order]) + floor) / 2
    return np.maximum(np.diff(at_least, prepend=0)[..., ::-1], 0)
