"""What a replay says on the terminal: its pages first, and then what it left out."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from foreshock.alerts.console import STYLES
from foreshock.diagnostics import Diagnostic
from foreshock.replays.incidents import (
    format_moment,
    gravest,
    page_counts,
    rule_table,
    worst_stage,
)
from foreshock.replays.report import Run
from foreshock.text import printable

_INCIDENTS_SHOWN = 3
_COLUMNS = ("Pages", "Critical", "Info", "Incidents")


def print_pages(console: Console, run: Run) -> None:
    counts = page_counts(run.incidents, run.last - run.first)
    console.print("   ".join(f"{name}: {count:,}" for name, count in counts.items()), style="bold")
    if not run.incidents:
        return
    console.print("".join(f"{name.lower():>10}" for name in _COLUMNS), style="dim")
    for row in rule_table(run.incidents, run.last - run.first).to_dict("records"):
        figures = "".join(f"{row[name]:>10,}" for name in _COLUMNS)
        console.print(
            f"{figures}  {row['Rule']} ({row['Route']})", style="dim" * (not row["Pages"])
        )
    if worst := gravest([one for one in run.incidents if one.pages], _INCIDENTS_SHOWN):
        console.print("\nThe gravest incidents, in UTC:", style="bold")
    for incident in worst:
        stage, first = worst_stage(incident), next(one for one in incident.stages if one.is_page)
        line = Text.assemble(
            format_moment(stage.time),
            (f" {stage.severity.upper():8} ", STYLES[stage.severity]),
            printable(stage.summary),
        )
        if incident.pages > 1:
            line.append(f" ({incident.pages} pages from {format_moment(first.time)})", "dim")
        console.print(line)


def print_notes(console: Console, diagnostics: Sequence[Diagnostic]) -> None:
    """That a monitor had nothing to score is usual, so it is kept apart from what may be wrong."""
    idle: dict[tuple[str, str], list[str]] = {}
    notes = []
    for one in diagnostics:
        if one.kind == "missing_input":
            idle.setdefault((one.cause, one.fix), []).append(one.subject)
        else:
            notes.append(str(one))
    lacking = [str(Diagnostic("missing_input", ", ".join(idle[why]), *why)) for why in idle]
    for heading, style, lines in (
        ("To check:", "yellow", notes),
        ("Not scored, for lack of input:", "dim", lacking),
    ):
        if lines:
            console.print(f"\n{heading}", style=f"bold {style}")
        for line in lines:
            console.print(f"Note: {printable(line)}", style=style)
