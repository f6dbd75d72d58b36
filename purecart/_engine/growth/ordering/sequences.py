"""A node's rows as a sequence: its entries in the order of a column's codes, with the missing values last.

A column in the batch has its sequence made from sorted keys or from bins. Any other is counted into a
histogram, if it has few values for the node's size, or else sorted; and if most columns are sorted at every
node, the order is kept, and is divided along with the node.
"""

import numpy as np

from purecart._engine.growth.ordering.entries import ROW, add_cell, code_at, enter_rows
from purecart._engine.growth.ordering.sorting import sort_codes
from purecart._engine.growth.parts import part
from purecart._engine.growth.vectors import sum_cells
from purecart._engine.growth.workspace import UNSORTED, Job, Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.views import own, stretch
from purecart._support.arrays import Codes


@inline
def is_constant(work: Work, job: Job, column: int) -> bool:
    """Whether a column is known to have no cut here."""
    known = work.scratch.constant_over[column]
    return bool((known[0] <= job.start) & (job.start < known[1]))


@inline
def note_constant(work: Work, job: Job, column: int, holds: bool) -> None:
    known = work.scratch.constant_over[column]
    known[0] = known[0] + holds * (job.start - known[0])
    known[1] = known[1] + holds * (job.start + job.size - known[1])


@part
def sequence_along(work: Work, job: Job, column: int) -> int:
    """Write the sequence along a column, and return its length."""
    enter_rows(work, job)
    sequence, is_kept = (
        work.scratch.sequence,
        len(work.tree.orders) > 0 and job.size > work.strategy.sorted_up_to,
    )
    order = stretch(work.tree.orders[column], job.start, job.size) if is_kept else sequence
    if not is_kept or order[0] == UNSORTED:
        found = stretch(work.scratch.cells, 0, job.size)
        rows, codes = own(work.tree.rows, job), work.table.codes[column]
        levels = work.table.columns[column].missing_code + 1
        for i in range(job.size):
            found[i] = codes[rows[i]]
        most_cells = min(len(work.cells.tallies), (job.size if len(work.tree.orders) else 3 * job.size) + 8)
        if work.vectors.targets:  # a cell then costs as much as a row
            most_cells = min(most_cells, job.size // 2)
        if 0 < levels * work.at.width <= most_cells:
            length = _histogram(work, job, found, levels)
            if work.vectors.targets:
                sum_cells(work, job)
            return length
        sort_codes(work, found, order)
    for i in range(job.size if is_kept else 0):
        sequence[i] = order[i]
    return wide(job.size)


@inline
def count_present(work: Work, job: Job, column: int, sequence: Codes) -> int:
    """How many of a sequence's steps are not missing values: none, if it is constant."""
    last = len(sequence) - 1  # where the last code begins
    while not sequence[last] & 1:
        last -= 1
    note_constant(work, job, column, not last)
    traits = work.table.columns[column]
    has_missing = traits.has_missing and code_at(work, job, column, sequence[last]) == traits.missing_code
    return last if has_missing or not last else len(sequence)


@inline
def _histogram(work: Work, job: Job, cells: Codes, levels: int) -> int:
    """Count rows into a cell for each code and label. Write their sequence, and return its length."""
    entries, masses, width = work.node.entries, work.node.masses, work.at.width
    tallies, sums, cell_masses = work.cells.tallies, work.cells.sums, work.cells.masses
    needs_sums, needs_masses = not work.classes, not work.roots.is_whole
    for cell in range(levels * width):
        tallies[cell], sums[cell], cell_masses[cell] = 0, 0.0, 0.0
    for i in range(job.size):
        cell = cells[i] * width + entries[i].label
        tallies[cell] += ROW + entries[i].count
        if needs_sums:
            sums[cell] += entries[i].amount
        if needs_masses:
            cell_masses[cell] += masses[i]
    sequence, used, previous, work.at.cells = work.scratch.sequence, 0, -1, 0
    for index in range(levels * width):
        sequence[used] = index
        used += tallies[index] != 0
    for i in range(used):
        cell = sequence[i]
        code = wide(np.uint32(cell) // np.uint32(width))
        step = add_cell(work, job, code, cell - code * width, tallies[cell], cell_masses[cell], sums[cell])
        sequence[i] = step + (code != previous)
        previous = code
    return used
