"""A trained fuzzy Bayesian network: numbers in, a forecast out, and its ``.fbn`` file."""

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from foreshock import archive
from foreshock.arrays import Floats
from foreshock.errors import InputError, StoredDataError
from foreshock.models import SHIPPED
from foreshock.models.features import Feature, ModelInput, logarithms
from foreshock.models.fuzzy import FuzzyVariable, Shape
from foreshock.models.network import DynamicNetwork, Meaning, Network, OnlineTables
from foreshock.models.tasks import Task

SUFFIX = ".fbn"
_KIND, _FORMAT = "fuzzy network", 1


class Online(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The target's table goes on learning as outcomes mature."""

    half_life_bars: Annotated[float, msgspec.Meta(gt=0)] = 2500
    prior_rows: Annotated[float, msgspec.Meta(gt=0)] = 100


class Levels(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where the model's default rule fires and clears."""

    above: float
    clear: float

    def __post_init__(self) -> None:
        if not -np.inf < self.clear <= self.above < np.inf:
            raise InputError("`clear` must be a number at or under `above`")


class Provenance(msgspec.Struct, frozen=True):
    name: str
    recipe: dict[str, Any]
    seed: int
    span: str
    rows: int
    keys: int


class Design(msgspec.Struct, frozen=True, kw_only=True):
    """All of a model but its arcs and tables."""

    target: str
    question: str
    meaning: Meaning
    sets: dict[str, dict[str, Shape]]
    """Of every node that a number stands behind."""
    base_rate: float
    """The mean outcome in training."""
    defuzzify: Literal["mean", "median"] | None = None
    """How a numeric target is read. Without it, the target's last state is the event."""
    inputs: dict[str, ModelInput] = {}
    features: dict[str, Feature] = {}
    task: Task | None = None
    ranges: dict[str, tuple[float, float]] = {}
    """Of each feature, the 0.5% and 99.5% quantiles in training."""
    fills: dict[str, float] = {}
    """What stands in for a missing value. Any other is left unobserved."""
    persistent: str | None = None
    online: Online | None = None
    alert: Levels | None = None
    provenance: Provenance | None = None


def earlier(node: str) -> str:
    """The node that stands for this one a bar ago."""
    return f"{node}_before"


class DiscreteModel:
    """A network that is asked one question: the chance that its target is in one state.

    ``variables`` turn numbers into evidence. ``previous`` names, for a network of two slices, each
    node that stands for the last bar's value of another.
    """

    forecasts_a_number = False
    undrawn: Collection[str] = ()
    """Nodes that training added, and that pictures leave out."""

    def __init__(
        self,
        network: Network,
        target: str,
        state: int,
        variables: Mapping[str, FuzzyVariable],
        meaning: Meaning = "likelihood",
        previous: Mapping[str, str] | None = None,
    ) -> None:
        self.network, self.target, self._state = network, target, state
        self.variables, self.meaning = variables, meaning
        self.dynamic = DynamicNetwork(network, previous) if previous else None

    def evidence(self, values: Mapping[str, Floats]) -> dict[str, Floats]:
        """Each value's share in its node's states. NaN is no evidence."""
        return {name: self.variables[name].shares(column) for name, column in values.items()}

    def forecast(self, evidence: Mapping[str, Floats], belief: Floats | None = None) -> Floats:
        """The event's probability, or the target's value, for each row; NaN if it is impossible."""
        return self.read(self.posterior(self.target, evidence, belief))

    def posterior(
        self, node: str, evidence: Mapping[str, Floats], belief: Floats | None = None
    ) -> Floats:
        """A network of two slices also takes each row's belief from the bar before."""
        if self.dynamic and belief is not None:
            return self.dynamic.step(node, belief, evidence).posterior
        return self.network.infer(node, evidence, meaning=self.meaning).posterior

    def read(self, posterior: Floats) -> Floats:
        return posterior[:, self._state]


class FuzzyNetwork(DiscreteModel):
    """
    >>> model = load_model("instrument_stress")
    >>> calm, wild = model.forecast(model.evidence(model.encode({"volatility": [0.1, 0.6]})))
    >>> bool(calm < model.design.base_rate < wild)
    True
    """

    def __init__(self, network: Network, design: Design) -> None:
        variables = {name: FuzzyVariable(sets, name) for name, sets in design.sets.items()}
        previous = {earlier(design.persistent): design.persistent} if design.persistent else None
        super().__init__(network, design.target, -1, variables, design.meaning, previous)
        self.design, self.forecasts_a_number = design, bool(design.defuzzify)
        self.undrawn = previous or ()
        self.observed = [name for name in variables if name != self.target]

    @cached_property
    def version(self) -> str:
        return archive.fingerprint(self.to_bytes())

    def encode(self, values: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        """Features' values from their natural units: 12 for a VIX of 12, and 0.2 for 20%."""
        encoded = {name: np.array(each, np.float64, ndmin=1) for name, each in values.items()}
        for name, column in encoded.items():
            if (feature := self.design.features.get(name)) and feature.log:
                if (column < 0).any():
                    low, high = map(feature.show, self.design.ranges[name])
                    raise InputError(
                        f"{name} cannot be {np.nanmin(column):g}; give the value itself, not its "
                        f"logarithm. In training it was from {low} to {high}"
                    )
                encoded[name] = logarithms(column)
        return encoded

    def show(self, node: str, value: float) -> str:
        """An encoded value in its natural units."""
        feature = self.design.features.get(node)
        return feature.show(value) if feature else f"{value:.3g}"

    def is_numeric(self, node: str) -> bool:
        """Whether a number stands behind the node, and not a category."""
        return node in self.design.features or (node == self.target and self.forecasts_a_number)

    def show_peaks(self, node: str) -> str:
        """The value at which each state is fully true, if a number stands behind the node.

        >>> load_model("market_stress").show_peaks("implied_volatility")
        '12, 22'
        """
        peaks = self.variables[node].peaks if self.is_numeric(node) else ()
        return ", ".join(self.show(node, peak) for peak in peaks)

    def evidence(self, values: Mapping[str, Floats]) -> dict[str, Floats]:
        """Each value's share in its node's states. NaN is no evidence.

        Values are as features compute them, so some are logarithms. :meth:`encode` makes them
        from the numbers that people quote.
        """
        evidence = {}
        for name, column in values.items():
            if name not in self.variables:
                raise InputError(f"{name!r} is not a node with values; choose from {self.observed}")
            if name in self.design.fills:
                column = np.where(np.isnan(column), self.design.fills[name], column)
            evidence[name] = self.variables[name].shares(column)
        return evidence

    def read(self, posterior: Floats) -> Floats:
        """The one number that a posterior of the target stands for.

        The mean weights each set's peak by its probability. The median spreads each probability
        evenly between the midpoints to the neighbouring peaks.
        """
        if self.design.defuzzify is None:
            return super().read(posterior)
        order = np.argsort(self.variables[self.target].peaks)
        peaks, posterior = self.variables[self.target].peaks[order], posterior[:, order]
        if self.design.defuzzify == "mean":
            return (posterior * peaks).sum(axis=1)
        edges = np.concatenate([peaks[:1], (peaks[:-1] + peaks[1:]) / 2, peaks[-1:]])
        below = posterior.cumsum(axis=1) - posterior
        part_under_half = np.clip((0.5 - below) / np.maximum(posterior, 1e-12), 0, 1)
        return edges[0] + (part_under_half * np.diff(edges)).sum(axis=1)

    def online_tables(self) -> OnlineTables | None:
        if (online := self.design.online) is None:
            return None
        return OnlineTables(
            self.network,
            [self.target],
            half_life_bars=online.half_life_bars,
            prior_rows=online.prior_rows,
            meaning=self.meaning,
        )

    def to_bytes(self) -> bytes:
        tree = {"design": msgspec.to_builtins(self.design), "network": self.network.to_tree()}
        return archive.pack(tree, kind=_KIND, version=_FORMAT)

    @classmethod
    def from_bytes(cls, stored: bytes, source: str) -> Self:
        tree = archive.unpack(stored, kind=_KIND, version=_FORMAT, source=source)
        try:
            model = cls(Network.from_tree(tree["network"]), msgspec.convert(tree["design"], Design))
        except (KeyError, TypeError, msgspec.ValidationError, InputError) as error:
            raise StoredDataError(f"{source} is not a sound {_KIND} file: {error}") from error
        # The file's own bytes, since packing it again can differ between releases of Python.
        model.version = archive.fingerprint(stored)
        return model


def load_model(model: str | os.PathLike[str]) -> FuzzyNetwork:
    """A model file, or a shipped model by name, such as ``market_stress``."""
    path = Path(model)
    if not path.suffix:
        path = SHIPPED / f"{path.name}{SUFFIX}"
        if not path.is_file():
            names = ", ".join(sorted(file.stem for file in SHIPPED.glob(f"*{SUFFIX}")))
            raise InputError(f"{model} is not a {SUFFIX} file, nor one of these models: {names}")
    return FuzzyNetwork.from_bytes(path.read_bytes(), str(path))
