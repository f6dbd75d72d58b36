"""What a model says of each row of a Dask DataFrame, as a Dask DataFrame or Series."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from attrs import evolve

from purecart._support.arrays import Array, Floats
from purecart.data.encode import encode
from purecart.data.partitions.dataset import frame_of
from purecart.data.partitions.graphs import map_partitions
from purecart.data.partitions.targets import stand_in
from purecart.data.read.tables import check_present, columns_of
from purecart.tree.forest import Forest, Model, trees_of
from purecart.tree.outline import top_of

# One column or several by name, for an encoded table. Each row has equally many lines in them.
Said: TypeAlias = Array[Any] | Mapping[Any, Any]
Say: TypeAlias = Callable[[Model[object], Floats], Said]


def check_columns(model: Model[object], frame: Any) -> None:
    names = columns_of(stand_in(frame))
    check_present(trees_of(model)[0].features, names, "the model was trained with it")


def by_partition(say: Say, model: Model[object], table: Any, name: str | None = None) -> Any:
    """A lazy result with the table's partitions and index. A Series gets the `name`."""
    frame = frame_of(table)
    check_columns(model, frame)
    # A model of roots alone shows the result's columns, and any fault in the options, at next to no cost.
    said = say(_roots(model), np.full((1, len(model.features)), np.nan))
    meta = _labelled(said, frame._meta_nonempty.index[:1], name).iloc[:0]
    return map_partitions(frame, partial(_on_partition, say, model, meta), meta, transform_divisions=False)


def _roots(model: Model[object]) -> Model[object]:
    roots = [top_of(t, np.arange(t.n_nodes) == 0, np.zeros(t.n_nodes, bool)) for t in trees_of(model)]
    return evolve(model, trees=roots) if isinstance(model, Forest) else roots[0]


def _on_partition(say: Say, model: Model[object], meta: Any, partition: Any, _: int) -> Any:
    """No warning of a column without known values: in a sorted table, one partition may well have none."""
    if not len(partition):
        return meta
    said = say(model, encode(model.schema, partition))
    return _labelled(said, partition.index, meta.name if meta.ndim == 1 else None)


def _labelled(said: Said, index: Any, name: str | None) -> Any:
    import pandas as pd

    result = pd.DataFrame(said) if isinstance(said, Mapping) else pd.Series(said, name=name)
    return result.set_axis(index.repeat(len(result) // len(index)))
