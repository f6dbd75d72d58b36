"""Pruned and early-stopped trees, given thresholds, penalties, surrogates and forests."""

from functools import cache

import numpy as np
import pytest
from attrs import evolve
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import purecart as pc
import purecart.testing as pt
from purecart.sklearn import from_sklearn
from purecart.testing.strategies import problems, tables
from tests.sklearn.versions import IS_RECENT

FEWER = settings(max_examples=40 if settings().max_examples < 100 else settings().max_examples)
SMALL = tables(max_rows=24, max_columns=3)
STUMP, SURROGATES = pc.cart(max_depth=1), pc.cart(max_depth=1, missing="surrogates")


def branch(feature, threshold, *children, **keys):
    return {"feature": feature, "threshold": threshold, "children": list(children or [{}, {}])} | keys


def grow(data, recipe=None):
    return pc.grow(data, recipe, backend="definition")


def kinds(tree, data, recipe=None, thresholds=None, **conventions):
    conventions = pt.Conventions(**conventions)
    if isinstance(tree, dict):
        tree = pt.from_dicts(tree, data, recipe, conventions=conventions)
    report = pt.check_tree(tree, data, recipe, thresholds=thresholds, conventions=conventions)
    assert not report.unchecked
    return set(report.kinds)


@cache
def noisy(is_regression=False):
    rng = np.random.default_rng(5)
    table = rng.normal(size=(60, 3))
    y = table[:, 0] + table[:, 1] ** 2 + rng.normal(size=60)
    return table, (pc.regression(table, np.exp(y / 3)) if is_regression else pc.classification(table, y > 1))


@FEWER
@given(problems(tables(extreme=False)), st.floats(0, 1), st.sampled_from([0.7, 1]))
def test_no_false_alarm_on_our_prunings(problem, place, factor):
    """Extreme targets can make a split worth 1e-387, which float64 cannot tell from an alpha of 0."""
    data, recipe = problem[0].data, problem[1]
    tree = grow(data, recipe)
    alphas = [alpha for alpha in pc.pruning_path(tree).alphas if alpha < np.inf]
    alpha = factor * alphas[int(place * (len(alphas) - 1))]
    conventions = pt.Conventions(alpha=alpha)
    assert not pt.check_tree(pc.prune(tree, alpha=alpha), data, recipe, conventions=conventions).faults


@pytest.mark.parametrize(
    ("recipe", "risk"),
    [
        (pc.cart(), None),
        (pc.cart(), pc.gini),
        (pc.cart(costs="balanced", priors={True: 0.2, False: 0.8}), None),
        *((pc.cart(criterion=c), None) for c in (pc.squared_error, pc.absolute_error, pc.poisson)),
    ],
    ids=lambda value: getattr(value, "__name__", repr(value)),
)
def test_a_pruning_is_right_only_for_its_own_alpha(recipe, risk):
    recipe = evolve(recipe, max_depth=4, min_leaf=4)
    _, data = noisy(recipe.criterion is not None)
    tree = grow(data, recipe)
    steps = np.array(pc.pruning_path(tree, risk=risk).alphas)[-3:]
    alphas = [*(steps[1:] + steps[:-1]) / 2, 2 * steps[-1]]
    for own in alphas:
        pruned = pc.prune(tree, alpha=own, risk=risk)
        found = [kinds(pruned, data, recipe, alpha=a, risk="impurity" if risk else "loss") for a in alphas]
        assert found == [set() if alpha == own else {"pruning"} for alpha in alphas]


@pytest.mark.parametrize("missing", ["learn", "surrogates", "fractional"])
def test_of_all_the_prunings_only_the_best_passes(missing):
    rng, recipe = np.random.default_rng(1), pc.cart(max_depth=3, min_leaf=3, missing=missing)
    table = rng.normal(size=(40, 3))
    data = pc.regression(np.where(rng.random((40, 3)) < 0.15, np.nan, table), table.sum(axis=1))
    tree = grow(data, recipe)
    alpha = np.mean(pc.pruning_path(tree).alphas[2:4])
    right = [
        root for root in pt.every_pruning(tree) if not kinds(tree.with_root(root), data, recipe, alpha=alpha)
    ]
    assert right == [pc.prune(tree, alpha=alpha).root]


