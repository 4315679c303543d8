"""Every kind of source, for one key or for each, is unknown for the same reasons."""

import numpy as np
import pandas as pd
import pytest

from foreshock.feeds.events import Indicator
from foreshock.models.features import Feature
from foreshock.models.fuzzy_network import load_model
from foreshock.monitors import LIVE, STALE, WARMING
from foreshock.monitors.evidence import EACH, Bars, Evidence, Figure, Keys, Score
from foreshock.monitors.networks.model_inputs import ModelEvidence
from foreshock.times import DAY, parse_time
from tests.desks import start
from tests.risks.market.test_stress import DAYS, series, walk

SOURCES = [
    lambda **options: Bars("prices", True, **options),
    lambda **options: Bars("rates", False, **options),
    lambda **options: Figure("sales", **options),
    lambda **options: Score("rolling", "drawdown", **options),
]


def observed(source, view, *keys):
    return Evidence({"x": Feature("x")}, {"x": source}).observe(view, Keys(keys))["x"]


@pytest.mark.parametrize("key", ["A", EACH])
@pytest.mark.parametrize("source", SOURCES)
def test_a_number_is_warming_then_live_then_stale_by_age(source, key):
    run, source = start(only=["rolling"]), source(key=key, max_age=2 * DAY)
    seen = [observed(source, run.at("2019-12-31").engine.view, "A")]
    bars, figure = series("A", [5.0] * 3), Indicator("A", "sales", "1", parse_time(DAYS[2])[0], 5)
    run.feed(prices=bars, rates=bars, indicators=[figure])
    seen.append(observed(source, run.engine.view, "A"))
    seen.append(observed(source, run.at(DAYS[4] + "T12:00").engine.view, "A"))
    assert [one.status[0] for one in seen] == [WARMING, LIVE, STALE]
    assert [np.isnan(one.values[0]) for one in seen] == [True, False, True]


@pytest.mark.parametrize("source", SOURCES)
def test_a_key_without_a_number_does_not_get_anothers(source):
    bars, figure = series("A", [5.0] * 3), Indicator("A", "sales", "1", parse_time(DAYS[2])[0], 5)
    view = start(only=["rolling"]).feed(prices=bars, rates=bars, indicators=[figure]).engine.view
    found = observed(source(), view, "B", "A")
    assert found.status.tolist() == [WARMING, LIVE]
    assert np.isnan(found.values).tolist() == [True, False]


def test_each_keys_return_less_a_fixed_series_equals_pandas():
    closes = pd.DataFrame({key: walk(seed)[:30] for seed, key in enumerate(["A", "B", "INDEX"])})
    prices = [row for key in closes for row in series(key, closes[key])]
    evidence = Evidence(
        {"excess": Feature("own", "return", 10, minus="market")},
        {"own": Bars("prices", True), "market": Bars("prices", True, key="INDEX")},
    )
    view, returns = start(only=[]).feed(prices=prices).engine.view, closes.pct_change(10).iloc[-1]
    expected = returns[["B", "A"]] - returns["INDEX"]
    np.testing.assert_allclose(evidence.values(view, Keys(["B", "A"]))["excess"], expected)


def test_a_model_read_for_each_price_equals_one_monitor_for_each():
    prices = series("A", walk(1)[:90]) + series("B", walk(2, 0.03)[:90])
    table = "[monitors.{0}]\ntype = 'market_stress'\ninputs.index = '{0}'\n"
    run = start(table.format("A") + table.format("B"), only=[])
    view = run.feed(prices=prices, rates=series("VIX", [30] * 90)).engine.view
    model = load_model("market_stress")
    design = model.design
    evidence = ModelEvidence(design.inputs, design.features, design.task, {}, each_price=True)
    values = evidence.values(view, Keys.of(view.prices, np.arange(2)))
    expected = [view.scores[key].value(key, "probability") for key in view.prices.keys]
    np.testing.assert_allclose(model.forecast(model.evidence(values)), expected, rtol=1e-12)
