import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import purecart as pc
from purecart.learn import leaf_risk
from purecart.testing.pruning import check_prune, every_pruning, is_pruning_of
from purecart.testing.strategies import tables, trees
from tests.pruning.shapes import SCHEMA, branch, chain, leaf, leaves_of, noisy

SMALL = trees(tables(min_rows=6, max_rows=18))
PLAIN = trees(tables(min_rows=8, max_rows=18, extreme=False))
ALPHAS = st.sampled_from([0.0, 1e-9, 1 / 32, 1 / 16, 1 / 12, 1 / 8, 0.5]) | st.floats(0, 4)


@given(SMALL, ALPHAS, st.sampled_from([None, pc.gini, pc.entropy]))
def test_prune_is_the_smallest_minimiser_over_all_prunings(tree, alpha, risk):
    check_prune(tree, alpha, risk=risk if tree.classes else None)


@given(SMALL, ALPHAS, ALPHAS)
def test_a_larger_alpha_prunes_to_a_subtree(tree, a, b):
    assert is_pruning_of(pc.prune(tree, alpha=max(a, b)), pc.prune(tree, alpha=min(a, b)))


def test_subtrees_are_shared_though_no_node_was_built_before_pruning():
    tree = pc.grow(pc.iris(), backend="compiled")
    first = pc.prune(tree, alpha=0.005)
    second = pc.prune(first, alpha=0.02)
    assert second.root.children[0] is first.root.children[0] is tree.root.children[0]


def test_a_long_line_of_prunings_is_stack_safe():
    tree = pc.grow(pc.regression({"x": range(700)}, np.random.default_rng(0).normal(size=700)))
    alphas = pc.pruning_path(tree).alphas
    for alpha in alphas:
        tree = pc.prune(tree, alpha=alpha * 1.000001)
    assert (tree.root.summary.rows, tree.n_leaves) == (700, 1)


def test_a_tie_goes_to_the_smaller_tree():
    tree = pc.Tree(branch(leaf(3, 0), leaf(0, 7)), SCHEMA)
    sizes = [pc.prune(tree, alpha=alpha).n_leaves for alpha in (0.2999999, 0.3, math.inf)]
    assert sizes == [2, 1, 1]


def test_unchanged_subtrees_are_shared():
    useful, useless = branch(leaf(9, 0), leaf(0, 9)), branch(leaf(5, 1), leaf(4, 0))
    tree = pc.Tree(branch(useful, useless), SCHEMA)
    for pruned in (
        pc.prune(tree),
        pc.merge_leaves(tree),
        pc.prune_to_leaves(tree, max_leaves=3),
        pc.pruning_path(tree).trees[0],
    ):
        assert pruned.root.children[0] is useful
        assert pruned.root.children[1] == leaf(9, 1)
        assert pc.prune(pruned) is pruned


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_targets_whose_squares_are_out_of_range_prune_alike(scale):
    x, y = {"x": range(8)}, np.array([0, 2, 2, 0, 7, 9, 8, 30.0])
    plain, scaled = (pc.grow(pc.regression(x, y * factor)) for factor in (1, scale))
    assert pc.prune(scaled).n_leaves == pc.prune(plain).n_leaves == 7
    assert pc.pruning_path(scaled).n_leaves == pc.pruning_path(plain).n_leaves
    assert pc.importance(scaled, shares=True) == {"x": 1}


def check_best_within(tree, most):
    def risk(root):
        return sum(leaf_risk(node.summary, tree.schema) for node in leaves_of(root))

    allowed = [(risk(root), size) for root in every_pruning(tree) if (size := len(leaves_of(root))) <= most]
    least = pytest.approx(min(allowed)[0], rel=1e-11, abs=0)
    pruned = pc.prune_to_leaves(tree, max_leaves=most)
    assert is_pruning_of(pruned, tree)
    assert (risk(pruned.root), pruned.n_leaves) == (least, min(n for r, n in allowed if r == least))


@given(PLAIN, st.integers(1, 9))
def test_pruning_to_a_number_of_leaves_is_the_best_of_all_that_fit(tree, most):
    check_best_within(tree, most)


@pytest.mark.parametrize("seed", range(4))
def test_branches_of_many_children_prune_too(seed):
    random = np.random.default_rng(seed)
    schema = pc.Schema([pc.Column("c", "category", tuple("pqrs"))], ["a", "b"])

    def grown(depth):
        if not depth:
            return leaf(*random.integers(1, 9, 2).tolist())
        children = [grown(int(random.integers(depth))) for _ in range(random.integers(2, 5))]
        return pc.Branch(branch(*children).summary, pc.Partition("c", "pqrs"[: len(children)]), children)

    tree = pc.Tree(grown(3), schema)
    for most in range(1, tree.n_leaves + 1):
        check_best_within(tree, most)
    path = pc.pruning_path(tree, risk=pc.gini)
    assert list(path.trees) == [pc.prune(tree, alpha=alpha, risk=pc.gini) for alpha in path.alphas]


