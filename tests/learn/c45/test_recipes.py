import datetime as dt
import math

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import purecart as pc
from purecart.backends.choice import compiles_scan
from purecart.learn import score, start
from purecart.testing import check_tree
from purecart.testing.strategies import datasets, tables
from purecart.trees.growing import grow_tree

CLASSES = tables(task="classification", max_rows=40)
PLAIN = tables(task="classification", max_rows=40, extreme=False)
RECIPES = st.sampled_from(
    [
        pc.id3(),
        pc.c45(),
        pc.c45(min_leaf=0, collapse=False),
        pc.c45(min_leaf=1, max_depth=2),
        pc.id3(min_leaf=2, max_leaves=4),
        pc.id3(min_gain=0.05, select=pc.highest_gain_ratio),
        evolve(pc.id3(), min_leaf_weight=1.5, min_split=5, min_cases=2.5),
    ]
)


def branches(tree):
    return [node for node in pc.preorder(tree.root) if isinstance(node, pc.Branch)]


def questions(tree):
    return [branch.question for branch in branches(tree)]


def scanned(data, recipe):
    assert compiles_scan("compiled", start(data, recipe).training, len(data))
    return pc.grow(data, recipe, backend="compiled")


@given(datasets(CLASSES), RECIPES)
def test_the_compiled_scan_grows_an_equal_tree(data, recipe):
    assert scanned(data, recipe) == pc.grow(data, recipe, backend="definition")


@pytest.mark.parametrize("recipe", [pc.c45(), pc.id3(max_depth=4)])
def test_the_compiled_scan_grows_an_equal_tree_on_real_gaps(credit, recipe):
    data = pc.classification(credit[:1500], "Status")
    assert scanned(data, recipe) == pc.grow(data, recipe, backend="definition")


def test_the_compiled_scan_sorts_many_levels_and_shares_gaps_among_many_children():
    random = np.random.default_rng(0)
    x, kind = random.normal(size=9000), random.integers(0, 30, 9000)
    table = {"x": x, "kind": np.where(random.random(9000) < 0.1, np.nan, kind)}
    data = pc.classification(table, (x > 0) + kind % 3, categorical=["kind"], weights=random.random(9000))
    tree = scanned(data, pc.id3(max_depth=2))
    assert tree == pc.grow(data, pc.id3(max_depth=2), backend="definition")
    assert max(len(branch.children) for branch in branches(tree)) == 30


@pytest.mark.parametrize("children", [7, 9, 300])
def test_the_shares_of_a_gap_round_alike_among_any_number_of_children(children):
    kinds = [*range(children), *range(children), None, None]
    for weights in np.random.default_rng(0).lognormal(size=(3, len(kinds))):
        labels = [*np.arange(2 * children) % children % 2, 0, 1]
        data = pc.classification({"kind": kinds}, labels, categorical=["kind"], weights=weights)
        tree = scanned(data, pc.id3())
        assert tree == pc.grow(data, pc.id3(), backend="definition") and tree.n_leaves == children


def test_the_engine_pauses_in_a_large_tree_to_report_how_far_it_has_come():
    from purecart._engine.c45.growing import grow

    x, shares = np.random.default_rng(0).integers(0, 4, (40_000, 40)), []
    data = pc.classification(x, x.sum(axis=1) % 2, categorical=[f"x{i}" for i in range(40)])
    tree = grow(start(data, pc.id3()), lambda done, total: shares.append(done / total))
    assert len(shares) > 1 and shares == sorted(shares) and 0 < shares[0] < shares[-1] <= 1
    assert np.array_equal(pc.predict(tree, data, backend="compiled"), data.labels)


@given(CLASSES, RECIPES, st.data())
def test_any_order_of_rows_gives_an_equal_tree(table, recipe, data):
    order = data.draw(st.permutations(range(len(table.data))))
    assert pc.grow(table.take(order).data, recipe) == pc.grow(table.data, recipe)


def test_sums_of_fractional_rows_do_not_depend_on_the_order_of_rows(credit, backend):
    first, second = (pc.classification(rows, "Status") for rows in (credit[:600], credit[:600][::-1]))
    trees = [pc.grow(data, pc.c45(), backend=backend) for data in (first, second)]
    assert trees[0] == trees[1]
    assert pc.prune_pessimistic(trees[0], first) == pc.prune_pessimistic(trees[1], second)


@pytest.mark.parametrize(("recipe", "gaps"), [(pc.id3(), False), (pc.c45(), True)], ids=["id3", "c45"])
@given(st.data())
def test_weight_k_is_k_copies(recipe, gaps, data):
    table = data.draw(tables(task="classification", weights=False, gaps=gaps, max_rows=20))
    size = len(table.data)
    copies = data.draw(st.lists(st.integers(1, 4), min_size=size, max_size=size))
    weighted = evolve(table.data, weights=np.array(copies, float))
    copied = table.data.subset(np.repeat(np.arange(size), copies))
    assert questions(pc.grow(weighted, recipe)) == questions(pc.grow(copied, recipe))


