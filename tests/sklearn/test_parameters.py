"""Each parameter means what it means in scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import purecart as pc
from purecart.sklearn import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor
from tests.sklearn.versions import IS_RECENT

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(203, 4)).astype(np.float32).astype(float)
VALUES = np.exp(X[:, 0] - X[:, 1] / 2 + RANDOM.normal(size=203) / 2)
LABELS = (X[:, 0] + X[:, 2] + RANDOM.normal(size=203) > 0.7).astype(int)
WEIGHTS = RANDOM.integers(2**11, 2**13, 203) / 2**12  # exact sums, or scikit-learn may split a pure node

# Leaves of several rows, with uneven weights, leave no ties for the two libraries to break differently.
BASE = {"min_samples_leaf": 8}
SHARED = [
    {},
    {"max_depth": 2},
    {"min_samples_leaf": 0.08},
    {"min_samples_split": 50},
    {"min_samples_split": 0.3},
    {"min_weight_fraction_leaf": 0.12},
    {"max_leaf_nodes": 5},
    {"min_impurity_decrease": 0.015},
    {"ccp_alpha": 0.015},
    {"monotonic_cst": [-1, 1, -1, 0], "max_depth": 1},  # deeper, scikit-learn clips where we do not split
    {"max_features": 99},
]
CLASSES = [
    {"criterion": "entropy", "ccp_alpha": 0.03},
    {"criterion": "log_loss", "min_impurity_decrease": 0.03},
    {"class_weight": "balanced"},
    {"class_weight": {1: 4}, "min_weight_fraction_leaf": 0.1},
]
REGRESSIONS = [
    {"criterion": "poisson", "ccp_alpha": 0.02},
    {"criterion": "poisson", "min_impurity_decrease": 0.02},
    {"criterion": "absolute_error", "max_depth": 1},
]


def said(estimator, rows=X):
    return getattr(estimator, "predict_proba", estimator.predict)(rows)


@pytest.mark.parametrize(
    ("ours", "theirs", "y", "settings"),
    [(TreeClassifier, DecisionTreeClassifier, LABELS, settings) for settings in SHARED + CLASSES]
    + [(TreeRegressor, DecisionTreeRegressor, VALUES, settings) for settings in SHARED + REGRESSIONS],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_tree_is_scikit_learns(ours, theirs, y, settings):
    a, b = (kind(**BASE | settings, random_state=0).fit(X, y, WEIGHTS) for kind in (ours, theirs))
    assert (a.get_n_leaves(), a.get_depth()) == (b.get_n_leaves(), b.get_depth())
    expected = said(b)
    if settings.get("criterion") == "poisson":  # each leaf gets one more event, at the overall rate
        exposures = b.tree_.weighted_n_node_samples[b.apply(X)]
        expected = (expected * exposures + 1) / (exposures + 1 / np.average(y, weights=WEIGHTS))
    assert said(a) == approx(expected)
    assert a.feature_importances_ == approx(b.feature_importances_)
    if "max_leaf_nodes" not in settings:  # scikit-learn then numbers nodes in the order of growth
        assert a.apply(X).tolist() == b.apply(X).tolist()
        assert (a.decision_path(X) != b.decision_path(X)).nnz == 0


@pytest.mark.parametrize(
    ("ours", "theirs", "y", "criterion"),
    [(TreeClassifier, DecisionTreeClassifier, LABELS, name) for name in ("gini", "entropy")]
    + [(TreeRegressor, DecisionTreeRegressor, VALUES, name) for name in ("squared_error", "poisson")],
)
def test_the_pruning_path_is_scikit_learns_and_each_alpha_gives_a_smaller_tree(ours, theirs, y, criterion):
    a, b = (
        kind(**BASE, criterion=criterion, random_state=0).cost_complexity_pruning_path(X, y, WEIGHTS)
        for kind in (ours, theirs)
    )
    assert a.ccp_alphas == approx(b.ccp_alphas)
    assert a.impurities == approx(b.impurities)
    pruned = (ours(**BASE, criterion=criterion, ccp_alpha=alpha) for alpha in a.ccp_alphas)
    sizes = [tree.fit(X, y, WEIGHTS).get_n_leaves() for tree in pruned]
    assert sizes[-1] == 1
    assert (np.diff(sizes) < 0).all()


@pytest.mark.parametrize("settings", [{"ccp_alpha": 0.015}, {"min_weight_fraction_leaf": 0.1}], ids=str)
@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [(ForestClassifier, RandomForestClassifier, LABELS), (ForestRegressor, RandomForestRegressor, VALUES)],
)
def test_a_forest_without_chance_is_scikit_learns(ours, theirs, y, settings):
    a, b = (
        kind(2, bootstrap=False, max_features=None, random_state=0, **BASE, **settings).fit(X, y, WEIGHTS)
        for kind in (ours, theirs)
    )
    assert said(a) == approx(said(b))
    assert a.feature_importances_ == approx(b.feature_importances_)
    assert a.apply(X).tolist() == b.apply(X).tolist()
    assert (a.decision_path(X)[0] != b.decision_path(X)[0]).nnz == 0
    assert a.decision_path(X)[1].tolist() == b.decision_path(X)[1].tolist()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (TreeClassifier, DecisionTreeClassifier),
        (TreeRegressor, DecisionTreeRegressor),
        (ForestClassifier, RandomForestClassifier),
        (ForestRegressor, RandomForestRegressor),
    ],
)
def test_every_parameter_of_scikit_learns_is_here_with_its_default(ours, theirs):
    assert theirs().get_params().items() <= ours().get_params().items()


@pytest.mark.parametrize("wanted", [None, "sqrt", "log2", 0.6, np.float64(0.3), np.int64(3)])
def test_max_features_counts_alike(wanted):
    a, b = (kind(max_features=wanted, max_depth=1) for kind in (TreeClassifier, DecisionTreeClassifier))
    assert a.fit(X, LABELS).max_features_ == b.fit(X, LABELS).max_features_


def test_the_model_is_the_one_that_the_functions_grow():
    classes, values = pc.classification(X, LABELS), pc.regression(X, VALUES)
    tree = TreeClassifier(criterion=pc.misclassification, max_depth=3).fit(X, LABELS)
    assert tree.model_ == pc.grow(classes, pc.cart(criterion=pc.misclassification, max_depth=3))
    forest = ForestClassifier(3, random_state=7, max_samples=100, n_jobs=-2).fit(X, LABELS)
    assert forest.model_ == pc.grow_forest(classes, trees=3, seed=7, rows=pc.bootstrap(100 / len(X)))
    forest = ForestRegressor(3, random_state=7, max_depth=3, splitter="random").fit(X, VALUES)
    recipe = pc.cart(features="all", max_depth=3, thresholds="random")
    assert forest.model_ == pc.grow_forest(values, recipe, trees=3, seed=7)


def test_no_random_state_means_fresh_chance_where_there_is_any():
    for estimator in (ForestRegressor(1, max_depth=2), TreeRegressor(splitter="random", max_depth=2)):
        assert clone(estimator).fit(X, VALUES).model_ != clone(estimator).fit(X, VALUES).model_
    twins = np.repeat(X[:, :1], 9, axis=1)
    assert TreeRegressor(max_depth=3).fit(twins, VALUES).feature_importances_[0] == 1


@pytest.mark.parametrize(("estimator", "y"), [(TreeClassifier(), LABELS), (ForestRegressor(3), VALUES)])
def test_monotonic_constraints_hold_in_the_direction_given(estimator, y):
    fitted = clone(estimator).set_params(monotonic_cst=[1, -1, 0, 0], random_state=0).fit(X, y)
    before, after = (said(fitted, rows).reshape(len(X), -1)[:, -1] for rows in (X, np.add(X, [1, -1, 0, 0])))
    assert (after >= before).all()
    assert (after > before).any()


def test_max_samples_counts_draws_and_scales_the_least_weight():
    forest = ForestClassifier(3, max_samples=50, min_weight_fraction_leaf=0.1).fit(X, LABELS)
    assert [tree.root.summary.weight for tree in forest.model_.trees] == [50] * 3
    assert forest.recipe_.min_leaf_weight == approx(5)


@pytest.mark.skipif(not IS_RECENT, reason="this scikit-learn draws rows without regard to their weights")
@pytest.mark.parametrize("class_weight", [None, "balanced", "balanced_subsample", {0: 1, 1: 5}])
@pytest.mark.parametrize("settings", [{}, {"max_samples": 0.7}, {"max_samples": 300}, {"bootstrap": False}])
def test_each_class_weighs_in_a_trees_sample_what_it_does_in_scikit_learns(class_weight, settings):
    rare = (np.arange(len(X)) % 5 == 0).astype(int)
    weights = np.arange(len(X)) % 4 * (1.0 + rare)
    shared = {"class_weight": class_weight, "max_depth": 1, "random_state": 0, **settings}
    ours, theirs = (
        kind(40, **shared).fit(X, rare, weights) for kind in (ForestClassifier, RandomForestClassifier)
    )
    roots = [tree.root.summary for tree in ours.model_.trees]
    expected = [each.tree_.value[0, 0] * each.tree_.weighted_n_node_samples[0] for each in theirs]
    assert roots[0].weight == approx(expected[0].sum())
    assert np.mean([root.counts for root in roots], axis=0) == approx(np.mean(expected, axis=0), rel=0.08)
    distinct = np.mean([each.tree_.n_node_samples[0] for each in theirs])
    assert np.mean([root.rows for root in roots]) == approx(distinct, rel=0.05)


def test_a_fraction_of_weights_that_sum_to_one_is_warned_of():
    with pytest.warns(pc.PurecartWarning, match="whole number of rows"):
        ForestRegressor(2, max_samples=0.5).fit(X, VALUES, np.full(len(X), 1 / len(X)))


def test_a_warm_start_gives_the_forest_that_one_fit_would():
    settings = {"random_state": 1, "max_depth": 3, "ccp_alpha": 0.01}
    warm = ForestClassifier(4, warm_start=True, **settings).fit(X, LABELS)
    first = warm.estimators_[0].model_
    warm.set_params(n_estimators=30, oob_score=True).fit(X, LABELS)
    cold = ForestClassifier(30, oob_score=True, **settings).fit(X, LABELS)
    assert (warm.model_, warm.oob_score_, len(warm.estimators_)) == (cold.model_, cold.oob_score_, 30)
    assert warm.model_.trees[0] is first
    with pytest.warns(UserWarning, match="grows no trees"):
        warm.fit(X, LABELS)
    with pytest.raises(pc.OptionError, match="n_estimators=2 is fewer"):
        warm.set_params(n_estimators=2).fit(X, LABELS)
    with pytest.raises(pc.OptionError, match="warm_start needs the columns"):
        warm.set_params(n_estimators=31).fit(X[:, :2], LABELS)


def test_out_of_bag_scores():
    forest = ForestRegressor(30, oob_score=True, max_depth=3, random_state=0).fit(X, VALUES)
    error = pc.out_of_bag(forest.model_, pc.regression(X, VALUES)).error
    assert forest.oob_score_ == approx(1 - error / VALUES.var())
    assert np.mean((forest.oob_prediction_ - VALUES) ** 2) == approx(error)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, VALUES), "oob_score_")
    few = ForestClassifier(3, oob_score=balanced_accuracy_score, random_state=0)
    with pytest.warns(UserWarning, match="oob_score_ leaves out"):
        shares = few.fit(X, LABELS).oob_decision_function_
    voted = ~np.isnan(shares[:, 0])
    assert few.oob_score_ == balanced_accuracy_score(LABELS[voted], shares[voted].argmax(axis=1))


def test_a_forest_is_the_mean_of_its_estimators():
    forest = ForestClassifier(4, max_depth=3, random_state=0).fit(X, np.array(["no", "yes"])[LABELS])
    assert said(forest) == approx(np.mean([said(tree) for tree in forest.estimators_], axis=0))
    shares = np.mean([tree.feature_importances_ for tree in forest.estimators_], axis=0)
    assert forest.feature_importances_ == approx(shares)
    assert (len(forest), list(forest)) == (4, forest.estimators_)
    assert set(forest[0].predict(X)) == {"no", "yes"}


def test_a_class_without_weight_keeps_its_column():
    tree = TreeClassifier(class_weight={"b": 0}).fit([[1], [2], [3]], list("abc"))
    assert tree.classes_.tolist() == list("abc")
    assert tree.predict_proba([[1], [3]]).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert tree.predict_log_proba([[1]]).tolist() == [[0, -np.inf, -np.inf]]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "squared_error"),
        ("splitter", "worst"),
        ("max_depth", 0),
        ("min_samples_split", 1),
        ("min_samples_leaf", 1.5),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "auto"),
        ("max_leaf_nodes", 2.0),
        ("min_impurity_decrease", -1),
        ("ccp_alpha", np.nan),
        ("class_weight", "even"),
        ("class_weight", [{0: 1}]),
        ("class_weight", {0: -1}),
        ("class_weight", {"1": 2}),
        ("class_weight", {0: 0, 1: 0}),
        ("monotonic_cst", [1]),
        ("categorical_features", [4]),
        ("categorical_features", [True]),
        ("categorical_features", ["age"]),
        ("categorical_features", "x0"),
        ("random_state", "seed"),
        ("n_estimators", 0),
        ("bootstrap", "no"),
        ("max_samples", 0),
        ("max_samples", 1e30),
        ("oob_score", "r2"),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_refused_by_its_own_name(name, value):
    with pytest.raises(pc.PurecartError, match=name):
        ForestClassifier(**{name: value}).fit(X, LABELS)


def test_what_is_not_supported_is_refused_by_name():
    with pytest.raises(pc.OptionError, match="oob_score needs bootstrap"):
        ForestClassifier(bootstrap=False, oob_score=True).fit(X, LABELS)
    with pytest.raises(pc.DataError, match="y should be a 1d array or a dense 2d array"):
        TreeRegressor().fit(X, np.zeros((len(X), 2, 2)))
    forest = ForestClassifier(1, max_depth=1).fit(X, LABELS)
    with pytest.raises(AttributeError, match="no tree_: use model_"):
        _ = forest.estimators_[0].tree_
    with pytest.raises(AttributeError, match="no estimators_samples_"):
        _ = forest.estimators_samples_


def test_many_categories_are_guarded_unless_the_exact_subsets_are_asked_for():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=600), "id": [f"v{i}" for i in random.integers(200, size=600)]})
    y = X["x"] + 2 * random.normal(size=600)
    for options, asked in (({}, "x"), ({"categories": "subsets"}, "id")):
        forest = ForestRegressor(5, max_depth=1, random_state=0, **options).fit(X, y)
        assert {tree.root.question.feature for tree in forest.model_.trees} == {asked}


@pytest.mark.parametrize("estimator", [TreeClassifier(), ForestClassifier(3, bootstrap=False)])
def test_a_constraint_is_about_the_named_class_or_the_higher_of_an_ordered_target(estimator):
    x, text = np.arange(8)[:, None], ["low"] * 4 + ["high"] * 4
    rising = clone(estimator).set_params(monotonic_cst=[1])
    ordered = pd.Series(pd.Categorical(text, ["low", "high"], ordered=True))
    assert rising.fit(x, ordered).predict(x).tolist() == text
    with pytest.warns(pc.DataWarning, match="monotonic_class='high'"):
        assert len(set(rising.fit(x, text).predict(x))) == 1
    assert rising.set_params(monotonic_class="high").fit(x, text).predict(x).tolist() == text
    assert len(set(rising.set_params(monotonic_class="low").fit(x, ordered).predict(x))) == 1


@pytest.mark.parametrize("name", ["twoing", "hellinger"])
def test_a_criterion_of_both_children_has_importances_and_alphas_by_gini(name):
    data = pc.iris()
    table = np.column_stack([data.numbers(feature) for feature in data.features])
    tree = pc.grow(pc.classification(table, data.labels), pc.cart(criterion=getattr(pc, name)))
    fitted = TreeClassifier(criterion=name, ccp_alpha=0.02).fit(table, data.labels)
    assert tree != fitted.model_ == pc.prune(tree, alpha=0.02, risk=pc.gini)
    shares = pc.importance(fitted.model_, shares=True)
    assert fitted.feature_importances_ == pytest.approx([shares[f] for f in tree.features])
    path = fitted.cost_complexity_pruning_path(table, data.labels)
    assert path.ccp_alphas == pytest.approx(pc.pruning_path(tree, risk=pc.gini).alphas)
    full, pruned = (
        ForestClassifier(3, criterion=name, ccp_alpha=alpha, random_state=0).fit(table, data.labels)
        for alpha in (0, 0.02)
    )
    assert list(pruned.model_.trees) == [pc.prune(t, alpha=0.02, risk=pc.gini) for t in full.model_.trees]
    assert pruned.feature_importances_.sum() == pytest.approx(1)
