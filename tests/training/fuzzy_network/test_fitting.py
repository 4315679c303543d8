import msgspec
import numpy as np
import pandas as pd
import pyagrum
import pytest
from sklearn.metrics import mean_absolute_error as mae
from sklearn.metrics import mean_squared_error as brier
from sklearn.metrics import roc_auc_score as auc

from foreshock.errors import InputError, StoredDataError
from foreshock.evaluation.dataset import Dataset
from foreshock.models.fuzzy_network import FuzzyNetwork
from foreshock.models.network import to_pyagrum
from foreshock.training.fuzzy_network.fitting import fit, forecast
from foreshock.training.fuzzy_network.recipe import Recipe
from foreshock.training.fuzzy_network.regimes import with_neighbouring_bars
from foreshock.training.selection import rank_features

SIZE = 1500
RANDOM = np.random.default_rng(1)
CAUSE, NOISE, BLUR = RANDOM.normal(size=(3, SIZE))
CHANCE = 1 / (1 + np.exp(1 - 2 * CAUSE))
EVENT = (RANDOM.random(SIZE) < CHANCE).astype(float)


def rows_of(outcomes=EVENT, **features):
    days = np.arange(len(outcomes))
    return Dataset(days, days, np.full(len(days), "k", object), pd.DataFrame(features), outcomes)


ROWS = rows_of(noise=NOISE, cause=CAUSE, echo=CAUSE + 0.7 * BLUR)


def fitted(rows=ROWS, **settings):
    return fit(rows, msgspec.convert({"label": "y", **settings}, Recipe))


def arcs_of(model):
    return {(tail, node.name) for node in model.network.nodes.values() for tail in node.parents}


@pytest.mark.parametrize(
    ("tables", "yes_if_low"),
    [
        ({"estimator": "maximum_likelihood"}, 5 / 20),
        ({"prior": "uniform", "prior_rows": 10}, (5 + 5) / (20 + 10)),
        ({"prior_rows": 42}, (5 + 21) / (20 + 42)),
    ],
)
def test_tables_are_fuzzy_counts_plus_the_prior(tables, yes_if_low):
    rows = rows_of(np.repeat([0.0, 1], 20), x=np.repeat([2.5, 7.5], 20))
    model = fitted(rows, nodes={"x": {"peaks": [0, 10]}}, tables=tables)
    assert model.network.nodes["y"].table[0, 1] == pytest.approx(yes_if_low)


def test_the_fuzzy_conditional_probability_overlaps_memberships_by_their_minimum():
    rows = rows_of(np.repeat([2.0, 9], 20), x=np.repeat([4.0, 10], 20))
    model = fitted(rows, sets={"peaks": [0, 10]}, tables={"estimator": "fuzzy_conditional"})
    # Only the first rows are low in x, at 0.6. They overlap y's 0.8 and 0.2 by 0.6 and 0.2.
    assert model.network.nodes["y"].table[0] == pytest.approx([0.75, 0.25])


def test_an_experts_table_is_the_prior():
    nodes = {"y": {"prior": [[0.1, 0.9]] * 3}}
    model = fitted(rows_of(cause=CAUSE), nodes=nodes, tables={"prior_rows": 1e9})
    np.testing.assert_allclose(model.network.nodes["y"].table[:, 1], 0.9, rtol=1e-4)


def test_em_on_crisp_values_with_gaps_equals_pyagrum():
    crisp = (ROWS.features[["cause", "echo"]] > 0).astype(float)
    crisp.loc[(EVENT == 1) & (NOISE > 0), "cause"] = np.nan
    model = fitted(
        rows_of(**crisp),
        structure={"arcs": [["cause", "y"], ["cause", "echo"]]},
        tables={"estimator": "em", "prior_rows": 0, "smoothing_rows": 0, "rounds": 200},
    )
    labels = crisp.replace({0: "low", 1: "high"}).fillna("?")
    network = to_pyagrum(model.network)
    learner = pyagrum.BNLearner(labels.assign(y=np.where(EVENT, "yes", "no")), network)
    learner.useEM(1e-10)
    learner.useSmoothingPrior(1e-6)
    expected = learner.learnParameters(network.dag())
    for name, node in model.network.nodes.items():
        np.testing.assert_allclose(node.table, expected.cpt(name).toarray(), atol=2e-3)


