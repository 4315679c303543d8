"""The checks that every monitor passes, built in or plugged in."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from foreshock.archive import pack, unpack
from foreshock.demo.warm_up import simulated_events
from foreshock.desk import Desk
from foreshock.engine import Engine, Outcome
from foreshock.engine.framing import split, stream_frames
from foreshock.engine.retirement import DESK, RETIRE
from foreshock.engine.schedule import LONGEST_DEFERRAL
from foreshock.feeds.events import TICK_FIELDS, Command, Events, Frame, Ticks
from foreshock.monitors import Monitor
from foreshock.times import DAY, format_time

type _Transcript = dict[str, list[tuple[Any, ...]]]
"""All that each monitor emitted, led by its time, in a form that compares bit for bit."""

CHECKS = (
    "it_scores",
    "batches_do_not_matter",
    "a_restart_does_not_matter",
    "the_future_does_not_matter",
    "a_retired_key_does_not_matter",
    "silence_is_not_calm",
    "it_explains_every_score",
)
_RESTARTS = 12
_PASSING_KEY = "!"
"""It sorts first, so every other row moves when it retires."""
_LONG_SILENCE = 6 * 365 * DAY


def check_monitor(
    monitor: type[Monitor], settings: Mapping[str, Any] = {}, events: Events | None = None
) -> None:
    """Run every check, on a default desk with this monitor added. Raises ``AssertionError``."""
    desk = Desk(monitors={monitor.name: dict(settings)})
    conformance = Conformance(desk, events or simulated_events(), [monitor])
    for check in CHECKS:
        getattr(conformance, check)(monitor.name)


class Conformance:
    """Each of ``CHECKS`` is a method that takes a monitor's name. They share their runs."""

    def __init__(
        self, desk: Desk, events: Events, extra_types: Sequence[type[Monitor]] = ()
    ) -> None:
        self._desk, self._events, self._extra_types = desk, events, extra_types
        self._frames = list(stream_frames([events], desk))
        self.engine = self._new_engine()
        """After all the events."""
        self._expected = _transcript(map(self.engine.step, self._frames))

    def it_scores(self, name: str) -> None:
        if failure := self.engine.registry.runners[name].failure:
            raise AssertionError(f"{name} raised {failure.cause}, at {format_time(failure.time)}")
        if not np.isfinite(self.engine.view.scores[name].table["values"]).any():
            raise AssertionError(f"{name} knows no value at the end; give it events that it needs")

    def batches_do_not_matter(self, name: str) -> None:
        _same(name, self._expected[name], self._rearranged[name], "batches and keys are reordered")

    def a_restart_does_not_matter(self, name: str) -> None:
        _same(name, self._expected[name], self._restarted[name], "the desk restarts")

    def the_future_does_not_matter(self, name: str) -> None:
        end, emitted = self._cut_short
        expected = [entry for entry in self._expected[name] if entry[0] <= end]
        _same(name, expected, emitted[name], "later events are cut off")

    def a_retired_key_does_not_matter(self, name: str) -> None:
        engine, time, emitted = self._with_a_passing_key
        if not engine.registry.runners[name].can_forget():
            raise AssertionError(f"{name} keeps arrays outside its tables; give it a `forget`")
        expected, found = (
            [entry for entry in transcript[name] if entry[0] > time]
            for transcript in (self._expected, emitted)
        )
        _same(name, expected, found, "another key has retired, and the rows have moved")

    def silence_is_not_calm(self, name: str) -> None:
        """A first metric that flags a fault is raised instead: ``silent`` for every key."""
        engine, outcome = self._abandoned
        headlines = engine.view.scores[name].table["values"][:, 0]
        first = engine.monitors[name].outputs[0]
        raised = all if first.name == "silent" else any
        is_flagged = first.unit == "flag" and raised(headlines == 1)
        if not (is_flagged or np.isnan(headlines).all()):
            raise AssertionError(f"{name} shows a value after years of silence; pass on the status")
        if any(alert.monitor == name and alert.state == "resolved" for alert in outcome.alerts):
            raise AssertionError(f"{name} resolves an alert when its feeds fall silent")

    def it_explains_every_score(self, name: str) -> None:
        view, board = self.engine.view, self.engine.view.scores[name]
        for metric in board.metrics:
            explanation = self.engine.monitors[name].explain(view, board.table.keys[-1], metric)
            if any(time > view.time for time in explanation.input_times.values()):
                raise AssertionError(f"{name} explains {metric} by an input from the future")

    def _new_engine(self) -> Engine:
        return Engine(self._desk, self._extra_types)

    def _run(self, chunks: Iterable[Events]) -> _Transcript:
        return _transcript(map(self._new_engine().step, stream_frames(chunks, self._desk)))

    @cached_property
    def _rearranged(self) -> _Transcript:
        random, chunks, rest = np.random.default_rng(0), [], self._events
        first, last = self._frames[0].time, self._frames[-1].time
        for cut in [*np.sort(random.integers(first, last + 1, 12)), last]:
            chunk, rest = split(rest, cut)
            ticks = {kind: _shuffled(some, random) for kind, some in chunk.ticks.items()}
            chunks.append(Events(ticks, {kind: some[::-1] for kind, some in chunk.records.items()}))
        return self._run(chunks)

    @cached_property
    def _restarted(self) -> _Transcript:
        """Stored, restored and asked for explanations now and then, as by a worker and its page."""
        period = max(len(self._frames) // _RESTARTS, 2)

        def outcomes() -> Iterator[Outcome]:
            engine = self._new_engine()
            for index, frame in enumerate(self._frames, start=1):
                if index % period == 0:
                    # A worker packs its snapshot while it goes on stepping.
                    snapshot = engine.snapshot()
                    engine.step(frame)
                    stored = pack(snapshot, kind="test", version=1)
                    engine = self._new_engine()
                    engine.restore(unpack(stored, kind="test", version=1, source="memory"))
                if index % period in (0, period // 2):
                    engine.diagnostics()
                    for scores in engine.latest():
                        engine.explain(scores.monitor, scores.keys[0])
                yield engine.step(frame)

        return _transcript(outcomes())

    @cached_property
    def _cut_short(self) -> tuple[int, _Transcript]:
        end = self._frames[len(self._frames) * 3 // 4].time
        return end, self._run([split(self._events, end)[0]])

    @cached_property
    def _with_a_passing_key(self) -> tuple[Engine, int, _Transcript]:
        """It has one value, in the first step, and is retired half way."""
        first, middle = self._frames[0].time, self._frames[len(self._frames) // 2].time
        tick = Ticks.of([(_PASSING_KEY, first, 1.0, False)])
        command = Command(DESK, RETIRE, middle, {"keys": [_PASSING_KEY]})
        added = Events(dict.fromkeys(TICK_FIELDS, tick), {"commands": [command]})
        engine = self._new_engine()
        frames = stream_frames([Events.join([self._events, added])], self._desk)
        # A command has the rules meet quiet steps early.
        return engine, middle + LONGEST_DEFERRAL, _transcript(map(engine.step, frames))

    @cached_property
    def _abandoned(self) -> tuple[Engine, Outcome]:
        engine = self._new_engine()
        engine.restore(self.engine.snapshot())
        return engine, engine.step(Frame(engine.time + _LONG_SILENCE))


def _shuffled(ticks: Ticks, random: np.random.Generator) -> Ticks:
    # Of two ticks with one key and time the later is a correction, so only keys change places.
    some = ticks[np.argsort(random.permutation(len(ticks.keys))[ticks.codes], kind="stable")]
    codes = len(some.keys) - 1 - some.codes
    return Ticks(some.keys[::-1], codes, some.times, some.values, some.dated, some.ranges)


def _transcript(outcomes: Iterable[Outcome]) -> _Transcript:
    emitted: _Transcript = defaultdict(list)
    for outcome in outcomes:
        for scores in outcome.scores:
            arrays = (array.tobytes() for array in (scores.values, scores.status, scores.days))
            emitted[scores.monitor].append((scores.time, scores.keys.tolist(), *arrays))
        for alert in outcome.alerts:
            emitted[alert.monitor].append((alert.time, repr(alert)))
        for notice in outcome.notices:
            emitted[notice.monitor].append((notice.time, repr(notice)))
    return emitted


def _same(name: str, expected: Sequence[Any], found: Sequence[Any], condition: str) -> None:
    if found != expected:
        pairs = zip(expected, found, strict=False)
        first = next(
            (one for one, other in pairs if one != other), max(expected, found, key=len)[-1]
        )
        raise AssertionError(f"{name} differs from {format_time(first[0])} on when {condition}")
