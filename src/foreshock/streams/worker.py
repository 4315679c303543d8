"""``foreshock worker``: both stages on Kafka, with the web server, until told to stop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Mapping, Sequence

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError
from faust.types import TP

from foreshock.alerts import check_paging
from foreshock.dashboards import LiveDesks, serve
from foreshock.desk import Desk
from foreshock.engine import Engine
from foreshock.streams.cluster import Cluster
from foreshock.streams.connection import KafkaAccessError, client_options, open_admin
from foreshock.streams.health import Health
from foreshock.streams.hosting import Host
from foreshock.streams.ingest import Ingest
from foreshock.streams.metrics import ServiceMetrics
from foreshock.streams.outbox import Outbox
from foreshock.streams.processor import BEHIND, WorkerContext
from foreshock.streams.topics import Found, check_compatible, group_of, prepare_topics, topic_name
from foreshock.streams.transport import KafkaAgents, Tuning
from foreshock.times import SECOND

_FINAL_CHECKPOINT_SECONDS = 15
_JOINING = "joining the consumer group"
_LEAVE_SECONDS = 4
_REPEAT_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 0.1

logger = logging.getLogger(__name__)


class _Unrepeated(logging.Filter):
    """While a broker is away, aiokafka logs the same few lines many times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        line = record.pathname, record.lineno
        is_repeat = record.created < self._quiet_until.get(line, 0)
        if not is_repeat and record.name.startswith("aiokafka"):
            self._quiet_until[line] = record.created + _REPEAT_SECONDS
        return not is_repeat


def log_to_console() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_Unrepeated())
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler]
    )
    logging.getLogger("foreshock").setLevel(logging.INFO)


def run_worker(desks: Sequence[Desk], *, rebuild: bool = False) -> None:
    """Returns after SIGTERM or SIGINT. Any error is raised with no checkpoint taken after it."""
    check_compatible(desks)
    for desk in desks:
        # A mistake in a desk file should stop every worker, not only the one that gets the desk.
        Engine(desk)
        check_paging(desk.paging)
    found: dict[str, Found] = {}
    with open_admin(desks[0].kafka) as admin:
        for desk in desks:
            found |= prepare_topics(admin, desk)

    async def main() -> None:
        await Worker(desks, found, rebuild).run()

    # Not asyncio.run, which would wait for Faust's tasks to end even with the broker gone.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        loop.run_until_complete(main())
    except KafkaError as error:
        raise KafkaAccessError(f"Kafka failed a request: {error!r}") from error


class Worker:
    def __init__(self, desks: Sequence[Desk], found: Mapping[str, Found], rebuild: bool) -> None:
        settings = desks[0].kafka
        options = client_options(settings)
        pause = min(_LONGEST_PAUSE_SECONDS, *(desk.step / SECOND / 10 for desk in desks))
        logs = frozenset(topic_name(desk, "updates") for desk in desks)
        session_timeout = int(settings.session_timeout)
        tuning = Tuning(options, logs, session_timeout, pause, self._take_partitions)
        app = KafkaAgents(group_of(desks), tuning)
        live = LiveDesks()
        self._web = desks[0].web
        self._context = context = WorkerContext(
            app, live, ServiceMetrics(live.registry), Health(settings.stall_timeout / SECOND)
        )
        self._inspector = AIOKafkaConsumer(
            client_id="foreshock", isolation_level="read_committed", **options
        )
        cluster = Cluster(found, app.consumer, self._inspector, Outbox(app))
        self._ingest = Ingest(desks, cluster, context)
        self._hosts = [Host(desk, cluster, context, rebuild) for desk in desks]
        self._joined = False

        # With acks, Faust would commit a fetch when its agent returns, before its sends are safe.
        inputs = app.topic(*self._ingest.subscribers, acks=False)
        app.add_agent("ingest", inputs, self._ingest.handle)
        for host in self._hosts:
            log = app.topic(host.log.topic, acks=False)
            app.add_agent(f"desk-{host.desk.name}", log, host.handle)

    async def run(self) -> None:
        context, app = self._context, self._context.app
        stop = asyncio.Event()
        for signum in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(signum, stop.set)
        context.health.report(_JOINING)
        serving = serve(
            context.live, self._web, healthy=context.health.problem, ready=self._unready
        )
        with context.health.watchdog():
            async with serving as url:
                logger.info("the desk page and /metrics are at %s", url)
                try:
                    app.spawn(self._start())
                    await app.supervise(stop.wait())
                    await self._hand_over()
                finally:
                    leaving = [asyncio.ensure_future(s.stop()) for s in (app, self._inspector)]
                    await asyncio.wait(leaving, timeout=_LEAVE_SECONDS)

    async def _start(self) -> None:
        app = self._context.app
        await self._inspector.start()
        for host in self._hosts:
            app.spawn(host.run())
        app.spawn(self._ingest.keep_committing())
        app.spawn(self._ingest.keep_checking())
        # Objects made by imports live for ever, and each full collection would visit them all.
        gc.freeze()
        await app.start()

    async def _take_partitions(self, assigned: set[TP]) -> dict[TP, int]:
        self._context.metrics.rebalances.inc()
        positions = await self._ingest.take(assigned)
        for host in self._hosts:
            positions |= await host.take(assigned)
        self._joined = True
        self._context.health.forget(_JOINING)
        return positions

    async def _hand_over(self) -> None:
        """Save the next worker from repeating our work. Nothing is lost if this fails."""
        app = self._context.app
        if not self._joined:
            return
        app.consumer.stop_flow()

        async def save() -> None:
            await self._ingest.commit()
            for host in self._hosts:
                await host.hand_over()

        try:
            await asyncio.wait_for(app.supervise(save()), _FINAL_CHECKPOINT_SECONDS)
        except TimeoutError:
            logger.warning("stopping without a final checkpoint, as Kafka did not answer in time")

    def _unready(self) -> str | None:
        if not self._joined:
            return _JOINING
        for host in self._hosts:
            if host.assigned and host.processor is None:
                return f"desk {host.desk.name} is recovering"
            if host.processor and (host.processor.catching_up or host.processor.lag() > BEHIND):
                return f"desk {host.desk.name} is catching up, or cannot reach Kafka"
        return None
