"""Ratings only save time: no bound, bin or rounding of theirs may change which cut wins."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import purecart as pc
from tests.engine.test_growth import assert_backends_agree


def first_question(data, backend="compiled", **options):
    return pc.grow(data, pc.cart(max_depth=1, **options), backend=backend).root.question


def awkward_problem(seed, classes, criterion):
    """A column with wide bins, and targets whose best cut is often beside a few odd rows at one end."""
    rng = np.random.default_rng(seed)
    x = np.arange(float(rng.integers(200, 900)))
    odd = rng.choice([1, 1, 2, 5, 17, 90])
    y = rng.normal(size=len(x)) * rng.choice([0.01, 1])
    y[:odd] += rng.choice([-4, 4])
    y[len(x) // 2] = y[0] * 1.01
    weights = [None, rng.integers(1, 4, len(x)), rng.random(len(x)) + 0.1][seed % 3]
    x = np.where(rng.random(len(x)) < rng.choice([0, 0.1]), np.nan, x * rng.choice([-1, 1]))
    if criterion is pc.poisson:  # only where rates are nearly equal is a floor close enough to catch a bound
        y = [np.exp(y), rng.poisson(np.exp(y - 0.5)), y + 1000, y + 1000][seed % 4]
    if not classes:
        return x, lambda columns: pc.regression(columns, y, weights=weights)
    labels = np.digitize(abs(y), [0.2, 0.5, 2.5][1 - classes :])
    return x, lambda columns: pc.classification(columns, labels, weights=weights)


@pytest.mark.parametrize(
    ("classes", "criterion"),
    [(0, None), (0, pc.poisson), (2, pc.gini), (4, pc.gini), (2, pc.entropy), (4, pc.entropy)],
)
def test_a_bins_bound_is_never_below_its_best_cut(classes, criterion):
    # A later column holds just the best cut. It would win if the bound fell short by more than a tie.
    for seed in range(120):
        x, data_of = awkward_problem(seed, classes, criterion)
        options = {"criterion": criterion, "min_leaf": 1 if seed % 5 else 4}
        best = first_question(data_of({"x": x}), "definition", **options)
        rival = np.where(np.isnan(x), best.missing, x > best.value)
        assert first_question(data_of({"x": x, "rival": rival}), **options) == best, seed


@pytest.mark.parametrize(
    ("rows", "heaviest"), [(40, 1_000_000), (300, 200_000), (5000, 10_000), (200_000, 1)]
)
def test_an_outlier_at_either_end_of_a_column_gains_the_same(rows, heaviest):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, y, weights = rng.normal(size=rows), rng.normal(size=rows), rng.integers(1, heaviest + 1, rows)
        y[x.argmax()], weights[x.argmax()] = 2 * weights.sum() ** 0.5, 1
        for sign in (1, -1):
            data = pc.regression({"first": sign * x, "second": -sign * x}, y, weights=weights)
            assert first_question(data).feature == "first"


@pytest.mark.parametrize("criterion", [pc.gini, pc.entropy])
def test_a_number_ties_with_a_category_in_a_large_node_that_is_nearly_pure(criterion):
    for seed in range(5):
        x = np.random.default_rng(seed).integers(0, 2, 30_000)
        y = np.zeros(len(x), int)
        y[x.nonzero()[0][:2]] = 1, 2
        words = np.where(x, "p", "q")
        for first, second in ((x, words), (words, x)):
            data = pc.classification({"first": first, "second": second}, y)
            assert first_question(data, criterion=criterion).feature == "first"


@pytest.mark.parametrize("declared", [254, 255, 256, 399, 400, 401, 1000, 5000])
def test_an_ordered_category_may_declare_values_that_no_row_has(declared):
    rng = np.random.default_rng(0)
    codes = rng.integers(declared // 10, declared, 400)
    columns = pd.DataFrame({"size": pd.Categorical(codes, range(declared), ordered=True), "noise": codes % 7})
    data = pc.regression(columns, np.sin(9 * codes / declared) + rng.normal(size=400) / 9)
    assert_backends_agree(data, pc.cart(max_depth=3))


@pytest.mark.parametrize("seed", range(4))
def test_pairs_score_subsets_of_categories_as_the_criterion_does(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 40, 150)
    words = np.array([*"abcdefgh", None])[(y + rng.integers(0, 3, len(y))) % (8 + seed % 2)]
    weights = 10.0 ** rng.integers(-6, 6, len(y)) if seed > 1 else None
    data = pc.classification({"word": words.tolist()}, y, weights=weights)
    assert_backends_agree(data, pc.cart(min_leaf=1 + 9 * (seed % 3)))


def test_two_rows_gain_nothing_from_the_rounding_of_their_rate(backend):
    # Their mean rounds to one of them, which doubles the deviance of (1/16)² / 1e15 that a cut removes.
    data, gain = pc.regression({"x": [0, 1]}, [1e15, 1e15 + 1 / 8]), (1 / 16) ** 2 / 1e15
    recipes = [pc.cart(criterion=pc.poisson, min_gain=gain * share) for share in (0.99, 1.01)]
    assert [pc.grow(data, recipe, backend=backend).n_leaves for recipe in recipes] == [2, 1]


@pytest.mark.parametrize("rows", [3, 6, 30, 300])
@pytest.mark.parametrize("level", [0, 1e9])
def test_bounds_on_deviance_keep_the_first_of_the_best_columns(rows, level):
    # The bounds are tightest, and so rounding matters most, where rates are nearly equal or one is 0.
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = level + rng.poisson(rng.choice([0.3, 3, 300]), rows)
        y[0] = y.max() + 1
        x = y + rng.normal(size=(4, rows)) * rng.choice([0.01, 1, 1000]) * y.std()
        weights = [None, rng.integers(1, 50, rows), 10 ** rng.uniform(-3, 3, rows)][seed % 3]
        data = pc.regression(np.vstack([x, -x]).T, y, weights=weights)
        assert_backends_agree(data, pc.cart(criterion=pc.poisson, max_depth=1))


@pytest.mark.parametrize("thresholds", ["midpoints", "random"])
@pytest.mark.parametrize("criterion", [pc.gini, pc.entropy, pc.squared_error, pc.poisson])
def test_a_flag_gains_the_same_as_a_number_its_mirror_and_a_category(criterion, thresholds):
    make = pc.classification if criterion in (pc.gini, pc.entropy) else pc.regression
    options = {"criterion": criterion, "thresholds": thresholds}
    for seed, (rows, spread, is_rare, gaps) in enumerate(product([8, 40, 400], [0, 1, 4], [0, 1], [0, 0.2])):
        rng = np.random.default_rng(seed)
        y, weights = rng.permutation(rows) % 3, 10 ** rng.uniform(-spread, spread, rows)
        flag = np.arange(rows) == weights.argmin() if is_rare else rng.permutation(rows) < rows / 2
        columns = pd.DataFrame({"flag": flag * 1.0, "mirror": 1.0 - flag, "word": np.where(flag, "p", "q")})
        if not is_rare:  # the best subset of three values need not be a cut along their codes
            columns["three"] = rng.choice([*"abc"], rows)
        columns.loc[rng.random(rows) < gaps] = None
        for step in (1, -1):
            data = make(columns.iloc[:, ::step], y, weights=weights)
            assert first_question(data, **options) == first_question(data, "definition", **options), seed


@pytest.mark.parametrize("thresholds", ["midpoints", "random"])
def test_no_bound_on_deviance_is_taken_for_a_gain(thresholds):
    # A full tree has many tiny nodes, where random thresholds skip the scan and a search may stop early.
    rng = np.random.default_rng(0)
    data = pc.regression(rng.normal(size=(300, 8)), np.exp(2 * rng.normal(size=300)))
    assert_backends_agree(data, pc.cart(criterion=pc.poisson, thresholds=thresholds))


def test_a_variance_does_not_bound_the_deviance_of_a_guarded_column():
    # A few values with no events gain about twice as much deviance as variance.
    code = np.arange(2000) % 20
    columns = {"most": (code < 2) & (np.arange(2000) > 400), "all": code}
    data = pc.regression(columns, np.where(code < 2, 0, 10), categorical=["all"])
    assert first_question(data, criterion=pc.poisson).feature == "all"


def test_a_tiny_node_does_not_stop_at_a_cut_that_is_almost_the_best_possible():
    data = pc.regression({"low": [0, 1, 1], "high": [0, 0, 1]}, [0, 100, 342])  # gains of 358 and 360
    assert first_question(data, criterion=pc.poisson).feature == "high"


def test_a_random_threshold_is_scanned_if_its_rating_loses_a_light_row():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        flag, y, weights = np.arange(50) == 0, rng.normal(size=50), rng.random(50) + 1
        y[0], weights[0] = 1e5, 1e-8
        for sign in (1, -1):
            data = pc.regression({"first": sign * flag, "second": -sign * flag}, y, weights=weights)
            assert first_question(data, thresholds="random").feature == "first"


@pytest.mark.parametrize("criterion", [pc.squared_error, pc.poisson, pc.absolute_error])
def test_targets_whose_means_lose_their_digits_are_divided_as_any_others(criterion, backend):
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(120, 3)), rng.poisson(0.5, 120), rng.random(120) + 0.1
    recipe = pc.cart(criterion=criterion, max_leaves=40)
    trees = [
        pc.grow(pc.regression(x, y * unit, weights=weights), recipe, backend=backend) for unit in (1, 5e-324)
    ]
    assert (pc.leaf_of(trees[0], x) == pc.leaf_of(trees[1], x)).all()
