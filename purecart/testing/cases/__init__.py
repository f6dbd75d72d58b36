"""The suite's cases: seeded tables, each with a recipe. They need no Hypothesis."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from attrs import evolve

from purecart.learn.recipes import Recipe
from purecart.testing.cases.large import ENUMERATED, large_tables
from purecart.testing.cases.odd import odd_tables
from purecart.testing.cases.recipes import varied
from purecart.testing.cases.scope import Scope, at_most
from purecart.testing.cases.small import filled, layout
from purecart.testing.raw import RawTable

TEXTBOOK_OPTIONS = ("max_depth", "min_leaf", "min_split", "min_gain", "entropy")
EXAMPLES = 258  # which gives each odd table, and each large one for classes and for regression


class Sizes(NamedTuple):
    rows: range
    columns: range
    classes: range


SMALL = Sizes(range(1, 25), range(1, 4), range(2, 5))
MEDIUM = Sizes(range(25, 61), range(4, 10), range(2, 9))


def honoured(vary: Collection[str] | None, recipe: Recipe | None) -> Collection[str]:
    """The options to vary. By default they are a textbook CART's, unless the learner has its own recipe."""
    return (() if recipe else TEXTBOOK_OPTIONS) if vary is None else vary


def generated(
    scope: Scope, vary: Collection[str], base: Recipe, examples: int, seed: int
) -> Iterator[tuple[RawTable, Recipe]]:
    """Small tables, then medium, large, extreme and odd ones, so that a fault is met in its plainest form."""
    random, plain = Random(seed), evolve(scope, extreme=False)

    def drawn(scope: Scope, sizes: Sizes, count: int) -> Iterator[tuple[RawTable, Recipe]]:
        for _ in range(count):
            plan = layout(random.choice, scope, sizes.columns, sizes.classes)
            table = filled(random, plan, at_most(random.choice(sizes.rows), scope.max_rows))
            yield table, varied(random.choice, table.data, vary, base)

    def built(tables: Iterable[RawTable], count: int) -> Iterator[tuple[RawTable, Recipe]]:
        """Where a scope leaves too few such tables, small ones take their place."""
        cases = ((table, _unguarded(table, base)) for table in tables)
        return islice(chain(cases, drawn(plain, SMALL, count)), count)

    odd = examples // 43
    rest = examples - odd
    medium, large, extreme = rest // 20, rest // 9, rest // 3 * scope.extreme
    yield from drawn(plain, SMALL, rest - medium - large - extreme)
    yield from drawn(plain, MEDIUM, medium)
    yield from built((t for _ in range(0, examples, EXAMPLES) for t in large_tables(random, scope)), large)
    yield from drawn(scope, SMALL, extreme)
    yield from built(odd_tables(random, scope), odd)


def _unguarded(table: RawTable, recipe: Recipe) -> Recipe:
    """The guard on many categories is purecart's own, so no other learner is held to it."""
    columns = table.data.schema.columns
    is_guarded = any(column.kind == "category" and len(column.categories) > ENUMERATED for column in columns)
    return evolve(recipe, categories="subsets") if is_guarded and recipe.categories == "guarded" else recipe
