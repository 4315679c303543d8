"""The one object that a worker talks to in order to page people."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache, partial
from typing import Self

import aiohttp
from prometheus_client import CollectorRegistry, Gauge

from foreshock.alerts.alertmanager import Alertmanager, Labels
from foreshock.alerts.console import print_alerts
from foreshock.alerts.target import Target
from foreshock.alerts.webhook import Webhook, webhook_url
from foreshock.desk import Desk
from foreshock.engine import Alert, Engine
from foreshock.feeds.status import LIVE

_log = logging.getLogger(__name__)

_LAST_FLUSH_SECONDS = 3


@asynccontextmanager
async def open_targets(
    desk: Desk, has_cleared: Callable[[Labels], bool] | None = None
) -> AsyncIterator[list[Target]]:
    # Alertmanager is a neighbour, while a webhook is usually reached through the site's proxy.
    async with aiohttp.ClientSession() as near, aiohttp.ClientSession(trust_env=True) as far:
        targets: list[Target] = [
            Alertmanager(address, desk, near, has_cleared) for address in desk.paging.alertmanagers
        ]
        if url := webhook_url(desk.paging):
            targets.append(Webhook(url, desk.paging, far))
        yield targets


class Notifier:
    """Pages for one desk, from when it has caught up until it leaves this worker.

    It keeps nothing on disk. On starting it announces what the engine holds as firing, and on
    stopping it resolves nothing, so a desk can move between workers unnoticed.
    """

    def __init__(self, engine: Engine, registry: CollectorRegistry | None = None) -> None:
        self._engine = engine
        self._registry = registry
        self._held = AsyncExitStack()
        self._targets: list[Target] = []
        self._loops: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        desk = self._engine.desk
        self._targets = await self._held.enter_async_context(open_targets(desk, self._has_cleared))
        self.notify(self._engine.firing())
        self._loops = [asyncio.create_task(target.deliver_forever()) for target in self._targets]
        if self._registry:
            gauge = _paging_up(self._registry)
            for target in self._targets:
                gauge.labels(desk.name, target.name).set_function(partial(getattr, target, "up"))
            self._held.callback(gauge.remove_by_labels, {"desk": desk.name})

    def notify(self, alerts: Sequence[Alert]) -> None:
        """Hand over a step's alerts. It never waits for the network."""
        if alerts := [alert for alert in alerts if alert.route != "shadow"]:
            for target in self._targets:
                target.offer(alerts)
            print_alerts(alerts)

    async def stop(self) -> None:
        # The loops go last, since a request that was cut short would be sent twice.
        flushes = (asyncio.wait_for(each.flush(), _LAST_FLUSH_SECONDS) for each in self._targets)
        failures = await asyncio.gather(*flushes, return_exceptions=True)
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        for target, failure in zip(self._targets, failures, strict=True):
            if failure:
                _log.warning("stopping without having reached %s", target.name)
        await self._held.aclose()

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
        if (labels["alertname"], labels["key"]) in runner.firing:
            return False
        row = runner.board.table.row_of.get(labels["key"])
        value = runner.board.value(labels["key"], alarm.rule.metric)
        return not math.isnan(value) and runner.board.table["status"][row] == LIVE


@cache
def _paging_up(registry: CollectorRegistry) -> Gauge:
    """One for all the desks of a worker."""
    meaning = "Whether the last attempt to reach a paging target succeeded"
    return Gauge("foreshock_paging_up", meaning, ["desk", "target"], registry=registry)
