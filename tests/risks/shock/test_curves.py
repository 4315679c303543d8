"""A yield curve's tenors share their pages."""

import numpy as np
import pytest

from tests.risks.shock.markets import by_the_bar, calm, closes, daily, paged, pages, run

TENORS = [f"y{tenor}" for tenor in ("1m", "3m", "6m", "1y", "2y", "3y", "5y", "7y", "10y", "30y")]


def yields(*moves):
    return (4 + np.cumsum([0, *[0.05, -0.05] * 15, *moves])).round(4).tolist()


def test_a_parallel_move_is_one_page_in_basis_points_among_many_quiet_shares():
    shares = daily({f"S{number}": closes([*calm(), 0.0]) for number in range(60)})
    curve = {key: yields(-0.30) for key in TENORS} | {"y2y": yields(-0.35)}
    desk = run(prices=shares, rates=daily(curve | {"DE2Y": yields(0.3), "DE10Y": yields(0.0)}))
    assert sorted(paged(desk)) == [(0, "DE2Y", "warning"), (0, "y2y", "warning")]
    [summary] = [page.summary for page in pages(desk) if page.key == "y2y"]
    assert "y2y has fallen 35 bp" in summary
    assert summary.endswith("; 9 more tenors of US moved -30 bp")


def test_on_a_desk_of_rates_the_markets_page_has_the_basis_points():
    [page] = pages(run(rates=daily({key: yields(-0.30) for key in TENORS})))
    assert (page.rule, page.summary.count("down 30 bp")) == ("MarketShock", 3)


def test_tenors_that_follow_within_the_day_page_again_only_if_it_worsens():
    noise = np.random.default_rng(0).normal(0, 0.003, 288 * 10).cumsum()

    def ticks(key, lag):
        falls = np.r_[np.zeros(lag), np.full(40, -0.4), np.full(40 - lag, -1.2)]
        return by_the_bar(4 + np.r_[noise, noise[-1] + falls], key)

    rates = sorted(ticks("US2Y", 0) + ticks("US10Y", 6), key=lambda row: row[1])
    late = [page for page in pages(run(rates=rates)) if "has fallen" in page.summary]
    assert [(page.key, page.stage) for page in late] == [("US2Y", 1), ("US2Y", 2)]


@pytest.mark.parametrize("key", ["^IRX", "DGS3MO", "BAA10Y"])
def test_a_yield_or_spread_among_the_prices_is_judged_as_it_is_among_the_rates(key):
    # Bills fell so in 2008. As a price's, each of the last moves would be doubted or left out.
    rows = daily({key: [*(value - 3.2 for value in yields()), 0.03, 0.07, 0.0, 0.02, 0.01]})
    as_price, as_rate = (
        [alert.summary for alert in pages(run(**{stream: rows}))] for stream in ("prices", "rates")
    )
    assert as_price == as_rate
    assert f"{key} has fallen 77 bp" in as_price[0]


def test_another_publishers_series_of_a_tenor_is_not_one_more_tenor():
    shares = daily({f"S{number}": closes([*calm(), 0.0]) for number in range(60)})
    curve = dict.fromkeys(["DGS10", "US10Y", "DGS2", "US2Y"], yields(-0.30))
    [page] = pages(run(prices=shares, rates=daily(curve)))
    assert page.summary.endswith("; 1 more tenor of US moved -30 bp")


@pytest.mark.parametrize("stream", ["prices", "rates"])
def test_the_vix_may_double_on_either_stream_without_being_doubted(stream):
    # As on 5 February 2018. A zero is still no value.
    desk = run(**{stream: daily({"^VIX": [*closes(calm(sigma=0.15), 17), 37.0, 0.0, 30.0]})})
    [page] = pages(desk)
    assert page.summary.endswith("from 17 to 37")
    assert 0 not in desk.engine.view.series(stream).closes
