"""The recession monitor, and training its network."""

import numpy as np
import pandas as pd
import pytest

from foreshock.errors import InputError
from foreshock.risks.rates import training
from foreshock.training.recipes import load_job, run
from tests.desks import start
from tests.risks.rates.test_curves import DAYS, quotes

ONLY = ["recession"]
QUICK = {"yields": "yields.csv", "recessions": "recessions.csv", "network.steps": 60}


def forecast(slopes, short="US1Y", long="US10Y"):
    rates = quotes({short: [4 - slope for slope in slopes], long: [4] * len(slopes)})
    desk = start(only=ONLY).feed(rates=rates)
    [curve] = desk.engine.view.curves
    lower, mean, upper = (
        desk.values("recession", curve, metric)[-1] for metric in ("lower", "probability", "upper")
    )
    assert lower < mean < upper
    return mean, upper - lower, desk


def test_the_chance_rises_as_the_curve_inverts_from_the_first_day():
    chances = [forecast([slope])[0] for slope in (2.5, 1, 0.2, -1)]
    assert chances == sorted(chances)
    assert chances[0] < 0.03
    assert chances[-1] > 0.5


def test_an_inversion_counts_for_a_year_after_it_ends():
    inverted, steep = [-0.8] * 20, [0.8]
    never, lately = forecast(steep * 300)[0], forecast(steep * 180 + inverted + steep * 100)[0]
    assert lately > 2 * never
    assert forecast(inverted + steep * 280)[0] == never


def test_a_short_history_is_not_taken_for_a_calm_year():
    (new, wide, desk), (settled, narrow, _) = forecast([0.5]), forecast([0.5] * 260)
    assert new > settled
    assert wide > narrow
    assert "under a year of history" in desk.engine.explain("recession", "US").notes[-1]


def test_two_and_ten_years_are_enough():
    mean, _, desk = forecast([-0.4] * 260, short="US2Y")
    assert mean == pytest.approx(forecast([-0.5] * 260)[0], abs=0.03)
    assert "estimated from the 2y yield" in desk.engine.explain("recession", "US").notes[0]
    assert not [one for one in desk.engine.diagnostics() if "recession" in str(one)]


def test_two_years_stand_in_for_a_dead_tenor_and_silence_is_unknown():
    rates = quotes({"US1Y": [3] * 40, "US2Y": [3.2] * 50, "US10Y": [4] * 70})
    history = start(only=ONLY).feed(rates=rates).history("recession", "US", "probability")
    assert (DAYS[49], "live") in [(day, status) for day, _, status in history]
    assert history[-1][1:] == (None, "stale")


def test_its_alert_wakes_no_one_and_says_when_the_country_is_another():
    [home], [abroad] = forecast([-1])[2].alerts, forecast([-1], "DE1Y", "DE10Y")[2].alerts
    assert (home.rule, home.severity) == ("RecessionLikely", "info")
    assert home.interval[0] < home.value < home.interval[1]
    assert {driver.name for driver in home.drivers} == {"slope", "lowest_slope"}
    assert "United States" not in home.summary
    assert abroad.summary.endswith("(trained on the United States)")


@pytest.fixture
def history(tmp_path):
    """Simulated: every eight years the curve inverts, and half a year of recession follows."""
    months = pd.date_range("1960-01-01", periods=40 * 12, freq="MS", name="date")
    phase = np.arange(len(months)) % 96
    slopes = np.where((phase >= 60) & (phase < 72), -0.5, 1.5)
    slopes = slopes + np.random.default_rng(0).normal(0, 0.3, len(months))
    yields = pd.DataFrame({"DE1Y": 5 - slopes, "DE10Y": 5.0}, months).round(2)
    yields.to_csv(tmp_path / "yields.csv")
    recessions = pd.Series(((phase >= 72) & (phase < 78)).astype(int), months, name="value")
    recessions.to_csv(tmp_path / "recessions.csv")
    return tmp_path


def job_on(folder, **changes):
    return load_job("recession", [folder], folder / "out", QUICK | {"curve": "DE"} | changes)


def test_a_row_is_a_month_outside_a_recession_and_looks_twelve_ahead(history):
    job = job_on(history)
    rows = training.month_ends(training.daily_rows(job, job.recipe(training.Recipe)))
    outcomes = dict(zip(rows.dates, rows.outcomes, strict=True))
    # The first recession runs from January to June 1966.
    months = ("1964-12", "1965-01", "1965-12", "1966-01", "1966-06", "1966-07")
    assert [outcomes.get(f"{month}-01") for month in months] == [0, 1, 1, None, None, 0]
    assert rows.span == "1960-12-01 to 1998-12-01"
    assert (rows.settled - rows.days >= 365).all()


def test_a_desk_serves_what_training_fitted(history):
    job = job_on(history)
    run(job, "train")
    recipe = job.recipe(training.Recipe)
    rows = training.month_ends(training.daily_rows(job, recipe))
    expected = dict(zip(rows.dates, training.fit(rows, recipe).mean(rows), strict=True))
    table = pd.read_csv(history / "yields.csv", index_col=0).loc[:"1968"]
    desk = start(f"[monitors.recession]\nmodel = '{history}/out/recession.bnn'\n", ONLY)
    desk.feed(rates=[(key, day, value) for (day, key), value in table.stack().items()])
    served = {day: value for day, value, _ in desk.history("recession", "DE", "probability")}
    days = sorted(served.keys() & expected.keys())
    assert len(days) > 70
    assert [served[day] for day in days] == pytest.approx([expected[day] for day in days])
    assert desk.engine.explain("recession", "DE").caveat == ""


def test_evaluation_finds_a_planted_signal_beside_the_baselines(history):
    run(job_on(history, **{"judging.refit_years": 10}), "evaluate")
    scores = pd.read_csv(history / "out" / "metrics.csv", index_col="model")
    assert list(scores.index[1:]) == ["logit on the slope", "logit on both features", "base rate"]
    assert scores["auc"].iloc[0] > 0.9
    assert scores["skill"].iloc[0] > 0.2


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"curve": "US"}, "no usual names of US yields"),
        ({"tenors": {"1y": "DE1Y", "10y": "DE1OY"}}, "no column 'DE1OY'"),
        ({"tenors": {"one": "DE1Y"}}, "'one' is no tenor"),
        ({"long": "30y"}, "has 1y, 10y, which give no 30y less 1y"),
        ({"short": "10y"}, "must be under `long`"),
        ({"recessions": "yields.csv"}, "one column: 1 in a recession"),
        ({"end": "1962-01-01"}, "too few rows"),
    ],
)
def test_a_mistake_in_the_recipe_is_named(history, changes, complaint):
    with pytest.raises(InputError, match=complaint):
        run(job_on(history, **changes), "train")
