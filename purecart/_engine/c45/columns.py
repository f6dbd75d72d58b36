"""Kernels that find each column's best multiway or threshold question by information gain.

They follow `learn.score`, with the same criterion and rules, and add up weights in the same order.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from purecart._engine.c45.workspace import Table
from purecart._engine.numba.compiler import inline, kernel, wide
from purecart._rules.conventions import (
    Limits,
    may_be_leaf,
    may_be_one_of_many,
    may_branch,
    may_split,
    tie_bar,
)
from purecart._rules.estimates import total_of
from purecart._rules.quinlan import (
    LEAST_PROFIT,
    adds_to_price,
    has_cases,
    threshold_cases,
    threshold_price,
)
from purecart._support.arrays import Array, Codes, Floats, Ints
from purecart.criteria import LOG_2, entropy, x_log_x
from purecart.tree.counts import CELLS, FEW_CLASSES

ROWS, WEIGHT, COUNTS = range(3)  # a record of a table: its rows, its weight, then the weight of each class
SUM = ROWS  # in `terms`, where the rows need no place: the sum over the classes
FIELDS = 6  # in a record of the results, where LOW and HIGH flank a threshold
COLUMN, IMPURITY, GAIN, SPLIT_INFORMATION, LOW, HIGH = range(FIELDS)
ROUGH = 1e-9  # bits; far more than the error of a rough gain


class Rules(NamedTuple):
    """What a recipe asks of a question. Under C4.5 a threshold `is_priced`."""

    limits: Limits
    min_cases: float
    is_priced: bool


class Scratch(NamedTuple):
    """Room for one column of one node. A group is the rows that share a value."""

    labels: Ints  # of the node's rows, renumbered to leave out the absent classes
    shares: Floats  # what each of them counts as, in rows
    places: Ints  # each class's new number
    marks: Array[np.int64]  # a bit for each level that is present
    marked: Array[np.int64]  # a bit for each word of `marks` that is not 0
    levels: Ints  # of each group
    groups: Ints  # of each level
    table: Floats  # a record for each group, and one for the missing values
    stride: Ints  # from one record to the next. If they would be mostly zeros, they leave out the classes
    firsts: Ints  # for that: the first row of each group
    nexts: Ints  # the next row of each row's group, or -1
    weights: Floats  # of the node's rows
    subtotals: Floats  # of one group's classes, and otherwise 0
    side: Floats  # a sum of records
    terms: Floats  # x·ln x of each weight in `side`
    whole_terms: Floats  # x·ln x of 0, 1, 2, ...
    gains: Floats  # of each cut
    answers: Floats  # the weight of each child, and of the missing values


def make_scratch(rows: int, levels: int, classes: int) -> Scratch:
    groups = min(rows, levels) + 1
    return Scratch(
        labels=np.empty(rows, np.intp),
        shares=np.ones(rows),
        places=np.empty(classes, np.intp),
        marks=np.zeros(levels // 64 + 1, np.int64),
        marked=np.zeros(levels // 4096 + 1, np.int64),
        levels=np.empty(groups, np.intp),
        groups=np.empty(levels, np.intp),
        table=np.empty(min(groups * classes, max(groups * FEW_CLASSES, CELLS)) + groups * COUNTS),
        stride=np.empty(1, np.intp),
        firsts=np.empty(groups, np.intp),
        nexts=np.empty(rows, np.intp),
        weights=np.empty(rows),
        subtotals=np.zeros(classes),
        side=np.empty(COUNTS + classes),
        terms=np.empty(COUNTS + classes),
        whole_terms=np.asarray(x_log_x(np.arange(min(rows + 1, 2**16)))),  # type: ignore[arg-type]
        gains=np.empty(groups),
        answers=np.empty(groups + 2),
    )


@inline
def _count_rows(table: Table, rows: Ints, weights: Floats, scratch: Scratch) -> float:
    """Fill in `shares`, unless they are always 1, and return their sum."""
    if not len(table.whole_weights):
        return float(len(rows))
    total = 0.0
    for i in range(len(rows)):
        scratch.shares[i] = weights[i] / table.whole_weights[rows[i]]
        total += scratch.shares[i]
    return total


@kernel
def scan_node(
    table: Table, rules: Rules, rows: Ints, weights: Floats, depth: int, scratch: Scratch, results: Floats
) -> int:
    """Fill a record of `results` for each column that has a question, and return their number."""
    if not may_split(rules.limits, _count_rows(table, rows, weights, scratch), depth):
        return 0
    width, found = COUNTS + _relabel(table.labels, rows, weights, scratch), 0
    weight = scratch.side[WEIGHT]
    if width == COUNTS + 1 or not has_cases(weight, 2 * rules.min_cases):
        return found
    impurity = entropy(scratch.side[COUNTS:width])
    for column in range(len(table.codes)):
        result, values = results[found], table.all_levels[table.starts[column] : table.starts[column + 1]]
        count = _tabulate(table.codes[column], len(values) - 1, rows, weights, width, scratch)
        result[COLUMN], result[IMPURITY], result[GAIN] = column, impurity, -np.inf
        if count > 1 and table.categories[column]:
            _multiway(count, width, weight, rules, scratch, result)
        elif count > 1:
            _threshold(values, count, width, weight, rules, scratch, result)
        found += result[GAIN] > -np.inf
    return found


@kernel
def _relabel(all_labels: Ints, rows: Ints, weights: Floats, scratch: Scratch) -> int:
    """Number the classes that are present, return how many they are, and sum the node into `side`."""
    labels, places, side = scratch.labels, scratch.places, scratch.side
    _clear(side, len(side))
    for i in range(len(rows)):
        labels[i] = all_labels[rows[i]]
        side[WEIGHT] += weights[i]
        side[COUNTS + labels[i]] += weights[i]
    present = 0
    for label in range(len(places)):
        places[label], side[COUNTS + present] = present, side[COUNTS + label]
        present += side[COUNTS + label] > 0
    for i in range(len(rows)):
        labels[i] = places[labels[i]]
    return present


@kernel
def _tabulate(
    codes: Codes, missing_code: int, rows: Ints, weights: Floats, width: int, scratch: Scratch
) -> int:
    """Sum the rows into a record for each value, in order, and return the number of values."""
    count, table = _list_levels(codes, missing_code, rows, scratch), scratch.table
    if (count + 1) * width > len(table) or count * (width - COUNTS) > FEW_CLASSES * len(rows):
        _chain_rows(codes, rows, weights, count, scratch)
        return count
    scratch.stride[0] = width
    _clear(table, (count + 1) * width)
    for i in range(len(rows)):
        record = scratch.groups[codes[rows[i]]] * width
        table[record + ROWS] += scratch.shares[i]
        table[record + WEIGHT] += weights[i]
        table[record + COUNTS + scratch.labels[i]] += weights[i]
    return count


@kernel
def _chain_rows(codes: Codes, rows: Ints, weights: Floats, count: int, scratch: Scratch) -> None:
    """Sum only the rows and the weight of each group, and chain its rows together."""
    table, firsts = scratch.table, scratch.firsts
    scratch.stride[0] = COUNTS
    _clear(table, (count + 1) * COUNTS)
    for group in range(count + 1):
        firsts[group] = -1
    for i in range(len(rows)):
        record, scratch.weights[i] = scratch.groups[codes[rows[i]]] * COUNTS, weights[i]
        table[record + ROWS] += scratch.shares[i]
        table[record + WEIGHT] += weights[i]
    for i in range(len(rows) - 1, -1, -1):
        group = scratch.groups[codes[rows[i]]]
        scratch.nexts[i], firsts[group] = firsts[group], i


@inline
def _add_group(group: int, width: int, scratch: Scratch) -> None:
    """Add a group's record to `side`."""
    stride = scratch.stride[0]
    for i in range(stride):
        scratch.side[i] += scratch.table[group * stride + i]
    if stride < width:
        _add_chain(group, scratch)


