"""The cost of the best stump, a tree of at most one question, for 32 sets of rows in one scan.

Each set has a lane. A leaf's risk is what its rows have at stake, less its merit: the largest of its sums for
classes, and (Σw·y)² / Σw for regression. The loops use arrays that the caller owns, so Python and the engine
run the same code.
"""

import math
from typing import NamedTuple

import numpy as np

from purecart._rules.conventions import Limits, may_be_leaf
from purecart._support.arrays import Array, Bools, Floats, Ints
from purecart._support.lanes import filled, larger, line, marked, put, smaller, where

Places = Array[np.int32]

SIZES = 2  # a set's sums start with its rows and its mass, and the targets' follow
ROWS, MASS, LEAF, FLOOR, STUMP = range(5)  # the lines of `Scratch.found`


class Table(NamedTuple):
    """The rows of a search. An axis ranks them, and the rows of one rank are a group.

    Attributes:
        ranks: For each axis, each row's rank.
        has_subsets: Whether an axis is cut into any two sets of groups, and not only into lower and higher.
        slots: The first of the sums that each row adds to.
        amounts: What it adds to that one and to the next few.
        balances: With two classes, what it adds to the second's sum less the first's. With one target whose
            sums are exact, what it adds to that. Otherwise empty.
        stakes: What it would lose in a leaf of no merit.
        reaches: The most that it can add to a tree's risk.
        masses: Its weight, as the limits count it.
        slots_in_all: The number of sums.
        is_limited: Whether the limits rule out any question.
        price: What each leaf costs.
        tie: Costs that are closer than this are tied.
    """

    ranks: Places
    has_subsets: Bools
    slots: Places
    amounts: Floats
    balances: Floats
    stakes: Floats
    reaches: Floats
    masses: Floats
    slots_in_all: int
    is_regression: bool
    is_limited: bool
    limits: Limits
    price: float
    tie: float


class Layout(NamedTuple):
    """A node's rows along each axis: in order of rank, where each group starts, and the number of groups."""

    orders: Places
    starts: Places
    counts: Ints


class Scratch(NamedTuple):
    """Each row's bits, which name the sets that it is in; and lines of lanes to work in."""

    marks: Ints
    sums: Floats
    merits: Floats
    found: Floats


def arrange(ranks: Places, orders: Places, is_member: Bools, layout: Layout) -> None:
    """Lay out some of the rows that are in `orders`."""
    rows = layout.orders.shape[1]
    for axis in range(len(orders)):
        given, own, kept, starts = orders[axis], ranks[axis], layout.orders[axis], layout.starts[axis]
        place = taken = 0
        while taken < rows:  # it writes first and counts after, so there is no branch to guess
            kept[taken] = row = given[place]
            place, taken = place + 1, taken + is_member[np.uint32(row)]
        count, last = 0, -1
        for place in range(rows):
            starts[count], rank = place, own[np.uint32(kept[place])]
            count, last = count + (rank != last), rank
        starts[count], layout.counts[axis] = rows, count


def clear(table: Table, sums: Floats, base: int) -> None:
    for slot in range(table.slots_in_all):
        put(sums, base + slot, filled(0.0))


def add_row(table: Table, scratch: Scratch, base: int, row: int, has_sizes: bool, top: Floats) -> Floats:
    """Add a row to the sums from `base`. `top` is the largest of the classes' sums, which only rise."""
    sums, bits, slot = scratch.sums, scratch.marks[row], base + table.slots[row]
    if has_sizes:
        put(sums, base + ROWS, line(sums, base + ROWS) + marked(bits, 1.0))
        put(sums, base + MASS, line(sums, base + MASS) + marked(bits, table.masses[row]))
    for step in range(table.amounts.shape[1]):
        total = line(sums, slot + step) + marked(bits, table.amounts[row, step])
        put(sums, slot + step, total)
        top = larger(top, total)
    return top


def merit_of(table: Table, sums: Floats, base: int, is_limited: bool, top: Floats) -> Floats:
    """The merit of a leaf with the sums from `base`, or -inf if the limits forbid it."""
    if table.is_regression:
        weight, top = larger(line(sums, base + SIZES), filled(1e-300)), filled(0.0)
        for slot in range(base + SIZES + 1, base + table.slots_in_all):
            top = top + line(sums, slot) * (line(sums, slot) / weight)
    if is_limited:
        fits = may_be_leaf(table.limits, line(sums, base + ROWS), line(sums, base + MASS))  # type: ignore[arg-type]
        top = where(fits, top, filled(-math.inf))  # type: ignore[arg-type]
    return top


