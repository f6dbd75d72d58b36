import pickle
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import purecart as pc
from purecart.data.partitions.shares import blocks_of, shares_of
from tests.partitions.tables import customers, cut, partitioned

FRAME = customers()
CLASSES, VALUES = FRAME.drop(columns="amount"), FRAME.drop(columns="kind")
COUNTS = VALUES.assign(amount=np.rint(VALUES.amount.abs()) * (VALUES.weight > 0))
SMALL = pc.cart(max_depth=2)


def shares_in(data, *arguments, **options):
    found = dask.compute(*shares_of(data, *arguments, **options))
    return [pd.DataFrame(np.hstack(blocks_of(s, data.schema)).T, columns=["x", "y", "weight"]) for s in found]


def numbered(classes):
    """A table in which a row can be told from its one feature."""
    return pd.DataFrame({"x": np.arange(len(classes)), "y": classes})


@pytest.mark.parametrize(
    ("read", "frame", "roles", "recipe"),
    [
        (pc.classification, CLASSES, {"target": "kind"}, SMALL),
        (
            pc.classification,
            CLASSES,
            {"target": "kind", "weights": "weight"},
            pc.cart(max_depth=2, priors="balanced"),
        ),
        (pc.regression, VALUES, {"target": "amount", "weights": "weight"}, SMALL),
        (pc.regression, VALUES, {"target": ["amount", "weight"]}, SMALL),
        (pc.regression, COUNTS, {"target": "amount", "exposure": "weight"}, SMALL),
    ],
)
def test_a_table_that_fits_one_share_gives_the_forest_of_memory(read, frame, roles, recipe):
    forest, whole = (
        pc.grow_forest(read(cut(frame, 0, 70, 70, 150), **roles), recipe, trees=9),
        read(frame, **roles),
    )
    assert forest == pc.grow_forest(whole, recipe, trees=9)
    assert pc.out_of_bag(forest, whole).error > 0


def test_shares_divide_the_rows_evenly_and_by_class_though_the_table_is_sorted():
    data = pc.classification(cut(numbered([0] * 90 + [1] * 13), 7, 7, 50, 95), "y")
    shares = shares_in(data, 4, range(4), seed=0)
    assert sorted(np.concatenate([share.x for share in shares])) == [*range(103)]
    assert sorted(map(len, shares)) == [25, 26, 26, 26]
    assert sorted(share.y.sum() for share in shares) == [3, 3, 3, 4]
    assert all(len({*(share.x % 4)}) == 4 for share in shares)  # and not every fourth row
    (third,), (reseeded,) = (shares_in(data, 4, [2], seed) for seed in (0, 1))
    assert {*third.x} == {*shares[2].x} != {*reseeded.x}


def test_a_rare_class_is_spread_though_it_has_the_same_place_in_every_partition():
    data = pc.classification(cut(numbered([0, 0, 0, 1] * 8), *range(4, 32, 4)), "y")
    assert [(len(share), share.y.sum()) for share in shares_in(data, 4, range(4), seed=0)] == [(8, 2)] * 4


def test_the_seed_decides_which_shares_get_a_class_of_one_row():
    data = pc.classification(cut(numbered([0] * 7 + [1])), "y")
    assert {shares_in(data, 2, [0], seed)[0].y.sum() for seed in range(6)} == {0, 1}


def test_priors_from_fractional_weights_are_those_of_memory_and_ignore_the_order_of_rows():
    def grown(table, **options):
        data = pc.classification(table, "kind", weights="weight")
        return pc.grow_forest(data, pc.cart(max_depth=1, priors="balanced"), trees=2, **options)

    frame = CLASSES.assign(weight=np.random.default_rng(0).random(len(CLASSES)))
    forward, backward = cut(frame, 100), partitioned(frame[:100][::-1], frame[100:][::-1])
    assert grown(forward) == grown(frame)
    assert grown(forward, rows_per_tree=0.5) == grown(backward, rows_per_tree=0.5)


