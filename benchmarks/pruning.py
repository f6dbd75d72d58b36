"""10-fold cross-validated pruning against rpart, from the raw table to the best tree, on one thread.

Both sides use rpart's default size limits and find the whole path (cp = 0). With surrogates on, a tenth of
the cells are blanked. R's start-up and its reading of the table are not timed.
"""

import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import purecart as pc
from benchmarks.harness import Row, timed
from benchmarks.tables import UNTUNED, Table, load, with_gaps

TABLES = (
    "breast cancer",
    "digits",
    "lending club",
    "diamonds",
    "flights",
    "wages",
    "diamond prices",
    *UNTUNED,
)


def ours(table: Table, has_surrogates: bool) -> pc.Tree:
    data = (pc.regression if table.is_regression else pc.classification)(table.x, table.y)
    recipe = pc.cart(
        min_split=20, min_leaf=7, max_depth=30, missing="surrogates" if has_surrogates else "learn"
    )
    return pc.cross_validate(data, recipe, folds=10, backend="compiled", workers=1).best


def rpart(table: Table, has_surrogates: bool) -> tuple[float, int, np.ndarray] | None:
    """The seconds, the best tree's leaves and its held-out predictions; or None if rpart is absent."""
    if not shutil.which("Rscript"):
        return None
    if subprocess.run(["Rscript", "-e", "library(rpart)"], capture_output=True).returncode:
        return None
    labels, codes = np.unique(table.y, return_inverse=True)
    with TemporaryDirectory() as folder:
        train, test = (pd.DataFrame(x).add_prefix("x") for x in (table.x, table.test_x))
        train.assign(y=table.y if table.is_regression else codes).to_csv(f"{folder}/train.csv", index=False)
        test.to_csv(f"{folder}/test.csv", index=False)
        settings = ["anova" if table.is_regression else "class", "5" if has_surrogates else "0"]
        command = ["Rscript", Path(__file__).with_name("rpart.R"), folder, *settings]
        found = np.array(subprocess.run(command, capture_output=True, check=True).stdout.split(), float)
    return found[0], int(found[1]), found[2:] if table.is_regression else labels[found[2:].astype(int)]


def rows() -> Iterator[Row]:
    for has_surrogates in (False, True):
        work = "cross-validated pruning" + ", with surrogates" * has_surrogates
        for name in TABLES:
            table = with_gaps(load(name)) if has_surrogates else load(name)
            ours(table._replace(x=table.x[:300], y=table.y[:300]), has_surrogates)  # loads the engine
            ours(table, has_surrogates)  # loads the engine
            seconds, tree = timed(partial(ours, table, has_surrogates))
            check = (
                f"held-out score {table.score(pc.predict(tree, table.test_x)):.3f} ({tree.n_leaves} leaves)"
            )
            if theirs := rpart(table, has_surrogates):
                check += f" against {table.score(theirs[2]):.3f} ({theirs[1]})"
            yield Row(work, table.title, "rpart", seconds, theirs and theirs[0], check)
