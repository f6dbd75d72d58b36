"""Shapley values: each feature's fair share of a prediction."""

from functools import partial
from typing import Any, overload

import numpy as np

from purecart._support import options
from purecart._support.arrays import Floats, read_only
from purecart._support.lazy import DaskCollection, DaskTable, is_partitioned
from purecart._support.loading import Backend, falls_back
from purecart._support.threads import progress, worker_count
from purecart.backends.choice import compiles_shapley
from purecart.data.read.tables import Table
from purecart.errors import ModelError, OptionError
from purecart.inspection.contribution import Contributions, columns_by, is_additive
from purecart.learn.shapley import add_shapley_values
from purecart.tree.counts import SparseMatrix
from purecart.tree.encoding import encode_for
from purecart.tree.forest import Forest, Model, ballots, elect, largest_value
from purecart.tree.model import Tree
from purecart.tree.outline import are_branches, outputs_of, sparse_outputs_of
from purecart.trees.partitions import by_partition


@overload
def shapley(  # type: ignore[overload-overlap]
    model: Model[object],
    table: DaskTable,
    *,
    positive: object = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> DaskCollection: ...
@overload
def shapley(
    model: Model[object],
    table: Table,
    *,
    positive: object = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> Contributions: ...
def shapley(
    model: Model[object],
    table: Table,
    *,
    positive: object = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> Any:
    """Split each row's prediction among the features, by exact path-dependent Shapley values.

    When only some features are known, a row follows the questions about those, and at any other takes the
    mean of the children, weighted as in training. A feature's value is the change that comes of knowing
    it, averaged over every order of the features (Lundberg, Erion and Lee, 2018).

    A gap is known like any other value, and the feature that was asked about gets the credit for a
    surrogate's answer. The features of a sum become known as one more player, and share its value equally.
    A forest's values are the weighted mean of its trees'.

    Args:
        model: A Tree or a Forest.
        table: Anything that `predict` takes. A Dask DataFrame gives a lazy one, as for `contributions`.
        positive: The one class whose probability to explain. The result then has no axis of classes.
        backend: "definition" or "compiled" forces one. They agree up to rounding.
        workers: The most threads to use. By default, one for each core. Any number gives the same bits.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.regression({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 0, 0, 8]))
    >>> found = shapley(tree, {"a": [1, 0], "b": [1, 1]})
    >>> float(found.baseline), found.values.round(9).tolist()
    (2.0, [[3.0, 3.0], [-3.0, 1.0]])
    """
    options.whole("workers", 1 if workers is None else workers, 1)
    if is_partitioned(table):
        split = partial(shapley_of, positive=positive, backend=backend, workers=workers or 1)
        return by_partition(partial(columns_by, split), model, table)
    return shapley_of(model, encode_for(model, table), positive, backend, workers)


def shapley_of(
    model: Model[object],
    matrix: Floats,
    positive: object = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> Contributions:
    """`shapley` for an encoded table."""
    classes, features = model.classes, model.features
    if positive is not None and not classes:
        raise OptionError("positive is for classification: a regression model has no classes")
    if positive is not None and positive not in classes:
        raise OptionError(f"positive must be one of the classes {classes!r:.200}, not {positive!r:.60}")
    if not is_additive(model):
        raise ModelError(
            "a majority vote on fractional rows is no sum over leaves, so it has no path-dependent "
            'Shapley values: use forest.with_vote("average")'
        )
    # Two probabilities add up to 1, so the second's values settle the first's.
    only = classes.index(positive) if positive is not None else 1 if len(classes) == 2 else None
    forest = model if isinstance(model, Forest) else Forest([model])
    baseline, values = _of_forest(forest, matrix, only, backend, workers)
    if positive is not None or not (classes or model.schema.targets):
        return Contributions(features, np.array(baseline[0]), read_only(values)[0].T)
    if only is not None:
        baseline, values = np.append(1 - baseline, baseline), np.concatenate([0 - values, values])
    return Contributions(features, baseline, read_only(values).T, classes, model.schema.targets)


@falls_back
def _of_forest(
    forest: Forest[object], matrix: Floats, only: int | None, backend: Backend, workers: int | None
) -> tuple[Floats, Floats]:
    """The baseline of each output, and the values as outputs by features by rows."""
    add = add_shapley_values
    if compiles_shapley(backend, forest, len(matrix)):
        import purecart._engine.shapley.driver as engine

        add = partial(engine.add_shapley_values, workers=worker_count(workers))
    baseline = np.zeros(forest.schema.n_outputs if only is None else 1)
    values, matrix = np.zeros((len(baseline), *matrix.T.shape)), np.asfortranarray(matrix)
    unit = 2.0**16 if largest_value(forest) > 1e300 else 1.0  # room for the sums on the way
    with progress("Shapley values") as report:
        for done, (tree, weight) in enumerate(zip(forest.trees, forest.weights, strict=True), start=1):
            said = _leaf_ballots(tree, forest, only)
            said = said._replace(weights=said.weights * (weight / forest.total_weight / unit))
            add(tree, said, matrix, baseline, values)
            report(done, len(forest.trees))
    return baseline * unit, np.multiply(values, unit, out=values)


def _leaf_ballots(tree: Tree[object], forest: Forest[object], only: int | None) -> SparseMatrix:
    """What each leaf says in a forest, of every class or of only one. A branch says nothing."""
    said = sparse_outputs_of(tree)
    if said is None:
        said = SparseMatrix.of_dense(ballots(outputs_of(tree), forest))
    elif forest.vote == "majority":
        ones, winners = np.ones(tree.n_nodes, np.intp), elect(said, tree)
        said = SparseMatrix(ones, winners, ones, said.classes)
    nodes, labels = said.nodes, said.labels.astype(np.intp)
    is_kept = ~are_branches(tree)[nodes]
    if only is not None:
        is_kept, labels, said = is_kept & (labels == only), labels - only, said._replace(classes=1)
    sizes = np.bincount(nodes[is_kept], minlength=tree.n_nodes)
    return SparseMatrix(sizes, labels[is_kept], said.weights[is_kept], said.classes)
