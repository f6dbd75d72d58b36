"""The target, weights and exposure of a partitioned table, which are always among its columns."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from purecart.data.dataset import Dataset
from purecart.data.read.tables import columns_of
from purecart.data.read.tasks import Roles, read_numbers, roles_of, targets_of
from purecart.data.schema import Schema
from purecart.errors import OptionError


def stand_in(frame: Any, sources: Mapping[str, object]) -> Any:
    """One row with a Dask DataFrame's columns, on which names can be checked before any work."""
    import pandas as pd

    for role, source in sources.items():
        is_list = role == "target" and isinstance(source, list | tuple) and set(map(type, source)) == {str}
        if not (is_list or source is None or isinstance(source, str) or _is_among(source, frame.columns)):
            raise OptionError(
                f"with a Dask DataFrame, {role} must be the name of one of its columns, not a "
                f"{type(source).__name__}: add the values with .assign, and pass that name"
            )
    return pd.DataFrame(1.0, [0], frame.columns)


def _is_among(source: object, names: Any) -> bool:
    return isinstance(source, int | np.integer | tuple) and isinstance(source, Hashable) and source in names


def sources_of(schema: Schema[object]) -> dict[str, object]:
    """The names of the columns that hold the target or targets, the weights and the exposure."""
    return dict[str, object](schema.roles) | ({"target": list(schema.targets)} if schema.targets else {})


def roles_in(
    frame: Any, has_classes: bool, categorical: Iterable[str | int], sources: Mapping[str, Any]
) -> tuple[Roles, Schema[Any]]:
    """The parts of a Dask DataFrame, and a schema that names them but has no columns or classes yet."""
    roles = roles_of(
        stand_in(frame, sources),
        categorical=categorical,
        takes_several=not has_classes,
        **{"weights": None, **sources},
    )
    if roles.target_name is None:  # a list that names no column was taken for values
        raise OptionError(
            f"with a Dask DataFrame, target must name its columns, unlike {sources['target']!r:.60}"
        )
    return roles, Schema((), loss=roles.loss, roles=roles.names, targets=roles.several)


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
