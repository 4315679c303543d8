"""Ingest and the sequencer together, with the log played by a list."""

from itertools import groupby
from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock import archive
from foreshock.desk import parse_desk
from foreshock.engine import Engine
from foreshock.errors import StoredDataError
from foreshock.feeds.events import Claim, Position, Ticks
from foreshock.streams.intake import admit
from foreshock.streams.log import Heartbeat, Update, decode_entry, encode_entry
from foreshock.streams.sequencer import Sequencer
from foreshock.times import DAY, HOUR, MINUTE, NEVER, parse_time
from tests.desks import desk_of

DESK = parse_desk('step = "1s"\nlateness = "2s"')
NOW = 10 * DAY


def update(partition, rows, start=0, follows=None, now=NOW):
    """The update for ``(key, time, value)`` rows, one to a message, from offset ``start``."""
    ticks = Ticks.of((key, time, float(value), False) for key, time, value in rows)
    arrivals, latest = admit(DESK, "prices", ticks, start + np.arange(len(rows)), now)
    follows = start if follows is None else follows
    return Update(("t", partition), follows, start + len(rows), latest, {"prices": arrivals})


def beat(wall, *ends):
    return Heartbeat(wall, {"t": list(ends)})


def shown(frames):
    """Each slot that has ticks, by its end, and each empty step that is to be scored."""
    result = []
    for frame in frames:
        if frame.known is None:
            result.append((frame.time, []))
        elif ticks := frame.events.ticks.get("prices"):
            keys = map(ticks.keys.__getitem__, ticks.codes)
            rows = sorted(zip(frame.known["prices"], keys, ticks.times, ticks.values, strict=True))
            slots = groupby(rows, key=itemgetter(0))
            result += [(end, [row[1:] for row in some]) for end, some in slots]
    return result


def play(sequencer, *entries):
    stored = [decode_entry(encode_entry(entry), "the log") for entry in entries]
    return [frame for entry in stored for frame in shown(sequencer.apply(entry))]


@pytest.fixture
def sequencer():
    return Sequencer(DESK)


def test_a_slot_closes_when_every_partition_is_past_it_by_the_lateness(sequencer):
    early = [beat(0, 9, 9), update(0, [("A", 100, 1), ("A", 9000, 2)]), update(1, [("B", 2249, 1)])]
    assert play(sequencer, *early) == []
    assert play(sequencer, update(1, [("B", 2250, 2)], start=1)) == [(249, [("A", 100, 1)])]


def test_an_idle_partition_holds_the_rest_only_for_the_lateness(sequencer):
    first, second = update(0, [("A", 100, 1), ("A", 5000, 2)]), update(0, [("A", 7000, 3)], 2)
    assert play(sequencer, first, beat(50_000, 2, 0), second, beat(52_000, 3, 0)) == []
    assert play(sequencer, beat(52_001, 3, 0)) == [(249, [("A", 100, 1)])]
    assert play(sequencer, beat(52_250, 3, 0)) == [(5249, [("A", 5000, 2)])]


def test_a_partition_with_a_backlog_is_not_taken_for_idle(sequencer):
    ahead = update(0, [("A", 100, 1), ("A", 5000, 2)])
    assert play(sequencer, ahead, beat(0, 2, 1), beat(3_600_000, 2, 1)) == []
    assert play(sequencer, update(1, [("B", 200, 1)]))[0] == (249, [("A", 100, 1), ("B", 200, 1)])


def test_in_silence_the_clock_runs_on(sequencer):
    assert play(sequencer, update(0, [("A", 100, 1)]), beat(0, 1), beat(2149, 1)) == []
    assert play(sequencer, beat(2150, 1)) == [(249, [("A", 100, 1)])]
    assert play(sequencer, beat(62_900, 1)) == [(60_999, [])]


def test_a_feed_that_resumes_behind_the_clock_is_scored_at_once(sequencer):
    play(sequencer, update(0, [("A", 100, 1)]), beat(0, 1), beat(3_602_900, 1))
    resumed = play(sequencer, update(0, [("A", 1100, 0.5)], 1), beat(3_603_900, 2))
    assert resumed == [(3_601_249, [("A", 1100, 0.5)])]
    assert sequencer.late_events == 1


def test_a_late_correction_leaves_the_original_in_its_step(sequencer):
    rows = [("A", 100, 1), ("A", 5500, 2), ("A", 100, 9)]
    frames = play(sequencer, beat(0, 3), update(0, rows)) + shown(sequencer.finish())
    assert frames == [(249, [("A", 100, 1)]), (3749, [("A", 100, 9)]), (5749, [("A", 5500, 2)])]


