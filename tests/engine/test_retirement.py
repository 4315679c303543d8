"""Retiring keys leaves the others as they would have been, and never passes for calm."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from foreshock.archive import pack, unpack
from foreshock.cli import build_app
from foreshock.conformance import check_monitor
from foreshock.dashboards.live import LiveDesk
from foreshock.engine import Engine
from foreshock.engine.framing import split, stream_frames
from foreshock.feeds.events import Command, Events, Indicator, Position
from foreshock.monitors import Column, Reading, Table
from foreshock.monitors.state import reachable_tables
from foreshock.times import DAY, parse_time
from tests.desks import Run, desk_of, start
from tests.monitors.full_desk import full_desk, full_events
from tests.monitors.test_plug_ins import EVENTS, Counter, variant

OF_THE_WHOLE_DESK = ("shock", "market_shock")
"""They count the keys. The record of `model_health` rests on all that the desk has had."""


def at(text):
    return parse_time(text)[0]


def retire(*keys, time=0):
    return Command("*", "retire", time, {"keys": list(keys)})


def restarted(engine, types=()):
    stored = pack(engine.snapshot(), kind="test", version=1)
    engine = Engine(engine.desk, types)
    engine.restore(unpack(stored, kind="test", version=1, source="memory"))
    return engine


def closes(keys, days, price=100):
    return [(key, f"2024-03-{day:02}", price + day % 2) for day in days for key in keys]


@pytest.fixture(scope="module")
def without_them(tmp_path_factory):
    desk, events = full_desk(tmp_path_factory.mktemp("desk")), full_events()
    events = split(events, at("2008-10-20"))[0]
    return desk, events, list(map(Engine(desk).step, stream_frames([events], desk)))


def copies(events, random, until):
    """Series like the real ones, whose names fall among theirs, and which end at random."""
    parts, ends = [], {}
    for kind, ticks in events.ticks.items():
        for code in random.choice(
            np.unique(ticks.codes), 4 if kind == "prices" else 2, replace=False
        ):
            name, end = f"{random.choice(list('AKZ'))} {kind} {code}", random.integers(*until)
            own = ticks[(ticks.codes == code) & (ticks.times < end)]
            own = replace(own, keys=[name], codes=0 * own.codes, values=own.values * 2)
            parts.append(Events({kind: own}))
            ends[name] = int(end)
    return parts, ends


def scores_of(outcomes, monitor, after=0):
    """Each day's last, since a monitor may score a key in whichever step of the day is first."""
    return {
        (scores.time // DAY, key): (values.tobytes(), status)
        for outcome in outcomes
        for scores in outcome.scores
        if scores.monitor == monitor and scores.time > after
        for key, values, status in zip(scores.keys, scores.values, scores.status, strict=True)
    }


def alerts_of(outcomes, monitor, after, keys):
    """Which shocks page depends on what the desk's budget has already paid for."""
    return [
        (one.time, one.rule, one.key, one.state, one.value)
        for outcome in outcomes
        for one in outcome.alerts
        if one.monitor == monitor and one.time > after and one.key in keys and one.stage == 1
    ]


@pytest.mark.parametrize("seed", range(2))
def test_the_others_go_on_as_if_the_keys_had_never_been(without_them, seed):
    desk, events, expected = without_them
    random = np.random.default_rng(seed)
    parts, ends = copies(events, random, (at("2008-03-01"), at("2008-06-01")))
    ordered = [retire(name, time=end) for name, end in list(ends.items())[::2]]
    everything = Events.join([events, *parts, Events(records={"commands": ordered})])
    engines, runs = [Engine(desk), Engine(desk)], ([], [])
    for frame in stream_frames([everything], desk):
        # One of them restarts now and then, and just before or after each retirement.
        is_near = "commands" in frame.events.records or (runs[1] and runs[1][-1].retired)
        if random.random() < (0.7 if is_near else 0.005):
            engines[1] = restarted(engines[1])
        for engine, run in zip(engines, runs, strict=True):
            run.append(engine.step(frame))

    assert sorted(name for one in runs[0] for name in one.retired) == sorted(ends)
    last = max(one.time for one in runs[0] if one.retired)
    for name, runner in engines[0].registry.runners.items():
        assert runner.failure is None
        tables = [runner.board.table, *reachable_tables(runner.monitor)]
        assert not [key for table in tables for key in table.keys if key.split("/")[-1] in ends]
        assert scores_of(runs[1], name) == scores_of(runs[0], name), name
        if name != "model_health":
            after, keys = last * (name in OF_THE_WHOLE_DESK), set(runner.board.table.keys)
            if name in ("systemic_stress", "cross_section", "crash_loss"):
                after = last + 10 * DAY  # They pool the desk's keys, some of them once a week.
            # The further keys' events are further moments at which the desk is scored.
            assert scores_of(expected, name, after).items() <= scores_of(runs[0], name).items(), (
                name
            )
            assert alerts_of(runs[0], name, after, keys) == alerts_of(expected, name, after, keys)
    assert [one.alerts for one in runs[1]] == [one.alerts for one in runs[0]]


def test_its_alerts_end_as_retired_and_it_comes_back_new():
    run = start().feed(closes("ABC", range(4, 8)) + closes("B", [8], 80) + closes("AC", [8]))
    run.at("2024-03-09", commands=[retire("prices/B")])
    ended = [one for one in run.outcomes[-1].alerts if one.key == "B"]
    assert {one.rule for one in ended} == {"SharpFall", "Shock"}
    assert all(one.value is None and "B was retired (by command)" in one.summary for one in ended)
    assert run.history("rolling", "B", "return")[-1][1:] == (None, "stale")
    assert not any(one.key == "B" for one in run.engine.firing())
    run.feed(closes("ABC", [11], 7)[1:2])
    assert run.history("rolling", "B", "return")[-1][1:] == (None, "warming")
    # Two keys make no market, and its last figure must not stand.
    assert run.history("market_shock", "market", "strength")[-1][1] is None


def test_later_keys_keep_their_splits():
    run = start(
        "[prices.'*']\nsplits = { 2024-03-01 = 3 }\n[prices.C]\nsplits = { 2024-03-07 = 2 }"
    )
    run.feed(closes("ABC", [4, 5])).at("2024-03-06", commands=[retire("A")])
    run.feed([("C", "2024-03-07", 50.5)])
    assert run.values("rolling", "C", "return")[-1] == 0
    assert run.engine.view.prices.shares_now(1, at("2024-03-04") // DAY) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"keys": ["BETA", "HELD"]}, "HELD stays, since portfolio depends on it"),
        ({"keys": ["SP500"]}, "SP500 stays"),
        ({"keys": ["BETTA"]}, "is it 'BETA'?"),
        ({"keys": ["*"]}, "no stale key"),
        ({"keys": []}, "name a key"),
        ({"keys": "BETA"}, "Expected `array`"),
    ],
)
def test_a_command_is_refused_whole(arguments, cause):
    held = [Position("core", "HELD", at("2024-03-04"), 10)]
    run = start().feed(closes(["BETA", "HELD", "SP500"], range(4, 8)), positions=held)
    run.at("2024-03-08", commands=[Command("*", "retire", 0, arguments)])
    assert run.alerts[-1].key == "refused"
    assert cause in run.alerts[-1].summary
    assert len(run.engine.view.prices) == 3


