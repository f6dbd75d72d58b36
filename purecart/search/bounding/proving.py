"""Proving: try a cut in the span with the lowest floor, until every floor reaches the best tree's cost."""

import math
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import islice
from typing import NamedTuple

from purecart._rules.spans import Span, bar_for, cut_to_try, floor_of, halves
from purecart._rules.stumps import Layout, Table
from purecart.search.bounding.nodes import Job, Node, Nodes, Sides
from purecart.search.recursion import Call
from purecart.search.shallow import Turn

BATCH = 8  # the cuts whose sides are solved side by side; it is fixed, so that threads change no result


class Attempt(NamedTuple):
    """A cut. Its sides are solved, or else shown to cost `bar` together, or one of them `enough` alone."""

    span: Span
    turn: Turn
    sides: Sides
    bar: float
    enough: float


def prove(nodes: Nodes, node: Node, outer: Layout, bar: float, pause: float) -> Call[None]:
    """Solve a deep node, or show that it costs at least a bar. After a `pause` in the work it can go on."""
    layout = nodes.layout(node, outer)
    spans = nodes.open(node, layout)
    while node.needs_work(bar) and nodes.allowance.work < pause and not nodes.allowance.is_spent:
        attempts = list(islice(_attempts(nodes, node, layout, spans, bar), BATCH if node.levels == 3 else 1))
        for stage in range(2):
            jobs = [_job(attempt, stage) for attempt in attempts]
            nodes.solve_shallow(jobs, layout)
            for side, own_bar in jobs:
                if side.levels > 2 and side.needs_work(own_bar):
                    yield prove(nodes, side, layout, own_bar, pause)
        for attempt in attempts:
            _record(nodes, node, spans, attempt)
        node.lower = max(node.lower, min(node.cost, spans[0][0] if spans else math.inf))
        node.is_solved = not spans
        nodes.report()


def _attempts(
    nodes: Nodes, node: Node, layout: Layout, spans: list[tuple[float, Span]], bar: float
) -> Iterator[Attempt]:
    """A span that the node's own best tree rules out is dropped. One that only the bar does is kept."""
    table, bar = nodes.table, bar if bar <= node.cost else math.inf
    while spans and (spans[0][0] < bar or spans[0][0] >= node.cost + table.tie):
        lower, span = heappop(spans)
        own_bar = bar_for(table, (span.axis, span.low + 1, span.share), node.cost, node.turn)
        nodes.allowance.work += 10
        if lower < own_bar and (cut := cut_to_try(table, layout, span, min(bar, own_bar))):
            turn, least = Turn(span.axis, cut, span.share), min(bar, own_bar) + 2 * table.tie
            # Slack would have the sides solved in full, which is dear if the bar allows only small trees.
            enough = least if bar < own_bar or least / table.price < node.leaves else math.inf
            sides = nodes.sides(node, layout, turn)
            yield Attempt(span, turn, sides, least + _slack(table, layout, span), enough)
        elif max(lower, bar) < own_bar:
            heappush(spans, (bar, span))


def _slack(table: Table, layout: Layout, span: Span) -> float:
    """A cut that misses by more rules out more of its neighbours: with this much, its whole span."""
    if span.high - span.low == 2:
        return 0.0
    if table.has_subsets[span.axis]:
        return math.inf
    start, stop = layout.starts[span.axis, [span.low, span.high]]
    return float(table.reaches[layout.orders[span.axis, start:stop]].sum()) / 2


def _job(attempt: Attempt, stage: int) -> Job:
    """A side, with what the other leaves of the bar. A leaf goes first, and else the side with more rows."""
    span, _, sides, bar, enough = attempt
    first, second = ((side.leaves > 1, -side.rows) for side in sides)
    place = (second < first) ^ stage
    floor = (span.second_of_high, span.first_of_low)[place]
    return sides[place], min(bar - max(sides[1 - place].lower, floor), enough - floor)


def _record(nodes: Nodes, node: Node, spans: list[tuple[float, Span]], attempt: Attempt) -> None:
    """Put back the spans on either side of a cut, and the cut itself if its sides were not solved."""
    span, turn, (first, second), *_ = attempt
    fits, floor = nodes.fit(attempt.sides), first.floor + second.floor
    before, after = halves(nodes.table, span, turn.cut, first.floor, second.floor)
    for half in (before, after):
        if half.high - half.low > 1:
            heappush(spans, (floor_of(half), half))
    if fits:
        nodes.offer(node, turn, attempt.sides)
    if not fits or floor < first.lower + second.lower:
        node.relaxed = min(node.relaxed, max(floor, floor_of(span)))
    if fits and not (first.is_solved and second.is_solved):
        floors = after.first_of_low, 0.0, 0.0, before.second_of_high
        lower = max(first.lower, floors[0]) + max(second.lower, floors[-1])
        heappush(spans, (lower, Span(span.axis, turn.cut - 1, turn.cut + 1, span.share, *floors)))
    nodes.keep(700)
