"""The ingest stage on Kafka: input partitions in, updates and dead letters out."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from aiokafka.errors import KafkaError
from faust.types import TP

from foreshock.desk import Desk
from foreshock.feeds.events import KINDS
from foreshock.streams.cluster import Cluster
from foreshock.streams.connection import MAX_RECORD_BYTES
from foreshock.streams.dead_letters import DeadLetter
from foreshock.streams.intake import admit
from foreshock.streams.log import Source, Update, encode_entry, wall_clock
from foreshock.streams.processor import WorkerContext
from foreshock.streams.topics import topic_name
from foreshock.streams.transport import Fetch
from foreshock.streams.wire import Decoder, Messages, Rejection
from foreshock.times import NEVER

# A compressed fetch can unpack to far more than was fetched, and an update must fit in a record.
_USUAL_UPDATE_BYTES = MAX_RECORD_BYTES // 2
_COMMIT_SECONDS = 1.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Subscriber:
    desk: Desk
    kind: str
    decoder: Decoder


class Ingest:
    """An offset is committed only once the updates below it are in every desk's log.

    After a crash some are therefore written again, and the desk drops them by their offsets.
    """

    def __init__(self, desks: Sequence[Desk], cluster: Cluster, context: WorkerContext) -> None:
        self.subscribers: dict[str, list[_Subscriber]] = {}
        for desk in desks:
            for kind in KINDS:
                if (topic := topic_name(desk, kind)) in cluster.topics:
                    decoder = Decoder(kind, desk.kafka.fields.get(kind, {}))
                    self.subscribers.setdefault(topic, []).append(_Subscriber(desk, kind, decoder))
                    metrics = context.metrics
                    for counter in (metrics.events, metrics.dead_letters, metrics.lost_messages):
                        counter.labels(desk.name, kind)
        self._cluster, self._context = cluster, context
        self._positions: dict[TP, int] = {}
        self._committed: dict[TP, int] = {}
        self._turn = asyncio.Lock()

    async def take(self, assigned: set[TP]) -> dict[TP, int]:
        """Begin on these partitions and leave all others. Returns where to read each from."""
        async with self._turn:
            await self._cluster.outbox.delivered()
            for partition in self._positions.keys() - assigned:
                del self._positions[partition]
                self._context.health.forget(_reading(partition))
            inputs = [partition for partition in assigned if partition.topic in self.subscribers]
            self._positions = {partition: await self._begin(partition) for partition in inputs}
            self._committed = {}
            return dict(self._positions)

    async def _begin(self, partition: TP) -> int:
        self._context.health.report(_reading(partition))
        first = await self._cluster.first_offset(partition)
        committed = await self._cluster.consumer.committed_offset(partition)
        known = [each for each in (committed, self._positions.get(partition)) if each is not None]
        position = max(known, default=first)
        if position < first:
            await self._report_loss(partition, position, first)
            position = first
        elif position > (end := await self._cluster.end_offset(partition)):
            logger.error("%s: it ends at %d, not %d or later", _reading(partition), end, position)
            position = first
        # Without this the desk would wait for offsets that no fetch will ever bring.
        opening = encode_entry(Update(self._source(partition), 0, position, NEVER, {}))
        for subscriber in self.subscribers[partition.topic]:
            await self._log(subscriber.desk, opening)
        return position

    async def handle(self, fetch: Fetch) -> None:
        partition = TP(fetch.topic, fetch.partition)
        async with self._turn:
            position = self._positions.get(partition)
            if position is None or fetch.end <= position:
                return
            if fetch.start > position:
                first = await self._cluster.first_offset(partition)
                if first < fetch.start:
                    # Faust discards fetches that are on their way during a rebalance.
                    await self._cluster.consumer.rewind({partition: position})
                    return
                await self._report_loss(partition, position, fetch.start)
            messages = fetch.messages.since(position)
            for subscriber in self.subscribers[fetch.topic]:
                await self._forward(subscriber, partition, messages, position, fetch.end)
            self._positions[partition] = fetch.end
            self._context.health.report(_reading(partition))

    async def _forward(
        self, to: _Subscriber, partition: TP, messages: Messages, follows: int, end: int
    ) -> None:
        desk, now = to.desk, wall_clock()
        decoded = to.decoder.decode(messages, not_after=now + desk.kafka.max_clock_skew)
        arrivals, latest = {}, NEVER
        if len(decoded.offsets):
            arrivals[to.kind], latest = admit(desk, to.kind, decoded.events, decoded.offsets, now)
        entry = encode_entry(Update(self._source(partition), follows, end, latest, arrivals))
        if len(entry) > _USUAL_UPDATE_BYTES and len(messages) > 1:
            half = len(messages) // 2
            middle = int(messages.offsets[half])
            await self._forward(to, partition, messages[:half], follows, middle)
            await self._forward(to, partition, messages[half:], middle, end)
            return
        self._context.metrics.events.labels(desk.name, to.kind).inc(len(decoded.offsets))
        for rejection in decoded.rejections:
            await self._set_aside(to, partition, rejection)
        await self._log(desk, entry)

    async def keep_committing(self) -> None:
        while True:
            await asyncio.sleep(_COMMIT_SECONDS)
            await self.commit()

    async def keep_checking(self) -> None:
        """A partition with nothing to read is healthy. One that is never fetched is not."""
        while True:
            await asyncio.sleep(_COMMIT_SECONDS)
            with suppress(KafkaError):
                ends = await self._cluster.inspector.end_offsets(list(self._positions))
                for partition, end in ends.items():
                    if self._positions.get(partition, -1) >= end:
                        self._context.health.report(_reading(partition))

    async def commit(self) -> None:
        positions = dict(self._positions)
        # Only those that moved: an old offset must not be committed to a topic that was made again.
        if moved := dict(positions.items() - self._committed.items()):
            await self._cluster.outbox.delivered()
            try:
                await self._cluster.consumer.commit_offsets(moved)
                self._committed = positions
            except KafkaError as error:
                logger.info("offsets were not committed, and will be offered again: %r", error)

    def _source(self, partition: TP) -> Source:
        return self._cluster.topics[partition.topic].identity, partition.partition

    async def _log(self, desk: Desk, entry: bytes) -> None:
        await self._cluster.outbox.send(topic_name(desk, "updates"), None, entry)

    async def _set_aside(self, to: _Subscriber, partition: TP, rejection: Rejection) -> None:
        origin = f"{partition.topic}/{partition.partition}"
        letter = DeadLetter.of(to.desk.name, to.kind, origin, rejection)
        self._context.metrics.dead_letters.labels(to.desk.name, to.kind).inc()
        self._context.live.refuse(to.desk.name, to.kind, letter.reason)
        topic = topic_name(to.desk, "dead-letters")
        await self._cluster.outbox.send(topic, letter.id.encode(), msgspec.json.encode(letter))

    async def _report_loss(self, partition: TP, start: int, end: int) -> None:
        """Those messages are gone for good, so the desk goes on, and says what it missed."""
        reason = (
            f"retention removed offsets {start} to {end - 1} of topic {partition.topic} "
            f"partition {partition.partition} before they were read"
        )
        logger.error(reason)
        for to in self.subscribers[partition.topic]:
            self._context.metrics.lost_messages.labels(to.desk.name, to.kind).inc(end - start)
            await self._set_aside(to, partition, Rejection(start, None, reason, b""))


def _reading(partition: TP) -> str:
    return f"reading topic {partition.topic} partition {partition.partition}"
