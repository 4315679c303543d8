"""The commands for a live desk."""

import json
from typing import Annotated, Literal

import typer

from foreshock.cli import options
from foreshock.text import printable


def worker(
    config: options.Configs = None,
    broker: options.Broker = None,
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

    first, *others = options.load_desks(config, broker)
    changes = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    log_to_console()
    run_worker([replace(first, web=replace(first.web, **changes)), *others], rebuild=rebuild)


def publish(
    config: options.Config = None,
    broker: options.Broker = None,
    prices: options.Prices = None,
    rates: options.Rates = None,
    claims: options.Claims = None,
    indicators: options.Indicators = None,
    positions: options.Positions = None,
    batch: Annotated[int, typer.Option(min=1, max=10_000, help="Events to a message.")] = 500,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    timezone: options.Timezone = "UTC",
    sheet: options.Worksheet = None,
    column: options.ColumnNames = None,
    encoding: options.Encoding = None,
    where: options.Where = None,
) -> None:
    """Send files to a desk's input topics, merged in time order."""
    from foreshock.files import ReadOptions, Timeline
    from foreshock.progress import progress
    from foreshock.streams.publish import publish as send

    sources = options.event_files(
        prices=prices, rates=rates, claims=claims, indicators=indicators, positions=positions
    )
    (desk,) = options.load_desks([config], broker)
    reading = ReadOptions.from_flags(date_order, decimal, timezone, sheet, column, encoding, where)
    with Timeline(sources, reading) as timeline:
        timeline.reconcile(desk)
        for diagnostic in timeline.diagnostics:
            print(f"Note: {printable(str(diagnostic))}", flush=True)
        with progress("Publishing", len(timeline)) as advance:
            send(desk, {kind for kind, _ in sources}, timeline, batch=batch, advance=advance)
    print(f"Published {len(timeline):,} events.")


def doctor(config: options.Configs = None, broker: options.Broker = None) -> None:
    """Check the desk files, models, broker, topics and rights, and name what is wrong."""
    from foreshock.streams.doctor import examine

    faults = 0
    for verdict, subject, detail in examine(options.load_desks(config, broker)):
        print(f"{verdict:<6}{subject:<14}{printable(detail)}", flush=True)
        faults += verdict == "fault"
    print(f"Faults: {faults}")
    raise typer.Exit(1 if faults else 0)


def topics(config: options.Configs = None) -> None:
    """Print the topics, settings and rights that workers need, as JSON."""
    from foreshock.streams.topics import describe_topics

    print(json.dumps(describe_topics(options.load_desks(config, None)), indent=2))


def send_page(
    config: options.Config = None,
    route: Annotated[Literal["risk", "data", "model"], typer.Option(help="Whom to page.")] = "risk",
) -> None:
    """Send a real page, marked as a test, to each of a desk's targets."""
    import asyncio

    from foreshock.alerts.checks import send_test_page
    from foreshock.desk import load_desk

    problems = asyncio.run(send_test_page(load_desk(config), route))
    for target, problem in problems.items():
        typer.echo(f"{target}: {problem or 'accepted'}")
    raise typer.Exit(1 if any(problems.values()) else 0)
