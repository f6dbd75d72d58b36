"""Scores on encoded rows: a model's outputs, and targets that are values or positions among its classes.

A class that the model never saw has the position after the last, and a probability of 0.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from purecart._support.arrays import Bools, Floats, Ints
from purecart.data.schema import Schema
from purecart.learn.risks import row_losses, verdicts
from purecart.metrics.histories import History, concordances
from purecart.tree.counts import SparseMatrix
from purecart.tree.model import Tree
from purecart.tree.outline import outputs_of, sparse_outputs_of, verdicts_of

# A `Loss` takes rows' outputs, or a tree for those of its nodes. Its result takes some of their positions,
# and a target for each. So a node's output is worked on once, however many rows reach it.
Outputs: TypeAlias = Floats | Tree[object]
Losses: TypeAlias = Callable[[Ints, Floats], Floats]
Loss: TypeAlias = Callable[[Outputs], Losses]

LEAST = float(np.finfo(float).eps)  # a probability of 0 counts as this, or one row could outweigh all others


def mean_loss(lost: Floats, weights: Floats) -> float:
    """A weighted mean, which is NaN if nothing has weight."""
    total = weights.sum()
    return float(np.sum(np.where(weights, lost, 0) * (weights / total))) if total else np.nan


def mean_of(loss: Loss, outputs: Floats, targets: Floats, weights: Floats) -> float:
    """The mean loss of rows that each have their own output."""
    return mean_loss(loss(outputs)(np.arange(len(targets)), targets), weights)


def scaled(loss: Loss, scale: float, said: Outputs) -> Losses:
    """A loss, in multiples of `scale`."""
    losses = loss(said)
    return lambda at, targets: losses(at, targets) / scale


def verdict_losses(schema: Schema[object], unit: float, said: Outputs) -> Losses:
    """The cost of each mistake under a schema, or its regression loss with errors in multiples of `unit`."""
    called = verdicts_of(said) if isinstance(said, Tree) else verdicts(said, schema)
    return lambda at, targets: row_losses(called.take(at, axis=0), targets, schema, unit)


def brier_losses(said: Outputs) -> Losses:
    """Σ (p − y)² over the classes, where y is 1 for the true one and otherwise 0. For two, it is halved."""
    outputs = _outputs(said)
    if isinstance(outputs, SparseMatrix):
        squares, scale = outputs._replace(weights=outputs.weights**2).totals(), 1.0
    else:
        squares, scale = np.einsum("rc,rc->r", outputs, outputs), 0.5 if outputs.shape[1] <= 2 else 1.0

    def losses(at: Ints, targets: Floats) -> Floats:
        own = probability_of(outputs, at, targets)
        return np.asarray(scale * ((1 - own) ** 2 + np.maximum(squares.take(at) - own**2, 0)))

    return losses


def log_losses(said: Outputs) -> Losses:
    """−ln p, for the probability of the true class."""
    outputs = _outputs(said)
    return lambda at, targets: 0.0 - np.log(probability_of(outputs, at, targets).clip(LEAST, 1))


def _outputs(said: Outputs) -> Floats | SparseMatrix:
    if isinstance(said, Tree) and (sparse := sparse_outputs_of(said)):
        return sparse
    return np.ascontiguousarray(outputs_of(said) if isinstance(said, Tree) else said)


def probability_of(outputs: Floats | SparseMatrix, at: Ints, targets: Floats) -> Floats:
    """What the outputs at some positions give to a class each."""
    if isinstance(outputs, SparseMatrix):
        return outputs.at(at, targets.astype(np.intp))
    width = outputs.shape[1]
    return np.asarray(outputs.take(at * width + targets.astype(np.intp), mode="clip") * (targets < width))


def mean_area(outputs: Floats, targets: Floats, weights: Floats) -> float:
    """The mean over the rows' classes of each one's AUC against the rest. NaN if there is only one."""
    width = outputs.shape[1]
    if not (judged := _judged(targets, weights, width)):
        return np.nan
    return float(np.mean([area(outputs[:, k], targets == k, weights) if k < width else 0.5 for k in judged]))


def mean_areas(history: History, targets: Floats, weights: Floats) -> Floats:
    """`mean_area` at each step, for rows of the model's own classes."""
    judged = _judged(targets, weights, history.outputs.shape[1]) or [0]  # which then has no pair
    return np.asarray(np.mean([concordances(history, k, 1 * (targets != k), weights) for k in judged], 0))


def _judged(targets: Floats, weights: Floats, width: int) -> list[int]:
    """The classes whose AUCs are averaged."""
    present: list[int] = np.flatnonzero(np.bincount(targets.astype(np.intp), weights)).tolist()
    if len(present) < 2:
        return []
    return [1] if present == [0, 1] and width == 2 else present  # the two are equal


def area(scores: Floats, is_positive: Bools, weights: Floats) -> float:
    """The chance that a positive row has a higher score than a negative one, with a tie as a half."""
    _, ranks = np.unique(scores, return_inverse=True)
    positives, negatives = (np.bincount(ranks, weights * side) for side in (is_positive, ~is_positive))
    positives, negatives = positives / positives.sum(), negatives / negatives.sum()
    return min(float((positives * (negatives.cumsum() - negatives / 2)).sum()), 1.0)
