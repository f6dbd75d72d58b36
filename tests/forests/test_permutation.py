import numpy as np
import pytest
from sklearn import inspection
from sklearn.base import BaseEstimator, RegressorMixin

import purecart as pc
from tests.forests.examples import classes, values


def test_shuffling_the_only_feature_of_a_perfect_model_costs_twice_the_variance():
    x = np.arange(2000) % 10
    data = pc.regression({"x": x, "constant": x * 0}, x)
    for model in (pc.grow(data), pc.grow_forest(data, trees=5)):
        found = pc.permutation_importance(model, data)
        assert found.mean == {"x": pytest.approx(2 * x.var(), rel=0.05), "constant": 0}
        assert found.spread["x"] == pytest.approx(found.rises[:, 0].std(ddof=1)) and found.spread["x"] > 0


def test_out_of_bag_noise_earns_nothing_though_the_trees_use_it():
    data = classes(400)
    forest = pc.grow_forest(data, trees=40, backend="compiled")
    found = pc.permutation_importance(forest, data)
    assert found.out_of_bag and found.rises.shape == (40, 4)
    assert list(found.mean)[:2] == ["signal", "kind"] and abs(found.mean["noise"]) < 0.01
    assert pc.importance(forest)["noise"] > 0.02


def test_held_out_rises_match_scikit_learns_for_the_same_forest():
    x = np.random.default_rng(0).random((1500, 3))
    y, weights = 4 * x[:, 0] + 2 * x[:, 1] * x[:, 2], (x[:, 2] > 0.5) * 9 + 0.5
    forest = pc.grow_forest(pc.regression(x[:200], y[:200]), pc.cart(max_depth=4), trees=4)

    class Wrapped(RegressorMixin, BaseEstimator):
        def fit(self, x, y):
            return self

        def predict(self, x):
            return pc.predict(forest, x)

    theirs = inspection.permutation_importance(
        Wrapped(),
        x,
        y,
        scoring="neg_mean_squared_error",
        n_repeats=100,
        sample_weight=weights,
        random_state=0,
    )
    ours = pc.permutation_importance(forest, pc.regression(x, y, weights=weights), repeats=100)
    assert not ours.out_of_bag and ours.rises.shape == (100, 3)
    assert ours.rises.mean(axis=0) == pytest.approx(theirs.importances_mean, rel=0.1)


@pytest.mark.parametrize("data", [values(), values(seed=1)], ids=["out of bag", "held out"])
def test_the_result_depends_on_the_seed_but_not_on_workers_or_row_order(data):
    forest = pc.grow_forest(values(), pc.cart(max_depth=2), trees=4)
    found = pc.permutation_importance(forest, data, workers=1)
    assert found == pc.permutation_importance(forest, data.subset(slice(None, None, -1)), workers=3)
    assert found != pc.permutation_importance(forest, data, seed=1)


def test_bad_input_is_refused():
    tree, lone = pc.grow(values()), pc.regression({"x": [1]}, [1])
    with pytest.raises(pc.OptionError, match="repeats"):
        pc.permutation_importance(tree, values(), repeats=0)
    with pytest.raises(pc.DataError, match="regression"):
        pc.permutation_importance(tree, classes())
    with pytest.raises(pc.OptionError, match="model"):
        pc.permutation_importance(values(), tree)
    with pytest.raises(pc.ModelError, match="left out"):
        pc.permutation_importance(pc.grow_forest(lone, trees=2), lone)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [2.0**400, 2.0**1023])
def test_huge_targets_keep_their_ranking_and_scale_the_rises(scale):
    x = np.random.default_rng(0).normal(size=(60, 3))
    tables = [pc.regression(x, np.tanh(x[:, 2]) * factor) for factor in (1, scale)]
    small, huge = (pc.permutation_importance(pc.grow_forest(data, trees=4), data) for data in tables)
    for found, expected in ((huge.mean, small.mean), (huge.spread, small.spread)):
        assert list(found.items()) == [(name, rise * scale * scale) for name, rise in expected.items()]
