import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from foreshock.errors import InputError
from foreshock.feeds.events import Indicator
from foreshock.models import SHIPPED
from foreshock.models.bnn.model import Banking, CrisisModel, Market
from foreshock.times import parse_time
from foreshock.training.recipes import load_job, run
from tests.desks import start
from tests.evaluation.recomputing import assert_figures_follow_from_predictions
from tests.risks.banking.panels import macrohistory, rows_of

QUICK = {"network.steps": 25, "case.network.steps": 25, "first_forecast_year": 2003}


def run_on(table, folder, action, **changes):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "jst.csv", index=False)
    return run(load_job("crisis-jst", [folder], folder, QUICK | changes), action)


def test_forecasts_find_the_booms_and_cannot_see_the_future(tmp_path):
    panel = macrohistory()
    printed = run_on(panel, tmp_path, "evaluate")
    whole = pd.read_csv(tmp_path / "predictions.csv")
    assert list(whole) == ["time", "key", "probability", "outcome"]
    assert (whole["time"].min(), whole["key"].iloc[0]) == (2003, "BBB")
    assert roc_auc_score(whole["outcome"].to_numpy(), whole["probability"].to_numpy()) > 0.8
    assert "GBR in 2006" in printed
    assert_figures_follow_from_predictions(tmp_path, printed)
    balanced, *calibrated = pd.read_csv(tmp_path / "case.csv")["mean"]
    assert balanced > max(calibrated)

    later = panel["year"] > 2005
    panel.loc[later, "tloans"] *= 3
    panel.loc[later, "crisisJST"] = 0
    run_on(panel, tmp_path, "evaluate", **{"case.year": 1800})
    changed = pd.read_csv(tmp_path / "predictions.csv")
    before, after = (
        each.query("time <= 2005")["probability"].tolist() for each in (whole, changed)
    )
    assert before == after


@pytest.mark.parametrize("protocol", ["cross_validation", "decades"])
def test_other_protocols_test_every_row_and_balanced_output_is_a_score(tmp_path, protocol):
    changes = {"protocol": protocol, "network.balanced": True, "case.year": 1800}
    printed = run_on(macrohistory(), tmp_path, "evaluate", **changes)
    assert "this measures fit, not foresight" in printed
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert len(predictions) == len(rows_of("crisis-jst", tmp_path)[0])
    assert list(predictions) == ["time", "key", "score", "outcome"]


def test_the_live_monitor_sees_the_features_that_training_saw(tmp_path):
    panel = macrohistory()
    run_on(panel, tmp_path, "train")
    model = CrisisModel.load(tmp_path / "crisis_jst.bnn", Banking)
    figures = panel.query("year <= 2006").melt(["iso", "year"]).to_numpy().tolist()
    published = parse_time("2007-03-30")[0]
    indicators = [Indicator(iso, name, str(year), published, x) for iso, year, name, x in figures]
    desk = f"[monitors.banking_crisis]\nmodel = '{tmp_path}/crisis_jst.bnn'"
    live = start(desk, ["banking_crisis"]).feed(indicators=indicators)
    row = rows_of("crisis-jst", tmp_path)[0].loc[("GBR", 2006), list(model.subject.features)]
    expected = model.posterior.probabilities(row.to_numpy()[None]).mean()
    assert live.values("banking_crisis", "GBR", "probability") == pytest.approx(
        [expected], abs=1e-6
    )


def test_a_market_recipe_trains_evaluates_and_serves(tmp_path):
    days = pd.bdate_range("2001-01-01", periods=1500).strftime("%Y-%m-%d")
    closes = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.012, 1500))
    pd.DataFrame({"date": days, "ACME": closes}).to_csv(tmp_path / "acme.csv", index=False)
    (tmp_path / "own.toml").write_text(
        'method = "bnn_market"\nprotocol = "chronological"\n'
        'inputs.index = { key = "ACME", file = "acme.csv" }\n'
        'task = { input = "index", at_least = 0.05, bars = 20 }\n'
        'features.volatility = { input = "index", measure = "volatility" }\n'
        'network.steps = 25\njudging.baselines = ["linear"]'
    )
    job = load_job(tmp_path / "own.toml", [], tmp_path)
    printed = run(job, "evaluate")
    assert "random-walk barrier" in printed
    assert_figures_follow_from_predictions(tmp_path, printed)
    assert len(pd.read_csv(tmp_path / "predictions.csv")) > 500
    run(job, "train")
    live = start(f"[monitors.market_crisis]\nmodel = '{tmp_path}/own.bnn'", ["market_crisis"])
    live.feed(prices=list(zip(["ACME"] * 40, days, closes, strict=False)))
    base_rate = CrisisModel.load(tmp_path / "own.bnn", Market).fitting.base_rate
    assert live.values("market_crisis", "ACME", "probability")[-1] == pytest.approx(
        base_rate, abs=0.1
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": ["credit", "luck"]}, "'luck' is not one of the recipe's features"),
        ({"first_forecast_year": 2050}, "nothing can be tested"),
        ({"protocol": "case", "case.country": "XXX"}, "needs a .case."),
    ],
)
def test_mistakes_in_a_recipe_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run_on(macrohistory(), tmp_path, "evaluate", **changes)


@pytest.mark.data
def test_the_shipped_banking_model_is_what_its_recipe_gives(data_folder, tmp_path):
    run(load_job("crisis-world-bank", [data_folder], tmp_path), "train")
    ours, shipped = (
        CrisisModel.load(at / "crisis_world_bank.bnn", Banking) for at in (tmp_path, SHIPPED)
    )
    assert ours.subject.features == shipped.subject.features
    np.testing.assert_allclose(ours.posterior.weights[0], shipped.posterior.weights[0], atol=0.01)
