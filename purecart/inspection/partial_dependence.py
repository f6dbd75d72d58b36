"""How a model's mean prediction changes with one or two features."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np
from attrs import Factory, field, frozen

from purecart._support import options
from purecart._support.arrays import Floats, Ints, read_only
from purecart._support.loading import Backend
from purecart._support.printing import one_line
from purecart._support.tabular import SHOWN, Columns, Report, Tabular, listing, unused
from purecart._support.threads import with_progress, worker_count
from purecart.data.dataset import SAME, Dataset
from purecart.data.encode import encode
from purecart.data.read.tables import Table, check_present
from purecart.data.schema import Column, Schema, Value, check_one_target
from purecart.errors import DataError, ModelError, OptionError, warn
from purecart.export.wording import figure, show
from purecart.tree.encoding import encode_for
from purecart.tree.forest import Model, trees_of
from purecart.trees.prediction import outputs

QUANTILES, CATEGORIES = 20, 100  # the most values for a feature, by default


@frozen(repr=False)
class PartialDependence(Tabular):
    """What `partial_dependence` finds. As a frame it has a line for each point of the grid, and class.

    Attributes:
        features: One name, or two.
        grid: For each feature, the values that it was set to.
        classes: The model's classes. Empty for regression.
        values: The mean prediction, with an axis for each feature and a last one for the classes, if any.
        omitted: For each feature, the model's categories that a grid of our choosing lacks, because it
            had no room for them or the table does not hold them.
    """

    features: tuple[str, ...]
    grid: tuple[tuple[Value | None, ...], ...]
    classes: tuple[object, ...]
    values: Floats = field(eq=SAME, hash=False)
    omitted: tuple[tuple[Value, ...], ...] = field(
        default=Factory(lambda self: ((),) * len(self.features), takes_self=True)
    )

    def __attrs_post_init__(self) -> None:
        read_only(self.values)

    @property
    def interaction(self) -> float:
        """The share of the variance over a two-way grid that no sum f(a) + g(b) explains: 0 to 1."""
        if len(self.features) != 2:
            raise ModelError("an interaction needs the partial dependence on two features")
        scaled = self.values / (abs(self.values).max() or 1)
        centred = scaled - scaled.mean(axis=(0, 1))
        joint = centred - centred.mean(axis=0, keepdims=True) - centred.mean(axis=1, keepdims=True)
        return float((joint**2).sum() / (centred**2).sum()) if np.ptp(scaled, axis=(0, 1)).any() else 0.0

    def _columns(self) -> Columns:
        names = [*self.features, *[unused("class", self.features)] * bool(self.classes)]
        points = zip(*product(*self.grid, *filter(None, [self.classes])), strict=True)
        means = unused("probability" if self.classes else "prediction", self.features)
        return {**dict(zip(names, map(list, points), strict=True)), means: self.values.flatten()}

    def _report(self) -> Report:
        axes = (
            f"{name} ({len(shown)} of {len(shown) + len(rest):,} categories)"
            if rest
            else f"{name} ({len(shown)} values)"
            for name, shown, rest in zip(self.features, self.grid, self.omitted, strict=True)
        )
        columns = dict(self._columns())
        for name in self.features:
            columns[name] = ["missing" if value is None else _point(value) for value in columns[name][:SHOWN]]
        title = one_line(f"Partial dependence on {' and '.join(axes)}")
        return [title, *listing(columns, length=self.values.size)]


def _point(value: object) -> str:
    return figure(value) if isinstance(value, float) else show(value)


def partial_dependence(
    model: Model[object],
    table: Table,
    features: str | Sequence[str],
    *,
    points: int | None = None,
    grid: Mapping[str, Iterable[Value | None]] | None = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> PartialDependence:
    """The mean prediction over a table's rows, with one or two features set to each value (Friedman, 2001).

    The table is predicted once for each point of the grid, so give a sample of a large one.

    Args:
        model: A tree or a forest.
        table: The rows to average over. A Dataset's rows count by their weights.
        features: A name, or two.
        points: The most values for a feature: quantiles, or its most common categories. By default there are
            20 quantiles, or every category. Beyond 100 categories, a warning says that some are left out.
        grid: `{feature: values}`, to choose them yourself. None stands for a missing value.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The most threads to use. By default, one for each core.

    >>> import purecart as pc
    >>> table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    >>> tree = pc.grow(pc.regression(table, [0, 1, 1, 0]))
    >>> partial_dependence(tree, table, "a").values.tolist()
    [0.5, 0.5]
    >>> both = partial_dependence(tree, table, ["a", "b"])
    >>> both.values.tolist(), both.interaction
    ([[0.0, 1.0], [1.0, 0.0]], 1.0)
    """
    schema, threads = trees_of(model)[0].schema, worker_count(workers)
    check_one_target(schema, "partial_dependence")
    names, points = _names(model, features), None if points is None else options.whole("points", points, 2)
    if not (grid is None or (isinstance(grid, Mapping) and set(grid) <= set(names))):
        raise OptionError(f"grid must be {{feature: values}} for features among {names}, not {grid!r:.80}")
    matrix = np.array(encode_for(model, table), order="C")
    if not len(matrix):
        raise DataError("partial dependence needs a table with at least one row")
    weights = table.weights if isinstance(table, Dataset) else np.ones(len(matrix))
    matrix, shares = matrix[weights > 0], weights[weights > 0] / weights.sum()
    positions = [schema.positions[name] for name in names]
    values, numbers, omitted = [], [], []
    for position in positions:
        column = schema.columns[position]
        given = (grid or {}).get(column.name)
        shown, rest = _typical(column, matrix[:, position], points) if given is None else (_listed(given), ())
        values.append(shown)
        omitted.append(rest)
        numbers.append(encode(Schema([column]), {column.name: list(values[-1])})[:, 0])

    def mean_at(point: tuple[float, ...]) -> Floats:
        matrix[:, positions] = point
        return np.asarray((shares[:, None] * outputs(model, matrix, backend, threads)).sum(axis=0))

    shape = [len(axis) for axis in values]
    means = np.array([*with_progress(map(mean_at, product(*numbers)), math.prod(shape), "points")])
    return PartialDependence(
        names, tuple(values), model.classes, means.reshape(shape + [-1] * bool(model.classes)), tuple(omitted)
    )


def _names(model: Model[object], features: str | Sequence[str]) -> tuple[str, ...]:
    names = (
        tuple(features) if isinstance(features, Iterable) and not isinstance(features, str) else (features,)
    )
    if not all(isinstance(name, str) for name in names) or not 1 <= len(set(names)) == len(names) <= 2:
        raise OptionError(f"features must be one name or two different ones, not {features!r}")
    check_present(names, model.features, "a feature asked of partial_dependence")
    return names


def _listed(given: Iterable[Value | None]) -> tuple[Value | None, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable) or not (values := tuple(given)):
        raise OptionError(f"a feature's grid must be a list of at least one value, not {given!r}")
    return values


def _typical(
    column: Column, numbers: Floats, points: int | None
) -> tuple[tuple[Value | None, ...], tuple[Value, ...]]:
    """Some of the values that a column holds, in order; and those of its categories that are left out."""
    present = numbers[numbers < len(column.categories) if column.is_categorical else ~np.isnan(numbers)]
    levels, counts = np.unique(present, return_counts=True)
    room = points or (CATEGORIES if column.is_categorical else QUANTILES)
    chosen = (
        np.sort(np.argsort(-counts, kind="stable")[:room])
        if column.kind == "category"
        else _quantiles(counts, room)
    )
    if not column.is_categorical:
        return tuple(map(column.point, levels[chosen].tolist())) or (None,), ()
    codes = levels[chosen].astype(np.intp)
    others = np.delete(np.arange(len(column.categories)), codes)
    shown, rest = (tuple(column.categories[code] for code in part) for part in (codes, others))
    if len(levels) > room and points is None:
        warn(
            f"column {column.name!r} has {len(levels):,} categories, and partial dependence shows {room} of "
            "them: ask for more with points=, or choose them with grid="
        )
    return shown or (None,), rest


def _quantiles(counts: Ints, points: int) -> Ints:
    """Positions among distinct values with these counts: evenly spaced quantiles, none of them repeated.

    A common value would take many quantiles. So its count is capped at what one quantile stands for.
    """
    if len(counts) <= points:
        return np.arange(len(counts))
    # With the k commonest values capped, the rest share points − k quantiles.
    largest = np.sort(counts)[::-1][:points]
    cap = ((counts.sum() - largest.cumsum() + largest) // np.arange(points, 0, -1)).min()
    ends = np.minimum(counts, cap).cumsum()
    return np.unique(ends.searchsorted(np.rint(np.linspace(0, ends[-1] - 1, points)), "right"))
