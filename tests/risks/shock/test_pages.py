"""Which moves of one key wake someone, and how often."""

import numpy as np
import pytest

from tests.risks.shock.markets import (
    MONDAY,
    after_calm,
    by_the_bar,
    calm,
    closes,
    daily,
    paged,
    pages,
    run,
    weekday,
)

WARNING, CRITICAL = "warning", "critical"
BARS_A_DAY = 288


@pytest.mark.parametrize(
    ("returns", "expected"),
    [
        pytest.param([-0.03, 0.03], [], id="three sigmas"),
        pytest.param([-0.05], [(0, WARNING)], id="a fall"),
        pytest.param([0.05], [(0, WARNING)], id="a rise"),
        pytest.param([-0.12], [(0, CRITICAL)], id="a crash"),
        pytest.param([-0.05, -0.01, -0.01], [(0, WARNING)], id="a drift afterwards"),
        pytest.param(
            [-0.06, -0.2, -0.3], [(0, WARNING), (1, CRITICAL), (2, CRITICAL)], id="three crashes"
        ),
        pytest.param([0.3, 0.3], [(0, CRITICAL), (1, CRITICAL)], id="a squeeze"),
        pytest.param([-0.1, 0.1], [(0, CRITICAL)], id="a rebound"),
        pytest.param([-0.05, 0.09], [(0, WARNING), (1, WARNING)], id="a rebound past the start"),
        pytest.param([-0.1, 0.1, -0.1], [(0, CRITICAL), (2, CRITICAL)], id="a rebound that fails"),
        pytest.param([0.35, -0.25], [(0, CRITICAL), (1, WARNING)], id="a bubble that bursts"),
        pytest.param([-0.05, 0, 0, -0.06], [(0, WARNING), (3, WARNING)], id="two shocks"),
    ],
)
def test_daily_closes_page_when_there_is_news(returns, expected):
    assert [(day, severity) for day, _, severity in paged(after_calm(*returns))] == expected


def test_a_second_fall_by_just_the_same_share_is_news():
    desk = run(prices=daily({"A": [127, 128] * 16 + [96, 72]}))
    assert [one.severity for one in pages(desk)] == [CRITICAL, CRITICAL]


def test_a_worsening_shock_is_one_incident():
    first, second = pages(after_calm(-0.06, -0.2))
    assert (first.stage, second.stage) == (1, 2)
    assert first.incident == second.incident
    assert first.id != second.id
    assert "A has fallen 20.0%" in second.summary


def test_a_page_for_a_slower_further_fall_does_not_call_it_steady():
    desk = after_calm(-0.045, -0.047, 0)
    assert [one.severity for one in pages(desk)] == [WARNING, CRITICAL]
    assert ["steady" in one.summary for one in desk.alerts] == [False, False, True]


def test_a_price_below_zero_pages_at_once_and_its_recovery_does_not():
    desk = run(prices=daily({"OIL": [*closes(calm(), 30), -25, 12, 17]}))
    [page] = pages(desk)
    assert paged(desk) == [(0, "OIL", CRITICAL)]
    assert "has fallen 55 " in page.summary
    assert page.input_ages == {"prices/OIL": 0}
    assert "unconfirmed" in page.summary


def test_a_volatility_index_pages_for_a_spike_and_not_for_relief():
    levels = closes([*calm(sigma=0.05), -0.35, 0, 0, 0.45, -0.35], 30)
    assert paged(run(prices=daily({"^VIX": levels}))) == [(3, "^VIX", WARNING)]
    assert paged(run(prices=daily({"A": levels})))[0] == (0, "A", CRITICAL)


@pytest.mark.parametrize(
    ("history", "harmless", "shock"),
    [
        ([0.05] * 31, 0.06, 0.55),
        ([0.02, 0.03] * 16, 0.09, 0.2),
        ([0.051, 0.052] * 16, 0.08, 0.2),
        ([0.0, 0.0, 0.01, 0.0] * 8, -0.05, -0.2),
        ([5.31, 5.32] * 16, 5.39, 5.5),
        ([0.0531, 0.0532] * 16, 0.0533, 0.055),
    ],
)
def test_a_still_yield_pages_only_for_a_real_move(history, harmless, shock):
    assert not pages(run(rates=daily({"BILL": [*history, harmless]})))
    assert len(pages(run(rates=daily({"BILL": [*history, shock]})))) == 1


@pytest.mark.parametrize(
    ("key", "harmless", "shock"), [("A", 0.06, 0.12), ("EURUSD", 0.02, 0.04), ("BTCUSD", 0.12, 0.2)]
)
def test_a_new_key_is_judged_by_its_class(key, harmless, shock):
    assert not pages(run(prices=daily({key: closes([-harmless])})))
    [page] = pages(run(prices=daily({key: closes([-shock])})))
    assert any("history is short" in note for note in page.notes)


