"""What needs a process of its own: starting up, and how costs grow with the rows."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Row, timed
from benchmarks.memory import measure

OUR_IRIS = "import purecart as pc; data = pc.iris(); pc.predict(pc.grow(data), data)"
THEIR_IRIS = """
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier
x, y = load_iris(return_X_y=True)
DecisionTreeClassifier().fit(x, y).predict(x)
"""


def run(code: str, *arguments: object, **variables: str) -> str:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | variables, check=True, capture_output=True, text=True
    ).stdout


def with_an_empty_cache(code: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run(code, NUMBA_CACHE_DIR=folder)


def rows() -> Iterator[Row]:
    ours, theirs = (timed(partial(with_an_empty_cache, code), budget=3)[0] for code in (OUR_IRIS, THEIR_IRIS))
    yield Row("new process, empty cache: import, fit, predict", "iris", "scikit-learn", ours, theirs)
    small, large, huge = (measure("ours", rows) for rows in (100_000, 1_000_000, 10_000_000))
    for title, before, after in (("1,000,000×20", small, large), ("10,000,000×20", large, huge)):
        yield Row("ten times the rows, time", title, "15× a tenth", after["seconds"], 15 * before["seconds"])
        yield Row(
            "ten times the rows, memory", title, "11× a tenth", after["raw"], 11 * before["raw"], unit="bytes"
        )
    yield Row(
        "peak memory from the raw table",
        "10,000,000×20",
        "3× the table",
        huge["raw"],
        3 * 1.6e9,
        unit="bytes",
    )
