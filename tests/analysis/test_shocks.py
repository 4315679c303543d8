"""Pages judged against shocks. All prices here are simulated, unless a test takes real data."""

import shutil
import tomllib
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import foreshock
from foreshock.analysis import backtest
from foreshock.analysis.backtest_report import desk_file
from foreshock.analysis.tapes import Tape, baseline_level
from foreshock.cli import build_app
from foreshock.desk import Desk
from foreshock.errors import InputError
from foreshock.feeds.events import Events, Ticks
from foreshock.reports.recorded_closes import BAR, CLOSES_FILE, Closes, ClosesWriter, read_closes
from foreshock.times import MINUTE
from tests.desks import desk_of

BARS_A_DAY = 48
TIMES = pd.date_range("2024-01-01", periods=90 * BARS_A_DAY, freq="30min")
SLIDES = {40: -1, 55: 1, 70: -1}
"""The day of each, and its direction. It goes 0.6% a bar for twenty bars from 06:00."""
OWN_RULE = '[rules.Late]\nmonitor = "shock"\nmetric = "move"\nbelow = -6\nclear = -1\n'


def simulated(seed=0):
    """Days that go up and down by 1% in turn, so that nothing but the slides is a shock."""
    moves = np.resize(np.repeat([0.01, -0.01], BARS_A_DAY), len(TIMES)) / BARS_A_DAY
    moves += np.diff(np.random.default_rng(seed).normal(0, 0.0004, len(TIMES) + 1))
    for day, side in SLIDES.items():
        moves[day * BARS_A_DAY + 13 :][:20] = side * 0.006
    return pd.Series(100 * np.exp(moves.cumsum()), TIMES.rename("time"), name="ACME")


def replayed(folder, **inputs):
    with mock.patch("foreshock.replays.recorder.build_report"):
        return foreshock.replay(out=folder, **inputs).alerts


