"""Scans: the gain of each cut along a sequence, as mass times impurity.

A scan writes to `gains[i]` the gain of cutting after entry `i`, and returns the highest. It writes -inf where
the next entry has the same code, and may where the cut is sure to lose. `by_criterion` serves any criterion
of additive statistics. Where weights are whole, their sums are exact, and three criteria have a shortcut
that takes constant time for each entry.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from purecart._engine.growth.ordering.entries import position
from purecart._engine.growth.parts import Case, part_for
from purecart._engine.growth.workspace import Work
from purecart._engine.numba.compiler import inline, unrolled, wide
from purecart._engine.numba.scratch import on_stack
from purecart._engine.numba.views import stretch
from purecart._rules.conventions import TIE, Number
from purecart._rules.estimates import excess_deviance
from purecart._support.arrays import Array, Codes, Floats, Scalar
from purecart.criteria import LOG_2, Criterion, SplitCriterion

Scan: TypeAlias = Callable[[Work, Codes, Floats], float]

ROUNDING = 2.0**-50  # eight times that of one operation
NEAR = TIE / 4  # of the node's loss: a cut that cannot beat the chosen one by more need not be tried
SLACK = 1e-9  # of the node's loss: far more than rounding or the tolerance for ties
BLOCK = 256  # entries, whose sums `by_contrast` holds at once
UNROLLED = 8  # up to this many statistics, `by_criterion` is compiled for their exact number

# Tables in place of comparisons, which would become unpredictable branches.
ONE_HOT = np.eye(UNROLLED)
BOUNDARY = np.array([-np.inf, 0.0])


def by_variance(work: Work, sequence: Codes, gains: Floats) -> float:
    """Squared error, or Gini for two classes, which is twice the variance of the class.

    Residuals are summed from each end, since a light side's sum would drown in the rounding of the total.
    """
    entries, total, whole_sum, is_gini = work.node.entries, work.at.mass, work.at.sum, work.classes > 0
    scale, count, partial, rest, top = (2 if is_gini else 1) / total, 0, 0.0, 0.0, -np.inf
    floor = _floor(work) / scale
    for i in range(0 if is_gini else len(sequence) - 1, 0, -1):
        gains[i - 1] = rest = rest + entries[position(sequence[i])].amount
    for i in range(len(sequence) - 1):
        entry = entries[position(sequence[i])]
        count += entry.count
        partial += entry.amount * entry.label if is_gini else entry.amount
        rest, right = whole_sum - partial if is_gini else gains[i], total - count
        excess, balance, gains[i] = partial * right - rest * count, count * right, -np.inf
        if excess * excess >= floor * balance:
            gains[i] = gain = at_boundary(scale * excess * excess / balance, sequence[i + 1])
            top = max(top, gain)
    return top


def by_gini(work: Work, sequence: Codes, gains: Floats) -> float:
    """Mass times Gini is twice the pairs of rows that differ in class, over the mass."""
    entries, totals = work.node.entries, work.node.totals
    passed = cleared(stretch(work.node.passed, 0, work.at.width))
    before, top = 2 * work.at.pairs / work.at.mass, -np.inf
    most = (before - _floor(work)) / 2
    left, right, left_pairs, right_pairs = 0, work.at.count, 0, int(work.at.pairs)
    for i in range(len(sequence) - 1):
        entry = entries[position(sequence[i])]
        count, same = wide(entry.count), passed[entry.label]
        passed[entry.label] = same + count
        left_pairs += count * (left - same)
        right_pairs -= count * (right - totals[entry.label] + same)
        left, right = left + count, right - count
        pairs = float(left_pairs) * right + float(right_pairs) * left
        balance, gains[i] = float(left * right), -np.inf
        if pairs <= most * balance:
            gains[i] = gain = at_boundary(before - 2 * pairs / balance, sequence[i + 1])
            top = max(top, gain)
    return top


def by_entropy(work: Work, sequence: Codes, gains: Floats) -> float:
    """Mass times entropy is W·log W − Σw·log w, read from a table."""
    entries, totals = work.node.entries, work.node.totals
    passed, table = cleared(stretch(work.node.passed, 0, work.at.width)), work.roots.x_log_x
    total, left, change, top = work.at.count, 0, 0.0, -np.inf
    # Adding `grid` rounds a term to a fixed step, so that the running sum is exact and cannot drift.
    whole = table[total]
    grid = math.ldexp(1.0, math.frexp(whole)[1])
    for i in range(len(sequence) - 1):
        entry = entries[position(sequence[i])]
        same = passed[entry.label]
        passed[entry.label] = same + entry.count
        rest = totals[entry.label] - same
        left += entry.count
        gained = (table[same + entry.count] + grid) - (table[same] + grid)
        lost = (table[rest] + grid) - (table[rest - entry.count] + grid)
        change += gained - lost
        gain = (whole - (table[left] + table[total - left]) + change) * (1 / LOG_2)
        gains[i] = gain = at_boundary(gain, sequence[i + 1])
        top = max(top, gain)
    # In a large node that is nearly pure, the table's rounding could break a tie.
    if ROUNDING * whole > NEAR * work.at.loss and top > -np.inf:
        return _refine_entropy(work, sequence, gains, top - 4 * ROUNDING * whole * work.at.width)
    return top


@inline
def _refine_entropy(work: Work, sequence: Codes, gains: Floats, bar: float) -> float:
    """Work out again, without cancellation, the gains that reach a bar. Return the highest."""
    totals, passed = work.node.totals, cleared(stretch(work.node.passed, 0, work.at.width))
    total, left, top = work.at.count, 0, -np.inf
    for i in range(len(sequence) - 1):
        entry = work.node.entries[position(sequence[i])]
        passed[entry.label] += entry.count
        left += entry.count
        if gains[i] >= bar:
            nats = 0.0
            for label in range(len(passed)):
                first, both = passed[label], totals[label]
                nats += (
                    _surprise(both, total) - _surprise(first, left) - _surprise(both - first, total - left)
                )
            gains[i] = nats / LOG_2
            top = max(top, gains[i])
    return top


@inline
def _surprise(count: int, total: int) -> float:
    """count · ln(total / count)."""
    return count * math.log1p((total - count) / count) if count else 0.0


def by_deviance(work: Work, sequence: Codes, gains: Floats) -> float:
    """Poisson deviance. A bound that takes no logarithm rules most cuts out."""
    entries, masses, right_masses = work.node.entries, work.node.masses, work.scratch.extra
    amount = mass = 0.0
    for i in range(len(sequence) - 1, -1, -1):
        gains[i], right_masses[i] = amount, mass
        amount, mass = amount + entries[position(sequence[i])].amount, mass + masses[position(sequence[i])]
    before, top = mass * excess_deviance(amount / mass), -np.inf
    floor, amount, mass = _floor(work) / 2 + before, 0.0, 0.0
    for i in range(len(sequence) - 1):
        amount, mass = amount + entries[position(sequence[i])].amount, mass + masses[position(sequence[i])]
        left, right, gains[i] = amount / mass, gains[i] / right_masses[i], -np.inf
        bound = mass * most_deviance(1.0, left) + right_masses[i] * most_deviance(1.0, right)
        if (sequence[i + 1] & 1) & (not bound < floor):
            gains[i] = 2 * (mass * excess_deviance(left) + right_masses[i] * excess_deviance(right) - before)
            top = max(top, gains[i])
    work.at.failed |= not top + before < np.inf
    return top


@inline
def most_deviance(mass: Number, excess: Number) -> Number:
    """At least `mass * excess_deviance(excess / mass)`, since ln(1 + z) ≤ z(6 + z) / (6 + 4z)."""
    return excess * excess * ((3 * mass + excess) / (mass * (6 * mass + 4 * excess)))


def by_criterion(criterion: Criterion, width: int, is_regression: bool) -> Scan:
    """A scan that sums statistics from each end in turn. A `width` of 0 is read from the workspace."""

    def scan(work: Work, sequence: Codes, gains: Floats) -> float:
        entries, masses, size = work.node.entries, work.node.masses, len(sequence)
        statistics = on_stack(width, np.float64) if width else stretch(work.node.statistics, 0, work.at.width)
        before, top, is_finite = 0.0, -np.inf, True
        for end in range(2):
            mass = 0.0
            cleared(statistics)
            for step in range(size - end):
                i = step if end else size - 1 - step
                mass += add_entry(entries, masses, statistics, sequence[i], width, is_regression)
                cut, loss = i if end else i - 1, np.inf
                if cut < 0 or sequence[cut + 1] & 1:
                    loss = mass * criterion(statistics)
                    is_finite &= abs(loss) < np.inf
                if cut < 0:
                    before = loss
                elif end:
                    gains[cut] = before - (loss + gains[cut])
                    top = max(top, gains[cut])
                else:
                    gains[cut] = loss
        work.at.failed |= not is_finite
        return top

    return scan


def by_contrast(criterion: SplitCriterion, width: int, is_regression: bool) -> Scan:
    """A scan for a criterion of both children. To subtract one from the total would lose a light row.

    So `suffixes` keeps the sum after each block of the sequence, and then after each entry of one block.
    """

    def scan(work: Work, sequence: Codes, gains: Floats) -> float:
        entries, masses = work.node.entries, work.node.masses
        size, used, suffixes = len(sequence), width or work.at.width, work.node.suffixes
        first = on_stack(width, np.float64) if width else stretch(work.node.statistics, 0, used)
        second = on_stack(width, np.float64) if width else stretch(suffixes[-1], 0, used)
        blocks, mass, top, is_finite = (size - 1) // BLOCK + 1, 0.0, -np.inf, True
        cleared(first), cleared(second)
        for i in range(size - 1, -1, -1):
            if i == size - 1 or i % BLOCK == BLOCK - 1:
                _copy(second, suffixes[i // BLOCK])
            mass += add_entry(entries, masses, second, sequence[i], width, is_regression)
        for start in range(0, size, BLOCK):
            end = min(start + BLOCK, size)
            _copy(stretch(suffixes[start // BLOCK], 0, used), second)
            for i in range(end - 1, start - 1, -1):
                _copy(second, suffixes[blocks + i - start])
                add_entry(entries, masses, second, sequence[i], width, is_regression)
            for i in range(start, min(end, size - 1)):
                add_entry(entries, masses, first, sequence[i], width, is_regression)
                gains[i] = -np.inf
                if sequence[i + 1] & 1:
                    gains[i] = gain = mass * criterion(first, stretch(suffixes[blocks + i - start], 0, used))
                    top, is_finite = max(top, gain), is_finite & (abs(gain) < np.inf)
        work.at.failed |= not is_finite
        return top

    return scan


@unrolled
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@unrolled
def add_entry(
    entries: Any, masses: Floats, sums: Floats, step: int, width: int, is_regression: bool
) -> float:
    """Add an entry to the classes' masses, or to `(Σw, Σwy, Σwy²)`, and return its mass."""
    entry = entries[position(step)]
    if is_regression:
        mass = float(masses[position(step)])
        sums[0] += mass
        sums[1] += entry.amount
        sums[2] += entry.amount * (entry.amount / mass)
        return mass
    for label in range(width):  # with fixed places, the statistics stay in registers
        sums[label] += entry.amount * ONE_HOT[entry.label, label]
    if not width:
        sums[entry.label] += entry.amount
    return float(entry.amount)


