"""A small table in plain Python values, which any learner can read and a person can paste."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, TypeAlias, cast, get_args

import numpy as np
from attrs import evolve, field, frozen

from purecart._support import options
from purecart._support.arrays import Floats
from purecart.data.dataset import Dataset
from purecart.data.read.levels import end_to_end
from purecart.data.read.tables import check_present
from purecart.data.schema import Column
from purecart.errors import DataError, DataWarning
from purecart.trees.reading import classification, regression, survival

Task: TypeAlias = Literal["classification", "regression", "survival"]
Cells: TypeAlias = tuple[object, ...]


def _cells(values: Iterable[object]) -> Cells:
    return tuple(
        value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value for value in values
    )


def _targets(values: Iterable[Any]) -> Cells:
    return tuple(_cells(v) if isinstance(v, list | tuple | np.ndarray) else v for v in _cells(values))


def _columns(columns: Mapping[str, Iterable[object]]) -> Mapping[str, Cells]:
    return MappingProxyType({name: _cells(values) for name, values in columns.items()})


def _weights(weights: Iterable[float] | None) -> tuple[float, ...] | None:
    return None if weights is None else cast(tuple[float, ...], _cells(weights))


@frozen(repr=False)
class RawTable:
    """Columns, a target and weights, before any encoding. Its `repr` is code that makes it again.

    Attributes:
        columns: The values of each feature, with None for a gap.
        target: A label or a number for each row. For several targets it is a tuple of numbers, and for
            survival a pair: the time, and whether that ended in the event.
        ordered: For each column of ordered categories, its values from lowest to highest.

    >>> table = RawTable("classification", {"x": [1, None, 3]}, ["a", "b", "a"])
    >>> table.take([2, 0])
    RawTable('classification', {'x': [3, 1]}, ['a', 'a'])
    >>> table.data
    <Dataset: 3 rows, 1 feature, 2 classes>
    """

    task: Task = field(validator=options.validator(options.one_of, get_args(Task)))
    columns: Mapping[str, Cells] = field(converter=_columns, hash=False)
    target: Cells = field(converter=_targets)
    weights: tuple[float, ...] | None = field(default=None, converter=_weights, kw_only=True)
    ordered: Mapping[str, Cells] = field(factory=dict, converter=_columns, hash=False, kw_only=True)

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def data(self) -> Dataset[object]:
        """The table as purecart takes it."""
        # A test's table is odd on purpose.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            data = self._read()
        columns, codes = list(data.schema.columns), data.codes.copy()
        levels = [data.levels(position)[:-1] for position in range(len(columns))]
        for name, order in self.ordered.items():
            check_present([name], self.columns, "a feature named in ordered=")
            position = data.schema.positions[name]
            ranks = {value: i for i, value in enumerate((*order, None))}
            if strangers := [cell for cell in self.columns[name] if cell not in ranks]:
                raise DataError(f"column {name!r} holds {strangers[0]!r}: add it to the column's order")
            columns[position] = Column(name, "ordered", order)
            levels[position] = np.arange(len(order), dtype=float)
            codes[position] = [ranks[cell] for cell in self.columns[name]]
        return Dataset(
            evolve(data.schema, columns=columns), codes, *end_to_end(levels), data.targets, data.weights
        )

    def _read(self) -> Dataset[object]:
        columns, target = dict(self.columns), cast(Any, self.target)
        texts = [name for name, cells in columns.items() if any(isinstance(c, str) for c in cells)]
        if self.task == "survival":
            times, events = map(list, zip(*target, strict=True))
            return survival(columns, times, events, weights=self.weights, categorical=texts)
        if self.task == "classification":
            return classification(columns, target, weights=self.weights, categorical=texts)
        values = np.array(target, float) if target and isinstance(target[0], tuple) else target
        return regression(columns, values, weights=self.weights, categorical=texts)

    @property
    def matrix(self) -> Floats:
        """The features as rows of numbers: NaN for a gap, and microseconds for a time.

        A category is its rank, which for an unordered column depends on the table's other rows. Columns
        that are named as an array's are, x0, x1 and so on, come in that order.
        """
        numbered = [f"x{i}" for i in range(len(self.columns))]
        names = numbered if set(numbered) == set(self.columns) else self.columns
        return np.column_stack([self.data.numbers(name) for name in names])

    def take(self, rows: Sequence[int]) -> "RawTable":
        """The rows at some positions, which may repeat."""

        def pick(cells: Cells) -> list[Any]:
            return [cells[row] for row in rows]

        columns = {name: pick(cells) for name, cells in self.columns.items()}
        return evolve(
            self, columns=columns, target=pick(self.target), weights=self.weights and pick(self.weights)
        )

    def __repr__(self) -> str:
        given = {"weights": self.weights, "ordered": self.ordered}
        rest = "".join(f", {name}={_code(cells)}" for name, cells in given.items() if cells)
        return f"RawTable({self.task!r}, {_code(self.columns)}, {_code(self.target)}{rest})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis and IPython would list the fields instead."""
        printer.text(repr(self))


def _code(cells: Cells | Mapping[str, Cells]) -> str:
    if isinstance(cells, Mapping):
        return "{" + ", ".join(f"{name!r}: {_code(column)}" for name, column in cells.items()) + "}"
    shown = (f"float('{c}')" if isinstance(c, float) and not math.isfinite(c) else repr(c) for c in cells)
    return f"[{', '.join(shown)}]"
