"""Three things that hold for every monitor, on seeded random events."""

import math

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock.archive import pack, unpack
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.engine.framing import split, stream_frames
from foreshock.feeds.events import Claim, Command, Events, Frame, Indicator, Position, Ticks
from foreshock.feeds.status import LIVE
from foreshock.replays import Recorder
from foreshock.streams.outputs import outputs_of
from foreshock.times import DAY, EARLIEST, HOUR, format_day, parse_time
from tests.monitors.full_desk import full_desk, full_events

WARM = parse_time("2008-10-15")[0]


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A way to start the full desk in mid-October 2008, and the month of events that follows."""
    desk = full_desk(tmp_path_factory.mktemp("desk"))
    before, after = split(full_events(), WARM)
    engine = Engine(desk)
    for frame in stream_frames([before], desk):
        engine.step(frame)
    assert set(engine.monitors) == set(monitor_types())
    stored = pack(engine.snapshot(), kind="test", version=1)

    def start():
        engine = Engine(desk)
        engine.restore(unpack(stored, kind="test", version=1, source="memory"))
        return engine

    return start, after


def at_odd_hours(seed, view):
    """Ticks, positions and revisions at any hour, weekends too, each moving yesterday's scores."""
    random = np.random.default_rng(seed)

    def times(count):
        return (WARM + 1 + random.integers(0, 30 * DAY, count)).tolist()

    def ticks(series, count, spread):
        rows = random.integers(0, len(series), count)
        values = series.closes[rows, -1] * random.uniform(1 - spread, 1 + spread, count)
        return Ticks.of(zip(series.keys[rows], times(count), values, [False] * count, strict=True))

    book = view.scores["portfolio"].table.keys[0]
    records = {
        "positions": [Position(book, "JPM", time, random.normal(0, 1e4)) for time in times(6)],
        "indicators": [
            Indicator("GBR", "credit_gdp", "2007", time, random.uniform(100, 200))
            for time in times(4)
        ],
    }
    return Events(
        {"prices": ticks(view.prices, 30, 0.04), "rates": ticks(view.rates, 60, 0.3)}, records
    )


def files_of(engine, events, folder):
    with Recorder(engine, folder) as recorder:
        for frame in stream_frames([events], engine.desk):
            recorder.record(engine.step(frame))
        recorder.finish()
    names = ("scores.csv", "alerts.jsonl", "notices.jsonl")
    return [
        (folder / name).read_text().splitlines() if (folder / name).exists() else []
        for name in names
    ]