def best_threshold(table: Table, layout: Layout, scratch: Scratch, axis: int, is_limited: bool) -> Floats:
    """The most merit that two leaves can have. It sums from each end: subtracting would lose light rows."""
    order, starts, last = layout.orders[axis], layout.starts[axis], layout.counts[axis] - 1
    best = filled(-math.inf)
    for is_backward in range(2):
        clear(table, scratch.sums, 0)
        top = filled(0.0)
        for step in range(last):
            group = last - step if is_backward else step
            for place in range(starts[group], starts[group + 1]):
                top = add_row(table, scratch, 0, order[place], is_limited, top)
            merit = merit_of(table, scratch.sums, 0, is_limited, top)
            if is_backward:
                best = larger(best, merit + line(scratch.merits, group - 1))
            else:
                put(scratch.merits, group, merit)
    return best


def widest_swing(
    table: Table, layout: Layout, scratch: Scratch, axis: int, first: Floats, second: Floats
) -> Floats:
    """The same for two classes, given the sum of each. Only the running balance between them matters."""
    order, starts = layout.orders[axis], layout.starts[axis]
    balance = lowest = highest = filled(0.0)
    for group in range(layout.counts[axis] - 1):
        for place in range(starts[group], starts[group + 1]):
            balance = balance + marked(scratch.marks[order[place]], table.balances[order[place]])
        lowest, highest = smaller(lowest, balance), larger(highest, balance)
    return larger(first + highest, second - lowest)


def best_two_means(
    table: Table, layout: Layout, scratch: Scratch, axis: int, weight: Floats, total: Floats
) -> Floats:
    """The same for one target, given its weight and its sum. Subtracting exact sums loses nothing."""
    order, starts = layout.orders[axis], layout.starts[axis]
    below = balance = best = filled(0.0)
    for group in range(layout.counts[axis] - 1):
        for place in range(starts[group], starts[group + 1]):
            below = below + marked(scratch.marks[order[place]], table.amounts[order[place], 0])
            balance = balance + marked(scratch.marks[order[place]], table.balances[order[place]])
        above, rest = weight - below, total - balance
        both = balance * balance * above + rest * rest * below
        best = larger(best, both / larger(below * above, filled(1e-300)))
    return best


def lowest_bit(bits: int) -> int:
    place = 0
    while not bits >> place & 1:
        place += 1
    return place


def best_subset(table: Table, layout: Layout, scratch: Scratch, axis: int, is_limited: bool) -> Floats:
    """The same over all sets of groups. A set's sums are its lowest group's, plus those of an earlier set."""
    order, starts, count = layout.orders[axis], layout.starts[axis], int(layout.counts[axis])
    sums, width, whole = scratch.sums, table.slots_in_all, (1 << count) - 1
    for group in range(count):
        clear(table, sums, group * width)
        for place in range(starts[group], starts[group + 1]):
            add_row(table, scratch, group * width, order[place], is_limited, filled(0.0))
    clear(table, sums, 2 * count * width)
    best = filled(-math.inf)
    for members in range(1, whole):
        group, rest = lowest_bit(members), lowest_bit((members & (members - 1)) + whole + 1)
        base, top = (count + group) * width, filled(0.0)
        for slot in range(0 if is_limited else SIZES, width):
            total = line(sums, group * width + slot) + line(sums, (count + rest) * width + slot)
            put(sums, base + slot, total)
            top = larger(top, total) if slot >= SIZES else top
        merit = merit_of(table, sums, base, is_limited, top)
        if 2 * members > whole:
            best = larger(best, merit + line(scratch.merits, whole - members))
        else:
            put(scratch.merits, members, merit)
    return best


def rate_sets(table: Table, layout: Layout, scratch: Scratch, start: int, stop: int) -> None:
    """Fill `found` for the marked sets, with the stumps on a range of axes.

    A set's FLOOR is what its best stump would cost if sizes had no limits.
    """
    sums, found, top, stake = scratch.sums, scratch.found, filled(0.0), filled(0.0)
    clear(table, sums, 0)
    for place in range(layout.orders.shape[1]):
        row = layout.orders[0, place]
        top = add_row(table, scratch, 0, row, table.is_limited, top)
        stake = stake + marked(scratch.marks[row], table.stakes[row])
    leaf = stake - merit_of(table, sums, 0, False, top) + table.price
    first, second = line(sums, SIZES), line(sums, table.slots_in_all - 1)
    put(found, ROWS, line(sums, ROWS))
    put(found, MASS, line(sums, MASS))
    put(found, LEAF, leaf)
    for turn in range(1 + table.is_limited):
        best, is_limited = filled(-math.inf), turn > 0
        for axis in range(start, stop):
            if table.has_subsets[axis]:
                best = larger(best, best_subset(table, layout, scratch, axis, is_limited))
            elif is_limited or not len(table.balances):
                best = larger(best, best_threshold(table, layout, scratch, axis, is_limited))
            elif table.is_regression:
                best = larger(best, best_two_means(table, layout, scratch, axis, first, second))
            else:
                best = larger(best, widest_swing(table, layout, scratch, axis, first, second))
        stump = smaller(leaf, stake - best + 2 * table.price)
        put(found, FLOOR + turn, stump)
        put(found, STUMP, stump)
