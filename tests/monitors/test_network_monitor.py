from pathlib import Path

import numpy as np
import pytest

from foreshock.errors import DeskError
from foreshock.feeds.events import Indicator
from foreshock.models.network import DynamicNetwork, Network, Node, load_network, save_network
from foreshock.times import parse_time
from tests.desks import start

DRAWN = Path(__file__).with_name("drawn.bif")
HEAD = f"""
[monitors.drawn]
type = "network"
network = '{DRAWN}'
target = "regime"
state = "stress"
"""
CREDIT = 'evidence.credit = { rate = "BAA", minus = "AAA", peaks = { wide = 3, tight = 1 } }\n'
MARKET = 'evidence.market = { score = "rolling.drawdown", peaks = { quiet = 0, wild = 0.2 } }\n'
GROWTH = (
    'evidence.growth = { indicator = "gdp", key = "USA", max_age = "100d", '
    "peaks = { strong = 2, weak = 0 } }\n"
)
RULE = '[rules.Stress]\nmonitor = "drawn"\nmetric = "probability"\nabove = 0.5\n'
DAYS = ["2024-03-04", "2024-03-05", "2024-03-06", "2024-03-07"]


def desk(text):
    return start(HEAD + text, only=["rolling"])


def spread(day, width):
    return [("AAA", day, 4.0), ("BAA", day, 4.0 + width)]


def growth(day, value, entity="USA"):
    return [Indicator(entity, "gdp", day[:4], parse_time(day)[0], value)]


def expected(meaning="likelihood", **evidence):
    return pytest.approx(load_network(DRAWN).posterior("regime", evidence, meaning=meaning)[0, 0])


@pytest.mark.parametrize("meaning", ["likelihood", "distribution"])
def test_each_key_is_scored_on_its_own_and_the_shared_evidence(meaning):
    run = desk(f'meaning = "{meaning}"\n' + CREDIT + MARKET)
    run.at(DAYS[0], [("A", DAYS[0], 100), ("B", DAYS[0], 100)], spread(DAYS[0], 1.5))
    run.at(DAYS[1] + "T10:00", [("A", DAYS[1] + "T10:00", 95)])
    run.at(DAYS[1] + "T11:00", rates=spread(DAYS[1] + "T11:00", 9))
    assert run.values("drawn", "A", "probability")[-2:] == [
        expected(meaning, credit=[0.75, 0.25], market=[0.75, 0.25]),
        expected(meaning, credit="wide", market=[0.75, 0.25]),
    ]
    assert run.values("drawn", "B", "probability")[-1] == expected(credit="wide", market="quiet")


def test_an_alert_names_its_drivers_and_the_age_of_its_inputs():
    run = desk(CREDIT + MARKET + RULE)
    run.at(DAYS[0], [("A", DAYS[0], 100)], spread(DAYS[0], 3))
    run.at(DAYS[1], [("A", DAYS[1], 80)])
    (alert,) = [alert for alert in run.alerts if alert.rule == "Stress"]
    assert alert.value == pytest.approx(0.75)
    assert [(d.name, d.detail) for d in alert.drivers] == [
        ("market", "0.2, wild"),
        ("credit", "3, wide"),
    ]
    assert alert.value - alert.drivers[0].effect == expected(credit="wide")
    assert alert.input_ages["credit"] == 24 * 3600
    assert alert.model_version
    drawn = run.engine.explain("drawn", "A").network
    assert [node.observed for node in drawn] == [False, True, True, False]


def test_evidence_that_pulls_both_ways_is_noted():
    run = desk(CREDIT + MARKET)
    run.at(DAYS[0], [("A", DAYS[0], 100)], spread(DAYS[0], 1))
    assert run.engine.explain("drawn", "A").notes == []
    run.at(DAYS[1], [("A", DAYS[1], 70)])
    assert "evidence conflicts" in run.engine.explain("drawn", "A").notes[0]
    assert run.values("drawn", "A", "conflict") == [0, 1]


