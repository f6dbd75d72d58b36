"""Growing a forest on a table that Dask holds: each tree on a random share of the rows."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from attrs import evolve
from toolz import groupby, partition_all

from purecart._support import options
from purecart.data.dataset import Dataset
from purecart.data.partitions.dataset import PartitionedDataset
from purecart.data.partitions.graphs import constant
from purecart.data.partitions.shares import blocks_of, dataset_of, one_of_each, shares_of
from purecart.data.read import ranks
from purecart.data.schema import Schema
from purecart.learn.recipes import Recipe
from purecart.tree.counts import SparseMatrix
from purecart.tree.forest import Forest, Origin
from purecart.tree.model import Tree, from_packed, packed_form
from purecart.tree.packed import NOTHING, weight_fields
from purecart.trees.reading import with_ranker

Grow: TypeAlias = Callable[[Dataset[object], Recipe, Sequence[int]], Forest[object]]

CELLS = 5_000_000  # in a share, by default. Dask holds several copies of one as it comes out of the shuffle
ROW_CELLS = 10  # as many cells take the memory that growth needs for each row
TREES_PER_TASK = 8  # enough to repay ranking the share, and few enough to keep many workers busy


def count_shares(data: PartitionedDataset[object], rows_per_tree: float | None) -> int:
    """The fewest shares of which none has more than a number, or a fraction, of the rows."""
    if rows_per_tree is None:
        rows_per_tree = CELLS // (len(data.features) + ROW_CELLS)
    elif isinstance(rows_per_tree, float | np.floating):
        rows_per_tree = math.ceil(
            len(data) * options.real("rows_per_tree, as a share,", rows_per_tree, 1e-12, 1)
        )
    return -(-len(data) // options.whole("rows_per_tree", rows_per_tree, 1))


def outline_of(data: PartitionedDataset[object]) -> Dataset[object]:
    """A few rows with the table's schema and the weights of its classes, which settle costs and priors."""
    return dataset_of([one_of_each(data)], data.schema, data.class_order, ranks.rank)


def on_shares(
    data: PartitionedDataset[object],
    recipe: Recipe,
    indexes: Sequence[int],
    count: int,
    schema: Schema[object],
    grow: Grow,
) -> Forest[object]:
    """Tree i grows on share i mod `count`, and is then given the `schema` of the whole table."""
    from dask.base import compute
    from dask.delayed import delayed

    seed, by_share = recipe.seed or 0, groupby(lambda index: index % count, indexes)
    settings = [*map(constant, (grow, recipe, data.schema, data.class_order))]
    tasks = {
        batch: delayed(_grow_on_share)(*settings, share, batch)
        for share, own in zip(shares_of(data, count, [*by_share], seed), by_share.values(), strict=True)
        for batch in partition_all(TREES_PER_TASK, own)
    }
    parts: Sequence[Forest[object]] = compute(*tasks.values())  # type: ignore[no-untyped-call, unused-ignore]
    grown = {
        index: tree
        for batch, part in zip(tasks, parts, strict=True)
        for index, tree in zip(batch, part.trees, strict=True)
    }
    origin: Any = parts[0].origin
    if count == 1:  # its classes' weights are then rounded as they would be in memory
        schema = parts[0].schema
    else:
        schema = evolve(schema, flags=frozenset.intersection(*(part.schema.flags for part in parts)))
        origin = Origin(fingerprint="", sampling=origin.sampling, seeds=(), indexes=())
    return Forest(
        [_with_schema(grown.pop(index), schema) for index in indexes],
        vote=parts[0].vote,
        origin=evolve(origin, seeds=[seed] * len(indexes), indexes=indexes),
    )


def _grow_on_share(
    grow: Grow, recipe: Recipe, schema: Schema[object], order: Sequence[object], share: Any, indexes: Any
) -> Forest[object]:
    blocks = blocks_of(share, schema)
    data = with_ranker(partial(dataset_of, blocks, schema, order), sum(block.size for block in blocks))
    return grow(data, _for_classes(recipe, set(data.classes)), indexes)


def _for_classes(recipe: Recipe, classes: set[object]) -> Recipe:
    """The recipe without the costs and priors of classes that a share lacks."""
    costs: Any = recipe.costs
    priors: Any = recipe.priors
    if isinstance(costs, tuple):
        kept = {pair: cost for pair, cost in costs if classes.issuperset(pair)}
        # A class whose only costly mistakes need an absent class must still count in growth.
        free = Counter(true for (true, predicted), cost in kept.items() if true != predicted and not cost)
        costs = {pair: cost for pair, cost in kept.items() if free[pair[0]] < len(classes) - 1} or None
    if isinstance(priors, tuple):
        priors = {label: share for label, share in priors if label in classes}
    return evolve(recipe, costs=costs, priors=priors)


def _with_schema(tree: Tree[object], schema: Schema[object]) -> Tree[object]:
    """The tree under a schema with the same columns, and perhaps more classes, which get no weight."""
    packed = packed_form(tree)
    if tree.classes == schema.classes:
        return from_packed(packed, schema)
    position = {label: i for i, label in enumerate(schema.classes)}
    positions = np.array([position[label] for label in tree.classes])
    own = packed.sparse(tree.schema) or SparseMatrix.of_dense(packed.weights)
    counts = own._replace(labels=positions[own.labels], classes=len(schema.classes))
    return from_packed(evolve(packed, estimate=NOTHING, **weight_fields(counts)), schema)
