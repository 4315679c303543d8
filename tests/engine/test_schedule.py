"""Rules meet the same values at the same moments, however a desk is driven."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock import archive
from foreshock.engine import Engine
from foreshock.engine.framing import stream_frames
from foreshock.feeds.events import Events, Frame, Position, Ticks
from foreshock.feeds.status import LIVE
from foreshock.times import DAY, HOUR, MINUTE, SECOND, parse_time
from tests.desks import desk_of

MONDAY = parse_time("2024-03-04T00:00Z")[0]
DESK = desk_of()


def simulated(seed, days=4):
    """A price on every minute of a day, one in trading hours with gaps, and a rate. Some slide."""
    random = np.random.default_rng(seed)
    clock = MONDAY + np.arange(days * 1440) * MINUTE
    hours = (clock % DAY >= 14 * HOUR) & (clock % DAY < 21 * HOUR)
    kept = {
        "A": np.full(len(clock), True),
        "B": hours & (random.random(len(clock)) < 0.7) & (clock < random.choice(clock) + DAY),
        "R": random.random(len(clock)) < 0.4,
    }
    rows = {}
    for key, some in kept.items():
        moves = random.normal(0, 0.0007, len(clock))
        for start in random.integers(0, len(clock), 3):
            moves[start : start + 200] -= 0.0008
        moves[random.integers(0, len(clock), 2)] = random.choice([-0.2, 0.2])
        times, prices = clock + random.integers(0, MINUTE, len(clock)), 4 * np.exp(moves.cumsum())
        rows[key] = [(key, *pair, False) for pair in zip(times[some], prices[some], strict=True)]
    prices = sorted(rows["A"] + rows["B"], key=lambda row: row[1])
    return Events({"prices": Ticks.of(prices), "rates": Ticks.of(rows["R"])})


def replayed(events, desk=DESK):
    engine = Engine(desk, shown_every=DAY)
    return engine, [
        one for frame in stream_frames([events], desk, DAY) for one in engine.run(frame)
    ]


def as_if_live(events, random):
    """Every step is a frame and is shown, empty steps are run, and the desk restarts."""
    engine, outcomes = Engine(DESK), []
    for frame in stream_frames([events], DESK):
        idle = engine.time + MINUTE
        if MONDAY < idle < frame.time:
            outcomes += engine.run(Frame(idle))
        if random.random() < 0.002:
            stored = archive.pack(engine.snapshot(), kind="test", version=1)
            engine = Engine(DESK)
            engine.restore(archive.unpack(stored, kind="test", version=1, source="test"))
        outcomes += engine.run(frame)
    return outcomes


def alerts_of(outcomes):
    return [alert.to_json() for outcome in outcomes for alert in outcome.alerts]


def closes_of(outcomes):
    return {
        (scores.monitor, key, day): values.tobytes()
        for outcome in outcomes
        for scores in outcome.scores
        for key, day, values, status in zip(
            scores.keys, scores.days, scores.values, scores.status, strict=True
        )
        if status == LIVE and scores.monitor in ("rolling", "rates")
    }


@settings(max_examples=5)
@given(st.integers(0, 2**32), st.randoms(use_true_random=True))
def test_a_replay_that_skips_quiet_steps_gives_a_live_desks_alerts_and_closes(seed, random):
    events = simulated(seed)
    engine, replay = replayed(events)
    live = as_if_live(events, random)
    assert alerts_of(live) == alerts_of(replay) != []
    assert closes_of(live) == closes_of([*replay, *engine.finish()])
    assert len(replay) < len(live) / 2


def creeping(minutes, records=None):
    """A close of 100, and from 09:00 a fall from 90.1 by a hundredth of a point a minute."""
    rows = [
        ("A", MONDAY - 3 * DAY + HOUR, 100.0, True),
        ("A", MONDAY + 9 * HOUR - MINUTE, 90.2, False),
    ]
    rows += [("A", MONDAY + 9 * HOUR + n * MINUTE, 90.105 - n / 100, False) for n in range(minutes)]
    return Events({"prices": Ticks.of(rows)}, records or {})


def minute_of_sharp_fall(events, text=""):
    engine, outcomes = replayed(events, desk_of(text, only=("rolling", "portfolio")))
    alerts = [alert for outcome in [*outcomes, *engine.finish()] for alert in outcome.alerts]
    [fall] = [alert for alert in alerts if alert.rule == "SharpFall"]
    return (fall.time - MONDAY - 9 * HOUR) // MINUTE


@pytest.mark.parametrize(("minutes", "expected"), [(90, 59), (15, 20)])
def test_a_default_rule_waits_for_the_even_hour_or_a_pause_in_the_feed(minutes, expected):
    assert minute_of_sharp_fall(creeping(minutes)) == expected


def test_a_rule_of_the_desk_file_is_judged_at_every_step():
    assert minute_of_sharp_fall(creeping(60), "[rules.SharpFall]\nbelow = -0.1") == 11


def test_so_is_every_rule_of_a_desk_that_has_a_portfolio():
    held = {"positions": [Position("core", "A", MONDAY - SECOND, 1.0)]}
    assert minute_of_sharp_fall(creeping(60, held)) == 11


def test_it_waits_no_longer_when_that_hour_comes_inside_a_step():
    """Steps of 64 seconds, with ticks in every other one, and in the one that holds 10:00."""
    turn, step = MONDAY + 10 * HOUR, 64 * SECOND
    times = range(turn - 27 * 2 * step, turn + 40 * MINUTE, 2 * step)
    rows = [("A", MONDAY - 3 * DAY + HOUR, 100.0, True)]
    rows += [("A", time, 90.03 - n / 500, False) for n, time in enumerate(times)]
    assert minute_of_sharp_fall(Events({"prices": Ticks.of(rows)}), 'step = "64s"') == 60


def test_a_hold_that_is_shortened_across_a_restart_does_not_fire_in_the_past():
    before, _ = replayed(creeping(20), desk_of('[rules.SharpFall]\nhold = "1h"', ("rolling",)))
    before.step(Frame(before.time + MINUTE, known={}))
    stopped = before.time
    after = Engine(desk_of('[rules.SharpFall]\nhold = "510s"', ("rolling",)))
    after.restore(before.snapshot())
    [alert] = after.step(Frame(stopped + MINUTE, known={})).alerts
    assert alert.time > stopped


def test_a_market_that_reopens_pages_no_live_desk_before_it_ticks():
    """It fell on Friday, and on a little: enough for a second page on another day."""
    friday = MONDAY + 32 * DAY + 19 * HOUR
    rows = [("A", MONDAY + n * DAY - 1, 100.0 + n % 2, True) for n in range(1, 33)]
    prices = [100.0] * 20 + [94.0] * 5 + [93.0, 92.0, 91.0] + [90.5] * 32
    rows += [("A", friday + n * MINUTE, price, False) for n, price in enumerate(prices)]
    desk = desk_of('[prices.A]\ncalendar = "XNYS"', ("shock",))
    engine, outcomes = replayed(Events({"prices": Ticks.of(rows)}), desk)
    assert alerts_of(outcomes)
    opens = friday + 3 * DAY - 5 * HOUR - 30 * MINUTE
    idle = [engine.step(Frame(time - 1)) for time in (friday + DAY, opens, opens + MINUTE)]
    assert alerts_of(idle) == []
