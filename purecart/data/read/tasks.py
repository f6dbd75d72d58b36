"""From a raw table and a target to a Dataset."""

import math
from collections.abc import Collection, Iterable, Sequence, Sized
from typing import Any, NamedTuple, cast

import narwhals as nw
import numpy as np

from purecart._support import options
from purecart._support.arrays import Array, Bools, Floats, Ints
from purecart._support.limits import MAX_CLASSES, MAX_WEIGHT
from purecart.data.dataset import Dataset
from purecart.data.encode import example_of, is_exact
from purecart.data.follow_up import FollowUp
from purecart.data.read.cells import WORDS, plain_value
from purecart.data.read.columns import (
    Categories,
    Points,
    as_numbers,
    holds,
    is_declared,
    read_categories,
    read_column,
    without_text,
)
from purecart.data.read.features import Features, read_features, read_matrix
from purecart.data.read.frames import as_series, index_of, listed, name_of
from purecart.data.read.ranks import Ranker, rank
from purecart.data.read.tables import (
    RawColumn,
    Table,
    as_column,
    check_aligned,
    check_present,
    check_size,
    columns_of,
)
from purecart.data.read.targets import check_distinct, listed_names, target_columns
from purecart.data.schema import NARROW_LABELS, Loss, Schema
from purecart.data.warnings import warn_of_labels
from purecart.errors import DataError, KindError, OptionError

MOST_LEVELS = 8  # of a column's name in pandas
NAME = str | int | np.integer
ONE_TARGET = "only regression takes several targets, such as a column of 0 and 1 for each label"
DAY = 86_400e6  # microseconds


class Roles(NamedTuple):
    """A table's parts. The features stay a 2-D array if that is all that they are."""

    features: dict[str, RawColumn] | Array[Any]
    what: str  # the target, as errors name it
    target: RawColumn
    target_name: str | None
    weights: Floats
    categorical: set[str]
    exposure: Floats | None
    time: tuple[str, RawColumn] | None  # as errors name it, and its values
    index: Any  # pandas' labels for the rows
    names: tuple[tuple[str, str | None], ...]  # a schema's `roles`
    several: dict[str, tuple[str, RawColumn]]  # by name, each of several targets. `target` is then the first

    @property
    def loss(self) -> Loss:
        return "squared_error" if self.exposure is None else "poisson"

    @property
    def cells(self) -> int:
        features = self.features
        return features.size if isinstance(features, np.ndarray) else len(features) * len(self.weights)


def with_classes(roles: Roles, rank: Ranker, workers: int | None) -> Dataset[Any]:
    """The Dataset whose target is a class."""
    what, declared = roles.what, read_categories(roles.what, roles.target)
    labels = declared.unordered()
    _check_rows(what, labels.codes == len(labels.values), "is missing")
    if len(labels.values) > MAX_CLASSES:
        raise DataError(
            f"{what} has {len(labels.values):,} classes and the limit is {MAX_CLASSES:,}: is it a regression?"
        )
    if math.inf in labels.values or -math.inf in labels.values:
        _check_rows(what, np.isinf(as_numbers(labels)), "is infinite")
    if not is_declared(roles.target):
        warn_of_classes(roles, labels.values, np.bincount(labels.codes))
    dtype = str(getattr(roles.target, "dtype", "")).lower()
    columns, codes, all_levels, starts = _features(roles, rank, workers)
    schema: Schema[object] = Schema(
        columns, labels.values, label_dtype=dtype if dtype in NARROW_LABELS else None, roles=roles.names
    )
    order = tuple(filter(set(labels.values).__contains__, declared.values)) if declared.ordered else ()
    targets = labels.codes.astype(float)
    return Dataset(schema, codes, all_levels, starts, targets, roles.weights, order, roles.index)


def warn_of_classes(roles: Roles, classes: Sequence[object], counts: Ints) -> None:
    if (name := roles.target_name) not in roles.categorical:
        cure = f"pass categorical=[{name!r}]" if name else "give it a categorical type"
        warn_of_labels(roles.what, classes, counts, f"or {cure} if it is as meant")


