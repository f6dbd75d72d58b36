"""A table's features, ranked a block of columns at a time."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from purecart._support.arrays import Array, Codes, Floats, Ints
from purecart._support.limits import MAX_CATEGORIES
from purecart.data.read.columns import (
    Categories,
    Points,
    check_distinguished,
    is_declared,
    read_categories,
    read_column,
)
from purecart.data.read.levels import in_blocks
from purecart.data.read.ranks import Ranker
from purecart.data.read.tables import RawColumn
from purecart.data.schema import Column
from purecart.data.warnings import warn_of_counter, warn_of_text
from purecart.errors import DataError

TOGETHER = 16  # columns that are read in one pass over a table stored by rows. Fewer if they are converted


class Features(NamedTuple):
    """The parts of a Dataset that do not concern its target."""

    columns: tuple[Column, ...]
    codes: Codes
    all_levels: Floats
    starts: Ints


def read_matrix(matrix: Array[Any], rank: Ranker, workers: int | None) -> Features:
    """The features of a 2-D array whose values float64 holds exactly."""
    codes = np.empty(matrix.shape[::-1], np.uint32)

    def work(block: slice, room: Floats) -> list[Floats]:
        return rank(matrix.T[block].astype(float, copy=False), codes[block], room)

    together = 1 if matrix.flags.f_contiguous else TOGETHER if matrix.dtype == float else TOGETHER // 4
    return _features(_numbered_columns(len(codes)), codes, *in_blocks(work, codes.shape, workers, together))


def _features(columns: tuple[Column, ...], codes: Codes, all_levels: Floats, starts: Ints) -> Features:
    """Mark the columns whose only level is the one for gaps."""
    marked = list(columns)
    for position in (starts[1:] - starts[:-1] == 1).nonzero()[0]:
        marked[position] = evolve(columns[position], is_blank=True)
    return Features(tuple(marked), codes, all_levels, starts)


@lru_cache(maxsize=4)  # only the names x0, x1 and so on, which are slow to make for a wide table
def _numbered_columns(count: int) -> tuple[Column, ...]:
    return tuple(Column(f"x{i}") for i in range(count))


def read_features(
    table: Mapping[str, RawColumn], rows: int, categorical: Collection[str], rank: Ranker, workers: int | None
) -> Features:
    """The features of any table."""
    names, codes = list(table), np.empty((len(table), rows), np.uint32)
    columns: dict[str, Column] = {}

    def work(block: slice, room: Floats) -> list[Floats]:
        read = {name: _read(name, table[name], name in categorical) for name in names[block]}
        columns.update({name: column_of(name, column) for name, column in read.items()})
        return list(_levels(read, rank, codes[block], room))

    all_levels, starts = in_blocks(work, codes.shape, workers)
    for position, name in enumerate(names):
        if columns[name].kind == "number":
            warn_of_counter(name, all_levels[starts[position] : starts[position + 1] - 1], rows)
        elif columns[name].kind == "category" and not (name in categorical or is_declared(table[name])):
            warn_of_text(columns[name], np.bincount(codes[position]))
    return _features(tuple(map(columns.__getitem__, names)), codes, all_levels, starts)


def read_encoded(
    columns: Sequence[Column], numbers: Callable[[int], Floats], rows: int, rank: Ranker
) -> Features:
    """The features of encoded rows, given by position. A column keeps even the categories that they lack."""
    codes = np.empty((len(columns), rows), np.uint32)

    def read(position: int) -> Points | Categories:
        column, own = columns[position], numbers(position)
        if not column.is_categorical:
            return Points(column.kind, own)
        return Categories(column.categories, np.nan_to_num(own, nan=len(column.categories)).astype(np.intp))

    def work(block: slice, room: Floats) -> list[Floats]:
        found = {columns[i].name: read(i) for i in range(block.start, block.stop)}
        return list(_levels(found, rank, codes[block], room))

    return Features(tuple(columns), codes, *in_blocks(work, codes.shape, workers=1))


def _read(name: str, raw: RawColumn, is_categorical: bool) -> Points | Categories:
    what = f"column {name!r}"
    if is_categorical:
        return read_categories(what, raw).unordered()
    return read_column(what, raw)


def column_of(name: str, read: Points | Categories) -> Column:
    if isinstance(read, Points):
        return Column(name, read.kind)
    if len(read.values) > MAX_CATEGORIES:
        raise DataError(
            f"column {name!r} has {len(read.values):,} categories and the limit is {MAX_CATEGORIES:,}"
        )
    # A gap turns a pandas column of whole numbers into floats, and that should not change the model.
    values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in read.values]
    return Column(name, "ordered" if read.ordered else "category", values)


def _levels(
    block: Mapping[str, Points | Categories], rank: Ranker, codes: Codes, room: Floats
) -> Iterable[Floats]:
    """Each column's levels. Its ranks go to `codes`."""
    numbers = [column.numbers for column in block.values() if isinstance(column, Points)]
    ranks = codes
    if len(numbers) < len(block):
        ranks, room = np.empty_like(codes[: len(numbers)]), np.empty_like(room[: len(numbers)])
    levels = rank(np.array(numbers) if numbers[1:] else numbers[0][None], ranks, room) if numbers else []
    ranked = zip(ranks, levels, strict=True)
    for (name, column), out in zip(block.items(), codes, strict=True):
        if isinstance(column, Points):
            out[:], distinct = next(ranked)
            check_distinguished(f"column {name!r}", column, len(distinct))
            yield distinct
        else:
            out[:] = column.codes
            yield np.arange(len(column.values), dtype=float)
