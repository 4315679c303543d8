import numpy as np
import pandas as pd
import pytest

from foreshock.feeds.cadence import are_daily, bars_per_year
from foreshock.feeds.diagnosis import diagnose_series
from foreshock.models.features import Feature
from foreshock.models.rolling import trailing_volatility
from tests.desks import start
from tests.feeds.test_bars import PLAIN, closes

NEW_YORK = '[prices."*"]\ncalendar = "XNYS"\n'
CADENCES = {
    "B": 252,
    "D": 365,
    "W-SUN": 52,
    "W-FRI": 52,
    "2W-SAT": 26,
    "ME": 12,
    "MS": 12,
    "QE": 4,
    pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu"): 252,
    pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu Fri"): 313,
}


def dates(cadence, periods=60, end="2024-06-30"):
    return pd.date_range(end=end, periods=periods, freq=cadence)


def numbered(days):
    return days.to_numpy("M8[D]").astype(np.int32)


def rows_on(days):
    prices = 100 * np.exp(np.random.default_rng(0).normal(0, 0.02, len(days)).cumsum())
    return [("A", str(day.date()), price) for day, price in zip(days, prices, strict=True)]


@pytest.mark.parametrize(("cadence", "year"), CADENCES.items())
def test_volatility_is_annualised_by_the_series_own_year(cadence, year):
    rows = rows_on(dates(cadence))
    prices = pd.Series([price for *_, price in rows])
    expected = prices.pct_change().rolling(20).std() * year**0.5
    shown = start(only=PLAIN).feed(rows).history("rolling", "A", "volatility")
    by_day = {day: value for day, value, status in shown if status != "closed"}
    assert [by_day[day] for _, day, _ in rows[20:]] == pytest.approx(expected[20:].tolist())
    whole = trailing_volatility(prices.to_numpy(), numbered(dates(cadence)), 20)
    np.testing.assert_allclose(whole, expected)


@pytest.mark.parametrize(("cadence", "year"), [("B", 252), ("D", 365)])
@pytest.mark.parametrize(
    "missing", [[50], [45, 52], range(44, 54), [*range(44, 48), *range(49, 53)]]
)
def test_holidays_and_outages_leave_the_year_alone(cadence, year, missing):
    days = numbered(dates(cadence).delete(list(missing)))
    assert bars_per_year(days) == year
    assert are_daily(days[None], np.array([0]), 20).all()


def test_weekly_history_that_runs_into_daily_bars_counts_each_return_for_its_span():
    days = numbered(dates("W-FRI", end="2024-06-14").append(dates("B", 10)))
    assert 20 / bars_per_year(days) == pytest.approx(10 / 52 + 10 / 252)


@pytest.mark.parametrize("cadence", ["W-SUN", "W-SAT", "W-MON", "ME", "MS"])
@pytest.mark.parametrize("live_first", [False, True])
def test_a_calendar_keeps_weekly_and_monthly_rows_whatever_their_day(cadence, live_first):
    rows, run = rows_on(dates(cadence)), start(NEW_YORK, PLAIN)
    if live_first:
        run.at("2024-07-01", rows[-1:]).at("2024-07-02", rows[:-1])
    else:
        run.feed(rows)
    assert closes(run) == [price for *_, price in rows]
    assert run.alerts == list(diagnose_series(run.engine.view.prices)) == []


def test_daily_repeats_through_a_long_holiday_are_left_out():
    days = pd.date_range("2024-02-01", "2024-02-20")
    run = start('[prices.A]\ncalendar = "XSHG"', PLAIN).feed(rows_on(days))
    assert len(closes(run)) == 8


@pytest.mark.parametrize(
    ("cadence", "known"), [("B", True), ("D", True), ("W", False), ("ME", False)]
)
def test_features_of_daily_bars_are_unknown_on_slower_ones(cadence, known):
    prices, row = start(only=PLAIN).feed(rows_on(dates(cadence))).engine.view.prices, np.array([0])
    feature = Feature("index", "volatility")
    assert np.isfinite(feature.of_series(prices, row, daily=True)[0]) == known
    assert np.isfinite(feature.of_series(prices, row, daily=False)[0])
    assert np.isfinite(Feature("index", "level").of_series(prices, row, daily=True)[0])
    assert feature.too_slow(prices, row)[0] != known
