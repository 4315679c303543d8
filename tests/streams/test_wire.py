import json
from itertools import batched

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.feeds.events import KINDS, Claim, Indicator
from foreshock.streams.wire import MAX_MESSAGE_BYTES, Decoder, Messages
from foreshock.times import DAY, HOUR, parse_time

NOW = parse_time("2024-03-01T12:00:00Z")[0]


def price(symbol="A", time="2024-03-01T10:00:00Z", value=1.5):
    return {"symbol": symbol, "time": time, "price": value}


def decode(*messages, kind="prices", renamed=None):
    values = [m if m is None or isinstance(m, bytes) else json.dumps(m).encode() for m in messages]
    return Decoder(kind, renamed or {}).decode(Messages.of(values), NOW)


def rows(decoded):
    ticks = decoded.events
    keys = [ticks.keys[code] for code in ticks.codes]
    return list(zip(keys, ticks.times, ticks.values, ticks.dated, decoded.offsets, strict=True))


def test_objects_arrays_and_every_form_of_time():
    decoded = decode(
        price("A", "1970-01-01T01:00:01+01:00"),
        [price("B", 2000, -3), price("A", "1970-01-01", 0)],
        price("C", "1970-01-01 00:00:03") | {"venue": "X"},
        [],
        None,
    )
    assert rows(decoded) == [
        ("A", 1000, 1.5, False, 0),
        ("B", 2000, -3, False, 1),
        ("A", 86_399_999, 0, True, 1),
        ("C", 3000, 1.5, False, 2),
    ]
    assert decoded.rejections == []


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (price(value="high"), "Expected `float`, got `str` - at `$.price`"),
        (price(value=None), "got `null`"),
        (price(value=1e200), "<= 1e+100"),
        (price(symbol=""), "length >= 1"),
        (price(symbol="x" * 129), "length <= 128"),
        (price(time="01/03/2024"), "not ISO 8601"),
        (price(time=17092872000000), "outside the years"),
        (price(time=1709297200), "in the future"),
        (price(time="2024-03-01T12:00:00.001Z"), "in the future"),
        (price(time="2024-03-03"), "in the future"),
        ({"symbol": "A", "price": 1}, "missing required field `time`"),
    ],
)
def test_a_bad_event_is_set_aside_and_its_neighbours_are_kept(bad, reason):
    decoded = decode(price("A"), [price("B"), bad, price("C")], bad, price("D"))
    assert [(row[0], row[-1]) for row in rows(decoded)] == [("A", 0), ("B", 1), ("C", 1), ("D", 3)]
    assert [(each.offset, each.index) for each in decoded.rejections] == [(1, 1), (2, None)]
    for rejection in decoded.rejections:
        assert reason in rejection.reason
        assert json.loads(rejection.payload) == bad


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"", "not a JSON object or array"),
        (b"\x00\x00\x00\x00\x07\x08AAPL", "not a JSON object or array"),
        (b'{"symbol": "A"', "truncated"),
        (b'{"symbol": "\xff", "time": 0, "price": 1}', "UTF-8"),
        (b'{"symbol": "A", "time": 0, "price": NaN}', "malformed"),
        (b"[" * MAX_MESSAGE_BYTES, "nested too deeply"),
        (b"[" + b"1," * 50_000 + b"1]", "longer than the limit"),
        (json.dumps(price() | {"pad": "x" * MAX_MESSAGE_BYTES}).encode(), "limit of 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_message_is_one_rejection(message, reason):
    decoded = decode(price("A"), message, price("B"))
    assert [row[0] for row in rows(decoded)] == ["A", "B"]
    (rejection,) = decoded.rejections
    assert reason in rejection.reason


@pytest.mark.parametrize(
    "stamp",
    [
        *(1709287200, 1709287200.0, 1709287200000, 1709287200000000, 1709287200000000999),
        *("1709287200", "1709287200.000", "1709287200000", "1709287200000000000", "202403011000"),
    ],
)
def test_an_epoch_count_in_any_unit_is_the_same_moment(stamp):
    for messages in ([price(time=stamp)], [price(time=stamp), price(time=1709287200000), price()]):
        assert {row[1] for row in rows(decode(*messages))} == {NOW - 2 * HOUR}
        assert decode(*messages).rejections == []


def test_a_date_written_as_a_number_is_that_date():
    assert rows(decode(price(time=20240229))) == rows(decode(price(time="2024-02-29")))


@pytest.mark.parametrize("together", [1, 7, 10_000])
@pytest.mark.parametrize(
    ("per_second", "first_day"), [(1000, -400), (1000, 0), (1, -2000), (10**9, -2000)]
)
def test_a_history_keeps_its_unit_through_1970(per_second, first_day, together):
    days = range(first_day, 1500)
    sent = [json.dumps(price(time=day * 86_400 * per_second)).encode() for day in days]
    sent.append(json.dumps(price(time=NOW // 1000)).encode())
    decoder = Decoder("prices", {})
    parts = [
        decoder.decode(Messages.of(some), NOW) for some in batched(sent, together, strict=False)
    ]
    assert [time for part in parts for time in part.events.times] == [*(d * DAY for d in days), NOW]


def test_a_time_of_zero_says_nothing_of_the_unit():
    assert rows(decode(price(time=0), price(time=1600000000)))[1][1] == 1600000000000


def test_todays_date_is_not_in_the_future():
    assert decode(price(time="2024-03-01")).rejections == []


@pytest.mark.parametrize("frame", [b"\x00\x00\x00\x00\x2a", b"\x01" + bytes(range(16)), b" \n"])
def test_schema_registry_frames_are_skipped(frame):
    array = json.dumps([price("B"), price(value="bad")]).encode()
    decoded = decode(frame + json.dumps(price()).encode(), frame + array)
    assert [row[0] for row in rows(decoded)] == ["A", "B"]


def test_fields_can_be_renamed():
    decoded = decode({"ric": "A", "time": 5, "px": 2}, renamed={"symbol": "ric", "price": "px"})
    assert rows(decoded) == [("A", 5, 2, False, 0)]


def test_records_keep_their_fields_and_defaults():
    claim = {"id": "c", "book": "motor", "time": 7, "amount": 3}
    events = decode([claim, claim | {"attributes": {"age": 31}}], kind="claims").events
    assert events == [Claim("c", "motor", 7, 3.0), Claim("c", "motor", 7, 3.0, {"age": 31.0})]
    figure = {"entity": "GBR", "series": "s", "period": "1969", "time": "1970-01-01", "value": 1}
    assert decode(figure, kind="indicators").events == [
        Indicator("GBR", "s", "1969", 86_399_999, 1)
    ]


def test_a_command_too_deep_to_store_is_refused():
    arguments = json.loads('{"a":' * 40 + "1" + "}" * 40)
    decoded = decode(
        {"monitor": "m", "action": "a", "time": 0, "arguments": arguments}, kind="commands"
    )
    assert decoded.events == []
    assert "nest deeper" in decoded.rejections[0].reason


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
times = scalars | st.datetimes().map(str) | st.dates().map(str)
near_prices = st.fixed_dictionaries(
    {"symbol": scalars | st.just("A"), "time": times, "price": scalars}
)
finite = st.recursive(near_prices | scalars, st.lists, max_leaves=5).filter(
    lambda value: not any(word in json.dumps(value) for word in ("NaN", "Infinity"))
)


@given(st.lists(st.lists(finite, max_size=6), max_size=4))
def test_every_element_is_either_kept_or_set_aside(arrays):
    decoded = decode(*arrays)
    assert len(decoded.events) + len(decoded.rejections) == sum(map(len, arrays))


@given(st.sampled_from(KINDS), st.lists(st.binary(max_size=40), max_size=5))
def test_no_bytes_make_the_decoder_raise(kind, messages):
    decoded = decode(*messages, kind=kind)
    assert len(decoded.events) == 0
