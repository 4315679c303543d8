"""An incident: an alert's firing, joined to its resolution. It reads as its latest stage."""

import math

import msgspec

from foreshock.engine.alerts import Alert, format_value
from foreshock.times import MINUTE, SECOND, format_duration

_DRIVERS_SHOWN = 3
_NOTES_SHOWN = 3


class Stage(msgspec.Struct, gc=False):
    time: int
    severity: str
    value: float
    summary: str
    why: str
    is_page: bool


class Incident(msgspec.Struct, gc=False):
    rule: str
    monitor: str
    key: str
    metric: str
    severity: str
    route: str
    fired: int
    value: float
    threshold: float
    summary: str
    why: str
    resolved: int | None = None
    stage: int = 0
    pages: int = 0
    """How many of its stages were meant to wake someone."""
    stages: list[Stage] = []

    def announce(self, alert: Alert) -> None:
        if alert.stage > self.stage:
            self.stage, self.pages = alert.stage, self.pages + alert.is_page
            value = math.nan if alert.value is None else alert.value
            self.stages.append(
                Stage(alert.time, alert.severity, value, alert.summary, self.why, alert.is_page)
            )


class Incidents:
    """Each incident once, however often its alerts are delivered."""

    def __init__(self) -> None:
        self.all: list[Incident] = []
        self._by_id: dict[str, Incident] = {}

    def add(self, alert: Alert) -> None:
        known = self._by_id.get(alert.incident)
        if known is None and alert.state == "firing":
            value = math.nan if alert.value is None else alert.value
            self._by_id[alert.incident] = incident = Incident(
                *(alert.rule, alert.monitor, alert.key, alert.metric, alert.severity, alert.route),
                *(alert.since, value, alert.threshold, alert.summary, _why(alert)),
            )
            self.all.append(incident)
        elif known is not None and alert.state == "resolved":
            known.resolved = alert.time
        elif known is not None and alert.stage > known.stage:
            known.severity, known.summary, known.why = alert.severity, alert.summary, _why(alert)
        if alert.state == "firing":
            self._by_id[alert.incident].announce(alert)


def _why(alert: Alert) -> str:
    lines = []
    for driver in alert.drivers[:_DRIVERS_SHOWN]:
        effect = f"{'+' if driver.effect > 0 else ''}{format_value(driver.effect, alert.unit)}"
        lines.append(f"{driver.name}: {effect}" + (f" ({driver.detail})" if driver.detail else ""))
    if alert.interval:
        lines.append("Interval " + " to ".join(format_value(x, alert.unit) for x in alert.interval))
    if oldest := max(alert.input_ages.values(), default=0) * SECOND // MINUTE * MINUTE:
        lines.append(f"Oldest input {format_duration(int(oldest))} old")
    return "\n".join([*lines, *alert.notes[:_NOTES_SHOWN]])
