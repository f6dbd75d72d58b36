"""Refitting: keep a model's questions, and count its summaries again."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, overload

import numpy as np
from attrs import evolve

from purecart import criteria
from purecart._rules import estimates
from purecart._support import options
from purecart._support.arrays import Floats, Ints
from purecart._support.loading import Backend, falls_back
from purecart._support.threads import in_threads, with_progress, worker_count
from purecart.backends.choice import compiles_summaries
from purecart.data.dataset import Dataset
from purecart.data.encode import encode, encode_targets, with_targets_of
from purecart.data.schema import Label
from purecart.errors import DataError
from purecart.learn.ordering import canonical_order, missing_masks
from purecart.learn.parts.estimation import shrunk_rates, within_bounds
from purecart.learn.predict import Visit, child_shares
from purecart.learn.recipes import Recipe
from purecart.learn.split import deal, route, shares_of
from purecart.learn.training import Training, prepare
from purecart.tree.counts import FEW_CLASSES, SparseMatrix
from purecart.tree.encoding import checked
from purecart.tree.forest import Forest, Model, trees_of
from purecart.tree.model import Tree, from_packed, packed_form
from purecart.tree.nodes import Branch
from purecart.tree.outline import depths_of, parents_of, shares_rows, with_estimates
from purecart.tree.packed import weight_fields
from purecart.tree.summaries import values_in
from purecart.trees.prediction import leaves

TRACE = 2.0**-100  # of its ancestor's weight, that a node with no rows holds: enough to predict by


class Arrivals(NamedTuple):
    """All the rows at some nodes, in the rows' order within each node, with the weight that each brings."""

    nodes: Ints
    rows: Ints
    weights: Floats


@overload
def refit(
    model: Tree[Label], data: Dataset[object], *, backend: Backend = "auto", workers: int | None = None
) -> Tree[Label]: ...
@overload
def refit(
    model: Forest[Label], data: Dataset[object], *, backend: Backend = "auto", workers: int | None = None
) -> Forest[Label]: ...
def refit(
    model: Model[Label], data: Dataset[object], *, backend: Backend = "auto", workers: int | None = None
) -> Model[Label]:
    """The same questions, with every node's summary counted from some data.

    Use it after editing a question. On rows that had no part in choosing the questions, it gives *honest*
    estimates (Athey and Imbens, 2016). A node that no row reaches has 0 `rows` and next to no weight, and
    predicts what its nearest ancestor with rows does. Costs, the priors' factors and monotonic constraints
    stay, and rates that were shrunk are shrunk again, as by `shrink=1`. Every tree of a forest gets all the
    rows, so the result has none out of bag.

    Args:
        model: A tree or a forest.
        data: Rows with the model's features, and no class that it does not know.
        backend: "definition" or "compiled" forces one. They give equal models.
        workers: The number of threads for a forest. By default, one for each core.

    >>> import purecart as pc
    >>> train, held_out = pc.train_test_split(pc.iris())
    >>> tree = pc.grow(train, pc.cart(max_depth=1))
    >>> refit(tree, train) == tree, refit(tree, held_out).root.summary.rows
    (True, 38)
    """
    trees, schema = trees_of(model), model.schema
    options.instance("data", data, Dataset, "from classification or regression")
    data = with_targets_of(schema, data).weighted()
    targets, matrix = encode_targets(schema, data), checked(model, encode(schema, data))
    if schema.classes and targets.max() == len(schema.classes):
        raise DataError(
            f"the model never saw the class {data.labels.tolist()[targets.argmax()]!r}: drop its rows"
        )
    rates = prepare(data, Recipe(criterion=criteria.poisson)) if schema.loss == "poisson" else None
    order = canonical_order(
        data, data.weights, *missing_masks(matrix.T if any(map(shares_rows, trees)) else ())
    )
    matrix, targets, weights = np.ascontiguousarray(matrix[order]), targets[order], data.weights[order]
    schemas = {id(tree.schema): tree.schema for tree in trees}
    schemas = {key: evolve(own, roles=data.schema.roles) for key, own in schemas.items()}

    def one(tree: Tree[object]) -> Tree[Any]:
        tree = from_packed(packed_form(tree), schemas[id(tree.schema)])
        arrivals = (
            _shared(tree, matrix, weights) if shares_rows(tree) else _whole(tree, matrix, weights, backend)
        )
        return _estimated(*_recounted(tree, arrivals, targets, backend), rates if _is_shrunk(tree) else None)

    if isinstance(model, Tree):
        return one(model)
    refitted = with_progress(in_threads(one, trees, worker_count(workers)), len(trees), "trees")
    return evolve(model, trees=tuple(refitted), origin=None)


def _whole(tree: Tree[object], matrix: Floats, weights: Floats, backend: Backend) -> Iterator[Arrivals]:
    """A level at a time, as each row climbs from its leaf to the root."""
    nodes, parents = leaves(tree, matrix, backend).astype(np.intp), parents_of(tree)
    depths = depths_of(tree)[nodes]
    for depth in range(depths.max(), -1, -1):
        rows = np.flatnonzero(depths >= depth)
        yield Arrivals(level := nodes[rows], rows, weights[rows])
        nodes[rows] = parents[level]


