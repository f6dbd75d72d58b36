"""Survival curves, from the training rows that share a new row's leaves."""

import numpy as np
from attrs import evolve

from purecart._support import options
from purecart._support.arrays import Bools, Floats, Ints
from purecart._support.caching import remembered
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
    follow_up_for(model, data)
    asked = read_times("a time", as_column("times", times))
    event_times, leaves = _leaves_by_turn(model, data, backend, workers)

    def find(matrix: Floats, abstains: Bools | None) -> Floats:
        curves = np.empty((len(matrix), len(asked)))
        for run, reached in leaves.reached(matrix, abstains):
            _, firsts, alike = np.unique(_kinds(reached), return_index=True, return_inverse=True)
            found = [kaplan_meier(event_times, near, asked) for _, near in leaves.met(reached.take(firsts))]
            curves[run] = np.concatenate(found)[alike]
        return curves

    return for_rows(find, leaves, data, table)


@remembered
def _leaves_by_turn(
    model: Model[object], data: Dataset[object], backend: Backend, workers: int | None
) -> tuple[Floats, Leaves]:
    seen = follow_up_for(model, data)
    leaves = leaves_of(model, data, seen.weights, backend, workers)
    event_times, members = last_first(seen, leaves.members)
    return event_times, evolve(leaves, members=members)


def follow_up_for(model: Model[object], data: Dataset[object]) -> FollowUp:
    """A Dataset's times and events, if both it and the model are for survival."""
    trees_of(model)  # refuses anything else
    options.instance("data", data, Dataset, "from survival")
    if model.schema.task != "survival":
        raise ModelError(f"the model is for {model.schema.task}: grow one on a Dataset from survival()")
    if data.follow_up is None:
        raise DataError("the model is for survival, so make the data with survival()")
    return data.follow_up


def _kinds(reached: SparseMatrix) -> Ints:
    """A number for each row, which it shares with those that reach the same leaf and no other."""
    kinds, is_whole = reached.classes + np.arange(len(reached.sizes)), reached.sizes == 1
    kinds[is_whole] = reached.labels[reached.starts[is_whole]]
    return kinds


def last_first(seen: FollowUp, groups: SparseMatrix) -> tuple[Floats, SparseMatrix]:
    """The events' times, latest first, and groups of rows with their weights added up by turn, likewise.

    Turn 2k + 1 is then the event at the k-th of those times, and 2k the censoring just after it.
    """
    times, turns = seen.turns()
    width = 2 * len(times) + 1
    labels = width - turns[groups.labels]
    return times[::-1], SparseMatrix.of_cells(
        groups.nodes, labels, groups.weights, (len(groups.sizes), width)
    )


def kaplan_meier(event_times: Floats, groups: SparseMatrix, times: Floats) -> Floats:
    """Groups by times: the product-limit estimate for each group, given what `last_first` gives.

    The events at a time keep the share of the weight at risk that comes after them.
    """
    events = np.flatnonzero(groups.labels & 1)
    with np.errstate(divide="ignore", over="ignore"):
        logs = -np.log1p(groups.weights[events] / weights_before(groups)[events])
    rising, back = np.unique(times, return_inverse=True)
    shape = len(groups.sizes), len(rising) + 1
    cells = groups.nodes[events] * shape[1] + rising.searchsorted(event_times)[groups.labels[events] >> 1]
    curves: Floats = np.exp(np.bincount(cells, logs, shape[0] * shape[1]).reshape(shape).cumsum(axis=1))
    return curves[:, back]
