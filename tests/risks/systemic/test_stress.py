import numpy as np
import pandas as pd
import pytest

from foreshock.alerts.alertmanager import _area
from foreshock.risks.systemic.parts import PARTS
from foreshock.streams.state import DeskState
from foreshock.times import parse_time
from tests.desks import desk_of, start
from tests.risks.systemic.markets import calm, daily, rows, run, shares


def crisis(days=40, count=400):
    """Every market worsens steadily over the last days."""
    prices, rates = calm(count)
    ramp, swing = np.arange(1, days + 1), (-1) ** np.arange(days)
    prices.iloc[-days:] *= (0.99**ramp * (1 + 0.0008 * ramp * swing))[:, None]
    rates.iloc[-days:] += np.column_stack([1.7 * ramp, 0.1 * ramp, 0.004 * ramp * swing])
    return prices, rates


def test_the_drivers_add_up_to_the_index_and_name_their_series():
    desk = run(*crisis())
    drivers = desk.engine.explain("systemic_stress", "system").drivers
    assert sorted(driver.name for driver in drivers) == sorted(PARTS)
    assert sum(driver.effect for driver in drivers) == pytest.approx(daily(desk).iloc[-1])
    assert any(one.name == "credit" and "BAA10Y" in one.detail for one in drivers)
    assert daily(desk, "coverage").iloc[-1] == 1


def test_it_pages_once_and_then_at_each_doubling():
    pages = [one for one in run(*crisis()).alerts if one.is_page]
    assert [one.severity for one in pages] == ["warning", "critical", "critical"]
    assert [int(np.log2(one.value / 0.75)) for one in pages] == [0, 1, 2]


def test_its_alert_is_outside_the_area_in_which_alertmanager_inhibits_instruments():
    assert _area(run(*crisis()).alerts[0]) not in ("market", "shock")


def test_it_remembers_more_than_the_window_and_agrees_with_pandas():
    vix = calm(900)[1][["VIX"]]
    vix.iloc[100:200] += np.linspace(0, 30, 100)[:, None]
    vix.iloc[-1] = 16
    past = vix["VIX"].iloc[1:-1]
    variance = (len(past) * past.var(ddof=0) + 750 * 9**2) / (len(past) + 750)
    assert daily(run(rates=vix)).iloc[-1] == pytest.approx((16 - past.mean()) / variance**0.5)


def test_a_warm_start_teaches_it_as_a_replay_does(tmp_path):
    rates = crisis(count=700)[1].rename_axis("date")
    rates.to_csv(path := tmp_path / "rates.csv")
    desk = desk_of(f'[history]\nrates = ["{path}"]', only=["systemic_stress"])
    board = DeskState.from_history(desk, parse_time("2025-01-01")[0]).engine.view.scores
    warmed = board["systemic_stress"].value("system", "index")
    assert warmed == pytest.approx(daily(run(rates=rates)).iloc[-1])
    assert warmed != pytest.approx(daily(run(rates=rates.tail(260))).iloc[-1], rel=0.01)


def test_ordinary_days_after_a_short_calm_history_page_no_one():
    prices, rates = calm(180)
    prices.iloc[-40:, 0] *= np.exp(np.random.default_rng(1).normal(0, 0.01, 40).cumsum())
    rates.iloc[-40:] += [7, 0.3, 0]
    desk = run(prices, rates)
    assert 0 < daily(desk).max() < 0.8
    assert not desk.alerts


@pytest.mark.parametrize("key", ["BAA10Y", "VIX", "DGS10"])
def test_a_market_that_falls_silent_in_a_crisis_does_not_lower_it_even_once_retired(key):
    prices, rates = calm(500)
    rates.iloc[400:] += [10, 2, 0]
    prices.iloc[400:, 0] *= 0.9
    rates.iloc[400:430, 2] += 0.1 * (-1) ** np.arange(30)
    rates.loc[rates.index[430] :, key] = np.nan
    desk = run(prices, rates)
    part = {"BAA10Y": "credit", "VIX": "volatility", "DGS10": "rates"}[key]
    held = daily(desk, part)[rates.index[429] :]
    assert key not in desk.engine.view.rates.row_of
    assert held.min() >= held.iloc[0] - 1e-12 > 0
    assert daily(desk, "coverage").iloc[-1] < 0.9
    assert desk.engine.explain("systemic_stress", "system").caveat == f"{part} silent"


