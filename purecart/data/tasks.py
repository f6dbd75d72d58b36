"""From a raw table and a target to a Dataset."""

import math
from collections.abc import Iterable, Sized
from typing import Any, NamedTuple, cast

import narwhals as nw
import numpy as np

from purecart import options
from purecart.arrays import Array, Bools, Floats
from purecart.data.accidents import warn_of_labels
from purecart.data.cells import WORDS
from purecart.data.columns import as_numbers, holds, is_declared, read_categories, read_column
from purecart.data.dataset import Dataset
from purecart.data.features import Features, read_features, read_matrix
from purecart.data.frames import index_of
from purecart.data.queries import example_of, is_exact
from purecart.data.ranks import Ranker
from purecart.data.schema import NARROW_LABELS, Schema
from purecart.data.tables import (
    RawColumn,
    Table,
    as_column,
    check_aligned,
    check_present,
    check_size,
    columns_of,
)
from purecart.errors import DataError, KindError, OptionError
from purecart.limits import MAX_CLASSES, MAX_WEIGHT


class Roles(NamedTuple):
    """A table's parts. The features stay a 2-D array if that is all that they are."""

    features: dict[str, RawColumn] | Array[Any]
    what: str  # the target, as errors name it
    target: RawColumn
    target_name: str | None
    weights: Floats
    categorical: set[str]

    @property
    def cells(self) -> int:
        features = self.features
        return features.size if isinstance(features, np.ndarray) else len(features) * len(self.weights)


def with_classes(roles: Roles, rank: Ranker, workers: int | None) -> Dataset[Any]:
    """The Dataset whose target is a class."""
    what, labels = roles.what, read_categories(roles.what, roles.target).unordered()
    _check_rows(what, labels.codes == len(labels.values), "is missing")
    if len(labels.values) > MAX_CLASSES:
        raise DataError(
            f"{what} has {len(labels.values):,} classes and the limit is {MAX_CLASSES:,}: is it a regression?"
        )
    if math.inf in labels.values or -math.inf in labels.values:
        _check_rows(what, np.isinf(as_numbers(labels)), "is infinite")
    if not (roles.target_name in roles.categorical or is_declared(roles.target)):
        cure = (
            f"pass categorical=[{roles.target_name!r}]" if roles.target_name else "give it a categorical type"
        )
        warn_of_labels(what, labels.values, len(labels.codes), f"or {cure} if it is as meant")
    dtype = str(getattr(roles.target, "dtype", "")).lower()
    columns, codes, all_levels, starts = _features(roles, rank, workers)
    schema: Schema[object] = Schema(
        columns, labels.values, label_dtype=dtype if dtype in NARROW_LABELS else None
    )
    return Dataset(schema, codes, all_levels, starts, labels.codes.astype(float), roles.weights)


def with_values(roles: Roles, rank: Ranker, workers: int | None) -> Dataset[float]:
    """The Dataset whose target is a number."""
    targets = read_numbers(roles.what, roles.target)
    columns, codes, all_levels, starts = _features(roles, rank, workers)
    return Dataset(Schema(columns), codes, all_levels, starts, targets, roles.weights)


