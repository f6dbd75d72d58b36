"""A Dask DataFrame with its target, and the one schema that all its partitions are read by."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any, Generic

import numpy as np
from attrs import evolve, field, frozen

from purecart._support.lazy import DaskCollection, Partitioned, is_dask_series
from purecart._support.limits import MAX_CLASSES
from purecart._support.plurals import counted
from purecart.data.dataset import Dataset
from purecart.data.partitions.graphs import fold_partitions
from purecart.data.partitions.readings import Reading, agreed_column, is_settled, reading_of
from purecart.data.partitions.targets import joined, names_in, roles_in, weighted_rows
from purecart.data.read.tables import columns_of
from purecart.data.read.tasks import Roles, warn_of_classes
from purecart.data.schema import Column, Label, Schema, Value
from purecart.data.warnings import warn_of_counter, warn_of_text
from purecart.errors import DataError


@frozen(eq=False, repr=False)
class PartitionedDataset(Partitioned, Generic[Label]):
    """What `classification` and `regression` make of a Dask DataFrame. Its rows stay where Dask has them.

    `grow_forest`, `evaluate` and the verbs that predict take one. Unlike a Dataset it holds no copy, so its
    files must not change while it is in use.

    Attributes:
        frame: The Dask DataFrame.
        schema: The columns and classes of all the rows that have weight.
        sources: The target, and any weights and exposure, each as its column's name or a Dask Series.
        sizes: For each partition, the number of those rows in each class, or for a regression under None.
        class_weights: The total weight of each class.
        class_order: The classes in their declared order, if the target has one.
    """

    frame: DaskCollection
    schema: Schema[Label]
    sources: Mapping[str, object]
    sizes: tuple[Mapping[object, int], ...]
    class_weights: tuple[float, ...] = ()
    class_order: tuple[Label, ...] = ()

    def __len__(self) -> int:
        return sum(sum(own.values()) for own in self.sizes)

    def __repr__(self) -> str:
        rows = f"{counted(len(self), 'row')} in {counted(len(self.sizes), 'partition')}"
        return f"<PartitionedDataset: {rows}, {self.schema.in_brief()}>"

    @property
    def features(self) -> tuple[str, ...]:
        return self.schema.features

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.schema.classes


def frame_of(table: Any) -> Any:
    """The Dask DataFrame that a table is, or stands for."""
    return table.frame if isinstance(table, PartitionedDataset) else table


@frozen
class Survey:
    """What some partitions hold. `readings` has each feature, and a target of classes."""

    sizes: tuple[Mapping[object, int], ...]
    readings: dict[str, Reading]
    class_weights: Counter[Any] = field(factory=Counter)
    label_dtypes: frozenset[str | None] = frozenset()

    def merged(self, later: "Survey") -> "Survey":
        if len(weights := self.class_weights + later.class_weights) > MAX_CLASSES:
            raise DataError(
                f"the target has more classes than the limit of {MAX_CLASSES:,}: is it a regression?"
            )
        readings = {name: own.merged(later.readings[name], name) for name, own in self.readings.items()}
        return Survey(self.sizes + later.sizes, readings, weights, self.label_dtypes | later.label_dtypes)


def read_partitions(
    table: Any, has_classes: bool, categorical: Iterable[str | int], **sources: Any
) -> PartitionedDataset[Any]:
    """Read a Dask DataFrame once, or twice if some partitions spell only numbers in a column of text."""
    series = {role: source for role, source in sources.items() if is_dask_series(source)}
    frame, sources = joined(table := frame_of(table), sources)
    roles = roles_in(frame, has_classes, categorical, sources)
    _check_no_source(series, roles.features)
    features, target = [*roles.features], str(roles.target_name)
    names = [*features, target] if has_classes else features
    survey = partial(_survey, names_in(roles), has_classes, names, roles.categorical - {target})
    texts = {target}
    while True:
        found = fold_partitions(frame, partial(survey, texts), Survey.merged)
        if not any(found.sizes):
            raise DataError("the table has no rows" + " that have weight" * (len(roles.names) > 1))
        columns = [agreed_column(name, found.readings[name]) for name in features]
        if not (unsettled := {c.name for c in columns if not is_settled(c, found.readings[c.name])}):
            break
        texts |= unsettled
    for column in columns:
        _warn_of(column, found.readings[column.name])
    # As in memory, a schema keeps no name for a series.
    kept = [(r, None if r in series else name) for r, name in roles.names if r != "target" or r not in series]
    schema: Schema[Any] = Schema(columns, loss=roles.loss, roles=kept, targets=roles.several)
    data = PartitionedDataset(table, schema, names_in(roles) | series, found.sizes)
    return _with_classes(data, roles, found) if has_classes else data


def _check_no_source(series: Mapping[str, Any], features: Iterable[str]) -> None:
    """Whether a series is that very column would take a pass to tell, so its name must do."""
    for role, own in series.items():
        if str(own.name) in features:
            raise DataError(
                f"the series for the {role} is named {own.name!r}, as a feature is, which may give it away: "
                "pass that name instead, or drop the column, or rename the series"
            )


def _survey(
    sources: Mapping[str, object],
    has_classes: bool,
    names: Collection[str],
    categorical: Collection[str],
    texts: Collection[str],
    partition: Any,
    number: int,
) -> Survey:
    rows, data = weighted_rows(partition, has_classes, sources)
    if data is None:
        return Survey(({},), dict.fromkeys(names, Reading()))
    raw = columns_of(rows)
    readings = {n: reading_of(n, raw[n], number, n in categorical, n in texts) for n in names}
    return Survey((sizes_of(data),), readings, _class_weights(data), frozenset([data.schema.label_dtype]))


def sizes_of(data: Dataset[object]) -> dict[object, int]:
    """The number of rows in each class, in the classes' order. A regression has one class, None."""
    sizes = np.bincount(data.targets.astype(np.intp)).tolist() if data.classes else [len(data)]
    return dict(zip(data.classes or [None], sizes, strict=True))


def _class_weights(data: Dataset[object]) -> Counter[object]:
    """Summed from the lightest row up, so that rounding does not depend on the rows' order."""
    if not data.classes:
        return Counter()
    order = np.argsort(data.weights)
    totals = np.bincount(data.targets[order].astype(np.intp), data.weights[order])
    return Counter(dict(zip(data.classes, totals.tolist(), strict=True)))


def _warn_of(column: Column, reading: Reading) -> None:
    if column.kind == "number" and (examples := reading.examples.get((float, False))):
        warn_of_counter(column.name, np.unique(np.array(examples, float)), len(examples))
    elif column.kind == "category" and not reading.is_declared:
        warn_of_text(column, reading.counts_of(column.categories))


def _with_classes(data: PartitionedDataset[Any], roles: Roles, found: Survey) -> PartitionedDataset[Value]:
    reading = found.readings[name := str(roles.target_name)]
    declared = agreed_column(name, evolve(reading, is_declared=True))
    classes = tuple(sorted(found.class_weights))
    if not reading.is_declared:
        warn_of_classes(roles, classes, reading.counts_of(classes))
    dtype = min(found.label_dtypes, key=str) if len(found.label_dtypes) == 1 else None
    return evolve(
        data,
        schema=evolve(data.schema, classes=classes, label_dtype=dtype),
        class_weights=tuple(map(found.class_weights.__getitem__, classes)),
        class_order=tuple(c for c in declared.categories if c in found.class_weights and reading.orders),
    )
