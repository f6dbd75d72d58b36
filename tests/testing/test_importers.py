import datetime as dt
import json

import numpy as np
import pytest

import purecart as pc
import purecart.testing as pt

DATA = pc.classification({"x": [1, 2, 3, 4], "k": ["u", "v", None, "u"]}, ["a", "b", "b", "a"])


def stump(**keys):
    return {"feature": "x", "threshold": 2.5, "children": [{}, {}]} | keys


def test_json_with_categories_gives_the_tree_that_we_grow():
    text = """{"feature": 1, "groups": [["u"], ["v", "absent"]], "missing": 1,
               "children": [{"rows": 2}, {"counts": [0, 2]}]}"""
    assert pt.from_dicts(json.loads(text), DATA) == pc.grow(DATA)


def test_dates_are_microseconds():
    data = pc.regression({"day": [dt.date(1970, 1, 1), dt.date(1970, 1, 3)]}, [0, 1])
    assert pt.from_dicts(stump(feature="day", threshold=86_400e6), data) == pc.grow(data)


def test_a_leaf_predicts_what_it_says_and_only_a_wrong_label_is_a_fault():
    for label in "ab":
        tied = pt.from_dicts({"prediction": label}, DATA)
        assert pc.predict(tied, DATA).tolist() == [label] * 4
        assert pt.check_tree(tied, DATA, pc.cart(max_depth=0)).ok
    three = DATA.subset([0, 1, 2])
    report = pt.check_tree(pt.from_dicts({"prediction": "a"}, three), three, pc.cart(max_depth=0))
    assert [fault.kind for fault in report.faults] == ["prediction"]


def test_arrays_may_be_numpys_and_of_any_depth():
    depth = 1500
    data = pc.regression({"x": [0, depth]}, [0, 1])
    branch = np.arange(2 * depth + 1) % 2 == 0
    branch[-1] = False
    node = np.arange(len(branch))
    arrays = {"left": np.where(branch, node + 1, -1), "right": np.where(branch, node + 2, -1)}
    tree = pt.from_arrays(arrays | {"feature": 0 * node, "threshold": node / 2 + 0.5}, data)
    assert tree.depth == depth
    assert pc.predict(tree, data).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ([], "must be a dict"),
        (stump(a=1, b=2, c=3, d=4, left={}), "unknown key 'a'"),
        (stump(feature="y"), "feature must be one of"),
        (stump(feature=2), "feature must be one of"),
        (stump(threshold="high"), "must be a number"),
        (stump(feature="k"), "needs groups"),
        ({"feature": "k", "groups": "uv", "children": [{}, {}]}, "list of lists"),
        (stump(children=[{}]), "2 children"),
        (stump(missing=2), "position of a child"),
        ({"counts": [1]}, "weight of each"),
        ({"prediction": "c"}, "not among the classes"),
    ],
)
def test_a_bad_node_is_named(node, words):
    with pytest.raises(pc.ModelError, match=words):
        pt.from_dicts(node, DATA)


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [
        ([1, 1, -1], [2, 2, -1], "reached twice"),
        ([1, -1, -1], [3, -1, -1], "3 nodes"),
        ([1], [2, 3], "one entry"),
    ],
)
def test_arrays_that_are_no_tree_are_refused(left, right, words):
    with pytest.raises(pc.ModelError, match=words):
        pt.from_arrays({"left": left, "right": right, "feature": [0] * 3, "threshold": [2.5] * 3}, DATA)


def test_a_leaf_that_no_row_reaches_is_empty():
    data = pc.classification({"n": [0] * 4 + [1] * 8, "c": [*"aabbaaabbbzz"]}, [*"AABBCCCCCCCC"])

    def imported(first, empty):
        low = {
            "feature": "c",
            "groups": [["a"], ["b"], ["z"]],
            "children": [first, {}, empty],
            "missing": None,
        }
        return pt.from_dicts({"feature": "n", "threshold": 0, "children": [low, {}]}, data, pc.c45())

    tree = imported({}, {"prediction": "B"})
    assert pt.check_tree(tree, data, pc.c45()).ok
    assert [child.summary.rows for child in tree.root.children[0].children] == [2, 2, 0]
    tree = imported({}, {"prediction": "C"})
    rows = {"n": [0, 0], "c": ["z", None]}  # the empty leaf takes no share of a gap
    assert pc.predict_proba(tree, rows).round(9).tolist() == [[0, 0, 1], [0.5, 0.5, 0]]
    assert pc.from_json(pc.to_json(tree)) == tree
    assert not pt.check_tree(imported({"rows": 0}, {}), data, pc.c45()).ok
