"""Which monitors a desk is running, and changing their models while it runs.

    shadow     a candidate starts beside the active model, from a copy of its state
    activate   the candidate takes over, and the model that it replaces stays on in shadow
    rollback   that previous model takes over again, and the other is a candidate once more
    drop       the candidate and the previous model stop

The active runner keeps its name, scores and open incidents throughout, so nobody is paged twice.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple

import msgspec

from foreshock.archive import Tree
from foreshock.desk import Desk, suggest
from foreshock.desk.rules import Rule
from foreshock.engine.alarm import Alarm
from foreshock.engine.alerts import REFUSED, Alert, answer, identify, withdrawn
from foreshock.engine.loading import build_runners, running_order
from foreshock.engine.runner import MonitorRunner, stored_alerts
from foreshock.engine.variants import Variant
from foreshock.errors import ForeshockError, InputError
from foreshock.feeds.events import Command
from foreshock.feeds.series import LEAST_DEPTH
from foreshock.monitors import Monitor

ACTIONS = ("shadow", "activate", "rollback", "drop")
ACTIVE, CANDIDATE, PREVIOUS = ROLES = ("", "_candidate", "_previous")
"""What each adds to the monitor's name."""

MODEL_CHANGE = "ModelChange"
"""The rule of the record that each command leaves among the alerts. It never fires."""


class _Model(NamedTuple):
    monitor: Monitor
    rules: Sequence[Rule]
    variant: Variant


