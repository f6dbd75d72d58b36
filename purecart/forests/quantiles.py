"""Quantile regression forests (Meinshausen, 2006): the quantiles of the neighbours' targets."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from attrs import evolve

from purecart._support import options
from purecart._support.arrays import Floats, Ints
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

    def find(leaves: Leaves, matrix: Floats) -> Floats:
        return for_each_target(
            partial(_quantiles, leaves, matrix, wanted), encode_targets(model.schema, data)
        )

    return for_rows(find, leaves_of(model, data, None, backend, workers), data, table)


def for_each_target(find: Callable[[Floats], Floats], targets: Floats) -> Floats:
    """What is found for each row, with a second axis for the targets if there are several."""
    return find(targets) if targets.ndim == 1 else np.stack([find(own) for own in targets.T], axis=1)


def _quantiles(leaves: Leaves, matrix: Floats, wanted: Floats, targets: Floats) -> Floats:
    levels, ranks = np.unique(targets, return_inverse=True)
    ranked = evolve(leaves, members=leaves.members._replace(labels=ranks[leaves.members.labels]))
    sizes = leaves.members.sizes.astype(float)
    # Listing costs a step for each member of a row's leaf, and bisecting one for each halving and quantile.
    are_large = sizes @ sizes / sizes.sum() > 2 * len(wanted) * len(levels).bit_length()
    return levels[(_by_bisection if are_large else _by_listing)(ranked, matrix, wanted)]


def check_regression(model: Model[object], what: str) -> None:
    if trees_of(model)[0].classes:
        raise ModelError(f"{what} are for regression: for classes, use predict_proba")
    if model.schema.task == "survival":
        raise ModelError(f"{what} are for regression: for censored times, use predict_survival")


def _shares(quantiles: Iterable[float]) -> Floats:
    if isinstance(quantiles, str) or not np.iterable(quantiles):
        raise OptionError(f"quantiles must be a list of numbers, such as [0.1, 0.9], not {quantiles!r:.60}")
    return np.array([options.real("a quantile", share, 0, 1) for share in quantiles], float)


def _by_listing(ranked: Leaves, matrix: Floats, wanted: Floats) -> Ints:
    """The rank at which each row's neighbours reach each share of their weight."""
    found = np.empty((len(matrix), len(wanted)), np.intp)
    for rows, near in ranked.neighbours(matrix):
        keys = near.nodes + weights_before(near)
        found[rows] = near.labels[keys.searchsorted(np.arange(len(near.sizes))[:, None] + wanted) - 1]
    return found


def _by_bisection(ranked: Leaves, matrix: Floats, wanted: Floats) -> Ints:
    """The same without listing the neighbours, by adding up the share of each leaf that is below a rank."""
    held, width = ranked.members, ranked.members.classes
    held = SparseMatrix.of_cells(held.nodes, held.labels, held.weights, (len(held.sizes), width))
    keys, before, ends = held.nodes * width + held.labels, weights_before(held), held.sizes.cumsum()
    found = np.zeros((len(matrix), len(wanted)), np.intp)
    for rows, reached in ranked.reached(matrix):
        order = reached.labels.argsort(kind="stable")  # leaf by leaf, the searches stay in the cache
        askers, nodes, votes = reached.nodes[order], reached.labels[order], reached.weights[order]
        for rank, share in zip(found[rows].T, wanted, strict=True):
            for bit in reversed(range(width.bit_length())):
                trial = np.minimum(rank + 2**bit, width)
                places = keys.searchsorted(nodes * width + trial[askers])
                below = np.where(places < ends[nodes], before.take(places, mode="clip"), 1.0)
                np.copyto(rank, trial, where=np.bincount(askers, votes * below) < share)
    return found
