"""Whole scripts in a new process: import, make the table, fit, and predict a thousand rows.

Both sides may use every core. The first run has an empty cache, and the second has what the first left.
"""

import pickle
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import purecart as pc
from benchmarks.harness import Row
from benchmarks.processes import run

TABLE = """
import numpy as np
rng = np.random.default_rng(0)
x = rng.random(({rows} + 1000, 20))
y = x[:, :5].sum(axis=1) + rng.normal(0, 0.2, len(x))
y = y if {is_regression} else y > 2.5
new, true, x, y = x[:1000], y[:1000], x[1000:], y[1000:]
"""
OURS = "import purecart as pc; data = pc.{task}(x, y); said = pc.predict({model}, new)"
THEIRS = "from sklearn import {module}; said = {model}.fit(x, y).predict(new)"
ERROR = "print(f'{np.mean((1.0 * said - true) ** 2):.3f}')"

# scikit-learn grows the folds' trees for one alpha only, so it does less than we do, who try them all.
VALIDATED = "tree.DecisionTreeClassifier(ccp_alpha=0.001)"
FOLDS = f"""
from sklearn import model_selection, tree
model_selection.cross_val_score({VALIDATED}, x, y, cv=10, n_jobs={{jobs}})
"""
WORKS = {
    "a tree": ("pc.grow(data)", "tree", "tree.DecisionTreeClassifier()", 1_000_000),
    "a regression tree": ("pc.grow(data)", "tree", "tree.DecisionTreeRegressor()", 100_000),
    "a forest": ("pc.grow_forest(data)", "ensemble", "ensemble.RandomForestClassifier(n_jobs=-1)", 100_000),
    "cross-validation": ("pc.cross_validate(data).best", "tree", VALIDATED, 100_000),
}
SIZES = 500, 2_000, 20_000, 100_000, 1_000_000

SERVE = """
import pickle, sys, time
import numpy as np
model, row, waits = pickle.load(open(sys.argv[1], "rb")), np.full((1, 20), 0.5), []
{predict}
for _ in range(300):
    started = time.perf_counter()
    predict(row)
    waits.append(time.perf_counter() - started)
print(max(waits))
"""


def seconds(code: str, **variables: str) -> tuple[float, str]:
    started = time.perf_counter()
    said = run(code, **variables)
    return time.perf_counter() - started, said.strip()


def compare(work: str, size: int) -> Iterator[Row]:
    our_model, module, their_model, _ = WORKS[work]
    table = TABLE.format(rows=size, is_regression="regression" in work)
    task = "regression" if "regression" in work else "classification"
    ours = "\n".join([table, OURS.format(task=task, model=our_model), ERROR])
    folds = FOLDS.format(jobs=-1 if size >= 20_000 else 1) if work == "cross-validation" else ""
    theirs, their_error = seconds(
        "\n".join([table, folds, THEIRS.format(module=module, model=their_model), ERROR])
    )
    with tempfile.TemporaryDirectory() as cache:
        for turn in ("first", "second"):
            time_taken, error = seconds(ours, NUMBA_CACHE_DIR=cache)
            check = f"squared error {error} against {their_error}"
            yield Row(
                f"script, {turn} run: {work}", f"{size:,}×20", "scikit-learn", time_taken, theirs, check
            )


def serving() -> Row:
    from sklearn.ensemble import RandomForestClassifier

    x = np.random.default_rng(0).random((5_000, 20))
    y, waits = x[:, :5].sum(axis=1) > 2.5, []
    forest = pc.grow_forest(pc.classification(x, y))
    pc.predict(forest, x, backend="compiled")
    for model, predict in (
        (forest, "import purecart as pc; predict = lambda row: pc.predict(model, row)"),
        (RandomForestClassifier().fit(x, y), "predict = model.predict"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            (saved := Path(folder, "forest.pickle")).write_bytes(pickle.dumps(model))
            waits.append(float(run(SERVE.format(predict=predict), saved)))
    return Row("the slowest of an opened forest's first 300 requests", "5,000×20", "scikit-learn", *waits)


def rows() -> Iterator[Row]:
    run("import purecart, sklearn.ensemble, numba")  # so that neither side is the first to read its files
    for work, (*_, largest) in WORKS.items():
        for size in SIZES[: SIZES.index(largest) + 1]:
            yield from compare(work, size)
    yield serving()
