"""All that surrounds growing and predicting, on a table and on one ten times as large.

The table is from the General Social Survey, and has five columns of text. Where scikit-learn has no
counterpart, the peer is a stated baseline. A "ten times the rows" row allows 15 times the time.
"""

import json
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn import compose, ensemble, inspection, metrics, pipeline, preprocessing, tree

import purecart as pc
from benchmarks.harness import Row, timed
from benchmarks.tables import frame
from purecart.sklearn import ForestClassifier, from_sklearn
from purecart.testing import check_tree

SIZES = (3_000, 30_000)
TARGET = "maritalcat"
TREES = 10
ALPHA = 1e-4
ENGINE = {"backend": "compiled", "workers": 1}


class Pair(NamedTuple):
    work: str
    ours: Callable[[], object]
    theirs: Callable[[], object]
    peer: str = "scikit-learn"
    check: Callable[..., str] = lambda ours, theirs: ""


def _encoder(table: pd.DataFrame) -> compose.ColumnTransformer:
    text = table.select_dtypes(exclude="number").columns.tolist()
    ordinal = preprocessing.OrdinalEncoder()
    return compose.make_column_transformer((ordinal, text), remainder="passthrough")


def _new(model):
    """A copy that has cached nothing. Making it counts against us."""
    return pickle.loads(pickle.dumps(model))


def _tables(table: pd.DataFrame, y: np.ndarray) -> Iterator[Pair]:
    """Reading text columns. scikit-learn takes Arrow and dicts by way of pandas."""
    lists = table.to_dict("list")
    forest = pc.grow_forest(pc.classification(table, y), trees=TREES, seed=0, **ENGINE)
    peer = pipeline.make_pipeline(_encoder(table), ensemble.RandomForestClassifier(TREES)).fit(table, y)
    for name, source, convert in (
        ("pandas", table, lambda same: same),
        ("polars", pl.DataFrame(lists), lambda same: same),
        ("Arrow", pa.table(lists), pa.Table.to_pandas),
        ("a dict of lists", lists, pd.DataFrame),
        ("row dicts", table.to_dict("records"), pd.DataFrame),
    ):
        yield Pair(
            f"a Dataset from {name}",
            partial(pc.classification, source, y, workers=1),
            lambda source=source, convert=convert: _encoder(table).fit_transform(convert(source)),
            "scikit-learn's OrdinalEncoder",
        )
        yield Pair(
            f"predict with text from {name}, {TREES} trees",
            partial(pc.predict, forest, source, **ENGINE),
            lambda source=source, convert=convert: peer.predict(convert(source)),
            check=lambda *both: "accuracy {:.3f} against {:.3f}".format(*np.mean(np.equal(both, y), axis=1)),
        )


def _as_json(model) -> str:
    fields = ["children_left", "children_right", "feature", "threshold", "n_node_samples", "value"]
    return json.dumps({name: getattr(model.tree_, name).tolist() for name in fields})


def _trees(x: np.ndarray, y: np.ndarray) -> Iterator[Pair]:
    data, learner = pc.classification(x, y), partial(tree.DecisionTreeClassifier, random_state=0)
    ours, theirs = pc.grow(data, **ENGINE), learner().fit(x, y)
    twin, their_twin, text, their_text = _new(ours), _new(theirs), pc.to_json(ours), _as_json(theirs)
    pickles, arrays = "scikit-learn's pickle", "json on scikit-learn's arrays"
    export = partial(tree.export_text, theirs, max_depth=theirs.get_depth())
    yield Pair("==", lambda: ours == twin, lambda: pickle.dumps(theirs) == pickle.dumps(their_twin), pickles)
    yield Pair("hash", partial(hash, ours), lambda: hash(pickle.dumps(theirs)), pickles)
    yield Pair("pickle and load a tree", partial(_new, ours), partial(_new, theirs))
    yield Pair("to JSON", lambda: pc.to_json(_new(ours)), partial(_as_json, theirs), arrays)
    yield Pair("from JSON", partial(pc.from_json, text), partial(json.loads, their_text), arrays)
    yield Pair("to text", lambda: pc.to_text(_new(ours)), export)
    yield Pair("to DOT", lambda: pc.to_dot(_new(ours)), partial(tree.export_graphviz, theirs))
    yield Pair("to SQL", lambda: pc.to_sql(_new(ours)), export, "scikit-learn's export_text")
    yield Pair(
        "grow and prune",
        lambda: pc.prune(pc.grow(data, **ENGINE), alpha=ALPHA, risk=pc.gini),
        partial(learner(ccp_alpha=ALPHA).fit, x, y),
        check=lambda ours, theirs: f"{ours.n_leaves:,} leaves against {theirs.get_n_leaves():,}",
    )
    yield Pair(
        "grow and find the pruning path",
        lambda: pc.pruning_path(pc.grow(data, **ENGINE), risk=pc.gini, backend="compiled"),
        partial(learner().cost_complexity_pruning_path, x, y),
    )
    shallow = pc.cart(max_depth=8)
    yield Pair(
        "check a tree of depth 8",
        partial(check_tree, pc.grow(data, shallow, **ENGINE), data, shallow),
        partial(pc.grow, data, shallow, backend="definition"),
        "growing it by the definition",
    )


