"""Training and judging a Bayesian neural network on daily market history."""

from collections.abc import Callable
from datetime import date
from typing import Annotated, Literal

import msgspec

from foreshock.errors import InputError
from foreshock.evaluation.dataset import MIN_ROWS, Dataset
from foreshock.evaluation.evaluate import Learner
from foreshock.evaluation.report import publish
from foreshock.evaluation.settings import EvaluationSettings
from foreshock.models.bnn.model import SUFFIX, CrisisModel, Market
from foreshock.models.features import Feature
from foreshock.models.tasks import Task
from foreshock.progress import progress
from foreshock.reports import Report
from foreshock.training.bnn.fitted import BALANCED, NAME, Fitted
from foreshock.training.bnn.variational import NetworkRecipe
from foreshock.training.markets import InputHistory, market_rows
from foreshock.training.recipes import Job


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    task: Task
    inputs: dict[str, InputHistory]
    features: Annotated[dict[str, Feature], msgspec.Meta(min_length=1, max_length=64)]
    signs: dict[str, Literal[-1, 0, 1]] = {}
    """Whether a higher value of a feature is expected to raise the risk or to lower it."""
    start: date | None = None
    end: date | None = None
    most_rows: Annotated[int, msgspec.Meta(ge=MIN_ROWS, le=1_000_000)] = 3000
    """Neighbouring days are near copies, so a longer history is thinned and its rows weigh more."""
    network: NetworkRecipe = NetworkRecipe()
    protocol: Literal["walk_forward", "chronological", "purged_k_fold", "unseen_keys"] | None = None
    judging: EvaluationSettings = EvaluationSettings()

    def __post_init__(self) -> None:
        if self.task.at_least is None:
            raise InputError("the task needs at_least: a network forecasts an event")
        if unknown := sorted(self.signs.keys() - self.features.keys()):
            raise InputError(f"signs names {unknown[0]!r}, which is not a feature")


def train(job: Job) -> str:
    recipe = job.recipe(Recipe)
    rows = load_rows(job, recipe)
    with progress("Training", recipe.network.steps) as advance:
        fitted = fit(rows, recipe, advance)
    features = {name: recipe.features[name] for name in fitted.names}
    used = {recipe.task.input, *(name for each in features.values() for name in each.inputs)}
    inputs = {name: source.as_input() for name, source in recipe.inputs.items() if name in used}
    model = CrisisModel(Market(features, inputs, recipe.task), fitted.fitting, fitted.posterior)
    model.save(job.output(f"{job.name}{SUFFIX}"))
    return f"Trained {job.name} to forecast {recipe.task.describe()}.\n{fitted.describe(rows)}"


def evaluate(job: Job) -> str:
    recipe = job.recipe(Recipe)
    learners: dict[str, Learner] = {NAME: lambda past: fit(past, recipe).mean}
    rows, seed = load_rows(job, recipe), recipe.network.seed
    evaluation = recipe.judging.evaluate(rows, learners, recipe.protocol, seed)
    job.notes.extend([BALANCED] if recipe.network.balanced else [])
    report = Report(job.name, f"The chance of {recipe.task.describe()}")
    report.note("Much of what looks like warning is the detection of a fall already under way.")
    report.note(*job.notes)
    scores = publish(evaluation, job.out, report, "score" if recipe.network.balanced else None)
    report.write(job.output("report.html"))
    return f"{job.name}: {recipe.task.describe()}\n{scores}"


def load_rows(job: Job, recipe: Recipe) -> Dataset:
    rows = market_rows(job, recipe.inputs, recipe.features, recipe.task, recipe.start, recipe.end)
    rows.refuse_unlearnable()
    return rows


def fit(
    rows: Dataset, recipe: Recipe, advance: Callable[[float], None] = lambda steps: None
) -> Fitted:
    signs = {name: recipe.signs.get(name, 0) for name in recipe.features}
    return Fitted.to(rows, signs, recipe.network, advance, recipe.most_rows)
