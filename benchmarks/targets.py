"""Trees and forests of several targets beside scikit-learn's, on one thread, from the raw arrays."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import purecart as pc
from benchmarks.harness import Row, timed
from benchmarks.tables import frame
from purecart.sklearn import TreeClassifier, TreeRegressor

Arrays = tuple[np.ndarray, np.ndarray]

TREES = 10


def _of_frame(table, targets: list[str]) -> Arrays:
    """Complete rows, with each text value replaced by a number, and the targets standardised."""
    table = table.dropna()
    text = table.select_dtypes(exclude="number")
    table = table.assign(**{name: text[name].factorize(sort=True)[0] for name in text})
    y = table[targets].to_numpy(float)
    return table.drop(columns=targets).to_numpy(float), (y - y.mean(axis=0)) / y.std(axis=0)


def _flights() -> Arrays:
    known = ["month", "day", "sched_dep_time", "sched_arr_time", "carrier", "origin", "dest", "distance"]
    targets = ["dep_delay", "arr_delay", "air_time"]
    return _of_frame(
        frame("nycflights13", "flights")[known + targets].sample(60_000, random_state=0), targets
    )


def _stations() -> Arrays:
    table = frame("modeldata", "Chicago")
    return _of_frame(table, list(table.columns[:21]))


def _digits() -> Arrays:
    """The lower half of each picture from the upper."""
    pixels = datasets.load_digits().data
    return pixels[:, :32], pixels[:, 32:]


def _synthetic(rows: int, targets: int) -> Arrays:
    random = np.random.default_rng(targets)
    x = random.normal(size=(rows, 20))
    signal = np.sin(x[:, :5] @ random.normal(size=(5, targets)) / 2) + x[:, 5:8] @ random.random((3, targets))
    return x, signal + random.normal(size=(rows, targets)) / 2


TABLES: dict[str, Callable[[], Arrays]] = {
    "diamonds": lambda: _of_frame(frame("ggplot2", "diamonds"), ["price", "carat"]),
    "flights": _flights,
    "meats": lambda: _of_frame(frame("modeldata", "meats"), ["water", "fat", "protein"]),
    "stations": _stations,
    "digits": _digits,
    **{f"synthetic {count}": partial(_synthetic, 25_000, count) for count in (2, 10, 50)},
}


def _ours(trees: int, x: np.ndarray, y: np.ndarray) -> pc.Model:
    data = pc.regression(x, y, workers=1)
    if trees == 1:
        return pc.grow(data, backend="compiled", workers=1)
    return pc.grow_forest(data, pc.cart(features=1 / 3), trees=trees, backend="compiled", workers=1)


def _theirs(trees: int, x: np.ndarray, y: np.ndarray):
    forest = RandomForestRegressor(trees, max_features=1 / 3, random_state=0)
    return (DecisionTreeRegressor(random_state=0) if trees == 1 else forest).fit(x, y)


def _other_criteria() -> Iterator[Row]:
    x, y = _synthetic(5_000, 10)
    for criterion, target in {
        "gini": y > 0,
        "entropy": y > 0,
        "poisson": np.exp(y / 2),
        "absolute_error": y,
    }.items():
        kinds = (
            (TreeClassifier, DecisionTreeClassifier)
            if target.dtype == bool
            else (TreeRegressor, DecisionTreeRegressor)
        )
        fits = kinds[0](criterion=criterion, n_jobs=1).fit, kinds[1](criterion=criterion, random_state=0).fit
        fits[0](x, target)  # compiles it
        (seconds, ours), (their_seconds, theirs) = (timed(partial(fit, x, target), 0.5) for fit in fits)
        check = f"leaves {ours.get_n_leaves():,} vs {theirs.get_n_leaves():,}"
        work = f"grow a tree, several targets, {criterion}"
        yield Row(work, "synthetic 5,000×20, 10 targets", "scikit-learn", seconds, their_seconds, check)


def rows() -> Iterator[Row]:
    for trees in (1, TREES):
        _ours(trees, *_synthetic(200, 2))  # compiles it
    for name, load in TABLES.items():
        x, y = load()
        train, test = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) * 4 // 5])
        title = f"{name.rstrip(' 0123456789')} {len(train):,}×{x.shape[1]}, {y.shape[1]} targets"
        for trees, work in ((1, "grow a tree"), (TREES, f"grow {TREES} trees")):
            (seconds, ours), (their_seconds, theirs) = (
                timed(partial(grow, trees, x[train], y[train]), 0.5) for grow in (_ours, _theirs)
            )
            errors = (pc.mse(y[test], said) for said in (pc.predict(ours, x[test]), theirs.predict(x[test])))
            check = "held-out MSE {:.4g} vs {:.4g}".format(*errors)
            yield Row(f"{work}, several targets", title, "scikit-learn", seconds, their_seconds, check)
    yield from _other_criteria()