@inline
def _add_chain(group: int, scratch: Scratch) -> None:
    """Add the classes that a record leaves out. They are summed apart first, so that they round alike."""
    labels, subtotals, i = scratch.labels, scratch.subtotals, scratch.firsts[group]
    while i >= 0:
        subtotals[labels[i]] += scratch.weights[i]
        i = scratch.nexts[i]
    i = scratch.firsts[group]
    while i >= 0:
        scratch.side[COUNTS + labels[i]] += subtotals[labels[i]]
        subtotals[labels[i]], i = 0.0, scratch.nexts[i]


@inline
def _loss_of_groups(first: int, stop: int, width: int, scratch: Scratch) -> float:
    """Sum some groups into `side`, and return their loss."""
    _clear(scratch.side, width)
    for group in range(first, stop):
        _add_group(group, width, scratch)
    return 0.0 if _is_pure(scratch.side, width) else _loss(scratch.side, width)


@inline
def _list_levels(codes: Codes, missing_code: int, rows: Ints, scratch: Scratch) -> int:
    """Give each level that is present a group, missing last. Reading back set bits does the sorting."""
    marks, marked = scratch.marks, scratch.marked
    marks[missing_code >> 6], marked[missing_code >> 12] = (
        1 << (missing_code & 63),
        1 << (missing_code >> 6 & 63),
    )
    for row in rows:
        level = wide(codes[row])
        marks[level >> 6] |= 1 << (level & 63)
        marked[level >> 12] |= 1 << (level >> 6 & 63)
    count = 0
    for block in range((missing_code >> 12) + 1):
        while marked[block]:
            word = 64 * block + trailing_zeros(marked[block])
            marked[block] &= marked[block] - 1
            while marks[word]:
                level = 64 * word + trailing_zeros(marks[word])
                marks[word] &= marks[word] - 1
                scratch.levels[count], scratch.groups[level] = level, count
                count += 1
    return count - 1


