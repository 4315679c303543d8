"""Keeping one Alertmanager in step with a desk, through its API v2.

Alertmanager forgets every alert when it restarts, so firing alerts are sent again on a timer. It
reports an alert as resolved when its end passes, so the end is set days ahead and alerts are ended
explicitly: a dead worker must not look like a calm market. All times sent are wall-clock times.
"""

import os
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

import aiohttp
import msgspec

from foreshock.alerts.target import DeliveryError, Target
from foreshock.alerts.wording import by_urgency, description
from foreshock.desk import Desk
from foreshock.desk.paging import OWN_LABELS, STAGE_LABEL, Paging
from foreshock.engine import Alert
from foreshock.errors import DeskError
from foreshock.text import printable
from foreshock.times import SECOND, format_time

type Labels = dict[str, str]

_ALERTS_IN_A_REQUEST = 1000
_REPEATS_OF_AN_END = 5


class Posting(msgspec.Struct, rename="camel"):
    labels: Labels
    annotations: dict[str, str] = {}
    starts_at: str = ""
    ends_at: str = ""
    generator_url: str = msgspec.field(default="", name="generatorURL")


@dataclass
class _Entry:
    posting: Posting
    firing: bool = True
    first_heard: float | None = None
    """When Alertmanager first accepted it, on the monotonic clock, as is ``due``."""
    due: float = 0.0
    ends_sent: int = 0


