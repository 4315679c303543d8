"""Deciding, from the log alone, up to which event time a desk has heard everything.

A source is complete up to its own latest event time, less the allowed lateness. A source with
nothing to say would hold that back for ever, so heartbeats stand in for it: once the desk has
read all that the source held ``lateness`` after the desk first saw a time, the source is complete
up to that time. When every source is silent, event time runs on with the wall clock, so that the
last step closes and feeds turn stale. It keeps running until the events overtake it again.

A desk whose every feed is delayed runs that far behind the wall clock. The first event that is
less delayed makes event time leap, and nothing has been silent during such a leap.
"""

from bisect import bisect_right
from operator import itemgetter

import msgspec

from foreshock.streams.log import Heartbeat, Source
from foreshock.times import DAY, MINUTE, NEVER

# Behind a long backlog, further heartbeats replace the newest. That only delays a step's close.
_MOST_AWAITED = 512
_MOST_SIGHTINGS = 100_000


class Progress(msgspec.Struct):
    """How far the desk has read one source."""

    position: int = 0
    latest: int = NEVER
    read_through: int = NEVER
    """A wall-clock time, of which the desk has read all that the source then held."""
    awaited: list[tuple[int, int]] = msgspec.field(default_factory=list)
    """Each end offset not yet reached, with the last wall-clock time at which it was the end."""

    def settle(self) -> None:
        while self.awaited and self.awaited[0][0] <= self.position:
            self.read_through = self.awaited.pop(0)[1]


class Watermark(msgspec.Struct):
    topics: dict[str, list[Progress]] = msgspec.field(default_factory=dict)
    watched: dict[str, int] = msgspec.field(default_factory=dict)
    """The topics that the last heartbeat named, with their numbers of partitions."""
    latest: int = NEVER
    sightings: list[tuple[int, int]] = msgspec.field(default_factory=list)
    """Each value of ``latest``, after the wall-clock time of the first heartbeat to follow it."""
    anchor: tuple[int, int] | None = None
    """The sighting from which event time runs on in a silence."""
    reached: int = NEVER
    """The furthest horizon so far."""
    wall: int = NEVER
    delay: int = 0
    """How far events are behind the wall clock, if they keep its pace as a backlog does not."""
    leap: tuple[int, int] | None = None
    """The middle and the length of a leap that no frame has yet crossed."""

    def progress(self, source: Source) -> Progress:
        topic, partition = source
        partitions = self.topics.setdefault(topic, [])
        partitions += (Progress() for _ in range(len(partitions), partition + 1))
        return partitions[partition]

    def advance(self, source: Source, position: int, latest: int) -> None:
        progress = self.progress(source)
        progress.position = position
        progress.latest = max(progress.latest, latest)
        progress.settle()
        expected = self.wall - self.delay
        if self.delay and (length := min(latest, self.wall) - expected) > MINUTE:
            self.leap, self.delay = (expected + length // 2, length), 0
        self.latest = max(self.latest, latest)

    def skipped_by(self, time: int) -> int:
        """The length of a leap, for the first frame after it."""
        if self.leap is None or time < self.leap[0]:
            return 0
        length, self.leap = self.leap[1], None
        return length

    def beat(self, heartbeat: Heartbeat) -> None:
        if heartbeat.wall <= self.wall:
            return  # From a worker that froze and lost the desk, or a clock that was set back.
        self.wall = heartbeat.wall
        self.watched = {topic: len(ends) for topic, ends in heartbeat.ends.items()}
        for topic, ends in heartbeat.ends.items():
            for partition, end in enumerate(ends):
                progress = self.progress((topic, partition))
                awaited = progress.awaited
                while awaited and (awaited[-1][0] >= end or len(awaited) >= _MOST_AWAITED):
                    awaited.pop()
                awaited.append((end, self.wall))
                progress.settle()
        if self.latest > (self.sightings[-1][1] if self.sightings else NEVER):
            if self.sightings:
                self._learn_delay(*self.sightings[-1])
            del self.sightings[_MOST_SIGHTINGS:]
            self.sightings.append((self.wall, self.latest))
            if self.latest >= self.reached:
                self.anchor = self.sightings[-1]

    def _learn_delay(self, wall_before: int, latest_before: int) -> None:
        delay, waited = self.wall - self.latest, self.wall - wall_before
        keeps_pace = abs(self.latest - latest_before - waited) <= min(waited / 2, MINUTE)
        is_steady = keeps_pace or abs(delay - self.delay) < MINUTE
        self.delay = delay if is_steady and MINUTE < delay < DAY else 0

    def sources(self) -> list[Progress]:
        return [each for name, n in self.watched.items() for each in self.topics[name][:n]]

    def read_through(self) -> int:
        """A wall-clock time, of which the desk has read all that had then been published."""
        return min((source.read_through for source in self.sources()), default=NEVER)

    def horizon(self, lateness: int) -> int:
        """The event time before which nothing more is expected."""
        sources = self.sources()
        if not sources:
            return NEVER
        horizon = min(
            max(source.latest - lateness, self._latest_before(source.read_through - lateness))
            for source in sources
        )
        settled = min(source.read_through for source in sources) - lateness
        del self.sightings[: max(0, self._sightings_before(settled) - 1)]
        if self.anchor:
            since, time = self.anchor
            if settled > since and (time == self.latest or self.latest < self.reached):
                horizon = max(horizon, time + settled - since)
        self.reached = max(self.reached, horizon)
        return horizon

    def _sightings_before(self, wall: int) -> int:
        return bisect_right(self.sightings, wall - 1, key=itemgetter(0))

    def _latest_before(self, wall: int) -> int:
        """Between two sightings time runs on, so that a tick need not wait for the next one."""
        if not (count := self._sightings_before(wall)):
            return NEVER
        seen, time = self.sightings[count - 1]
        following = self.sightings[count][1] if count < len(self.sightings) else self.latest
        return min(time + wall - seen, following)
