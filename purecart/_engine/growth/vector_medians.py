"""Absolute error for several targets. A median needs its target in order, so a node sorts by each."""

import numpy as np

from purecart._engine.growth.ordering.entries import position
from purecart._engine.growth.ordering.sorting import sort_by_value
from purecart._engine.growth.parts import Case, part_for
from purecart._engine.growth.scoring.scans import cleared
from purecart._engine.growth.workspace import IMPURITIES, REACHES, SHARES, Job, Work
from purecart._engine.numba.compiler import inline
from purecart._engine.numba.views import own, stretch
from purecart._rules.estimates import ABSOLUTE, estimate
from purecart._support.arrays import Codes, Floats


@inline
def in_order_of(work: Work, target: int, size: int) -> tuple[Codes, Floats, Floats]:
    """The node's rows by one target, with their residuals and masses."""
    rows, numbers = work.vectors.ranks, work.vectors.by_rank
    return rows[2 * target][:size], numbers[2 * target][:size], numbers[2 * target + 1][:size]


@part_for(Case.MEDIANS)
def measure_median(work: Work, job: Job, target: int) -> None:
    """One target's figures, order and unit. Its amounts are the signs that the guard sees."""
    vectors, keys, weights = work.vectors, own(work.tree.targets, job), own(work.tree.weights, job)
    rows, residuals, masses = in_order_of(work, target, job.size)
    for i in range(job.size):
        rows[i], vectors.column[i] = i, vectors.table[int(keys[i]), target]
    sort_by_value(work, vectors.column, rows)
    for rank in range(job.size):
        residuals[rank], masses[rank] = vectors.column[rows[rank]], weights[rows[rank]]
        vectors.ranks[2 * target + 1, rows[rank]] = rank
    _, median, spread, unit, _ = estimate(residuals, masses, ABSOLUTE)
    figures, by_target, varies = work.lists.figures[job.node], vectors.by_target, residuals[0] < residuals[-1]
    figures[target], figures[vectors.table.shape[1] + target] = median * unit, spread * unit
    by_target[SHARES, target], by_target[IMPURITIES, target] = unit * varies, spread
    for rank in range(job.size):
        residuals[rank] = residuals[rank] / unit - median
        vectors.amounts[rows[rank], target] = masses[rank] * np.sign(residuals[rank]) * np.sqrt(spread)
    by_target[REACHES, target] = max(-residuals[0], residuals[-1])


@part_for(Case.MEDIANS)
def sort_groups(work: Work, job: Job, sequence: Codes, groups: int, target: int) -> None:
    """Put the rows of each of a category's values in the order of one target, and enter its residuals."""
    rows, residuals, _ = in_order_of(work, target, job.size)
    starts, group_of, filled = (
        work.groups.starts,
        work.scratch.rotated,
        cleared(stretch(work.groups.order, 0, groups + 1)),
    )
    for group in range(groups + 1):
        for i in range(starts[group], starts[group + 1]):
            group_of[position(sequence[i])] = group
    for rank in range(job.size):
        row, group = rows[rank], group_of[rows[rank]]
        work.node.residuals[row] = residuals[rank]
        sequence[starts[group] + filled[group]] = 2 * row + (filled[group] == 0)
        filled[group] += 1
