import numpy as np
import pandas as pd
import pytest

from foreshock import load_network
from foreshock.errors import InputError
from foreshock.training.recipes import load_job, run


def train(records, folder):
    pd.DataFrame(records).to_csv(folder / "records.csv", index=False)
    changes = {"costs": [0, 500, 2000, 9000]}
    run(load_job("operational_risk", [folder / "records.csv"], folder, changes), "train")
    return load_network(folder / "operational_risk.bif")


def test_learns_from_records_with_blanks_and_missing_columns(tmp_path):
    random = np.random.default_rng(0)
    down = random.random(4000) < 0.5
    fraud = random.random(4000) < np.where(down, 0.4, 0.2)
    records = {
        "Economic Cycle": np.where(down, "down", "Up"),
        "fraudulent_claim": np.where(random.random(4000) < 0.3, "", np.where(fraud, "Yes", "No")),
        "cost_of_fraud": fraud * 1234.5,
    }
    network = train(records, tmp_path)
    found = network.posterior("fraudulent_claim", {"economic_cycle": ["Up", "Down"]})
    assert found[:, 0] == pytest.approx([0.2, 0.4], abs=0.02)
    assert list(network.states("cost_of_fraud")) == ["0", "500", "2000", "9000"]
    assert network.prior("cost_of_fraud") == pytest.approx([0.7, 0, 0.3, 0], abs=0.02)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (
            {"economic_cycle": ["Up", "Flat"]},
            "record 2: economic_cycle 'Flat' is not one of Up, Down",
        ),
        ({"cost_of_fraud": [0, 1e6]}, "above the highest state"),
        ({"fraudulent_claim": ["No"], "cost_of_fraud": [5]}, "rules out 1 records"),
        ({"other": [1]}, "columns named as nodes"),
    ],
)
def test_says_what_is_wrong_with_the_records(records, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(records, tmp_path)
