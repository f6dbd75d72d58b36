import ast
import math
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
import purecart.testing as pt
from purecart.testing import exact
from purecart.testing.strategies import problems, tables

FEWER = settings(max_examples=30 if settings().max_examples < 100 else settings().max_examples)
STEPS = pc.classification({"x": [1, 2, 3, 4, 5, 6], "z": [1, 2, 2, 2, 2, 2]}, list("aaabbb"))
STUMP = pc.cart(max_depth=1)


@cache
def grow(data, recipe=None):
    return pc.grow(data, recipe, backend="definition")


def stump(data, feature, threshold, recipe=STUMP, **keys):
    return pt.from_dicts(
        {"feature": feature, "threshold": threshold, "children": [{}, {}]} | keys, data, recipe
    )


@cache
def kinds(tree, data, recipe=STUMP, **conventions):
    report = pt.check_tree(tree, data, recipe, conventions=pt.Conventions(**conventions))
    assert not report.unchecked
    return {fault.kind for fault in report.faults}


def test_a_fault_names_the_node_the_rows_and_both_splits():
    inner = {"feature": "x", "threshold": 2.5, "children": [{}, {}]}
    tree = stump(STEPS, "z", 1.5, children=[{}, inner])
    root, below = pt.check_tree(tree, STEPS, pc.cart(max_depth=2)).faults
    assert (root.node, root.path, root.gain, root.better_gain) == (0, (), 0.1, 0.5)
    assert (below.node, below.path, below.rows) == (2, ("z > 1.5",), (1, 2, 3, 4, 5))
    assert (below.taken.value, below.better.value) == (2.5, 3.5)
    assert str(below).split("\n") == [
        "Where z > 1.5 (rows 1, 2, 3, 4, 5):",
        "  it splits [x <= 2.5], which gains 0.18, but [x <= 3.5] gains 0.48 (gain)",
    ]
    with pytest.raises(AssertionError, match="2 faults in 5 nodes"):
        pt.assert_tree(tree, STEPS, pc.cart(max_depth=2))


@pytest.mark.parametrize(
    ("criterion", "gain"),
    [
        (pc.gini, 0.375),
        (pc.entropy, 1.0),
        (pc.misclassification, 0.25),
        (pc.squared_error, 9.0),
        (pc.absolute_error, 2.0),
        (pc.poisson, (2 * math.log(1 / 4) + 14 * math.log(7 / 4)) / 2),
    ],
)
def test_gains_match_a_hand_calculation(criterion, gain):
    table, is_for_classes = {"x": [1, 2, 3, 4]}, criterion in (pc.gini, pc.entropy, pc.misclassification)
    data = pc.classification(table, list("aabc")) if is_for_classes else pc.regression(table, [0, 2, 6, 8])
    leaf = grow(data, pc.cart(criterion=criterion, max_depth=0))
    (fault,) = pt.check_tree(leaf, data, pc.cart(criterion=criterion)).faults
    assert fault.better_gain == pytest.approx(gain, rel=1e-15)


def test_a_gain_too_small_for_floats_to_see_is_a_fault_at_no_tolerance():
    data = pc.classification({"x": [1, 2, 3, 3]}, list("abaa"), weights=[1, 1, 1, 1e-30])
    assert kinds(stump(data, "x", 1.5), data, unseen="anywhere") == set()
    assert kinds(stump(data, "x", 1.5), data, unseen="anywhere", tolerance=0) == {"gain"}
    assert kinds(stump(data, "x", 2.5), data, unseen="anywhere", tolerance=0) == set()


@pytest.mark.parametrize(
    ("threshold", "conventions"),
    [
        (3.0, {"placement": "lower"}),
        (3.9, {"placement": "anywhere"}),
        (4.0, {"placement": "upper", "comparison": "<"}),
        (3.5 + 1e-7, {"float32": True}),
    ],
)
def test_a_threshold_is_right_only_under_its_conventions(threshold, conventions):
    node = {"feature": "x", "threshold": threshold, "children": [{}, {}]}
    tree = pt.from_dicts(node, STEPS, conventions=pt.Conventions(**conventions))
    assert kinds(tree, STEPS, **conventions) == set()
    assert kinds(tree, STEPS) & {"threshold", "gain"}


def test_zero_gains_ties_and_defaults_follow_the_conventions():
    xor = pc.classification({"p": [0, 0, 1, 1], "q": [0, 1, 0, 1]}, list("abba"))
    leaf, second = grow(xor, pc.cart(max_depth=0)), stump(xor, "q", 0.5)
    found = [
        (kinds(leaf, xor, zero_gain=z), kinds(second, xor, zero_gain=z))
        for z in ("taken", "refused", "either")
    ]
    assert found == [({"zero gain"}, set()), (set(), {"zero gain"}), (set(), set())]
    assert kinds(second, xor, ties="first") == {"tie"}
    five = STEPS.subset(slice(5))
    assert kinds(stump(five, "x", 3.5, missing=1), five) == {"default"}


