"""A simulated shock on the real clock, through the same agents and rules as a live desk."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial
from itertools import islice

import numpy as np
from rich.console import Console

from foreshock.alerts import print_alerts
from foreshock.dashboards import LiveDesks
from foreshock.demo import shock_prices as prices
from foreshock.engine import Alert, Outcome
from foreshock.progress import progress
from foreshock.streams.embedded import Embedded, embedded
from foreshock.streams.log import wall_clock
from foreshock.text import counted
from foreshock.times import DAY, SECOND


@asynccontextmanager
async def shock(console: Console, live: LiveDesks) -> AsyncIterator[None]:
    """Plays on entry. The prices go on ticking, calmly, until the block ends."""
    desk, pages = prices.shock_desk(), list[Alert]()
    with progress("Warming up on a simulated month (the first run also compiles)"):
        # A kernel that was compiled at its first use would delay the very page that is shown.
        async with embedded(desk) as rehearsal:
            await rehearsal.send(prices.whole_shock(wall_clock() - DAY))
            await rehearsal.finish()
    start = wall_clock()
    report = partial(_report, console, pages, start)
    async with embedded(desk, report, live=live, real_time=True) as service:
        await service.send(prices.history(start))
        await service.drain()
        live.attach(service.engine)  # The page's charts start now, not a month ago.
        moments = prices.script()
        await _tick(service, islice(moments, prices.SCRIPT_TICKS), console)
        while service.engine.time < wall_clock() - 5 * SECOND:
            await _tick(service, islice(moments, 1), console)
        counts = {key: sum(page.key == key for page in pages) for key in prices.KEYS}
        console.print(
            f"\nThe fall in {prices.FALLING} sent {counted(counts[prices.FALLING], 'page')}. "
            f"The bad tick in {prices.MISPRINTED} sent {counts[prices.MISPRINTED] or 'none'}.",
            style="bold",
        )
        ticking = asyncio.create_task(_tick(service, moments, console))
        try:
            yield
        finally:
            ticking.cancel()


async def _tick(service: Embedded, moments: Iterable[prices.Moment], console: Console) -> None:
    for values, caption in moments:
        due = time.monotonic() + prices.TICK / SECOND
        if caption:
            console.print(f"\n> {caption}", style="cyan")
        await service.send(prices.as_events(np.array([wall_clock()]), values))
        await asyncio.sleep(due - time.monotonic())


def _report(console: Console, pages: list[Alert], start: int, outcome: Outcome) -> None:
    if outcome.time <= start:
        return
    print_alerts(outcome.alerts, console)
    for page in (alert for alert in outcome.alerts if alert.is_page):
        pages.append(page)
        delay = (wall_clock() - page.time) / SECOND + min(page.input_ages.values(), default=0)
        console.print(f"    Paged {delay:.1f} s after the tick.", style="bold")
