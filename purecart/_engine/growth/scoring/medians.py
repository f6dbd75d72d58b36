"""Scans for absolute error, which has no additive statistics. With one target, position is rank."""

from collections.abc import Callable

import numpy as np

from purecart._engine.growth.ordering.entries import position
from purecart._engine.growth.scoring.scans import at_boundary, cleared
from purecart._engine.growth.vector_medians import in_order_of
from purecart._engine.growth.workspace import SHARES, Work
from purecart._engine.numba.compiler import inline, kernel, wide
from purecart._engine.numba.views import stretch
from purecart._rules.estimates import running_deviations
from purecart._support.arrays import Codes, Floats

# Given rising targets and their weights, it fills in the loss of each prefix of some ranks among them.
Deviations = Callable[[Work, Codes, Floats, Floats, Floats], None]


def by_median(work: Work, sequence: Codes, gains: Floats) -> float:
    """For any weights, in logarithmic time for each row."""
    return _scan(work, sequence, gains, _by_adding)


def by_whole_median(work: Work, sequence: Codes, gains: Floats) -> float:
    """For whole weights, in constant time for each unit of weight."""
    return _scan(work, sequence, gains, _by_removing)


@inline
def _scan(work: Work, sequence: Codes, gains: Floats, deviations: Deviations) -> float:
    """Add up each target's gains. `firsts` and `lasts` are the losses of the prefixes and the suffixes."""
    size, rows, several = len(sequence), wide(work.lists.nodes[work.at.nodes - 1].rows), work.vectors.targets
    order = stretch(work.scratch.cells, 0, size)
    firsts, lasts = stretch(work.scratch.extra, 8 * rows, size), stretch(work.scratch.extra, 9 * rows, size)
    targets, weights, share, ranks = stretch(work.node.residuals, 0, rows), work.node.masses, 1.0, order
    cleared(stretch(gains, 0, size))
    for target in range(max(several, 1)):
        if several:
            _, targets, weights = in_order_of(work, target, rows)
            share, ranks = work.vectors.by_target[SHARES, target], work.vectors.ranks[2 * target + 1]
        if not share:  # the target is constant here
            continue
        for end in range(2):
            for i in range(size):
                row = position(sequence[size - 1 - i if end else i])
                order[i] = ranks[row] if several else row
            deviations(work, order, targets, weights, lasts if end else firsts)
        for i in range(size - 1):
            gains[i] += share * (lasts[size - 1] - firsts[i] - lasts[size - 2 - i])
    top = -np.inf
    for i in range(size - 1):
        gains[i] = at_boundary(gains[i], sequence[i + 1])
        top = max(top, gains[i])
    return top


@kernel
def _by_adding(work: Work, order: Codes, targets: Floats, weights: Floats, out: Floats) -> None:
    running_deviations(order, targets, weights, work.scratch.extra, out)  # type: ignore[arg-type]


@kernel
def _by_removing(work: Work, order: Codes, targets: Floats, weights: Floats, out: Floats) -> None:
    """Take rows out of a list that is linked by target, last first. The median moves only a little each time.

    `excess` is the weight below the median, less the rest. Whole weights keep it exact.
    """
    links, end = work.scratch.extra.view(np.uint32), len(targets)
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
