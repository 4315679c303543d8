"""From training rows to a network: missing values, selection, sets, arcs and tables, in turn."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd

from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.evaluation.dataset import MIN_ROWS, Dataset
from foreshock.models.features import Feature, ModelInput
from foreshock.models.fuzzy import FuzzyVariable
from foreshock.models.fuzzy_network import Design, FuzzyNetwork, earlier
from foreshock.models.network import Meaning, Network, Node
from foreshock.models.network.nodes import unknown
from foreshock.training.fuzzy_network.recipe import Recipe, Structure
from foreshock.training.fuzzy_network.sets import categories, crisp, place_sets
from foreshock.training.fuzzy_network.structure import Arc, check_arcs, learn_arcs
from foreshock.training.fuzzy_network.tables import Cases, estimate
from foreshock.training.selection import rank_features

MAX_TABLE_CELLS = 100_000
_MOST_DIRECT_PARENTS = 4
_FRESH_GAPS = 3


def fit(rows: Dataset, recipe: Recipe, *, crisp_bins: bool = False) -> FuzzyNetwork:
    """Everything is learnt from these rows alone, so a fold's test rows cannot leak in."""
    if recipe.missing == "drop":
        rows = rows[rows.features.notna().all(axis=1).to_numpy()]
    rows = rows.thinned(recipe.most_rows or len(rows))
    rows.refuse_unlearnable()
    target, regime = target_node(rows, recipe), recipe.structure.persistent
    _check_names(recipe, [*rows.features, target, *recipe.hidden])
    values = {name: rows.numbers(name) for name in _selected(rows, recipe)}
    variables = {name: _variable(name, rows, recipe, crisp_bins) for name in values}
    fills = _fills(rows, list(values)) if recipe.missing == "mean" else {}
    values |= {name: np.nan_to_num(values[name], nan=fill) for name, fill in fills.items()}
    values[target] = rows.outcomes
    if rows.is_event:
        variables[target] = categories(["no", "yes"])
    else:
        variables[target] = place_sets(target, rows.outcomes, recipe.node(target))
    shares = {name: variables[name].shares(column) for name, column in values.items()}

    states: dict[str, Sequence[str]] = {name: each.states for name, each in variables.items()}
    for name in recipe.hidden:
        states[name] = [f"state_{number + 1}" for number in range(recipe.node(name).count)]
    structure = _structure(rows, recipe)
    arcs = learn_arcs(shares, target, structure)
    if not any(target in arc for arc in arcs) and structure.learn == "given":
        raise InputError(f"no arc joins the target {target!r} to the network")
    histories = rows.by_key() if regime else []
    if regime:
        if regime not in states or regime == target:
            raise InputError(f"the persistent node {regime!r} must be a kept feature, or hidden")
        states[earlier(regime)] = states[regime]
        arcs = list(dict.fromkeys([(earlier(regime), regime), *arcs]))
        if regime in shares:
            shares[earlier(regime)] = np.full_like(shares[regime], np.nan)
            for history in histories:
                shares[earlier(regime)][history[1:]] = shares[regime][history[:-1]]
    scales = {name: np.eye(len(each)) for name, each in states.items()}
    for name in (name for name in variables if _is_number(rows, name)):
        powers = [1, 2] if recipe.node(name).curved else [1]
        scales[name] = variables[name].peaks[:, None] ** powers

    blank = _blank(states, arcs)
    cases = Cases(
        shares, target, scales, _signs(rows, recipe, blank.nodes[target], blank), histories, regime
    )
    network = estimate(blank, cases, recipe.tables, _experts(blank, recipe), recipe.seed)
    inputs, features = _live_features(rows, recipe, [name for name in values if name != target])
    design = Design(
        target=target,
        question=_question(rows, recipe),
        meaning=_meaning(recipe, arcs, target),
        sets={name: variable.sets for name, variable in variables.items()},
        base_rate=float(rows.outcomes.mean()),
        defuzzify=None if rows.is_event else recipe.defuzzify,
        inputs=inputs,
        features=features,
        task=recipe.task,
        ranges={
            name: tuple(np.nanquantile(values[name], [0.005, 0.995]).tolist()) for name in features
        },
        fills=fills,
        persistent=regime,
        online=recipe.online,
        alert=recipe.alert,
    )
    return FuzzyNetwork(network, design)


