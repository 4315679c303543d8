import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.desks import start

PLAIN = ("rolling", "rates", "feeds")
DAYS = [str(day.date()) for day in pd.bdate_range("2024-03-04", periods=300)]


def daily(values, key="A"):
    return [(key, day, value) for day, value in zip(DAYS, values, strict=False)]


def by_second(values, key="A"):
    return [(key, f"2024-03-04T15:00:{second:02}Z", value) for second, value in enumerate(values)]


def closes(run, kind="prices", key="A"):
    series = run.engine.view.series(kind)
    window = series.closes[series.row_of[key]]
    return window[~np.isnan(window)].tolist()


def test_the_open_bar_is_scored_at_once_and_only_its_close_stays():
    run = start(only=PLAIN).feed(
        [
            ("A", "2024-03-04", 100),
            ("A", "2024-03-05T10:15Z", 97),
            ("A", "2024-03-05T15:00Z", 101),
            ("A", "2024-03-06T10:00Z", 102.01),
        ]
    )
    assert run.values("rolling", "A", "return")[1:] == pytest.approx([-0.03, 0.01, 0.01])
    assert closes(run) == [100, 101, 102.01]


@pytest.mark.parametrize("series", [daily, by_second])
@pytest.mark.parametrize("bad", [25100, 2.51, 0, -251])
def test_one_bad_tick_is_left_out_with_a_data_alert_and_no_page(series, bad):
    run = start('step = "1s"', PLAIN).feed(series([250, bad, 252]))
    assert closes(run)[-1] == 252
    assert bad not in closes(run)
    assert {alert.route for alert in run.alerts} == {"data"}
    assert ("BadTick", "prices/A", "firing") in run.changes
    assert run.values("rolling", "A", "drawdown") == [0, 0]


def test_the_return_across_a_bad_tick_joins_its_neighbours():
    run = start(only=PLAIN).feed(daily([250, 25100, 252, 253]))
    assert run.values("rolling", "A", "return")[1] == pytest.approx(0.008)
    assert run.engine.firing() == []


def test_a_repeat_of_a_bad_tick_does_not_confirm_it():
    bad = ("A", DAYS[1], 2.5)
    run = start(only=PLAIN).feed(daily([250, 2.5])).at(DAYS[2] + "T09:00Z", [bad])
    assert closes(run) == [250]
    assert closes(run.at(DAYS[2], [("A", DAYS[2], 252)]).at(DAYS[3], [bad])) == [250, 252]


def test_a_correction_replaces_a_held_tick():
    run = start(only=PLAIN).feed(daily([250, 25100])).at(DAYS[2], [("A", DAYS[1], 251)])
    assert closes(run) == [250, 251]


def test_a_real_crash_pages_on_its_second_tick():
    history = [("A", "2024-03-01", 100), *by_second([100, 80, 79.5])]
    [alert] = start('step = "1s"', PLAIN).feed(history).alerts
    assert (alert.rule, alert.value) == ("SharpFall", pytest.approx(-0.205))
    assert alert.time == pd.Timestamp("2024-03-04T15:00:02.999Z").value // 10**6


def test_an_undeclared_halving_is_real_once_confirmed():
    run = start(only=PLAIN).feed(daily([200, 100, 101]))
    assert run.history("rolling", "A", "return")[1:] == [
        (DAYS[1], -0.5, "live"),
        (DAYS[2], pytest.approx(0.01), "live"),
    ]
    assert [alert.rule for alert in run.engine.firing()] == ["SharpFall"]


def test_a_declared_split_is_no_fall():
    run = start(f"[prices.A]\nsplits = {{ {DAYS[1]} = 2 }}", PLAIN).feed(daily([200, 100, 101]))
    assert run.values("rolling", "A", "return") == [None, 0, pytest.approx(0.01)]
    assert run.values("rolling", "A", "drawdown") == [0, 0, 0]
    assert run.alerts == []
    assert closes(run.at(DAYS[3], [("A", DAYS[0], 198)])) == [99, 100, 101]


def test_a_dividend_is_no_fall_and_no_new_shares():
    run = start(f"[prices.A]\ndividends = {{ {DAYS[1]} = 20 }}", PLAIN).feed(daily([100, 80, 84]))
    assert run.values("rolling", "A", "return") == pytest.approx([None, 0, 0.05])
    assert run.alerts == []
    assert run.engine.view.prices.shares_now(0, 0) == 1
    assert len(run.engine.view.prices.splitting) == 0


