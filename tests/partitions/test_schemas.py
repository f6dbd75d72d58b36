import datetime as dt
import warnings
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from tests.partitions.tables import customers, cut, partitioned

POOLS = [
    ["a", "b", "c", None],
    ["1", "2", "?", None],
    ["1.5", "2", "?", "NA", "word", None],
    ["007", "8", "?", None],
    ["True", "False", "?", None],
    [1.5, 2.0, np.inf, None],
    [True, False, None],
    [Decimal("1.5"), Decimal(2), None],
    [dt.date(2020, 1, 1), dt.date(2021, 1, 1), None],
    [dt.datetime(2020, 1, 1, tzinfo=dt.UTC), None],
    [dt.timedelta(1), dt.timedelta(2), None],
]


def column_of(*parts, **options):
    table = partitioned(*({"x": part, "y": np.zeros(len(part))} for part in parts))
    return pc.regression(table, "y", **options).schema.columns[0]


@settings(max_examples=150)
@given(
    st.sampled_from(POOLS).flatmap(lambda p: st.lists(st.lists(st.sampled_from(p), max_size=3), max_size=4))
)
def test_a_column_is_the_same_however_it_is_partitioned(parts):
    whole = [value for part in [*parts, [None]] for value in part]
    with warnings.catch_warnings(action="ignore", category=pc.DataWarning):
        expected = pc.regression({"x": whole}, [0] * len(whole)).schema.columns[0]
        assert column_of(*parts, [None]) == expected


def test_the_schema_is_that_of_the_rows_with_weight():
    frame = customers().drop(columns="amount")
    frame.loc[:49, "weight"], frame.loc[:9, "town"], frame.loc[:9, "kind"] = 0, "Derby", "none"
    data = pc.classification(cut(frame, 0, 50, 90, 90, 200), "kind", weights="weight")
    whole = pc.classification(frame, "kind", weights="weight").weighted()
    assert (data.schema, data.schema.roles, len(data)) == (whole.schema, whole.schema.roles, len(whole))
    assert data.class_weights == tuple(frame[50:].groupby("kind").weight.sum())
    assert repr(data) == f"<PartitionedDataset: {len(whole)} rows in 6 partitions, 5 features, 3 classes>"


def test_text_that_spells_numbers_in_one_partition_stays_text_if_another_has_words():
    numbers = [f"{i}.5" for i in range(60)] * 2
    with pytest.warns(pc.DataWarning, match="look like numbers"):
        assert column_of(numbers, ["unknown"]).categories == tuple(sorted({*numbers, "unknown"}))


def test_categories_are_joined_by_value():
    assert column_of(pd.Categorical(["b", "c"]), pd.Categorical(["a"], ["z", "a"]), ["d"]).categories == (
        *"abcd",
    )
    assert column_of([3, 1], [2.0, None], categorical=["x"]) == pc.Column("x", "category", (1, 2, 3))
    assert column_of(pd.Categorical([1]), np.arange(2, 99)).categories == tuple(range(1, 99))


def test_parts_of_an_order_are_joined_if_they_settle_it():
    def ordered(letters):
        return pd.Categorical([letters[0]], [*letters], ordered=True)

    assert column_of(ordered("ML"), ordered("SM")) == pc.Column("x", "ordered", "SML")
    for other in ("LM", "SL"):
        with pytest.raises(pc.DataError, match="do not declare one order"):
            column_of(ordered("ML"), ordered(other))


def test_labels_keep_their_type_and_their_order():
    narrow = partitioned({"x": [1], "y": np.int8([3])}, {"x": [2], "y": np.int8([1])})
    assert pc.classification(narrow, "y").schema.labels().dtype == np.int8
    grades = pd.Categorical(["good", "bad"], ["good", "fair", "bad"], ordered=True)
    assert pc.classification(cut(pd.DataFrame({"x": [1, 2], "y": grades}), 1), "y").class_order == (
        "good",
        "bad",
    )


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"x": ["a", "b"]}, "column 'x' holds numbers in partition 0 and text in partition 1"),
        ({"y": ["a", "b"]}, "column 'y' holds numbers in partition 0 and text in partition 1"),
        ({"y": [1, None]}, "in partition 1, the target 'y' is missing in row 1"),
        ({"w": [1, -1]}, "in partition 1, the weights 'w' must not be negative"),
        ({"x": [2**60 + 1, 2**60 + 2]}, "in partition 1, column 'x' has different values that are equal"),
    ],
)
def test_a_fault_names_its_partition(second, message):
    first = {"x": [1, 2], "y": [0, 1], "w": [1, 1]}
    with pytest.raises(pc.DataError, match=message):
        pc.classification(partitioned(first, first | second), "y", weights="w")


