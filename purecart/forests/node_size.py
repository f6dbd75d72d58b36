"""Cutting a grown forest back to the node size that does best out of bag."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import evolve

from purecart._support.arrays import Array, Floats, Ints
from purecart._support.loading import Backend
from purecart._support.threads import worker_count
from purecart.data.dataset import Dataset
from purecart.data.encode import encode, encode_targets
from purecart.data.schema import Label
from purecart.forests.bags import bags_of, for_each_tree
from purecart.learn.risks import risk_unit, row_losses, row_weights
from purecart.tree.counts import FEW_CLASSES, SparseMatrix
from purecart.tree.forest import Forest
from purecart.tree.model import Tree, packed_form
from purecart.tree.outline import are_branches, outputs_of, parents_of, root_rows, sparse_outputs_of, top_of
from purecart.tree.summaries import values_in
from purecart.trees.prediction import leaves

MOST_ROWS = 25_000  # that judge the sizes. More would hardly change the choice
STEP = 1.5  # from each size to the next
PATIENCE = 6  # steps past the best so far, after which no larger size is tried


def prune_forest(
    forest: Forest[Label], data: Dataset[object], *, backend: Backend = "auto", workers: int | None = None
) -> Forest[Label]:
    """Cut every tree back to the `min_split` that does best out of bag. Nothing is grown again.

    Full trees suit a target with little noise, and larger nodes a noisy one. The sizes 2, 3, 5, 8, 12, ...
    are judged by the Brier score, or the regression loss, of the trees' average. The result is smaller and
    quicker, and its own out-of-bag error is a little optimistic.

    Args:
        forest: From `grow_forest`.
        data: The data that it was grown on.
        backend: "definition" or "compiled" forces one. They give equal forests.
        workers: The number of threads. By default, one for each core.

    >>> import numpy as np, purecart as pc
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500, 1))
    >>> data = pc.regression(x, x + 2 * noise)
    >>> forest = pc.grow_forest(data, trees=20)
    >>> for model in (forest, prune_forest(forest, data)):
    ...     print(model.n_leaves, round(pc.out_of_bag(model, data).error, 1))
    6267 5.6
    143 3.7
    """
    bags = bags_of(forest, data)
    every = -(-len(bags.rows) // MOST_ROWS)
    judges = bags.rows[::every]
    matrix, targets = encode(forest.schema, data)[judges], encode_targets(forest.schema, data)[judges]
    starts = np.cumsum([0, *(tree.n_nodes for tree in forest.trees)])  # the trees' nodes lie end to end

    def walk(position: int) -> tuple[Array[Any], ...]:
        tree, start, left_out = forest.trees[position], starts[position], bags.left_out(position)
        rows, parents = left_out[left_out % every == 0] // every, parents_of(tree)
        above = np.where(parents < 0, np.inf, packed_form(tree).rows[parents])
        return rows, start + leaves(tree, matrix[rows], backend), start + parents, above, *_outputs(tree)[:3]

    walks = zip(*for_each_tree(walk, forest, worker_count(workers)), strict=True)
    voters, nodes, parents, rows_above, sizes, labels, values = map(np.concatenate, walks)
    outputs = SparseMatrix(sizes, labels, values, forest.schema.n_outputs)
    shares, scores = row_weights(data.weights[judges], targets, forest.schema), dict[int, float]()
    for size in _sizes(forest):
        climbing = np.flatnonzero(rows_above[nodes] < size)
        while len(climbing):
            nodes[climbing] = above = parents[nodes[climbing]]
            climbing = climbing[rows_above[above] < size]
        scores[size] = float((shares * _losses(forest, voters, outputs.take(nodes), targets)).sum())
        # An event where a rate of 0 was predicted costs infinity, which only larger nodes can mend.
        best = min(scores, key=scores.__getitem__) if min(scores.values()) < np.inf else size
        if size > best * STEP**PATIENCE:
            break
    return evolve(forest, trees=[_cut(tree, best) for tree in forest.trees])


def _outputs(tree: Tree[object]) -> SparseMatrix:
    return sparse_outputs_of(tree) or SparseMatrix.of_dense(outputs_of(tree))


def _sizes(forest: Forest[object]) -> Iterator[int]:
    size, largest = 2, max(map(root_rows, forest.trees))
    while size <= max(largest / 2, 2):
        yield size
        size = int(np.ceil(size * STEP))


def _losses(forest: Forest[object], voters: Ints, said: SparseMatrix, targets: Floats) -> Floats:
    """Each row's loss under the whole forest, from what each tree said of each row that it did not draw."""
    votes = np.bincount(voters, minlength=len(targets))

    def mean(values: Floats, rows: Ints = voters) -> Floats:
        return np.bincount(rows, values, len(targets)) / np.maximum(votes, 1)

    if forest.classes:
        rows = voters[said.nodes]
        cells = rows * said.classes + said.labels
        if said.classes > FEW_CLASSES:
            cells = np.unique(cells, return_inverse=True)[1]
        pooled = np.bincount(cells, said.weights)[cells] / votes[rows]
        hits = 2.0 * (said.labels == targets[rows])
        together, alone = (1 + mean(said.weights * (p - hits), rows) for p in (pooled, said.weights))
    else:
        schema, values = forest.schema, said.dense()
        pooled = values_in(np.column_stack([mean(column) for column in values.T]), schema)
        unit = risk_unit(forest.trees[0])
        together = np.where(votes, row_losses(pooled, targets, schema, unit), 0)
        if schema.loss != "squared_error":
            return together
        alone = mean(row_losses(values_in(values, schema), targets[voters], schema, unit))
    # Only about a third of the trees vote on a row. Their mean varies more, which would favour large nodes.
    variance = (alone - together) * votes / np.maximum(votes - 1, 1)
    return together - variance * (1 / np.maximum(votes, 1) - 1 / len(forest.trees))


def _cut(tree: Tree[Label], min_split: int) -> Tree[Label]:
    parents, is_branch = parents_of(tree), are_branches(tree) & (packed_form(tree).rows >= min_split)
    return top_of(tree, is_branch[parents] | (parents < 0), is_branch)
