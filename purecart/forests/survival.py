"""Survival curves, from the training rows that share a new row's leaves."""

import numpy as np

from purecart._support import options
from purecart._support.arrays import Floats
from purecart._support.loading import Backend
from purecart.data.dataset import Dataset
from purecart.data.follow_up import FollowUp
from purecart.data.read.tables import Table, as_column
from purecart.data.read.tasks import read_times
from purecart.errors import DataError, ModelError
from purecart.forests.neighbours import Leaves, for_rows, leaves_of, weights_before
from purecart.tree.counts import SparseMatrix
from purecart.tree.forest import Model, trees_of


def predict_survival(
    model: Model[object],
    data: Dataset[object],
    table: Table | None,
    times: object,
    *,
    backend: Backend = "auto",
    workers: int | None = None,
) -> Floats:
    """Each row's chance of having no event up to and including each time, as an array of rows by times.

    It is the Kaplan–Meier estimate from the training rows in the row's leaves, weighted by their shares of
    those leaves (Hothorn and others, 2004). After the last of those rows' times, a curve stays level.

    Args:
        model: A tree or a forest.
        data: From `survival`: the data that it was grown on. Other data is refused.
        table: The rows to predict, as for `predict`. With None, those of `data`, out of bag.
        times: A list of times, in any order: numbers, or durations if the data was in days or durations.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The number of threads. By default, one for each core.

    >>> import purecart as pc
    >>> data = pc.survival({"age": [80, 80, 40, 40]}, [1, 2, 8, 9], [1, 1, 1, 0])
    >>> predict_survival(pc.grow(data), data, {"age": [75, 35]}, [1, 5, 8]).tolist()
    [[0.5, 0.0, 0.0], [1.0, 1.0, 0.5]]
    """
    seen = follow_up_for(model, data)
    asked = read_times("a time", as_column("times", times))

    def find(leaves: Leaves, matrix: Floats) -> Floats:
        curves = np.empty((len(matrix), len(asked)))
        for block in leaves.neighbours(matrix):
            curves[block.rows] = kaplan_meier(seen, block.weights, asked)
        return curves

    return for_rows(find, leaves_of(model, data, seen.weights, backend, workers), data, table)


def follow_up_for(model: Model[object], data: Dataset[object]) -> FollowUp:
    """A Dataset's times and events, if both it and the model are for survival."""
    trees_of(model)  # refuses anything else
    options.instance("data", data, Dataset, "from survival")
    if model.schema.task != "survival":
        raise ModelError(f"the model is for {model.schema.task}: grow one on a Dataset from survival()")
    if data.follow_up is None:
        raise DataError("the model is for survival, so make the data with survival()")
    return data.follow_up


def kaplan_meier(seen: FollowUp, groups: SparseMatrix, times: Floats) -> Floats:
    """Groups by times: the product-limit estimate for each group, which is some of the rows, with weights.

    Each event keeps the share of the weight at risk that comes after it. Events at one time may go one by
    one, as their factors multiply to the usual one, but they go before the rows that are censored then.
    """
    owners = groups.nodes
    order = np.lexsort((seen.events[groups.labels], -seen.times[groups.labels], owners))  # the last first
    rows, weights = groups.labels[order], groups.weights[order]
    is_event = seen.events[rows]
    after = weights_before(groups._replace(weights=weights))[is_event]
    with np.errstate(divide="ignore", over="ignore"):
        logs = -np.log1p(weights[is_event] / after)
    rising, back = np.unique(times, return_inverse=True)
    shape = len(groups.sizes), len(rising) + 1
    cells = owners[is_event] * shape[1] + rising.searchsorted(seen.times[rows[is_event]])
    curves: Floats = np.exp(np.bincount(cells, logs, shape[0] * shape[1]).reshape(shape).cumsum(axis=1))
    return curves[:, back]
