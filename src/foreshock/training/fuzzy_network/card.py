"""The model card: what a network forecasts, from what, and how it was made."""

import re
from collections.abc import Iterable, Sequence

import msgspec

from foreshock.evaluation.evaluate import Evaluation
from foreshock.evaluation.report import describe, score_table
from foreshock.models.fuzzy_network import FuzzyNetwork
from foreshock.text import counted


def model_card(model: FuzzyNetwork, evaluation: Evaluation | None = None) -> str:
    """Markdown."""
    design, record = model.design, model.design.provenance
    assert record is not None
    facts = {
        "Forecasts": design.question,
        "Version": model.version,
        "Recipe": f"{record.name}.toml, seed {record.seed}",
        "Trained on": f"{record.rows:,} rows of {record.keys} series, {record.span}",
        "Mean outcome in training": f"{design.base_rate:.4g}",
        "Memberships are read as": f"{design.meaning}s",
    }
    nodes = [
        (
            node.name,
            _meaning_of(model, node.name),
            ", ".join(node.states),
            model.show_peaks(node.name),
            ", ".join(node.parents),
        )
        for node in model.network.nodes.values()
    ]
    inputs = [
        (name, each.kind, _default_key(model, name), f"{each.max_age_days} days")
        for name, each in design.inputs.items()
    ]
    parts = [
        f"# Model card: {_text(record.name)}",
        record.recipe.get("description", "").strip(),
        _table(["Fact", "Value"], facts.items()),
        "## Network",
        _table(["Node", "What it is", "States", "Their peaks", "Parents"], nodes),
    ]
    if not _has_own_evidence(model):
        parts += ["## Live inputs", _table(["Input", "Kind", "Default key", "Stale after"], inputs)]
    if evaluation:
        scores = score_table(evaluation).reset_index()
        parts += ["## Skill", describe(evaluation), _table(list(scores.columns), scores.to_numpy())]
    if limits := record.recipe.get("limits"):
        parts += ["## Limits", "\n".join(f"- {limit}" for limit in limits)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _default_key(model: FuzzyNetwork, name: str) -> str:
    source, task = model.design.inputs[name], model.design.task
    key = source.key or "each key"
    if source.asset_class:
        whose = "each" if task and name == task.input else "the mean over every other"
        key = f"{whose} {source.asset_class}"
    before = source.weekdays_before
    return f"{key}, as of {counted(before, 'weekday')} before" if before else key


def _has_own_evidence(model: FuzzyNetwork) -> bool:
    """Whether another method made its rows, so that no series of a desk stands behind a node."""
    record = model.design.provenance
    return record is not None and record.recipe["method"] != "fuzzy_network"


def _meaning_of(model: FuzzyNetwork, node: str) -> str:
    if node == model.target:
        return "the target"
    if node in model.design.features and _has_own_evidence(model):
        return "worked out by its monitor"
    if node in model.design.features:
        # Its peaks are shown in natural units.
        return msgspec.structs.replace(model.design.features[node], log=False).describe()
    return "a category" if node in model.variables else "not observed"


def _table(titles: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(text: str) -> str:
    """Column names are the analyst's, and must not become markup."""
    return re.sub(r"([\\|<>\[\]`*&])", r"\\\1", " ".join(text.split()))
