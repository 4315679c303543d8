"""One set of evidence on a network, and the questions that can be asked of it."""

import itertools
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from foreshock.analysis.picture import draw
from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.models import SHIPPED, fuzzy_network
from foreshock.models.fuzzy_network import FuzzyNetwork
from foreshock.models.network import Explanation, Meaning, Network, explain, load_network
from foreshock.models.network.evidence import as_weights
from foreshock.models.network.nodes import unknown, with_ancestors
from foreshock.models.oprisk.capital import Convention, capital_at_risk, state_costs

type Source = str | os.PathLike[str] | Network | FuzzyNetwork

_ROUNDING = 1e-6
"""pyAgrum reads BIF and NET tables in single precision."""


class FarOffWarning(UserWarning):
    """A number given as evidence is unlike those that the model was trained on."""


class Scenario:
    """``source`` is a network or model, a file of either, or the name of one that ships.

    Evidence for a node is a state's name, weights as a list or by state, or, for a model with
    fuzzy sets, a number in its natural units: 12 for a VIX of 12, and 0.2 or "20%" for a fall of
    a fifth. A model brings its own target and meaning. Where a question is about one state of the
    target, that is the last unless ``state`` is given.

    >>> scenario = Scenario("operational-risk", {"economic_cycle": "Down"}, target="cost_of_fraud")
    >>> bool(scenario.what_if().loc["0", "change"] < 0)
    True
    """

    def __init__(
        self,
        source: Source,
        evidence: Mapping[str, Any] | None = None,
        *,
        target: str | None = None,
        state: str | None = None,
        meaning: Meaning | None = None,
    ) -> None:
        opened = source if isinstance(source, Network | FuzzyNetwork) else _open(Path(source))
        self.model = model = opened if isinstance(opened, FuzzyNetwork) else None
        self.network = opened.network if isinstance(opened, FuzzyNetwork) else opened
        self.meaning: Meaning = meaning or (model.meaning if model else "likelihood")
        self.target = target or (model.target if model else None)
        self._state = state
        self._numbers: dict[str, float] = {}
        given = {node: self._finding(node, found) for node, found in (evidence or {}).items()}
        self.evidence = as_weights(self.network.nodes, given)
        if any(len(weights) != 1 for weights in self.evidence.values()):
            raise InputError("a scenario is one row of evidence; for many, use Network.posterior")
        self.evidence = {n: w for n, w in self.evidence.items() if not np.isnan(w).all()}
        if self._is_impossible(self.evidence):
            raise InputError(
                f"conflict: the evidence on {' and '.join(self._culprits())} is impossible under "
                "this network, so there is no probability to give"
            )
        for note in self.far_off():
            warnings.warn(note, FarOffWarning, stacklevel=2)

    @property
    def state(self) -> str:
        return self._state or self.network.states(self._target)[-1]

    def posterior(self, node: str) -> Floats:
        return self.network.infer(node, self.evidence, meaning=self.meaning).posterior[0]

    def what_if(self) -> pd.DataFrame:
        """The target's distribution with no evidence, and with it."""
        table = pd.DataFrame(
            {
                "baseline": self.network.prior(self._target),
                "scenario": self.posterior(self._target),
            },
            pd.Index(self.network.states(self._target), name=self._target),
        )
        return table.assign(change=table["scenario"] - table["baseline"])

    def forecast(self) -> float:
        """What a model would score: its event's probability, or its defuzzified value."""
        if self.model is None:
            raise InputError("only a trained model has a forecast; use what_if for a network")
        return float(self.model.read(self.posterior(self.model.target)[None])[0])

    def readings(self) -> pd.DataFrame:
        """How each number was read, beside the range that held 99% of its values in training."""
        rows = []
        for node, value in self._numbers.items():
            assert self.model is not None
            show, usual = partial(self.model.show, node), self.model.design.ranges.get(node, ())
            shares = zip(self.network.states(node), self.evidence[node][0], strict=True)
            states = ", ".join(f"{state} {share:.0%}" for state, share in shares if share >= 0.005)
            far_off = bool(usual) and not min(usual) <= value <= max(usual)
            rows.append((node, show(value), states, " to ".join(map(show, usual)), far_off))
        columns = ["evidence", "value", "read as", "in training", "far off"]
        return pd.DataFrame(rows, columns=columns).set_index("evidence")

    def far_off(self) -> list[str]:
        """A sentence on each number that is outside that range, as one in the wrong units is."""
        return [
            f"{node} is {value}, outside the {usual} of 99% of training, so the answer is "
            "unreliable. Check its units"
            + (": write 20% or 0.2 for a fifth." if value.endswith("%") else ".")
            for node, value, _, usual, far_off in self.readings().itertuples()
            if far_off
        ]

    def explanation(self) -> Explanation:
        return explain(self.network, self._target, self.state, self.evidence, meaning=self.meaning)

    def drivers(self) -> pd.DataFrame:
        """The probability with each piece of evidence withdrawn, the strongest piece first."""
        why = self.explanation()
        rows = [(n, why.probability[0] - effect[0], effect[0]) for n, effect in why.drivers.items()]
        return _ranked(rows, ["evidence", "without it", "effect"])

    def diagnosis(self) -> pd.DataFrame:
        """For each unobserved node that the evidence moves, the state that it raises most."""
        rows = []
        for name, node in self.network.nodes.items():
            if name not in self.evidence:
                before, after = self.network.prior(name), self.posterior(name)
                top = int(np.argmax(after - before))
                rows.append(
                    (name, node.states[top], before[top], after[top], (after - before)[top])
                )
        moved = [row for row in rows if row[-1] > _ROUNDING]
        return _ranked(moved, ["node", "state", "baseline", "scenario", "change"])

    def sensitivity(self) -> pd.DataFrame:
        """How far the probability would swing on learning each node's state for certain."""
        rows = []
        for name in self._others():
            states = self.network.states(name)
            evidence = self.evidence | {name: np.eye(len(states))}
            found = self.network.infer(self._target, evidence, meaning=self.meaning)
            chances = found.posterior[:, self._column]
            if not found.conflict.all():
                low, high = int(np.nanargmin(chances)), int(np.nanargmax(chances))
                swing = chances[high] - chances[low]
                rows.append((name, states[low], chances[low], states[high], chances[high], swing))
        return _ranked(rows, ["node", "lowest if", "lowest", "highest if", "highest", "swing"])

    def importance(self) -> pd.DataFrame:
        """Each unobserved node's mutual information with the target, given the evidence."""
        uncertainty, rows = _bits(self.posterior(self._target)), []
        for name in self._others():
            if name not in self.evidence:
                pair = (name, self._target)
                joint = self.network.infer(pair, self.evidence, meaning=self.meaning).posterior[0]
                bits = max(_bits(joint.sum(axis=1)) + uncertainty - _bits(joint), 0.0)
                rows.append((name, bits / uncertainty if uncertainty else 0.0, bits))
        return _ranked(rows, ["node", "share of uncertainty", "bits"])

    def parameters(self, most: int = 20) -> pd.DataFrame:
        """The table entries that the probability depends on most.

        ``slope`` is its derivative by the entry, as the rest of the entry's row is scaled to keep
        a sum of 1. ``effect`` is the derivative by the entry's log odds, which ranks entries of
        different sizes fairly. Entries of 0 and 1 are taken to be certain.
        """
        rows = []
        for node in with_ancestors(self.network.nodes, [self._target, *self.evidence]):
            spread = node.table * (1 - node.table)
            pull = self._covariance(node.family)
            effects = np.where(spread > 0, pull - node.table * pull.sum(axis=-1, keepdims=True), 0)
            if len(node.states) == 2:
                effects[..., 0] = 0  # It mirrors the other state.
            for flat in np.argsort(-np.abs(effects), axis=None)[:most]:
                if abs(effects[cell := np.unravel_index(flat, effects.shape)]) > 1e-12:
                    *given, own = (
                        f"{name}={self.network.states(name)[index]}"
                        for name, index in zip(node.family, cell, strict=True)
                    )
                    slope = effects[cell] / spread[cell]
                    rows.append((own, ", ".join(given), node.table[cell], slope, effects[cell]))
        return _ranked(rows, ["entry", "given", "value", "slope", "effect"]).head(most)

    def capital(self, levels: Sequence[float]) -> pd.DataFrame:
        """Capital-at-Risk, for a target whose states are named by amounts."""
        costs = state_costs(self.network.states(self._target))
        chances = self.what_if()[["baseline", "scenario"]].to_numpy().T
        rows = [
            (level, convention, *capital_at_risk(costs, chances, level, convention))
            for level in levels
            for convention in get_args(Convention.__value__)
        ]
        table = pd.DataFrame(rows, columns=["level", "convention", "baseline", "scenario"])
        return table.assign(change=table["scenario"] - table["baseline"]).set_index("level")

    def picture(self, path: str | os.PathLike[str]) -> None:
        """Draw the network with every node's distribution, as SVG, PNG or PDF."""
        draw(self.network, self.posterior, set(self.evidence), self.target, Path(path))

    @property
    def _target(self) -> str:
        if self.target is None:
            raise InputError("this question needs a target node")
        return self.target

    @property
    def _column(self) -> int:
        return self.network.node(self._target).index(self.state)

    def _others(self) -> list[str]:
        return [name for name in self.network.nodes if name != self._target]

    def _finding(self, node: str, found: Any) -> Any:
        states, model = self.network.states(node), self.model
        if not isinstance(found, str | Real) or found in states:
            return found
        if not (model and model.is_numeric(node)):
            return str(found)
        # A level has its feed's units, in which 4% may be 4 or 0.04.
        per_cent = str(found).endswith("%") and model.show(node, 0.0).endswith("%")
        try:
            number = float(str(found)[:-1]) / 100 if per_cent else float(found)
        except ValueError:
            raise unknown(f"plain number or a state of {node!r}", str(found), states) from None
        if math.isinf(number) or (math.isnan(number) and isinstance(found, str)):
            raise InputError(f"{node} must be a finite number, not {found}")
        values = model.encode({node: number})
        if not math.isnan(number):
            self._numbers[node] = float(values[node][0])
        return model.evidence(values)[node]

    def _is_impossible(self, evidence: Mapping[str, Floats]) -> bool:
        node = self.target or next(iter(self.network.nodes))
        return bool(self.network.infer(node, evidence, meaning=self.meaning).conflict[0])

    def _culprits(self) -> list[str]:
        """Findings that are impossible together, of which none can be spared."""
        kept = dict(self.evidence)
        for name in self.evidence:
            rest = {other: weights for other, weights in kept.items() if other != name}
            if self._is_impossible(rest):
                kept = rest
        return list(kept)

    def _covariance(self, family: Sequence[str]) -> Floats:
        """Of the event with each cell of a table: the probability's derivative by its logarithm."""
        names = list(dict.fromkeys([*family, self._target]))
        axis, event = names.index(self._target), np.eye(len(self.network.states(self._target)))
        shape = [-1 if at == axis else 1 for at in range(len(names))]
        total = np.zeros([len(self.network.states(name)) for name in names])
        for weight, evidence in self._as_likelihoods():
            joint = self.network.infer(names, evidence).posterior[0]
            with_event = joint * event[self._column].reshape(shape)
            total += weight * (with_event - with_event.sum() * joint)
        return total if self._target in family else total.sum(axis=-1)

    def _as_likelihoods(self) -> Iterator[tuple[float, Mapping[str, Floats]]]:
        """Evidence read as distributions is a weighted mean of certain findings."""
        if self.meaning == "likelihood":
            yield 1.0, self.evidence
            return
        shares = {name: weights[0] / weights.sum() for name, weights in self.evidence.items()}
        for states in itertools.product(*map(np.flatnonzero, shares.values())):
            chosen = list(zip(shares, states, strict=True))
            weight = math.prod(shares[name][state] for name, state in chosen)
            yield weight, {name: np.eye(len(shares[name]))[[state]] for name, state in chosen}


def _open(path: Path) -> Network | FuzzyNetwork:
    if not path.suffix:
        suffixes = (".bif", fuzzy_network.SUFFIX)
        shipped = {file.stem: file for file in sorted(SHIPPED.iterdir()) if file.suffix in suffixes}
        if str(path) not in shipped:
            raise unknown("network file or shipped network", str(path), shipped)
        path = shipped[str(path)]
    is_model = path.suffix == fuzzy_network.SUFFIX
    return fuzzy_network.load_model(path) if is_model else load_network(path)


def _bits(chances: Floats) -> float:
    possible = chances[chances > 0]
    return float(-(possible * np.log2(possible)).sum())


def _ranked(rows: Sequence[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    """Indexed by the first column, and in falling order of the last one's size."""
    ordered = sorted(rows, key=lambda row: -round(abs(row[-1]), 12))
    return pd.DataFrame(ordered, columns=columns).set_index(columns[0])
