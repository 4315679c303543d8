"""From a crash on the prices topic to its alert on the alerts topic, under load.

A simulated feed of 500 keys sends 20,000 events a second, one to a message, to a desk with a step
of 100 ms. Keys fall by 20% at random moments. A delay runs from the timestamp of the tick that
confirms a fall until a consumer has its alert. The other input topics are idle, as is usual.
"""

import asyncio
import json
import time

import aiokafka
import numpy as np

from benchmarks.kafka_feed import (
    EVENTS_PER_SECOND,
    PARTITIONS,
    cpu_seconds,
    local_broker,
    symbols,
    warmed_desk,
)
from foreshock.streams.log import wall_clock
from foreshock.times import DAY, format_time
from tests.services.processes import soon

KEYS = 500
STEP_MS = LATENESS_MS = 100
WARM_UP_SECONDS, SECONDS = 5, 20
FALLS = 400
_BURST_SECONDS = 0.005


async def feed(producer, topic, fell_at):
    random = np.random.default_rng(0)
    names, levels = symbols(KEYS), np.full(KEYS, 100.0)
    falls = sorted(WARM_UP_SECONDS + random.uniform(0, SECONDS - 1, FALLS), reverse=True)
    began, sent = time.monotonic(), 0
    while (elapsed := time.monotonic() - began) < WARM_UP_SECONDS + SECONDS:
        now = wall_clock()
        due = np.arange(sent, int(elapsed * EVENTS_PER_SECOND)) % KEYS
        sent += len(due)
        stamp = format_time(now - 2)
        ticks = [(code, stamp) for code in due.tolist()]
        while falls and falls[-1] < elapsed:
            code = len(falls)
            falls.pop()
            levels[code], fell_at[names[code]] = 80.0, now
            ticks = [tick for tick in ticks if tick[0] != code]
            ticks += [(code, format_time(now - 1)), (code, format_time(now))]
        prices = (levels + random.normal(0, 0.02, KEYS)).round(2).tolist()
        batches = [producer.create_batch() for _ in range(PARTITIONS)]
        for code, stamp in ticks:
            value = f'{{"symbol":"{names[code]}","time":"{stamp}","price":{prices[code]}}}'
            appended = batches[code % PARTITIONS].append(
                key=None, value=value.encode(), timestamp=None
            )
            assert appended is not None
        for partition, batch in enumerate(batches):
            if batch.record_count():
                await producer.send_batch(batch, topic, partition=partition)
        await asyncio.sleep(_BURST_SECONDS)


async def delays(rig):
    fell_at, heard_at = {}, {}
    options = {"bootstrap_servers": rig.address}
    async with (
        aiokafka.AIOKafkaProducer(max_batch_size=2**20, **options) as producer,
        aiokafka.AIOKafkaConsumer(rig.topic("alerts"), **options) as consumer,
    ):

        async def listen():
            async for record in consumer:
                alert = json.loads(record.value)
                if (alert["rule"], alert["state"]) == ("SharpFall", "firing"):
                    heard_at.setdefault(alert["key"], wall_clock())

        listening = asyncio.create_task(listen())
        await feed(producer, rig.topic("prices"), fell_at)
        # A slow alert must count as slow, so the wait ends only when all have come.
        await soon(lambda: all(key in heard_at for key in fell_at), 120)
        listening.cancel()
    return [heard_at[key] - moment for key, moment in fell_at.items()]


def main():
    settings = {"step": f"{STEP_MS}ms", "lateness": f"{LATENESS_MS}ms", "checkpoint_interval": "5s"}
    with (
        local_broker() as broker,
        warmed_desk(broker, KEYS, wall_clock() // DAY - 1, **settings) as rig,
    ):
        (before,) = cpu_seconds(rig)
        measured = asyncio.run(delays(rig))
        load = (cpu_seconds(rig)[0] - before) / (WARM_UP_SECONDS + SECONDS)
        late = rig.workers[0].metric("foreshock_late_events_total")
    median, worst = np.percentile(measured, [50, 99])
    print(f"{len(measured)} alerts: p50 {median:.0f} ms, p99 {worst:.0f} ms", end=" ")
    print(f"(target for p99: {STEP_MS + LATENESS_MS + 100} ms, the step and lateness plus 100)")
    print(f"The worker used {load:.0%} of a core; {late:.0f} events were late")