@pytest.mark.parametrize("seed", range(2))
def test_appending_later_events_changes_no_earlier_row(warm, seed, tmp_path, monkeypatch):
    monkeypatch.setattr("foreshock.replays.recorder.build_report", lambda *_: NoReport())
    start, after = warm
    events = Events.join([after, at_odd_hours(seed, start().view)])
    scores, alerts, notices = files_of(start(), events, tmp_path / "all")
    assert pd.Series(scores[1:]).str.split(",").str[1].nunique() > len(monitor_types()) - 4
    for days in np.random.default_rng(seed).choice(np.arange(1, 28), 5, replace=False):
        end = WARM + int(days) * DAY
        earlier = files_of(start(), split(events, end)[0], tmp_path / str(days))
        last_day = format_day(end // DAY)
        assert earlier[0][1:] == [row for row in scores[1:] if row[:10] <= last_day]
        assert earlier[1] == alerts[: len(earlier[1])]
        assert earlier[2] == notices[: len(earlier[2])]


class NoReport:
    def write(self, path):
        path.touch()


EXTREMES = [0.0, 5e-324, 1e-300, 5.5e-17, 0.01, 1.0, 1e9, 1e100]
NUMBERS = st.sampled_from([*EXTREMES, *(-one for one in EXTREMES)]) | st.floats(-1e100, 1e100)
WAITS = st.sampled_from([0, 0, 0, 3, 3, 4 * 40, 4 * 365 * 3])
"""In steps."""
AGES = st.sampled_from([0, 0, 0, 0, HOUR, DAY, 90 * DAY, 40 * 365 * DAY, 10**15])
ODD_NAMES = ["new", "x" * 128, "=1+1", "a/b", "\u202e\x00", "*"]


def events_for(view, real):
    """Legal events under the keys that the desk knows, and under odd new ones."""

    def names(known):
        return st.sampled_from([*known, *known, *ODD_NAMES])

    figures = [
        (entity, series, max(periods))
        for entity, of_entity in view.indicators.entities.items()
        for series, periods in of_entity.items()
    ]
    claims = real.records["claims"][:30]
    symbols = names(["SP500", "JPM", "GE", "KO"])
    attributes = st.dictionaries(
        names(list(claims[0].attributes)),
        st.none() | st.booleans() | NUMBERS | st.sampled_from(ODD_NAMES),
        max_size=6,
    )
    return st.one_of(
        st.tuples(st.just("prices"), symbols, NUMBERS, st.booleans()),
        st.tuples(st.just("rates"), names(view.rates.keys.tolist()), NUMBERS, st.booleans()),
        st.builds(Position, names(view.scores["portfolio"].table.keys), symbols, AGES, NUMBERS),
        st.builds(
            lambda figure, period, age, value: Indicator(
                *figure[:2], period or figure[2], age, value
            ),
            st.sampled_from(figures),
            st.sampled_from(["", "", "2008", "9999", "0000", "2008-02-30", "2008Q5", "soon"]),
            AGES,
            NUMBERS,
        ),
        st.builds(
            Claim,
            names([claim.id for claim in claims[:3]]),
            names(sorted({claim.book for claim in claims})),
            AGES,
            NUMBERS,
            attributes,
            st.none() | st.booleans(),
        ),
        st.builds(Command, names(list(view.monitors)), names(["shadow", "activate"]), AGES),
    )


def frame_of(drawn, time):
    """A record's drawn time is its age. Each tick is sent twice, so that it confirms itself."""
    ticks, records = {}, {}
    for index, event in enumerate(drawn):
        if isinstance(event, tuple):
            kind, key, value, dated = event
            moments = (time - 1000 + 2 * index, time - 999 + 2 * index)
            ticks.setdefault(kind, []).extend((key, at, value, dated) for at in moments)
        else:
            kind = f"{type(event).__name__.lower()}s"
            at = max(time - event.time, EARLIEST)
            records.setdefault(kind, []).append(msgspec.structs.replace(event, time=at))
    return Frame(time, Events({kind: Ticks.of(rows) for kind, rows in ticks.items()}, records))


@pytest.fixture(scope="module")
def extreme_steps(warm):
    start, after = warm
    events = st.lists(events_for(start().view, after), min_size=1, max_size=12)
    return st.lists(st.tuples(WAITS, events), min_size=2, max_size=8)


def run_through(engine, steps):
    for wait, drawn in steps:
        yield engine.step(frame_of(drawn, engine.time + (wait + 1) * engine.desk.step))


@settings(max_examples=60)
@given(data=st.data())
def test_no_legal_event_makes_a_monitor_raise(warm, extreme_steps, engine_errors, data):
    engine = warm[0]()
    engine_errors.clear()
    for outcome in run_through(engine, data.draw(extreme_steps)):
        if engine_errors:
            raise engine_errors.pop()
        list(outputs_of("desk", outcome))
        for scores in outcome.scores:
            check_values(engine, scores)
    for scores in engine.latest():
        for key in {scores.keys[0], scores.keys[-1]}:
            engine.explain(scores.monitor, key)
    engine.diagnostics()
    pack(engine.snapshot(), kind="test", version=1)
    assert not engine_errors


def check_values(engine, scores):
    assert np.isfinite(scores.values[scores.metric_status() == LIVE]).all()
    if scores.monitor not in engine.monitors:
        return
    columns = dict(zip(scores.metrics, scores.values.T, strict=True))
    for output in engine.monitors[scores.monitor].outputs:
        values = columns[output.name]
        if output.unit == "probability":
            assert not ((values < 0) | (values > 1)).any(), (scores.monitor, output.name)
        if output.interval:
            low, high = (columns[name] for name in output.interval)
            assert not (low > high).any(), (scores.monitor, output.name)


@settings(max_examples=25)
@given(data=st.data())
def test_no_rule_is_left_unjudged_in_silence(warm, extreme_steps, data):
    engine = warm[0]()
    list(run_through(engine, data.draw(extreme_steps)))
    named = {one.subject for one in engine.diagnostics()}
    firing = {alert.key for alert in engine.firing() if alert.rule == "LimitNotJudged"}
    for rule in engine.rules:
        board = engine.view.scores[rule.monitor]
        if rule.route != "risk" or engine.registry.runners[rule.monitor].shadow:
            continue
        keys = board.table.keys if rule.keys == ("*",) else rule.keys
        unknown = any(math.isnan(board.value(key, rule.metric)) for key in keys)
        # A monitor of one key may give the reason itself, for its default rules.
        is_explained = unknown and len(keys) == 1 and f"monitors.{rule.monitor}" in named
        is_explained &= rule.name not in engine.desk.rules
        assert (f"rules.{rule.name}" in named or is_explained) == unknown, rule.name
        if rule.name == "Limit":
            assert ("rules.Limit" in firing) == unknown
