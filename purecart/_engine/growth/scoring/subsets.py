"""Sets of categories that no order yields: every subset, or each value against the rest."""

from typing import TypeAlias

import numpy as np

from purecart._engine.growth.ordering.entries import position, rows_at
from purecart._engine.growth.parts import Case, gain_of, impurity_of, part_for
from purecart._engine.growth.scoring.offers import offer_lists
from purecart._engine.growth.scoring.scans import add_entry, cleared
from purecart._engine.growth.vector_medians import in_order_of
from purecart._engine.growth.vectors import add_vector
from purecart._engine.growth.workspace import SHARES, Job, Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.views import as_rows, onward, stretch
from purecart._rules.conventions import may_be_leaf
from purecart._rules.estimates import ABSOLUTE
from purecart._support.arrays import Codes, Floats

# Which groups are in a set: a bit mask, or one group and whether to take the rest instead; then the number
# of the group of missing values, and whether that is in.
Members: TypeAlias = tuple[int, bool, int, bool]


@part_for(Case.CATEGORIES)
def offer_sets(work: Work, job: Job, sequence: Codes, groups: int) -> bool:
    """Score the sets. If one is a new best cut, mark each group's side. Missing is one more group."""
    learns = work.recipe.learns_missing and work.groups.starts[groups] < len(sequence)
    _tabulate(work, job, sequence, groups)
    if work.recipe.is_one_vs_rest:
        cuts = _score_singles(work, job, groups, learns)
    elif work.recipe.compares_children:
        cuts = _contrast_subsets(work, groups, learns)
    else:
        cuts = _score_subsets(work, job, groups, learns)
    gains, other_gains = work.scratch.gains, work.scratch.other_gains
    cut = offer_lists(work, gains[: cuts + learns], other_gains[: cuts * learns], learns)
    for group in range(groups if cut >= 0 else 0):
        is_first = group == cut if work.recipe.is_one_vs_rest else (2 * cut + 1) >> group & 1 == 1
        work.groups.sides[group] = not (is_first or cut == cuts)
    return cut >= 0


@inline
def _width(work: Work) -> int:
    """A row of the table has a place only for the classes that the node has."""
    return wide(2 + work.at.width if work.classes else work.groups.table.shape[1])


@inline
def _tabulate(work: Work, job: Job, sequence: Codes, groups: int) -> None:
    """Fill a row of the table for each group: its rows, its mass, then its statistics."""
    table = as_rows(work.groups.table, _width(work))
    for group in range(groups + 1):
        row = cleared(table[group])
        for i in range(work.groups.starts[group], work.groups.starts[group + 1]):
            row[0] += rows_at(work, job, sequence[i])
            if work.vectors.targets:
                row[1] += add_vector(work, row[2:], sequence[i])
            else:
                row[1] += add_entry(
                    work.node.entries, work.node.masses, row[2:], sequence[i], 0, not work.classes
                )
            if work.recipe.loss == ABSOLUTE:
                work.scratch.rotated[position(sequence[i])] = group


@inline
def _add(first: Floats, second: Floats, out: Floats) -> Floats:
    for i in range(len(out)):
        out[i] = first[i] + second[i]
    return out


@inline
def _score_subsets(work: Work, job: Job, groups: int, learns: bool) -> int:
    losses, everything = work.groups.by_subset[0], (1 << groups + learns) - 1
    if work.strategy.counts_pairs:
        _losses_by_pairs(work, groups + learns)
    else:
        _losses_by_sums(work, job, groups, everything)
    cuts = (1 << groups - 1) - 1
    for cut in range(cuts + learns):
        first = 2 * cut + 1
        work.scratch.gains[cut] = _gain(losses[everything], losses[first], losses[everything - first])
        first += learns << groups
        work.scratch.other_gains[cut] = _gain(losses[everything], losses[first], losses[everything - first])
    return cuts


@inline
def _losses_by_sums(work: Work, job: Job, groups: int, everything: int) -> None:
    """Counting in binary, a subset is an earlier one plus its lowest member, so a stack of sums will do."""
    table, losses, members = as_rows(work.groups.table, _width(work)), work.groups.by_subset[0], 0
    cleared(table[groups + 1])
    for subset in range(1, everything + 1):
        lowest = 0
        while not subset >> lowest & 1:
            lowest += 1
        members += 1 - lowest
        total = _add(table[groups + members], table[lowest], table[groups + members + 1])
        losses[subset] = _loss(work, job, total, subset, False, groups, subset >> groups == 1)


@part_for(Case.PAIRS)
def _losses_by_pairs(work: Work, groups: int) -> None:
    """Mass times Gini is twice the pairs of rows that differ in class, over the mass.

    A subset's pairs are those of its groups, two at a time, so it costs the same for any number of classes.
    """
    table, sums = as_rows(work.groups.table, _width(work)), work.groups.by_subset
    losses, rows, masses, pairs = sums[0], sums[1], sums[2], sums[3]
    rows[0] = masses[0] = pairs[0] = 0.0
    for group in range(groups):
        # The subsets whose last group this is have its own pairs, those with each other member, and the rest.
        own, joined = table[group], stretch(pairs, 1 << group, 1 << group)
        joined[0] = _pairs_between(own, own) / 2
        for other in range(group):
            _extend(joined, other, _pairs_between(own, table[other]))
        _add(joined, pairs, joined)
        _extend(rows, group, own[0])
        _extend(masses, group, own[1])
    for subset in range(1 << groups):
        is_allowed = may_be_leaf(work.limits, rows[subset], masses[subset])
        losses[subset] = 2 * pairs[subset] / masses[subset] if is_allowed else np.inf


