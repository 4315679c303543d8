"""``foreshock doctor``: checking a set-up without changing it."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import kafka

from foreshock.alerts import check_paging, probe_alertmanagers
from foreshock.desk import Desk
from foreshock.diagnostics import Diagnostic
from foreshock.engine import Engine
from foreshock.engine.framing import place, step_end
from foreshock.errors import ForeshockError
from foreshock.feeds.events import KINDS, Events, Frame, Ticks
from foreshock.streams.checkpoints import manifests, read_checkpoint
from foreshock.streams.connection import TopicReader, open_admin, open_reader
from foreshock.streams.log import wall_clock
from foreshock.streams.state import DeskState
from foreshock.streams.topics import (
    Found,
    Topic,
    check_compatible,
    create_topics,
    find_topics,
    group_of,
    is_creatable,
    topic_name,
    topic_problem,
    topics_of,
)
from foreshock.streams.wire import Decoder, Messages
from foreshock.times import NEVER

_FIRST_READ = 20
_SAMPLED_MESSAGES = 20_000
_SAMPLED_BYTES = 8 * 2**20
"""Of each topic: enough for every key of a usual feed to appear."""


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "fault"]
    subject: str
    detail: str


@dataclass
class _Evidence:
    """What the checks have read of a desk, from which to tell what it is leaving out."""

    state: DeskState | None = None
    latest: list[Events] = field(default_factory=list)
    has_read_all: bool = True


def examine(desks: Sequence[Desk]) -> Iterator[Finding]:
    """Every check that can be made. One that fails does not stop the others."""
    yield from _guarded("desks", _check_together(desks))
    for desk in desks:
        yield from _guarded("monitors", _check_monitors(desk))
        evidence = _Evidence()
        yield from _guarded("history", _check_history(desk))
        yield from _guarded("paging", _check_paging(desk))
        yield from _guarded("broker", _check_cluster(desk, group_of(desks), evidence))
        yield from _guarded("coverage", _check_coverage(desk, evidence))


def _guarded(subject: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except (ForeshockError, OSError) as error:
        yield Finding("fault", subject, str(error))


def _check_together(desks: Sequence[Desk]) -> Iterator[Finding]:
    check_compatible(desks)
    yield Finding("ok", "desks", ", ".join(desk.name for desk in desks))


def _check_monitors(desk: Desk) -> Iterator[Finding]:
    yield Finding("ok", "monitors", f"{', '.join(Engine(desk).monitors)}; their models load")


def _check_history(desk: Desk) -> Iterator[Finding]:
    sources = [(kind, path) for kind, paths in desk.history.items() for path in paths]
    if sources:
        from foreshock.files import Timeline

        with Timeline(sources) as timeline:
            timeline.reconcile(desk)
            yield Finding("ok", "history", f"{len(timeline):,} events")
            yield from _findings("history", timeline.diagnostics, sure=False)


def _check_coverage(desk: Desk, evidence: _Evidence) -> Iterator[Finding]:
    """Run the desk one step, from its checkpoint or its history, on its topics' latest messages."""
    try:
        engine = (evidence.state or DeskState.from_history(desk, wall_clock())).engine
    except ForeshockError, OSError:
        return  # An earlier check has said why.
    engine.history_notes = []  # The check of the history has given them.
    if len(events := place(Events.join(evidence.latest), desk)):
        times = [int(ticks.times.max()) for ticks in events.ticks.values()]
        times += [record.time for records in events.records.values() for record in records]
        engine.step(Frame(step_end(max(*times, engine.time + 1), desk.step), events))
    if engine.time == NEVER:
        yield Finding("note", "coverage", "there are no events yet to check names and inputs on")
    else:
        sure = evidence.has_read_all or evidence.state is not None
        yield from _findings("coverage", engine.diagnostics(), sure)


def _findings(subject: str, diagnostics: Iterable[Diagnostic], sure: bool) -> Iterator[Finding]:
    """Unless ``sure``, a name that matches nothing may yet be in messages that were not read."""
    for one in diagnostics:
        is_fault = one.kind == "failed" or (sure and one.kind == "unmatched")
        yield Finding("fault" if is_fault else "note", subject, str(one))


def _check_paging(desk: Desk) -> Iterator[Finding]:
    check_paging(desk.paging)
    problems = asyncio.run(probe_alertmanagers(desk.paging))
    for address, problem in problems.items():
        yield Finding("fault" if problem else "ok", "paging", f"{address} {problem or 'answers'}")
    if not problems:
        yield Finding("note", "paging", "the desk file names no Alertmanager")


