"""Laws for a forest's grower. Each tries one table and one recipe, and raises an AssertionError."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from attrs import evolve

from purecart.data.dataset import Dataset
from purecart.forests.merging import merge_forests
from purecart.forests.sampling import subsample
from purecart.learn.recipes import Recipe
from purecart.testing.laws import grows_a_right_tree
from purecart.testing.raw import RawTable
from purecart.testing.report import require
from purecart.tree.forest import Forest, Sampling
from purecart.trees.prediction import predict, predict_proba


class ForestGrower(Protocol):
    """`grow_forest`, a `functools.partial` of it, or your own function with these options."""

    def __call__(
        self,
        data: Dataset[object],
        recipe: Recipe,
        /,
        *,
        trees: int | range,
        rows: Sampling = ...,
        workers: int = ...,
    ) -> Forest[object]: ...


def _require_equal(wanted: Forest[object], found: Forest[object], change: str) -> None:
    if found != wanted:
        pairs = enumerate(zip(wanted.trees, found.trees, strict=False))
        part = next((f"tree {i}" for i, (a, b) in pairs if a != b), "the size, vote or origin")
        raise AssertionError(f"{change} changes {part}")


def one_tree_is_cart(grow: ForestGrower, table: RawTable, recipe: Recipe) -> None:
    """One tree on all the rows and features is a right CART tree, with its ties broken in any way.

    >>> import purecart as pc
    >>> table = RawTable("classification", {"x": [1, 2, 3], "y": [5, 4, 6]}, ["a", "b", "a"])
    >>> one_tree_is_cart(pc.grow_forest, table, pc.cart())
    """
    recipe = evolve(recipe, features="all", seed=recipe.seed or 0)
    [tree] = grow(table.data, recipe, trees=1, rows=subsample(1)).trees
    grows_a_right_tree(lambda *_: tree, table, recipe)


def forest_ignores_workers(grow: ForestGrower, table: RawTable, recipe: Recipe) -> None:
    """Any number of workers gives an equal forest, whose predictions have the same bits."""
    alone = grow(table.data, recipe, trees=4, workers=1)
    say = predict_proba if alone.classes else predict
    bits = say(alone, table.data, workers=1).tobytes()
    for workers in (2, 3):
        together = grow(table.data, recipe, trees=4, workers=workers)
        _require_equal(alone, together, f"growing on {workers} workers")
        again = say(together, table.data, workers=workers).tobytes()
        require(again == bits, f"predicting on {workers} workers changes the predictions")


def forest_ignores_row_order(grow: ForestGrower, table: RawTable, recipe: Recipe) -> None:
    """The order of the rows changes nothing, not even which rows a tree draws."""
    rows, forest = list(range(len(table))), grow(table.data, recipe, trees=2)
    for order in (rows[::-1], rows[1::2] + rows[::2]):
        _require_equal(forest, grow(table.take(order).data, recipe, trees=2), f"the row order {order}")


def merging_is_associative(grow: ForestGrower, table: RawTable, recipe: Recipe) -> None:
    """Parts that are grown apart merge, in either grouping, into the forest that is grown at once."""
    part = partial(grow, table.data, recipe)
    whole, a, b, c = (part(trees=trees) for trees in (4, range(1), range(1, 3), range(3, 4)))
    _require_equal(whole, merge_forests(merge_forests(a, b), c), "growing it as (a + b) + c")
    _require_equal(whole, merge_forests(a, merge_forests(b, c)), "growing it as a + (b + c)")


FOREST_LAWS: tuple[Callable[[ForestGrower, RawTable, Recipe], None], ...] = (
    one_tree_is_cart,
    forest_ignores_workers,
    forest_ignores_row_order,
    merging_is_associative,
)
"""Every law of a function that grows forests."""
