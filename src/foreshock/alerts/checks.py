"""Finding out that paging is broken before it is needed."""

import asyncio
import time
from collections.abc import Awaitable, Mapping

import aiohttp
import msgspec

from foreshock.alerts.alertmanager import Alertmanager, access
from foreshock.alerts.notifier import open_targets
from foreshock.alerts.target import DeliveryError
from foreshock.alerts.webhook import webhook_url
from foreshock.desk import Desk
from foreshock.desk.paging import Paging
from foreshock.desk.rules import Route
from foreshock.engine import Alert
from foreshock.engine.alerts import identify
from foreshock.errors import DeskError
from foreshock.sections import Duration
from foreshock.times import MINUTE, SECOND

_TEST_PAGE_LASTS = Duration(4 * MINUTE)


def check_paging(paging: Paging) -> None:
    """Raises ``DeskError`` if a secret or certificate that paging needs is missing or malformed."""
    access(paging)
    webhook_url(paging)


async def probe_alertmanagers(paging: Paging) -> dict[str, str | None]:
    """What is wrong with each Alertmanager, or None. It pages no one."""
    desk = Desk(paging=paging)
    async with aiohttp.ClientSession() as session:
        return await _problems(
            {each: Alertmanager(each, desk, session).probe() for each in paging.alertmanagers}
        )


async def send_test_page(desk: Desk, route: Route) -> dict[str, str | None]:
    """What went wrong with each target, or None. The page expires by itself."""
    brief = msgspec.structs.replace(desk.paging, resend=Duration(MINUTE), expiry=_TEST_PAGE_LASTS)
    desk = msgspec.structs.replace(desk, paging=brief)
    async with open_targets(desk) as targets:
        if not targets:
            raise DeskError(
                f"the desk {desk.name} pages only the console: give [paging] its alertmanagers, "
                f"or set {brief.webhook_env}"
            )
        alert = _test_alert(desk.name, route)
        for target in targets:
            target.offer([alert])
        return await _problems({target.name: target.flush() for target in targets})


def _test_alert(desk: str, route: Route) -> Alert:
    now = round(time.time() * SECOND)
    name = identify(desk, "test", now)
    return Alert(
        id=name,
        incident=name,
        desk=desk,
        rule="TestPage",
        # An area of its own, so that it is neither grouped with a real alert nor inhibited by one.
        monitor=f"test_{name[:6]}",
        key="test",
        metric="test",
        state="firing",
        time=now,
        since=now,
        severity="critical",
        route=route,
        scope="feed",
        summary="Test page from Foreshock. Nothing is wrong.",
        value=1.0,
        threshold=0.0,
        runbook="Tell whoever sent it that it arrived.",
    )


async def _problems(attempts: Mapping[str, Awaitable[None]]) -> dict[str, str | None]:
    async def problem(attempt: Awaitable[None]) -> str | None:
        try:
            await attempt
        except DeliveryError as error:
            return str(error)
        return None

    return dict(zip(attempts, await asyncio.gather(*map(problem, attempts.values())), strict=True))
