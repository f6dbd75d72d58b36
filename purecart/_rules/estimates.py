"""What a regression node predicts, and how far its targets lie from that.

Targets come in rising order (or, if there are several, in that of their keys) and every sum runs left to
right, so the definition and the engine, which share these loops, agree to the last bit.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

from purecart._rules.conventions import TIE, Number
from purecart._support.arrays import Floats, Ints

Numbers: TypeAlias = Sequence[float] | Floats

# How targets are measured. A user's criterion gets them as they are, or centred if it ignores shifts.
SQUARED, ABSOLUTE, POISSON, CENTRED, PLAIN = range(5)
NEAR_MEAN = 0.01
LEAST_RATE = math.ulp(0.0)  # what a rate counts for among several targets, if it would round to 0


def unit_of(low: float, high: float) -> float:
    """A power of two near the largest target. Dividing by it is exact, and keeps squares in range."""
    return math.ldexp(0.5, max(math.frexp(max(-low, high))[1], -1000))


def total_of(weights: Numbers) -> float:
    """The sum from left to right, which neither numpy nor the built-in `sum` promises."""
    total = 0.0
    for weight in weights:
        total += weight
    return total


def moments_about(
    targets: Numbers, weights: Numbers, shrink: float, centre: float
) -> tuple[float, float, float]:
    """`(Σw, Σw·r, Σw·r²)` for the residuals `r = y · shrink − centre`."""
    total = first = second = 0.0
    for i in range(len(targets)):
        residual = targets[i] * shrink - centre
        amount = weights[i] * residual
        total, first, second = total + weights[i], first + amount, second + amount * residual
    return total, first, second


def centred_moments(targets: Numbers, weights: Numbers, shrink: float) -> tuple[float, float, float, float]:
    """The mean of `targets · shrink`, and the moments about it.

    A second pass corrects the mean's rounding, and the moments follow from its own unless the step is large.
    """
    total, first, _ = moments_about(targets, weights, shrink, 0.0)
    rough = first / total
    total, first, second = moments_about(targets, weights, shrink, rough)
    mean = rough + first / total
    step = mean - rough
    if step * step * total > 1e-6 * second:
        total, first, second = moments_about(targets, weights, shrink, mean)
        return mean, total, first, second
    return mean, total, first - step * total, second - step * (2 * first - step * total)


def excess_deviance(z: float) -> float:
    """Half the Poisson deviance of 1 + z from a mean of 1, accurate for small z too."""
    if abs(z) < NEAR_MEAN:
        return near_deviance(z)
    return (1 + z) * math.log1p(z) - z if z > -1 else 1.0


def near_deviance(z: Number) -> Number:
    """`excess_deviance` as a series, for |z| below `NEAR_MEAN`, where its two terms would cancel."""
    tail = 1 / 20 - z * (1 / 30 - z * (1 / 42 - z * (1 / 56 - z / 72)))
    return z * z * (1 / 2 - z * (1 / 6 - z * (1 / 12 - z * tail)))


def mean_deviance(targets: Numbers, weights: Numbers, shrink: float, mean: float) -> float:
    """The mean Poisson deviance of `targets · shrink`."""
    total = half = own = 0.0
    for i in range(len(targets)):
        if not i or targets[i] != targets[i - 1]:  # counts repeat, and a logarithm is slow
            own = excess_deviance((targets[i] * shrink - mean) / mean)
        total, half = total + weights[i], half + weights[i] * own
    return 2 * mean * (half / total)


def median_and_deviation(targets: Numbers, weights: Numbers) -> tuple[float, float]:
    """The weighted median (the middle of the interval, if there is one) and the mean distance from it."""
    unit = unit_of(targets[0], targets[-1])
    median, deviation = _median_in(unit, targets, weights)
    return median * unit, deviation * unit


def _median_in(unit: float, targets: Numbers, weights: Numbers) -> tuple[float, float]:
    total, middle, below = total_of(weights), 0, weights[0]
    while below < total * (0.5 - TIE):
        middle += 1
        below += weights[middle]
    other = middle + 1 if below <= total * (0.5 + TIE) else middle
    median, distance = (targets[middle] / unit + targets[other] / unit) / 2, 0.0
    for i in range(len(targets)):
        distance += weights[i] * abs(targets[i] / unit - median)
    return median, distance / total


def estimate(targets: Numbers, weights: Numbers, loss: int) -> tuple[float, float, float, float, float]:
    """A node's weight; its prediction and spread, in a unit; that unit; and what its residuals sum to.

    Scoring stays in the unit, because a prediction below about 1e-308 loses digits on leaving it.
    """
    return estimate_within(targets, weights, loss, targets[0], targets[-1])


def estimate_within(
    targets: Numbers, weights: Numbers, loss: int, low: float, high: float
) -> tuple[float, float, float, float, float]:
    """The same, given the least and the greatest target. Only a median then needs them in order."""
    if low == high:
        return total_of(weights), low, 0.0, 1.0, 0.0
    unit = unit_of(low, high)
    if loss == ABSOLUTE:
        median, deviation = _median_in(unit, targets, weights)
        return total_of(weights), median, deviation, unit, 0.0
    mean, total, first, second = centred_moments(targets, weights, 1 / unit)
    spread = mean_deviance(targets, weights, 1 / unit, mean) if loss == POISSON else math.sqrt(second / total)
    return total, mean, spread, unit, first


def estimate_runs(targets: Numbers, weights: Numbers, starts: Ints, loss: int, out: Floats) -> None:
    """Fill a line of `out` with the weight, prediction and spread of the rows from each start to the next."""
    for run in range(len(out)):
        start, end = starts[run], starts[run + 1]
        low = high = targets[start]
        for i in range(start, end):
            low, high = min(low, targets[i]), max(high, targets[i])
        weight, centre, spread, unit, _ = estimate_within(
            targets[start:end], weights[start:end], loss, low, high
        )
        out[run, 0], out[run, 1], out[run, 2] = weight, centre * unit, spread * unit


def frame_of(loss: int, centre: float, unit: float, root_unit: float) -> tuple[float, float, float, float]:
    """`(shrink, centre, stretch, scale)`: a node scores the residuals `(y · shrink − centre) · stretch`.

    They are small and centred, so nothing overflows or cancels. `scale` takes their impurity to the units
    of the root, where nodes can be compared. The `centre` that is given is the prediction, in `unit`.
    """
    ratio = unit / root_unit
    if loss == POISSON:
        return 1 / unit, centre, 1 / centre, centre * ratio
    if loss >= CENTRED:
        return 1.0, centre * unit if loss == CENTRED else 0.0, 1.0, 1.0
    return 1 / unit, centre, 1.0, ratio * ratio if loss == SQUARED else ratio


def relative_poisson(moments: Floats) -> float:
    """`poisson` on residuals relative to the parent's mean, less the term that no split changes."""
    return -2 * excess_deviance(moments[1] / moments[0])


def running_deviations(order: Ints, targets: Numbers, weights: Numbers, tree: Floats, out: Floats) -> None:
    """Fill `out[i]` with the total distance of the rows `order[: i + 1]` from their median.

    `tree` is scratch of at least 8 numbers a target. It holds a binary tree of the weight and the weighted
    sum below each node, which finds a median in logarithmic time and never subtracts a weight.
    """
    leaves = 1
    while leaves < len(targets):
        leaves *= 2
    for i in range(4 * leaves):
        tree[i] = 0.0
    for i in range(len(order)):
        weight, node = weights[order[i]], leaves + order[i]
        amount = weight * targets[order[i]]
        while node > 1:
            tree[2 * node] += weight
            tree[2 * node + 1] += amount
            node >>= 1
        below = above = balance = 0.0
        while node < leaves:
            low, high = tree[4 * node], tree[4 * node + 2]
            rise = below + low < above + high
            below += low * rise
            above += high * (1 - rise)
            balance += tree[4 * node + 3] * (1 - rise) - tree[4 * node + 1] * rise
            node = 2 * node + rise
        out[i] = balance + targets[min(node - leaves, len(targets) - 1)] * (below - above)
