"""What all right trees agree on, though ties let them differ elsewhere."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from attrs import evolve

from purecart._support.arrays import Floats, Ints
from purecart.data.schema import Column, to_number
from purecart.learn.recipes import Recipe, within
from purecart.testing import constraints
from purecart.testing.candidates import Candidate, search_all
from purecart.testing.checker import check_tree
from purecart.testing.conventions import Conventions
from purecart.testing.enumeration import Groups, may_be_binned, resolved_gaps
from purecart.testing.raw import RawTable
from purecart.testing.samples import Problem, Sample, same_parts
from purecart.testing.subtrees import Subtree, start, walk
from purecart.testing.summary_checks import CLOSE, best_classes
from purecart.tree.model import Tree
from purecart.tree.summaries import ClassSummary, prediction
from purecart.trees.growing import grow

OPEN = -1  # the child of a row that right trees send different ways
NODE_BY_NODE = ("criterion", "max_depth", "min_leaf", "min_split", "min_leaf_weight", "min_gain", "shrink")


def is_local(recipe: Recipe) -> bool:
    """Whether each node's own rows decide its two-way split, and each row takes one side."""
    return within(recipe, (*NODE_BY_NODE, "quantiles", "seed"), categories=("subsets", "one_vs_rest"))


def settled(table: RawTable, recipe: Recipe, conventions: Conventions, rows: RawTable) -> dict[int, Any]:
    """The prediction for each of `rows`, by position, whose way to its leaf no tie or convention leaves open.

    >>> table = RawTable("regression", {"x": [0, 2], "z": [0, 2]}, [5, 7])
    >>> rows = RawTable("regression", {"x": [0, 0, 9], "z": [1, 2, 9]}, [0, 0, 0])
    >>> settled(table, Recipe(), Conventions(), rows)
    {0: 5.0, 2: 7.0}
    """
    if not is_local(recipe):
        return {}
    if recipe.categories == "guarded" and not conventions.guard:
        recipe = evolve(recipe, categories="subsets")
    if conventions.float32:
        table, rows = _narrowed(table), _narrowed(rows)
    whole = Problem(table.data, recipe, conventions).root
    if any(_is_blurred(Groups(whole, c, whole.numbers(c.name))) for c in whole.problem.columns):
        return {}
    judged = Conventions(tolerance=conventions.tolerance, max_categories=conventions.max_categories)
    root = start(grow(table.data, recipe, backend="definition"), table.data, recipe, judged)
    numbers = cache(lambda column: _numbers(column, rows))
    found: dict[int, Any] = {}
    waiting = [(root, np.arange(len(rows)))]
    while waiting:
        subtree, here = waiting.pop()
        sample, node = subtree.sample, subtree.node
        if not len(here) or (rivals := _best_splits(sample, conventions)) is None:
            continue
        if node.question is None:
            if not _ties_classes(subtree, conventions):
                found |= dict.fromkeys(here.tolist(), prediction(node.summary, subtree.schema))
            continue
        children = sample.route(node.question)
        if rivals and all(same_parts(rival.children, children) for rival in rivals):
            ways = np.array(
                [_ways(rival, children, numbers(rival.groups.column)[here], conventions) for rival in rivals]
            )
            waiting += [
                (below, here[(ways == child).all(axis=0)]) for child, below in subtree.below().items()
            ]
    return dict(sorted(found.items()))


def _is_blurred(groups: Groups) -> bool:
    """Whether the learner may take some of a column's values for one, by its resolution or its bins."""
    return groups.count > 1 and (may_be_binned(groups) or not resolved_gaps(groups).all())


def is_the_only_right_tree(tree: Tree[object], table: RawTable, recipe: Recipe) -> bool:
    """Whether a tree is right, and no other question would be as good anywhere in it."""
    lax = Conventions(zero_gain="either")
    report = check_tree(tree, table.data, recipe, conventions=lax)
    if report.ties or not report.ok:
        return False
    for subtree in walk(start(tree, table.data, recipe, lax)):
        sample, question = subtree.sample, subtree.node.question
        if _best_splits(sample, lax) is None:
            return False
        if question and sum(same_parts(c.children, sample.scored(question)) for c in _offered(sample)) > 1:
            return False
    return True


