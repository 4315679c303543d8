"""Learnt trading hours, on simulated ticks that keep real exchanges' timetables."""

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock.feeds import freshness, holidays
from foreshock.feeds.asset_classes import CRYPTO, FX, SHARE
from foreshock.feeds.status import CLOSED, LIVE, STALE
from foreshock.kernels import kernel
from foreshock.times import DAY, HOUR, MINUTE, day_of, format_time

NO_TIMETABLES = np.empty((0, 5), np.int64)


def at(text):
    return pd.Timestamp(text).value // 10**6


def exchange(code, first, last, minutes=1):
    """The end of each bar of an exchange's sessions."""
    calendar = exchange_calendars.get_calendar(code, start=first, end=last, side="right")
    times = calendar.minutes.as_unit("ms").asi8
    return times[times % (minutes * MINUTE) == 0]


def round_the_clock(first, last, break_minutes=0):
    """From Sunday to Friday at 17:00 in New York, with a daily break from that time."""
    times = pd.date_range(first, last, freq="min", tz="UTC", unit="ms")
    local = times.tz_convert("America/New_York").tz_localize(None) + pd.Timedelta("419min")
    return times.asi8[(local.day_of_week < 5) & (local.hour * 60 + local.minute >= break_minutes)]


def always(first, last, minutes=1):
    return np.arange(at(first), at(last) + 1, minutes * MINUTE)


@kernel
def _lapses(feeds, terms, timetables, statuses, after, until):
    """When each key first turns stale, in a silence."""
    moments = []
    at_last = freshness.judge(feeds.copy(), terms, timetables, until, until)
    for row in np.flatnonzero((at_last == STALE) & (statuses != STALE)):
        fresh, stale = after, until
        while stale - fresh > 1:
            middle = (fresh + stale) // 2
            if freshness.judge(feeds.copy(), terms, timetables, middle, middle)[row] == STALE:
                stale = middle
            else:
                fresh = middle
        moments.append(stale)
    return moments


