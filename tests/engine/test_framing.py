from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.desk import parse_desk
from foreshock.engine.conflation import conflate, kept_rows
from foreshock.engine.framing import frames, place, stream_frames
from foreshock.feeds.events import Claim, Events, Ticks
from foreshock.times import DAY, format_time, parse_time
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


@given(st.data(), ROWS, st.integers(0, 40))
def test_nor_does_it_for_bars_and_the_lowest_low_is_kept(data, rows, cut):
    rows = list({row[:2]: row for row in rows}.values())
    parts = [Ticks.of(rows[:cut]), Ticks.of(rows[cut:])]
    wicks = data.draw(st.lists(VALUES | st.just(np.nan), min_size=40, max_size=40))
    ranges = parts[1].values[:, None] + np.outer(wicks[: len(parts[1])], [1, -2])
    parts[1] = replace(parts[1], ranges=ranges)
    batches = [part[np.sort(kept_rows(part, 100, np.zeros(len(part), int)))] for part in parts]
    whole = conflate(Ticks.join(parts), 100)
    assert rows_of(conflate(Ticks.join(batches), 100)) == rows_of(whole)
    lowest = np.fmin.reduce([*whole.values, *whole.ranges[:, 1], np.inf])
    assert lowest <= np.fmin.reduce([*ranges[:, 1], np.inf])


@pytest.mark.parametrize(("has_close", "hours_held"), [(False, 0), (True, 2)])
def test_with_a_calendar_only_what_follows_a_close_that_may_yet_come_is_held(has_close, hours_held):
    desk = parse_desk('[prices.A]\ncalendar = "XNYS"')
    hours = [ticks([("B", f"2024-03-01T{hour:02}:30Z", hour)]) for hour in range(24)]
    parts = hours + [ticks([("A", "2024-03-01", 1)])] * has_close
    dated_days = {parts[0].times[0] // DAY} if has_close else set()
    given_out, held = [], []

    def chunks():
        for count, part in enumerate(parts):
            held.append(count - 1 - len(given_out))
            yield Events({"prices": part})

    for frame in stream_frames(chunks(), desk, dated_days=dated_days):
        given_out.append(frame)
    assert max(held) == hours_held
    whole = place(Events({"prices": Ticks.join(parts)}), desk)
    assert contents(given_out) == contents(frames(whole, desk))
