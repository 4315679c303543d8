"""A run's incidents, in tables for the report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foreshock.engine.incidents import Incident
from foreshock.times import DAY, format_duration, format_time

SEVERITIES = ("critical", "warning", "info")
_DAYS_TO_A_YEAR = 365.25


def format_moment(time: int) -> str:
    """To the minute; the end of a day, which is when daily data counts, is that day.

    >>> format_moment(DAY - 1), format_moment(DAY + 60_000)
    ('1970-01-01', '1970-01-02 00:01')
    """
    text = format_time(time)
    return text[:10] if (time + 1) % DAY == 0 else text[:16].replace("T", " ")


def rule_table(incidents: Sequence[Incident], span: int) -> pd.DataFrame:
    """How often each rule would have fired, over a run that lasted ``span`` milliseconds."""
    groups: dict[tuple[str, str, str, str], list[Incident]] = {}
    for incident in incidents:
        name = (incident.rule, incident.monitor, incident.severity, incident.route)
        groups.setdefault(name, []).append(incident)
    rows = []
    for name, group in sorted(groups.items(), key=lambda item: -len(item[1])):
        lasted = [one.resolved - one.fired for one in group if one.resolved is not None]
        row: dict[str, object] = dict(
            zip(("Rule", "Monitor", "Severity", "Route"), name, strict=True)
        )
        row |= {"Fired": len(group), "Keys": len({one.key for one in group})}
        if span >= _DAYS_TO_A_YEAR * DAY:
            row["A year"] = round(len(group) / (span / DAY / _DAYS_TO_A_YEAR), 1)
        row["Median length"] = format_duration(int(np.median(lasted))) if lasted else None
        rows.append(row | {"Still firing": len(group) - len(lasted)})
    return pd.DataFrame(rows)


def incident_table(incidents: Sequence[Incident], limit: int) -> pd.DataFrame:
    """In time order. Past the limit, the most severe are kept, and of those the latest."""
    ranked = sorted(incidents, key=lambda one: (SEVERITIES.index(one.severity), -one.fired))
    return pd.DataFrame(
        {
            "Fired": format_moment(one.fired),
            "Lasted": "firing"
            if one.resolved is None
            else format_duration(one.resolved - one.fired),
            "Severity": one.severity if one.route == "risk" else f"{one.severity}, {one.route}",
            "Alert": one.summary,
            "Why": one.why,
        }
        for one in sorted(ranked[:limit], key=lambda one: (one.fired, one.key))
    )
