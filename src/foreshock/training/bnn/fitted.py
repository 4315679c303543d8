"""A network fitted to named features of training rows."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
import pandas as pd
from msgspec.structs import replace

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.models.bnn.model import TrainingFacts
from foreshock.models.bnn.posterior import Posterior, summarise
from foreshock.training.bnn.variational import NetworkRecipe, fit

NAME = "Bayesian neural network"
BALANCED = (
    "Training was class-balanced, so the output is a score: AUC applies to it, and Brier score "
    "and calibration only show how far it is from a probability."
)


@dataclasses.dataclass(frozen=True)
class Fitted:
    names: list[str]
    """The features that the rows had values for, in the posterior's order."""
    posterior: Posterior
    fitting: TrainingFacts

    @classmethod
    def to(
        cls,
        rows: Dataset,
        signs: Mapping[str, int],
        network: NetworkRecipe,
        advance: Callable[[float], None] = lambda steps: None,
        most_rows: int = 100_000,
    ) -> Self:
        """``signs`` names the features to use, each with its expected direction."""
        kept = rows.thinned(most_rows)
        names = [name for name in signs if kept.features[name].nunique() > 1]
        if not names:
            raise InputError(f"no feature varies in the {len(rows):,} training rows")
        values = kept.features[names].to_numpy(np.float64)
        expected = np.array([signs[name] for name in names], np.float64)
        heavier = replace(network, row_weight=network.row_weight * len(rows) / len(kept))
        posterior = fit(values, kept.outcomes, expected, heavier, lambda: advance(1))
        base_rate, last_day = float(rows.outcomes.mean()), int(rows.days.max())
        fitting = TrainingFacts(base_rate, not network.balanced, network.row_weight, last_day)
        return cls(names, posterior, fitting)

    def forecast(self, rows: Dataset) -> Floats:
        """Mean, deviation, lower and upper bound for each row."""
        values = rows.features[self.names].to_numpy(np.float64)
        return summarise(self.posterior.probabilities(values))

    def mean(self, rows: Dataset) -> Floats:
        return self.forecast(rows)[:, 0]

    def scored(self, rows: Dataset) -> Dataset:
        """The rows as the network sees them: its own features, as normal scores."""
        scores = self.posterior.scale.scores(rows.features[self.names].to_numpy(np.float64))
        return dataclasses.replace(rows, features=pd.DataFrame(scores, columns=self.names))

    def describe(self, rows: Dataset) -> str:
        """What was fitted, and each feature's straight-line effect with its 95% interval."""
        kind = "a probability" if self.fitting.calibrated else "a score, not a probability"
        lines = [
            f"Fitted to {len(rows):,} rows from {rows.years.min()} to {rows.years.max()}, "
            f"{self.fitting.base_rate:.1%} of them followed by the event. The output is {kind}.",
            "Linear effect on the log odds of one standard deviation (95% interval):",
        ]
        width = max(map(len, self.names))
        effects = summarise(self.posterior.weights[0])
        for name, (mean, _, lower, upper) in zip(self.names, effects, strict=True):
            lines.append(f"  {name:{width}}  {mean:+.2f} ({lower:+.2f} to {upper:+.2f})")
        return "\n".join(lines)
