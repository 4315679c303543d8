"""The years round 2008 through the Faust agents, at a pace that a person can follow."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from rich.console import Console

from foreshock.alerts import print_alerts
from foreshock.dashboards import LiveDesks
from foreshock.demo.scenario import START, demo_desk
from foreshock.engine import Outcome
from foreshock.engine.framing import frames, split
from foreshock.feeds.events import Events
from foreshock.progress import progress
from foreshock.replays import Recorder
from foreshock.replays.summary import print_pages
from foreshock.streams.embedded import embedded

_PAGES_IN_FULL = 1
"""On a bad day a dozen are sent. The desk page and the report have them all."""


@asynccontextmanager
async def crisis(
    console: Console, live: LiveDesks, events: Events, seconds: float, folder: Path
) -> AsyncIterator[None]:
    """Plays on entry. The desk stays on the page until the block ends."""
    desk, outcomes = demo_desk(), list[Outcome]()
    async with embedded(desk, outcomes.append, live=live) as service:
        with progress("Warming up on 2004 and 2005 (the first run also compiles)"):
            history, years = split(events, START)
            await service.send(history)
            await service.finish()
        outcomes.clear()

        days = list(frames(years, desk))
        with Recorder(
            service.engine, folder, title="2006 to 2009", notes=[desk.web.note]
        ) as recorder:
            recorder.closes.add(years)
            with progress("2006 to 2009", len(days)) as advance:
                began = time.monotonic()
                for done, day in enumerate(days, start=1):
                    await service.send(day.events)
                    await service.finish()
                    for outcome in outcomes:
                        recorder.record(outcome)
                        pages = [alert for alert in outcome.alerts if alert.is_page]
                        print_alerts(pages, console, _PAGES_IN_FULL)
                    outcomes.clear()
                    advance(1)
                    await asyncio.sleep(began + seconds * done / len(days) - time.monotonic())
            report = recorder.finish()

        console.print()
        print_pages(console, recorder.run)
        console.print(f"\nReport: {report.resolve()}", style="bold", soft_wrap=True)
        yield
