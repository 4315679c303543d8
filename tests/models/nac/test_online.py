import numpy as np
import pytest
from river import checks
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from foreshock import archive
from foreshock.errors import InputError
from foreshock.models.nac.encoding import MAX_FEATURES
from foreshock.models.nac.online import OnlineNAC


def run(model, records, labels):
    chances = []
    for record, label in zip(records, labels, strict=True):
        chances.append(model.predict_proba_one(record)[True])
        model.learn_one(record, label)
    return np.array(chances)


def stored(model):
    return archive.pack(model.snapshot(), kind="test", version=1)


@pytest.fixture
def stream(labelled):
    table, labels = labelled
    return table.to_dict("records"), labels


def test_passes_the_checks_of_river():
    checks.check_estimator(OnlineNAC(window=100))


def test_learns_to_rank_and_is_calibrated(stream):
    records, labels = stream
    chances = run(OnlineNAC(), records, labels)[1000:]
    assert roc_auc_score(labels[1000:], chances) > 0.78
    high = chances > 0.2
    assert chances[high].mean() == pytest.approx(labels[1000:][high].mean(), abs=0.05)


def test_shares_add_up_to_the_log_odds(stream):
    records, labels = stream
    run(model := OnlineNAC(), records, labels)
    unknown = logit(model.predict_proba_one({"area": "unseen", "other": 1})[True])
    found = logit(model.predict_proba_one(records[0])[True])
    assert unknown + sum(model.shares_one(records[0]).values()) == pytest.approx(found)


def test_memory_is_bounded_under_ever_new_names_and_values():
    model, sizes = OnlineNAC(window=50), []
    for index in range(2000):
        model.learn_one({"id": f"c-{index}", f"name-{index}": index}, index % 2)
        if index in (499, 1999):
            sizes.append(len(stored(model)))
    assert len(model.features) == MAX_FEATURES
    assert sizes[1] < sizes[0] + 100


@pytest.mark.parametrize("cut", [0, 70, 450])
def test_a_restored_model_goes_on_identically(stream, cut):
    records, labels = stream
    run(first := OnlineNAC(200), records[:cut], labels[:cut])
    second = OnlineNAC(200)
    second.restore(archive.unpack(stored(first), kind="test", version=1, source="memory"))
    rest = records[cut:900], labels[cut:900]
    assert run(first, *rest).tolist() == run(second, *rest).tolist()


@pytest.mark.parametrize("window", [80, 300])
def test_restores_into_a_window_of_another_length(stream, window):
    records, labels = stream
    run(first := OnlineNAC(200), records[:450], labels[:450])
    second = OnlineNAC(window)
    second.restore(first.snapshot())
    run(second, records[450:500], labels[450:500])
    kept = labels[max(250, 500 - window) : 500]
    assert second.members.tolist() == np.bincount(kept).tolist()


def test_forgets_an_example_once():
    model = OnlineNAC()
    model.learn_one({"x": 1, "y": None}, True)
    model.learn_one({"x": 2}, True)
    model.forget_one({"x": 1}, True)
    model.forget_one({"x": 1}, True)
    assert model.members.tolist() == [0, 1]
    assert model.shares_one({"x": 1})["x"] == 0


def test_refuses_a_third_class():
    with pytest.raises(InputError, match="True or False"):
        OnlineNAC().learn_one({}, "maybe")


def test_a_feature_earns_no_weight_for_what_was_not_known_in_time():
    random, delay = np.random.default_rng(0), 200
    weeks = np.arange(6000) // 100
    labels = (random.random(6000) < random.choice([0.02, 0.5], 60)[weeks]).tolist()
    records = [{"week": f"week {week % 4}"} for week in weeks]
    weights = []
    for hand_back in True, False:
        model, seen = OnlineNAC(window=200), []
        for number, record in enumerate(records):
            seen.append(model.score_one(record)[1] * hand_back)
            if (old := number - delay) >= 0:
                model.learn_one(records[old], labels[old], seen=seen[old])
        weights.append(model.snapshot()["beliefs"][0, 1])
    assert weights[0] < weights[1] / 3
