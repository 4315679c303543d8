"""The study's decision tables cell by cell, and pyAgrum's own solver as the oracle."""

import itertools
import shutil

import numpy as np
import pyagrum
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.risks.invest.analyst import OPTIONS, PUBLISHED, Analyst, choose, version_of
from foreshock.risks.invest.ratios import Comparison

PRICES = ("cheap", "fair", "expensive")
LEVELS = ("above", "equal", "below")
VALUE_NODES = ("pe_vs_market", "pe_vs_sector", "forward_pe")
QUALITY_NODES = ("roe_vs_cost_of_equity", "debt_vs_industry", "growth_vs_inflation")
# By initial: a word for each pair of the first two nodes, a letter for each state of the third.
VALUE_TABLE = "CCC CFC CFF CFC CFE EEE CFF EEE EEE"
QUALITY_TABLE = "HML HMM HHH MML MMM HMM LLL MML HML"
RECOMMENDATION_TABLE = [
    ("Cheap", "High", 277.3, -183.0),
    ("Cheap", "Medium", 58.3, -19.0),
    ("Cheap", "Low", -15.0, 32.0),
    ("FairValue", "High", 58.3, -19.0),
    ("FairValue", "Medium", -93.4, 94.7),
    ("FairValue", "Low", -151.2, 133.3),
    ("Expensive", "High", -15.0, 32.0),
    ("Expensive", "Medium", -151.2, 133.3),
    ("Expensive", "Low", -240.4, 193.5),
]


@pytest.fixture(scope="module")
def analyst():
    return Analyst()


def decide(diagram, states):
    evidence = {
        node: np.array([[float(state == known) for known in diagram.observed[node]]])
        for node, state in states.items()
    }
    support, utility = diagram.decide(evidence, 1)
    return diagram.options[support.argmax()], utility[0]


def cells(name, nodes, states, table):
    combinations = itertools.product(states, repeat=3)
    for cell, initial in zip(combinations, table.replace(" ", ""), strict=True):
        yield pytest.param(name, dict(zip(nodes, cell, strict=True)), initial, id="-".join(cell))


@pytest.mark.parametrize(
    ("name", "states", "initial"),
    [
        *cells("value", VALUE_NODES, PRICES, VALUE_TABLE),
        *cells("quality", QUALITY_NODES, LEVELS, QUALITY_TABLE),
    ],
)
def test_value_and_quality_tables(analyst, name, states, initial):
    assert decide(analyst.diagrams[name], states)[0][0] == initial


@pytest.mark.parametrize(("value", "quality", "yes", "no"), RECOMMENDATION_TABLE)
def test_recommendation_table(analyst, value, quality, yes, no):
    diagram = analyst.diagrams["recommendation"]
    choice, utility = decide(diagram, {"value": value, "quality": quality})
    assert utility == pytest.approx([no, yes], abs=0.051)
    assert choice == ("Yes" if yes > no else "No")
    assert decide(diagram, {"value": value, "quality": quality, "market": "calm"})[0] == choice
    stressed = decide(diagram, {"value": value, "quality": quality, "market": "stressed"})[0]
    assert (stressed == "Yes") == ((value, quality) == ("Cheap", "High"))


@pytest.mark.parametrize("name", ["quality", "recommendation"])
def test_utilities_equal_pyagrums_whichever_nodes_are_observed(analyst, name):
    diagram = analyst.diagrams[name]
    for cell in itertools.product(*([*states, None] for states in diagram.observed.values())):
        states = {node: state for node, state in zip(diagram.observed, cell, strict=True) if state}
        source = pyagrum.loadID(str(PUBLISHED / f"{name}.bifxml"))
        for node in diagram.observed.keys() - states.keys():
            source.eraseArc(node, name)
        solver = pyagrum.ShaferShenoyLIMIDInference(source)
        solver.setEvidence(states)
        solver.makeInference()
        assert decide(diagram, states)[1] == pytest.approx(solver.posteriorUtility(name).tolist())


@pytest.mark.parametrize(
    ("forecast", "likelihood"),
    [("Positive", [0.8, 0.1, 0.1]), ("Stagnant", [0.1, 0.2, 0.1]), ("Negative", [0.1, 0.1, 0.8])],
)
def test_a_forecast_enters_as_the_studys_likelihood(analyst, forecast, likelihood):
    belief = np.array([12, 4, 11]) * likelihood
    belief = belief / belief.sum()
    first = max(belief @ [350, -150, -200], belief @ [-300, 150, 200])
    second = np.array([[200, -75, -200], [100, 0, -75], [-100, 100, 150]]) @ belief
    utility = decide(analyst.diagrams["value"], {"forecast": forecast})[1]
    assert utility == pytest.approx(first + second, abs=0.01)


