"""A table to predict on, as numbers in a model's own encoding."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from purecart._support.arrays import Array, Floats
from purecart._support.limits import EXACT
from purecart.data.dataset import Dataset
from purecart.data.read import frames
from purecart.data.read.cells import WORDS, spelled
from purecart.data.read.columns import (
    Categories,
    Points,
    as_numbers,
    holds,
    read_categories,
    read_column,
    without_text,
)
from purecart.data.read.spellings import all_parsed, positions_in
from purecart.data.read.tables import RawColumn, Table, check_present, columns_of
from purecart.data.read.targets import target_positions
from purecart.data.schema import Column, Schema, is_boolean, kind_of
from purecart.data.warnings import warn_of_near_misses
from purecart.errors import DataError, KindError, warn

FEW_ROWS = 32  # up to here, a cell at a time is quicker than a column at a time
MANY_UNSEEN, MANY_GAPS = 10, 20  # fewer rows than these may all be so by chance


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
    if all(schema.are_numbers) and (matrix := frames.float_matrix(table, schema.features)) is not None:
        return matrix
    try:
        if rows := _few_rows(table, schema.features if width == len(schema.columns) else ()):
            return _encode_rows(schema, rows)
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
        if len(sizes) == 1 and sizes.pop() <= FEW_ROWS:
            return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    return frames.few_rows(table, FEW_ROWS)


def _encode_rows(schema: Schema[object], rows: Sequence[Mapping[Any, object]]) -> Floats:
    """A few rows of plain values, where new words slow only their own column. Anything else is a KeyError."""
    try:
        return np.array([_encode_row(schema, row) for row in rows], float)
    except KeyError:
        pass
    matrix, worded = np.empty((len(schema.columns), len(rows))), []
    for column, out in zip(schema.columns, matrix, strict=True):
        cells = [row[column.name] for row in rows]
        try:
            out[:] = [_encode_cell(column, cell) for cell in cells]
        except KeyError:
            if column.holds != "text" or not all(cell is None or type(cell) is str for cell in cells):
                raise
            worded.append((column, cells, out))
    for column, cells, out in worded:
        _encode_column(column, _read(column, cells), out)
    return matrix.T


def _encode_row(schema: Schema[object], row: Mapping[Any, object]) -> list[float]:
    cells = zip(schema.columns, schema.are_numbers, map(row.__getitem__, schema.features), strict=True)
    return [
        x if is_number and type(x) is float else _encode_cell(column, x) for column, is_number, x in cells
    ]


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
    if isinstance(source, Dataset):
        own = source.schema.column(column.name)
        if not (own.is_categorical or column.is_categorical):
            return Points(own.kind, source.numbers(own.name))
        if own.is_categorical and own.holds == column.holds:
            return Categories(own.categories, source.codes[source.schema.positions[own.name]].astype(np.intp))
        source = source.column(own.name)
    if not column.is_categorical:
        return without_text(what, read_column(what, source))
    return read_categories(what, source, _as_text if column.holds == "text" else _as_values)


def _as_text(values: list[Any]) -> list[Any]:
    """A record holds the very object that a categorical type declared, and that training wrote as text."""
    return [value if isinstance(value, str | bytes) else spelled(value) for value in values]


def _as_values(values: list[Any]) -> list[Any]:
    return all_parsed(values) or values


def _encode_column(column: Column, read: Points | Categories, out: Floats) -> None:
    trained = column.holds
    if not (isinstance(read, Points) and read.kind == trained):
        found = holds(read)
        # pandas has no type for dates, so dates and datetimes stand in for each other.
        are_dates = {found, trained} == {"date", "datetime"}
        if found not in (trained, None) and trained in WORDS and not are_dates:
            raise KindError(
                f"column {column.name!r} held {WORDS[str(trained)]} in training but holds "
                f"{WORDS[str(found)]} here ({example_of(read)}): convert it, with None for a gap"
            )
    if isinstance(read, Points) or not column.is_categorical:
        out[:] = as_numbers(read)
        return
    codes = positions_in(column.codes, read.values)
    if (unseen := len(column.categories)) in codes:
        new_values = [value for value, code in zip(read.values, codes, strict=True) if code == unseen]
        if column.kind == "ordered" and is_boolean(column):
            raise KindError(
                f"column {column.name!r} held booleans in training but holds {new_values[0]!r} here: "
                "convert it to booleans, or to 0 and 1"
            )
        warn_of_near_misses(f"column {column.name!r}", new_values, column.categories)
    np.array([*codes, np.nan]).take(read.codes, out=out, mode="clip")


def warn_of_lost_columns(schema: Schema[object], matrix: Floats, is_asked: Callable[[int], bool]) -> None:
    """Warn of columns that are asked about, but hold only gaps and unseen categories in an encoded table."""
    is_suspect = np.isnan(matrix[0])  # the first row clears most columns
    if not schema.is_plain_matrix:
        is_suspect |= matrix[0] == [len(column.categories) or math.nan for column in schema.columns]
    for position in is_suspect.nonzero()[0].tolist():
        column, numbers = schema.columns[position], matrix[:, position]
        if column.is_blank or _has_known(column, numbers[:64]) or _has_known(column, numbers):
            continue
        unseen, what = np.count_nonzero(~np.isnan(numbers)), f"column {column.name!r}"
        if (unseen >= MANY_UNSEEN or len(numbers) >= MANY_GAPS) and is_asked(position):
            known = ", ".join(map(repr, column.categories[:3])) + ", ..." * (len(column.categories) > 3)
            fault = (
                f"holds none of its categories from training ({known})"
                if unseen
                else "is missing in every row"
            )
            warn(
                f"{what} {fault}, so the model's questions about it cannot tell these rows apart: "
                "check that it is filled and coded as it was in training",
                topic=("lost", what),
            )


def _has_known(column: Column, numbers: Floats) -> bool:
    return bool((numbers < len(column.categories) if column.is_categorical else ~np.isnan(numbers)).any())


def example_of(read: Points | Categories) -> str:
    """A row that shows what a column holds: for text, one that is not a number if there is any."""
    if isinstance(read, Points):
        row = int(np.argmin(np.isnan(read.numbers)))
        return f"row {row}: {Column('', read.kind).point(float(read.numbers[row]))}"
    telling = np.array([*(1 + (all_parsed([value]) is None) for value in read.values), 0])
    row = int(np.argmax(telling[read.codes]))
    return f"row {row}: {read.values[read.codes[row]]!r}"


def check_task(schema: Schema[object], of_data: Schema[object]) -> None:
    if schema.task != of_data.task:
        raise DataError(f"the model is for {schema.task}, so make the data with {schema.task}()")


def encode_targets(schema: Schema[object], data: Dataset[object]) -> Floats:
    """A Dataset's targets in a model's encoding. A class that the model never saw gets `len(classes)`."""
    check_task(schema, data.schema)
    if not schema.classes:
        return with_targets_of(schema, data).targets
    if (found := kind_of(data.classes[0])) != (trained := kind_of(schema.classes[0])):
        raise KindError(f"the labels were {WORDS[str(trained)]} in training but are {WORDS[str(found)]} here")
    positions = _class_positions(schema, data)
    if len(schema.classes) in positions:
        warn_of_near_misses("the target", unseen_classes(schema, data), schema.classes)
    return np.array(positions, float)[data.targets.astype(np.intp)]


def with_targets_of(schema: Schema[object], data: Dataset[object]) -> Dataset[object]:
    """A Dataset with just a model's targets, in its order. A model of one may name it among several."""
    given, name = data.schema.targets, dict(schema.roles).get("target")
    if schema.targets == given or schema.task != data.schema.task:
        return data
    if schema.targets or name not in given:
        targets = data.targets[:, target_positions(schema.targets, given, "the model has", "the rows")]
    else:
        targets = data.targets[:, given.index(name)]
    roles = [(role, column and name if role == "target" else column) for role, column in data.schema.roles]
    own = evolve(data.schema, targets=schema.targets, roles=roles)
    return evolve(data, schema=own, targets=targets.copy())


def unseen_classes(schema: Schema[object], data: Dataset[object]) -> list[object]:
    """A Dataset's classes that are none of a model's, even in another type."""
    pairs = zip(data.classes, _class_positions(schema, data), strict=True)
    return [label for label, position in pairs if position == len(schema.classes)]


def _class_positions(schema: Schema[object], data: Dataset[object]) -> list[int]:
    return positions_in({label: position for position, label in enumerate(schema.classes)}, data.classes)
