import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.files import ReadOptions, Timeline, external_sort, formats, lines, ticks, timeline
from foreshock.times import format_time
from tests.files.layouts import read, rows_of, write

START = 1709303400000
FILES = st.lists(
    st.lists(st.tuples(st.sampled_from("ABC"), st.integers(0, 20)), min_size=1, max_size=40),
    min_size=1,
    max_size=3,
)


@given(FILES, st.sampled_from([None, False, True]))
def test_files_merge_as_a_stable_sort_would(tmp_path_factory, files, newest_first):
    paths, expected = [], []
    for number, drawn in enumerate(files):
        if newest_first is not None:
            drawn = sorted(drawn, key=lambda row: row[1], reverse=newest_first)
        rows = [(key, format_time(START + n), 100 * number + i) for i, (key, n) in enumerate(drawn)]
        text = "symbol,time,price\n" + "".join("{},{},{}\n".format(*row) for row in rows)
        paths.append(write(tmp_path_factory.getbasetemp(), text, f"{number}.csv"))
        times = [time for _, time, _ in rows]
        expected += rows[::-1] if times == sorted(times, reverse=True) != sorted(times) else rows
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", 400)
        patch.setattr(external_sort, "BLOCK_ROWS", 3)
        patch.setattr(timeline, "CHUNK_ROWS", 5)
        with Timeline(("prices", path) for path in paths) as merged:
            chunks = [rows_of(events) for events in merged]
            assert len(merged) == len(expected)
    assert [row for chunk in chunks for row in chunk] == sorted(expected, key=lambda row: row[1])
    assert all(chunks[n][-1][1] < chunks[n + 1][0][1] for n in range(len(chunks) - 1))


def test_kinds_travel_together(tmp_path, monkeypatch):
    monkeypatch.setattr(external_sort, "BLOCK_ROWS", 2)
    monkeypatch.setattr(timeline, "CHUNK_ROWS", 4)
    table = pd.DataFrame({"date": pd.date_range("2024-03-01", periods=20), "amount": 1.5})
    with Timeline([("claims", table[::-1]), ("rates", table)]) as merged:
        chunks = list(merged)
    assert len(chunks) > 2
    for events in chunks:
        claims = events.records["claims"]
        assert [claim.time for claim in claims] == events.ticks["rates"].times.tolist()


def test_memory_does_not_grow_with_a_file_sorted_by_key(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_CELLS", 2**16)
    monkeypatch.setattr(external_sort, "BLOCK_ROWS", 2**8)
    monkeypatch.setattr(timeline, "CHUNK_ROWS", 2**13)
    monkeypatch.setattr(external_sort, "_SPOOL_MEMORY_BYTES", 1)
    rows = np.arange(500_000)
    table = {"symbol": rows // 50_000, "time": START + rows % 50_000, "price": 1.0}
    pd.DataFrame(table).to_parquet(tmp_path / "p.parquet")
    tracemalloc.start()
    with Timeline([("prices", tmp_path / "p.parquet")]) as merged:
        count, peak = sum(map(len, merged)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == len(rows)
    assert peak < 10 * len(rows)  # Held whole, a tick takes 25 bytes.


def test_an_error_far_down_names_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    text = "Title\r\ndate,A,note\r\n" + '2024-03-01,1,"a\r\nb"\r\n\r\n' * 50 + "2024-03-01,x,\r\n"
    with pytest.raises(InputError, match="line 153, column 'A'"):
        read(write(tmp_path, text))


def test_a_slip_into_the_future_is_named_and_a_scenario_there_is_not(tmp_path):
    with pytest.raises(InputError, match=r"line 3.*2124-03-04 is in the future"):
        read(write(tmp_path, "date,A\n2024-03-01,1\n2124-03-04,2\n2024-03-05,3\n"))
    assert len(read(pd.Series(1.0, pd.date_range("2024", "2124", freq="ME")))) == 1200


def test_two_files_of_one_name_are_not_blended(tmp_path):
    sources = []
    for share in "AB":
        (tmp_path / share).mkdir()
        text = "date,close\n2024-03-01,1\n2024-03-04,2\n"
        sources.append(("prices", write(tmp_path / share, text, "daily.csv")))
    with pytest.raises(InputError, match="would both be the series 'daily'"):
        Timeline(sources)


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"price": "Clse"}, "no file has a column 'Clse'"), ({"prize": "Close"}, "not one of")],
)
def test_a_slip_in_a_column_option_is_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, "Date,Close\n2024-03-01,1\n"), columns=columns)


@pytest.mark.parametrize("option", [{"date_order": "ymd"}, {"decimal": "x"}, {"timezone": "Mars"}])
def test_bad_options_are_refused(option):
    with pytest.raises(InputError, match=next(iter(option.values()))):
        ReadOptions(**option)


def test_limits_on_size_line_and_keys(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="line 2: longer than the limit of 4 MiB"):
        read(write(tmp_path, gzip.compress(b"date,A\n" + b"1" * 2**24, 1), "p.csv.gz"))
    with (tmp_path / "sparse.xlsx").open("wb") as file:
        file.truncate(65 * 2**30)
    with pytest.raises(InputError, match="larger than the limit of 64 GiB"):
        read(tmp_path / "sparse.xlsx")
    monkeypatch.setattr(ticks, "MAX_KEYS", 2)
    with pytest.raises(InputError, match="more than the limit of 2 keys"):
        read(pd.DataFrame({"symbol": list("ABC"), "time": "2024-03-01", "price": 1.0}))
    monkeypatch.setattr(lines, "MAX_STREAMED_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(write(tmp_path, gzip.compress(b"date,A\n" + b"2024-03-01,1\n" * 100), "p.csv.gz"))
