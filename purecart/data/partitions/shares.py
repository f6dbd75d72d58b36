"""Dividing a partitioned table at random into shares, each of which fits a worker as a Dataset."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from attrs import evolve

from purecart._support.arrays import Floats, Ints
from purecart.data.dataset import Dataset
from purecart.data.encode import encode, encode_targets
from purecart.data.partitions.dataset import PartitionedDataset
from purecart.data.partitions.graphs import map_partitions, pinned
from purecart.data.partitions.targets import sources_of, weighted_rows
from purecart.data.read.features import read_encoded
from purecart.data.read.ranks import Ranker
from purecart.data.schema import Schema
from purecart.errors import DataError


def shares_of(data: PartitionedDataset[object], count: int, wanted: Sequence[int], seed: int) -> list[Any]:
    """Some of `count` shares, each as a delayed frame of encoded rows. No other row is moved."""
    places = np.full(count, -1)
    places[wanted] = np.arange(len(wanted))
    divide = partial(_divided, data.schema, [0, *accumulate(data.sizes)], places, seed)
    meta = one_of_each(data).iloc[:0].assign(share=places[:0])
    rows = map_partitions(pinned(data.frame), divide, meta, clear_divisions=True)
    # `shuffle` would hash the numbers, and so put several shares in one partition.
    return list(rows.set_index("share", divisions=list(range(len(wanted) + 1))).to_delayed())


def _encoded(matrix: Floats, targets: Floats, weights: Floats) -> Any:
    import pandas as pd

    frame = pd.DataFrame(matrix, columns=[f"x{i}" for i in range(matrix.shape[1])], copy=False)
    return frame.assign(**{f"y{i}": own for i, own in enumerate(np.atleast_2d(targets.T))}, weight=weights)


def _divided(
    schema: Schema[object], starts: Sequence[int], places: Ints, seed: int, partition: Any, number: int
) -> Any:
    """Rows go to the shares in turn, a class at a time, so shares are of one size and stratified.

    A hash of each row shuffles them, since Dask does not promise the order of a partition's rows.
    """
    from pandas.util import hash_array, hash_pandas_object

    rows, data = weighted_rows(partition, bool(schema.classes), sources_of(schema))
    matrix, nothing = encode(schema, rows), (_targets(schema, 0), np.empty(0))
    targets, weights = nothing if data is None else (encode_targets(schema, data), data.weights)
    if len(rows) != starts[number + 1] - starts[number] or _has_unseen(schema, matrix, targets):
        raise DataError(
            "the rows have changed since they were first read: read them again, or .persist() them"
        )
    frame = _encoded(matrix, targets, weights)
    keys = hash_array(hash_pandas_object(frame, index=False).to_numpy() ^ np.uint64(seed))
    turns = np.empty(len(rows), np.intp)
    turns[np.lexsort([keys, targets] if schema.classes else [keys])] = starts[number] + np.arange(len(rows))
    shares = places[turns % len(places)]
    return frame.assign(share=shares)[shares >= 0].reset_index(drop=True)


def _has_unseen(schema: Schema[object], matrix: Floats, targets: Floats) -> bool:
    sizes = [len(schema.classes), *(len(column.categories) for column in schema.columns)]
    return any(size and size in codes for size, codes in zip(sizes, [targets, *matrix.T], strict=True))


def one_of_each(data: PartitionedDataset[object]) -> Any:
    """A share with a row for each class, of that class's whole weight, and only gaps for features."""
    weights = np.array(data.class_weights or [1.0])
    gaps = np.full((len(weights), len(data.features)), np.nan)
    return _encoded(gaps, _targets(data.schema, len(weights)), weights)


def _targets(schema: Schema[object], rows: int) -> Floats:
    return np.zeros((rows, len(schema.targets))) if schema.targets else np.arange(0.0, rows)


def dataset_of(share: Any, schema: Schema[object], order: Sequence[object], rank: Ranker) -> Dataset[object]:
    """A share with the whole table's columns and categories, but only its own classes."""
    *columns, weights = (column.to_numpy() for _, column in share.items())
    features, each = columns[: len(schema.columns)], columns[len(schema.columns) :]
    targets = np.column_stack(each) if schema.targets else each[0]
    if schema.classes:
        present, targets = np.unique(targets.astype(np.intp), return_inverse=True)
        schema = evolve(schema, classes=[schema.classes[position] for position in present])
    _, codes, all_levels, starts = read_encoded(schema.columns, features, len(share), rank)
    order = tuple(filter(set(schema.classes).__contains__, order))
    return Dataset(schema, codes, all_levels, starts, targets.astype(float), weights.copy(), order)
