"""``rules.json``: the rules that a replay ran, which its alerts alone do not show."""

from pathlib import Path
from typing import Any

import msgspec

from foreshock.desk.rules import Rule
from foreshock.engine import Engine
from foreshock.engine.alarm import Judged
from foreshock.errors import InputError
from foreshock.sections import convert

RULES_FILE = "rules.json"
_FORMAT = 1


class RecordedRule(msgspec.Struct, frozen=True):
    rule: Rule
    judged: Judged | None = None


def write_rules(engine: Engine, folder: Path) -> None:
    """At the end of a run."""
    rules = [
        {"rule": _as_table(alarm.rule), "judged": alarm.judged}
        for runner in engine.registry.runners.values()
        for alarm in runner.alarms.values()
    ]
    (folder / RULES_FILE).write_bytes(msgspec.json.encode({"version": _FORMAT, "rules": rules}))


def read_rules(folder: Path) -> list[RecordedRule]:
    """Empty if the folder has no record."""
    if not (path := folder / RULES_FILE).exists():
        return []
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        if stored.get("version") != _FORMAT:
            raise InputError(f"{path} has format {stored.get('version')}; upgrade Foreshock")
        return convert(stored.get("rules"), list[RecordedRule], folder)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not the rules of a replay ({error}); replay again") from None


def _as_table(rule: Rule) -> dict[str, Any]:
    hold = f"{rule.hold // 1000}s" if rule.hold % 1000 == 0 else f"{rule.hold:d}ms"
    return msgspec.structs.asdict(rule) | {"hold": hold, "runbook": ""}
