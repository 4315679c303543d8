"""Monitors turn what a desk knows into scores. Each module here, and each plug-in, holds one."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points

from foreshock.desk.rules import Rule, Runbook
from foreshock.desk.section import Duration, Section
from foreshock.diagnostics import Diagnostic
from foreshock.feeds.status import CLOSED, LIVE, STALE, WARMING
from foreshock.monitors.base import (
    Driver,
    Explanation,
    Input,
    Monitor,
    Node,
    Notice,
    Output,
    Reading,
)
from foreshock.monitors.forecasts import Forecast
from foreshock.monitors.view import View
from foreshock.table import Column, Table

__all__ = [
    "CLOSED",
    "LIVE",
    "STALE",
    "WARMING",
    "Column",
    "Diagnostic",
    "Driver",
    "Duration",
    "Explanation",
    "Forecast",
    "Input",
    "Monitor",
    "Node",
    "Notice",
    "Output",
    "Reading",
    "Rule",
    "Runbook",
    "Section",
    "Table",
    "View",
    "monitor_types",
]


@cache
def monitor_types() -> Mapping[str, type[Monitor]]:
    """Every built-in monitor, and every one in the entry-point group ``foreshock.monitors``."""
    modules = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    found = [
        member
        for module in modules
        for member in vars(importlib.import_module(module)).values()
        if isinstance(member, type) and issubclass(member, Monitor) and "name" in vars(member)
    ]
    found += [point.load() for point in entry_points(group=__name__)]
    return dict(sorted({monitor.name: monitor for monitor in found}.items()))
