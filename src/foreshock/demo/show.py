"""Playing the scenario through the Faust agents, at a pace that a person can follow."""

import asyncio
import signal
import time
from collections import Counter
from pathlib import Path

import msgspec
from rich.console import Console

from foreshock.alerts import print_alerts
from foreshock.dashboards import LiveDesks, serve
from foreshock.demo.scenario import START, demo_desk, demo_events
from foreshock.engine import Outcome
from foreshock.engine.framing import frames, split
from foreshock.progress import progress
from foreshock.replays import Recorder
from foreshock.streams.embedded import embedded

_ALERTS_IN_FULL = 1
"""On a bad day a dozen fire. The page and the report have them all."""


async def show(port: int, seconds: float, folder: Path, hold: bool) -> None:
    console, desk, live = Console(highlight=False, markup=False), demo_desk(), LiveDesks()
    outcomes: list[Outcome] = []
    async with (
        serve(live, msgspec.structs.replace(desk.web, port=port)) as address,
        embedded(desk, outcomes.append, live=live) as service,
    ):
        console.print("Foreshock replays 2006 to 2009.", desk.web.note)
        console.print(f"Watch it at {address}\n", style="bold")
        with progress("Warming up on 2004 and 2005 (the first run also compiles)"):
            history, crisis = split(demo_events(), START)
            await service.send(history)
            await service.finish()
        outcomes.clear()

        days = list(frames(crisis, desk))
        with Recorder(
            service.engine, folder, title="2006 to 2009", notes=[desk.web.note]
        ) as recorder:
            with progress("2006 to 2009", len(days)) as advance:
                began = time.monotonic()
                for done, day in enumerate(days, start=1):
                    await service.send(day.events)
                    await service.finish()
                    for outcome in outcomes:
                        recorder.record(outcome)
                        fired = [alert for alert in outcome.alerts if alert.state == "firing"]
                        print_alerts(fired, console, _ALERTS_IN_FULL)
                    outcomes.clear()
                    advance(1)
                    await asyncio.sleep(began + seconds * done / len(days) - time.monotonic())
            report = recorder.finish()

        counts = Counter(incident.rule for incident in recorder.incidents.all)
        console.print("\nFired:", ", ".join(f"{n} {rule}" for rule, n in counts.most_common()))
        console.print(f"Report: {report.resolve()}", style="bold", soft_wrap=True)
        if hold:
            stopped = asyncio.Event()
            for request in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(request, stopped.set)
            console.print(f"Still serving {address}. Press Ctrl-C to stop.")
            await stopped.wait()
