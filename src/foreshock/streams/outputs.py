"""An outcome as messages for the output topics. A repeated message repeats its ``id``."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np

from foreshock.engine import Outcome, Scores
from foreshock.feeds.status import STATUS_NAMES
from foreshock.monitors.scores import value_status
from foreshock.times import format_day, format_time

FORMAT_VERSION = 1
KEYS_PER_MESSAGE = 1000

_STATUS_NAMES = np.array(STATUS_NAMES, object)
# A monitor may leave numpy's numbers in a notice.
_encode = msgspec.json.Encoder(enc_hook=lambda number: number.tolist()).encode


class Output(NamedTuple):
    role: str
    key: bytes
    value: bytes


class ScoresMessage(msgspec.Struct, kw_only=True):
    """One monitor's scores that changed in a step. Entry i of each list belongs to keys[i].

    ``status`` is that of the first metric, and of each other one that ``metric_status`` leaves out.
    """

    version: int
    id: str
    desk: str
    monitor: str
    time: str
    keys: list[str]
    status: list[str]
    day: list[str]
    values: dict[str, list[float | None]]
    metric_status: dict[str, list[str]] = {}


class NoticeMessage(msgspec.Struct, kw_only=True):
    """A message on the review or signals topic."""

    version: int
    id: str
    desk: str
    monitor: str
    time: str
    key: str
    body: dict[str, Any]


def outputs_of(desk: str, outcome: Outcome) -> Iterator[Output]:
    """Alerts come first, since someone is waiting for them."""
    for alert in outcome.alerts:
        yield Output("alerts", alert.incident.encode(), alert.to_json())
    for notice in outcome.notices:
        message = NoticeMessage(
            version=FORMAT_VERSION,
            id=notice.id,
            desk=desk,
            monitor=notice.monitor,
            time=format_time(notice.time),
            key=notice.key,
            body=notice.body,
        )
        yield Output(notice.topic, notice.key.encode(), _encode(message))
    numbers: Counter[str] = Counter()
    for scores in outcome.scores:
        name = f"{desk}/{scores.monitor}/{scores.time}"
        for start in range(0, len(scores.keys), KEYS_PER_MESSAGE):
            rows = slice(start, start + KEYS_PER_MESSAGE)
            some = _scores_message(f"{name}/{numbers[name]}", desk, scores, rows)
            numbers[name] += 1
            yield Output("scores", scores.monitor.encode(), _encode(some))


def _scores_message(identifier: str, desk: str, scores: Scores, rows: slice) -> ScoresMessage:
    days = scores.days[rows].tolist()
    day_names = {day: format_day(day) for day in set(days)}
    status = value_status(scores.status[rows], scores.values[rows])
    others = np.flatnonzero((status != status[:, :1]).any(axis=0)).tolist()
    return ScoresMessage(
        version=FORMAT_VERSION,
        id=identifier,
        desk=desk,
        monitor=scores.monitor,
        time=format_time(scores.time),
        keys=scores.keys[rows].tolist(),
        status=_STATUS_NAMES[status[:, 0]].tolist(),
        day=list(map(day_names.__getitem__, days)),
        # msgspec writes NaN as null.
        values=dict(zip(scores.metrics, scores.values[rows].T.tolist(), strict=True)),
        metric_status={scores.metrics[m]: _STATUS_NAMES[status[:, m]].tolist() for m in others},
    )
