"""Dividing a node's rows between its children: the engine's side of `learn.split`."""

import numpy as np

from purecart._engine.growth.ordering.entries import position
from purecart._engine.growth.ordering.sequences import is_constant
from purecart._engine.growth.parts import Case, part, part_for
from purecart._engine.growth.splitting.answers import answer, place_threshold
from purecart._engine.growth.splitting.surrogates import add_surrogates
from purecart._engine.growth.workspace import ASKED, UNSORTED, Job, Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.views import own, prefetch, stretch
from purecart._rules import keys
from purecart._support.arrays import Codes


@part
def divide(work: Work, job: Job) -> None:
    """Make a visited node a branch, and put its children's jobs on the stack, the first on top."""
    at, question = work.at, work.lists.questions[job.question]
    if np.isnan(question.threshold):
        prefetch(work.table.levels, work.table.starts[question.feature] + question.code)
        prefetch(work.table.levels, work.table.starts[question.feature] + question.next_code)
    if work.recipe.learns_missing:
        size = job.size - answer(
            work, job.question, own(work.tree.rows, job), question.missing & 1, work.scratch.moves
        )
    else:
        size = job.size - add_surrogates(work, job)
    first, second = work.lists.jobs[at.jobs + 1], work.lists.jobs[at.jobs]
    first.start, first.size, second.start, second.size = job.start, size, job.start + size, job.size - size
    for side, child in enumerate((first, second)):
        child.depth, child.key = job.depth + 1, keys.derive(job.key, keys.CHILD, side)
        child.first = child.start + (child.depth & 1) * (len(work.tree.weights) // 2)
    _move_rows(work, job, first.first, second.first)
    if len(work.tree.orders) and (_needs_orders(work, first) or _needs_orders(work, second)):
        _divide_orders(work, job, size)
    place_threshold(work, question)
    question.role, at.jobs, at.branches = ASKED, at.jobs + 2, at.branches + 1


@inline
def _move_rows(work: Work, job: Job, first: int, second: int) -> None:
    """Copy each row to its child's stretch, keeping their order."""
    rows, weights, targets, sides = work.tree.rows, work.tree.weights, work.tree.targets, work.scratch.moves
    own_rows, own_weights, own_targets = own(rows, job), own(weights, job), own(targets, job)
    for i in range(job.size):
        side = wide(sides[i])
        place = first + (second - first & -side)
        rows[place], weights[place], targets[place] = own_rows[i], own_weights[i], own_targets[i]
        first, second = first + 1 - side, second + side


@inline
def _needs_orders(work: Work, child: Job) -> bool:
    """Whether a child will search along the kept orders."""
    targets = own(work.tree.targets, child)
    return bool(
        child.size > work.strategy.sorted_up_to
        and targets[0] != targets[-1]
        and child.depth < work.limits.max_depth
    )


@part_for(Case.ORDERS)
def _divide_orders(work: Work, job: Job, size: int) -> None:
    """Each side in `moves` becomes twice the row's position in its child, plus its side."""
    moves, second = work.scratch.moves, 0
    for i in range(job.size):
        side = wide(moves[i])
        moves[i], second = 2 * (i - second + side * (2 * second - i)) + side, second + side
    for column in range(len(work.tree.orders)):
        order = stretch(work.tree.orders[column], job.start, job.size)
        if order[0] == UNSORTED or is_constant(work, job, column):
            order[0] = order[size] = UNSORTED
        else:
            _divide_sequence(order, moves, work.scratch.rotated)


@inline
def _divide_sequence(sequence: Codes, moves: Codes, spare: Codes) -> None:
    """`is_new` has a bit for each side that is yet to see the current code."""
    second = is_new = 0
    for i in range(len(sequence)):
        move = wide(moves[position(sequence[i])])
        side = move & 1
        is_new |= 3 * (sequence[i] & 1)
        sequence[i - second] = spare[second] = move - side + (is_new >> side & 1)
        is_new &= 2 - side
        second += side
    tail = stretch(sequence, len(sequence) - second, second)
    for i in range(second):
        tail[i] = spare[i]