@kernel
def _multiway(count: int, width: int, weight: float, rules: Rules, scratch: Scratch, result: Floats) -> None:
    table, stride = scratch.table, scratch.stride[0]
    large, full, rows = 0, 0, 0.0
    for record in range(0, count * stride, stride):
        if not may_be_one_of_many(rules.limits, table[record + ROWS], table[record + WEIGHT]):
            return
        large += has_cases(table[record + WEIGHT], rules.min_cases)
        full += may_be_leaf(rules.limits, table[record + ROWS], table[record + WEIGHT])
        rows += table[record + ROWS]
    if large < 2 or not may_branch(count, full, rows):
        return
    after = 0.0
    for group in range(count):
        after += _loss_of_groups(group, group + 1, width, scratch)
    for group in range(count + 1):
        scratch.answers[group] = table[group * stride + WEIGHT]
    result[GAIN] = (_loss_of_groups(0, count, width, scratch) - after) / weight
    result[SPLIT_INFORMATION] = entropy(scratch.answers[: count + 1])


@kernel
def _threshold(
    values: Floats, count: int, width: int, weight: float, rules: Rules, scratch: Scratch, result: Floats
) -> None:
    limits, min_cases, is_priced = rules
    table, side, gains, levels = scratch.table, scratch.side, scratch.gains, scratch.levels
    before = _loss_of_groups(0, count, width, scratch)
    least = threshold_cases(min_cases, side[WEIGHT], len(scratch.places)) if is_priced else min_cases
    lowest, choices = _rough_losses(count, width, limits, least, scratch), 0
    for cut in range(count - 1 if is_priced else 0):
        choices += (gains[cut] < np.inf) & adds_to_price(values[levels[cut]], values[levels[cut + 1]])
    price = threshold_price(choices, weight)
    if lowest == np.inf or (is_priced and (before - lowest) / weight + ROUGH < price):
        return
    best = _exact_gains(count, width, before, weight, lowest + ROUGH * weight, scratch)
    if is_priced and best - price < LEAST_PROFIT:
        return
    cut = 0
    while gains[cut] - price < tie_bar(best - price, result[IMPURITY]):
        cut += 1
    answers = scratch.answers
    _clear(answers, 3)
    for group in range(count + 1):
        answers[(group > cut) + (group == count)] += table[group * scratch.stride[0] + WEIGHT]
    result[GAIN], result[SPLIT_INFORMATION] = best - price, entropy(answers[:3])
    result[LOW], result[HIGH] = values[levels[cut]], values[levels[cut + 1]]


