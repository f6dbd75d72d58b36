"""The first question of the best tree of at most two levels, by branch and bound.

A scan finds the best stumps on both sides of 16 cuts. Spans wait in a queue, so the search can pause.
"""

import math
from typing import NamedTuple

from purecart._rules.conventions import may_be_leaf, may_split
from purecart._rules.spans import Span, bar_for, cut_to_try, halves, whole_span
from purecart._rules.stumps import FLOOR, LEAF, MASS, ROWS, STUMP, Layout, Scratch, Table, rate_sets
from purecart._support.arrays import Floats, Ints
from purecart._support.lanes import LANES

CUTS = LANES // 2  # a cut's first side has one of the first lanes, and its second side the lane so far on
HEAD, TAIL, SIZE, AXIS, CUT, SHARE = range(6)  # the places of `State.counters`
BEST, RELAXED = range(2)  # and of `State.costs`
DRAW, RATE, SETTLE = 1, 2, 4  # the stages of a scan, which threads take apart to share out its axes


class Task(NamedTuple):
    """To look for a tree of up to four leaves that costs less than a bar, for so many scans of some axes."""

    leaves: int
    bar: float
    scans: int
    start: int
    stop: int
    stages: int = DRAW | RATE | SETTLE


class State(NamedTuple):
    """A search in progress. It starts with its TAIL at -1.

    Attributes:
        counters: The ends of the queue, the size of the batch, and the best tree's AXIS, CUT and SHARE.
            A leaf's AXIS is -1.
        costs: The best tree's, and the least floor of the cuts that have been tried.
        leads: For each axis, the least cost of a cut that has been tried, and that cut.
        batch: For each cut of a scan, its span's place in the queue, and the cut.
    """

    queue: Floats
    counters: Ints
    costs: Floats
    leads: Floats
    batch: Ints


def enqueue(state: State, span: Span) -> None:
    entry = state.queue[state.counters[TAIL]]
    entry[0], entry[1], entry[2], entry[3], entry[4], entry[5], entry[6], entry[7] = span
    state.counters[TAIL] += span.high - span.low > 1


def span_at(state: State, place: int) -> Span:
    at = state.queue[place]
    return Span(int(at[0]), int(at[1]), int(at[2]), int(at[3]), at[4], at[5], at[6], at[7])


def bar_at(table: Table, state: State, span: Span, cut: int) -> float:
    best_turn = state.counters[AXIS], state.counters[CUT], state.counters[SHARE]
    return bar_for(table, (span.axis, cut, span.share), state.costs[BEST], best_turn)


def flip(layout: Layout, marks: Ints, axis: int, start: int, stop: int, bits: int) -> None:
    """Flip some bits of the rows in a range of groups."""
    for place in range(layout.starts[axis, start], layout.starts[axis, stop]):
        marks[layout.orders[axis, place]] ^= bits


def draw_batch(table: Table, layout: Layout, marks: Ints, state: State, bar: float) -> int:
    """Take the next cuts that are worth trying, mark their sides, and count them."""
    for place in range(layout.orders.shape[1]):
        marks[layout.orders[0, place]] = ((1 << CUTS) - 1) << CUTS
    size = 0
    while size < CUTS and state.counters[HEAD] < state.counters[TAIL]:
        span = span_at(state, state.counters[HEAD])
        cut = cut_to_try(table, layout, span, min(bar, bar_at(table, state, span, span.low + 1)))
        state.batch[size, 0], state.batch[size, 1] = state.counters[HEAD], cut
        state.counters[HEAD] += 1
        if cut and table.has_subsets[span.axis]:
            for group in range(layout.counts[span.axis]):
                if (2 * cut - 1) >> group & 1:
                    flip(layout, marks, span.axis, group, group + 1, (1 + (1 << CUTS)) << size)
        elif cut:
            flip(layout, marks, span.axis, 0, cut, (1 + (1 << CUTS)) << size)
        size += 1 if cut else 0
    return size


def side_of(table: Table, found: Floats, lane: int, leaves: int) -> tuple[float, float]:
    """The cost and the floor of one side of a cut. The cost is infinite if the side is too small."""
    cost, floor = found[STUMP if leaves > 1 else LEAF, lane], found[FLOOR if leaves > 1 else LEAF, lane]
    if table.is_limited and not may_split(table.limits, found[ROWS, lane], 0):
        cost = found[LEAF, lane]
    if table.is_limited and not may_be_leaf(table.limits, found[ROWS, lane], found[MASS, lane]):
        cost = math.inf
    return cost, floor


def settle_batch(table: Table, found: Floats, state: State, leaves: int) -> None:
    """Keep the best of the cuts that were rated, and queue the spans on either side of each."""
    counters, costs = state.counters, state.costs
    for lane in range(counters[SIZE]):
        span, cut = span_at(state, state.batch[lane, 0]), state.batch[lane, 1]
        first, first_floor = side_of(table, found, lane, span.share)
        second, second_floor = side_of(table, found, lane + CUTS, leaves - span.share)
        cost = first + second
        if cost < bar_at(table, state, span, cut):
            costs[BEST], counters[AXIS], counters[CUT], counters[SHARE] = cost, span.axis, cut, span.share
        if cost < state.leads[span.axis, 0]:
            state.leads[span.axis, 0], state.leads[span.axis, 1] = cost, cut
        costs[RELAXED] = min(costs[RELAXED], first_floor + second_floor)
        for half in halves(table, span, cut, first_floor, second_floor):
            enqueue(state, half)


def advance(table: Table, layout: Layout, scratch: Scratch, state: State, task: Task) -> int:
    """Search on, and count the scans. It also pauses when the queue needs more room."""
    counters, scans = state.counters, 0
    while scans < task.scans and counters[TAIL] + LANES < len(state.queue):
        is_new = counters[TAIL] < 0
        if task.stages & DRAW:
            counters[SIZE] = draw_batch(table, layout, scratch.marks, state, task.bar)
        if not (counters[SIZE] or is_new):
            break
        if task.stages & RATE:
            rate_sets(table, layout, scratch, task.start, 0 if is_new or task.leaves < 3 else task.stop)
        if is_new:  # with no cut, a second side holds every row
            counters[TAIL], counters[AXIS], state.costs[BEST] = 0, -1, scratch.found[LEAF, CUTS]
            for axis in range(len(layout.counts)):
                state.leads[axis, 0], state.leads[axis, 1] = math.inf, 0.0
                for share in range(max(task.leaves - 2, 1), min(task.leaves, 3)):
                    enqueue(state, whole_span(table, layout, axis, share))
        if task.stages & SETTLE:
            settle_batch(table, scratch.found, state, task.leaves)
        scans += 0 if is_new else 1
    return scans