def with_values(roles: Roles, rank: Ranker, workers: int | None) -> Dataset[float]:
    """The Dataset whose target is a number or several, which are rates if there is exposure."""
    each, weights = [], roles.weights
    for what, column in roles.several.values() or [(roles.what, roles.target)]:
        each.append(read_numbers(what, column))
        if roles.exposure is not None:
            each[-1], weights = _rates(what, each[-1], roles.exposure, roles.weights)
    targets = np.column_stack(each) if roles.several else each[0]
    columns, codes, all_levels, starts = _features(roles, rank, workers)
    schema: Schema[float] = Schema(columns, loss=roles.loss, roles=roles.names, targets=roles.several)
    return Dataset(schema, codes, all_levels, starts, targets, weights, index=roles.index)


def with_times(roles: Roles, rank: Ranker, workers: int | None) -> Dataset[float]:
    """The Dataset whose target is an event, which ends a time that may be censored."""
    if roles.time is None:
        raise OptionError("time must be a column's name or a time for each row, not None")
    event = roles.what.replace("target", "event", 1), roles.target
    for what, column in (roles.time, event):
        _check_no_source(what, column, roles.features if isinstance(roles.features, dict) else ())
    follow_up = FollowUp(read_times(*roles.time), read_events(*event), roles.weights)
    targets, weights = follow_up.as_rates()
    columns, codes, all_levels, starts = _features(roles, rank, workers)
    schema: Schema[float] = Schema(columns, loss="poisson", roles=roles.names)
    return Dataset(schema, codes, all_levels, starts, targets, weights, (), roles.index, follow_up)


