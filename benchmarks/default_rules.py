"""Measures every default rule on real data, and writes the table of docs/default-rules.md.

``python -m benchmarks.default_rules [GROUP ...]`` measures the named groups again and keeps the
other rows. A group is a benchmark with a function ``default_rule_rows(folder)`` that gives `Row`s.
Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import os
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.reports.monitor_reference import fullest_desk

PAGE = Path(__file__).parents[1] / "docs" / "default-rules.md"
GROUPS = (
    *("fact_alerts", "shock_alerts", "banking_alerts"),
    *("market_alerts", "systemic_stress", "recession"),
)
COLUMNS = (
    *("Rule", "Severity", "Kind", "Pages a year", "Hit rate", "Chance", "Baseline"),
    *("Beats both", "Data, and what counts as a hit"),
)
NO_DATA = "not measured: no real data"


@dataclass(frozen=True, kw_only=True)
class Row:
    """One default rule's record. The three rates are shares from 0 to 1, of the same thing."""

    rule: str
    forecasts: bool
    """False for a rule that reports a present fact, which may page without a back-test."""
    data: str = NO_DATA
    """Such as "S&P 500, 2000 to 2025, walk-forward"."""
    pages: float | None = None
    """For each ``unit``. For an `info` rule, its alerts: the pages that it would have sent."""
    unit: str = "key-year"
    hit: str = ""
    """What the rates are a share of, such as "pages followed by a fall of 10% within 60 days"."""
    hit_rate: float | None = None
    chance: float | None = None
    """The rate that as many alerts get at random times."""
    baseline: float | None = None
    """The rate of the plain rule, set to alert about as much."""
    baseline_name: str = ""

    @property
    def beats_both(self):
        rates = self.hit_rate, self.chance, self.baseline
        return None not in rates and self.hit_rate > max(self.chance, self.baseline)

    def cells(self):
        """By column, all but the severity, which is the rule's own."""
        notes = [
            self.data,
            self.hit and f"Hits: {self.hit}",
            self.baseline_name and f"Baseline: {self.baseline_name}",
        ]
        rates = (self.hit_rate, self.chance, self.baseline)
        values = (
            self.rule,
            "forecast" if self.forecasts else "fact",
            "" if self.pages is None else f"{float(f'{self.pages:.2g}'):g} per {self.unit}",
            *("" if rate is None else f"{rate:.1%}" for rate in rates),
            ("yes" if self.beats_both else "no") if self.forecasts else "exempt",
            ". ".join(filter(None, notes)),
        )
        return dict(zip((name for name in COLUMNS if name != "Severity"), values, strict=True))


def default_severities():
    """By rule. A monitor that cannot start without settings is asked through its class."""
    running = Engine(fullest_desk()).monitors
    monitors = [
        running.get(name, kind)
        for name, kind in monitor_types().items()
        if kind.__module__.startswith("foreshock.")
    ]
    return {rule.name: rule.severity for one in monitors for rule in one.rules if rule.enabled}


def read_table(page):
    """Each rule's cells, by column."""
    lines = [line for line in page.splitlines() if line.startswith("|")][2:]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    return {row[0]: dict(zip(COLUMNS, row, strict=True)) for row in rows}


def with_rows(page, rows, severities):
    """The page with these rows renewed, severities brought up to date and ended rules removed."""
    table = read_table(page) | {row.rule: row.cells() for row in rows}
    kept = [table[rule] | {"Severity": severities[rule]} for rule in table.keys() & severities]
    kept.sort(key=lambda row: (row["Kind"] == "fact", not row["Pages a year"], row["Rule"]))
    lines = [COLUMNS, ["---"] * len(COLUMNS), *([row[name] for name in COLUMNS] for row in kept)]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return page.partition("\n| ")[0] + "\n" + text


def faults(table, severities):
    """Where the table does not bear out the rules as they are now."""
    yield from (f"{rule} is no default rule" for rule in table.keys() - severities)
    for rule, severity in severities.items():
        if (row := table.get(rule)) is None:
            yield f"{rule} has no row"
        elif row["Severity"] != severity:
            yield f"{rule} is {severity}, and {row['Severity']} in the table"
        elif severity != "info" and row["Kind"] != "fact" and row["Beats both"] != "yes":
            yield f"{rule} pages without having beaten chance and its baseline"


def main(groups=GROUPS):
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"no group named {', '.join(sorted(unknown))}; choose from {', '.join(GROUPS)}")
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    severities = default_severities()
    for group in groups:
        rows = list(import_module(f"benchmarks.{group}").default_rule_rows(Path(folder)))
        if strange := {row.rule for row in rows} - severities.keys():
            sys.exit(f"{group} measured {', '.join(sorted(strange))}, which is no default rule")
        PAGE.write_text(with_rows(PAGE.read_text(), rows, severities))
        print(*(" | ".join(row.cells().values()) for row in rows), sep="\n")
    if found := list(faults(read_table(PAGE.read_text()), severities)):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main(sys.argv[1:] or GROUPS)
