"""Optimal trees against pycontree, pytrees-rs and pystreed, on one thread, in CPU time from the raw table."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
from sklearn import datasets

import purecart as pc
from benchmarks.harness import Row, peer
from benchmarks.tables import CLASSIFICATION, REGRESSION, _numbered, frame

EFFORT = 3  # at depths 4 and 5
Source = Callable[[], tuple[np.ndarray, np.ndarray]]


def _synthetic(informative: int, classes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return datasets.make_classification(
        2_000, 20, n_informative=informative, n_classes=classes, random_state=seed
    )


# Each with the rows to take, which are few enough for pycontree to finish depth 3.
CLASSES: dict[str, tuple[Source, int]] = {
    "Pima": (lambda: _numbered(frame("MASS", "Pima.tr"), "type"), 200),
    "glass": (lambda: _numbered(frame("MASS", "fgl"), "type"), 214),
    "breast cancer": (CLASSIFICATION["breast cancer"], 569),
    "digits": (CLASSIFICATION["digits"], 1_000),
    "synthetic": (partial(_synthetic, 10, 2, 0), 1_000),
    "4 classes": (partial(_synthetic, 8, 4, 7), 1_000),
    "orange juice": (lambda: _numbered(frame("ISLR", "OJ"), "Purchase"), 1_070),
    "churn": (CLASSIFICATION["churn"], 2_000),
    "credit": (lambda: _numbered(frame("modeldata", "credit_data"), "Status"), 4_000),
    "flights": (CLASSIFICATION["flights"], 5_000),
    "diamonds": (CLASSIFICATION["diamonds"], 10_000),
    "fertility": (CLASSIFICATION["fertility"], 50_000),
}
VALUES: dict[str, tuple[Source, int]] = {
    "diabetes": (partial(datasets.load_diabetes, return_X_y=True), 442),
    "friedman": (partial(datasets.make_friedman1, 1_000, 10, noise=1, random_state=0), 1_000),
    "diamond prices": (REGRESSION["diamond prices"], 2_000),
    "wages": (REGRESSION["wages"], 28_000),
}
DEEPER = "glass", "synthetic", "4 classes", "credit", "diamonds"


@cache
def load(name: str) -> tuple[str, np.ndarray, np.ndarray]:
    source, rows = {**CLASSES, **VALUES}[name]
    x, y = source()
    taken = np.random.default_rng(0).permutation(len(y))[:rows]
    y = y[taken].astype(float) if name in VALUES else np.unique(y[taken], return_inverse=True)[1]
    return f"{name} {len(y):,}×{x.shape[1]}", np.ascontiguousarray(x[taken], float), y


def _timed(work: Callable[[], object]) -> tuple[float, object]:
    """The least CPU time of as many runs as fit in 0.3 s, and the result."""
    times: list[float] = []
    while sum(times) < 0.3:
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):  # that a peer ran out of time
            result = work()
        times.append(time.process_time() - started)
    return min(times), result


def _ours(name: str, depth: int, effort: float | None = None) -> tuple[float, pc.Optimum]:
    _, x, y = load(name)
    read = pc.regression if name in VALUES else pc.classification
    return _timed(lambda: pc.optimal_search(read(x, y), pc.cart(max_depth=depth), effort=effort, workers=1))


def _theirs(name: str, module: str, estimator: str, **options: object) -> tuple[float | None, np.ndarray]:
    """A peer's time, and its predictions on the training rows."""
    (_, x, y), found = load(name), peer(module)
    if found is None:
        return None, np.full(len(y), np.nan)
    seconds, model = _timed(lambda: getattr(found, estimator)(**options).fit(x, y))
    return seconds, model.predict(x)


def _errors(name: str, predicted: np.ndarray) -> str:
    return "absent" if np.isnan(predicted).all() else f"{np.sum(predicted != load(name)[2]):,}"


def proofs(depth: int) -> Iterator[Row]:
    for name in CLASSES:
        (title, x, _), (seconds, found) = load(name), _ours(name, depth)
        theirs, said = _theirs(name, "pycontree", "ConTree", max_depth=depth)
        check = f"errors {_errors(name, pc.predict(found.tree, x))} and {_errors(name, said)}"
        yield Row(f"A proven tree, depth {depth}", title, "pycontree", seconds, theirs, check)


def _given_as_long(
    seconds: float, wall: float, fit: Callable[[int], tuple]
) -> tuple[float | None, np.ndarray]:
    """A peer's limit is on the wall clock. If it ran out with less CPU time than we had, it gets more."""
    while True:
        started, limit = time.perf_counter(), math.ceil(wall)
        theirs, said = fit(limit)
        if theirs is None or theirs >= seconds or time.perf_counter() - started < 0.9 * limit:
            return theirs, said
        wall = limit * 1.3 * seconds / theirs


def _contree(name: str, depth: int, limit: int) -> tuple[float | None, np.ndarray]:
    return _theirs(name, "pycontree", "ConTree", max_depth=depth, time_limit=limit)


def _anytime(name: str, depth: int, limit: int) -> tuple[float | None, np.ndarray]:
    options = {"use_lds": True, "sort_by_heuristic": True, "split_selection": "first"}
    return _theirs(name, "pytrees", "ConTreeClassifier", max_depth=depth, max_time=limit, **options)


def in_equal_time(depth: int) -> Iterator[Row]:
    for name in DEEPER:
        (title, x, y), started = load(name), time.perf_counter()
        seconds, found = _ours(name, depth, EFFORT)
        wall, ours = time.perf_counter() - started, _errors(name, pc.predict(found.tree, x))
        bound = "proven" if found.is_proven else f"at least {math.ceil(found.lower_bound * len(y)):,}"
        for label, fit in (("pycontree", _contree), ("pytrees-rs", _anytime)):
            theirs, said = _given_as_long(seconds, wall, partial(fit, name, depth))
            check = f"errors {ours} ({bound}) and {_errors(name, said)}"
            yield Row(f"The best tree in equal time, depth {depth}", title, label, seconds, theirs, check)


def regressions(depth: int) -> Iterator[Row]:
    """pystreed is optimal only over a few thresholds for each feature: by default 5."""
    for name in VALUES:
        (title, x, y), (seconds, found) = load(name), _ours(name, depth)
        for thresholds in (5, 25):
            options = {"max_depth": depth, "cost_complexity": 0.0, "n_thresholds": thresholds}
            theirs, said = _theirs(name, "pystreed", "STreeDRegressor", **options)
            ours, other = (np.mean((each - y) ** 2) for each in (pc.predict(found.tree, x), said))
            label, check = f"pystreed, {thresholds} thresholds", f"squared error {ours:.5g} and {other:.5g}"
            yield Row(f"A proven regression tree, depth {depth}", title, label, seconds, theirs, check)


def rows() -> Iterator[Row]:
    pc.grow(pc.iris(), backend="compiled")  # load the engine
    pc.optimal_search(pc.iris(), pc.cart(max_depth=2), backend="compiled")
    for compare, depths in ((proofs, (2, 3)), (regressions, (2, 3)), (in_equal_time, (4, 5))):
        for depth in depths:
            yield from compare(depth)
