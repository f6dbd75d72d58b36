"""Work on each partition of a Dask DataFrame."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeVar, cast

from toolz import partition_all

from purecart.errors import DataError

Result = TypeVar("Result")

FAN_IN = 8  # results that one task merges


@contextmanager
def naming_partition(number: int) -> Iterator[None]:
    """An error's row is counted from the start of its partition, so say which that is."""
    try:
        yield
    except DataError as error:
        raise type(error)(f"in partition {number}, {error}") from None


def constant(value: object) -> Any:
    """A value that many tasks take. Dask then sends it once to each worker, and does not look inside it."""
    from dask.delayed import delayed

    return delayed(value, traverse=False)


def partitions_of(frame: Any) -> list[Any]:
    """Each partition, delayed. Left to itself, Dask would join files of which only some columns are read."""
    from dask import config

    with config.set({"optimization.tune.active": False}):
        return list(frame.to_delayed())


def fold_partitions(
    frame: Any, work: Callable[[Any, int], Result], merge: Callable[[Result, Result], Result]
) -> Result:
    """Call `work` on each partition and its number, and merge the results in order, on the workers."""
    from dask.delayed import delayed

    shared = constant(work)
    results = [delayed(_work_on)(shared, part, number) for number, part in enumerate(partitions_of(frame))]
    while results[1:]:
        results = [delayed(reduce)(merge, group) for group in partition_all(FAN_IN, results)]
    return cast(Result, results[0].compute())


def map_partitions(frame: Any, work: Callable[[Any, int], Any], meta: Any, **settings: bool) -> Any:
    """The lazy frame or series of what `work` gives for each partition and its number. `meta` has no rows."""
    return frame.map_partitions(_mapped, constant(work), meta=meta, **settings)


def _mapped(partition: Any, work: Callable[[Any, int], Any], partition_info: Any = None) -> Any:
    return _work_on(work, partition, partition_info["number"])


def _work_on(work: Callable[[Any, int], Result], partition: Any, number: int) -> Result:
    with naming_partition(number):
        return work(partition, number)
