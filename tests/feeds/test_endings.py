"""Which silent keys retire by themselves, and which of them page."""

from collections import Counter

import numpy as np
import pytest

from foreshock.archive import pack
from foreshock.engine import Engine
from foreshock.engine.framing import stream_frames
from foreshock.feeds.events import Command, Events, Frame, Position, Ticks
from foreshock.times import DAY, HOUR, MINUTE, parse_time
from tests.desks import desk_of

MONDAY = parse_time("2024-05-06T00:00Z")[0]
OPEN = 13 * HOUR + 30 * MINUTE
WEEKDAYS = [day for day in range(120) if day % 7 < 5]


def session(keys, day, hours=6.5, gap=30 * MINUTE):
    times = MONDAY + day * DAY + OPEN + np.arange(0, hours * HOUR + 1, gap, dtype=np.int64)
    return [(key, int(time), 100.0, False) for time in times for key in keys]


def daily(keys, days):
    return [(key, MONDAY + (day + 1) * DAY - 1, 100.0, True) for day in days for key in keys]


def named(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def replay(rows, text="", only=("feeds", "portfolio"), span=DAY, **records):
    engine = Engine(desk_of(text, only))
    frames = stream_frames([Events({"prices": Ticks.of(rows)}, records)], engine.desk, span)
    return engine, [outcome for frame in frames for outcome in engine.run(frame)]


def pages(outcomes):
    return [alert for outcome in outcomes for alert in outcome.alerts if alert.is_page]


def retired(outcomes):
    return {key: (one.time - MONDAY) // DAY for one in outcomes for key in one.retired}


@pytest.mark.parametrize(("hours", "steady"), [(6.5, []), (6.5, ["SPY"]), (2.5, ["SPY"])])
def test_endless_churn_neither_pages_nor_grows(hours, steady):
    engine, sizes, outcomes = Engine(desk_of("max_keys = 150")), [], []
    for day in WEEKDAYS[:30]:
        rows = session(named(f"{day}-", 30), day, hours) + session(steady, day)
        for frame in stream_frames([Events({"prices": Ticks.of(rows)})], engine.desk, DAY):
            outcomes.append(engine.step(frame))
        if day % 7 == 4:
            sizes.append(len(pack(engine.snapshot(), kind="test", version=1)))
    # Keys that stop in trading hours page until the first of their kind have retired.
    late = [alert for alert in pages(outcomes) if alert.time > MONDAY + 3 * DAY * (hours < 6)]
    assert not late
    assert max(Counter(alert.time // DAY for alert in pages(outcomes)).values(), default=0) <= 1
    assert len(retired(outcomes)) >= 27 * 30
    assert not engine.view.prices.refused
    assert len(engine.firing()) <= 90
    assert sizes[-1] < 1.1 * sizes[1]


def test_symbols_with_one_value_make_room_but_a_yearly_series_stays():
    rows = [row for day in WEEKDAYS[:30] for row in daily(named(f"{day}-", 10), [day])]
    engine, outcomes = replay(rows, "max_keys = 100")
    assert not pages(outcomes)
    assert len(engine.view.prices) < 100
    assert not retired(replay(daily(["YEARLY"], [0]) + daily(["SPY"], WEEKDAYS))[1])


def test_a_delisted_share_retires_unless_the_desk_needs_it():
    ending = {"GONE": 30, "HELD": 31, "NAMED": 32, "LIMITED": 35, "SP500": 36}
    rows = daily(named("S", 20), WEEKDAYS)
    rows += [row for key, days in ending.items() for row in daily([key], WEEKDAYS[:days])]
    text = """
    [prices.NAMED]
    max_jump = 0.5
    [prices."*"]
    max_jump = 0.6
    [rules.Limit]
    monitor = "rolling"
    metric = "drawdown"
    keys = ["LIMITED"]
    above = 0.5
    """
    engine, outcomes = replay(rows, text, None, positions=[Position("core", "HELD", MONDAY, 1)])
    assert retired(outcomes) == {"GONE": WEEKDAYS[29] + 31}
    silent = {
        alert.key for alert in engine.firing() if alert.rule == "FeedSilent" and alert.is_page
    }
    assert silent == {f"prices/{key}" for key in ending if key != "GONE"}


@pytest.mark.parametrize("others", [[], ["SPY"]])
def test_a_dead_vendor_is_one_page_and_never_retires_by_itself(others):
    vendor = named("V", 500)
    rows = [row for day in WEEKDAYS[:2] for row in session(vendor, day, gap=HOUR // 4)]
    rows += session(vendor, 2, hours=2.25, gap=HOUR // 4)
    rows += [row for day in WEEKDAYS[:40] for row in session(others, day, gap=HOUR // 4)]
    engine, outcomes = replay(rows, positions=[Position("core", "V77", MONDAY, 1)])
    outcomes.append(engine.step(Frame(MONDAY + 900 * DAY - 1)))
    page, *later = (alert for alert in pages(outcomes) if alert.rule == "FeedSilent")
    assert [alert.key for alert in later] == [f"prices/{key}" for key in others]
    assert page.time < MONDAY + 2 * DAY + OPEN + 3 * HOUR
    assert f"500 of the {500 + len(others)} prices: V77, V0, V1 and 497 more" in page.summary
    assert not retired(outcomes)

    command = Command("*", "retire", 0, {"keys": ["V*"]})
    outcome = engine.step(Frame(engine.time + DAY, Events(records={"commands": [command]})))
    assert len(outcome.retired) == 499
    assert {"prices", "prices/V77"} <= {alert.key for alert in engine.firing()}


def test_the_page_names_the_keys_that_will_turn_stale_later():
    gaps = {"FAST": MINUTE, "SLOW": 5 * MINUTE}
    rows = [row for key, gap in gaps.items() for row in session(named(key, 3), 0, 2.25, gap)]
    [page] = pages(replay(rows + session(["SPY"], 0, 4, MINUTE))[1])
    assert page.time < MONDAY + OPEN + 2.25 * HOUR + 7 * MINUTE
    assert "6 of the 7 prices" in page.summary
    assert "SLOW2" in page.notes[0]


def test_a_second_outage_pages_again_and_the_page_ends_with_the_last_key():
    hours = {"A": 1.25, "B": 4.25, "C": 6.5}
    rows = [
        row
        for day in WEEKDAYS[:4]
        for vendor, last in hours.items()
        for row in session(named(vendor, 6), day, last if day == 2 else 6.5, 5 * MINUTE)
    ]
    engine, outcomes = replay(rows)
    assert [(alert.key, alert.stage) for alert in pages(outcomes)] == [("prices", 1), ("prices", 2)]
    assert "B0, B1, B2" in pages(outcomes)[1].summary
    assert not engine.firing()


def test_a_stream_of_short_lived_keys_still_pages_when_it_dies():
    rows = [row for day in WEEKDAYS[:8] for row in session(named(f"{day}-", 10), day)]
    engine, outcomes = replay(rows)
    assert not pages(outcomes)
    assert [alert.key for alert in pages([engine.step(Frame(engine.time + 3 * DAY))])] == ["prices"]


def test_a_live_desk_retires_when_a_replay_does():
    rows = [row for day in WEEKDAYS[:6] for row in session(["SPY", *named(f"{day}-", 6)], day)]
    engine, live = Engine(desk_of(only=["feeds"])), []
    for frame in stream_frames([Events({"prices": Ticks.of(rows)})], engine.desk):
        idle = range(max(engine.time, MONDAY - 1) + 7 * MINUTE, frame.time - MINUTE, 7 * MINUTE)
        live += [engine.step(one) for one in [*map(Frame, idle), frame]]
    replayed = replay(rows, only=["feeds"])[1]
    assert retired(live)
    assert [a for one in live for a in one.alerts] == [a for one in replayed for a in one.alerts]
