"""Several targets: the engine's side of `learn.parts.several`.

The rest of the grower sees each row's key as its target, and so keeps order and finds purity as ever. Here a
key leads to its vector of targets, which is worked on a block of lanes at a time.
"""

import math
from collections.abc import Callable

import numpy as np

from purecart._engine.growth.ordering.entries import position
from purecart._engine.growth.parts import Case, impurity_of, part_for
from purecart._engine.growth.scoring.scans import BOUNDARY, SLACK, cleared
from purecart._engine.growth.vector_medians import measure_median, sort_groups
from purecart._engine.growth.workspace import IMPURITIES, REACHES, SHARES, SUMS, Job, Work
from purecart._engine.numba.compiler import inline
from purecart._engine.numba.lanes import LANES, Lanes, everywhere, load, maximum, minimum, store, where
from purecart._engine.numba.views import onward, own, prefetch, stretch
from purecart._rules.conventions import coarse
from purecart._rules.estimates import (
    ABSOLUTE,
    LEAST_RATE,
    POISSON,
    SQUARED,
    excess_deviance,
    mean_deviance,
    total_of,
)
from purecart._support.arrays import Codes, Floats

AHEAD = 8  # rows, whose vectors are on their way from memory


@inline
def measure_vectors(work: Work, job: Job) -> float:
    """Write a node's figures, each row's `amounts` and each target's share. Return the node's impurity."""
    at, vectors, keys = work.at, work.vectors, own(work.tree.targets, job)
    figures, shares, width = work.lists.figures[job.node], vectors.by_target[SHARES], vectors.table.shape[1]
    work.lists.nodes[job.node].weight = at.mass = total_of(own(work.tree.weights, job))
    if keys[0] == keys[-1]:
        for block in range(0, width, LANES):
            store(figures, block, load(vectors.table[int(keys[0])], block))
            store(figures, width + block, everywhere(0.0))
        return 0.0
    if work.recipe.loss == ABSOLUTE:
        for target in range(vectors.targets):
            measure_median(work, job, target)
    else:
        for block in range(0, width, LANES):
            _measure_block(work, job, block)
    largest, impurity, at.runs, is_squared = 0.0, 0.0, 0, work.recipe.loss == SQUARED
    for target in range(vectors.targets):
        largest, at.runs = max(largest, shares[target]), at.runs + (shares[target] > 0)
    for target in range(vectors.targets):
        ratio = shares[target] / largest
        shares[target] = (ratio * ratio if is_squared else ratio) / vectors.targets
        impurity += shares[target] * vectors.by_target[IMPURITIES, target]
    ratio, at.sum = largest / work.recipe.unit, 0.0
    at.width, at.shrink, at.centre, at.stretch = work.recipe.loss != ABSOLUTE, 1.0, 0.0, 1.0
    at.cells, at.scale = 0, ratio * ratio if is_squared else ratio
    return impurity


@inline
def _measure_block(work: Work, job: Job, block: int) -> None:
    """`estimate` for four targets. Each one's share is for now its unit or rate, or 0 if it is constant."""
    vectors, keys, weights = work.vectors, own(work.tree.targets, job), own(work.tree.weights, job)
    column, width, by_target = vectors.column, vectors.table.shape[1], vectors.by_target
    table, figures = onward(vectors.table, block), onward(work.lists.figures[job.node], block)
    low, high, shares = everywhere(np.inf), everywhere(-np.inf), onward(by_target[SHARES], block)
    for i in range(job.size):
        numbers = load(table, int(keys[i]) * width)
        store(column, i * LANES, numbers)
        low, high = minimum(low, numbers), maximum(high, numbers)
    for lane in range(LANES):
        shares[lane] = _unit_of(max(-low[lane], high[lane]))
    unit, varies = load(shares, 0), high > low
    shrink = where(varies, 1 / unit, 0.0)
    mean, first, second = _centred_moments(work, job, shrink)
    drift, variance, factor = first / work.at.mass, second / work.at.mass, everywhere(1.0)
    store(figures, 0, where(varies, mean * unit, low))
    store(shares, 0, where(varies, unit, 0.0))
    store(by_target[IMPURITIES], block, variance - drift * drift)
    for lane in range(LANES):
        figures[width + lane] = math.sqrt(variance[lane]) * unit[lane]
    if work.recipe.loss == POISSON:
        factor = where(varies, 1 / mean, 0.0)
        for lane in range(LANES):
            if shares[lane]:
                deviance = _deviance(work, job, lane, shrink[lane], mean[lane])
                figures[width + lane], shares[lane] = deviance * unit[lane], max(figures[lane], LEAST_RATE)
                by_target[IMPURITIES, block + lane] = deviance / mean[lane]
    store(by_target[REACHES], block, maximum(mean - low * shrink, high * shrink - mean) * factor)
    amounts = onward(vectors.amounts, block)
    for i in range(job.size):
        store(amounts, i * width, (load(column, i * LANES) * shrink - mean - drift) * factor * weights[i])


