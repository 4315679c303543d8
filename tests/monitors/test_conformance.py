"""The checks that every monitor passes, with no exemptions, on one desk that has them all."""

import numpy as np
import pytest

from foreshock.archive import pack, unpack
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.engine.framing import split, stream_frames
from foreshock.feeds.events import Events, Frame, Ticks
from foreshock.monitors import Runbook
from foreshock.times import DAY
from tests.monitors.full_desk import full_desk, full_events

MONITORS = sorted(monitor_types())
pytestmark = pytest.mark.parametrize("monitor", MONITORS)


def transcript(outcomes):
    """All that each monitor emitted, in a form that compares bit for bit."""
    emitted = {name: [] for name in MONITORS}
    for outcome in outcomes:
        for scores in outcome.scores:
            arrays = (scores.values, scores.status, scores.days)
            emitted[scores.monitor].append(
                (outcome.time, scores.keys.tolist(), *(array.tobytes() for array in arrays))
            )
        for record in (*outcome.alerts, *outcome.notices):
            emitted[record.monitor].append((outcome.time, repr(record)))
    return emitted


def run(desk, chunks):
    engine = Engine(desk)
    return transcript(map(engine.step, stream_frames(chunks, desk)))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return full_desk(tmp_path_factory.mktemp("desk"))


@pytest.fixture(scope="module")
def events():
    return full_events()


@pytest.fixture(scope="module")
def frames(desk, events):
    return list(stream_frames([events], desk))


@pytest.fixture(scope="module")
def finished(desk, frames):
    engine = Engine(desk)
    return engine, transcript(map(engine.step, frames))


@pytest.fixture(scope="module")
def expected(finished):
    return finished[1]


@pytest.fixture(scope="module")
def rearranged(desk, events, frames):
    """Cut into chunks at random, with the keys and records of each in another order."""
    random, chunks, rest = np.random.default_rng(0), [], events
    for cut in [*np.sort(random.integers(frames[0].time, frames[-1].time, 12)), frames[-1].time]:
        chunk, rest = split(rest, cut)
        ticks = {}
        for kind, some in chunk.ticks.items():
            some = some[random.permutation(len(some))]
            last = len(some.keys) - 1
            ticks[kind] = Ticks(
                some.keys[::-1], last - some.codes, some.times, some.values, some.dated
            )
        records = {kind: some[::-1] for kind, some in chunk.records.items()}
        chunks.append(Events(ticks, records))
    return run(desk, chunks)


@pytest.fixture(scope="module")
def restarted(desk, frames):
    """Stored, restored and asked for explanations now and then, as a worker and its page do."""

    def outcomes():
        engine = Engine(desk)
        for index, frame in enumerate(frames):
            if index % 71 == 30:
                snapshot = engine.snapshot()
                engine.step(frame)
                stored = pack(snapshot, kind="test", version=1)
                engine = Engine(desk)
                engine.restore(unpack(stored, kind="test", version=1, source="memory"))
            if index % 71 in (30, 50):
                for scores in engine.latest():
                    engine.explain(scores.monitor, scores.keys[0])
            yield engine.step(frame)

    return transcript(outcomes())


@pytest.fixture(scope="module")
def cut_short(desk, events, frames):
    end = frames[len(frames) * 3 // 4].time
    return end, run(desk, [split(events, end)[0]])


@pytest.fixture(scope="module")
def abandoned(desk, finished):
    """The desk after six years in which nothing was heard."""
    engine = Engine(desk)
    engine.restore(finished[0].snapshot())
    return engine, engine.step(Frame(engine.time + 6 * 365 * DAY))


def test_the_desk_exercises_it(monitor, finished):
    [scores] = [scores for scores in finished[0].latest() if scores.monitor == monitor]
    assert np.isfinite(scores.values).any()


def test_batches_and_the_order_of_keys_do_not_matter(monitor, expected, rearranged):
    assert rearranged[monitor] == expected[monitor]


def test_a_restart_does_not_matter(monitor, expected, restarted):
    assert restarted[monitor] == expected[monitor]


def test_the_future_does_not_matter(monitor, expected, cut_short):
    end, emitted = cut_short
    assert emitted[monitor] == [entry for entry in expected[monitor] if entry[0] <= end]


def test_silence_is_not_shown_as_calm(monitor, abandoned):
    engine, outcome = abandoned
    headlines = engine.view.scores[monitor].table["values"][:, 0]
    if engine.monitors[monitor].outputs[0].name == "silent":
        assert (headlines == 1).all()
    elif monitor == "desk_health":
        assert engine.view.scores[monitor].value("rules.Limit", "unjudged") == 1
    else:
        assert np.isnan(headlines).all()
    assert not [one for one in outcome.alerts if one.monitor == monitor and one.state == "resolved"]


def test_it_explains_every_score(monitor, finished):
    engine = finished[0]
    board = engine.view.scores[monitor]
    for metric in board.metrics:
        explanation = engine.explain(monitor, board.table.keys[-1], metric)
        assert all(time <= engine.time for time in explanation.input_times.values())


def test_its_declarations_are_whole(monitor, finished):
    running = finished[0].monitors[monitor]
    metrics = [output.name for output in running.outputs]
    assert running.__doc__
    assert len(set(metrics)) == len(metrics) > 0
    assert all(set(output.interval or ()) <= set(metrics) for output in running.outputs)
    for rule in running.rules:
        assert rule.metric in metrics
        assert rule.has_level
        assert rule.summary
        assert isinstance(rule.runbook, Runbook)
