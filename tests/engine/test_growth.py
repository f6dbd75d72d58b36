"""The engine on tables large enough to take each path: networks, bins, orders, twins and threads."""

from concurrent.futures import CancelledError
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

import purecart as pc
from purecart.learn.training import Draw, prepare
from purecart.trees.growing import grow_trees


def mixed_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "smooth": rng.normal(size=rows),
        "gappy": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows).round(1)),
        "coarse": rng.integers(0, 12, rows),
        "flag": rng.random(rows) < 0.3,
        "few": rng.choice(np.array(["p", "q", "r", "s", None]), rows),
        "many": rng.choice([f"k{i}" for i in range(40)], rows),
    }
    return columns, columns["smooth"] + np.sin(columns["coarse"]) + columns["flag"] + rng.normal(
        size=rows
    ) / 2


def mixed_data(task, rows, weights=None):
    columns, signal = mixed_table(rows)
    rng = np.random.default_rng(1)
    weights = {"whole": rng.integers(1, 4, rows), "real": rng.random(rows) + 0.1, None: None}[weights]
    if task == "regression":
        return pc.regression(columns, np.exp(signal / 2).round(1), weights=weights)
    return pc.classification(columns, (signal * 2).astype(int) % task, weights=weights)


def assert_backends_agree(data, recipe):
    compiled = pc.grow(data, recipe, backend="compiled")
    assert compiled.n_leaves > 1
    assert compiled == pc.grow(data, recipe, backend="definition")


@pytest.mark.parametrize("weights", [None, "whole", "real"])
@pytest.mark.parametrize(
    ("task", "criterion"),
    [
        *((classes, criterion) for classes in (2, 10) for criterion in (pc.gini, pc.entropy)),
        (2, pc.misclassification),
        *(("regression", criterion) for criterion in (pc.squared_error, pc.poisson, pc.absolute_error)),
    ],
)
def test_each_criterion(task, criterion, weights):
    assert_backends_agree(mixed_data(task, 300, weights), pc.cart(criterion=criterion, min_split=12))


@pytest.mark.parametrize("task", [2, "regression"])
@pytest.mark.parametrize(
    "options",
    [
        {"min_leaf": 9, "quantiles": 5},
        {"max_leaves": 40, "missing": "surrogates"},
        {"max_leaves": 40, "categories": "one_vs_rest", "min_leaf_weight": 3},
        {"monotonic": {"smooth": 1, "gappy": -1}, "max_depth": 6},
        {"features": 1, "min_split": 30},
        {"thresholds": "random", "min_split": 30, "seed": 3},
        {"terms": 2, "features": 4, "min_split": 30},
    ],
    ids=str,
)
def test_each_option(task, options):
    assert_backends_agree(mixed_data(task, 700), pc.Recipe(**options))


def test_a_real_table(credit):
    data = pc.classification(credit, "Status")
    assert_backends_agree(data, pc.cart(min_split=20))


@pytest.mark.parametrize(("task", "missing"), [(3, "learn"), ("regression", "learn"), (2, "surrogates")])
def test_a_large_table_gives_one_tree_on_any_number_of_threads(task, missing):
    data, recipe = mixed_data(task, 100_000), pc.cart(missing=missing)
    tree = pc.grow(data, recipe, workers=1)
    assert tree == pc.grow(data, recipe, workers=3)
    assert pc.prune_to_depth(tree, max_depth=2) == pc.grow(
        data, pc.cart(missing=missing, max_depth=2), backend="definition"
    )
    if missing == "learn":
        assert (pc.predict(tree, data) == data.labels).all()


def test_a_gain_between_two_near_ties_is_not_passed_over():
    # The columns' gains rise by 0.6 of the tolerance each: the second is tied with the third, the first not.
    step = 0.6e-12
    columns = {"p": [0, 1, 0, 0, 0], "q": [0, 0, 1, 0, 0], "r": [0, 0, 0, 1, 0]}
    data = pc.classification(columns, list("abbba"), weights=[1, 1, 1 + 4 * step, 1 + 8 * step, 1])
    roots = [pc.grow(data, backend=backend).root.question.feature for backend in ("definition", "compiled")]
    assert roots == ["q", "q"]