@inline
def _unit_of(largest: float) -> float:
    """`estimates.unit_of` by clearing the fraction's bits, as its two library calls would outlast a node."""
    return max(float(np.int64(np.float64(largest).view(np.int64) >> 52 << 52).view(np.float64)), 2.0**-1001)


@inline
def _moments_about(work: Work, job: Job, shrink: Lanes, centre: Lanes) -> tuple[Lanes, Lanes]:
    weights, first, second = own(work.tree.weights, job), everywhere(0.0), everywhere(0.0)
    for i in range(job.size):
        residual = load(work.vectors.column, i * LANES) * shrink - centre
        amount = residual * weights[i]
        first, second = first + amount, second + amount * residual
    return first, second


@inline
def _centred_moments(work: Work, job: Job, shrink: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """`estimates.centred_moments` in each lane, to the last bit."""
    total = work.at.mass
    rough = _moments_about(work, job, shrink, everywhere(0.0))[0] / total
    first, second = _moments_about(work, job, shrink, rough)
    mean = rough + first / total
    step = mean - rough
    is_far = step * step * total > 1e-6 * second
    first, second = first - step * total, second - step * (2 * first - step * total)
    if _sum_of(where(is_far, 1.0, 0.0)):
        exact = _moments_about(work, job, shrink, mean)
        first, second = where(is_far, exact[0], first), where(is_far, exact[1], second)
    return mean, first, second


@part_for(Case.VECTORS)
def _deviance(work: Work, job: Job, lane: int, shrink: float, mean: float) -> float:
    targets = stretch(work.vectors.column, LANES * job.size, job.size)
    for i in range(job.size):
        targets[i] = work.vectors.column[i * LANES + lane]
    return mean_deviance(targets, own(work.tree.weights, job), shrink, mean)


@inline
def _sum_of(lanes: Lanes) -> float:
    return float((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]))


@part_for(Case.VECTORS)
def sum_cells(work: Work, job: Job) -> None:
    """Give the cells of a histogram their amounts. The rows' codes are in `scratch.cells`."""
    amounts, places = work.vectors.amounts, work.cells.tallies
    for cell in range(work.at.cells):
        places[work.cells.codes[cell]] = job.size + cell
        cleared(amounts[job.size + cell])
    for i in range(job.size):
        amount, sums = amounts[i], amounts[places[work.scratch.cells[i]]]
        for block in range(0, len(amount), LANES):
            store(sums, block, load(sums, block) + load(amount, block))


def by_variances(work: Work, sequence: Codes, gains: Floats) -> float:
    """Squared error, along all of a node's rows: W · |sum|² / (left · right)."""
    return _to_the_middle(work, sequence, gains, False)


def by_deviances(work: Work, sequence: Codes, gains: Floats) -> float:
    """Poisson deviance, along all of a node's rows."""
    return _to_the_middle(work, sequence, gains, True)


@inline
def _fall_in_deviance(work: Work, mass: float, rest: float) -> float:
    """The gain of a cut with the current sums on one side, or -inf if a bound spares the logarithms.

    Twice `excess_deviance(z)` is at most z², or z² · (1 − z) below 0.
    """
    sums, shares = work.vectors.by_target[SUMS], work.vectors.by_target[SHARES]
    bounds, gain, per_mass, per_rest = everywhere(0.0), 0.0, 1 / mass, 1 / rest
    for block in range(0, len(sums), LANES):
        summed = load(sums, block)
        cubic = maximum(summed * (per_rest * per_rest), summed * (-per_mass * per_mass))
        bounds += summed * summed * (cubic + (per_mass + per_rest)) * load(shares, block)
    if _sum_of(bounds) < work.at.floor - SLACK * work.at.loss:
        return -np.inf
    for target in range(work.vectors.targets):
        own, other = excess_deviance(sums[target] / mass), excess_deviance(-sums[target] / rest)
        gain += shares[target] * (mass * own + rest * other)
    return 2 * gain


