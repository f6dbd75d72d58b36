"""A small node's columns, sorted eight at a time and rated four at a time.

A key is a row's code followed by its position, and `keys` has a row of the batch's keys for each position.
"""

from collections.abc import Callable

import numpy as np

from purecart._engine.growth.ordering.entries import enter_rows, residual_of
from purecart._engine.growth.parts import Case, part, part_for
from purecart._engine.growth.rating.deviance import least_gain, most_gain
from purecart._engine.growth.scoring.offers import choose, choose_between, may_lead
from purecart._engine.growth.workspace import BATCH, HEAVIER, SHARES, Job, Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.lanes import (
    LANES,
    Lanes,
    everywhere,
    load,
    load_twice,
    maximum,
    minimum,
    store,
    take,
    where,
)
from purecart._engine.numba.views import onward, own
from purecart._rules.estimates import POISSON
from purecart._support.arrays import Codes, Floats

Range = tuple[Lanes, Lanes]  # the least and the most that each column's best cut may gain


@part
def sort_batch(work: Work, job: Job) -> None:
    """Put each column's keys in order."""
    keys, rows = work.batch.keys, own(work.tree.rows, job)
    codes, bits = work.table.codes, work.strategy.position_bits
    for lane in range(0, work.at.batched, LANES):
        columns = load(work.batch.columns, lane) * codes.shape[1]
        for i in range(job.size):
            store(keys, i * BATCH + lane, (take(onward(codes, rows[i]), columns) << bits) + i)
    pairs, network = onward(work.lookup.pairs, 0), work.lookup.networks[job.size]
    for i in range(job.size * BATCH, network[2] * BATCH):
        keys[i] = 2**32 - 1
    for pair in range(network[0], network[1]):
        low, high = pairs[2 * pair], pairs[2 * pair + 1]
        first, second = load_twice(keys, low), load_twice(keys, high)
        store(keys, low, minimum(first, second))
        store(keys, high, maximum(first, second))


@inline
def sequence_of_keys(work: Work, job: Job, lane: int) -> int:
    """Write the sequence of one column of the batch, and return its length."""
    enter_rows(work, job)
    keys, sequence = onward(work.batch.keys, lane), work.scratch.sequence
    bits, previous = work.strategy.position_bits, -1
    for i in range(job.size):
        key = wide(keys[i * BATCH])
        sequence[i], previous = 2 * (key & (1 << bits) - 1) + (key >> bits != previous), key >> bits
    return wide(job.size)


@inline
def weigh_rows(work: Work, job: Job) -> None:
    """Give each row its mass and its excess: what it adds to a side beyond the side's share.

    With more than two classes, it gets the other classes' mass instead, and its class's place in `running`.
    """
    at, weights, targets = work.at, own(work.tree.weights, job), own(work.tree.targets, job)
    masses, excesses = work.node.masses, work.batch.excesses
    if not work.classes:
        mean = at.sum / at.mass
        for i in range(job.size):
            masses[i], excesses[i] = weights[i], weights[i] * (residual_of(work, targets[i]) - mean)
        return
    first, second = work.node.runs[0], work.node.runs[1]
    first.share, second.share = -second.mass / at.mass, first.mass / at.mass
    for i in range(job.size):
        label = work.node.labels[int(targets[i])]
        masses[i] = mass = weights[i] * work.node.runs[label].factor
        excesses[i] = (
            at.mass - work.node.runs[label].mass if at.runs > 2 else mass * work.node.runs[label].share
        )
        work.batch.places[i] = label * LANES


@inline
def rate_batch(work: Work, job: Job) -> None:
    """Find the gain of each cut along each sorted column, and each column's best."""
    if work.vectors.targets:
        _rate_vectors(work, job)
    elif work.recipe.loss == POISSON:
        _rate_rates(work, job)
    else:
        _rate(work, job, _by_one_target)


@part_for(Case.VECTORS)
def _rate_vectors(work: Work, job: Job) -> None:
    _rate(work, job, _by_variances)


@part_for(Case.RATES)
def _rate_rates(work: Work, job: Job) -> None:
    _rate(work, job, _by_deviance)


@inline
def _rate(work: Work, job: Job, along: Callable[[Work, Job, Codes, Floats], Range]) -> None:
    for lane in range(0, work.at.batched, LANES):
        keys, gains = onward(work.batch.keys, lane), onward(work.batch.gains, lane)
        floor = ceiling = everywhere(-np.inf)
        for missing_first in range(1 + work.at.has_missing):
            if missing_first:
                _put_missing_first(work, job, lane)
                keys = onward(keys, job.size * BATCH)
            least, most = along(work, job, keys, gains)
            floor, ceiling = maximum(least, floor), maximum(most, ceiling)
        store(work.batch.floors, lane, floor)
        store(work.batch.ceilings, lane, ceiling)


@part_for(Case.MISSING)
def _put_missing_first(work: Work, job: Job, first_lane: int) -> None:
    """Write the keys again, after the others."""
    for lane in range(first_lane, first_lane + LANES):
        keys = onward(work.batch.keys, lane)
        missing_code, present = work.table.columns[work.batch.columns[lane]].missing_code, job.size
        while present and keys[(present - 1) * BATCH] >> work.strategy.position_bits == missing_code:
            present -= 1
        for i in range(job.size):
            keys[(job.size + i) * BATCH] = keys[(present + i - job.size * (present + i >= job.size)) * BATCH]


@inline
def _by_one_target(work: Work, job: Job, keys: Codes, gains: Floats) -> Range:
    top = _by_gini(work, job, keys, gains) if work.at.runs > 2 else _by_variance(work, job, keys, gains)
    return top, top