def against_one(**figures):
    return {
        name: Comparison(np.array(values, float), np.ones(len(values)))
        for name, values in figures.items()
    }


def test_a_verdict_needs_evidence(analyst):
    comparisons = against_one(
        pe_vs_market=[0.5, np.nan], growth_vs_inflation=[2, 2], forecast=[1, 2]
    )
    verdicts = analyst.decide(analyst.evidence(comparisons))
    assert np.isnan(verdicts.recommendation.support[:, 1]).tolist() == [False, True]


def test_beta_and_forecast_select_their_own_states(analyst):
    evidence = analyst.evidence(
        against_one(systematic_risk=[0.99, 1, 1.01], forecast=[0.98, 1, 1.02])
    )
    assert (evidence["systematic_risk"] == np.eye(3)).all()
    assert (evidence["forecast"] == np.eye(3)).all()


def changes_of_mind(analyst, figures):
    level = [1.0] * len(figures)
    comparisons = against_one(
        pe_vs_market=level, pe_vs_sector=level, forward_pe=figures, roe_vs_cost_of_equity=level
    )
    held, choices = np.array([np.nan]), []
    for support in analyst.decide(analyst.evidence(comparisons)).recommendation.support:
        held = choose(support[None], held, keep_above=0.25)
        choices.append(OPTIONS["recommendation"][int(held[0])])
    return [choice for choice, _ in itertools.groupby(choices)]


def test_fuzzy_mode_ignores_a_wobble_and_follows_a_move(analyst):
    figures = [1.0, *[0.89, 0.91] * 10, 0.8]
    assert len(changes_of_mind(analyst, figures)) == 22
    assert changes_of_mind(Analyst(fuzzy=True), figures) == ["No", "Yes"]


def test_fuzzy_mode_equals_crisp_away_from_thresholds(analyst):
    generator = np.random.default_rng(0)
    figures = {name: generator.choice([0.5, 1.001, 1.5, np.nan], 200) for name in VALUE_NODES}
    figures |= {name: generator.choice([0.5, 1.5, np.nan], 200) for name in QUALITY_NODES}
    figures["systematic_risk"] = generator.choice([0.5, 1.5, np.nan], 200)
    figures["market_stress"] = generator.choice([0.5, 1.5, np.nan], 200)
    crisp, fuzzy = (
        one.decide(one.evidence(against_one(**figures))) for one in (analyst, Analyst(fuzzy=True))
    )
    np.testing.assert_allclose(fuzzy.recommendation, crisp.recommendation)


def edited(folder, name, old, new):
    shutil.copy(PUBLISHED / name, folder)
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))
    return folder


def test_an_edited_diagram_changes_the_decision(tmp_path):
    bolder = Analyst(edited(tmp_path, "recommendation.bifxml", "300 -100 -250", "900 -100 -250"))
    cell = {"value": "Cheap", "quality": "Low"}
    assert decide(bolder.diagrams["recommendation"], cell)[0] == "Yes"
    assert version_of(tmp_path) != version_of(PUBLISHED)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("value.bifxml", "0.098039 0.166667 0.735294", "0.1 0.17 0.75", "forward_pe.*sum to 1"),
        ("value.bifxml", "FairValue", "Fair", "'value' needs the states"),
        ("quality.bifxml", "</NETWORK>", "", "quality.bifxml"),
        ("vocabulary.toml", '"value.forward_pe"', '"value.trailing"', "no decision observes"),
        ("vocabulary.toml", "states.calm", "states.quiet", "needs the states of"),
        ("vocabulary.toml", "ratios.forecast", "ratios.hunch", "'hunch' is not a ratio"),
        ("vocabulary.toml", 'by = "FairValue"', 'by = "Fair"', "'Fair' is not a state"),
        ("vocabulary.toml", "version = 1", "version = 2", "version"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, name, old, new, message):
    with pytest.raises(InputError, match=message):
        Analyst(edited(tmp_path, name, old, new))


@given(st.data())
def test_a_damaged_vocabulary_loads_or_is_refused_by_name(tmp_path_factory, data):
    lines = (PUBLISHED / "vocabulary.toml").read_text().splitlines()
    lines[data.draw(st.integers(0, len(lines) - 1))] = data.draw(st.sampled_from(lines) | st.text())
    folder = tmp_path_factory.mktemp("vocabulary")
    (folder / "vocabulary.toml").write_text("\n".join(lines), "utf-8")
    try:
        outcome = Analyst(folder).ratios.keys()
    except InputError as error:
        outcome = str(error)
    assert "vocabulary.toml" in outcome or "pe_vs_market" in outcome
