"""What partitions hold in one column, and the one Column that suits them all.

A `Reading` is a few values that stand for the rows. The reader of tables in memory then settles the column's
kind from those, so a column is the same whether or not its table is partitioned.
"""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise

import narwhals as nw
import numpy as np
from attrs import evolve, field, frozen

from purecart._support.arrays import Ints
from purecart._support.limits import MAX_CATEGORIES
from purecart.data.read.cells import WORDS, Held
from purecart.data.read.columns import (
    Categories,
    Points,
    check_distinguished,
    holds,
    is_declared,
    read_categories,
    read_column,
)
from purecart.data.read.features import column_of
from purecart.data.read.frames import unwrapped
from purecart.data.read.tables import RawColumn
from purecart.data.schema import Column, Value
from purecart.errors import DataError, KindError

EXAMPLES = 50
MARK = "?"  # for a gap, which makes a reader take text for the numbers that it spells


@frozen
class Reading:
    """One column in some partitions.

    Attributes:
        counts: The number of rows with each value, in those that hold categories.
        examples: From those that hold anything else, a few values of each type, spelled as text or not.
        kinds: The first partition that holds each kind of value.
        orders: The orders that their types declare.
        is_declared: Whether the values are categories, whatever they look like.
    """

    counts: Counter[Value] = field(factory=Counter)
    examples: dict[tuple[type, bool], list[Value]] = field(factory=dict)
    kinds: dict[Held, int] = field(factory=dict)
    orders: frozenset[tuple[Value, ...]] = frozenset()
    is_declared: bool = False

    def merged(self, later: "Reading", name: str) -> "Reading":
        if len(counts := self.counts + later.counts) > MAX_CATEGORIES:
            raise DataError(f"column {name!r} has more categories than the limit of {MAX_CATEGORIES:,}")
        examples, kinds = later.examples | self.examples, later.kinds | self.kinds
        return Reading(
            counts, examples, kinds, self.orders | later.orders, self.is_declared or later.is_declared
        )

    def counts_of(self, values: tuple[Value, ...]) -> Ints:
        return np.array([self.counts[value] for value in values], np.intp)


def reading_of(name: str, raw: RawColumn, partition: int, is_categorical: bool, is_text: bool) -> Reading:
    """Read a column of one partition. If it `is_text` elsewhere, it is listed even if it spells numbers."""
    what, declared = f"column {name!r}", is_categorical or is_declared(raw)
    read = read_categories(what, raw) if declared or is_text else read_column(what, raw)
    kinds = {kind: partition} if (kind := holds(read)) else {}
    if isinstance(read, Categories) and (declared or is_text or not read.ordered):
        counts = np.bincount(read.codes, minlength=len(read.values)).tolist()
        orders = [read.values] * (read.ordered and not is_categorical)
        found = +Counter(dict(zip(read.values, counts, strict=False)))
        return Reading(found, {}, kinds, frozenset(orders), declared)
    examples = _examples(what, read)
    held = type(next(iter(examples), None))
    if isinstance(raw, nw.Series) and unwrapped(raw).dtype == nw.String and raw.null_count() < len(raw):
        return Reading(examples={(held, True): [*map(str, examples), MARK]}, kinds={"text": partition})
    return Reading(examples={(held, False): examples} if examples else {}, kinds=kinds)


def _examples(what: str, read: Points | Categories) -> list[Value]:
    if isinstance(read, Categories):
        return [*read.values] if holds(read) else []
    known = read.numbers[~np.isnan(read.numbers)]
    if read.exact is not None:
        check_distinguished(what, read, len(np.unique(known)))
    return list(map(Column("", read.kind).point, known[:EXAMPLES].tolist()))


def agreed_column(name: str, reading: Reading) -> Column:
    """The column of all the partitions. Its categories are all there only if it `is_settled`."""
    what, values = f"column {name!r}", [*reading.counts, *chain(*reading.examples.values())]
    try:
        read = read_categories(what, values) if reading.is_declared else read_column(what, values)
    except KindError:
        places = (f"{WORDS[kind]} in partition {number}" for kind, number in sorted(reading.kinds.items()))
        raise KindError(
            f"{what} holds {' and '.join(places)}: convert it to one kind, with None for a gap"
        ) from None
    if isinstance(read, Categories) and reading.orders:
        return column_of(name, read.reordered(_one_order(what, reading.orders, read.values), ordered=True))
    return evolve(column_of(name, read), is_blank=holds(read) is None)


def is_settled(column: Column, reading: Reading) -> bool:
    """Not if it holds categories, and only examples were taken of some of them."""
    return not (reading.examples and (column.kind == "category" or reading.is_declared))


def _one_order(what: str, orders: frozenset[tuple[Value, ...]], values: tuple[Value, ...]) -> list[Value]:
    """Each file of a table may declare just the part of an order that it uses."""
    steps = {pair for order in orders for pair in pairwise(order)}
    graph = TopologicalSorter(dict.fromkeys(chain(values, *orders), ()))
    for before, after in steps:
        graph.add(after, before)
    try:
        order = list(graph.static_order())
        if steps.issuperset(pairwise(order)):
            return order
    except CycleError:
        pass
    raise DataError(
        f"the partitions of {what} do not declare one order for all its categories: "
        "give it one with .astype(pandas.CategoricalDtype([...], ordered=True))"
    )
