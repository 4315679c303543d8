import pandas as pd
import pytest

from foreshock.feeds.status import STATUS_NAMES
from foreshock.monitors import Input
from foreshock.times import MINUTE, format_time
from tests.desks import start

PLAIN = ("rolling", "rates", "feeds")
NEW_YORK = '[prices."*"]\ncalendar = "XNYS"\n'


def minutes(day, first="14:30", last="21:00"):
    span = pd.date_range(f"{day} {first}", f"{day} {last}", freq="min")
    return [("A", moment.isoformat(), 100) for moment in span]


def status(run, time, kind="prices"):
    return STATUS_NAMES[run.at(time).engine.view.series(kind).status[0]]


def test_a_feed_that_stops_in_market_hours_turns_stale_and_loses_its_values():
    run = start(NEW_YORK, PLAIN).feed(minutes("2024-03-04", last="16:00"))
    assert status(run, "2024-03-04T16:03Z") == "live"
    assert status(run, "2024-03-04T18:00Z") == "stale"
    assert status(run, "2024-03-04T23:00Z") == "stale"
    assert run.history("rolling", "A", "drawdown")[-1] == ("2024-03-04", None, "stale")
    [alert] = run.alerts
    assert (alert.rule, alert.route) == ("FeedSilent", "data")
    assert format_time(alert.time) == "2024-03-04T16:05:59.999Z"
    assert alert.input_ages == {"prices/A": pytest.approx(360, abs=0.01)}
    run.feed(minutes("2024-03-05", last="14:30"))
    assert run.changes[-1] == ("FeedSilent", "prices/A", "resolved")


def test_nights_weekends_and_holidays_are_closed():
    run = start(NEW_YORK, PLAIN).feed(minutes("2024-02-16"))
    for time in ("2024-02-16T23:00Z", "2024-02-17T16:00Z", "2024-02-19T16:00Z"):
        assert status(run, time) == "closed"
    assert run.history("rolling", "A", "drawdown")[-1] == ("2024-02-16", 0, "closed")
    assert run.feed(minutes("2024-02-20", last="14:40")).alerts == []


def test_a_price_repeated_on_a_holiday_makes_no_zero_return():
    rows = [("A", "2024-02-16", 100), ("A", "2024-02-19", 100), ("A", "2024-02-20", 101)]
    history = start(NEW_YORK, PLAIN).feed(rows).history("rolling", "A", "return")
    assert {day: value for day, value, _ in history} == {
        "2024-02-16": None,
        "2024-02-20": pytest.approx(0.01),
    }


def test_a_date_alone_is_the_exchanges_close():
    run = start(NEW_YORK, PLAIN).feed([("A", "2024-07-03", 100)])
    assert format_time(run.engine.time) == "2024-07-03T17:00:59.999Z"


def test_a_lunch_break_is_closed():
    run = start('[prices.A]\ncalendar = "XTKS"', PLAIN).feed(
        minutes("2024-03-04", "00:00", "02:30")
    )
    assert status(run, "2024-03-04T03:15Z") == "closed"
    assert status(run, "2024-03-04T04:00Z") == "stale"


def test_without_a_calendar_the_hours_are_learnt():
    run = start(only=PLAIN).feed(minutes("2024-03-07") + minutes("2024-03-08"))
    assert status(run, "2024-03-08T23:00Z") == "closed"
    assert status(run, "2024-03-09T16:00Z") == "closed"
    assert run.feed(minutes("2024-03-11", last="17:00")).alerts == []
    assert status(run, "2024-03-11T17:10Z") == "stale"


@pytest.mark.parametrize(("last", "expected"), [("21:00", "closed"), ("20:42", "stale")])
def test_on_its_first_day_only_a_stop_on_the_half_hour_is_taken_for_the_close(last, expected):
    run = start(only=PLAIN).feed(minutes("2024-03-04", last=last))
    assert status(run, "2024-03-04T22:00Z") == expected
    assert status(run, "2024-03-05T15:10Z") == "stale"


def test_a_market_that_trades_at_weekends_can_go_stale_in_one():
    days = minutes("2024-03-08", "00:00", "23:59") + minutes("2024-03-09", "00:00", "12:00")
    assert status(start(only=PLAIN).feed(days), "2024-03-09T12:30Z") == "stale"