def _offered(sample: Sample) -> Iterator[Candidate]:
    return (candidate for one in search_all(sample) for candidate in one.tied)


def _best_splits(sample: Sample, conventions: Conventions) -> list[Candidate] | None:
    """The splits that tie for the best, or None if they cannot be listed or a leaf is as good."""
    if constraints.stop(sample):
        return []
    found = search_all(sample)
    best = max((one.best.gain for one in found if one.best), default=Fraction(-1))
    bar = best - sample.slack
    if any((one.ideal and one.ideal.gain >= bar) or (one.ceiling or -math.inf) >= bar for one in found):
        return None
    if least := Fraction(sample.problem.recipe.min_gain):
        if abs(sample.weighted(best) - least) <= 2 * sample.weighted(sample.slack):
            return None
    elif 0 <= best <= sample.slack and (conventions.zero_gain != "taken" or "zero gain" in conventions.waive):
        return None
    return [candidate for one in found for candidate in one.tied if candidate.gain >= bar]


def _ties_classes(leaf: Subtree, conventions: Conventions) -> bool:
    right, close = leaf.sample.summary, max(CLOSE, conventions.tolerance)
    return isinstance(right, ClassSummary) and len(best_classes(leaf.sample, right, close)) > 1


def _ways(split: Candidate, children: Ints, numbers: Floats, conventions: Conventions) -> Ints:
    """The child that a split gives each number, as `children` number the training rows'."""
    groups, sides = split.groups, split.sides
    first, second = np.bincount(split.children, groups.sample.weights, 2)
    is_free = conventions.unseen == "anywhere" or "default" in conventions.waive
    is_even = math.isclose(first, second, rel_tol=max(CLOSE, conventions.tolerance))
    heavier = OPEN if is_free or is_even else int(second > first)
    low, high = (groups.values[sides[:-1] == side] for side in (0, 1))
    if groups.is_ordered:
        ways = _across(
            numbers, float(low.max()), float(min(high, default=math.nan)), groups.column, conventions
        )
    else:
        ways = np.select([np.isin(numbers, low), np.isin(numbers, high)], [0, 1], heavier)
    ways[np.isnan(numbers)] = sides[-1] if groups.routes_missing else heavier
    return np.where(ways == OPEN, OPEN, ways ^ (split.children[0] != children[0]))


def _across(numbers: Floats, low: float, high: float, column: Column, conventions: Conventions) -> Ints:
    """The side of a threshold between two neighbours. `high` is NaN if it asks only "is it present?"."""
    ways: Ints = np.select([numbers <= low, numbers >= high], [0, 1], OPEN)
    placement = "anywhere" if "threshold" in conventions.waive else conventions.placement
    if column.kind != "number" or placement == "anywhere" or not math.isfinite(low / 2 + high / 2):
        return ways
    if placement != "midpoint":
        return np.where(ways == OPEN, int(placement == "lower"), ways)
    middle, precision = float(low / 2 + high / 2), np.float32 if conventions.float32 else np.float64
    rounding = 4 * max(np.finfo(precision).eps * max(-low, high), float(np.finfo(precision).tiny))
    is_exact = Fraction(low) + Fraction(high) == 2 * Fraction(float(precision(middle)))
    with np.errstate(over="ignore"):
        cases = [ways != OPEN, abs(numbers - middle) > rounding, (numbers == middle) & is_exact]
    return np.select(cases, [ways, numbers > middle, int(conventions.comparison == "<")], OPEN)


def _numbers(column: Column, rows: RawTable) -> Floats:
    """A column of some rows as the training data has it, with -1 for a category that is not there."""

    def number(cell: Any) -> float:
        if cell is None or cell != cell:
            return math.nan
        return column.codes.get(cell, -1) if column.is_categorical else to_number(cell)

    return np.array(list(map(number, rows.columns[column.name])), float)


def _narrowed(table: RawTable) -> RawTable:
    """A table as a learner in float32 sees it."""
    names = [column.name for column in table.data.schema.columns if column.kind == "number"]
    with np.errstate(over="ignore"):
        narrow = {name: table.data.numbers(name).astype(np.float32).tolist() for name in names}
    return evolve(table, columns={**table.columns, **narrow})
