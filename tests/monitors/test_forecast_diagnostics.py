"""A forecaster says what it lacks or stands in for, and following its advice works."""

import re

import msgspec
import pytest

from foreshock.models.fuzzy_network import FuzzyNetwork, load_model
from tests.desks import start
from tests.monitors import test_network_monitor as drawn
from tests.risks.banking import test_monitor as banking
from tests.risks.market.test_stress import series, walk

MARKETS = pytest.mark.parametrize("monitor", ["market_stress", "market_crisis"])
INDEX = walk(1)[:70]


def said(run, monitor):
    return list(run.engine.monitors[monitor].diagnose(run.engine.view))


def words(run, monitor):
    return "\n".join(map(str, said(run, monitor)))


@MARKETS
def test_a_desk_without_an_index_is_told_how_to_name_its_own(monitor):
    prices = series("our index", INDEX)
    [advised] = re.findall("`(prices.*)`", words(start(only=[monitor]).feed(prices), monitor))
    [scores] = start(advised, [monitor]).feed(prices).engine.latest()
    assert scores.keys.tolist() == ["our index"]


@MARKETS
@pytest.mark.parametrize("keys", [["AAPL", "^GSPC"], ["DAX"], ["sp 500", "X"]])
def test_a_model_of_one_index_is_told_how_to_bind_another(monitor, keys):
    prices = [row for key in keys for row in series(key, INDEX)]
    table = f"[monitors.{monitor}]\nmodel = '{monitor}_demo'\n"
    advised = re.findall("`(inputs.*)`", words(start(table, [monitor]).feed(prices), monitor))
    [scores] = start(table + "\n".join(advised), [monitor]).feed(prices).engine.latest()
    assert scores.keys.tolist() == [key for key in keys if key not in ("AAPL", "X")]


@MARKETS
def test_a_misspelt_index_is_unmatched_and_a_desk_without_prices_hears_nothing(monitor):
    run = start(f"[monitors.{monitor}]\ninputs.index = 'DAKS'", [monitor])
    assert said(run, monitor) == []
    [found] = said(run.feed(prices=series("DAX", INDEX)), monitor)
    assert (found.kind, found.subject) == ("unmatched", f"monitors.{monitor}")


@MARKETS
@pytest.mark.parametrize(("kind", "key"), [("prices", "^VIX"), ("rates", "VIXCLS")])
def test_a_vix_binds_by_any_usual_name_on_either_stream(monitor, kind, key):
    def scores(**streams):
        streams["prices"] = series("SP500", INDEX) + streams.get("prices", [])
        run = start(only=[monitor]).feed(**streams)
        assert said(run, monitor) == []
        return run.values(monitor, "SP500", "probability")

    usual = scores(rates=series("VIX", [20] * 70))
    assert scores(**{kind: series(key, [20] * 70)}) == usual != scores()


@MARKETS
@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        (series("VIX", [0.2] * 70), "correct the units of rates/VIX"),
        (series("VIX", [20] * 30), "rates/VIX is stale"),
        (series("BAA10Y", [2] * 70)[-9:], "needs more bars"),
    ],
)
def test_an_input_that_came_but_does_not_serve(monitor, rates, expected):
    run = start(only=[monitor]).feed(prices=series("SP500", INDEX), rates=rates)
    assert expected in words(run, monitor)


def test_a_value_that_stands_in_for_a_missing_one_is_named(tmp_path):
    model = load_model("market_stress")
    design = msgspec.structs.replace(model.design, fills={"credit_spread": 0.25})
    (tmp_path / "own.fbn").write_bytes(FuzzyNetwork(model.network, design).to_bytes())
    run = start(f"[monitors.own]\ntype = 'fuzzy_network'\nmodel = '{tmp_path}/own.fbn'", [])
    [found] = said(run.feed(prices=series("SP500", INDEX)), "own")
    assert (found.kind, found.subject) == ("assumed", "monitors.own")
    assert "+0.25" in found.cause


def test_prices_that_the_instrument_model_cannot_judge():
    prices = series("PEG", [1.0] * 40) + series("OIL", [*INDEX[:37], -37.0, -36.0, -37.0])
    run = start(only=["instrument_stress"]).feed(prices=prices + series("ACME", INDEX[:40]))
    text = words(run, "instrument_stress")
    assert "OIL, at zero or less" in text
    assert "volatility of PEG is 0.0%, and the model knows only" in text
    assert "ACME" not in text


@pytest.mark.parametrize(
    ("news", "expected"),
    [
        ([("AAA", "Credit_GDP", 2022, 50.0)], "'Credit_GDP' (is it 'credit_gdp'?)"),
        ([("AAA", "house_prices", 2022, 50.0)], "no series named 'house_prices'"),
        ([("DDD", "cpi", 2022, 5.0)], "no series named 'cpi'"),
        ([("France", "inflaton", 2022, 5.0)], "(is it 'inflation'?)"),
        ([("DDD", one, "2023Q1", 5.0) for one in ("inflation", "gdp_growth")], "can use for DDD"),
        ([("AAA", "gdp_usd", 2022, 1e5)], "Check the units of gdp_usd and reserves_usd"),
        ([(one, "credit_gdp", 2022, 0.9) for one in ("AAA", "BBB", "CCC")], "credit_level of AAA"),
    ],
)
def test_country_figures_that_are_not_what_the_model_reads(news, expected):
    assert expected not in words(banking.desk(), banking.NAME)
    assert expected in words(banking.publish(banking.desk(), "2023-08-01", *news), banking.NAME)


def test_a_companys_accounts_are_not_taken_for_a_countrys():
    run = banking.desk().feed(prices=[("IBM", "2023-07-03", 1.0)])
    run = banking.publish(run, "2023-08-01", ("IBM", "eps", 2022, 9.0), ("ACME", "eps", 2022, 1.0))
    assert [one.kind for one in said(run, banking.NAME)] == ["missing_input", "assumed"]


def test_a_drawn_network_names_unknown_evidence_wrong_units_and_unmatched_keys():
    text = drawn.HEAD + 'keys = ["A", "b"]\n' + drawn.CREDIT + drawn.MARKET + drawn.GROWTH
    day = drawn.DAYS[0]
    run = start(text, ["rolling", "model_health"])
    run.at(day, [("A", day, 100), ("B", day, 100)], drawn.spread(day, 150))
    found = {one.kind: one.cause for one in said(run, "drawn")}
    assert "'b'" in found.pop("unmatched")
    assert "credit is 150" in found.pop("assumed")
    assert "nothing has been heard of indicators/gdp of USA" in found.pop("missing_input")
    assert not found
    assert "no outcome reaches it for drawn" in words(run, "model_health")
