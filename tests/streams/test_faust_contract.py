"""What ``streams/transport.py`` and ``streams/agents.py`` assume of Faust and aiokafka."""

import asyncio
from importlib.metadata import version

import pytest
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords
from faust.transport.drivers import aiokafka as driver

from foreshock.streams import transport
from foreshock.streams.agents import Agents
from foreshock.streams.connection import client_options, open_admin
from foreshock.streams.topics import create_topics, topics_of


def test_the_pinned_versions_are_installed():
    assert (version("faust-streaming"), version("aiokafka")) == ("0.15.3", "0.15.0")


@pytest.mark.parametrize(
    ("parent", "methods"),
    [
        (driver.AIOKafkaConsumerThread, "_create_worker_consumer _ensure_consumer call_thread"),
        (driver.Consumer, "_new_consumer_thread _to_message _getmany seek_to_committed"),
        (driver.Consumer, "on_buffer_full verify_event_path"),
        (driver.Producer, "_settings_auth _settings_extra"),
        (Agents.__base__, "_new_transport _create_directories _crash"),
    ],
)
def test_what_is_overridden_still_exists(parent, methods):
    assert [name for name in methods.split() if not hasattr(parent, name)] == []


def fetched(start, damage=False):
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 2**20)
    for offset in (0, 1, 5):
        builder.append(offset, 0, None, b"%d" % offset, [])
    raw = bytearray(builder.build())
    raw[-2] ^= damage
    stock = PartitionRecords(
        ("t", 0), MemoryRecords(bytes(raw)), None, start, None, None, True, READ_COMMITTED
    )
    return list(transport._WholeFetch(stock))


def test_a_fetch_starts_where_it_was_asked_to_and_keeps_its_holes():
    (fetch,) = fetched(start=1)
    assert (fetch.start, fetch.end) == (1, 6)
    assert (fetch.messages.offsets.tolist(), fetch.messages.values) == ([1, 5], [b"1", b"5"])


def test_checksums_are_still_checked():
    with pytest.raises(CorruptRecordException):
        fetched(start=0, damage=True)


@pytest.mark.service
def test_an_agent_gets_whole_fetches_from_the_offset_that_we_choose(rig):
    with open_admin(rig.desk.kafka) as admin:
        create_topics(admin, topics_of(rig.desk))
    rig.send("rates", *(b"%d" % number for number in range(100)))

    async def positions(assigned):
        return dict.fromkeys(assigned, 40)

    async def main():
        tuning = transport.Tuning(client_options(rig.desk.kafka), frozenset(), 6000, 0, positions)
        app, received = transport.KafkaAgents(rig.name, tuning), asyncio.Queue()
        app.add_agent("test", app.topic(rig.topic("rates"), acks=False), received.put)
        await app.start()
        try:
            assert app.consumer._thread._thread.daemon
            fetch = await app.supervise(asyncio.wait_for(received.get(), 60))
            await app.consumer.commit()
            return fetch, await app.consumer.committed_offset(next(iter(app.consumer.assignment())))
        finally:
            await app.stop()

    fetch, committed = asyncio.run(main())
    assert (fetch.start, fetch.end, len(fetch.messages), committed) == (40, 100, 60, None)
