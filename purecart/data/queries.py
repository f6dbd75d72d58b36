"""A table to predict on, as numbers in a model's own encoding."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from purecart.arrays import Array, Floats
from purecart.data import frames
from purecart.data.accidents import is_plain_number, warn_of_near_misses
from purecart.data.cells import WORDS
from purecart.data.columns import Categories, Points, as_numbers, holds, read_categories, read_column
from purecart.data.dataset import Dataset
from purecart.data.schema import Column, Schema, kind_of
from purecart.data.tables import RawColumn, Table, check_present, columns_of
from purecart.errors import DataError, KindError, warn
from purecart.limits import EXACT

FEW_ROWS = 32  # up to here, a cell at a time is quicker than a column at a time


def encode(schema: Schema[object], table: Table) -> Floats:
    """The schema's columns, found by name in a table or Dataset, as a matrix of rows by columns.

    A gap is NaN, a category is its position in the column's `categories` (their number, if it is unseen),
    and a date or time is a count of microseconds. The matrix may be a view of the table.
    """
    width = _width(table) if schema.is_plain_matrix else None
    if width == len(schema.columns) and type(table) is np.ndarray and is_exact(table):
        return np.asarray(table, float)
    if width and width > len(schema.columns):
        warn(
            f"the rows have {width} values and the model only {len(schema.columns)} columns, "
            "so it reads the first of them: pass just the columns that it was trained on"
        )
    if isinstance(table, list | tuple) and not table:
        return np.empty((0, len(schema.columns)))
    are_numbers = all(column.kind == "number" for column in schema.columns)
    if are_numbers and (matrix := frames.float_matrix(table, schema.features)) is not None:
        return matrix
    try:
        if rows := _few_rows(table, schema.features if width == len(schema.columns) else ()):
            return np.array([[_encode_cell(c, row[c.name]) for c in schema.columns] for row in rows], float)
    except KeyError:
        pass  # something needs a closer look
    return _encode_columns(schema, table)


def _width(table: Table) -> int | None:
    """The number of columns in a table that does not name them."""
    if isinstance(table, np.ndarray):
        return table.shape[1] if table.ndim == 2 else None
    return len(table[0]) if type(table) is list and table and type(table[0]) in (list, tuple) else None


def is_exact(array: Array[Any]) -> bool:
    """Whether an array is of numbers that float64 holds exactly."""
    if array.dtype.kind in "iu":
        return array.itemsize < 8 or not array.size or -EXACT < int(array.min()) <= int(array.max()) < EXACT
    return array.dtype.char in "dfe"


def _few_rows(table: Table, names: Sequence[str]) -> Sequence[Mapping[Any, object]]:
    """The rows of a short table as dicts, where that is quick, or else none. `names` are for row lists."""
    if type(table) is list and len(table) <= FEW_ROWS:
        if all(type(row) is list and len(row) == len(names) for row in table):
            return [dict(zip(names, row, strict=True)) for row in table]
        return table if all(type(row) is dict for row in table) else ()
    if type(table) is dict:
        sizes = {len(column) if type(column) is list else math.inf for column in table.values()}
        is_short = len(sizes) == 1 and sizes.pop() <= FEW_ROWS
        return (
            [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
            if is_short
            else ()
        )
    return frames.few_rows(table, FEW_ROWS)


def _encode_cell(column: Column, value: Any) -> float:
    """A gap, a plain number or a known category. Anything else is a KeyError."""
    kind = type(value)
    if value is None or (kind is float and value != value):
        return math.nan
    if column.kind == "number" and kind in (float, int) and -EXACT < value < EXACT:
        return float(value)
    if kind in (str, bool, int):
        return column.codes[value]
    raise KeyError(column.name)


def _encode_columns(schema: Schema[object], table: Table) -> Floats:
    columns = dict.fromkeys(table.features, table) if isinstance(table, Dataset) else columns_of(table)
    check_present(schema.features, columns, "the model was trained with it")
    rows = len(table if isinstance(table, Dataset) else next(iter(columns.values()), ()))
    matrix = np.empty((len(schema.columns), rows))
    for column, out in zip(schema.columns, matrix, strict=True):
        source = columns[column.name]
        if column.is_blank:
            out[:] = np.nan
        elif type(source) is np.ndarray and column.kind == "number" and is_exact(source):
            out[:] = source
        else:
            _encode_column(column, _read(column, source), out)
    return matrix.T


def _read(column: Column, source: "RawColumn | Dataset[object]") -> Points | Categories:
    what = f"column {column.name!r}"
    if not isinstance(source, Dataset):
        return read_categories(what, source) if column.is_categorical else read_column(what, source)
    own = source.schema.column(column.name)
    if own.is_categorical:
        return Categories(own.categories, source.codes[source.schema.positions[own.name]].astype(np.intp))
    if column.is_categorical:
        return read_categories(what, source.column(own.name))
    return Points(own.kind, source.numbers(own.name))


def _encode_column(column: Column, read: Points | Categories, out: Floats) -> None:
    trained = kind_of(column.categories[0]) if column.categories else column.kind
    if not (isinstance(read, Points) and read.kind == trained):
        found = holds(read)
        # pandas has no type for dates, so dates and datetimes stand in for each other.
        are_dates = {found, trained} == {"date", "datetime"} and not column.is_categorical
        if found not in (trained, None) and trained in WORDS and not are_dates:
            raise KindError(
                f"column {column.name!r} held {WORDS[str(trained)]} in training but holds "
                f"{WORDS[str(found)]} here ({example_of(read)}): convert it, with None for a gap"
            )
    if isinstance(read, Points) or not column.is_categorical:
        out[:] = as_numbers(read)
        return
    if strangers := [value for value in read.values if value not in column.codes]:
        if (
            column.kind == "ordered"
            and set(map(type, column.categories)) == {bool}
            and len(column.categories) == 2
        ):
            raise KindError(
                f"column {column.name!r} held booleans in training but holds {strangers[0]!r} here: "
                "convert it to booleans, or to 0 and 1"
            )
        warn_of_near_misses(f"column {column.name!r}", strangers, column.categories)
    codes = [column.codes.get(value, len(column.categories)) for value in read.values]
    np.array([*codes, np.nan]).take(read.codes, out=out, mode="clip")


def example_of(read: Points | Categories) -> str:
    """A row that shows what a column holds: for text, one that is not a number if there is any."""
    if isinstance(read, Points):
        row = int(np.argmin(np.isnan(read.numbers)))
        return f"row {row}: {Column('', read.kind).point(float(read.numbers[row]))}"
    telling = np.array([*(1 + (isinstance(v, str) and not is_plain_number(v)) for v in read.values), 0])
    row = int(np.argmax(telling[read.codes]))
    return f"row {row}: {read.values[read.codes[row]]!r}"


def encode_targets(schema: Schema[object], data: Dataset[object]) -> Floats:
    """A Dataset's targets in a model's encoding. A class that the model never saw gets `len(classes)`."""
    if bool(schema.classes) != bool(data.classes):
        task = "classification" if schema.classes else "regression"
        raise DataError(f"the model is for {task}, so make the data with {task}()")
    if not schema.classes:
        return data.targets
    if (found := kind_of(data.classes[0])) != (trained := kind_of(schema.classes[0])):
        raise KindError(f"the labels were {WORDS[str(trained)]} in training but are {WORDS[str(found)]} here")
    known = {label: position for position, label in enumerate(schema.classes)}
    if strangers := [label for label in data.classes if label not in known]:
        warn_of_near_misses("the target", strangers, known)
    positions = np.array([known.get(label, len(known)) for label in data.classes], float)
    return positions[data.targets.astype(np.intp)]
