"""Hypothesis strategies for class counts, tables, recipes and trees."""

from collections.abc import Collection
from string import ascii_uppercase
from typing import Any, TypeVar

from purecart._support import extras, options
from purecart.data.dataset import Dataset
from purecart.learn.recipes import Recipe
from purecart.testing.cases import small
from purecart.testing.cases.recipes import OPTIONS as OPTIONS
from purecart.testing.cases.recipes import varied
from purecart.testing.cases.scope import KINDS, Scope
from purecart.testing.cases.small import EXTREME_WEIGHTS, PLAIN_WEIGHTS
from purecart.testing.raw import RawTable, Task
from purecart.tree.model import Tree
from purecart.trees.growing import grow

extras.require("hypothesis", extra="testing", purpose="generating test cases")

import hypothesis  # noqa: E402
from hypothesis import strategies as st  # noqa: E402

Drawn = TypeVar("Drawn")


def _cells(pool: small.Pool, has_gaps: bool = False) -> st.SearchStrategy[Any]:
    if pool == small.ANY_FLOATS:  # Hypothesis knows more ways for a float to be awkward than a list does
        floats = st.floats(allow_nan=False)
        return floats | st.none() if has_gaps else floats
    if pool == small.MODERATE_FLOATS:
        return st.floats(-1e6, 1e6, allow_subnormal=False)
    return st.sampled_from(small.with_gaps(pool, has_gaps))


def _pick(draw: st.DrawFn) -> small.Pick:
    return lambda values: values[draw(st.integers(0, len(values) - 1))]


def class_counts(*, max_classes: int = 6, extreme: bool = True) -> st.SearchStrategy[tuple[float, ...]]:
    """The weight of each of two or more classes in a node. Some may be 0, but not all."""
    count = st.one_of(*map(_cells, [[0], *PLAIN_WEIGHTS, *EXTREME_WEIGHTS[: 2 * extreme]])).map(float)
    most = options.whole("max_classes", max_classes, 2)
    return st.lists(count, min_size=2, max_size=most).filter(any).map(tuple)


@st.composite
def tables(
    draw: st.DrawFn,
    *,
    task: Task | None = None,
    kinds: Collection[str] = KINDS,
    gaps: bool = True,
    weights: bool = True,
    extreme: bool = True,
    min_rows: int = 1,
    max_rows: int = 24,
    max_columns: int = 3,
    max_classes: int = 4,
    max_targets: int = 1,
) -> RawTable:
    """Small tables, full of ties and duplicates. Columns are named x0, x1 and so on, as an array's are.

    Args:
        task: "classification", "regression" or "survival". By default, either of the first two.
        kinds: The kinds of column, from "number", "category", "ordered", "boolean" and "time".
        gaps: Whether features may have missing values.
        weights: Whether rows may have weights, 0 among them.
        extreme: Whether numbers may be huge, tiny, infinite, far from 0, inexact or one bit apart.
        max_targets: The most targets of a regression, up to 3.
    """
    options.whole("max_rows", max_rows, options.whole("min_rows", min_rows, 1))
    widths = range(1, options.whole("max_columns", max_columns, 1) + 1)
    classes = range(2, options.whole("max_classes", max_classes, 2, len(ascii_uppercase)) + 1)
    tasks = [task] if task else Scope().tasks
    scope = Scope(
        tasks=tasks,
        kinds=kinds,
        gaps=bool(gaps),
        weights=bool(weights),
        extreme=bool(extreme),
        max_targets=max_targets,
    )
    plan = small.layout(_pick(draw), scope, widths, classes)
    row = st.tuples(*(_cells(*cell) for cell in plan.cells))
    # Lists are short unless they are told otherwise, and a short table has few ways to go wrong.
    least = draw(st.integers(min_rows, max(min_rows, max_rows * 2 // 3)))
    return plan.table(draw(st.lists(row, min_size=least, max_size=max_rows)))


def datasets(source: st.SearchStrategy[RawTable] | None = None) -> st.SearchStrategy[Dataset[object]]:
    """`tables()`, or those of another `source`, as Datasets."""
    return (tables() if source is None else source).map(lambda table: table.data)


@st.composite
def recipes(draw: st.DrawFn, data: Dataset[object], *, vary: Collection[str] = OPTIONS) -> Recipe:
    """Recipes that suit a Dataset. Each sets up to four of the options of `cart` that are named in `vary`.

    "criterion" draws every impurity, "entropy" only that one, and "split_criterion" `twoing` and
    `hellinger`.
    """
    return varied(_pick(draw), data, vary, Recipe())


@st.composite
def problems(
    draw: st.DrawFn, source: st.SearchStrategy[RawTable] | None = None, *, vary: Collection[str] = OPTIONS
) -> tuple[RawTable, Recipe]:
    """A table from `source` (by default `tables()`), and a recipe that suits it."""
    table = draw(tables() if source is None else source)
    return table, draw(recipes(table.data, vary=vary))


def trees(
    source: st.SearchStrategy[RawTable] | None = None, *, vary: Collection[str] = OPTIONS
) -> st.SearchStrategy[Tree[object]]:
    """The trees that grow on `problems`."""
    return problems(source, vary=vary).map(lambda pair: grow(pair[0].data, pair[1], backend="definition"))


def sample(strategy: st.SearchStrategy[Drawn], examples: int, *, seed: int = 0) -> list[Drawn]:
    """Up to `examples` draws from a strategy: the same ones for the same seed and release of Hypothesis."""
    drawn: list[Drawn] = []

    @hypothesis.seed(options.whole("seed", seed, 0))
    @hypothesis.settings(
        max_examples=options.whole("examples", examples, 1),
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        deadline=None,
        database=None,
    )
    @hypothesis.given(strategy)
    def keep(example: Drawn) -> None:
        drawn.append(example)

    keep()
    return drawn