def _forests(x: np.ndarray, y: np.ndarray) -> Iterator[Pair]:
    data = pc.classification(x, y)
    ours = pc.grow_forest(data, trees=TREES, seed=0, **ENGINE)
    theirs = ensemble.RandomForestClassifier(TREES, random_state=0).fit(x, y)

    def their_out_of_bag() -> float:
        votes = np.zeros((len(x), len(theirs.classes_)))
        for member, drawn in zip(theirs.estimators_, theirs.estimators_samples_, strict=True):
            left_out = np.bincount(drawn, minlength=len(x)) == 0
            votes[left_out] += member.predict_proba(x[left_out])
        return metrics.accuracy_score(y, theirs.classes_[votes.argmax(axis=1)])

    yield Pair("pickle and load a forest", partial(_new, ours), partial(_new, theirs))
    yield Pair(
        "load a forest and predict once",
        lambda: pc.predict(_new(ours), x, **ENGINE),
        lambda: _new(theirs).predict(x),
    )
    yield Pair("leaves of a forest", partial(pc.leaf_of, ours, x, **ENGINE), partial(theirs.apply, x))
    estimator = ForestClassifier(TREES, random_state=0).fit(x, y)
    yield Pair("decision paths", partial(estimator.decision_path, x), partial(theirs.decision_path, x))
    yield Pair(
        "import a forest",
        partial(from_sklearn, theirs),
        partial(ensemble.RandomForestClassifier(TREES, random_state=0).fit, x, y),
        "fitting it in scikit-learn",
    )
    yield Pair("out of bag", partial(pc.out_of_bag, ours, data, **ENGINE), their_out_of_bag)
    yield Pair("impurity importance", partial(pc.importance, ours), lambda: theirs.feature_importances_)
    yield Pair(
        "permutation importance",
        partial(pc.permutation_importance, ours, data, repeats=1, **ENGINE),
        partial(inspection.permutation_importance, theirs, x, y, n_repeats=1),
    )
    yield Pair(
        "partial dependence",
        partial(pc.partial_dependence, ours, x, "x6", points=10, **ENGINE),
        partial(inspection.partial_dependence, theirs, x, [6], grid_resolution=10),
    )


def _compare(table: pd.DataFrame, is_first: bool) -> Iterator[Row]:
    y, table = table[TARGET].factorize(sort=True)[0], table.drop(columns=TARGET)
    x, title = _encoder(table).fit_transform(table), "survey {:,}×{}".format(*table.shape)
    for pair in (*_tables(table, y), *_trees(x, y), *_forests(x, y)):
        if is_first:
            pair.ours()  # which loads the engine
        (seconds, ours), (their_seconds, theirs) = (timed(work, 0.05) for work in (pair.ours, pair.theirs))
        yield Row(pair.work, title, pair.peer, seconds, their_seconds, pair.check(ours, theirs))


def _import(module: str) -> float:
    return timed(partial(subprocess.run, [sys.executable, "-c", f"import {module}"], check=True), 0.5)[0]


def rows() -> Iterator[Row]:
    survey = frame("stevedata", "gss_wages").dropna()
    small, large = (list(_compare(survey.sample(size, random_state=0), size == SIZES[0])) for size in SIZES)
    yield from small + large
    for before, after in zip(small, large, strict=True):
        yield Row("ten times the rows, by interface", after.work, "15× a tenth", after.ours, 15 * before.ours)
    yield Row("import", "a new process", "sklearn.tree", _import("purecart"), _import("sklearn.tree"))
