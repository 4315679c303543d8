"""A discrete network at work on a desk: what it carries between bars, and its explanations."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from foreshock.arrays import Floats, Ints
from foreshock.models import network as networks
from foreshock.models.features import Feature
from foreshock.models.fuzzy import FuzzyVariable, Shape
from foreshock.models.fuzzy_network import DiscreteModel
from foreshock.models.network.drivers import withdraw_each
from foreshock.monitors import Column, Driver, Explanation, Node, Table, View
from foreshock.monitors.evidence import Evidence, Keys
from foreshock.times import NEVER

_MOST_NODES_DRAWN = 40
_CONFLICT = "The evidence conflicts: it points both ways, or is rare together."


def variable_of(network: networks.Network, node: str, sets: Mapping[str, Shape]) -> FuzzyVariable:
    """The desk file's sets for a node, in the order of its states."""
    if set(states := network.states(node)) != set(sets):
        raise ValueError(
            f"evidence.{node} has sets for {', '.join(sets)}, "
            f"and the node's states are {', '.join(states)}"
        )
    return FuzzyVariable({state: sets[state] for state in states}, f"evidence.{node}")


class Beliefs(Table):
    """What each key's last closed bar hands on, in a network of two slices.

    The open bar is scored again and again, so its belief counts only once it has closed.
    """

    def __init__(self, model: DiscreteModel, **columns: Column) -> None:
        carried = Column(np.nan, model.dynamic.start().shape[1:] if model.dynamic else (0,))
        super().__init__(day=Column(NEVER), closed=carried, open=carried, **columns)

    def advance(
        self,
        model: DiscreteModel,
        rows: Ints,
        days: Ints,
        evidence: Mapping[str, Floats],
        today: int = NEVER,
    ) -> Floats | None:
        """Note these rows' latest bars. Returns the beliefs to forecast them from, if any.

        With ``today``, evidence that comes after a bar's day is kept out of what that bar hands on.
        """
        if model.dynamic is None:
            return None
        new = days > self["day"][rows]
        self["closed"][rows[new]], self["day"][rows[new]] = self["open"][rows[new]], days[new]
        beliefs, current = self["closed"][rows], new | (days >= today)
        after = model.dynamic.step(model.target, beliefs, evidence).belief
        self["open"][rows[current]] = after[current]
        return beliefs


class Finding(NamedTuple):
    """What is known of one node. With ``shares`` of its states, it is drawn as observed."""

    detail: str
    value: float | None = None
    shares: Floats | None = None


def weigh(
    model: DiscreteModel,
    evidence: Mapping[str, Floats],
    beliefs: Floats | None,
    score: Callable[..., Floats] | None = None,
) -> networks.Explanation:
    """The model's forecasts, or another ``score`` of the evidence, and each node's part in them."""
    kept = [] if beliefs is None else [beliefs]
    forecasts, effects = withdraw_each(score or model.forecast, evidence, *kept)
    return networks.Explanation(forecasts, effects, networks.surprise(model.network, evidence))


def explain_findings(
    model: DiscreteModel,
    evidence: Mapping[str, Floats],
    findings: Mapping[str, Finding],
    belief: Floats | None = None,
    score: Callable[..., Floats] | None = None,
) -> Explanation:
    """For one row of evidence. Give ``score`` to explain something other than the forecast."""
    why, hidden = weigh(model, evidence, belief, score), model.undrawn
    drivers = [Driver(n, float(why.drivers[n][0]), one.detail) for n, one in findings.items()]
    # Opposing odds mean nothing for other numbers, so only surprise can flag those.
    conflicts = (
        why._replace(drivers={}) if score or model.forecasts_a_number else why
    ).conflicting[0]
    nodes = []
    if len(model.network.nodes) <= _MOST_NODES_DRAWN and not math.isnan(why.probability[0]):
        for name, node in model.network.nodes.items():
            if name not in hidden:
                _, value, shares = findings.get(name, Finding(""))
                beliefs = model.posterior(name, evidence, belief)[0] if shares is None else shares
                parents = [parent for parent in node.parents if parent not in hidden]
                observed = shares is not None
                nodes.append(Node(name, [*node.states], beliefs.tolist(), parents, observed, value))
    drivers.sort(key=lambda driver: -abs(driver.effect))
    return Explanation(drivers, network=nodes, notes=[_CONFLICT] if conflicts else [])


def explain_values(
    model: DiscreteModel,
    features: Mapping[str, Feature],
    values: Mapping[str, Floats],
    why_unknown: Callable[[str], str],
    belief: Floats | None = None,
) -> Explanation:
    """For one row of a network whose nodes are these features. Notes say why any is unobserved."""
    shares, findings, notes = model.evidence(values), {}, []
    for name, feature in features.items():
        if math.isnan(value := values[name][0]):
            notes.append(f"{name} is unobserved: {why_unknown(name)}.")
            continue
        state = model.variables[name].states[int(shares[name].argmax())].replace("_", " ")
        detail = f"{feature.show(value)}, {state}"
        findings[name] = Finding(detail, feature.unlogged(value), shares[name][0])
    why = explain_findings(model, shares, findings, belief)
    return Explanation(why.drivers, network=why.network, notes=notes + why.notes)


def explain_key(
    view: View, key: str, model: DiscreteModel, evidence: Evidence, beliefs: Beliefs
) -> Explanation:
    belief = beliefs["closed"][[beliefs.row_of[key]]] if key in beliefs.row_of else None
    values, why = evidence.values(view, Keys([key])), partial(evidence.why_unknown, view, key)
    return explain_values(model, evidence.features, values, why, belief)
