"""Any kind of table, as named columns of one length."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from difflib import get_close_matches
from itertools import chain
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from purecart._support.arrays import Array
from purecart._support.lazy import refuse_partitioned
from purecart._support.limits import MAX_COLUMNS, MAX_ROWS
from purecart._support.plurals import counted
from purecart.data.read.frames import as_series, index_of, is_reordered, named_columns
from purecart.errors import DataError, KindError

Table: TypeAlias = object  # a data frame, a dict of columns, a list of row dicts or a 2-D array
RawColumn: TypeAlias = "nw.Series[Any] | Array[Any] | Sequence[object]"


def columns_of(table: Table) -> dict[str, RawColumn]:
    """The columns by name. Those of an array, or of a list of plain rows, are x0, x1 and so on."""
    named = _named_columns(table)
    columns = {str(name): column for name, column in named}
    if len(columns) < len(named):
        name, _ = Counter(str(name) for name, _ in named).most_common(1)[0]
        raise DataError(f"the table has more than one column named {name!r}: rename or drop one")
    check_size(len(next(iter(columns.values()), ())), len(columns))
    return columns


def _named_columns(table: Table) -> Sequence[tuple[object, RawColumn]]:
    if isinstance(table, Mapping):
        named = [(name, as_column(f"column {str(name)!r}", column)) for name, column in table.items()]
        check_aligned({f"column {str(name)!r}": column for name, column in named})
        return named
    if isinstance(table, np.ndarray):
        return _array_columns(table)
    if isinstance(table, list | tuple):
        return _row_columns(table)
    refuse_partitioned("the table", table)
    try:
        return named_columns(table)
    except nw.exceptions.DuplicateError as error:
        raise DataError(f"the table has duplicate columns: rename or drop them. {error}") from None
    except TypeError:
        raise KindError(
            "a table is a data frame (collect a lazy one), a dict of columns, a list of row dicts "
            f"or a dense 2-D array, not a {type(table).__name__}"
        ) from None


def _array_columns(array: Array[Any]) -> Sequence[tuple[object, RawColumn]]:
    if array.dtype.names:
        return _named_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise DataError(
            f"an array must have 2 dimensions, rows and columns, not shape {array.shape}: "
            "use .reshape(1, -1) for one row, or .reshape(-1, 1) for one column"
        )
    check_size(*array.shape)
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    return [(f"x{i}", as_column("", column)) for i, column in enumerate(array.T)]


def _row_columns(rows: Sequence[Any]) -> Sequence[tuple[object, RawColumn]]:
    if all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        names = dict.fromkeys(chain.from_iterable(rows))
        return [(name, [row.get(name) for row in rows]) for name in names]
    for i, row in enumerate(rows):
        if not (isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim)):
            raise KindError(
                f"a list must hold only row dicts or only row lists, but row {i} is {row!r:.60}: "
                "put a single row inside a list"
            )
        if len(row) != len(rows[0]):
            raise DataError(f"row {i} has {len(row)} values but row 0 has {len(rows[0])}")
    named = getattr(rows[0], "_fields", None) or [f"x{i}" for i in range(len(rows[0]))]
    return list(zip(named, zip(*rows, strict=True), strict=True))


def as_column(what: str, column: object) -> RawColumn:
    """A series, a 1-D array or a sequence."""
    if isinstance(column, list | tuple | range):
        return column
    if not isinstance(column, np.ndarray):
        refuse_partitioned(what, column)
        if (series := as_series(column)) is not None:
            return series
        if isinstance(column, Sequence) and not isinstance(column, str | bytes):
            return list(column)
        if not hasattr(column, "__array__"):
            raise KindError(
                f"{what} must be a list, an array or a series of values, not {column!r:.60}: "
                "put a single row or value inside a list"
            )
    array = np.asanyarray(column)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise DataError(f"{what} must have one value for each row, not shape {array.shape}")
    flat: RawColumn = array.reshape(-1).tolist() if hasattr(array, "mask") else array.reshape(-1)
    return flat


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise DataError(
            f"the table has {rows:,} rows and {columns:,} columns; "
            f"the limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns"
        )


def check_aligned(columns: Mapping[str, Sized]) -> None:
    """Refuse columns of different lengths, and pandas series whose labels say that rows were reordered."""
    if not columns:
        return
    first = next(iter(columns))
    rows = len(columns[first])
    check_size(rows, len(columns))
    for what, column in columns.items():
        if len(column) != rows:
            size = counted(len(column), "row")
            raise DataError(f"{what} has {size} but {first} has {rows:,}: make them one length")
    labelled = [(what, index) for what, column in columns.items() if (index := index_of(column)) is not None]
    for what, index in labelled[1:]:
        first, expected = labelled[0]
        if is_reordered(index, expected):
            raise DataError(
                f"{what} has the index of {first} in another order: "
                "use .loc[table.index] to match rows by label, or .to_numpy() to match them by position"
            )


def check_present(wanted: Iterable[str], names: Collection[str], role: str) -> None:
    """Refuse a table that lacks a column, suggesting the nearest name."""
    for name in wanted:
        if name not in names:
            raise DataError(f"the table has no column {name!r} ({role}); {_hint(name, names)}")


def _hint(name: str, names: Collection[str]) -> str:
    if joined := [own for own in names if name in re.split(r"[,;|\t]", own)]:
        return f"it is part of the name {joined[0]!r:.80}, so tell the reader what separates the columns"
    folded = {own.casefold(): own for own in names}
    if near := get_close_matches(str(name).casefold(), folded, n=1):
        return f"did you mean {folded[near[0]]!r}?"
    shown = ", ".join(map(repr, list(names)[:8])) + (", ..." if len(names) > 8 else "")
    return f"its columns are [{shown}]"