def _check_cluster(desk: Desk, group: str, evidence: _Evidence) -> Iterator[Finding]:
    topics = topics_of(desk)
    with open_admin(desk.kafka) as admin:
        security = "with TLS" if desk.kafka.encrypted else "without TLS"
        yield Finding("ok", "broker", f"{', '.join(desk.kafka.brokers)} answers, {security}")
        found = find_topics(admin, topics)
        missing = [t for t in topics if t.name not in found and is_creatable(desk, t)]
        refused = create_topics(admin, missing, dry_run=True)
        for topic in topics:
            if topic in missing and topic.name not in refused:
                yield Finding("ok", topic.role, f"the worker will create topic {topic.name}")
            elif problem := topic_problem(admin, desk, topic, found):
                yield Finding("fault", topic.role, problem)
            elif topic.name not in found:
                yield Finding("note", topic.role, f"no topic {topic.name}; the desk does without")
            else:
                yield Finding("ok", topic.role, f"topic {topic.name}")
        yield _check_group(admin, group)
    readable = {name: about for name, about in found.items() if "READ" in about.rights}
    with open_reader(desk.kafka) as reader:
        for topic in topics:
            if topic.role in KINDS and topic.name in readable:
                yield from _check_messages(reader, desk, topic, readable[topic.name], evidence)
        if {topic_name(desk, "updates"), topic_name(desk, "checkpoints")} <= readable.keys():
            yield from _guarded("recovery", _check_recovery(reader, desk, readable, evidence))


def _check_group(admin: kafka.KafkaAdminClient, group: str) -> Finding:
    refusal = Finding("fault", "group", f"this login may not read consumer group {group}")
    try:
        about = admin.describe_groups([group], include_authorized_operations=True)[group]
    except kafka.errors.GroupAuthorizationFailedError:
        return refusal
    except kafka.errors.CoordinatorNotAvailableError:
        return Finding("note", "group", f"{group} cannot be checked until a consumer has run")
    if (rights := about["authorized_operations"]) and "READ" not in rights:
        return refusal
    return Finding("ok", "group", f"{group}; workers running: {len(about['members'])}")


def _check_messages(
    reader: TopicReader, desk: Desk, topic: Topic, about: Found, evidence: _Evidence
) -> Iterator[Finding]:
    values = []
    for partition in range(about.partitions):
        latest, is_all = _latest_messages(reader, topic.name, partition, 1 / about.partitions)
        values += latest
        evidence.has_read_all &= is_all
    messages = Messages.of(values)
    decoder = Decoder(topic.role, desk.kafka.fields.get(topic.role, {}))
    decoded = decoder.decode(messages, wall_clock() + desk.kafka.max_clock_skew)
    if isinstance(events := decoded.events, Ticks) and len(events):
        evidence.latest.append(Events({topic.role: events}))
    elif isinstance(events, list) and events and topic.role != "commands":
        evidence.latest.append(Events(records={topic.role: events}))
    summary = f"the latest messages hold {len(decoded.events):,} usable events"
    if decoded.rejections:
        summary += f" and {len(decoded.rejections):,} others: {decoded.rejections[0].reason}"
        fix = (
            ""
            if len(decoded.events)
            else f". Field names can be mapped in kafka.fields.{topic.role}"
        )
        yield Finding("fault" if fix else "note", topic.role, summary + fix)
    elif messages:
        yield Finding("ok", topic.role, summary)


def _latest_messages(
    reader: TopicReader, topic: str, partition: int, share: float
) -> tuple[list[bytes | None], bool]:
    """A partition's share of the sample, and whether that is all that it holds."""
    unread, size = reader.span(topic, partition), 0
    values: list[bytes | None] = []
    stretch = _FIRST_READ
    while unread and len(values) < share * _SAMPLED_MESSAGES and size < share * _SAMPLED_BYTES:
        earlier = [record.value for record in reader.read(topic, unread[-stretch:], partition)]
        values, unread, stretch = earlier + values, unread[:-stretch], 2 * stretch
        size += sum(map(len, filter(None, earlier)))
    return values, not unread


def _check_recovery(
    reader: TopicReader, desk: Desk, found: dict[str, Found], evidence: _Evidence
) -> Iterator[Finding]:
    log, topic = topic_name(desk, "updates"), topic_name(desk, "checkpoints")
    manifest = next(manifests(reader, topic), None)
    state, summary = DeskState(desk), "there is no checkpoint yet"
    if manifest:
        checkpoint = read_checkpoint(reader, topic, manifest)
        state = DeskState.from_checkpoint(desk, checkpoint, f"the checkpoint in topic {topic}")
        summary = f"the checkpoint of {len(checkpoint):,} bytes loads, and the log continues it"
        evidence.state = state
    state.check_log(log, found[log].identity, reader.span(log))
    yield Finding("ok", "recovery", summary)
