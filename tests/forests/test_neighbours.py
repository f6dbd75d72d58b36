"""A model as weights on its training rows."""

import gc
import pickle
import weakref
from functools import partial

import numpy as np
import pytest

import purecart as pc
from purecart.data.encode import encode
from purecart.errors import DataError, ModelError
from purecart.forests import neighbours as module
from purecart.forests.neighbours import leaves_of
from tests.sklearn.versions import IS_RECENT

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 120, 3))
Y = X[:, 0] + RNG.normal(size=120)
X[RNG.random(X.shape) < 0.1] = NEW[RNG.random(X.shape) < 0.1] = np.nan
WEIGHTS = RNG.lognormal(size=120) * (RNG.random(120) > 0.1)
DATA = pc.regression(X, Y, weights=WEIGHTS)
SAMPLINGS = [
    pc.bootstrap(),
    pc.bootstrap(by_weight=True),
    pc.bootstrap(by_weight=False),
    pc.subsample(0.5, 0.8),
]


def neighbours(model, data, table, weights=None):
    """With no table, of the training rows, out of bag."""
    matrix = encode(model.schema, data if table is None else table)
    leaves = leaves_of(model, data, weights, "auto", None)
    return leaves.neighbours(matrix, leaves.is_drawn if table is None else None)


def dense(model, data, table, weights=None):
    blocks = list(neighbours(model, data, table, weights))
    assert [block.rows.start for block in blocks] == [0, *(block.rows.stop for block in blocks[:-1])]
    return np.vstack([block.weights.dense() for block in blocks])


@pytest.mark.parametrize("missing", ["learn", "surrogates", "fractional"])
@pytest.mark.parametrize("rows", SAMPLINGS)
def test_the_neighbours_mean_is_the_prediction_in_and_out_of_bag(rows, missing):
    forest = pc.grow_forest(DATA, pc.cart(max_depth=3, missing=missing), trees=4, rows=rows)
    forest = forest.with_vote("average", weights=[1, 0, 2.5, 4])
    assert dense(forest, DATA, NEW) @ Y == pytest.approx(pc.predict(forest, NEW))
    weights, expected = dense(forest, DATA, None), pc.out_of_bag(forest, DATA)
    assert weights @ Y == pytest.approx(np.nan_to_num(expected.predictions))
    assert weights.sum(axis=1) == pytest.approx(1.0 * (expected.votes > 0))
    assert not weights.diagonal().any() and not weights[:, WEIGHTS == 0].any()


@pytest.mark.parametrize("min_leaf", [1, 30])
def test_with_no_table_quantiles_and_curves_are_those_of_the_trees_that_left_a_row_out(min_leaf):
    for data, predict in (
        (pc.regression(X, Y), pc.predict_quantiles),
        (pc.survival(X, abs(Y), Y > 0), pc.predict_survival),
    ):
        forest = pc.grow_forest(data, pc.cart(min_leaf=min_leaf), trees=2)
        found, alone = predict(forest, data, None, [0.3, 0.8]), forest.with_vote("average", weights=[1, 0])
        votes, first = pc.out_of_bag(forest, data).votes, pc.out_of_bag(forest.first(1), data).votes > 0
        assert (np.isnan(found).all(axis=1) == (votes == 0)).all() and set(votes) == {0, 1, 2}
        for rows, voters in ((votes == 2, forest), ((votes == 1) & first, alone)):
            assert found[rows] == pytest.approx(predict(voters, data, X, [0.3, 0.8])[rows])
        with pytest.raises(ModelError, match="a single tree has no rows out of bag"):
            predict(pc.grow(data), data, None, [0.5])


def test_trees_and_forests_that_leave_no_row_out():
    tree = pc.grow(DATA, pc.cart(max_depth=3, missing="fractional"))
    whole = pc.grow_forest(DATA, pc.cart(max_depth=3), trees=3, rows=pc.subsample(1))
    assert whole.origin.caps
    for model in (tree, whole, pc.Forest([tree, pc.grow(DATA, pc.cart(max_depth=1))], weights=[1, 2])):
        assert dense(model, DATA, NEW) @ Y == pytest.approx(pc.predict(model, NEW))
    assert not dense(tree, DATA, None)[WEIGHTS > 0].any()


@pytest.mark.parametrize("balanced", [False, True, "weights"])
def test_the_neighbours_classes_are_the_probabilities(balanced):
    data = pc.classification(X, Y > 1, weights=WEIGHTS)
    forest = pc.grow_forest(data, pc.cart(max_depth=2), trees=3, rows=pc.bootstrap(balanced=balanced))
    assert dense(forest, data, NEW) @ (Y > 1) == pytest.approx(pc.predict_proba(forest, NEW)[:, 1])


def test_other_weights_count_within_a_leaf():
    data = pc.regression({"x": [1, 2, 9]}, [10, 20, 90], weights=[1, 3, 1])
    tree = pc.grow(data, pc.cart(max_depth=1))
    assert dense(tree, data, {"x": [0]}, weights=np.array([4.0, 1, 1])).tolist() == [[0.8, 0.2, 0]]


def test_blocks_and_the_order_of_rows_change_nothing(monkeypatch):
    forest, order = pc.grow_forest(DATA, pc.cart(max_depth=3), trees=4), RNG.permutation(120)
    new, own = dense(forest, DATA, NEW), dense(forest, DATA, None)
    monkeypatch.setattr(module, "PAIRS", 100)
    monkeypatch.setattr(module, "ARRIVALS", 200)
    assert len(list(neighbours(forest, DATA, NEW))) > 10
    assert dense(forest, DATA.subset(order), NEW) == pytest.approx(new[:, order])
    assert dense(forest, DATA.subset(order), None) == pytest.approx(own[order][:, order])


