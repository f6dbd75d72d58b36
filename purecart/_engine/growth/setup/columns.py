"""What the grower needs to know of a Dataset's columns, worked out once for all of its trees."""

import math
import weakref
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from purecart._engine.growth.setup.duplicates import Duplicates, duplicates_in
from purecart._engine.numba.compiler import entry, wide
from purecart._engine.numba.lanes import LANES
from purecart._support.arrays import Array, Codes, Floats
from purecart._support.caching import cached_on
from purecart._support.threads import in_threads
from purecart.data.dataset import Dataset

NUMBER, ORDERED, CATEGORY = range(3)
KINDS = {"ordered": ORDERED, "category": CATEGORY}
BINS = 256
MISSING_BIN = BINS - 1
CELLS_PER_THREAD = 500_000

# `missing_code` is the code of a missing value, and so the number of other values.
TRAITS = np.dtype(
    [("grain", "f8"), ("missing_code", "u4")]
    + [(name, "u1") for name in ("kind", "bins", "has_missing", "has_wide")]
)


class Columns:
    """Each column's codes are grouped into bins of about equally many rows. A wide bin has several codes.

    Attributes:
        binned: Each value's bin, as rows by columns, so that a row's bins are read together.
        categories: The most that any column has.
        unordered: And that any unordered one has, or -1 if there is none.
    """

    def __init__(self, data: Dataset[object], workers: int) -> None:
        columns, distinct = data.schema.columns, data.starts[1:] - data.starts[:-1] - 1
        self._data, self.most_levels = weakref.proxy(data), int(distinct.max(initial=0)) + 1
        self.categories = max((len(column.categories) for column in columns), default=0)
        self.unordered = max(
            (len(column.categories) for column in columns if column.kind == "category"), default=-1
        )
        self.traits = np.zeros(len(columns), TRAITS)
        self.traits["missing_code"], self.traits["grain"] = distinct, [column.grain for column in columns]
        self.traits["kind"] = [KINDS.get(column.kind, NUMBER) for column in columns]
        self.binned = np.empty(data.codes.shape[::-1], np.uint8)
        self.is_wide = np.zeros((len(columns), BINS), np.uint8)
        # More bins give tighter bounds, and take longer to go through.
        affordable = min(max(math.isqrt(len(data)), 32), MISSING_BIN)
        self.traits["bins"] = np.where(distinct <= min(2 * affordable, MISSING_BIN), distinct, affordable)
        self.most_bins = int(self.traits["bins"].max(initial=0))
        threads = min(workers, data.codes.size // CELLS_PER_THREAD + 1)

        def group(first: int) -> None:
            counts, bin_of = np.empty(self.most_levels, np.uint32), np.empty(self.most_levels, np.uint8)
            _bin(data.codes, first, threads, self.traits, self.binned, self.is_wide, counts, bin_of)

        list(in_threads(group, range(threads), threads))

    @cached_property
    def numbers(self) -> Floats:
        """The values, as rows by columns."""
        numbers = np.empty(self.binned.shape)
        for position, codes in enumerate(self._data.codes):
            numbers[:, position] = self._data.levels(position).take(codes)
        return numbers

    @cached_property
    def vectors(self) -> Floats:
        """Several targets as a row for each key, with zeros up to a whole number of lanes."""
        data = self._data
        if not (targets := len(data.schema.targets)):
            return np.empty((0, 0))
        keys = data.target_keys.astype(np.intp)
        vectors = np.zeros((keys.max() + 1, targets + -targets % LANES))
        vectors[keys, :targets] = data.targets
        return vectors

    @cached_property
    def duplicates(self) -> Duplicates | None:
        return duplicates_in(self._data, (self.traits["missing_code"] + self.traits["has_missing"]).tolist())


_describing = Lock()  # a forest's threads all ask at once


def columns_of(data: Dataset[object], workers: int = 1) -> Columns:
    with _describing:
        return cached_on(data, lambda owner: Columns(owner, workers))


@entry
def _bin(
    all_codes: Codes,
    first: int,
    step: int,
    traits: Any,
    binned: Array[np.uint8],
    is_wide: Array[np.uint8],
    counts: Codes,
    bin_of: Array[np.uint8],
) -> None:
    """Each column may use `bins` bins. A bin takes codes until the next would overfill its share.

    An ordered category may have codes that no row uses, and more codes than there are rows.
    """
    for column in range(first, len(traits), step):
        codes, missing_code = all_codes[column], wide(traits[column].missing_code)
        most = wide(traits[column].bins)
        is_uneven = most < missing_code < len(codes)  # otherwise each code counts as one row
        for code in range(missing_code + 1):
            counts[code] = not is_uneven
        for row in range(len(codes) if is_uneven else 0):
            counts[codes[row]] += 1
        bins, left, room = 0, len(codes) - counts[missing_code] if is_uneven else missing_code, -1
        for code in range(missing_code):
            if counts[code] > room or missing_code - code <= most - bins:
                bins += 1
                room = left // (most - bins + 1) if bins < most else left + 1
            else:
                is_wide[column, bins - 1] = 1
            bin_of[code], room, left = bins - 1, room - counts[code], left - counts[code]
        bin_of[missing_code], has_missing = MISSING_BIN, False
        for row in range(len(codes)):
            binned[row, column] = bin_of[codes[row]]
            has_missing |= codes[row] == missing_code
        traits[column].bins, traits[column].has_missing = bins, has_missing
        traits[column].has_wide = bins < missing_code