@kernel
def _rough_losses(count: int, width: int, limits: Limits, least: float, scratch: Scratch) -> float:
    """Put each cut's loss, roughly, in `gains`. Return the least.

    W·ln W − Σ w·ln w takes a logarithm only for the classes that change, but it cancels, so it cannot judge
    a tie. It serves to rule out most cuts.
    """
    losses, lowest = scratch.gains, np.inf
    _clear(scratch.side, width)
    _clear(scratch.terms, width)
    for cut in range(count - 2, -1, -1):
        losses[cut] = _add_roughly(cut + 1, width, limits, least, scratch)
    _clear(scratch.side, width)
    _clear(scratch.terms, width)
    for cut in range(count - 1):
        losses[cut] += _add_roughly(cut, width, limits, least, scratch)
        lowest = min(lowest, losses[cut])
    return lowest


@inline
def _add_roughly(group: int, width: int, limits: Limits, least: float, scratch: Scratch) -> float:
    """Add a group to `side`. Return its loss, which is infinite if it is too small to be a child."""
    side, terms, nats = scratch.side, scratch.terms, 0.0
    if scratch.stride[0] < width:
        nats = _add_chain_roughly(group, width, scratch)
    else:
        side[ROWS] += scratch.table[group * width + ROWS]
        for i in range(WEIGHT, width):
            added = scratch.table[group * width + i]
            side[i] = side[i] + added
            _renew_term(i, added > 0, scratch)
            nats += terms[i] if i == WEIGHT else -terms[i]
    is_allowed = may_be_leaf(limits, side[ROWS], side[WEIGHT]) and has_cases(side[WEIGHT], least)
    return nats * (1 / LOG_2) if is_allowed else np.inf


@inline
def _add_chain_roughly(group: int, width: int, scratch: Scratch) -> float:
    """Return the loss in nats. Only the group's own classes are visited, however many others exist."""
    _add_group(group, width, scratch)
    terms, i = scratch.terms, scratch.firsts[group]
    while i >= 0:
        place = COUNTS + scratch.labels[i]
        old = terms[place]
        _renew_term(place, True, scratch)
        terms[SUM], i = terms[SUM] + (terms[place] - old), scratch.nexts[i]
    if group % width == 0:  # often enough that rounding cannot pile up
        terms[SUM] = total_of(terms[COUNTS:width])
    _renew_term(WEIGHT, True, scratch)
    nats: float = terms[WEIGHT] - terms[SUM]
    return nats


@inline
def _renew_term(i: int, has_changed: bool, scratch: Scratch) -> None:
    x = scratch.side[i]
    if x < len(scratch.whole_terms) and x == int(x):
        scratch.terms[i] = scratch.whole_terms[int(x)]
    elif has_changed:
        scratch.terms[i] = x_log_x(x)


@kernel
def _exact_gains(
    count: int, width: int, before: float, weight: float, most: float, scratch: Scratch
) -> float:
    """Turn the rough losses up to `most` into exact gains, and the others into -inf. Return the best."""
    side, gains, best = scratch.side, scratch.gains, -np.inf
    _clear(side, width)
    for cut in range(count - 2, -1, -1):
        _add_group(cut + 1, width, scratch)
        gains[cut] = _loss(side, width) if gains[cut] <= most else np.inf
    _clear(side, width)
    for cut in range(count - 1):
        _add_group(cut, width, scratch)
        gains[cut] = (before - (_loss(side, width) + gains[cut])) / weight if gains[cut] < np.inf else -np.inf
        best = max(best, gains[cut])
    return best


@inline
def _is_pure(record: Floats, width: int) -> bool:
    classes = 0
    for i in range(COUNTS, width):
        classes += record[i] > 0
    return classes < 2


@inline
def _loss(record: Floats, width: int) -> float:
    loss: float = record[WEIGHT] * entropy(record[COUNTS:width])
    return loss


@inline
def _clear(array: Floats, size: int) -> None:
    for i in range(size):
        array[i] = 0.0
