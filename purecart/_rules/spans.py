"""Spans of cuts, and the bounds that rule them out unseen (Briţa, van der Linden and Demirović, 2025).

A cut of an axis is numbered from 1: by the groups that it puts first, or by counting their subsets in binary.
A floor is a lower bound on the cost of the best tree on some rows, were sizes not limited. Such a tree never
gets cheaper with more rows, and never dearer by more than their reaches. So a cut that has been tried bounds
its neighbours, at every level of a search.

Among subsets that holds within a block, whose cuts agree on the last groups. It starts at an odd cut, which
puts all the other groups second, and ends at an even one, which puts them first. Spans end where blocks do.
"""

from typing import NamedTuple

from purecart._rules.conventions import TIE
from purecart._rules.stumps import Layout, Table

SURCHARGE = 0.973 * TIE  # of the root's risk, on each leaf, so that of two tied trees the smaller is cheaper
NOISE = SURCHARGE / 4  # of the root's risk: costs that are closer are equal, and the earlier question wins


class Span(NamedTuple):
    """The cuts of an axis strictly between two, with the floors of both sides of those two.

    Attributes:
        share: The most leaves that the first side may have. The second may have the rest.
    """

    axis: int
    low: int
    high: int
    share: int
    first_of_low: float
    second_of_low: float
    first_of_high: float
    second_of_high: float


def whole_span(table: Table, layout: Layout, axis: int, share: int) -> Span:
    """Every cut of an axis. Each side has a leaf at least."""
    count = int(layout.counts[axis])
    high = 1 << (count - 1) if table.has_subsets[axis] else count
    return Span(axis, 0, high, share, table.price, table.price, table.price, table.price)


def floor_of(span: Span) -> float:
    """Every cut of a span puts first all that its low end does, and second all that its high end does."""
    return span.first_of_low + span.second_of_high


def bar_for(table: Table, turn: tuple[int, int, int], best: float, best_turn: tuple[int, int, int]) -> float:
    """What a tree must cost less than, to replace the best. Its turn is its axis, cut and share."""
    return best + table.tie if turn < best_turn else best - table.tie


def reach_of(table: Table, layout: Layout, axis: int, group: int) -> float:
    reach = 0.0
    for place in range(layout.starts[axis, group], layout.starts[axis, group + 1]):
        reach += table.reaches[layout.orders[axis, place]]
    return reach


def cut_to_try(table: Table, layout: Layout, span: Span, bar: float) -> int:
    """The middle one of the cuts that may cost less than a bar, or 0 if there is none."""
    low, high = span.low, span.high
    if floor_of(span) >= bar:
        return 0
    if table.has_subsets[span.axis] and low + 1 < high:
        return (low + high) // 2 if low % 2 else low + 1
    excess = span.first_of_low + span.second_of_low - bar
    while low + 1 < high and excess > 0:
        excess -= reach_of(table, layout, span.axis, low)
        low += 1 if excess >= 0 else 0
    excess = span.first_of_high + span.second_of_high - bar
    while low + 1 < high and excess > 0:
        excess -= reach_of(table, layout, span.axis, high - 1)
        high -= 1 if excess >= 0 else 0
    return (low + high) // 2 if low + 1 < high else 0


def halves(table: Table, span: Span, cut: int, first: float, second: float) -> tuple[Span, Span]:
    """The spans on either side of a cut, given the floors of its sides."""
    if table.has_subsets[span.axis] and cut % 2 == 0:
        first = 0.0
    first, second = max(first, span.first_of_low), max(second, span.second_of_high)
    return (
        Span(span.axis, span.low, cut, span.share, span.first_of_low, span.second_of_low, first, second),
        Span(span.axis, cut, span.high, span.share, first, second, span.first_of_high, span.second_of_high),
    )
