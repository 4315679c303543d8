"""The Bayesian neural network: serving against torch, rescoring every country, and one fit."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from foreshock.desk import parse_desk
from foreshock.engine import Engine
from foreshock.feeds.events import Events, Frame, Indicator, Ticks
from foreshock.models import SHIPPED
from foreshock.models.bnn.model import Banking, CrisisModel, Market
from foreshock.models.bnn.posterior import Posterior, summarise
from foreshock.risks.banking.training.dataset import Recipe, banking_rows
from foreshock.times import parse_time
from foreshock.training.bnn.fitted import Fitted
from foreshock.training.recipes import load_job

COUNTRIES = 200


def microseconds(call: Callable[[], object], repeats: int = 20) -> float:
    call()
    times = []
    for _ in range(15):
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        times.append((time.perf_counter() - start) / repeats)
    return float(np.median(times)) * 1e6


def torch_peers(posterior: Posterior, values: np.ndarray) -> dict[str, Callable[[], torch.Tensor]]:
    """The same draws in torch. Its inputs are scaled beforehand, and it has no unknown ones."""
    weights, biases, outputs = map(
        torch.tensor, (posterior.weights, posterior.biases, posterior.outputs)
    )
    scores = torch.tensor(posterior.scale.scores(values), dtype=torch.float32)
    units, inputs, draws = weights.shape
    floor = torch.tensor([-torch.inf] + [0.0] * (units - 1))
    by_draw = weights.permute(2, 1, 0).contiguous()
    first, last = biases.T[:, None].contiguous(), outputs.T[:, :, None].contiguous()
    flat = weights.permute(1, 0, 2).reshape(inputs, -1).contiguous()

    def batched() -> torch.Tensor:
        hidden = torch.baddbmm(first, scores.expand(draws, -1, -1), by_draw).clamp_(min=floor)
        return torch.bmm(hidden, last).sigmoid_()[..., 0].T

    def one_product() -> torch.Tensor:
        hidden = torch.addmm(biases.view(-1), scores, flat).view(-1, units, draws)
        return hidden.clamp_(min=floor[:, None]).mul_(outputs).sum(1).sigmoid_()

    return {"batched over draws": batched, "folded into one product": one_product}


def compare(title: str, posterior: Posterior, rows: int) -> None:
    edges = posterior.scale.quantiles
    values = np.random.default_rng(0).uniform(edges[:, 4], edges[:, -5], (rows, len(edges)))
    draws = microseconds(lambda: posterior.probabilities(values))
    whole = microseconds(lambda: summarise(posterior.probabilities(values)))
    print(f"{title}, {rows:,} rows: draws {draws:,.0f} us, with mean, sd, interval {whole:,.0f} us")
    shares = torch.tensor([0.025, 0.975])
    for name, peer in torch_peers(posterior, values).items():
        np.testing.assert_allclose(peer(), posterior.probabilities(values), atol=1e-5)

        def summarised(peer: Callable[[], torch.Tensor] = peer) -> object:
            probabilities = peer()
            return torch.std_mean(probabilities, 1), probabilities.quantile(shares, 1)

        theirs, their_whole = microseconds(peer), microseconds(summarised, 5)
        print(
            f"  torch, {name}: {theirs:,.0f} us ({theirs / draws:.1f}x), "
            f"{their_whole:,.0f} us ({their_whole / whole:.1f}x); target 2x"
        )


def rescore_through_the_engine(model: CrisisModel[Banking]) -> None:
    """A move in United States yields reaches every country. The figures are simulated."""
    random, (now, _) = np.random.default_rng(0), parse_time("2024-07-01T12:00:00")
    figures = [
        Indicator("USA" if country == 0 else f"C{country}", series, str(year), now, value)
        for country in range(COUNTRIES)
        for series in sorted(model.subject.series.keys() - {"long_rate", "short_rate"})
        for year, value in enumerate(random.uniform(40, 60, 3).tolist(), 2021)
    ]
    engine = Engine(parse_desk('step = "1s"'))
    engine.step(Frame(now + 999, Events(records={"indicators": figures})))

    def move_yields() -> None:
        moment = engine.time + 1000
        long = 4 + 0.01 * (moment // 1000 % 2)
        ticks = Ticks.of([("US10Y", moment, long, False), ("US3M", moment, 3.0, False)])
        scores = engine.step(Frame(moment, Events({"rates": ticks}))).scores
        assert any(len(each.keys) == COUNTRIES for each in scores)

    took = microseconds(move_yields)
    print(f"A whole engine step that rescores {COUNTRIES} countries: {took:,.0f} us")


def fit_jst(folder: Path) -> None:
    job = load_job("crisis-jst", [folder])
    recipe = job.recipe(Recipe)
    rows, _ = banking_rows(job, recipe)
    for which in ("first, which loads torch's optimisers", "second"):
        start = time.perf_counter()
        Fitted.to(rows, recipe.signs(), recipe.network)
        print(f"One JST fit ({which}): {time.perf_counter() - start:.1f} s; target 10 s")


def main() -> None:
    torch.set_num_threads(1)
    banking = CrisisModel.load(SHIPPED / "crisis_world_bank.bnn", Banking)
    with torch.inference_mode():
        compare(
            "market_crisis", CrisisModel.load(SHIPPED / "market_crisis.bnn", Market).posterior, 1
        )
        for rows in (18, COUNTRIES, 1000):
            compare("banking_crisis", banking.posterior, rows)
    rescore_through_the_engine(banking)
    if folder := os.environ.get("FORESHOCK_TEST_DATA"):
        fit_jst(Path(folder))
    else:
        print("Set FORESHOCK_TEST_DATA to time a JST fit.")
