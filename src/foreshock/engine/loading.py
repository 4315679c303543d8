"""From a desk file's ``[monitors]`` and ``[rules]`` tables to runners, in running order."""

import graphlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from foreshock.desk import Desk, suggest
from foreshock.desk.rules import Rule
from foreshock.engine.discovery import monitor_types
from foreshock.engine.runner import MonitorRunner
from foreshock.errors import ForeshockError
from foreshock.monitors import Input, Monitor
from foreshock.monitors.declarations import SCOPES
from foreshock.sections import Section

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")
_NAME_ADVICE = "a name starts with a letter and holds up to 63 letters, digits and underscores"


class _CommonSettings(Section, frozen=True):
    """The fields that every monitor's table has."""

    type: str | None = None
    enabled: bool = True
    shadow: bool = False


def build_runners(desk: Desk, extra_types: Iterable[type[Monitor]] = ()) -> list[MonitorRunner]:
    """Raises ``DeskError`` for any mistake in those tables."""
    types = {**monitor_types(), **{kind.name: kind for kind in extra_types}}
    defaults: dict[str, dict[str, Any]] = {name: {} for name, kind in types.items() if kind.default}
    monitors, shadows = {}, set()
    for name, table in (defaults | desk.monitors).items():
        shared = {
            field: table[field] for field in _CommonSettings.__struct_fields__ if field in table
        }
        common = desk.read(f"monitors.{name}", shared, _CommonSettings)
        kind = _monitor_type(desk, name, common.type or name, types)
        if common.enabled:
            monitors[name] = build_monitor(desk, name, kind, own_settings(table))
            if common.shadow:
                shadows.add(name)
    rules = rules_of(desk, monitors)
    return [
        MonitorRunner(desk, name, monitors[name], rules[name], name in shadows)
        for name in running_order(desk, monitors)
    ]


def own_settings(table: Mapping[str, Any]) -> dict[str, Any]:
    shared = _CommonSettings.__struct_fields__
    return {field: value for field, value in table.items() if field not in shared}


def build_monitor(desk: Desk, name: str, kind: type[Monitor], table: Mapping[str, Any]) -> Monitor:
    settings = desk.read(f"monitors.{name}", table, kind.Settings)
    try:
        monitor = kind(settings)
        _check_declarations(monitor)
    except (ForeshockError, ValueError, OSError) as error:
        raise desk.mistake(f"monitors.{name}", str(error)) from error
    return monitor


def _check_declarations(monitor: Monitor) -> None:
    metrics = [output.name for output in monitor.outputs]
    if not metrics or len(set(metrics)) < len(metrics):
        raise ValueError("it must declare `outputs`, each with a name of its own")
    if monitor.scope not in SCOPES:
        raise ValueError(f"its scope is {monitor.scope!r}; {suggest(monitor.scope, SCOPES)}")
    bounds = (bound for output in monitor.outputs for bound in output.interval or ())
    for named in (*bounds, *(rule.metric for rule in monitor.rules)):
        if named not in metrics:
            raise ValueError(f"it has no output {named!r}; {suggest(named, metrics)}")


def _monitor_type(
    desk: Desk, name: str, kind: str, types: Mapping[str, type[Monitor]]
) -> type[Monitor]:
    if not _NAME.fullmatch(name):
        raise desk.mistake(f"monitors.{name}", _NAME_ADVICE)
    if kind not in types:
        advice = suggest(kind, types)
        raise desk.mistake(f"monitors.{name}", f"there is no monitor of type {kind!r}; {advice}")
    # A monitor that is switched off may still be read, so only a name that nothing has is a slip.
    readable = {*types, *desk.monitors, "*"}
    for read in sorted(set(types[kind].reads) - readable):
        cause = f"it reads {read!r}, which is no monitor; {suggest(read, readable)}"
        raise desk.mistake(f"monitors.{name}", cause)
    return types[kind]


def running_order(desk: Desk, monitors: Mapping[str, Monitor]) -> list[str]:
    """Each monitor after those that it reads."""
    names = sorted(monitors)
    for name in names:
        _check_needs(desk, name, monitors)
    early = [name for name in names if "*" not in monitors[name].reads]
    graph = {
        name: [read for read in monitors[name].reads if read in monitors]
        if name in early
        else early
        for name in names
    }
    # Faults are known only once every other monitor has run.
    last = [name for name in names if Input("faults") in monitors[name].inputs]
    graph |= {name: [other for other in names if other not in last] for name in last}
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        circle = " -> ".join(error.args[1])
        raise desk.mistake("monitors", f"these read one another in a circle: {circle}") from None


def _check_needs(desk: Desk, name: str, monitors: Mapping[str, Monitor]) -> None:
    for source, metric in monitors[name].needs:
        if source not in monitors:
            cause = f"no monitor named {source!r} is running; {suggest(source, monitors)}"
            raise desk.mistake(f"monitors.{name}", cause)
        if metric not in (metrics := [output.name for output in monitors[source].outputs]):
            cause = f"{source} has no metric {metric!r}; {suggest(metric, metrics)}"
            raise desk.mistake(f"monitors.{name}", cause)


def rules_of(desk: Desk, monitors: Mapping[str, Monitor]) -> dict[str, list[Rule]]:
    """Each monitor's own rules as the desk file changes them, and those that the file adds."""
    rules = {name: {rule.name: rule for rule in one.rules} for name, one in monitors.items()}
    for name, table in desk.rules.items():
        place = f"rules.{name}"
        written = desk.read(place, table, Rule)
        if "name" in table or not _NAME.fullmatch(name):
            raise desk.mistake(place, f"a rule is named by its table, and {_NAME_ADVICE}")
        owners = [owner for owner in rules if name in rules[owner]]
        if written.monitor and written.monitor not in monitors:
            advice = suggest(written.monitor, monitors)
            raise desk.mistake(place, f"no monitor named {written.monitor!r} is running; {advice}")
        if not (owners or written.monitor):
            known = {known for owned in rules.values() for known in owned}
            advice = f"a new one needs `monitor`, `metric` and a level; {suggest(name, known)}"
            raise desk.mistake(place, f"no running monitor has a rule of this name: {advice}")
        for owner in [written.monitor] if written.monitor else owners:
            try:
                rule = rules[owner].get(name, Rule(name=name)).changed_by(written, set(table))
                _check(rule, monitors[owner])
            except ValueError as error:
                raise desk.mistake(place, str(error)) from None
            rules[owner][name] = rule
    return {
        owner: [
            msgspec.structs.replace(one, monitor=owner) for one in owned.values() if one.enabled
        ]
        for owner, owned in rules.items()
    }


def _check(rule: Rule, monitor: Monitor) -> None:
    units = {output.name: output.unit for output in monitor.outputs}
    if rule.metric not in units:
        raise ValueError(
            f"{monitor.name} has no metric {rule.metric!r}; {suggest(rule.metric, units)}"
        )
    if not rule.has_level:
        raise ValueError("give the level at which it fires, as `above` or `below`")
    if units[rule.metric] == "probability" and not 0 <= rule.level <= 1:
        raise ValueError(f"{rule.metric} runs from 0 to 1; write 20% as 0.2")
    if rule.confidence is not None and type(monitor).exceedance is Monitor.exceedance:
        raise ValueError(f"{monitor.name} states no uncertainty; remove `confidence`")
