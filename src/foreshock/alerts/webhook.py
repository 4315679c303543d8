"""Posting alerts to a plain webhook, in a form that Slack's incoming webhooks also accept."""

import asyncio
import html
import logging
import math
import os
import time
from collections.abc import Sequence
from contextlib import suppress

import aiohttp
import msgspec

from foreshock.alerts.target import Target
from foreshock.alerts.wording import SHOWN_IN_FULL, by_urgency, description, state_of
from foreshock.desk.paging import Paging
from foreshock.desk.web import is_web_address
from foreshock.engine import Alert
from foreshock.errors import DeskError
from foreshock.text import printable
from foreshock.times import SECOND

_log = logging.getLogger(__name__)

_ALERTS_IN_A_REQUEST = 1000
_MOST_WAITING = 100_000
_REQUESTS_IN_A_RESEND = 4
_SECONDS_BETWEEN_PAGES = 0.25


class Webhook(Target):
    """A risk page goes at once. Other alerts that follow a request closely are gathered."""

    def __init__(self, url: str, paging: Paging, session: aiohttp.ClientSession) -> None:
        super().__init__("webhook", session, paging.resend / SECOND)
        self._url, self._takes_info = url, paging.webhook_info
        self._waiting: list[Alert] = []
        self._sent = -math.inf
        self._has_page = asyncio.Event()

    def _queue(self, alerts: Sequence[Alert]) -> None:
        alerts = [alert for alert in alerts if self._takes_info or alert.severity != "info"]
        room = _MOST_WAITING - len(self._waiting)
        if len(alerts) > room:
            _log.error("the webhook's queue is full: %d alerts left out", len(alerts) - room)
        self._waiting += alerts[:room]
        if any(alert.is_page and alert.route == "risk" for alert in alerts):
            self._has_page.set()

    async def _gather(self) -> None:
        quiet = self.resend_seconds / _REQUESTS_IN_A_RESEND
        with suppress(TimeoutError):
            async with asyncio.timeout(self._sent + quiet - time.monotonic()):
                await self._has_page.wait()
                await asyncio.sleep(self._sent + _SECONDS_BETWEEN_PAGES - time.monotonic())

    async def _send_due(self) -> None:
        self._has_page.clear()
        while batch := self._waiting[:_ALERTS_IN_A_REQUEST]:
            body = {"text": _text(batch), "alerts": [msgspec.Raw(one.to_json()) for one in batch]}
            await self._request("POST", self._url, body)
            del self._waiting[: len(batch)]
            self._sent = time.monotonic()


def webhook_url(paging: Paging) -> str:
    """Empty if there is no webhook."""
    url = os.environ.get(paging.webhook_env, "").strip()
    if url and not is_web_address(url):
        raise DeskError(f"{paging.webhook_env} must hold an http or https address")
    return url


def _text(alerts: Sequence[Alert]) -> str:
    parts = []
    for alert in by_urgency(alerts)[:SHOWN_IN_FULL]:
        part = f"[{state_of(alert)}] {alert.desk}: {printable(alert.summary)}"
        if alert.state == "firing":
            part += f"\n{description(alert)}\nWhat to do: {alert.runbook}"
        parts.append(part)
    if len(alerts) > SHOWN_IN_FULL:
        parts.append(f"And {len(alerts) - SHOWN_IN_FULL} more.")
    # Slack reads <...> as a link or a mention.
    return html.escape("\n\n".join(parts), quote=False)
