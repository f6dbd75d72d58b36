"""Predicting with a tree or a forest."""

from collections.abc import Callable
from functools import partial
from typing import Any, overload

import numpy as np

from purecart._support import options
from purecart._support.arrays import Floats, Ints, Labels
from purecart._support.lazy import DaskCollection, DaskTable, is_partitioned
from purecart._support.loading import Backend, falls_back
from purecart.backends.choice import compiles_prediction, loads_on_opening
from purecart.data.read.tables import Table
from purecart.data.schema import Schema
from purecart.errors import ModelError
from purecart.learn.predict import predict as outputs_by_definition
from purecart.learn.predict import reach
from purecart.tree.counts import FEW_CLASSES, row_blocks
from purecart.tree.encoding import checked, encode_for
from purecart.tree.forest import Forest, Model, ballots, elect, summable, trees_of
from purecart.tree.model import Tree
from purecart.tree.nodes import Node, flatten, preorder, unflatten
from purecart.tree.outline import shares_rows, verdicts_of
from purecart.tree.summaries import values_in
from purecart.trees.partitions import Said, by_partition

FLOATS = np.dtype(np.float64), np.dtype(np.float32)


@overload
def predict(  # type: ignore[overload-overlap]
    model: Model[object], table: DaskTable, *, backend: Backend = "auto", workers: int | None = None
) -> DaskCollection: ...
@overload
def predict(
    model: Model[object], table: Table, *, backend: Backend = "auto", workers: int | None = None
) -> Labels: ...
def predict(
    model: Model[object], table: Table, *, backend: Backend = "auto", workers: int | None = None
) -> Any:
    """The label or value for each row of a table or Dataset. Columns are matched by name.

    A model of several targets gives an array of rows by targets, in the order of `model.schema.targets`.

    Args:
        model: A Tree or a Forest.
        table: Anything that `classification` takes, or a Dataset. Extra columns are ignored. A Dask
            DataFrame gives a lazy Dask Series with the same index, or for several targets a DataFrame.
        backend: "definition" or "compiled" forces one. They give the same bits.
        workers: The most threads to use for a large table. By default, one for each core.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"x": [1, 2, 8, 9]}, ["low", "low", "high", "high"]))
    >>> predict(tree, {"x": [0, 10]}).tolist()
    ['low', 'high']
    """
    if is_partitioned(table):
        return _lazily(_by_target, model, table, backend, workers, "prediction")
    return predictions(model, _encode(model, table, workers), backend, workers)


@overload
def predict_proba(  # type: ignore[overload-overlap]
    model: Model[object], table: DaskTable, *, backend: Backend = "auto", workers: int | None = None
) -> DaskCollection: ...
@overload
def predict_proba(
    model: Model[object], table: Table, *, backend: Backend = "auto", workers: int | None = None
) -> Floats: ...
def predict_proba(
    model: Model[object], table: Table, *, backend: Backend = "auto", workers: int | None = None
) -> Any:
    """The probability of each of `model.classes`, for each row: in a tree, its share of the leaf's weight.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"x": [1, 1, 9]}, ["no", "yes", "yes"]))
    >>> predict_proba(tree, {"x": [0, 10]}).tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """
    if isinstance(model, Tree | Forest) and not model.classes:
        raise ModelError("a regression model has no probabilities: use predict")
    if is_partitioned(table):
        return _lazily(_by_class, model, table, backend, workers)
    return outputs(model, _encode(model, table, workers), backend, workers)


@overload
def leaf_of(  # type: ignore[overload-overlap]
    model: Model[object], table: DaskTable, *, backend: Backend = "auto", workers: int | None = None
) -> DaskCollection: ...
@overload
def leaf_of(
    model: Model[object], table: Table, *, backend: Backend = "auto", workers: int | None = None
) -> Ints: ...
def leaf_of(
    model: Model[object], table: Table, *, backend: Backend = "auto", workers: int | None = None
) -> Any:
    """The leaf that each row reaches, as a position in `flatten(tree.root)`. A forest has a column a tree.

    A row that is shared among several leaves, as in C4.5, gets the one with the largest share.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"x": [1, 2, 8, 9]}, ["low", "low", "high", "high"]))
    >>> leaf_of(tree, {"x": [0, 10]}).tolist()
    [1, 2]
    """
    if is_partitioned(table):
        return _lazily(_by_tree, model, table, backend, workers, "leaf")
    return _leaves_in(model, _encode(model, table, workers), backend, workers)


def _lazily(
    say: Callable[..., Said],
    model: Model[object],
    table: Table,
    backend: Backend,
    workers: int | None,
    name: str | None = None,
) -> Any:
    """Dask keeps the cores busy, so a partition gets one thread unless more are asked for."""
    workers = options.whole("workers", 1 if workers is None else workers, 1)
    return by_partition(partial(say, backend=backend, workers=workers), model, table, name)


def _by_target(model: Model[object], matrix: Floats, backend: Backend, workers: int) -> Said:
    found = predictions(model, matrix, backend, workers)
    return dict(zip(model.schema.targets, found.T, strict=True)) if model.schema.targets else found


