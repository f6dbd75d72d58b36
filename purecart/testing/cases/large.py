"""Tables that are large in one way each: long, tall, deep, wide, or of many classes or categories.

Random noise of that size would grow a tree that is slow to check. So each is built for its tree to be small,
and yet to depend on the last row, column, class or bit.
"""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, product
from random import Random
from typing import Any, NamedTuple

import numpy as np

from purecart.testing.cases.scope import Scope, at_most
from purecart.testing.raw import RawTable, Task

ENUMERATED = 12  # the most categories whose best subset is defined for more than two classes


class Sketch(NamedTuple):
    """A table in whole numbers. Each row is its target, then its features."""

    rows: Sequence[Sequence[int]]
    is_unordered: bool = False


def _steps(random: Random, rows: int) -> Sketch:
    """Many distinct values, of which a few matter exactly: the ends of long runs, and of one short run."""
    ends = sorted(random.sample(range(20, rows - 20), 6))
    ends += [rows - 3]
    labels = list(accumulate((x in ends for x in range(rows)), lambda label, turns: (label + turns) % 3))
    return Sketch([(label, random.randrange(rows), x) for x, label in enumerate(labels)])


def _tall(random: Random, rows: int) -> Sketch:
    """Few values, and counts that overflow: the majority of each is just past a power of two."""
    big = 2 ** (rows.bit_length() - 1)
    counts = {
        (1, 0): big + random.randrange(1, 9),
        (0, 0): 100,
        (0, 1): 256 + random.randrange(9),
        (1, 1): 99,
    }
    counts |= {(0, 3): 1, (1, 2): rows - sum(counts.values()) - 1}  # and a node that one row makes impure
    return Sketch([row for row, count in counts.items() for _ in range(count)])


def _chain(random: Random, rows: int) -> Sketch:
    """Alternating targets, from which each split takes a single row."""
    return Sketch([(x % 2, x) for x in range(rows)])


def _diagonal(random: Random, width: int) -> Sketch:
    """Every column is needed: it alone sets some rows apart."""
    rows = [
        (1, *(int(i == column) for i in range(width))) for column in range(width) for _ in range(column + 1)
    ]
    return Sketch(rows + [(0,) * (width + 1)] * width)


def _wide(random: Random, width: int) -> Sketch:
    """Only the last column tells the classes apart. Each row has a twin that differs in nothing else."""
    noise = [[random.randrange(2) for _ in range(width - 1)] for _ in range(4)]
    return Sketch([(label, *row, label) for row in noise for label in (0, 1)])


def _many_classes(random: Random, classes: int) -> Sketch:
    """Each class occurs, and the last ones are the majorities."""
    rows = [(label, random.randrange(4)) for label in range(classes)]
    return Sketch(rows + [(classes - 1 - x, x) for x in range(4) for _ in range(5 + 2 * x)])


def _many_values(random: Random, values: int, classes: int) -> Sketch:
    """Categories of several sizes, whose best subset is scattered among them."""
    rows = []
    for value in range(values):
        likely = [*range(classes), *[random.randrange(classes)] * 2] if classes > 2 else [random.randrange(2)]
        rows += [(random.choice(likely), value) for _ in range(random.randrange(1, 4 * classes - 3))]
    return Sketch(rows, is_unordered=True)


def _near_tie(random: Random, margin: float) -> Sketch:
    """The middle column gains more than its neighbours, by about `margin` of the impurity."""
    zeros, ones = random.randrange(400, 500), random.randrange(500, 600)
    a, b = (grid.ravel() for grid in np.mgrid[zeros // 2 : zeros, 1 : ones // 2])  # the rows that go left
    gains = (a * ones - b * zeros) ** 2 / ((a + b) * (zeros + ones - a - b) * zeros * ones)
    order = gains.argsort(kind="stable")
    at = int(np.abs(np.log(np.diff(gains[order]) / margin + 1e-30)).argmin())
    worse, better = ((int(a[i]), int(b[i])) for i in order[at : at + 2])
    return Sketch(
        [
            (label, int(row >= worse[label]), int(count - row > better[label]), int(row >= worse[label]))
            for label, count in enumerate((zeros, ones))
            for row in range(count)
        ]
    )


# The cheaper ones come first, for a suite of few examples.
SKETCHES: tuple[Callable[[Random], Sketch], ...] = (
    partial(_diagonal, width=13),
    partial(_steps, rows=1500),
    partial(_tall, rows=5000),
    partial(_many_classes, classes=20),
    partial(_many_values, values=ENUMERATED - 1, classes=4),
    partial(_many_values, values=70, classes=2),
    partial(_near_tie, margin=1e-6),
    partial(_near_tie, margin=1e-10),
    partial(_wide, width=70),
    partial(_chain, rows=140),
    partial(_many_classes, classes=300),
    partial(_wide, width=300),
    partial(_tall, rows=40_000),
    partial(_tall, rows=70_000),
)
CELLS: dict[str, Callable[[int], Any]] = {  # in the order of preference
    "number": int,
    "ordered": "v{:04}".format,
    "time": lambda days: dt.date(2024, 1, 1) + dt.timedelta(days),
    "category": "v{:04}".format,
    "boolean": bool,
}
TARGETS: dict[Task, Callable[[int], object]] = {
    "classification": "C{:03}".format,
    "regression": int,
    "survival": lambda label: (label + 1, True),
}


def _table(sketch: Sketch, task: Task, scope: Scope) -> RawTable | None:
    """A sketch in the kinds that a scope has, or None if it is beyond the scope."""
    kind = "category" if sketch.is_unordered else next(filter(scope.kinds.__contains__, CELLS))
    labels, *columns = zip(*sketch.rows, strict=True)
    if task == "classification":
        labels = tuple(label % (scope.max_classes or len(labels)) for label in labels)
    values = max(len(set(column)) for column in columns)
    has_order = task != "classification" or len(set(labels)) <= 2
    most = {"boolean": 2, "category": at_most(100 if has_order else ENUMERATED, scope.max_values)}
    limits = (len(labels), scope.max_rows), (len(columns), scope.max_columns), (values, most.get(kind))
    if kind not in scope.kinds or any(at_most(count, limit) < count for count, limit in limits):
        return None
    cells = {f"x{i}": list(map(CELLS[kind], column)) for i, column in enumerate(columns)}
    ordered = {name: sorted(set(column)) for name, column in cells.items() if kind == "ordered"}
    return RawTable(task, cells, list(map(TARGETS[task], labels)), ordered=ordered)


def large_tables(random: Random, scope: Scope) -> Iterator[RawTable]:
    """Every sketch that fits a scope, for each task in turn."""
    for task, draw in product(scope.tasks, SKETCHES):
        sketch = draw(random)
        if table := _table(sketch, task, scope):
            yield table.take(random.sample(range(len(table)), len(table)))
