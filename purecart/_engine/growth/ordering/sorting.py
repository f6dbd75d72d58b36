"""Stable sorts that allocate nothing."""

import numpy as np

from purecart._engine.growth.parts import Case, part, part_for
from purecart._engine.growth.workspace import Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.lanes import LANES, load_twice, store, where
from purecart._engine.numba.views import stretch
from purecart._engine.sorts import sort_by_digit, sort_by_insertion
from purecart._support.arrays import Array, Codes, Floats

FEW = 64  # up to this many keys, counting the smaller ones beats a radix sort


@part
def sort_codes(work: Work, codes: Codes, sequence: Codes) -> None:
    """Write the sequence of some positions in the order of their codes."""
    size = len(codes)
    keys, spare = stretch(work.scratch.sort_keys, 0, size), stretch(work.scratch.sort_keys, size, size)
    low, high = 2**32, 0
    for i in range(size):
        code = wide(codes[i])
        keys[i] = code << 32 | i << 1
        low, high = min(low, code), max(high, code)
    if size <= FEW and high < 2**31 // FEW:
        _sort_few(keys, spare, work.scratch.digits)
        keys = spare
    else:
        bits, widest = bit_length(high - low), min(bit_length(size), 11)
        passes = (bits + widest - 1) // widest
        for done in range(passes):
            width = (bits + passes - 1) // passes
            sort_by_digit(keys, spare, work.scratch.digits[: 1 << width], low << 32, 32 + done * width)
            keys, spare = spare, keys
    sequence[0] = keys[0] | 1
    for i in range(size - 1):
        sequence[i + 1] = keys[i + 1] | (keys[i + 1] >> 32 != keys[i] >> 32)


@inline
def _sort_few(keys: Array[np.int64], out: Array[np.int64], short: Codes) -> None:
    """A key's place is the number of smaller ones."""
    for i in range(len(keys)):
        short[i] = (keys[i] >> 32) * FEW + i
    for start in range(0, len(keys), 2 * LANES):
        these = load_twice(short, start)
        places = these - these
        for i in range(len(keys)):
            places = where(these > short[i], places + 1, places)
        store(short, FEW + start, places)
    for i in range(len(keys)):
        out[short[FEW + i]] = keys[i]


@inline
def bit_length(number: int) -> int:
    bits = 0
    while number >> bits:
        bits += 1
    return bits


@part_for(Case.CATEGORIES | Case.DERIVED | Case.MEDIANS)
def sort_by_value(work: Work, values: Floats, order: Codes) -> None:
    """Reorder positions in `values`, none of them NaN there, so that their values rise.

    Sorting them by their place on a fine, even grid leaves few to move, unless the values are very uneven.
    """
    size, codes = len(order), stretch(work.scratch.cells, 0, len(order))
    low, high = np.inf, -np.inf
    for i in range(size):
        low, high = min(low, values[order[i]]), max(high, values[order[i]])
    top = float(1 << min(2 * max(bit_length(size), 8), 22)) - 1
    scale = top / (high - low)
    for i in range(size):
        height = (values[order[i]] - low) * scale
        codes[i] = height if height < top else top
    _reorder(work, codes, order)
    if sort_by_insertion(values, order, work.scratch.gains):
        return
    for shift in range(0, 64, 22):  # a radix sort of their bits, once those rise with the values
        for i in range(size):
            bits = np.float64(values[order[i]] + 0.0).view(np.int64)
            codes[i] = (bits ^ (bits >> 63 | -(2**63))) >> shift & 2**22 - 1
        _reorder(work, codes, order)


@part_for(Case.CATEGORIES | Case.DERIVED | Case.MEDIANS)
def _reorder(work: Work, codes: Codes, order: Codes) -> None:
    """Sort positions by a code for each. The codes are lost."""
    if len(order):
        sort_codes(work, codes, work.scratch.rotated)
    for i in range(len(order)):
        codes[i] = order[work.scratch.rotated[i] >> 1]
    for i in range(len(order)):
        order[i] = codes[i]