def test_files_stay_the_partitions_when_few_of_their_columns_are_read(tmp_path):
    parts = [CLASSES[start : start + 40] for start in range(0, 240, 40)]
    for number, part in enumerate(parts):
        part.to_parquet(tmp_path / f"{number}.parquet", index=False)
    x, y = (dd.read_parquet(tmp_path, columns=names) for names in (["x", "is_new", "size"], ["kind"]))
    both = pc.classification(dd.read_parquet(tmp_path)[["x", "kind"]], "kind")
    apart = pc.classification(x[["x"]], y.kind)
    same = pc.classification(partitioned(*(part[["x", "kind"]] for part in parts)), "kind")
    assert "240 rows in 6 partitions" in repr(both)
    assert len({pc.grow_forest(data, SMALL, trees=2, rows_per_tree=0.5) for data in (both, apart, same)}) == 1


def test_a_tree_is_the_one_that_its_share_gives_in_memory(backend):
    data = pc.regression(cut(numbered(np.arange(60) % 7), 25), "y")
    forest = pc.grow_forest(data, trees=5, rows_per_tree=20, seed=3, backend=backend)
    shares = shares_in(data, 3, range(3), seed=3)
    for index, tree in enumerate(forest.trees):
        share = pc.regression({"x": shares[index % 3].x}, shares[index % 3].y.to_numpy())
        assert (tree,) == pc.grow_forest(share, trees=range(index, index + 1), seed=3).trees


def test_neither_the_scheduler_the_shuffle_nor_the_order_in_a_partition_matters():
    def grown(table, **options):
        return pc.grow_forest(pc.classification(table, "kind"), SMALL, trees=4, rows_per_tree=0.34, **options)

    forest = grown(cut(CLASSES, 100))
    with dask.config.set({"scheduler": "threads", "num_workers": 3, "dataframe.shuffle.method": "tasks"}):
        assert grown(partitioned(CLASSES[:100][::-1], CLASSES[100:].sample(frac=1, random_state=0))) == forest
    assert grown(cut(CLASSES, 100), seed=1).trees != forest.trees


def test_the_result_is_an_ordinary_forest_that_can_be_extended():
    data = pc.classification(cut(CLASSES, 100), "kind")
    first, more, both = (
        pc.grow_forest(data, SMALL, trees=trees, rows_per_tree=50) for trees in (2, range(2, 7), 7)
    )
    assert (
        pc.merge_forests(first, more)
        == both
        == pc.from_json(pc.to_json(both))
        == pickle.loads(pickle.dumps(both))
    )
    assert both.schema == pc.classification(CLASSES, "kind").schema
    with pytest.raises(pc.ModelError, match="twice"):
        pc.merge_forests(first, both)
    with pytest.raises(pc.ModelError, match="shares of a Dask DataFrame"):
        pc.out_of_bag(both, pc.classification(CLASSES, "kind"))


@pytest.mark.parametrize(
    "common", [2, 31, 40]
)  # with the rare ones, counts are stored in both of their forms
def test_a_class_that_a_share_lacks_has_no_weight_in_its_trees(common):
    labels = np.repeat(np.arange(common + 2), [1, *[4] * common, 1])
    data = pc.classification(cut(numbered(labels), 5), "y", categorical=["y"])
    forest = pc.grow_forest(data, SMALL, trees=4, rows=pc.subsample(1), rows_per_tree=0.25)
    counts = np.array([tree.root.summary.counts for tree in forest.trees])
    assert counts.sum(axis=0).tolist() == np.bincount(labels).tolist() and (counts[:, 1:-1] == 1).all()
    assert pc.from_json(pc.to_json(forest)) == forest


