"""The peak memory beyond a raw table, on one thread. Each fit has its own process, on Linux."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import purecart as pc
from benchmarks.harness import Row

ROWS, TREES = 1_500_000, 2


def status(name: str) -> int:
    """VmRSS is the bytes that are resident, and VmHWM their peak."""
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{name}:")[2].split()[0])


def fit(side: str, is_forest: bool, x: Any, y: Any) -> dict[str, float]:
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak
    before, started = status("VmRSS"), time.perf_counter()
    if side == "theirs":
        (RandomForestClassifier(TREES) if is_forest else DecisionTreeClassifier()).fit(x, y)
    else:
        data, options = pc.classification(x, y, workers=1), {"backend": "compiled", "workers": 1}
        pc.grow_forest(data, trees=TREES, **options) if is_forest else pc.grow(data, **options)
    return {"raw": status("VmHWM") - before, "seconds": time.perf_counter() - started}


def in_this_process(side: str, rows: int, levels: int, is_forest: bool, is_frame: bool) -> dict[str, float]:
    random = np.random.default_rng(0)
    x = random.random((rows, 20))
    y = x[:, :5].sum(axis=1) + random.normal(0, 0.2, rows) > 2.5
    if levels:
        np.floor(np.multiply(x, levels, out=x), out=x)
    table = pd.DataFrame(x).add_prefix("c") if is_frame else x
    for _ in range(2):  # a few rows load the code
        fit(side, is_forest, table[:500], y[:500])
    return fit(side, is_forest, table, y)


def measure(
    side: str, rows: int, levels: int = 0, is_forest: bool = False, is_frame: bool = False
) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(in_this_process, side, rows, levels, is_forest, is_frame).result()


def rows() -> Iterator[Row]:
    tables = {"array": (0, False), "pandas frame": (0, True), "array of 100 levels": (100, False)}
    for is_forest, work in enumerate(("a tree", f"{TREES} trees of a forest")):
        for name, (levels, is_frame) in tables.items():
            ours, theirs = (
                measure(s, ROWS, levels, bool(is_forest), is_frame)["raw"] for s in ("ours", "theirs")
            )
            yield Row(
                f"peak memory, {work}", f"{name} {ROWS:,}×20", "scikit-learn", ours, theirs, unit="bytes"
            )
