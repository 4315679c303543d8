"""Commands that go through a desk's log: sending one, and ``foreshock retire``."""

from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foreshock.cli import options
from foreshock.errors import InputError
from foreshock.text import printable

if TYPE_CHECKING:
    from foreshock.desk import Desk
    from foreshock.engine import Alert
    from foreshock.feeds.events import Command

To = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Add the command to a file for `replay --commands` instead."),
]
At = Annotated[str | None, typer.Option(metavar="TIME", help="With --to: when it takes effect.")]
Wait = Annotated[bool, typer.Option(help="Wait for the desk's answer.")]

_POLL_SECONDS = 0.25
_SPARE_SECONDS = 30
_MOST_KEYS = 2000


def retire(
    keys: Annotated[
        list[str],
        typer.Argument(metavar="KEY...", help="Prices or rates. 'ES*' matches only stale ones."),
    ],
    config: options.Config = None,
    broker: options.Broker = None,
    to: To = None,
    at: At = None,
    wait: Wait = True,
) -> None:
    """Make a running desk forget keys that have ended, and end their alerts."""
    from foreshock.engine.retirement import DESK, RETIRE, retirement_id

    if len(keys) > _MOST_KEYS:
        raise InputError(f"a command takes at most {_MOST_KEYS:,} keys; use a pattern like 'ES*'")
    (desk,) = options.load_desks([config], broker)
    send(desk, (DESK, RETIRE, {"keys": keys}), retirement_id, to, at, wait)


def send(
    desk: Desk,
    order: tuple[str, str, dict[str, Any]],
    incident_of: Callable[[Desk, Command], str],
    to: Path | None,
    at: str | None,
    wait: bool,
) -> None:
    """``order`` is a monitor, an action and its arguments. The answer is known by its incident."""
    import msgspec

    from foreshock.engine.alerts import REFUSED
    from foreshock.feeds.events import Command, Events
    from foreshock.streams.connection import open_reader
    from foreshock.streams.log import wall_clock
    from foreshock.streams.publish import publish
    from foreshock.streams.topics import topic_name
    from foreshock.times import SECOND, parse_time

    monitor, action, arguments = order
    if bool(to) != bool(at):
        raise InputError("--to and --at go together; a running desk takes a command now")
    if to and at:
        parse_time(at)
        fields = {"monitor": monitor, "action": action, "time": at, "arguments": arguments}
        with to.open("ab") as file:
            file.write(msgspec.json.encode(fields) + b"\n")
        print(f"Added to {to}.")
        return
    with open_reader(desk.kafka) as reader:
        start = reader.span(topic_name(desk, "alerts")).stop
    command = Command(monitor, action, wall_clock(), arguments)
    publish(desk, ["commands"], [Events(records={"commands": [command]})])
    print("Sent. It takes effect when the desk closes its present step.", flush=True)
    if not wait:
        return
    deadline = monotonic() + (desk.step + desk.lateness) / SECOND + _SPARE_SECONDS
    for alert in published(desk, start, deadline):
        if alert.incident == incident_of(desk, command):
            if alert.key == REFUSED:
                raise InputError(printable(alert.summary))
            print(printable(alert.summary))
            return
    raise InputError("the desk has not answered; the command waits on its topic for a worker")


def published(desk: Desk, start: int = 0, deadline: float = 0) -> Iterator[Alert]:
    """The desk's alerts from an offset on, with those that come before the deadline."""
    from foreshock.analysis.incidents import parse_alert
    from foreshock.streams.connection import open_reader
    from foreshock.streams.topics import topic_name

    topic = topic_name(desk, "alerts")
    with open_reader(desk.kafka) as reader:
        while True:
            held = reader.span(topic)
            for record in reader.read(topic, range(max(start, held.start), held.stop)):
                alert = parse_alert(record.value or b"", f"{topic} offset {record.offset}")
                if alert.desk == desk.name:
                    yield alert
            if monotonic() > deadline:
                return
            start = held.stop
            sleep(_POLL_SECONDS)
