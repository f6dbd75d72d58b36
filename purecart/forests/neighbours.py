"""A model as weights on its training rows (Lin and Jeon, 2006).

A leaf shares a weight of 1 among the rows that it was grown on, as each counted in the tree's sample. A new
row's *neighbours* are the members of the leaves that it reaches, and their weights are averaged as the trees'
votes are. So a model that predicts means predicts the weighted mean of the neighbours' targets. For that, a
leaf with no rows, as `refit` may leave, has the members of its nearest ancestor with some.
"""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from purecart._support import options
from purecart._support.arrays import Bools, Floats, Ints
from purecart._support.loading import Backend
from purecart._support.threads import worker_count
from purecart.data.dataset import Dataset
from purecart.data.encode import encode, encode_targets
from purecart.data.read.tables import Table
from purecart.errors import DataError, ModelError
from purecart.forests.bags import Bags, bags_of, for_each_tree, samples_of
from purecart.forests.sampling import balance, capped, drawing_order
from purecart.tree.counts import SparseMatrix
from purecart.tree.encoding import encode_for
from purecart.tree.forest import Forest, Model, trees_of
from purecart.tree.model import Tree, packed_form
from purecart.tree.outline import are_branches, ends_of, weights_of
from purecart.trees.prediction import arrivals_of
from purecart.trees.refitting import sources_of

ARRIVALS = 2_000_000  # of a row at a leaf, that are held at a time
PAIRS = 250_000  # of a row and a member of its leaf, that are listed at a time
ROWS_PER_THREAD = 2_000

Find = Callable[[Floats, Bools | None], Floats]  # from encoded rows, and the trees that abstain on each


class Block(NamedTuple):
    """Some consecutive rows, and their neighbours.

    Attributes:
        rows: Their places among the rows that were asked about.
        weights: For each, its neighbours' positions in the training data (`labels`, in rising order) and
            their `weights`, which add up to 1. A row that no tree votes on has none.
    """

    rows: slice
    weights: SparseMatrix


