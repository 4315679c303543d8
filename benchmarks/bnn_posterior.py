"""How far variational intervals fall short of long-run Hamiltonian Monte Carlo.

Both sample the same posterior (`Problem`). The first problem is simulated; the second, run when
FORESHOCK_TEST_DATA is set, is the Macrohistory panel before 1946 with four features.
"""

import os
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit

from foreshock.models.bnn.posterior import Posterior, summarise
from foreshock.risks.banking.training.dataset import Recipe, banking_rows
from foreshock.training.bnn.variational import NetworkRecipe, Problem, fit
from foreshock.training.recipes import load_job

CHAINS, WARM_UP, KEPT, LEAPS = 8, 200, 1000, 12


def hamiltonian(problem: Problem) -> tuple[Posterior, float]:
    """Every chain's draws, chain by chain, and the share of proposals accepted."""
    torch.manual_seed(0)

    def energy(shift: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        shift = shift.detach().requires_grad_()
        linear, incoming, output = problem.split(problem.prior_mean + problem.prior_spread * shift)
        hidden = (incoming @ problem.design.T).relu()
        log_odds = linear @ problem.design.T + (output[:, None] @ hidden)[:, 0]
        value = shift.square().sum(1) / 2 - problem.log_likelihood(log_odds)
        return value.detach(), torch.autograd.grad(value.sum(), shift)[0]

    here = 0.5 * torch.randn(CHAINS, len(problem.prior_mean))
    (level, slope), step, kept, accepted = energy(here), 0.03, [], []
    for turn in range(WARM_UP + KEPT):
        momentum = torch.randn_like(here)
        before = level + momentum.square().sum(1) / 2
        size = step * (0.5 + torch.rand(CHAINS, 1))
        there, new_slope = here, slope
        for _ in range(LEAPS):
            momentum = momentum - size / 2 * new_slope
            there = there + size * momentum
            new_level, new_slope = energy(there)
            momentum = momentum - size / 2 * new_slope
        moves = torch.rand(CHAINS).log() < before - new_level - momentum.square().sum(1) / 2
        here, slope = there.where(moves[:, None], here), new_slope.where(moves[:, None], slope)
        level, share = new_level.where(moves, level), moves.float().mean().item()
        if turn < WARM_UP:
            step *= np.exp(0.1 * (share - 0.75))
        else:
            kept.append(problem.prior_mean + problem.prior_spread * here)
            accepted.append(share)
    return problem.posterior(torch.stack(kept, 1).flatten(0, 1), 0), float(np.mean(accepted))


def compare(
    title: str,
    values: np.ndarray,
    outcomes: np.ndarray,
    signs: np.ndarray,
    network: NetworkRecipe,
) -> None:
    sampled, accepted = hamiltonian(Problem.of(values, outcomes, signs, network))
    exact = sampled.probabilities(values)
    halves = exact.reshape(len(values), 2 * CHAINS, -1)
    r_hat = np.sqrt(1 + halves.mean(2).var(1, ddof=1) / halves.var(2).mean(1)).max()
    ours = summarise(fit(values, outcomes, signs, network).probabilities(values))
    theirs = summarise(exact)
    width = (ours[:, 3] - ours[:, 2]) / (theirs[:, 3] - theirs[:, 2])
    held = ((exact >= ours[:, [2]]) & (exact <= ours[:, [3]])).mean(1)
    print(f"{title}: {CHAINS} chains of {KEPT}, {accepted:.0%} accepted, worst R-hat {r_hat:.3f}")
    for name, each in {
        "gap between means": np.abs(ours[:, 0] - theirs[:, 0]),
        "variational width over MCMC width": width,
        "MCMC draws inside the variational 95% interval": held,
    }.items():
        low, median, high = np.quantile(each, [0.05, 0.5, 0.95])
        print(f"  {name}: median {median:.3f} (90% of rows {low:.3f} to {high:.3f})")


def main() -> None:
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 3))
    chances = expit(-2.5 + values[:, 0] + np.abs(values[:, 1]))
    outcomes = (random.random(300) < chances) * 1.0
    network = NetworkRecipe(hidden_units=4, linear_spread=0.5, hidden_spread=1.0)
    compare("Simulated, with a bend", values, outcomes, np.zeros(3), network)
    if folder := os.environ.get("FORESHOCK_TEST_DATA"):
        job = load_job("crisis-jst", [Path(folder)])
        recipe = job.recipe(Recipe)
        rows, _ = banking_rows(job, recipe)
        rows, signs = rows[rows.years < 1946], recipe.signs(recipe.logits["logit, four features"])
        values, expected = rows.features[list(signs)].to_numpy(), np.array([*signs.values()])
        compare("JST before 1946", values, rows.outcomes, expected, recipe.network)
