"""The weights of classes in nodes. Where classes are many, only the weights that are not 0 are kept.

The number of classes alone settles the form, so equal values are always held alike.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import frozen

from purecart._support.arrays import Array, Floats, Ints
from purecart.errors import ModelError

FEW_CLASSES = 32  # up to here, the zeros cost less than leaving them out would
CELLS = 2**21  # in a dense block of a matrix that is too large to hold whole
LABEL, WEIGHT = np.dtype("<u4"), np.dtype("<f8")


@frozen
class SparseRow:
    """One node's classes that have weight, in rising order. They are bytes, so as to compare and hash."""

    classes: int
    labels: bytes
    weights: bytes

    def as_matrix(self) -> "SparseMatrix":
        labels, weights = np.frombuffer(self.labels, LABEL), np.frombuffer(self.weights, WEIGHT)
        return SparseMatrix(np.array([len(labels)]), labels, weights, self.classes)


Counts: TypeAlias = tuple[float, ...] | SparseRow


def compact(counts: Iterable[float] | SparseRow) -> Counts:
    """A weight for each class, in the form that suits their number."""
    if isinstance(counts, SparseRow):
        return counts
    listed = counts if isinstance(counts, np.ndarray) else tuple(counts)
    if len(listed) <= FEW_CLASSES:
        return tuple(listed.tolist()) if isinstance(listed, np.ndarray) else listed
    try:
        weights = np.asarray(listed, WEIGHT).reshape(len(listed))
    except (OverflowError, TypeError, ValueError) as error:
        raise ModelError(f"counts must be a number for each class: {error}") from None
    labels = np.flatnonzero(weights != 0)
    return SparseRow(len(weights), labels.astype(LABEL).tobytes(), weights[labels].tobytes())


def weights_in(counts: Counts) -> Sequence[float]:
    """The weights, with or without the zeros."""
    return np.frombuffer(counts.weights, WEIGHT).tolist() if isinstance(counts, SparseRow) else counts


def present(counts: Counts) -> list[tuple[int, float]]:
    """The position and the weight of each class that has any.

    >>> present(compact([0, 2.5] + [0] * 1000 + [1]))
    [(1, 2.5), (1002, 1.0)]
    """
    if isinstance(counts, SparseRow):
        return list(zip(np.frombuffer(counts.labels, LABEL).tolist(), weights_in(counts), strict=True))
    return [pair for pair in enumerate(counts) if pair[1]]


