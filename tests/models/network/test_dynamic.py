import numpy as np
import pyagrum
import pytest

from foreshock.errors import InputError
from foreshock.models.network import DynamicNetwork, Network, Node, to_pyagrum

PREVIOUS = {"regime_before": "regime", "credit_before": "credit"}
SIZES = {"regime_before": 3, "credit_before": 2, "regime": 3, "credit": 2, "move": 3, "fall": 2}
PARENTS = {
    "credit_before": ["regime_before"],
    "regime": ["regime_before", "credit_before"],
    "credit": ["credit_before", "regime"],
    "move": ["regime", "credit"],
    "fall": ["regime", "regime_before"],
}


@pytest.fixture
def dynamic():
    random = np.random.default_rng(1)
    nodes = []
    for name, size in SIZES.items():
        parents = PARENTS.get(name, [])
        table = random.dirichlet(np.ones(size), [SIZES[parent] for parent in parents])
        nodes.append(Node(name, "abc"[:size], parents, table))
    return DynamicNetwork(Network(nodes), PREVIOUS)


@pytest.mark.parametrize("target", ["regime", "credit", "fall"])
def test_filtering_matches_pyagrum_on_the_unrolled_network(dynamic, target):
    moves = np.random.default_rng(2).random((8, 3))
    moves[3] = np.nan
    found = dynamic.filter(target, {"move": moves}).posterior
    oracle = pyagrum.LazyPropagation(to_pyagrum(dynamic.unroll(8)))
    for bar in range(8):
        oracle.setEvidence({f"move@{b}": moves[b].tolist() for b in range(bar + 1) if b != 3})
        np.testing.assert_allclose(found[bar], oracle.posterior(f"{target}@{bar}").toarray())


def test_keys_are_filtered_side_by_side_from_a_stored_model(dynamic):
    moves = np.random.default_rng(3).random((5, 4, 3))
    copy = DynamicNetwork(Network.from_tree(dynamic.network.to_tree()), dynamic.previous)
    belief = np.full_like(copy.start(4), np.nan)
    for bar in moves:
        posterior, belief, _ = copy.step("fall", belief, {"move": bar})
    for key in range(4):
        alone = dynamic.filter("fall", {"move": moves[:, key]}).posterior[-1]
        np.testing.assert_allclose(posterior[key], alone)


def test_an_impossible_bar_is_reported_and_does_not_poison_the_next(dynamic):
    found = dynamic.filter("fall", {"move": [[1, 0, 0], [0, 0, 0], [0, 1, 0]]})
    unseen = dynamic.filter("fall", {"move": ["a", None, "b"]})
    assert found.conflict.tolist() == [False, True, False]
    assert np.isnan(found.posterior[1]).all()
    np.testing.assert_allclose(found.posterior[2], unseen.posterior[2])


@pytest.mark.parametrize(
    ("previous", "message"),
    [
        ({"regime_before": "credit"}, "need the same states"),
        ({"move": "regime"}, "from 'regime' to 'move' points back in time"),
        ({"regime_before": "regim"}, "'regim' is not a node"),
        ({}, "needs lagged nodes"),
    ],
)
def test_a_wrong_lag_is_named(dynamic, previous, message):
    with pytest.raises(InputError, match=message):
        DynamicNetwork(dynamic.network, previous)