@pytest.mark.parametrize("criterion", [pc.squared_error, pc.absolute_error])
def test_other_data_is_refused(criterion):
    recipe = pc.cart(max_depth=2, criterion=criterion)
    others = [DATA.subset(slice(100)), pc.regression(X, Y), pc.regression(X, Y + 1, weights=WEIGHTS)]
    for model in (pc.grow(DATA, recipe), pc.grow_forest(DATA, recipe, trees=2)):
        assert dense(model, DATA, NEW).sum(axis=1) == pytest.approx(1)
        for other in others:
            with pytest.raises(DataError, match="not the data"):
                neighbours(model, other, NEW)


@pytest.mark.parametrize("targets", [Y + 1e8, np.where(WEIGHTS.max() == WEIGHTS, 1e9, Y)])
def test_neither_an_offset_nor_an_outlier_hides_other_targets(targets):
    data = pc.regression(X, targets)
    tree = pc.grow(data, pc.cart(max_depth=30))
    assert dense(tree, data, NEW) @ targets == pytest.approx(pc.predict(tree, NEW), rel=1e-12)
    with pytest.raises(DataError, match="not the data"):
        neighbours(tree, pc.regression(X, targets + 1), NEW)


def test_a_leaf_with_no_rows_has_those_of_its_nearest_ancestor_with_some():
    tree = pc.grow(pc.regression({"x": [1, 2, 9]}, [10, 20, 90]))
    held_out = pc.regression({"x": [0, 1, 9]}, [5, 7, 80], weights=[1, 3, 1])
    honest = pc.refit(tree, held_out)
    assert dense(honest, held_out, {"x": [2, 9]}).tolist() == [[0.25, 0.75, 0], [0, 0, 1]]
    assert pc.predict_quantiles(honest, held_out, {"x": [2]}, [0, 1]).tolist() == [[5, 7]]
    with pytest.raises(DataError, match="not the data"):
        neighbours(
            honest, pc.regression({"x": [0, 1, 9, 2]}, [5, 7, 80, 6.5], weights=[1, 3, 1, 1]), {"x": [2]}
        )


@pytest.mark.parametrize("missing", ["learn", "surrogates", "fractional"])
def test_an_honest_forest_predicts_its_neighbours_mean(missing):
    train, held_out = pc.train_test_split(DATA)
    honest = pc.refit(pc.grow_forest(train, pc.cart(max_depth=5, missing=missing), trees=3), held_out)
    assert any(node.summary.rows == 0 for node in pc.preorder(honest.trees[0].root))
    assert dense(honest, held_out, NEW) @ held_out.targets == pytest.approx(pc.predict(honest, NEW))


@pytest.mark.skipif(not IS_RECENT, reason="this scikit-learn miscounts rows with gaps")
def test_an_imported_forest_on_samples_is_refused_until_it_is_refitted():
    ensemble = pytest.importorskip("sklearn.ensemble")
    from purecart.sklearn import from_sklearn

    data = pc.regression(X, Y)
    sampled, whole = (
        from_sklearn(ensemble.RandomForestRegressor(3, bootstrap=draws, random_state=0).fit(X, Y))
        for draws in (True, False)
    )
    with pytest.raises(DataError, match=r"as after an import.* refit it first"):
        pc.predict_quantiles(sampled, data, NEW, [0.5])
    for forest in (pc.refit(sampled, data), whole):
        assert dense(forest, data, NEW) @ Y == pytest.approx(pc.predict(forest, NEW))
        with pytest.raises(pc.ModelError, match="imported, refitted"):
            pc.predict_interval(forest, data, NEW)


TIMED = pc.survival(X, np.exp(Y), WEIGHTS > 0.5)
USES = [
    (DATA, partial(pc.grow_forest, trees=9), partial(pc.predict_interval, coverage=0.6)),
    (DATA, partial(pc.grow_forest, trees=3), partial(pc.predict_quantiles, quantiles=[0.3])),
    (DATA, pc.grow, partial(pc.predict_quantiles, quantiles=[0.3])),
    (TIMED, partial(pc.grow_forest, trees=3), partial(pc.predict_survival, times=[1.0])),
]


@pytest.mark.parametrize(("data", "grow", "predict"), USES)
def test_later_calls_send_only_their_own_rows_down_the_trees(data, grow, predict, monkeypatch):
    model, sent, send = grow(data), [], module.arrivals_of
    saved, first = pickle.dumps(model), predict(model, data, NEW)
    monkeypatch.setattr(module, "arrivals_of", lambda *given: sent.append(len(given[1])) or send(*given))
    assert np.array_equal(predict(model, data, NEW[:2]), first[:2]) and set(sent) == {2}
    assert pickle.dumps(model) == saved
    with pytest.raises(DataError, match="not the data"):
        predict(model, data.subset(slice(100)), NEW)


@pytest.mark.parametrize(("data", "grow", "predict"), USES)
def test_what_a_model_keeps_goes_with_it_at_once(data, grow, predict):
    data = pickle.loads(pickle.dumps(data))
    model, kept = grow(data), weakref.ref(data)
    predict(model, data, NEW)
    gc.collect()
    gc.disable()
    try:
        del model, data
        assert kept() is None
    finally:
        gc.enable()
