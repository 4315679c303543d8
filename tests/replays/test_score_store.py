"""The rows of scores.csv, against a dictionary that applies the rule one score at a time."""

import csv
import io
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.desk import Desk
from foreshock.engine import Scores
from foreshock.feeds.status import CLOSED, LIVE, STALE, STATUS_NAMES, WARMING
from foreshock.replays import score_store as book_module
from foreshock.replays.long_form import LongForm
from foreshock.replays.score_store import ScoreStore
from foreshock.times import format_day

ROW = st.tuples(st.integers(0, 30), st.sampled_from([LIVE, CLOSED, WARMING, STALE]))
STEPS = st.lists(
    st.tuples(st.sampled_from("mn"), st.dictionaries(st.sampled_from("CBA"), ROW, min_size=1)),
    max_size=40,
)


def scores_of(monitor, time, rows):
    days, status = np.array(list(rows.values())).T
    values = np.where(status[:, None] == STALE, np.nan, [[time + 0.1, np.nan]])
    keys, status = np.array(list(rows), object), status.astype(np.int8)
    return Scores(monitor, time, ("x", "y"), keys, values, status, days, np.arange(len(rows)))


def lines_of(steps, grain=None):
    with closing(ScoreStore(Desk(), grain)) as book:
        for time, (monitor, rows) in enumerate(steps):
            book.add(scores_of(monitor, time, rows))
        text, form = io.BytesIO(), LongForm(book)
        for _, pages in book.batches():
            form.write(pages, text.write)
    return list(csv.reader(io.StringIO(text.getvalue().decode(), newline="")))


@given(STEPS, st.sampled_from([1, 2**16]))
def test_each_bar_keeps_its_last_row_that_is_not_stale(steps, batch_rows):
    kept = {}
    for time, (monitor, rows) in enumerate(steps):
        for key, (day, status) in rows.items():
            bar = (format_day(day), monitor, key)
            if status == STALE:
                kept.setdefault(bar, [["x", "", "stale"], ["y", "", "stale"]])
            elif status != CLOSED:
                kept[bar] = [["x", str(time + 0.1), STATUS_NAMES[status]], ["y", "", "warming"]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(book_module, "BATCH_ROWS", batch_rows)
        assert lines_of(steps) == [[*bar, *row] for bar in sorted(kept) for row in kept[bar]]


def test_every_step_is_kept_with_its_time_and_status():
    lines = lines_of([("m", {"A": (0, status)}) for status in (LIVE, CLOSED, STALE)], grain=1)
    assert [line for line in lines if line[3] == "x"] == [
        ["1970-01-01T00:00:00.000Z", "m", "A", "x", "0.1", "live"],
        ["1970-01-01T00:00:00.001Z", "m", "A", "x", "1.1", "closed"],
        ["1970-01-01T00:00:00.002Z", "m", "A", "x", "", "stale"],
    ]


def test_keys_stay_text():
    keys = ["=cmd()", "^GSPC", 'a,"b"\n', "é"]
    lines = lines_of([("m", dict.fromkeys(keys, (0, LIVE)))])
    assert [line[2] for line in lines[::2]] == ["'=cmd()", *keys[1:]]