@frozen(eq=False)
class Leaves:
    """The leaves of a model, each with the training rows that it holds.

    Attributes:
        members: The trees' nodes, end to end, by training rows. A leaf's weights add up to 1.
        sources: For each of those nodes, the one that holds its members: itself, unless it has no rows.
        is_drawn: Trees by training rows: whether the row was in the tree's sample.
    """

    forest: Forest[object]
    members: SparseMatrix
    sources: Ints
    is_drawn: Bools
    backend: Backend
    workers: int

    @cached_property
    def _starts(self) -> Ints:
        return self.members.starts

    def neighbours(self, matrix: Floats, abstains: Bools | None = None) -> Iterator[Block]:
        """For the rows of an encoded table. `abstains` is trees by those rows: whether a tree has no say."""
        for run, reached in self.reached(matrix, abstains):
            for rows, weights in self.met(reached):
                yield Block(slice(run.start + rows.start, run.start + rows.stop), weights)

    def met(self, reached: SparseMatrix) -> Iterator[Block]:
        """The neighbours of rows whose leaves are known."""
        load = np.bincount(reached.nodes, self.members.sizes[reached.labels], len(reached.sizes))
        ends = np.flatnonzero(np.diff(load.cumsum() // PAIRS)) + 1
        for start, stop in pairwise([0, *ends.tolist(), len(load)]):
            own = reached.take(np.arange(start, stop))
            yield Block(slice(start, stop), _pooled(own, self.members.take(own.labels, self._starts)))

    def reached(self, matrix: Floats, abstains: Bools | None) -> Iterator[tuple[slice, SparseMatrix]]:
        """Runs of rows, each as rows by nodes: the weight of each leaf that a row reaches, adding up to 1.

        A sum over neighbours can be taken leaf by leaf instead, in a time that large leaves do not add to.
        """
        step = max(1, ARRIVALS // len(self.forest.trees))
        for first in range(0, len(matrix), step):
            run = slice(first, first + step)
            yield run, self._reached(matrix[run], None if abstains is None else abstains[:, run]).shares()

    def _reached(self, matrix: Floats, abstains: Bools | None) -> SparseMatrix:
        """Rows by nodes: the row's share in a leaf, times the weight of the tree."""
        trees, votes = self.forest.trees, np.array(self.forest.weights) / self.forest.total_weight
        starts = _starts_of(self.forest)

        def walk(position: int) -> tuple[Ints, Ints, Floats]:
            asked = np.arange(len(matrix)) if abstains is None else np.flatnonzero(~abstains[position])
            asked = asked if votes[position] else asked[:0]
            own = matrix if len(asked) == len(matrix) else matrix.take(asked, axis=0)
            rows, nodes, shares = arrivals_of(trees[position], own, self.backend)
            return asked[rows], self.sources[starts[position] + nodes], votes[position] * shares

        workers = min(self.workers, len(matrix) // ROWS_PER_THREAD + 1)
        walks = zip(*for_each_tree(walk, self.forest, workers), strict=True)
        rows, nodes, shares = map(np.concatenate, walks)
        return _grouped(rows, nodes, shares, (len(matrix), starts[-1]))


def leaves_of(
    model: Model[object], data: Dataset[object], weights: Floats | None, backend: Backend, workers: int | None
) -> Leaves:
    """Send each tree's sample down it again. A tree that does not know its sample must have had every row.

    Args:
        data: The data that the model was grown on, in any order. Other data is refused.
        weights: What each row of `data` counts for within a leaf, in place of its own weight.

    >>> import numpy as np, purecart as pc
    >>> data = pc.regression({"x": [1, 2, 9]}, [10, 20, 90], weights=[1, 3, 1])
    >>> leaves = leaves_of(pc.grow(data, pc.cart(max_depth=1)), data, None, "auto", 1)
    >>> [block.weights.dense().tolist() for block in leaves.neighbours(np.array([[0.0], [8.0]]))]
    [[[0.25, 0.75, 0.0], [0.0, 0.0, 1.0]]]
    """
    trees, workers = trees_of(model), worker_count(workers)
    options.instance("data", data, Dataset, "from classification or regression")
    # A copy, since the model may keep these leaves, and a cycle would put off freeing them.
    forest = evolve(model) if isinstance(model, Forest) else Forest([copy(model)])
    bags = samples_of(forest, data) if forest.origin else None
    rows = bags.rows if bags else np.flatnonzero(data.weights)[drawing_order(data.weighted())]
    matrix = np.ascontiguousarray(encode(forest.schema, data)[rows])
    targets, each = encode_targets(forest.schema, data)[rows], _weights_of_draws(bags, data)[rows]
    tilt = np.ones(len(rows)) if weights is None else weights[rows] / data.weights[rows]
    is_drawn, starts = np.zeros((len(trees), len(data)), bool), _starts_of(forest)

    def fill(position: int) -> tuple[Ints, Ints, Floats, Ints]:
        tree, sample = trees[position], each * bags.counts(position) if bags else each
        if bags and bags.origin.sampling.balanced == "weights":
            sample = balance(sample, targets.astype(np.intp))
        drawn = np.flatnonzero(sample)
        is_drawn[position, rows[drawn]] = True
        places, nodes, shares = arrivals_of(tree, matrix.take(drawn, axis=0), backend)
        places = drawn[places]
        masses = sample[places] * shares
        if not bags:
            _check_leaves(tree, nodes, masses, targets[places])
        masses *= tilt[places]
        held, sources = _lent(tree, _grouped(nodes, rows[places], masses, (tree.n_nodes, len(data))))
        return *held.shares()[:3], starts[position] + sources

    filled = zip(*for_each_tree(fill, forest, workers), strict=True)
    sizes, labels, shares, sources = map(np.concatenate, filled)
    return Leaves(forest, SparseMatrix(sizes, labels, shares, len(data)), sources, is_drawn, backend, workers)


def for_rows(find: Find, leaves: Leaves, data: Dataset[object], table: Table | None) -> Floats:
    """What is found for a table's rows. With none, for the training rows out of bag, or else NaN."""
    forest = leaves.forest
    if table is not None:
        return find(encode_for(forest, table), None)
    if len(forest.trees) == 1 and not forest.origin:
        raise ModelError("a single tree has no rows out of bag: pass a table, or grow a forest")
    bags_of(forest, data)  # it refuses a forest that has none
    rows = np.flatnonzero(~leaves.is_drawn[np.array(forest.weights) > 0].all(axis=0))
    own = find(encode(forest.schema, data)[rows], leaves.is_drawn[:, rows])
    found = np.full((len(data), *own.shape[1:]), np.nan)
    found[rows] = own
    return found


def _lent(tree: Tree[object], held: SparseMatrix) -> tuple[SparseMatrix, Ints]:
    """Give each branch that speaks for an empty leaf the members below it. Also each node's source."""
    if (rows := packed_form(tree).rows).all():
        return held, np.arange(tree.n_nodes)
    sources, bounds = sources_of(tree, rows), np.append(0, held.sizes.cumsum())
    speaks = np.bincount(sources[~are_branches(tree)], minlength=tree.n_nodes) > 0
    subtrees = held._replace(sizes=(bounds[ends_of(tree)] - bounds[:-1]) * speaks)
    return subtrees.take(np.arange(tree.n_nodes), bounds[:-1]), sources


def weights_before(matrix: SparseMatrix) -> Floats:
    """For each cell, the sum of the earlier ones in its row.

    Spans double until they cover the rows. One running sum would lose a row's digits to the rows before it.

    >>> weights_before(SparseMatrix.of_dense(np.array([[1e20, 1, 0], [1, 2, 4]]))).tolist()
    [0.0, 1e+20, 0.0, 1.0, 3.0]
    """
    places = np.arange(len(matrix.weights)) - np.repeat(matrix.starts, matrix.sizes)
    sums = np.where(places > 0, np.roll(matrix.weights, 1), 0.0)
    for span in 2 ** np.arange(int(places.max(initial=0)).bit_length()):
        sums[span:] += sums[:-span] * (places[span:] > span)
    return sums


def _starts_of(forest: Forest[object]) -> Ints:
    """Where each tree's nodes start when all are end to end, and where the last ones end."""
    return np.cumsum([0, *(tree.n_nodes for tree in forest.trees)])


def _weights_of_draws(bags: Bags | None, data: Dataset[object]) -> Floats:
    """What one draw of each row weighs, up to a factor that they all share."""
    if bags is None:
        return data.weights
    if bags.origin.sampling.is_by_weight:
        return np.ones(len(data))
    weights = np.zeros(len(data))
    weights[data.weights > 0] = capped(data.weighted(), bags.origin.caps)
    return weights


def _check_leaves(tree: Tree[object], nodes: Ints, masses: Floats, targets: Floats) -> None:
    """Refuse rows that do not give each leaf the weight that it records and, for regression, the centre."""
    packed, totals, recorded = packed_form(tree), np.bincount(nodes, masses, tree.n_nodes), weights_of(tree)
    is_empty = (packed.rows == 0) & (totals <= 2 * recorded)  # it records a trace, which draws traces of rows
    fits = (are_branches(tree) | is_empty | np.isclose(totals, recorded, rtol=1e-6, atol=0)).all()
    nodes, masses, targets = (array[~is_empty[nodes]] for array in (nodes, masses, targets))
    columns = zip(np.atleast_2d(targets.T), np.atleast_2d(packed.value.T), strict=True)
    for own, values in columns if fits and not tree.classes else ():
        gaps, shares = own / 2 - values[nodes] / 2, masses / totals[nodes]
        if tree.schema.loss == "absolute_error":  # neither side of a median has over half of the weight
            fits &= all(
                np.bincount(nodes, shares * side).max() <= 0.5 + 1e-6 for side in (gaps < 0, gaps > 0)
            )
        else:
            leeway = 1e-6 * abs(gaps) + 1e-10 * abs(own) + np.finfo(float).tiny
            fits &= (abs(np.bincount(nodes, shares * gaps)) <= np.bincount(nodes, shares * leeway)).all()
    if not fits:
        raise DataError(
            "this is not the data that the model's leaves were made from: pass the same rows, target and "
            "weights. If its trees had samples that it does not record, as after an import or one_target, "
            "refit it first"
        )


def _grouped(rows: Ints, labels: Ints, weights: Floats, shape: tuple[int, int]) -> SparseMatrix:
    """A matrix of the cells that have weight. Each row keeps its own in the order given."""
    kept = np.flatnonzero(weights)
    rows = rows[kept]
    order = kept[rows.astype(np.min_scalar_type(shape[0])).argsort(kind="stable")]  # short keys sort faster
    return SparseMatrix(np.bincount(rows, minlength=shape[0]), labels[order], weights[order], shape[1])


def _pooled(reached: SparseMatrix, met: SparseMatrix) -> SparseMatrix:
    """Rows by training rows, from the leaves that each row reached and the members of each in turn."""
    rows, weights = np.repeat(reached.nodes, met.sizes), np.repeat(reached.weights, met.sizes) * met.weights
    return SparseMatrix.of_cells(rows, met.labels, weights, (len(reached.sizes), met.classes)).shares()