@cache
def mixed_table(is_regression=False):
    rng = np.random.default_rng(3)
    x, k = rng.normal(size=60), rng.integers(0, 5, 60)
    columns = {"x": np.where(rng.random(60) < 0.2, np.nan, x), "z": rng.normal(size=60), "k": k}
    y = x + k % 2 + rng.normal(size=60)
    return (pc.regression if is_regression else pc.classification)(
        columns, np.exp(y / 2) if is_regression else y > 0.8, categorical=["k"]
    )


def root_of_gini(counts):
    return math.sqrt(pc.gini(counts))


def deviation(moments):
    return math.sqrt(pc.squared_error(moments))


BINDING = [
    *({name: 2} for name in ("max_depth", "quantiles")),
    *({name: 7} for name in ("min_leaf", "min_split", "min_leaf_weight", "max_leaves")),
    {"min_gain": 0.02},
    {"categories": "one_vs_rest"},
    {"missing": "fractional"},
    {"missing": "surrogates"},
    {"costs": {(True, False): 5}},
    {"priors": {True: 0.1, False: 0.9}},
    {"monotonic": {"x": -1}},
    {"select": pc.highest_gain_ratio},
    *({"criterion": c} for c in (root_of_gini, pc.absolute_error, deviation)),
    {"criterion": pc.poisson, "shrink": 0},
]


@pytest.mark.parametrize("option", BINDING, ids=lambda option: repr(pc.cart(**option)))
def test_an_option_is_enforced_in_both_directions(option):
    data = mixed_table(option.get("criterion") in (pc.absolute_error, pc.poisson, deviation))
    recipes = pc.cart(), pc.cart(**option)
    verdicts = [
        [not kinds(grow(data, grown), data, judged) - {"summary"} for judged in recipes] for grown in recipes
    ]
    assert verdicts == [[True, False], [False, True]]
    assert kinds(grow(data, recipes[1]), data, recipes[1]) == set()


@pytest.mark.parametrize(
    "recipe", [pc.cart(features=1), pc.cart(thresholds="random"), pc.Recipe(terms=2)], ids=repr
)
def test_a_random_tree_is_right_only_for_a_random_recipe(recipe):
    data = mixed_table()
    assert kinds(grow(data, recipe), data, recipe) == set()
    assert kinds(grow(data, recipe), data, pc.cart())


def test_no_draw_of_two_features_excuses_the_worst_of_three():
    data = pc.classification(
        {"x": [1, 1, 1, 2, 2, 2], "y": [1, 1, 2, 2, 2, 2], "z": [1, 2, 2, 2, 2, 2]}, list("aaabbb")
    )
    recipe = pc.cart(max_depth=1, features=2)
    assert [kinds(stump(data, name, 1.5), data, recipe) for name in "xyz"] == [set(), set(), {"gain"}]


def test_max_leaves_must_go_to_the_highest_gain():
    data = pc.regression({"x": [1, 2, 3, 4]}, [0, 1, 100, 110])
    low, high = ({"feature": "x", "threshold": t, "children": [{}, {}]} for t in (1.5, 3.5))
    found = [
        kinds(stump(data, "x", 2.5, children=c), data, pc.cart(max_leaves=3)) for c in ([{}, high], [low, {}])
    ]
    assert found == [set(), {"order"}]


QUINLAN = [
    pc.id3(),
    pc.c45(),
    pc.c45(min_leaf=1),
    pc.c45(collapse=False),
    pc.id3(select=pc.highest_gain_ratio),
]


def test_id3_and_the_variants_of_c45_are_told_apart(credit):
    data = pc.classification(credit[:80], "Status")
    trees = [grow(data, recipe) for recipe in QUINLAN]
    verdicts = [[pt.check_tree(tree, data, recipe).ok for recipe in QUINLAN] for tree in trees]
    assert verdicts == [[tree == other for other in trees] for tree in trees]
    assert len(set(trees)) >= 4


@given(tables(task="classification"), st.sampled_from(QUINLAN))
def test_no_false_alarm_on_id3_and_c45(table, recipe):
    pt.assert_tree(grow(table.data, recipe), table.data, recipe, conventions=pt.PURECART)


@FEWER
@given(problems(tables(extreme=False), vary=["min_leaf", "categories", "missing", "max_leaves"]))
def test_no_false_alarm_on_a_users_criterion(problem):
    table, recipe = problem
    recipe = evolve(recipe, criterion=root_of_gini if table.data.classes else deviation)
    pt.assert_tree(grow(table.data, recipe), table.data, recipe)


