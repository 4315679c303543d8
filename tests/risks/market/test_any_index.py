"""The market models score every index, from what was known at its close."""

import numpy as np
import pandas as pd
import pytest

from foreshock.models import SHIPPED
from foreshock.models.bnn.model import CrisisModel, Market
from foreshock.models.fuzzy_network import load_model
from foreshock.risks.market import training as neural
from foreshock.risks.portfolio.stress_period import stress_probability
from foreshock.training import fuzzy_network as fuzzy
from foreshock.training.recipes import load_job
from tests.desks import start
from tests.engine.test_retirement import retire
from tests.risks.market.test_stress import DAYS, by_day, series, walk

MARKETS = ["market_stress", "market_crisis"]
EACH = pytest.mark.parametrize("monitor", MARKETS)


def world(days=170):
    """SIMULATED. The indices keep different holidays, and one is shut for a fortnight."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"^N225": walk(1, 0.02), "^FTSE": walk(2), "^GSPC": walk(3, 0.015)}
        | {"vix": walk(4, 0.03) / 6, "baa10y": walk(5) / 50},
        pd.Index(DAYS, name="date"),
    )[:days]
    table.iloc[90:100, 1] = np.nan
    holidays = random.random((len(DAYS), 5))[:days] < 0.04
    holidays[118:125] = False
    return table.mask(holidays)


def ticks(table, **keys):
    return [
        row
        for column, key in keys.items()
        for row in series(key, table[column].dropna(), table[column].dropna().index)
    ]


def desk_on(table, text=""):
    prices = ticks(table, **{key: key for key in table.columns[:3]}, vix="^VIX")
    return start(text, MARKETS).feed(prices=prices, rates=ticks(table, baa10y="BAA10Y"))


@pytest.fixture(scope="module")
def desk():
    return desk_on(world())


@EACH
def test_every_index_is_scored_as_in_training(desk, tmp_path, monitor):
    table = world()
    table.iloc[:, :3].to_csv(tmp_path / "own.csv")
    table[["vix"]].to_csv(tmp_path / "vix_daily.csv")
    table[["baa10y"]].to_csv(tmp_path / "credit_spreads_daily.csv")
    job = load_job(monitor, [tmp_path / "own.csv", tmp_path])
    method = fuzzy if monitor == "market_stress" else neural
    rows = method.load_rows(job, job.recipe(method.Recipe))
    rows = rows[rows.features["drawdown"].notna().to_numpy()]
    if method is fuzzy:
        expected = fuzzy.forecast(load_model(monitor), rows)
    else:
        posterior = CrisisModel.load(SHIPPED / "market_crisis.bnn", Market).posterior
        expected = posterior.probabilities(rows.features.to_numpy()).mean(axis=1)

    assert {*rows.keys} == {*desk.engine.view.scores[monitor].table.keys} == {*table.columns[:3]}
    live = {key: by_day(desk, monitor, key) for key in table.columns[:3]}
    found = [live[key][day] for key, day in zip(rows.keys, rows.dates, strict=True)]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(("column", "wait"), [("^GSPC", 1), ("vix", 1), ("baa10y", 2)])
def test_a_later_markets_close_counts_only_once_it_could_be_known(desk, column, wait):
    table, day = world(130), 120
    table.loc[DAYS[day] :, column] *= 0.9
    changed = desk_on(table)
    before, after = (by_day(run, "market_crisis", "^N225") for run in (desk, changed))
    assert min(date for date in after if after[date] != before[date]) == DAYS[day + wait]


@EACH
def test_a_named_index_is_scored_alone_and_a_class_adds_one(monitor):
    prices = [row for key in ("^FTSE", "OURS", "ACME") for row in series(key, walk(1)[:70])]

    def scored(text):
        [scores] = start(text, [monitor]).feed(prices=prices).engine.latest()
        return sorted(scores.keys)

    assert scored(f"monitors.{monitor}.inputs.index = 'ACME'") == ["ACME"]
    assert scored("prices.OURS.class = 'index'") == ["OURS", "^FTSE"]


def test_a_portfolio_follows_its_benchmark_and_not_the_wildest_index(desk):
    view = desk.engine.view
    board = view.scores["market_stress"]
    scores = {key: board.value(key, "probability") for key in board.table.keys}
    assert stress_probability(view, "market_stress") == scores["^GSPC"] < max(scores.values())
    assert stress_probability(view, "market_stress", "ACME") == max(scores.values())


@EACH
def test_a_retired_index_leaves_the_others_as_if_it_had_never_come(monitor):
    table = world(130).ffill().bfill()
    with_it = start(only=[monitor]).feed(prices=ticks(table[:80], **{"^FTSE": "^A", "^N225": "^B"}))
    with_it.at(f"{DAYS[80]}T01:00Z", commands=[retire("^A")])
    with_it.feed(prices=ticks(table[80:], **{"^N225": "^B"}))
    alone = start(only=[monitor]).feed(prices=ticks(table, **{"^N225": "^B"}))
    score = monitor, "^B", "probability"
    assert with_it.values(*score)[-1] == alone.values(*score)[-1]
