"""Ratings only save time: no bound, bin or rounding of theirs may change which cut wins."""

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
    if criterion is pc.poisson:
        y = np.exp(y) if seed % 2 else rng.poisson(np.exp(y - 0.5))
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
