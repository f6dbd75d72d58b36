"""Drawing a node's candidates in batches, and rating each so that only the promising ones are scanned.

A rating gives each column a floor and a ceiling on its best gain, both true to within a margin. A column
whose ceiling is below another's floor cannot win.
"""

import numpy as np

from purecart._engine.growth.ordering.bins import count_batch, find_signs
from purecart._engine.growth.ordering.sequences import is_constant, note_constant
from purecart._engine.growth.ordering.sides import cut_batch
from purecart._engine.growth.parts import part
from purecart._engine.growth.rating.large_nodes import rate_bins
from purecart._engine.growth.rating.small_nodes import rate_batch, sort_batch, weigh_rows
from purecart._engine.growth.scoring.scans import NEAR, ROUNDING
from purecart._engine.growth.setup.columns import BINS, CATEGORY
from purecart._engine.growth.workspace import ALONE, BATCH, BINNED, SORTED, Job, Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.lanes import LANES, everywhere, store
from purecart._engine.numba.views import stretch
from purecart._rules import keys
from purecart._rules.estimates import POISSON

EXACT_UP_TO = 2**20  # rows times weight, below which the rounding of summed residuals cannot break a tie


@inline
def choose_method(work: Work, job: Job) -> None:
    """Settle how the node's columns are put in order, and whether they are rated."""
    at, strategy = work.at, work.strategy
    if at.runs <= strategy.most_runs and job.size > strategy.binned_from + strategy.binned_by_run * at.runs:
        at.method = BINNED
        if not work.classes:
            find_signs(work, job)
    else:
        at.method = SORTED if job.size <= strategy.sorted_up_to else ALONE
    at.is_rated, at.is_entered, at.is_scanned, at.margin = strategy.is_rated, False, False, 0.0
    is_exact = (
        (at.method == SORTED)
        & work.roots.is_whole
        & (work.recipe.loss != POISSON)
        & ((work.classes > 0) | (job.size * at.mass < EXACT_UP_TO))
    )
    if at.is_rated and not is_exact:
        at.margin = _margin(work, job)
        at.is_rated = at.margin < at.loss / 64
    if at.is_rated and at.method == SORTED:
        weigh_rows(work, job)


@inline
def _margin(work: Work, job: Job) -> float:
    """A bound on a rating's error. It subtracts weights, and takes the sum of the residuals to be 0.

    For the deviance, `squares` is at least the sum of the squared residuals, by Bernstein's inequality. Its
    bounds are at most 3.5 times as steep in the excess as a variance's gain, which is on a side of all zeros.
    """
    at, contrast = work.at, work.at.mass / work.roots.lightest
    if work.classes and work.roots.is_whole:  # bins are exact, so only going through them rounds
        return float(ROUNDING * 4 * (2 if work.recipe.is_random else BINS) * at.runs * at.mass)
    rounding = ROUNDING * job.size * (np.sqrt(contrast) if work.roots.is_whole else contrast)
    if work.classes:
        return float(rounding * at.mass)
    drift, squares, slope = abs(at.sum) / np.sqrt(work.roots.lightest), abs(at.loss), 1.0
    if work.recipe.loss == POISSON:
        squares, slope = squares * (1 + at.highest / 3), 4.0
    return float(slope * (rounding * squares + drift * (drift + 2 * np.sqrt(squares))))


@inline
def reset_candidates(work: Work) -> None:
    """Draws shuffle the candidates, so each round of them starts from the pool."""
    for i in range(len(work.tree.pool) if work.recipe.draws else 0):
        work.scratch.candidates[i] = work.tree.pool[i]


@inline
def candidate(work: Work, job: Job, turn: int) -> int:
    """The column for a turn: drawn at random, or else the pool's next."""
    candidates = stretch(work.scratch.candidates, 0, len(work.tree.pool))
    return wide(keys.draw(candidates, job.key, turn) if work.recipe.draws else work.tree.pool[turn])


