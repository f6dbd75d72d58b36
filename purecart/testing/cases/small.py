"""Small tables, full of ties and duplicates. Hypothesis or a seeded generator makes the choices."""

import datetime as dt
import math
import sys
from collections.abc import Callable, Sequence
from random import Random
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple, TypeAlias

from purecart.testing.cases.scope import Scope, at_most
from purecart.testing.raw import RawTable, Task

Pick: TypeAlias = Callable[[Sequence[Any]], Any]  # chooses one of some values, of which the first is simplest
Pool: TypeAlias = Sequence[Any]  # the values that one column may hold


def _steps(most: int, step: Any, start: Any = 0) -> list[Any]:
    return [start + count * step for count in range(most + 1)]


def _scattered(low: int, high: int) -> list[float]:
    """Floats of either sign that use all their bits, with binary exponents in a range."""
    random = Random(0)
    return [math.ldexp(random.uniform(-1, 1), random.randint(low, high)) for _ in range(40)]


# Plain numbers are exact in float32, and so are their sums.
PLAIN_NUMBERS: list[Pool] = [
    range(4),
    range(21),
    _steps(40, 0.25) + _steps(39, -0.25, -0.25),
    [0, 1, -1, 99, -99, 999, -999, 9999, -9999],  # what programs take for marks of a gap
]
PLAIN_WEIGHTS: list[Pool] = [range(1, 5), [1, 0, 2, 3], _steps(15, 0.25, 0.25)]
EXTREME_WEIGHTS: list[Pool] = [_steps(9, 0.1, 0.1), [1.0, 3.0, 1e-18, 1e9], _steps(3, 1e-200, 1e-200)]
MODERATE_FLOATS = _scattered(-10, 19)
ANY_FLOATS = [*_scattered(-1000, 1000), 5e-324, sys.float_info.max, -sys.float_info.max]
EXTREME_TARGETS: list[Pool] = [
    _steps(30, 0.1),
    _steps(9, 1.0, 1e9),
    _steps(9, 1e-12),
    _steps(9, 1e160),
    MODERATE_FLOATS,
]
EXTREME_NUMBERS: list[Pool] = [
    _steps(9, 1.0, 1.7e9),
    _steps(9, 1e-9),
    _steps(5, math.ulp(1.0), 1.0),
    _steps(7, 1e307, 1e308),
    [0.0, -0.0, 1.0, math.inf, -math.inf],
    ANY_FLOATS,
]
ORDER = "fbhdaceg"  # neither the alphabet nor its reverse
OTHER_KINDS: dict[str, list[Pool]] = {
    "category": [ascii_lowercase[:count] for count in (3, 6, 9)],
    "ordered": [ORDER[:3], ORDER],
    "boolean": [[False, True]],
    "time": [
        _steps(20, dt.timedelta(days=1), dt.date(2024, 2, 20)),
        _steps(20, dt.timedelta(microseconds=1), dt.datetime(1969, 12, 31, 23, 59, 59, 999_990)),
        _steps(20, dt.timedelta(minutes=7), dt.timedelta(hours=-1)),
    ],
}
TIMES: list[Pool] = [range(1, 5), range(21), _steps(39, 0.25, 0.25)]
ODDS = {"number": 3, "category": 2}  # of a kind of column, against 1 for the others


class Layout(NamedTuple):
    """What each part of a row is drawn from."""

    task: Task
    kinds: list[str]
    columns: list[tuple[Pool, bool]]  # with whether it has gaps
    target: list[Pool]  # one, or one for each part of the target
    weight: Pool | None

    @property
    def cells(self) -> list[tuple[Pool, bool]]:
        return [(self.weight or [1], False), *((pool, False) for pool in self.target), *self.columns]

    def table(self, rows: Sequence[Sequence[Any]]) -> RawTable:
        """The table of some rows, each with a value for each of `cells`."""
        weights, *rest = zip(*rows, strict=True)
        parts, columns = rest[: len(self.target)], rest[len(self.target) :]
        target = list(zip(*parts, strict=True) if parts[1:] else parts[0])
        if self.task == "survival":  # it needs an event that has weight
            row = weights.index(max(weights))
            target[row] = target[row][0], True
        return RawTable(
            self.task,
            {f"x{i}": column for i, column in enumerate(columns)},
            target,
            weights=weights if self.weight and any(weights) else None,
            ordered={f"x{i}": ORDER for i, kind in enumerate(self.kinds) if kind == "ordered"},
        )


def with_gaps(pool: Pool, has_gaps: bool) -> Pool:
    return [*pool, *[None] * has_gaps * (1 + len(pool) // 4)]


def layout(pick: Pick, scope: Scope, widths: Sequence[int], classes: Sequence[int]) -> Layout:
    """A layout within a scope, with one of some numbers of columns and of classes."""

    def pool(plain: list[Pool], extreme: Sequence[Pool] = ()) -> Pool:
        chosen: Pool = pick(extreme if extreme and scope.extreme and pick([False, True]) else plain)
        return chosen

    def column(kind: str) -> tuple[Pool, bool]:
        values = pool(PLAIN_NUMBERS, EXTREME_NUMBERS) if kind == "number" else pool(OTHER_KINDS[kind])
        return values[: scope.max_values if kind == "category" else None], scope.gaps and pick(range(3)) == 2

    task = pick(scope.tasks)
    likely = [kind for kind in scope.kinds for _ in range(ODDS.get(kind, 1))]
    kinds = [pick(likely) for _ in range(at_most(pick(widths), scope.max_columns))]
    target: list[Pool]
    if task == "classification":
        target = [ascii_uppercase[: at_most(pick(classes), scope.max_classes)]]
    elif task == "survival":
        target = [pool(TIMES), [True, False]]
    else:
        count = pick(range(1, min(scope.max_targets, 3) + 1)) if scope.max_targets > 1 else 1
        target = [pool(PLAIN_NUMBERS, EXTREME_TARGETS) for _ in range(count)]
    is_weighted = scope.weights and pick([False, True])
    # A hazard divides weights by sums of weights, and refuses those that are too far apart.
    weight = (
        pool(PLAIN_WEIGHTS, EXTREME_WEIGHTS[: 1 if task == "survival" else None]) if is_weighted else None
    )
    return Layout(task, kinds, list(map(column, kinds)), target, weight)


def filled(random: Random, plan: Layout, rows: int) -> RawTable:
    pools = [with_gaps(*cell) for cell in plan.cells]
    return plan.table([[random.choice(pool) for pool in pools] for _ in range(rows)])
