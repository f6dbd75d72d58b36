"""Telling Dask's tables from those in memory, without importing Dask."""

import sys
from typing import Any, Protocol, TypeAlias, TypeGuard

from purecart.errors import KindError

TAKERS = (
    "classification and regression take a Dask DataFrame, for grow_forest; and purecart's predict, "
    "predict_proba, leaf_of, evaluate, shapley and contributions take one, as does an estimator's score"
)


class DaskFrame(Protocol):
    """A `dask.dataframe.DataFrame`."""

    @property
    def columns(self) -> Any: ...

    def map_partitions(self, func: Any, *args: Any, **kwargs: Any) -> Any: ...


class DaskCollection(Protocol):
    """A Dask DataFrame or Series that we hand out. Its other methods are Dask's to describe."""

    def compute(self, **options: Any) -> Any: ...

    def __getitem__(self, key: Any) -> "DaskCollection": ...

    def __getattr__(self, name: str) -> Any: ...


class Partitioned:
    """A value of ours that stands for the rows of a Dask DataFrame."""

    __slots__ = ()


# A Dask DataFrame also looks like a Table, so its overload comes first, and overlaps the other.
DaskTable: TypeAlias = DaskFrame | Partitioned


def is_partitioned(value: object) -> TypeGuard[Any]:
    """Whether a value is a Dask DataFrame, or stands for one."""
    return isinstance(value, Partitioned) or _is_dasks(value, "DataFrame")


def is_dask_series(value: object) -> TypeGuard[Any]:
    return _is_dasks(value, "Series")


def _is_dasks(value: object, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.dataframe"), kind, ()))


def refuse_partitioned(what: str, value: object) -> None:
    """numpy would collect a Dask DataFrame, Series or Index into this process, however large it is."""
    if is_partitioned(value) or is_dask_series(value):
        raise KindError(
            f"{what} is partitioned by Dask, but must be in memory here: call .compute() on the frame, "
            f"or on its .sample(frac=...), if that fits. Only {TAKERS}"
        )
