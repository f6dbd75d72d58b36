"""Shrinking a failure to a few plain rows. It needs no generator, so it works on a real table too."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeAlias

from attrs import evolve, fields

from purecart.errors import PurecartError
from purecart.learn.recipes import Recipe
from purecart.learn.training import prepare
from purecart.testing.cases.recipes import fields_of
from purecart.testing.raw import RawTable

Case: TypeAlias = tuple[RawTable, Recipe]


def shrink(
    table: RawTable,
    recipe: Recipe,
    fails: Callable[[RawTable, Recipe], object],
    *,
    vary: Collection[str] | None = None,
) -> tuple[RawTable, Recipe]:
    """Drop rows, columns, weights and options, and simplify numbers, for as long as a case still `fails`.

    Rows and columns go in ever smaller runs, as in delta debugging (Zeller and Hildebrandt, 2002). Only the
    options named in `vary` go back to their defaults: by default, all.

    >>> table = RawTable("regression", {"x": range(1000), "z": range(1000)}, [0.5] * 1000)
    >>> shrink(table, Recipe(max_depth=3), lambda table, _: 77 in table.columns.get("x", ()))
    (RawTable('regression', {'x': [77]}, [0]), Recipe())
    >>> shrink(table, Recipe(max_depth=3, min_leaf=2), lambda *case: True, vary=["min_leaf"])[1]
    Recipe(max_depth=3)
    """
    honoured = {option.name for option in fields(Recipe)} if vary is None else fields_of(vary)

    def still_fails(case: Case) -> bool:
        try:
            prepare(case[0].data, case[1])
        except PurecartError:
            return False
        return bool(fails(*case))

    case = table, recipe
    while True:
        case = _cut_down(case, still_fails)
        if not (simpler := next(filter(still_fails, _simpler(*case, honoured)), None)):
            return case
        case = simpler


def _cut_down(case: Case, still_fails: Callable[[Case], bool]) -> Case:
    """Drop runs of rows and of columns in turn: halves, then quarters, down to single ones."""
    (table, recipe), pieces = case, 2
    while pieces < 2 * max(len(table), len(table.columns)):
        before = table
        for size, keep in ((len, RawTable.take), (lambda table: len(table.columns), _with_columns)):
            start, run = 0, -(-size(table) // pieces)
            while start < size(table) > run:
                smaller = keep(table, [*range(start), *range(start + run, size(table))])
                table, start = (smaller, start) if still_fails((smaller, recipe)) else (table, start + run)
        pieces *= 1 if table is not before else 2
    return table, recipe


def _with_columns(table: RawTable, positions: Sequence[int]) -> RawTable:
    names = list(table.columns)
    kept = [names[position] for position in positions]
    # A learner that sees only the matrix names the columns by their positions.
    renamed = dict(zip(kept, names if names == [f"x{i}" for i in range(len(names))] else kept, strict=False))
    ordered = {renamed[name]: order for name, order in table.ordered.items() if name in renamed}
    return evolve(table, columns={renamed[name]: table.columns[name] for name in kept}, ordered=ordered)


def _simpler(table: RawTable, recipe: Recipe, honoured: Collection[str]) -> Iterator[Case]:
    for option in fields(Recipe):
        if option.name in honoured and getattr(recipe, option.name) != option.default:
            try:
                default: dict[str, Any] = {option.name: option.default}
                plainer = evolve(recipe, **default)
            except PurecartError:
                continue
            yield table, plainer
    yield from ((plainer, recipe) for plainer in _plainer(table))


def _plainer(table: RawTable) -> Iterator[RawTable]:
    if table.weights:
        yield evolve(table, weights=None)
    for name, cells in table.columns.items():
        yield from (evolve(table, columns={**table.columns, name: ranks}) for ranks in _as_ranks(cells))
    if table.task == "regression":
        yield from (evolve(table, target=ranks) for ranks in _as_ranks(table.target))
    # Some failures rest on a balance that survives only if two rows go together.
    rows = range(len(table))
    pairs = ((a, b) for b in rows for a in range(b)) if 4 < len(rows) <= 24 else ()
    yield from (table.take([row for row in rows if row not in pair]) for pair in pairs)


def _as_ranks(cells: tuple[Any, ...]) -> Iterator[list[Any]]:
    """Numbers as 0, 1, 2 and so on, unless they are that already."""
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        ranks = {
            value: rank for rank, value in enumerate(sorted({c for c in cells if c is not None and c == c}))
        }
        if any(value != rank for value, rank in ranks.items()):
            yield [ranks.get(cell) for cell in cells]
