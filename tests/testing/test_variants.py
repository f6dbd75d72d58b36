"""The checker on criteria that compare both children, and on a user's own parts."""

import math

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
import purecart.testing as pt
from purecart.learn import Subsets, thresholds_at
from purecart.testing.strategies import OPTIONS, problems, recipes, sample, tables

FEWER = settings(max_examples=settings().max_examples // 2)
STEPS = pc.classification({"x": [1, 2, 3, 4, 5, 6], "z": [1, 2, 2, 2, 2, 2]}, list("aaabbb"))


def grow(data, recipe=None):
    return pc.grow(data, recipe, backend="definition")


def purer_first(first, second):
    """It minds the order of the children."""
    return 3 * first.max() / first.sum() + second.max() / second.sum()


def means_apart(first, second):
    return abs(first[1] / first[0] - second[1] / second[0])


def shallow(sample):
    return sample.depth >= 2


def lopsided(sample, choice):
    return min(len(child.rows) for child in choice.children) < 2


def once(offers):
    return offers.keep(offers.axis.column.name not in offers.axis.sample.used)


def favours_x0(offers):
    return offers.charge(lambda gains: gains + (offers.axis.column.name == "x0"))


def lowest(axis):
    return [thresholds_at(axis, axis.values[:1])]


def last_alone(axis):
    return [Subsets((np.arange(len(axis.values)) < len(axis.values) - 1)[:, None])]


PARTS = [
    {"stop": shallow},
    {"stop": lopsided},
    {"filters": [once]},
    {"filters": [favours_x0]},
    {"thresholds": lowest, "quantiles": None},
    {"categories": last_alone},
]


@pytest.mark.parametrize(
    ("criterion", "gain"),
    [(pc.twoing, 0.25), (pc.hellinger, math.sqrt(4 / 3)), (lambda first, second: first[0] * second[2], 2.0)],
)
def test_gains_match_a_hand_calculation(criterion, gain):
    data = pc.classification({"x": [1, 1, 2, 2]}, list("aabc"))
    (fault,) = pt.check_tree(grow(data, pc.cart(max_depth=0)), data, pc.cart(criterion=criterion)).faults
    assert fault.better_gain == pytest.approx(gain, rel=1e-15)


def test_each_criterion_accepts_its_own_tree_alone():
    rng = np.random.default_rng(0)
    data = pc.classification(rng.normal(size=(60, 3)), rng.choice(4, 60, p=[0.5, 0.25, 0.15, 0.1]))
    stated = [pc.cart(criterion=c, max_depth=3) for c in (pc.gini, pc.twoing, pc.hellinger, purer_first)]
    verdicts = [[pt.check_tree(grow(data, a), data, b).ok for b in stated] for a in stated]
    assert verdicts == np.eye(4, dtype=bool).tolist()


def twoing_unsquared(first, second):
    return first.sum() * second.sum() * abs(first / first.sum() - second / second.sum()).sum()


def hellinger_by_child(first, second):
    return np.linalg.norm(np.sqrt(first / first.sum()) - np.sqrt(second / second.sum()))


@pytest.mark.parametrize(
    ("right", "wrong"), [(pc.twoing, twoing_unsquared), (pc.hellinger, hellinger_by_child)]
)
def test_a_slip_in_the_formula_is_caught_and_shrunk(right, wrong):
    def learner(table, recipe):
        return grow(table.data, evolve(recipe, criterion=wrong) if recipe.criterion else recipe)

    laws, recipe = [pt.grows_a_right_tree], pc.cart(criterion=right)
    scope = pt.Scope(tasks=["classification"], max_rows=24)
    (failure,) = pt.check_learner(learner, tables=scope, recipe=recipe, laws=laws, examples=40).failures
    assert len(failure.table) <= 12
    assert f"criterion=pc.{right.__name__}" in failure.code
    with pytest.raises(AssertionError, match="which gains"):
        exec(failure.code, {"learner": learner})


@given(problems(tables(task="classification")), st.sampled_from([pc.twoing, pc.hellinger]))
def test_no_false_alarm_on_twoing_and_hellinger(problem, criterion):
    table, recipe = problem[0], evolve(problem[1], criterion=criterion)
    pt.assert_tree(grow(table.data, recipe), table.data, recipe, conventions=pt.PURECART)


@FEWER
@given(problems(tables(extreme=False)))
def test_no_false_alarm_on_a_users_function_of_both_children(problem):
    table, recipe = problem
    recipe = evolve(recipe, criterion=purer_first if table.data.classes else means_apart)
    pt.assert_tree(grow(table.data, recipe), table.data, recipe)


@given(problems(tables(extreme=False)), st.sampled_from(PARTS))
def test_a_users_part_is_never_accused_and_never_passes_another_tree(problem, part):
    table, plain = problem
    recipe = evolve(plain, **part)
    tree = grow(table.data, recipe)
    report = pt.check_tree(tree, table.data, recipe, conventions=pt.PURECART)
    assert not report.faults
    if report.ok:
        assert pt.check_tree(tree, table.data, evolve(recipe, stop=None, filters=())).ok
        assert tree == grow(table.data, evolve(plain, **{name: getattr(pc.cart(), name) for name in part}))


@pytest.mark.parametrize("part", PARTS[:-1], ids=lambda part: repr(pc.cart(**part)))
def test_a_users_part_is_reported_and_the_limits_are_still_checked(part):
    for depth in (0, 1):
        report = pt.check_tree(grow(STEPS, pc.cart(max_depth=depth)), STEPS, pc.cart(**part))
        assert not report.faults
        assert "the recipe's own" in report.unchecked[0]
    report = pt.check_tree(grow(STEPS), STEPS, pc.cart(min_leaf=4, **part))
    assert [fault.kind for fault in report.faults] == ["limit"]


def test_a_worse_split_is_caught_where_the_users_part_cannot_explain_it():
    data = pc.classification({"x": [1, 2, 3, 4], "k": list("pqqq")}, list("aabb"))
    tree = pt.from_dicts({"feature": "k", "groups": [["p"], ["q"]], "children": [{}, {}]}, data)
    for part in {"stop": shallow}, {"categories": last_alone}:
        report = pt.check_tree(tree, data, pc.cart(max_depth=1, **part))
        assert [fault.kind for fault in report.faults] == ["gain"]


@pytest.mark.parametrize(
    "option",
    [{"criterion": pc.twoing}, {"criterion": pc.hellinger}, {"stop": lopsided}, {"filters": [once]}],
    ids=lambda option: repr(pc.cart(**option)),
)
def test_the_laws_hold(option):
    def learner(table, recipe):
        return grow(table.data, recipe)

    source, recipe = tables(task="classification", max_rows=12), pc.cart(**option)
    examples = settings().max_examples // 10
    outcome = pt.check_learner(
        learner, tables=source, recipe=recipe, examples=examples, conventions=pt.PURECART
    )
    pt.assert_conforms(outcome)


def test_the_code_of_a_failure_names_a_users_parts():
    table, recipe = pt.RawTable("regression", {"x": [1]}, [1]), pc.cart(stop=shallow, filters=[once])
    failure = pt.Failure(law="own", problem="", table=table, recipe=recipe, conventions=pt.Conventions())
    assert "pc.Recipe(stop=shallow, filters=[once])" in failure.code


def test_the_laws_of_an_impurity_refuse_a_function_of_both_children():
    with pytest.raises(pc.OptionError, match="compares two children"):
        pt.check_criterion(pc.twoing)


def test_every_option_on_offer_is_drawn_and_so_are_the_new_criteria():
    rates = pc.regression({"x": [1, 2]}, [1, 2])
    for name in set(OPTIONS) - {"split_criterion", "entropy"}:
        drawn = sample(recipes(rates if name == "shrink" else STEPS, vary=[name]), 10)
        assert any(getattr(recipe, name) != getattr(pc.cart(), name) for recipe in drawn), name
    for name, wanted in (("split_criterion", {pc.twoing, pc.hellinger}), ("criterion", set())):
        drawn = {recipe.criterion for recipe in sample(recipes(STEPS, vary=[name]), 20)}
        assert drawn & {pc.twoing, pc.hellinger} == wanted
