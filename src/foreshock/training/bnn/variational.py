"""Fitting a Bayesian neural network by variational inference.

Every weight has a Gaussian distribution. Those of the linear path are correlated, since it
carries most of the signal and its inputs overlap; those of the hidden layer are independent.
The bound is climbed on the whole table, with noise drawn for each row's activations instead of
for the weights (local reparameterisation), which makes a few hundred steps enough.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from foreshock.arrays import Floats
from foreshock.errors import InputError, MissingExtraError
from foreshock.models.bnn.posterior import Posterior
from foreshock.models.bnn.scale import Scale

try:
    import torch
except ModuleNotFoundError:
    raise MissingExtraError("torch", "train") from None

Positive = Annotated[float, msgspec.Meta(gt=0, le=100)]

_INTERCEPT_SPREAD = 2.0
_LEARNING_RATE = 0.05


class NetworkRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The shape of a network, its prior, and how it is fitted. Inputs are normal scores."""

    hidden_units: Annotated[int, msgspec.Meta(ge=0, le=256)] = 8
    linear_spread: Positive = 0.3
    """Prior standard deviation of each linear weight, in log odds."""
    hidden_spread: Positive = 0.5
    """About how far the whole hidden layer may bend the log odds, a priori."""
    expected_effect: Annotated[float, msgspec.Meta(ge=0, le=100)] = 0.0
    """Prior mean of a linear weight, in the direction expected of its input."""
    row_weight: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    """The share of an independent observation in one row; overlapping horizons make it small."""
    balanced: bool = False
    """Give both outcomes equal weight. The output is then a score, and no longer a probability."""
    draws: Annotated[int, msgspec.Meta(ge=20, le=10_000)] = 200
    steps: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 400
    seed: Annotated[int, msgspec.Meta(ge=0, le=2**32)] = 0


