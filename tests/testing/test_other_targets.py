"""Several targets, and survival."""

import numpy as np
import pytest
from attrs import evolve
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import purecart as pc
import purecart.testing as pt
from purecart.testing.strategies import problems, tables

STUMP = pc.cart(max_depth=1)
TWO = pc.regression({"x": [1, 2, 3, 4]}, np.array([[0, 0, 0, 3], [0, 2, 4, 4]]).T)


def grow(data, recipe=None):
    return pc.grow(data, recipe, backend="definition")


def stump(threshold, *children, data=TWO, recipe=STUMP):
    root = {"feature": "x", "threshold": threshold, "children": list(children or [{}, {}])}
    return pt.check_tree(pt.from_dicts(root, data, recipe), data, recipe)


def test_the_gain_is_the_mean_over_the_targets():
    # The first target gains 3/16, 9/16 and 27/16 at the three cuts, and the second 25/12, 9/4 and 3/4.
    assert stump(2.5).ok
    for threshold, gain in {1.5: (3 / 16 + 25 / 12) / 2, 3.5: (27 / 16 + 3 / 4) / 2}.items():
        (fault,) = stump(threshold).faults
        assert (fault.kind, fault.gain, fault.better_gain) == ("gain", pytest.approx(gain), 45 / 32)


def test_every_targets_prediction_is_checked():
    assert stump(2.5, {"prediction": [0, 1]}, {"prediction": [1.5, 4]}).ok
    (fault,) = stump(2.5, {}, {"prediction": [1.5, 4.001]}).faults
    assert fault.problem == f"for {TWO.schema.targets[1]}, it predicts 4.001, but the mean of its rows is 4"
    assert [fault.kind for fault in stump(2.5, {"rows": 3}, {}).faults] == ["summary"]
    with pytest.raises(pc.ModelError, match="a number for each"):
        stump(2.5, {"prediction": 1}, {})
    with pytest.raises(pc.DataError, match="2 targets"):
        pt.check_tree(grow(TWO), pc.regression({"x": [1, 2]}, [1, 2]))


@pytest.mark.parametrize("criterion", [pc.squared_error, pc.absolute_error, pc.poisson])
def test_a_tree_for_other_targets_than_all_of_them_fails(criterion):
    rng, recipe = np.random.default_rng(1), pc.cart(criterion=criterion, max_depth=3)
    table = {"x": rng.normal(size=50), "k": rng.choice(list("abcde"), 50)}
    y = rng.poisson(3, (50, 2)) + np.column_stack([table["x"] > 0, table["k"] < "c"])
    data = pc.regression(table, y)
    pt.assert_tree(grow(data, recipe), data, recipe, conventions=pt.PURECART)
    for scales in ([1, 0], [0, 1], [1, 30]):
        assert "gain" in pt.check_tree(grow(pc.regression(table, y * scales), recipe), data, recipe).kinds


def test_a_node_is_pure_only_in_all_of_its_targets():
    data = pc.regression({"x": [1, 2]}, [[5, 0], [5, 1e-200]])
    assert pt.check_tree(pt.from_dicts({}, data), data).kinds == ("stopped early",)


@settings(max_examples=40 if settings().max_examples < 100 else settings().max_examples)
@given(problems(tables(task="regression", max_rows=24, max_columns=3)), st.randoms(use_true_random=False))
def test_no_false_alarm_on_several_targets(problem, random):
    table, recipe = problem
    assume(not recipe.monotonic)
    y = np.array([table.target, random.sample(table.target, len(table))], float).T
    data = evolve(table.data, schema=evolve(table.data.schema, targets=["y", "z"]), targets=y)
    assert not pt.check_tree(grow(data, recipe), data, recipe, conventions=pt.PURECART).faults


@pytest.mark.parametrize("criterion", [pc.squared_error, pc.poisson])
def test_the_guard_weighs_several_targets_as_growth_does(criterion):
    rng = np.random.default_rng(0)
    k, x = np.arange(52) % 13, rng.normal(size=52)
    data = pc.regression(
        {"k": k, "x": x}, np.column_stack([k % 3 + rng.random(52), 5 * rng.random(52)]), categorical=["k"]
    )
    leaf, recipe = pt.from_dicts({}, data), pc.cart(criterion=criterion, max_depth=1)
    conventions = pt.Conventions(max_categories=13)
    pt.assert_tree(grow(data, recipe), data, recipe, conventions=conventions)
    # The least gain that stops growth is the discounted gain that the checker works out.
    gains = [1e-6, 10.0]
    for _ in range(30):
        middle = sum(gains) / 2
        gains[grow(data, evolve(recipe, min_gain=middle)).n_leaves == 1] = middle
    found = [
        pt.check_tree(leaf, data, evolve(recipe, min_gain=gains[0] * f), conventions=conventions)
        for f in (0.999, 1.001)
    ]
    assert ["stopped early" in report.kinds for report in found] == [True, False]


def test_a_survival_tree_is_judged_on_its_hazards():
    rng, recipe = np.random.default_rng(2), pc.cart(max_depth=3, min_leaf=5)
    table = {"x": rng.normal(size=80), "z": rng.normal(size=80)}
    times, events = rng.exponential(np.exp(table["x"])), rng.random(80) < 0.7
    data = pc.survival(table, times, events)
    tree = grow(data, recipe)
    pt.assert_tree(tree, data, recipe, conventions=pt.PURECART)
    pt.assert_tree(pc.prune(tree, alpha=0.05), data, recipe, conventions=pt.Conventions(alpha=0.05))
    assert pt.check_forest(pc.grow_forest(data, recipe, trees=2, backend="definition"), data, recipe).ok
    uncensored = grow(pc.survival(table, times, np.ones(80, bool)), recipe)
    assert {"gain", "prediction"} <= set(pt.check_tree(uncensored, data, recipe).kinds)
    assert pt.check_tree(grow(data, evolve(recipe, shrink=3)), data, recipe).kinds == ("prediction",)
