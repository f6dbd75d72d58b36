"""Multi-output and multilabel estimators, and imports, beside scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import ensemble, tree
from sklearn.metrics import accuracy_score, r2_score

import purecart as pc
from purecart.sklearn import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor, from_sklearn

random = np.random.default_rng(0)
X = random.normal(size=(400, 4)).astype(np.float32)
VALUES = np.exp((X @ random.normal(size=(4, 3)) + random.normal(size=(400, 3))) / 3)
WEIGHTS = random.random(400) + 0.5
LABELS = {
    "multilabel": (VALUES > 1).astype(int),
    "one class": np.c_[VALUES[:, :2] > 1, np.ones(400, bool)],
    "text": np.array([*"abcd"])[np.minimum(VALUES.astype(int), [1, 2, 3])],
}


def same_trees(ours, theirs, y, **options):
    """Both estimators, pruned in each way that depends on the unit of impurity."""
    for limit in {"min_impurity_decrease": 0.015}, {"ccp_alpha": 0.015}:
        pair = [kind(max_depth=4, min_samples_leaf=9, **limit, **options) for kind in (ours, theirs)]
        first, second = (estimator.fit(X, y, WEIGHTS) for estimator in pair)
        assert 2 < first.get_n_leaves() == second.get_n_leaves() < 16
        assert first.n_outputs_ == second.n_outputs_
        assert first.feature_importances_ == approx(second.feature_importances_)
        yield first, second


def test_a_regression_tree_is_scikit_learns():
    for ours, theirs in same_trees(TreeRegressor, tree.DecisionTreeRegressor, VALUES):
        assert ours.predict(X) == approx(theirs.predict(X))
        assert ours.score(X, VALUES) == approx(theirs.score(X, VALUES))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("kind", LABELS)
def test_a_classification_tree_is_scikit_learns(kind, criterion, class_weight):
    y, options = LABELS[kind], {"criterion": criterion, "class_weight": class_weight}
    for ours, theirs in same_trees(TreeClassifier, tree.DecisionTreeClassifier, y, **options):
        assert (ours.predict(X) == theirs.predict(X)).all()
        assert ours.n_classes_.tolist() == theirs.n_classes_.tolist()
        for output in range(3):
            assert ours.classes_[output].tolist() == theirs.classes_[output].tolist()
            assert ours.predict_proba(X)[output] == approx(theirs.predict_proba(X)[output])
    assert kind == "text" or ours.predict(X).dtype == y.dtype
    paths = [each.cost_complexity_pruning_path(X, y, WEIGHTS) for each in (ours, theirs)]
    assert paths[0].impurities[-1] == approx(paths[1].impurities[-1])


def test_each_output_may_have_its_own_class_weights():
    y, weights = LABELS["multilabel"], [{0: 1, 1: 3}, {0: 2, 1: 1}, {0: 1, 1: 1}]
    for ours, theirs in same_trees(TreeClassifier, tree.DecisionTreeClassifier, y, class_weight=weights):
        assert ours.predict_proba(X)[0] == approx(theirs.predict_proba(X)[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_weight": {0: 1, 1: 2}}, "a list of 3 dicts"),
        ({"class_weight": "balanced_subsample"}, "'balanced' or a list"),
        ({"criterion": "twoing"}, "criterion twoing takes one output"),
        ({"monotonic_cst": [1, 0, 0, 0]}, "several targets"),
    ],
)
def test_options_for_one_output_are_refused(options, message):
    with pytest.raises(pc.OptionError, match=message):
        ForestClassifier(2, **options).fit(X, LABELS["multilabel"])


def test_a_missing_label_is_refused():
    with pytest.raises(pc.DataError, match="column 1 of y is missing in row 0"):
        TreeClassifier().fit([[1], [2]], [[0, np.nan], [1, 1]])


def test_large_labels_beside_floats_are_kept_or_refused():
    y = pd.DataFrame({"id": [2**60 + 1, 2**60 + 2], "mark": [1.0, 2.0]})
    with pytest.raises(pc.DataError, match="may have merged"):
        TreeClassifier().fit([[1], [2]], y)
    found = TreeClassifier().fit([[1], [2]], y.astype(object)).predict([[1], [2]])
    assert found.tolist() == [[2**60 + 1, 1.0], [2**60 + 2, 2.0]]


def test_forests_score_out_of_bag_as_scikit_learns_do():
    options, y = {"oob_score": True, "random_state": 0}, LABELS["multilabel"]
    ours, theirs = (
        k(30, **options).fit(X, VALUES) for k in (ForestRegressor, ensemble.RandomForestRegressor)
    )
    assert ours.oob_score_ == r2_score(VALUES, ours.oob_prediction_) == approx(theirs.oob_score_, abs=0.05)
    ours, theirs = (k(30, **options).fit(X, y) for k in (ForestClassifier, ensemble.RandomForestClassifier))
    assert ours.oob_decision_function_.shape == theirs.oob_decision_function_.shape
    said = ours.oob_decision_function_.argmax(axis=1)
    assert ours.oob_score_ == accuracy_score(y, said) == approx(theirs.oob_score_, abs=0.05)
    members = np.mean([member.predict_proba(X) for member in ours.estimators_], axis=0)
    assert members == approx(np.array(ours.predict_proba(X)))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
def test_an_imported_regressor_keeps_its_predictions_and_impurities(criterion):
    theirs = ensemble.RandomForestRegressor(2, criterion=criterion, max_depth=3, random_state=0).fit(
        X, VALUES
    )
    forest = from_sklearn(theirs)
    assert pc.predict(forest, X) == approx(theirs.predict(X))
    impurities = [pc.impurity(node.summary, forest.schema) for node in pc.preorder(forest.trees[0].root)]
    assert impurities == approx(theirs[0].tree_.impurity * (2 if criterion == "poisson" else 1))


def test_an_imported_full_tree_has_each_targets_own_spread():
    root = from_sklearn(tree.DecisionTreeRegressor().fit(X, VALUES)).root
    assert root.summary.spread == approx(VALUES.std(axis=0))


@pytest.mark.parametrize("kind", LABELS)
def test_an_imported_classifier_is_the_model_that_ours_grows(kind):
    ours, theirs = (
        k(max_depth=2).fit(X, LABELS[kind]) for k in (TreeClassifier, tree.DecisionTreeClassifier)
    )
    imported = from_sklearn(theirs)
    assert imported.schema == ours.model_.schema
    assert pc.predict(imported, X) == approx(pc.predict(ours.model_, X))
    assert pc.training_risk(imported) == approx(pc.training_risk(ours.model_))
