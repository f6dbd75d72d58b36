"""The best splits that each feature offers at a node."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from purecart._support.arrays import Bools, Floats, Ints
from purecart.export.wording import show
from purecart.testing import constraints, enumeration
from purecart.testing.enumeration import Cuts, Groups
from purecart.testing.exact import bits, ln
from purecart.testing.samples import Sample, parts
from purecart.tree.questions import Question

LEAST_PROFIT = Fraction(1, 10**6)  # what a C4.5 threshold must gain beyond its price, in bits
CLEAR_LOSS = 1e-9  # far more than the rounding of `Measure.rough`


@frozen(eq=False)
class Candidate:
    """One split of a node, with its exact gain."""

    gain: Fraction
    groups: Groups
    family: Cuts
    cut: int

    @cached_property
    def sides(self) -> Ints:
        """The child of each group."""
        return self.family.assign(self.cut)

    @property
    def children(self) -> Ints:
        """The child of each row."""
        return self.sides[self.groups.of_row]

    @property
    def question(self) -> Question:
        return enumeration.question_for(
            self.groups, self.sides[:-1], int(self.sides[-1]) if self.sides[-1] >= 0 else None
        )


def split_information(sample: Sample, children: Ints) -> Fraction:
    """The entropy of the rows' children in bits, with no answer as one more answer."""
    masses = [int(sample.masses[0][part].sum()) for part in parts(children + 1)]
    return bits(masses) / sum(masses)


@frozen(eq=False)
class Search:
    """What a learner cannot fail to find if it tries a feature.

    Attributes:
        tied: The best splits, and those within the tolerance of them, best first.
        price: What C4.5 takes off each gain for naming a threshold.
        ideal: The best subset, where the learner is only held to the order of the means.
        ceiling: A bound on the gain, where the cuts cannot all be tried.
        obstacle: Why they cannot.
    """

    groups: Groups
    tied: Sequence[Candidate] = ()
    price: Fraction = Fraction(0)
    ideal: Candidate | None = None
    ceiling: Fraction | float | None = None
    obstacle: str = ""

    @property
    def best(self) -> Candidate | None:
        return self.tied[0] if self.tied else None


def _screen(groups: Groups, family: Cuts) -> Floats:
    """The rough loss after each split: infinite if it is not allowed, or not offered."""
    rough = sum(map(groups.sample.measure.rough, family.sides))
    return np.where(family.offered & constraints.allowed(groups, family.sides), rough, np.inf)


def _best(
    groups: Groups, families: Sequence[Cuts], screens: Sequence[Floats], price: Fraction = Fraction(0)
) -> list[Candidate]:
    """The splits that tie for the best gain. Floats discard the clear losers, and the rest are exact."""
    sample, measure = groups.sample, groups.sample.measure
    least = min((screen.min(initial=np.inf) for screen in screens), default=np.inf)
    if least == np.inf:
        return []
    bar = least + CLEAR_LOSS + 16 * float(sample.problem.tolerance)
    before = measure.loss(
        [sample.tally(np.flatnonzero(groups.of_row < groups.count + groups.routes_missing))]
    )
    candidates = [
        Candidate((before - family.loss(groups, cut)) * measure.unit - price, groups, family, cut)
        for family, screen in zip(families, screens, strict=True)
        for cut in np.flatnonzero(screen <= bar).tolist()
    ]
    candidates.sort(key=lambda candidate: candidate.gain, reverse=True)
    lowest = candidates[0].gain - sample.slack
    return [candidate for candidate in candidates if candidate.gain >= lowest]


def _best_of(groups: Groups, families: Sequence[Cuts]) -> list[Candidate]:
    return _best(groups, families, [_screen(groups, family) for family in families])


def search(groups: Groups, drawn: int | None = None) -> Search:
    """What a feature offers. `drawn` is the gap that its random threshold fell in, if that is known."""
    if groups.sample.problem.recipe.filters and groups.count + groups.routes_missing > 1:
        return Search(
            groups, ceiling=math.inf, obstacle="the recipe's own `filters` decide which cuts compete"
        )
    if groups.has_own_splitter:
        obstacle = f"the recipe's own splitter decides which cuts of {show(groups.column.name)} are tried"
        return Search(groups, ceiling=math.inf, obstacle=obstacle)
    if (share := constraints.counted_share(groups)) == 1:
        return _full_search(groups, drawn)
    full = _full_search(groups, drawn) if share else Search(groups)

    def discounted(candidate: Candidate) -> Candidate:
        return evolve(candidate, gain=candidate.gain * share) if candidate.sides[:-1].any() else candidate

    candidates = [*map(discounted, full.tied), *_best_of(groups, enumeration.is_present(groups))]
    candidates.sort(key=lambda candidate: candidate.gain, reverse=True)
    return evolve(
        full,
        tied=[
            candidate
            for candidate in candidates
            if candidate.gain >= candidates[0].gain - groups.sample.slack
        ],
        ideal=full.ideal and discounted(full.ideal),
        ceiling=full.ceiling and full.ceiling * share,
    )