@given(
    st.permutations(range(8)),
    st.dictionaries(st.integers(0, 9), st.floats(-1e-4, 3)),
    st.sets(st.integers(0, 9), max_size=2),
)
def test_closes_are_the_publishers_adjusted_closes_in_any_order(order, dividends, splits):
    shares = pd.Series([2.0 if day in splits else 1.0 for day in range(8)])
    cash = pd.Series([dividends.get(day, 0.0) for day in range(8)])
    quoted = pd.Series([400.0, 404, 398, 410, 420, 415, 401, 407]) / shares.cumprod()
    factors = (1 - cash * shares / quoted.shift()) / shares
    expected = quoted * factors[::-1].cumprod()[::-1].shift(-1, fill_value=1)
    desk = "[prices.A]\ndividends = {{ {} }}\nsplits = {{ {} }}".format(
        ", ".join(f"{DAYS[day]} = {paid}" for day, paid in dividends.items()),
        ", ".join(f"{DAYS[day]} = 2" for day in splits),
    )
    run = start(desk, PLAIN)
    for minute, day in enumerate(order):
        run.at(1_800_000_000_000 + minute * 60_000, [("A", DAYS[day], quoted[day])])
    assert closes(run) == pytest.approx(expected.tolist(), rel=1e-12)


def test_negative_prices_are_legal_and_have_no_return_after_them():
    run = start(only=PLAIN).feed(daily([20, -10, 5]))
    assert closes(run) == [20, -10, 5]
    assert run.values("rolling", "A", "return") == [None, -1.5, None]


def test_rates_move_in_basis_points_through_zero():
    run = start(only=PLAIN).feed(rates=daily([-0.5, -0.25, 0.25]))
    assert run.values("rates", "A", "change_bp") == [None, 25, 50]


@pytest.mark.parametrize("bad", [410, 0.041])
def test_a_rate_in_the_wrong_unit_is_left_out(bad):
    run = start(only=PLAIN).feed(rates=daily([4.1, 4.15] * 15 + [bad, 4.2]))
    assert closes(run, "rates")[-2:] == [4.15, 4.2]


def test_a_late_close_corrects_history_from_its_arrival_on():
    run = start(only=PLAIN).feed([("A", DAYS[0], 100), ("A", DAYS[2], 110)])
    run.at(DAYS[3] + "T08:00Z", [("A", DAYS[1], 104)])
    assert closes(run) == [100, 104, 110]
    assert run.values("rolling", "A", "return")[1:] == pytest.approx([0.1, 110 / 104 - 1])


def test_a_late_bad_tick_does_not_enter_history():
    run = start(only=PLAIN).feed(daily([100, 101, 102])).at(DAYS[3], [("A", DAYS[1], 10100)])
    assert closes(run) == [100, 101, 102]
    assert run.changes == [("BadTick", "prices/A", "firing")]


def test_a_repeat_changes_nothing():
    run = start(only=PLAIN).feed(daily([100, 101])).at(DAYS[2], daily([100, 101]))
    assert run.outcomes[-1].scores == []


def test_a_day_ends_at_the_series_own_midnight():
    rows = [("A", "2024-03-04T14:59Z", 100), ("A", "2024-03-04T15:01Z", 101)]
    run = start('step = "1d"\n[prices."*"]\ntimezone = "Asia/Tokyo"', PLAIN).feed(rows)
    assert [day for day, *_ in run.history("rolling", "A", "return")] == DAYS[:2]


def test_keys_past_the_limit_raise_an_alert_and_harm_no_others():
    run = start("max_keys = 2", PLAIN).feed([(key, DAYS[0], 1) for key in "ABC"])
    assert run.engine.view.prices.keys.tolist() == ["A", "B"]
    assert run.changes == [("TooManyKeys", "prices", "firing")]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3), st.integers(100, 104)), min_size=1))
def test_whatever_the_order_of_arrival_each_day_closes_on_its_latest_tick(arrivals):
    run, latest = start(only=PLAIN), {}
    for minute, (day, hour, price) in enumerate(arrivals):
        run.at(1_800_000_000_000 + minute * 60_000, [("A", f"{DAYS[day]}T1{hour}:00Z", price)])
        latest[day, hour] = price
    expected = {day: price for (day, _), price in sorted(latest.items())}
    assert closes(run) == list(expected.values())