@inline
def _pairs_between(first: Floats, second: Floats) -> float:
    """The pairs of a row from each group that differ in class. Nothing is subtracted, so nothing cancels."""
    pairs = in_first = in_second = 0.0
    for i in range(2, len(first)):
        pairs += first[i] * in_second + second[i] * in_first
        in_first, in_second = in_first + first[i], in_second + second[i]
    return pairs


@inline
def _extend(sums: Floats, group: int, own: float) -> None:
    """From a sum for each subset of the groups before one, fill in those of the subsets that have it too."""
    with_group = onward(sums, 1 << group)
    for subset in range(1 << group):
        with_group[subset] = sums[subset] + own


@inline
def _score_singles(work: Work, job: Job, groups: int, learns: bool) -> int:
    table, gains, other_gains = (
        as_rows(work.groups.table, _width(work)),
        work.scratch.gains,
        work.scratch.other_gains,
    )
    missing = table[groups] if learns else cleared(table[groups])
    later = table[groups + 1 :]  # later[g] sums the groups from g on
    cleared(table[2 * groups + 1])
    for group in range(groups - 1, -1, -1):
        _add(table[group], later[group + 1], later[group])
    earlier, rest, joined = cleared(table[2 * groups + 2]), later[groups + 2], later[groups + 3]
    everything = _add(later[0], missing, joined)
    whole = (
        0.0 if work.recipe.compares_children else _loss(work, job, everything, groups, True, groups, learns)
    )
    for group in range(groups):
        _add(earlier, later[group + 1], rest)
        _add(earlier, table[group], earlier)
        members = group, False, groups, False
        gains[group] = _divided(work, job, whole, table[group], _add(rest, missing, joined), members)
        if learns:
            members = group, False, groups, True
            other_gains[group] = _divided(
                work, job, whole, _add(table[group], missing, joined), rest, members
            )
    if learns:
        gains[groups] = _divided(work, job, whole, later[0], missing, (groups, True, groups, False))
    return groups


@inline
def _divided(work: Work, job: Job, whole: float, first: Floats, second: Floats, members: Members) -> float:
    """The gain from two children's rows of the table, given the first one's members."""
    if work.recipe.compares_children:
        return _contrast(work, first, second)
    chosen, is_complement, missing, has_missing = members
    is_second = work.recipe.learns_missing and not has_missing
    other = _loss(work, job, second, chosen, not is_complement, missing, is_second)
    return _gain(whole, _loss(work, job, first, chosen, is_complement, missing, has_missing), other)


@part_for(Case.CONTRAST)
def _contrast(work: Work, first: Floats, second: Floats) -> float:
    if may_be_leaf(work.limits, first[0], first[1]) and may_be_leaf(work.limits, second[0], second[1]):
        return float(first[1] + second[1]) * gain_of(work, first[2:], second[2:])
    return -np.inf


@part_for(Case.CONTRAST)
def _contrast_subsets(work: Work, groups: int, learns: bool) -> int:
    table, cuts = as_rows(work.groups.table, _width(work)), (1 << groups - 1) - 1
    for cut in range(cuts + learns):
        first, second = cleared(table[groups + 1]), cleared(table[groups + 2])
        for group in range(groups):
            side = first if (2 * cut + 1) >> group & 1 else second
            _add(side, table[group], side)
        joined = _add(second, table[groups], table[groups + 3]) if learns else second
        work.scratch.gains[cut] = _contrast(work, first, joined)
        if learns:
            work.scratch.other_gains[cut] = _contrast(work, _add(first, table[groups], joined), second)
    return cuts


@inline
def _gain(whole: float, first: float, second: float) -> float:
    return whole - (first + second) if first + second < np.inf else -np.inf


@part_for(Case.CATEGORIES)
def _loss(
    work: Work, job: Job, total: Floats, chosen: int, is_complement: bool, missing: int, has_missing: bool
) -> float:
    """Mass times impurity for a row of the table, or infinity if the recipe forbids such a child."""
    if not may_be_leaf(work.limits, total[0], total[1]):
        return np.inf
    if work.recipe.loss == ABSOLUTE and work.vectors.targets:
        return _deviations(work, job, total[1], chosen, is_complement, missing, has_missing)
    if work.recipe.loss == ABSOLUTE:
        members = chosen, is_complement, missing, has_missing
        return _deviation(work, work.node.residuals[: job.size], None, total[1], members)
    return float(total[1]) * impurity_of(work, total[2:])


@part_for(Case.MEDIANS)
def _deviations(
    work: Work, job: Job, mass: float, chosen: int, is_complement: bool, missing: int, has_missing: bool
) -> float:
    distance, members = 0.0, (chosen, is_complement, missing, has_missing)
    for target in range(work.vectors.targets):
        rows, residuals, _ = in_order_of(work, target, job.size)
        distance += work.vectors.by_target[SHARES, target] * _deviation(work, residuals, rows, mass, members)
    return distance


@inline
def _deviation(work: Work, targets: Floats, rows: Codes | None, mass: float, members: Members) -> float:
    """The total distance from the median, of rising targets that belong to some rows or to all in order.

    Each row's group is in `rotated`.
    """
    chosen, is_complement, missing, has_missing = members
    size, weights = len(targets), work.scratch.values
    median = below = distance = 0.0
    for i in range(size):
        row = i if rows is None else wide(rows[i])
        group = work.scratch.rotated[row]
        is_in = (group == chosen) != is_complement if work.recipe.is_one_vs_rest else chosen >> group & 1 == 1
        weights[i] = work.node.masses[row] * (has_missing if group == missing else is_in)
        median = targets[i] if below < mass / 2 else median
        below += weights[i]
    for i in range(size):
        distance += weights[i] * abs(targets[i] - median)
    return distance
