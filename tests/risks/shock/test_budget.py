"""The budget's promises, whatever the shocks and whenever they come."""

from collections import Counter

import numpy as np
import pytest

from foreshock.feeds.urgency import RUNG
from foreshock.risks.shock.budget import USUAL_LEVEL, Budget
from foreshock.times import DAY
from tests.risks.shock.markets import MONDAY, calm, closes, daily, holding, paged, pages, run

YEAR = 365 * DAY


@pytest.mark.parametrize("seed", range(20))
def test_no_flood_gets_far_past_the_budget_or_wastes_it(seed):
    random = np.random.default_rng(seed)
    a_year, a_day = random.uniform(12, 300), int(random.integers(1, 20))
    budget = Budget(a_year, a_day)
    days = random.integers(0, 4 * 365, 700).repeat(random.geometric(0.1, 700))
    times = np.sort(MONDAY + days * DAY + random.integers(0, DAY, len(days)))
    sent = np.array([time for time in times if budget.spend(int(time), *random.random(2) < 0.1)])
    assert max(Counter(sent // DAY).values()) <= a_day
    ahead = np.arange(len(sent)) - (sent - MONDAY) / YEAR * a_year
    assert (ahead - np.minimum.accumulate(ahead)).max() <= max(a_year * 2 / 3, 40)
    assert len(sent) >= 0.4 * 4 * a_year


@pytest.mark.parametrize(("a_year", "a_day"), [(12, 15), (5000, 15), (200, 5)])
def test_lesser_shocks_cannot_use_up_what_holdings_and_crashes_need(a_year, a_day):
    budget = Budget(a_year, a_day)
    for is_critical, is_held in [(False, False), (False, True), (True, True)]:
        afforded = [budget.spend(MONDAY, is_critical, is_held) for _ in range(100)]
        assert afforded[0]
        assert not afforded[-1]


def test_the_markets_pages_are_paid_for_but_leave_room_for_a_crash():
    budget = Budget(12, 15)
    budget.charge(MONDAY, 100)
    assert not budget.spend(MONDAY, is_critical=False)
    assert budget.spend(MONDAY, is_critical=True)


@pytest.mark.parametrize("seed", range(20))
def test_a_level_falls_with_the_stake_and_the_budget_and_rises_with_spending(seed):
    random = np.random.default_rng(seed)
    keys, asked = int(random.integers(2, 500)), random.uniform(5, 500)
    stakes = np.sort(random.lognormal(0, 3, keys) * (random.random(keys) < 0.5))
    flags = np.full(keys, seed % 2 == 0), np.ones(keys, bool)
    budget = Budget(asked, 1000)
    levels = budget.levels(MONDAY, *flags, stakes)
    assert (np.diff(levels) <= 0).all()
    assert Budget(4 * asked, 15).levels(MONDAY, *flags, stakes).mean() < levels.mean()
    assert Budget(None, 15).levels(MONDAY, *flags, stakes).min() >= USUAL_LEVEL
    while budget.spend(MONDAY, is_critical=False):
        pass
    assert budget.levels(MONDAY, *flags, stakes).mean() > levels.mean()
    assert (budget.levels(MONDAY + 2 * YEAR, *flags, stakes) <= levels + RUNG).all()


def test_pages_that_go_unspent_lower_the_levels_but_only_as_far_as_a_shock():
    def levels_after(asked, days):
        budget, flags = Budget(asked, 15), np.ones(100, bool)
        budget.charge(MONDAY, 0)
        return budget.levels(MONDAY + days * DAY, flags, flags, np.zeros(100))[0]

    assert levels_after(200, 0) > levels_after(200, 30) > levels_after(200, 3000) == USUAL_LEVEL
    assert levels_after(None, 3000) == levels_after(None, 0)


def test_a_holding_pages_for_a_move_that_others_do_not():
    series = {f"S{number}": closes([*calm(), 0]) for number in range(40)}
    series |= {key: closes([*calm(), -0.05]) for key in ("HELD", "WATCHED")}
    desk = run(
        "[monitors.shock]\npages_a_year = 12", prices=daily(series), positions=holding(HELD=100)
    )
    assert paged(desk) == [(0, "HELD", "warning")]
    assert ("Shock", "WATCHED", "firing") in desk.changes


def test_the_last_page_of_a_day_goes_to_the_most_money():
    falls = {"LARGE": -0.05, "SMALL": -0.06, "WATCHED": -0.07, **dict.fromkeys("ABCDEFGHIJK", 0)}
    prices = daily({key: closes([*calm(), fall]) for key, fall in falls.items()})
    desk = run(
        "[monitors.shock]\npages_a_day = 1", prices=prices, positions=holding(LARGE=-900, SMALL=10)
    )
    assert [one.key for one in pages(desk)] == ["LARGE"]


@pytest.mark.parametrize("asked", [30, 120])
def test_a_desk_gets_about_what_it_asks_for(asked):
    returns = np.random.default_rng(0).standard_t(4, (30, 3 * 260)) * 0.01
    prices = daily({f"S{number}": closes(some) for number, some in enumerate(returns)})
    found = pages(run(f"[monitors.shock]\npages_a_year = {asked}", prices=prices))
    assert len(found) / 3 == pytest.approx(asked, rel=0.35)