def test_fuzzy_beats_crisp_and_the_discriminative_fit_beats_plain_counts():
    rows, recipe = rows_of(cause=CAUSE), Recipe(label="y")
    sharp = fitted(rows, sets={"count": 5}, tables={"estimator": "discriminative"})
    counted = fitted(rows, sets={"count": 5})
    assert brier(CHANCE, forecast(sharp, rows)) < brier(CHANCE, forecast(counted, rows)) / 2
    binned = fit(rows, recipe, crisp_bins=True)
    assert len(np.unique(forecast(binned, rows))) == 3
    assert auc(EVENT, forecast(binned, rows)) < auc(EVENT, forecast(fit(rows, recipe), rows))


@pytest.mark.parametrize("prior", ["logistic", "base_rate"])
def test_a_known_effect_holds_against_the_sample(prior):
    nodes = {"cause": {"effect": "lowers"}, "echo": {"effect": "raises"}}
    table = fitted(nodes=nodes, tables={"prior": prior}).network.nodes["y"].table[..., 1]
    assert np.diff(table, axis=1).max() <= 1e-12
    assert np.diff(table, axis=2).min() >= -1e-12


def test_c_means_finds_clusters_that_quantiles_miss():
    values = np.where(np.arange(SIZE) % 30, 0, 10) + NOISE / 10
    settings = {"count": 2, "place": "c_means"}
    assert fitted(rows_of(x=values), sets=settings).variables["x"].peaks == pytest.approx(
        [0, 10], abs=0.1
    )


@pytest.mark.parametrize("learn", ["hill_climbing", "tabu", "miic", "chow_liu"])
def test_learnt_structure_finds_the_true_links_and_obeys_its_constraints(learn):
    links = {frozenset(arc) for arc in arcs_of(fitted(structure={"learn": learn}))}
    assert links >= {frozenset(["cause", "y"]), frozenset(["cause", "echo"])}
    forbidden = [("cause", "y"), ("y", "cause")]
    arcs = arcs_of(
        fitted(structure={"learn": learn, "arcs": [["noise", "echo"]], "forbidden": forbidden})
    )
    assert ("noise", "echo") in arcs
    assert arcs.isdisjoint(forbidden)


def test_tan_is_naive_bayes_and_a_tree():
    arcs = arcs_of(fitted(structure={"learn": "tan"}))
    assert len(arcs) == 5
    assert arcs >= arcs_of(fitted(structure={"learn": "naive"}))
    assert arcs & {("cause", "echo"), ("echo", "cause")}


@pytest.mark.parametrize(
    "by", ["mutual_information", "correlation", "recursive_elimination", "tree_importance"]
)
def test_selection_keeps_the_cause(by):
    assert rank_features(ROWS, by).index[0] == "cause"
    assert fitted(select={"by": by, "keep": 1}).observed == ["cause"]


def test_a_missing_parent_is_inferred_from_the_others_or_filled_with_the_training_mean():
    test = rows_of(np.zeros(2), noise=[0.0, 0], cause=[np.nan] * 2, echo=[-2.0, 2])
    low, high = forecast(fitted(), test)
    assert high - low > 0.3
    filling = fitted(missing="mean")
    filled = rows_of(np.zeros(2), **test.features.fillna(CAUSE.mean()))
    np.testing.assert_allclose(forecast(filling, test), forecast(filling, filled))


