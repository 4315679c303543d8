"""A monitor's settings as changed by command, on top of those in the desk file."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from foreshock.desk import Desk
from foreshock.desk.rules import Rule
from foreshock.engine.loading import build_monitor, own_settings, rules_of
from foreshock.errors import DeskError, InputError
from foreshock.monitors import Monitor

MAX_FILE_BYTES = 700 * 1024
"""In base64, this still fits a Kafka message of the usual limit."""

_LEVELS = ("above", "below", "clear")


class ModelFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A file travels whole in the log, so that any worker, and any replay, loads the same bytes."""

    name: str
    content: bytes


class Variant(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The arguments of a ``shadow`` command. An empty one is the desk file's own monitor."""

    settings: dict[str, Any] = {}
    files: dict[str, ModelFile] = {}
    """By the setting that names each."""
    rules: dict[str, dict[str, Any]] = {}

    def over(self, earlier: Self) -> Self:
        """The earlier changes with these on top."""
        return type(self)(
            merged(earlier.settings, self.settings),
            {f: file for f, file in earlier.files.items() if f not in self.settings} | self.files,
            merged(earlier.rules, self.rules),
        )

    def less(self, settings: set[str], rules: set[str]) -> Self:
        return type(self)(
            {field: value for field, value in self.settings.items() if field not in settings},
            {field: file for field, file in self.files.items() if field not in settings},
            {name: table for name, table in self.rules.items() if name not in rules},
        )

    def build(
        self, desk: Desk, name: str, monitors: Mapping[str, Monitor]
    ) -> tuple[Monitor, list[Rule]]:
        """A new monitor of the type that runs under this name, and its rules."""
        table = merged(own_settings(desk.monitors.get(name, {})), self.settings)
        # Monitors take paths, and read them only while they are being built.
        with tempfile.TemporaryDirectory() as folder:
            for index, (field, file) in enumerate(self.files.items()):
                path = Path(folder, f"{index}{Path(file.name).suffix}")
                path.write_bytes(file.content)
                table[field] = str(path)
            try:
                monitor = build_monitor(desk, name, type(monitors[name]), table)
            except DeskError as error:
                cause = str(error).replace(f"{desk.source}: ", "")
                for field, file in self.files.items():
                    cause = cause.replace(table[field], file.name)
                raise InputError(cause) from error
        rules = dict(desk.rules)
        for rule, changes in self.rules.items():
            # A new level replaces the desk file's side and clear level too.
            outdated = _LEVELS if changes.keys() & {"above", "below"} else ()
            kept = {f: value for f, value in rules.get(rule, {}).items() if f not in outdated}
            rules[rule] = kept | changes
        changed = msgspec.structs.replace(desk, rules=rules)
        return monitor, rules_of(changed, {**monitors, name: monitor})[name]


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """
    >>> merged({"a": {"b": 1, "c": 2}}, {"a": {"b": 3}})
    {'a': {'b': 3, 'c': 2}}
    """
    result = dict(under)
    for field, value in over.items():
        nested = isinstance(value, dict) and isinstance(under.get(field), dict)
        result[field] = merged(under[field], value) if nested else value
    return result
