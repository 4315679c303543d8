import json
from pathlib import Path

import numpy as np
import pyagrum
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from foreshock.analysis import Scenario
from foreshock.analysis.scenario import FarOffWarning
from foreshock.cli import build_app
from foreshock.errors import InputError
from foreshock.models.fuzzy_network import load_model
from foreshock.models.network import Network, Node, load_network, to_pyagrum

DRAWN = str(Path(__file__).parents[1] / "monitors" / "drawn.bif")
APP = build_app()


def query(*arguments):
    return CliRunner().invoke(APP, ["query", *arguments], catch_exceptions=False).output


def test_what_if_and_diagnosis_follow_bayes_rule():
    scenario = Scenario(DRAWN, {"growth": "weak"}, target="regime", state="stress")
    assert scenario.what_if().loc["stress"].tolist() == pytest.approx([1 / 8, 1 / 3, 5 / 24])
    assert scenario.drivers().loc["growth"].tolist() == pytest.approx([1 / 8, 5 / 24])
    causes = scenario.diagnosis()
    assert list(causes["state"].items())[:2] == [("credit", "wide"), ("regime", "stress")]


def test_sensitivity_leaves_out_findings_that_are_ruled_out():
    swings = Scenario(DRAWN, {"growth": "weak"}, target="regime", state="stress").sensitivity()
    assert swings.loc["market"].tolist()[:4] == ["quiet", 1 / 8, "wild", pytest.approx(3 / 4)]
    assert swings.loc["credit", "swing"] == 0


def test_importance_is_pyagrums_mutual_information():
    scenario = Scenario("operational-risk", target="fraud_detected")
    source = to_pyagrum(scenario.network)
    for node, bits in scenario.importance()["bits"].head(4).items():
        theory = pyagrum.InformationTheory(pyagrum.LazyPropagation(source), node, "fraud_detected")
        assert bits == pytest.approx(theory.mutualInformationXY(), abs=1e-6)


@pytest.mark.parametrize("meaning", ["likelihood", "distribution"])
def test_slopes_match_finite_differences(meaning):
    evidence = {"fraud_detected": [0.7, 0.3], "economic_cycle": [0.2, 0.8]}
    scenario = Scenario("operational-risk", evidence, target="cost_of_fraud", meaning=meaning)
    network, step = scenario.network, 1e-7
    entries = scenario.parameters(12)
    assert len(entries) == 12
    for entry, (given_states, value, slope, _) in entries.iterrows():
        named = [part.split("=") for part in [*given_states.split(", "), entry] if part]
        *row, column = (network.node(node).index(state) for node, state in named)
        table = network.nodes[named[-1][0]].table.copy()
        table[*row, :] *= 1 - step / (1 - value)
        table[*row, column] = value + step
        moved = network.with_tables({named[-1][0]: table})
        after = moved.posterior("cost_of_fraud", evidence, meaning=meaning)[0, -1]
        assert (after - scenario.posterior("cost_of_fraud")[-1]) / step == pytest.approx(
            slope, 1e-3
        )


def test_a_conflict_names_only_the_findings_to_blame():
    with pytest.raises(InputError, match="conflict: the evidence on credit and growth is imposs"):
        Scenario(DRAWN, {"market": "wild", "credit": "tight", "growth": "weak"})


def test_a_model_takes_natural_units_and_gives_what_its_monitor_would():
    model = load_model("market_stress")
    given = {"volatility": "25%", "drawdown": "0.1", "implied_volatility": "28"}
    served = {"volatility": np.log([0.25]), "drawdown": [0.1], "implied_volatility": np.log([28])}
    answer = json.loads(query("market_stress", "--json", *(f"-e{n}={v}" for n, v in given.items())))
    assert answer["forecast"] == pytest.approx(model.forecast(model.evidence(served))[0])
    assert [row["value"] for row in answer["readings"]] == ["25.0%", "10.0%", "28"]
    assert {driver["evidence"] for driver in answer["drivers"]} == set(given)
    assert answer["far_off"] == []


