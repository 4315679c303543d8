"""Fitting the associative classifier, and scoring claims live beside river's classifiers.

Needs bank_marketing.csv and claims_vehicle_fraud.csv under the folder FORESHOCK_TEST_DATA.
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from river import compose, linear_model, naive_bayes, optim, preprocessing, tree
from sklearn.metrics import roc_auc_score

from foreshock import archive
from foreshock.desk import parse_desk
from foreshock.engine import Engine
from foreshock.feeds.events import Claim, Events, Frame
from foreshock.models.nac.estimator import NaiveAssociativeClassifier
from foreshock.models.nac.online import OnlineNAC
from foreshock.times import SECOND

DELAY = 500
"""Each verdict comes this many claims after its claim: about a month of the vehicle data."""
JUDGED_FROM = 1500
CALENDAR = ["Year", "Month", "WeekOfMonth", "MonthClaimed", "WeekOfMonthClaimed"]


def read(name):
    return pd.read_csv(next(Path(os.environ["FORESHOCK_TEST_DATA"]).rglob(name)))


def best_of(runs, work):
    """The least CPU time of several runs, and the last result."""
    seconds = []
    for _ in range(runs):
        began = time.process_time()
        result = work()
        seconds.append(time.process_time() - began)
    return min(seconds), result


def fit_bank():
    table = read("bank_marketing.csv")
    outcomes = table.pop("y")
    for search in "evolution", "genetic", "bat":
        model = NaiveAssociativeClassifier(search, random_state=0)
        seconds, _ = best_of(3, lambda model=model: model.fit(table, outcomes))
        print(f"Bank, 10,000 evaluations, {search}: {seconds:.2f} s (target 1 s)")


def in_claim_order(model, claims, verdicts):
    chances = []
    for number, claim in enumerate(claims):
        chances.append(model.predict_proba_one(claim).get(True, 0.0))
        if number >= DELAY:
            model.learn_one(claims[number - DELAY], verdicts[number - DELAY])
    return np.array(chances)


def as_the_monitor_does(model, claims, verdicts):
    """Only the first claims need have ``verdicts``."""
    scored = []
    for number, claim in enumerate(claims):
        scored.append(model.score_one(claim))
        if 0 <= (decided := number - DELAY) < len(verdicts):
            model.learn_one(claims[decided], verdicts[decided], seen=scored[decided][1])
    return np.array([chance for chance, _ in scored])


class Indicators:
    """Hands a river model ready-made indicators, which is far faster than river's own encoder."""

    def __init__(self, model):
        self.model = model

    def predict_proba_one(self, claim):
        return self.model.predict_proba_one(dict.fromkeys(claim.items(), 1.0))

    def learn_one(self, claim, verdict):
        self.model.learn_one(dict.fromkeys(claim.items(), 1.0), verdict)


def river_classifiers(texts):
    logistic = linear_model.LogisticRegression

    def pipeline():
        encoder = compose.Select(*texts) | preprocessing.OneHotEncoder(drop_zeros=True)
        return (encoder + (compose.Discard(*texts) | preprocessing.StandardScaler())) | logistic()

    return {
        "logistic, SGD 0.01": lambda: Indicators(logistic()),
        "logistic, SGD 0.03": lambda: Indicators(logistic(optim.SGD(0.03))),
        "logistic, AdaGrad": lambda: Indicators(logistic(optim.AdaGrad())),
        "logistic, river's encoders": pipeline,
        "passive-aggressive": lambda: Indicators(linear_model.PAClassifier(C=0.01)),
        "ALMA": lambda: Indicators(linear_model.ALMAClassifier()),
        "multinomial naive Bayes": lambda: Indicators(naive_bayes.MultinomialNB()),
        "Hoeffding tree": lambda: tree.HoeffdingTreeClassifier(nominal_attributes=texts),
    }


def score_live(claims, verdicts):
    texts = [name for name, value in claims[0].items() if isinstance(value, str)]

    def measure(name, make, run=in_claim_order):
        seconds, chances = best_of(1, work := lambda: run(make(), claims, verdicts))
        if seconds < 1 or make is OnlineNAC:
            seconds, _ = best_of(3, work)
        skill = roc_auc_score(np.array(verdicts[JUDGED_FROM:]), chances[JUDGED_FROM:])
        print(f"{name:30} {len(claims) / seconds:9,.0f} claims/s  AUC {skill:.3f}")
        return len(claims) / seconds, skill

    rate, skill = measure("OnlineNAC, as in claim_fraud", OnlineNAC, as_the_monitor_does)
    measure("OnlineNAC, river's calls only", OnlineNAC)
    found = {name: measure(name, make) for name, make in river_classifiers(texts).items()}
    as_good = [speed for speed, theirs in found.values() if theirs >= skill]
    if as_good:
        print(f"{rate / max(as_good):.1f}x the fastest of equal or better AUC (target 2x)")
    else:
        print("None of river's classifiers has an equal or better AUC")
    print(f"{rate / max(speed for speed, _ in found.values()):.1f}x the fastest of any AUC")


def run_desk(claims, verdicts, per_step, laps=1):
    """Every default monitor, with each verdict sent as a bare amendment."""
    events = []
    for number in range(laps * len(claims)):
        moment = number // per_step * SECOND
        events.append([Claim(f"c-{number}", "motor", moment, 1000.0, claims[number % len(claims)])])
        if (decided := number - DELAY) >= 0:
            verdict = verdicts[decided % len(claims)]
            events[-1].append(Claim(f"c-{decided}", "motor", moment, 1000.0, fraud=verdict))
    frames = [
        Frame(
            (step + 1) * SECOND - 1,
            Events(records={"claims": [one for pair in pairs for one in pair]}),
        )
        for step, start in enumerate(range(0, len(events), per_step))
        for pairs in [events[start : start + per_step]]
    ]
    engine = Engine(parse_desk('step = "1s"'))
    seconds, outcomes = best_of(1, lambda: [engine.step(frame) for frame in frames])
    state = archive.pack(engine.monitors["claim_fraud"].snapshot(), kind="benchmark", version=1)
    flagged = [int(notice.key[2:]) for outcome in outcomes for notice in outcome.notices]
    return len(events) / seconds, len(state), [verdicts[one % len(claims)] for one in flagged]


def main():
    if "FORESHOCK_TEST_DATA" not in os.environ:
        print("Skipped: set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
        return
    fit_bank()
    table = read("claims_vehicle_fraud.csv").drop(columns="PolicyNumber")
    verdicts = (table.pop("FraudFound") == "Yes").tolist()
    claims = table.to_dict("records")
    score_live(claims, verdicts)
    print("Without the columns that give a claim's date:")
    score_live(table.drop(columns=CALENDAR).to_dict("records"), verdicts)
    run_desk(claims[:1000], verdicts, 100)
    for per_step, laps in (10, 1), (1000, 2), (1000, 4):
        rate, size, flagged = run_desk(claims, verdicts, per_step, laps)
        print(
            f"Whole desk, {laps * len(claims):,} claims, {per_step} a step: {rate:,.0f} claims/s; "
            f"claim_fraud's state is {size / 1e6:.1f} MB"
        )
        if laps == 1:
            print(f"It flagged {len(flagged):,} claims, of which {np.mean(flagged):.1%} were fraud")
