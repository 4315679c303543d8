import numpy as np

from foreshock.models.network import OnlineTables


def test_fuzzy_counts_join_the_trained_table_and_then_fade(crisis):
    online = OnlineTables(crisis(), ["spread"], half_life_bars=10, prior_rows=10)
    online.learn({"crisis": [[0.25, 0.75]] * 8, "spread": "low"})
    np.testing.assert_allclose(online.network.nodes["spread"].table[:, 0], [10 / 12, 7 / 16])
    online.learn({}, bars=10)
    np.testing.assert_allclose(online.network.nodes["spread"].table[:, 0], [9 / 11, 4 / 13])


def test_a_hidden_parent_is_counted_by_its_posterior(crisis):
    online = OnlineTables(crisis(), ["spread"], prior_rows=1)
    online.learn({"spread": ["high"] * 3})
    np.testing.assert_allclose(online.network.nodes["spread"].table[:, 1], [2.2 / 3, 1.9 / 2])


def test_a_restored_learner_carries_on_alike(crisis):
    first, second = (OnlineTables(crisis(), ["spread"]) for _ in range(2))
    first.learn({"crisis": "calm", "spread": ["high"] * 50})
    second.restore(first.snapshot())
    for online in (first, second):
        online.learn({"crisis": "crisis", "spread": "low"})
    assert np.array_equal(first.network.prior("spread"), second.network.prior("spread"))


def test_no_forecast_uses_an_outcome_before_it_matures(crisis):
    def forecasts(outcomes):
        online = OnlineTables(crisis(), ["spread"], prior_rows=5)
        cases = {"crisis": "calm", "spread": outcomes}
        return online.forecast_in_turn("spread", cases, delay_bars=6)[:, 1]

    usual, changed = forecasts(["low"] * 30), forecasts(["low"] * 10 + ["high"] * 20)
    assert np.flatnonzero(usual != changed)[0] == 16
    assert changed[-1] > 0.4 > 0.1 > usual[-1]
