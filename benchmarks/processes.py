"""What needs a process of its own: starting up, the first compile, and peak memory (on Linux)."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Row, timed

OUR_IRIS = "import purecart as pc; data = pc.iris(); pc.predict(pc.grow(data), data)"
THEIR_IRIS = """
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier
x, y = load_iris(return_X_y=True)
DecisionTreeClassifier().fit(x, y).predict(x)
"""
FIRST_FIT = """
import numpy as np, purecart as pc
x = np.random.default_rng(0).random((100_000, 5))
pc.grow(pc.classification(x, x.sum(axis=1) > 2.5))
"""

# Each step is run on a few rows to load its code, and then measured from what is resident before it.
MEASURE = """
import json, re, sys, time
import numpy as np, purecart as pc
from sklearn.tree import DecisionTreeClassifier

side, rows, levels = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
rng = np.random.default_rng(0)
x = rng.random((rows, 20))
y = x[:, :5].sum(axis=1) + rng.normal(0, 0.2, rows) > 2.5
if levels:
    np.floor(np.multiply(x, levels, out=x), out=x)

def status(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

def fit(x, y):
    open("/proc/self/clear_refs", "w").write("5")
    before, started = status("VmRSS"), time.perf_counter()
    if side == "theirs":
        DecisionTreeClassifier().fit(x, y)
        return {"raw": status("VmHWM") - before, "growing": status("VmHWM") - before}
    data = pc.classification(x, y, workers=1)
    reading, held = status("VmHWM"), status("VmRSS")
    open("/proc/self/clear_refs", "w").write("5")
    pc.grow(data, backend="compiled", workers=1)
    peak, seconds = status("VmHWM"), time.perf_counter() - started
    return {"raw": max(peak, reading) - before, "growing": peak - held, "seconds": seconds}

fit(x[:500], y[:500])
fit(x[:500], y[:500])
print(json.dumps(fit(x, y)))
"""


def run(code: str, *arguments: object, **variables: str) -> str:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | variables, check=True, capture_output=True, text=True
    ).stdout


def with_an_empty_cache(code: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run(code, NUMBA_CACHE_DIR=folder)


def measure(side: str, rows: int, levels: int = 0) -> dict[str, float]:
    return json.loads(run(MEASURE, side, rows, levels))


def rows() -> Iterator[Row]:
    ours, theirs = (timed(partial(with_an_empty_cache, code), budget=3)[0] for code in (OUR_IRIS, THEIR_IRIS))
    yield Row("new process, empty cache: import, fit, predict", "iris", "scikit-learn", ours, theirs)
    seconds, _ = timed(partial(with_an_empty_cache, FIRST_FIT))
    yield Row("new process, empty cache: first large fit", "100,000×5", "15 s", seconds, 15.0)
    for kind, levels in (("continuous", 0), ("100 levels", 100)):
        ours, theirs = (measure(side, 200_000, levels) for side in ("ours", "theirs"))
        for work, key in (
            ("peak memory while growing", "growing"),
            ("peak memory from the raw table", "raw"),
        ):
            yield Row(work, f"{kind} 200,000×20", "scikit-learn", ours[key], theirs[key], unit="bytes")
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
