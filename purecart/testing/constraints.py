"""Which splits a recipe's limits allow, and how much of their gain counts.

A split on the very edge of a limit is `lenient`ly allowed to the learner, and never demanded of it.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from purecart import criteria
from purecart._support.arrays import Bools
from purecart.testing.enumeration import Groups
from purecart.testing.exact import Wholes
from purecart.testing.measures import MASS, ROWS
from purecart.testing.samples import Sample, parts

SLIVER = Fraction(973, 10**12)  # of a row, by which each child's shares of rows may miss a limit
CONSTRAINED = Fraction(9, 10)  # the share of its gain that counts for a monotonic feature
LEAST_SIGNAL = Fraction(1, 10**6)


def stop(sample: Sample) -> bool:
    """Whether a node must be a leaf, whatever its features hold."""
    return sample.is_pure or limit(sample) is not None


def limit(sample: Sample) -> str | None:
    """The limit of the recipe that forbids any split of a node."""
    recipe = sample.problem.recipe
    if recipe.max_depth is not None and sample.depth >= recipe.max_depth:
        return f"max_depth is {recipe.max_depth}"
    rows = int(sample.sizes[0].sum()) * sample.sizes[1]
    return f"min_split is {recipe.min_split}" if rows + 2 * SLIVER < recipe.min_split else None


def _have_rows(groups: Groups, sizes: Wholes) -> Bools:
    """Which of some splits keep `min_leaf`, given the size of each child.

    Of a child for each value, two must keep it outright and the others once rounded up, and the children may
    not outnumber the rows.
    """
    least, grain = groups.sample.problem.recipe.min_leaf, groups.sample.sizes[1]
    are_full = sizes >= math.ceil((least - SLIVER) / grain)
    if not groups.is_multiway:
        return np.asarray(are_full.all(axis=0))
    are_near = (sizes > math.floor((least - 1 + SLIVER) / grain)) | (least == 1)
    are_few = sizes.sum(axis=0) >= math.ceil((len(sizes) - 2 * SLIVER) / grain)
    return np.asarray((are_full.sum(axis=0) >= 2) & are_near.all(axis=0) & are_few)


def is_priced(groups: Groups) -> bool:
    """Whether the feature gets C4.5's thresholds."""
    return groups.is_ordered and groups.sample.problem.recipe.thresholds == "c45"


def _least_cases(groups: Groups) -> Fraction:
    """The weight that two children need. For a threshold, C4.5 asks up to 25: a tenth of a class's share."""
    sample, least = groups.sample, Fraction(groups.sample.problem.recipe.min_cases)
    if not is_priced(groups):
        return least
    known = int(groups.tallies[MASS, : groups.count].sum()) * sample.masses[1]
    return max(least, min(Fraction(25), known / 10 / int(np.count_nonzero(sample.problem.shares))))


def rules(groups: Groups, sides: Sequence[Wholes], sign: int, *, lenient: bool = False) -> dict[str, Bools]:
    """For each limit that applies, which of some splits keep it. `sides` has the tallies of each child."""
    sample, problem, recipe = groups.sample, groups.sample.problem, groups.sample.problem.recipe
    rows, masses = (np.array([side[entry] for side in sides]) for entry in (ROWS, MASS))

    def reach(weight: Fraction, is_lenient: bool) -> Bools:
        return np.asarray(
            masses >= math.ceil(weight * (1 - problem.tolerance * is_lenient) / sample.masses[1])
        )

    kept: dict[str, ArrayLike] = {f"min_leaf={recipe.min_leaf}": _have_rows(groups, rows)}
    if weight := recipe.min_leaf_weight:
        kept[f"min_leaf_weight={weight}"] = reach(Fraction(weight), lenient).all(axis=0)
    if cases := _least_cases(groups):
        kept[f"the least weight of {float(cases):g} in two children"] = reach(cases, True).sum(axis=0) >= 2
    if problem.criterion is criteria.poisson and not problem.conventions.zero_means:
        kept["zero_means=False"] = np.all([side[2 : 1 + len(side) // 2] > 0 for side in sides], axis=(0, 1))
    if sign:
        margin = 2 * float(problem.tolerance + Fraction(1e-15)) * (-1 if lenient else 1)
        levels = np.array([sample.measure.level(side) for side in sides])
        kept["the monotonic constraints"] = sign * (levels[-1] - levels[0]) > margin
    return {rule: np.asarray(is_kept) for rule, is_kept in kept.items()}


def allowed(groups: Groups, sides: Sequence[Wholes]) -> Bools:
    """Which of some splits surely keep every limit."""
    sign = groups.sample.problem.sign(groups.column.name)
    return np.asarray(np.all(list(rules(groups, sides, sign).values()), axis=0))


def are_slack(groups: Groups) -> bool:
    """Whether the limits allow every subset of a feature's values."""
    alone = groups.tallies[:, : groups.count + groups.routes_missing]
    return bool(allowed(groups, [alone, alone]).all())


def counted_share(groups: Groups) -> Fraction:
    """The factor on the gain of every question about a feature, but whether it is missing."""
    problem, name = groups.sample.problem, groups.column.name
    if name not in problem.guarded:
        return CONSTRAINED if problem.sign(name) else Fraction(1)
    masses, between, alone = groups.sample.masses[0], Fraction(0), Fraction(0)
    present = groups.of_row < groups.count
    members, total = list(parts(np.where(present, groups.of_row, -1))), int(masses[present].sum())
    for target, worth in groups.sample.responses:
        excesses = masses * (target * total - int((masses * target)[present].sum()))
        for rows in members:
            between += worth * Fraction(int(excesses[rows].sum()) ** 2, int(masses[rows].sum()))
            alone += worth * Fraction(int((excesses[rows] ** 2).sum()), int(masses[rows].sum()))
    share = 1 - alone * (1 + 1 / Fraction(math.sqrt(groups.count))) / between if between else Fraction(0)
    return share if share > LEAST_SIGNAL else Fraction(0)
