"""Tables that catch what a program assumes of its input: its text, its first rows, its zeros, its tree."""

from collections.abc import Iterator, Sequence
from random import Random

from purecart.testing.cases.large import TARGETS
from purecart.testing.cases.scope import Scope, at_most
from purecart.testing.raw import RawTable

LONG = "a long name, of which only the end differs " * 7
# Each pair is one value to a program that folds case, trims, cuts short, parses numbers or drops accents.
TWINS = ("low", "Low", "b", "b ", f"{LONG}1", f"{LONG}2", "1", "01", "é", "è")
# These look like gaps, or need escapes.
MARKS = ("NA", "", "null", "None", "nan", "?", 'a "b", c', "a\\b", "木")
USUAL_ROWS = 1100  # more than a program samples to guess a column's type

Rows = list[Sequence[object]]  # each is a target, then the features


def _late() -> Rows:
    """Columns that are whole, sorted, small and constant, until their last rows."""
    usual: Rows = [(0, row // 300, row // 300, row // 300, 0) for row in range(USUAL_ROWS)]
    return [*usual, (1, 3.25, 3, 3, 0), (1, 3, -1, 3, 0), (1, 3, 3, 3 + 2**16, 0), (1, 3, 3, 3, 1)]


def _sparse() -> Rows:
    """A column of zeros, but for a few values on either side of them."""
    return [(0, 0)] * 300 + [(1, -2), (0, -1), (1, -0.5), (1, 0.5), (0, 1), (1, 2)]


def _bushy(random: Random) -> Rows:
    """Noise, whose tree has over 1,024 nodes."""
    return [(random.randrange(2), random.randrange(9999), random.randrange(9999)) for _ in range(1600)]


def _twins(scope: Scope) -> Rows:
    return [(row % 2, text) for row, text in enumerate(TWINS[: scope.max_values])]


def _marks(scope: Scope) -> Rows:
    """Their target is not that of a real gap."""
    rows: Rows = [(0, "a"), *((1, text) for text in MARKS)]
    return [*rows[: scope.max_values], *[(0, None)] * scope.gaps]


def odd_tables(random: Random, scope: Scope) -> Iterator[RawTable]:
    """Those that fit a scope. They do not test arithmetic, so its first task is enough."""
    task = scope.tasks[0]
    found = [_late(), _sparse(), _bushy(random)] * ("number" in scope.kinds)
    if scope.extreme and "category" in scope.kinds:
        found += [_twins(scope), _marks(scope)]
    for rows in found:
        labels, *columns = zip(*rows, strict=True)
        if at_most(len(rows), scope.max_rows) == len(rows):
            cells = {f"x{i}": column for i, column in enumerate(columns[: scope.max_columns])}
            yield RawTable(task, cells, list(map(TARGETS[task], labels)))
    if scope.extreme and "classification" in scope.tasks and "number" in scope.kinds:
        classes = (*TWINS, *MARKS)[: scope.max_classes][: scope.max_rows]
        yield RawTable("classification", {"x0": range(len(classes))}, classes)
