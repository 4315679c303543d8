"""The reference page of every installed monitor, written from a running desk."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import msgspec

from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.errors import ForeshockError
from foreshock.monitors import Duration, Monitor, Rule
from foreshock.times import format_duration

_PREFACE = """\
# Monitors

`foreshock monitors` writes this page from a desk that runs each monitor, plug-ins included, with
its default settings, so these are the levels in force. Settings go in the `[monitors.NAME]` table
of [the desk file](desk-file.md). A monitor that is on by default costs nothing until its inputs
arrive. A `model` of your own brings its own levels, which the desk page shows.
"""


def fullest_desk() -> Desk:
    """A desk with every monitor that can run on its default settings."""
    tables: dict[str, dict[str, object]] = {}
    for name, kind in monitor_types().items():
        with suppress(ForeshockError, ValueError):
            kind(Desk().read(name, {}, kind.Settings))
            tables[name] = {}
    return Desk(monitors=tables)


def monitor_reference() -> str:
    engine = Engine(fullest_desk())
    # One that cannot start without settings is described by its class.
    monitors = {name: engine.monitors.get(name, kind) for name, kind in monitor_types().items()}
    overview = _table(
        ("Monitor", "Keys are", "On by default", "Headline figure"),
        (
            (f"[`{name}`](#{name})", one.scope, "yes" if one.default else "no", _headline(one))
            for name, one in monitors.items()
        ),
    )
    sections = [part for monitor in monitors.values() for part in _section(monitor)]
    return "\n".join([_PREFACE, overview, *sections])


def _headline(monitor: Monitor | type[Monitor]) -> str:
    return monitor.outputs[0].meaning if monitor.outputs else "Depends on its settings"


def _section(monitor: Monitor | type[Monitor]) -> Iterator[str]:
    yield f"## {monitor.name}\n"
    yield inspect.cleandoc(monitor.__doc__ or "").replace("``", "`") + "\n"
    if outputs := [(f"`{one.name}`", one.meaning, one.unit) for one in monitor.outputs]:
        yield _table(("Metric", "Meaning", "Unit"), outputs)
    rules = [rule for rule in monitor.rules if rule.enabled]
    if rows := [(one.name, _condition(one), f"{one.severity}, {one.route}") for one in rules]:
        yield _table(("Rule", "Fires when", "Severity, route"), rows)
    if fields := msgspec.structs.fields(monitor.Settings):
        notes = _field_notes(monitor.Settings)
        settings = ((f"`{one.name}`", _default(one), notes.get(one.name, "")) for one in fields)
        yield _table(("Setting", "Default", "Meaning"), settings)


def _condition(rule: Rule) -> str:
    if not rule.has_level:
        return f"`{rule.metric}` is above the model's level"
    text = f"`{rule.metric}` is {'above' if rule.direction > 0 else 'below'} {rule.level:g}"
    if rule.confidence:
        text += f" with {rule.confidence:.0%} confidence"
    if rule.hold:
        text += f" for {format_duration(rule.hold)}"
    return text + (f"; clears at {rule.clear_level:g}" if rule.clear is not None else "")


def _default(field: msgspec.structs.FieldInfo) -> str:
    if field.required:
        return "required"
    made = field.default_factory
    default = field.default if made is msgspec.NODEFAULT else made()
    if isinstance(default, Duration):
        return f'`"{format_duration(default)}"`'
    if default in (None, (), [], {}):
        return "none"
    return f"`{_toml(msgspec.to_builtins(default, enc_hook=str))}`"


def _toml(value: object) -> str:
    """
    >>> _toml({"crash": {"*": -0.2, "unset": None}})
    '{ crash = { "*" = -0.2 } }'
    """
    if not isinstance(value, dict):
        return json.dumps(value)
    pairs = (
        f"{key if key.isidentifier() else json.dumps(key)} = {_toml(inner)}"
        for key, inner in value.items()
        if inner not in (None, {})
    )
    return f"{{ {', '.join(pairs)} }}"


def _field_notes(settings: type) -> dict[str, str]:
    """The string under each field, which Python itself does not keep."""
    notes = {}
    for ancestor in reversed(settings.__mro__[: settings.__mro__.index(msgspec.Struct)]):
        [definition] = ast.parse(textwrap.dedent(inspect.getsource(ancestor))).body
        for field, below in pairwise(ast.iter_child_nodes(definition)):
            match field, below:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(note))):
                    notes[name] = note.replace("``", "`")
    return notes


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    cells = ((" ".join(cell.split()).replace("|", r"\|") for cell in line) for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)
