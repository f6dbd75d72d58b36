import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from attrs import evolve
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import purecart as pc
import purecart.testing as pt
from purecart.sklearn import from_sklearn
from purecart.testing.report import KINDS
from tests.sklearn.versions import IS_RECENT


def branch(feature, threshold, *children, **keys):
    return {"feature": feature, "threshold": threshold, "children": list(children or [{}, {}])} | keys


def test_a_hundred_harmless_faults_do_not_hide_a_deeper_one():
    data = pc.classification({"x": range(120)}, np.arange(120) % 2)
    node = branch("x", 118.4, {"prediction": 1}, {})
    for row in reversed(range(118)):
        node = branch("x", row + 0.4, {}, node)
    conventions = pt.Conventions(unseen="anywhere")
    tree = pt.from_dicts(node, data, conventions=conventions)
    report = pt.check_tree(tree, data)
    assert (report.kinds, report.nodes) == (("threshold", "prediction"), 239)
    assert all(words in str(report) for words in ("it predicts 1", "more: threshold (96)", "100 of the 119"))
    waived = pt.check_tree(tree, data, conventions=evolve(conventions, waive=["threshold"]))
    assert (waived.kinds, waived.ok) == (("prediction",), False)
    waived = pt.check_tree(tree, data, conventions=evolve(conventions, waive=report.kinds))
    assert waived.ok and "Waived: threshold (100), prediction (1)" in str(waived)


@pytest.mark.parametrize(
    ("recipe", "kind"), [(pc.cart(max_depth=0), "limit"), (pc.cart(max_depth=1, quantiles=2), "question")]
)
def test_one_fault_at_a_node_does_not_hide_a_poor_split_there(recipe, kind):
    data = pc.classification({"x": [1, 2, 3, 4]}, list("aabb"))
    assert pt.check_tree(pt.from_dicts(branch("x", 1.5), data), data, recipe).kinds == (kind, "gain")


def test_a_needless_split_is_not_a_broken_limit():
    data = pc.regression({"x": [1, 2]}, [3, 3])
    tree = pt.from_dicts(branch("x", 1.5), data)
    assert pt.check_tree(tree, data).kinds == ("pure",)
    assert pt.check_tree(tree, data, pc.cart(max_depth=0)).kinds == ("pure", "limit")


def test_only_known_kinds_can_be_waived_and_each_is_documented():
    assert pt.Conventions(waive="pure") == pt.Conventions(waive=["pure"])
    with pytest.raises(pc.OptionError, match=r"'stopped early'.*not 'early'"):
        pt.Conventions(waive=["early"])
    page = (Path(__file__).parents[2] / "docs" / "checking.md").read_text()
    table = page.split("| `fault.kind` |")[1].split("\n\n")[0]
    assert set(re.findall("`(.*?)`", "".join(re.findall(r"(?m)^\|(.*?)\|", table)))) == set(KINDS)


def test_a_path_brackets_its_alternatives():
    data = pc.classification({"x": [1, 2, None, 4], "z": [1, 2, 2, 1]}, list("abab"))
    tree = pt.from_dicts(branch("x", 3, branch("z", 1.5), {}, missing=0), data)
    assert pt.check_tree(tree, data).faults[-1].path == ("(x <= 3 or missing)", "z > 1.5")


@pytest.mark.skipif(not IS_RECENT, reason="this scikit-learn miscounts rows with gaps")
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_scikit_learns_trees_need_no_further_argument(kind):
    rng = np.random.default_rng(0)
    table = np.where(rng.random((80, 3)) < 0.1, np.nan, rng.normal(size=(80, 3)))
    y = np.nansum(table, axis=1) + rng.normal(size=80)
    make, y = (pc.classification, y > 0) if kind is DecisionTreeClassifier else (pc.regression, y)
    data, recipe = make(table, y), pc.cart(max_depth=4)
    tree = from_sklearn(kind(max_depth=4, random_state=0).fit(table, y))
    pt.assert_tree(tree, data, recipe)
    pt.assert_tree(pickle.loads(pickle.dumps(tree)), data, recipe)
    assert "threshold" in pt.check_tree(tree, data, recipe, conventions=pt.Conventions()).kinds
    drawn = from_sklearn(kind(max_depth=4, splitter="random", random_state=0).fit(table, y))
    assert {"gain", "threshold"} <= set(pt.check_tree(drawn, data, recipe).kinds)
    pt.assert_tree(drawn, data, evolve(recipe, thresholds="random"))


def test_a_leaf_may_hold_a_float32_only_if_the_conventions_say_so():
    data = pc.regression({"x": [1]}, [0.1])
    found = [
        pt.check_tree(
            pt.from_dicts({"prediction": value}, data, conventions=pt.Conventions(float32=is_on)), data
        ).ok
        for value, is_on in [
            (float(np.float32(0.1)), True),
            (float(np.float32(0.1)), False),
            (0.1 + 1e-9, True),
        ]
    ]
    assert found == [True, False, False]


def test_only_purecart_is_held_to_the_guard_on_many_categories():
    data = pc.classification(
        {"k": np.arange(14), "x": np.arange(14) % 4}, np.arange(14) % 2, categorical=["k"]
    )
    recipe = pc.cart(max_depth=1)
    tree = pc.grow(data, evolve(recipe, categories="subsets"), backend="definition")
    verdicts = [
        pt.check_tree(tree, data, recipe, conventions=pt.Conventions(guard=g)).ok for g in (True, False)
    ]
    assert verdicts == [False, True]
