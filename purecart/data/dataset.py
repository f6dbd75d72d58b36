"""The frozen, encoded table that trees are grown on."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress, pairwise
from operator import is_
from typing import Any, Generic, TypeAlias

import numpy as np
from attrs import cmp_using, evolve, field, fields, frozen

from purecart._support import options
from purecart._support.arrays import Bools, Codes, Floats, Ints, Labels, read_only
from purecart._support.caching import HasCache
from purecart._support.lazy import refuse_partitioned
from purecart._support.plurals import counted
from purecart.data.follow_up import FollowUp
from purecart.data.read.frames import as_index, index_of
from purecart.data.read.levels import in_blocks
from purecart.data.read.tables import as_column, check_aligned, check_present
from purecart.data.schema import Label, Schema
from purecart.errors import DataError, OptionError

Rows: TypeAlias = Sequence[int] | Sequence[bool] | Ints | Bools | slice

SAME = cmp_using(eq=lambda a, b: np.array_equal(a, b, equal_nan=True))


@frozen(repr=False)
class Dataset(HasCache, Generic[Label]):
    """A table with its target and weights. Make one with `classification`, `regression` or `survival`.

    Every column is held as ranks into its sorted distinct values, its levels. The last level is NaN, for
    a missing value. The levels of a categorical column are the positions in its `categories`.

    Attributes:
        schema: The columns and classes.
        codes: The rank of each value, as columns by rows.
        all_levels: The levels of every column, end to end.
        starts: Where each column's levels start in `all_levels`, and where the last ones end.
        targets: For regression the values (rows by targets, if several), otherwise positions in `classes`.
        weights: The weight of each row.
        class_order: The classes in their declared order, if the target has one. Equality ignores it.
        follow_up: For survival, the `times`, `events` and `weights` as they were given. Otherwise None.
    """

    schema: Schema[Label]
    codes: Codes = field(eq=SAME, hash=False)
    all_levels: Floats = field(eq=SAME, hash=False)
    starts: Ints = field(eq=SAME, hash=False)
    targets: Floats = field(eq=SAME, hash=False)
    weights: Floats = field(eq=SAME, hash=False)
    class_order: tuple[Label, ...] = field(default=(), eq=False)
    _index: Any = field(default=None, eq=False)  # pandas' labels for the rows, if any
    follow_up: FollowUp | None = None

    def __attrs_post_init__(self) -> None:
        for array in (self.codes, self.all_levels, self.starts, self.targets, self.weights):
            read_only(array)

    def __reduce__(self) -> tuple[object, ...]:
        *parts, index, follow_up = (getattr(self, attribute.name) for attribute in fields(Dataset))
        index = None if index is None else np.asarray(index)  # which opens without pandas
        return Dataset, (*parts, index, follow_up)

    def __len__(self) -> int:
        return len(self.targets)

    def __repr__(self) -> str:
        return f"<Dataset: {counted(len(self), 'row')}, {self.schema.in_brief()}>"

    @property
    def features(self) -> tuple[str, ...]:
        return self.schema.features

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.schema.classes

    @property
    def labels(self) -> Labels:
        """Each row's target, as it was given."""
        return self.schema.labels()[self.targets.astype(np.intp)] if self.classes else self.targets

    @cached_property
    def target_keys(self) -> Floats:
        """A number for each row that sorts as its target does. Several sort by the first, then the next."""
        return _ranks(self.targets) if self.schema.targets else self.targets

    @property
    def highest_class(self) -> Label | None:
        """The last class in the order of an ordered target, or None if the target has no declared order."""
        return self.class_order[-1] if self.class_order else None

    def levels(self, position: int) -> Floats:
        """The levels of the column at a position."""
        return self.all_levels[self.starts[position] : self.starts[position + 1]]

    def numbers(self, name: str, rows: Ints | slice = slice(None)) -> Floats:
        """A column as numbers: NaN for a gap, a position for a category, microseconds for a time."""
        position = self.schema.positions[name]
        ranks: Codes = self.codes[position][rows]
        return self.all_levels[self.starts[position] :].take(ranks)

    def column(self, name: str) -> list[object]:
        """A column as Python values, with None for a gap."""
        check_present([name], self.schema.positions, "a feature")
        position, column = self.schema.positions[name], self.schema.column(name)
        values = column.categories or map(column.point, self.levels(position)[:-1].tolist())
        return list(map([*values, None].__getitem__, self.codes[position].tolist()))

    def subset(self, rows: Rows) -> "Dataset[Label]":
        """Some rows, by position, mask or slice: equal to the Dataset that those rows alone would make.

        Each column keeps its kind, even if those rows have only gaps in it. Survival times get the hazard
        of those rows, which must have an event.

        >>> from purecart import classification
        >>> classification({"x": [1, 2, 3]}, ["a", "b", "c"]).subset([0, 2]).classes
        ('a', 'c')
        """
        chosen = self._positions(rows)
        weights = self.weights.take(chosen)
        if not weights.any():
            raise DataError("a subset needs at least one row with weight")
        codes, columns = np.empty((len(self.codes), len(chosen)), np.uint32), list(self.schema.columns)

        def narrow(block: slice, _: Floats) -> list[Floats]:
            """Drop the levels that no chosen row uses, and renumber the rest."""
            bounds = self.starts[block.start : block.stop + 1]
            starts, own = bounds - bounds[0], codes[block]
            places = self.codes[block].take(chosen, axis=1, out=own, mode="clip") + starts[:-1, None]
            used = np.zeros(starts[-1], bool)
            used[places], used[starts[1:] - 1] = True, True
            for i, column in enumerate(columns[block]):
                if column.kind == "ordered":  # a declared order stays whole
                    used[starts[i] : starts[i + 1]] = True
            (kept,) = used.nonzero()
            firsts = kept.searchsorted(starts)
            if len(kept) < len(used):
                ranks = np.empty(len(used), np.uint32)
                ranks[kept] = np.arange(len(kept), dtype=np.uint32)
                ranks.take(places, out=own, mode="clip")
                own -= firsts[:-1, None].astype(np.uint32)
            levels = self.all_levels[bounds[0] :][kept]
            found = [levels[first : stop - 1] for first, stop in pairwise(firsts.tolist())]
            for i, column in enumerate(columns[block]):
                if column.kind == "category" and len(found[i]) < len(column.categories):
                    categories = compress(column.categories, used[starts[i] : starts[i + 1]].tolist())
                    columns[block.start + i] = evolve(column, categories=categories)
                    found[i] = np.arange(len(found[i]), dtype=float)
                if not len(found[i]):
                    columns[block.start + i] = evolve(columns[block.start + i], is_blank=True)
            return found

        all_levels, starts = in_blocks(narrow, codes.shape, workers=1)
        targets, classes = self._targets_of(chosen)
        is_same = classes == self.classes and all(map(is_, columns, self.schema.columns))
        schema = self.schema if is_same else evolve(self.schema, columns=columns, classes=classes)
        if follow_up := self.follow_up and self.follow_up.take(chosen):
            targets, weights = follow_up.as_rates()
        order = tuple(filter(set(classes).__contains__, self.class_order))
        index = None if self._index is None else self._index.take(chosen)
        return Dataset(schema, codes, all_levels, starts, targets, weights, order, index, follow_up)

    def _positions(self, rows: Rows) -> Ints:
        refuse_partitioned("the list of rows", rows)
        wanted = np.arange(len(self))[rows] if isinstance(rows, slice) else np.asarray(rows)
        if wanted.shape == (0,):
            return np.flatnonzero(wanted)
        if wanted.dtype == bool and wanted.shape == (len(self),):
            check_rows_match(self, "the mask", rows)
            return np.flatnonzero(wanted)
        try:
            chosen: Ints = np.arange(len(self))[wanted]
        except IndexError as error:
            raise OptionError(
                f"rows must be a mask of, or positions among, {len(self)} rows: {error}"
            ) from None
        if chosen.ndim != 1:
            raise OptionError("rows must be a flat list of positions, a mask or a slice")
        return chosen

    def _targets_of(self, rows: Ints) -> tuple[Floats, tuple[Label, ...]]:
        """Some rows' targets, and the classes that they have."""
        targets = self.targets.take(rows, axis=0)
        if not self.classes:
            return targets, ()
        positions, used = targets.astype(np.intp), np.zeros(len(self.classes), bool)
        used[positions] = True
        if used.all():
            return targets, self.classes
        return (used.cumsum(dtype=np.float64) - 1).take(positions), tuple(compress(self.classes, used))

    def weighted(self) -> "Dataset[Label]":
        """The rows that have weight. A row of weight 0 is absent from growth."""
        return self if self.weights.all() else self.subset(self.weights > 0)