def _shared(tree: Tree[object], matrix: Floats, weights: Floats) -> list[Arrivals]:
    """Rows that take every child are divided as the others are, or where there are none, as before."""
    found, pending = list[Arrivals](), [Visit(tree.root, np.arange(len(matrix)), weights)]
    while pending:
        node, rows, parts = pending.pop()
        found.append(Arrivals(np.full(len(rows), len(found)), rows, parts))
        if isinstance(node, Branch):
            columns = dict(zip(tree.features, matrix[rows].T, strict=True))
            children = route(node.question, node.surrogates, columns.__getitem__, tree.schema)
            known = np.bincount(children + 1, parts, len(node.children) + 1)[1:]
            dealt = deal(children, parts, shares_of(known) if known.any() else child_shares(node))
            pending += [Visit(c, rows[at], part) for c, (at, part) in zip(node.children, dealt, strict=True)][
                ::-1
            ]
    return [Arrivals(*map(np.concatenate, zip(*found, strict=True)))]


def _recounted(
    tree: Tree[object], arrivals: Iterable[Arrivals], targets: Floats, backend: Backend
) -> tuple[Tree[object], Ints]:
    """The tree with new summaries, and for each node the one whose rows speak for it."""
    fields: dict[str, Any]
    if tree.classes:
        rows, counts = _class_counts(tree, arrivals, targets.astype(np.intp))
        counts = counts.take(sources := sources_of(tree, rows))
        fields = weight_fields(counts.divided(1 / _traces(rows, counts.totals())))
    else:
        rows, figures = _figures(tree, arrivals, targets.reshape(len(targets), -1), backend)
        figures = figures[sources := sources_of(tree, rows)]
        totals, (values, spreads) = figures[:, 0, 0], values_in(figures.swapaxes(0, 1)[1:], tree.schema)
        fields = {"weights": (totals * _traces(rows, totals))[:, None], "value": values, "spread": spreads}
    packed = evolve(packed_form(tree), rows=rows, estimate=np.empty(0), **fields)
    return from_packed(packed, tree.schema), sources


def _class_counts(
    tree: Tree[object], arrivals: Iterable[Arrivals], labels: Ints
) -> tuple[Ints, SparseMatrix]:
    """Each node's number of rows, and the weight of each class in it."""
    shape, rows = (tree.n_nodes, len(tree.classes)), np.zeros(tree.n_nodes, np.intp)
    if shape[1] <= FEW_CLASSES:  # a cell for every class spares the sorting
        counts = np.zeros(shape)
        for nodes, places, weights in arrivals:
            np.add.at(rows, nodes, 1)
            np.add.at(counts.reshape(-1), nodes * shape[1] + labels[places], weights)
        return rows, SparseMatrix.of_dense(counts)
    cells = []
    for nodes, places, weights in arrivals:
        np.add.at(rows, nodes, 1)
        own = SparseMatrix.of_cells(nodes, labels[places], weights, shape)
        cells.append((own.nodes, own.labels, own.weights))
    nodes, labels, weights = map(np.concatenate, zip(*cells, strict=True))
    return rows, SparseMatrix.of_cells(nodes, labels, weights, shape)


def _figures(
    tree: Tree[object], arrivals: Iterable[Arrivals], targets: Floats, backend: Backend
) -> tuple[Ints, Floats]:
    """Each node's number of rows, and its weight, value and spread for each column of the targets."""
    rows, loss = np.zeros(tree.n_nodes, np.intp), tree.schema.loss
    figures = np.zeros((tree.n_nodes, 3, targets.shape[1]))
    for nodes, places, weights in arrivals:
        order = nodes.astype(np.min_scalar_type(len(rows))).argsort(stable=True)  # linear for small types
        starts = np.flatnonzero(np.diff(nodes := nodes[order], prepend=-1, append=-1) != 0)
        rows[present := nodes[starts[:-1]]] = np.diff(starts)
        for target, column in enumerate(targets[places[order]].T):
            rising = np.lexsort((column, nodes)) if loss == "absolute_error" else np.arange(len(nodes))
            figures[present, :, target] = figures_of_runs(
                column[rising], weights[order[rising]], starts, loss, backend
            )
    return rows, figures


def sources_of(tree: Tree[object], rows: Ints) -> Ints:
    """Each node if it has rows, or else its nearest ancestor that has."""
    parents, sources = parents_of(tree), np.arange(tree.n_nodes)
    while (is_empty := (rows[sources] == 0) & (sources > 0)).any():
        sources = np.where(is_empty, parents[sources], sources)
    return sources


def _traces(rows: Ints, totals: Floats) -> Floats:
    """1 for a node with rows. For the others a small power of two, which keeps every share as it is."""
    return np.where(rows, 1.0, np.clip(np.ldexp(1.0, -900 - np.frexp(totals)[1]), TRACE, 1.0))


@falls_back
def figures_of_runs(targets: Floats, weights: Floats, starts: Ints, loss: str, backend: Backend) -> Floats:
    """The weight, the value and the spread of each run of rows."""
    figures, code = np.empty((len(starts) - 1, 3)), criteria.FOR_VALUES.index(getattr(criteria, loss))
    if compiles_summaries(backend, len(targets)):
        from purecart._engine.summaries import estimate_runs

        estimate_runs(targets, weights, starts, code, figures)
    else:
        estimates.estimate_runs(targets.tolist(), weights.tolist(), starts, code, figures)
    return figures


def _is_shrunk(tree: Tree[object]) -> bool:
    """Whether a Poisson tree's rates were shrunk, or would have been if it had had any events."""
    packed = packed_form(tree)
    return not (packed.value[:1].any() and np.isnan(packed.estimate[:1]).all())


def _estimated(tree: Tree[object], sources: Ints, rates: Training | None) -> Tree[object]:
    if rates and rates.shrinks:
        tree = with_estimates(tree, shrunk_rates(tree, rates)[sources])
    signs = dict(tree.schema.monotonic)
    return within_bounds(tree, np.array([signs.get(name, 0) for name in tree.features])) if signs else tree
