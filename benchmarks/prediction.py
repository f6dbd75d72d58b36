"""Prediction of 1, 100 and a million rows, from arrays and frames, on one thread and on two."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble, tree

import purecart as pc
from benchmarks.harness import Row, peer, timed
from benchmarks.tables import Table, load, with_gaps
from purecart.sklearn import from_sklearn

TABLES = (
    "digits",
    "diamonds",
    "flights",
    "synthetic",
    "diamond prices",
    "lending club",
    "wages",
    "crashes",
    "hotel rates",
)
FRAMED = ("diamonds", "synthetic")  # also timed from pandas, and with 100 trees
SERVED = ("digits", "diamonds", "synthetic", "diamond prices")  # also timed in onnxruntime
MILLION = 1_000_000


def _queries(table: Table, count: int) -> np.ndarray:
    """Rows drawn at random from the whole table, so that no short pattern repeats."""
    x = np.concatenate([table.test_x, table.x])
    return x[np.random.default_rng(0).integers(len(x), size=count)]


def _frame(x: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("x")


def _compare(work, table, ours, peers, sizes, form=np.asarray) -> Iterator[Row]:
    """Our model beside each peer's, which is None if the peer is absent."""
    predict, checks = partial(pc.predict, ours, backend="compiled", workers=1), dict.fromkeys(peers, "")
    for name, theirs in peers.items():
        if theirs is not None:
            scores = (table.score(function(form(table.test_x))) for function in (predict, theirs.predict))
            checks[name] = "held-out score {:.3f} against {:.3f}".format(*scores)
    for size in sizes:
        x, source = form(_queries(table, size)), "a frame" if form is _frame else "an array"
        predict(x[:1])
        budget, title = 0.03 if size <= 100 else 0.2, f"predict {size:,} from {source}, {work}"
        seconds, _ = timed(partial(predict, x), budget)
        for name, theirs in peers.items():
            their_seconds = None if theirs is None else timed(partial(theirs.predict, x), budget)[0]
            yield Row(title, table.title, name, seconds, their_seconds, checks[name])


def _trees(table: Table, data) -> Iterator[Row]:
    learner = tree.DecisionTreeRegressor if table.is_regression else tree.DecisionTreeClassifier
    for work, depth in (("full tree", None), ("depth 6", 6)):
        ours = pc.grow(data, pc.cart(max_depth=depth), backend="compiled")
        for form in (np.asarray, _frame) if table.name in FRAMED and not depth else (np.asarray,):
            theirs = learner(max_depth=depth, random_state=0).fit(form(table.x), table.y)
            yield from _compare(work, table, ours, {"scikit-learn": theirs}, (1, 100, MILLION), form)


def _forests(table: Table, data, trees: int, sizes: tuple[int, ...]) -> Iterator[Row]:
    ours = pc.grow_forest(data, trees=trees, backend="compiled")
    learner = "RandomForestRegressor" if table.is_regression else "RandomForestClassifier"
    features = max(table.x.shape[1] // 3, 1) if table.is_regression else "sqrt"
    peers = {}
    for name, module in (("scikit-learn", ensemble), ("scikit-learn-intelex", peer("sklearnex.ensemble"))):
        theirs = module and getattr(module, learner)(trees, max_features=features, n_jobs=-1, random_state=0)
        peers[name] = None if module is None else theirs.fit(table.x, table.y).set_params(n_jobs=1)
    yield from _compare(f"{trees} trees", table, ours, peers, sizes)
    if MILLION in sizes:
        predict = partial(pc.predict, ours, _queries(table, MILLION), backend="compiled")
        (one, expected), (two, found) = (timed(partial(predict, workers=n), budget=0.2) for n in (1, 2))
        check = "same bits" if np.array_equal(found, expected) else "DIFFERENT"
        yield Row(f"predict on two threads, {trees} trees", table.title, "one thread", two, one, check)


def _forest_with_gaps(table: Table) -> Iterator[Row]:
    ours = pc.grow_forest(pc.classification(table.x, table.y), trees=10, backend="compiled")
    theirs = ensemble.RandomForestClassifier(10, random_state=0).fit(table.x, table.y)
    yield from _compare("10 trees with gaps", table, ours, {"scikit-learn": theirs}, (MILLION,))


def _session(fitted, row: np.ndarray):
    """An estimator in onnxruntime, on one thread, or None if that or its exporter is absent."""
    runtime, exporter = peer("onnxruntime"), peer("skl2onnx")
    if runtime is None or exporter is None:
        return None
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    exported = exporter.to_onnx(
        fitted, row, options={"zipmap": False} if hasattr(fitted, "classes_") else None
    )
    return runtime.InferenceSession(exported.SerializeToString(), options)


def _each(work: Callable[[], object], calls: int) -> float:
    """The time of one call. Reading the clock would add a few percent to that of one row."""
    return timed(partial(timeit.Timer(work).timeit, calls), budget=0.2)[0] / calls


def _served(table: Table) -> Iterator[Row]:
    """The same trees in onnxruntime, from float32, which is what it takes."""
    if table.is_regression:
        single, forest = tree.DecisionTreeRegressor(), ensemble.RandomForestRegressor(max_features=1 / 3)
    else:
        single, forest = tree.DecisionTreeClassifier(), ensemble.RandomForestClassifier()
    for work, learner in (("a tree of depth 8", single), ("100 trees of depth 8", forest)):
        fitted = learner.set_params(max_depth=8, random_state=0).fit(table.x[:10_000], table.y[:10_000])
        model, queries = from_sklearn(fitted), _queries(table, 10_000).astype(np.float32)
        session = _session(fitted, queries[:1])
        predict = partial(pc.predict, model, backend="compiled", workers=1)
        expected, check = predict(queries), ""
        if session is not None:
            found = session.run(None, {"X": queries})[0].ravel()
            same = np.isclose(found, expected, rtol=1e-4) if table.is_regression else found == expected
            check = f"equal predictions on {same.mean():.2%} of rows"
        for x, calls in ((queries[:1], 200), (queries, 1)):
            theirs = session and _each(partial(session.run, None, {"X": x}), calls)
            title = f"predict {len(x):,} from an array, {work}"
            yield Row(title, table.title, "onnxruntime", _each(partial(predict, x), calls), theirs, check)


def rows() -> Iterator[Row]:
    for table in map(load, TABLES):
        data = (pc.regression if table.is_regression else pc.classification)(table.x, table.y)
        yield from _trees(table, data)
        yield from _forests(table, data, 10, (MILLION,))
        if table.name in SERVED:
            yield from _served(table)
        if table.name in FRAMED:
            yield from _forests(table, data, 100, (1, 100, 100_000))
            yield from _forest_with_gaps(with_gaps(table))
