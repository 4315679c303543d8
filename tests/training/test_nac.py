import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from foreshock.errors import InputError
from foreshock.evaluation.ranks import rank_methods
from foreshock.feeds.events import Claim
from foreshock.training.recipes import load_job, run
from tests.desks import start
from tests.evaluation.recomputing import assert_figures_follow_from_predictions


@pytest.fixture
def table():
    """Sorted by its label, and numbered."""
    random = np.random.default_rng(0)
    fraud = np.arange(300) < 60
    return pd.DataFrame(
        {
            "row": np.arange(300),
            "Age": np.where(random.random(300) < 0.1, np.nan, random.normal(50 - 20 * fraud, 10)),
            "area": random.choice(["urban", "rural", None], 300),
            "found": np.where(fraud, "Yes", "No"),
        }
    )


def act(action, table, folder, recipe="nac", **changes):
    table.to_csv(folder / "table.csv", index=False)
    job = load_job(recipe, [folder / "table.csv"], folder, {"evaluations": 500, **changes})
    return run(job, action)


def test_predictions_are_keyed_by_row_and_stand_beside_baselines(table, tmp_path):
    table.loc[[5, 6], "found"] = None, "NA"
    said = act("evaluate", table, tmp_path, label="found")
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert list(predictions) == ["time", "key", "probability", "outcome"]
    assert predictions["key"].tolist() == [row for row in range(300) if row not in (5, 6)]
    assert (predictions["outcome"] == (predictions["key"] < 60)).all()
    assert (
        0.8
        < roc_auc_score(predictions["outcome"].to_numpy(), predictions["probability"].to_numpy())
        < 0.95
    )
    assert "'row', which numbers the rows" in said
    assert "gradient boosting" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("repeats", [1, 3])
def test_every_figure_follows_from_the_predictions(table, tmp_path, repeats):
    said = act("evaluate", table, tmp_path, label="found", repeats=repeats)
    figures = assert_figures_follow_from_predictions(tmp_path, said)
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="model").loc["NAC"]
    assert scores[["balanced accuracy", "ROC AUC", "Brier score"]].tolist() == pytest.approx(
        [figures[name] for name in ("balanced_accuracy", "auc", "brier")]
    )
    assert (pd.read_csv(tmp_path / "predictions.csv")["key"].value_counts() == repeats).all()


@pytest.mark.parametrize("changes", [{}, {"drop": ["filed"]}, {"settles_days": 10}])
def test_dated_rows_are_predicted_from_earlier_days_alone(table, tmp_path, changes):
    days = pd.Timestamp("2024") + pd.to_timedelta(
        np.random.default_rng(0).integers(70, size=300), "D"
    )
    table["filed"] = days

    def predictions(some):
        act("evaluate", some, tmp_path, label="found", search="none", folds=3, **changes)
        return pd.read_csv(tmp_path / "predictions.csv")

    before = predictions(table)
    assert before["time"].is_monotonic_increasing
    assert (before["time"] == days[before["key"]].strftime("%Y-%m-%d")).all()
    first = before["time"][0]
    unknown = days + pd.Timedelta(days=max(changes.get("settles_days", 0) - 1, 0)) >= first
    after = predictions(table.assign(found=table["found"].mask(unknown, "Yes")))
    on_that_day = before["time"] == first
    assert before["probability"][on_that_day].equals(after["probability"][on_that_day])
    assert not before["probability"].equals(after["probability"])
    with pytest.raises(InputError, match="leaks their future"):
        act("evaluate", table, tmp_path, label="found", protocol="stratified")


def test_nothing_is_learnt_from_the_rows_that_are_judged(tmp_path):
    random = np.random.default_rng(1)
    noise = pd.DataFrame(random.normal(size=(120, 80))).add_prefix("x")
    act("evaluate", noise.assign(y=np.arange(120) % 2), tmp_path, label="y", evaluations=5000)
    assert pd.read_csv(tmp_path / "scores.csv")["balanced accuracy"][0] < 0.62


def test_a_trained_model_scores_a_desks_first_claim(table, tmp_path):
    act("train", table, tmp_path, label="found")
    desk = start(f"[monitors.claim_fraud]\nmodel = '{tmp_path / 'nac.model'}'", ["claim_fraud"])
    claims = [Claim(f"aged-{age}", "motor", 0, 1.0, {"AGE": age}) for age in (22, 60)]
    (notice,) = desk.feed(claims=claims).outcomes[0].notices
    assert notice.body["reasons"] == ["AGE is 22"]


@pytest.mark.parametrize(
    ("rows", "changes", "message"),
    [
        (slice(None), {}, "with --label: 'row', 'Age'"),
        (slice(None), {"label": "fond"}, "no column 'fond'.*found"),
        (slice(60), {"label": "found"}, "only 'Yes'; with one class"),
        (slice(None), {"label": "found", "positive": "Maybe"}, "never holds 'Maybe'"),
        (slice(None), {"label": "row"}, "say which is the event"),
        (slice(57, None), {"label": "found"}, "rarer class has 3 rows"),
        (slice(None), {"label": "found", "protocol": "in_order"}, "sorted by its label"),
    ],
)
def test_says_what_is_wrong_with_a_table(table, tmp_path, rows, changes, message):
    with pytest.raises(InputError, match=message):
        act("evaluate", table[rows], tmp_path, **changes)


def test_a_slip_in_a_column_of_numbers_is_named(table, tmp_path):
    table["Age"] = table["Age"].astype(object).mask(table["row"] == 7, "3l")
    with pytest.raises(InputError, match="'Age' holds numbers, but record 8 has '3l'"):
        act("train", table, tmp_path, label="FOUND")


def test_a_study_ranks_the_searches_and_baselines(table, tmp_path):
    tables = {name: {"label": "found", "drop": [name]} for name in ("Age", "area")}
    said = act("evaluate", table, tmp_path, "nac_study", tables=tables, repeats=1, folds=2)
    assert "Friedman p" in said
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 2 * 6


def test_friedman_and_holm_by_hand():
    ranking = rank_methods(pd.DataFrame({"b": [2.0] * 8, "a": [3.0] * 8, "c": [1.0] * 8}))
    # Ranks 1, 2 and 3 with a standard error of a half: z is 2 and 4, and chi-squared is 16.
    assert ranking.friedman_p == pytest.approx(np.exp(-8))
    assert ranking.methods["method"].tolist() == ["a", "b", "c"]
    assert ranking.methods["Holm p"][1:].tolist() == pytest.approx([0.0455, 2 * 6.334e-5], rel=1e-3)


@pytest.mark.data
def test_the_plain_classifier_reaches_its_published_accuracy(data_folder, tmp_path):
    changes = {"file": "credit_approval_crx.csv", "label": "approved", "evaluations": 50}
    run(load_job("nac", [data_folder], tmp_path, changes), "evaluate")
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="model")
    assert scores.loc["plain NAC", "balanced accuracy"] == pytest.approx(0.8447, abs=0.01)