def test_impossible_evidence_pages_the_modellers_and_gives_no_probability():
    run = desk(CREDIT + GROWTH)
    run.at(DAYS[0], rates=spread(DAYS[0], 1), indicators=growth(DAYS[0], -1))
    assert run.values("drawn", "all", "probability") == [None]
    assert [(alert.rule, alert.route) for alert in run.alerts] == [("ImpossibleEvidence", "model")]
    run.at(DAYS[1], rates=spread(DAYS[1], 3))
    assert run.values("drawn", "all", "probability")[-1] == expected(credit="wide")


def test_a_missing_or_old_input_gives_no_score_unless_it_is_optional():
    strict, lenient = (
        desk(CREDIT + GROWTH),
        desk(CREDIT + GROWTH.replace("key", "optional = true, key")),
    )
    for run in (strict, lenient):
        run.at(DAYS[0], rates=spread(DAYS[0], 2))
        run.at(DAYS[1], indicators=growth(DAYS[1], 0))
        run.at("2024-07-01", rates=spread("2024-07-01", 2))
    statuses = [status for *_, status in strict.history("drawn", "all", "probability")]
    assert (statuses[0], statuses[1], statuses[-1]) == ("warming", "live", "stale")
    values = lenient.values("drawn", "all", "probability")
    assert values[0] == values[-1] == expected(credit=[0.5, 0.5])


def test_only_the_chosen_entities_are_scored():
    run = desk('keys = ["G*"]\n' + GROWTH.replace('key = "USA", ', ""))
    run.at(DAYS[0], indicators=growth(DAYS[0], 0, "GBR") + growth(DAYS[0], 0))
    assert run.engine.latest()[0].keys.tolist() == ["GBR"]


def test_a_two_slice_network_moves_on_once_a_bar_and_survives_a_restart(tmp_path):
    states, sticky = ["stress", "calm"], np.array([[0.875, 0.125], [0.0625, 0.9375]])
    slices = Network(
        [
            Node("before", states, [], np.array([0.25, 0.75])),
            Node("regime", states, ["before"], sticky),
            load_network(DRAWN).node("credit"),
        ]
    )
    save_network(slices, tmp_path / "slices.bif")
    text = HEAD.replace(str(DRAWN), str(tmp_path / "slices.bif"))
    text += 'previous = { before = "regime" }\n' + CREDIT
    run, closes = start(text, only=[]), []
    for day, width in zip(DAYS, [3, 3, 1, 2], strict=True):
        run.at(day + "T10:00", rates=spread(day + "T10:00", 9))
        stored, run = run.engine.snapshot(), start(text, only=[])
        run.engine.restore(stored)
        run.at(day + "T16:00", rates=spread(day + "T16:00", width))
        closes.append(run.values("drawn", "all", "probability")[-1])
    dynamic = DynamicNetwork(slices, {"before": "regime"})
    filtered = dynamic.filter("regime", {"credit": [[0, 1], [0, 1], [1, 0], [1, 1]]})
    assert closes == pytest.approx(filtered.posterior[:, 0])
    assert run.engine.explain("drawn", "all").drivers[0].effect == pytest.approx(0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CREDIT.replace("credit", "credt"), "'credt' is not a node"),
        (CREDIT.replace("wide", "loose"), "sets for tight, loose, and the node's states are tight"),
        (MARKET.replace("drawdown", "drawdwn"), "did you mean 'drawdown'"),
        (MARKET.replace("rolling", "roling"), "no monitor named 'roling'"),
        (MARKET.replace("score", 'price = "A", score'), "exactly one of"),
        (
            'evidence.credit = { rate = "A", sets = { tight.triangle = [0, 0, 10], '
            "wide.triangle = [20, 30, 30] } }",
            "no fuzzy set of evidence.credit covers the value 15",
        ),
    ],
)
def test_a_wrong_binding_stops_start_up(text, message):
    with pytest.raises(DeskError, match=f"monitors.drawn.*{message}"):
        desk(text)