def forecast(model: FuzzyNetwork, rows: Dataset) -> Floats:
    """Forecast rows as a desk would have: in order, and learning only from settled outcomes."""
    evidence = model.evidence({name: rows.numbers(name) for name in model.observed})
    if not (model.dynamic or model.design.online):
        return model.forecast(evidence)
    forecasts = np.empty(len(rows))
    for history in rows.by_key():
        own = {name: shares[history] for name, shares in evidence.items()}
        if model.dynamic:
            posterior = model.dynamic.filter(model.target, own).posterior
        else:
            tables, task = model.online_tables(), model.design.task
            assert tables is not None
            assert task is not None
            own[model.target] = model.variables[model.target].shares(rows.outcomes[history])
            posterior = tables.forecast_in_turn(model.target, own, delay_bars=task.bars + 1)
        forecasts[history] = model.read(posterior)
    return forecasts


def target_node(rows: Dataset, recipe: Recipe) -> str:
    """A label that is forecast from its own present value needs another name."""
    name = recipe.target_name
    return f"{name}_ahead" if name in rows.features else name


def _check_names(recipe: Recipe, nodes: list[str]) -> None:
    if len({*nodes}) < len(nodes):
        raise InputError(f"a hidden node cannot have a column's name: {', '.join(recipe.hidden)}")
    regime = recipe.structure.persistent
    for name in filter(None, [*recipe.nodes, regime]):
        if name not in nodes:
            raise unknown("node", name, nodes)
    check_arcs(recipe.structure, [*nodes, *([earlier(regime)] if regime else [])])
    if loose := [n for n in recipe.hidden if not any(n in arc for arc in recipe.structure.arcs)]:
        raise InputError(f"the hidden node {loose[0]!r} needs arcs in structure.arcs")


def _selected(rows: Dataset, recipe: Recipe) -> list[str]:
    """In the table's order. A feature that a required arc names is always kept.

    One whose history has barely begun by this fold is left out, as a desk would have left it.
    """
    usable = rows.features.loc[
        :, (rows.features.count() >= MIN_ROWS) & (rows.features.nunique() > 1)
    ]
    best = usable.columns
    if recipe.select and len(best):
        ranked = rank_features(replace(rows, features=usable), recipe.select.by, recipe.seed)
        best = ranked.index[: recipe.select.keep]
    kept = {*best, recipe.structure.persistent, *(n for arc in recipe.structure.arcs for n in arc)}
    if not (selected := [name for name in rows.features.columns if name in kept]):
        raise InputError(f"too few rows: no feature has {MIN_ROWS} values that differ at all")
    return selected


def _structure(rows: Dataset, recipe: Recipe) -> Structure:
    """The default does not depend on which features have data, so every fold has the same."""
    if recipe.structure.learn:
        return recipe.structure
    features = min(rows.features.shape[1], recipe.select.keep if recipe.select else math.inf)
    needs_parents = recipe.tables.estimator == "discriminative" or recipe.tables.prior == "logistic"
    learn = "parents" if needs_parents or features <= _MOST_DIRECT_PARENTS else "tan"
    return msgspec.structs.replace(
        recipe.structure, learn="given" if recipe.structure.arcs else learn
    )


def _is_number(rows: Dataset, name: str) -> bool:
    return name not in rows.categorical


def _variable(name: str, rows: Dataset, recipe: Recipe, crisp_bins: bool) -> FuzzyVariable:
    if not _is_number(rows, name):
        return categories(list(rows.features[name].cat.categories))
    variable = place_sets(name, rows.numbers(name), recipe.node(name))
    return crisp(variable) if crisp_bins else variable