@kernel
def _replay(feeds, terms, rows, times, timetables):
    statuses, pages = np.zeros(len(feeds), np.int8), []
    for index, time in enumerate(times):
        start = time // MINUTE * MINUTE
        freshness.hear(feeds[rows[index]], time, time // DAY, False, start)
        freshness.trust(feeds[rows[index]], time)
        statuses = freshness.judge(feeds, terms, timetables, start, start + MINUTE - 1)
        if (statuses == STALE).any():
            pages.append(time)
        if index + 1 < len(times) and time + MINUTE < times[index + 1]:
            until = times[index + 1] - 1
            for moment in _lapses(feeds, terms, timetables, statuses, time, until):
                pages.append(moment)
    return pages


class Desk:
    """Keys that have sent these ticks, and the moments at which any was stale on the way."""

    def __init__(self, *keys, asset_class=SHARE):
        self.feeds = np.full(len(keys), freshness.SILENT)
        self.terms = np.zeros(len(keys), freshness.TERMS)
        self.terms["asset_class"] = asset_class
        self.pages = self.send(*keys)

    def send(self, *keys):
        times = np.concatenate(keys).astype(np.int64)
        rows, order = np.repeat(range(len(keys)), list(map(len, keys))), times.argsort(stable=True)
        self.time = int(times.max())
        pages = _replay(self.feeds, self.terms, rows[order], times[order], NO_TIMETABLES)
        return [format_time(page)[:16] for page in pages]

    def statuses(self, time):
        return freshness.judge(self.feeds, self.terms, NO_TIMETABLES, time, time)

    def lapses(self):
        state = self.feeds, self.terms, NO_TIMETABLES, self.statuses(self.time)
        return _lapses(*state, self.time, self.time + 400 * DAY)


def until(times, last):
    return times[times <= at(last)]


def without(times, first, last):
    return times[(times <= at(first)) | (times >= at(last))]


@pytest.fixture(scope="module")
def new_york():
    return exchange("XNYS", "2023-01-03", "2024-12-31")


@pytest.mark.parametrize("minutes", [1, 5, 30])
def test_two_years_of_new_york_page_no_one(new_york, minutes):
    assert Desk(new_york[new_york % (minutes * MINUTE) == 0]).pages == []


@pytest.mark.parametrize("code", ["XLON", "XETR", "XASX", "XTKS", "XHKG", "XBOM", "XSAU"])
def test_other_exchanges_page_at_most_four_times_a_year(code):
    assert len(Desk(exchange(code, "2023-01-04", "2024-12-31")).pages) <= 8


@pytest.mark.parametrize(("asset_class", "break_minutes"), [(FX, 0), (SHARE, 0), (SHARE, 60)])
def test_weekends_daily_breaks_and_clock_changes_page_no_one(asset_class, break_minutes):
    times = round_the_clock("2024-01-08", "2024-12-01", break_minutes)
    assert Desk(times, asset_class=asset_class).pages == []


@pytest.mark.parametrize(
    ("last", "stale"),
    [
        ("2023-02-07T17:00", "2023-02-07T17:05"),
        ("2023-02-07T20:00", "2023-02-07T20:05"),
        ("2023-03-15T13:40", "2023-03-15T13:45"),
        ("2023-11-08T20:30", "2023-11-08T20:35"),
        ("2023-11-24T17:22", "2023-11-24T17:27"),  # No exchange closes early at such a time.
        ("2023-11-24T18:00", "2023-11-28T14:50"),
        ("2023-02-07T21:00", "2023-02-09T14:50"),
        ("2023-02-10T21:00", "2023-02-14T14:50"),
        ("2023-02-17T21:00", "2023-02-22T14:50"),  # The Monday is a listed holiday.
        ("2023-03-28T20:00", "2023-03-30T14:50"),
    ],
)
def test_how_long_the_death_of_an_exchanges_feed_goes_unpaged(new_york, last, stale):
    assert Desk(until(new_york, last)).lapses() == [at(stale) + 1]


@pytest.mark.parametrize(
    ("last", "stale"),
    [
        ("2024-01-09T03:00", "2024-01-09T03:05"),
        ("2024-01-12T22:00", "2024-01-15T00:20"),  # It has not yet seen a Sunday.
        ("2024-01-26T22:00", "2024-01-28T22:20"),
        ("2024-01-28T23:10", "2024-01-28T23:15"),
    ],
)
def test_a_currency_has_no_local_holidays(last, stale):
    desk = Desk(round_the_clock("2024-01-08", last), asset_class=FX)
    assert desk.lapses() == [at(stale) + 1]


@pytest.mark.parametrize("last", ["2024-12-20T21:00", "2024-12-21T00:10", "2024-12-25T12:00"])
def test_crypto_never_shuts(last):
    desk = Desk(always("2024-12-20T10:00", last, 5), asset_class=CRYPTO)
    assert desk.lapses() == [at(last) + 12.5 * MINUTE + 1]


def test_a_missed_open_is_a_holiday_only_if_the_whole_market_misses_it(new_york):
    before, others = until(new_york, "2023-02-07T21:00"), until(new_york, "2023-02-08T15:00")
    coin = always("2023-01-03", "2023-02-08T15:00")
    assert Desk(before, before, coin).statuses(at("2023-02-08T15:00")).tolist() == [1, 1, 0]
    desk = Desk(before, others)
    assert desk.pages[0] == "2023-02-08T14:46"
    desk.send([], new_york[len(others) : len(until(new_york, "2023-02-09T14:32"))])
    assert desk.statuses(desk.time).tolist() == [STALE, LIVE]


def test_an_early_close_is_a_death_if_the_market_goes_on(new_york):
    desk = Desk(until(new_york, "2023-07-03T16:30"), until(new_york, "2023-07-03T17:00"))
    assert desk.pages[0] == "2023-07-03T16:36"


def test_a_max_age_longer_than_a_session_counts_trading_hours(new_york):
    desk = Desk(until(new_york, "2023-02-06T16:00"))
    desk.terms["max_age"] = 20 * HOUR
    # 5 hours on Monday, a possible holiday, and 6.25 on each day that may have opened late.
    assert desk.lapses() == [pytest.approx(at("2023-02-10T17:15"), abs=2)]


def test_one_outage_does_not_shut_those_hours(new_york):
    times = without(new_york, "2023-02-07T16:00", "2023-02-07T19:00")
    for last in ("2023-02-08T17:30", "2023-02-14T17:30"):
        assert Desk(until(times, last)).lapses() == [at(last) + 5 * MINUTE + 1]


def test_thin_hours_get_more_patience_than_busy_ones():
    times = always("2024-01-01", "2024-03-01T12:00")
    thin = times % DAY < 6 * HOUR
    times = times[~thin | (np.random.default_rng(0).random(len(times)) < 0.2)]
    desk = Desk(times, asset_class=CRYPTO)
    assert [page for page in desk.pages if page > "2024-01-03"] == []
    assert desk.lapses() == [times[-1] + 5 * MINUTE + 1]


def test_long_gaps_never_earn_a_fast_feed_more_than_55_minutes():
    times = always("2024-01-01", "2024-01-20T03:00")
    for day in range(1, 20):
        start = at("2024-01-01T03:00") + (day - 1) * DAY + day % 3 * 20 * MINUTE
        times = times[(times <= start) | (times >= start + min(3 * day, 19) * MINUTE)]
    [moment] = Desk(times, asset_class=CRYPTO).lapses()
    assert 19 * MINUTE < moment - times[-1] <= 55 * MINUTE + 1


def test_a_session_that_ends_just_after_midnight_is_watched_from_mondays_first_tick(new_york):
    times = until(new_york, "2023-02-06T14:31") + 3 * HOUR
    assert Desk(times).lapses() == [times[-1] + 5 * MINUTE + 1]


def test_hours_that_the_release_had_learnt_still_hold(new_york):
    desk = Desk(until(new_york, "2023-02-07T21:00"))
    stored, desk.feeds = desk.feeds, np.full(1, freshness.SILENT)
    for field in ("heard", "trusted", "day", "ticks", "ticks_today", "tick_gap", "bar_gap"):
        desk.feeds[field] = stored[field]
    desk.feeds["hours"] = 2**42 - 2**30
    assert desk.statuses(at("2023-02-08T03:00")) == [CLOSED]
    assert (
        desk.send(until(new_york, "2023-02-10T17:00")[len(until(new_york, "2023-02-08")) :]) == []
    )
    assert desk.lapses() == [at("2023-02-10T17:05") + 1]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(3, 90_000), min_size=1, max_size=3), st.integers(0, 20))
