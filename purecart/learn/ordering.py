"""The order of the rows. Sums run along it, so no result depends on the order of the table."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from purecart._support.arrays import Array, Floats, Ints
from purecart.data.dataset import Dataset


def canonical_order(data: Dataset[object], *further: Array[Any], rows: Ints | slice = slice(None)) -> Ints:
    """The positions of some rows by target, and then by each further key. Full ties are in any order."""
    targets = data.targets[rows].astype(np.uint16) if data.classes else data.target_keys[rows]
    first, *later = [*(key for key in further[::-1] if key.min() < key.max()), targets]
    order = np.argsort(first, stable=first.itemsize <= 2)  # small types have a linear sort
    for key in later:
        order = order.take(np.argsort(key.take(order), stable=True))
    return order


def missing_masks(columns: Iterable[Floats]) -> list[Array[Any]]:
    """Keys for fractional rows. Those alike in target, weight and these weigh the same wherever they meet."""
    return [np.isnan(column) for column in columns][::-1]