def _fills(rows: Dataset, names: list[str]) -> dict[str, float]:
    """Each feature's mean in training; for categories, the commonest."""
    columns = {name: pd.Series(rows.numbers(name)) for name in names}
    return {
        name: float(column.mean() if _is_number(rows, name) else column.mode().max())
        for name, column in columns.items()
    }


def _blank(states: Mapping[str, Sequence[str]], arcs: list[Arc]) -> Network:
    nodes = []
    for name, own in states.items():
        parents = [tail for tail, head in arcs if head == name]
        shape = [len(states[member]) for member in (*parents, name)]
        if math.prod(shape) > MAX_TABLE_CELLS:
            raise InputError(
                f"{name!r} has {len(parents)} parents and a table of {math.prod(shape):,} cells; "
                f"the limit is {MAX_TABLE_CELLS:,}. Use [select], fewer sets, or a tan structure"
            )
        nodes.append(Node(name, own, parents, np.full(shape, 1 / len(own))))
    return Network(nodes)


def _experts(blank: Network, recipe: Recipe) -> dict[str, Floats]:
    tables = {}
    for name in blank.nodes:
        if (prior := recipe.node(name).prior) is not None:
            try:
                checked = blank.with_tables({name: np.array(prior, np.float64)})
            except (ValueError, TypeError) as error:
                raise InputError(f"nodes.{name}.prior is not a sound table: {error}") from None
            tables[name] = checked.nodes[name].table
    return tables


def _signs(rows: Dataset, recipe: Recipe, target: Node, blank: Network) -> dict[str, int]:
    signs = {}
    for name in blank.nodes:
        if name != target.name and (effect := recipe.node(name).effect):
            is_measured = name in rows.features and _is_number(rows, name)
            if not (is_measured and name in target.parents):
                raise InputError(
                    f"{name!r} has an effect, so it must be a numeric parent of the target"
                )
            signs[name] = 1 if effect == "raises" else -1
    return signs


def _meaning(recipe: Recipe, arcs: list[Arc], target: str) -> Meaning:
    """Distributions match fuzzy counts when the evidence is the target's parents."""
    if recipe.structure.persistent:
        if recipe.meaning == "distribution":
            raise InputError('a network with a persistent node needs meaning = "likelihood"')
        return "likelihood"
    nodes = {name for arc in arcs for name in arc}
    all_parents = all((name, target) in arcs for name in nodes - {target})
    return recipe.meaning or ("distribution" if all_parents and nodes else "likelihood")


def _question(rows: Dataset, recipe: Recipe) -> str:
    if recipe.task:
        return recipe.task.describe()
    value = f" = {recipe.positive}" if recipe.positive is not None else ""
    ahead = recipe.table.ahead_rows
    return f"{recipe.label}{value}" + (f" in {ahead} bars' time" if ahead else "")


def _live_features(
    rows: Dataset, recipe: Recipe, names: list[str]
) -> tuple[dict[str, ModelInput], dict[str, Feature]]:
    """What a desk must supply. Each numeric column of a labelled table is a series of its name."""
    if recipe.task:
        features = {name: recipe.features[name] for name in names}
        used = [recipe.task.input, *(name for each in features.values() for name in each.inputs)]
        return {name: recipe.inputs[name].as_input() for name in used}, features
    inputs = {}
    for name in (name for name in names if _is_number(rows, name)):
        gaps = np.diff(np.unique(rows.days[~np.isnan(rows.numbers(name))]))
        usual_gap = int(np.median(gaps.tolist() or [0]))
        max_age = max(_FRESH_GAPS * usual_gap, ModelInput().max_age_days)
        inputs[name] = ModelInput(kind="rate", key=name, max_age_days=max_age)
    return inputs, {name: Feature(name, log=name in recipe.log) for name in inputs}
