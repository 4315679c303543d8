from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest

from foreshock.feeds.events import Indicator
from foreshock.models import SHIPPED
from foreshock.models.bnn.model import Banking, CrisisModel
from foreshock.times import parse_time
from tests.desks import start

NAME = "banking_crisis"
USUAL = {
    "credit_gdp": 40.0,
    "money_gdp": 45.0,
    "inflation": 6.0,
    "gdp_growth": 4.0,
    "reserves_usd": 1e10,
    "gdp_usd": 1e11,
}


def figure(country, series, year, value, time=None):
    published = parse_time(time or f"{year + 1}-07-01")[0]
    return Indicator(country, series, str(year), published, value)


def usual(countries, years, without=()):
    return [
        figure(country, series, year, value)
        for year in years
        for country in countries
        for series, value in USUAL.items()
        if series not in without
    ]


def desk(text="", without=(), only=(NAME,)):
    """As of July 2023."""
    figures = usual(["AAA", "BBB", "CCC"], range(2020, 2023), without)
    return start(text, only).feed(indicators=figures)


def publish(run, time, *figures):
    return run.at(time, indicators=[figure(*each, time) for each in figures])


def last(run, metric, country="AAA"):
    return run.values(NAME, country, metric)[-1]


def rescored(run):
    return {key for each in run.outcomes[-1].scores if each.monitor == NAME for key in each.keys}


def seen(run, feature, country="AAA"):
    monitor = run.engine.monitors[NAME]
    return monitor.seen["values"][monitor.seen.row_of[country], monitor.features.index(feature)]


def test_a_revision_rescores_its_own_country_and_a_global_feature_every_country():
    run = desk()
    before = last(run, "probability")
    assert rescored(publish(run, "2023-08-01", ("AAA", "inflation", 2022, 80.0))) == {"AAA"}
    assert last(run, "probability") > before
    publish(run, "2023-08-02", ("AAA", "credit_gdp", 2022, 60.0))
    assert rescored(run) == {"AAA", "BBB", "CCC"}
    assert [seen(run, "global_credit", country) for country in ("AAA", "BBB")] == [0, 10]


@pytest.mark.parametrize(
    "news",
    [
        ("AAA", "inflation", 2022, 6.0),
        ("AAA", "inflation", 2021, 50.0),
        ("AAA", "inflation", 2025, 50.0),
        ("AAA", "inflation", "2022Q4", 50.0),
        ("ACME", "earnings", 2022, 1.0),
        ("MARKET", "inflation", "2023-07", 1.0),
    ],
)
def test_news_that_changes_no_feature_rescores_nothing(news):
    assert not rescored(publish(desk(), "2023-08-01", news))


def test_the_world_banks_own_codes_name_series_too():
    run = publish(desk(without=["inflation"]), "2023-08-01", ("AAA", "FP.CPI.TOTL.ZG", 2022, 6.0))
    assert last(run, "probability") == last(desk(), "probability")


def test_a_missing_input_widens_the_interval_and_is_not_zero():
    whole, lacking = desk(), desk(without=["reserves_usd"])
    assert last(lacking, "deviation") > last(whole, "deviation")
    assert last(lacking, "missing_inputs") == last(whole, "missing_inputs") + 1
    zero = publish(desk(), "2023-08-01", ("AAA", "reserves_usd", 2022, 0.0))
    assert last(lacking, "probability") < last(zero, "probability")
    assert last(zero, "unusual_inputs") == 1


def test_overdue_figures_widen_the_interval_until_the_horizon_has_passed():
    run = desk()
    fresh = last(run, "deviation")
    assert not rescored(run.at("2024-06-01"))
    assert last(run.at("2024-08-01"), "deviation") > fresh
    assert run.at("2025-01-01").history(NAME, "AAA", "probability")[-1][1:] == (None, "stale")


