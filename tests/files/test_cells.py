"""Dates and numbers: any common spelling is read rightly, and an ambiguous one is never guessed."""

from datetime import date, datetime, timedelta, timezone

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.files import lines
from tests.files.layouts import read, write

DATE_FORMS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m-%d-%y"),
    *("%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y-%m-%d 00:00:00"),
    *("%Y-%m-%dT00:00:00Z", "%Y-%m-%d 00:00:00+09:00", "%m/%d/%Y 12:00:00 AM"),
]
TIME_FORMS = [
    *("%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S.000%z", "%d.%m.%Y %H:%M:%S %z"),
    "%m/%d/%Y %I:%M:%S %p %z",
]


def times_read(times, **options):
    frame = pd.DataFrame({"time": times, "A": range(len(times))})
    return [time for _, time, _ in sorted(read(frame, **options), key=lambda row: row[2])]


@given(
    st.lists(st.dates(date(1950, 1, 1), date(2025, 12, 31)), max_size=8),
    st.sampled_from(DATE_FORMS),
)
def test_dates_in_any_form_come_back(days, form):
    days = [*days, date(2024, 3, 13)]
    assert times_read([day.strftime(form) for day in days]) == [day.isoformat() for day in days]


@given(
    st.lists(st.integers(0, 17 * 10**8), max_size=8),
    st.integers(-48, 56),
    st.sampled_from(TIME_FORMS),
)
def test_times_in_any_form_and_zone_come_back(seconds, quarter_hours, form):
    zone = timezone(timedelta(minutes=15 * quarter_hours))
    moments = [datetime.fromtimestamp(second, zone) for second in (*seconds, 1710929107)]
    expected = [f"{pd.Timestamp(one).tz_convert('UTC'):%Y-%m-%dT%H:%M:%S}.000Z" for one in moments]
    assert times_read([moment.strftime(form) for moment in moments]) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (1709303400123, "2024-03-01T14:30:00.123Z"),
        ("1709303400123", "2024-03-01T14:30:00.123Z"),
        (1709303400, "2024-03-01T14:30:00.000Z"),
        (1709303400123456789, "2024-03-01T14:30:00.123Z"),
        (202403011430, "2024-03-01T14:30:00.000Z"),
        (2024030114, "2024-03-01T14:00:00.000Z"),
        ("20240301143005", "2024-03-01T14:30:05.000Z"),
        (45352, "2024-03-01"),
        (45352.5, "2024-03-01T12:00:00.000Z"),
        (20240301, "2024-03-01"),
        (2024, "2024-12-31"),
        ("2024-02", "2024-02-29"),
        ("2024Q1", "2024-03-31"),
        ("Q1 2024", "2024-03-31"),
        ("2024M02", "2024-02-29"),
        (1871.01, "1871-01-31"),
        (1871.10, "1871-10-31"),
        ("20240301T143005+0100", "2024-03-01T13:30:05.000Z"),
        ("20240301 1430", "2024-03-01T14:30:00.000Z"),
    ],
)
def test_numbers_and_periods_as_times(written, expected):
    assert times_read([written]) == [expected]


@pytest.mark.parametrize("second", ["2024-03-11T09:30:00-04:00", "2024-03-11T13:30:00Z"])
def test_offsets_may_change_from_row_to_row(second):
    times = times_read(["2024-03-08T09:30:00-05:00", second])
    assert times == ["2024-03-08T14:30:00.000Z", "2024-03-11T13:30:00.000Z"]


@pytest.mark.parametrize("count", [1709303400.123, 1709303400123, 1709303400123456789])
def test_json_events_may_mix_epoch_counts_with_text(count):
    assert times_read([count, "2024-03-04"]) == ["2024-03-01T14:30:00.123Z", "2024-03-04"]


UNITS = st.sampled_from([1, 10**3, 10**6, 10**9])


def written(seconds):
    return [f"{pd.Timestamp(second, unit='s'):%Y-%m-%dT%H:%M:%S}.000Z" for second in seconds]


@given(st.lists(st.tuples(st.integers(32 * 10**7, 17 * 10**8), UNITS), max_size=8), UNITS)
def test_epoch_counts_may_change_their_unit_from_row_to_row(rows, unit):
    rows = [*rows, (1709303400, unit)]
    assert times_read([second * unit for second, unit in rows]) == written(s for s, _ in rows)


@given(st.permutations([0, 5, 20, 200, 1100, -3, -900, 2000, 19_000]), UNITS)
def test_a_history_through_1970_keeps_its_unit_in_any_order(days, unit):
    seconds = [day * 86_400 + 75_600 for day in days]
    assert times_read([second * unit for second in seconds]) == written(seconds)


@pytest.mark.parametrize("clock", ["093000", "93000", "0930", "930", "9:30 AM"])
def test_a_date_and_a_time_of_day_in_two_columns(tmp_path, clock):
    text = f"<TICKER>,<DATE>,<TIME>,<CLOSE>\nA,20240301,{clock},1.5\n"
    assert read(write(tmp_path, text)) == [("A", "2024-03-01T09:30:00.000Z", 1.5)]


def test_a_time_of_day_that_lost_its_leading_zeros(tmp_path):
    text = "date,time,A\n2024-03-01,0,1\n2024-03-01,1000,2\n2024-03-01,235900,3\n"
    assert [row[1][11:16] for row in read(write(tmp_path, text))] == ["00:00", "00:10", "23:59"]


