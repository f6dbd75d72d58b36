"""Compiled prediction: the rows are cut into blocks, which threads take to the kernels."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from purecart._engine.prediction.layout import RECORDS, Layout, layout_of
from purecart._engine.prediction.walks import LANES, Cells, expand, poll, rows_in_cache, run_of, spread, walk
from purecart._support.arrays import Array, Floats, Ints, Scalar, read_only
from purecart._support.threads import in_threads, worker_count
from purecart.tree.counts import CELLS, FEW_CLASSES
from purecart.tree.forest import Model
from purecart.tree.model import Tree
from purecart.tree.summaries import values_in

BLOCK = 2**16  # rows, at most
FEW_ROWS = 128  # which make one block for any model
RUNS = 16  # of cached rows in a block, so that threads seldom wait for each other's Python
MOST_WALKS = 2**23  # in one call of a kernel, which Ctrl-C has to wait for
WORTH_A_THREAD = 2**15  # walks
WORTH_SORTING = 2**17  # nodes, which no longer fit in the nearer caches

NO_WINNERS = np.empty(0, np.intp)

Work: TypeAlias = Callable[[Layout, Cells, Array[Any]], None]  # fills in the results of a block of rows


def predictions(model: Model[object], matrix: Floats, workers: int | None) -> Array[np.generic] | None:
    """The labels or values. None for a fractional model, or a forest with costs, whose outputs tell them."""
    layout = layout_of(model)
    if len(layout.predictions):
        work = _elect if layout.is_forest else _find_ballots
        return layout.predictions.take(
            _in_blocks(work, layout, matrix, np.empty(len(matrix), np.intp), workers), 0
        )
    schema = model.schema
    found = None if schema.classes else outputs(model, matrix, workers)
    return None if found is None else values_in(found, schema)


def outputs(model: Model[object], matrix: Floats, workers: int | None) -> Floats | None:
    """The probabilities or values. None for a fractional forest, whose trees must be asked one by one."""
    layout = layout_of(model)
    if layout.is_forest and layout.is_fractional:
        return None
    if layout.is_forest or layout.is_fractional:
        work = _average if layout.is_forest else _add_shares
        return _in_blocks(work, layout, matrix, np.zeros((len(matrix), layout.outputs)), workers)
    ballots = layout.slots.ballots
    reached = _in_blocks(_find_ballots, layout, matrix, np.empty(len(matrix), np.intp), workers)
    if layout.outputs <= FEW_CLASSES or not model.classes:
        return ballots.take(reached, 0)
    if len(ballots) > len(matrix):
        return _expanded(ballots, reached, layout.outputs)
    is_first = ballots[:, RECORDS] > 0  # copying a ballot is quicker than expanding it again
    distinct = _expanded(ballots, np.flatnonzero(is_first), layout.outputs)
    return np.asarray(distinct[is_first.cumsum()[reached] - 1])


def leaves(tree: Tree[object], matrix: Floats, workers: int | None) -> Ints:
    layout = layout_of(tree)
    work = _find_chief_leaves if layout.is_fractional else _find_leaves
    return _in_blocks(work, layout, matrix, np.zeros(len(matrix), np.intp), workers)


def _expanded(ballots: Floats, firsts: Ints, classes: int) -> Floats:
    found = np.zeros((len(firsts), classes))
    expand(ballots, firsts, found)
    return found


def _find_ballots(layout: Layout, cells: Cells, found: Ints) -> None:
    walk(layout.walker, cells, layout.slots.details, found)


def _find_leaves(layout: Layout, cells: Cells, found: Ints) -> None:
    walk(layout.walker, cells, layout.positions, found)


def _average(layout: Layout, cells: Cells, found: Floats) -> None:
    poll(layout.walker, cells, layout.sole, layout.total_weight, found, NO_WINNERS)


def _elect(layout: Layout, cells: Cells, found: Ints) -> None:
    poll(
        layout.walker, cells, layout.sole, layout.total_weight, np.zeros((len(found), layout.outputs)), found
    )


def _add_shares(layout: Layout, cells: Cells, found: Floats) -> None:
    _spread(layout, cells, found)


def _find_chief_leaves(layout: Layout, cells: Cells, found: Ints) -> None:
    found[:] = layout.positions.take(_spread(layout, cells, np.empty((len(found), 0))))


def _spread(layout: Layout, cells: Cells, totals: Floats) -> Ints:
    size, chiefs = len(layout.slots.nodes), np.zeros(len(totals), np.intp)
    spread(layout.slots, layout.shares, cells, np.empty(size, np.intp), np.empty(size), totals, chiefs)
    return chiefs


def _in_blocks(
    work: Work, layout: Layout, matrix: Floats, found: Array[Scalar], workers: int | None
) -> Array[Scalar]:
    """Do some work on every block of rows. No row's result depends on the others in its block."""
    count, trees = len(matrix), len(layout.roots)
    if count <= FEW_ROWS and count * trees < 2 * WORTH_A_THREAD:
        work(layout, _cells(matrix), found)
    else:
        _in_many_blocks(work, layout, matrix, found, workers)
    return found


def _in_many_blocks(
    work: Work, layout: Layout, matrix: Floats, found: Array[Any], workers: int | None
) -> None:
    (count, width), trees, nodes, most = matrix.shape, len(layout.roots), len(layout.slots.nodes), BLOCK
    may_sort = nodes > WORTH_SORTING and trees >= 8 and width <= 4 * trees
    if layout.is_forest:
        cached = rows_in_cache(width, layout.outputs)
        runs = RUNS * (4 if may_sort else 1)  # more rows have nearer neighbours
        most = max(runs * cached, run_of(cached, nodes // trees))
        most = min(most, BLOCK, MOST_WALKS // trees + 1, CELLS // layout.outputs)

    def fill(rows: slice) -> None:
        cells, own = _cells(matrix, rows), found[rows]
        if may_sort and len(own) >= 8 * LANES:
            order, in_order = _alike_together(layout, cells, len(own)), np.zeros_like(own)
            work(layout, _cells(matrix[rows].take(order, axis=0)), in_order)
            own[order] = in_order
        else:
            work(layout, cells, own)

    threads = count * trees // WORTH_A_THREAD
    threads = min(worker_count(workers), threads) if threads > 1 else 1
    size = -(-count // (threads * -(-count // (threads * most))))
    list(in_threads(fill, [slice(start, start + size) for start in range(0, count, size)], threads))


def _alike_together(layout: Layout, cells: Cells, count: int) -> Ints:
    """Rows by where they end in the first tree. Such neighbours visit few nodes of the other trees too."""
    size, found = layout.roots[1], np.empty(count, np.intp)
    walk(layout.walker, cells, (np.arange(size) * 256 // size).astype(np.uint32), found)
    return found.astype(np.uint8).argsort(stable=True)  # which numpy does in linear time


def _cells(matrix: Floats, rows: slice = slice(None)) -> Cells:
    """Some rows of float64 or float32 as a flat view. A table with holes between its cells is copied."""
    flags, (height, width) = matrix.flags, matrix.shape
    if not (flags.forc and flags.aligned):
        return read_only(np.array(matrix[rows], order="C").ravel()), width, 1, width
    row_step, column_step = (width, 1) if flags.c_contiguous else (1, height)
    cells = matrix.ravel("K")
    return read_only(cells[rows.start * row_step :] if rows.start else cells), row_step, column_step, width
