"""The ingest stage's work: from decoded events to an update for the desk's log.

It remembers nothing, so any worker can take any partition at any offset.
"""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from foreshock.arrays import Ints
from foreshock.desk import Desk
from foreshock.engine.conflation import kept_rows
from foreshock.engine.framing import place, step_end
from foreshock.feeds.events import Events, Record, Ticks
from foreshock.streams.log import Arrivals


def admit(
    desk: Desk, kind: str, events: Ticks | Sequence[Record], offsets: Ints, now: int
) -> tuple[Arrivals, int]:
    """The events that matter, out of some in their source's order, and their latest time.

    An event counts in its own step unless an earlier message of its source was more than
    ``lateness`` ahead of it. Judging this message by message, and not fetch by fetch, keeps
    results independent of how messages were batched. No event moves the clock past ``now``.
    """
    if isinstance(events, Ticks):
        events = place(Events({kind: events}), desk, arrival=now).ticks[kind]
        times = np.where(events.dated, events.times, np.minimum(events.times, now))
        events = replace(events, times=times)
    else:
        events = [e if e.time <= now else msgspec.structs.replace(e, time=now) for e in events]
        times = np.array([event.time for event in events], np.int64)
    reached = np.maximum.accumulate(np.minimum(times, now))
    arrivals = Arrivals(events, offsets, np.maximum(times, reached - desk.lateness))
    if isinstance(events, Ticks):
        kept = kept_rows(events, desk.slot, step_end(arrivals.known, desk.slot))
        arrivals = arrivals.take(np.sort(kept))
    return arrivals, int(reached[-1])