@inline
def _to_the_middle(work: Work, sequence: Codes, gains: Floats, is_rate: bool) -> float:
    """Scan from each end. The two sides' residuals sum to opposites, and the lighter's is accurate."""
    amounts, masses, total = work.vectors.amounts, work.node.masses, work.at.mass
    sums, shares, width = work.vectors.by_target[SUMS], work.vectors.by_target[SHARES], amounts.shape[1]
    last, done, top = len(sequence) - 1, 0, -np.inf
    for end in range(2):
        mass, leading = 0.0, everywhere(0.0)  # the first block stays in a register
        for block in range(LANES, width, LANES):
            store(sums, block, leading)
        for step in range(last - done):
            i, direction = (last - step, -1) if end else (step, 1)
            row = position(sequence[i])
            mass += masses[row]
            if not end and 2 * mass > total:
                break
            if step + AHEAD < last:
                coming = position(sequence[i + direction * AHEAD]) * width
                for line in range(0, width, 2 * LANES):
                    prefetch(amounts, coming + line)
            amount = amounts[row]
            leading += load(amount, 0)
            squares = leading * leading * load(shares, 0)
            for block in range(LANES, width, LANES):
                summed = load(sums, block) + load(amount, block)
                store(sums, block, summed)
                squares += summed * summed * load(shares, block)
            gain = _sum_of(squares) * (total / (mass * (total - mass))) + BOUNDARY[sequence[i + 1 - end] & 1]
            if is_rate and gain > -np.inf:
                store(sums, 0, leading)
                gain = _fall_in_deviance(work, mass, total - mass)
            gains[i - end], top, done = gain, max(top, gain), done + 1
    return top


@inline
def _add_vector(work: Work, statistics: Floats, step: int) -> float:
    amount, mass = work.vectors.amounts[position(step)], float(work.node.masses[position(step)])
    statistics[0] += mass
    for block in range(0, len(amount), LANES):
        store(statistics, 1 + block, load(statistics, 1 + block) + load(amount, block))
    return mass


@part_for(Case.VECTORS)
def add_vector(work: Work, statistics: Floats, step: int) -> float:
    """Add a row to some statistics, which are a mass and each target's sum. Return the row's mass."""
    return _add_vector(work, statistics, step)


def mean_over_targets(is_rate: bool) -> Callable[[Work, Floats], float]:
    """The impurity of such statistics, less the term that no split changes."""

    def mean_impurity(work: Work, statistics: Floats) -> float:
        shares, total = work.vectors.by_target[SHARES], 0.0
        for target in range(work.vectors.targets):
            mean = statistics[1 + target] / statistics[0]
            total -= shares[target] * (2 * excess_deviance(mean) if is_rate else mean * mean)
        return total

    return mean_impurity


def by_impurities(work: Work, sequence: Codes, gains: Floats) -> float:
    """Squared error or Poisson deviance, along any rows: `scans.by_criterion` for vectors."""
    statistics, size, before, top = work.node.statistics[0], len(sequence), 0.0, -np.inf
    for end in range(2):
        cleared(statistics)
        for step in range(size - end):
            i = step if end else size - 1 - step
            _add_vector(work, statistics, sequence[i])
            cut, loss = i if end else i - 1, np.inf
            if cut < 0 or sequence[cut + 1] & 1:
                loss = statistics[0] * impurity_of(work, statistics)
            if cut < 0:
                before = loss
            elif end:
                gains[cut] = before - (loss + gains[cut])
                top = max(top, gains[cut])
            else:
                gains[cut] = loss
    return top


@part_for(Case.VECTORS)
def enter_target(work: Work, job: Job, sequence: Codes, groups: int, rank: int) -> None:
    """Give the entries the amounts of one target that varies: the most impure, or the next, and so on."""
    vectors, impurity = work.vectors, work.at.loss / work.lists.nodes[job.node].weight or 1.0
    keys, found = vectors.by_target[SUMS], 0
    for target in range(vectors.targets):
        term = vectors.by_target[SHARES, target] * vectors.by_target[IMPURITIES, target]
        keys[target] = coarse(-term / impurity) if vectors.by_target[REACHES, target] else np.inf
    for _ in range(rank + 1):
        for target in range(vectors.targets):
            found = target if not target or keys[target] < keys[found] else found
        keys[found] = np.inf
    work.at.reach = vectors.by_target[REACHES, found]
    if work.recipe.loss == ABSOLUTE:
        sort_groups(work, job, sequence, groups, found)
    for i in range(job.size + work.at.cells):
        work.node.entries[i].amount = vectors.amounts[i, found]