def test_scikit_learn_may_round_either_way_at_an_alpha_of_its_own_path():
    table, data = noisy(True)
    years = 2000 + data.targets / 10
    far = pc.regression(table, years)
    alphas = DecisionTreeRegressor(max_depth=3, random_state=0).cost_complexity_pruning_path(table, years)
    for alpha in alphas.ccp_alphas[1:]:
        tree = from_sklearn(
            DecisionTreeRegressor(max_depth=3, ccp_alpha=alpha, random_state=0).fit(table, years)
        )
        pt.assert_tree(tree, far, pc.cart(max_depth=3))
    wrong = evolve(tree.conventions, alpha=alpha * 0.99)
    stump = from_sklearn(DecisionTreeRegressor(ccp_alpha=1).fit(table, years))
    assert pt.check_tree(stump, far, pc.cart(max_depth=3), conventions=wrong).kinds == ("pruning",)


@pytest.mark.skipif(not IS_RECENT, reason="this scikit-learn has no resolution")
@pytest.mark.parametrize(
    ("values", "leaves"), [([1e-8, 9e-8], 1), ([1, 1 + 2**-23], 1), ([1e-8, 2e-7], 2), ([2, 2 + 2**-22], 2)]
)
def test_scikit_learn_need_not_part_values_within_its_resolution(values, leaves):
    table = np.array(values)[:, None]
    data, tree = pc.classification(table, [0, 1]), from_sklearn(DecisionTreeClassifier().fit(table, [0, 1]))
    assert tree.n_leaves == leaves and pt.check_tree(tree, data).ok
    assert kinds({}, data, float32=True, resolution=1e-7) == ({"stopped early"} if leaves == 2 else set())
    assert kinds({}, data, float32=True) == {"stopped early"}


def test_scikit_learns_split_of_a_pure_node_is_shown_but_passes():
    table, y = np.arange(3.0)[:, None], [20.3, 20.3, 50]
    tree, data = from_sklearn(DecisionTreeRegressor().fit(table, y)), pc.regression(table, y)
    report = pt.check_tree(tree, data)
    assert report.ok and {fault.kind for fault in report.waived} == {"pure"}
    assert pt.check_tree(tree, data, conventions=pt.SCIKIT_LEARN).kinds == ("pure",)


def test_with_unknown_bins_only_the_trees_own_thresholds_count_against_it():
    data = pc.regression({"x": range(6)}, [0, 0, 0, 9, 9, 10])
    blind = pt.check_tree(
        pt.from_dicts(branch("x", 1.5), data), data, STUMP, conventions=pt.Conventions(binned_above=5)
    )
    assert not blind.faults and blind.unchecked
    assert kinds(branch("x", 1.5), data, STUMP, binned_above=6) == {"gain"}
    late = pt.from_dicts(branch("x", 4.5, branch("x", 2.5), {}), data)
    assert pt.check_tree(late, data, conventions=pt.Conventions(binned_above=0)).kinds == ("gain",)


@pytest.mark.parametrize("given", ["25", {2: 5}])
def test_thresholds_that_are_no_list_are_refused(given):
    data = pc.regression({"x": range(6)}, range(6))
    with pytest.raises(pc.OptionError, match="must list numbers"):
        pt.check_tree(grow(data), data, thresholds={"x": given})


def test_a_leaf_is_judged_by_its_whole_lost_subtree():
    xor = pc.classification({"p": [0, 0, 1, 1], "q": [0, 1, 0, 1]}, list("abba"))
    # Three more leaves save half of the weight, though the first split saves nothing.
    assert [kinds({}, xor, alpha=alpha) for alpha in (0.16, 0.17)] == [{"pruning"}, set()]
    assert [kinds(grow(xor), xor, alpha=alpha) for alpha in (0.16, 0.17)] == [set(), {"pruning"}]
    assert [kinds(grow(xor, STUMP), xor, STUMP, alpha=alpha) for alpha in (None, 0)] == [set(), {"pruning"}]


def test_a_leaf_is_right_if_any_way_of_breaking_ties_prunes_to_it():
    table = {"p": [0, 0, 1, 1], "q": [0, 1, 0, 1]}
    spare = pc.classification(
        {key: values * 2 for key, values in table.items()} | {"r": [0] * 4 + [1] * 4}, [*"abba"] * 2
    )
    assert pc.prune(grow(spare), alpha=0.1).n_leaves == 4
    # Asking about r first gains as little, and then seven more leaves are too many.
    assert [kinds({}, spare, alpha=alpha) for alpha in (0.07, 0.1)] == [{"pruning"}, set()]


def test_a_lost_subtree_that_depends_on_draws_is_not_passed():
    _, data = noisy()
    report = pt.check_tree(
        pt.from_dicts({}, data), data, pc.cart(features=1), conventions=pt.Conventions(alpha=0.1)
    )
    assert not report.faults and "cannot be worked out" in report.unchecked[0]


