"""The level that the manual gives for a rule is the level in force."""

import re
from pathlib import Path

import msgspec
import pytest

from foreshock.desk import Desk, parse_desk
from foreshock.engine import Engine
from foreshock.models.fuzzy_network import FuzzyNetwork, Levels, load_model
from foreshock.reports.monitor_reference import monitor_reference
from foreshock.times import parse_duration

DOCS = Path(__file__).parents[2] / "docs"
ROW = re.compile(
    r"^\| (?P<name>\w+) \| `(?P<metric>\w+)` is (?P<side>above|below) (?P<level>[-\d.e]+)"
    r"(?: with (?P<sure>\d+)% confidence)?(?: for (?P<hold>\w+))?"
    r"(?:; clears at (?P<clear>[-\d.e]+))? \|",
    re.MULTILINE,
)


def in_force(name, text=""):
    return next(rule for rule in Engine(parse_desk(text)).rules if rule.name == name)


def levels(name, text=""):
    rule = in_force(name, text)
    return rule.level, rule.clear_level


def test_every_default_rule_runs_as_the_reference_says():
    rows = {row["name"]: row for row in ROW.finditer((DOCS / "monitors.md").read_text())}
    for rule in Engine(parse_desk("[monitors.operational_risk]")).rules:
        row = rows[rule.name]
        assert (row["metric"], float(row["level"])) == (rule.metric, getattr(rule, row["side"]))
        assert float(row["clear"] or row["level"]) == pytest.approx(rule.clear_level)
        assert int(row["sure"] or 0) / 100 == (rule.confidence or 0)
        assert (parse_duration(row["hold"]) if row["hold"] else 0) == rule.hold


@pytest.mark.parametrize("text", ["", '[monitors.market_stress]\nmodel = "market_stress"'])
def test_market_stress_fires_at_the_levels_whose_skill_is_published(text):
    page = (DOCS / "methods/fuzzy-networks.md").read_text()
    published = re.search(r"default rule fires at (0\.\d+) and clears at (0\.\d+)", page).groups()
    assert levels("MarketStressHigh", text) == tuple(map(float, published)) == (0.32, 0.26)


@pytest.mark.parametrize(
    ("monitor", "rule"),
    [("market_stress", "MarketStressHigh"), ("instrument_stress", "InstrumentStressHigh")],
)
@pytest.mark.parametrize(
    ("alert", "expected"), [(None, (3 / 27, 2 / 26)), (Levels(0.3, 0.2), (0.3, 0.2))]
)
def test_a_model_of_another_event_brings_its_own_levels(tmp_path, monitor, rule, alert, expected):
    model = load_model(monitor)
    task = msgspec.structs.replace(model.design.task, at_least=0.3)
    design = msgspec.structs.replace(model.design, task=task, base_rate=1 / 25, alert=alert)
    (tmp_path / "own.fbn").write_bytes(FuzzyNetwork(model.network, design).to_bytes())
    text = f"[monitors.{monitor}]\nmodel = '{tmp_path}/own.fbn'"
    assert levels(rule, text) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("written", ["false", "0"])
def test_a_default_rules_confidence_can_be_removed(written):
    rule = in_force("MarketCrisisLikely", f"[rules.MarketCrisisLikely]\nconfidence = {written}")
    assert (rule.confidence, rule.level) == (None, in_force("MarketCrisisLikely").level)
    assert in_force("SharpFall", f"[rules.SharpFall]\nconfidence = {written}").confidence is None


def test_the_reference_has_no_empty_table_and_lists_every_metric():
    page = monitor_reference()
    assert not re.search(r"--- \|\n(\n|\Z)", page)
    for name, monitor in Engine(Desk()).monitors.items():
        section = page.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
        assert all(f"| `{output.name}` |" in section for output in monitor.outputs)
