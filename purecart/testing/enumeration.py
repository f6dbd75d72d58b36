"""Every way to split a node's rows on one feature, listed by brute force."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import frozen

from purecart._support.arrays import Bools, Floats, Ints
from purecart.data.schema import Column
from purecart.testing.exact import Wholes
from purecart.testing.measures import MASS
from purecart.testing.samples import NO_ANSWER, Sample, parts
from purecart.tree.questions import Partition, Question, Threshold

ROUNDING = Fraction(1, 10**13)  # of a mean in floats, as a share of the largest value


class Cuts(NamedTuple):
    """Some splits of one feature.

    Attributes:
        sides: For each child, the tally of each split.
        assign: From a split's position, the child of each group.
        offered: Which of the splits a learner has to consider.
    """

    sides: Sequence[Wholes]
    assign: Callable[[int], Ints]
    offered: Bools

    def loss(self, groups: "Groups", cut: int) -> Fraction | int:
        """The loss after one split, in the worse order of its children if that is open."""
        loss, sides = groups.sample.measure.loss, [side[:, cut] for side in self.sides]
        return max(loss(sides), loss(sides[::-1])) if groups.is_reversible else loss(sides)


@frozen(eq=False)
class Groups:
    """A node's rows, grouped by their value of one feature. Any missing values are the last group."""

    sample: Sample
    column: Column
    numbers: Floats

    @cached_property
    def values(self) -> Floats:
        return np.unique(self.numbers[~np.isnan(self.numbers)])

    @cached_property
    def of_row(self) -> Ints:
        return np.searchsorted(self.values, self.numbers)

    @cached_property
    def tallies(self) -> Wholes:
        return self.summed(self.sample.measure.tallies)

    def summed(self, amounts: Wholes) -> Wholes:
        """From a column for each row to one for each group."""
        order = np.argsort(self.of_row)
        starts = np.flatnonzero(np.diff(self.of_row[order], prepend=-1))
        return np.add.reduceat(amounts[:, order], starts, axis=1)

    @property
    def count(self) -> int:
        return len(self.values)

    @cached_property
    def routes_missing(self) -> bool:
        """Whether values are missing, and a split has to find them a side."""
        return self.sample.problem.recipe.missing == "learn" and bool(np.isnan(self.numbers).any())

    def assignment(self, first: Sequence[int] | Ints) -> Ints:
        children = np.ones(self.count + 1, np.intp)
        children[-1] = 1 if self.routes_missing else NO_ANSWER
        children[first] = 0
        return children

    @property
    def is_multiway(self) -> bool:
        return self.column.is_categorical and self.sample.problem.recipe.categories == "multiway"

    @property
    def is_ordered(self) -> bool:
        """Whether its splits are thresholds on an order."""
        return self.column.kind != "category" and not self.is_multiway

    @property
    def has_own_splitter(self) -> bool:
        recipe = self.sample.problem.recipe
        return self.count > 1 and callable(recipe.thresholds if self.is_ordered else recipe.categories)

    @property
    def is_reversible(self) -> bool:
        """Whether a learner may put either child first, and a user's criterion may mind which."""
        problem = self.sample.problem
        return problem.has_own_criterion and problem.compares_children and not self.is_ordered


def question_for(groups: Groups, sides: Ints, missing: int | None) -> Question:
    """The question that sends each value that is present to its side."""
    column, values = groups.column, groups.values
    if column.is_categorical:
        named = [[column.categories[int(code)] for code in values[part]] for part in parts(sides)]
        return Partition(column.name, named + [[]] * (len(named) == 1), missing)
    low, high = float(values[sides == 0].max()), float(values[sides == 1].min(initial=np.inf))
    middle = low / 2 + high / 2
    value = high if not sides.any() else middle if low < middle < high and not column.grain else low
    return Threshold(column.name, column.point(value), missing)


def _listed(groups: Groups, first: Wholes, members: Callable[[int], Sequence[int] | Ints]) -> Cuts:
    """Two-way splits, from the tallies and the groups of their first sides."""
    second = groups.tallies[:, : groups.count + groups.routes_missing].sum(axis=1, keepdims=True) - first
    for cut in range(first.shape[1] if groups.sample.measure.running else 0):
        children = groups.assignment(members(cut))[groups.of_row]
        first[:, cut], second[:, cut] = map(groups.sample.tally, parts(children))
    return Cuts([first, second], lambda cut: groups.assignment(members(cut)), np.ones(first.shape[1], bool))