def test_a_table_needs_rows_and_named_columns():
    table = partitioned({"x": [1], "y": [1], "w": [0]})
    with pytest.raises(pc.DataError, match="no rows that have weight"):
        pc.classification(table, "y", weights="w")
    with pytest.raises(pc.DataError, match="no column 'Y'"):
        pc.classification(table, "Y")
    with pytest.raises(pc.OptionError, match="target must name its columns"):
        pc.classification(table, ["yes"])
    for values in (table.y.compute(), [1], np.ones(1)):
        with pytest.raises(pc.OptionError, match="target must be the name of one of its columns"):
            pc.classification(table, values)


def test_dask_series_are_read_as_series_in_memory_are():
    frame = customers().sample(frac=1, random_state=0).set_axis(np.arange(240) % 7)
    lazy, whole = (
        pc.regression(rows[["x", "town"]], rows.amount.abs() * rows.weight, exposure=rows.weight)
        for rows in (cut(frame, 0, 90), frame)
    )
    assert (lazy.schema, lazy.schema.roles) == (whole.weighted().schema, whole.schema.roles)
    forest = pc.grow_forest(lazy, pc.cart(max_depth=2), trees=2)
    assert forest == pc.grow_forest(whole, pc.cart(max_depth=2), trees=2)
    assert pc.evaluate(forest, lazy).mse == pytest.approx(pc.evaluate(forest, whole).mse)


def test_a_series_that_does_not_match_the_table_or_is_a_feature_is_refused():
    frame = pd.DataFrame({"x": range(4), "y": [0, 1] * 2})
    table = cut(frame, 2)
    for other, message in [
        (cut(frame), "has 1 partition but the table has 2"),
        (cut(frame, 1), "another index"),
        (cut(frame[::-1], 2), "another index"),
    ]:
        with pytest.raises(pc.DataError, match=message):
            pc.classification(table[["x"]], other.y)
    with pytest.raises(pc.DataError, match="named 'y', as a feature is"):
        pc.classification(table, table.y > 0)


def test_too_many_classes_are_refused(monkeypatch):
    monkeypatch.setattr("purecart.data.partitions.dataset.MAX_CLASSES", 3)
    with pytest.raises(pc.DataError, match="more classes than the limit of 3"):
        pc.classification(cut(pd.DataFrame({"x": 0, "y": range(4)}), 2), "y")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Unnamed: 0": range(40)}, "like a saved index"),
        ({"x": ["Ayr"] * 20 + ["ayr"] * 20}, "both 'Ayr' and 'ayr'"),
        ({"x": 0, "y": np.arange(40) / 7}, "use regression"),
    ],
)
def test_doubtful_columns_are_warned_of_in_the_users_process(columns, message):
    with pytest.warns(pc.DataWarning, match=message):
        pc.classification(cut(pd.DataFrame({"y": [0, 1] * 20} | columns), 20), "y")


def test_parquet_files_with_some_columns_left_out(tmp_path):
    frame = customers()
    for number, part in frame.groupby("kind"):
        part.astype({"town": "category"}).to_parquet(tmp_path / f"{number}.parquet")
    names = ["x", "town", "kind"]
    data = pc.classification(dd.read_parquet(tmp_path)[names], "kind")
    options = {"recipe": pc.cart(max_depth=2), "trees": 2}
    assert pc.grow_forest(data, **options) == pc.grow_forest(
        pc.classification(frame[names], "kind"), **options
    )
