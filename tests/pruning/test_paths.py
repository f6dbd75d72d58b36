import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import purecart as pc
from purecart.learn.risks import node_risks
from purecart.pruning.schedules import schedule_of
from purecart.testing.pruning import check_pruning_path
from purecart.testing.strategies import tables, trees
from tests.pruning.shapes import SCHEMA, branch, leaf, leaves_of, noisy


@given(trees(tables(min_rows=8, max_rows=40, extreme=False)), st.sampled_from([None, pc.gini, pc.entropy]))
def test_any_path_keeps_the_laws(tree, risk):
    risk = risk if tree.classes else None
    path = pc.pruning_path(tree, risk=risk, backend="definition")
    check_pruning_path(tree, path, risk=risk)
    assert path == pc.pruning_path(tree, risk=risk, backend="compiled")
    schedule = schedule_of(tree, node_risks(tree, risk))
    assert [schedule.tree_at(step, tree) for step in range(len(path))] == list(path.trees)


@pytest.mark.parametrize(("task", "risk"), [("classes", None), ("classes", pc.entropy), ("values", None)])
def test_a_long_path_keeps_the_laws(task, risk, backend):
    tree = pc.grow(noisy(task, 150, gaps=0.1))
    check_pruning_path(tree, pc.pruning_path(tree, risk=risk, backend=backend), risk=risk)


def test_tied_links_are_cut_together_though_rounding_parts_them():
    left, right = branch(leaf(0.1 + 0.2, 0), leaf(0, 2)), branch(leaf(5, 0), leaf(0, 0.3))
    path = pc.pruning_path(pc.Tree(branch(left, right), SCHEMA))
    assert path.n_leaves == (4, 2, 1)
    assert path.alphas == pytest.approx((0, 0.3 / 7.6, 1.7 / 7.6))


def test_the_path_starts_with_the_smallest_tree_of_the_same_risk():
    tree = pc.Tree(branch(branch(leaf(4, 1), leaf(3, 0)), leaf(0, 2)), SCHEMA)
    path = pc.pruning_path(tree)
    assert (path.alphas, path.n_leaves) == (pytest.approx((0, 0.2)), (2, 1))
    assert pc.pruning_path(tree, risk=pc.gini).n_leaves == (3, 2, 1)


def test_a_split_that_pays_only_further_down_falls_with_its_children():
    xor = branch(branch(leaf(1, 0), leaf(0, 1)), branch(leaf(0, 1), leaf(1, 0)))
    path = pc.pruning_path(pc.Tree(xor, SCHEMA))
    assert (path.alphas, path.n_leaves) == (pytest.approx((0, 0.5 / 3)), (4, 1))


def test_a_useless_split_does_not_hide_a_tiny_useful_one():
    data = pc.regression({"x": [0, 0, 1, 1, 5, 6]}, [100, 200.1, 100.1, 200, 0.3, 0.1 + 0.2])
    tree = pc.grow(data)
    path = pc.pruning_path(tree)
    assert (tree.n_leaves, path.n_leaves) == (4, (3, 2, 1))
    check_pruning_path(tree, path)


@pytest.mark.parametrize("is_class", [True, False])
def test_the_path_is_scikit_learns(is_class):
    random = np.random.default_rng(1)
    x, weights = random.permutation(200)[:, None] * 1.0, random.uniform(1, 2, 200)
    y = np.sin(x[:, 0] / 20) + random.normal(size=200)
    y = (y > 0).astype(int) if is_class else y
    theirs = (DecisionTreeClassifier if is_class else DecisionTreeRegressor)(min_samples_leaf=3)
    expected = theirs.cost_complexity_pruning_path(x, y, sample_weight=weights)
    data = (pc.classification if is_class else pc.regression)(x, y, weights=weights)
    path = pc.pruning_path(pc.grow(data, pc.cart(min_leaf=3)), risk=pc.gini if is_class else None)
    is_last = np.diff(expected.ccp_alphas, append=1) > 1e-14  # it cuts tied links one at a time
    assert path.alphas == pytest.approx(expected.ccp_alphas[is_last])
    assert path.risks == pytest.approx(expected.impurities[is_last])


def test_entropy_gives_the_textbook_cost_once_scaled_by_the_roots_weight():
    path = pc.pruning_path(pc.grow(pc.iris()), risk=pc.entropy)
    for tree, risk in zip(path.trees, path.risks, strict=True):
        total = sum(node.summary.rows * pc.entropy(node.summary.counts) for node in leaves_of(tree.root))
        assert risk * 150 == pytest.approx(total)


def test_a_risk_of_ones_own_gets_the_statistics():
    tree = pc.grow(noisy("values", 30))
    own = pc.pruning_path(tree, risk=lambda m: 2 * (m[2] / m[0] - (m[1] / m[0]) ** 2))
    assert own.alphas == pytest.approx(2 * np.array(pc.pruning_path(tree).alphas), abs=1e-12)


def test_a_risk_that_the_summaries_do_not_determine_is_refused():
    tree = pc.grow(noisy("values", 20), pc.cart(criterion=pc.absolute_error))
    with pytest.raises(pc.OptionError, match="use absolute_error"):
        pc.pruning_path(tree, risk=pc.squared_error)


def test_a_path_is_a_value_with_a_sequence_of_trees():
    path = pc.pruning_path(pc.grow(pc.iris()))
    assert [tree.n_leaves for tree in path.trees[-3:]] == [3, 2, 1]
    assert len(path.trees) == len(path) == 6
    assert {path} == {pickle.loads(pickle.dumps(path))}
    with pytest.raises(IndexError):
        path.trees[6]


def test_a_long_path_prints_short_and_says_so():
    path = pc.pruning_path(pc.grow(noisy("values")))
    *lines, note = repr(path).splitlines()
    assert note == f"({len(lines) - 1} of {len(path)} rows)"
    assert [int(lines[i].split()[1]) for i in (1, -1)] == [120, 1]
