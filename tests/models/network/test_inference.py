import itertools
import subprocess
import sys

import numpy as np
import pyagrum
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.inference import questions
from foreshock import load_network
from foreshock.archive import pack, unpack
from foreshock.errors import InputError
from foreshock.models.network import ConflictWarning, Network, Node

NAN = [np.nan, np.nan]
BINARY = ["no", "yes"]
EVEN = np.array([0.5, 0.5])


@pytest.mark.parametrize(
    "name", ["alarm", "hepar2", "win95pts", "insurance", "hailfinder", "sachs", "water", "pigs"]
)
def test_standard_networks_match_pyagrum(standard, name):
    network = load_network(standard(name))
    source = pyagrum.loadBN(str(standard(name)))
    for _, target, evidence in questions(network, rows=5):
        found = network.posterior(target, evidence)
        # Without a target, pyAgrum's engines differ among themselves by up to 1e-8.
        oracle = pyagrum.LazyPropagation(source)
        oracle.addTarget(target)
        for row in (0, 4):
            oracle.setEvidence({node: array[row].tolist() for node, array in evidence.items()})
            np.testing.assert_allclose(found[row], oracle.posterior(target).toarray(), 0, 1e-9)


def random_network(random):
    """A small network with zeros in its tables, and its full joint distribution."""
    sizes = random.integers(1, 4, random.integers(1, 7))
    nodes, joint = [], np.ones(sizes)
    for index, size in enumerate(sizes):
        family = [*random.permutation(index)[: random.integers(0, 4)].tolist(), index]
        table = random.random(sizes[family]) * (random.random(sizes[family]) < 0.7)
        table[..., 0] += table.sum(axis=-1) == 0
        table /= table.sum(axis=-1, keepdims=True)
        nodes.append(Node(str(index), "abc"[:size], [str(p) for p in family[:-1]], table))
        every = list(range(len(sizes)))
        joint = np.einsum(joint, every, table, family, every)
    return Network(nodes), joint


def weighted(joint, weights, targets):
    operands = [part for node, row in weights.items() for part in (row, [int(node)])]
    return np.einsum(joint, list(range(joint.ndim)), *operands, targets)


@given(st.integers(0, 10**6))
def test_both_meanings_match_enumeration(seed):
    random = np.random.default_rng(seed)
    network, joint = random_network(random)
    targets = random.permutation(joint.ndim)[:2].tolist()
    evidence = {}
    for node in random.permutation(joint.ndim)[: random.integers(1, 4)]:
        shape = (6, joint.shape[node])
        evidence[str(node)] = random.random(shape) * (random.random(shape) < 0.7) * 5
        evidence[str(node)][random.random(6) < 0.3] = np.nan
    likelihood = network.infer(list(map(str, targets)), evidence)
    mixture = network.infer(list(map(str, targets)), evidence, meaning="distribution")
    for row in range(6):
        seen = {n: array[row] for n, array in evidence.items() if not np.isnan(array[row, 0])}
        expected = weighted(joint, seen, targets)
        assert likelihood.conflict[row] == (expected.sum() == 0)
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(likelihood.posterior[row], expected / expected.sum())
            expected = np.zeros_like(expected)
            for states in itertools.product(*map(np.flatnonzero, seen.values())):
                hard = {n: np.eye(len(seen[n]))[s] for n, s in zip(seen, states, strict=True)}
                answer = weighted(joint, hard, targets)
                expected += np.prod([seen[n] @ hard[n] for n in seen]) * answer / answer.sum()
            expected /= expected.sum()
        np.testing.assert_allclose(mixture.posterior[row], expected)
        assert mixture.conflict[row] == np.isnan(expected).all()


def test_a_membership_has_two_meanings_and_never_accumulates(crisis):
    network = crisis()
    for _ in range(2):
        as_likelihood = network.posterior("crisis", {"spread": [0.3, 0.7]})
        assert as_likelihood[0, 1] == pytest.approx(0.161765, abs=1e-6)
    as_marginal = network.posterior("crisis", {"spread": [0.3, 0.7]}, meaning="distribution")
    assert as_marginal[0, 1] == pytest.approx(0.237443, abs=1e-6)


@pytest.mark.parametrize("target", ["crisis", "spread", "weather", "claims"])
@pytest.mark.parametrize("meaning", ["likelihood", "distribution"])
def test_impossible_evidence_is_a_conflict_however_far_from_the_target(crisis, target, meaning):
    evidence = {"crisis": ["crisis", "calm", None], "spread": "high"}
    network = crisis(high_when_calm=0)
    with pytest.warns(ConflictWarning, match="1 of 3 rows, first in row 1"):
        found = network.posterior(target, evidence, meaning=meaning)
    assert np.isnan(found).all(axis=1).tolist() == [False, True, False]
    assert network.infer(target, evidence, meaning=meaning).conflict.tolist() == [0, 1, 0]


