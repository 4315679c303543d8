import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foreshock.desk import parse_desk
from foreshock.engine.conflation import conflate, kept_rows
from foreshock.engine.framing import frames, place, stream_frames
from foreshock.feeds.events import Claim, Events, Ticks
from foreshock.times import format_time, parse_time
from tests.desks import ticks

VALUES = st.integers(1, 9).map(float)
DESK = parse_desk('step = "100ms"')
ROWS = st.lists(
    st.tuples(
        st.sampled_from("ABC"), st.integers(-12, 20).map(lambda n: 17 * n), VALUES, st.just(False)
    ),
    max_size=40,
)


def rows_of(some):
    keys = [some.keys[code] for code in some.codes]
    return sorted(zip(keys, some.times.tolist(), some.values.tolist(), strict=True))


def contents(some_frames):
    return [(frame.time, rows_of(frame.events.ticks["prices"])) for frame in some_frames]


@given(ROWS)
def test_conflation_keeps_the_last_two_lowest_two_and_highest_two_of_each_key_and_slot(rows):
    distinct = list({(key, time): (key, time, *rest) for key, time, *rest in rows}.values())
    slots = {}
    for key, time, value, _ in distinct:
        slots.setdefault((key, time // 100), []).append((key, time, value))
    orders = (lambda t: t[1], lambda t: (-t[2], t[1]), lambda t: (t[2], t[1]))
    expected = {t for some in slots.values() for by in orders for t in sorted(some, key=by)[-2:]}
    assert rows_of(conflate(Ticks.of(distinct), 100)) == sorted(expected)


def test_a_tick_that_was_corrected_within_its_slot_is_gone():
    rows = [("A", 1, 5.0, False), ("A", 2, 1.0, False), ("A", 2, 5.5, False)]
    assert rows_of(conflate(Ticks.of(rows), 100)) == [("A", 1, 5.0), ("A", 2, 5.5)]


@given(ROWS, st.integers(0, 40))
def test_conflating_batches_first_changes_nothing(rows, cut):
    parts = [Ticks.of(part) for part in (rows[:cut], rows[cut:])]
    batches = [part[np.sort(kept_rows(part, 100, np.zeros(len(part), int)))] for part in parts]
    assert rows_of(conflate(Ticks.join(batches), 100)) == rows_of(conflate(Ticks.of(rows), 100))


@given(ROWS, st.integers(1, 7))
def test_frames_do_not_depend_on_where_chunks_end(rows, size):
    rows.sort(key=lambda row: row[1])
    chunks = [Events({"prices": Ticks.of(rows[at : at + size])}) for at in range(0, 40, size)]
    whole = frames(Events({"prices": Ticks.of(rows)}), DESK)
    assert contents(stream_frames(chunks, DESK)) == contents(whole)


def test_late_events_join_the_next_step_with_their_own_times():
    claim = Claim("c", "motor", 50, 1.0)
    events = Events({"prices": ticks([("A", 10, 1)])}, {"claims": [claim]})
    earlier = Events({"prices": ticks([("A", 250, 1), ("A", 350, 1)])})
    _, frame = stream_frames([earlier, events], DESK)
    assert contents([frame]) == [(399, [("A", 10, 1), ("A", 350, 1)])]
    assert frame.events.records == {"claims": [claim]}


def test_a_close_that_arrives_on_its_own_day_counts_from_its_arrival():
    events = Events({"prices": ticks([("A", "2024-03-01", 1), ("A", "2024-03-04", 1)])})
    placed = place(events, parse_desk(""), arrival=parse_time("2024-03-04T17:00Z")[0])
    assert [format_time(time) for time in placed.ticks["prices"].times] == [
        "2024-03-01T23:59:59.999Z",
        "2024-03-04T17:00:00.000Z",
    ]
