import asyncio
import io
import re

import pytest
from rich.console import Console

from foreshock.dashboards import LiveDesks
from foreshock.demo import shock_prices as prices
from foreshock.demo.shock import shock
from foreshock.engine import Engine
from foreshock.engine.framing import stream_frames
from foreshock.times import DAY, SECOND, parse_time


@pytest.mark.parametrize(
    "moment", ["2027-01-08T14:30:07Z", "2027-01-09T23:59:45Z", "2027-01-10T03:11:00Z"]
)
def test_at_any_hour_the_fall_pages_and_worsens_and_the_bad_tick_pages_no_one(moment):
    start, engine = parse_time(moment)[0], Engine(prices.shock_desk())
    frames = stream_frames([prices.whole_shock(start)], engine.desk, DAY)
    alerts = [alert for frame in frames for one in engine.run(frame) for alert in one.alerts]
    shown = [alert for alert in alerts if alert.time > start - DAY]
    pages = [alert for alert in shown if alert.is_page]
    assert {(page.key, page.incident) for page in pages} == {(prices.FALLING, pages[0].incident)}
    assert [page.severity for page in pages[:2]] == ["warning", "critical"]
    assert (shown[0].rule, shown[0].severity) == ("BadTick", "info")


def test_it_plays_on_the_real_clock_and_says_what_was_paged(monkeypatch):
    whole = prices.script
    # Every sixth tick, which keeps the bad one.
    monkeypatch.setattr(prices, "script", lambda: (m for n, m in enumerate(whole()) if not n % 6))
    monkeypatch.setattr(prices, "SCRIPT_TICKS", 7 * SECOND // prices.TICK)
    monkeypatch.setattr(prices, "_HISTORY_DAYS", 6)
    printed, live = io.StringIO(), LiveDesks()

    async def scenario():
        async with shock(Console(file=printed, width=200), live):
            return live.desks["simulated"].page_counts

    counts = asyncio.run(scenario())
    assert printed.getvalue().count("s after the tick") == counts.total() > 0
    assert re.search(r"The fall in SIM-BANK sent [1-9]", printed.getvalue())
