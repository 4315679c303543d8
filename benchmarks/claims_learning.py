"""What a claims desk gains by going on learning, against the same models frozen.

Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import mean_pinball_loss, roc_auc_score

from benchmarks.claims import DELAY, as_the_monitor_does, read
from foreshock.evaluation.metrics import bootstrap
from foreshock.models.nac.online import OnlineNAC
from foreshock.risks.operational import loss_forecast
from foreshock.risks.operational.training.loss_capital import evaluate
from foreshock.training.recipes import load_job

BOOKS = {
    "losses_danish_fire.csv": {"time": "Date", "amount": "Total"},
    "losses_aus_auto_injury.csv": {"time": "FinDate", "amount": "AggClaim"},
}


def fraud(frozen_at=(1000, 5000)):
    table = read("claims_vehicle_fraud.csv").drop(columns="PolicyNumber")
    verdicts = (table.pop("FraudFound") == "Yes").tolist()
    claims = table.to_dict("records")
    learning = as_the_monitor_does(OnlineNAC(), claims, verdicts)
    for count in frozen_at:
        frozen = as_the_monitor_does(OnlineNAC(), claims, verdicts[:count])
        later = np.array([verdicts, learning, frozen])[:, count + DELAY :]
        print(f"Fraud, against a model frozen at {count:,} verdicts: {compared(*later)}")


def compared(truth, learning, frozen):
    ours, theirs = (truth - learning) ** 2, (truth - frozen) ** 2
    months = np.arange(len(truth)) // DELAY
    saved, low, high = bootstrap(lambda times: 1 - times @ ours / (times @ theirs), months)[:, 0]
    return (
        f"AUC {roc_auc_score(truth, learning):.3f} for {roc_auc_score(truth, frozen):.3f}, "
        f"Brier saved {saved:.1%} ({low:.1%} to {high:.1%})"
    )


def monthly_capital(path):
    with TemporaryDirectory() as out:
        changes = BOOKS[path.name] | {"horizon_months": [1]}
        evaluate(load_job("loss_capital", [path], Path(out), changes))
        return pd.read_csv(Path(out, "forecasts.csv"))


def capital(path):
    table = monthly_capital(path)
    with patch.object(loss_forecast, "drift", lambda *given: np.zeros(given[-1].shape[1])):
        table["without drift"] = monthly_capital(path).capital
    table["frozen"] = table.groupby("level").capital.transform("first")
    for level, some in table.groupby("level"):
        ours = mean_pinball_loss(some.loss, some.capital, alpha=level)
        for other in "frozen", "without drift":
            saved = 1 - ours / mean_pinball_loss(some.loss, some[other], alpha=level)
            print(f"{path.name} at {level:.0%}, against {other}: quantile loss saved {saved:.0%}")


def main():
    if not (folder := os.environ.get("FORESHOCK_TEST_DATA")):
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    fraud()
    for name in BOOKS:
        capital(Path(folder, "claims", name))
