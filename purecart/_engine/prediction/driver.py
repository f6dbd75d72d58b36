"""Compiled prediction: the rows are cut into blocks, which threads take to the kernels."""

from collections.abc import Callable

import numpy as np

from purecart._engine.prediction.layout import RECORDS, Layout, layout_of
from purecart._engine.prediction.walks import LANES, Cells, expand, poll, spread, walk
from purecart._support.arrays import Array, Codes, Floats, Ints, read_only
from purecart._support.threads import in_threads, worker_count
from purecart.tree.counts import CELLS, FEW_CLASSES
from purecart.tree.forest import Forest, elect
from purecart.tree.model import Tree

BLOCK = 2**16  # rows, at most
CACHED = 2**14  # cells and totals that stay in the cache while every tree uses them
RUNS = 16  # of so many cells in a block, so that threads seldom wait for each other's Python
MOST_WALKS = 2**23  # in one call of a kernel, which Ctrl-C has to wait for
WORTH_A_THREAD = 2**15  # walks
WORTH_SORTING = 2**17  # nodes, which no longer fit in the nearer caches

Rows = slice | Ints


def is_fractional(model: Tree[object] | Forest[object]) -> bool:
    """Whether any question shares a row among its children."""
    return layout_of(model).is_fractional


def leaves(tree: Tree[object], matrix: Floats, workers: int | None) -> Ints:
    layout = layout_of(tree)
    if layout.is_fractional:
        return layout.positions.take(_spread(layout, matrix, workers, 0)[1]).astype(np.intp)
    return _marks(layout, layout.positions, matrix, workers)


def tree_outputs(tree: Tree[object], matrix: Floats, workers: int | None) -> Floats:
    layout = layout_of(tree)
    if layout.is_fractional:
        return _spread(layout, matrix, workers, tree.schema.n_outputs)[0]
    ballots, reached = layout.slots.ballots, _marks(layout, layout.slots.details, matrix, workers)
    if len(tree.classes) <= FEW_CLASSES:
        return ballots.take(reached, axis=0)
    if len(ballots) > len(matrix):
        return _expanded(ballots, reached, len(tree.classes))
    is_first = ballots[:, RECORDS] > 0  # copying a ballot is quicker than expanding it again
    distinct = _expanded(ballots, np.flatnonzero(is_first), len(tree.classes))
    return np.asarray(distinct[is_first.cumsum()[reached] - 1])


def _expanded(ballots: Floats, firsts: Ints, classes: int) -> Floats:
    found = np.zeros((len(firsts), classes))
    expand(ballots, firsts, found)
    return found


def tree_predictions(tree: Tree[object], matrix: Floats, workers: int | None) -> Array[np.generic]:
    """The labels or values of a tree that is not fractional, which are settled for each leaf in advance."""
    layout = layout_of(tree)
    return layout.predictions.take(_marks(layout, layout.slots.details, matrix, workers), axis=0)


def forest_outputs(forest: Forest[object], matrix: Floats, workers: int | None) -> Floats:
    """The outputs of a forest that is not fractional."""
    found = np.empty((len(matrix), forest.schema.n_outputs))
    _poll(forest, matrix, workers, found.__setitem__)
    return found


def forest_labels(forest: Forest[object], matrix: Floats, workers: int | None) -> Array[np.generic]:
    """The labels that such a forest elects. Each block's outputs are used while they are in the cache."""
    labels = forest.schema.labels()
    found = np.empty(len(matrix), labels.dtype)

    def keep(rows: Rows, outputs: Floats) -> None:
        found[rows] = labels.take(elect(outputs, forest))

    _poll(forest, matrix, workers, keep)
    return found


