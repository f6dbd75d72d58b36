"""The forms that several targets come in, and what is refused."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from attrs import evolve

import purecart as pc

X, Y = {"x": [1, 2, 3]}, {"u": [1.0, 2.0, 4.0], "v": [5, 0, 0]}
FRAME, VALUES = pd.DataFrame(X | Y), np.array([*Y.values()]).T
DATA = pc.regression(X | Y, ["u", "v"])


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_names_and_tables_of_targets_make_equal_data(form):
    assert (DATA.features, DATA.schema.targets, DATA.targets.tolist()) == (
        ("x",),
        ("u", "v"),
        VALUES.tolist(),
    )
    for names in (["u", "v"], ("u", "v"), FRAME.columns[1:], np.array(["u", "v"])):
        assert pc.regression(form(X | Y), names) == DATA
    assert pc.regression(form(X), form(Y)) == DATA


def test_an_arrays_targets_are_numbered_and_copied():
    values = VALUES.copy()
    data = pc.regression(X, values)
    values[:] = 0
    assert (data.schema.targets, data.targets.tolist()) == (("y0", "y1"), VALUES.tolist())
    assert pc.regression(X, VALUES.tolist()) == data
    assert pc.regression(FRAME.to_numpy(), ["x2", "x0"]).targets.tolist() == [[5, 1], [0, 2], [0, 3]]


def test_as_many_names_as_rows_are_names_but_numbers_in_text_are_values():
    assert pc.regression(FRAME[:2], ["u", "v"]).schema.targets == ("u", "v")
    assert pc.regression({"1": [5, 6], "2": [7, 8]}, ["1", "2"]).targets.tolist() == [1, 2]
    assert pc.regression({"1": [5, 6, 7], "2": [7, 8, 9], **X}, ["1", "2"]).schema.targets == ("1", "2")
    assert pc.classification(FRAME[:2], ["u", "v"]).classes == ("u", "v")


def test_one_column_is_a_single_target():
    plain = pc.regression(X, Y["u"])
    assert pc.regression(FRAME[["x", "u"]], ["u"]) == plain
    for column in (VALUES[:, :1], FRAME[["u"]], {"u": Y["u"]}, VALUES[:, :1].tolist()):
        assert pc.regression(X, column) == plain


def test_exposure_makes_a_rate_of_each_target_which_is_shrunk_as_it_would_be_alone():
    data = pc.regression(X, Y | {"w": [0, 0, 0]}, exposure=[1, 2, 4])
    tree = pc.grow(data)
    assert (data.targets.tolist(), tree.schema.loss) == ([[1, 5, 0], [1, 0, 0], [1, 0, 0]], "poisson")
    alone = pc.grow(pc.regression(X, Y["v"], exposure=[1, 2, 4]))
    assert pc.predict(tree, X).tolist() == [[1, rate, 0] for rate in pc.predict(alone, X)]
    assert pc.refit(tree, data) == tree


@pytest.mark.parametrize(
    ("table", "target", "message"),
    [
        (FRAME, ["u", "w"], r"no column 'w' \(a target\)"),
        (FRAME, ["U", "V"], "did you mean 'u'"),
        (FRAME, ["u", "v", "u"], "the target 'u' is given 2 times"),
        (X, FRAME[["u", "u"]], "the target 'u' is given 2 times"),
        (X, Y | {"v": [1, None, 3]}, "the target 'v' is missing in row 1"),
        (X, [[1, 2], [3, 4], [5, np.inf]], "the target 'y1' is infinite in row 2"),
        (X, np.ma.masked_equal(VALUES, 4), "the target 'y0' is missing in row 2"),
        (X, Y | {"v": [*"abc"]}, "the target 'v' must be numbers"),
        (X, Y | {"v": [1]}, "the target 'v' has 1 row but the table has 3"),
        (X, [[1, 2], [3], [5, 6]], "in the targets, row 1 has 1 values"),
        (FRAME, FRAME[["u", "v"]], "also the table's column 'u'"),
        (FRAME[["x"]], FRAME[["u", "v"]][::-1], "index of the table in another order"),
    ],
)
def test_bad_targets_are_refused_by_name(table, target, message):
    with pytest.raises(pc.PurecartError, match=message):
        pc.regression(table, target)


@pytest.mark.parametrize("target", [["u", "v"], VALUES, FRAME[["u", "v"]]])
def test_classification_points_to_regression(target):
    with pytest.raises(pc.DataError, match="only regression takes several targets"):
        pc.classification(FRAME, target)


def test_a_model_refuses_data_with_other_targets():
    tree = pc.grow(DATA)
    for other in (Y["u"], {"u": Y["u"], "w": Y["v"]}, np.c_[VALUES, VALUES]):
        with pytest.raises(pc.DataError, match=r"the model has the targets \['u', 'v'\], but the rows have"):
            pc.evaluate(tree, pc.regression(X, other))
    with pytest.raises(pc.DataError, match="the model has one target"):
        pc.evaluate(pc.grow(pc.regression(X, Y["u"])), DATA)
    with pytest.raises(pc.DataError, match="not the data that the forest was grown on"):
        pc.out_of_bag(pc.grow_forest(DATA, trees=2), pc.regression(X, Y | {"v": [5, 0, 1]}))


def test_options_that_need_one_target_say_so():
    with pytest.raises(pc.OptionError, match="monotonic constraints do not work with several targets"):
        pc.grow(DATA, pc.cart(monotonic={"x": 1}))
    with pytest.raises(pc.OptionError, match="row 2 has -1"):
        pc.grow(pc.regression(X, Y | {"v": [0, 0, -1]}), pc.cart(criterion=pc.poisson))


def test_a_criterion_of_your_own_is_averaged_over_the_targets():
    tree = pc.grow(DATA, pc.cart(criterion=lambda m: m[2] / m[0] - (m[1] / m[0]) ** 2))
    assert tree == pc.grow(DATA)
    assert pc.impurity(tree.root.summary, tree.schema, criterion=lambda m: m[1] / m[0]) == pytest.approx(2)


@pytest.mark.parametrize(
    "summary",
    [
        pc.ValueSummary(1, 1, 0),
        pc.VectorSummary(1, 1, (0, 0, 0), (0, 0, 0)),
        pc.VectorSummary(1, 1, (0, np.nan), (0, 0)),
        pc.VectorSummary(1, 1, (0, 0), (0, 0), (1, np.nan)),
        pc.VectorSummary(1, 1, (0, 0), (0, 0), (1,)),
    ],
)
def test_a_node_must_have_a_figure_for_each_target(summary):
    with pytest.raises(pc.ModelError):
        pc.Tree(pc.Leaf(summary), DATA.schema)


@pytest.mark.parametrize("change", [{"targets": ["u"]}, {"targets": ["u", "u"]}, {"classes": [0, 1]}])
def test_a_schema_needs_several_distinct_targets_of_a_regression(change):
    with pytest.raises(pc.ModelError, match="targets"):
        evolve(DATA.schema, **change)


@pytest.mark.parametrize("values", [[], [1, 2, 3, 4, 5], [[1] * 5], [[1] * 5] * 3, [[1] * 5, [1]], "u"])
@pytest.mark.parametrize("table", ["nodes", "estimates"])
def test_json_with_the_wrong_number_of_targets_is_refused(table, values):
    saved = json.loads(pc.to_json(pc.grow(DATA, pc.cart(criterion=pc.poisson))))
    assert (saved["target"]["names"], np.shape(saved["trees"][0][table]["values"])) == (["u", "v"], (2, 5))
    saved["trees"][0][table]["values"] = values
    with pytest.raises(pc.ModelError):
        pc.from_json(json.dumps(saved))
