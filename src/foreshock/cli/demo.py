"""The commands that run a desk on events that ship with Foreshock."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from foreshock.cli import options


def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 6066,
    hold: Annotated[bool, typer.Option("--hold", help="Keep serving the page at the end.")] = False,
    seconds: Annotated[float, typer.Option(min=0, help="How long the four years take.")] = 45,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("out/demo"),
    only: Annotated[Literal["shock", "2008"] | None, typer.Option(help="Play one part.")] = None,
) -> None:
    """Watch a simulated shock in real time, then 2008 from real prices. Needs no broker."""
    import asyncio
    import contextlib

    from foreshock.demo.show import show

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(show(only, port, seconds, out, hold))


def demo_feed(
    broker: options.Broker = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long the four years take.")] = 600,
) -> None:
    """Publish the demo's events to the default topics. Use a broker that no real desk reads."""
    import time

    from foreshock.demo.scenario import START, demo_desk, demo_events
    from foreshock.engine.framing import frames, split
    from foreshock.feeds.events import Events
    from foreshock.progress import track
    from foreshock.streams.publish import publish

    (desk,) = options.load_desks(None, broker)
    events = demo_events()
    history, crisis = split(events, START)

    def paced() -> Iterator[Events]:
        yield history
        days = list(frames(crisis, demo_desk()))
        for day in track(days, "Publishing 2006 to 2009"):
            yield day.events
            time.sleep(seconds / len(days))

    print(demo_desk().web.note)
    publish(desk, [*events.ticks, *events.records], paced() if seconds else [events])


def compile_kernels(config: options.Configs = None) -> None:
    """Compile the numeric kernels now, so that no worker has to. Run it when you install."""
    from foreshock.demo.warm_up import warm_up
    from foreshock.progress import progress

    with progress("Compiling"):
        for desk in options.load_desks(config, None):
            warm_up(desk)
    print("The kernels are compiled and cached.")
