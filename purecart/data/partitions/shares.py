"""Dividing a partitioned table at random into shares, each of which fits a worker as a Dataset.

A *block* is some encoded rows, as a matrix with a line for each feature, each target and the weights. A share
has one from each partition. Dask moves a block as one cell of bytes, since its shuffle pays for each column.
"""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from attrs import evolve

from purecart._support.arrays import Floats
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
    """Some of `count` shares, each as a delayed frame for `blocks_of`. No other row is moved."""
    divide = partial(_divided, data.schema, [0, *accumulate(data.sizes)], count, wanted, seed)
    cells = map_partitions(pinned(data.frame), divide, _cells([]), clear_divisions=True)
    # `shuffle` would hash the numbers, and so put several shares in one partition.
    return list(cells.set_index("share", divisions=list(range(len(wanted) + 1))).to_delayed())


def _cells(blocks: Sequence[bytes]) -> Any:
    import pandas as pd

    return pd.DataFrame({"share": np.arange(len(blocks)), "block": pd.Series(blocks, dtype=object)})


def blocks_of(share: Any, schema: Schema[object]) -> list[Floats]:
    return [np.frombuffer(block).reshape(_lines(schema), -1) for block in share["block"]]


def _lines(schema: Schema[object]) -> int:
    return len(schema.columns) + (len(schema.targets) or 1) + 1


def _divided(
    schema: Schema[object],
    starts: Sequence[int],
    count: int,
    wanted: Sequence[int],
    seed: int,
    partition: Any,
    number: int,
) -> Any:
    """Rows go to the shares in turn, a class at a time, so shares are of one size and stratified."""
    block = _encoded(schema, partition)
    if block.shape[1] != starts[number + 1] - starts[number] or _has_unseen(schema, block):
        raise DataError("the rows have changed since they were first read: read them again, or persist them")
    keys = _hashes(block, seed)
    order = np.lexsort([keys, block[-2]] if schema.classes else [keys])
    turns = (order[(share - starts[number]) % count :: count] for share in wanted)
    return _cells([block.take(rows, axis=1).tobytes() for rows in turns])


def _encoded(schema: Schema[object], partition: Any) -> Floats:
    rows, data = weighted_rows(partition, bool(schema.classes), sources_of(schema))
    if data is None:
        return np.empty((_lines(schema), 0))
    return np.vstack([encode(schema, rows).T, encode_targets(schema, data).T, data.weights])


def _has_unseen(schema: Schema[object], block: Floats) -> bool:
    sizes = [*(len(column.categories) for column in schema.columns), len(schema.classes)]
    return any(size and size in codes for size, codes in zip(sizes, block, strict=False))


def _hashes(block: Floats, seed: int) -> Any:
    """Rows are shuffled by their contents, since Dask does not promise their order within a partition."""
    from pandas.util import hash_array

    keys = np.full(block.shape[1], seed, np.uint64)
    for line in block:
        keys = hash_array(keys ^ line.view(np.uint64))
    return keys


def one_of_each(data: PartitionedDataset[object]) -> Floats:
    """A block with a row for each class, of that class's whole weight, and only gaps for features."""
    weights = data.class_weights or [1.0]
    block = np.full((_lines(data.schema), len(weights)), np.nan)
    block[len(data.features) : -1], block[-1] = np.arange(len(weights)), weights
    return block


def dataset_of(
    blocks: Sequence[Floats], schema: Schema[object], order: Sequence[object], rank: Ranker
) -> Dataset[object]:
    """A share with the whole table's columns and categories, but only its own classes."""

    def line(position: int) -> Floats:
        return np.concatenate([block[position] for block in blocks])

    *each, weights = map(line, range(len(schema.columns), _lines(schema)))
    targets = np.column_stack(each) if schema.targets else each[0]
    if schema.classes:
        present, positions = np.unique(targets.astype(np.intp), return_inverse=True)
        schema = evolve(schema, classes=[schema.classes[position] for position in present])
        targets = positions.astype(float)
    _, codes, all_levels, starts = read_encoded(schema.columns, line, len(weights), rank)
    order = tuple(filter(set(schema.classes).__contains__, order))
    return Dataset(schema, codes, all_levels, starts, targets, weights, order)