def test_a_new_key_that_stood_still_is_not_thought_calm():
    assert not pages(run(prices=daily({"A": closes([0.0001, -0.0001, 0.0001, 0.03])})))


def calm_bars(seed=0):
    """The five-minute returns of three days, at 1% a day."""
    return np.random.default_rng(seed).normal(0, 0.01 / BARS_A_DAY**0.5, 3 * BARS_A_DAY).tolist()


@pytest.mark.parametrize("factor", [0.01, 0.6, 0.93, 1.07, 1.4, 100])
def test_a_bad_tick_pages_no_one(factor):
    values = closes(calm_bars())
    values[-20] *= factor
    desk = run(prices=by_the_bar(values))
    assert ("BadTick", "prices/A", "firing") in desk.changes
    assert not [one for one in desk.alerts if one.is_page]


@pytest.mark.parametrize("seed", range(3))
def test_a_slide_pages_before_half_way_and_again_as_it_worsens(seed):
    before = calm_bars(seed)
    first, *later = pages(run(prices=by_the_bar(closes([*before, *[-0.004] * 40]))))
    assert 0 < (first.time - MONDAY) // 300_000 - len(before) < 20
    assert first.severity == WARNING
    assert [one.severity for one in later] in ([CRITICAL], [CRITICAL] * 2)


def seconds(values, key="A"):
    return [
        (key, f"2024-05-02T14:{tick // 30:02}:{tick % 30 * 2:02}Z", value)
        for tick, value in enumerate(values)
    ]


def test_a_crash_that_is_over_within_a_step_pages():
    ticks = seconds([80, 80.01] * 32 + [70, 58, 55, 66, 78] + [80, 80.01] * 20)
    found = pages(run(prices=ticks))
    assert found[-1].severity == CRITICAL
    assert all("fallen" in one.summary for one in found)


def test_a_last_print_before_a_halt_pages_as_unconfirmed_within_seconds():
    halted, other = seconds([80, 80.01] * 30 + [56]), seconds([20, 20.01] * 60, "B")
    [page] = pages(run(prices=sorted(halted + other, key=lambda row: row[1])))
    assert page.summary.endswith("from 80.01 to 56 (unconfirmed: no second tick yet)")
    assert page.time - np.datetime64("2024-05-02T14:02:00", "ms").astype(int) < 5000


def test_a_bad_tick_in_a_shock_does_not_silence_its_next_stage():
    before = closes([*calm(24 * 8, 0.002), -0.07, 0.001])
    slide = closes([-0.01] * 12, before[-1] * 1.001)
    found = pages(run(prices=by_the_bar([*before, 55, *slide], minutes=60)))
    assert ["unconfirmed" in one.summary for one in found[-2:]] == [True, False]
    assert "to 55 " in found[-2].summary


def test_a_crash_in_the_last_bar_of_a_session_pages_that_evening():
    times = [
        f"{weekday(day)}T{minute // 60}:{minute % 60:02}:00Z"
        for day in range(9)
        for minute in range(14 * 60 + 35, 21 * 60 + 1, 5)
    ]
    values = [*closes(calm(len(times), 0.001))[:-2], 80]
    desk = run(prices=[("A", *row) for row in zip(times, values, strict=True)])
    [page] = pages(desk.feed(prices=[("B", f"{weekday(8)}T22:00:00Z", 1)]))
    assert "to 80 (unconfirmed" in page.summary


def test_a_penny_share_does_not_page_for_a_tick():
    assert not pages(run(prices=daily({"A": [0.03] * 30 + [0.02, 0.02, 0.03]})))
    bounce = np.random.default_rng(0).choice([0.02, 0.03], 3 * BARS_A_DAY)
    assert not pages(run(prices=by_the_bar(bounce)))
    assert pages(run(prices=daily({"A": [0.15] * 30 + [0.08]})))


def test_bounce_round_a_peg_does_not_page_and_its_break_does():
    bounce = (1 + np.random.default_rng(1).normal(0, 0.0001, 40 * BARS_A_DAY)).round(4)
    [page] = pages(run(prices=by_the_bar([*bounce, 0.99, 0.99], "USDCUSD")))
    assert "to 0.99" in page.summary


def test_one_devaluation_does_not_hide_the_next():
    rates = [3.75] * 30 + [4.5] * 20 + [5.2]
    assert [day for day, _, _ in paged(run(prices=daily({"USDSAR": rates})))] == [-1, 19]
