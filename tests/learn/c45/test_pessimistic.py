import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import purecart as pc
from purecart.testing.strategies import datasets, tables

DATA = datasets(tables(task="classification", max_rows=40))
RECIPES = st.sampled_from([pc.id3(), pc.c45(min_leaf=1), pc.cart(), pc.cart(missing="fractional")])
CONFIDENCES = st.sampled_from([0.25, 0.5, 0.01])


def leaves(tree):
    return [node.summary for node in pc.preorder(tree.root) if isinstance(node, pc.Leaf)]


@pytest.mark.parametrize(
    ("arguments", "name"), [((-1, 0), "weight"), ((5, 9), "errors"), ((5, 1, 2), "confidence")]
)
def test_an_impossible_leaf_is_refused(arguments, name):
    with pytest.raises(pc.OptionError, match=name):
        pc.pessimistic_errors(*arguments)


def test_an_empty_leaf_makes_no_errors():
    assert pc.pessimistic_errors(0, 0) == 0


def test_collapse_returns_the_same_tree_when_every_split_helps():
    tree = pc.grow(pc.iris())
    assert pc.collapse(tree) is tree


def test_a_flawless_leaf_has_the_exact_binomial_limit():
    assert [round(pc.pessimistic_errors(n, 0) / n, 3) for n in (6, 9, 1)] == [0.206, 0.143, 0.75]


@pytest.mark.parametrize(("cases", "errors"), [(16, 1), (100, 10), (1000, 300)])
def test_the_limit_is_near_the_binomials(cases, errors):
    assert binom.cdf(errors, cases, pc.pessimistic_errors(cases, errors) / cases) == pytest.approx(
        0.25, abs=0.02
    )


@given(st.floats(0.01, 1e6), st.floats(0, 0.9), CONFIDENCES)
def test_the_expected_errors_are_at_least_those_seen(weight, rate, confidence):
    assert weight * rate <= pc.pessimistic_errors(weight, weight * rate, confidence) <= max(weight, 1)


def test_the_textbooks_subtree_of_16_votes_becomes_a_leaf():
    data = pc.classification({"vote": ["n"] * 6 + ["y"] * 9 + ["u"]}, ["d"] * 15 + ["r"])
    tree = pc.grow(data, pc.c45())
    assert (tree.n_leaves, pc.prune_pessimistic(tree, data).n_leaves) == (3, 1)


def test_raising_gives_a_new_category_its_own_leaf(backend):
    table = {"noise": ["x"] * 20 + ["y"] * 5, "kind": ["a"] * 10 + ["b"] * 10 + ["a", "b", "c", "c", "c"]}
    data = pc.classification(table, [0] * 10 + [1] * 10 + [0, 1, 2, 2, 2])
    first = pc.grow(data, pc.id3(select=lambda candidates: candidates[0]))
    assert first.root.question.feature == "noise"
    assert pc.prune_pessimistic(first, data, backend=backend) == pc.grow(data, pc.id3())
    assert pc.prune_pessimistic(first, data, raising=False, backend=backend) == first


@given(DATA, RECIPES, CONFIDENCES, st.booleans())
def test_pruning_is_idempotent_and_the_same_on_both_backends(data, recipe, confidence, raising):
    tree, options = (
        pc.grow(data, recipe, backend="definition"),
        {"confidence": confidence, "raising": raising},
    )
    pruned = pc.prune_pessimistic(tree, data, backend="definition", **options)
    assert pruned == pc.prune_pessimistic(tree, data, backend="compiled", **options)
    assert pruned == pc.prune_pessimistic(pruned, data, **options)


def noisy(seed, gaps, rows=400):
    """Two columns tell the class, and four are noise, which a careless selector asks about first."""
    random = np.random.default_rng(seed)
    x = random.geometric(0.45, (rows, 6)).astype(float)
    labels = (x[:, 4] + (x[:, 5] > 1) + (random.random(rows) < 0.15)) % 3
    x[random.random(x.shape) < gaps] = np.nan
    weights = 0.5 + random.random(rows) if seed % 2 else None
    return pc.classification(x, labels, categorical=["x0", "x2", "x4"], weights=weights)


