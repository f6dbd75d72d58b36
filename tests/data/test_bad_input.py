import datetime as dt
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import purecart as pc

X = {"x": [1, 2]}
WIDE = pd.DataFrame(np.eye(12)).add_prefix("c")


@pytest.mark.parametrize(
    ("table", "target", "message"),
    [
        ({}, [], "no rows"),
        ([], [], "no rows"),
        ({"x": []}, [], "no rows"),
        (np.empty((0, 2)), [], "no rows"),
        (pd.DataFrame({"x": [], "y": []}), "y", "no rows"),
        ({"x": [1, 2], "z": [1]}, [0, 1], "'z' has 1 row but column 'x' has 2"),
        ([[1, 2], [3]], [0, 1], "row 1 has 1 values"),
        ([1, 2], [0, 1], "row 0 is 1"),
        (np.arange(2), [0, 1], "reshape"),
        ({"x": 1}, [0], "'x' must be a list"),
        ({"x": "ab"}, [0, 1], "'x' must be a list"),
        ({"x": np.eye(2)}, [0, 1], "'x' must have one value for each row"),
        ("data.csv", "y", "not a str"),
        (None, "y", "not a NoneType"),
        (pl.LazyFrame(X), [0, 1], "collect"),
        (sparse.eye(2).tocsr(), [0, 1], "dense"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), [0], "duplicate"),
        (pa.table([[1], [2]], names=["x", "x"]), [0], "duplicate"),
        ({1: [1], "1": [2]}, [0], "more than one column named '1'"),
        ({"x": [1, "1"]}, [0, 1], r"'x' mixes numbers \(row 0: 1\) and text \(row 1: '1'\)"),
        (pd.DataFrame({"x": ["1", "1", 1]}), [0, 1, 2], r"'x' mixes text .* numbers \(row 2"),
        (
            pd.DataFrame({"x": ["1"] * 200 + [1]}, dtype=object),
            [0] * 201,
            r"'x' mixes text .* numbers \(row 200",
        ),
        ({"x": [dt.date.min, dt.datetime.min]}, [0, 1], "'x' mixes dates"),
        ({"x": [dt.datetime.now(dt.UTC), dt.datetime.min]}, [0, 1], "'x' mixes datetimes with"),
        ({"x": ["a", [2]]}, [0, 1], "'x' holds a list"),
        (pl.DataFrame({"x": [[1], [2]]}), [0, 1], "'x' holds a list"),
        ({"x": [b"a", b"b"]}, [0, 1], "'x' holds a bytes"),
        (np.eye(2) * 1j, [0, 1], "'x0' holds a complex"),
        ({"x": [1, 10**400]}, [0, 1], "'x' holds a number too large"),
        ({"x": np.array([0, 10**15], "M8[s]")}, [0, 1], "'x' is out of range in row 1"),
        ({"price": [1, 2]}, "Price", "no column 'Price'.*did you mean 'price'"),
        ({"AGE": [1], "RISK": [1]}, "risk", "did you mean 'RISK'"),
        ({"age;risk": ["1;2"]}, "risk", "part of the name 'age;risk', so tell the reader what separates"),
        (X, None, "the target must be a list"),
        (X, [0], "the target has 1 row but the table has 2"),
        (np.eye(2), [0], "the target has 1 row but the table has 2"),
        (X, [0, None], "the target is missing in row 1"),
        (X, np.array([0, math.nan]), "the target is missing in row 1"),
        (pd.DataFrame({"x": [1, None], "y": [1, None]}), "y", "the target 'y' is missing in row 1"),
        (X, [0, math.inf], "the target is infinite in row 1"),
        (X, [1, "1"], "the target mixes"),
        (X, np.zeros((2, 2, 2)), "the target must have one value for each row"),
        (WIDE, WIDE["c3"], "also the table's column 'c3'"),
        (pl.DataFrame(X), pl.DataFrame(X)["x"], "also the table's column 'x'"),
        (WIDE, pd.Series(range(12))[::-1], "index of the table in another order"),
        (WIDE, pd.DataFrame(range(12))[::-1], "index of the table in another order"),
        ({"a": WIDE["c0"], "b": WIDE["c1"][::-1]}, range(12), "index of column 'a' in another order"),
        (np.broadcast_to(0.0, (10**9 + 1, 1)), [0], "limits are"),
        (np.broadcast_to(0, (1, 10**6 + 1)), [0], "limits are"),
        ({"x": range(10**9 + 1)}, [0], "limits are"),
    ],
)
@pytest.mark.parametrize("task", [pc.classification, pc.regression])
def test_a_bad_table_or_target_is_refused_by_name(task, table, target, message):
    with pytest.raises(pc.DataError, match=message):
        task(table, target)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "negative, but row 1"),
        ([1, math.nan], "missing in row 1"),
        ([1, math.inf], "infinite in row 1"),
        ([0, 0], "all zero"),
        ([1], "the weights has 1 row"),
        (["1", "heavy"], "must be numbers.*'heavy'"),
        ([1e308, 1e308], "rescale"),
        ([1, 1e-320], "rescale"),
        ("w", "no column 'w'"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(pc.DataError, match=message):
        pc.classification(X, [0, 1], weights=weights)


def test_other_bad_arguments_are_refused():
    with pytest.raises(pc.KindError, match=r"must be numbers but holds text \(row 1: 'n.d.'\)"):
        pc.regression(X, ["1.5", "n.d."])
    with pytest.raises(pc.DataError, match=r"no column 'z' \(a feature named in categorical=\)"):
        pc.regression(X, [0, 1], categorical=["z"])
    with pytest.raises(pc.OptionError, match="categorical"):
        pc.regression(X, [0, 1], categorical=True)
    with pytest.raises(pc.OptionError, match="workers"):
        pc.regression(X, [0, 1], workers=0)
    with pytest.raises(pc.DataError, match="10,001 classes and the limit is 10,000"):
        pc.classification({"x": range(10_001)}, range(10_001))


def test_rows_are_matched_by_position_where_no_index_disagrees():
    shuffled, expected = WIDE[::-1], pc.regression(WIDE[::-1].reset_index(drop=True), range(12))
    for target in (
        pd.Series(range(12), shuffled.index),
        pd.array(range(12)),
        pd.Series(range(12), range(50, 62)),
    ):
        assert pc.regression(shuffled, target) == expected


@pytest.mark.parametrize(
    ("table", "target"),
    [({"x": [1]}, ["a"]), (X, ["a", "a"]), ({"x": [1, 1], "k": ["u", "u"], "z": [None, None]}, ["a", "b"])],
)
def test_one_row_one_class_and_constant_columns_give_one_leaf(table, target):
    tree = pc.grow(pc.classification(table, target))
    assert tree.n_leaves == 1 and set(pc.predict(tree, table)) == {"a"}


def test_an_empty_subset_and_an_unknown_column_are_refused_by_name():
    with pytest.raises(pc.DataError, match="at least one row"):
        pc.iris().subset([])
    with pytest.raises(pc.DataError, match="did you mean 'petal_width'"):
        pc.iris().column("petal width")


@pytest.mark.parametrize(
    "read",
    [
        lambda table: pc.survival(table, "a", "a"),
        lambda table: pc.regression(table, "a", weights="a"),
        lambda table: pc.regression(table, ["a", "b"], exposure="a"),
        lambda table: pc.classification(table, "b", weights="a", categorical=["a"]),
    ],
)
def test_a_column_with_two_roles_is_not_called_absent(read):
    with pytest.raises(pc.DataError, match=r"the column 'a' is .* and has another role too"):
        read({"x": [1, 2], "a": [1, 1], "b": [0, 1]})
