"""Intervals that are calibrated out of bag."""

import numpy as np
import pytest

import purecart as pc

RNG = np.random.default_rng(0)
X, NEW = RNG.random(size=(2, 3000, 3))
Y, NEW_Y = (4 * x[:, 0] + (0.2 + x[:, 1]) * RNG.normal(size=3000) for x in (X, NEW))
SMALL = pc.regression(X[:200], Y[:200])


def grown(data, recipe=None, trees=40, **options):
    return pc.grow_forest(data, recipe, trees=trees, backend="compiled", **options)


def holds(ends, targets):
    return (ends[:, 0] <= targets) & (targets <= ends[:, 1])


@pytest.mark.parametrize("recipe", [None, pc.cart(max_depth=2), pc.cart(min_leaf=20)])
def test_new_rows_are_covered_as_stated_by_nested_intervals(recipe):
    forest = grown(data := pc.regression(X, Y), recipe)
    narrow, wide = (pc.predict_interval(forest, data, NEW, coverage=share) for share in (0.5, 0.9))
    assert holds(narrow, NEW_Y).mean() == pytest.approx(0.5, abs=0.04)
    assert holds(wide, NEW_Y).mean() == pytest.approx(0.9, abs=0.025)
    assert holds(wide, narrow[:, 0]).all() and holds(wide, narrow[:, 1]).all()


def test_few_trees_cover_only_a_little_more():
    """Out of bag a row has a third of the voters, whose targets alone would understate its spread."""
    forest = grown(data := pc.regression(X, Y), trees=5)
    assert 0.89 < holds(pc.predict_interval(forest, data, NEW), NEW_Y).mean() < 0.94


def test_noisy_rows_get_wider_intervals():
    widths = np.diff(pc.predict_interval(grown(data := pc.regression(X, Y)), data, NEW))
    assert widths[NEW[:, 1] > 0.8].mean() > 1.4 * widths[NEW[:, 1] < 0.2].mean()


def test_coverage_is_a_share_of_the_weight():
    # The heavy rows are the noisy ones, and no feature tells them apart.
    is_heavy, rng = np.arange(3000) % 2, np.random.default_rng(1)
    y, new_y = rng.normal(size=(2, 3000)) * (1 + 4 * is_heavy)
    data = pc.regression(X, y, weights=1 + 9 * is_heavy)
    covered = holds(pc.predict_interval(grown(data), data, NEW), new_y)
    assert np.average(covered, weights=data.weights) == pytest.approx(0.9, abs=0.025)
    assert covered.mean() > 0.93


@pytest.mark.parametrize("wild", [9999, -1e100])
@pytest.mark.parametrize("share", [1, 0.03])
def test_a_few_wild_targets_change_neither_coverage_nor_width(wild, share):
    y, new_y = (np.where(np.arange(3000) % 100 < 100 * share, own, 0) for own in (Y, NEW_Y))
    data = pc.regression(X[:1000], np.where(np.arange(1000) % 250 == 0, wild, y[:1000]))
    ends = pc.predict_interval(grown(data, trees=100), data, NEW)
    assert holds(ends, new_y).mean() > 0.88
    assert np.diff(ends).mean() < 4


def test_small_tables_are_covered_too():
    """Ends that are drawn in to the training targets would lose 2 rows in 40, if calibration ignored that."""
    shares = []
    for rows in np.arange(1200).reshape(-1, 40):
        data = pc.regression(X[rows], Y[rows])
        shares.append(holds(pc.predict_interval(grown(data, trees=20), data, NEW[:300]), NEW_Y[:300]).mean())
    assert 0.89 < np.mean(shares) < 0.94


@pytest.mark.parametrize("targets", [(3, 3), (0, 0), (0.1, 0.7), (-1e150, 1e150)])
def test_a_target_without_noise_gets_points(targets):
    data = pc.regression({"x": [0, 1] * 30}, [*targets] * 30)
    ends = pc.predict_interval(grown(data, trees=10), data, {"x": [0, 1]})
    assert ends.tolist() == [[target] * 2 for target in targets]


def test_backend_order_and_rows_without_weight_change_nothing():
    forest = grown(SMALL, pc.cart(max_depth=4), trees=10)
    expected = pc.predict_interval(forest, SMALL, NEW, backend="compiled")
    order = np.random.default_rng(0).permutation(250)
    padded = pc.regression(X[order], np.where(order < 200, Y[order], 1e100), weights=1.0 * (order < 200))
    assert np.array_equal(pc.predict_interval(forest, padded, NEW, backend="definition"), expected)
    assert np.isin(expected, Y[:200]).all()
    assert pc.predict_interval(forest, SMALL, NEW[:0]).shape == (0, 2)


def test_intervals_move_with_the_targets_unit():
    moved = pc.regression(X[:200], Y[:200] * 2.0**-400)
    plain, scaled = (pc.predict_interval(grown(data, trees=10), data, NEW) for data in (SMALL, moved))
    assert np.array_equal(plain * 2.0**-400, scaled)


@pytest.mark.parametrize("coverage", [0, 1, 90, -0.1, np.nan, "0.9", None])
def test_a_bad_coverage_is_refused(coverage):
    with pytest.raises(pc.OptionError, match="coverage"):
        pc.predict_interval(grown(SMALL, trees=2), SMALL, NEW, coverage=coverage)


def test_what_cannot_be_calibrated_is_refused():
    forest, one = grown(SMALL, trees=10), SMALL.subset([0])
    for error, words, model, data, coverage in [
        (pc.DataError, "too few", forest, SMALL, 0.99),
        (pc.DataError, "too few", grown(one, trees=2), one, 0.5),
        (pc.DataError, "not the data", forest, SMALL.subset(slice(100)), 0.9),
        (pc.OptionError, "must be a Forest", forest.trees[0], SMALL, 0.9),
        (pc.ModelError, "does not know", pc.Forest(forest.trees), SMALL, 0.9),
        (pc.ModelError, "every tree saw", grown(SMALL, trees=2, rows=pc.subsample(1)), SMALL, 0.9),
        (pc.ModelError, "for regression", grown(pc.iris(), trees=2), pc.iris(), 0.9),
    ]:
        with pytest.raises(error, match=words):
            pc.predict_interval(model, data, data, coverage=coverage)
