"""The law for a search that claims the best tree. It tries every tree on a raw table, in exact arithmetic."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, cached_property
from itertools import combinations, product
from typing import Any, TypeAlias

from attrs import frozen

from purecart import criteria
from purecart.learn.recipes import Recipe, within
from purecart.learn.risks import training_risk
from purecart.testing.laws import Inapplicable
from purecart.testing.raw import RawTable
from purecart.testing.report import require
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, preorder
from purecart.trees.prediction import leaf_of

Rows: TypeAlias = frozenset[int]
Shape: TypeAlias = tuple[int, frozenset[str]]  # a tree's leaves, and the features that it asks about

MOST_ROWS = 64
MOST_CATEGORIES = 12
TOLERANCE = Fraction(1, 10**10)  # of the root's risk
KNOWN = (
    *("criterion", "max_depth", "max_leaves", "min_leaf", "min_split", "min_leaf_weight"),
    *("costs", "priors", "seed", "select"),
)


def finds_the_best_tree(
    search: Callable[[RawTable, Recipe, float], Tree[object]],
    table: RawTable,
    recipe: Recipe,
    price: float = 0.0,
) -> None:
    """`search(table, recipe, price)` is the best tree that a recipe allows, or this raises an AssertionError.

    The best tree has the least risk + price · leaves, and no smaller tree is as good. The law knows weights,
    gaps, categories, costs, priors, the limits on size, and squared and absolute error. It is `Inapplicable`
    under any other option, and to more than 64 rows or 12 categories. Its time is exponential in depth.

    >>> import purecart as pc
    >>> table = RawTable("classification", {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 1, 1, 0])
    >>> def search(table, recipe, price):
    ...     return pc.optimal_search(table.data, recipe, price=price).tree
    >>> finds_the_best_tree(search, table, pc.cart(max_leaves=3), 0.1)
    """
    trees, leaf = EveryTree(table, recipe), Fraction(price)
    costs = [(risk + leaf * leaves, leaves) for (leaves, _), risk in trees.least_risks().items()]
    if trees.risk(trees.rows) and not 1e-290 < trees.risk(trees.rows) < 1e290:
        raise Inapplicable("the table's risks are beyond the range of float64")
    tree, slack = search(table, recipe, price), TOLERANCE * trees.risk(trees.rows)
    places, nodes = leaf_of(tree, table.data).tolist(), list(preorder(tree.root))
    leaves = [
        frozenset(r for r in trees.rows if places[r] == place) for place in {places[r] for r in trees.rows}
    ]
    require(len(leaves) == tree.n_leaves, "a leaf has no training rows")
    require(
        len(leaves) == 1 or all(map(trees.may_be_leaf, leaves)), "a leaf is smaller than the recipe allows"
    )
    branches = [node.summary.rows for node in nodes if isinstance(node, Branch)]
    require(min(branches, default=recipe.min_split) >= recipe.min_split, "a branch has too few rows")
    require(recipe.max_depth is None or tree.depth <= recipe.max_depth, f"the tree has depth {tree.depth}")
    require(tree.n_leaves <= (recipe.max_leaves or tree.n_leaves), f"the tree has {tree.n_leaves} leaves")
    risk = sum(map(trees.risk, leaves), Fraction())
    claimed, cost, least = training_risk(tree), risk + leaf * len(leaves), min(costs)[0]
    require(
        abs(claimed - risk) <= slack, f"its summaries give a risk of {claimed}, and its rows {float(risk)}"
    )
    require(abs(cost - least) <= slack, f"it costs {float(cost)}, but the best tree costs {float(least)}")
    fewest = min((size for other, size in costs if other <= cost), default=len(leaves))
    require(fewest >= len(leaves), f"it has {len(leaves)} leaves, but a tree of {fewest} is as good")


@frozen(eq=False)
class EveryTree:
    """The trees that a recipe allows on a table. A risk is per unit of the table's weight."""

    table: RawTable
    recipe: Recipe

    def __attrs_post_init__(self) -> None:
        is_known = within(self.recipe, KNOWN, categories=["subsets", "one_vs_rest"])
        if not is_known or self.recipe.criterion is criteria.poisson:
            raise Inapplicable("brute force does not know an option of this recipe")
        sizes = [len(set(self.table.columns[name]) - {None}) for name in self._unordered]
        if len(self.table) > MOST_ROWS or max(sizes, default=0) > MOST_CATEGORIES:
            raise Inapplicable("the table has too many rows or categories to try every tree")

    @cached_property
    def rows(self) -> Rows:
        return frozenset(row for row, weight in enumerate(self._given) if weight)

    def least_risks(self) -> dict[Shape, Fraction]:
        recipe = self.recipe

        @cache
        def solve(rows: Rows, depth: int | None) -> dict[Shape, Fraction]:
            found: dict[Shape, Fraction] = {(1, frozenset()): self.risk(rows)}
            if depth == 0 or len(rows) < recipe.min_split or len({self.table.target[r] for r in rows}) == 1:
                return found
            below = None if depth is None else depth - 1
            for name in self.table.columns:
                for side in set(self._first_sides(name, rows)):
                    pairs = product(solve(side, below).items(), solve(rows - side, below).items())
                    for ((leaves, used), risk), ((more_leaves, more_used), more_risk) in pairs:
                        shape = leaves + more_leaves, used | more_used | {name}
                        found[shape] = min(found.get(shape, risk + more_risk), risk + more_risk)
            return {
                shape: risk for shape, risk in found.items() if shape[0] <= (recipe.max_leaves or MOST_ROWS)
            }

        return solve(self.rows, recipe.max_depth)

    def risk(self, rows: Rows) -> Fraction:
        """That of one leaf."""
        pairs: list[tuple[Any, Fraction]] = [(self.table.target[row], self._shares[row]) for row in rows]
        if self.table.task == "classification":
            return Fraction(min(sum(w * self._cost(y, said) for y, w in pairs) for said in self._classes))
        pairs = [(Fraction(y), w) for y, w in pairs]
        if self.recipe.criterion is criteria.absolute_error:
            return Fraction(min(sum(w * abs(y - centre) for y, w in pairs) for centre, _ in pairs))
        mean = sum(w * y for y, w in pairs) / sum(w for _, w in pairs)
        return Fraction(sum(w * (y - mean) ** 2 for y, w in pairs))

    def may_be_leaf(self, rows: Rows) -> bool:
        least = Fraction(self.recipe.min_leaf_weight) * (1 - Fraction(1, 10**12))
        return len(rows) >= self.recipe.min_leaf and (
            not least or sum(self._masses[r] for r in rows) >= least
        )

    def _first_sides(self, name: str, rows: Rows) -> Iterator[Rows]:
        cells: Any = self.table.columns[name]
        gaps = frozenset(row for row in rows if cells[row] is None)
        order = self.table.ordered.get(name)
        values = sorted({cells[row] for row in rows - gaps}, key=order.index if order else lambda cell: cell)
        groups = [tuple(values[: size + 1]) for size in range(len(values))]
        if name in self._unordered:
            sizes = [1] if self.recipe.categories == "one_vs_rest" else range(1, len(values))
            groups = [*(group for size in sizes for group in combinations(values, size)), tuple(values)]
        for group, extra in product(groups, {frozenset[int](), gaps}):
            side = frozenset(row for row in rows - gaps if cells[row] in group) | extra
            if self.may_be_leaf(side) and self.may_be_leaf(rows - side):
                yield side

    def _cost(self, true: object, said: object) -> Fraction:
        if self.recipe.costs == "balanced":
            return (true != said) / (len(self._classes) * self._classes[true])
        return Fraction(dict(self.recipe.costs or ()).get((true, said), true != said))

    @cached_property
    def _unordered(self) -> list[str]:
        texts = (name for name, cells in self.table.columns.items() if str in map(type, cells))
        return [name for name in texts if name not in self.table.ordered]

    @cached_property
    def _given(self) -> list[Fraction]:
        return [Fraction(weight) for weight in self.table.weights or [1] * len(self.table)]

    @cached_property
    def _classes(self) -> dict[object, Fraction]:
        """Each one's share of the weight."""
        shares = dict.fromkeys((self.table.target[row] for row in self.rows), Fraction())
        for row in self.rows:
            shares[self.table.target[row]] += self._given[row] / sum(self._given)
        return shares

    @cached_property
    def _shares(self) -> dict[int, Fraction]:
        """Each row's share of the weight, under the priors."""
        priors, target = self.recipe.priors, self.table.target
        wanted = dict.fromkeys(self._classes, 1.0) if priors == "balanced" else dict(priors or ())
        tilts = {y: Fraction(wanted[y]) / share if wanted else 1 for y, share in self._classes.items()}
        return _summing_to(Fraction(1), {row: self._given[row] * tilts[target[row]] for row in self.rows})

    @cached_property
    def _masses(self) -> dict[int, Fraction]:
        """The weights that `min_leaf_weight` counts, which costs tilt too."""
        tilts = {
            y: sum(self._cost(y, said) for said in self._classes) if self.recipe.costs else 1
            for y in self._classes
        }
        masses = {row: share * (tilts[self.table.target[row]] or 1) for row, share in self._shares.items()}
        return _summing_to(sum(self._given, Fraction()), masses)


def _summing_to(total: Fraction, weights: dict[int, Fraction]) -> dict[int, Fraction]:
    scale = total / sum(weights.values())
    return {row: weight * scale for row, weight in weights.items()}
