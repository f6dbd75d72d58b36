"""Quantile regression forests (Meinshausen, 2006): the quantiles of the neighbours' targets."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from purecart._support import options
from purecart._support.arrays import Bools, Floats, Ints
from purecart._support.caching import remembered
from purecart._support.loading import Backend
from purecart.data.dataset import Dataset
from purecart.data.encode import encode_targets
from purecart.data.read.tables import Table
from purecart.errors import ModelError, OptionError
from purecart.forests.neighbours import Leaves, for_rows, leaves_of, weights_before
from purecart.tree.counts import SparseMatrix
from purecart.tree.forest import Model, trees_of

SLACK = 1e-9  # a running share this close to a quantile has reached it, so that rounding decides nothing


def predict_quantiles(
    model: Model[object],
    data: Dataset[object],
    table: Table | None,
    quantiles: Iterable[float],
    *,
    backend: Backend = "auto",
    workers: int | None = None,
) -> Floats:
    """Quantiles of the target for each row of a table, as rows by quantiles (Meinshausen, 2006).

    A row's *neighbours* are the training rows in the leaves that it reaches, weighted as they are in its
    predicted mean. Quantile q is the least of their targets that has a share q of the weight at or below it.
    For a range that holds a stated share of new targets, use `predict_interval`. Several targets give rows
    by targets by quantiles.

    Args:
        model: A Tree or a Forest, for regression.
        data: The data that it was grown on, with its rows and columns in any order. Other data is refused.
        table: Anything that `predict` takes. With None, the rows of `data`, out of bag.
        quantiles: Numbers from 0 to 1, in any order.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The number of threads. By default, one for each core.

    >>> import purecart as pc
    >>> data = pc.regression({"x": [1, 1, 1, 9, 9, 9]}, [1, 2, 3, 10, 20, 60])
    >>> predict_quantiles(pc.grow(data), data, {"x": [0, 10]}, [0.1, 0.5, 0.9]).tolist()
    [[1.0, 2.0, 3.0], [10.0, 20.0, 60.0]]
    """
    check_regression(model, "quantiles")
    wanted = np.maximum(_shares(quantiles) - SLACK, SLACK)
    leaves, each = _ranked_targets(model, data, backend, workers)

    def find(matrix: Floats, abstains: Bools | None) -> Floats:
        return by_target([ranked.quantiles(matrix, abstains, wanted) for ranked in each], model)

    return for_rows(find, leaves, data, table)


def by_target(found: list[Floats], model: Model[object]) -> Floats:
    """What is found for each row, with a second axis for the targets if there are several."""
    return np.stack(found, axis=1) if model.schema.targets else found[0]


def each_target(model: Model[object], data: Dataset[object]) -> Floats:
    return np.atleast_2d(encode_targets(model.schema, data).T)


def check_regression(model: Model[object], what: str) -> None:
    if trees_of(model)[0].classes:
        raise ModelError(f"{what} are for regression: for classes, use predict_proba")
    if model.schema.task == "survival":
        raise ModelError(f"{what} are for regression: for censored times, use predict_survival")


def _shares(quantiles: Iterable[float]) -> Floats:
    if isinstance(quantiles, str) or not np.iterable(quantiles):
        raise OptionError(f"quantiles must be a list of numbers, such as [0.1, 0.9], not {quantiles!r:.60}")
    return np.array([options.real("a quantile", share, 0, 1) for share in quantiles], float)


@frozen(eq=False)
class Ranked:
    """Leaves whose members are the ranks of one target, and its distinct values."""

    leaves: Leaves
    levels: Floats

    def quantiles(self, matrix: Floats, abstains: Bools | None, wanted: Floats) -> Floats:
        # Listing costs a step for each member of a leaf, and bisecting one for each halving and quantile.
        are_large = self._leaf_size > 2 * len(wanted) * len(self.levels).bit_length()
        return self.levels[(self._by_bisection if are_large else self._by_listing)(matrix, abstains, wanted)]

    @cached_property
    def _leaf_size(self) -> float:
        sizes = self.leaves.members.sizes.astype(float)
        return float(sizes @ sizes / sizes.sum())

    def _by_listing(self, matrix: Floats, abstains: Bools | None, wanted: Floats) -> Ints:
        """The rank at which each row's neighbours reach each share of their weight."""
        found = np.empty((len(matrix), len(wanted)), np.intp)
        for rows, near in self.leaves.neighbours(matrix, abstains):
            keys = near.nodes + weights_before(near)
            found[rows] = near.labels[keys.searchsorted(np.arange(len(near.sizes))[:, None] + wanted) - 1]
        return found

    @cached_property
    def _in_order(self) -> tuple[Ints, Floats, Ints]:
        """Each member's key, by leaf and rank; its leaf's weight before it; and where each leaf ends."""
        held, width = self.leaves.members, self.leaves.members.classes
        held = SparseMatrix.of_cells(held.nodes, held.labels, held.weights, (len(held.sizes), width))
        return held.nodes * width + held.labels, weights_before(held), held.sizes.cumsum()

    def _by_bisection(self, matrix: Floats, abstains: Bools | None, wanted: Floats) -> Ints:
        """The same without listing the neighbours, by adding up the share of each leaf below a rank."""
        (keys, before, ends), width = self._in_order, self.leaves.members.classes
        found = np.zeros((len(matrix), len(wanted)), np.intp)
        for rows, reached in self.leaves.reached(matrix, abstains):
            order = reached.labels.argsort(kind="stable")  # leaf by leaf, the searches stay in the cache
            askers, nodes, votes = reached.nodes[order], reached.labels[order], reached.weights[order]
            for rank, share in zip(found[rows].T, wanted, strict=True):
                for bit in reversed(range(width.bit_length())):
                    trial = np.minimum(rank + 2**bit, width)
                    places = keys.searchsorted(nodes * width + trial[askers])
                    below = np.where(places < ends[nodes], before.take(places, mode="clip"), 1.0)
                    np.copyto(rank, trial, where=np.bincount(askers, votes * below) < share)
        return found


@remembered
def _ranked_targets(
    model: Model[object], data: Dataset[object], backend: Backend, workers: int | None
) -> tuple[Leaves, list[Ranked]]:
    leaves = leaves_of(model, data, None, backend, workers)

    def ranked(targets: Floats) -> Ranked:
        levels, ranks = np.unique(targets, return_inverse=True)
        return Ranked(
            evolve(leaves, members=leaves.members._replace(labels=ranks[leaves.members.labels])), levels
        )

    return leaves, [*map(ranked, each_target(model, data))]