def test_a_fast_clock_at_the_producer_cannot_move_the_desks(sequencer):
    play(sequencer, beat(0, 1), update(0, [("A", 200_000, 1)], now=5000))
    assert shown(sequencer.finish()) == [(5249, [("A", 5000, 1)])]


def test_a_claim_dated_today_counts_from_its_arrival():
    claim = Claim("c", "motor", DAY - 1, 1.0)
    arrivals, latest = admit(DESK, "claims", [claim], np.array([0]), now=5000)
    assert (arrivals.events[0].time, latest) == (5000, 5000)


def test_a_record_waits_for_the_end_of_its_step(sequencer):
    claim = Claim("c", "motor", 100, 1.0)
    arrivals, _ = admit(DESK, "claims", [claim], np.array([0]), NOW)
    entries = [beat(0, 9), Update(("t", 0), 0, 1, 2900, {"claims": arrivals})]
    assert not any(frame.events for entry in entries for frame in sequencer.apply(entry))
    [frame] = sequencer.apply(Update(("t", 0), 1, 2, 3000, {}))
    assert (frame.time, frame.events.records) == (999, {"claims": [claim]})


def test_an_update_after_a_refused_one_waits_to_be_sent_again(sequencer):
    rows = [("A", 100, 1), ("B", 200, 2), ("C", 300, 3)]
    play(sequencer, beat(0, 3), update(0, rows[:1]), update(0, rows[2:], 2))
    play(sequencer, update(0, rows[1:], 1, follows=0))
    assert shown(sequencer.finish()) == [(249, rows[:2]), (499, rows[2:])]


def test_a_partition_emptied_by_retention_does_not_stall_the_desk(sequencer):
    announced = Update(("t", 1), 0, 500, NEVER, {})
    entries = [update(0, [("A", 100, 1)]), announced, beat(0, 1, 500), beat(3000, 1, 500)]
    assert play(sequencer, *entries) == [(249, [("A", 100, 1)])]


def test_offsets_that_ingest_passed_over_are_named(sequencer):
    play(sequencer, update(0, [("A", 100, 1)]), Update(("t", 0), 0, 9, NEVER, {}))
    assert sequencer.skipped == [(("t", 0), range(1, 9))]


def partition_rows(key):
    row = st.tuples(
        st.sampled_from([key, key * 2]), st.integers(0, 90).map((70).__mul__), st.integers(1, 9)
    )
    return st.lists(row, min_size=1, max_size=25)


@given(st.tuples(partition_rows("A"), partition_rows("B")), st.randoms(use_true_random=False))
def test_frames_do_not_depend_on_batches_interleaving_repeats_or_restarts(partitions, random):
    opening = beat(0, 99, 99)
    one_by_one = [
        update(p, [row], n) for p, rows in enumerate(partitions) for n, row in enumerate(rows)
    ]
    plain = Sequencer(DESK)
    expected = play(plain, opening, *one_by_one) + shown(plain.finish())

    sequencer, positions = Sequencer(DESK), [0, 0]
    frames = play(sequencer, opening)
    while unfinished := [p for p in (0, 1) if positions[p] < len(partitions[p])]:
        p = random.choice(unfinished)
        start = max(0, positions[p] - random.choice([0, 0, 3]))
        rows = partitions[p][start : start + random.randint(1, 9)]
        frames += play(sequencer, update(p, rows, start))
        positions[p] = max(positions[p], start + len(rows))
        if random.random() < 0.3:
            stored = archive.pack(sequencer.snapshot(), kind="test", version=1)
            sequencer = Sequencer(DESK)
            sequencer.restore(archive.unpack(stored, kind="test", version=1, source="test"))
    assert frames + shown(sequencer.finish()) == expected


@given(st.binary(max_size=30), st.integers(1, 90))
def test_a_foreign_or_cut_log_entry_is_named(junk, length):
    for value in (junk, b"\x01" + junk, encode_entry(update(0, [("A", 1, 1)]))[:length]):
        with pytest.raises(StoredDataError, match="offset 7"):
            decode_entry(value, "offset 7")


def test_a_long_lateness_adds_no_further_delay():
    sequencer = Sequencer(parse_desk('step = "1s"\nlateness = "20m"'))
    for second in range(2400):
        frames = play(sequencer, update(0, [("A", second * 1000, 1)], second))
        frames += play(sequencer, beat(second * 1000, second + 1, 0))
    assert [time for time, _ in frames] == [1_198_249]


