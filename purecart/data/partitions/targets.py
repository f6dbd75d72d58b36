"""The target, weights and exposure of a partitioned table: its own columns, or Dask Series."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from purecart._support.lazy import is_dask_series
from purecart._support.plurals import counted
from purecart.data.dataset import Dataset
from purecart.data.read.tables import columns_of
from purecart.data.read.tasks import Roles, read_numbers, roles_of, targets_of
from purecart.errors import DataError, OptionError

ONE_FRAME = "take both from one Dask DataFrame"


def stand_in(frame: Any) -> Any:
    """One row with a Dask DataFrame's columns, on which names can be checked before any work."""
    import pandas as pd

    return pd.DataFrame(1.0, [0], frame.columns)


def joined(frame: Any, sources: Mapping[str, object]) -> tuple[Any, dict[str, object]]:
    """The frame with each source that is a Dask Series as a last column, and the sources as names alone."""
    names = dict(sources)
    for role, source in sources.items():
        if is_dask_series(source):
            names[role] = f"<{role}>"
            frame = _beside(frame, f"<{role}>", source)
        elif not (source is None or _is_name(source, frame) or (role == "target" and _are_names(source))):
            raise OptionError(
                f"with a Dask DataFrame, {role} must be the name of one of its columns or a Dask Series, "
                f"not a {type(source).__name__}"
            )
    return frame, names


def _is_name(source: object, frame: Any) -> bool:
    is_label = isinstance(source, int | np.integer | tuple) and isinstance(source, Hashable)
    return isinstance(source, str) or (is_label and source in frame.columns)


def _are_names(source: object) -> bool:
    return isinstance(source, list | tuple) and set(map(type, source)) == {str}


def _beside(frame: Any, name: str, series: Any) -> Any:
    """Rows match by position. Dask's `assign` would match them by an index, which each file may restart."""
    if series.npartitions != frame.npartitions:
        size = counted(series.npartitions, "partition")
        raise DataError(f"the series {name} has {size} but the table has {frame.npartitions:,}: {ONE_FRAME}")
    meta = _assigned(frame._meta, name, series._meta.set_axis(frame._meta.index))
    return frame.map_partitions(
        _assigned, name, series, meta=meta, align_dataframes=False, enforce_metadata=False
    )


def _assigned(partition: Any, name: str, values: Any) -> Any:
    if not partition.index.equals(values.index):
        raise DataError(f"a partition of the series {name} has another index than the table's: {ONE_FRAME}")
    return partition.assign(**{name: values.array})


def roles_in(
    frame: Any, has_classes: bool, categorical: Iterable[str | int], sources: Mapping[str, Any]
) -> Roles:
    """The parts of a Dask DataFrame, whose sources are all names."""
    roles = roles_of(
        stand_in(frame),
        categorical=categorical,
        takes_several=not has_classes,
        **{"weights": None, **sources},
    )
    if roles.target_name is None:  # a list that names no column was taken for values
        raise OptionError(
            f"with a Dask DataFrame, target must name its columns, unlike {sources['target']!r:.60}"
        )
    return roles


def names_in(roles: Roles) -> dict[str, object]:
    """The names of the columns that hold the target or targets, the weights and the exposure."""
    return dict[str, object](roles.names) | ({"target": list(roles.several)} if roles.several else {})


def weighted_rows(
    partition: Any, has_classes: bool, sources: Mapping[str, object]
) -> tuple[Any, Dataset[object] | None]:
    """A partition's rows that have weight, and their targets and weights if there are any such rows."""
    if not len(partition) or _is_weightless(partition, sources):
        return partition.iloc[:0], None
    data = targets_of(partition, has_classes, **sources)
    return partition if data.weights.all() else partition[data.weights > 0], data.weighted()


def _is_weightless(partition: Any, sources: Mapping[str, object]) -> bool:
    """That is an error in a whole table, but not in a part of one."""
    columns = columns_of(partition)

    def is_zero(role: str) -> Any:
        names = source if isinstance(source := sources[role], list) else [source]
        return np.all(
            [read_numbers(f"the {role} {name!r}", columns[str(name)]) == 0 for name in names], axis=0
        )

    is_unobserved = "exposure" in sources and is_zero("exposure") & is_zero("target")
    return bool(np.all(is_unobserved | ("weights" in sources and is_zero("weights"))))
