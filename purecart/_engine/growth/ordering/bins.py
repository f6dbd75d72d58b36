"""A large node's columns, counted into bins four at a time, and their sequences made from those bins.

Each run of rows has a plane of bins, and each bin a cell for each lane.
"""

from typing import Any

import numpy as np

from purecart._engine.growth.ordering.entries import ROW, add_cell, enter_row
from purecart._engine.growth.ordering.sorting import sort_codes
from purecart._engine.growth.parts import Case, part, part_for
from purecart._engine.growth.scoring.scans import cleared
from purecart._engine.growth.setup.columns import BINS, CATEGORY, MISSING_BIN
from purecart._engine.growth.workspace import MISSING, Job, Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.lanes import LANES, load
from purecart._engine.numba.views import onward, own, prefetch, stretch
from purecart._rules.conventions import TIE
from purecart._support.arrays import Array

PLANE = BINS * LANES
AHEAD = 16  # rows, whose bins are on their way from memory


@inline
def find_signs(work: Work, job: Job) -> None:
    """Make a run of the negative residuals, and one of the rest.

    Only wide bins need the two apart, so with random thresholds the first run stays empty.
    """
    targets = own(work.tree.targets, job)
    low, high = 0, (0 if work.recipe.is_random else wide(job.size))
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if targets[middle] * work.at.shrink < work.at.centre else (low, middle)
    first, second = work.node.runs[0], work.node.runs[1]
    first.end, second.start, second.end, first.factor, second.factor = low, low, job.size, 1.0, 1.0


@inline
def count_batch(work: Work, job: Job) -> None:
    """Add up the rows in each bin of each column."""
    for run in range(work.at.runs):
        if work.classes:
            _count_rows(work, job, run)
        else:
            _count_rows_and_sums(work, job, run)
        if not work.roots.is_whole:
            _count_masses(work, job, run)


@part_for(Case.CLASSES)
def _count_rows(work: Work, job: Job, run: int) -> None:
    _clear(work.bins.tallies, run, work.at.bins)
    _count(work, job, run, work.bins.tallies, None, None)


@part_for(Case.VALUES)
def _count_rows_and_sums(work: Work, job: Job, run: int) -> None:
    _clear(work.bins.tallies, run, work.at.bins)
    _clear(work.bins.sums, run, work.at.bins)
    _count(work, job, run, work.bins.tallies, work.bins.sums, None)


@part_for(Case.REAL_WEIGHTS)
def _count_masses(work: Work, job: Job, run: int) -> None:
    _clear(work.bins.masses, run, work.at.bins)
    _count(work, job, run, None, None, work.bins.masses)


@inline
def _clear(planes: Array[Any], run: int, bins: int) -> None:
    cleared(stretch(planes, run * PLANE, bins * LANES))
    cleared(stretch(planes, run * PLANE + MISSING_BIN * LANES, LANES))


@inline
def _count(work: Work, job: Job, index: int, tallies: Any, sums: Any, masses: Any) -> None:
    """Add a run's rows to whichever planes are given."""
    at, run = work.at, work.node.runs[index]
    binned, columns = onward(work.table.binned, 0), load(work.batch.columns, 0)
    first, plane, width = job.first + run.start, index * PLANE, work.table.binned.shape[1]
    is_full = at.batched > LANES // 2
    rows, weights = onward(work.tree.rows, first), onward(work.tree.weights, first)
    targets = onward(work.tree.targets, first)
    shrink, centre, scale = at.shrink, at.centre, at.stretch
    factor, whole = run.factor, 1.0 * work.roots.is_whole
    for i in range(run.end - run.start):
        prefetch(binned, rows[i + AHEAD] * width + columns[0])
        bins, weight = onward(binned, rows[i] * width), weights[i]
        tally, amount = int(weight * whole + ROW), weight * ((targets[i] * shrink - centre) * scale)
        for lane in range(LANES):
            if lane < LANES // 2 or is_full:
                cell = wide(bins[columns[lane]]) * LANES + lane
                if tallies is not None:
                    onward(tallies, plane)[cell] += tally
                if sums is not None:
                    onward(sums, plane)[cell] += amount
                if masses is not None:
                    onward(masses, plane)[cell] += weight * factor


