"""From the tick that makes a shock to its page at a webhook, with the default step and lateness.

A simulated feed quotes every key four times a second. Keys fall by a quarter in one tick, at random
moments, and stay there. A delay runs from that tick's timestamp, so it includes the wait for the
next tick, which confirms it.
"""

import asyncio
import time

import aiokafka
import numpy as np
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from benchmarks.kafka_feed import local_broker, symbols, warmed_desk
from foreshock.desk import Desk
from foreshock.streams.log import wall_clock
from foreshock.times import DAY, format_time
from tests.services.processes import free_port, soon

WARM_UP_SECONDS, SECONDS = 10, 70
FALLS = 12
_GAP_SECONDS = 0.25


async def feed(producer, topic, keys, fell_at):
    random = np.random.default_rng(keys)
    names, levels = symbols(keys), np.full(keys, 100.0)
    falls = sorted(WARM_UP_SECONDS + random.uniform(0, SECONDS - 5, FALLS), reverse=True)
    began = time.monotonic()
    while (elapsed := time.monotonic() - began) < WARM_UP_SECONDS + SECONDS:
        now = wall_clock()
        while falls and falls[-1] < elapsed:
            levels[len(falls)], fell_at[names[len(falls)]] = 75.0, now
            falls.pop()
        stamp = format_time(now)
        for name, price in zip(names, levels + random.normal(0, 0.01, keys), strict=True):
            value = f'{{"symbol":"{name}","time":"{stamp}","price":{price:.2f}}}'
            await producer.send(topic, value.encode(), name.encode())
        await asyncio.sleep(_GAP_SECONDS * random.uniform(0.9, 1.1))


async def delays(rig, keys, port):
    fell_at, paged_at = {}, {}

    async def webhook(request):
        for alert in (await request.json())["alerts"]:
            if (alert["rule"], alert["state"]) == ("Shock", "firing"):
                assert alert["severity"] != "info", alert
                paged_at.setdefault(alert["key"], wall_clock())
        return web.Response()

    async with (
        RawTestServer(webhook, port=port),
        aiokafka.AIOKafkaProducer(bootstrap_servers=rig.address) as producer,
    ):
        await feed(producer, rig.topic("prices"), keys, fell_at)
        await soon(lambda: fell_at.keys() <= paged_at.keys(), 120)
    return [paged_at[key] - moment for key, moment in fell_at.items()]


def main():
    defaults, port = Desk(), free_port()
    settings = {
        "step": f"{defaults.step:d}ms",
        "lateness": f"{defaults.lateness:d}ms",
        "checkpoint_interval": f"{defaults.kafka.checkpoint_interval:d}ms",
        "environment": {defaults.paging.webhook_env: f"http://127.0.0.1:{port}"},
    }
    with local_broker() as broker:
        for keys in (100, 500):
            with warmed_desk(broker, keys, wall_clock() // DAY - 1, **settings) as rig:
                measured = asyncio.run(delays(rig, keys, port))
            print(
                f"{keys} keys, {len(measured)} pages: median {np.median(measured):.0f} ms, "
                f"longest {max(measured)} ms (target: 2,000)"
            )
