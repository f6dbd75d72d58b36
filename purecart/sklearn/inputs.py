"""scikit-learn's X, y and sample_weight, as the tables and columns that purecart reads."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from attrs import evolve
from narwhals import dependencies
from scipy import sparse  # type: ignore[import-untyped, unused-ignore]
from sklearn.utils.validation import check_array, column_or_1d

from purecart._support.lazy import refuse_partitioned
from purecart._support.limits import EXACT
from purecart.data.dataset import Dataset
from purecart.data.read.tables import Table, columns_of
from purecart.data.schema import Column
from purecart.errors import DataError

MAX_DENSE_CELLS = 2**28


def names_of(table: Any) -> list[Any] | None:
    """The names of a data frame's columns, or None for anything else."""
    if dependencies.is_pandas_dataframe(table):
        return list(table.columns.tolist())
    if dependencies.is_polars_dataframe(table):
        return table.columns
    if isinstance(table, np.ndarray | list):
        return None
    refuse_partitioned("X", table)
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    return frame.columns if isinstance(frame, nw.DataFrame) else None


def as_matrix(table: Any) -> Any:
    """Anything but a data frame, as a dense 2-D array."""
    if type(table) is np.ndarray and table.ndim == 2 and table.size and table.dtype.kind != "c":
        return table
    if sparse.issparse(table):
        if np.prod(table.shape, dtype=float) > MAX_DENSE_CELLS:
            raise DataError(
                f"X is sparse, of shape {table.shape}, and purecart would make it dense: pass categories "
                "without one-hot encoding, or call X.toarray() if you have the memory"
            )
        table = table.toarray()
    try:
        return check_array(_as_array(table), dtype=None, ensure_all_finite=False, input_name="X")
    except ValueError as error:
        raise DataError(f"X must be a data frame or a 2-D array. {error}") from None


def _as_array(values: Any) -> Any:
    """An array in which numbers beside text stay numbers, and masked values are gaps."""
    refuse_partitioned("an estimator's input", values)
    if np.ma.isMaskedArray(values):
        values = values.tolist()
    array = np.asarray(values)
    return np.array(values, object) if array.dtype.kind == "U" and array is not values else array


def renamed(table: Table, names: Sequence[str]) -> Table:
    """A table's columns under other names, by position."""
    return dict(zip(names, columns_of(table).values(), strict=True))


def _by_position(column: Any) -> Any:
    """A column without its name or pandas' labels, both of which scikit-learn ignores."""
    if dependencies.is_pandas_series(column):
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if dependencies.is_polars_series(column):
        return column.to_numpy() if column.dtype.is_float() else column.alias("")
    return _as_array(column)


def as_target(y: object) -> Any:
    if y is None:
        raise DataError("fit requires y to be passed, but the target y is None")
    if sparse.issparse(y):
        raise DataError("sparse multilabel-indicator for y is not supported: pass y.toarray()")
    column = _by_position(y)
    if len(column.shape) == 1:
        return column
    if column.shape[1:] == (1,):
        return column_or_1d(column, warn=True)
    if len(column.shape) == 2 and column.shape[1]:
        return column
    raise DataError(f"y should be a 1d array or a dense 2d array, not of shape {column.shape}")


def as_weights(sample_weight: object, rows: int) -> Any:
    if sample_weight is None:
        return None
    return np.full(rows, sample_weight) if isinstance(sample_weight, Real) else _by_position(sample_weight)


def check_discrete(labels: Any) -> None:
    """Refuse fractions as classes, as scikit-learn's metrics would, and integers that were rounded."""
    if getattr(labels.dtype, "kind", None) == "f":
        numbers = np.asarray(labels, float)
        if (np.floor(numbers) < numbers).any():
            raise DataError(
                "Unknown label type: continuous. y holds fractions: use a regressor, or give classes as text"
            )
        if numbers.ndim == 2 and (np.isfinite(numbers) & (abs(numbers) >= EXACT)).any():
            raise DataError(
                "y's columns have become floats, in which labels past 2^53 may have merged: give every "
                "column one type of integer, or text"
            )


def open_to_any_kind(data: Dataset[object]) -> Dataset[object]:
    """Let a column of only gaps hold anything later: a fold may have missed all of its text."""
    is_blank = (np.diff(data.starts) == 1).tolist()
    if not any(is_blank):
        return data
    columns = [
        Column(column.name, "category") if blank else column
        for column, blank in zip(data.schema.columns, is_blank, strict=True)
    ]
    return evolve(data, schema=evolve(data.schema, columns=columns))
