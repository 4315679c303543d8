"""The service with no broker: the same two stages, as Faust agents on in-process channels."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import numpy as np
from faust.app import BootStrategy

from foreshock.dashboards import LiveDesks
from foreshock.desk import Desk
from foreshock.engine import Engine, Outcome
from foreshock.errors import InputError
from foreshock.feeds.events import KINDS, Events, Record, Ticks
from foreshock.streams.agents import Agents
from foreshock.streams.checkpoints import FolderStore
from foreshock.streams.health import Health
from foreshock.streams.intake import admit
from foreshock.streams.log import Entry, Heartbeat, Update, wall_clock
from foreshock.streams.metrics import ServiceMetrics
from foreshock.streams.processor import DeskProcessor, WorkerContext, heartbeat_interval
from foreshock.streams.state import DeskState
from foreshock.streams.wire import Decoder, Messages, Rejection
from foreshock.times import NEVER, SECOND

_TOPIC = "embedded"
_SOURCE = (_TOPIC, 0)
_FINISH = "finish"

type _Batch = tuple[int, Mapping[str, Ticks | Sequence[Record]]]


class _NoKafka(BootStrategy):
    enable_kafka = False


class _EmbeddedAgents(Agents):
    BootStrategy = _NoKafka


class Embedded:
    """A running desk. Make one with ``embedded``."""

    def __init__(self, processor: DeskProcessor, context: WorkerContext, real_time: bool) -> None:
        self.sent = processor.state.sequencer.clock.progress(_SOURCE).position
        """The number of sends so far, counting those that a restored checkpoint covers."""
        self._processor, self._context, self._real_time = processor, context, real_time
        self._decoders: dict[str, Decoder] = {}
        self._inputs, self._log = context.app.channel(), context.app.channel()
        context.app.add_agent("ingest", self._inputs, self._ingest)
        context.app.add_agent("desk", self._log, self._run_desk)

    @property
    def engine(self) -> Engine:
        return self._processor.state.engine

    async def send(self, events: Events) -> None:
        """Queue events, each stream in the order of its arrival. Waits while the queue is full."""
        self.sent += 1
        await self._queue((self.sent, {**events.ticks, **events.records}))

    async def send_json(self, kind: str, *messages: bytes) -> list[Rejection]:
        """Queue messages as a producer would write them. Returns what could not be used.

        A call costs as much as some hundreds of messages, so pass all that are to hand.
        """
        desk = self._processor.desk
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a stream; choose from {', '.join(KINDS)}")
        if kind not in self._decoders:
            self._decoders[kind] = Decoder(kind, desk.kafka.fields.get(kind, {}))
        not_after = wall_clock() + desk.kafka.max_clock_skew
        decoded = self._decoders[kind].decode(Messages.of(messages), not_after)
        self._context.metrics.dead_letters.labels(desk.name, kind).inc(len(decoded.rejections))
        for rejection in decoded.rejections:
            self._context.live.refuse(desk.name, kind, rejection.reason)
        self.sent += 1
        await self._queue((self.sent, {kind: decoded.events}))
        return decoded.rejections

    async def drain(self) -> None:
        """Wait until the desk has taken in all that was sent. Its last step stays open."""
        passed = asyncio.Event()
        await self._queue(passed)
        await self._context.app.supervise(passed.wait())

    async def finish(self) -> None:
        """Drain, close the last step, and judge every rule as the end of a replay does."""
        await self._queue(_FINISH)
        await self.drain()

    async def _beat(self) -> None:
        await self._queue(Heartbeat(wall_clock(), {_TOPIC: [self.sent]}))

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(heartbeat_interval(self._processor.desk) / SECOND)
            await self._beat()

    async def _queue(self, item: object) -> None:
        await self._context.app.supervise(self._inputs.send(value=item))

    async def _ingest(self, item: object) -> None:
        await self._log.send(value=self._update(item) if isinstance(item, tuple) else item)

    def _update(self, batch: _Batch) -> Update:
        (end, streams), desk = batch, self._processor.desk
        arrivals, latest = {}, NEVER
        for kind, events in streams.items():
            if len(events):
                self._context.metrics.events.labels(desk.name, kind).inc(len(events))
                offsets = np.full(len(events), end - 1)
                arrivals[kind], reached = admit(desk, kind, events, offsets, wall_clock())
                latest = max(latest, reached)
        return Update(_SOURCE, 0, end, latest, arrivals)

    async def _run_desk(self, item: Entry | asyncio.Event | str) -> None:
        if isinstance(item, asyncio.Event):
            item.set()
        elif isinstance(item, str):
            await self._processor.step(self._processor.state.sequencer.finish())
            if not self._real_time:  # A running clock gets there, and must not be overtaken.
                await self._processor.end_history()
        else:
            await self._processor.apply(item)
            self._processor.checkpoint_if_due()


@asynccontextmanager
async def embedded(
    desk: Desk,
    on_outcome: Callable[[Outcome], object] = lambda outcome: None,
    *,
    folder: str | Path | None = None,
    live: LiveDesks | None = None,
    real_time: bool = False,
    page: bool = False,
) -> AsyncIterator[Embedded]:
    """Run a desk in this process, calling ``on_outcome`` after each step.

    ``folder`` keeps a checkpoint, from which the next run resumes. ``live`` is the state that
    ``foreshock.dashboards.serve`` shows. With ``real_time`` the clock runs on while nothing is
    sent, so steps close and feeds turn stale; leave it off for history. ``page`` sends alerts as
    the desk file's ``[paging]`` says.

    >>> async def main():
    ...     async with embedded(Desk(), lambda outcome: print(len(outcome.alerts))) as service:
    ...         for day, price in (("2024-03-01", 100), ("2024-03-04", 80)):
    ...             event = f'{{"symbol": "ACME", "time": "{day}", "price": {price}}}'
    ...             await service.send_json("prices", event.encode())
    ...         await service.finish()
    >>> asyncio.run(main())
    0
    2
    """
    store = FolderStore(Path(folder), desk) if folder else None
    if store and (checkpoint := await store.load()) is not None:
        state = DeskState.from_checkpoint(desk, checkpoint, store.place)
    else:
        state = DeskState.from_history(desk, wall_clock())

    async def emit(outcome: Outcome) -> None:
        on_outcome(outcome)

    app, live = _EmbeddedAgents(f"foreshock.{desk.name}"), live or LiveDesks()
    context = WorkerContext(app, live, ServiceMetrics(live.registry), Health(math.inf))
    processor = DeskProcessor(
        state, context, emit=emit, delivered=lambda: asyncio.sleep(0), store=store
    )
    service = Embedded(processor, context, real_time)
    try:
        await app.start()
        app.flow_control.resume()
        if page:
            await processor.start_paging()
        if not state.sequencer.clock.watched:
            await service._beat()  # No step closes until a heartbeat has named the sources.
        clock = app.spawn(service._keep_time()) if real_time else None
        yield service
        if clock:
            clock.cancel()
        await service.drain()
        await processor.checkpoint()
    finally:
        await processor.close()
        await app.stop()