class Alertmanager(Target):
    def __init__(
        self,
        address: str,
        desk: Desk,
        session: aiohttp.ClientSession,
        has_cleared: Callable[[Labels], bool] | None = None,
    ) -> None:
        """With ``has_cleared``, it also ends the alerts that an earlier worker left behind."""
        super().__init__(urlsplit(address).netloc, session, desk.paging.resend / SECOND)
        self._url = address.rstrip("/") + "/api/v2/alerts"
        self._desk = desk
        self._access = access(desk.paging)
        self._has_cleared = has_cleared
        self._entries: dict[frozenset[tuple[str, str]], _Entry] = {}
        self._next_look = 0.0

    def _queue(self, alerts: Sequence[Alert]) -> None:
        latest = {(alert.monitor, alert.rule, alert.key): alert for alert in alerts}
        # The market goes first, so that it is there to inhibit its instruments.
        for alert in by_urgency(alert for alert in alerts if alert.state == "firing"):
            posting = self._posting(alert)
            self._entries[_identity(posting.labels)] = _Entry(posting)
        # An incident's earlier stages stand until it ends, or its worsening would read as relief.
        if ended := {name for name, alert in latest.items() if alert.state == "resolved"}:
            for entry in self._entries.values():
                labels = entry.posting.labels
                if (
                    entry.firing
                    and (labels["monitor"], labels["alertname"], labels["key"]) in ended
                ):
                    entry.firing, entry.due = False, 0.0

    async def _send_due(self) -> None:
        now = time.monotonic()
        due = [entry for entry in self._entries.values() if entry.due <= now]
        for start in range(0, len(due), _ALERTS_IN_A_REQUEST):
            await self._post(due[start : start + _ALERTS_IN_A_REQUEST])
        self._entries = {
            identity: entry
            for identity, entry in self._entries.items()
            if entry.ends_sent < _REPEATS_OF_AN_END
        }
        if now >= self._next_look and self._has_cleared:
            await self._end_leftovers(self._has_cleared)
            self._next_look = now + self.resend_seconds

    async def _post(self, entries: list[_Entry]) -> None:
        now, wall = time.monotonic(), round(time.time() * SECOND)
        past, future = format_time(wall), format_time(wall + self._desk.paging.expiry)
        # One that clears at once, or during an outage, stays firing long enough to be notified.
        states = [
            (entry, entry.firing, not entry.firing and self._has_stood(entry, now))
            for entry in entries
        ]
        for entry, _, ending in states:
            entry.posting.starts_at = entry.posting.starts_at or past
            entry.posting.ends_at = past if ending else future
        await self._request("POST", self._url, [each.posting for each in entries], **self._access)
        for entry, was_firing, ending in states:
            entry.ends_sent += ending
            if entry.first_heard is None:
                entry.first_heard = time.monotonic()
            if entry.firing == was_firing:
                lingering = not (was_firing or ending)
                entry.due = (entry.first_heard if lingering else now) + self.resend_seconds

    def _has_stood(self, entry: _Entry, now: float) -> bool:
        return entry.first_heard is not None and now >= entry.first_heard + self.resend_seconds

    async def _end_leftovers(self, has_cleared: Callable[[Labels], bool]) -> None:
        ours = {"service": "foreshock", "desk": self._desk.name, **self._desk.paging.labels}
        query = [("filter", f'{name}="{ours[name]}"') for name in ("service", "desk")]
        answer = await self._request("GET", self._url, params=query, **self._access)
        try:
            held = msgspec.json.decode(answer, type=list[Posting])
        except msgspec.DecodeError:
            raise DeliveryError("its answer is not Alertmanager's") from None
        names = OWN_LABELS | ours.keys()
        for posting in held:
            labels = posting.labels
            mine = labels.keys() - {STAGE_LABEL} == names and ours.items() <= labels.items()
            if mine and _identity(labels) not in self._entries and has_cleared(labels):
                # It lingers too, in case the engine is about to fire it again.
                self._entries[_identity(labels)] = _Entry(posting, False, time.monotonic())

    def _labels(self, alert: Alert) -> Labels:
        """An alert's identity. Nothing that changes while it fires may go here."""
        stage = {STAGE_LABEL: str(alert.stage)} if alert.stage > 1 else {}
        return (
            self._desk.paging.labels
            | stage
            | {
                "alertname": alert.rule,
                "service": "foreshock",
                "desk": alert.desk,
                "monitor": alert.monitor,
                "key": alert.key,
                "severity": alert.severity,
                "route": alert.route,
                "scope": alert.scope,
                "area": _area(alert),
            }
        )

    def _posting(self, alert: Alert) -> Posting:
        annotations = {
            "summary": printable(alert.summary),
            "description": description(alert),
            "runbook": alert.runbook,
            "incident": alert.incident,
            "value": str(alert.value),
            "threshold": str(alert.threshold),
        }
        if runbooks := self._desk.paging.runbook_url:
            annotations["runbook_url"] = f"{runbooks.rstrip('/')}/{alert.rule}.md"
        place = urlencode({"desk": alert.desk, "monitor": alert.monitor, "key": alert.key})
        link = f"{self._desk.web.url.rstrip('/')}/#{place}" if self._desk.web.url else ""
        return Posting(self._labels(alert), annotations, generator_url=link)

    async def probe(self) -> None:
        """Raises ``DeliveryError`` unless it answers to these credentials. Pages no one."""
        await self._request("GET", self._url.removesuffix("alerts") + "status", **self._access)


def access(paging: Paging) -> dict[str, Any]:
    """The options that authenticate a request, and the server that it goes to."""
    options: dict[str, Any] = {}
    if paging.username:
        if not (password := os.environ.get(paging.password_env, "").rstrip("\r\n")):
            raise DeskError(f"paging.username is given, so set {paging.password_env} too")
        options["headers"] = {"Authorization": aiohttp.encode_basic_auth(paging.username, password)}
    elif token := os.environ.get(paging.token_env, "").strip():
        options["headers"] = {"Authorization": f"Bearer {token}"}
    if paging.ca_file:
        try:
            options["ssl"] = ssl.create_default_context(cafile=paging.ca_file)
        except OSError as error:
            raise DeskError(f"paging.ca_file: cannot read {paging.ca_file}: {error}") from None
    return options


def _area(alert: Alert) -> str:
    """Shocks stand apart, since a forecast that has been firing for weeks must not hide one."""
    if alert.rule in ("Shock", "MarketShock"):
        return "shock"
    if alert.rule == "SystemicStressHigh":  # It lasts for months, so it must inhibit nothing.
        return "system"
    is_of_the_market = alert.route == "risk" and alert.scope in ("market", "instrument")
    return "market" if is_of_the_market else alert.monitor


def _identity(labels: Labels) -> frozenset[tuple[str, str]]:
    return frozenset(labels.items())