class Registry:
    def __init__(self, desk: Desk, extra_types: Iterable[type[Monitor]] = ()) -> None:
        self.runners = {runner.name: runner for runner in build_runners(desk, extra_types)}
        """In running order."""
        self.boards = {name: runner.board for name, runner in self.runners.items()}
        self.changed = False
        """Whether monitors or rules have changed, so that every key must be scored again."""
        self._desk = desk
        self._declared = {name: runner.monitor for name, runner in self.runners.items()}
        self._depth = max([LEAST_DEPTH, *(one.history_bars for one in self._declared.values())])
        self._changed: dict[str, dict[str, _Model]] = {}
        """For each monitor that commands have touched, its models by role."""
        self._orphans: list[Alert] = []
        self._lost: list[tuple[str, str]] = []
        self._mark_shadows()

    @property
    def holding(self) -> list[Alarm]:
        return [alarm for runner in self.runners.values() for alarm in runner.holding]

    @property
    def urgent_size(self) -> float:
        return min((runner.monitor.urgent_size for runner in self.runners.values()), default=inf)

    def may_defer(self) -> bool:
        """Whether the rules can wait while prices barely move."""
        runners, written = self.runners.values(), self._desk.rules
        return not (self.changed or any(runner.needs_every_step(written) for runner in runners))

    def obey(self, commands: Sequence[Command], time: int) -> list[Alert]:
        """Make the changes that are due before a step. Returns their records, and what they end."""
        for runner in self.runners.values():
            # Kept until now, since a monitor and its candidate may both read them.
            if runner.monitor.forecast:
                runner.monitor.forecast.settled = None
        records = []
        while self._lost:
            name, cause = self._lost.pop(0)
            records.append(self._record(Command(name, "restore", time), time, cause))
        for command in commands:
            if command.action in ACTIONS:
                try:
                    self._install(command.monitor, self._models_after(command))
                    records.append(self._record(command, time))
                except Exception as error:
                    # A command stays in the log, so one that stopped the desk would always do so.
                    records.append(self._record(command, time, str(error)))
        ended, self._orphans = self._orphans, []
        return [withdrawn(alert, time) for alert in ended] + records

    def _models(self, name: str) -> dict[str, _Model]:
        if name not in self._declared:
            raise InputError(
                f"no monitor named {name!r} is running; {suggest(name, self._declared)}"
            )
        rules = [alarm.rule for alarm in self.runners[name].alarms.values()]
        return self._changed.get(name) or {ACTIVE: _Model(self._declared[name], rules, Variant())}

    def _models_after(self, command: Command) -> dict[str, _Model]:
        models = self._models(command.monitor)
        active = models[ACTIVE]
        if command.action == "drop":
            return {ACTIVE: active}
        if command.action == "activate":
            if CANDIDATE not in models:
                raise InputError("it has no candidate; start one with `foreshock model shadow`")
            return {ACTIVE: models[CANDIDATE], PREVIOUS: active}
        if command.action == "rollback":
            if PREVIOUS not in models:
                raise InputError("it has no previous model to go back to")
            return {ACTIVE: models[PREVIOUS], CANDIDATE: active}
        variant = msgspec.convert(command.arguments, Variant).over(active.variant)
        candidate = self._build(command.monitor, variant)
        candidate.monitor.restore(active.monitor.snapshot())
        return models | {CANDIDATE: candidate}

    def _build(self, name: str, variant: Variant) -> _Model:
        monitor, rules = variant.build(self._desk, name, self._declared)
        if tuple(output.name for output in monitor.outputs) != self.boards[name].metrics:
            raise InputError("the candidate has other outputs; give it a table in the desk file")
        if monitor.history_bars > self._depth:
            raise InputError(
                f"the candidate needs {monitor.history_bars} bars and the desk keeps "
                f"{self._depth}; give it a table in the desk file"
            )
        return _Model(monitor, rules, variant)

    def _install(self, name: str, models: dict[str, _Model]) -> None:
        """Seat one monitor's models. Nothing changes if this raises."""
        if taken := [name + role for role in models if role and name + role in self._declared]:
            raise InputError(f"the desk file already has a monitor named {taken[0]}")
        before, active = self._models(name), self.runners[name]
        staying = [r for r in models if r in before and models[r].monitor is before[r].monitor]
        leaving = {name + role for role in before if role not in staying}
        runners = {other: runner for other, runner in self.runners.items() if other not in leaving}
        for role, (monitor, rules, _) in models.items():
            if (place := name + role) not in runners:
                own = [msgspec.structs.replace(rule, monitor=place) for rule in rules]
                runners[place] = MonitorRunner(
                    self._desk, place, monitor, own, bool(role) or active.shadow
                )
        if runners[name] is not active:
            runners[name].take_over(active.snapshot())
        order = running_order(
            self._desk, {place: runner.monitor for place, runner in runners.items()}
        )

        for place in sorted(leaving - {name}):
            self._orphans += self.runners[place].firing.values()
        self._changed[name] = models
        self.runners = {place: runners[place] for place in order}
        self.boards.clear()  # The monitors' view holds this very dict.
        self.boards.update((place, runner.board) for place, runner in self.runners.items())
        self._mark_shadows()
        self.changed = True

    def _mark_shadows(self) -> None:
        shadows = frozenset(name for name, runner in self.runners.items() if runner.shadow)
        for runner in self.runners.values():
            if "*" in runner.monitor.reads:
                runner.keys_in_shadow = shadows

    def _record(self, command: Command, time: int, refusal: str = "") -> Alert:
        name, runners = command.monitor, self.runners
        versions = {
            role: runners[name + role].monitor.model_version
            for role in ROLES
            if name + role in runners
        }
        models = ", ".join(
            f"{r[1:] or 'active'} {version}".strip() for r, version in versions.items()
        )
        identity = command_id(self._desk, command)
        key = REFUSED if refusal else command.action
        outcome = f"refused: {refusal}" if refusal else f"done; running: {models}"
        summary = f"{name}: {command.action} {outcome}"
        record = answer(self._desk.name, MODEL_CHANGE, name, key, identity, time, summary)
        return msgspec.structs.replace(
            record, id=identify(identity, time, refusal), model_version=versions.get(ACTIVE, "")
        )

    def _fingerprint(self) -> str:
        # A variant's settings name temporary files, so the desk file's stand in for them.
        return identify(
            *(
                f"{name} {runner.shadow} {runner.monitor.model_version} "
                f"{self._declared[name].settings if name in self._declared else ''!r} "
                f"{[alarm.rule for alarm in runner.alarms.values()]!r}"
                for name, runner in self.runners.items()
            ),
            *map(repr, self._desk.curves.items()),
        )

    def _written(self, name: str) -> dict[str, dict[str, str]]:
        """What the desk file says of a monitor, in a form that shows later edits."""
        tables = {"settings": self._desk.monitors.get(name, {}), "rules": self._desk.rules}
        return {part: {k: repr(v) for k, v in table.items()} for part, table in tables.items()}

    def snapshot(self) -> Tree:
        return {
            "fingerprint": "" if self.changed else self._fingerprint(),
            "seats": {name: runner.snapshot() for name, runner in self.runners.items()},
            "changes": {
                name: {
                    "written": self._written(name),
                    "variants": {
                        role: msgspec.to_builtins(m.variant) for role, m in models.items()
                    },
                }
                for name, models in self._changed.items()
            },
        }

    def restore(self, snapshot: Tree) -> None:
        """Keep the state of each monitor that still has its name and type."""
        for name, changes in snapshot["changes"].items():
            if self._has(name, snapshot["seats"][name]):
                self._restore_models(name, changes["variants"], changes["written"])
        self.changed = snapshot["fingerprint"] != self._fingerprint()
        for name, stored in snapshot["seats"].items():
            if self._has(name, stored):
                self.runners[name].restore(stored)
            else:
                self._orphans += stored_alerts(stored)

    def _has(self, name: str, stored: Tree) -> bool:
        return name in self.runners and self.runners[name].monitor.name == stored["type"]

    def _restore_models(self, name: str, variants: Tree, written: Mapping[str, Tree]) -> None:
        """A field that has been edited in the desk file since is the file's again."""
        edited = {
            part: {field for field, _ in now.items() ^ written[part].items()}
            for part, now in self._written(name).items()
        }
        models = dict(self._models(name))
        for role, stored in variants.items():
            try:
                variant = msgspec.convert(stored, Variant).less(**edited)
                models[role] = self._build(name, variant)
                self._install(name, dict(models))
            except ForeshockError as error:
                models = dict(self._models(name))
                self._lost.append((name, f"{name + role} no longer fits the desk file: {error}"))


def command_id(desk: Desk, command: Command) -> str:
    """The incident of the record that answers a command."""
    return identify(desk.name, MODEL_CHANGE, command.monitor, command.action, command.time)
