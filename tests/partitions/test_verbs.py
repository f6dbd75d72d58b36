import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from attrs import asdict
from pandas.testing import assert_frame_equal
from pytest import approx

import purecart as pc
from tests.partitions.tables import customers, cut

FRAME = customers().set_axis(np.arange(240) * 2)
FRAME.loc[:100, "x"] = np.nan  # all of a partition, which is no cause for a warning
TABLE = cut(FRAME, 0, 40, 40, 150)
CLASSES = pc.classification(FRAME.drop(columns="amount"), "kind", weights="weight")
VALUES = pc.regression(FRAME.drop(columns="kind"), "amount", weights="weight")
TREE = pc.grow(CLASSES, pc.cart(max_depth=3, costs={("top", "low"): 4}))
FOREST, MEANS = (pc.grow_forest(data, pc.cart(max_depth=3), trees=3) for data in (CLASSES, VALUES))


def never(*_, **__):
    pytest.fail("the table was computed")


def computed(verb, *arguments, **options):
    with dask.config.set(scheduler=never):
        lazy = verb(*arguments, **options)
    found = lazy.compute()
    assert str(lazy.dtypes) == str(found.dtypes)
    return found


@pytest.mark.parametrize("model", [TREE, FOREST, MEANS])
@pytest.mark.parametrize("verb", [pc.predict, pc.leaf_of])
def test_predictions_are_those_of_memory_under_the_tables_index(verb, model):
    found = computed(verb, model, TABLE)
    assert found.index.equals(FRAME.index) and found.to_numpy().tolist() == verb(model, FRAME).tolist()


def test_probabilities_have_a_column_for_each_class():
    expected = pd.DataFrame(pc.predict_proba(FOREST, FRAME), FRAME.index, [*FOREST.classes])
    assert_frame_equal(computed(pc.predict_proba, FOREST, TABLE), expected, check_exact=True)


def test_predictions_line_up_with_a_table_whose_index_repeats(tmp_path):
    for kind, part in FRAME.groupby("kind"):
        part.to_parquet(tmp_path / f"{kind}.parquet", index=False)
    table = dd.read_parquet(tmp_path)
    found = table.assign(said=pc.predict(MEANS, table))[["amount", "said"]].compute()
    assert found.said.tolist() == pc.predict(MEANS, FRAME).tolist()
    assert pc.predict(MEANS, dd.from_pandas(FRAME, 3)).divisions == dd.from_pandas(FRAME, 3).divisions


@pytest.mark.parametrize(
    ("verb", "model", "options"),
    [(pc.shapley, FOREST, {}), (pc.shapley, TREE, {"positive": "top"}), (pc.contributions, MEANS, {})],
)
def test_explanations_are_the_frame_of_memory(verb, model, options):
    expected = verb(model, FRAME, **options).to_frame()
    expected = expected.set_axis(FRAME.index[expected.pop("row")])
    assert_frame_equal(computed(verb, model, TABLE, **options), expected)


def assert_same_scores(model, frame, table, **options):
    found, expected = (asdict(pc.evaluate(model, rows, **options), recurse=False) for rows in (table, frame))
    assert found == {
        name: approx(score, nan_ok=True, rel=1e-12) if isinstance(score, float) else score
        for name, score in expected.items()
    }


@pytest.mark.parametrize("model", [TREE, FOREST, FOREST.with_vote("majority"), MEANS])
def test_scores_are_those_of_memory(model):
    assert_same_scores(model, FRAME, TABLE)


def test_the_target_and_weights_may_be_dask_series():
    found, expected = (pc.evaluate(MEANS, t, target=-t.amount, weights=t.weight + 1) for t in (TABLE, FRAME))
    assert found.mse == approx(expected.mse) and found.rows == 240


@pytest.mark.parametrize("positive", [None, "mid", "new"])
def test_scores_with_an_unseen_class_or_only_one(positive):
    frame = FRAME.assign(kind=FRAME.kind.replace("low", "new"))
    assert_same_scores(FOREST, frame, cut(frame, 100), positive=positive)
    alone = frame[frame.kind == (positive or "top")]
    assert_same_scores(FOREST, alone, cut(alone, 9), positive=positive)


def test_scores_of_rates_of_a_far_target_and_of_a_constant_one():
    counts = FRAME.drop(columns="kind").assign(amount=np.rint(FRAME.amount.abs()) * (FRAME.weight > 0))
    rates = pc.grow(pc.regression(counts, "amount", exposure="weight"), pc.cart(max_depth=2))
    assert_same_scores(rates, counts, cut(counts, 100))
    for frame in (FRAME.assign(amount=FRAME.amount + 1e3), FRAME.assign(amount=0.1)):
        assert_same_scores(MEANS, frame, cut(frame, 70, 100))


def test_several_targets_get_a_column_and_scores_each():
    tree = pc.grow(pc.regression(FRAME, ["weight", "amount"]), pc.cart(max_depth=2))
    expected = pd.DataFrame(pc.predict(tree, FRAME), FRAME.index, ["weight", "amount"])
    assert_frame_equal(computed(pc.predict, tree, TABLE), expected)
    found, whole = pc.evaluate(tree, TABLE), pc.evaluate(tree, FRAME)
    assert repr(found) == repr(whole) and found.by_target[1][1].r2 == approx(whole.by_target[1][1].r2)


def test_the_auc_of_very_many_distinct_scores_is_near_the_exact_one():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(5000, 3)), columns=[*"abc"])
    frame["y"] = frame.sum(axis=1) + random.normal(size=5000) > 0
    forest = pc.grow_forest(pc.classification(frame[:300], "y"), pc.cart(max_depth=3), trees=20)
    assert pc.evaluate(forest, cut(frame, 999)).auc == approx(pc.evaluate(forest, frame).auc, abs=1e-5)


def test_a_partitioned_dataset_brings_its_own_target_and_weights():
    data = pc.classification(TABLE.rename(columns={"kind": "label"}), "label")
    assert pc.evaluate(FOREST, data).accuracy == approx(pc.accuracy(FRAME.kind, pc.predict(FOREST, FRAME)))
    assert pc.predict(FOREST, data).compute().tolist() == pc.predict(FOREST, FRAME).tolist()
    with pytest.raises(pc.OptionError, match="leave out target="):
        pc.evaluate(FOREST, data, target="label")
    with pytest.raises(pc.DataError, match="make the data with regression"):
        pc.evaluate(MEANS, data)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.predict(FOREST, TABLE.drop(columns="town")), "no column 'town'"),
        (lambda: pc.predict(FOREST, TABLE, backend="fast"), "backend must be"),
        (lambda: pc.shapley(FOREST, TABLE, positive="nil"), "positive must be"),
        (lambda: pc.evaluate(FOREST, TABLE.drop(columns="kind")), "no column 'kind'"),
        (lambda: pc.evaluate(FOREST, TABLE, target=FRAME.kind), "must be the name"),
    ],
)
def test_faults_that_need_no_rows_are_found_at_once(call, message):
    with dask.config.set(scheduler=never), pytest.raises(pc.PurecartError, match=message):
        call()