def roles_of(table: Table, target: object, weights: object, categorical: Iterable[str | int]) -> Roles:
    """Tell the features from the target and the weights."""
    if not isinstance(categorical, Iterable):
        raise OptionError(f"categorical must be a list of columns' names, not {categorical!r:.60}")
    listed = [categorical] if isinstance(categorical, str) else list(categorical)
    sources = {"the target": target} | ({} if weights is None else {"the weights": weights})
    named = {role: source for role, source in sources.items() if isinstance(source, str | int | np.integer)}
    matrix = table if type(table) is np.ndarray and not (listed or named) and _is_matrix(table) else None
    columns = {} if matrix is not None else columns_of(table)
    rows = _rows_of(table, columns) if matrix is None else matrix
    names = {role: _name(source, columns) for role, source in named.items()}
    features, given = dict(columns), dict[str, RawColumn]()
    for role, source in sources.items():
        if role in names:
            check_present([names[role]], features, role)
            given[f"{role} {names[role]!r}"] = features.pop(names[role])
        else:
            given[role] = as_column(role, source)
            _check_not_a_feature(role, given[role], features)
    check_aligned({"the table": rows, **given})
    settled, target_name = {_name(column, columns) for column in listed}, names.get("the target")
    check_present(sorted(settled - {target_name}), features, "a feature named in categorical=")
    (what, column), *weighing = given.items()
    row_weights = read_weights(*weighing[0]) if weighing else np.ones(len(rows))
    return Roles(features if matrix is None else matrix, what, column, target_name, row_weights, settled)


def _is_matrix(array: Array[Any]) -> bool:
    if array.ndim != 2 or not array.size:
        return False
    check_size(*array.shape)
    return is_exact(array)


def _rows_of(table: Table, columns: dict[str, RawColumn]) -> Sized:
    """Something as long as the table, with its pandas index if it has one."""
    candidates = [cast(Sized, table), *columns.values()]
    labelled = next((rows for rows in candidates if index_of(rows) is not None), None)
    rows = next(iter(columns.values()), ()) if labelled is None else labelled
    if not (columns and len(rows)):
        raise DataError("the table has no rows" + ("" if columns else " or no columns"))
    return rows


def _check_not_a_feature(role: str, column: RawColumn, features: dict[str, RawColumn]) -> None:
    """Refuse `classification(frame, frame["y"])`, from which a tree would learn y from y."""
    if role == "the target" and isinstance(column, nw.Series) and (name := str(column.name)) in features:
        feature = features[name]
        if column.to_list() == (feature.to_list() if isinstance(feature, nw.Series) else list(feature)):
            raise DataError(f"the target is also the table's column {name!r}: pass that name as the target")


def _features(roles: Roles, rank: Ranker, workers: int | None) -> Features:
    if workers is not None:
        options.whole("workers", workers, 1)
    if isinstance(roles.features, np.ndarray):
        return read_matrix(roles.features, rank, workers)
    return read_features(roles.features, len(roles.weights), roles.categorical, rank, workers)


def _name(column: object, names: Iterable[str]) -> str:
    """A column's name. In an array, the number 2 means x2."""
    return f"x{column}" if not isinstance(column, str) and f"x{column}" in names else str(column)


def _check_rows(what: str, faulty: Bools, fault: str) -> None:
    if faulty.any():
        rows = np.flatnonzero(faulty)
        more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        raise DataError(f"{what} {fault} in row {rows[0]}{more}: drop or mend those rows")


def read_numbers(what: str, column: RawColumn) -> Floats:
    """A copy of a column that must hold a finite number in every row."""
    read = read_column(what, column)
    if (kind := holds(read)) not in ("number", None):
        raise KindError(f"{what} must be numbers but holds {WORDS[str(kind)]} ({example_of(read)})")
    numbers = as_numbers(read) + 0.0
    _check_rows(what, np.isnan(numbers), "is missing")
    _check_rows(what, np.isinf(numbers), "is infinite")
    return numbers


def read_weights(what: str, column: RawColumn) -> Floats:
    """A copy of a column of weights."""
    weights = read_numbers(what.replace("weights", "weight"), column)
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise DataError(f"{what} must not be negative, but row {row} has {weights[row]}")
    if not weights.any():
        raise DataError(f"{what} are all zero: at least one row needs a positive weight")
    if (weights / MAX_WEIGHT).sum() > 1 or weights[weights > 0].min() < 1 / MAX_WEIGHT:
        raise DataError(
            f"{what} must be at least {1 / MAX_WEIGHT:g} and sum to at most {MAX_WEIGHT:g}: rescale them"
        )
    return weights
