import numpy as np
import pandas as pd
import pytest

from foreshock.errors import InputError
from foreshock.files import read_events
from foreshock.risks.invest.training.graph_network.forecasts import (
    GraphSettings,
    as_indicators,
    walk_forward,
    yearly_errors,
)
from foreshock.training.recipes import load_job, run
from tests.evaluation.recomputing import assert_figures_follow_from_predictions

torch = pytest.importorskip("torch")

DAYS = pd.bdate_range("2020-01-01", periods=400, name="date")
TINY = GraphSettings(channels=4, steps=3)


def walks():
    moves = np.random.default_rng(0).normal(0, 0.01, (len(DAYS), 3))
    return pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), DAYS, ["A", "B", "C"])


def test_every_day_of_the_window_and_every_share_has_a_say():
    from foreshock.risks.invest.training.graph_network.wavenet import WINDOW_DAYS, GraphWaveNet

    torch.manual_seed(0)
    windows = torch.randn(1, 3, WINDOW_DAYS, requires_grad=True)
    GraphWaveNet(3, 8).eval()(windows)[0, 0].sum().backward()
    assert WINDOW_DAYS == 40
    assert (windows.grad != 0).all()


def test_a_forecast_owes_nothing_to_later_prices():
    closes, origins = walks(), np.array([250, 300])
    changed = closes.copy()
    changed.iloc[251:] *= 2
    first, second = (
        as_indicators(walk_forward(one, origins, TINY))["value"] for one in (closes, changed)
    )
    assert first[:3].equals(second[:3])
    assert not first[3:].equals(second[3:])


def test_a_share_is_not_forecast_from_before_its_listing():
    closes = walks()
    closes.loc[: DAYS[230], "C"] = 0
    forecasts = as_indicators(walk_forward(closes, np.array([250, 280]), TINY))
    assert forecasts["entity"].tolist() == [*"ABABC"]


def test_it_learns_a_pattern_that_the_last_price_misses():
    cycles = np.sin(np.arange(len(DAYS))[:, None] / 5 + [0, 2, 4])
    closes = pd.DataFrame(100 + 5 * cycles, DAYS, ["A", "B", "C"])
    fitting = GraphSettings(channels=8, steps=100, learning_rate=0.005)
    found = yearly_errors(walk_forward(closes, np.arange(300, 380, 7), fitting)).loc["all"]
    assert found["graph network"] < found["last price"] / 2


def test_training_writes_events_and_shows_the_baseline(tmp_path):
    walks().assign(row=range(1, 401)).to_csv(tmp_path / "prices.csv")
    job = load_job("graph_network", [tmp_path / "prices.csv"], tmp_path, {"fitting.steps": 2})
    said = run(job, "train")
    assert "last price" in said
    assert "Left out the column 'row'" in said
    events = read_events("indicators", tmp_path / "indicators.csv").records["indicators"]
    assert [(one.entity, one.series, one.period) for one in events] == [
        (name, "forecast", f"{DAYS[-1]:%Y-%m-%d}") for name in "ABC"
    ]


def test_its_errors_can_be_recomputed_from_its_predictions(tmp_path):
    walks().to_csv(tmp_path / "prices.csv")
    job = load_job("graph_network", [tmp_path / "prices.csv"], tmp_path, {"fitting.steps": 2})
    said = run(job, "evaluate")
    error = assert_figures_follow_from_predictions(tmp_path, said)["mape"]
    assert f"all {error:.2%}" in " ".join(said.split())


def test_too_short_a_history_is_refused():
    with pytest.raises(InputError, match="needs 200 days"):
        walk_forward(walks(), np.array([100]), TINY)
