"""A model along one or two features, with the others held still."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from purecart._support import options
from purecart._support.arrays import Floats, Ints
from purecart.data.dataset import Dataset
from purecart.data.encode import encode, encode_targets
from purecart.data.read.tables import check_present
from purecart.data.schema import Column, Schema, Value, check_one_target, to_number
from purecart.errors import OptionError
from purecart.export.models import features_used
from purecart.export.wording import figure
from purecart.inspection.importances import importance
from purecart.plot.lettering import brief
from purecart.plot.scales import Scale, room_for, scale_over
from purecart.tree.forest import Model, largest_value, trees_of
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, preorder
from purecart.tree.questions import Oblique, Threshold
from purecart.trees.prediction import leaves, outputs

Held: TypeAlias = Mapping[str, Value | None]

BLOCK = 2**22  # numbers in a table that is predicted at once
MOST_CATEGORIES = 1000
MOST_LEAVES = 50_000  # a larger model is not searched for its thresholds
JITTER = 0.3
NAMED = 3  # of the features that are held


class Slice(NamedTuple):
    """A grid of cells through the space of features, and some rows to draw on it.

    Attributes:
        edges: For each axis, the bounds of its cells, encoded.
        base: The encoded row that gives the other features their values.
        note: Those values in words.
        dots: For each axis, the coordinates of the rows.
        targets: The rows' targets, encoded and divided by `unit`.
        span: The least and greatest target in all the data, likewise.
        label: The name of the targets, with their unit.
    """

    schema: Schema[object]
    scales: tuple[Scale, ...]
    edges: tuple[Floats, ...]
    base: Floats
    note: str
    dots: tuple[Floats, ...]
    targets: Floats
    span: tuple[float, float]
    unit: float
    label: str

    @property
    def bounds(self) -> list[Floats]:
        """The edges as coordinates."""
        return [scale.place(edges) for scale, edges in zip(self.scales, self.edges, strict=True)]

    def outputs(self, model: Model[object]) -> Floats:
        """What a model says in each cell, with a last axis for the classes or the one value."""
        found = np.concatenate([outputs(model, rows, workers=None) for rows in self._tables()])
        return found.reshape(*self._shape, -1) / self.unit

    def leaves(self, tree: Tree[object]) -> Ints:
        """The leaf of each cell."""
        return np.concatenate([leaves(tree, rows) for rows in self._tables()]).reshape(self._shape)

    @property
    def _shape(self) -> list[int]:
        return [len(edges) - 1 for edges in self.edges]

    def _tables(self) -> Iterator[Floats]:
        columns = [scale.column for scale in self.scales]
        grid = np.meshgrid(*map(_middles, columns, self.edges), indexing="ij")
        cells, size = np.column_stack([axis.ravel() for axis in grid]), max(BLOCK // len(self.base), 1)
        for start in range(0, len(cells), size):
            rows = np.tile(self.base, (len(block := cells[start : start + size]), 1))
            rows[:, [self.schema.positions[column.name] for column in columns]] = block
            yield rows


def slice_of(
    verb: str,
    model: Model[object],
    data: Dataset[object],
    features: str | Sequence[str] | None,
    axes: int,
    at: Held | None,
    points: int,
    resolution: int,
) -> Slice:
    """The slice along so many features. `regions` says what the options mean."""
    schema = trees_of(model)[0].schema
    check_one_target(schema, verb)
    options.instance("data", data, Dataset, "from classification or regression")
    points, resolution = options.whole("points", points, 0), options.whole("resolution", resolution, 2, 4000)
    names, weighted = _names(model, features, axes), data.weighted()
    matrix, targets = encode(schema, weighted), encode_targets(schema, weighted)
    numbers = [matrix[:, schema.positions[name]] for name in names]
    scales = tuple(map(scale_over, map(schema.column, names), numbers))
    base, note = _held(model, matrix, names, at)
    random = np.random.default_rng(0)
    is_shown = np.all(
        [(s.low <= own) & (own <= s.high) for s, own in zip(scales, numbers, strict=True)], axis=0
    )
    rows = random.permutation(np.flatnonzero(is_shown))[:points]
    dots = tuple(
        scale.place(own[rows]) + scale.column.is_categorical * random.uniform(-JITTER, JITTER, len(rows))
        for scale, own in zip(scales, numbers, strict=True)
    )
    edges = tuple(_edges(model, scale, resolution) for scale in scales)
    unit, suffix = room_for(max(largest_value(model), abs(targets).max()))
    span = targets.min() / unit, targets.max() / unit
    return Slice(schema, scales, edges, base, note, dots, targets[rows] / unit, span, unit, f"target{suffix}")


def _names(model: Model[object], features: str | Sequence[str] | None, axes: int) -> list[str]:
    if len(model.features) < axes:
        raise OptionError("regions need two features, and the model has one: use steps or partial_dependence")
    if features is None:
        ranked = model.features if len(model.features) == axes else list(importance(model))
        return sorted(ranked[:axes], key=model.schema.positions.__getitem__)
    names = list(features) if isinstance(features, Iterable) and not isinstance(features, str) else [features]
    if not all(isinstance(name, str) for name in names) or not len(set(names)) == len(names) == axes:
        wanted = "feature must be one name" if axes == 1 else "features must be two different names"
        raise OptionError(f"{wanted}, not {features!r:.80}")
    check_present(names, model.features, "a feature to draw")
    return names


def _held(model: Model[object], matrix: Floats, names: Sequence[str], at: Held | None) -> tuple[Floats, str]:
    """A row of the values in `at`, and otherwise of typical ones; and those that matter, in words."""
    schema, at = model.schema, {} if at is None else at
    if not isinstance(at, Mapping) or not all(isinstance(name, str) and name not in names for name in at):
        raise OptionError(f"at must be {{feature: value}} for features that are not drawn, not {at!r:.80}")
    check_present(at, model.features, "a feature in `at`")
    base, said = np.full(len(schema.columns), np.nan), []
    for name in dict.fromkeys([*at, *(name for name in features_used(model) if name not in names)]):
        position, column = schema.positions[name], schema.column(name)
        value = at[name] if name in at else _typical(column, matrix[:, position])
        base[position] = encode(Schema([column]), {name: [value]})[0, 0]
        shown = figure(value) if isinstance(value, float) else brief(value)
        said.append(f"{brief(name)} {'missing' if np.isnan(base[position]) else f'= {shown}'}")
    more = [f"{len(said) - NAMED:,} more held"] if len(said) > NAMED else []
    return base, "at " * bool(said) + ", ".join(said[:NAMED] + more)


def _typical(column: Column, numbers: Floats) -> Value | None:
    """The commonest category, or the median: the lower one, which some row has."""
    present = numbers[numbers < len(column.categories) if column.is_categorical else ~np.isnan(numbers)]
    if not len(present):
        return None
    if column.is_categorical:
        return column.categories[np.bincount(present.astype(np.intp)).argmax()]
    return column.point(float(np.sort(present)[(len(present) - 1) // 2]))


def _edges(model: Model[object], scale: Scale, resolution: int) -> Floats:
    """A cell for each category; or one between each pair of thresholds, which is exact; or even cells."""
    column = scale.column
    if column.is_categorical:
        if len(column.categories) > MOST_CATEGORIES:
            raise OptionError(
                f"column {column.name!r} has {len(column.categories):,} categories, and an axis holds "
                f"at most {MOST_CATEGORIES:,}: name other features, or use partial_dependence"
            )
        return np.arange(scale.low, scale.high + 1)
    if (cuts := _thresholds(model, scale, resolution)) is None:
        return np.linspace(scale.low, scale.high, resolution + 1)
    return np.array([scale.low, *sorted(cuts), scale.high])


def _thresholds(model: Model[object], scale: Scale, most: int) -> set[float] | None:
    """Where the model cuts a scale, unless it does so too often or at a slant."""
    if model.n_leaves > MOST_LEAVES:
        return None
    name, cuts = scale.column.name, set[float]()
    branches = (node for tree in trees_of(model) for node in preorder(tree.root) if isinstance(node, Branch))
    for question in (q for b in branches for q in (b.question, *(s.question for s in b.surrogates))):
        if isinstance(question, Threshold) and question.feature == name:
            cut = float(to_number(question.value)) + scale.column.grain / 2
            cuts.update([cut] if scale.low < cut < scale.high else [])
        if len(cuts) >= most or (isinstance(question, Oblique) and name in question.features):
            return None
    return cuts


def _middles(column: Column, edges: Floats) -> Floats:
    middles = edges[:-1] / 2 + edges[1:] / 2
    return np.round(middles / column.grain) * column.grain if column.grain else middles
