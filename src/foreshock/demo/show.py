"""The demo's two parts, one after the other on one page."""

import asyncio
import signal
from pathlib import Path
from typing import Literal

from rich.console import Console

from foreshock.dashboards import LiveDesks, serve
from foreshock.demo.crisis import crisis
from foreshock.demo.scenario import demo_desk, demo_events
from foreshock.demo.shock import shock
from foreshock.demo.shock_prices import shock_desk
from foreshock.desk.web import Web


async def show(
    only: Literal["shock", "2008"] | None, port: int, seconds: float, folder: Path, hold: bool
) -> None:
    console, live = Console(highlight=False, markup=False), LiveDesks()
    # Read first, so that a missing package is named at once.
    events = None if only == "shock" else demo_events()
    async with serve(live, Web(port=port)) as address:
        console.print(f"Watch it at {address}", style="bold")
        if only != "2008":
            console.rule("A shock in real time")
            console.print(shock_desk().web.note)
            async with shock(console, live):
                if hold and events is None:
                    await _hold(console, address)
            live.registry = LiveDesks().registry  # Each service registers its own metrics.
        if events is not None:
            console.rule("2006 to 2009, replayed")
            console.print(demo_desk().web.note)
            async with crisis(console, live, events, seconds, folder):
                if hold:
                    await _hold(console, address)


async def _hold(console: Console, address: str) -> None:
    stopped = asyncio.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(request, stopped.set)
    console.print(f"Still serving {address}. Press Ctrl-C to stop.")
    await stopped.wait()