@given(datasets(CLASSES), RECIPES)
def test_fractional_weights_add_up(data, recipe):
    tree = pc.grow(data, recipe)
    for branch in branches(tree):
        below = np.sum([child.summary.counts for child in branch.children], axis=0)
        np.testing.assert_allclose(below, branch.summary.counts, rtol=1e-12)
    np.testing.assert_allclose(pc.predict_proba(tree, data).sum(axis=1), 1)


@given(datasets(CLASSES), RECIPES)
def test_gain_is_between_zero_and_the_entropy_and_its_ratio_at_most_one(data, recipe):
    for candidate in score(start(data, recipe)):
        assert -1e-12 * candidate.impurity <= candidate.gain <= candidate.impurity * (1 + 1e-12)
        assert 0 <= candidate.gain_ratio <= 1 + 1e-9


@given(datasets(CLASSES), RECIPES)
def test_a_path_asks_about_a_category_at_most_once(data, recipe):
    def asked(node, below):
        features = frozenset().union(*below)
        if isinstance(node, pc.Branch) and isinstance(node.question, pc.Partition):
            assert node.question.feature not in features
            assert all(len(group) == 1 for group in node.question.groups)
            return features | {node.question.feature}
        return features

    pc.fold(asked, pc.grow(data, recipe).root)


@given(datasets(tables(task="classification", gaps=False, weights=False)))
def test_id3_fits_the_training_rows_as_well_as_any_tree(data):
    assert pc.predict(pc.grow(data, pc.id3()), data).tolist() == pc.predict(pc.grow(data), data).tolist()


@given(datasets(PLAIN), st.sampled_from([1, 2, 3.5]))
def test_c45_keeps_its_rules(data, least):
    tree = pc.grow(data, pc.c45(min_leaf=least))
    assert pc.collapse(pc.grow(data, pc.c45(min_leaf=least, collapse=False))) == tree
    for branch in branches(tree):
        assert sum(child.summary.weight >= least - 1e-9 for child in branch.children) >= 2
        if isinstance(branch.question, pc.Threshold):
            assert branch.question.value in data.weighted().column(branch.question.feature)


def test_a_missing_value_is_shared_in_growth_and_in_prediction(backend):
    data = pc.classification({"sky": ["sun", "sun", "sun", "rain", None]}, ["out", "out", "out", "in", "in"])
    tree = pc.grow(data, pc.id3(), backend=backend)
    assert [child.summary.counts for child in tree.root.children] == [(1.25, 0), (0.75, 3)]
    shares = pc.predict_proba(tree, {"sky": [None, "sun", "fog"]}, backend=backend)
    np.testing.assert_allclose(shares, [[0.4, 0.6], [0.2, 0.8], [0.2, 0.8]])


def test_a_threshold_pays_for_the_choice_among_thresholds():
    (candidate,) = score(start(pc.classification({"x": range(8)}, [0] * 4 + [1] * 4), pc.c45()))
    assert candidate.gain == pytest.approx(1 - math.log2(5) / 8)  # five thresholds leave two cases a side
    assert score(start(pc.classification({"x": range(8)}, [0, 1, 0, 0, 1, 1, 0, 1]), pc.c45())) == ()


@pytest.mark.parametrize(("first", "step", "choices"), [(0, 1e-30, 5), (1, 1e-4, 5), (1, 1e-7, 1)])
def test_values_within_c45s_resolution_are_split_but_priced_as_one(first, step, choices):
    data = pc.classification({"x": first + step * np.arange(8)}, [0] * 4 + [1] * 4)
    assert score(start(data, pc.c45()))[0].gain == pytest.approx(1 - math.log2(choices) / 8)
    assert scanned(data, pc.c45()).root.question.value == first + step * 3


@pytest.mark.parametrize(
    ("low", "others", "high", "expected"),
    [
        (0.1, [0.4, 0.5], 0.7, 0.4),
        (1, [2, 3, 8], 9, 3),
        (-math.inf, [0], 5, -math.inf),
        (1, [2], math.inf, 1),
        (1.0, [0], math.nextafter(1, 2), 1.0),
        (
            dt.date(2024, 1, 1),
            [dt.date(2024, 1, 3), dt.date(2024, 1, 8)],
            dt.date(2024, 1, 9),
            dt.date(2024, 1, 3),
        ),
    ],
)
def test_a_threshold_is_the_greatest_training_value_up_to_the_midpoint(low, others, high, expected, backend):
    table = {"kind": ["a"] * 4 + ["b"] * 8 * len(others), "x": [low, low, high, high, *others * 8]}
    tree = pc.grow(pc.classification(table, [0, 0, 1, 1] + [2] * 8 * len(others)), pc.c45(), backend=backend)
    assert questions(tree)[1] == pc.Threshold("x", expected, None)


