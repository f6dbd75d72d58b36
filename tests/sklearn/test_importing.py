import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn import tree as trees
from sklearn.linear_model import LinearRegression

import purecart as pc
import purecart.testing as pt
from purecart.sklearn import from_sklearn
from tests.sklearn.versions import IS_RECENT

MODELS = [
    trees.DecisionTreeClassifier(class_weight="balanced"),
    trees.DecisionTreeRegressor(criterion="absolute_error", max_leaf_nodes=20),
    trees.DecisionTreeRegressor(criterion="poisson", min_samples_leaf=3),
    trees.ExtraTreeClassifier(),
    ensemble.RandomForestClassifier(5),
    ensemble.RandomForestRegressor(5),
    ensemble.ExtraTreesClassifier(5),
    ensemble.ExtraTreesRegressor(5),
]
needs_categories = pytest.mark.skipif(
    "categorical_features" not in MODELS[0].get_params(),
    reason="categorical splits came in scikit-learn 1.10",
)


def fitted(model, table, signal, **more):
    is_classifier = "Classifier" in type(model).__name__
    model = type(model)(**model.get_params() | {"random_state": 0} | more)
    return model.fit(table, np.where(signal > 0, "up", "down") if is_classifier else np.exp(signal))


def assert_predicts_alike(model, table):
    imported = from_sklearn(model)
    assert pc.predict(imported, table).tolist() == model.predict(table).tolist()
    if imported.classes:
        np.testing.assert_allclose(pc.predict_proba(imported, table), model.predict_proba(table), rtol=1e-15)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_it_predicts_as_the_original_even_next_to_thresholds(model):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(150, 3))
    signal = table[:, 0] + rng.normal(size=150)
    if IS_RECENT or model.criterion != "absolute_error":
        table[rng.random(table.shape) < 0.1] = np.nan
    model = fitted(model, table, signal)
    cuts = getattr(model, "estimators_", [model])[0].tree_.threshold
    near = cuts[np.isfinite(cuts), None] * (1 + np.arange(-8, 9) * 2.0**-26)
    assert_predicts_alike(model, np.vstack([table, rng.choice(near.ravel(), (3000, 3))]))


@needs_categories
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("model", [MODELS[0], *MODELS[2:]], ids=repr)
def test_categories_missing_and_unseen(model):
    rng = np.random.default_rng(1)
    codes = rng.integers(0, 40, 300)
    table = pd.DataFrame({"x": rng.normal(size=300), "k": [f"k{code}" if code else np.nan for code in codes]})
    model = fitted(model, table[:200], (np.sin(codes) + table.x)[:200], categorical_features=["k"])
    table.loc[280:, "k"] = "new"
    assert_predicts_alike(model, table)


@needs_categories
def test_a_forests_tree_with_categories_is_imported_through_its_forest():
    table = pd.DataFrame({"k": [10, 20, 30] * 10})
    forest = fitted(MODELS[5], table, table.k % 20, categorical_features=["k"])
    with pytest.raises(pc.ModelError, match=r"from_sklearn\(forest\).trees"):
        from_sklearn(forest.estimators_[0])
    assert pc.predict(from_sklearn(forest).trees[0], table) == pytest.approx(np.exp(table.k % 20))


@needs_categories
def test_the_checker_accepts_its_categorical_splits(credit):
    table = credit[:600].drop(columns="Status")
    texts = [name for name in table if table[name].dtype.kind not in "if"]
    model = trees.DecisionTreeClassifier(max_depth=5, categorical_features=texts).fit(
        table, credit.Status[:600]
    )
    data = pc.classification(credit[:600], "Status")
    pt.assert_tree(from_sklearn(model), data, pc.cart(max_depth=5), conventions=pt.SCIKIT_LEARN)


@given(
    st.floats(allow_nan=False, allow_infinity=False)
    | st.floats(width=32, allow_nan=False, allow_infinity=False)
)
def test_a_boundary_is_the_last_float_that_goes_left(threshold):
    last = pt.SCIKIT_LEARN.boundary(threshold)
    with np.errstate(over="ignore"):
        assert float(np.float32(last)) <= threshold < float(np.float32(np.nextafter(last, np.inf)))
    assert pt.SCIKIT_LEARN.boundary(last) == last


def test_features_can_be_named():
    model = trees.DecisionTreeRegressor().fit([[1, 2], [3, 2]], [0, 1])
    assert from_sklearn(model, features=["a", "b"]).root.question.feature == "a"
    with pytest.raises(pc.OptionError, match="2 columns"):
        from_sklearn(model, features=["a"])


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (LinearRegression(), "takes a decision tree"),
        (trees.DecisionTreeClassifier(), "not fitted"),
    ],
)
def test_other_models_are_refused(model, words):
    with pytest.raises(pc.ModelError, match=words):
        from_sklearn(model)


@pytest.mark.parametrize(
    ("name", "total"), [("gini", 2 / 3), ("entropy", np.log2(3)), ("log_loss", np.log2(3))]
)
def test_an_imported_tree_is_measured_in_the_criterion_that_it_was_grown_by(name, total):
    fitted = trees.DecisionTreeClassifier(criterion=name).fit([[0], [1], [2]], [*"abc"])
    assert pc.importance(from_sklearn(fitted)) == {"x0": pytest.approx(total)}
