"""The back-test on a small simulated study."""

import numpy as np
import pandas as pd
import pytest

from foreshock.errors import InputError
from foreshock.files import ReadOptions
from foreshock.risks.invest.training.backtest import hold
from foreshock.risks.invest.training.experiments import Experiments, Recipe
from foreshock.risks.invest.training.study import add_noise, load_study
from foreshock.training.recipes import load_job, run
from tests.evaluation.recomputing import assert_figures_follow_from_predictions

NAMES = ["ALPHA", "BETA <b>", "GAMMA", "DELTA"]
QUICK = {
    "first_year": 2014,
    "last_year": 2015,
    "beta_limits": [1.0],
    "variant_beta_limits": [1.0],
    "noise_runs": 0,
    "hybrid": False,
}


def write_study(folder, change=lambda rows: rows):
    random = np.random.default_rng(1)
    days = pd.bdate_range("2009-01-01", "2016-06-30")
    daily = pd.DataFrame(
        100 * np.exp(random.normal(0, 0.015, (len(days), 4)).cumsum(0)), days, NAMES
    )
    monthly = daily.round(2).resample("ME").last().rename_axis(index="Date", columns="Name")
    rows = monthly.stack().rename("Price").reset_index()
    rows = rows.assign(
        EPS=5 * 1.1 ** (rows["Date"].dt.year - 2009),
        Sector="TOOLS",
        ShareBeta=0.7,
        PEMarket=15,
        PESector=16,
        ROE=20,
        **{"Debt/Equity": 1, "ShareholdersEquity": 1000, "InflationRate": 3},
        RiskFreeRateOfReturn=4,
        MarketRateOfReturn=9,
    )
    folder.mkdir(exist_ok=True)
    change(rows).to_csv(folder / "jse_fundamentals_monthly.csv", index=False)
    index = monthly.mean(axis=1).to_frame("Close").assign(Index="TOOLS")
    index.to_csv(folder / "jse_indices_monthly.csv")
    daily.round(2).to_csv(folder / "jse_close_daily.csv", index=False)
    return folder


def study_in(folder):
    paths = (folder / f"jse_{name}_monthly.csv" for name in ("fundamentals", "indices"))
    return load_study(*paths, ReadOptions())


def evaluate(folder, **changes):
    summary = run(load_job("invest", [folder], folder / "out", QUICK | changes), "evaluate")
    return summary, pd.read_csv(folder / "out" / "decisions.csv")


def test_every_experiment_is_reported_beside_its_baselines(tmp_path):
    fitting = {"fitting.steps": 2, "fitting.channels": 2}
    summary, decisions = evaluate(write_study(tmp_path), hybrid=True, noise_runs=2, **fitting)
    results = pd.read_csv(tmp_path / "out" / "results.csv")
    assert set(results["experiment"]) == {
        *("Base", "Base, one month", "Value only", "Quality only", "Systematic risk"),
        *("Hybrid", "Hybrid, one month", "Noise", "Equal weights", "Index"),
    }
    assert results["compound"].notna().all()
    assert decisions["recommendation"].sum() > 0
    assert "last price" in summary
    assert "last price" in (tmp_path / "out" / "report.html").read_text()
    assert len(pd.read_csv(tmp_path / "out" / "predictions.csv")) == 8
    assert_figures_follow_from_predictions(tmp_path / "out")


def test_a_decision_sees_only_what_had_been_published(tmp_path):
    def ruin(rows):
        return rows.assign(EPS=rows["EPS"].mask(rows["Date"] >= "2014", -1))

    def decisions(folder, **changes):
        recipe = load_job("invest", changes=QUICK | changes).recipe(Recipe)
        return Experiments(study_in(folder), recipe).base[1.0]

    sound = decisions(write_study(tmp_path / "sound"))
    ruined = decisions(write_study(tmp_path / "ruined", ruin))
    pd.testing.assert_frame_equal(ruined[:4], sound[:4])
    assert ruined["screened_out"].tolist() == [0] * 4 + [1] * 4
    delayed = decisions(tmp_path / "ruined", publication_delay_days=91)
    assert delayed["screened_out"].tolist() == [0] * 8


def test_returns_are_equal_weighted_and_pay_for_what_is_traded():
    months = pd.date_range("2020-01-31", periods=4, freq="ME")
    prices = pd.DataFrame({"A": [10, 20, 20, 20], "B": [1000, 1000, 1100, np.nan]}, months)
    picks = pd.DataFrame({"A": [True, False, False], "B": [True, True, False]}, months[:3])
    assert hold(prices, picks, 1, 0).tolist() == pytest.approx([0.5, 0.1, 0])
    # Buy everything; sell two thirds and buy two thirds; sell everything.
    expected = [1.5 * 0.99 - 1, 1.1 * (1 - 0.04 / 3) - 1, -0.01]
    assert hold(prices, picks, 1, 0.01).tolist() == pytest.approx(expected)
    assert hold(prices, picks[:1], 3, 0).tolist() == pytest.approx([0.5, 1.55 / 1.5 - 1, 0])


def test_noise_is_seeded_goes_both_ways_and_keeps_prices_positive():
    prices = np.geomspace(1, 10_000, 2000)
    figures = pd.DataFrame({"entity": "A", "series": "price", "value": prices})
    first, again = (add_noise(figures, 0.3, np.random.default_rng(1))["value"] for _ in range(2))
    assert first.equals(again)
    assert first.min() > 0
    assert [(first > prices).mean(), (first < prices).mean()] == pytest.approx([0.15] * 2, abs=0.03)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="ROE"), "ROE"),
        (lambda rows: rows.assign(Sector="OTHER"), "no index for the sector OTHER"),
        (lambda rows: pd.concat([rows, rows[:1].assign(Price=1)]), "two rows for ALPHA in January"),
        (lambda rows: rows[:40], "no decision date"),
    ],
)
def test_a_mistake_in_the_files_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        evaluate(write_study(tmp_path, change))


def test_headers_may_differ_in_case_and_spacing(tmp_path):
    def retype(rows):
        return rows.rename(columns={"ShareBeta": "Share Beta"}).rename(columns=str.upper)

    clean, retyped = write_study(tmp_path / "clean"), write_study(tmp_path / "retyped", retype)
    pd.testing.assert_frame_equal(study_in(retyped).rows, study_in(clean).rows)


def test_undated_closes_are_placed_in_their_own_months(tmp_path):
    study = study_in(write_study(tmp_path))
    closes = study.date_daily_closes(tmp_path / "jse_close_daily.csv", ReadOptions())
    true_months = pd.bdate_range("2009-01-01", "2016-06-30").to_period("M")
    assert (closes.index.to_period("M") == true_months).all()