@dataclass(frozen=True)
class Problem:
    """The data and the prior: all that defines the posterior, whichever method finds it.

    Weights lie in one vector: the linear path, then each hidden unit's incoming weights, then the
    output weights. Each path's first weight is its bias, met by a leading column of ones.
    """

    scale: Scale
    design: torch.Tensor
    """Shape (rows, 1 + inputs); an unknown score is 0, its mean."""
    unknown: torch.Tensor
    outcomes: torch.Tensor
    row_weights: torch.Tensor
    prior_mean: torch.Tensor
    prior_spread: torch.Tensor
    hidden_units: int

    @classmethod
    def of(cls, values: Floats, outcomes: Floats, signs: Floats, network: NetworkRecipe) -> Self:
        if not 0 < outcomes.sum() < len(outcomes):
            raise InputError("training needs rows with and without the event, and has one kind")
        inputs, hidden = values.shape[1], network.hidden_units
        scale = Scale.fit(values)
        scores = np.column_stack([np.ones(len(values)), scale.scores(values)])
        base_rate = float(outcomes.mean())
        weights = np.full(len(outcomes), network.row_weight)
        if network.balanced:
            weights *= np.where(outcomes, 0.5 / base_rate, 0.5 / (1 - base_rate))
            base_rate = 0.5
        mean = np.zeros((1 + hidden) * (1 + inputs) + hidden)
        mean[: 1 + inputs] = math.log(base_rate / (1 - base_rate)), *signs * network.expected_effect
        spread = np.r_[
            _INTERCEPT_SPREAD,
            np.full(inputs, network.linear_spread),
            np.full(hidden * (1 + inputs), (1 + inputs) ** -0.5),
            np.full(hidden, network.hidden_spread * math.sqrt(2 / max(hidden, 1))),
        ]
        arrays = np.nan_to_num(scores), np.isnan(scores), outcomes, weights, mean, spread
        design, unknown, observed, row_weights, prior_mean, prior_spread = (
            torch.tensor(array, dtype=torch.float32) for array in arrays
        )
        return cls(scale, design, unknown, observed, row_weights, prior_mean, prior_spread, hidden)

    def split(self, weights: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The linear, incoming and output parts of vectors that lie along the last axis."""
        width, hidden = self.design.shape[1], self.hidden_units
        linear, incoming, output = weights.split([width, hidden * width, hidden], dim=-1)
        return linear, incoming.unflatten(-1, (hidden, width)), output

    def log_likelihood(self, log_odds: torch.Tensor) -> torch.Tensor:
        each = self.outcomes * log_odds - torch.nn.functional.softplus(log_odds)
        return (each * self.row_weights).sum(-1)

    def posterior(self, draws: torch.Tensor, seed: int) -> Posterior:
        """The serving form of weight vectors of shape (draws, weights)."""
        linear, incoming, output = self.split(draws.detach())
        paths = torch.cat([linear[:, None], incoming], dim=1).permute(1, 2, 0).numpy()
        outputs = torch.cat([torch.ones(len(draws), 1), output], dim=1).T.numpy()
        stand_ins = _even_normals(len(draws), paths.shape[1] - 1, seed + 1).T
        arrays = paths[:, 1:], paths[:, 0], outputs, stand_ins
        return Posterior(self.scale, *(np.ascontiguousarray(a, np.float32) for a in arrays))


def fit(
    values: Floats,
    outcomes: Floats,
    signs: Floats,
    network: NetworkRecipe,
    on_step: Callable[[], object] = lambda: None,
) -> Posterior:
    """Draws from the posterior given ``values`` (rows, inputs; NaN if unknown) and 0/1 outcomes.

    ``signs`` holds 1 or -1 for an input expected to raise or lower the risk, and otherwise 0.
    """
    problem = Problem.of(values, outcomes, signs, network)
    generator = torch.Generator().manual_seed(network.seed)
    belief = _Belief(problem, generator)
    optimiser = torch.optim.Adam(belief.parameters, _LEARNING_RATE, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, network.steps)
    for _ in range(network.steps):
        optimiser.zero_grad()
        (belief.divergence() - problem.log_likelihood(belief.sample_log_odds()).mean()).backward()
        optimiser.step()
        schedule.step()
        on_step()
    noise = _even_normals(network.draws, len(problem.prior_mean), network.seed)
    return problem.posterior(belief.weights(torch.tensor(noise, dtype=torch.float32)), network.seed)


class _Belief:
    """The variational distribution, in units of the prior, so that one step size suits all."""

    def __init__(self, problem: Problem, generator: torch.Generator) -> None:
        self._problem, self._generator = problem, generator
        self._has_gaps = bool(problem.unknown.any())
        size, self._width = len(problem.prior_mean), problem.design.shape[1]
        self._shift = 0.3 * self._noise(size)
        self._shift[: self._width] = 0
        self._log_spread = torch.full((size,), -1.5)
        self._coupling = torch.zeros(self._width, self._width)
        self.parameters = [
            tensor.requires_grad_() for tensor in (self._shift, self._log_spread, self._coupling)
        ]

    def divergence(self) -> torch.Tensor:
        """Kullback-Leibler divergence from the prior, less a constant."""
        spread = self._log_spread.exp()
        variance = self._linear_factor(spread).square().sum() + spread[self._width :].square().sum()
        return (variance + self._shift.square().sum()) / 2 - self._log_spread.sum()

    def sample_log_odds(self) -> torch.Tensor:
        """Shape (2, rows): a draw for each row and its mirror image, whose errors cancel."""
        problem, spread = self._problem, self._log_spread.exp()
        design = problem.design
        if self._has_gaps:
            design = design + problem.unknown * self._noise(*design.shape)
        linear, incoming, output = problem.split(self._mean())
        _, incoming_spread, output_spread = problem.split(problem.prior_spread * spread)
        signal_spread = (design.square() @ incoming_spread.square().T).sqrt()
        hidden = (design @ incoming.T + signal_spread * self._noise(*signal_spread.shape)).relu()
        factor = problem.prior_spread[: self._width, None] * self._linear_factor(spread)
        variance = (design @ factor).square().sum(1) + hidden.square() @ output_spread.square()
        mean, error = design @ linear + hidden @ output, variance.sqrt() * self._noise(len(design))
        return torch.stack([mean + error, mean - error])

    def weights(self, noise: torch.Tensor) -> torch.Tensor:
        """Weight vectors from standard normal noise of shape (draws, weights)."""
        spread, width = self._log_spread.exp(), self._width
        parts = [noise[:, :width] @ self._linear_factor(spread).T, (noise * spread)[:, width:]]
        return self._mean() + self._problem.prior_spread * torch.cat(parts, dim=1)

    def _mean(self) -> torch.Tensor:
        return self._problem.prior_mean + self._problem.prior_spread * self._shift

    def _linear_factor(self, spread: torch.Tensor) -> torch.Tensor:
        """The Cholesky factor of the linear path's covariance."""
        return spread[: self._width, None] * (self._coupling.tril(-1) + torch.eye(self._width))

    def _noise(self, *shape: int) -> torch.Tensor:
        return torch.randn(shape, generator=self._generator)


def _even_normals(draws: int, size: int, seed: int) -> Floats:
    """Standard normals that cover every axis evenly, so that 200 draws behave like many more."""
    return ndtri(qmc.LatinHypercube(size, scramble=False, seed=seed).random(draws))
