"""The laws of trees with several targets, and scikit-learn's partitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.tree import DecisionTreeRegressor

import purecart as pc
from tests.sklearn.versions import IS_RECENT
from tests.targets.tables import mixed, read, take

SEEDS, ROWS, TARGETS = st.integers(0, 2**30), st.integers(1, 40), st.sampled_from([2, 3, 5, 9])
CRITERIA = st.sampled_from([pc.squared_error, pc.poisson, pc.absolute_error])
OPTIONS = [
    {},
    {"min_leaf": 3},
    {"min_leaf_weight": 2.5},
    {"min_gain": 0.01},
    {"max_leaves": 6},
    {"quantiles": 4},
    {"features": 2, "seed": 1},
    {"thresholds": "random"},
    {"categories": "subsets"},
    {"categories": "one_vs_rest"},
    {"missing": "surrogates"},
]
FEW = settings(max_examples=settings().max_examples // 5)


def questions(tree):
    return [node.question for node in pc.flatten(tree.root)]


def shallow(data, criterion):
    return pc.grow(data, pc.cart(criterion=criterion, max_depth=3, shrink=0), backend="definition")


def test_impurity_is_the_mean_over_the_targets():
    table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "u": [0, 0, 2, 2], "v": [0, 6, 0, 6]}
    tree = pc.grow(pc.regression(table, ["u", "v"]), pc.cart(max_depth=1))
    assert tree.root.summary == pc.VectorSummary(4, 4.0, (1.0, 3.0), (1.0, 3.0))
    assert (tree.root.question.feature, pc.impurity(tree.root.summary, tree.schema)) == ("b", (1 + 9) / 2)
    assert pc.training_risk(tree) == (1 + 0) / 2
    assert pc.predict(tree, {"a": [0, 0], "b": [0, 1]}).tolist() == [[1, 0], [1, 6]]


@pytest.mark.parametrize("options", [*OPTIONS, "sums"], ids=str)
@settings(max_examples=settings().max_examples // 10)
@given(SEEDS, ROWS, TARGETS, CRITERIA, st.sampled_from([0, 1, 9]))
def test_both_backends_grow_equal_trees(options, seed, rows, targets, criterion, decades):
    table, values = mixed(seed, 41 - rows, targets)
    data = read(table, values, 10 ** np.random.default_rng(seed).uniform(0, decades, len(values)))
    recipe = pc.cart(criterion=criterion, **({} if options == "sums" else options))
    recipe = pc.random_combinations(recipe, size=2, candidates=3) if options == "sums" else recipe
    assert pc.grow(data, recipe, backend="compiled") == pc.grow(data, recipe, backend="definition")


@pytest.mark.parametrize("criterion", [pc.squared_error, pc.poisson])
@pytest.mark.parametrize("seed", [1, 2])
def test_both_backends_agree_on_large_nodes_and_guarded_columns(seed, criterion):
    data, recipe = read(*mixed(seed, 1500, 6)), pc.cart(criterion=criterion, max_depth=4)
    tree = pc.grow(data, recipe, backend="compiled")
    assert tree == pc.grow(data, recipe, backend="definition")
    assert "place" in pc.to_text(tree)


@FEW
@given(SEEDS, CRITERIA, st.sampled_from(["guarded", "subsets"]))
def test_both_backends_find_the_same_subset_of_many_values(seed, criterion, categories):
    table, values = mixed(seed, 150, 5)
    places = [None if place == "p0" else place for place in table["place"]]
    data = pc.regression({"place": places, "gaps": table["gaps"]}, values, categorical=["place"])
    recipe = pc.cart(criterion=criterion, categories=categories, max_depth=1)
    assert pc.grow(data, recipe, backend="compiled") == pc.grow(data, recipe, backend="definition")


def test_threads_and_lists_that_fill_up_change_nothing(monkeypatch):
    data = read(*mixed(0, 45_000, 2))
    alone = pc.grow(data, pc.cart(min_leaf=20), backend="compiled", workers=1)
    monkeypatch.setattr("purecart._engine.growth.setup.allocation.FIRST_ROOM", 8)
    assert pc.grow(data, pc.cart(min_leaf=20), backend="compiled", workers=2) == alone


@pytest.mark.parametrize("targets", [2, 3, 40])
@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_both_backends_predict_the_same_bits(targets, missing):
    table, values = mixed(0, 30, targets)
    forest = pc.grow_forest(read(table, values), pc.cart(max_depth=2, missing=missing), trees=3)
    for model in (forest, forest.trees[0]):
        said = pc.predict(model, table, backend="compiled")
        assert said.shape == values.shape
        assert (said == pc.predict(model, table, backend="definition")).all()
        assert (said[:, -1] == pc.predict(pc.one_target(model, f"y{targets - 1}"), table)).all()


@FEW
@given(SEEDS, ROWS, TARGETS, CRITERIA)
def test_any_order_of_rows_gives_an_equal_model(seed, rows, targets, criterion):
    (table, values), random = mixed(seed, rows, targets), np.random.default_rng(seed)
    order, weights = random.permutation(rows), random.random(rows) + 0.1
    data, other = read(table, values, weights), read(take(table, order), values[order], weights[order])
    assert shallow(data, criterion) == shallow(other, criterion)
    assert pc.grow_forest(data, trees=2, backend="compiled") == pc.grow_forest(other, trees=2)


@FEW
@given(SEEDS, ROWS, TARGETS, CRITERIA)
def test_a_weight_of_k_is_k_copies(seed, rows, targets, criterion):
    table, values = mixed(seed, rows, targets)
    del table["place"]  # to the guard, copies are more evidence than one heavy row
    weights = np.append(1, np.random.default_rng(seed).integers(0, 4, rows - 1))
    copies = np.repeat(np.arange(rows), weights)
    weighed = shallow(pc.regression(table, values, weights=weights, categorical=["kind"]), criterion)
    copied = shallow(pc.regression(take(table, copies), values[copies], categorical=["kind"]), criterion)
    assert questions(weighed) == questions(copied)
    assert pc.predict(weighed, table) == approx(pc.predict(copied, table))


@FEW
@given(SEEDS, ROWS, TARGETS, st.sampled_from([1e-200, 1e-3, 7, 1e200]))
def test_one_scale_for_all_targets_and_a_shift_for_each_keep_the_questions(seed, rows, targets, scale):
    table, values = mixed(seed, rows, targets)
    values = (values * 64).round()
    moved = read(table, (values + 100 * np.arange(targets)) * scale)
    assert questions(pc.grow(moved, backend="compiled")) == questions(pc.grow(read(table, values)))


@FEW
@given(SEEDS, ROWS, CRITERIA, st.sampled_from([0, 1, 1e300]))
def test_a_target_twice_or_beside_a_constant_gives_the_plain_tree(seed, rows, criterion, constant):
    table, values = mixed(seed, rows, 1)
    plain = shallow(read(table, values[:, 0]), criterion)
    assert shallow(read(table, values), criterion) == plain
    assert (
        pc.one_target(shallow(read(table, np.c_[np.full(rows, constant), values]), criterion), "y1") == plain
    )
    del table["kind"], table["place"]  # tied subsets are tried in another order
    plain, twice = (shallow(pc.regression(table, y), criterion) for y in (values, np.c_[values, values]))
    assert pc.one_target(twice, "y1") == plain


@FEW
@given(SEEDS, st.integers(10, 40), TARGETS, CRITERIA)
def test_permuting_the_targets_permutes_the_predictions(seed, rows, targets, criterion):
    table, values = mixed(3 * seed, rows, targets)
    order = np.random.default_rng(seed).permutation(targets)
    tree, other = (shallow(read(table, y), criterion) for y in (values, values[:, order]))
    assert pc.predict(other, table) == approx(pc.predict(tree, table)[:, order])


@FEW
@given(SEEDS, ROWS, TARGETS, CRITERIA)
def test_each_target_has_the_summaries_that_it_would_have_alone(seed, rows, targets, criterion):
    table, values = mixed(seed, rows, targets)
    tree = shallow(read(table, values), criterion)
    alone = [pc.one_target(tree, name) for name in tree.schema.targets]
    refitted = [pc.refit(own, read(table, y)) for own, y in zip(alone, values.T, strict=True)]
    for own, again in zip(alone, refitted, strict=True):
        figures = [[(n.summary.value, n.summary.spread) for n in pc.preorder(t.root)] for t in (own, again)]
        assert np.array(figures[0]) == approx(np.array(figures[1]))
    assert pc.training_risk(tree) == approx(np.mean([pc.training_risk(own) for own in alone]))


@given(SEEDS, st.sampled_from([2, 100, 10**6]), st.integers(2, 90))
def test_keys_sort_as_the_rows_of_targets_do(seed, values, targets):
    random = np.random.default_rng(seed)
    y = random.integers(-1, values, (150, targets))[random.integers(0, 150, 200)]
    y[:, : targets // 2] = y[0, : targets // 2] * (random.random((200, targets // 2)) < 0.99)
    keys = pc.regression(np.zeros((200, 1)), y).target_keys
    assert keys.tolist() == np.unique(y, axis=0, return_inverse=True)[1].ravel().tolist()


@FEW
@given(SEEDS, ROWS, TARGETS)
def test_a_full_tree_fits_its_rows(seed, rows, targets):
    table, values = mixed(seed, rows, targets)
    assert (pc.predict(pc.grow(read(table, values), backend="compiled"), table) == values).all()


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "rows", "targets"),
    [
        (pc.squared_error, 3000, 2),
        (pc.squared_error, 1000, 50),
        (pc.poisson, 1000, 5),
        (pc.absolute_error, 60, 3),
    ],
)
def test_partitions_are_scikit_learns(criterion, rows, targets, is_weighted):
    if criterion is pc.absolute_error and is_weighted and not IS_RECENT:
        pytest.skip("this scikit-learn misses the best split by weighted absolute error")
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, 5)).astype(np.float32)
    y = np.exp((x @ random.normal(size=(5, targets)) + random.normal(size=(rows, targets))) / 3)
    weights = random.random(rows) + 0.5 if is_weighted else None
    theirs = DecisionTreeRegressor(criterion=criterion.__name__, min_samples_leaf=5, random_state=0)
    theirs.fit(x, y, weights)
    recipe = pc.cart(criterion=criterion, min_leaf=5, shrink=0)
    tree = pc.grow(pc.regression(x, y, weights=weights), recipe, backend="compiled")
    assert (
        len({*zip(pc.leaf_of(tree, x), theirs.apply(x), strict=True)})
        == tree.n_leaves
        == theirs.get_n_leaves()
    )
    assert pc.predict(tree, x) == approx(theirs.predict(x))
