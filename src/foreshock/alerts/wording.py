"""An alert in words. The console, Alertmanager, the webhook and the desk page all use these."""

from collections.abc import Iterable

from foreshock.engine import Alert
from foreshock.engine.alerts import format_value
from foreshock.monitors.base import Driver
from foreshock.monitors.declarations import Unit
from foreshock.text import printable
from foreshock.times import SECOND, format_duration, format_time

SHOWN_IN_FULL = 5
"""Of alerts that come together, people are shown this many, and a count of the rest."""

SHOCK_MONITORS = ("market_shock", "shock")
"""They tell of what is happening now, and so are shown first."""

_SEVERITIES = ("critical", "warning", "info")
_INPUTS_SHOWN = 4


def by_urgency(alerts: Iterable[Alert]) -> list[Alert]:
    """Firing first, then the most severe, shocks, the market before its parts, the furthest."""
    return sorted(
        alerts,
        key=lambda alert: (
            alert.state != "firing",
            _SEVERITIES.index(alert.severity),
            alert.monitor not in SHOCK_MONITORS,
            alert.scope != "market",
            alert.rule,
            -abs((alert.value or 0.0) - alert.threshold),
        ),
    )


def state_of(alert: Alert) -> str:
    return alert.severity if alert.state == "firing" else "resolved"


def when(time: int) -> str:
    """
    >>> when(90_000)
    '1970-01-01 00:01:30 UTC'
    """
    return format_time(time)[:19].replace("T", " ") + " UTC"


def evidence(alert: Alert) -> dict[str, str]:
    """What stands behind an alert, by heading. What it lacks is left out."""
    oldest = sorted(alert.input_ages.items(), key=lambda item: -item[1])[:_INPUTS_SHOWN]
    lines = {
        "Interval": " to ".join(format_value(end, alert.unit) for end in alert.interval or ()),
        "Drivers": "; ".join(_driver(driver, alert.unit) for driver in alert.drivers),
        "Notes": " ".join(alert.notes),
        "Input ages": ", ".join(
            f"{name} {format_duration(round(age) * SECOND)}" for name, age in oldest
        ),
        "Model": alert.model_version,
    }
    return {heading: printable(line) for heading, line in lines.items() if line}


def description(alert: Alert) -> str:
    lines = evidence(alert) | {"As of": when(alert.time)}
    return "\n".join(f"{heading}: {line}" for heading, line in lines.items())


def _driver(driver: Driver, unit: Unit) -> str:
    effect = "+" * (driver.effect > 0) + format_value(driver.effect, unit)
    return f"{driver.name} {effect}" + (f" ({driver.detail})" if driver.detail else "")
