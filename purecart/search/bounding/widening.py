"""Widening: try a few hopeful cuts at each node, which soon gives a good tree but proves nothing."""

import math
from collections.abc import Iterator

from purecart._rules.spans import whole_span
from purecart._rules.stumps import Layout, Table
from purecart.search.bounding.nodes import Node, Nodes
from purecart.search.exploration import explore
from purecart.search.recursion import Call
from purecart.search.shallow import Turn


def widen(nodes: Nodes, node: Node, outer: Layout, width: int) -> Call[None]:
    """Try so many cuts at a deep node. The k-th best gets 1/k of the width for its own sides."""
    if node.is_solved or node.width >= width:
        return
    layout, node.width = nodes.layout(node, outer), width
    nodes.open(node, layout)
    if node.is_solved:
        return
    node.untried = node.untried or _hopeful_cuts(nodes.table, layout, node)
    while len(node.trials) < width and not nodes.allowance.is_spent and (cut := next(node.untried, None)):
        nodes.keep(600)
        yield _try(nodes, node, layout, cut, 1)
    for rank, cut in enumerate(sorted(node.trials, key=node.trials.__getitem__)[: width // 2], start=1):
        yield _try(nodes, node, layout, cut, width // rank)


def _try(nodes: Nodes, node: Node, layout: Layout, cut: tuple[int, int], width: int) -> Call[None]:
    least = node.trials.get(cut, 2 * node.cost)  # a cut that the limits forbid is unhopeful
    for turn in (Turn(*cut, share) for share in node.shares):
        if nodes.allowance.is_spent or not nodes.fit(sides := nodes.sides(node, layout, turn)):
            break
        nodes.solve_shallow([(side, math.inf) for side in sides], layout)
        for side in sides:
            if side.levels > 2:
                yield widen(nodes, side, layout, width)
        nodes.offer(node, turn, sides)
        least = min(least, sides[0].cost + sides[1].cost)
    node.trials[cut] = least
    nodes.report()


def _hopeful_cuts(table: Table, layout: Layout, node: Node) -> Iterator[tuple[int, int]]:
    """Each axis's best cut for two levels, the best first, and then others between those that were tried."""
    leads, trials = node.leads, node.trials
    counts = [whole_span(table, layout, axis, 0).high - 1 for axis in range(len(leads))]
    axes = [axis for axis in leads[:, 0].argsort(stable=True).tolist() if counts[axis]]

    def pick(family: int, start: int, stop: int) -> int:
        lead = int(leads[axes[family], 1])
        return lead - 1 if lead and stop - start == counts[axes[family]] else (start + stop) // 2

    order = explore([counts[axis] for axis in axes], pick, node.cost, lambda f, at: trials[axes[f], at + 1])
    return ((axes[family], place + 1) for family, place in order)
