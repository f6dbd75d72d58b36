"""The best question at a node: the engine's side of `learn.score`."""

import numpy as np

from purecart._engine.growth.ordering.bins import sequence_of_bins
from purecart._engine.growth.ordering.derived import sequence_of_values, settle_derived
from purecart._engine.growth.ordering.entries import code_at
from purecart._engine.growth.ordering.sequences import count_present, is_constant, sequence_along
from purecart._engine.growth.parts import part
from purecart._engine.growth.rating.batches import (
    EXACT_UP_TO,
    candidate,
    choose_method,
    fill_batch,
    reset_candidates,
)
from purecart._engine.growth.rating.small_nodes import offer_lane, sequence_of_keys
from purecart._engine.growth.scoring.categories import offer_categories
from purecart._engine.growth.scoring.guard import weigh_signal
from purecart._engine.growth.scoring.offers import choose_between, offer_chain
from purecart._engine.growth.scoring.scans import NEAR
from purecart._engine.growth.setup.columns import CATEGORY
from purecart._engine.growth.workspace import BATCH, BINNED, CONSTANT, SORTED, Job, Work
from purecart._engine.numba.compiler import inline
from purecart._engine.numba.views import own, stretch
from purecart._rules import keys
from purecart._rules.conventions import CONSTRAINED, TIE
from purecart._rules.estimates import POISSON, excess_deviance

FEW = 6  # rows


@part
def search(work: Work, job: Job) -> None:
    """Write the best question to the open one, and its gain to `at.best`: -inf if there is none."""
    at, candidates, pool = work.at, stretch(work.scratch.candidates, 0, len(work.tree.pool)), work.tree.pool
    recipe = work.recipe
    sums = recipe.draws if recipe.terms > 1 and len(pool) else 0
    at.best, at.floor, at.is_in_doubt = -np.inf, -np.inf, True
    if job.size == 2 and work.strategy.is_rated and not recipe.is_random and _settle_pair(work, job):
        return
    choose_method(work, job)
    is_bounded = recipe.is_built_in and not recipe.compares_children  # by the impurity
    enough = _highest_possible_gain(work, job) - NEAR * at.loss if is_bounded else np.inf
    while at.is_in_doubt:  # a second round knows the best gain from the start, and so has no doubts
        at.chosen, at.is_in_doubt, drawn = -np.inf, False, 0
        for turn in range(sums + len(pool)):
            if turn <= sums:
                reset_candidates(work)
            if turn < sums:
                key = keys.derive(job.key, keys.COMBINATION, turn)
                at.size = keys.draw_combination(
                    candidates, key, recipe.terms, recipe.spreads, work.scratch.coefficients
                )
                at.feature = candidates[0]
                lane = CONSTANT if at.size == 1 and is_constant(work, job, at.feature) else BATCH
            else:
                if turn - sums == drawn:
                    drawn = fill_batch(work, job, drawn)
                at.size, at.feature, lane = 1, candidates[turn - sums], work.batch.lanes[turn - sums]
            ceiling = work.batch.ceilings[lane]
            if _may_win(work, ceiling + at.margin):
                if at.is_scanned and ceiling < np.inf and work.table.columns[at.feature].kind != CATEGORY:
                    offer_lane(work, lane)
                else:
                    _try_axis(work, job, turn, lane)
            if (at.chosen >= enough) | (recipe.draws > 0) & (recipe.draws <= turn + 1) & (
                at.chosen > -np.inf
            ):
                break


@inline
def _settle_pair(work: Work, job: Job) -> bool:
    """The first column to tell two rows apart is the best. Return False if a threshold cannot ask it."""
    at, rows = work.at, own(work.tree.rows, job)
    reset_candidates(work)
    for turn in range(len(work.tree.pool)):
        at.feature = candidate(work, job, turn)
        column, codes = work.table.columns[at.feature], work.table.codes[at.feature]
        one, other = codes[rows[0]], codes[rows[1]]
        if one != other:
            if column.kind == CATEGORY or max(one, other) == column.missing_code:
                return False
            at.best = at.loss
            # The rounding of the node's rate adds to its loss, but is no gain.
            if work.recipe.loss == POISSON:
                at.best -= _deviance(at.mass, at.sum)
            choose_between(work, at.best, min(one, other), max(one, other))
            break
    return True


@inline
def _highest_possible_gain(work: Work, job: Job) -> float:
    """In regression no cut beats the best along the targets, which a tiny node soon matches."""
    at, left, excess, top = work.at, 0.0, 0.0, 0.0
    if (
        work.classes
        or work.vectors.targets
        or job.size > FEW
        or not work.roots.is_whole
        or job.size * at.mass >= EXACT_UP_TO
        or not (at.is_rated and at.method == SORTED)
    ):
        return float(at.loss)
    for i in range(job.size - 1):
        left, excess = left + work.node.masses[i], excess + work.batch.excesses[i]
        right = at.mass - left
        if work.recipe.loss == POISSON:
            top = max(top, _deviance(left, excess) + _deviance(right, -excess))
        else:
            top = max(top, excess * excess * at.mass / (left * right))
    return top


@inline
def _deviance(mass: float, excess: float) -> float:
    """The Poisson deviance that some rows save by taking their own rate in place of the node's."""
    return 2 * mass * excess_deviance(excess / mass)


@inline
def _may_win(work: Work, ceiling: float) -> bool:
    """Whether a later cut that gains so much could be tied with the best, and displace the chosen one."""
    at = work.at
    return bool((ceiling >= at.floor - TIE * abs(at.loss)) & (ceiling - NEAR * abs(at.loss) > at.chosen))


@part
def _try_axis(work: Work, job: Job, turn: int, lane: int) -> None:
    """Make a candidate's sequence, and offer its cuts."""
    at, column = work.at, work.table.columns[work.at.feature]
    at.share = CONSTRAINED if work.recipe.signs[at.feature] else 1.0
    if work.recipe.is_guarded[at.feature] and not _may_win(work, weigh_signal(work, job)):
        return
    is_derived = at.size > 1 or (work.recipe.is_random and column.kind != CATEGORY)
    if is_derived and lane == BATCH:
        sequence, present = stretch(work.scratch.sequence, 0, job.size), sequence_of_values(work, job, turn)
    else:
        if lane == BATCH:
            length = sequence_along(work, job, at.feature)
        elif at.method == BINNED:
            length = sequence_of_bins(work, job, lane)
        else:
            length = sequence_of_keys(work, job, lane)
        sequence = stretch(work.scratch.sequence, 0, length)
        present = count_present(work, job, at.feature, sequence)
    if present and column.kind == CATEGORY:
        offer_categories(work, job, sequence, present)
    cut = offer_chain(work, job, sequence, present, True) if present and column.kind != CATEGORY else -1
    if cut < 0:
        return
    question = work.lists.questions[at.questions]
    if is_derived:
        settle_derived(work, sequence, cut, lane, cut == present - 1)
    elif cut == present - 1:
        question.threshold, question.code = np.inf, column.missing_code - 1
    else:
        question.threshold, question.code = np.nan, code_at(work, job, at.feature, sequence[cut])
        question.next_code = code_at(work, job, at.feature, sequence[cut + 1])