def _ranks(vectors: Floats) -> Floats:
    """Each row's place among the distinct rows of a matrix, in dictionary order.

    Columns join a key as digits, and it is ranked afresh only when it is about to overflow.

    >>> _ranks(np.array([[2.0, 1.0], [-1.0, 5.0], [2.0, 0.0], [-1.0, 5.0]])).tolist()
    [2.0, 0.0, 1.0, 0.0]
    """
    keys, span = np.zeros(len(vectors), np.int64), 1
    for column in vectors.T:
        values = np.unique(column)
        is_few = len(values) <= 64  # searching among them is then quicker than sorting the rows
        places = values.searchsorted(column) if is_few else np.unique(column, return_inverse=True)[1]
        if span * len(values) >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
        keys, span = keys * len(values) + places, span * len(values)
        if len(values) == len(keys):  # no later column can change the order
            break
    return read_only(np.unique(keys, return_inverse=True)[1].astype(float))


def stratified_order(data: Dataset[object], seed: int) -> Ints:
    """A seeded shuffle of the rows, grouped by target, so that evenly spaced rows are a stratified sample."""
    shuffled = np.random.default_rng(options.whole("seed", seed, 0)).permutation(len(data))
    targets = data.targets.astype(np.uint16) if data.classes else data.target_keys  # which sort faster
    order: Ints = shuffled[np.argsort(targets[shuffled], kind="stable")]
    return order


def train_test_split(
    data: Dataset[Label], *, test: float = 0.25, seed: int = 0
) -> tuple[Dataset[Label], Dataset[Label]]:
    """Hold out a share `test` of the rows, at random but with each class (or range of values) in proportion.

    >>> from purecart import iris
    >>> train_test_split(iris(), test=0.2)
    (<Dataset: 120 rows, 4 features, 3 classes>, <Dataset: 30 rows, 4 features, 3 classes>)
    """
    options.instance("data", data, Dataset, "from classification or regression")
    size = round(options.real("test", test, 0, 1) * len(data))
    if not 0 < size < len(data):
        raise OptionError(f"test={test!r} of {len(data)} rows leaves one side empty")
    order = stratified_order(data, seed)
    offset = np.random.default_rng([seed, 1]).integers(len(data))
    held_out = np.zeros(len(data), bool)
    held_out[order[(np.arange(size) * len(data) + offset) // size]] = True
    return data.subset(~held_out), data.subset(held_out)


def check_rows_match(data: Dataset[object], what: str, values: object) -> None:
    """Values match rows by position, as a target does. So refuse the table's index in another order."""
    column = as_column(what, values)
    index = None if index_of(column) is None else as_index(data._index)
    check_aligned({"the table": data if index is None else index, what: column})
