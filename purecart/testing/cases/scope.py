"""The tables that a learner can take."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, get_args

from attrs import field, frozen
from attrs.validators import optional

from purecart._support.options import one_of, validator, whole
from purecart.testing.conventions import IS_FLAG
from purecart.testing.raw import Task

ColumnKind: TypeAlias = Literal["number", "category", "ordered", "boolean", "time"]

KINDS: tuple[ColumnKind, ...] = get_args(ColumnKind)


def _some_of(name: str, given: Iterable[str], words: tuple[str, ...]) -> tuple[Any, ...]:
    chosen = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    for word in chosen or (None,):
        one_of(f"each of {name}", word, words)
    return chosen


def _tasks(given: Iterable[str]) -> tuple[Task, ...]:
    return _some_of("tasks", given, get_args(Task))


def _kinds(given: Iterable[str]) -> tuple[ColumnKind, ...]:
    return _some_of("kinds", given, KINDS)


@frozen(kw_only=True)
class Scope:
    """The tables that a learner can take. By default, all that a textbook CART does.

    Attributes:
        tasks: Some of "classification", "regression" and "survival".
        kinds: The kinds of column, from "number", "category", "ordered", "boolean" and "time".
        gaps: Whether features may have missing values.
        weights: Whether rows may have weights, 0 among them.
        extreme: Whether numbers may be huge, tiny, infinite, far from 0, inexact or one bit apart, and
            whether text may be long, empty, beyond ASCII, or like a number or the mark of a gap.
        max_rows: The most rows. The largest tables have 70,000.
        max_columns: The most features. The widest tables have 300.
        max_classes: The most classes. Some tables have 300.
        max_targets: The most targets of a regression. The tables have up to 3.
        max_values: The most values in a column of unordered categories. Some have 70.

    >>> Scope(tasks=["classification"], kinds=["number"], gaps=False).kinds
    ('number',)
    """

    tasks: tuple[Task, ...] = field(default=("classification", "regression"), converter=_tasks)
    kinds: tuple[ColumnKind, ...] = field(default=KINDS, converter=_kinds)
    gaps: bool = field(default=True, validator=IS_FLAG)
    weights: bool = field(default=True, validator=IS_FLAG)
    extreme: bool = field(default=True, validator=IS_FLAG)
    max_rows: int | None = field(default=None, validator=optional(validator(whole, 1)))
    max_columns: int | None = field(default=None, validator=optional(validator(whole, 1)))
    max_classes: int | None = field(default=None, validator=optional(validator(whole, 2)))
    max_targets: int = field(default=1, validator=validator(whole, 1))
    max_values: int | None = field(default=None, validator=optional(validator(whole, 2)))


def at_most(count: int, limit: int | None) -> int:
    return min(count, limit or count)
