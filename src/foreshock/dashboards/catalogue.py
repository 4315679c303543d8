"""The declarations that dashboards and runbooks are generated from."""

from collections.abc import Sequence
from dataclasses import dataclass

from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.monitors import Monitor, Output, Rule
from foreshock.monitors.declarations import Scope
from foreshock.reports.monitor_reference import fullest_desk


@dataclass(frozen=True)
class Declared:
    name: str
    type: str
    scope: Scope
    outputs: Sequence[Output]
    rules: Sequence[Rule]
    named: bool = True
    """False for a type that each desk sets up under names of its own, such as ``network``."""

    @property
    def has_drivers(self) -> bool:
        return monitor_types()[self.type].explain is not Monitor.explain


def of_desk(desk: Desk) -> list[Declared]:
    """The monitors that a desk runs, with its rules."""
    engine = Engine(desk)
    return [
        Declared(
            name,
            monitor.name,
            monitor.scope,
            monitor.outputs,
            [rule for rule in engine.rules if rule.monitor == name],
        )
        for name, monitor in sorted(engine.monitors.items())
    ]


def of_every_type() -> list[Declared]:
    """Every monitor with its default settings, whether or not it runs by default."""
    running = {one.name: one for one in of_desk(fullest_desk())}
    return [
        running.get(name) or Declared(name, name, kind.scope, kind.outputs, kind.rules, named=False)
        for name, kind in monitor_types().items()
        if name in running or kind.outputs
    ]
