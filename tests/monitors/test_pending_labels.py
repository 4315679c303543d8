"""What waits for its outcome is what was known at the time."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.engine import Engine
from foreshock.models.fuzzy_network import FuzzyNetwork, Online, load_model
from foreshock.monitors.pending_labels import PendingLabels
from foreshock.times import NEVER
from foreshock.training.recipes import load_job, run
from tests.desks import Run, desk_of, start
from tests.risks.banking import test_monitor as banking
from tests.risks.market.test_stress import DAYS, RECIPE, series, walk


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.floats(0, 1)), min_size=1))
def test_a_period_keeps_its_last_numbers_in_time_or_else_its_first(moves):
    pending, expected, today = PendingLabels(3, 1), {}, 10
    row = pending.add(["A"])
    for wait, age, number in moves:
        today += wait
        day = today - age
        pending.keep(row, np.array([[number]]), np.array([[day]], np.int32), today)
        if day > max(expected, default=0) or day == today:
            expected[day] = number
    kept = list(zip(pending["days"][0], pending["notes"][0, :, 0], strict=True))
    assert kept[-len(expected) :] == list(expected.items())[-3:]


@pytest.fixture
def learner(tmp_path):
    model = load_model("market_stress")
    design = msgspec.structs.replace(model.design, online=Online(prior_rows=5))
    (tmp_path / "own.fbn").write_bytes(FuzzyNetwork(model.network, design).to_bytes())
    return f"[monitors.market_stress]\nmodel = '{tmp_path}/own.fbn'"


def with_and_without_morning_ticks(text, only, index, rate, closes):
    """Each day's closes are the same, but one desk also hears a wild rate every morning."""
    days = DAYS[:200]
    mornings = series(rate, [3 * max(closes)] * 199, [f"{day}T09:00:00Z" for day in days[1:]])
    return [
        start(f"[rates.{rate}]\nmax_jump = inf\n{text}", only).feed(
            prices=series(index, walk(1, 0.02), days), rates=series(rate, closes, days) + extra
        )
        for extra in ([], mornings)
    ]


def test_next_mornings_vix_changes_nothing_that_is_learnt_or_scored(learner):
    only = ["market_stress", "market_crisis", "model_health"]
    text = f"{learner}\n[monitors.market_crisis]\nlearn = true"
    quiet, busy = with_and_without_morning_ticks(text, only, "SP500", "VIX", walk(2) / 5)
    for monitor in only[:2]:
        for score in (monitor, "SP500", "probability"), ("model_health", monitor, "brier"):
            assert quiet.values(*score)[-1] == busy.values(*score)[-1] is not None


def test_next_mornings_rate_changes_no_belief_that_a_bar_hands_on(tmp_path):
    history = tmp_path / "history.csv"
    table = pd.DataFrame({"date": DAYS, "IDX": walk(5), "US10Y": walk(6) / 25})
    table.to_csv(history, index=False)
    (tmp_path / "mine.toml").write_text(RECIPE + 'structure.persistent = "rates"')
    run(load_job(tmp_path / "mine.toml", [history], tmp_path), "train")
    text = f'[monitors.mine]\ntype = "fuzzy_network"\nmodel = "{tmp_path / "mine.fbn"}"'
    quiet, busy = with_and_without_morning_ticks(text, [], "IDX", "US10Y", walk(6) / 25)
    score = "mine", "IDX", "probability"
    assert quiet.values(*score)[-1] == busy.values(*score)[-1] is not None


def resumed(snapshot, text, only):
    engine = Engine(desk_of(text, only))
    engine.restore(snapshot)
    return Run(engine)


def test_the_first_releases_pending_features_are_still_learnt_from(learner):
    prices, only = series("SP500", walk(1, 0.02)[:200]), ["market_stress"]
    snapshot = start(learner, only).feed(prices=prices[:40]).feed(prices=prices[40:100]).engine
    snapshot = snapshot.snapshot()
    state = snapshot["monitors"]["seats"]["market_stress"]["state"]
    new = state.pop("_pending")["columns"]
    # That release kept only the bars that had a forecast: here, from the sixtieth.
    waiting = ~np.isnan(new["notes"][:, :, :2]).any(axis=2)
    days = np.where(waiting, new["days"].astype(np.int64), NEVER)
    state["_unsettled"] = {"keys": ["SP500"], "columns": {"days": days, "values": new["notes"]}}
    score = "market_stress", "SP500", "probability"
    whole = start(learner, only).feed(prices=prices).values(*score)
    assert resumed(snapshot, learner, only).feed(prices=prices[100:]).values(*score) == whole[100:]


def test_the_first_releases_pending_banking_forecasts_are_still_settled():
    only = (banking.NAME, "model_health")
    before = start(only=only).feed(indicators=banking.usual(["AAA"], range(2019, 2022)))
    snapshot = before.engine.snapshot()
    state = snapshot["monitors"]["seats"][banking.NAME]["state"]
    notes = state.pop("_pending")["columns"]["notes"]
    years, ring = np.zeros((1, 10), np.int64), np.full(notes.shape, np.nan)
    years[0, [9, 0, 1]], ring[0, [9, 0, 1]] = [2019, 2020, 2021], notes[0, -3:]
    values, trust = np.dsplit(ring[:, :, 1:], 2)
    columns = {"years": years, "probabilities": ring[:, :, 0], "values": values, "trust": trust}
    state["_unsettled"] = {"keys": ["AAA"], "columns": columns}
    calm = [("AAA", "banking_crisis_start", year, 0.0) for year in range(2020, 2024)]
    after, whole = (
        banking.publish(desk, "2023-12-31", *calm) for desk in (resumed(snapshot, "", only), before)
    )
    assert after.values("model_health", banking.NAME, "outcomes")[-1] == 3
    for metric in ("brier", "effective_draws"):
        score = "model_health", banking.NAME, metric
        assert after.values(*score)[-1] == whole.values(*score)[-1]
