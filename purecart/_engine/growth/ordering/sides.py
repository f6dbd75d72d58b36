"""Random thresholds for a batch of columns. A column's two bins are the sides of its threshold."""

from collections.abc import Callable
from typing import Any

import numpy as np

from purecart._engine.growth.ordering.bins import AHEAD, PLANE
from purecart._engine.growth.ordering.derived import draw_threshold
from purecart._engine.growth.ordering.entries import ROW, residual_of
from purecart._engine.growth.parts import Case, part_for
from purecart._engine.growth.setup.columns import MISSING_BIN
from purecart._engine.growth.workspace import BATCH, Job, Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.lanes import LANES, everywhere, load, maximum, minimum, store, take, where
from purecart._engine.numba.views import onward, own, prefetch
from purecart._support.arrays import Array


@part_for(Case.RANDOM)
def cut_batch(work: Work, job: Job, first_turn: int, end_turn: int) -> None:
    """Draw a threshold for each column of the batch, and add up the rows on each side of it."""
    rows, table, columns = onward(work.tree.rows, job.first), work.table.numbers, load(work.batch.columns, 0)
    low, high = everywhere(np.inf), everywhere(-np.inf)
    for i in range(job.size):
        for lane in range(LANES):
            prefetch(table, rows[i + AHEAD] * table.shape[1] + columns[lane])
        numbers = take(table[rows[i]], columns)
        store(work.scratch.values, i * LANES, numbers)
        low, high = minimum(numbers, low), maximum(numbers, high)
    for turn in range(first_turn, end_turn):
        lane = work.batch.lanes[turn]
        if lane < BATCH:
            feature = work.batch.columns[lane]
            work.batch.thresholds[lane] = draw_threshold(work, job, feature, turn, low[lane], high[lane])
    for run in range(work.at.runs):
        _add_up(work, job, run, work.bins.tallies, _tally, 0)
        if not work.classes:
            _add_up(work, job, run, work.bins.sums, _amount, 0.0)
        if not work.roots.is_whole:
            _add_up(work, job, run, work.bins.masses, _mass, 0.0)


@inline
def _add_up(
    work: Work, job: Job, index: int, planes: Array[Any], part_of: Callable[..., float], zero: float
) -> None:
    """Sum each row's part over a run, by side. A missing value is NaN, which fails every comparison."""
    run, thresholds = work.node.runs[index], load(work.batch.thresholds, 0)
    weights, targets = own(work.tree.weights, job), own(work.tree.targets, job)
    first = second = missing = everywhere(zero)
    for i in range(run.start, run.end):
        numbers, added = load(work.scratch.values, i * LANES), part_of(work, run, weights[i], targets[i])
        first = first + where(thresholds >= numbers, added, zero)
        second = second + where(numbers > thresholds, added, zero)
        missing = missing + where(numbers >= -np.inf, zero, added)
    for side, total in (0, first), (1, second), (MISSING_BIN, missing):
        store(planes, index * PLANE + side * LANES, total)


@inline
def _tally(work: Work, run: Any, weight: float, target: float) -> int:
    return wide(weight * work.roots.is_whole + ROW)


@inline
def _amount(work: Work, run: Any, weight: float, target: float) -> float:
    return weight * residual_of(work, target)


@inline
def _mass(work: Work, run: Any, weight: float, target: float) -> float:
    return float(weight * run.factor)