def test_a_market_held_at_calm_does_not_damp_a_crisis():
    prices, rates = crisis()
    without = daily(run(prices, rates.drop(columns="BAA10Y"))).iloc[-1]
    rates.iloc[-50:, 1] = np.nan
    assert daily(run(prices, rates)).iloc[-1] == pytest.approx(without, abs=0.1)


def test_with_only_oil_and_yields_left_it_is_unknown():
    prices, rates = calm()
    prices.iloc[-20:, 0] = rates.iloc[-20:, :2] = np.nan
    assert run(prices, rates).history("systemic_stress", "system", "index")[-1][1:] == (
        None,
        "stale",
    )


def test_new_keys_and_markets_join_gradually():
    prices, rates = crisis()
    usual = daily(run(prices, rates))
    rates["BAMLH0A0HYM2"] = pd.Series(20.0, rates.index[-15:])
    joined = pd.concat([prices, shares(400, 200).iloc[-15:]], axis=1)
    assert (daily(run(joined, rates)) - usual).abs().max() < 0.02


def test_many_shares_do_not_drown_one_spread():
    spread = crisis(count=300)[1][["BAA10Y"]]
    few, many = (daily(run(shares(300, keys), spread), "credit").iloc[-1] for keys in (10, 200))
    assert few == pytest.approx(many)
    assert many > 2


def test_rates_of_unknown_meaning_are_left_out_unless_the_desk_file_places_them():
    prices, rates = calm()
    usual = daily(run(prices, rates))
    for key in ("ofr_fsi", "NFCI", "STLFSI4", "credit", "initial_claims"):
        rates[key] = 1 + np.linspace(0, 1.3, len(rates)) ** 8
    assert daily(run(prices, rates)).equals(usual)
    placed = run(prices, rates, '[monitors.systemic_stress]\nspreads = ["cred*"]\nignore = ["WTI"]')
    assert daily(placed, "credit").iloc[-1] > 0.5
    assert daily(placed, "commodities").isna().all()


def test_it_moves_with_ticks_and_a_quiet_open_is_no_relief():
    prices, rates = crisis()
    desk, close = run(prices, rates), prices["SP500"].iloc[-1]
    before = daily(desk).iloc[-1]
    day = f"{prices.index[-1] + pd.offsets.BDay():%Y-%m-%d}"
    found = []
    for minute, fall in enumerate([0, 0.01, 0.02]):
        moment = f"{day}T15:0{minute}:00Z"
        found.append(daily(desk.at(moment, [("SP500", moment, close * (1 - fall))])).iloc[-1])
    assert found[0] == pytest.approx(before, rel=0.03)
    assert found[0] < found[1] < found[2]


def test_oil_under_zero_is_no_crisis():
    prices, rates = calm()
    rates["DCOILWTICO"] = prices.pop("WTI")
    rates.iloc[-10:, -1] = [18, -37, 9, 13, 15, 16, 12, 12, 15, 19]
    desk = run(prices, rates)
    assert daily(desk, "commodities").iloc[-1] > 0.1
    assert not desk.alerts


def test_a_desk_without_its_inputs_gets_no_score_and_no_note():
    prices, rates = calm(100)
    monitors = ["systemic_stress", "cross_section", "crash_loss"]
    few = pd.concat([prices[["EURUSD"]], shares(100, 3)], axis=1)
    desk = start(only=monitors).feed(rows(few), rows(rates[["DGS10"]]))
    assert not desk.engine.latest()
    assert not desk.engine.diagnostics()


def test_the_ecbs_currencies_are_not_taken_for_a_market_of_shares():
    names = ["USD", "JPY", "BGN", "CZK", "DKK", "GBP", "HUF", "PLN", "RON", "SEK", "CHF", "NOK"]
    prices = shares(20).set_axis(names, axis=1)
    assert not len(run(prices).engine.view.scores["systemic_stress"].table)


def test_a_page_from_one_market_alone_says_so():
    assert run(crisis()[0][["SP500"]]).alerts[0].summary.endswith("it sees only equities")
