"""Bounds on the Poisson gain of a cut, which take no logarithm and so can be worked out in lanes.

A cut is given by the mass on its left, and the excess there: the sum of the residuals, which are relative to
the node's rate. The gain is convex in the two.
"""

from purecart._engine.growth.scoring.scans import most_deviance
from purecart._engine.numba.compiler import inline
from purecart._engine.numba.lanes import Lanes, maximum, minimum


@inline
def most_gain(left: Lanes, right: Lanes, excess: Lanes) -> Lanes:
    """An upper bound. The excess is first held to what leaves neither side with fewer than no events."""
    excess = maximum(minimum(excess, right), 0 - left)
    gain: Lanes = 2 * (most_deviance(left, excess) + most_deviance(right, 0 - excess))
    return gain


@inline
def least_gain(left: Lanes, right: Lanes, excess: Lanes) -> Lanes:
    """A lower bound. By Bernstein's inequality, `excess_deviance(z)` is at least z² / (2 + 2z/3)."""
    gain: Lanes = 9 * excess * excess * (left + right) / ((3 * left + excess) * (3 * right - excess))
    return gain
