"""Whatever cannot work partition by partition says so, and never collects the table."""

import inspect
from functools import partial

import dask
import pandas as pd
import pytest

import purecart as pc
import purecart.plot
from purecart.sklearn import ForestClassifier, TreeClassifier, TreeRegressor
from tests.partitions.tables import cut

FRAME = pd.DataFrame({"x": range(30), "z": [0, 1, 2] * 10, "y": [0, 1] * 15})
TABLE, DATA = cut(FRAME, 10), pc.classification(FRAME, "y")
VALUES = pc.regression(FRAME, "y")
TIMES = pc.survival(FRAME.assign(t=FRAME.x + 1), "t", "y")
TREE, FOREST = pc.grow(DATA, pc.cart(max_depth=2)), pc.grow_forest(DATA, pc.cart(max_depth=2), trees=9)
MEANS = pc.grow_forest(VALUES, pc.cart(max_depth=2), trees=9)

TAKERS = {"classification", "regression", "grow_forest", "predict", "predict_proba", "leaf_of", "evaluate"}
TAKERS |= {"shapley", "contributions"}
TABLES = {"data": DATA, "table": FRAME, "row": FRAME[:1]}
COLUMNS = dict.fromkeys(("true", "predicted", "probabilities", "target", "given"), FRAME.y.to_numpy())
COLUMNS |= dict.fromkeys(("time", "event", "weights", "folds"))
OTHERS = {"tree": TREE, "model": FOREST, "forest": FOREST, "node": 0, "question": pc.Threshold("x", 5)}
OTHERS |= {"features": "x", "feature": "x", "costs": {}, "quantiles": [0.5], "times": [1]}
OTHERS |= {"time": FRAME.x.to_numpy(), "event": FRAME.y.to_numpy(), "risk": FRAME.x, "source": None}
SPECIAL = {
    "predict_quantiles": {"model": MEANS, "data": VALUES},
    "predict_interval": {"forest": MEANS, "data": VALUES},
    "predict_survival": {"model": pc.grow(TIMES, pc.cart(max_depth=1)), "data": TIMES},
    "leaf_table": {"data": FRAME},
    "permutation_importance": {"data": FRAME},
    **{name: {"source": FRAME.y} for name in ("roc", "lift", "calibration")},
    "steps": {"model": MEANS},
}


def functions():
    for module in (pc, purecart.plot):
        for name in sorted({*module.__all__} - TAKERS):
            if (
                inspect.isfunction(function := getattr(module, name))
                and function.__module__ != "purecart.criteria"
            ):
                yield name, function, inspect.signature(function).parameters


@pytest.fixture(scope="module")
def partitioned():
    return pc.classification(TABLE, "y")


def refused(call):
    def never(*_, **__):
        pytest.fail("the table was computed")

    with dask.config.set(scheduler=never), pytest.raises(pc.KindError, match="is partitioned by Dask"):
        call()


@pytest.mark.parametrize(
    ("function", "role"),
    [
        pytest.param(function, role, id=f"{name}-{role}")
        for name, function, parameters in functions()
        for role in parameters
        if role in TABLES | COLUMNS and (name, role) != ("waterfall", "row")  # which is a number
    ],
)
def test_every_other_function_refuses_a_dask_table(function, role, partitioned):
    known, special = TABLES | COLUMNS | OTHERS, SPECIAL.get(function.__name__, {})
    signature = inspect.signature(function)
    arguments = {p.name: known[p.name] for p in signature.parameters.values() if p.default is p.empty}
    for lazy in (TABLE, partitioned) if role in TABLES else (TABLE.y,):
        bound = inspect.BoundArguments(signature, arguments | special | {role: lazy})
        refused(partial(function, *bound.args, **bound.kwargs))


@pytest.mark.parametrize(
    "call",
    [
        lambda: pc.classification(FRAME, TABLE.y),
        lambda: pc.classification({"x": TABLE.x}, FRAME.y),
        lambda: pc.regression(FRAME, "y", weights=TABLE.index),
        lambda: pc.predict(TREE, TABLE.x),
        lambda: pc.brier(FRAME.y, TABLE),
        lambda: DATA.subset(TABLE.y > 0),
        lambda: pc.cross_validate(DATA, folds=[(TABLE.index, TABLE.index)]),
        lambda: ForestClassifier().fit(TABLE, FRAME.y),
        lambda: TreeRegressor().fit(FRAME, TABLE.y),
        lambda: TreeClassifier().fit(FRAME, FRAME.y, sample_weight=TABLE.x),
        lambda: TreeClassifier(max_depth=1).fit(FRAME, FRAME.y).predict(TABLE),
        lambda: TreeClassifier(max_depth=1).fit(FRAME, FRAME.y).score(FRAME, TABLE.y),
        lambda: TreeRegressor(max_depth=1).fit(FRAME, FRAME.y).score(FRAME, FRAME.y, TABLE.x),
        lambda: pc.concordance(FRAME.x, FRAME.y, TABLE.x),
        lambda: pc.leaf_table(MEANS.trees[0], FRAME, exposure=TABLE.x),
        lambda: purecart.plot.roc(FOREST, TABLE),
    ],
)
def test_nor_is_one_collected_from_beside_a_table_in_memory(call):
    refused(call)


def test_a_bare_frame_is_not_a_forests_data():
    with pytest.raises(pc.OptionError, match="give the Dask DataFrame to classification or regression first"):
        pc.grow_forest(TABLE)