@pytest.mark.parametrize("defuzzify", ["mean", "median"])
def test_a_number_is_forecast_by_defuzzifying(defuzzify):
    rows = rows_of(10 + 3 * CAUSE + NOISE / 2, cause=CAUSE)
    sets, tables = {"count": 7, "edge": 0.005}, {"estimator": "discriminative", "prior_rows": 1}
    model = fitted(rows, sets=sets, tables=tables, defuzzify=defuzzify)
    assert mae(10 + 3 * CAUSE, forecast(model, rows)) < 0.35


@pytest.fixture(scope="module")
def regimes():
    stressed = np.cumsum(RANDOM.random(SIZE) < 0.02) % 2
    rows = rows_of((BLUR + 2 * stressed > 1.5).astype(float), move=NOISE + stressed)
    structure = {"arcs": [["regime", "move"], ["regime", "y"]], "persistent": "regime"}
    nodes = {"regime": {"hidden": True, "count": 2}}
    return rows, fitted(rows, nodes=nodes, structure=structure, tables={"estimator": "em"})


def test_em_learns_a_hidden_regime_that_persists(regimes):
    rows, model = regimes
    assert np.diag(model.network.nodes["regime"].table) == pytest.approx([0.98] * 2, abs=0.02)
    static = fitted(rows)
    assert (
        auc(rows.outcomes, forecast(model, rows)) > auc(rows.outcomes, forecast(static, rows)) + 0.1
    )


def test_filtering_and_smoothing_equal_the_unrolled_network(regimes):
    rows, model = regimes[0][np.arange(5)], regimes[1]
    evidence = model.evidence({"move": rows.numbers("move")})
    unrolled = pyagrum.LazyPropagation(to_pyagrum(model.dynamic.unroll(5)))
    unrolled.setEvidence({f"move@{bar}": row.tolist() for bar, row in enumerate(evidence["move"])})
    assert forecast(model, rows)[-1] == pytest.approx(unrolled.posterior("y@4")[1])
    informed = with_neighbouring_bars(model.network, "regime", evidence, [np.arange(5)])
    expected = [unrolled.posterior(f"regime@{bar}").tolist() for bar in range(5)]
    np.testing.assert_allclose(model.network.posterior("regime", informed), expected)


def test_a_model_survives_its_file_and_a_damaged_one_is_refused():
    model = fitted(sets={"shape": "gaussian"})
    loaded = FuzzyNetwork.from_bytes(model.to_bytes(), "memory")
    assert loaded.version == model.version
    np.testing.assert_array_equal(forecast(loaded, ROWS), forecast(model, ROWS))
    with pytest.raises(StoredDataError, match=r"cut\.fbn is damaged"):
        FuzzyNetwork.from_bytes(model.to_bytes()[:-200], "cut.fbn")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"structure": {"arcs": [["y", "echo"], ["echo", "y"]]}}, "form a cycle"),
        ({"structure": {"arcs": [["couse", "y"]]}}, "'couse' is not a node"),
        ({"nodes": {"couse": {"count": 2}}}, "'couse' is not a node"),
        ({"structure": {"arcs": [["y", "echo"]], "forbidden": [["y", "echo"]]}}, "both required"),
        ({"nodes": {"h": {"hidden": True}}, "structure": {"arcs": [["h", "y"]]}}, 'needs .*"em"'),
        ({"structure": {"learn": "tan"}, "tables": {"estimator": "discriminative"}}, "no children"),
        ({"nodes": {"y": {"prior": [0.5, 0.5]}}}, "nodes.y.prior .* shape"),
        ({"nodes": {"echo": {"peaks": [2, 1]}}}, "echo: .* rising order"),
        ({"structure": {"arcs": [["cause", "echo"]]}}, "no arc joins the target"),
    ],
)
def test_a_bad_network_names_its_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        fitted(**settings)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_numbers_of_any_type_get_fuzzy_sets(dtype):
    assert fitted(rows_of(x=(100 * CAUSE).astype(dtype))).is_numeric("x")
