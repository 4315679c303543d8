"""The desk stage: a desk at work in this process, whether its log is a topic or a channel."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from itertools import chain

from foreshock.alerts import Notifier
from foreshock.archive import Tree
from foreshock.dashboards import LiveDesks
from foreshock.desk import Desk
from foreshock.engine import Outcome
from foreshock.feeds.events import Frame
from foreshock.streams.agents import Agents
from foreshock.streams.checkpoints import Store
from foreshock.streams.health import Health
from foreshock.streams.log import Entry, wall_clock
from foreshock.streams.metrics import ServiceMetrics
from foreshock.streams.state import DeskState, pack
from foreshock.text import printable
from foreshock.times import MINUTE, NEVER, SECOND

BEHIND = MINUTE
"""A desk that lags by more is catching up."""

# An idle partition holds a slot back for the lateness and two heartbeats.
_LONGEST_HEARTBEAT = 100
_LONGEST_SETTLING = 30 * SECOND
# The wait between checkpoints grows with their cost, which keeps that under 5% of the time.
_REST_PER_CHECKPOINT_SECOND = 20
_LONGEST_REST_SECONDS = 600
_LONGEST_TURN_SECONDS = 0.02
# One entry can close years of steps. Ingest then waits for the desk, and is not stalled.
_LONG_RUN_SECONDS = 5
_DIAGNOSIS_SECONDS = 30

logger = logging.getLogger(__name__)


def heartbeat_interval(desk: Desk) -> int:
    return min(max(desk.step // 5, 20), _LONGEST_HEARTBEAT)


@dataclass(frozen=True)
class WorkerContext:
    """What the desks of one process share."""

    app: Agents
    live: LiveDesks
    metrics: ServiceMetrics
    health: Health


class DeskProcessor:
    """Steps the engine, hands on each outcome, pages once it is up to date, and checkpoints.

    A checkpoint is taken in this order, so that a crash can repeat outputs but never lose one:

    1. Copy the state and the log offset, between two entries.
    2. Wait until every output so far has been acknowledged.
    3. Store the copy.
    """

    def __init__(
        self,
        state: DeskState,
        context: WorkerContext,
        *,
        emit: Callable[[Outcome], Awaitable[None]],
        delivered: Callable[[], Awaitable[None]],
        store: Store | None,
    ) -> None:
        self.state = state
        self.desk = state.engine.desk
        self.catching_up = True
        self._context = context
        self._emit, self._delivered, self._store = emit, delivered, store
        self._notifier: Notifier | None = None
        self._behind_since = wall_clock()
        self._saving: asyncio.Task[None] | None = None
        self._next_checkpoint = time.monotonic() + self.desk.kafka.checkpoint_interval / SECOND
        self._step_seconds = context.metrics.step_seconds.labels(self.desk.name)
        self._late_events = context.metrics.late_events.labels(self.desk.name)
        self._logged: set[tuple[str, str]] = set()
        self._next_diagnosis = 0.0
        self._part = f"desk {self.desk.name}"
        context.live.attach(state.engine)
        context.health.report(self._part)

    def lag(self) -> int:
        """Milliseconds since the desk had read all that there was."""
        read_through = self.state.sequencer.clock.read_through()
        return max(0, wall_clock() - (read_through if read_through > 0 else self._behind_since))

    async def apply(self, entry: Entry) -> None:
        sequencer = self.state.sequencer
        await self.step(sequencer.apply(entry))
        if sequencer.late_events:
            self._late_events.inc(sequencer.late_events)
            sequencer.late_events = 0
        while sequencer.skipped:
            (topic, partition), offsets = sequencer.skipped.pop()
            place = f"offsets {offsets[0]} to {offsets[-1]} of {topic} partition {partition}"
            logger.error("desk %s never got %s", self.desk.name, place)

    async def step(self, frames: Iterable[Frame]) -> None:
        await self._hand_on(chain.from_iterable(map(self.state.engine.run, frames)))

    async def end_history(self) -> None:
        """Judge the rules that quiet steps deferred, as a replay does at its end."""
        engine, sequencer = self.state.engine, self.state.sequencer
        await self._hand_on(engine.finish())
        sequencer.open_from = max(sequencer.open_from, engine.time + 1)

    async def _hand_on(self, outcomes: Iterable[Outcome]) -> None:
        run_began = turn_began = began = time.perf_counter()
        for outcome in outcomes:
            self._step_seconds.observe(time.perf_counter() - began)
            self._context.live.record(self.desk.name, outcome)
            if self._notifier and not self.catching_up:
                self._notifier.notify(outcome.alerts)
            await self._emit(outcome)
            if time.perf_counter() - turn_began > _LONGEST_TURN_SECONDS:
                if turn_began - run_began > _LONG_RUN_SECONDS:
                    self._context.health.report_all()
                await asyncio.sleep(0)
                turn_began = time.perf_counter()
            began = time.perf_counter()
        self._context.health.report(self._part)

    async def page_when_current(self) -> None:
        """Page nothing during a backlog. After it, page whatever is still firing."""
        if self.lag() > BEHIND:
            self.catching_up, self._behind_since = True, max(self._behind_since, wall_clock())
        # The backlog's last steps close only `lateness` after it has been read.
        settling = min(self.desk.lateness, _LONGEST_SETTLING) + 2 * heartbeat_interval(self.desk)
        read_through = self.state.sequencer.clock.read_through()
        if self.catching_up and read_through >= self._behind_since + settling:
            await self.start_paging()

    async def start_paging(self) -> None:
        await self._stop_paging()
        self._notifier = Notifier(self.state.engine, self._context.live.registry)
        await self._notifier.start()
        self.catching_up = False
        logger.info("desk %s is up to date", self.desk.name)

    def log_diagnostics(self) -> None:
        """Each once, when it appears. During a backlog most are about to mend themselves."""
        if self.catching_up or self.state.engine.time == NEVER:
            return
        if time.monotonic() >= self._next_diagnosis:
            self._next_diagnosis = time.monotonic() + _DIAGNOSIS_SECONDS
            found = self._context.live.desks[self.desk.name].diagnostics()
            for one in found:
                if (one.kind, one.subject) not in self._logged:
                    logger.warning("desk %s: %s", self.desk.name, printable(str(one)))
            self._logged = {(one.kind, one.subject) for one in found}

    def checkpoint_if_due(self) -> None:
        if self._store and time.monotonic() >= self._next_checkpoint:
            self._next_checkpoint = float("inf")
            began = time.monotonic()
            self._saving = self._context.app.spawn(self._save(self.state.snapshot(), began))

    async def checkpoint(self) -> None:
        if self._saving:
            await self._saving
        if self._store:
            began = time.monotonic()
            await self._save(self.state.snapshot(), began)

    async def _save(self, snapshot: Tree, began: float) -> None:
        assert self._store is not None
        log_offset = snapshot["log_offset"]
        packed = await asyncio.to_thread(pack, snapshot)
        snapshot.clear()
        await self._delivered()
        await self._store.save(packed, log_offset)
        self._context.metrics.checkpoint_time.labels(self.desk.name).set_to_current_time()
        self._context.metrics.checkpoint_bytes.labels(self.desk.name).set(len(packed))
        rest = min(_REST_PER_CHECKPOINT_SECOND * (time.monotonic() - began), _LONGEST_REST_SECONDS)
        interval = self.desk.kafka.checkpoint_interval / SECOND
        self._next_checkpoint = time.monotonic() + max(interval, rest)

    async def close(self) -> None:
        """Leave the desk to another worker. Its alerts stay open."""
        if self._saving:
            self._saving.cancel()
        await self._stop_paging()
        self._context.live.detach(self.desk.name)
        self._context.metrics.forget(self.desk.name)
        self._context.health.forget(self._part)

    async def _stop_paging(self) -> None:
        if self._notifier:
            notifier, self._notifier = self._notifier, None
            await notifier.stop()
