import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from foreshock.risks.operational.compound import compound
from foreshock.risks.operational.loss_forecast import forecast
from foreshock.risks.operational.loss_history import MONTH, LossHistory

YEAR = 12 * MONTH


def history_of(times, amounts, now=3 * YEAR):
    history = LossHistory.starting(0, half_life=3 * YEAR)
    history.advance(now)
    history.record(times, amounts)
    return history


@pytest.mark.parametrize("dispersion", [1, 6])
@pytest.mark.parametrize("expected", [3, 200, 1e7])
def test_compounding_agrees_with_simulation(expected, dispersion):
    random, sizes = np.random.default_rng(0), np.geomspace(1, 300, 25)
    chances = sizes**-1.3 / (sizes**-1.3).sum()
    rates = np.full(60_000, expected, float)
    if dispersion > 1:
        rates = random.gamma(rates / (dispersion - 1), dispersion - 1)
    simulated = random.multinomial(random.poisson(rates), chances) @ sizes
    totals = compound(sizes[None], expected * chances[None], dispersion, 0.99)
    for level in 0.75, 0.9, 0.99:
        exceeded = (simulated > totals.quantiles(level)[0]).mean()
        assert exceeded == pytest.approx(1 - level, rel=0.12)


def test_intervals_cover_the_true_quantile_of_a_heavy_tail():
    random = np.random.default_rng(1)
    years = np.repeat(np.arange(40_000), random.poisson(100, 40_000))
    totals = np.bincount(years, 1000 * random.pareto(2.5, len(years)))
    truth, covered, exceeded = np.quantile(totals, 0.99), [], []
    for count in random.poisson(300, 80):
        history = history_of(
            random.integers(3 * YEAR, size=count), 1000 * random.pareto(2.5, count)
        )
        found = forecast(history, YEAR, 0.99)
        covered.append(found.low < truth < found.high)
        exceeded.append((totals > found.capital).mean())
    assert np.mean(covered) >= 0.93
    # Allowing for a drift that this book does not have, the capital errs on the high side.
    assert 0.001 < np.mean(exceeded) < 0.01


def test_a_loss_taken_out_later_leaves_no_trace_and_recoveries_are_no_losses():
    random = np.random.default_rng(2)
    times, amounts = random.integers(YEAR, size=200), random.lognormal(7, 1, 200)
    clean, amended = history_of(times, amounts), history_of(times, amounts, now=YEAR)
    slip = np.array([YEAR // 2, 5]), np.array([1e15, -300])
    amended.record(*slip)
    amended.advance(3 * YEAR)
    amended.record(*slip, signs=-1)
    assert forecast(amended, YEAR, 0.99).capital == pytest.approx(
        forecast(clean, YEAR, 0.99).capital
    )


@pytest.mark.parametrize("amount", [1e-3, 250, 1e12])
def test_equal_losses_need_about_their_count(amount):
    times = np.linspace(0, 3 * YEAR, 3000).astype(int)
    found = forecast(history_of(times, np.full(3000, amount)), YEAR, 0.995)
    assert found.losses == pytest.approx(1000, rel=0.01)
    assert 1050 < found.capital / amount < 1200


def test_clustered_losses_call_for_more_capital():
    random = np.random.default_rng(3)
    amounts, even = random.lognormal(7, 0.5, 3600), np.linspace(0, 3 * YEAR, 3600).astype(int)
    calm, stormy = history_of(even, amounts), history_of(even // (3 * MONTH) * 3 * MONTH, amounts)
    assert calm.frequency().dispersion() == 1
    assert forecast(stormy, YEAR, 0.99).capital > 1.5 * forecast(calm, YEAR, 0.99).capital


def test_a_growing_book_is_forecast_from_where_it_stands_now():
    random = np.random.default_rng(4)
    times = (3 * YEAR * random.power(2, 6000)).astype(int)
    amounts = random.lognormal(7 + 0.3 * times / YEAR, 0.5)
    last_year = amounts[times > 2 * YEAR].sum()
    assert last_year < forecast(history_of(times, amounts), YEAR, 0.99).median < 2 * last_year


@pytest.mark.parametrize("level", [0.9, 0.995, 0.9999])
def test_capital_reaches_its_level_when_doubt_about_parameters_outweighs_chance(level):
    """Many losses in a short time: the total is normal, and its spread is the parameters'."""
    random = np.random.default_rng(5)
    times, amounts = random.integers(4 * MONTH, size=5000), random.lognormal(7, 0.5, 5000)
    history = history_of(times, amounts, now=4 * MONTH)
    one_deviation, found = (forecast(history, 20 * YEAR, one) for one in (ndtr(1), level))
    deviations = np.log(found.capital / found.median) / np.log(one_deviation.capital / found.median)
    assert deviations == pytest.approx(ndtri(level), rel=0.07)