def _by_class(model: Model[object], matrix: Floats, backend: Backend, workers: int) -> Said:
    return dict(zip(model.classes, outputs(model, matrix, backend, workers).T, strict=True))


def _by_tree(model: Model[object], matrix: Floats, backend: Backend, workers: int) -> Said:
    found = _leaves_in(model, matrix, backend, workers).astype(np.intp, copy=False)
    return found if isinstance(model, Tree) else dict(enumerate(found.T))


def _leaves_in(model: Model[object], matrix: Floats, backend: Backend, workers: int | None) -> Ints:
    if isinstance(model, Tree):
        return leaves(model, matrix, backend, workers)
    return np.array([leaves(tree, matrix, backend, workers) for tree in model.trees]).T


def make_ready(forest: Forest[object]) -> None:
    """Load the engine for a forest that has just been opened, so that no request has to wait for that."""
    if loads_on_opening():
        predictions(forest, np.zeros((1, len(forest.features))))


def _encode(model: Model[object], table: Table, workers: int | None) -> Floats:
    schema = trees_of(model)[0].schema
    if workers is not None:
        options.whole("workers", workers, 1)
    width = len(schema.columns) if schema.is_plain_matrix else None
    if type(table) is np.ndarray and table.shape[1:] == (width,) and table.dtype in FLOATS:
        return checked(model, table)  # the engine widens each float32 as it reads it
    return encode_for(model, table)


@falls_back
def predictions(
    model: Model[object], matrix: Floats, backend: Backend = "auto", workers: int | None = 1
) -> Labels:
    """The label or value for each row of an encoded table."""
    if compiles_prediction(backend, model, len(matrix)):
        import purecart._engine.prediction.driver as engine

        if (found := engine.predictions(model, matrix, workers)) is not None:
            return found
    else:
        backend = "definition"  # asking again would count this work twice
    if not model.classes:
        return values_in(outputs(model, matrix, backend, workers), model.schema)
    labels = model.schema.labels()
    if isinstance(model, Tree) and len(labels) > FEW_CLASSES and not shares_rows(model):
        return labels[verdicts_of(model).astype(np.intp)[leaves(model, matrix, backend, workers)]]
    # A probability for each row and class may be far larger than the table. numpy is slow along short rows.
    blocks = (outputs(model, matrix[rows], backend, workers) for rows in row_blocks(len(matrix), len(labels)))
    return labels.take(np.concatenate([elect(np.asfortranarray(block), model) for block in blocks]))


@falls_back
def outputs(
    model: Model[object], matrix: Floats, backend: Backend = "auto", workers: int | None = 1
) -> Floats:
    """For each row of an encoded table, the probability of each class, or the value of each target."""
    if compiles_prediction(backend, model, len(matrix)):
        import purecart._engine.prediction.driver as engine

        if (found := engine.outputs(model, matrix, workers)) is not None:
            return found
    else:
        backend = "definition"
    if isinstance(model, Tree):
        return outputs_by_definition(model.root, model.schema, np.asarray(matrix, float))
    model, totals = summable(model), np.zeros((len(matrix), model.schema.n_outputs))
    for tree, weight in zip(model.trees, model.weights, strict=True):
        totals += weight * ballots(outputs(tree, matrix, backend, workers), model)
    return totals / model.total_weight


@falls_back
def leaves(tree: Tree[object], matrix: Floats, backend: Backend = "auto", workers: int | None = 1) -> Ints:
    """The preorder position of the leaf that takes each encoded row, or the largest share of it."""
    if compiles_prediction(backend, tree, len(matrix)):
        import purecart._engine.prediction.driver as engine

        return engine.leaves(tree, matrix, workers)
    return _leaves_by_definition(tree.root, tree.schema, np.asarray(matrix, float))


def arrivals_of(tree: Tree[object], matrix: Floats, backend: Backend = "auto") -> tuple[Ints, Ints, Floats]:
    """Each time that a row reaches a leaf: the row, the leaf's position, and the row's share there."""
    if not (shares_rows(tree) and len(matrix)):
        return np.arange(len(matrix)), leaves(tree, matrix, backend), np.ones(len(matrix))
    root = unflatten(flatten(tree.root))  # a hand-built tree may hold one node in several places
    numbers = {id(node): number for number, node in enumerate(preorder(root))}
    visits = reach(root, tree.schema, matrix)
    ends = [(rows, np.full(len(rows), numbers[id(leaf)]), shares) for leaf, rows, shares in visits]
    rows, nodes, shares = map(np.concatenate, zip(*ends, strict=True))
    return rows, nodes, shares


def _leaves_by_definition(root: Node, schema: Schema[object], matrix: Floats) -> Ints:
    """The preorder position of the leaf that takes each row, or the first to take the largest share of it."""
    root = unflatten(flatten(root))  # a hand-built tree may use one node in two places
    positions = {id(node): position for position, node in enumerate(preorder(root))}
    found, largest = np.zeros(len(matrix), np.intp), np.zeros(len(matrix))
    for leaf, rows, shares in reach(root, schema, matrix):
        wins = shares > largest[rows]
        found[rows[wins]], largest[rows[wins]] = positions[id(leaf)], shares[wins]
    return found
