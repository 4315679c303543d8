"""``foreshock model``: changing a monitor's model on a running desk."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foreshock.cli import options
from foreshock.cli.commands import At, To, Wait, published, send
from foreshock.errors import InputError
from foreshock.text import printable

if TYPE_CHECKING:
    from foreshock.desk import Desk
    from foreshock.monitors import Monitor

Name = Annotated[str, typer.Argument(metavar="MONITOR", help="Its name in the desk file.")]

_FILE_SETTINGS = ("model", "network")
_PLAIN_ACTIONS = {
    "activate": "Let the candidate take over. The model that it replaces stays on in shadow.",
    "rollback": "Go back to the model that was active before.",
    "drop": "Stop the models in shadow.",
}

group = typer.Typer(name="model", help="Change a monitor's model on a running desk.")


@group.command()
def shadow(
    monitor: Name,
    file: Annotated[Path | None, typer.Argument(help="The candidate's model or network.")] = None,
    change: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting, or a rule as in rules.NAME.above=0.3. Repeatable.",
        ),
    ] = None,
    config: options.Config = None,
    broker: options.Broker = None,
    to: To = None,
    at: At = None,
    wait: Wait = True,
) -> None:
    """Run a candidate beside the active model. Its alerts are recorded, and page no one."""
    (desk,) = options.load_desks([config], broker)
    _send(desk, monitor, "shadow", _candidate(desk, monitor, file, change or []), to, at, wait)


@group.command()
def compare(
    monitor: Name,
    against: Annotated[
        str | None, typer.Option(metavar="MONITOR", help="Another monitor of the desk file.")
    ] = None,
    alerts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A replay's alerts.jsonl, not the topic.")
    ] = None,
    config: options.Config = None,
    broker: options.Broker = None,
) -> None:
    """Compare the alerts of the model in shadow with those of the active one."""
    from foreshock.analysis import incidents
    from foreshock.analysis.terminal import as_text

    (desk,) = options.load_desks([config], broker)
    written = list(incidents.read_alerts(alerts) if alerts else published(desk))
    for name in {monitor, against or monitor} - {alert.monitor for alert in written}:
        _type_of(desk, name)
    heading, table = incidents.compare(written, monitor, against)
    print(*map(printable, heading), as_text(table, {}) or "Neither has alerted.", sep="\n")


def _command_for(action: str) -> Callable[..., None]:
    def command(
        monitor: Name,
        config: options.Config = None,
        broker: options.Broker = None,
        to: To = None,
        at: At = None,
        wait: Wait = True,
    ) -> None:
        (desk,) = options.load_desks([config], broker)
        _send(desk, monitor, action, {}, to, at, wait)

    return command


for _action, _purpose in _PLAIN_ACTIONS.items():
    group.command(_action, help=_purpose)(_command_for(_action))


def _type_of(desk: Desk, monitor: str) -> type[Monitor]:
    from foreshock.desk import suggest
    from foreshock.engine.discovery import monitor_types

    kind = monitor_types().get(desk.monitors.get(monitor, {}).get("type", monitor))
    if kind is None:
        known = {*desk.monitors, *monitor_types()}
        raise InputError(f"{desk.source} has no monitor {monitor!r}; {suggest(monitor, known)}")
    return kind


def _candidate(desk: Desk, monitor: str, file: Path | None, changes: list[str]) -> dict[str, Any]:
    """The arguments of a ``shadow`` command."""
    import msgspec

    from foreshock.engine.variants import MAX_FILE_BYTES, ModelFile, merged
    from foreshock.training.recipes import parse_change

    if not (file or changes):
        raise InputError("give the candidate's file, or a --set that makes it differ")
    settings: dict[str, Any] = {}
    for key, value in map(parse_change, changes):
        for part in reversed(key.split(".")):
            value = {part: value}
        settings = merged(settings, value)
    arguments = {"rules": settings.pop("rules", {}), "settings": settings}
    if file:
        kind = _type_of(desk, monitor)
        field = next((f for f in _FILE_SETTINGS if f in kind.Settings.__struct_fields__), None)
        if field is None:
            raise InputError(f"{monitor} has no model file; change its settings with --set")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{file} is over the {MAX_FILE_BYTES // 1024} KiB that a command can carry; put it "
                f"where every worker can read it, and use --set {field}=PATH"
            )
        arguments["files"] = {field: msgspec.to_builtins(ModelFile(file.name, file.read_bytes()))}
    return arguments


def _send(
    desk: Desk,
    monitor: str,
    action: str,
    arguments: dict[str, Any],
    to: Path | None,
    at: str | None,
    wait: bool,
) -> None:
    from foreshock.engine.registry import command_id

    if to and at:
        _type_of(desk, monitor)  # No desk will answer, so a slip would pass unseen.
    send(desk, (monitor, action, arguments), command_id, to, at, wait)