def test_evidence_can_be_written_in_many_ways(crisis):
    network = crisis()
    expected = [[2 / 3, 1 / 3], [0.9, 0.1]]
    for spread in (
        ["high", None],
        ["high", np.nan],
        np.array([[0, 1], [1, 1]]),
        np.array([[0, 1e-320], NAN]),
        np.asfortranarray([[0, 1e300], NAN]),
        np.array([[0, 7], NAN], np.float32),
    ):
        found = network.posterior("crisis", {"spread": spread, "claims": {"many": 1}})
        np.testing.assert_allclose(found, expected)
    assert network.posterior("crisis", {"spread": np.empty((0, 2))}).shape == (0, 2)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"sprad": "high"}, "'sprad' is not a node; choose from: crisis, spread"),
        ({"spread": "wide"}, "'wide' is not a state of 'spread'; choose from: low, high"),
        ({"spread": np.ones((4, 3))}, r"shape \(4, 3\); it needs \(rows, 2\)"),
        ({"spread": np.ones((4, 2)), "claims": np.ones((3, 2))}, "'spread' has 4, 'claims' has 3"),
        ({"spread": [[1, 1], [-0.1, 1]]}, "'spread' in row 1"),
        ({"spread": [[1, np.inf]]}, "'spread' in row 0"),
        ({"spread": [[1, np.nan]]}, "all NaN for no evidence"),
        ({"spread": [[1, 1], [1]]}, "not an array of numbers"),
    ],
)
def test_bad_evidence_is_named(crisis, evidence, message):
    with pytest.raises(InputError, match=message):
        crisis().posterior("weather", evidence)


def test_a_state_driven_far_below_the_smallest_float_can_recover():
    sensor = np.array([[0.999, 0.001], [0.001, 0.999]])
    names = [f"sensor{index:03}" for index in range(601)]
    network = Network(
        [Node("fault", BINARY, [], EVEN), *(Node(n, BINARY, ["fault"], sensor) for n in names)]
    )
    evidence = {name: [BINARY[index >= 300], "yes", None] for index, name in enumerate(names)}
    found = network.infer("fault", evidence)
    np.testing.assert_allclose(found.posterior, [[0.001, 0.999], [0, 1], [0.5, 0.5]], atol=1e-9)
    assert found.log_evidence[0] == pytest.approx(300 * np.log(0.999 * 0.001) + np.log(0.5))


def test_a_row_has_the_same_bits_in_any_company(standard):
    network = load_network(standard("insurance"))
    _, target, evidence = next(questions(network, rows=150))
    whole = network.posterior(target, evidence)
    for rows in (slice(70, 71), slice(0, 3), slice(60, 149)):
        part = {name: array[rows] for name, array in reversed(evidence.items())}
        assert np.array_equal(network.posterior(target, part), whole[rows])


def test_a_network_too_large_is_refused_with_its_size():
    roots = [Node(f"r{index}", BINARY, [], EVEN) for index in range(40)]
    pairs = [
        Node(a.name + b.name, BINARY, [a.name, b.name], np.full((2, 2, 2), 0.5))
        for a, b in itertools.combinations(roots, 2)
    ]
    with pytest.raises(InputError, match=r"820 nodes is too large.* 549,755,813,888 cells"):
        Network([*roots, *pairs])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("a", ["b"], np.eye(2)), ("b", ["a"], np.eye(2))], "cycle: a -> b -> a"),
        ([("a", ["z"], np.eye(2))], "'z' is not a node, yet is a parent of 'a'"),
        ([("a", [], EVEN), ("a", [], EVEN)], "two nodes are named 'a'"),
        ([("a", [], np.eye(2))], r"shape \(2, 2\); it needs \(2,\)"),
        ([("a", [], EVEN), ("b", ["a"], [[1, 0], [0.5, 0.6]])], r"'b' given a=yes is \[0.5, 0.6\]"),
        ([("a", [], [1.5, -0.5])], "at least 0"),
        ([("a", [], NAN)], "sum to 1"),
        ([], "no nodes"),
    ],
)
def test_a_faulty_network_is_named(nodes, message):
    with pytest.raises(InputError, match=message):
        Network(Node(name, BINARY, parents, table) for name, parents, table in nodes)


def test_a_stored_network_answers_the_same(crisis):
    stored = pack(crisis().to_tree(), kind="network", version=1)
    copy = Network.from_tree(unpack(stored, kind="network", version=1, source="memory"))
    assert copy.posterior("crisis", {"spread": "high"})[0, 1] == pytest.approx(1 / 3)


def test_serving_does_not_import_pyagrum():
    script = "import sys, foreshock.models.network; sys.exit('pyagrum' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("meaning", ["likelihood", "distribution"])
def test_rows_redone_in_logarithms_do_not_disturb_each_other(crisis, meaning):
    # Weights so small that their reciprocals overflow, among missing and impossible rows.
    usual = np.tile([[0.25, 0.75], [np.nan, np.nan], [0, 0], [1, 0]], (50, 1))
    other = np.tile([[0.5, 0.25]], (200, 1))
    plain, tiny = (
        crisis().infer("crisis", {"spread": usual, "crisis": scale * other}, meaning=meaning)
        for scale in (1, 2.0**-1060)
    )
    assert tiny.conflict.tolist() == [False, False, True, False] * 50
    np.testing.assert_allclose(tiny.posterior, plain.posterior)
    np.testing.assert_allclose(tiny.log_evidence, plain.log_evidence)
