from operator import mul

from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.streams.timestamps import UNREADABLE, read_times
from foreshock.times import Epochs, parse_time

written = st.tuples(
    st.sampled_from(
        ["2024-03-01T14:30:", "1969-12-31 23:59:", "2024-02-30T14:30:", "2024W10T10+01:00:"]
    ),
    st.sampled_from(["00", "07", "59", "60", "5", "x1", "é1"]),
    st.sampled_from(["", ".", ".5", ".25", ".125", ",125", ".999", ".123999", ".1234567891"]),
    st.sampled_from(["Z", "Z", "", "+01:00", "+02:00", "-05:30", "z"]),
).map("".join)
numbers = st.integers(-70_000, 70_000) | st.integers() | st.sampled_from([2**63, -(2**63)])
recent_counts = st.builds(mul, st.integers(4 * 10**8, 2 * 10**9), st.sampled_from([1, 1000, 10**9]))
others = st.text(max_size=25) | st.dates().map(str) | st.floats(allow_nan=False)


def one_at_a_time(stamp, epochs):
    try:
        return parse_time(stamp, epochs)
    except InputError:
        return None


@settings(max_examples=300)
@given(
    st.lists(written, max_size=60).map(sorted)
    | st.lists(numbers, unique=True)
    | st.lists(recent_counts)
    | st.lists(st.floats(4e8, 2e9) | st.floats(1e12, 2e12))
    | st.lists(written | numbers | others, unique=True)
)
def test_many_times_read_as_each_would_alone(stamps):
    times, dated = read_times(stamps)
    found = [None if t > UNREADABLE * 0.9 else (t, d) for t, d in zip(times, dated, strict=True)]
    epochs = Epochs()
    assert found == [one_at_a_time(stamp, epochs) for stamp in stamps]
