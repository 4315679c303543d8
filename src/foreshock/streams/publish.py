"""``foreshock publish``: events from files to a desk's input topics, in time order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from kafka.partitioner import murmur2

from foreshock.desk import Desk
from foreshock.engine.framing import place
from foreshock.feeds.events import Events, Record, Ticks
from foreshock.streams.connection import KafkaAccessError, open_admin, open_producer
from foreshock.streams.topics import create_topics, find_topics, is_creatable, topics_of
from foreshock.streams.wire import MAX_MESSAGE_BYTES, wire_type
from foreshock.times import format_time

EVENTS_PER_MESSAGE = 500

# Each round is acknowledged before the next, so no topic runs far ahead of another.
_MESSAGES_PER_ROUND = 16
_LEAST_EVENTS_PER_ROUND = 1000
_encode = msgspec.json.Encoder().encode


def publish(
    desk: Desk,
    kinds: Iterable[str],
    chunks: Iterable[Events],
    *,
    batch: int = EVENTS_PER_MESSAGE,
    advance: Callable[[int], object] = lambda count: None,
) -> None:
    """Send chunks that follow one another in time, with up to ``batch`` events to a message.

    A key stays on the partition that Kafka's Java client would choose for it.
    """
    topics = {topic.role: topic for topic in topics_of(desk) if topic.role in set(kinds)}
    with open_admin(desk.kafka) as admin:
        wanted = list(topics.values())
        found = find_topics(admin, wanted)
        create_topics(admin, [t for t in wanted if t.name not in found and is_creatable(desk, t)])
        found = find_topics(admin, wanted)
    for topic in wanted:
        if topic.name not in found or "WRITE" not in found[topic.name].rights:
            raise KafkaAccessError(
                f"topic {topic.name} does not exist, or this login may not write to it"
            )
    shapes = {kind: wire_type(kind, desk.kafka.fields.get(kind, {})) for kind in topics}
    size = max(_LEAST_EVENTS_PER_ROUND, batch * _MESSAGES_PER_ROUND)
    with open_producer(desk.kafka) as producer:
        for topic in wanted:
            producer.partitions_for(topic.name)
        for streams in (some for chunk in chunks for some in _rounds(chunk, desk, size)):
            answers = []
            for kind, events in streams.items():
                name = topics[kind].name
                on_wire = _on_wire(shapes[kind], events)
                for partition, key, value in _messages(on_wire, found[name].partitions, batch):
                    answers.append(producer.send(name, value, key, partition=partition))
            for answer in answers:
                answer.get()
            advance(sum(map(len, streams.values())))


def _rounds(chunk: Events, desk: Desk, size: int) -> Iterator[dict[str, Ticks | list[Record]]]:
    """The chunk in the order in which the desk will place it, about ``size`` events at a time."""
    times = {kind: ticks.times for kind, ticks in place(chunk, desk).ticks.items()}
    times |= {kind: np.array([r.time for r in some]) for kind, some in chunk.records.items()}
    orders = {kind: np.argsort(column, kind="stable") for kind, column in times.items()}
    cuts = np.unique(np.sort(np.concatenate(list(times.values())))[size::size])
    pieces = {
        kind: np.split(order, np.searchsorted(times[kind][order], cuts))
        for kind, order in orders.items()
    }
    for index in range(len(cuts) + 1):
        yield {
            kind: chunk.ticks[kind][rows]
            if kind in chunk.ticks
            else [chunk.records[kind][row] for row in rows.tolist()]
            for kind, some in pieces.items()
            if len(rows := some[index])
        }


def _on_wire(shape: Any, events: Ticks | Sequence[Record]) -> list[tuple[str, msgspec.Struct]]:
    """Each event under the producer's field names, after its key."""
    if not isinstance(events, Ticks):
        fields = [msgspec.structs.asdict(e) | {"time": format_time(e.time)} for e in events]
        return [(next(iter(each.values())), shape(**each)) for each in fields]
    moments = events.times.astype("datetime64[ms]")
    stamps = np.datetime_as_string(moments, timezone="UTC")
    stamps[events.dated] = np.datetime_as_string(moments[events.dated], unit="D")
    keys = list(map(events.keys.__getitem__, events.codes.tolist()))
    columns = [keys, stamps.tolist(), events.values.tolist()]
    if events.ranges is not None:
        ranges = events.ranges.astype(object)
        ranges[np.isnan(events.ranges)] = None
        columns += ranges.T.tolist()
    return list(zip(keys, map(shape, *columns, strict=True), strict=True))


def _messages(
    events: list[tuple[str, msgspec.Struct]], partitions: int, batch: int
) -> Iterator[tuple[int, bytes | None, bytes]]:
    keys = {key for key, _ in events}
    partition_of = {key: _hash(key) % partitions for key in keys}
    if batch == 1:
        yield from ((partition_of[key], key.encode(), _encode(event)) for key, event in events)
        return
    shares: dict[int, list[msgspec.Struct]] = {}
    for key, event in events:
        shares.setdefault(partition_of[key], []).append(event)
    for partition, share in shares.items():
        for start in range(0, len(share), batch):
            yield from ((partition, None, array) for array in _arrays(share[start : start + batch]))


@lru_cache(maxsize=2**17)
def _hash(key: str) -> int:
    return murmur2(key.encode()) & 0x7FFFFFFF


def _arrays(events: list[msgspec.Struct]) -> Iterator[bytes]:
    array = _encode(events)
    if len(array) <= MAX_MESSAGE_BYTES // 2 or len(events) == 1:
        yield array
    else:
        yield from _arrays(events[: len(events) // 2])
        yield from _arrays(events[len(events) // 2 :])
