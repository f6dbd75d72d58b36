"""The numeric rules of C4.5 release 8 (Quinlan, 1993 and 1996). The definition and the engine share them.

Their constants count cases, so unlike CART they depend on the scale of the weights.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from purecart._rules.conventions import TIE
from purecart._support.arrays import Floats

AVERAGE_SLACK = 1e-3  # bits by which a gain may fall short of the average and still compete
LEAST_PROFIT = 1e-6  # bits that a threshold must gain beyond its price
RESOLUTION = 1e-5  # values this close count as one in the price of a threshold
MANY_VALUES = 0.3  # a feature with this many categories for each case is left out of the average gain
COLLAPSE_SLACK = 1e-3  # a subtree must save more training errors than this
PRUNING_SLACK = 0.1  # and more estimated errors than this


class Confidence(NamedTuple):
    """The chance that an error rate exceeds its upper limit, and the normal deviate that has that chance."""

    level: float
    z: float


def has_cases(weight: float, least: float) -> bool:
    """Whether a branch has enough cases, rounding aside."""
    return weight >= least * (1 - TIE)


def threshold_cases(min_cases: float, known: float, classes: int) -> float:
    """The cases that each side of a threshold needs: a tenth of an average class, up to 25."""
    return max(min_cases, min(25.0, 0.1 * known / classes))


def adds_to_price(low: float, high: float) -> bool:
    """Whether the threshold between two neighbouring values counts as a choice. It is tried in any case.

    C4.5's resolution is absolute. Below 1 it is relative here, so that small units lose nothing.
    """
    is_apart: bool = low + RESOLUTION * np.minimum(1.0, np.abs(low)) < high
    return is_apart


def threshold_price(thresholds: int, weight: float) -> float:
    """The bits for each case that it takes to say which of the thresholds was chosen: the MDL correction."""
    return math.log2(max(thresholds, 1)) / weight


def errors_of(counts: Sequence[float] | Floats) -> float:
    """The weight outside the largest class."""
    largest = rest = 0.0
    for count in counts:
        rest, largest = rest + min(largest, count), max(largest, count)
    return rest


def saves_errors(as_tree: float, as_leaf: float) -> bool:
    """Whether a subtree's training errors are few enough for it not to collapse."""
    return as_tree < as_leaf - COLLAPSE_SLACK


def is_no_worse(simpler: float, other: float) -> bool:
    """Whether pruning prefers the simpler of two trees, given the errors to expect of each."""
    return simpler <= other + PRUNING_SLACK


def upper_limit(weight: float, errors: float, confidence: Confidence) -> float:
    """`pessimistic_errors`, for a leaf that has weight."""
    if errors >= 1:
        return wilsons_limit(weight, errors, confidence.z)
    flawless: float = weight * (1 - confidence.level ** (1 / weight))
    return flawless + errors * (wilsons_limit(weight, 1.0, confidence.z) - flawless) if errors else flawless


def wilsons_limit(weight: float, errors: float, z: float) -> float:
    seen = errors + 0.5
    if seen >= weight:
        return max(weight, errors)
    return (seen + z * z / 2 + z * math.sqrt(seen * (1 - seen / weight) + z * z / 4)) / (1 + z * z / weight)