@part
def fill_batch(work: Work, job: Job, first: int) -> int:
    """Draw `candidates` from a turn on, and give each a lane. Return the next batch's first turn."""
    at, batch = work.at, work.batch.columns
    candidates = stretch(work.scratch.candidates, 0, len(work.tree.pool))
    # Past its draws, a node takes the first candidate that has a cut.
    is_extra, is_sorted, is_binned = 0 < work.recipe.draws <= first, at.method == SORTED, at.method == BINNED
    end = min(work.recipe.draws, len(candidates)) if first < work.recipe.draws else len(candidates)
    room = (LANES if is_sorted else 1) if is_extra else BATCH if is_sorted else LANES
    turn, batched = first, 0
    while turn < end and batched < room:  # arithmetic stands in for branches that nothing could predict
        candidates[turn] = batch[batched] = feature = candidate(work, job, turn)
        joins = has_cuts = not is_constant(work, job, feature)
        if not is_sorted:
            joins &= is_binned & _suits_bins(work, feature)
        work.batch.lanes[turn] = joins * batched + (not joins) * (BATCH + 1 - has_cuts)  # BATCH or CONSTANT
        batched, turn = batched + joins, turn + 1
        if is_extra & has_cuts & (not joins):
            break
    if batched:
        store(batch, batched, everywhere(batch[0]))  # idle lanes repeat a column
        at.batched, at.bins, at.has_missing, at.has_wide = batched, 0, False, False
        for lane in range(batched if is_binned or work.strategy.has_missing else 0):
            column = work.table.columns[batch[lane]]
            at.bins, at.has_missing = max(at.bins, column.bins), at.has_missing | column.has_missing
            at.has_wide |= column.has_wide
        if work.recipe.is_random:
            at.bins, at.has_wide = 2, False
            cut_batch(work, job, first, turn)
        elif is_binned:
            count_batch(work, job)
        _rate(work, job, not is_extra or is_binned)
    return turn


@inline
def _suits_bins(work: Work, feature: int) -> bool:
    """A wide bin needs a bound."""
    column = work.table.columns[feature]
    is_ordered = column.kind != CATEGORY
    return bool(
        is_ordered if work.recipe.is_random else (column.has_wide == 0) | (work.at.is_rated > 0) & is_ordered
    )


@inline
def _rate(work: Work, job: Job, tries_all: bool) -> None:
    """Put the batch in order, and give each column a ceiling: infinite if it cannot be rated.

    If the node tries them all, the floor of one can rule out another. `is_scanned` says that each ceiling is
    the very gain of a known cut, which can then be offered without a scan.
    """
    at, batch, is_rated = work.at, work.batch.columns, work.at.is_rated > 0
    if at.method == BINNED:
        if is_rated:
            rate_bins(work, job)
        # A random threshold is its column's one cut. Deviance has only bounds.
        is_precise = (work.recipe.loss != POISSON) & (2 * at.margin < NEAR * at.loss)
        at.is_scanned = work.recipe.is_random & is_rated & is_precise & (not at.has_missing)
    else:
        sort_batch(work, job)
        is_rated = is_rated and not len(work.roots.x_log_x)
        if is_rated:
            rate_batch(work, job)
        at.is_scanned = is_rated and not at.margin and not at.has_missing
    # A column with no cut has none further down, unless a random threshold merely left a side too small.
    is_lasting = not work.recipe.is_random or work.limits.min_leaf == 1
    for lane in range(at.batched):
        column, is_blank = work.table.columns[batch[lane]], work.batch.ceilings[lane] == -np.inf
        # The cuts along a category's codes are all its subsets only if it has two values, or one here.
        is_chain = (
            (column.kind != CATEGORY) | (column.missing_code <= 2) | is_blank & (work.limits.min_leaf == 1)
        )
        if not (is_rated and is_chain):
            work.batch.ceilings[lane] = np.inf
            continue
        if tries_all:
            at.floor = max(at.floor, work.batch.floors[lane] - at.margin)
        note_constant(work, job, batch[lane], is_blank & is_lasting)
