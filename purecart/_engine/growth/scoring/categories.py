"""The best subset of an unordered category's values: the engine's side of `learn.cuts`."""

import numpy as np

from purecart._engine.growth.ordering.entries import code_at, position
from purecart._engine.growth.ordering.sorting import sort_by_value
from purecart._engine.growth.parts import Case, part_for
from purecart._engine.growth.scoring.offers import offer_chain
from purecart._engine.growth.scoring.subsets import offer_sets
from purecart._engine.growth.splitting.answers import add_side
from purecart._engine.growth.vectors import enter_target
from purecart._engine.growth.workspace import Job, Work
from purecart._engine.numba.compiler import inline
from purecart._rules.conventions import ENUMERATED, LEADING_CLASSES, coarse
from purecart._rules.estimates import ABSOLUTE, median_and_deviation
from purecart._support.arrays import Codes, Floats


@part_for(Case.CATEGORIES)
def offer_categories(work: Work, job: Job, sequence: Codes, present: int) -> None:
    """Score the subsets that the recipe tries, and write a new best one's terms to the tree."""
    starts, groups = work.groups.starts, 0
    for i in range(present):
        starts[groups] = i
        groups += sequence[i] & 1
    starts[groups], starts[groups + 1] = present, len(sequence)
    masses, classes = work.node.statistics[1][: work.at.width * (work.classes > 0)], 0
    for label in range(len(masses)):
        classes += masses[label] > 0
    varying = work.at.runs if work.vectors.targets else 0
    has_no_order = classes > 2 or varying > 1 or work.recipe.loss == ABSOLUTE
    if groups > 1 and (work.recipe.is_one_vs_rest or (has_no_order and groups <= ENUMERATED)):
        if offer_sets(work, job, sequence, groups):
            _write_terms(work, job, sequence, groups)
        return
    orders, label = min(classes if classes > 2 else max(varying, 1), LEADING_CLASSES), -1
    for turn in range(orders):
        label = _next_class(masses, label, classes > 2)
        if varying:
            enter_target(work, job, sequence, groups, turn)
        _order_groups(work, job, sequence, groups, label)
        reordered, order, size = work.scratch.reordered[: len(sequence)], work.groups.order, 0
        order[groups] = groups
        for group in order[: groups + 1]:
            for i in range(starts[group], starts[group + 1]):
                reordered[size] = sequence[i]
                size += 1
        cut = offer_chain(work, job, reordered, present, turn == orders - 1)
        if cut >= 0:
            size = 0
            for group in order[:groups]:
                work.groups.sides[group] = size > cut
                size += starts[group + 1] - starts[group]
            _write_terms(work, job, sequence, groups)


@inline
def _next_class(masses: Floats, previous: int, by_mass: bool) -> int:
    """The heaviest class after `previous` or, if not `by_mass`, the last class that is present."""
    total, found, least = 0.0, -1, np.inf
    for label in range(len(masses)):
        total += masses[label]
        found = label if masses[label] else found
    if by_mass:
        floor = coarse(-np.log(masses[previous] / total)) if previous >= 0 else -np.inf
        for label in range(len(masses)):
            key = coarse(-np.log(masses[label] / total)) if masses[label] else np.inf
            if (key > floor or (key == floor and label > previous)) and key < least:
                found, least = label, key
    return found


@inline
def _order_groups(work: Work, job: Job, sequence: Codes, groups: int, label: int) -> None:
    """Sort the groups by the odds of a class, or by their centres."""
    entries, keys, starts, at = work.node.entries, work.scratch.values, work.groups.starts, work.at
    for group in range(groups):
        members, amount, mass = sequence[starts[group] : starts[group + 1]], 0.0, 0.0
        if work.classes:
            for i in range(len(members)):
                entry = entries[position(members[i])]
                amount += entry.amount * (entry.label == label)
                mass += entry.amount * (entry.label != label)
            keys[group] = coarse(np.log(amount / mass))
        elif work.recipe.loss == ABSOLUTE:
            targets, weights = work.scratch.gains[: len(members)], work.scratch.other_gains[: len(members)]
            for i in range(len(members)):
                targets[i] = work.node.residuals[position(members[i])]
                weights[i] = work.node.masses[position(members[i])]
            keys[group] = coarse(median_and_deviation(targets, weights)[0] / at.reach)
        else:
            for i in range(len(members)):
                amount = amount + entries[position(members[i])].amount
                mass = mass + work.node.masses[position(members[i])]
            keys[group] = coarse(amount / mass / at.reach)
        work.groups.order[group] = group
    sort_by_value(work, keys, work.groups.order[:groups])


@inline
def _write_terms(work: Work, job: Job, sequence: Codes, groups: int) -> None:
    for group in range(groups):
        code = code_at(work, job, work.at.feature, sequence[work.groups.starts[group]])
        add_side(work, work.lists.questions[work.at.questions], code, work.groups.sides[group])
