import numpy as np
import pytest
from numpy.lib.recfunctions import repack_fields

from foreshock.feeds.diagnosis import diagnose_series
from tests.desks import start
from tests.feeds.test_bars import DAYS, PLAIN, closes, daily


def found(run):
    return list(diagnose_series(run.engine.view.prices))


def test_a_sound_feed_has_nothing_to_report():
    assert found(start('[prices."*"]\ncalendar = "XNYS"', PLAIN).feed(daily([100, 101]))) == []


def test_bad_ticks_and_held_jumps_are_counted_and_named():
    held, bad = found(start(only=PLAIN).feed(daily([100, 0, 0, 101]) + daily([50, 20], "B")))
    assert (held.kind, held.subject) == ("unjudged", "prices/B")
    assert f"B (20 at {DAYS[1]}" in held.cause
    assert (bad.kind, bad.subject) == ("ignored", "prices/A")
    assert f"A (2, last 0 at {DAYS[2]}" in bad.cause


def test_so_are_ticks_outside_sessions():
    rows = [("A", f"2024-03-{day:02}", 100) for day in range(7, 12)]
    [one] = found(start('[prices.A]\ncalendar = "XNYS"', PLAIN).feed(rows))
    assert "A (2, last on 2024-03-10)" in one.cause


def test_so_are_ticks_from_before_the_window():
    rows = daily([100] * 300)
    [one] = found(start(only=PLAIN).feed(rows[3:]).at("2026-01-01", rows[:3]))
    assert f"A (3, last for {DAYS[2]})" in one.cause


def test_many_keys_make_one_short_line_that_survives_a_restart():
    rows = [(f"K{key:03}", day, price) for key in range(300) for _, day, price in daily([1, 0])]
    run, restarted = start("max_keys = 200", PLAIN).feed(rows), start("max_keys = 200", PLAIN)
    bad, refused = found(run)
    assert bad.cause.endswith("and 195 more series")
    assert "200 ticks of keys past the first 200" in refused.cause
    assert refused.cause.endswith("K200, K201, K202, K203, K204")
    restarted.engine.restore(run.engine.snapshot())
    assert found(restarted) == found(run)


@pytest.mark.parametrize(
    ("table", "kinds"),
    [
        ("AAPL", []),
        ('"AA*"', []),
        ("APPL", ["unmatched"]),
        ("aapl", ["unmatched"]),
        ('"aa*"', ["unmatched"]),
        ("MSFT", ["missing_input"]),
        ('"*.L"', ["missing_input"]),
    ],
)
def test_a_table_that_matches_nothing_is_a_misspelling_only_beside_a_near_name(table, kinds):
    run = start(f"[prices.{table}]\nmax_jump = 1", PLAIN).feed(daily([100], "AAPL"))
    assert [one.kind for one in found(run)] == kinds
    assert all("'AAPL'" in one.fix for one in found(run) if one.kind == "unmatched")


def test_the_first_releases_records_restore_with_their_held_jump():
    stored = start(only=PLAIN).feed(daily([100, 101, 50])).engine.snapshot()
    columns = stored["prices"]["columns"]
    for name, fields in (("pulse", 10), ("doubt", 6)):
        columns[name] = repack_fields(columns[name][list(columns[name].dtype.names[:fields])])
    del columns["further"], columns["old_close"], columns["off_session"]
    run = start(only=PLAIN)
    run.engine.restore(stored)
    assert np.array_equal(run.engine.view.prices.pulses["trusted"], columns["pulse"]["heard"])
    assert closes(run.feed([("A", DAYS[3], 51)])) == [100, 101, 50, 51]
    assert [alert.rule for alert in run.engine.firing()] == ["SharpFall"]