def test_what_is_beyond_it_is_never_passed_in_silence():
    rng = np.random.default_rng(0)
    table = {"k": np.arange(140) % 14}
    three, two = (pc.classification(table, rng.integers(0, n, 140), categorical=["k"]) for n in (3, 2))
    stump = evolve(STUMP, categories="subsets")
    report = pt.check_tree(grow(three, stump), three, stump)
    assert not report.ok and not report.faults
    assert "k has 14 values" in str(report)
    assert not pt.check_tree(
        grow(three, stump), three, stump, conventions=pt.Conventions(max_categories=14)
    ).unchecked
    assert pt.check_tree(grow(two), two).ok
    own = pc.cart(select=lambda candidates: candidates[-1] if candidates else None)
    assert "select" in pt.check_tree(grow(STEPS, own), STEPS, own).unchecked[0]


def test_a_subset_that_min_leaf_hides_from_the_order_is_a_note():
    data, recipe = pc.regression({"k": list("abbc")}, [0, 1, 1, 5]), pc.cart(min_leaf=2)
    report = pt.check_tree(grow(data, recipe), data, recipe)
    assert report.ok
    assert "out of the order" in report.notes[0]


@pytest.mark.parametrize("change", [{"rows": 5}, {"weight": 3.0}, {"value": 2.0001}, {"spread": 1.1}])
def test_each_figure_of_a_summary_is_checked(change):
    data = pc.regression({"x": [1, 1]}, [1, 3])
    tree = grow(data)
    assert kinds(tree.with_root(pc.Leaf(evolve(tree.root.summary, **change))), data)


def test_a_deep_tree_needs_no_recursion():
    data = pc.classification({"x": range(1100)}, np.arange(1100) % 2)
    tree = grow(data)
    assert tree.depth > 1000
    assert pt.check_tree(tree, data).ok


def test_the_wrong_data_gets_an_error():
    with pytest.raises(pc.DataError, match="'x'"):
        pt.check_tree(grow(STEPS), pc.classification({"y": [1, 2]}, ["a", "b"]))
    with pytest.raises(pc.DataError, match="classification"):
        pt.check_tree(grow(STEPS), pc.regression({"x": [1, 2]}, [1, 2]))
    with pytest.raises(pc.OptionError, match="must be a Tree"):
        pt.check_tree({}, STEPS)


def test_diff_tells_ties_from_real_differences():
    best, twin = grow(STEPS), pc.classification({"x": [1, 2], "z": [2, 1]}, ["a", "b"])
    assert pt.diff(best, stump(STEPS, "x", 3.1), STEPS) is None
    real = pt.diff(best, stump(STEPS, "z", 1.5), STEPS)
    assert (real.is_tie, real.gains, real.path) == (False, (0.5, 0.1), ())
    assert pt.diff(grow(twin), stump(twin, "z", 1.5), twin).is_tie
    wrong = pt.diff(best, stump(STEPS, "x", 3.5, children=[{}, {"prediction": "a"}]), STEPS)
    assert (wrong.is_tie, wrong.path, wrong.rows) == (False, ("x > 3.5",), (3, 4, 5))
    assert pt.diff(*(pt.from_dicts({"prediction": label}, STEPS) for label in "ab"), STEPS).is_tie


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 9)), min_size=1, max_size=12))
def test_running_deviations_are_the_least_over_every_centre(rows):
    prefixes = (rows[:size] for size in range(1, len(rows) + 1))
    wanted = [min(sum(w * abs(y - centre) for y, w in prefix) for centre, _ in prefix) for prefix in prefixes]
    assert list(exact.running_deviations(*zip(*rows, strict=True))) == wanted


def test_logarithms_keep_their_second_order_term():
    tiny = Fraction(1, 10**60)
    assert abs((tiny - exact.ln(10**60 + 1, 10**60)) / tiny**2 - Fraction(1, 2)) < 1e-30


def test_the_checker_imports_no_split_logic():
    folder, waiting, seen = Path(pt.__file__).parent, ["purecart.testing.checker"], set()
    while waiting:
        source = (folder / f"{waiting.pop().split('.')[-1]}.py").read_text()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                is_package = node.module in ("purecart", "purecart.testing", "purecart.learn")
                names = {f"{node.module}.{name.name}" for name in node.names} if is_package else {node.module}
                waiting += [name for name in names - seen if name.startswith("purecart.testing.")]
                seen |= names
    # It needs the recipe's type, the selectors' identities, and the errors for a recipe that does not suit.
    allowed = {"purecart.learn.recipes", "purecart.learn.select", "purecart.learn.training"}
    barred = ("learn", "_engine", "conventions", "estimates", "quinlan", "growing", "prediction")
    assert {name for name in seen if name.startswith(tuple(f"purecart.{b}" for b in barred))} == allowed