def pages_of(alerts, rule):
    return alerts[(alerts.rule == rule) & (alerts.state == "firing") & (alerts.severity != "info")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, prices = tmp_path_factory.mktemp("shocks"), simulated()
    prices.iloc[30 * BARS_A_DAY + 5] *= 0.5
    prices.to_csv(folder / "prices.csv")
    (folder / "desk.toml").write_text(OWN_RULE)
    alerts = replayed(folder / "out", prices=folder / "prices.csv", config=folder / "desk.toml")
    return folder, alerts


def test_each_slide_is_a_shock_with_its_first_page_and_a_bad_tick_is_none(run):
    folder, alerts = run
    [test] = backtest(folder / "out").shocks
    shocks = test.shocks
    assert np.sign(shocks["move"]).tolist() == list(SLIDES.values())
    assert (shocks["first page"] - TIMES[0]).dt.days.tolist() == list(SLIDES)
    assert {*shocks["first page"].dt.tz_localize("UTC")} <= {*pages_of(alerts, "Shock").time}
    assert shocks["share over"].between(0.01, 0.7).all()


def test_a_users_own_rule_is_judged_beside_a_baseline_that_pages_no_more(run):
    folder, alerts = run
    [test] = backtest(folder / "out").shocks
    own, plain = test.rules[::2].set_index("rule"), test.rules[1::2]
    assert own.index.tolist() == ["all pages", "shock: Late", "shock: Shock"]
    assert (plain["pages"].to_numpy() <= own["pages"].to_numpy()).all()
    assert own.loc["shock: Late", "pages"] == len(pages_of(alerts, "Late")) > 0
    assert own.loc["shock: Late", "paged"] <= 2 / 3 < own.loc["shock: Shock", "paged"]
    assert own.loc["shock: Late", "share over"] > own.loc["shock: Shock", "share over"]


def test_an_alert_that_wakes_no_one_earns_nothing(run, tmp_path):
    folder = shutil.copytree(run[0] / "out", tmp_path / "out")
    text = (folder / "alerts.jsonl").read_text()
    for severity in ("warning", "critical"):
        text = text.replace(f'"severity":"{severity}"', '"severity":"info"')
    (folder / "alerts.jsonl").write_text(text)
    [test] = backtest(folder).shocks
    assert test.rules.loc[0, ["pages", "shocks", "paged", "share over"]].tolist() == [0, 3, 0, 1]
    assert CliRunner().invoke(build_app(), ["backtest", str(folder)]).output.count("MISSED") == 3


@pytest.mark.parametrize("pages", [4, 60])
def test_a_proposed_budget_replays_as_promised(run, tmp_path, pages):
    folder, _ = run
    result = backtest(folder / "out", pages=pages)
    proposal, tables = result.page_budget, tomllib.loads(desk_file(result))
    assert "Shock" not in tables.get("rules", {})
    setting = f"[monitors.shock]\npages_a_year = {tables['monitors']['shock']['pages_a_year']}"
    (tmp_path / "desk.toml").write_text(OWN_RULE + setting)
    alerts = replayed(tmp_path / "out", prices=folder / "prices.csv", config=tmp_path / "desk.toml")
    assert len(pages_of(alerts, "Shock")) == proposal.pages
    assert ("OVER" in desk_file(result)) == (proposal.pages > pages * 90 / 365)
    [after], [promised] = backtest(tmp_path / "out").shocks, proposal.tests
    assert after.rules[:2].equals(promised.rules)


def test_nothing_is_promised_for_files_that_have_changed(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "moved")
    simulated(seed=1).to_csv(folder / "prices.csv")
    result = backtest(folder / "out", pages=20)
    assert result.page_budget is None
    assert f"{folder / 'prices.csv'} has changed" in " ".join(result.shock_notes)


def test_one_page_for_the_market_counts_once_and_for_every_key(tmp_path):
    days = pd.bdate_range("2024-01-01", periods=60)
    moves = np.random.default_rng(0).choice([-0.005, 0.005], (60, 12))
    moves[40], moves[50, 0] = -0.04, 0.045
    prices = pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), days, list("ABCDEFGHIJKL"))
    replayed(tmp_path, prices=prices)
    result = backtest(tmp_path, pages=10)
    [test] = result.shocks
    rules = test.rules.set_index("rule")[["pages", "shocks", "paged"]]
    assert rules.loc["market_shock: MarketShock"].tolist() == [1, 13, 12 / 13]
    assert rules.loc["all pages"].tolist() == [2, 13, 1]
    assert "share over" not in {*test.rules, *test.shocks}
    assert "No `pages_a_year` is proposed" in " ".join(result.shock_notes)


def test_a_declared_split_is_no_shock_and_a_yield_moves_by_differences(tmp_path):
    days = pd.bdate_range("2024-01-01", periods=60)
    wobble = np.resize([0.0, 0.01], 60)
    prices = pd.DataFrame(
        {"ACME": (100 + 100 * wobble) / np.where(days >= "2024-03-01", 2, 1)}, days
    )
    rates = pd.DataFrame({"BUND": wobble - 0.005, "VIX": 20 + 20 * wobble}, days)
    rates.loc["2024-03-05":] -= [0.2, 3]
    desk = desk_of('prices.ACME = { splits = { 2024-03-01 = 2 }, timezone = "Asia/Tokyo" }')
    replayed(tmp_path, prices=prices, rates=rates, config=desk)
    [test] = backtest(tmp_path).shocks
    assert test.shocks[["key", "move"]].to_numpy().tolist() == [["BUND", pytest.approx(-0.21)]]


def test_rates_alone_are_judged_and_a_page_counts_only_on_the_day_of_a_close(tmp_path):
    months = pd.date_range("2020-01-31", periods=40, freq="ME")
    rates = pd.DataFrame({"BAA": np.resize([5.0, 5.1], 40)}, months)
    rates.iloc[30:] += 1.5
    replayed(tmp_path, rates=rates)
    assert backtest(tmp_path).shocks[0].shocks["by"].tolist() == ["Shock"]
    path = tmp_path / "alerts.jsonl"
    path.write_text(path.read_text().replace("2022-07-31T", "2022-07-12T"))
    assert backtest(tmp_path).shocks[0].rules.loc[0, ["pages", "paged"]].tolist() == [1, 0]


