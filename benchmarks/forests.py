"""Growing forests: beside scikit-learn, its Intel extension and YDF, on two threads, and in bytes."""

import pickle
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from sklearn import ensemble

import purecart as pc
from benchmarks.harness import Row, peer, timed
from benchmarks.tables import TUNED, UNTUNED, Table, load

RANDOMISED_TABLES = ("digits", "diamonds", "synthetic", "salaries", "churn")
OBLIQUE_TABLES = ("breast cancer", "digits", "diamonds", "synthetic")


def tree_count(table: Table) -> int:
    return 100 if table.x.size < 100_000 else 10


def grow_ours(table: Table, recipe: pc.Recipe | None = None, workers: int = 1, trees: int = 0) -> pc.Forest:
    data = (pc.regression if table.is_regression else pc.classification)(table.x, table.y, workers=workers)
    return pc.grow_forest(data, recipe, trees=trees or tree_count(table), workers=workers, backend="compiled")


def grow_theirs(module, table: Table):
    """scikit-learn's interface, drawing as many features as we do."""
    make = module.RandomForestRegressor if table.is_regression else module.RandomForestClassifier
    features = table.x.shape[1] // 3 if table.is_regression else "sqrt"
    return make(tree_count(table), max_features=features, n_jobs=1, random_state=0).fit(table.x, table.y)


def grow_ydf(ydf, table: Table):
    """Its sparse oblique forest, set as near to Forest-RC as it goes: 8 sums, of 3 features on average."""
    learner = ydf.RandomForestLearner(
        label="y",
        num_trees=tree_count(table),
        max_depth=-1,
        min_examples=1,
        split_axis="SPARSE_OBLIQUE",
        sparse_oblique_weights="CONTINUOUS",
        sparse_oblique_normalization="STANDARD_DEVIATION",
        sparse_oblique_projection_density_factor=3.0,
        sparse_oblique_max_num_projections=8,
        compute_oob_performances=False,
        num_threads=1,
    )
    return learner.train(_named(table.x) | {"y": table.y}, verbose=0)


def _named(x: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{position}": column for position, column in enumerate(x.T)}


def compare(table: Table, ours: pc.Forest, predicted: np.ndarray, leaves: int) -> str:
    scores = table.score(pc.predict(ours, table.test_x)), table.score(predicted)
    return "score {:.3f} vs {:.3f}, leaves {:,} vs {:,}".format(*scores, ours.n_leaves, leaves)


def forest_ri(table: Table) -> Iterator[Row]:
    seconds, ours = timed(partial(grow_ours, table))
    for name, module in (("scikit-learn", ensemble), ("scikit-learn-intelex", peer("sklearnex.ensemble"))):
        if module is None:
            yield Row("grow a forest", table.title, name, seconds, None)
            continue
        their_seconds, theirs = timed(partial(grow_theirs, module, table))
        leaves = sum(tree.get_n_leaves() for tree in theirs.estimators_)
        check = compare(table, ours, theirs.predict(table.test_x), leaves)
        yield Row("grow a forest", table.title, name, seconds, their_seconds, check)
        if module is ensemble:
            sizes = len(pickle.dumps(ours)), len(pickle.dumps(theirs))
            yield Row("pickled forest", table.title, name, *sizes, check, unit="bytes")


def on_two_threads(table: Table, work: str, trees: int = 0) -> Row:
    (one, ours), (two, again) = (timed(partial(grow_ours, table, workers=n, trees=trees)) for n in (1, 2))
    check = "equal forests" if again == ours else "DIFFERENT FORESTS"
    return Row(f"grow {work} on two threads", table.title, "one thread", two, one, check)


def forest_rc(table: Table) -> Row:
    seconds, ours = timed(partial(grow_ours, table, pc.random_combinations(size=3, candidates=8)))
    if (ydf := peer("ydf")) is None:
        return Row("grow an oblique forest", table.title, "YDF", seconds, None)
    their_seconds, theirs = timed(partial(grow_ydf, ydf, table))
    predicted = theirs.predict_class(_named(table.test_x)).astype(table.y.dtype)
    check = compare(table, ours, predicted, (theirs.num_nodes() + theirs.num_trees()) // 2)
    return Row("grow an oblique forest", table.title, "YDF", seconds, their_seconds, check)


def extremely_randomised(table: Table) -> Row:
    read = pc.regression if table.is_regression else pc.classification
    make = ensemble.ExtraTreesRegressor if table.is_regression else ensemble.ExtraTreesClassifier
    recipe = pc.cart(thresholds="random", features="all" if table.is_regression else "sqrt")

    def grow() -> pc.Forest:
        data = read(table.x, table.y, workers=1)
        return pc.grow_forest(data, recipe, trees=10, rows=pc.subsample(1), workers=1, backend="compiled")

    grow()  # loads the engine
    (seconds, ours), (their_seconds, theirs) = map(timed, (grow, partial(make(10).fit, table.x, table.y)))
    leaves = sum(tree.get_n_leaves() for tree in theirs.estimators_)
    check = compare(table, ours, theirs.predict(table.test_x), leaves)
    return Row("grow extremely randomised trees", table.title, "scikit-learn", seconds, their_seconds, check)


def rows(names: Sequence[str] = (*TUNED, *UNTUNED)) -> Iterator[Row]:
    for recipe in (None, pc.random_combinations()):  # loads the engine
        grow_ours(load("breast cancer"), recipe)
    for name in names:
        yield from forest_ri(load(name))
        yield on_two_threads(load(name), "a forest")
        if len(load(name).x) >= 10_000:
            yield on_two_threads(load(name), "the default 100 trees", 100)
        if name in OBLIQUE_TABLES:
            yield forest_rc(load(name))
        if name in RANDOMISED_TABLES:
            yield extremely_randomised(load(name))