def _full_search(groups: Groups, drawn: int | None) -> Search:
    problem = groups.sample.problem
    if problem.recipe.thresholds == "random" and problem.conventions.drawn_sides and groups.routes_missing:
        return Search(groups)
    if groups.count < 2:
        return Search(groups, _best_of(groups, enumeration.is_present(groups)))
    if groups.is_multiway:
        return Search(groups, _best_of(groups, enumeration.multiway(groups)))
    if not groups.is_ordered:
        return _search_subsets(groups)
    offered = enumeration.offered_gaps(groups) if drawn is None else np.arange(groups.count - 1) == drawn
    families = enumeration.chains(groups, np.arange(groups.count), offered)
    screens = [_screen(groups, family) for family in families]
    if problem.recipe.thresholds == "random" and drawn is None:
        # The draw is unknown, so only the worst one can be held against the learner.
        worst = np.min(screens, axis=0)
        return _worst_draw(groups, families, screens, np.flatnonzero(worst >= worst.max() - CLEAR_LOSS))
    if constraints.is_priced(groups) and np.isfinite(screens).any():
        price = _price(groups, np.asarray(np.isfinite(screens).any(axis=0)))
        tied = _best(groups, families, screens, price)
        return Search(groups, tied if tied[0].gain >= LEAST_PROFIT else (), price)
    presence = enumeration.is_present(groups)
    return Search(
        groups, _best(groups, families + presence, screens + [_screen(groups, f) for f in presence])
    )


def _price(groups: Groups, are_allowed: Bools) -> Fraction:
    """The bits that name one allowed threshold, per unit of weight (Quinlan, 1996).

    As in J48, a gap between values that all but coincide is not counted.
    """
    low, high = groups.values[:-1], groups.values[1:]
    choices = np.count_nonzero(are_allowed & (low + 1e-5 * np.minimum(1, abs(low)) < high))
    return ln(max(int(choices), 1)) / ln(2) / groups.sample.mass


def _worst_draw(groups: Groups, families: Sequence[Cuts], screens: Sequence[Floats], gaps: Ints) -> Search:
    """What a feature offers if its threshold falls in the worst of some gaps."""

    def after(gap: int) -> Fraction | float:
        usable = (family for family, screen in zip(families, screens, strict=True) if screen[gap] < np.inf)
        return min((family.loss(groups, gap) for family in usable), default=np.inf)

    return _full_search(groups, max(gaps.tolist(), key=after))


def _search_subsets(groups: Groups) -> Search:
    sample, problem = groups.sample, groups.sample.problem
    if problem.recipe.categories == "one_vs_rest":
        return Search(groups, _best_of(groups, enumeration.singles(groups) + enumeration.is_present(groups)))
    is_few = groups.count <= problem.conventions.max_categories
    everything = _best_of(groups, enumeration.subsets(groups)) if is_few else []
    if not sample.has_order:
        many = f"{show(groups.column.name)} has {groups.count} values, more than max_categories"
        ceiling = None if is_few else _ceiling(sample, groups)
        return Search(groups, everything, ceiling=ceiling, obstacle=f"{many}, so its subsets were not tried")
    # The order of the means holds the best subset, unless a limit forbids it or the criterion is not concave.
    is_exact = constraints.are_slack(groups) and not problem.has_own_criterion
    if is_exact and is_few:
        return Search(groups, everything)
    in_order = _best_of(groups, enumeration.by_means(groups, not is_exact) + enumeration.is_present(groups))
    return Search(groups, in_order, ideal=everything[0] if everything else None)


def _ceiling(sample: Sample, groups: Groups) -> Fraction | float:
    """No subset gains more than a child for each value would, if the criterion is a concave impurity."""
    if sample.problem.compares_children:
        return math.inf
    if sample.problem.has_own_criterion:
        return abs(sample.measure.impurity)
    return sample.gain(np.where(groups.of_row < groups.count + groups.routes_missing, groups.of_row, -1))


def search_all(sample: Sample) -> list[Search]:
    """What each feature offers, in the order of the columns."""
    columns = sample.problem.columns
    return [search(Groups(sample, column, sample.numbers(column.name))) for column in columns]
