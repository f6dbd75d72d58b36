"""An estimator's `score` on a Dask DataFrame, partition by partition."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from sklearn.metrics import accuracy_score

from purecart._support.arrays import Floats
from purecart._support.lazy import is_dask_series, is_partitioned, refuse_partitioned
from purecart.data.encode import encode
from purecart.data.partitions.dataset import frame_of
from purecart.data.partitions.targets import joined, stand_in
from purecart.data.read.tables import columns_of
from purecart.data.read.tasks import read_numbers, read_weights
from purecart.errors import DataError, KindError
from purecart.inspection.partition_scores import ValueTotals, summed
from purecart.trees.prediction import predictions

Measure: TypeAlias = Callable[[Any, Any, Floats], ValueTotals]  # of y's columns, predictions and weights


def needs_partitions(X: object, y: object, sample_weight: object) -> bool:
    """Whether X is Dask's. If it is not, scikit-learn would collect a y or weights that are."""
    if not is_partitioned(X):
        refuse_partitioned("y", y)
        refuse_partitioned("sample_weight", sample_weight)
    return is_partitioned(X)


def accuracy(estimator: Any, X: Any, y: Any, sample_weight: object) -> float:
    return float(_totals(_hits, estimator, X, y, sample_weight).mean[0])


def r2(estimator: Any, X: Any, y: Any, sample_weight: object) -> float:
    return float(_totals(_errors, estimator, X, y, sample_weight).r2.mean())


def _hits(y: Any, said: Any, weights: Floats) -> ValueTotals:
    """One row that stands for them all, with their accuracy as its target."""
    right = np.array([[accuracy_score(y, said, sample_weight=weights)]])
    return ValueTotals.of(right, weights.sum(keepdims=True), [1 - right])


def _errors(y: Any, said: Any, weights: Floats) -> ValueTotals:
    targets = np.column_stack([read_numbers("y", column) for column in columns_of(y).values()])
    errors, kept = (said.reshape(targets.shape) - targets) ** 2, weights > 0
    return ValueTotals.of(targets[kept], weights[kept], [errors[kept]])


def _totals(measure: Measure, estimator: Any, X: Any, y: Any, sample_weight: object) -> ValueTotals:
    X = frame_of(X)
    estimator._table(stand_in(X))  # refuses other columns, or an estimator that is not fitted
    outputs = [y[name] for name in y.columns] if is_partitioned(y) else [y]
    series = {f"y{i}": output for i, output in enumerate(outputs)}
    series |= {} if sample_weight is None else {"sample_weight": sample_weight}
    if not all(map(is_dask_series, series.values())):
        raise KindError("X is a Dask DataFrame, so y and any sample_weight must be Dask's too")
    if len(outputs) != estimator.n_outputs_:
        raise DataError(f"y must have a column for each output: {estimator.n_outputs_}, not {len(outputs)}")
    work = partial(_on_partition, measure, estimator, len(X.columns))
    return summed(joined(X, series)[0], work)  # type: ignore[no-any-return]


def _on_partition(measure: Measure, estimator: Any, width: int, partition: Any, _: int) -> ValueTotals | None:
    """The partition's columns are X's, y's, and then any weights."""
    end = width + estimator.n_outputs_
    X, y, given = partition.iloc[:, :width], partition.iloc[:, width:end], partition.iloc[:, end:]
    weights = read_numbers("the weight", *columns_of(given).values()) if given.size else np.ones(len(X))
    if not weights.any():
        return None
    # Not `predict`, which warns of a column without known values. One partition may well have none.
    model = estimator.model_
    said = predictions(model, encode(model.schema, estimator._table(X)))
    return measure(y, estimator._answers(said), read_weights("the weights", weights))
