"""The commands that talk to Kafka."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foreshock.cli.replay import (
    Claims,
    ColumnNames,
    DateOrder,
    Decimal,
    Encoding,
    Indicators,
    Positions,
    Prices,
    Rates,
    Timezone,
    Where,
    Worksheet,
)
from foreshock.text import printable

if TYPE_CHECKING:
    from foreshock.desk import Desk

Config = Annotated[Path | None, typer.Option(metavar="FILE", help="The desk file.")]
Configs = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="A desk file. Repeatable.")
]
Broker = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        envvar="FORESHOCK_BROKERS",
        help="Bootstrap addresses, separated by commas, in place of the desk file's.",
    ),
]


def load_desks(paths: Sequence[Path | None] | None, broker: str | None) -> list[Desk]:
    """The desks in these files, or the default one, pointed at ``broker`` if it is given."""
    from msgspec.structs import replace

    from foreshock.desk import load_desk

    # The commands report what goes wrong; kafka-python would log each of its retries as well.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    desks = [load_desk(path) for path in paths or [None]]
    if not broker:
        return desks
    brokers = tuple(address.strip() for address in broker.split(","))
    try:
        return [replace(desk, kafka=replace(desk.kafka, brokers=brokers)) for desk in desks]
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--broker") from None


def worker(
    config: Configs = None,
    broker: Broker = None,
    host: Annotated[str | None, typer.Option(help="Where to serve the page and /metrics.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Zero takes any.")] = None,
    rebuild: Annotated[
        bool,
        typer.Option("--rebuild", help="If a desk cannot be recovered, begin it again."),
    ] = False,
) -> None:
    """Run desks on Kafka. Start more workers with the same desk files to share the load."""
    from msgspec.structs import replace

    from foreshock.streams.worker import log_to_console, run_worker

    first, *others = load_desks(config, broker)
    changes = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    log_to_console()
    run_worker([replace(first, web=replace(first.web, **changes)), *others], rebuild=rebuild)


def publish(
    config: Config = None,
    broker: Broker = None,
    prices: Prices = None,
    rates: Rates = None,
    claims: Claims = None,
    indicators: Indicators = None,
    positions: Positions = None,
    batch: Annotated[int, typer.Option(min=1, max=10_000, help="Events to a message.")] = 500,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    timezone: Timezone = "UTC",
    sheet: Worksheet = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    where: Where = None,
) -> None:
    """Send files to a desk's input topics, merged in time order."""
    from foreshock.files import ReadOptions, Timeline
    from foreshock.progress import progress
    from foreshock.streams.publish import publish as send

    given = {"prices": prices, "rates": rates, "claims": claims}
    given |= {"indicators": indicators, "positions": positions}
    sources = [(kind, path) for kind, paths in given.items() for path in paths or ()]
    if not sources:
        raise typer.BadParameter("give at least one of " + ", ".join(f"--{k}" for k in given))
    (desk,) = load_desks([config], broker)
    options = ReadOptions.from_flags(date_order, decimal, timezone, sheet, column, encoding, where)
    with Timeline(sources, options) as timeline:
        timeline.reconcile(desk)
        for diagnostic in timeline.diagnostics:
            print(f"Note: {printable(str(diagnostic))}", flush=True)
        with progress("Publishing", len(timeline)) as advance:
            send(desk, {kind for kind, _ in sources}, timeline, batch=batch, advance=advance)
    print(f"Published {len(timeline):,} events.")


def doctor(config: Configs = None, broker: Broker = None) -> None:
    """Check the desk files, models, broker, topics and rights, and name what is wrong."""
    from foreshock.streams.doctor import examine

    faults = 0
    for verdict, subject, detail in examine(load_desks(config, broker)):
        print(f"{verdict:<6}{subject:<14}{printable(detail)}", flush=True)
        faults += verdict == "fault"
    print(f"Faults: {faults}")
    raise typer.Exit(1 if faults else 0)


def topics(config: Configs = None) -> None:
    """Print the topics, settings and rights that workers need, as JSON."""
    from foreshock.streams.topics import describe_topics

    print(json.dumps(describe_topics(load_desks(config, None)), indent=2))


def replay_log(
    config: Config = None,
    broker: Broker = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Gets scores.csv, alerts.jsonl and report.html.")
    ] = Path("replay"),
    every_step: Annotated[
        bool, typer.Option("--every-step", help="Write the scores of each step, not each bar.")
    ] = False,
) -> None:
    """Run a desk's log again, and get what the live desk emitted."""
    from foreshock.progress import track
    from foreshock.replays import Recorder
    from foreshock.streams.connection import open_reader
    from foreshock.streams.log_replay import earliest_state, logged_frames

    (desk,) = load_desks([config], broker)
    with open_reader(desk.kafka) as reader:
        state = earliest_state(reader, desk)
        print(f"Replaying the log of desk {desk.name} from offset {state.log_offset:,}.")
        title = f"The log of desk {desk.name}"
        with Recorder(state.engine, out, title=title, every_step=every_step) as recorder:
            for frame in track(logged_frames(reader, state), "Replaying"):
                recorder.record(state.engine.step(frame))
            print(f"Report: {recorder.finish()}")


def register(app: typer.Typer) -> None:
    for command in (worker, publish, doctor, topics, replay_log):
        app.command()(command)
