"""Tables that go on learning as outcomes mature, and forget what is long past."""

from collections.abc import Sequence

import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.models.network.counts import cell_weights, normalised, summed
from foreshock.models.network.evidence import Evidence, Meaning, as_weights
from foreshock.models.network.network import Network


class OnlineTables:
    """Each row of a learning table is ``(prior_rows * trained + counts) / their sum``.

    Counts are fuzzy: a case adds the product of its memberships, or its expected share under the
    present tables if some of the family is unobserved. They halve every ``half_life_bars``, so a
    combination of parents that stops occurring returns to its trained row.
    """

    def __init__(
        self,
        network: Network,
        nodes: Sequence[str],
        *,
        half_life_bars: float = 2500,
        prior_rows: float = 100,
        meaning: Meaning = "likelihood",
    ) -> None:
        if not (half_life_bars > 0 and prior_rows > 0):
            raise InputError("half_life_bars and prior_rows must be above zero")
        self.network = network
        """The network with its tables as they now stand."""
        self._trained = network
        self._half_life_bars, self._prior_rows = half_life_bars, prior_rows
        self._meaning: Meaning = meaning
        self._counts = {name: np.zeros_like(network.node(name).table) for name in nodes}

    def learn(self, cases: Evidence, *, bars: float = 1) -> None:
        """Let ``bars`` pass, then count cases whose outcomes have just become known, a row each."""
        weights = as_weights(self.network.nodes, cases)
        kept = 0.5 ** (bars / self._half_life_bars)
        self._set({n: kept * old + self._count(n, weights) for n, old in self._counts.items()})

    def forecast_in_turn(self, target: str, cases: Evidence, *, delay_bars: int) -> Floats:
        """Forecast one key's history as it would have gone live, learning along the way.

        Row ``t`` of the cases holds bar ``t``'s evidence and, under ``target``, an outcome that
        became known at bar ``t + delay_bars``. No forecast uses an outcome before then.
        """
        if delay_bars < 1:
            raise InputError("delay_bars must be at least 1")
        weights = as_weights(self.network.nodes, cases)
        forecasts = np.empty_like(weights[target])
        for bar in range(len(forecasts)):
            matured = [bar - delay_bars] if bar >= delay_bars else []
            self.learn({name: array[matured] for name, array in weights.items()})
            seen = {name: array[[bar]] for name, array in weights.items() if name != target}
            forecasts[bar] = self.network.infer(target, seen, meaning=self._meaning).posterior[0]
        return forecasts

    def snapshot(self) -> Tree:
        return {"counts": dict(self._counts)}

    def restore(self, snapshot: Tree) -> None:
        self._set(snapshot["counts"])

    def _set(self, counts: dict[str, Floats]) -> None:
        trained = self._trained
        rows = {n: self._prior_rows * trained.nodes[n].table + one for n, one in counts.items()}
        self.network = trained.with_tables({name: normalised(one) for name, one in rows.items()})
        self._counts = counts

    def _count(self, name: str, weights: dict[str, Floats]) -> Floats:
        network, node = self.network, self.network.nodes[name]
        with np.errstate(invalid="ignore"):
            shares = {member: normalised(array) for member, array in weights.items()}
        parts = cell_weights(network, node.family, shares, weights, meaning=self._meaning)
        return summed(node, parts)