def test_quarterly_periods_leave_a_country_warming_and_say_why():
    quarterly = [("DDD", series, "2023Q1", 5.0) for series in ("inflation", "gdp_growth")]
    run = publish(desk(), "2023-08-01", *quarterly)
    assert run.history(NAME, "DDD", "probability")[-1][1:] == (None, "warming")
    assert 'as "2006"' in run.engine.explain(NAME, "DDD").notes[-1]


def yields(days, long, short):
    dates = pd.bdate_range("2023-07-03", periods=days).strftime("%Y-%m-%d")
    longs = zip(dates, np.broadcast_to(long, days), strict=True)
    return [row for day, value in longs for row in (("US10Y", day, value), ("US3M", day, short))]


def test_the_slope_is_a_years_mean_of_daily_yields_and_moves_every_country():
    long = np.linspace(5, 3, 258)
    run, steep = desk().feed(rates=yields(258, long, 4.5)), desk().feed(rates=yields(258, 7, 4.5))
    assert seen(run, "us_slope") == pytest.approx(long.mean() - 4.5, abs=1e-3)
    assert last(run, "probability", "CCC") > last(steep, "probability", "CCC")
    assert rescored(run) == {"AAA", "BBB", "CCC"}


def test_yields_move_the_slope_gradually_from_its_published_value():
    published = ("USA", "long_rate", 2022, 4.0), ("USA", "short_rate", 2022, 2.0)
    run = publish(desk(), "2023-07-02", *published)
    assert seen(run, "us_slope") == 2
    assert seen(run.feed(rates=yields(130, 4, 4)), "us_slope") == pytest.approx(1, abs=0.03)


def test_a_rule_that_asks_for_confidence_waits_for_the_draws():
    trouble = {"credit_gdp": 150.0, "inflation": 60.0, "gdp_growth": -5.0, "reserves_usd": 1e9}
    news = [("AAA", series, 2022, value) for series, value in trouble.items()]
    mean = last(publish(desk(), "2023-08-01", *news), "probability")

    def changes(level, confidence):
        rule = f"[rules.BankingCrisisLikely]\nabove = {level}\nconfidence = {confidence}"
        return publish(desk(rule), "2023-08-01", *news).changes

    fired = [("BankingCrisisLikely", "AAA", "firing")]
    assert changes(0.9 * mean, 0.5) == changes(0.4 * mean, 0.9) == fired
    assert changes(0.9 * mean, 0.9) == []


@pytest.mark.parametrize("setting", ["", f"monitors.{NAME}.learn = true"])
def test_outcomes_mature_once_both_years_are_dated_and_reweight_the_draws_if_asked(setting):
    run = desk(setting, only=(NAME, "model_health"))
    forecast = last(run, "probability")
    dated = [(country, "banking_crisis_start") for country in ("AAA", "BBB", "CCC")]
    publish(run, "2024-03-01", *((*each, 2023, float(each[0] == "AAA")) for each in dated))
    assert (last(run, "aftermath"), run.values("model_health", NAME, "outcomes")) == (1, [0])
    publish(run, "2024-12-31", *((*each, 2024, 0.0) for each in dated))
    publish(run, "2025-01-15", *((*each, 2024, 0.0) for each in dated))
    assert run.values("model_health", NAME, "outcomes")[1] == 3
    expected = ((1 - forecast) ** 2 + 2 * forecast**2) / 3
    assert run.values("model_health", NAME, "brier")[1] == pytest.approx(expected)
    assert (run.values("model_health", NAME, "effective_draws")[1] < 199) == bool(setting)


def test_a_new_model_without_a_countrys_series_makes_it_unknown(tmp_path):
    model = CrisisModel.load(SHIPPED / "crisis_world_bank.bnn", Banking)
    renamed = {name: [f"own_{name}"] for name in model.subject.series}
    subject = msgspec.structs.replace(model.subject, series=renamed)
    replace(model, subject=subject).save(tmp_path / "own.bnn")
    run = start(f"[monitors.{NAME}]\nmodel = '{tmp_path}/own.bnn'", [NAME])
    run.engine.restore(desk().engine.snapshot())
    assert run.at("2023-08-01").history(NAME, "AAA", "probability")[-1][1:] == (None, "warming")
