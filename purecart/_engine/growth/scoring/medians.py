"""Scans for absolute error, which has no additive statistics. A row's position is its rank by target."""

from collections.abc import Callable

import numpy as np

from purecart._engine.growth.ordering.entries import position
from purecart._engine.growth.scoring.scans import at_boundary, cleared
from purecart._engine.growth.workspace import Work
from purecart._engine.numba.compiler import inline, kernel, wide
from purecart._engine.numba.views import stretch
from purecart._rules.estimates import running_deviations
from purecart._support.arrays import Codes, Floats

Deviations = Callable[[Work, Codes, Floats], None]  # fills in the loss of each prefix of some positions


def by_median(work: Work, sequence: Codes, gains: Floats) -> float:
    """For any weights, in logarithmic time for each row."""
    return _scan(work, sequence, gains, _by_adding)


def by_whole_median(work: Work, sequence: Codes, gains: Floats) -> float:
    """For whole weights, in constant time for each unit of weight."""
    return _scan(work, sequence, gains, _by_removing)


@inline
def _scan(work: Work, sequence: Codes, gains: Floats, deviations: Deviations) -> float:
    size, top = len(sequence), -np.inf
    order, losses = stretch(work.scratch.cells, 0, size), stretch(work.scratch.extra, 8 * _rows(work), size)
    for i in range(size):
        order[i] = position(sequence[size - 1 - i])
    deviations(work, order, losses)
    for i in range(size):
        order[i] = position(sequence[i])
    deviations(work, order, gains)
    for i in range(size - 1):
        gains[i] = at_boundary(losses[size - 1] - gains[i] - losses[size - 2 - i], sequence[i + 1])
        top = max(top, gains[i])
    return top


@inline
def _rows(work: Work) -> int:
    return wide(work.lists.nodes[work.at.nodes - 1].rows)


@kernel
def _by_adding(work: Work, order: Codes, out: Floats) -> None:
    targets = stretch(work.node.residuals, 0, _rows(work))
    running_deviations(order, targets, work.node.masses, work.scratch.extra, out)  # type: ignore[arg-type]


@kernel
def _by_removing(work: Work, order: Codes, out: Floats) -> None:
    """Take rows out of a list that is linked by target, last first. The median moves only a little each time.

    `excess` is the weight below the median, less the rest. Whole weights keep it exact.
    """
    targets, weights, end = work.node.residuals, work.node.masses, _rows(work)
    links = work.scratch.extra.view(np.uint32)
    lower, higher = cleared(stretch(links, 0, end + 1)), stretch(links, end + 1, end + 1)
    for row in order:
        lower[row] = 1
    last, excess, loss = end, 0.0, 0.0
    for row in range(end):
        if lower[row]:
            lower[row], higher[last], last, excess = last, row, row, excess - weights[row]
    higher[last], median = end, wide(higher[end])
    while excess + 2 * weights[median] < 0:
        excess, median = excess + 2 * weights[median], wide(higher[median])
    for row in order:
        loss += weights[row] * abs(targets[row] - targets[median])
    for i in range(len(order) - 1, 0, -1):
        out[i], row = loss, wide(order[i])
        loss -= weights[row] * abs(targets[row] - targets[median])
        excess += weights[row] * (1 - 2 * (row < median))
        higher[lower[row]], lower[higher[row]] = higher[row], lower[row]
        own = weights[median] * (row != median)
        while excess + 2 * own < 0:
            excess, following = excess + 2 * own, wide(higher[median])
            loss += (targets[following] - targets[median]) * excess
            median, own = following, weights[following]
        while excess > 0 or median == row:
            following = wide(lower[median])
            loss -= (targets[median] - targets[following]) * excess
            excess, median = excess - 2 * weights[following], following
    out[0] = 0.0