def test_a_time_of_day_as_a_duration():
    frame = pd.DataFrame({"date": ["2024-03-01"], "time": pd.Timedelta("9h30min"), "A": 1.5})
    assert read(frame) == [("A", "2024-03-01T09:30:00.000Z", 1.5)]


def test_months_in_six_digits(tmp_path):
    assert read(write(tmp_path, "Date,A\n192607,1\n")) == [("A", "1926-07-31", 1)]


@pytest.mark.parametrize(
    "text",
    ["date,A\n240301,1", "date,A\n13032024,1", "Year,Month,Day,A\n2024,3,1,1", "date,A\n5000,1"],
)
def test_a_date_in_other_digits_is_no_moment_of_1970(tmp_path, text):
    with pytest.raises(InputError, match=r"line 2.*is not a date"):
        read(write(tmp_path, text))


def test_small_counts_that_fill_the_first_block_take_the_unit_of_later_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 64)
    seconds = range(10**6, 2 * 10**8, 3 * 10**6)
    path = write(tmp_path, "time,A\n" + "".join(f"{second},1\n" for second in seconds))
    assert [row[1] for row in read(path)] == written(seconds)


def test_an_offset_that_no_zone_has_is_refused():
    with pytest.raises(InputError, match="is not a date"):
        times_read(["2024-03-01 09:30+99"])


@pytest.mark.parametrize(
    ("period", "end"), [("2024-02", "2024-02-29"), ("2024-03-01 09:30", "2024-03-01T09:30:59.999Z")]
)
def test_a_pandas_period_counts_from_its_end(tmp_path, period, end):
    frame = pd.DataFrame({"A": 1.5}, pd.PeriodIndex([pd.Period(period)], name="date"))
    frame.to_parquet(tmp_path / "p.parquet")
    assert read(frame) == read(tmp_path / "p.parquet") == [("A", end, 1.5)]


def test_times_without_a_zone_take_the_one_given():
    times = ["2024-03-08 09:30", "2024-03-11 09:30", "2024-03-11T09:30Z"]
    hours = [time[11:13] for time in times_read(times, timezone="America/New_York")]
    assert hours == ["14", "13", "09"]
    with pytest.raises(InputError, match=r"row 1.*skipped or repeated"):
        times_read(["2024-11-03 01:30"], timezone="America/New_York")


def test_an_unsettled_date_order_gets_a_message_and_an_option(tmp_path):
    path = write(tmp_path, "date,A\n01/01/2024,1\n01/02/2024,2\n")
    with pytest.raises(InputError, match=r"line 3.*'01/02/2024'.*--date-order dmy"):
        read(path)
    assert read(path, date_order="dmy")[1][1] == "2024-02-01"
    assert read(path, date_order="mdy")[1][1] == "2024-01-02"


def test_a_file_with_both_date_orders_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 3.*'03/14/2024' is not a date"):
        read(write(tmp_path, "date,A\n13/03/2024,1\n03/14/2024,2\n"))


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [("date;A\n2024-03-01;1.234\n", 1.234, 1234), ('date,A\n2024-03-01,"1,234"\n', 1234, 1.234)],
)
def test_an_unsettled_decimal_mark_gets_a_message_and_an_option(tmp_path, text, point, comma):
    path = write(tmp_path, text)
    with pytest.raises(InputError, match=r"line 2, column 'A'.*--decimal point"):
        read(path)
    assert (read(path, decimal="point")[0][2], read(path, decimal="comma")[0][2]) == (point, comma)


@pytest.mark.parametrize(
    ("usual", "last", "first_read"),
    [
        ("01/02/2024;1.234", "13/02/2024;1,5", ("A", "2024-02-01", 1234)),
        ("01/02/2024;1.234", "02/13/2024;1.5", ("A", "2024-01-02", 1.234)),
        ("2024-03-01 00:00;1", "2024-03-01 09:30;1", ("A", "2024-03-01T00:00:00.000Z", 1)),
    ],
)
def test_the_last_line_settles_the_first(tmp_path, monkeypatch, usual, last, first_read):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 256)
    assert read(write(tmp_path, "date;A\n" + f"{usual}\n" * 100 + last))[0] == first_read


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
)
def test_numbers_in_any_locale_come_back(cents, marks):
    texts = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    frame = pd.DataFrame({"A": texts}, pd.date_range("2024-03-01", periods=len(cents)))
    assert [value for _, _, value in read(frame)] == [cent / 100 for cent in cents]


PIECES = [
    *(",", ";", "\t", "\n", "\r", '"', " ", ".", "-", "/", ":", "\x00", "é", "T", "Z", "+99"),
    *("date", "time", "symbol", "close", "2024-03-01", "1/2/03", "1.5", "1,5", "0", "9" * 30),
]


@given(st.lists(st.sampled_from(PIECES), max_size=25), st.booleans())
@example(["2024-03-01", " ", "0", ":", "0", "0", "+99", ",", "0"], True)
def test_any_text_is_read_or_refused_in_words(tmp_path_factory, pieces, headed):
    path = write(tmp_path_factory.getbasetemp(), "date,A\n" * headed + "".join(pieces))
    try:
        outcome = f"{path}: {len(read(path))} events"
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(str(path))