def test_a_closed_position_may_retire_and_be_bought_again():
    def held(key, day, quantity):
        return Position("core", key, at(f"2024-03-{day:02}"), quantity)

    run = start().feed(closes("AB", range(4, 7)), positions=[held("A", 4, 10), held("B", 4, 10)])
    run.at("2024-03-07", closes("B", [7]), positions=[held("A", 7, 0)])
    run.at("2024-03-08", closes("B", [8]), commands=[retire("A")])
    run.feed(closes("A", [11, 12], 7) + closes("B", [11, 12]))
    run.at("2024-03-13", positions=[held("A", 13, 10)])
    assert run.values("portfolio", "core", "value")[-1] == 1070


def test_a_portfolio_or_country_of_the_same_name_stays():
    held = [Position("USA", "B", at("2024-03-04"), 10)]
    figures = [Indicator("USA", "credit_gdp", "2023", at("2024-03-04"), 150)]
    run = start().feed(closes(["USA", "B"], range(4, 8)), positions=held, indicators=figures)
    view = run.at("2024-03-08", commands=[retire("USA")]).engine.view
    assert list(view.prices.keys) == ["B"]
    assert "USA" in view.indicators.entities
    assert view.scores["portfolio"].value("USA", "value") == 1010


def test_the_page_keeps_each_chart_with_its_key():
    run = start(only=["rolling"])
    live = LiveDesk(run.engine)
    for day, price in enumerate([100, 110, 99, 99], start=4):
        rows = [("A", f"2024-03-0{day}", 5), ("B", f"2024-03-0{day}", price)]
        run.at(f"2024-03-0{day}", rows, commands=[retire("A")] * (day == 6))
        live.record(run.outcomes[-1])
    board = run.engine.view.scores["rolling"]
    returns = {key: live.score_history.of(board, key, run.engine.time)[1] for key in "AB"}
    column = board.metrics.index("return")
    assert returns["B"][1:, column] == pytest.approx([0.1, -0.1, 0])
    assert len(returns["A"]) == 1