def _rates(what: str, counts: Floats, exposure: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Events per unit of exposure, and weights under which their mean is all events over all exposure."""
    _check_rows(f"{what}, a count of events,", counts < 0, "is negative")
    _check_rows("the exposure", (exposure == 0) & (counts > 0), "is 0, though there are events,")
    with np.errstate(over="ignore"):
        rates, exposed = counts / np.where(exposure > 0, exposure, 1), weights * exposure
    _check_rows(f"{what}, divided by the exposure,", np.isinf(rates), "is infinite")
    return rates, read_weights("the weights, multiplied by the exposure,", exposed)


def roles_of(
    table: Table,
    target: object,
    weights: object,
    categorical: Iterable[str | int],
    exposure: object = None,
    time: object = None,
    *,
    takes_several: bool = False,
) -> Roles:
    """Tell the features from the target, the weights, the exposure and the time."""
    if not isinstance(categorical, Iterable):
        raise OptionError(f"categorical must be a list of columns' names, not {categorical!r:.60}")
    chosen = [categorical] if isinstance(categorical, str) else list(categorical)
    optional = {"the weights": weights, "the exposure": exposure, "the time": time}
    sources = {"the target": target} | {role: s for role, s in optional.items() if s is not None}
    has_names = chosen or any(isinstance(source, NAME) for source in sources.values())
    is_plain = type(table) is np.ndarray and not has_names and _is_matrix(table)
    matrix = cast(Array[Any], table) if is_plain and not _starts_with_text(target, takes_several) else None
    columns = {} if matrix is not None else columns_of(table)
    rows = _rows_of(table, columns) if matrix is None else matrix
    several = _several(target, columns, len(rows), takes_several)
    sources["the target"] = next(iter(several.values()), target)
    names = {role: _name(source, columns) for role, source in sources.items() if isinstance(source, NAME)}
    for role, source in sources.items():  # a tuple is values, unless it is a name in levels
        if isinstance(source, tuple) and len(source) <= MOST_LEVELS and _name(source, columns) in columns:
            names[role] = _name(source, columns)
    features, given = dict(columns), dict[str, tuple[str, RawColumn]]()
    several = {name: _taken(name, source, features) for name, source in several.items() if len(several) > 1}
    for role, source in sources.items():
        if several and role == "the target":
            given[role] = next(iter(several.values()))
            continue
        if role in names:
            _check_free([names[role]], columns, features, role)
            given[role] = f"{role} {names[role]!r}", features.pop(names[role])
            continue
        given[role] = role, as_column(role, source)
        if (name := _column_behind(given[role][1], features)) is not None:
            if role == "the target" and time is None:
                _refuse_as_feature(name)
            names[role] = name
            del features[name]
    matched = {"the table": rows, **dict(given.values()), **dict(several.values())}
    check_aligned(matched)
    settled, target_name = {_name(column, columns) for column in chosen}, names.get("the target")
    _check_free(sorted(settled - {target_name}), columns, features, "a feature named in categorical=")
    return Roles(
        features if matrix is None else matrix,
        *given["the target"],
        target_name,
        np.ones(len(rows)) if weights is None else read_weights(*given["the weights"]),
        settled,
        None if exposure is None else _read_exposure(*given["the exposure"]),
        given.get("the time"),
        next((index for index in map(index_of, matched.values()) if index is not None), None),
        # A series' own name is not kept: the logarithm of a column has that column's name.
        tuple((r.removeprefix("the "), names.get(r)) for r in sources if r in names or r != "the target"),
        several,
    )


def _check_free(names: list[str], columns: Collection[str], features: Collection[str], role: str) -> None:
    """Refuse a column that is absent, or that another role has taken."""
    check_present(names, columns, role)
    for name in names:
        if name not in features:
            raise DataError(f"the column {name!r} is {role} and has another role too: give each column one")


def _starts_with_text(target: Any, takes_several: bool) -> bool:
    """Whether a target may be a list of names, for which a matrix must be taken apart."""
    is_list = isinstance(target, list | tuple) or (isinstance(target, np.ndarray) and target.ndim == 1)
    return takes_several and is_list and any(isinstance(first, str) for first in target[:1])


def _several(target: object, columns: Collection[str], rows: int, takes_several: bool) -> dict[str, Any]:
    """By name, the targets in a list of names or in a table of them: each a column's name, or values."""
    if isinstance(target, tuple) and len(target) <= MOST_LEVELS and _name(target, columns) in columns:
        return {}
    if takes_several:
        names = listed_names(target, columns, rows)
        check_distinct(names)
        return {name: name for name in names} or target_columns(target)
    is_short = isinstance(target, list | tuple) and 1 < len(target) != rows
    if (shape := tuple(getattr(target, "shape", ())))[1:2] > (1,):
        raise DataError(f"the target must have one value for each row, not shape {shape}: {ONE_TARGET}")
    if is_short and (names := listed_names(target, columns, rows)) and set(names) <= set(columns):
        raise DataError(f"the target lists {len(names):,} columns: {ONE_TARGET}")
    return {}


def _taken(name: str, source: Any, features: dict[str, RawColumn]) -> tuple[str, RawColumn]:
    """One of several targets, as errors name it, and its values. A named one leaves the features."""
    if isinstance(source, str):
        check_present([name], features, "a target")
        source = features.pop(name)
    elif (behind := _column_behind(source, features)) is not None:
        _refuse_as_feature(behind)
    return f"the target {name!r}", source


def _refuse_as_feature(name: str) -> None:
    """A tree would learn y from y."""
    raise DataError(f"the target is also the table's column {name!r}: pass that name as the target")


def targets_of(
    table: Table,
    has_classes: bool,
    target: object,
    weights: object = None,
    exposure: object = None,
    time: object = None,
) -> Dataset[Any]:
    """A Dataset with no features, for a model to be judged by. Nothing is learned, so nothing is doubted."""
    takes_several = not has_classes and time is None
    if (series := as_series(target)) is not None:
        target = _column_behind(series, columns_of(table)) or target
    elif takes_several and (own := target_columns(target)):
        columns = columns_of(table)
        target = [*own] if all(_column_behind(column, columns) for column in own.values()) else target
    roles = roles_of(table, target, weights, (), exposure, time, takes_several=takes_several)
    roles = roles._replace(features={}, target_name="", categorical={""})
    return (with_classes if has_classes else with_values if time is None else with_times)(roles, rank, 1)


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


def _column_behind(column: RawColumn, features: dict[str, RawColumn]) -> str | None:
    """The name of the table's column, if a series such as `frame["y"]` has its name and its values."""
    if not isinstance(column, nw.Series) or (name := _name(name_of(column), features)) not in features:
        return None
    feature = features[name]
    values = listed(feature) if isinstance(feature, nw.Series) else list(feature)
    return name if listed(column) == values else None


def _check_no_source(what: str, column: RawColumn, features: Collection[str]) -> None:
    """Refuse a series such as `frame["status"] == 2` while the column that it came from is a feature."""
    if isinstance(column, nw.Series) and (name := _name(name_of(column), features)) in features:
        raise DataError(
            f"{what} comes from the table's column {name!r}, which as a feature would give it away: drop "
            "that column, or put the new values in it and pass its name"
        )


def _features(roles: Roles, rank: Ranker, workers: int | None) -> Features:
    if workers is not None:
        options.whole("workers", workers, 1)
    if isinstance(roles.features, np.ndarray):
        return read_matrix(roles.features, rank, workers)
    return read_features(roles.features, len(roles.weights), roles.categorical, rank, workers)


def _name(column: object, names: Collection[str]) -> str:
    """A column's name. In an array 2 means x2, and under pandas' levels of names "y" means ("y", "")."""
    if not isinstance(column, str) and f"x{column}" in names:
        return f"x{column}"
    levels = tuple(map(plain_value, column if isinstance(column, tuple) else [column]))
    padded = (str(levels + ("",) * blanks) for blanks in range(MOST_LEVELS))
    return next((name for name in (str(column), *padded) if name in names), str(column))


def _check_rows(what: str, faulty: Bools, fault: str) -> None:
    if faulty.any():
        rows = np.flatnonzero(faulty)
        more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        raise DataError(f"{what} {fault} in row {rows[0]}{more}: drop or mend those rows")


def read_numbers(what: str, column: RawColumn) -> Floats:
    """A copy of a column that must hold a finite number in every row."""
    return _numbers(what, read_column(what, column))


def _numbers(what: str, read: Points | Categories) -> Floats:
    read = without_text(what, read)
    if (kind := holds(read)) not in ("number", None):
        raise KindError(f"{what} must be numbers but holds {WORDS[str(kind)]} ({example_of(read)})")
    numbers = as_numbers(read) + 0.0
    _check_rows(what, np.isnan(numbers), "is missing")
    _check_rows(what, np.isinf(numbers), "is infinite")
    return numbers


def read_times(what: str, column: RawColumn) -> Floats:
    """Numbers, or durations as days."""
    read = read_column(what, column)
    times = _numbers(what, Points("number", as_numbers(read) / DAY) if holds(read) == "duration" else read)
    _check_rows(what, times < 0, "is negative")
    return times


def read_events(what: str, column: RawColumn) -> Bools:
    """Which of two words or codes means an event is never guessed: "no" may answer "alive?"."""
    read = without_text(what, read_column(what, column))
    if holds(read) in ("number", None):
        events = _numbers(what, read)
        if not len(rows := np.flatnonzero((events != 0) & (events != 1))):
            return events > 0
        found = f"row {rows[0]} has {events[rows[0]]:g}"
    else:
        found = f"it holds {WORDS[str(holds(read))]} ({example_of(read)})"
    raise DataError(
        f"{what} must be 1 or True for an event and 0 or False for a censored row, but {found}: "
        "compare the column with the code that means an event"
    )


def _read_exposure(what: str, column: RawColumn) -> Floats:
    exposure = read_numbers(what, column)
    _check_rows(what, exposure < 0, "is negative")
    if not exposure.any():
        raise DataError(f"{what} is 0 in every row: at least one row needs some")
    return exposure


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
