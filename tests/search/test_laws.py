import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.testing.optimality import EveryTree
from purecart.testing.strategies import problems, tables
from tests.search.problems import prices, small_problems

widths = st.sampled_from([1, 2, 3])
fewer = settings(max_examples=settings().max_examples // 3)  # each example is a whole search


def score(tree, price=0):
    return pc.training_risk(tree) + price * tree.n_leaves


def features_used(tree):
    return len({node.question.feature for node in pc.preorder(tree.root) if isinstance(node, pc.Branch)})


@fewer
@given(small_problems(6, [2]))
def test_an_unbounded_beam_minimises_an_objective_that_does_not_add_up(problem):
    table, recipe = problem

    def objective(tree):
        return pc.training_risk(tree) + features_used(tree) / 8 + (tree.n_leaves - 3) ** 2 / 16

    best = min(
        r + len(used) / 8 + (n - 3) ** 2 / 16
        for (n, used), r in EveryTree(table, recipe).least_risks().items()
    )
    assert objective(pc.beam_search(table.data, recipe, width=None, objective=objective)) == pytest.approx(
        best
    )


@given(small_problems(40, [2]), prices)
def test_any_width_solves_two_levels_of_ordered_columns(problem, price):
    table, recipe = problem
    texts = {name: "abcdefpquvw" for name, cells in table.columns.items() if str in map(type, cells)}
    table, recipe = evolve(table, ordered=texts), evolve(recipe, criterion=None, max_leaves=None)
    best = min(risk + n * price for (n, _), risk in EveryTree(table, recipe).least_risks().items())
    assert score(pc.beam_search(table.data, recipe, width=1, price=price), price) == pytest.approx(best)


@fewer
@given(problems(tables(min_rows=8)), widths, prices)
def test_no_pruning_of_the_greedy_tree_does_better(problem, width, price):
    table, recipe = problem
    greedy = pc.prune(pc.grow(table.data, recipe), alpha=price)
    tree = pc.beam_search(table.data, recipe, width=width, price=price)
    assert score(tree, price) <= score(greedy, price) + 1e-9 * pc.training_risk(
        pc.prune_to_depth(greedy, max_depth=0)
    )


@fewer
@given(problems(tables(max_rows=10)), widths)
def test_the_greedy_tree_does_no_better_under_any_objective(problem, width):
    table, recipe = problem
    greedy = pc.grow(table.data, recipe)
    assert pc.beam_search(table.data, recipe, width=width, objective=lambda tree: tree != greedy) == greedy


@fewer
@given(problems(tables(min_rows=8, max_rows=14)), widths)
def test_every_rival_is_within_the_limits_and_true_to_the_data(problem, width):
    table, recipe = problem
    rivals = pc.rival_trees(table.data, recipe, width=width)
    assert 1 <= len(set(rivals)) == len(rivals) <= width
    assert rivals[0] == pc.beam_search(table.data, recipe, width=width)
    kept = table.take([row for row in range(len(table)) if table.weights is None or table.weights[row]])
    for tree in rivals:
        nodes = list(pc.preorder(tree.root))
        assert recipe.max_depth is None or tree.depth <= recipe.max_depth
        assert recipe.max_leaves is None or tree.n_leaves <= recipe.max_leaves
        assert all(node.summary.rows >= recipe.min_leaf for node in nodes[1:])
        assert all(node.summary.rows >= recipe.min_split for node in nodes if isinstance(node, pc.Branch))
        if recipe.missing != "fractional":
            arrivals = np.bincount(pc.leaf_of(tree, dict(kept.columns)), minlength=len(nodes))
            assert arrivals.tolist() == [node.summary.rows * isinstance(node, pc.Leaf) for node in nodes]


@fewer
@given(problems(tables(min_rows=8, max_rows=14)), widths, st.randoms())
def test_neither_the_backend_nor_the_order_of_rows_matters(problem, width, random):
    table, recipe = problem
    shuffled = table.take(random.sample(range(len(table)), len(table)))
    ours = pc.rival_trees(table.data, recipe, width=width, backend="definition")
    assert pc.rival_trees(shuffled.data, recipe, width=width, backend="compiled") == ours


@pytest.mark.parametrize("options", [{"criterion": pc.poisson}, {"monotonic": {"x0": 1}}])
def test_estimates_never_leave_the_beam_behind_greedy_growth(options):
    recipe = pc.cart(max_depth=3, **options)
    for seed in range(12):
        random = np.random.default_rng(seed)
        table = random.integers(5, size=(30, 2))
        data = pc.regression(table, random.poisson(1 + table[:, 0] * table[:, 1] % 4))
        found, greedy = pc.beam_search(data, recipe, width=2), pc.grow(data, recipe)
        assert pc.training_risk(found) <= pc.training_risk(greedy) * (1 + 1e-12)
