"""Nodes: what is known of the best tree on some rows. Each is worked on once, however it was reached."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from attrs import Factory, define, field

from purecart._rules.conventions import may_be_leaf, may_split
from purecart._rules.spans import Span, bar_for, floor_of, whole_span
from purecart._rules.stumps import Layout, Table
from purecart._support.arrays import Bools, Floats
from purecart.search.allowance import Allowance
from purecart.search.shallow import NO_QUESTION, Scanner, Turn

UNSOLVED = Turn(2**62, 0, 0)  # the turn of a tree whose sides are not solved: any other wins a tie with it
THREADED = 10_000  # rows × axes, below which handing a job to another thread costs more than it saves


class Plan(NamedTuple):
    """A tree of at most so many leaves, as its first question. Sides of one level are worked out later."""

    turn: Turn
    leaves: int
    sides: "tuple[Plan, Plan] | None" = None


@define(eq=False)
class Node:
    """Some rows, with the most levels and leaves that their tree may have.

    Attributes:
        members: The rows, as packed bits.
        lower: No tree that the limits allow costs less.
        relaxed: No other tree costs less than both this and `lower`.
        cost: That of `plan`, the best tree so far.
        turn: Its claim in a tie.
        leads: For each axis, the least cost that a cut had with stumps on its sides, and that cut.
        spans: Proving's heap of the cuts that are still to be tried, each span with a lower bound.
        width: The most that widening has given it.
        trials: The least cost so far of each axis and cut that widening has tried.
    """

    members: bytes
    rows: int
    levels: int
    leaves: int
    lower: float
    relaxed: float = math.inf
    cost: float = math.inf
    plan: Plan = field(default=Plan(NO_QUESTION, 1))
    turn: Turn = NO_QUESTION
    is_solved: bool = False
    leads: Floats = field(default=np.empty((0, 2)))
    spans: list[tuple[float, Span]] | None = None
    width: int = 0
    trials: dict[tuple[int, int], float] = Factory(dict)
    untried: Iterator[tuple[int, int]] | None = None

    @property
    def floor(self) -> float:
        return min(self.lower, self.relaxed)

    @property
    def shares(self) -> range:
        """The leaves that its first side may be given. No side gets more than its levels can hold."""
        most = 2 ** (self.levels - 1)
        return range(max(self.leaves - most, 1), min(self.leaves - 1, most) + 1)

    def needs_work(self, bar: float) -> bool:
        return not self.is_solved and self.lower < bar


Sides: TypeAlias = tuple[Node, Node]
Job: TypeAlias = tuple[Node, float]  # to solve a node, or to show that it costs at least a bar


@define(eq=False)
class Nodes:
    """The nodes of one search, and the steps that widening and proving share."""

    scanner: Scanner
    allowance: Allowance
    levels: int
    leaves: int | None
    table: Table = field(init=False)
    root: Node = field(init=False)
    _cache: dict[tuple[bytes, int, int], Node] = Factory(dict)

    def __attrs_post_init__(self) -> None:
        self.table = self.scanner.table
        self.root = self.node(np.ones(len(self.table.stakes), bool), self.levels, self.leaves)

    def node(self, is_member: Bools, levels: int, leaves: int | None) -> Node:
        """A limit that cannot bind is dropped, so that more nodes are the same."""
        table, rows, members = self.table, int(np.count_nonzero(is_member)), np.packbits(is_member).tobytes()
        levels = min(levels, rows - 1, (leaves or rows) - 1)
        leaves = 2**levels if leaves is None or leaves >= rows else min(leaves, 2**levels)
        if (node := self._cache.get(key := (members, levels, leaves))) is None:
            self.keep(900 + 2 * len(members) + 16 * len(table.ranks))
            node = self._cache[key] = Node(members, rows, levels, leaves, table.price)
            if levels and not may_split(table.limits, rows, 0):
                node.levels, node.leaves, node.relaxed = 0, 1, table.price
        return node

    def sides(self, node: Node, layout: Layout, turn: Turn) -> Sides:
        is_first = self.scanner.first_side(layout, turn.axis, turn.cut)
        self.allowance.work += 30 + len(is_first) / 1000
        return (
            self.node(is_first, node.levels - 1, turn.share),
            self.node(self._mask(node) ^ is_first, node.levels - 1, node.leaves - turn.share),
        )

    def layout(self, node: Node, outer: Layout) -> Layout:
        """From that of its parent."""
        if node.rows == outer.orders.shape[1]:
            return outer
        return self.scanner.layout(outer.orders, self._mask(node), node.rows)

    def open(self, node: Node, layout: Layout) -> list[tuple[float, Span]]:
        """A deep node's spans. It starts from its best tree of two levels; a deeper one has four leaves."""
        if node.spans is None:
            table, shallow = self.table, self.node(self._mask(node), 2, min(node.leaves, 4))
            self.solve_shallow([(shallow, math.inf)], layout)
            node.cost, node.plan, node.leads = shallow.cost, shallow.plan, shallow.leads
            node.lower, node.relaxed = min(shallow.lower, 4 * table.price), shallow.relaxed
            node.turn = NO_QUESTION if shallow.plan.turn.axis < 0 else UNSOLVED
            node.is_solved = shallow.is_solved and node.cost + table.tie < 4 * table.price
            axes = range(0 if node.is_solved else len(layout.counts))
            wholes = [whole_span(table, layout, axis, share) for axis in axes for share in node.shares]
            node.spans = [(floor_of(span), span) for span in wholes]
            self.keep((500 + node.leaves.bit_length() // 7) * len(wholes))
            self.allowance.work += 2 * len(wholes)
        return node.spans

    def solve_shallow(self, jobs: list[Job], outer: Layout) -> None:
        """Do the jobs that have at most two levels, side by side. They share the rest of the allowance."""
        bars: dict[Node, float] = {}
        for node, bar in jobs:
            if node.levels <= 2 and node.needs_work(bar):
                bars[node] = max(bar, bars.get(node, bar))
        allowance = self.allowance
        most = allowance.left / max(len(bars), 1)

        def solve(node: Node, bar: float) -> float:
            def goes_on(work: float, proven: float) -> bool:
                if len(bars) == 1:
                    allowance.show(proven if node is self.root else 0.0, work)
                return work < most and not allowance.is_interrupted

            found = self.scanner.solve(self.layout(node, outer), node.leaves, bar, goes_on)
            if found.is_solved or found.cost < node.cost:
                node.cost, node.plan, node.leads = found.cost, Plan(found.turn, node.leaves), found.leads
            node.lower, node.is_solved = max(node.lower, found.lower), found.is_solved
            node.relaxed = min(node.relaxed, found.relaxed)
            return found.work

        calls = [partial(solve, node, bar) for node, bar in bars.items()]
        is_worth_threads = outer.orders.size >= THREADED and allowance.is_long
        allowance.work += sum(
            allowance.side_by_side(calls) if is_worth_threads else [call() for call in calls]
        )

    def fit(self, sides: Sides) -> bool:
        """Whether the limits allow a cut."""
        table = self.table
        return not table.is_limited or all(
            may_be_leaf(table.limits, side.rows, table.masses[self._mask(side)].sum()) for side in sides
        )

    def offer(self, node: Node, turn: Turn, sides: Sides) -> None:
        """Keep the tree of a cut and its sides' best trees, if it is the best so far."""
        first, second = sides
        claim = turn if first.is_solved and second.is_solved else UNSOLVED
        if first.cost + second.cost < bar_for(self.table, claim, node.cost, node.turn):
            node.cost, node.turn = first.cost + second.cost, claim
            node.plan = Plan(turn, node.leaves, (first.plan, second.plan))

    def keep(self, size: int) -> None:
        self.allowance.keep(size, self._cache)

    def report(self) -> None:
        self.allowance.show(self.root.lower / self.root.cost)

    def _mask(self, node: Node) -> Bools:
        return np.unpackbits(np.frombuffer(node.members, np.uint8), count=len(self.table.stakes)).view(bool)
