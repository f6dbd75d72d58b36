"""Growing 20 full trees from a frame with text and gaps, beside each library that can, on one thread.

Every side draws √d features at a node, and its time includes turning text into what it needs.
"""

import math
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble

import purecart as pc
from benchmarks import frames
from benchmarks.accuracy import coded
from benchmarks.frames import Frame
from benchmarks.harness import Row, peer, timed

TREES = 20
TABLES = (
    "modeldata/credit_data",
    "modeldata/hotel_rates",
    "openintro/nycflights",
    "modeldata/ames",
    "modeldata/stackoverflow",
    "ggplot2/txhousing",
)
RANGER = """
frame <- read.csv(file("stdin"), stringsAsFactors = TRUE)
fill <- function(x) if (is.numeric(x)) replace(x, is.na(x), median(x, na.rm = TRUE)) else x
frame[] <- lapply(frame, fill)
if ({has_classes}) frame$y <- factor(frame$y)
fit <- function() ranger::ranger(x = frame[names(frame) != "y"], y = frame$y, num.trees = {trees},
    num.threads = 1, min.node.size = 1, oob.error = FALSE)
cat(min(replicate(3, system.time(forest <<- fit())[["elapsed"]])),
    sum(sapply(forest$forest$split.varIDs, function(nodes) (length(nodes) + 1) / 2)))
"""


def plain(table: Frame) -> tuple[pd.DataFrame, np.ndarray, int]:
    """The features under plain names, the target as numbers, and how many features a node draws."""
    x = table.x.set_axis([f"x{i}" for i in range(table.x.shape[1])], axis=1)
    return x, table.y.to_numpy() if table.is_regression else table.y.factorize()[0], math.isqrt(x.shape[1])


def as_categories(x: pd.DataFrame) -> pd.DataFrame:
    return x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))


# Each of these gives its forest's number of leaves.
def ours(table: Frame) -> int:
    data = (pc.regression if table.is_regression else pc.classification)(table.x, table.y, workers=1)
    return pc.grow_forest(data, pc.cart(features="sqrt"), trees=TREES, workers=1, backend="compiled").n_leaves


def scikit_learn(table: Frame) -> int:
    make = ensemble.RandomForestRegressor if table.is_regression else ensemble.RandomForestClassifier
    forest = make(TREES, max_features="sqrt").fit(coded(table).x.to_numpy(float), table.y)
    return sum(tree.get_n_leaves() for tree in forest.estimators_)


def ydf(table: Frame) -> int:
    module, (x, y, draws) = peer("ydf"), plain(table)
    x = x.assign(**{name: x[name].fillna("").astype(str) for name in x.select_dtypes(exclude="number")})
    learner = module.RandomForestLearner(
        label="y",
        task=module.Task.REGRESSION if table.is_regression else module.Task.CLASSIFICATION,
        num_trees=TREES,
        max_depth=-1,
        min_examples=1,
        num_candidate_attributes=draws,
        compute_oob_performances=False,
        num_threads=1,
    )
    return (learner.train(x.assign(y=y), verbose=0).num_nodes() + TREES) // 2


def lightgbm(table: Frame) -> int:
    module, (x, y, draws) = peer("lightgbm"), plain(table)
    settings = {"boosting": "rf", "num_leaves": len(x), "min_data_in_leaf": 1, "bagging_fraction": 0.632}
    settings |= {"bagging_freq": 1, "feature_fraction_bynode": draws / x.shape[1], "num_threads": 1}
    model = module.train(settings | {"verbose": -1}, module.Dataset(as_categories(x), y), TREES)
    return TREES + sum(model.feature_importance())


def xgboost(table: Frame) -> int:
    module, (x, y, draws) = peer("xgboost"), plain(table)
    settings = {"num_parallel_tree": TREES, "max_depth": 0, "lambda": 0, "subsample": 0.632, "eta": 1}
    settings |= {"colsample_bynode": draws / x.shape[1], "nthread": 1}
    model = module.train(settings, module.DMatrix(as_categories(x), y, enable_categorical=True), 1)
    return TREES + int(sum(model.get_score().values()))


def ranger(table: Frame) -> tuple[float | None, int]:
    """Its time leaves out reading the table and filling the gaps."""
    x, y, _ = plain(table)
    command = ["Rscript", "-e", RANGER.format(has_classes=int(not table.is_regression), trees=TREES)]
    done = subprocess.run(command, input=x.assign(y=y).to_csv(index=False), capture_output=True, text=True)
    seconds, leaves = (None, 0) if done.returncode else map(float, done.stdout.split())
    return seconds, int(leaves)


def many_classes(values: int) -> Row:
    """Every subset of up to 12 values is tried. Beyond that, a few orders of them are."""
    rng = np.random.default_rng(values)
    y = rng.integers(0, 1000, 20_000)
    x = pd.DataFrame({f"x{i}": rng.normal(size=1000)[y] + rng.normal(size=len(y)) for i in range(6)})
    codes = {
        f"text {i}": np.where(rng.random(len(y)) < 0.5, i * y, rng.permutation(y)) % values for i in (1, 7)
    }
    with_text = x.assign(**{name: [f"value {code}" for code in column] for name, column in codes.items()})

    def grow(table: pd.DataFrame) -> pc.Tree:
        return pc.grow(pc.classification(table, y, workers=1), backend="compiled", workers=1)

    grow(with_text)
    seconds = (timed(partial(grow, table))[0] for table in (with_text, x))
    return Row("grow a tree of 1,000 classes", f"two columns of {values} values", "without them", *seconds)


def rows() -> Iterator[Row]:
    peers = {"scikit-learn": scikit_learn, "YDF": peer("ydf") and ydf}
    peers |= {"LightGBM": peer("lightgbm") and lightgbm, "XGBoost": peer("xgboost") and xgboost}
    for table in map(frames.load, TABLES):
        ours(table)  # loads the engine
        (seconds, leaves), title = (
            timed(partial(ours, table)),
            f"{table.name} {len(table.x):,}×{table.x.shape[1]}",
        )
        found = {
            name: timed(partial(grow, table), 0.3) if grow else (None, 0) for name, grow in peers.items()
        }
        found["ranger"] = ranger(table) if shutil.which("Rscript") else (None, 0)
        for name, (theirs, their_leaves) in found.items():
            check = f"leaves {leaves:,} vs {their_leaves:,}"
            yield Row("grow a forest from a frame", title, name, seconds, theirs, check)
    yield from map(many_classes, (5, 12, 40))
