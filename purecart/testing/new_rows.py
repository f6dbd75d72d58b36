"""Rows that a learner was not trained on, where predictors go wrong."""

import datetime as dt
import math
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any

from attrs import evolve

from purecart.data.schema import Column
from purecart.testing.raw import RawTable

ROWS = 120
HAIR = 2.0**-40  # of a value: far more than rounding in float64, and far less than in float32
UNSEEN = "unseen"


def new_rows(table: RawTable) -> RawTable:
    """Training rows with some cells changed: to values on and around midpoints, out of range, or unseen.

    They have gaps only if the table has any, since otherwise the learner may take none.

    >>> sorted(set(new_rows(RawTable("regression", {"x": [0, 4]}, [1, 2])).columns["x"]))
    [-5.0, 0.0, 1.0, 1.999999999996362, 2.0, 2.000000000003638, 3.0, 4.0, 9.0]
    """
    random = Random(0)
    rows = table.take(random.choices(range(len(table)), k=ROWS))
    has_gaps = any(cell is None or cell != cell for cells in table.columns.values() for cell in cells)
    columns: dict[str, list[Any]] = {}
    for column in table.data.schema.columns:
        others = _values(random, column, table.columns[column.name])
        others += [None] * has_gaps * (1 + len(others) // 8)
        columns[column.name] = [
            random.choice(others) if random.randrange(min(len(table.columns), 3)) == 0 else cell
            for cell in rows.columns[column.name]
        ]
    target = [(1, True)] * ROWS if table.task == "survival" else rows.target  # any few rows need an event
    return evolve(rows, columns=columns, target=target, weights=None)


def _values(random: Random, column: Column, cells: Sequence[Any]) -> list[Any]:
    if column.is_categorical:
        return [*column.categories, *[UNSEEN] * (column.kind == "category")]
    seen = sorted({cell for cell in cells if cell is not None and cell == cell})
    if column.kind != "number":
        return seen if isinstance(seen[0], dt.time) else [*seen, seen[-1] + dt.timedelta(days=1)]
    finite = [float(value) for value in seen if math.isfinite(value)]
    if not finite:
        return seen
    # Values that are apart in the table may be neighbours in a node.
    pairs = [*pairwise(finite), *(sorted(random.choices(finite, k=2)) for _ in finite)]
    found = [finite[0] - (finite[-1] - finite[0]) - 1, finite[-1] + (finite[-1] - finite[0]) + 1]
    found *= 1 + len(finite) // 4
    for low, high in random.sample(pairs, min(len(pairs), ROWS)):
        middle, hair = low / 2 + high / 2, HAIR * max(-low, high) * (low < high)
        found += [
            middle,
            middle - hair,
            middle + hair,
            low / 2 + middle / 2,
            middle / 2 + high / 2,
            low,
            high,
        ]
    return list(filter(math.isfinite, found))
