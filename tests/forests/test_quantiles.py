"""Quantiles of the neighbours' targets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.forests.neighbours import leaves_of

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 300, 3))
Y = X[:, 0] + RNG.normal(size=300)
DATA = pc.regression(X, Y)
STUMP = pc.cart(max_depth=1)


def test_a_quantile_is_the_least_target_with_that_share_at_or_below_it():
    data = pc.regression({"x": [0] * 4}, [40, 10, 20, 99], weights=[5, 1, 4, 0])
    found = pc.predict_quantiles(pc.grow(data), data, {"x": [0]}, [1, 0, 0.1, 0.11, 0.5, 0.51])
    assert found.tolist() == [[40, 10, 10, 20, 20, 40]]


def test_trees_count_by_their_weights_and_not_by_the_size_of_their_leaves():
    data = pc.regression({"x": [0, 1, 2, 3]}, [1, 2, 3, 100])
    forest = pc.Forest([pc.grow(data, pc.cart(max_depth=0)), pc.grow(data, STUMP)], weights=[4, 1])
    # The targets 1, 2 and 3 each have 4/5 × 1/4, and 100 has that and 1/5 more.
    found = pc.predict_quantiles(forest, data, {"x": [3]}, [0.2, 0.21, 0.6, 0.61])
    assert found.tolist() == [[1, 2, 3, 100]]


def test_fractional_rows_count_by_their_shares():
    data = pc.regression({"x": [0, 0, 0, 9, None]}, [1, 1, 1, 50, 20])
    tree = pc.grow(data, pc.cart(max_depth=1, missing="fractional"))
    # The right leaf has 50 and a quarter of the row with a gap. A new gap meets all the rows alike.
    found = pc.predict_quantiles(tree, data, {"x": [9, None]}, [0.2, 0.21, 0.6, 0.61, 0.8, 0.81])
    assert found.tolist() == [[20, 50, 50, 50, 50, 50], [1, 1, 1, 20, 20, 50]]


@settings(max_examples=25, deadline=None)
@given(
    seed=st.integers(0, 1000),
    depth=st.sampled_from([0, 1, 2, 6]),
    missing=st.sampled_from(["learn", "fractional"]),
    rows=st.sampled_from([pc.bootstrap(), pc.bootstrap(by_weight=True), pc.subsample(0.6)]),
    digits=st.sampled_from([0, 5]),
    quantiles=st.lists(st.integers(1, 99).map(lambda percent: percent / 100 + 1e-5), min_size=1, max_size=3),
)
def test_they_are_numpys_weighted_quantiles(seed, depth, missing, rows, digits, quantiles):
    rng = np.random.default_rng(seed)
    x, new = (np.where(rng.random(table.shape) < 0.1, np.nan, table) for table in (X, NEW[:20]))
    data = pc.regression(x, Y.round(digits), weights=rng.lognormal(size=300) * (rng.random(300) > 0.1))
    forest = pc.grow_forest(data, pc.cart(max_depth=depth, missing=missing), trees=3, rows=rows, seed=seed)
    forest = forest.with_vote("average", weights=rng.random(3))
    weights = np.vstack(
        [block.weights.dense() for block in leaves_of(forest, data, None, "auto", 1).neighbours(new)]
    )
    expected = [np.quantile(data.targets, quantiles, weights=own, method="inverted_cdf") for own in weights]
    assert np.array_equal(pc.predict_quantiles(forest, data, new, quantiles), expected)


@pytest.mark.parametrize("depth", [1, 5])
def test_asking_for_more_quantiles_or_reordering_the_data_changes_none(depth):
    tree, quantiles = pc.grow(DATA, pc.cart(max_depth=depth)), np.linspace(0, 1, 41)
    together = pc.predict_quantiles(tree, DATA, NEW, quantiles)
    shuffled = DATA.subset(np.random.default_rng(0).permutation(300))
    alone = [pc.predict_quantiles(tree, shuffled, NEW, [share]) for share in quantiles[::5]]
    assert np.array_equal(np.hstack(alone), together[:, ::5])
    assert (np.diff(together) >= 0).all()


@pytest.mark.parametrize("depth", [1, 6])
def test_the_backends_agree_and_nothing_gives_nothing(depth):
    forest = pc.grow_forest(DATA, pc.cart(max_depth=depth), trees=3)
    slow, fast = (
        pc.predict_quantiles(forest, DATA, NEW, [0.3], backend=backend)
        for backend in ("definition", "compiled")
    )
    assert np.array_equal(slow, fast)
    assert pc.predict_quantiles(forest, DATA, NEW[:0], [0.3]).shape == (0, 1)
    assert pc.predict_quantiles(forest, DATA, NEW, []).shape == (300, 0)


def test_quantile_forest_agrees_on_the_same_tree():
    peer = pytest.importorskip("quantile_forest")
    x, new, quantiles = X.astype(np.float32), NEW.astype(np.float32), [0.0, 0.103, 0.499, 0.871, 1.0]
    theirs = peer.RandomForestQuantileRegressor(1, bootstrap=False, max_depth=3, min_samples_leaf=10)
    theirs.set_params(max_samples_leaf=None).fit(x, Y)
    data = pc.regression(x, Y)
    ours = pc.predict_quantiles(pc.grow(data, pc.cart(max_depth=3, min_leaf=10)), data, new, quantiles)
    # It interpolates, between two targets of which ours is one.
    low, high = (theirs.predict(new, quantiles=quantiles, interpolation=way) for way in ("lower", "higher"))
    assert ((ours == low) | (ours == high)).all()


def test_quantile_forests_default_forest_is_no_better_by_pinball_loss():
    peer = pytest.importorskip("quantile_forest")
    quantiles, new_y = np.array([0.1, 0.5, 0.9]), NEW[:, 0] + np.random.default_rng(1).normal(size=300)
    theirs = peer.RandomForestQuantileRegressor(random_state=0).fit(X, Y).predict(NEW, quantiles=[*quantiles])
    ours = pc.predict_quantiles(pc.grow_forest(DATA, backend="compiled"), DATA, NEW, quantiles)
    errors = new_y[:, None] - np.array([ours, theirs])
    own, other = np.maximum(quantiles * errors, (quantiles - 1) * errors).mean(axis=(1, 2))
    assert own <= other


@pytest.mark.parametrize("quantiles", [0.5, "0.5", None, [5, 95], [-0.1], [np.nan], [[0.5]], np.array(0.5)])
def test_bad_quantiles_are_refused(quantiles):
    with pytest.raises(pc.OptionError, match="quantile"):
        pc.predict_quantiles(pc.grow(DATA, STUMP), DATA, NEW, quantiles)


def test_classes_and_other_data_are_refused():
    with pytest.raises(pc.ModelError, match="for regression"):
        pc.predict_quantiles(pc.grow(pc.iris()), pc.iris(), pc.iris(), [0.5])
    with pytest.raises(pc.DataError, match="not the data"):
        pc.predict_quantiles(pc.grow(DATA, STUMP), pc.regression(NEW, Y), NEW, [0.5])
    with pytest.raises(pc.OptionError, match="must be a Dataset"):
        pc.predict_quantiles(pc.grow(DATA, STUMP), X, NEW, [0.5])


def test_a_refitted_forest_takes_the_data_that_it_was_refitted_to():
    other = pc.regression(NEW, Y)
    forest = pc.refit(pc.grow_forest(DATA, STUMP, trees=2), other)
    assert np.isin(pc.predict_quantiles(forest, other, X, [0.5]), Y).all()
    with pytest.raises(pc.DataError, match="not the data"):
        pc.predict_quantiles(forest, DATA, X, [0.5])


@pytest.mark.parametrize(("size", "earlier"), [(1000, 200_000), (10_000, 0)])
def test_other_rows_and_leaves_take_no_digits_from_a_large_leaf(size, earlier):
    singles = 40_000
    data = pc.regression({"x": np.arange(singles + size).clip(max=singles)}, np.arange(-singles, size) + 1)
    table = {"x": np.r_[np.zeros(earlier), singles, 0]}
    found = pc.predict_quantiles(pc.grow(data), data, table, np.linspace(0, 1, 11))
    assert found[-2].tolist() == [1, *range(size // 10, size + 1, size // 10)]
