"""The moments of a frame at which a desk is scored: those of its ticks, records and holds."""

from collections.abc import Iterator

from foreshock.desk import Desk
from foreshock.engine.framing import step_end
from foreshock.engine.registry import Registry
from foreshock.engine.schedule import (
    ADMIT,
    DONE,
    JUDGE,
    advance,
    begin_judging,
    deferred_until,
    new_schedule,
)
from foreshock.feeds.events import Frame
from foreshock.monitors import View
from foreshock.times import FOREVER, NEVER


class Scheduler:
    def __init__(self, desk: Desk, registry: Registry, view: View, shown_every: int) -> None:
        self.schedule = new_schedule()
        self._registry, self._view = registry, view
        self._step, self._slot = int(desk.step), desk.slot
        self._shown_every = int(shown_every or desk.step)

    def begin_judging(self, time: int) -> int:
        """Returns when the rules were last judged."""
        return begin_judging((self._view.prices.feed, self._view.rates.feed), self.schedule, time)

    def last_moment(self) -> int | None:
        """When the rules meet the steps that they have deferred, if no more events come."""
        if (quiet := self.schedule["quiet"][0]) == NEVER:
            return None
        return max(deferred_until(quiet, self._step), self._view.time + 1)

    def moments(self, frame: Frame) -> Iterator[tuple[int, int]]:
        """Take in a frame's ticks, and stop wherever the desk is to be scored."""
        schedule, lengths = self.schedule[0], (self._step, self._slot)
        while True:
            deadline = self._next_hold(frame.time)
            until, may_defer = min(deadline, frame.time), self._registry.may_defer()
            feeds = self._view.prices.feed, self._view.rates.feed
            due = advance(feeds, self.schedule, *lengths, until, may_defer, self._shown_every)
            now = int(schedule["now"])
            if due == ADMIT:
                for series in (self._view.prices, self._view.rates):
                    series.admit_upcoming(now)
                continue
            if now == until and schedule["judged"] < now:
                is_whole_step = frame.known is None and (frame.events or schedule["quiet"] == NEVER)
                if now == deadline or frame.events.records or is_whole_step:
                    due = JUDGE
            if due != DONE:
                yield now, due
            elif now == frame.time:
                return

    def _next_hold(self, until: int) -> int:
        """The end of the first step in which a rule's hold is up, if that is by this time.

        Running such steps, and those in which a feed turns stale, gives a replay the alerts of a
        live desk.
        """
        after, alarms = int(self.schedule["judged"][0]), self._registry.holding
        moments = [moment for alarm in alarms for moment in alarm.deadlines(after, until)]
        # A hold that a new desk file has shortened may have been up before the restart.
        return step_end(max(min(moments, default=FOREVER), self._view.time + 1), self._step)