def test_a_threshold_never_comes_from_a_row_that_is_left_out(backend):
    data, rows = pc.classification({"x": [1, 1, 4, 9, 9]}, [0, 0, 0, 1, 1]), np.array([0, 1, 3, 4])
    training = evolve(start(data, pc.c45()).training, rows=rows, weights=np.ones(4))
    assert grow_tree(training, backend).root.question.value == 1


@given(datasets(PLAIN), st.sampled_from([pc.id3(), pc.c45(), pc.cart(select=pc.highest_gain_ratio)]))
def test_the_checker_finds_no_fault(data, recipe):
    assert not check_tree(pc.grow(data, recipe, backend="compiled"), data, recipe).faults


def test_id3_learns_xor_and_c45_sees_no_gain_in_it():
    data = pc.classification({"a": [*"xxyy"] * 4, "b": [*"xyxy"] * 4}, [0, 1, 1, 0] * 4)
    assert [pc.grow(data, r).n_leaves for r in (pc.id3(), pc.c45(), pc.id3(min_gain=1e-9))] == [4, 1, 1]
    assert pc.grow(data, pc.cart(select=pc.highest_gain_ratio)).n_leaves == 4


def test_gain_ratio_prefers_a_lopsided_binary_question_only_if_its_gain_is_average():
    labels = [0] * 10 + [1] * 10
    even, lopsided = [0] * 8 + [1] * 2 + [0] * 2 + [1] * 8, [0] * 4 + [1] * 16
    noise = [0, 1] * 10  # gains: 0.278, 0.236 and 0; ratios: 0.278, 0.328 and 0

    def root(select, **columns):
        recipe = pc.cart(criterion=pc.entropy, select=select)
        return pc.grow(pc.classification(columns, labels), recipe).root.question.feature

    assert root(pc.highest_gain, even=even, lopsided=lopsided, noise=noise) == "even"
    assert root(pc.highest_gain_ratio, even=even, lopsided=lopsided, noise=noise) == "lopsided"
    assert root(pc.highest_gain_ratio, even=even, lopsided=lopsided) == "even"


@given(datasets(tables(task="regression", extreme=False)))
def test_gain_ratio_in_regression_ignores_the_targets_scale_and_offset(data):
    recipe, moved = pc.cart(select=pc.highest_gain_ratio), evolve(data, targets=data.targets * 8 + 4096)
    assert questions(pc.grow(data, recipe)) == questions(pc.grow(moved, recipe))


def test_multiway_questions_serve_regression_too(backend):
    data = pc.regression({"size": [*"ssmmll"]}, [1, 1, 2, 2, 6, 8])
    tree = pc.grow(data, pc.id3(criterion=pc.squared_error), backend=backend)
    assert pc.predict(tree, {"size": [*"sml", None]}).tolist() == pytest.approx([1, 2, 7, 10 / 3])


def test_a_selector_may_return_an_altered_candidate():
    def second_best(candidates):
        top = pc.highest_gain(candidates)
        return pc.highest_gain([evolve(c, gain=0.0 if c is top else c.gain) for c in candidates])

    recipe = pc.id3(select=second_best, max_depth=2)
    tree = scanned(pc.iris(), recipe)
    assert tree == pc.grow(pc.iris(), recipe, backend="definition")
    assert tree.root.question.feature == "petal_width"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pc.c45(min_leaf=-1), "min_leaf"),
        (lambda: pc.c45(collapse="yes"), "collapse"),
        (lambda: pc.cart(select=pc.gain_ratio), "highest_gain_ratio"),
        (lambda: pc.cart(categories="multiway"), "missing='fractional'"),
        (lambda: pc.cart(thresholds="c45", missing="fractional"), "criterion=entropy"),
        (lambda: pc.id3(criterion=pc.absolute_error), "absolute_error"),
        (lambda: evolve(pc.c45(), costs="balanced"), "collapse"),
        (lambda: pc.grow(pc.regression({"x": [1, 2]}, [1, 2]), pc.c45()), "not for regression"),
        (lambda: pc.grow(pc.regression({"x": [1, 2]}, [1, 2]), pc.Recipe(collapse=True)), "classification"),
    ],
)
def test_bad_options_are_refused(make, message):
    with pytest.raises(pc.OptionError, match=message):
        make()
