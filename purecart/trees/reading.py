"""The verbs that make a Dataset."""

from collections.abc import Callable, Iterable
from typing import TypeVar, overload

from purecart._support.lazy import DaskFrame, is_partitioned
from purecart._support.loading import falls_back
from purecart.backends.choice import compiles_ranking
from purecart.data.dataset import Dataset
from purecart.data.partitions.dataset import PartitionedDataset, read_partitions
from purecart.data.read import ranks
from purecart.data.read.tables import Table
from purecart.data.read.tasks import Roles, roles_of, with_classes, with_times, with_values
from purecart.data.schema import Value

Label = TypeVar("Label")

Read = TypeVar("Read")


@overload
def classification(  # type: ignore[overload-overlap]
    table: DaskFrame,
    target: object,
    *,
    weights: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> PartitionedDataset[Value]: ...
@overload
def classification(
    table: Table,
    target: str,
    *,
    weights: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> Dataset[Value]: ...
@overload
def classification(
    table: Table,
    target: list[Label] | tuple[Label, ...],
    *,
    weights: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> Dataset[Label]: ...
@overload
def classification(
    table: Table,
    target: object,
    *,
    weights: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> Dataset[object]: ...
def classification(
    table: Table,
    target: object,
    *,
    weights: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> Dataset[object] | PartitionedDataset[object]:
    """A table whose target is a class.

    Args:
        table: A pandas, polars or Arrow table, a dict of columns, a list of row dicts, or a 2-D array
            (whose columns are x0, x1, ...). It is copied. A Dask DataFrame is read once, for its schema,
            and gives a `PartitionedDataset`.
        target: A column's name, or the labels.
        weights: A column's name, or a weight for each row.
        categorical: Columns to treat as unordered categories, whatever they hold. They give no warning.
        workers: The most threads to use for a large table. By default, one for each core.

    >>> classification({"age": [30, 40, None], "risk": ["low", "high", "low"]}, "risk")
    <Dataset: 3 rows, 1 feature, 2 classes>
    """
    if is_partitioned(table):
        return read_partitions(table, True, categorical, target=target, weights=weights)
    roles = roles_of(table, target, weights, categorical)
    return _ranked(with_classes, roles, workers)


@overload
def regression(  # type: ignore[overload-overlap]
    table: DaskFrame,
    target: object,
    *,
    weights: object = None,
    exposure: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> PartitionedDataset[float]: ...
@overload
def regression(
    table: Table,
    target: object,
    *,
    weights: object = None,
    exposure: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> Dataset[float]: ...
def regression(
    table: Table,
    target: object,
    *,
    weights: object = None,
    exposure: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> Dataset[float] | PartitionedDataset[float]:
    """A table whose target is a number, or several. The other arguments are those of `classification`.

    Args:
        target: A column's name, or the values. For several targets, a list of names, a frame, a dict of
            columns or a 2-D array (whose columns are y0, y1, ...). Just one column is a single target.
        exposure: A column's name, or for each row the time (or area, or population) that was observed.
            The target then counts events, trees grow by Poisson deviance, and they predict rates: events
            per unit of exposure.

    >>> regression([[1, 2], [3, 4]], [0.5, 1.5])
    <Dataset: 2 rows, 2 features, regression>
    >>> regression({"age": [4, 9], "height": [102, 133], "mass": [16, 29]}, ["height", "mass"])
    <Dataset: 2 rows, 1 feature, 2 targets>
    >>> regression({"age": [20, 60], "claims": [3, 1], "years": [2, 4]}, "claims", exposure="years").targets
    array([1.5 , 0.25])
    """
    if is_partitioned(table):
        return read_partitions(table, False, categorical, target=target, weights=weights, exposure=exposure)
    roles = roles_of(table, target, weights, categorical, exposure, takes_several=True)
    return _ranked(with_values, roles, workers)


def survival(
    table: Table,
    time: object,
    event: object,
    *,
    weights: object = None,
    categorical: Iterable[str | int] = (),
    workers: int | None = None,
) -> Dataset[float]:
    """A table of right-censored times. The other arguments are those of `classification`.

    Its trees are Poisson trees in which a row's exposure is the whole table's cumulative hazard at that
    row's time (LeBlanc and Crowley, 1992). They predict relative risks, and the whole table's is 1.

    Args:
        time: A column's name, or how long each row was watched: a number, or a duration, which counts days.
        event: A column's name, or for each row 1 or True if that time ended in the event, and 0 or False if
            the row was censored.

    >>> survival({"age": [70, 50, 60], "days": [30, 400, 90], "died": [1, 0, 1]}, "days", "died")
    <Dataset: 3 rows, 1 feature, survival>
    """
    roles = roles_of(table, event, weights, categorical, time=time)
    return _ranked(with_times, roles, workers)


def _ranked(
    read: Callable[[Roles, ranks.Ranker, int | None], Read], roles: Roles, workers: int | None
) -> Read:
    return with_ranker(lambda rank: read(roles, rank, workers), roles.cells)


@falls_back
def with_ranker(read: Callable[[ranks.Ranker], Read], cells: int) -> Read:
    """Read a table with the ranker that suits its size."""
    if not compiles_ranking(cells):
        return read(ranks.rank)
    from purecart._engine.ranking import driver

    return read(driver.rank)
