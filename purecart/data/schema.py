"""What a model knows of its columns and its target, and how their values are held as numbers."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args

import numpy as np
from attrs import field, frozen

from purecart._support.arrays import Array
from purecart._support.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS
from purecart._support.options import validator
from purecart._support.pickling import PickledByName
from purecart._support.plurals import counted
from purecart.errors import ModelError

Point: TypeAlias = float | dt.date | dt.datetime | dt.time | dt.timedelta
Value: TypeAlias = str | bool | int | Point
Kind: TypeAlias = Literal["number", "category", "ordered", "date", "datetime", "instant", "time", "duration"]
Loss: TypeAlias = Literal["squared_error", "absolute_error", "poisson"]
Impurity: TypeAlias = Literal["gini", "entropy", "misclassification"]
Role: TypeAlias = Literal["target", "weights", "exposure", "time"]

Label = TypeVar("Label", covariant=True)

EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)
DAY = 86_400_000_000


def kind_of(value: object) -> Kind | Literal["text"] | None:
    """The kind of a single value, or None if it is of no kind that a table may hold."""
    match value:
        case str():
            return "text"
        case int() | float():
            return "number"
        case dt.datetime():
            return "datetime" if value.utcoffset() is None else "instant"
        case dt.date():
            return "date"
        case dt.time():
            return "time" if value.tzinfo is None else None
        case dt.timedelta():
            return "duration"
    return None


def to_number(point: Point) -> float:
    """An ordered value as a number. Dates, times and durations count microseconds."""
    match point:
        case dt.datetime():
            point = point - (EPOCH if point.utcoffset() is None else EPOCH.replace(tzinfo=dt.UTC))
        case dt.date():
            point = point - EPOCH.date()
        case dt.time():
            point = dt.datetime.combine(EPOCH, point) - EPOCH
    return -(point // -MICROSECOND) if isinstance(point, dt.timedelta) else point


def _values(values: Iterable[object]) -> tuple[Any, ...]:
    held = tuple(values)
    if set(map(type, held)) <= {str, int, Column}:
        return held
    return tuple(value.item() if isinstance(value, np.generic) else value for value in held)


def _check_distinct(what: str, values: tuple[object, ...], most: int) -> None:
    if len(values) > most:
        raise ModelError(f"{what} number {len(values):,}, and the limit is {most:,}")
    if set(map(type, values)) not in ({str}, {int}):
        kinds = set(map(kind_of, values))
        if None in kinds or len(kinds) > 1 or any(value != value for value in values):
            raise ModelError(f"{what} must be all text, all numbers, or all dates or times of one kind")
    if len(set(values)) < len(values):
        raise ModelError(f"{what} must be distinct")


@frozen(cache_hash=True)
class Column:
    """A feature: its name, its kind and, for the kinds "category" and "ordered", its values.

    An "instant" is a datetime with a time zone. Booleans are the ordered categories False and True.
    A column `is_blank` if it held only gaps. Its kind is then a guess, and prediction accepts anything in it.

    >>> Column("size", "ordered", ("S", "M", "L")).codes["L"]
    2
    """

    name: str
    kind: Kind = "number"
    categories: tuple[Value, ...] = field(default=(), converter=_values)
    is_blank: bool = field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.name, str) or self.kind not in KINDS:
            raise ModelError(f"a column needs a text name and a kind from {KINDS}, unlike {self!r}")
        if self.categories:
            _check_distinct(f"the categories of column {self.name!r}", self.categories, MAX_CATEGORIES)
            if not self.is_categorical:
                raise ModelError(f"column {self.name!r} is of kind {self.kind!r}, which has no categories")

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("category", "ordered")

    @cached_property
    def holds(self) -> Kind | Literal["text"] | None:
        """The kind of its values, which for categories is that of the categories themselves."""
        return kind_of(self.categories[0]) if self.categories else self.kind

    @cached_property
    def codes(self) -> Mapping[Value, int]:
        """The number that stands for each category. An unseen one gets `len(categories)`."""
        return MappingProxyType({category: code for code, category in enumerate(self.categories)})

    @property
    def grain(self) -> float:
        """The step that a threshold on this column is a multiple of, or 0 for any number."""
        return 0.0 if self.kind == "number" else float(DAY) if self.kind == "date" else 1.0

    @property
    def span(self) -> tuple[float, float]:
        """The least and greatest numbers that stand for a value in a column of dates, times or durations."""
        kind = dt.timedelta if self.kind == "duration" else dt.time if self.kind == "time" else dt.datetime
        return float(to_number(kind.min)), float(to_number(kind.max))

    def point(self, number: float) -> Point:
        """The value that a number stands for in this column: the inverse of `to_number`."""
        if self.kind == "number" or math.isinf(number):
            return number
        span = min(int(number), dt.timedelta.max // MICROSECOND) * MICROSECOND
        if self.kind == "duration":
            return span
        moment = EPOCH + min(span, dt.datetime.max - EPOCH)
        if self.kind == "instant":
            return moment.replace(tzinfo=dt.UTC)
        return moment.date() if self.kind == "date" else moment.time() if self.kind == "time" else moment


KINDS = get_args(Kind)


def is_boolean(column: Column) -> bool:
    return len(column.categories) == 2 and all(isinstance(value, bool) for value in column.categories)


def _check_among(name: str, value: object, words: object) -> None:
    if value not in get_args(words):
        raise ModelError(f"{name} must be one of {get_args(words)}, not {value!r:.60}")


def _numbers(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(map(float, values))


def _matrix(rows: Iterable[Iterable[float]]) -> tuple[tuple[float, ...], ...]:
    return tuple(map(_numbers, rows))


def _names(names: Iterable[str]) -> frozenset[str]:
    return frozenset(names)


def _pairs(pairs: Iterable[tuple[str, Any]]) -> tuple[tuple[str, Any], ...]:
    return tuple((key, value) for key, value in pairs)


@frozen(cache_hash=True, getstate_setstate=False)
class Schema(Generic[Label], PickledByName):
    """The columns of a table and the nature of its target.

    Attributes:
        columns: The features, in order.
        classes: The labels, in the order of every vector of counts. Empty for regression.
        targets: For a regression of several targets, their names, in the order of every vector of values.
            Otherwise empty.
        loss: For regression, what the leaves minimise.
        costs: `costs[true][predicted]`, by position in `classes`. Empty if every mistake costs 1.
        prior_weights: A factor for each class that turns its share in training into its prior. Empty if
            there are no priors.
        label_dtype: The numpy type of predicted labels, where it is narrower than their Python type.
        criterion: For classes, the built-in impurity that the tree was grown by, in which `impurity` and
            `importance` measure it.
        monotonic: The features that the tree was constrained by, each with 1 or -1: the way in which the
            value, or the second class's probability, moves as the feature rises.
        roles: Pairs of "target", "weights", "exposure" or "time" and the column that held it in training,
            where `evaluate` looks for it in a frame. Any but the target has None if it came as values. With
            a "time", the task is survival and the target is the event. Of several targets, the first stands
            for all.
        flags: The columns of numbers in which training had just 0 and 1, and which so print as flags.

    The last five change no prediction, so they do not count in `==`.

    >>> Schema([Column("age"), Column("home", "category", ("own", "rent"))], ("bad", "good")).features
    ('age', 'home')
    """

    columns: tuple[Column, ...] = field(converter=_values)
    classes: tuple[Label, ...] = field(default=(), converter=_values)
    targets: tuple[str, ...] = field(default=(), converter=_values, repr=False, kw_only=True)
    loss: Loss = field(default="squared_error", validator=validator(_check_among, Loss), kw_only=True)
    costs: tuple[tuple[float, ...], ...] = field(default=(), converter=_matrix, kw_only=True)
    prior_weights: tuple[float, ...] = field(default=(), converter=_numbers, kw_only=True)
    label_dtype: str | None = field(default=None, eq=False, repr=False, kw_only=True)
    criterion: Impurity = field(
        default="gini", validator=validator(_check_among, Impurity), eq=False, repr=False, kw_only=True
    )
    monotonic: tuple[tuple[str, int], ...] = field(
        default=(), converter=_pairs, eq=False, repr=False, kw_only=True
    )
    roles: tuple[tuple[str, str | None], ...] = field(
        default=(), converter=_pairs, eq=False, repr=False, kw_only=True
    )
    flags: frozenset[str] = field(default=frozenset(), converter=_names, eq=False, repr=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not all(isinstance(column, Column) for column in self.columns):
            raise ModelError("a schema's columns must be Column values")
        _check_distinct("the columns' names", self.features, MAX_COLUMNS)
        _check_distinct("the classes", self.classes, MAX_CLASSES)
        _check_distinct("the targets' names", self.targets, MAX_COLUMNS)
        is_several = len(self.targets) > 1 and all(isinstance(name, str) for name in self.targets)
        if self.targets and (not is_several or self.task != "regression" or self.monotonic):
            raise ModelError("targets must be two or more names, for a regression with no constraints")
        if self.monotonic and (
            len(self.classes) > 2
            or not all(name in self.positions and sign in (1, -1) for name, sign in self.monotonic)
        ):
            raise ModelError("monotonic must pair features with 1 or -1, for regression or two classes")
        if not all(role in get_args(Role) and isinstance(name, str | None) for role, name in self.roles):
            raise ModelError(f"roles must pair some of {get_args(Role)} with a column's name or None")
        lists = [*self.costs, *filter(None, [self.costs, self.prior_weights])]
        if any(len(entries) != len(self.classes) for entries in lists):
            raise ModelError("costs and prior weights need one entry for each class")
        if not all(0 <= cost < math.inf for row in self.costs for cost in row):
            raise ModelError("costs must be finite and not negative")
        if not all(0 < weight < math.inf for weight in self.prior_weights):
            raise ModelError("prior weights must be finite and positive")
        if self.label_dtype is not None and not self._fits(self.label_dtype):
            raise ModelError(f"the classes cannot be held as {self.label_dtype!r}")

    def _fits(self, dtype: str) -> bool:
        try:
            held = np.array(self.classes, dtype) if dtype in NARROW_LABELS else None
        except (OverflowError, TypeError, ValueError):
            return False
        return held is not None and tuple(held.tolist()) == self.classes

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """Each feature's position among the columns."""
        return MappingProxyType({name: position for position, name in enumerate(self.features)})

    @cached_property
    def are_numbers(self) -> tuple[bool, ...]:
        """Whether each column is of the kind "number"."""
        return tuple(column.kind == "number" for column in self.columns)

    @cached_property
    def is_plain_matrix(self) -> bool:
        """Whether the columns are those of a 2-D array of numbers."""
        return all(c.kind == "number" and c.name == f"x{i}" for i, c in enumerate(self.columns))

    @property
    def task(self) -> Literal["classification", "regression", "survival"]:
        """The verb that makes a Dataset of this kind."""
        return (
            "classification" if self.classes else "survival" if "time" in dict(self.roles) else "regression"
        )

    @property
    def n_outputs(self) -> int:
        """How many numbers a node gives: a probability for each class, or a value for each target."""
        return len(self.classes or self.targets) or 1

    def column(self, name: str) -> Column:
        return self.columns[self.positions[name]]

    def in_brief(self) -> str:
        """The size, task and constraints, as the repr of a Dataset or model states them."""
        task = counted(len(self.classes), "class", "classes") if self.classes else self.task
        task = counted(len(self.targets), "target") if self.targets else task
        ways = [f"{name!r} ({'rising' if sign > 0 else 'falling'})" for name, sign in self.monotonic[:5]]
        more = f" and {len(self.monotonic) - 5:,} more" if self.monotonic[5:] else ""
        constraints = f", monotonic in {', '.join(ways)}{more}" if ways else ""
        return f"{counted(len(self.columns), 'feature')}, {task}{constraints}"

    def labels(self) -> Array[np.generic]:
        """The classes as an array of their own type."""
        types = set(map(type, self.classes))
        is_plain = types in PLAIN_LABELS and not any(
            isinstance(label, int) and abs(label) >= 2**63 for label in self.classes
        )
        return np.array(self.classes, self.label_dtype or (None if is_plain else object))


def check_one_target(schema: Schema[object], verb: str) -> None:
    """Refuse a model of several targets."""
    if schema.targets:
        raise ModelError(
            f"{verb} takes a model of one target, not of several targets: "
            f"pass each in turn, as in purecart.one_target(model, {schema.targets[0]!r})"
        )


NARROW_LABELS = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64", "float16", "float32")
PLAIN_LABELS = ({bool}, {int}, {float})
