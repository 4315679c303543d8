"""A run's incidents and their pages, counted and in tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foreshock.engine.incidents import Incident, Stage
from foreshock.text import listed
from foreshock.times import DAY, format_duration, format_time

SEVERITIES = ("critical", "warning", "info")
_YEAR = 365.25 * DAY
_STAGES_SHOWN = 6


def format_moment(time: int) -> str:
    """To the minute; the end of a day, which is when daily data counts, is that day.

    >>> format_moment(DAY - 1), format_moment(DAY + 60_000)
    ('1970-01-01', '1970-01-02 00:01')
    """
    text = format_time(time)
    return text[:10] if (time + 1) % DAY == 0 else text[:16].replace("T", " ")


def page_counts(incidents: Sequence[Incident], span: int) -> dict[str, float]:
    """The headline figures of a run that lasted ``span`` milliseconds."""
    risk = sum(one.pages for one in incidents if one.route == "risk")
    return {
        "Risk pages": risk,
        **({"A year": round(risk * _YEAR / span, 1)} if span >= _YEAR else {}),
        "Data and model pages": sum(one.pages for one in incidents) - risk,
        "Info alerts": _count(incidents, "info"),
    }


def rule_table(incidents: Sequence[Incident], span: int) -> pd.DataFrame:
    """Risk rules first, and of those the ones that paged most."""
    groups: dict[tuple[str, str, str], list[Incident]] = {}
    for incident in incidents:
        groups.setdefault((incident.rule, incident.monitor, incident.route), []).append(incident)
    pages = {name: sum(one.pages for one in group) for name, group in groups.items()}
    rows = []
    for name in sorted(groups, key=lambda name: (not pages[name], name[2] != "risk", -pages[name])):
        group = groups[name]
        lasted = [one.resolved - one.fired for one in group if one.resolved is not None]
        row: dict[str, object] = dict(zip(("Rule", "Monitor", "Route"), name, strict=True))
        row["Pages"] = pages[name]
        if span >= _YEAR:
            row["A year"] = round(pages[name] * _YEAR / span, 1)
        row |= {"Critical": _count(group, "critical"), "Info": _count(group, "info")}
        row |= {"Incidents": len(group), "Keys": len({one.key for one in group})}
        row["Median length"] = format_duration(int(np.median(lasted))) if lasted else None
        rows.append(row | {"Still firing": len(group) - len(lasted)})
    return pd.DataFrame(rows)


def worst_stage(incident: Incident) -> Stage:
    """The most severe, and of those the furthest from the rule's level."""
    return min(incident.stages, key=lambda stage: _gravity(incident, stage))


def gravest(incidents: Sequence[Incident], most: int) -> list[Incident]:
    """In time order. Risks come before faults, and a whole market's shock before one key's."""

    def rank(one: Incident) -> tuple[object, ...]:
        severity, excess = _gravity(one, worst_stage(one))
        is_market, is_key = one.monitor == "market_shock", one.monitor == "shock"
        return one.route != "risk", severity, not is_market, not is_key, excess, -one.fired

    paged_first = sorted(incidents, key=lambda one: (not one.pages, rank(one)))
    return sorted(paged_first[:most], key=lambda one: (one.fired, one.key))


def incident_table(incidents: Sequence[Incident]) -> pd.DataFrame:
    """A row for each, which reads as its worst stage."""
    rows = []
    for one in incidents:
        worst = worst_stage(one)
        severity, alert = worst.severity, worst.summary
        if one.stages[1:]:
            stages = [f"{format_moment(stage.time)} {stage.severity}" for stage in one.stages]
            alert += f" ({format_moment(worst.time)})\nStages: {listed(stages, _STAGES_SHOWN)}"
        lasted = "firing" if one.resolved is None else format_duration(one.resolved - one.fired)
        rows.append(
            {
                "Fired": format_moment(one.fired),
                "Lasted": lasted,
                "Severity": severity if one.route == "risk" else f"{severity}, {one.route}",
                "Pages": one.pages,
                "Alert": alert,
                "Why": worst.why,
            }
        )
    return pd.DataFrame(rows)


def _count(incidents: Sequence[Incident], severity: str) -> int:
    heard = (one for one in incidents if one.route != "shadow")
    return sum(stage.severity == severity for one in heard for stage in one.stages)


def _gravity(incident: Incident, stage: Stage) -> tuple[int, float]:
    excess = abs(stage.value - incident.threshold) / (abs(incident.threshold) or 1)
    return SEVERITIES.index(stage.severity), -float(np.nan_to_num(excess))