@pytest.mark.parametrize("criterion", ["entropy", "squared_error", "poisson"])
def test_scikit_learns_pruning_needs_no_further_argument(criterion):
    table, data = noisy(criterion != "entropy")
    kind = DecisionTreeClassifier if data.classes else DecisionTreeRegressor
    tree = from_sklearn(kind(criterion=criterion, ccp_alpha=0.04, random_state=0).fit(table, data.labels))
    recipe = pc.cart(criterion=getattr(pc, criterion))
    pt.assert_tree(tree, data, recipe)
    assert "stopped early" in pt.check_tree(tree, data, recipe, conventions=pt.SCIKIT_LEARN).kinds


def test_a_tree_that_stops_by_any_rule_still_has_its_splits_judged():
    _, data = noisy()
    early = ["stopped early", "zero gain"]
    assert kinds(grow(data, pc.cart(min_gain=0.03)), data, waive=early) == set()
    assert kinds(grow(data, pc.cart(min_gain=0.03, quantiles=3)), data, waive=early) == {"gain"}


def test_only_the_given_thresholds_compete():
    data = pc.classification({"x": [1, 2, 3, 4, 5, 6]}, list("aaabbb"))
    bins = {"x": [4.2, 1.7, 9]}
    found = [kinds(branch("x", threshold), data, STUMP, bins) for threshold in (4.2, 1.7, 4.5, 3.5)]
    assert found == [set(), {"gain"}, {"threshold"}, {"question"}]
    assert [kinds({}, data, STUMP, {"x": cuts}) for cuts in ([0, 6], [5])] == [set(), {"stopped early"}]
    assert kinds({}, data, STUMP, {"x": [6]}, comparison="<") == {"stopped early"}


@pytest.mark.parametrize(
    ("thresholds", "words"),
    [
        ([1], "Mapping"),
        ({"y": [1]}, "'y'"),
        ({"x": 3}, "must list"),
        ({"x": [np.nan]}, "NaN"),
        ({"k": [1]}, "order"),
    ],
)
def test_bad_thresholds_are_named(thresholds, words):
    data = pc.regression({"x": [1, 2], "k": ["a", "b"]}, [1, 2])
    with pytest.raises(pc.PurecartError, match=words):
        pt.check_tree(grow(data), data, thresholds=thresholds)


def test_a_penalty_changes_the_best_split_and_the_leaves():
    data = pc.regression({"x": range(6)}, [-6, 0, -2, 2, 3, 3])
    # The gain is 36 / (1 + λ) + 36 / (5 + λ) at 0.5, and 2 · 64 / (3 + λ) at 2.5.
    assert [kinds(branch("x", t), data, STUMP, l2=0) for t in (0.5, 2.5)] == [set(), {"gain"}]
    assert [kinds(branch("x", t), data, STUMP, l2=1) for t in (0.5, 2.5)] == [{"gain"}, set()]
    conventions = pt.Conventions(l2=1, learning_rate=0.5)
    (fault,) = pt.check_tree(
        pt.from_dicts(branch("x", 0.5), data, conventions=conventions), data, STUMP
    ).faults
    assert (6 * fault.gain, 6 * fault.better_gain) == pytest.approx((24, 32))
    for step, wanted in {1: set(), 2: {"prediction"}, 4 / 3: {"prediction"}, 8 / 3: {"prediction"}}.items():
        tree = branch("x", 2.5, {"prediction": -step}, {"prediction": step})
        assert kinds(tree, data, STUMP, l2=1, learning_rate=0.5) == wanted


def test_a_split_that_loses_after_its_penalty_must_not_be_taken():
    data = pc.regression({"x": [1, 2]}, [10, 11])
    assert [kinds(tree, data, l2=1, base_score=0) for tree in ({}, branch("x", 1.5))] == [set(), {"gain"}]
    assert [kinds(tree, data, l2=1) for tree in ({}, branch("x", 1.5))] == [{"stopped early"}, set()]
    with pytest.raises(pc.OptionError, match="hessians"):
        kinds({}, pc.iris(), l2=1)


IMITATED = pc.classification(
    {
        "x": [1, 2, 3, 4, 5, 6, 7, 8, None],
        "falls": [8, 7, 6, 4, 5, 3, 2, None, 0],
        "k": list("uuuvvvvvu"),
        "noise": [1, 2, 1, 2, 1, 2, 1, 2, 1],
    },
    list("aaaabbbba"),
)
BY_K, BY_FALLS = (
    {"feature": "k", "groups": [["u"], ["v"]]},
    {"feature": "falls", "threshold": 3.5, "flipped": True},
)


