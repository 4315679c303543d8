"""Alerts as they were written out, read back as incidents, and two models' compared."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from foreshock.engine.alerts import ALERT_FORMAT, REFUSED, Alert
from foreshock.engine.incidents import Incident, Incidents
from foreshock.engine.registry import CANDIDATE, MODEL_CHANGE, PREVIOUS
from foreshock.engine.retirement import RETIREMENT
from foreshock.errors import InputError
from foreshock.times import LATEST, NEVER, format_duration, format_time, parse_time


def parse_alert(text: bytes, place: str) -> Alert:
    """The reverse of ``Alert.to_json``."""
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
        version = fields.get("version", ALERT_FORMAT)
        if version == ALERT_FORMAT:
            times = {name: msgspec.convert(fields.get(name), str) for name in ("time", "since")}
            fields |= {name: parse_time(time)[0] for name, time in times.items()}
            return msgspec.convert(fields, Alert)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{place} is not an alert: {error}") from None
    raise InputError(f"{place} has alert format {version}; upgrade Foreshock")


def read_alerts(path: Path) -> Iterator[Alert]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield parse_alert(line.encode(), f"{path} line {number}")


def incidents_of(alerts: Iterable[Alert]) -> pd.DataFrame:
    """A row for each incident. ``resolved`` is ``LATEST`` while it fires."""
    incidents = Incidents()
    for alert in alerts:
        if alert.rule not in (MODEL_CHANGE, RETIREMENT):
            if alert.state == "resolved":
                # Its firing may be older than the topic's retention.
                incidents.add(msgspec.structs.replace(alert, state="firing", value=None))
            incidents.add(alert)
    rows = map(msgspec.structs.astuple, incidents.all)
    table = pd.DataFrame(rows, columns=Incident.__struct_fields__)
    table["resolved"] = np.array(
        [LATEST if one.resolved is None else one.resolved for one in incidents.all], np.int64
    )
    return table.sort_values("fired", kind="stable")


def compare(
    alerts: Iterable[Alert], monitor: str, shadow: str | None = None
) -> tuple[list[str], pd.DataFrame]:
    """How a model in shadow has alerted beside the active one, since the last change of either.

    Incidents of one rule and key that overlap in time are shared. Returns headings and a table.
    """
    alerts = list(alerts)
    answers = [alert for alert in alerts if (alert.rule, alert.monitor) == (MODEL_CHANGE, monitor)]
    changes = [alert for alert in answers if alert.key != REFUSED]
    start, heading = NEVER, [f"{monitor} against {shadow}, over all alerts"]
    if shadow is None:
        if not changes or changes[-1].key == "drop":
            advice = answers[-1].summary if answers else "start one, or give --against"
            raise InputError(f"{monitor} has no model in shadow; {advice}")
        shadow = monitor + (PREVIOUS if changes[-1].key == "activate" else CANDIDATE)
        start = changes[-1].time
        heading = [changes[-1].summary, f"{monitor} against {shadow}, since {format_time(start)}"]
    incidents = incidents_of(alert for alert in alerts if alert.monitor in (monitor, shadow))
    incidents = incidents[incidents["resolved"] > start]
    incidents = incidents.assign(fired=incidents["fired"].clip(lower=start))
    rows = []
    for rule, both in incidents.groupby("rule"):
        active, other = both[both["monitor"] == monitor], both[both["monitor"] == shadow]
        leads, lags = _leads(active, other), _leads(other, active)
        lead = int(np.median(leads)) if leads else None
        rows.append(
            {
                "rule": rule,
                "active": len(active),
                "shadow": len(other),
                "only active": len(active) - len(leads),
                "only shadow": len(other) - len(lags),
                "shadow's median timing": _timing(lead),
                "active now": int((active["resolved"] == LATEST).sum()),
                "shadow now": int((other["resolved"] == LATEST).sum()),
            }
        )
    return heading, pd.DataFrame(rows).set_index("rule") if rows else pd.DataFrame()


def _leads(incidents: pd.DataFrame, others: pd.DataFrame) -> list[int]:
    """For each incident that another overlaps, how much sooner the first such other began."""
    leads = []
    by_key = dict(iter(others.groupby("key")))
    for key, own in incidents.groupby("key"):
        if key in by_key:
            starts, ends = by_key[key]["fired"].to_numpy(), by_key[key]["resolved"].to_numpy()
            first = np.searchsorted(ends, own["fired"], side="right")
            begun = np.append(starts, LATEST)[first]
            leads += (own["fired"] - begun)[begun < own["resolved"]].tolist()
    return leads


def _timing(lead: int | None) -> str:
    if not lead:
        return "" if lead is None else "the same"
    return f"{format_duration(abs(lead))} {'sooner' if lead > 0 else 'later'}"