@given(tables(min_rows=8), st.integers(0, 4))
def test_pruning_to_a_depth_is_growing_to_it(table, depth):
    assert pc.prune_to_depth(pc.grow(table.data), max_depth=depth) == pc.grow(
        table.data, pc.cart(max_depth=depth)
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("classes", {}),
        ("classes", {"costs": {(0, 1): 4}, "missing": "surrogates"}),
        ("values", {}),
        ("values", {"criterion": pc.absolute_error}),
    ],
)
def test_reduced_error_pruning_has_the_least_held_out_loss_of_all_prunings(task, options, seed):
    train, test = pc.train_test_split(noisy(task, gaps=0.1, seed=seed, weights=[1, 2, 0, 3] * 30), test=0.4)
    tree = pc.grow(train, pc.cart(max_leaves=9, **options))

    def cost(pruned):
        said, truth = pc.predict(pruned, test), test.labels
        if task == "classes":
            losses = (said != truth) * np.where((truth == 0) & (said == 1) & ("costs" in options), 4, 1)
        else:
            losses = abs(said - truth) ** (1 if options else 2)
        return round(losses @ test.weights, 9), pruned.n_leaves

    assert pc.prune_reduced_error(tree, test) == min(map(tree.with_root, every_pruning(tree)), key=cost)


def test_reduced_error_pruning_reads_labels_by_value():
    tree = pc.Tree(branch(leaf(5, 0), leaf(0, 3)), SCHEMA)
    assert pc.prune_reduced_error(tree, pc.classification({"x": [1, 1]}, ["b", "new"])) is tree
    assert pc.prune_reduced_error(tree, pc.classification({"x": [-1, 1]}, ["b", "new"])).n_leaves == 1


@given(tables(task="classification", min_rows=8), st.integers(1, 3), st.sampled_from([None, "balanced"]))
def test_merging_leaves_keeps_every_label_and_leaves_nothing_to_merge(table, min_leaf, costs):
    tree = pc.grow(table.data, pc.cart(min_leaf=min_leaf, costs=costs))
    merged = pc.merge_leaves(tree)
    assert pc.predict(merged, table.data).tolist() == pc.predict(tree, table.data).tolist()
    assert pc.merge_leaves(merged) is merged


def test_merging_goes_on_upwards():
    tree = pc.Tree(branch(branch(leaf(3, 1), leaf(2, 0)), leaf(4, 3)), SCHEMA)
    assert pc.merge_leaves(tree).root == leaf(9, 4)


def test_merging_keeps_every_branch_above_leaves_that_differ():
    differ = branch(leaf(3, 0), leaf(0, 1))
    tree = pc.Tree(branch(branch(leaf(2, 0), leaf(1, 0)), branch(leaf(1, 0), differ)), SCHEMA)
    assert pc.merge_leaves(tree).root.children == (leaf(3, 0), tree.root.children[1])


def test_depth_is_no_limit():
    tree = chain(100_000)
    path = pc.pruning_path(tree, risk=pc.gini)
    assert path.trees[0] is tree
    assert pc.prune(tree) is tree
    assert pc.prune_to_depth(tree, max_depth=5_000).depth == 5_000
    assert pc.prune_to_leaves(tree, max_leaves=1_200).n_leaves in (1_199, 1_200)
    assert pc.importance(tree)["x"] == pytest.approx(0.5)
    deep = chain(3_000)
    assert pc.merge_leaves(deep) is deep
    assert pc.prune_reduced_error(deep, pc.classification({"x": [2_999, 3_000]}, ["b", "a"])) is deep


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: pc.prune(tree, alpha=-1), "alpha must be"),
        (lambda tree: pc.prune(tree, alpha=math.nan), "alpha must be"),
        (lambda tree: pc.prune(tree, alpha="0.1"), "alpha must be"),
        (lambda tree: pc.prune(tree, alpha=np.ones(2)), "alpha must be"),
        (lambda tree: pc.prune(tree.root), "tree must be a Tree"),
        (lambda tree: pc.prune(tree, risk="gini"), "must be a function"),
        (lambda tree: pc.prune(tree, risk=pc.squared_error), "use gini or entropy"),
        (lambda tree: pc.prune(tree, risk=lambda counts: math.nan), "returned NaN"),
        (lambda tree: pc.pruning_path(None), "tree must be a Tree"),
        (lambda tree: pc.pruning_path(tree, backend="fast"), "backend must be"),
        (lambda tree: pc.prune_to_leaves(tree, max_leaves=0), "max_leaves must be"),
        (lambda tree: pc.prune_to_depth(tree, max_depth=1.5), "max_depth must be"),
        (lambda tree: pc.prune_reduced_error(tree, {"x": [1]}), "data must be a Dataset"),
        (lambda tree: pc.prune_reduced_error(tree, pc.regression({"x": [1]}, [1])), "classification"),
        (lambda tree: pc.prune_reduced_error(tree, pc.classification({"z": [1]}, ["a"])), "'x'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(pc.PurecartError, match=message):
        call(chain(3))
