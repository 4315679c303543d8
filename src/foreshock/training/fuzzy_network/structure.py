"""Which node depends on which: as given, or learnt under required and forbidden arcs."""

import graphlib
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.models.network.nodes import unknown
from foreshock.training.fuzzy_network.recipe import Structure

type Arc = tuple[str, str]


def check_arcs(settings: Structure, nodes: Sequence[str]) -> None:
    for arc in (*settings.arcs, *settings.forbidden):
        for name in arc:
            if name not in nodes:
                raise unknown(f"node, yet is in the arc {arc[0]} -> {arc[1]}", name, nodes)
    if both := sorted({*settings.arcs} & {*settings.forbidden}):
        raise InputError(f"the arc {both[0][0]} -> {both[0][1]} is both required and forbidden")
    if cycle := _cycle(settings.arcs):
        raise InputError(f"the arcs form a cycle: {' -> '.join(cycle)}")


def learn_arcs(shares: Mapping[str, Floats], target: str, settings: Structure) -> list[Arc]:
    """The required arcs, then those learnt among the nodes that have data."""
    features = [name for name in shares if name != target]
    learn, arcs = settings.learn, list(dict.fromkeys(settings.arcs))

    def allowed(arc: Arc) -> bool:
        return arc not in settings.forbidden and arc not in arcs and not _cycle([*arcs, arc])

    if learn in ("parents", "naive", "tan"):
        direct = [(name, target) if learn == "parents" else (target, name) for name in features]
        arcs.extend(filter(allowed, direct))
    if learn in ("parents", "tan", "chow_liu"):
        # Among parents, the tree lets a missing one be inferred from the others.
        members = [target, *features] if learn == "chow_liu" else features
        given = shares[target] if learn == "tan" else np.ones((len(shares[target]), 1))
        weights = {
            (one, other): _information(shares[one], shares[other], given)
            for one, other in combinations(members, 2)
        }
        joined = members[:1]
        while len(joined) < len(members):
            offers = [
                (arc in arcs, weight, arc)
                for (one, other), weight in weights.items()
                if (one in joined) != (other in joined)
                for arc in [(one, other) if one in joined else (other, one)]
            ]
            choices = (arc for *_, arc in sorted(offers, reverse=True))
            best = next((arc for arc in choices if arc in arcs or allowed(arc)), None)
            arcs.extend([best] if best and best not in arcs else [])
            joined.append(best[1] if best else next(m for m in members if m not in joined))
    elif learn in ("hill_climbing", "tabu", "miic"):
        arcs.extend(filter(allowed, _searched(shares, learn, settings)))
    return arcs


def _information(one: Floats, other: Floats, given: Floats) -> float:
    """Mutual information of two nodes given a third, from fuzzy counts."""
    counts = np.einsum("ra,rb,rc->abc", *map(np.nan_to_num, (one, other, given))) + 1e-12
    apart = counts.sum(1, keepdims=True) * counts.sum(0, keepdims=True) / counts.sum((0, 1))
    return float(rel_entr(counts, apart).sum() / counts.sum())


def _searched(shares: Mapping[str, Floats], learn: str, settings: Structure) -> list[Arc]:
    """pyAgrum searches complete rows, with each value in the state that it is most in."""
    import pyagrum

    names = list(shares)
    complete = ~np.any([np.isnan(each[:, 0]) for each in shares.values()], axis=0)
    if complete.sum() < 2:
        raise InputError(f"too few rows: {learn} needs rows with no missing value; set missing")
    template = pyagrum.BayesNet()
    # Numbered, so that no name of the analyst's passes through the CSV file that pyAgrum writes.
    for number, each in enumerate(shares.values()):
        template.add(pyagrum.RangeVariable(f"n{number}", "", 0, each.shape[1] - 1))
    states = {f"n{at}": each[complete].argmax(axis=1) for at, each in enumerate(shares.values())}
    learner: Any = pyagrum.BNLearner(pd.DataFrame(states), template)
    learner.setNumberOfThreads(1)
    learner.setMaxIndegree(settings.max_parents)
    if learn == "miic":
        learner.useMIIC()
    else:
        (learner.useLocalSearchWithTabuList if learn == "tabu" else learner.useGreedyHillClimbing)()
        learner.useScoreBIC()
    for constrain, listed in (
        (learner.addMandatoryArc, settings.arcs),
        (learner.addForbiddenArc, settings.forbidden),
    ):
        for tail, head in listed:
            if tail in shares and head in shares:
                constrain(names.index(tail), names.index(head))
    return [(names[tail], names[head]) for tail, head in sorted(learner.learnDAG().arcs())]


def _cycle(arcs: Sequence[Arc]) -> list[str]:
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for tail, head in arcs:
        sorter.add(head, tail)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []
