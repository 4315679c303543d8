"""The monitors that serve fuzzy networks say what training and evaluation said."""

from itertools import chain

import numpy as np
import pandas as pd
import pytest

from foreshock.errors import DeskError
from foreshock.models.fuzzy_network import load_model
from foreshock.training.fuzzy_network import forecast, load_rows
from foreshock.training.fuzzy_network.recipe import Recipe
from foreshock.training.recipes import load_job, run
from tests.desks import start

DAYS = pd.bdate_range("2020-01-01", periods=330).strftime("%Y-%m-%d")


def walk(seed, volatility=0.01):
    return 100 * np.exp(np.cumsum(np.random.default_rng(seed).normal(0, volatility, len(DAYS))))


def series(key, values, days=DAYS):
    return [(key, day, value) for day, value in zip(days, values, strict=False)]


def by_day(desk, monitor, key, metric="probability"):
    return {day: value for day, value, _ in desk.history(monitor, key, metric)}


CRASH = walk(1, np.where(np.arange(len(DAYS)) < 280, 0.005, 0.06)) * np.minimum(
    1, 0.99 ** (np.arange(len(DAYS)) - 280.0)
)


def test_instrument_stress_warms_for_twenty_returns_and_then_equals_training(tmp_path):
    pd.DataFrame({"date": DAYS, "ACME": CRASH}).to_csv(tmp_path / "prices.csv", index=False)
    job = load_job("instrument_stress", [tmp_path / "prices.csv"])
    rows = load_rows(job, job.recipe(Recipe))
    desk = start(only=["instrument_stress"]).feed(prices=series("ACME", CRASH))

    history = desk.history("instrument_stress", "ACME", "probability")
    assert [status for *_, status in history[19:21]] == ["warming", "live"]
    live = by_day(desk, "instrument_stress", "ACME")
    rows = rows[rows.features.notna().all(axis=1).to_numpy()]
    expected = forecast(load_model("instrument_stress"), rows)
    np.testing.assert_allclose([live[day] for day in rows.dates], expected, rtol=1e-9)


def test_ticks_within_a_bar_and_a_late_correction_leave_no_trace():
    closes = CRASH[:60]
    clean = start(only=["instrument_stress"]).feed(prices=series("ACME", closes))
    wrong = np.where(np.arange(60) == 50, 1.03, 1) * closes
    desk = start(only=["instrument_stress"]).feed(prices=series("ACME", wrong[:59]))
    for hour, day, price in [
        (10, 59, closes[59] * 1.02),
        (11, 50, closes[50]),
        (12, 59, closes[59]),
    ]:
        now = f"{DAYS[59]}T{hour}:00:00Z"
        desk.at(now, prices=[("ACME", now if day == 59 else DAYS[day], price)])
    score = ("instrument_stress", "ACME", "probability")
    assert desk.values(*score)[-1] == clean.values(*score)[-1]


def test_a_crash_raises_an_explained_alert_and_a_calm_price_does_not():
    prices = series("ACME", CRASH) + series("CALM", walk(2, 0.005))
    alert, *others = start(only=["instrument_stress"]).feed(prices=prices).alerts
    assert (alert.rule, alert.key, others) == ("InstrumentStressHigh", "ACME", [])
    assert alert.drivers[0].name == "volatility"
    assert alert.drivers[0].effect > 0.1
    assert alert.model_version == load_model("instrument_stress").version


def test_a_flat_price_is_calm_and_a_negative_one_is_unknown():
    prices = series("PEG", [1.0] * 40) + series("OIL", [*walk(3)[:37], -37.0, -36.0, -37.0])
    desk = start(only=["instrument_stress"]).feed(prices=prices)
    assert desk.values("instrument_stress", "PEG", "probability")[-1] < 0.02
    assert desk.values("instrument_stress", "OIL", "probability")[-1] is None


def test_market_stress_is_silent_without_its_index():
    desk = start(only=["market_stress"]).feed(
        prices=series("ACME", CRASH[:80]), rates=series("VIX", [40] * 80)
    )
    assert not [scores for outcome in desk.outcomes for scores in outcome.scores]


