"""Running the search for the best tree of at most two levels, in Python or on the engine."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from threading import local
from typing import NamedTuple

import numpy as np
from attrs import Factory, frozen

from purecart._rules import stumps, two_levels
from purecart._rules.spans import Span, floor_of
from purecart._rules.stumps import STUMP, Layout, Places, Scratch, Table
from purecart._rules.two_levels import CUTS, DRAW, HEAD, RATE, SETTLE, TAIL, State, Task
from purecart._support.arrays import Bools, Floats
from purecart._support.lanes import LANES
from purecart._support.loading import Backend, falls_back
from purecart.backends.choice import compiles_search
from purecart.search.allowance import LONG, Allowance

SHARED = 1_000  # the work of a scan that is worth sharing among threads
SPELL = 50_000  # the work between two looks at whether to go on


class Turn(NamedTuple):
    """A first question, and the most leaves on its first side. Of tied trees, the lowest turn wins."""

    axis: int
    cut: int
    share: int


NO_QUESTION = Turn(-1, 0, 0)


class Shallow(NamedTuple):
    """The best tree found, if only by its cost and its first question.

    Attributes:
        lower: No tree that the limits allow costs less.
        relaxed: No other tree costs less than both this and `lower`.
        is_solved: Whether the tree is the best, and the first of those that are tied.
        leads: For each axis, the least cost of a cut that was tried, and that cut.
    """

    cost: float
    turn: Turn
    lower: float
    relaxed: float
    is_solved: bool
    leads: Floats
    work: float


@frozen(eq=False)
class Scanner:
    """The loops over one table. Any number of threads may use it."""

    table: Table
    backend: Backend
    allowance: Allowance = Factory(lambda: Allowance(math.inf))
    _own: local = Factory(local)

    def whole_layout(self) -> Layout:
        ranks = self.table.ranks
        orders = np.argsort(ranks.astype(np.int16) if ranks.max() < 2**15 else ranks, axis=1, kind="stable")
        return self.layout(orders.astype(np.int32), np.ones(ranks.shape[1], bool), ranks.shape[1])

    @falls_back
    def layout(self, orders: Places, is_member: Bools, rows: int) -> Layout:
        """So many of the rows in some orders."""
        axes, arrange = len(orders), stumps.arrange
        layout = Layout(
            np.empty((axes, rows), np.int32), np.empty((axes, rows + 1), np.int32), np.empty(axes, np.intp)
        )
        if compiles_search(self.backend, orders.size / 10):
            from purecart._engine.search.kernels import arrange
        arrange(self.table.ranks, orders, is_member, layout)
        return layout

    def first_side(self, layout: Layout, axis: int, cut: int) -> Bools:
        """For each row of the table, whether it is in the layout and a cut puts it first."""
        order, starts = layout.orders[axis], layout.starts[axis, : layout.counts[axis] + 1]
        is_first = np.zeros(self.table.ranks.shape[1], bool)
        if self.table.has_subsets[axis]:
            is_first[order] = ((2 * cut - 1) >> np.arange(len(starts) - 1) & 1).repeat(np.diff(starts))
        else:
            is_first[order[: starts[cut]]] = True
        return is_first

    def solve(
        self, layout: Layout, leaves: int, bar: float, goes_on: Callable[[float, float], bool]
    ) -> Shallow:
        """Look for the best tree of up to four leaves that costs less than a bar.

        Now and then it asks whether it `goes_on`, given its work and the share of its cost that is proven.
        """
        axes, each = len(layout.counts), self._work_of_scan(layout, leaves)
        queue, batch = np.empty((512 + 8 * axes, len(Span._fields))), np.empty((CUTS, 2), np.intp)
        state = State(queue, np.array([0, -1, 0, 0, 0, 0]), np.full(2, math.inf), np.empty((axes, 2)), batch)
        task, is_shared = Task(leaves, float(bar), math.ceil(SPELL / each), 0, axes), False
        work = 40 + layout.orders.size / 300
        while True:
            work += each * (self._advance_together if is_shared else self._advance)(layout, state, task)
            (cost, relaxed), (head, tail, _, *turn) = state.costs.tolist(), state.counters.tolist()
            waiting = state.queue[head:tail]
            lower = min(cost, bar, float(np.min(floor_of(Span(*waiting.T)))) if head < tail else math.inf)
            if head == tail or not goes_on(work, lower / cost):
                is_solved = head == tail and cost + self.table.tie <= bar
                return Shallow(cost, Turn(*turn), lower, relaxed, is_solved, state.leads, work)
            room = np.empty((len(waiting) + 512, queue.shape[1]))
            state = state._replace(queue=np.vstack([waiting, room]))
            state.counters[[HEAD, TAIL]] = 0, len(waiting)
            is_shared = leaves > 2 and each >= SHARED and work >= LONG and self.allowance.threads > 1

    def _work_of_scan(self, layout: Layout, leaves: int) -> float:
        table, (axes, rows) = self.table, layout.orders.shape
        each = 1.5 + 2 * table.is_regression if len(table.balances) else 3 * table.amounts.shape[1] + 3
        steps = rows * axes * (each + (each + 8) * table.is_limited) + 3 * table.slots_in_all * axes
        if self._has_subsets:
            steps += 3 * table.slots_in_all * int(np.sum(2 ** layout.counts[table.has_subsets]))
        return 2 + (15 * rows + steps * (leaves > 2)) / 1000

    @falls_back
    def _advance(self, layout: Layout, state: State, task: Task, scratch: Scratch | None = None) -> int:
        scans, advance = min(len(layout.orders), task.scans) if task.leaves > 2 else 1, two_levels.advance
        if compiles_search(self.backend, scans * layout.orders.size):
            from purecart._engine.search.kernels import advance
        return advance(self.table, layout, scratch or self._scratch(), state, task)

    def _advance_together(self, layout: Layout, state: State, task: Task) -> int:
        """The same, with each scan's axes shared out among threads."""
        own, one = self._scratch(), task._replace(scans=1)
        ends = np.linspace(0, task.stop, min(self.allowance.threads, task.stop) + 1).astype(int).tolist()

        def rate(start: int, stop: int) -> Floats:
            scratch = self._scratch()._replace(marks=own.marks, found=np.empty_like(own.found))
            self._advance(layout, state, one._replace(start=start, stop=stop, stages=RATE), scratch)
            return scratch.found

        for scans in range(task.scans):
            if not self._advance(layout, state, one._replace(stages=DRAW)):
                return scans
            parts = self.allowance.side_by_side([partial(rate, *pair) for pair in pairwise(ends)])
            own.found[:] = np.min(parts, axis=0)
            self._advance(layout, state, one._replace(stages=SETTLE))
        return task.scans

    @cached_property
    def _has_subsets(self) -> bool:
        return bool(self.table.has_subsets.any())

    def _scratch(self) -> Scratch:
        """The calling thread's own."""
        if not hasattr(self._own, "scratch"):
            table, groups = self.table, self.table.ranks.max(axis=1) + 1
            subsets = int(groups[table.has_subsets].max(initial=0))
            lines = (2 * subsets + 1) * table.slots_in_all, max(int(groups.max()), 2**subsets), STUMP + 1
            self._own.scratch = Scratch(np.empty(table.ranks.shape[1], np.intp), *map(_aligned, lines))
        scratch: Scratch = self._own.scratch
        return scratch


def _aligned(lines: int) -> Floats:
    """Lines of lanes that start where the processor's cache lines do."""
    room = np.empty(lines * LANES + 8)
    return room[-room.ctypes.data % 64 // 8 :][: lines * LANES].reshape(lines, LANES)