class SparseMatrix(NamedTuple):
    """Nodes by classes, without the zeros: each node has `sizes` of the `labels` and `weights`, in turn."""

    sizes: Array[Any]
    labels: Array[Any]
    weights: Array[Any]
    classes: int

    @staticmethod
    def of_dense(matrix: Array[Any]) -> "SparseMatrix":
        nodes, labels = matrix.nonzero()
        sizes = np.bincount(nodes, minlength=len(matrix))
        return SparseMatrix(sizes, labels, matrix[nodes, labels], matrix.shape[1])

    @staticmethod
    def of_rows(rows: Sequence[Any]) -> "SparseMatrix":
        """From a SparseRow for each node."""
        if len({row.classes for row in rows}) > 1:
            raise ValueError("the nodes' counts differ in length")
        return SparseMatrix(
            np.array([len(row.labels) // LABEL.itemsize for row in rows]),
            np.frombuffer(b"".join([row.labels for row in rows]), LABEL),
            np.frombuffer(b"".join([row.weights for row in rows]), WEIGHT),
            rows[0].classes,
        )

    @staticmethod
    def of_cells(nodes: Ints, labels: Ints, weights: Floats, shape: tuple[int, int]) -> "SparseMatrix":
        """From weights in any order. Those that share a cell are added up, from first to last."""
        keys = nodes * shape[1] + labels
        if shape[0] * shape[1] <= 4 * len(keys):  # a pass over every cell then costs less than a sort
            cells = np.flatnonzero(np.bincount(keys) > 0)
            (nodes, columns), sums = (
                np.divmod(cells, shape[1]),
                np.bincount(keys, weights)[cells].astype(float),
            )
            return SparseMatrix(np.bincount(nodes, minlength=shape[0]), columns, sums, shape[1])
        order = keys.argsort(kind="stable")
        is_first = np.diff(keys[order], prepend=-1) > 0
        firsts, sums = order[is_first], np.bincount(is_first.cumsum() - 1, weights[order]).astype(float)
        return SparseMatrix(np.bincount(nodes[firsts], minlength=shape[0]), labels[firsts], sums, shape[1])

    @property
    def starts(self) -> Ints:
        starts: Ints = self.sizes.cumsum(dtype=np.intp) - self.sizes
        return starts

    @property
    def nodes(self) -> Ints:
        """The node of each weight."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def rows(self) -> Iterator[SparseRow]:
        labels, weights = self.labels.astype(LABEL), self.weights.astype(WEIGHT)
        for start, stop in pairwise([*self.starts.tolist(), len(labels)]):
            yield SparseRow(self.classes, labels[start:stop].tobytes(), weights[start:stop].tobytes())

    def take(self, nodes: Ints, starts: Ints | None = None) -> "SparseMatrix":
        """Some nodes. A caller that takes many times passes `starts`, which cost a pass over all of them."""
        sizes, starts = self.sizes[nodes].astype(np.intp), self.starts if starts is None else starts
        places = np.repeat(starts[nodes] - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        return SparseMatrix(sizes, self.labels[places], self.weights[places], self.classes)

    def dense(self) -> Floats:
        matrix = np.zeros((len(self.sizes), self.classes))
        matrix[self.nodes, self.labels] = self.weights
        return matrix

    def at(self, nodes: Ints, labels: Ints) -> Floats:
        """The weight of one class in each of some nodes, which is 0 for a class past the last."""
        low = self.starts[nodes]
        high = low + self.sizes[nodes].astype(np.intp) - 1
        while (is_open := low < high).any():
            middle = (low + high) // 2
            is_later = is_open & (self.labels[middle] < labels)
            low, high = np.where(is_later, middle + 1, low), np.where(is_later, high, middle)
        return np.where(self.labels[low] == labels, self.weights[low], 0.0)

    def plus(self, nodes: Ints, more: "SparseMatrix") -> "SparseMatrix":
        """With the rows of another matrix added to those of some nodes."""
        pairs = (self.nodes, nodes[more.nodes]), (self.labels, more.labels), (self.weights, more.weights)
        cells: list[Any] = [np.concatenate(pair) for pair in pairs]
        return SparseMatrix.of_cells(cells[0], cells[1], cells[2], (len(self.sizes), self.classes))

    def divided(self, divisors: Floats) -> "SparseMatrix":
        """Each node's weights over its divisor."""
        return self._replace(weights=self.weights / np.repeat(divisors, self.sizes))

    def scaled(self, factors: Sequence[float] | Floats) -> "SparseMatrix":
        """Each class's weights times its factor, if there are any factors."""
        return self._replace(weights=self.weights * (np.take(factors, self.labels) if len(factors) else 1.0))

    def totals(self) -> Floats:
        """Each node's weights, added from left to right."""
        return np.asarray(np.bincount(self.nodes, self.weights, len(self.sizes)), float)

    def shares(self) -> "SparseMatrix":
        return self.divided(self.totals())

    def map_dense(self, function: Callable[[Floats], Array[Any]]) -> Array[Any]:
        """A number for each node, from a function of a dense matrix, which gets a few nodes at a time."""
        blocks = row_blocks(len(self.sizes), self.classes)
        starts = np.append(self.starts, len(self.labels))

        def dense(nodes: slice) -> Floats:
            own = slice(starts[nodes.start], starts[nodes.stop])
            return SparseMatrix(self.sizes[nodes], self.labels[own], self.weights[own], self.classes).dense()

        return np.concatenate([function(dense(nodes)) for nodes in blocks])

    def map_symmetric(self, function: Callable[[Floats], Floats]) -> Floats:
        """`map_dense` for a function that ignores zeros and which class is which, so the zeros cost no time.

        Nodes of about one size go together, each with its weights moved to the left.
        """
        found, magnitudes = np.empty(len(self.sizes)), np.frexp(self.sizes.astype(float))[1]
        for magnitude in np.unique(magnitudes):
            alike = self.take(nodes := np.flatnonzero(magnitudes == magnitude))
            columns = np.arange(len(alike.labels)) - np.repeat(alike.starts, alike.sizes)
            found[nodes] = function(alike._replace(labels=columns, classes=alike.sizes.max()).dense())
        return found


def is_same(first: Floats | SparseMatrix, second: Floats | SparseMatrix) -> bool:
    """Whether two matrices are held alike and are equal, counting NaN as equal to itself."""
    own, other = ((*each,) if isinstance(each, SparseMatrix) else (each,) for each in (first, second))
    return len(own) == len(other) and all(map(partial(np.array_equal, equal_nan=True), own, other))


def row_blocks(rows: int, width: int) -> list[slice]:
    """Runs of rows, each small enough to hold as a dense matrix: all of them, for few classes."""
    step = CELLS // width + 1 if width > FEW_CLASSES else rows or 1
    return [slice(start, min(start + step, rows)) for start in range(0, rows or 1, step)]
