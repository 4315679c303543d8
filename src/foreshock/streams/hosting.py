"""The desk stage on Kafka: recovering a desk, following its log and writing its heartbeats."""

import asyncio
import logging

from aiokafka.errors import KafkaError
from faust.types import TP

from foreshock.desk import Desk
from foreshock.engine import Outcome
from foreshock.errors import StoredDataError
from foreshock.feeds.events import KINDS
from foreshock.streams.checkpoints import TopicStore
from foreshock.streams.cluster import Cluster
from foreshock.streams.connection import KafkaAccessError
from foreshock.streams.log import Heartbeat, decode_entry, encode_entry, wall_clock
from foreshock.streams.outputs import outputs_of
from foreshock.streams.processor import DeskProcessor, WorkerContext, heartbeat_interval
from foreshock.streams.state import DeskState
from foreshock.streams.topics import topic_name
from foreshock.streams.transport import Fetch
from foreshock.streams.watermark import Watermark
from foreshock.times import SECOND

_REBUILD = (
    "Start the worker once with --rebuild to begin again from the history files and from what "
    "the log still holds"
)

logger = logging.getLogger(__name__)


class Host:
    """Runs one desk for as long as this worker is assigned its log."""

    def __init__(self, desk: Desk, cluster: Cluster, context: WorkerContext, rebuild: bool) -> None:
        self.desk = desk
        self.log = TP(topic_name(desk, "updates"), 0)
        self.assigned = False
        self.processor: DeskProcessor | None = None
        inputs = (topic_name(desk, kind) for kind in KINDS)
        self._inputs = {name: cluster.topics[name] for name in inputs if name in cluster.topics}
        self._log_identity = cluster.topics[self.log.topic].identity
        self._cluster, self._context = cluster, context
        self._rebuild = rebuild
        self._changed = asyncio.Event()
        self._turn = asyncio.Lock()
        self._ends: dict[str, list[int]] = {}
        self._counted: dict[str, int] = {}

    async def take(self, partitions: set[TP]) -> dict[TP, int]:
        """Where to read the log from, if it is ours. A desk that stays here keeps its state."""
        end = await self._cluster.inspector.end_offsets([self.log])
        self.assigned = self.log in partitions
        self._changed.set()
        if not self.assigned:
            return {}
        # Until the desk has recovered there is no use for what is read.
        return {self.log: self.processor.state.log_offset} if self.processor else end

    async def run(self) -> None:
        interval_seconds = heartbeat_interval(self.desk) / SECOND
        while True:
            await self._changed.wait()
            self._changed.clear()
            if self.assigned:
                await self._open()
            while self.assigned:
                await asyncio.gather(self._beat(), asyncio.sleep(interval_seconds))
            await self._close(checkpoint=False)

    async def handle(self, fetch: Fetch) -> None:
        async with self._turn:
            if (processor := self.processor) is None:
                return
            state = processor.state
            if fetch.start > state.log_offset:
                await self._check_log(state)
                await self._cluster.consumer.rewind({self.log: state.log_offset})
                return
            unread = fetch.messages.since(state.log_offset)
            for offset, value in zip(unread.offsets, unread.values, strict=True):
                try:
                    entry = decode_entry(value, f"offset {offset} of topic {self.log.topic}")
                except StoredDataError as error:
                    self._give_up_on(error)
                else:
                    await processor.apply(entry)
            state.log_offset = max(state.log_offset, fetch.end)
            processor.checkpoint_if_due()
            await processor.page_when_current()
            processor.log_diagnostics()

    async def hand_over(self) -> None:
        await self._close(checkpoint=True)

    async def _close(self, *, checkpoint: bool) -> None:
        async with self._turn:
            if processor := self.processor:
                self.processor = None
                if checkpoint:
                    await processor.checkpoint()
                await processor.close()
                logger.info("desk %s has left this worker", self.desk.name)

    async def _open(self) -> None:
        self._context.health.report(f"desk {self.desk.name}")
        store = TopicStore(self.desk, self._cluster.outbox.send)
        state = await self._recover(store)
        is_new = state is None
        if state is None:
            # Warming up takes as long as the history is, which says nothing of a stall.
            self._context.health.forget(f"desk {self.desk.name}")
            if self.desk.history:
                logger.info("desk %s is reading its history files", self.desk.name)
            state = await asyncio.to_thread(DeskState.from_history, self.desk, wall_clock())
            state.log_identity = self._log_identity
            state.log_offset = (await self._log_span()).start
            state.sequencer.began_midway = state.log_offset > 0
        processor = DeskProcessor(
            state,
            self._context,
            emit=self._emit,
            delivered=self._cluster.outbox.delivered,
            store=store,
        )
        if is_new:
            await self._emit(Outcome(state.engine.time, alerts=state.engine.firing()))
            await processor.checkpoint()
        self.processor, self._ends, self._counted = processor, {}, {}
        name, gauges = self.desk.name, self._context.metrics
        gauges.lag_seconds.labels(name).set_function(lambda: processor.lag() / SECOND)
        gauges.catching_up.labels(name).set_function(lambda: processor.catching_up)
        await self._cluster.consumer.rewind({self.log: state.log_offset})
        origin = "starts afresh" if is_new else "resumes from its checkpoint"
        logger.info("desk %s %s, at log offset %d", name, origin, state.log_offset)

    async def _recover(self, store: TopicStore) -> DeskState | None:
        """The last checkpoint's state, or None for a desk that begins."""
        try:
            checkpoint = await store.load()
            if checkpoint is None:
                await self._check_log(DeskState(self.desk))
                return None
            state = await asyncio.to_thread(
                DeskState.from_checkpoint, self.desk, checkpoint, store.place
            )
            await self._check_log(state)
        except StoredDataError as error:
            self._give_up_on(error)
            return None
        return state

    def _give_up_on(self, error: StoredDataError) -> None:
        if not self._rebuild:
            raise StoredDataError(f"{error}. {_REBUILD}") from error
        logger.error("%s. Going on without it, as --rebuild asks", error)

    async def _log_span(self) -> range:
        first = await self._cluster.first_offset(self.log)
        return range(first, await self._cluster.end_offset(self.log))

    async def _check_log(self, state: DeskState) -> None:
        state.check_log(self.log.topic, self._log_identity, await self._log_span())

    async def _emit(self, outcome: Outcome) -> None:
        for role, key, value in outputs_of(self.desk.name, outcome):
            await self._cluster.outbox.send(topic_name(self.desk, role), key, value)

    async def _beat(self) -> None:
        """Log where the inputs end. The time is read first, so a pause cannot overstate it."""
        counts = {
            name: self._cluster.consumer.topic_partitions(name) or about.partitions
            for name, about in self._inputs.items()
        }
        wall = wall_clock()
        try:
            offsets = await self._cluster.inspector.end_offsets(
                [TP(name, index) for name, count in counts.items() for index in range(count)]
            )
        except KafkaError as error:
            logger.warning("cannot read where the input topics end: %r", error)
            return
        ends = {name: [offsets[TP(name, i)] for i in range(n)] for name, n in counts.items()}
        for name, earlier in self._ends.items():
            if any(now < before for now, before in zip(ends[name], earlier, strict=False)):
                raise KafkaAccessError(
                    f"the offsets of topic {name} went back; if it was deleted and made again, "
                    "restarted workers read it from its start"
                )
        self._ends = ends
        identified = {self._inputs[name].identity: each for name, each in ends.items()}
        entry = encode_entry(Heartbeat(wall, identified))
        await self._cluster.outbox.send(self.log.topic, None, entry)
        if self.processor:
            self._measure_lag(self.processor.state.sequencer.clock)

    def _measure_lag(self, clock: Watermark) -> None:
        metrics = self._context.metrics
        for name, ends in self._ends.items():
            read = sum(each.position for each in clock.topics.get(self._inputs[name].identity, ()))
            metrics.lag_messages.labels(self.desk.name, name).set(max(0, sum(ends) - read))
            metrics.messages.labels(self.desk.name, name).inc(read - self._counted.get(name, read))
            self._counted[name] = read
