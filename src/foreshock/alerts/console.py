"""Alerts on a terminal or in a log."""

from collections import Counter
from collections.abc import Sequence

import rich
from rich.console import Console
from rich.text import Text

from foreshock.alerts.wording import SHOWN_IN_FULL, by_urgency, evidence, state_of, when
from foreshock.engine import Alert
from foreshock.text import printable

STYLES = {"critical": "bold red", "warning": "bold yellow", "info": "dim", "resolved": "green"}


def print_alerts(
    alerts: Sequence[Alert], console: Console | None = None, most: int = SHOWN_IN_FULL
) -> None:
    """The most urgent, with the evidence for pages, and a count of the rest. None in shadow."""
    alerts = by_urgency(alert for alert in alerts if alert.route != "shadow")
    lines = []
    for alert in alerts[:most]:
        state = state_of(alert)
        lines.append(
            Text.assemble(
                (when(alert.time), "dim"),
                (f" {state.upper():8} ", STYLES[state]),
                "" if alert.desk == "default" else f"{alert.desk}: ",
                (printable(alert.summary), "bold" if alert.is_page else "dim"),
            )
        )
        if alert.is_page:
            stage = f"stage {alert.stage}, since {when(alert.since)}" * (alert.stage > 1)
            details = {"Same incident": stage} | evidence(alert) | {"What to do": alert.runbook}
            lines += [Text(f"    {name}: {line}", "dim") for name, line in details.items() if line]
    rest = Counter((alert.rule, state_of(alert)) for alert in alerts[most:])
    if rest:
        counts = ", ".join(f"{count} {rule} {state}" for (rule, state), count in rest.items())
        lines.append(Text(f"    Also: {counts}"))
    if lines:
        (console or rich.get_console()).print(Text("\n").join(lines), soft_wrap=True)