def own_gini(counts):
    shares = counts / counts.sum()
    return 1 - (shares * shares).sum()


def own_variance(moments):
    weight, total, squares = moments
    return squares / weight - (total / weight) ** 2


def wrapped_entropy(counts):
    return pc.entropy(counts)


@pytest.mark.parametrize(
    ("task", "own", "ours"),
    [
        (3, own_gini, pc.gini),
        (10, wrapped_entropy, pc.entropy),
        ("regression", own_variance, pc.squared_error),
    ],
)
def test_a_users_copy_of_a_criterion_grows_the_same_tree(backend, task, own, ours):
    data = mixed_data(task, 200).subset(slice(120))
    assert pc.grow(data, pc.cart(criterion=own), backend=backend) == pc.grow(data, pc.cart(criterion=ours))


def test_a_criterion_that_depends_on_the_targets_level_gets_them_uncentred(backend):
    def gamma(moments):
        return np.log(moments[1] / moments[0])

    data = pc.regression({"x": range(4)}, [1, 10, 100, 200])
    assert pc.grow(data, pc.cart(criterion=gamma), backend=backend).root.question.value == 1.5


def test_a_criterion_is_compiled_again_when_a_variable_that_it_reads_changes():
    def tsallis(counts):
        return (1 - ((counts / counts.sum()) ** power).sum()) / (power - 1)

    data, trees = mixed_data(3, 100), set()
    for power in (0.2, 6.0):  # noqa: B007
        assert_backends_agree(data, pc.cart(criterion=tsallis, max_depth=3))
        trees.add(pc.grow(data, pc.cart(criterion=tsallis, max_depth=3), backend="compiled"))
    assert len(trees) == 2


def test_a_criterion_that_cannot_be_compiled_runs_anyway_and_says_so_once():
    def indirect(counts):
        return own_gini(counts)

    with pytest.warns(pc.SpeedWarning, match="indirect") as said:
        found = pc.cross_validate(pc.iris(), pc.cart(criterion=indirect), backend="compiled", workers=1)
    assert len(said) == 1 and found.best == pc.cross_validate(pc.iris()).best


def test_a_criterion_that_returns_nan_is_refused(backend):
    def careless_entropy(counts):
        shares = counts / counts.sum()
        return -(shares * np.log2(shares)).sum()

    with np.errstate(all="ignore"), pytest.raises(pc.OptionError, match="careless_entropy returned NaN"):
        pc.grow(pc.iris(), pc.cart(criterion=careless_entropy), backend=backend)


def test_a_criterion_is_not_blamed_for_moments_that_overflow(backend):
    def variance(moments):
        return pc.squared_error(moments)

    data = pc.regression({"x": [1, 2, 3]}, [0, 1e200, 3e200])
    with np.errstate(all="ignore"), pytest.raises(pc.OptionError, match="overflow, so divide the targets"):
        pc.grow(data, pc.cart(criterion=variance), backend=backend)


def test_a_criterions_own_error_reaches_the_caller(backend):
    def fussy(counts):
        if counts.min() == 0:
            raise ZeroDivisionError("an empty class")
        return 1.0

    with pytest.raises(ZeroDivisionError, match="an empty class"):
        pc.grow(pc.iris(), pc.cart(criterion=fussy), backend=backend)


