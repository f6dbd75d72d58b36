"""Dividing a partitioned table at random into shares, each of which fits a worker as a Dataset.

A *block* is some encoded rows, as a matrix with a line for each feature, each target and the weights. A share
has one from each partition. Dask moves a block as one cell of bytes, since its shuffle pays for each column.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from attrs import evolve

from purecart._support.arrays import Floats, Ints
from purecart.data.dataset import Dataset
from purecart.data.encode import encode, encode_targets
from purecart.data.partitions.dataset import PartitionedDataset, sizes_of
from purecart.data.partitions.graphs import map_partitions, partitions_of
from purecart.data.partitions.targets import joined, weighted_rows
from purecart.data.read.features import read_encoded
from purecart.data.read.ranks import Ranker
from purecart.data.schema import Schema
from purecart.errors import DataError


def shares_of(data: PartitionedDataset[object], count: int, wanted: Sequence[int], seed: int) -> list[Any]:
    """Some of `count` shares, each as a delayed frame for `blocks_of`. No other row is moved."""
    frame, sources = joined(data.frame, data.sources)
    # In a fixed order of turns, a rare class could miss the first shares, and so the forest, for every seed.
    turns = np.argsort(np.random.PCG64(seed).random_raw(count), kind="stable")[list(wanted)]
    divide = partial(_divided, data.schema, sources, _runs(data), count, turns, seed)
    cells = map_partitions(frame, divide, _cells([]), clear_divisions=True)
    # `shuffle` would hash the numbers, and so put several shares in one partition.
    return partitions_of(cells.set_index("share", divisions=list(range(len(wanted) + 1))))


def _cells(blocks: Sequence[bytes]) -> Any:
    import pandas as pd

    return pd.DataFrame({"share": np.arange(len(blocks)), "block": pd.Series(blocks, dtype=object)})


def blocks_of(share: Any, schema: Schema[object]) -> list[Floats]:
    return [np.frombuffer(block).reshape(_lines(schema), -1) for block in share["block"]]


def _lines(schema: Schema[object]) -> int:
    return len(schema.columns) + (len(schema.targets) or 1) + 1


def _runs(data: PartitionedDataset[object]) -> list[Ints]:
    """Line the table's rows up by class, then partition. Each class of each partition has a start and a size.

    Rows go to the shares in turn along that line, so shares differ by at most one row, in all and in a class.
    """
    totals = Counter[object]()
    for sizes in data.sizes:
        totals.update(sizes)
    labels = data.classes or (None,)
    ends = dict(zip(labels, accumulate(map(totals.__getitem__, labels), initial=0), strict=False))
    runs: list[Ints] = []
    for sizes in data.sizes:
        runs.append(np.array([(ends[label], size) for label, size in sizes.items()], np.intp).reshape(-1, 2))
        ends.update({label: ends[label] + size for label, size in sizes.items()})
    return runs


def _divided(
    schema: Schema[object],
    sources: Mapping[str, object],
    runs: Sequence[Ints],
    count: int,
    turns: Ints,
    seed: int,
    partition: Any,
    number: int,
) -> Any:
    """A partition's blocks for the shares that have some `turns` out of `count`."""
    rows, data = weighted_rows(partition, bool(schema.classes), sources)
    block, (starts, sizes) = _encoded(schema, rows, data), runs[number].T
    if sizes.tolist() != ([*sizes_of(data).values()] if data else []) or _has_unseen(schema, block):
        raise DataError("the rows have changed since they were first read: read them again, or persist them")
    keys = _hashes(block, seed)
    order = np.lexsort([keys, block[-2]] if schema.classes else [keys])
    places = (np.arange(len(order)) + np.repeat(starts + sizes - sizes.cumsum(), sizes)) % count
    by_turn = np.argsort(places, kind="stable")
    bounds = places[by_turn].searchsorted([turns, turns + 1]).T
    return _cells([block.take(order[by_turn[start:stop]], axis=1).tobytes() for start, stop in bounds])


def _encoded(schema: Schema[object], rows: Any, data: Dataset[object] | None) -> Floats:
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