@inline
def _floor(work: Work) -> float:
    """A gain that is too low to matter, so that its division can be spared."""
    return float(work.at.floor - SLACK * work.at.loss)


@inline
def at_boundary(gain: float, following: int) -> float:
    """The gain if the following step starts a new code, or else -inf."""
    return float(gain + BOUNDARY[following & 1])


@inline
def cleared(array: Array[Scalar]) -> Array[Scalar]:
    for i in range(len(array)):
        array[i] = 0
    return array


@part_for(Case.SURROGATES)
def take_totals(work: Work, sequence: Codes) -> None:
    """Sum the entries of a sequence for the shortcuts, which subtract from the totals."""
    totals, at = cleared(stretch(work.node.totals, 0, max(work.at.width, 1))), work.at
    at.mass = at.sum = 0.0
    for step in sequence:
        entry = work.node.entries[position(step)]
        totals[entry.label] += entry.count
        at.mass, at.sum = at.mass + entry.count, at.sum + entry.amount
    if work.classes:
        count_pairs(work)


@inline
def count_pairs(work: Work) -> None:
    """From the classes' totals: their sum, the last of them, and the pairs of rows that differ in class."""
    at, totals, count, pairs = work.at, stretch(work.node.totals, 0, work.at.width), 0, 0
    for label in range(len(totals)):
        pairs, count = pairs + count * totals[label], count + totals[label]
    at.count, at.mass, at.sum, at.pairs = count, count, totals[-1], pairs