def chains(groups: Groups, order: Ints, offered: Bools) -> list[Cuts]:
    """The groups up to each point of an order against the rest, with the missing on either side."""

    def chain(head: list[int], tail: list[int]) -> Cuts:
        line = np.concatenate([head, order, tail]).astype(np.intp)
        totals = groups.tallies[:, line].cumsum(axis=1)
        first = totals[:, len(head) : len(head) + len(order) - 1]
        second = totals[:, -1:] - first
        if running := groups.sample.measure.running:
            rank = np.full(groups.count + 1, len(line))
            rank[line] = np.arange(len(line))
            ends = np.bincount(groups.of_row)[line].cumsum()
            rows, firsts = np.argsort(rank[groups.of_row])[: ends[-1]], ends[len(head) :][: len(order) - 1]
            forwards, backwards = running(rows), running(rows[::-1])
            first[-len(forwards) :] = forwards[:, firsts - 1]
            second[-len(forwards) :] = backwards[:, len(rows) - firsts - 1]
        return Cuts([first, second], lambda cut: groups.assignment(line[: len(head) + cut + 1]), offered)

    missing = [groups.count]
    return [chain([], missing), chain(missing, [])] if groups.routes_missing else [chain([], [])]


def is_present(groups: Groups) -> list[Cuts]:
    """The values against the missing."""
    if not (groups.routes_missing and groups.count):
        return []
    return [
        _listed(groups, groups.tallies[:, :-1].sum(axis=1, keepdims=True), lambda _: np.arange(groups.count))
    ]


def singles(groups: Groups) -> list[Cuts]:
    """Each value against the rest, with the missing on either side."""
    own, missing = groups.tallies[:, : groups.count], groups.tallies[:, groups.count :]
    found = [_listed(groups, own.copy(), lambda cut: [cut])]
    return found + (
        [_listed(groups, own + missing, lambda cut: [cut, groups.count])] if groups.routes_missing else []
    )


def subsets(groups: Groups) -> list[Cuts]:
    """Every subset that holds the first value against the rest, with the missing as one more value."""
    count, totals = groups.count + groups.routes_missing, groups.tallies[:, :1]
    for group in range(1, count):
        totals = np.hstack([totals, totals + groups.tallies[:, [group]]])
    return [
        _listed(groups, totals[:, :-1], lambda cut: np.flatnonzero((2 * cut + 1) >> np.arange(count) & 1))
    ]


def multiway(groups: Groups) -> list[Cuts]:
    """A child for each value."""
    children = np.append(np.arange(groups.count), NO_ANSWER)
    sides = [groups.sample.tally(part)[:, None] for part in parts(children[groups.of_row])]
    return [Cuts(sides, lambda _: children, np.ones(1, bool))]


def by_means(groups: Groups, only_distinct: bool) -> list[Cuts]:
    """Chains in the order of the values' means, or of one of two classes' shares (Fisher, 1958).

    Means that are equal but for rounding have no order, so no learner can be held to a cut between them if
    another may differ.
    """
    means = [Fraction(tally[2], tally[MASS]) for tally in groups.tallies.T[: groups.count]]
    order = sorted(range(groups.count), key=means.__getitem__)
    rows = groups.sample.measure.tallies
    rounding = ROUNDING * int((abs(rows[2]) // rows[MASS]).max())
    distinct = [not only_distinct or means[b] - means[a] > rounding for a, b in pairwise(order)]
    return chains(groups, np.array(order), np.array(distinct, bool))


def offered_gaps(groups: Groups) -> Bools:
    """Which gaps between neighbouring values the learner tries."""
    return binned_gaps(groups) & quantile_gaps(groups) & resolved_gaps(groups)


def resolved_gaps(groups: Groups) -> Bools:
    """Which gaps are wider than the resolution, when it is added in the learner's own precision."""
    conventions = groups.sample.problem.conventions
    if groups.column.kind != "number":
        return np.ones(groups.count - 1, bool)
    values = groups.values.astype(np.float32 if conventions.float32 else float)
    return np.asarray(values[1:] > values[:-1] + values.dtype.type(conventions.resolution))


def binned_gaps(groups: Groups) -> Bools:
    """Which gaps hold one of the thresholds that were given, or all if none were."""
    given = groups.sample.problem.thresholds.get(groups.column.name)
    if given is None:
        return np.ones(groups.count - 1, bool)
    return np.diff(np.searchsorted(given, groups.values)) > 0


def may_be_binned(groups: Groups) -> bool:
    """Whether the root's values of a feature may have been put in bins that were not given."""
    problem = groups.sample.problem
    is_many = problem.conventions.binned_above is not None and groups.count > problem.conventions.binned_above
    return is_many and not groups.column.is_categorical and groups.column.name not in problem.thresholds


def quantile_gaps(groups: Groups) -> Bools:
    """Which gaps between neighbouring values the recipe tries: all, or those that follow a quantile."""
    problem = groups.sample.problem
    if not (quantiles := problem.recipe.quantiles):
        return np.ones(groups.count - 1, bool)
    below = groups.tallies[MASS, : groups.count].cumsum()
    step = Fraction(below[-1], quantiles) / (1 + Fraction(1, 10**12))
    passed = [0, *(min(math.floor(weight / step), quantiles - 1) for weight in below)]
    holders = [
        min(group, groups.count - 2) for group in range(groups.count) if passed[group + 1] > passed[group]
    ]
    return np.isin(np.arange(groups.count - 1), holders)
