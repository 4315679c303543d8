"""Monitors turn what a desk knows into scores. This is all that one needs to import."""

from foreshock.desk.rules import Rule, Runbook
from foreshock.diagnostics import Diagnostic
from foreshock.feeds.status import CLOSED, LIVE, STALE, WARMING
from foreshock.monitors.base import (
    Driver,
    Explanation,
    Monitor,
    Node,
    Notice,
    Reading,
)
from foreshock.monitors.declarations import Input, Output
from foreshock.monitors.forecasts import Forecast
from foreshock.monitors.retired import Retired
from foreshock.monitors.view import View
from foreshock.sections import Duration, Section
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
    "Retired",
    "Rule",
    "Runbook",
    "Section",
    "Table",
    "View",
]
