"""The risk definitions on cases that are known to go wrong, and against scipy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foreshock.risks.portfolio.coverage import ZONES, coverage
from foreshock.risks.portfolio.performance import compound_return, performance
from foreshock.risks.portfolio.value_at_risk import MEASURES, Model, day_weights, measure


def ratios(returns, benchmark=None):
    returns = np.array(returns, float)
    benchmark = returns if benchmark is None else np.array(benchmark, float)
    return performance(returns, benchmark, np.zeros(len(returns)), 1.0)


def test_shortfall_counts_the_boundary_day_by_its_fraction():
    figures = measure(np.array([-0.10, -0.04, *[0.01] * 28]), 1.0, Model.at(0.95, 0.95))
    assert figures[MEASURES.index("historical_shortfall")] == pytest.approx(0.08)


def test_sortino_divides_by_the_shortfall_over_all_periods():
    assert ratios([0.03, -0.01, 0.03, -0.01]).sortino == pytest.approx(math.sqrt(2))


@pytest.mark.parametrize(
    "returns", [[0.001] * 10, np.diff(steady := 1.001 ** np.arange(11)) / steady[:-1]]
)
def test_a_steady_return_has_no_ratios(returns):
    found = ratios(returns)
    assert found.volatility == 0
    assert np.isnan([found.sharpe, found.sortino, found.beta, found.treynor]).all()


def test_treynor_needs_a_positive_beta():
    found = ratios([0.02, -0.01, 0.03], [-0.02, 0.01, -0.03])
    assert found.beta == pytest.approx(-1)
    assert math.isnan(found.treynor)


def test_years_compound():
    assert compound_return(1.21626 * 1.117576, 3.0) == pytest.approx(0.1077, abs=1e-4)
    assert math.isnan(compound_return(1.1, 0.5))
    assert math.isnan(compound_return(-0.2, 2.0))


@given(
    st.lists(st.integers(-1000, 1000), min_size=40, max_size=120),
    st.floats(-1, 1),
    st.sampled_from([0.5, 0.9, 0.95, 0.975]),
)
def test_day_weights_give_each_measure(profits, direction, confidence):
    profits, model = np.array(profits, float), Model.at(confidence, confidence)
    figures = dict(zip(MEASURES, measure(profits, direction, model), strict=True))
    weighted = {name: -day_weights(name, profits, direction, model) @ profits for name in MEASURES}
    assert weighted == pytest.approx(figures, abs=1e-9)
    quantile = np.quantile(profits, 1 - confidence, method="weibull")
    assert figures["historical_var"] == pytest.approx(-quantile, abs=1e-9)


def test_a_market_fall_raises_the_risk_of_a_short_as_of_a_long():
    moves = np.append(np.tile([1.0, -1.0], 124), [-5, -5])
    long, short = (measure(side * moves, side, Model.at(0.9, 0.9))[0] for side in (1.0, -1.0))
    after_a_rise = measure(-moves, 1.0, Model.at(0.9, 0.9))[0]
    assert short == pytest.approx(long, rel=0.1)
    assert after_a_rise < 0.8 * short


def test_basel_zones_over_250_days():
    zones = [ZONES[int(coverage(1.0 * (np.arange(250) < count), 0.01).zone)] for count in range(12)]
    assert zones == ["green"] * 5 + ["amber"] * 5 + ["red"] * 2


@pytest.mark.parametrize("seed", range(3))
def test_coverage_tests_equal_scipys_likelihood_ratio_tests(seed):
    days = 1.0 * (np.random.default_rng(seed).random(500) < 0.03)
    days[100:103] = 1
    counts = np.bincount(days.astype(int))
    frequency = stats.power_divergence(counts, [495, 5], lambda_="log-likelihood")
    table = stats.contingency.crosstab(days[:-1], days[1:]).count
    clustering = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")
    both = stats.chi2.sf(frequency.statistic + clustering.statistic, 2)
    found = coverage(days, 0.01)
    assert found[2:5] == pytest.approx((frequency.pvalue, clustering.pvalue, both))


def test_days_without_a_forecast_are_not_counted_as_calm():
    assert coverage(np.array([np.nan, 1, np.nan, 0]), 0.01)[:2] == (2, 1)
    assert math.isnan(coverage(np.full(3, np.nan), 0.01).zone)


@given(st.lists(st.integers(-5, 5), min_size=20, max_size=90), st.sampled_from([0.5, 0.8, 0.95]))
def test_historical_var_is_a_quantile_however_the_days_tie_or_fall(profits, confidence):
    profits = np.array(profits, float)
    found = measure(profits, 1.0, Model.at(confidence, confidence))[2]
    assert found == pytest.approx(-np.quantile(profits, 1 - confidence, method="weibull"), abs=1e-9)
