"""The one object that a worker talks to in order to page people."""

import asyncio
import logging
import math
from collections.abc import Iterator, Sequence
from typing import Self

import aiohttp
from prometheus_client import CollectorRegistry
from prometheus_client.core import GaugeMetricFamily

from foreshock.alerts.alertmanager import Alertmanager, Labels
from foreshock.alerts.console import print_alerts
from foreshock.alerts.target import Target
from foreshock.alerts.webhook import Webhook, webhook_url
from foreshock.engine import Alert, Engine
from foreshock.feeds.status import LIVE

_log = logging.getLogger(__name__)

_LAST_FLUSH_SECONDS = 3


class Notifier:
    """Pages for one desk, from when it has caught up until it leaves this worker.

    It keeps nothing on disk. On starting it announces what the engine holds as firing, and on
    stopping it resolves nothing, so a desk can move between workers unnoticed.
    """

    def __init__(self, engine: Engine, registry: CollectorRegistry | None = None) -> None:
        self._engine = engine
        self._registry = registry
        self._targets: list[Target] = []
        self._loops: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        desk = self._engine.desk
        # Alertmanager is a neighbour, while a webhook is usually reached through the site's proxy.
        self._sessions = near, far = aiohttp.ClientSession(), aiohttp.ClientSession(trust_env=True)
        self._targets = [
            Alertmanager(address, desk, near, self._has_cleared)
            for address in desk.paging.alertmanagers
        ]
        if url := webhook_url(desk.paging):
            self._targets.append(Webhook(url, desk.paging, far))
        self.notify(self._engine.firing())
        self._loops = [asyncio.create_task(target.deliver_forever()) for target in self._targets]
        if self._registry:
            self._registry.register(self)

    def notify(self, alerts: Sequence[Alert]) -> None:
        """Hand over a step's alerts. It never waits for the network."""
        if alerts := [alert for alert in alerts if alert.route != "shadow"]:
            for target in self._targets:
                target.offer(alerts)
            print_alerts(alerts)

    async def stop(self) -> None:
        if self._registry:
            self._registry.unregister(self)
        # The loops go last, since a request that was cut short would be sent twice.
        flushes = (asyncio.wait_for(each.flush(), _LAST_FLUSH_SECONDS) for each in self._targets)
        failures = await asyncio.gather(*flushes, return_exceptions=True)
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        for target, failure in zip(self._targets, failures, strict=True):
            if failure:
                _log.warning("stopping without having reached %s", target.name)
        for session in self._sessions:
            await session.close()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def _has_cleared(self, labels: Labels) -> bool:
        """Whether the engine knows an alert to be over. Not knowing the score is not enough."""
        runner = self._engine.registry.runners.get(labels["monitor"])
        alarm = runner.alarms.get(labels["alertname"]) if runner else None
        if runner is None or alarm is None or runner.shadow or not alarm.watches(labels["key"]):
            return True
        row = runner.board.table.row_of.get(labels["key"])
        value = runner.board.value(labels["key"], alarm.rule.metric)
        return not math.isnan(value) and runner.board.table["status"][row] == LIVE

    def describe(self) -> list[GaugeMetricFamily]:
        """Nothing, so that the notifiers of several desks may share a registry."""
        return []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily(
            "foreshock_paging_up",
            "Whether the last attempt to reach a paging target succeeded",
            labels=["desk", "target"],
        )
        for target in self._targets:
            family.add_metric([self._engine.desk.name, target.name], target.up)
        yield family