@pytest.mark.parametrize("delay", [15 * MINUTE, 5 * HOUR])
def test_a_delayed_feed_goes_on_paging_after_a_position_at_the_true_time(delay):
    desk, opening = desk_of(only=("rolling", "feeds")), parse_time("2024-03-05T15:00Z")[0]
    previous_close = Ticks.of([("A", opening - 18 * HOUR, 100.0, False)])
    arrivals, latest = admit(desk, "prices", previous_close, np.array([0]), opening + delay)
    log, held = [Update(("t", 0), 0, 1, latest, {"prices": arrivals})], 0
    for beat_number in range(1, 240):
        wall = opening + delay + beat_number * 10_000
        tick = Ticks.of([("A", wall - delay, 100.0 if beat_number < 200 else 70.0, False)])
        arrivals, latest = admit(desk, "prices", tick, np.array([beat_number]), wall)
        log.append(Update(("t", 0), beat_number, beat_number + 1, latest, {"prices": arrivals}))
        if beat_number == 30:
            position = [Position("core", "A", wall, 10.0)]
            arrivals, latest = admit(desk, "positions", position, np.array([0]), wall)
            log.append(Update(("p", 0), 0, held := 1, latest, {"positions": arrivals}))
        log.append(Heartbeat(wall, {"t": [beat_number + 1], "p": [held]}))

    def alerts(entries):
        sequencer, engine = Sequencer(desk), Engine(desk)
        frames = (frame for entry in entries for frame in sequencer.apply(entry))
        return [alert for frame in frames for alert in engine.step(frame).alerts], engine.firing()

    live, [page] = alerts(log)
    assert live == [page]
    assert page.rule == "SharpFall"
    assert page.time - (opening + delay + 200 * 10_000) < 2 * MINUTE
    assert alerts(decode_entry(encode_entry(entry), "the log") for entry in log)[0] == live


def silences(ticks, position_at, delay, until):
    """When FeedSilent fires, in minutes. ``ticks`` has each one's arrival and its own minute."""
    desk, opening = desk_of(only=("rolling", "feeds")), parse_time("2024-03-05T15:00Z")[0]
    sequencer, engine, fired, ends = Sequencer(desk), Engine(desk), [], {"t": [0], "p": [0]}
    for wall in range(opening, opening + until * MINUTE, 10_000):
        minute, log = (wall - opening) / MINUTE, []
        sent = [
            ("t", "prices", Ticks.of([("A", opening + own * MINUTE - delay, 100.0, False)]))
            for arrival, own in ticks
            if arrival == minute
        ]
        sent += [("p", "positions", [Position("core", "A", wall, 1.0)])] * (minute == position_at)
        for topic, kind, events in sent:
            [offset] = ends[topic]
            arrivals, latest = admit(desk, kind, events, np.array([offset]), wall)
            log.append(Update((topic, 0), offset, offset + 1, latest, {kind: arrivals}))
            ends = ends | {topic: [offset + 1]}
        for entry in (*log, Heartbeat(wall, ends)):
            for frame in sequencer.apply(entry):
                fired += [minute for one in engine.step(frame).alerts if one.state == "firing"]
            stored, sequencer = sequencer.snapshot(), Sequencer(desk)
            sequencer.restore(stored)
    return fired


@pytest.mark.parametrize("delay", [10 * MINUTE, 5 * HOUR])
@pytest.mark.parametrize("position_at", [4.5, 10, 21])
def test_a_delayed_feed_is_silent_only_once_it_has_stopped(delay, position_at):
    [fired] = silences([(minute, minute) for minute in range(20)], position_at, delay, until=30)
    assert 19 + 5 <= fired <= 19 + 7


def test_a_backlog_that_ends_long_ago_is_not_taken_for_a_delayed_feed():
    backlog = [(minute // 10 / 2, minute) for minute in range(30)]
    [fired] = silences(backlog, position_at=2, delay=2 * HOUR, until=12)
    assert fired < 4


def test_a_workers_own_outage_is_not_taken_for_a_delay():
    clock = Sequencer(DESK).clock
    for wall, latest in [(0, 0), (1000, 1000), (HOUR, 2000), (HOUR + 1000, HOUR)]:
        clock.advance(("t", 0), latest + 1, latest)
        clock.beat(Heartbeat(wall, {"t": [latest + 1]}))
    assert clock.skipped_by(2 * HOUR) == 0