def _poll(
    forest: Forest[object], matrix: Floats, workers: int | None, keep: Callable[[Rows, Floats], None]
) -> None:
    """Hand the outputs of each block of rows to `keep`."""
    layout = layout_of(forest)
    slots, trees, (_, width) = layout.slots, len(layout.roots), matrix.shape
    outputs, size = forest.schema.n_outputs, len(slots.nodes) // trees
    cached = CACHED // (width + outputs) + 1
    # Each run of rows brings every tree into the cache again, so large trees need long runs.
    run = max(cached // LANES * LANES, LANES, size)
    may_sort = len(slots.nodes) > WORTH_SORTING and trees >= 8 and width <= 4 * trees

    def hear(cells: Cells, count: int) -> Floats:
        totals = np.zeros((outputs, count))  # numpy is slow along short rows
        poll(slots, layout.roots, layout.strides, cells, layout.sole, run, totals)
        totals /= layout.total_weight
        return totals.T

    def work(rows: slice) -> None:
        block = matrix[rows]
        if may_sort and len(block) >= 8 * LANES:
            order = _alike_together(layout, _cells(matrix, rows), len(block))
            keep(rows.start + order, hear(_cells(block.take(order, axis=0)), len(block)))
        else:
            keep(rows, hear(_cells(matrix, rows), len(block)))

    most = max(RUNS * cached * (4 if may_sort else 1), run)  # more rows have nearer neighbours
    _in_blocks(work, len(matrix), workers, trees, min(most, BLOCK, MOST_WALKS // trees + 1, CELLS // outputs))


def _alike_together(layout: Layout, cells: Cells, count: int) -> Ints:
    """Rows by where they end in the first tree. Such neighbours visit few nodes of the other trees too."""
    size, found = layout.roots[1], np.empty(count, np.intp)
    regions = (np.arange(size) * 256 // size).astype(np.uint32)
    walk(layout.slots, layout.roots[:1], layout.strides, cells, regions, found)
    return found.astype(np.uint8).argsort(stable=True)  # which numpy does in linear time


def _marks(layout: Layout, marks: Codes, matrix: Floats, workers: int | None) -> Ints:
    found = np.empty(len(matrix), np.intp)

    def work(rows: slice) -> None:
        walk(layout.slots, layout.roots, layout.strides, _cells(matrix, rows), marks, found[rows])

    _in_blocks(work, len(matrix), workers)
    return found


def _spread(layout: Layout, matrix: Floats, workers: int | None, outputs: int) -> tuple[Floats, Ints]:
    slots = layout.slots
    totals, found = np.zeros((len(matrix), outputs)), np.zeros(len(matrix), np.intp)

    def work(rows: slice) -> None:
        stack = np.empty(len(slots.nodes), np.intp), np.empty(len(slots.nodes))
        spread(slots, layout.shares, _cells(matrix, rows), *stack, totals[rows], found[rows])

    _in_blocks(work, len(matrix), workers)
    return totals, found


def _in_blocks(
    work: Callable[[slice], None], count: int, workers: int | None, trees: int = 1, most: int = BLOCK
) -> None:
    """Do some work on every block of rows. No row's result depends on the others in its block."""
    if count * trees < 2 * WORTH_A_THREAD and count <= most:
        return work(slice(0, count)) if count else None
    threads = min(worker_count(workers), count * trees // WORTH_A_THREAD or 1)
    size = -(-count // (threads * -(-count // (threads * most))))
    list(in_threads(work, [slice(start, start + size) for start in range(0, count, size)], threads))
    return None


def _cells(matrix: Floats, rows: slice = slice(None)) -> Cells:
    """Some rows of float64 or float32 as a flat view. A table with holes between its cells is copied."""
    flags, (height, width) = matrix.flags, matrix.shape
    if not (flags.forc and flags.aligned):
        return read_only(np.array(matrix[rows], order="C").ravel()), width, 1, width
    row_step, column_step = (width, 1) if flags.c_contiguous else (1, height)
    cells = matrix.ravel("K")
    return read_only(cells[rows.start * row_step :] if rows.start else cells), row_step, column_step, width