def test_a_stale_optional_input_is_withdrawn_and_named():
    prices = series("SP500", walk(4)[:120])
    alone = by_day(start(only=["market_stress"]).feed(prices=prices), "market_stress", "SP500")
    desk = start(only=["market_stress"]).feed(
        prices=prices, rates=series("BAA10Y", np.linspace(2, 5, 100))
    )
    both = by_day(desk, "market_stress", "SP500")

    assert both[DAYS[99]] > alone[DAYS[99]]
    assert both[DAYS[119]] == alone[DAYS[119]]
    evidence = by_day(desk, "market_stress", "SP500", "evidence")
    assert (evidence[DAYS[99]], evidence[DAYS[119]]) == (4 / 6, 3 / 6)
    explanation = desk.engine.explain("market_stress", "SP500")
    assert "credit_spread is unobserved: rates/BAA10Y is stale." in explanation.notes
    observed = {node.name for node in explanation.network if node.observed}
    assert observed == {"volatility", "usual_volatility", "drawdown"}


def test_market_stress_takes_other_keys_and_streams():
    text = '[monitors.market_stress]\ninputs = { index = "SPX", vix = "prices/^VIX" }'
    prices = series("SPX", CRASH) + series("^VIX", [30] * len(DAYS))
    desk = start(text, only=["market_stress"]).feed(prices=prices)
    assert desk.values("market_stress", "SPX", "evidence")[-1] == 4 / 6
    assert desk.changes[-1] == ("MarketStressHigh", "SPX", "firing")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[monitors.market_stress]\ninputs = { vax = "V" }', "no input 'vax'"),
        ('[monitors.market_stress]\ninputs = { index = "" }', "no series"),
        ('[monitors.market_stress]\nmodel = "markt"', "market_stress_20d"),
        ('[monitors.instrument_stress]\nmodel = "market_stress"', "one input"),
        ('[monitors.mine]\ntype = "fuzzy_network"', "set `model`"),
    ],
)
def test_a_bad_setting_names_its_cause(text, cause):
    with pytest.raises(DeskError, match=cause):
        start(text)


RECIPE = """
method = "fuzzy_network"
inputs.index = { key = "IDX" }
inputs.rate = { key = "US10Y", kind = "rate", file = "history.csv" }
task = { input = "index", at_least = 0.02, bars = 5 }
features.swing = { input = "index", measure = "volatility", bars = 10 }
features.rates = { input = "rate", measure = "change", bars = 3 }
"""


@pytest.mark.parametrize(
    "extra", ["", 'structure.persistent = "swing"', "online = { half_life_bars = 50 }"]
)
def test_a_desk_restored_mid_run_and_fed_provisional_bars_equals_evaluation(tmp_path, extra):
    closes, rate = walk(5), walk(6) / 25
    history = tmp_path / "history.csv"
    pd.DataFrame({"date": DAYS, "IDX": closes, "US10Y": rate}).to_csv(history, index=False)
    (tmp_path / "mine.toml").write_text(RECIPE + extra)
    job = load_job(tmp_path / "mine.toml", [history], tmp_path)
    run(job, "train")
    rows = load_rows(job, job.recipe(Recipe))
    rows = rows[rows.features.notna().all(axis=1).to_numpy()]

    text = f'[monitors.mine]\ntype = "fuzzy_network"\nmodel = "{tmp_path / "mine.fbn"}"'
    live, snapshot = {}, None
    for part in (slice(0, 40), slice(40, 80)):
        desk = start(text, only=[])
        if snapshot:
            desk.engine.restore(snapshot)
        noon = series("IDX", closes[part] * 1.01, [f"{day}T12:00:00Z" for day in DAYS[part]])
        desk.feed(
            prices=list(chain(*zip(noon, series("IDX", closes[part], DAYS[part]), strict=True))),
            rates=series("US10Y", rate[part], DAYS[part]),
        )
        live |= by_day(desk, "mine", "IDX")
        snapshot = desk.engine.snapshot()

    expected = forecast(load_model(tmp_path / "mine.fbn"), rows)[:70]
    np.testing.assert_allclose([live[day] for day in rows.dates[:70]], expected, rtol=1e-9)
    assert desk.engine.explain("mine", "IDX").drivers


@pytest.mark.parametrize(
    ("key", "volatility", "drifts"),
    [("EURUSD", 0.002, False), ("CABLE", 0.002, False), ("VIX", 0.09, False), ("ACME", 0.09, True)],
)
def test_only_a_share_that_is_too_wild_makes_the_inputs_drift(key, volatility, drifts):
    desk = start(only=["instrument_stress", "model_health"])
    desk.feed(prices=series(key, walk(2, volatility)))
    assert (("ModelInputsDrifting", "instrument_stress", "firing") in desk.changes) == drifts
