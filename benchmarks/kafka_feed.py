"""What the Kafka benchmarks share: a broker, a simulated feed and a warmed worker."""

import asyncio
import json
import signal
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import aiokafka
import numpy as np
import pandas as pd
import psutil

from foreshock.streams.connection import open_reader
from foreshock.streams.log import wall_clock
from foreshock.times import DAY, HOUR, SECOND, parse_time
from tests.services.kafka_broker import HOW_TO_GET, Broker, is_installed
from tests.services.processes import eventually
from tests.streams.rig import Rig

EVENTS_PER_SECOND = 20_000
PARTITIONS = 4
HISTORY_DAYS = 260
# The size that producers commonly tune their batches to.
_BATCH_BYTES = 2**17


@contextmanager
def local_broker():
    if not is_installed():
        sys.exit(f"This benchmark {HOW_TO_GET}")
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder) / "kafka") as broker:
        yield broker


def symbols(keys):
    """The first is the index, so that the market monitors run too."""
    return ["SP500", *(f"S{number:05}" for number in range(1, keys))]


@contextmanager
def warmed_desk(broker, keys, last_day, *, label="ticks", workers=1, days=HISTORY_DAYS, **settings):
    """Ready workers, with every default monitor and rule, and closes of 100 on ``last_day``."""
    folder = tempfile.mkdtemp(dir=broker.folder.parent)
    moves = np.random.default_rng(0).normal(0, 0.01, (days, keys)).cumsum(axis=0)
    dates = pd.to_datetime(range(last_day - days + 1, last_day + 1), unit="D").rename("date")
    history = pd.DataFrame(100 * np.exp(moves - moves[-1]), dates, symbols(keys))
    history.rename_axis(columns="symbol").stack().rename("price").reset_index().to_parquet(
        f"{folder}/history.parquet"
    )
    with Rig(broker.address, folder) as rig:
        rig.name += f"-{label}"
        rig.environment = settings.pop("environment", {})
        settings = {"step": "1s", "lateness": "200ms", "session_timeout": "60s"} | settings
        rig.configure('[history]\nprices = ["history.parquet"]\n', **settings)
        for worker in [rig.start_worker() for _ in range(workers)]:
            eventually(lambda worker=worker: worker.get("/readyz")[0] == 200, 600)
        eventually(lambda: any(w.metric("foreshock_catching_up") == 0 for w in rig.workers), 600)
        yield rig


def simulated_ticks(keys, events, start, per_message=1):
    """Each partition's keys and messages, for 20,000 ticks a second of event time."""
    random = np.random.default_rng(1)
    names, codes = symbols(keys), random.integers(0, keys, events)
    offsets = np.arange(events) * 1000 // EVENTS_PER_SECOND
    moments = (start + np.arange(offsets[-1] + 1)).astype("datetime64[ms]")
    stamps = [stamp.encode() for stamp in np.datetime_as_string(moments, timezone="UTC").tolist()]
    prices = random.normal(100, 0.1, events)
    names = [name.encode() for name in names]

    def messages(partition):
        rows = codes % PARTITIONS == partition
        ticks = zip(*(column[rows].tolist() for column in (codes, offsets, prices)), strict=True)
        shape = b'{"symbol":"%b","time":"%b","price":%.2f}'
        single = [(names[c], shape % (names[c], stamps[t], price)) for c, t, price in ticks]
        if per_message == 1:
            return single
        return [
            (b"array", b"[%b]" % b",".join(value for _, value in single[at : at + per_message]))
            for at in range(0, len(single), per_message)
        ]

    return list(map(messages, range(PARTITIONS)))


def fill(rig, partitions):
    topic = rig.topic("prices")

    async def produce():
        options = {"bootstrap_servers": rig.address, "max_batch_size": _BATCH_BYTES}
        async with aiokafka.AIOKafkaProducer(**options) as producer:
            for partition, messages in enumerate(partitions):
                batch = producer.create_batch()
                for key, value in messages:
                    while batch.append(key=key, value=value, timestamp=None) is None:
                        await producer.send_batch(batch, topic, partition=partition)
                        batch = producer.create_batch()
                await (await producer.send_batch(batch, topic, partition=partition))

    asyncio.run(produce())


def cpu_seconds(rig):
    return [sum(psutil.Process(worker.process.pid).cpu_times()[:2]) for worker in rig.workers]


def work_off_backlog(broker, keys, events, per_message=1, **desk):
    """Events per CPU second of all workers and of the busiest, peak memory, and the topic.

    The workers are paused while the topic fills, and are timed until its last step is scored.
    """
    day = wall_clock() // DAY - 1
    start, steps = day * DAY + 14 * HOUR, events // EVENTS_PER_SECOND
    label = "ticks" if per_message == 1 else "arrays"
    with warmed_desk(broker, keys, day - 1, label=label, **desk) as rig:
        owner = next(worker for worker in rig.workers if worker.has_desk(rig.name))
        # A first second of ticks opens the day's bars and loads the kernels that ticks need.
        # Event time then runs on in the silence, so they lead by more than a pause can take.
        first = start - 30 * SECOND
        fill(rig, simulated_ticks(keys, EVENTS_PER_SECOND, first, per_message))
        wait_for(rig, first + SECOND - 1)
        late = owner.metric("foreshock_late_events_total")
        for worker in rig.workers:
            worker.process.send_signal(signal.SIGSTOP)
        fill(rig, simulated_ticks(keys, events, start, per_message))
        before = cpu_seconds(rig)
        for worker in rig.workers:
            worker.process.send_signal(signal.SIGCONT)
        wait_for(rig, start + steps * 1000 - 1)
        spent = np.subtract(cpu_seconds(rig), before)
        accepted = sum(worker.metric("foreshock_events_total") for worker in rig.workers)
        assert accepted == events + EVENTS_PER_SECOND, accepted
        assert owner.metric("foreshock_late_events_total") == late
        status = Path(f"/proc/{owner.process.pid}/status")
        peak = int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
        return events / spent.sum(), events / spent.max(), peak, rig.topic("prices")


def wait_for(rig, step_end):
    """Watches the scores topic, since a scrape would add to the CPU time that is measured."""
    topic = rig.topic("scores")
    with open_reader(rig.desk.kafka) as reader:
        while True:
            time.sleep(0.2)
            assert all(worker.process.poll() is None for worker in rig.workers), rig.workers[0].log
            for record in reader.read(topic, reader.span(topic)[-1:]):
                if parse_time(json.loads(record.value)["time"])[0] >= step_end:
                    return