def test_a_plug_in_needs_no_code():
    run = Run(Engine(desk_of(only=[]), [Counter]))
    run.feed(closes("A", [4, 5]) + closes("B", [5])).at("2024-03-06", commands=[retire("A")])
    run.feed(closes("AB", [7]))
    assert [run.values("counter", key, "steps")[-1] for key in "AB"] == [1, 2]


def test_a_plug_in_with_arrays_of_its_own_is_never_put_out_of_line():
    kind = variant(snapshot=lambda self: {"sums": self.sums}, restore=lambda self, stored: None)
    run = Run(Engine(desk_of(only=[]), [kind])).feed(closes("AB", [4, 5]))
    assert "no `forget` method" in run.at("2024-03-06", commands=[retire("A")]).alerts[-1].summary
    assert len(run.engine.view.prices) == 2


def test_the_checks_catch_a_plug_in_that_stores_rows():
    def remembering(column):
        def build(self, settings):
            Counter.__init__(self, settings)
            self.rows = Table(row=column)

        def step(self, view):
            rows, prices = self.rows, view.prices
            new = rows.follow(prices.keys)
            rows["row"][new] = range(new.start, new.stop)
            stored = np.minimum(rows["row"][prices.changed], len(prices) - 1)
            return Reading.of_changed(prices, (stored == prices.changed)[:, None])

        return variant(__init__=build, step=step)

    check_monitor(remembering(Column(-1, row_in="prices")), events=EVENTS)
    with pytest.raises(AssertionError, match="the rows have moved"):
        check_monitor(remembering(Column(-1)), events=EVENTS)


def test_a_page_whose_score_stays_unknown_is_noticed_and_can_be_ended():
    rule = '[rules.Large]\nmonitor = "portfolio"\nmetric = "gross_exposure"\nabove = 1\n'
    run = start(rule + "[rules.LimitNotJudged]\nenabled = false")
    run.feed(closes("A", [4, 5]), positions=[Position("core", "A", at("2024-03-04"), 10)])
    run.feed(closes("A", range(6, 16)), positions=[Position("core", "NEW", at("2024-03-06"), 1)])
    [stuck] = [one for one in run.alerts if one.rule == "AlertStuck"]
    assert stuck.is_page
    assert stuck.time == at("2024-03-10")
    assert "its alert for core cannot resolve" in stuck.notes[0]
    run.at("2024-03-16", commands=[retire("core")])
    assert {("Large", "core", "resolved"), ("AlertStuck", "rules.Large", "resolved")} <= {
        *run.changes
    }
    assert run.values("portfolio", "core", "positions")[-1] == 2


def test_the_command_is_replayed_from_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = closes("AB", range(4, 8)) + closes("B", [8, 11])
    Path("prices.csv").write_text(
        "symbol,time,price\n" + "".join("{},{},{}\n".format(*r) for r in rows)
    )
    for arguments in (
        "retire A --to commands.jsonl --at 2024-03-08",
        "replay --prices prices.csv --commands commands.jsonl --out out",
    ):
        CliRunner().invoke(build_app(), arguments.split(), catch_exceptions=False)
    alerts = map(json.loads, Path("out/alerts.jsonl").read_text().splitlines())
    assert [one["summary"] for one in alerts] == ["1 key (A) retired"]