@pytest.mark.parametrize(
    "options",
    [
        {"recipe": pc.cart(costs={("c", "a"): 5, ("a", "b"): 2})},
        {"recipe": pc.cart(costs={("a", "b"): 0})},
        {"recipe": pc.cart(priors={"a": 1, "b": 2, "c": 3})},
        {"recipe": pc.cart(priors="balanced", costs="balanced")},
        {"rows": pc.bootstrap(balanced=True)},
    ],
)
def test_costs_and_priors_are_those_of_the_whole_table(options):
    frame = numbered(["a"] * 20 + ["b"] * 9 + ["c"])
    forest = pc.grow_forest(pc.classification(cut(frame, 12), "y"), trees=3, rows_per_tree=10, **options)
    assert forest.schema == pc.grow_forest(pc.classification(frame, "y"), trees=1, **options).schema


def test_a_monotonic_forest_stays_so_where_a_share_has_one_class():
    data = pc.classification(cut(numbered([0] * 20 + [1] + [0] * 9), 12), "y")
    forest = pc.grow_forest(data, pc.cart(monotonic={"x": 1}), trees=9, rows_per_tree=10)
    chances = pc.predict_proba(forest, {"x": range(30)})[:, 1]
    assert (np.diff(chances) >= 0).all() and chances[-1] > 0 and forest.schema.monotonic == (("x", 1),)


@pytest.mark.parametrize(
    "recipe", [pc.cart(), pc.cart(categories="one_vs_rest", missing="surrogates"), pc.c45()]
)
def test_a_share_may_lack_categories_or_have_only_gaps_in_a_column(recipe):
    frame = numbered(np.arange(45) % 3).assign(
        word=[f"w{i}" for i in np.arange(45) % 15], rare=[1.0] + [None] * 44, lone=["a"] + [None] * 44
    )
    data = pc.classification(cut(frame, 20), "y")
    options = {"trees": 5, "rows_per_tree": 9}
    forest = pc.grow_forest(data, recipe, backend="definition", **options)
    assert forest == pc.grow_forest(data, recipe, backend="compiled", **options)
    assert pc.from_json(pc.to_json(forest)) == forest and forest.n_leaves > 5


def test_the_default_share_is_set_by_the_number_of_features(monkeypatch):
    monkeypatch.setattr("purecart.forests.shares.CELLS", 110)
    data = pc.regression(cut(numbered(np.arange(30)), 12), "y")
    assert {tree.root.summary.weight for tree in pc.grow_forest(data, SMALL, trees=3).trees} == {10}


@pytest.mark.parametrize(
    "later",
    [{"x": ["a", "new"], "y": [0, 1]}, {"x": ["a"], "y": [0]}, *({"x": "a", "y": [0, y]} for y in (0, 2))],
)
def test_a_table_that_changes_between_passes_is_refused(later):
    versions = iter([{"x": ["a", "b"], "y": [0, 1]}, later])
    table = partitioned({"x": ["a"], "y": [0]})
    data = pc.classification(table.map_partitions(lambda _: pd.DataFrame(next(versions)), meta=table), "y")
    with pytest.raises(pc.DataError, match="in partition 0, the rows have changed"):
        pc.grow_forest(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows_per_tree": 0}, "rows_per_tree must be"),
        ({"rows_per_tree": 1.5}, "rows_per_tree, as a share"),
        ({"features_per_tree": 9}, "features_per_tree"),
        ({"vote": "most"}, "vote must be"),
        ({"recipe": pc.cart(costs={("low", "nil"): 2})}, "costs names 'nil'"),
        ({"recipe": pc.cart(monotonic={"x": 1})}, "more than two classes"),
    ],
)
def test_options_are_checked_before_any_work(options, message):
    data = pc.classification(cut(CLASSES, 100), "kind")
    with dask.config.set(scheduler=pytest.fail), pytest.raises(pc.OptionError, match=message):
        pc.grow_forest(data, **options)


def test_an_executor_is_not_ignored():
    with ThreadPoolExecutor(1) as executor, pytest.raises(pc.OptionError, match="leave out executor="):
        pc.grow_forest(pc.classification(cut(CLASSES, 100), "kind"), executor=executor)


def test_rows_per_tree_is_not_ignored_in_memory():
    with pytest.raises(pc.OptionError, match="subsample"):
        pc.grow_forest(pc.iris(), rows_per_tree=10)
