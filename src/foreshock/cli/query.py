"""``foreshock query``."""

import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from foreshock.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from foreshock.analysis import Scenario

_FORMATS = {"change": "+.2%", "effect": "+.2%", "bits": ".4f", "slope": "+.3f"}
_MONEY = {"level": "g", "baseline": ",.0f", "scenario": ",.0f", "change": "+,.0f"}


def _question(text: str, name: str) -> Any:
    return typer.Option(name, help=text, rich_help_panel="Further questions")


def query(
    network: Annotated[
        str, typer.Argument(help="A network or model file, or the name of one that ships.")
    ],
    target: Annotated[
        str | None,
        typer.Option("--target", "-t", metavar="NODE", help="The node to ask about."),
    ] = None,
    state: Annotated[
        str | None, typer.Option(help="The target's state of interest; else its last.")
    ] = None,
    evidence: Annotated[
        list[str] | None,
        typer.Option(
            "--evidence",
            "-e",
            metavar="NODE=FINDING",
            help="A state, weights such as 0.3,0.7, or a value such as 12 or 20%. Repeatable.",
        ),
    ] = None,
    meaning: Annotated[
        Literal["likelihood", "distribution"] | None,
        typer.Option(help="How weights are read; else as trained, or as likelihoods."),
    ] = None,
    diagnose: Annotated[
        bool, _question("Which causes does the evidence point to?", "--diagnose")
    ] = False,
    sensitivity: Annotated[
        bool, _question("Which findings and table entries would move it?", "--sensitivity")
    ] = False,
    importance: Annotated[
        bool, _question("Which nodes say most about the target?", "--importance")
    ] = False,
    capital: Annotated[
        list[float] | None,
        _question("Capital-at-Risk at a level, such as 0.95. Repeatable.", "--capital"),
    ] = None,
    picture: Annotated[
        Path | None, _question("Draw the network in an SVG, PNG or PDF file.", "--picture")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, unrounded.")] = False,
) -> None:
    """Ask a network what if, and why."""
    from foreshock.analysis.scenario import FarOffWarning, Scenario

    findings = _findings(evidence or [])
    # They are printed with the answer instead.
    with warnings.catch_warnings(action="ignore", category=FarOffWarning):
        scenario = Scenario(network, findings, target=target, state=state, meaning=meaning)
    if scenario.target is None and (state or sensitivity or importance or capital):
        raise InputError("this question needs --target NODE")
    if diagnose and not findings:
        raise InputError("--diagnose needs --evidence NODE=FINDING")
    tables = {} if (readings := scenario.readings()).empty else {"readings": readings}
    if scenario.target:
        tables["what_if"] = scenario.what_if()
        if scenario.evidence:
            tables["drivers"] = scenario.drivers()
    if not (findings or target):
        tables["nodes"] = _nodes(scenario)
    if diagnose or (findings and not scenario.target):
        tables["diagnosis"] = scenario.diagnosis()
    if sensitivity:
        tables |= {"sensitivity": scenario.sensitivity(), "parameters": scenario.parameters(10)}
    if importance:
        tables["importance"] = scenario.importance()
    if capital:
        tables["capital"] = scenario.capital(capital)
    if picture:
        scenario.picture(picture)
    (_print_json if as_json else _print_text)(scenario, tables)


def _findings(texts: list[str]) -> dict[str, str | list[float]]:
    """
    >>> _findings(["rate=high", "spread=0.3,0.7", "age=>=65"])
    {'rate': 'high', 'spread': [0.3, 0.7], 'age': '>=65'}
    """
    findings: dict[str, str | list[float]] = {}
    for text in texts:
        node, _, found = (part.strip() for part in text.partition("="))
        if not (node and found):
            raise InputError(f"--evidence {text} is not of the form NODE=FINDING")
        if node in findings:
            raise InputError(f"--evidence names {node!r} twice")
        try:
            findings[node] = [*map(float, found.split(","))] if "," in found else found
        except ValueError:
            findings[node] = found
    return findings


def _nodes(scenario: Scenario) -> pd.DataFrame:
    import pandas as pd

    rows = []
    for name, node in scenario.network.nodes.items():
        chances = zip(node.states, scenario.posterior(name), strict=True)
        rows.append((name, ", ".join(f"{s} {p:.1%}" for s, p in chances), ", ".join(node.parents)))
    table = pd.DataFrame(rows, columns=["node", "states", "parents"]).set_index("node")
    if scenario.model:
        table.insert(1, "their peaks", table.index.map(scenario.model.show_peaks))
    return table


def _facts(scenario: Scenario) -> dict[str, Any]:
    facts: dict[str, Any] = {"meaning": scenario.meaning}
    if scenario.target:
        facts |= {"target": scenario.target, "state": scenario.state}
        facts["conflicting"] = bool(scenario.explanation().conflicting[0])
    if scenario.model:
        facts |= {"question": scenario.model.design.question, "forecast": scenario.forecast()}
        facts["far_off"] = scenario.far_off()
    return facts


def _print_json(scenario: Scenario, tables: dict[str, pd.DataFrame]) -> None:
    if "what_if" in tables:
        tables = tables | {"what_if": tables["what_if"].rename_axis("state")}
    records = {name: table.reset_index().to_dict("records") for name, table in tables.items()}
    print(json.dumps(_facts(scenario) | records, indent=2))


def _print_text(scenario: Scenario, tables: dict[str, pd.DataFrame]) -> None:
    from foreshock.analysis.terminal import as_page, as_text

    facts = _facts(scenario)
    event = f"{facts.get('target')}={facts.get('state')}"
    headings = {
        "drivers": f"Drivers of {event}",
        "diagnosis": "What the evidence points to",
        "sensitivity": f"Sensitivity of {event} to findings",
        "parameters": f"Sensitivity of {event} to table entries",
        "importance": f"Information about {scenario.target}",
        "capital": "Capital-at-Risk",
    }
    parts = [f"{facts['question']}: {facts['forecast']:.4g}"] if scenario.model else []
    parts += facts.get("far_off", [])
    for name, table in tables.items():
        text = as_text(table, _MONEY if name == "capital" else _FORMATS, ".2%")
        text = "Nothing." if table.empty else text
        parts.append(f"{headings[name]}\n{text}" if name in headings else text)
    if facts.get("conflicting"):
        parts.append("The evidence conflicts: it is rare together, or pulls hard both ways.")
    print(as_page(parts))
