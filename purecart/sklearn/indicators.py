"""Several labels for each row, as a regression on *indicators*: targets that are 1 for a class, and else 0.

An indicator's mean is its class's probability. The variances of an output's indicators add up to its Gini
impurity, and their Poisson deviances to twice its entropy in nats. So the trees are those of the labels.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from purecart import criteria
from purecart._support.arrays import Array, Floats, Labels
from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.data.encode import is_exact
from purecart.data.read.ranks import rank
from purecart.data.read.tasks import roles_of, with_classes
from purecart.data.schema import Schema
from purecart.errors import OptionError
from purecart.tree.summaries import decide

STAND_INS: dict[object, Criterion] = {
    criteria.gini: criteria.squared_error,
    criteria.entropy: criteria.poisson,
}


def stand_in(criterion: Any) -> Criterion:
    """The criterion that measures indicators as another does classes."""
    if criterion not in STAND_INS:
        name = getattr(criterion, "__name__", criterion)
        raise OptionError(f"criterion {name} takes one output: for several, use 'gini' or 'entropy'")
    return STAND_INS[criterion]


def outputs_in(y: Array[Any], weights: object = None) -> list[Dataset[object]]:
    """Each column of labels, as a Dataset with no features."""
    each = (roles_of(np.zeros((len(y), 1)), column, weights, ()) for column in y.T)
    return [
        with_classes(roles._replace(features={}, what=f"column {position} of y"), rank, 1)
        for position, roles in enumerate(each)
    ]


def indicated(classes: Sequence[Array[Any]], criterion: Criterion) -> dict[str, tuple[int, int]]:
    """By name, each indicator's output and class. If each has two, one's variance is the other's."""
    are_pairs = criterion is criteria.squared_error and all(len(own) <= 2 for own in classes)
    return {
        f"y{output}={label}": (output, position)
        for output, own in enumerate(classes)
        for position, label in enumerate(own.tolist())
        if position == len(own) - 1 or not are_pairs
    }


def impurity_unit(schema: Schema[object]) -> float:
    """The mean Gini impurity or entropy of the outputs, as a unit of that of the indicators."""
    outputs, indicators = len({name.partition("=")[0] for name in schema.targets}), len(schema.targets)
    if schema.loss == "poisson":
        return 2 * criteria.LOG_2 * outputs / indicators
    return 0.5 if outputs == indicators else outputs / indicators


def probabilities(means: Floats, classes: Sequence[Array[Any]]) -> list[Floats]:
    """For each output, rows by classes."""
    if means.shape[1] == len(classes):
        pairs = zip(means.T, classes, strict=True)
        return [np.column_stack([1 - last, last])[:, -len(own) :] for last, own in pairs]
    return [part.copy() for part in np.split(means, np.cumsum([len(own) for own in classes])[:-1], axis=1)]


def labels(means: Floats, classes: Sequence[Array[Any]]) -> Labels:
    """The likeliest class of each output, as rows by outputs."""
    pairs = zip(probabilities(means, classes), classes, strict=True)
    are_mixed = len({own.dtype for own in classes}) > 1
    would_round = are_mixed and any(own.dtype.kind in "iu" and not is_exact(own) for own in classes)
    found = [own[decide(shares, Schema(()))] for shares, own in pairs]
    return np.stack(found, axis=1, dtype=object if would_round else None)
