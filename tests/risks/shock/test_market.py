"""A move of the whole market is one page."""

import numpy as np
import pytest

from tests.risks.shock.markets import by_the_bar, calm, closes, daily, holding, paged, pages, run

KEYS = [f"S{number:02}" for number in range(20)]


def market(*days, sigma=0.01, **own):
    """Every share has these returns after a calm month, except those that are named."""
    return daily({key: closes([*calm(sigma=sigma), *own.get(key, days)]) for key in KEYS})


def test_it_names_its_leaders_and_the_rest_stay_visible():
    desk = run(prices=market(-0.05, S07=[-0.09], S03=[-0.08], S11=[-0.07]))
    [page] = pages(desk)
    assert page.rule == "MarketShock"
    assert page.summary.endswith("at -5.0%; led by S07, S03, S11")
    assert {one.key for one in desk.alerts if one.severity == "info"} == set(KEYS)


def test_holdings_lead_by_the_money_at_stake():
    prices = market(-0.05, S07=[-0.09])
    [page] = pages(run(prices=prices, positions=holding(S01=10, S02=-500)))
    assert [driver.name for driver in page.drivers[:3]] == ["S02", "S01", "S07"]


def test_a_share_far_beyond_the_rest_has_its_own_page():
    found = paged(run(prices=market(-0.04, S05=[-0.3])))
    assert [key for _, key, _ in found] == ["market", "S05"]


def test_a_few_shocks_are_not_the_market():
    found = paged(run(prices=market(0.0, S01=[-0.05], S02=[-0.06])))
    assert {key for _, key, _ in found} == {"S01", "S02"}


def test_an_ordinary_bad_day_pages_no_one():
    assert not pages(run(prices=market(-0.022)))


def test_each_day_of_a_crisis_pages_however_large_sigma_has_become():
    desk = run(prices=market(-0.03, -0.03, 0.03, -0.03, sigma=0.02))
    assert paged(desk) == [(day, "market", "warning") for day in (0, 1, 3)]


def test_a_wild_market_cannot_page_every_day_nor_hide_a_crash():
    days = [-0.03, 0.031] * 75
    desk = run(prices=market(*days, -0.03, sigma=0.02, S05=[*days, -0.17]))
    found = paged(desk)
    assert 40 < len(found) < 70

    desk = run("[monitors.shock]\npages_a_year = 1", prices=market(-0.03, -0.03, sigma=0.02))
    assert len(pages(desk)) == 1


def test_a_day_has_few_pages_however_many_keys_move():
    falls = np.linspace(-0.1, -0.3, 24)
    moving = {f"M{place:02}": closes([*calm(), fall]) for place, fall in enumerate(falls)}
    still = {f"S{place}": closes([*calm(), 0]) for place in range(80)}
    found = [key for _, key, _ in paged(run(prices=daily(moving | still)))]
    assert 10 <= len(found) <= 15
    assert sorted(found) == list(moving)[-len(found) :]


def coins(*returns):
    """Three that move together in five-minute bars, after calm days that end at 02:00."""
    before = np.random.default_rng(0).normal(0, 0.001, 6 * 288 + 24).tolist()
    rows = [by_the_bar(closes([*before, *returns]), f"{key}USD") for key in ("BTC", "ETH", "SOL")]
    return sorted((row for some in rows for row in some), key=lambda row: row[1])


def test_a_move_that_every_key_is_already_in_pages_again_as_it_deepens():
    found = pages(run(prices=coins(*[-0.005] * 100)))
    assert [one.severity for one in found][:2] == ["warning", "critical"]
    assert {one.rule for one in found} == {"MarketShock"}
    assert len(found) <= 4


def test_a_crash_of_a_few_keys_is_critical():
    [page] = pages(run(prices=coins(-0.3, 0.001, 0.001)))
    assert (page.rule, page.severity) == ("MarketShock", "critical")


@pytest.mark.parametrize("wait", [0, 150])
def test_yesterdays_move_does_not_page_again_today(wait):
    returns = [*calm(wait, 0.001), -0.1, *calm(400, 0.001)]
    assert len(pages(run(prices=coins(*returns)))) == 1


def test_a_page_that_rests_on_lone_jumps_says_so():
    desk = run(prices=market(-0.6, 1.5))
    [page] = pages(desk)
    assert page.rule == "MarketShock"
    assert "unconfirmed" in page.summary


def test_a_leader_that_rose_is_not_passed_off_as_one_that_fell():
    vix = daily({"VIX": closes([*calm(sigma=0.03), 0.45], 15)})
    [page] = pages(run(prices=market(-0.04), rates=vix))
    assert "have fallen" in page.summary
    assert "led by VIX up 45.0%, S00" in page.summary


def test_there_is_no_typical_move_while_no_key_is_moving():
    desk = run(prices=market(0.0))
    assert desk.engine.view.scores["market_shock"].value("market", "typical_move") == 0
