"""A forecaster with features of its own, from its table to a monitor, on simulated hourly prices.

It writes only its features and its outcome. The manual points here as the example to follow.
"""

import numpy as np
import pandas as pd
import pytest

from foreshock.conformance import check_monitor
from foreshock.engine import Engine
from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.models.fuzzy_network import load_model
from foreshock.monitors import Column, Forecast, Input, Monitor, Output, Reading, Section, Table
from foreshock.monitors.forecasts import shares_outside
from foreshock.monitors.networks.discrete import explain_values
from foreshock.monitors.pending_labels import PendingLabels
from foreshock.training import fuzzy_network
from foreshock.training.recipes import load_job
from tests.desks import Run, desk_of, events_of
from tests.evaluation.recomputing import assert_figures_follow_from_predictions

HOUR, LARGE = 3_600_000, 0.01
RECIPE = {
    "label": "a move of 1% in the next hour",
    "target": "outcome",
    "log": ["move"],
    "protocol": "unseen_keys",
    "judging.baselines": ["linear"],
}


def simulated(seed):
    random, hours = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=600, freq="h")
    volatility = random.choice([0.001, 0.01], 30).repeat(20)
    return pd.Series(100 * np.exp(random.normal(0, volatility).cumsum()), hours)


CLOSES = {key: simulated(seed) for seed, key in enumerate("ABC")}


def rows_of(key):
    move = CLOSES[key].pct_change().abs()
    table = pd.DataFrame({"key": key, "move": move, "later": move.shift(-1)}).dropna()
    table = table.assign(time=table.index, outcome=table["later"] > LARGE)
    return Dataset.of_outcomes(table, horizon_days=1, features=["move"])


ROWS = Dataset.join([*map(rows_of, CLOSES)])


class NextHour(Monitor["NextHour.Settings"]):
    class Settings(Section):
        model: str

    name = "next_hour"
    inputs = (Input("prices"),)
    outputs = (Output("probability", "Chance of a large move", "probability"),)

    def __init__(self, settings):
        super().__init__(settings)
        self.model = load_model(settings.model)
        self.model_version, design = self.model.version, self.model.design
        self.latest, self.pending = Table(close=Column(), move=Column()), PendingLabels(3, 2)
        self.forecast = Forecast(
            base_rate=design.base_rate,
            unusual_inputs=lambda view: shares_outside(design.ranges, self.features(slice(None))),
        )

    def features(self, rows):
        return self.model.encode({"move": self.latest["move"][rows]})

    def step(self, view):
        prices, rows, latest = view.prices, view.prices.changed, self.latest
        latest.follow(prices.keys)
        self.pending.follow(prices.keys)
        closes, hours = prices.closes[:, -1], (prices.times() // HOUR).astype(np.int32)
        ticked = rows[hours[rows] > self.pending["days"][rows, -1]]
        latest["move"][ticked] = np.abs(closes[ticked] / latest["close"][ticked] - 1)
        latest["close"][ticked] = closes[ticked]

        chances = np.full(len(prices), np.nan)
        chances[rows] = self.model.forecast(self.model.evidence(self.features(rows)))
        chances[np.isnan(latest["move"])] = np.nan

        numbers = np.column_stack([chances, closes])
        begun = self.pending.keep(rows, numbers, hours[:, None], view.time // HOUR)
        (said, before), (_, after) = self.pending["notes"][begun, :2].transpose(1, 2, 0)
        self.forecast.settle(said, np.abs(after / before - 1) > LARGE)
        return Reading.of_changed(prices, chances[rows, None])

    def explain(self, view, key, metric):
        values, features = self.features([self.latest.row_of[key]]), self.model.design.features
        return explain_values(self.model, features, values, lambda name: "it needs two prices")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    job = load_job("fuzzy_network", out=tmp_path_factory.mktemp("trained"), changes=RECIPE)
    fuzzy_network.train(job, ROWS)
    return str(job.output("fuzzy_network.fbn"))


def prices_of(*keys, hours=600):
    rows = [(k, f"{at:%FT%T}Z", close) for k in keys for at, close in CLOSES[k][:hours].items()]
    return sorted(rows, key=lambda row: row[1])


@pytest.mark.parametrize(("asked", "tested"), [([], {"A", "B", "C"}), (["B"], {"B"})])
def test_it_is_judged_on_keys_that_it_never_saw(tmp_path, asked, tested):
    job = load_job("fuzzy_network", out=tmp_path, changes=RECIPE | {"judging.test_keys": asked})
    said = fuzzy_network.evaluate(job, ROWS)
    assert assert_figures_follow_from_predictions(tmp_path, said)["auc"] > 0.6
    assert "logistic regression" in said
    every = pd.read_csv(tmp_path / "all_predictions.csv")
    assert {*every["key"]} == tested
    others = ROWS.outcomes[ROWS.keys != "B"].mean()
    np.testing.assert_allclose(every.loc[every["key"] == "B", "base rate"], others)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"judging.test_keys": ["D"]}, "test_keys has 'D'; choose from A, B, C"),
        ({"judging.test_keys": [*CLOSES]}, "leave keys to train on"),
        ({"log": ["mover"]}, "'mover' is not a column of numbers"),
    ],
)
def test_a_mistake_in_its_recipe_is_named(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        fuzzy_network.evaluate(load_job("fuzzy_network", [], tmp_path, RECIPE | change), ROWS)


def test_a_desk_gives_the_forecasts_that_were_judged_and_keeps_their_score(trained, tmp_path):
    changes = RECIPE | {"protocol": "trained", "judging.model": trained, "log": []}
    fuzzy_network.evaluate(load_job("fuzzy_network", [], tmp_path, changes), ROWS)
    judged = pd.read_csv(tmp_path / "predictions.csv").query("key == 'A'")

    desk = desk_of(f"[monitors.next_hour]\nmodel = '{trained}'", only=["model_health"])
    run = Run(Engine(desk, [NextHour])).feed(prices=prices_of("A"))
    live = pd.Series(run.values("next_hour", "A", "probability")).dropna()
    np.testing.assert_allclose(live[:-1], judged["probability"])

    settled = judged[:-1]
    brier = ((settled["probability"] - settled["outcome"]) ** 2).mean()
    assert run.values("model_health", "next_hour", "brier")[-1] == pytest.approx(brier)

    (driver,) = run.engine.monitors["next_hour"].explain(run.engine.view, "A", "").drivers
    assert driver.detail.startswith(f"{CLOSES['A'].pct_change().abs().iloc[-1]:.4g}, ")


def test_it_passes_the_checks_of_every_monitor(trained):
    check_monitor(NextHour, {"model": trained}, events_of(prices_of("A", "B", hours=60), (), {}))