@pytest.mark.parametrize("gaps", [0, 0.01, 0.1])
@pytest.mark.parametrize("seed", range(2))
def test_both_backends_raise_alike_for_the_training_rows_and_for_others(seed, gaps):
    data = noisy(seed, gaps)
    tree = pc.grow(data, pc.id3(select=lambda found: found[0] if found else None), backend="compiled")
    for rows in (data, noisy(seed + 9, gaps)):
        pruned = pc.prune_pessimistic(tree, rows, backend="compiled")
        assert pruned == pc.prune_pessimistic(tree, rows, backend="definition")
        assert pruned != pc.prune_pessimistic(tree, rows, raising=False, backend="compiled")


def test_children_may_come_in_any_order_of_their_categories(backend):
    def mirrored(node, children):
        if isinstance(node, pc.Branch) and isinstance(node.question, pc.Partition):
            question = pc.Partition(node.question.feature, node.question.groups[::-1], None)
            return pc.Branch(node.summary, question, children[::-1])
        return pc.Branch(node.summary, node.question, children) if children else node

    data = noisy(0, 0.01)
    tree = pc.grow(data, pc.c45())
    other = tree.with_root(pc.fold(mirrored, tree.root))
    pruned = pc.prune_pessimistic(other, data, backend=backend)
    assert other != tree and pruned == pc.prune_pessimistic(tree, data) and pruned.depth > 1


@given(DATA, RECIPES, CONFIDENCES)
def test_the_leaves_hold_all_the_weight_and_cost_at_most_the_slack_more(data, recipe, confidence):
    def expected(tree):
        return sum(
            pc.pessimistic_errors(s.weight, sum(sorted(s.counts)[:-1]), confidence) for s in leaves(tree)
        )

    tree = pc.grow(data, recipe, backend="definition")
    pruned = pc.prune_pessimistic(tree, data, confidence=confidence)
    np.testing.assert_allclose(np.sum([s.counts for s in leaves(pruned)], axis=0), tree.root.summary.counts)
    assert expected(pruned) <= expected(tree) * (1 + 1e-12) + 0.1 * tree.n_nodes


@pytest.mark.parametrize("recipe", [pc.c45(), pc.cart(missing="surrogates", min_leaf=5)])
def test_pruning_helps_on_held_out_rows(credit, recipe):
    train, test = pc.train_test_split(pc.classification(credit, "Status"), test=0.6)
    tree = pc.grow(train, recipe)
    full, pruned = (
        np.mean(pc.predict(t, test) == test.labels) for t in (tree, pc.prune_pessimistic(tree, train))
    )
    assert pruned > full


def test_both_steps_are_stack_safe(backend):
    depth, block = 1500, 6
    x = np.arange((depth + 1) * block)
    data = pc.classification({"x": x}, x // block % 2)
    counts, leaf = [0, 0], [pc.Leaf(pc.ClassSummary(block, c)) for c in ((block, 0), (0, block))]
    node, counts[0] = leaf[0], block
    for level in range(1, depth + 1):
        counts[level % 2] += block
        question = pc.Threshold("x", level * block - 1, None)
        node = pc.Branch(pc.ClassSummary(sum(counts), counts), question, (node, leaf[level % 2]))
    tree = pc.Tree(node, data.schema)
    assert pc.collapse(tree) == pc.prune_pessimistic(tree, data, backend=backend) == tree


def test_other_rows_give_a_warning_and_a_tree_fitted_to_them(backend):
    data = pc.iris()
    with pytest.warns(pc.DataWarning, match="training rows"):
        pruned = pc.prune_pessimistic(pc.grow(data, pc.c45()), data.subset(slice(50, None)), backend=backend)
    assert pruned.root.summary.counts == (0, 50, 50)
    assert pruned.root.question == pc.Threshold("petal_width", 1.7, None)


def test_bad_input_is_refused():
    data = pc.iris()
    tree, numbers = pc.grow(data, pc.c45()), pc.regression({"x": [1, 2]}, [1, 2])
    for confidence in (0, 0.6, 25, None):
        with pytest.raises(pc.OptionError, match="confidence"):
            pc.prune_pessimistic(tree, data, confidence=confidence)
    with pytest.raises(pc.OptionError, match="backend"):
        pc.prune_pessimistic(pc.grow(data), data, backend="numba")
    with pytest.raises(pc.OptionError, match="use prune"):
        pc.prune_pessimistic(pc.grow(numbers), numbers)
    with pytest.raises(pc.OptionError, match="use prune"):
        pc.collapse(pc.grow(data, pc.cart(costs={("setosa", "virginica"): 5})))
    with pytest.raises(pc.DataError, match="never saw the class 'virginica'"):
        pc.prune_pessimistic(pc.grow(data.subset(slice(100))), data)
