"""``train`` and ``evaluate``, as an analyst uses them."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from foreshock.cli import build_app
from foreshock.errors import InputError
from foreshock.models import SHIPPED
from foreshock.models.fuzzy_network import load_model
from foreshock.risks.market.market_stress import MarketStress
from foreshock.training.fuzzy_network import load_rows
from foreshock.training.fuzzy_network.recipe import Recipe
from foreshock.training.recipes import load_job, run
from tests.desks import start
from tests.evaluation.recomputing import assert_figures_follow_from_predictions

RANDOM = np.random.default_rng(0)
SPREAD = RANDOM.normal(size=400)
TABLE = pd.DataFrame(
    {
        "day": pd.bdate_range("2020-01-01", periods=400).strftime("%Y-%m-%d"),
        "spread <b>": SPREAD,
        "mood": RANDOM.choice(["bull", "bear"], 400),
        "loss": np.where(SPREAD + RANDOM.normal(size=400) > 0.8, "Bad", "Fine"),
    }
)
DATED = {"label": "loss", "positive": "Bad", "table.settles_days": 3}


def job_for(tmp_path, table, changes=DATED):
    table.to_csv(tmp_path / "table.csv", index=False)
    return load_job("fuzzy_network", [tmp_path / "table.csv"], tmp_path, changes)


def predictions(tmp_path, table, **changes):
    run(job_for(tmp_path, table, DATED | {"judging.baselines": []} | changes), "evaluate")
    return pd.read_csv(tmp_path / "predictions.csv")


def test_from_a_csv_to_a_judged_model_and_an_explained_alert(tmp_path):
    TABLE.to_csv(tmp_path / "table.csv", index=False)
    options = ["--data", str(tmp_path / "table.csv"), "--out", str(tmp_path), "--label", "loss"]
    options += ["--positive", "Bad", "--set", "table.settles_days=3", "--protocol", "chronological"]
    for command in ("train", "evaluate"):
        result = CliRunner().invoke(build_app(), [command, "fuzzy_network", *options])
        assert result.exit_code == 0, result.exception

    assert [*pd.read_csv(tmp_path / "predictions.csv")] == ["time", "key", "probability", "outcome"]
    scores = pd.read_csv(tmp_path / "metrics.csv", index_col=0)
    assert len(scores) == 8
    assert_figures_follow_from_predictions(tmp_path, result.output)
    assert (scores["skill"].drop("base rate") > 0).all()
    for page in ("report.html", "fuzzy_network.md"):
        assert "spread <b>" not in (tmp_path / page).read_text()

    text = f'[monitors.mine]\ntype = "fuzzy_network"\nmodel = "{tmp_path / "fuzzy_network.fbn"}"'
    rates = [("spread <b>", "2022-01-03", -1), ("spread <b>", "2022-01-04", 2)]
    (alert,) = start(text, only=[]).feed(rates=rates).alerts
    assert (alert.rule, alert.key, alert.drivers[0].detail) == ("ForecastHigh", "loss", "2, high")


@pytest.mark.parametrize("missing", ["mean", "forward_fill"])
def test_changing_the_future_changes_no_earlier_forecast(tmp_path, missing):
    table = TABLE.assign(**{"spread <b>": np.where(np.arange(400) % 3, np.nan, SPREAD)})
    changed = table.copy()
    changed.loc[350:, "spread <b>"] += 50
    changed.loc[345:, "loss"] = "Bad"
    settings = {"missing": missing, "select.keep": 1, "sets.place": "c_means"}
    before, after = (predictions(tmp_path, each, **settings) for each in (table, changed))
    earlier = before["time"] < TABLE["day"][350]
    assert before["probability"][earlier].equals(after["probability"][earlier])
    assert not before["probability"].equals(after["probability"])


def test_a_numbers_errors_follow_from_its_predictions(tmp_path):
    changes = {"label": "spread <b>", "table.ahead_rows": 1, "judging.baselines": ["linear"]}
    said = run(job_for(tmp_path, TABLE, changes), "evaluate")
    assert_figures_follow_from_predictions(tmp_path, said)


def test_a_trained_model_is_judged_on_the_columns_that_it_knows(tmp_path):
    run(job_for(tmp_path, TABLE), "train")
    changes = {"protocol": "trained", "judging.model": str(tmp_path / "fuzzy_network.fbn")}
    said = run(job_for(tmp_path, TABLE.assign(mood=None, more=7), DATED | changes), "evaluate")
    assert assert_figures_follow_from_predictions(tmp_path, said)["auc"] > 0.7


def test_undated_rows_are_shuffled_into_folds_and_each_is_tested(tmp_path):
    assert len(predictions(tmp_path, TABLE.drop(columns="day"))) == 400


def test_a_category_is_the_same_in_any_case_and_an_empty_cell_is_missing(tmp_path):
    job = job_for(tmp_path, TABLE.assign(mood=["Bull", "bull", "BEAR", None] * 100))
    moods = load_rows(job, job.recipe(Recipe)).features["mood"]
    assert moods.value_counts().to_dict() == {"bull": 200, "bear": 100}


def test_a_column_that_the_network_names_is_no_id(tmp_path):
    job = job_for(tmp_path, TABLE.assign(term=range(400)), DATED | {"nodes.term.count": 2})
    assert "term" in load_rows(job, job.recipe(Recipe)).features


def test_a_label_ahead_is_the_same_keys_later_value(tmp_path):
    table = TABLE.assign(loss=np.arange(400.0), book=["a", "b"] * 200).iloc[::-1]
    job = job_for(tmp_path, table, {"label": "loss", "table": {"key": "book", "ahead_rows": 2}})
    rows = load_rows(job, job.recipe(Recipe))
    assert (rows.outcomes == rows.features["loss"] + 4).all()
    assert (rows.settled[:-4] == rows.days[4:]).all()


@pytest.mark.parametrize(
    ("table", "changes", "cause"),
    [
        (TABLE[:12], {}, "too few rows: 12"),
        (TABLE.assign(loss="Bad"), {}, "one class only"),
        (TABLE.assign(flat=7), {}, r"'flat' is constant \(always 7"),
        (TABLE.assign(town=[f"t{n % 60}" for n in range(400)]), {}, "more than 50 categories"),
        (TABLE.assign(age=["#DIV/0!", *(np.arange(399) % 20)]), {}, "record 1 has '#DIV/0!'"),
        (TABLE.drop(columns="day").assign(Date=np.arange(400) + 43831), {}, "'Date' needs a date"),
        (TABLE, {"label": "los"}, "no column 'los'"),
        (TABLE, {"positive": "Awful"}, "--positive is one of 'Fine', 'Bad'"),
        (TABLE, {"table.settles_days": None}, "must know when each 'loss' was known"),
        (TABLE, {"protocol": "k_fold"}, "leaks their future"),
        (TABLE, {"judging.test_from": "2030-01-01"}, "none to test"),
        (TABLE, {"judging.test_from": "2020-01-20"}, "too few rows.* tested on 2020-01-20"),
    ],
)
def test_unusable_data_names_its_cause(tmp_path, table, changes, cause):
    with pytest.raises(InputError, match=cause):
        predictions(tmp_path, table, **changes)


def test_a_rate_counts_from_its_publication_until_it_is_stale(tmp_path):
    TABLE[["day"]].assign(IDX=100 + SPREAD).to_csv(tmp_path / "index.csv", index=False)
    (tmp_path / "yield.csv").write_text("date,BAA\n2020-01-01,4\n2020-02-01,5\n")
    recipe = {
        "inputs.index": {"file": "index.csv"},
        "inputs.baa": {"kind": "rate", "file": "yield.csv", "lag_months": 1, "max_age_days": 40},
        "features.yield": {"input": "baa"},
        "task": {"input": "index", "measure": "return"},
    }
    job = load_job("fuzzy_network", [tmp_path], changes=recipe)
    rows = load_rows(job, job.recipe(Recipe))
    spans = pd.Series(rows.dates).groupby(rows.features["yield"]).agg(["first", "last"])
    assert spans.to_numpy().tolist() == [["2020-02-03", "2020-02-28"], ["2020-03-02", "2020-04-10"]]


def assert_reproduced(name, data, folder):
    run(load_job(name, data, folder), "train")
    fresh, shipped = load_model(folder / f"{name}.fbn"), load_model(name)
    assert fresh.design.provenance == shipped.design.provenance
    assert shipped.version in (SHIPPED / f"{name}.md").read_text()
    for node in shipped.network.nodes.values():
        np.testing.assert_allclose(fresh.network.nodes[node.name].table, node.table, atol=1e-4)


def test_the_demos_instrument_model_comes_from_its_recipe(tmp_path):
    assert_reproduced("instrument_stress_demo", [], tmp_path)


@pytest.mark.data
@pytest.mark.parametrize("name", ["market_stress", "market_stress_20d", "market_stress_demo"])
def test_the_market_models_come_from_their_recipes(name, data_folder, tmp_path):
    assert_reproduced(name, [data_folder], tmp_path)


@pytest.mark.parametrize("name", ["instrument_stress_demo", "market_stress_demo"])
def test_the_demos_models_knew_nothing_of_2006(name):
    record = load_model(name).design.provenance
    assert record.recipe["end"] == "2005-12-31"
    assert record.span[-10:] <= "2005-12-01"


def test_market_stress_declares_what_its_shipped_model_forecasts():
    assert MarketStress(MarketStress.Settings()).outputs == MarketStress.outputs
