"""90% prediction intervals beside quantile-forest's: coverage, width, and the CPU time to fit and predict.

Both sides have their default forest of 100 trees, one thread, and the same matrix, since quantile-forest
takes neither text nor gaps. Each row is held out once, in one of three folds.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import purecart as pc
from benchmarks.frames import OTHERS, SOURCES, UNTUNED, load
from benchmarks.harness import Row, peer, timed

FOLDS = 3


def numbers(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A table with each text value replaced by a number, and each gap by its column's median."""
    _, _, x, y = load(name)
    text = x.select_dtypes(exclude="number")
    x = x.assign(**{column: text[column].factorize(sort=True)[0] for column in text})
    return x.fillna(x.median()).to_numpy(float), y.to_numpy(float)


def ours(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    data = pc.regression(x, y, workers=1)
    forest = pc.grow_forest(data, backend="compiled", workers=1)
    return pc.predict_interval(forest, data, new, coverage=0.9, backend="compiled", workers=1)


def theirs(estimator: Callable, x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    return estimator(random_state=0).fit(x, y).predict(new, quantiles=[0.05, 0.95])


def held_out(intervals: Callable, x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """The least seconds that a fold took, the share of targets covered, and the mean width."""
    folds, ends, times = np.arange(len(y)) % FOLDS, np.empty((len(y), 2)), []
    for fold in range(FOLDS):
        started = time.process_time()
        ends[folds == fold] = intervals(x[folds != fold], y[folds != fold], x[folds == fold])
        times.append(time.process_time() - started)
    return min(times), np.mean((ends[:, 0] <= y) & (y <= ends[:, 1])), np.diff(ends).mean()


def one_row(module, x: np.ndarray, y: np.ndarray) -> tuple[float, float | None]:
    """The seconds that a request takes, after the first. Drawing few features only shortens the fit."""
    data = pc.regression(x, y)
    forest = pc.grow_forest(data, backend="compiled")
    ask = partial(pc.predict_quantiles, forest, data, x[:1], [0.05, 0.95], backend="compiled", workers=1)
    theirs = module and module.RandomForestQuantileRegressor(max_features="sqrt").fit(x, y)
    return timed(ask, 0.3)[0], theirs and timed(partial(theirs.predict, x[:1], [0.05, 0.95]), 0.1)[0]


def rows() -> Iterator[Row]:
    module = peer("quantile_forest")
    for name, source in (SOURCES | OTHERS | UNTUNED).items():
        if not source.is_regression:
            continue
        x, y = numbers(name)
        seconds, covered, width = held_out(ours, x, y)
        other, check = None, f"covers {covered:.1%}"
        if module:
            other, covered, wide = held_out(partial(theirs, module.RandomForestQuantileRegressor), x, y)
            check += f" against {covered:.1%}, at {width / wide:.2f} of the width"
        title = f"{name.split('/')[1]} {len(x):,}×{x.shape[1]}"
        yield Row("fit and 90% intervals, CPU", title, "quantile-forest", seconds, other, check)
        yield Row("quantiles of one row", title, "quantile-forest", *one_row(module, x, y))
