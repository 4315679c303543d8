"""The signals of the cross-section, against matrices that numpy and pandas form in full."""

import numpy as np
import pandas as pd
import pytest

from tests.risks.systemic.markets import daily, run, shares


@pytest.fixture(scope="module")
def closes():
    """They end on a Monday, when the weekly figures are new. One share has a gap."""
    table = shares(301, 15)
    table.iloc[100:102, 3] = np.nan
    return table


@pytest.fixture(scope="module")
def desk(closes):
    return run(closes, monitor="cross_section")


def returns_of(closes):
    return closes.apply(lambda column: column.dropna().pct_change())


def before_today(closes, days):
    """The returns of so many calendar days, of those that the window of bars holds."""
    returns = returns_of(closes)
    return returns[returns.index[-1] - pd.Timedelta(days=days) :].iloc[:-1].tail(258)


def latest(desk, metric):
    return daily(desk, metric, "cross_section", "shares").iloc[-1]


def test_correlation_is_the_mean_of_the_matrix(desk, closes):
    matrix = before_today(closes, 91).corr().to_numpy()
    assert latest(desk, "correlation") == pytest.approx(matrix[np.triu_indices(15, 1)].mean())


def test_breadth_counts_the_shares_above_their_average(desk, closes):
    averages = closes.apply(lambda column: column.dropna().rolling(200).mean().shift())
    expected = (closes > averages).mean(axis=1).tail(90)
    assert expected.nunique() > 3
    assert daily(desk, "breadth", "cross_section", "shares").tail(90).tolist() == expected.tolist()


def test_turbulence_is_the_mahalanobis_distance():
    closes = shares(301, 15)
    past, today = before_today(closes, 365).to_numpy(), returns_of(closes).iloc[-1].to_numpy()
    market = past.mean(axis=1, keepdims=True)
    betas, residuals, *_ = np.linalg.lstsq(market, past)
    covariance = (market**2).mean() * betas.T @ betas + np.diag(residuals / len(past))
    expected = today @ np.linalg.solve(covariance, today) / 15
    assert latest(run(closes, monitor="cross_section"), "turbulence") == pytest.approx(expected)


def test_turbulence_follows_that_of_the_sample_covariance(desk, closes):
    returns, found = returns_of(closes), daily(desk, "turbulence", "cross_section", "shares")
    inverse = np.linalg.inv(returns.iloc[:-50].cov())
    distances = returns.tail(50).apply(lambda day: day @ inverse @ day, axis=1)
    assert found.corr(distances) > 0.9
    assert found.mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("market", [None, "SP500"])
def test_the_crash_loss_is_that_of_a_weighted_regression(closes, market):
    closes, names = closes.assign(SP500=closes.iloc[:, 5:].mean(axis=1)), closes.columns
    text = f'[monitors.crash_loss]\nmarket = "{market}"' if market else ""
    board = run(closes, text=text, monitor="crash_loss").engine.view.scores["crash_loss"]
    past = before_today(closes, 365)
    common = past[market] if market else past[names].mean(axis=1)
    assert board.table.keys.tolist() == names.tolist()
    for name in names:
        own = past[name].dropna()
        along, ages = common[own.index], (closes.index[-1] - own.index).days
        kept = np.median([own, -2 * along, 4 * along], axis=0)
        beta = np.polyfit(along, kept, 1, w=np.sqrt(0.5 ** (ages / 126)))[0]
        assert board.value(name, "loss") == pytest.approx(1 - np.exp(np.log(0.6) * beta), rel=2e-3)
    assert board.value("S014", "loss") > 0.4 > board.value("S000", "loss") > 0


def test_a_silent_share_has_no_crash_loss_and_a_new_one_warms_up(closes):
    closes = closes.copy()
    closes.iloc[-15:, 0] = closes.iloc[:-20, 1] = np.nan
    desk = run(closes, monitor="crash_loss")
    assert desk.history("crash_loss", "S000", "loss")[-1][1:] == (None, "stale")
    assert desk.history("crash_loss", "S001", "loss")[-1][1:] == (None, "warming")
