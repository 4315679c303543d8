"""Ids and dates are no features, measurements are, and dated rows keep their order."""

import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from foreshock.errors import InputError
from foreshock.evaluation.evaluate import cross_validate
from foreshock.evaluation.identifiers import identifier_reason
from foreshock.evaluation.labelled import Layout, read_labelled
from foreshock.evaluation.settings import EvaluationSettings
from foreshock.training.recipes import load_job, run

ROWS = 600
RANDOM = np.random.default_rng(0)
COUNT, GAPS = np.arange(ROWS), RANDOM.integers(1, 9, ROWS).cumsum()
DAYS = pd.Series(pd.date_range("2020-01-01", periods=ROWS))
NOISE = pd.DataFrame({"noise": RANDOM.normal(size=ROWS), "y": 1 * (COUNT >= 400)})
IDS = {
    "id": COUNT,
    "Unnamed: 0": GAPS,
    "value": COUNT + 1,
    "PolicyNumber": 1000 * GAPS + RANDOM.integers(999, size=ROWS),
    "customerid": RANDOM.integers(10**9, size=ROWS),
    "claim_no": COUNT // 3,
    "Vertrag": 10**6 + GAPS**2,
    "falling": -GAPS,
    "restarting": np.roll(GAPS, 200),
    "shuffled": RANDOM.permutation(GAPS),
    "with blanks": np.where(COUNT % 7, GAPS, np.nan),
    "tens": RANDOM.permutation(10 * COUNT),
    "long": 10**17 + 1000 * GAPS,
    "padded": [f"{number:07}" for number in GAPS],
    "text": [f"C-{number // 2}" for number in COUNT],
    "token": [str(uuid.UUID(bytes=RANDOM.bytes(16))) for _ in COUNT],
    "birth_date": DAYS,
    "closed": DAYS.where(COUNT >= 400),
}
MEASUREMENTS = {
    "income": np.sort(RANDOM.choice(np.arange(20_000, 90_000), ROWS, replace=False)),
    "x1": RANDOM.lognormal(14, 1, ROWS).round(),
    "x2": np.sort(RANDOM.normal(size=ROWS)),
    "x3": RANDOM.integers(300, 850, ROWS),
    "age": np.sort(RANDOM.integers(18, 80, ROWS)),
    "paid": RANDOM.integers(10**6, size=ROWS),
    "liquid": RANDOM.integers(10**6, size=ROWS),
    "number_of_trades": RANDOM.integers(10**5, size=ROWS),
    "price index": RANDOM.integers(10**5, size=ROWS),
    "time": RANDOM.integers(300, size=ROWS),
    "branch_id": RANDOM.integers(12, size=ROWS),
    "region": [f"R{number}" for number in RANDOM.integers(30, size=ROWS)],
}


def read(tmp_path, table, **layout):
    table.to_csv(tmp_path / "table.csv", index=False)
    return read_labelled(tmp_path / "table.csv", "y", None, Layout(**layout))


@pytest.mark.parametrize("name", IDS)
def test_an_id_is_left_out_and_named_unless_it_is_asked_for(tmp_path, name):
    table = NOISE.assign(**{name: IDS[name]})
    found = read(tmp_path, table)
    assert list(found.data.features) == ["noise"]
    assert f"Left out the column {name!r}" in found.notes[0]
    for setting in ("keep", "columns"):
        assert name in read(tmp_path, table, **{setting: (name,)}).data.features


def test_measurements_stay(tmp_path):
    found = read(tmp_path, NOISE.assign(**MEASUREMENTS))
    assert (list(found.data.features), found.notes) == (["noise", *MEASUREMENTS], [])


@given(st.integers(0, 999), st.integers(30, 2000), st.floats(1, 20), st.sampled_from([1, 100]))
def test_random_whole_amounts_are_never_ids(seed, rows, size, unit):
    amounts = np.random.default_rng(seed).lognormal(size, 0.5, rows).round() * unit
    assert identifier_reason(pd.Series(amounts, name="x")) is None


@pytest.mark.parametrize("method", ["fuzzy_network", "nac"])
def test_noise_sorted_by_its_label_has_no_skill(tmp_path, method):
    NOISE.assign(**IDS).to_csv(tmp_path / "table.csv")
    job = load_job(method, [tmp_path / "table.csv"], tmp_path, {"label": "y"})
    for said in (run(job, "train"), run(job, "evaluate"), (tmp_path / "report.html").read_text()):
        assert said.count("Left out the column") == len(IDS) + 1
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert roc_auc_score(predictions["outcome"], predictions["probability"]) < 0.57


@pytest.mark.parametrize(
    ("name", "dates"),
    [
        ("filed", DAYS),
        ("filed", DAYS.dt.strftime("%d/%m/%Y")),
        ("filed", DAYS.dt.strftime("%Y%m%d")),
        ("created_at", (DAYS - pd.Timestamp(0)) // pd.Timedelta(seconds=1)),
        ("timestamp", (DAYS - pd.Timestamp(0)) // pd.Timedelta(milliseconds=1)),
    ],
)
def test_dates_of_any_spelling_order_the_rows(tmp_path, name, dates):
    table = NOISE.assign(dob=DAYS[::-1].to_numpy(), **{name: dates}).sample(frac=1, random_state=0)
    data = read(tmp_path, table).data
    assert data.dates.tolist() == DAYS.astype(str).tolist()
    assert data.features.to_dict("list") == {"noise": pytest.approx(NOISE["noise"].tolist())}
    assert not read(tmp_path, table, time=False).data.dated


def test_rows_without_a_date_are_counted(tmp_path):
    found = read(tmp_path, NOISE.assign(filed=DAYS.where(COUNT % 10 > 0)))
    assert "Left out 60 rows that have no 'filed'." in found.notes
    assert found.file_rows.tolist() == COUNT[COUNT % 10 > 0].tolist()


def test_years_order_the_rows_when_asked(tmp_path):
    table = NOISE.assign(Year=2000 + COUNT % 3)
    assert "set time to 'Year'" in read(tmp_path, table).notes[0]
    assert read(tmp_path, table, time="year").data.span == "2000-01-01 to 2002-01-01"


@pytest.mark.parametrize("cells", [["soon", *DAYS[1:].astype(str)], 43831 + COUNT % 90])
def test_dates_that_cannot_be_read_are_not_shuffled_unseen(tmp_path, cells):
    with pytest.raises(InputError, match="'claim date' needs a date"):
        read(tmp_path, NOISE.assign(**{"claim date": cells}))


@pytest.mark.parametrize("shuffled", [False, True])
def test_whatever_follows_the_rows_of_a_file_sorted_by_its_label_is_left_out(tmp_path, shuffled):
    rows, random = np.arange(600), np.random.default_rng(0)
    places = {"member": rows // 6, "seq": -rows / 1000, "lot": [f"L{n // 20}" for n in rows]}
    label = random.permutation(rows < 200) if shuffled else rows < 200
    table = pd.DataFrame({**places, "noise": random.random(600), "y": label * 1})
    table.to_csv(tmp_path / "sorted.csv", index=False)
    read = read_labelled(tmp_path / "sorted.csv", "y", None, Layout())
    assert list(read.data.features) == [*(places if shuffled else ()), "noise"]
    assert len(read.notes) == (0 if shuffled else 3)


def test_shuffled_folds_give_the_base_rate_no_rank_of_its_own(tmp_path):
    data = read(tmp_path, NOISE).data
    evaluation = cross_validate(data, {}, EvaluationSettings().split(data, "k_fold"))
    assert evaluation.scores.loc["base rate", "auc"] == pytest.approx(0.5, abs=0.005)
