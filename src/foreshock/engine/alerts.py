"""An alert: all that someone woken by it needs, in one record."""

import hashlib
import json
from typing import Literal

import msgspec

from foreshock.desk.rules import Route, Rule, Severity
from foreshock.monitors.base import Driver
from foreshock.monitors.declarations import Scope, Unit
from foreshock.times import format_time

ALERT_FORMAT = 1
UNWATCHED = "is no longer watched by this rule"
REFUSED = "refused"
"""The key of the record that answers a command which changed nothing."""
_MOST_WRITTEN_OUT = 1e15


class Alert(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    """The same on every replay and redelivery of this change of state."""
    incident: str
    """Shared by a firing and its resolution."""
    desk: str
    rule: str
    monitor: str
    key: str
    metric: str
    state: Literal["firing", "resolved"]
    time: int
    since: int
    """When the incident began to fire."""
    severity: Severity
    route: Route | Literal["shadow"]
    """Alerts of a monitor in shadow are recorded, and page no one."""
    scope: Scope
    summary: str
    value: float | None
    threshold: float
    unit: Unit = "number"
    interval: tuple[float, float] | None = None
    drivers: list[Driver] = []
    input_ages: dict[str, float] = {}
    """Seconds since each input was struck."""
    notes: list[str] = []
    model_version: str = ""
    runbook: str = ""
    """What to do."""
    stage: int = 1
    """An incident that worsens fires again, at its next stage."""

    @property
    def is_page(self) -> bool:
        """Whether it is meant to wake someone."""
        return self.state == "firing" and self.severity != "info" and self.route != "shadow"

    def to_json(self) -> bytes:
        """The form on the alerts topic and in ``alerts.jsonl``, with ISO 8601 times."""
        times = {"time": format_time(self.time), "since": format_time(self.since)}
        return msgspec.json.encode({"version": ALERT_FORMAT} | msgspec.structs.asdict(self) | times)


def identify(*parts: str | int) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=10).hexdigest()


def withdrawn(alert: Alert, time: int, why: str = UNWATCHED) -> Alert:
    """The end of an alert whose rule, monitor or key is gone. It makes no claim about the value."""
    return msgspec.structs.replace(
        alert,
        id=identify(alert.incident, "withdrawn"),
        state="resolved",
        time=time,
        value=None,
        interval=None,
        drivers=[],
        input_ages={},
        notes=[],
        summary=f"{alert.rule}: {alert.key} {why}",
    )


def answer(
    desk: str, rule: str, monitor: str, key: str, incident: str, time: int, summary: str
) -> Alert:
    """The record of a change to a desk, or of its refusal. It pages no one, and never fires."""
    return Alert(
        id=identify(incident, time, summary),
        incident=incident,
        desk=desk,
        rule=rule,
        monitor=monitor,
        key=key,
        metric="",
        state="resolved",
        time=time,
        since=time,
        severity="warning" if key == REFUSED else "info",
        route="shadow",
        scope="feed",
        summary=summary,
        value=None,
        threshold=0.0,
    )


def summarise(rule: Rule, key: str, value: float, unit: Unit, resolved: bool) -> str:
    """
    >>> rule = Rule(summary="Crisis likely", metric="probability", above=0.2, confidence=0.9)
    >>> summarise(rule, "GBR", 0.31, "probability", resolved=False)
    'Crisis likely: GBR probability is 31.0%, 90% sure to be above 20.0%'
    """
    subject = f"{rule.summary or rule.name}: {key}"
    if unit == "flag":
        return subject
    side = "above" if (rule.direction > 0) != resolved else "below"
    if resolved:
        side = f"probably back {side}" if rule.confidence else f"back {side}"
    elif rule.confidence:
        side = f"{rule.confidence:.0%} sure to be {side}"
    level = format_value(rule.clear_level if resolved else rule.level, unit)
    figure = f"{rule.metric.replace('_', ' ')} is {format_value(value, unit)}"
    return f"{subject} {figure}, {side} {level}"


def format_value(value: float, unit: Unit) -> str:
    """
    >>> format_value(0.4567, "probability"), format_value(1234567.8, "money")
    ('45.7%', '1,234,568')
    >>> format_value(1.5e100, "money")
    '1.5e+100'
    """
    if abs(value) >= _MOST_WRITTEN_OUT:
        return f"{value:.4g}"
    if unit in ("probability", "fraction"):
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