@pytest.mark.parametrize(
    ("surrogates", "words"),
    [
        ([BY_K], "lacks the surrogate [falls <= 3.5], which agrees on 0.75"),
        ([BY_FALLS, BY_K], "agrees on 0.875 of the weight, but follows one of 0.75"),
        ([BY_K, BY_FALLS | {"threshold": 2.5}], "agrees on 0.625 of the weight, but [falls <= 3.5] on 0.75"),
        ([BY_K, BY_FALLS | {"flipped": False}], "agrees on 0.125"),
        ([BY_K, BY_FALLS, {"feature": "noise", "threshold": 1.5}], "the heavier child has too"),
        ([BY_K, BY_FALLS, BY_FALLS], "again"),
        ([BY_K | {"agreement": 1}, BY_FALLS], "not (0.875, 0.75)"),
    ],
)
def test_a_wrong_list_of_surrogates_is_a_fault(surrogates, words):
    tree = pt.from_dicts(branch("x", 4.5, surrogates=surrogates), IMITATED, SURROGATES)
    report = pt.check_tree(tree, IMITATED, SURROGATES)
    assert report.kinds == ("surrogate",) and words in str(report)


def test_the_right_surrogates_are_those_that_we_grow():
    tree = pt.from_dicts(branch("x", 4.5, surrogates=[BY_K, BY_FALLS]), IMITATED, SURROGATES)
    assert tree == grow(IMITATED, SURROGATES)
    assert [kinds(tree, IMITATED, SURROGATES, surrogates=most) for most in (5, 1)] == [set(), {"surrogate"}]
    assert kinds(branch("x", 4.5, surrogates=[BY_K]), IMITATED, SURROGATES, surrogates=1) == set()
    assert kinds(branch("x", 4.5, surrogates=[BY_FALLS]), IMITATED, SURROGATES, surrogates=1) == {"surrogate"}


@FEWER
@given(
    problems(SMALL),
    st.sampled_from([None, pc.subsample(0.7), pc.bootstrap(by_weight=False)]),
    st.sampled_from([None, 1]),
)
def test_no_false_alarm_on_our_forests(problem, rows, columns):
    data, recipe, options = problem[0].data, problem[1], {"rows": rows, "features_per_tree": columns}
    assume(not (columns and recipe.features))
    forest = pc.grow_forest(data, recipe, trees=2, backend="definition", workers=1, **options)
    assert not pt.check_forest(forest, data, recipe, **options).faults


def test_a_forests_trees_must_fit_their_own_draws():
    (_, data), recipe = noisy(), pc.cart(max_depth=2)
    forest = pc.grow_forest(data, recipe, trees=3, backend="definition")
    assert pt.check_forest(forest, data, recipe).ok
    assert pt.check_forest(forest, data, evolve(recipe, features="all")).kinds == ("gain",)
    report = pt.check_forest(evolve(forest, trees=[forest.trees[i] for i in (0, 2, 1)]), data, recipe)
    assert {fault.tree for fault in report.faults} == {1, 2} and "Tree 1. At the root" in str(report)
    with pytest.raises(pc.DataError, match="not grown on these"):
        pt.check_forest(forest, data.subset(slice(50)), recipe)


def test_scikit_learns_forest_is_right_for_its_own_samples():
    (table, data), recipe = noisy(), pc.cart(max_depth=3)
    model = RandomForestClassifier(2, max_depth=3, random_state=0).fit(table, data.labels)
    forest, samples = from_sklearn(model), model.estimators_samples_
    assert pt.check_forest(forest, data, recipe, rows=samples).ok
    assert "summary" in pt.check_forest(forest, data, recipe, rows=list(map(np.unique, samples))).kinds
    for rows, words in [(None, "estimators_samples_"), (samples[:1], "2 trees"), ([[0], [60]], r"rows\[1\]")]:
        with pytest.raises(pc.OptionError, match=words):
            pt.check_forest(forest, data, recipe, rows=rows)


def test_no_learner_is_held_to_a_cut_between_means_that_differ_by_rounding():
    data = pc.regression({"k": list("abcd")}, [0, 1, 1 + 2**-52, 3])
    assert kinds({}, data, pc.cart(min_leaf=2)) == set()
    assert kinds({}, pc.regression({"k": list("abcd")}, [0, 1, 1.001, 3]), pc.cart(min_leaf=2)) == {
        "stopped early"
    }
