"""Running totals of the ballots that trees cast on some of a table's rows."""

import numpy as np
from attrs import define

from purecart._support.arrays import Floats, Ints
from purecart._support.loading import Backend
from purecart.tree.counts import FEW_CLASSES, SparseMatrix, row_blocks
from purecart.tree.forest import Forest, ballots, elect
from purecart.tree.model import Tree
from purecart.tree.outline import shares_rows, sparse_outputs_of
from purecart.trees.prediction import leaves, outputs


@define
class DensePoll:
    """A total for each row and class, or for each row and target."""

    forest: Forest[object]
    totals: Floats

    def hear(self, tree: Tree[object], matrix: Floats, backend: Backend) -> tuple[Floats, Floats]:
        """A tree's outputs for some encoded rows, and its ballots."""
        said = outputs(tree, matrix, backend)
        return said, ballots(said, self.forest)

    def add(self, rows: Ints, cast: Floats, weight: float, voters: Floats) -> Floats:
        """Count some rows' ballots, and return their means over the weight of their `voters`."""
        self.totals[rows] = sums = self.totals.take(rows, axis=0) + weight * cast
        return sums / voters[:, None]

    def means(self, rows: Ints, voters: Floats) -> Floats:
        return self.totals[rows] / voters[:, None]


@define
class SparsePoll:
    """The same for many classes, without the zeros."""

    forest: Forest[object]
    totals: SparseMatrix

    def hear(self, tree: Tree[object], matrix: Floats, backend: Backend) -> tuple[SparseMatrix, SparseMatrix]:
        said = _sparse_outputs(tree, matrix, backend)
        if self.forest.vote == "average":
            return said, said
        ones = np.ones(len(matrix), np.intp)
        return said, SparseMatrix(ones, elect(said, tree), ones.astype(float), said.classes)

    def add(self, rows: Ints, cast: SparseMatrix, weight: float, voters: Floats) -> SparseMatrix:
        self.totals = self.totals.plus(rows, cast._replace(weights=weight * cast.weights))
        return self.means(rows, voters)

    def means(self, rows: Ints, voters: Floats) -> SparseMatrix:
        return self.totals.take(rows).divided(voters)


def poll_of(forest: Forest[object], rows: int) -> DensePoll | SparsePoll:
    """An empty poll on some rows."""
    width = forest.schema.n_outputs
    if len(forest.classes) <= FEW_CLASSES:
        return DensePoll(forest, np.zeros((rows, width)))
    return SparsePoll(forest, SparseMatrix(np.zeros(rows, np.intp), np.empty(0, np.intp), np.empty(0), width))


def _sparse_outputs(tree: Tree[object], matrix: Floats, backend: Backend) -> SparseMatrix:
    if not shares_rows(tree) and (of_nodes := sparse_outputs_of(tree)):
        return of_nodes.take(leaves(tree, matrix, backend))
    runs = row_blocks(len(matrix), len(tree.classes))
    blocks = (SparseMatrix.of_dense(outputs(tree, matrix[run], backend))[:3] for run in runs)
    sizes, labels, weights = map(np.concatenate, zip(*blocks, strict=True))
    return SparseMatrix(sizes, labels, weights, len(tree.classes))