@pytest.mark.parametrize("features", [None, 1])
@pytest.mark.parametrize(
    ("task", "criterion"), [*product((2, 5), (pc.gini, pc.entropy)), ("regression", None)]
)
@pytest.mark.parametrize("signal", [0, 1])
def test_ruling_out_bins_never_changes_a_tree(task, criterion, features, signal):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 5))
    x[:, 3], x[:, 4] = x[:, 3].round(3), np.exp(x[:, 0])  # some ties, and a column tied with another
    y = signal * np.sin(2 * x[:, 0]) * x[:, 3] + rng.standard_t(3, size=len(x)) / 3
    x[:, 1] = np.where(rng.random(len(x)) < 0.1 + 0.1 * signal * (y > 0), np.nan, x[:, 1].clip(0))
    weights = rng.integers(1, 4, len(x)) if features else np.exp(x[::-1, 2] * signal)
    if task == "regression":
        data = pc.regression(x, y + 1e9, weights=weights)
    else:
        data = pc.classification(x, y.argsort().argsort() * task // len(x), weights=weights)
    for min_leaf in (1, 40):
        assert_backends_agree(
            data,
            pc.cart(criterion=criterion, features=features, min_leaf=min_leaf, min_split=250, max_depth=12),
        )


@pytest.mark.parametrize("criterion", [pc.gini, pc.entropy, None])
@pytest.mark.parametrize("at_end", [False, True])
def test_a_best_cut_deep_inside_a_bin_is_found(criterion, at_end):
    # Three odd rows at one end of a column share their bin with seventy ordinary ones.
    x = np.random.default_rng(0).permuted(np.tile(np.arange(20_000.0), (4, 1)), axis=1).T
    y = (x[:, 3] > 19_996 if at_end else x[:, 3] < 3) | (x[:, 0] % 5000 == 2500)
    data = pc.classification(x, y) if criterion else pc.regression(x, y * 1.0)
    question = pc.grow(data, pc.cart(criterion=criterion, max_depth=1), backend="compiled").root.question
    assert (question.feature, question.value) == ("x3", 19_996.5 if at_end else 2.5)


@pytest.mark.parametrize("options", [{}, {"min_split": 60}, {"min_leaf": 30}, {"max_leaves": 20}], ids=str)
def test_rows_that_are_twins_still_count_one_by_one(options):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, (3000, 3)).astype(float)
    x[::7, 1] = np.nan
    data = pc.classification(x, rng.binomial(2, (1 + x[:, 0]) / 4), weights=rng.integers(1, 3, len(x)))
    assert_backends_agree(data, pc.cart(**options))
    forests = [
        pc.grow_forest(data, pc.cart(**options), trees=2, backend=b) for b in ("compiled", "definition")
    ]
    assert forests[0] == forests[1]


def test_a_sum_is_sorted_rightly_when_one_value_dwarfs_the_rest():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    y, x[0] = x.sum(axis=1) > 0, 1e12
    assert_backends_agree(pc.classification(x, y), pc.random_combinations(pc.cart(max_depth=3), size=2))


def test_with_surrogates_a_small_node_still_tries_its_later_columns():
    rng = np.random.default_rng(0)
    for _ in range(20):
        x = np.where(rng.random((60, 5)) < 0.3, np.nan, rng.normal(size=(60, 5)))
        assert_backends_agree(pc.regression(x, rng.normal(size=60) + 1e9), pc.cart(missing="surrogates"))


def test_growth_looks_for_a_stop_early_since_some_recipes_are_a_thousand_times_slower():
    rng = np.random.default_rng(0)
    data = pc.classification(rng.random((20_000, 8)), rng.integers(0, 2, 20_000))
    training, looks = prepare(data), []
    stop = SimpleNamespace(is_set=lambda: looks.append(None) or len(looks) > 2)  # more than before and after
    with pytest.raises(CancelledError):
        grow_trees(training, [Draw(training.weights, training.pool, training.key)], "compiled", 1, 1, stop)


def test_the_memory_of_a_large_table_gives_the_same_tree(monkeypatch):
    columns, values = mixed_table(3000)
    data = pc.classification(columns, values > 1)
    expected = pc.grow(data, backend="compiled")
    monkeypatch.setattr("purecart._engine.growth.setup.allocation.MAPPED_FROM", 0)
    monkeypatch.setattr("purecart._engine.growth.setup.allocation.FIRST_ROOM", 8)
    assert pc.grow(data, backend="compiled") == expected