def test_the_command_leads_with_shocks_and_names_a_damaged_file(run, tmp_path):
    folder = shutil.copytree(run[0] / "out", tmp_path / "out")
    text = CliRunner().invoke(build_app(), ["backtest", str(folder)], catch_exceptions=False).output
    assert text.startswith("Shocks within the day: 3 in 0.2 instrument-years")
    assert "The largest shocks" in (folder / "backtest.html").read_text()
    (folder / CLOSES_FILE).write_text("time,close")
    with pytest.raises(InputError, match=r"closes\.parquet is not the closes of a replay"):
        backtest(folder)
    (folder / CLOSES_FILE).unlink()
    assert "Replay again" in backtest(folder).shock_notes[0]


def tape_of(prices):
    times = prices.index.as_unit("ms").asi8
    return Tape.of(Closes("prices", "ACME", "share", times, prices.to_numpy()))


@pytest.mark.parametrize(("factor", "shocks"), [(0.9, 1), (0.05, 0)])
def test_a_close_that_is_undone_next_day_is_a_shock_unless_it_is_absurd(factor, shocks):
    prices = simulated()[BARS_A_DAY - 1 : 35 * BARS_A_DAY : BARS_A_DAY].copy()
    prices.iloc[30] *= factor
    assert len(tape_of(prices).shocks) == shocks


def test_sigma_knows_no_later_bar_and_daily_history_may_come_first():
    prices = simulated()
    whole, cut = tape_of(prices), tape_of(prices[:2000])
    assert cut.sigmas.tolist() == whole.sigmas[: len(cut.sigmas)].tolist()
    first = 35 * BARS_A_DAY
    mixed = tape_of(pd.concat([prices[BARS_A_DAY - 1 : first : BARS_A_DAY], prices[first:]]))
    assert mixed.sigmas.tolist() == whole.sigmas[first - len(prices) :].tolist()


@pytest.mark.parametrize("pages", [0, 1, 3, 10, 25])
def test_the_baseline_spends_what_it_can_and_no_more(pages):
    tapes = [tape_of(simulated(seed)) for seed in (0, 1)]
    level = baseline_level(tapes, pages)
    spent, lower = (sum(len(t.baseline_bars(at)) for t in tapes) for at in (level, level - 0.05))
    assert spent <= pages < lower


@given(
    st.lists(st.tuples(st.sampled_from("AB"), st.integers(0, 20), st.floats(1, 9)), min_size=1),
    st.integers(1, 9),
)
def test_closes_are_each_bars_last_tick_however_they_come(tmp_path_factory, rows, size):
    folder = tmp_path_factory.mktemp("closes")
    ticks = Ticks.of((key, minute * MINUTE, value, False) for key, minute, value in rows)
    with mock.patch("foreshock.reports.recorded_closes._TICKS_AT_ONCE", 3):
        writer = ClosesWriter(Desk(), folder)
        for start in range(0, len(ticks), size):
            writer.add(Events({"prices": ticks[start : start + size]}))
        writer.close()
    in_order = sorted(rows, key=lambda row: row[1])
    assert {(key, -(-minute // 5)): value for key, minute, value in in_order} == {
        (one.key, -(-time // BAR)): value
        for one in read_closes(folder)
        for time, value in zip(one.times.tolist(), one.values.tolist(), strict=True)
    }


@pytest.mark.data
def test_the_end_of_the_francs_floor_is_the_largest_shock_of_its_two_years(data_folder):
    table = pd.read_csv(
        data_folder / "intraday/USDCHF_1m_2014-2015.csv.gz", usecols=["time", "close"]
    )
    closes = table["close"].set_axis(pd.to_datetime(table["time"], format="ISO8601"))
    tape = tape_of(closes.resample("5min", closed="right", label="right").last().dropna())
    largest = min(tape.shocks, key=tape.size)
    assert str(np.datetime64(int(tape.times[largest.crossing]), "ms")).startswith("2015-01-15T09:3")
    assert np.expm1(tape.size(largest)) == pytest.approx(-0.18, abs=0.01)
