"""Sums over a partition's rows that add up, over all the partitions, to the scores of a whole table."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from purecart._support.arrays import Floats, Ints
from purecart.data.dataset import Dataset
from purecart.data.encode import check_task, encode, encode_targets
from purecart.data.partitions.dataset import PartitionedDataset, frame_of
from purecart.data.partitions.graphs import fold_partitions
from purecart.data.partitions.targets import joined, names_in, roles_in, stand_in, weighted_rows
from purecart.data.schema import Schema
from purecart.errors import DataError, ModelError, OptionError
from purecart.inspection.judging import check_sources, sources_in
from purecart.learn.risks import row_losses
from purecart.metrics.losses import area, brier_losses, log_losses
from purecart.tree.counts import row_blocks
from purecart.tree.forest import Model, elect
from purecart.trees.partitions import check_columns
from purecart.trees.prediction import outputs

DROPPED_BITS = 11  # of the 23 in a float32's fraction: odds within 1 part in 4,096 of each other may tie
SCORE_BITS = 31 - DROPPED_BITS
LOSSES = brier_losses, log_losses


class Histogram(NamedTuple):
    """The weight under each of some distinct keys."""

    keys: Ints
    weights: Floats

    @staticmethod
    def of(keys: Ints, weights: Floats) -> "Histogram":
        distinct, places = np.unique(keys, return_inverse=True)
        return Histogram(distinct, np.bincount(places, weights, len(distinct)).astype(float))

    def merged(self, other: "Histogram") -> "Histogram":
        return Histogram.of(np.append(self.keys, other.keys), np.append(self.weights, other.weights))


@frozen(eq=False)
class ClassTotals:
    """What the scores of a classifier need to know of some rows.

    Attributes:
        pairs: The weight of each pair of a true and a predicted label.
        classes: The weight of each of the model's classes, and then of all others.
        losses: The weighted sums of the Brier score and the log loss.
        scores: Each probability that is not 0. A key is its class, whether that is the row's, and its odds.
    """

    rows: int
    pairs: Counter[tuple[object, object]]
    classes: Floats
    losses: Floats
    scores: Histogram

    def merged(self, other: "ClassTotals") -> "ClassTotals":
        sums = self.pairs + other.pairs, self.classes + other.classes, self.losses + other.losses
        return ClassTotals(self.rows + other.rows, *sums, self.scores.merged(other.scores))

    def area(self, position: int) -> float:
        """The AUC of one class against the rest."""
        bounds = self.scores.keys.searchsorted(np.array([position, position + 1]) << SCORE_BITS + 1)
        keys, weights = self.scores.keys[slice(*bounds)], self.scores.weights[slice(*bounds)]
        is_own = keys >> SCORE_BITS & 1
        whole = np.array([np.delete(self.classes, position).sum(), self.classes[position]])
        at_zero = np.maximum(whole - np.bincount(is_own, weights, 2), 0)
        odds = keys & (1 << SCORE_BITS) - 1
        return area(np.append(odds, [-1, -1]), np.append(is_own, [0, 1]) > 0, np.append(weights, at_zero))


@frozen(eq=False)
class ValueTotals:
    """What the scores of a regression need to know of some rows. Each array's last axis is the targets.

    Attributes:
        losses: The mean squared error, absolute error and, for a model of counts, Poisson deviance.
    """

    rows: int
    weight: float
    mean: Floats
    variance: Floats
    losses: Floats

    @staticmethod
    def of(targets: Floats, weights: Floats, losses: Sequence[Floats]) -> "ValueTotals":
        """Of rows that all have weight. The targets and each loss are rows by targets."""
        shares = weights / weights.sum()
        mean = targets[0] + shares @ (targets - targets[0])  # exact, if the targets are equal
        variance = shares @ (targets - mean) ** 2
        return ValueTotals(len(targets), float(weights.sum()), mean, variance, shares @ np.array(losses))

    @property
    def r2(self) -> Floats:
        """A constant target scores 1 if it is predicted exactly, and otherwise 0."""
        mse, varies = self.losses[0], self.variance > 0
        return np.asarray(1 - np.divide(mse, self.variance, out=np.asarray(mse > 0, float), where=varies))

    def merged(self, other: "ValueTotals") -> "ValueTotals":
        """The variance of two groups is the mean of theirs, and that of their means."""
        weight, step = self.weight + other.weight, other.mean - self.mean
        own, others = self.weight / weight, other.weight / weight
        variance = own * self.variance + others * other.variance + own * others * step * step
        losses = own * self.losses + others * other.losses
        return ValueTotals(self.rows + other.rows, weight, self.mean + others * step, variance, losses)


def totals_of(model: Model[object], table: Any, given: Mapping[str, object]) -> ClassTotals | ValueTotals:
    """Read a Dask DataFrame once. Its target, weights and exposure are given, or are those of training."""
    frame = frame_of(table)
    check_columns(model, frame)
    if model.schema.task == "survival":
        raise ModelError("concordance compares all pairs of rows, so it needs a table in memory")
    if isinstance(table, PartitionedDataset):
        if named := next((role for role, source in given.items() if source is not None), None):
            raise OptionError(f"a PartitionedDataset has its own target and weights: leave out {named}=")
        check_task(model.schema, table.schema)
        frame, sources = joined(frame, table.sources)
    else:
        frame, given = joined(frame, given)
        sources = sources_in(model, example := stand_in(frame), **given)
        check_sources(model, example, sources)
        sources = names_in(roles_in(frame, bool(model.classes), (), sources))
    return summed(frame, partial(_totals, model, sources))  # type: ignore[no-any-return]


def summed(frame: Any, totals: Callable[[Any, int], Any]) -> Any:
    """The totals of all the partitions. Those of one that has no weight are None."""
    if (found := fold_partitions(frame, totals, _merged)) is None:
        raise DataError("the table has no rows that have weight")
    return found


def _merged(first: Any, second: Any) -> Any:
    return first.merged(second) if first and second else first or second


def _totals(model: Model[object], sources: Mapping[str, object], partition: Any, _: int) -> Any:
    rows, data = weighted_rows(partition, bool(model.classes), sources)
    if data is None:
        return None
    matrix, targets, totals = encode(model.schema, rows), encode_targets(model.schema, data), None
    if not model.classes:
        return _value_totals(model, outputs(model, matrix), targets.reshape(len(data), -1), data.weights)
    for run in row_blocks(len(data), len(model.classes)):
        totals = _merged(totals, _class_totals(model, outputs(model, matrix[run]), targets[run], data, run))
    return totals


def _class_totals(
    model: Model[object], said: Floats, targets: Floats, data: Dataset[object], run: slice
) -> ClassTotals:
    classes, weights, width = targets.astype(np.intp), data.weights[run], len(model.classes)
    # A class may be the model's in another type, such as float32, so the model's own label stands for it.
    labels, true = (
        [*model.classes, *data.classes],
        np.where(classes < width, classes, width + data.targets[run]),
    )
    cells = Histogram.of(true.astype(np.intp) * width + elect(said, model), weights)
    pairs = ((labels[key // width], labels[key % width]) for key in cells.keys.tolist())
    rows, columns = said.nonzero()
    with np.errstate(divide="ignore"):
        odds = (said[rows, columns] / np.maximum(1 - said[rows, columns], 0)).astype(np.float32)
    keys = (2 * columns + (columns == classes[rows])) << SCORE_BITS | odds.view(np.int32) >> DROPPED_BITS
    return ClassTotals(
        len(said),
        Counter(dict(zip(pairs, cells.weights.tolist(), strict=True))),
        np.bincount(classes, weights, width + 1).astype(float),
        np.array([(loss(said)(np.arange(len(said)), targets) * weights).sum() for loss in LOSSES]),
        Histogram.of(keys, weights[rows]),
    )


def _value_totals(model: Model[object], said: Floats, targets: Floats, weights: Floats) -> ValueTotals:
    losses = [(said - targets) ** 2, abs(said - targets)]
    if model.schema.loss == "poisson":
        if targets.min() < 0:
            raise DataError(f"the target of a model of counts must be 0 or more, not {targets.min()}")
        losses.append(row_losses(said, targets, Schema((), loss="poisson")))
    return ValueTotals.of(targets, weights, losses)