def test_a_calm_vix_is_calm():
    calm, tense = (
        Scenario("market_stress", {"implied_volatility": v}).forecast() for v in (12, 22)
    )
    assert calm < load_model("market_stress").design.base_rate < tense
    assert "12, 22" in query("market_stress")


@pytest.mark.parametrize(
    ("node", "value", "shown"),
    [
        ("implied_volatility", 2.48, "2.48"),
        ("implied_volatility", 0, "0"),
        ("implied_volatility", 1e300, "1e+300"),
        ("volatility", 20, "2000.0%"),
        ("credit_spread", 150, "+150"),
    ],
)
def test_a_value_unlike_those_of_training_is_named(node, value, shown):
    assert f"{node} is {shown}, outside" in query("market_stress", f"-e{node}={value}")
    with pytest.warns(FarOffWarning, match=node):
        assert 0 < Scenario("market_stress", {node: value}).forecast() < 1


def test_the_command_answers_every_question():
    questions = ["--diagnose", "--sensitivity", "--importance", "--capital", "0.95"]
    text = query(
        "operational-risk", "-t", "cost_of_fraud", "-e", "economic_cycle=0.2,0.8", *questions
    )
    assert "Drivers of cost_of_fraud=150000" in text
    assert "interpolated    64,286" in text
    assert "stress 12.5%, calm 87.5%" in query(DRAWN)
    assert "conflicts" in query(DRAWN, "-t", "regime", "-e", "market=wild", "-e", "credit=tight")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["operational"], "not a network file or shipped network"),
        ([DRAWN, "-t", "regim"], "'regim' is not a node"),
        ([DRAWN, "-t", "regime", "--state", "panic"], "'panic' is not a state of 'regime'"),
        ([DRAWN, "-e", "credit=2.5"], "'2.5' is not a state of 'credit'"),
        ([DRAWN, "-e", "credit"], "NODE=FINDING"),
        ([DRAWN, "-e", "credit=wide", "-e", "credit=tight"], "twice"),
        ([DRAWN, "--importance"], "needs --target"),
        ([DRAWN, "--picture", "a.doc"], "ends in .svg"),
        ([DRAWN, "--picture", "nowhere/a.svg"], "no folder nowhere"),
        (["market_stress", "-e", "volatility=-1.6"], "not its logarithm"),
        (["market_stress", "-e", "implied_volatility=12%"], "not a plain number"),
        (["market_stress", "-e", "drawdown=nan"], "finite number"),
    ],
)
def test_a_wrong_question_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        query(*arguments)


@given(st.text("0123456789.,-+enaifwd= ", max_size=8))
def test_any_finding_is_refused_or_answered_with_probabilities(finding):
    try:
        answer = json.loads(query(DRAWN, "-t", "regime", "--json", "-e", f"credit={finding}"))
    except InputError:
        return
    assert sum(row["scenario"] for row in answer["what_if"]) == pytest.approx(1)


def test_a_picture_shows_names_as_text(tmp_path):
    odd = Node("<b>$x$", ["a&b", "c"], ["regime", "growth"], np.full((2, 2, 2), 0.5))
    Scenario(Network([*load_network(DRAWN).nodes.values(), odd])).picture(tmp_path / "a.svg")
    drawn = (tmp_path / "a.svg").read_text()
    assert all(text in drawn for text in ("&lt;b&gt;$x$", "a&amp;b", "12.5%"))


def test_a_picture_says_which_states_it_leaves_out(tmp_path):
    many = Node("grade", [f"g{number}" for number in range(20)], [], np.full(20, 0.05))
    Scenario(Network([many])).picture(tmp_path / "a.svg")
    assert all(text in (tmp_path / "a.svg").read_text() for text in ("9 others", "45.0%"))