def test_lapses_are_the_first_stale_moments_and_stale_stays(new_york, cuts, delay):
    # The keys die within a day or so of each other, so that they are evidence on each other.
    desk = Desk(*(new_york[: cuts[0] + cut % 500] for cut in cuts))
    desk.feeds["delay"][0] = delay * MINUTE
    already = (desk.statuses(desk.time) == STALE).sum()
    moments = np.array(desk.lapses())
    assert already + len(moments) == len(cuts)
    probes = [*moments, *moments - 1, *range(desk.time, desk.time + 8 * DAY, 37 * MINUTE)]
    for time in sorted(probes):
        assert (desk.statuses(time) == STALE).sum() == already + (moments <= time).sum()


@pytest.mark.parametrize("first", ["1800-01-06", "1969-12-29", "2199-11-04"])
def test_any_year_will_do(first):
    days = np.array([day for day in range(19) if day % 7 < 5])
    times = (at(first) + days[:, None] * DAY + np.arange(9 * HOUR, 17 * HOUR, MINUTE)).ravel()
    desk = Desk(times[:-100])
    assert (desk.pages, desk.lapses()) == ([], [desk.time + 5 * MINUTE + 1])


def test_good_friday_is_a_holiday_and_the_day_before_is_not():
    for year in range(1970, 2200):
        friday = (day_of(easter(year)) - 2) * DAY
        assert (holidays.is_holiday(friday - 1), holidays.is_holiday(friday)) == (False, True)


def test_every_early_close_in_new_york_is_on_a_listed_date():
    calendar = exchange_calendars.get_calendar("XNYS", start="2014-01-01", end="2026-12-31")
    closes = calendar.closes[calendar.early_closes]
    assert len(closes) > 20
    assert all(holidays.is_holiday(at(close)) for close in closes)