@pytest.mark.parametrize(
    ("cadence", "still_live", "stale"),
    [("B", "2024-03-06", "2024-03-12"), ("MS", "2024-04-10", "2024-05-01")],
)
def test_each_series_is_held_to_its_own_cadence(cadence, still_live, stale):
    days = pd.date_range(end="2024-03-01", periods=12, freq=cadence)
    run = start(only=PLAIN).feed(rates=[("A", str(day.date()), 4) for day in days])
    assert status(run, still_live, "rates") == "live"
    assert run.alerts == []
    assert status(run, stale, "rates") == "stale"


def test_a_stated_max_age_overrides_the_cadence():
    run = start('step = "1s"\n[prices.A]\nmax_age = "10s"', PLAIN)
    run.feed(minutes("2024-03-04", last="14:30"))
    assert status(run, "2024-03-04T14:30:09Z") == "live"
    assert status(run, "2024-03-04T14:30:11Z") == "stale"


def test_alerts_do_not_depend_on_how_often_an_idle_clock_is_read():
    quiet, busy = (start(NEW_YORK, PLAIN).feed(minutes("2024-03-04", last="16:00")) for _ in "ab")
    for minute in range(1, 60):
        busy.at(f"2024-03-04T16:{minute:02}Z")
    assert quiet.at("2024-03-04T17:00Z").alerts == busy.alerts != []


def test_a_feed_warmed_on_daily_closes_can_go_stale_on_its_first_live_day():
    closes = [("A", day, 100) for day in ("2024-02-29", "2024-03-01")]
    run = start(only=PLAIN).feed(closes + minutes("2024-03-04", last="16:00"))
    assert status(run, "2024-03-04T16:10Z") == "stale"
    assert "hours are not learnt yet" in run.alerts[0].notes[-1]


def delayed(run, rows, delay):
    for row in rows:
        run.at((pd.Timestamp(row[1]) + pd.Timedelta(delay)).isoformat(), [row])
    return run


@pytest.mark.parametrize("desk", ["", NEW_YORK])
@pytest.mark.parametrize("delay", ["15min", "7h", "3D"])
def test_a_delayed_feed_is_live_shuts_late_and_pages(desk, delay):
    crash = [("A", time, 70) for _, time, _ in minutes("2024-03-06", "15:01", "15:02")]
    rows = minutes("2024-03-04") + minutes("2024-03-05") + minutes("2024-03-06", last="15:00")
    run = delayed(start(desk, PLAIN), rows + crash, delay)
    assert run.changes == [("SharpFall", "A", "firing")]
    last_arrival = pd.Timestamp("2024-03-06T15:02Z") + pd.Timedelta(delay)
    assert status(run, (last_arrival + pd.Timedelta("4min")).isoformat()) == "live"
    assert status(run, (last_arrival + pd.Timedelta("7min")).isoformat()) == "stale"


def test_an_inputs_greatest_age_counts_from_arrival():
    run = delayed(start(only=PLAIN), minutes("2024-03-04", last="14:40"), "15min")
    source = Input("prices", "A", max_age=2 * MINUTE)
    assert STATUS_NAMES[run.engine.view.status(source)] == "live"
    assert STATUS_NAMES[run.at("2024-03-04T14:58Z").engine.view.status(source)] == "stale"


def test_a_monthly_figure_that_is_published_late_is_fresh_until_the_next_is_overdue():
    months = pd.date_range(end="2024-03-01", periods=12, freq="MS")
    run = start(only=PLAIN)
    for month in months:
        run.at(str((month + pd.Timedelta("45D")).date()), rates=[("A", str(month.date()), 4)])
    assert status(run, "2024-05-15", "rates") == "live"
    assert run.alerts == []
    assert status(run, "2024-06-17", "rates") == "stale"


@pytest.mark.parametrize(("alive", "count"), [("", "All 3"), ("C", "2 of the 3")])
def test_feeds_that_stop_together_are_said_to_have_one_cause(alive, count):
    rows = [
        (key, time, value)
        for _, time, value in minutes("2024-03-04", last="16:10")
        for key in "ABC"
        if key == alive or time < "2024-03-04T16:01"
    ]
    run = start(only=PLAIN).feed(rows).at("2024-03-04T16:11Z")
    assert len({alert.time for alert in run.alerts}) == 1
    for alert in run.alerts:
        assert f"{count} prices stopped within a minute of each other." in " ".join(alert.notes)


def test_zeros_from_the_open_are_not_taken_for_a_holiday():
    zeros = [("A", time, 0) for _, time, _ in minutes("2024-02-08", last="14:40")]
    run = start(only=PLAIN).feed(minutes("2024-02-06") + minutes("2024-02-07") + zeros)
    assert ("FeedSilent", "prices/A", "firing") in run.changes