@inline
def _by_deviance(work: Work, job: Job, keys: Codes, gains: Floats) -> Range:
    """Bounds cannot be offered, so this records no gains."""
    total, positions, least = work.at.mass, _positions(work), work.limits.min_leaf
    left = excess = everywhere(0.0)
    floor = ceiling = everywhere(-np.inf)
    for i in range(job.size - least):
        rows = load(keys, i * BATCH) & positions
        left, excess = left + take(work.node.masses, rows), excess + take(work.batch.excesses, rows)
        if i + 1 >= least:
            floor = maximum(floor, _at_boundary(work, keys, i, least_gain(left, total - left, excess)))
            ceiling = maximum(ceiling, _at_boundary(work, keys, i, most_gain(left, total - left, excess)))
    return floor, ceiling


@inline
def _by_variances(work: Work, job: Job, keys: Codes, gains: Floats) -> Range:
    """Squared error, summed over several targets."""
    amounts, shares, passed = work.vectors.amounts, work.vectors.by_target[SHARES], work.batch.running
    total, positions, least = work.at.mass, _positions(work), work.limits.min_leaf
    left, top = everywhere(0.0), everywhere(-np.inf)
    for target in range(work.vectors.targets):
        store(passed, target * LANES, left)
    for i in range(job.size - least):
        rows, squares = load(keys, i * BATCH) & positions, everywhere(0.0)
        left += take(work.node.masses, rows)
        for target in range(work.vectors.targets):
            excess = load(passed, target * LANES) + take(onward(amounts, target), rows * amounts.shape[1])
            store(passed, target * LANES, excess)
            squares += excess * excess * shares[target]
        if i + 1 >= least:
            top = maximum(top, _record(work, keys, gains, i, squares * total / (left * (total - left))))
    return top, top


@inline
def _by_variance(work: Work, job: Job, keys: Codes, gains: Floats) -> Lanes:
    """Squared error, or Gini between two classes: W · excess² / (left · right)."""
    masses, excesses, total, positions = work.node.masses, work.batch.excesses, work.at.mass, _positions(work)
    left, excess, top, least = everywhere(0.0), everywhere(0.0), everywhere(-np.inf), work.limits.min_leaf
    scale = total * (2 if work.classes else 1)
    for i in range(job.size - least):
        key = load(keys, i * BATCH)
        left += take(masses, key & positions)
        excess += take(excesses, key & positions)
        if i + 1 >= least:
            gain = excess * excess * scale / (left * (total - left))
            top = maximum(top, _record(work, keys, gains, i, gain))
    return top


@inline
def _by_gini(work: Work, job: Job, keys: Codes, gains: Floats) -> Lanes:
    """Mass times Gini is twice the pairs of rows that differ in class, over the mass."""
    masses, others = work.node.masses, work.batch.excesses
    passed, total, loss = work.batch.running, work.at.mass, work.at.loss
    positions, least, top = _positions(work), work.limits.min_leaf, everywhere(-np.inf)
    left, left_pairs = everywhere(0.0), everywhere(0.0)
    right_pairs = everywhere(work.at.pairs if work.roots.is_whole else loss * total / 2)
    for run in range(work.at.runs):
        store(passed, run * LANES, everywhere(0.0))
    for i in range(job.size - least):
        key = load(keys, i * BATCH)
        mass = take(masses, key & positions)
        places = take(work.batch.places, key & positions) + load(work.lookup.lane_numbers, 0)
        same = take(passed, places)
        for lane in range(LANES):
            passed[places[lane]] = (same + mass)[lane]
        differing = left - same
        left += mass
        left_pairs += mass * differing
        right_pairs -= mass * (take(others, key & positions) - differing)
        if i + 1 >= least:
            right = total - left
            gain = loss - 2 * (left_pairs * right + right_pairs * left) / (left * right)
            top = maximum(top, _record(work, keys, gains, i, gain))
    return top


@inline
def _record(work: Work, keys: Codes, gains: Floats, i: int, gain: Lanes) -> Lanes:
    """Store and return the gains of cutting after key `i`."""
    gain = _at_boundary(work, keys, i, gain)
    store(gains, i * BATCH, gain)
    return gain


@inline
def _at_boundary(work: Work, keys: Codes, i: int, gain: Lanes) -> Lanes:
    """The gain, or -inf where the key after `i` has the same code."""
    return where(load(keys, i * BATCH) ^ load(keys, (i + 1) * BATCH) > _positions(work), gain, -np.inf)


@inline
def _positions(work: Work) -> int:
    """The bits of a key that hold its position."""
    return (1 << work.strategy.position_bits) - 1


@inline
def offer_lane(work: Work, lane: int) -> None:
    """Offer the gains of a rating that is as exact as a scan: a sorted column's, or a random threshold's."""
    bar, gains = may_lead(work, work.batch.ceilings[lane]), onward(work.batch.gains, lane)
    cut = work.limits.min_leaf - 1
    if bar < np.inf and work.recipe.is_random:
        choose(work, work.batch.ceilings[lane], HEAVIER)
        work.lists.questions[work.at.questions].threshold = work.batch.thresholds[lane]
    elif bar < np.inf:
        while gains[cut * BATCH] < bar:
            cut += 1
        keys, bits = onward(work.batch.keys, lane), work.strategy.position_bits
        choose_between(work, gains[cut * BATCH], keys[cut * BATCH] >> bits, keys[(cut + 1) * BATCH] >> bits)