@part
def sequence_of_bins(work: Work, job: Job, lane: int) -> int:
    """Write a sequence that has every cut only in the open bins, where one may win, and return its length.

    Each stretch of other bins becomes one cell for each run. Its code, 0, is never read for a threshold,
    because the bins on both sides of a cut that may win are open.
    """
    at, feature, opened, count = work.at, work.batch.columns[lane], work.bins.opened, 0
    column, bounds = work.table.columns[feature], onward(work.bins.bounds, lane)
    ceiling = work.batch.ceilings[lane]  # infinite if the column was not rated
    # A category's question lists each of its values, so none can be merged. No bound is below a bar of NaN.
    is_all_open = ceiling == np.inf or column.kind == CATEGORY
    bar = np.nan if is_all_open else min(at.floor - TIE * at.loss - at.margin, ceiling)
    bins, has_wide = (2, False) if work.recipe.is_random else (wide(column.bins), column.has_wide > 0)
    for index in range(bins):
        opened[count] = index
        count += not bounds[index * LANES] < bar
    at.cells = length = done = taken = 0
    if has_wide:
        _sort_open_rows(work, job, feature, count)
    for i in range(count):
        index = wide(opened[i])
        if index > done:
            length = _add_bins(work, job, lane, done, index, 0, length)
        done = index + 1
        if not has_wide:
            length = _add_bins(work, job, lane, index, done, index, length)
            continue
        rows = 0
        for run in range(at.runs):
            rows += work.bins.tallies[run * PLANE + index * LANES + lane] >> 32
        for j in range(rows):
            work.scratch.sequence[length + j] = work.scratch.reordered[taken + j] + 2 * job.size
        length, taken = length + rows, taken + rows
    length = _add_bins(work, job, lane, done, bins, 0, length)
    if column.has_missing:
        length = _add_bins(work, job, lane, MISSING_BIN, BINS, column.missing_code, length)
    return length


@part
def _add_bins(work: Work, job: Job, lane: int, first: int, end: int, code: int, length: int) -> int:
    """Add some bins to a sequence of a length, as if they had one code. Return its new length."""
    is_first = 1
    for run in range(work.at.runs):
        start, tally, amount, mass = run * PLANE + lane, 0, 0.0, 0.0
        for index in range(first, end):
            tally += work.bins.tallies[start + index * LANES]
            if not work.classes:
                amount += work.bins.sums[start + index * LANES]
            if not work.roots.is_whole:
                mass += work.bins.masses[start + index * LANES]
        if tally:
            work.scratch.sequence[length] = (
                add_cell(work, job, code, work.node.runs[run].label, tally, mass, amount) + is_first
            )
            length, is_first = length + 1, 0
    return length


@inline
def _sort_open_rows(work: Work, job: Job, feature: int, opened: int) -> None:
    """Make a cell of each row in an open bin, and write their sequence to `reordered`."""
    marks, rows, chosen, count = work.scratch.sides, own(work.tree.rows, job), work.scratch.cells, 0
    bins = onward(work.table.binned, feature)
    width, codes = work.table.binned.shape[1], work.table.codes[feature]
    for i in range(opened):
        marks[work.bins.opened[i]] = MISSING + 1
    for i in range(job.size):
        chosen[count] = i
        count += marks[bins[rows[i] * width]] - MISSING
    for i in range(opened):
        marks[work.bins.opened[i]] = MISSING
    for i in range(count):
        work.cells.codes[i], work.cells.rows[i] = codes[rows[chosen[i]]], 1
        enter_row(work, job.first + chosen[i], job.size + i)
    work.at.cells = count
    if count:
        sort_codes(work, stretch(work.cells.codes, 0, count), work.scratch.reordered)
