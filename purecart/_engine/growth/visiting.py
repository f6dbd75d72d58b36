"""Arriving at a node: its summary, and the measurements that its search starts from.

A node's rows are in the order of their targets, so they form runs: one for each class, or one for each sign
of residual.
"""

import numpy as np

from purecart._engine.growth.ordering.entries import enter_row, residual_of
from purecart._engine.growth.parts import Case, gain_of, impurity_of, part_for
from purecart._engine.growth.scoring.scans import add_entry, cleared, count_pairs
from purecart._engine.growth.scoring.search import search
from purecart._engine.growth.splitting.answers import keep_question, open_question
from purecart._engine.growth.vectors import measure_vectors
from purecart._engine.growth.workspace import UNASKED, Job, Work
from purecart._engine.numba.compiler import inline
from purecart._engine.numba.views import own, stretch
from purecart._rules.conventions import gains_enough, may_split, urgency
from purecart._rules.estimates import ABSOLUTE, POISSON, SQUARED, estimate, frame_of, moments_about


@inline
def visit(work: Work, job: Job) -> bool:
    """Add a node to the tree as a leaf. Return whether it has a question to be divided by."""
    node = work.lists.nodes[work.at.nodes]
    job.node, work.at.nodes, node.start, node.rows = work.at.nodes, work.at.nodes + 1, job.start, job.size
    if work.vectors.targets:
        return _visit_vectors(work, job)
    return _visit_classes(work, job) if work.classes else _visit_values(work, job)


@part_for(Case.CLASSES)
def _visit_classes(work: Work, job: Job) -> bool:
    node, rows = work.lists.nodes[job.node], own(work.tree.rows, job)
    node.weight = _count_classes(work, job)
    for i in range(job.size if len(work.tree.copies) else 0):
        node.rows += work.tree.copies[rows[i]] - 1
    return _may_ask(work, job) and _ask(work, job, _measure_classes(work, job))


@part_for(Case.VALUES)
def _visit_values(work: Work, job: Job) -> bool:
    at, node = work.at, work.lists.nodes[job.node]
    targets, weights = own(work.tree.targets, job), own(work.tree.weights, job)
    node.weight, centre, spread, at.unit, at.sum = estimate(targets, weights, work.recipe.loss)
    node.value, node.spread = centre * at.unit, spread * at.unit
    return _may_ask(work, job) and _ask(work, job, _measure_values(work, job, centre, spread))


@part_for(Case.VECTORS)
def _visit_vectors(work: Work, job: Job) -> bool:
    impurity = measure_vectors(work, job)
    return _may_ask(work, job) and _ask(work, job, impurity)


@inline
def _may_ask(work: Work, job: Job) -> bool:
    targets = own(work.tree.targets, job)
    return bool(targets[0] != targets[-1]) and may_split(
        work.limits, work.lists.nodes[job.node].rows, job.depth
    )


@inline
def _ask(work: Work, job: Job, impurity: float) -> bool:
    at = work.at
    mass, at.loss = at.mass, at.mass * impurity
    open_question(work, job, UNASKED)
    search(work, job)
    if at.failed or at.best == -np.inf:
        return False
    if work.limits.min_gain or work.recipe.max_leaves:
        if job.depth == 0:
            at.root_mass, at.root_impurity = mass, impurity * at.scale
        share = at.scale * (mass / at.root_mass)
        if not gains_enough(work.limits, at.best / mass * share, impurity * share):
            return False
        job.urgency = urgency(at.best / mass * share, at.root_impurity)
    job.question = keep_question(work)
    return True


@inline
def _count_classes(work: Work, job: Job) -> float:
    """Find the runs, and return the node's weight.

    Our criteria treat all classes alike, so for them the classes in the node are numbered afresh.
    """
    at, targets, weights = work.at, own(work.tree.targets, job), own(work.tree.weights, job)
    runs, end, total = 0, 0, 0.0
    while end < job.size:
        run, count = work.node.runs[runs], work.lists.counts[at.counts + runs]
        target, weight = targets[end], 0.0
        run.start = end
        while end < job.size and targets[end] == target:
            weight, end = weight + weights[end], end + 1
        count.place, count.weight = job.node * work.classes + int(target), weight
        run.label = work.node.labels[int(target)] = runs if work.recipe.is_built_in else int(target)
        run.end, run.factor = end, work.recipe.factors[int(target)]
        run.mass, runs, total = weight * run.factor, runs + 1, total + weight
    at.runs, at.counts = runs, at.counts + runs
    return total


@inline
def _measure_classes(work: Work, job: Job) -> float:
    at, mass = work.at, 0.0
    at.width = at.runs if work.recipe.is_built_in else work.classes
    masses, totals = stretch(work.node.statistics[1], 0, at.width), stretch(work.node.totals, 0, at.width)
    if not work.recipe.is_built_in:
        cleared(masses)
    for i in range(at.runs):
        run = work.node.runs[i]
        masses[run.label], totals[run.label], mass = run.mass, run.mass * work.roots.is_whole, mass + run.mass
    count_pairs(work)
    at.mass, at.unit, at.shrink, at.centre, at.stretch, at.scale = mass, 1.0, 1.0, 0.0, 1.0, 1.0
    return _perfect_gain(work, job) if work.recipe.compares_children else impurity_of(work, masses)


@inline
def _measure_values(work: Work, job: Job, centre: float, spread: float) -> float:
    """Settle how the node's targets become residuals, and return its impurity."""
    at, node = work.at, work.lists.nodes[job.node]
    targets, moments = own(work.tree.targets, job), work.node.statistics[1]
    at.shrink, at.centre, at.stretch, at.scale = frame_of(work.recipe.loss, centre, at.unit, work.recipe.unit)
    at.sum *= at.stretch
    at.lowest, at.highest = residual_of(work, targets[0]), residual_of(work, targets[-1])
    at.runs, at.mass, at.reach = 2, node.weight, max(-at.lowest, at.highest)
    # Cells lose the spread within them, which only these two losses can do without.
    at.width = work.recipe.loss == SQUARED or work.recipe.loss == POISSON
    if work.recipe.loss == SQUARED:
        mean = at.sum / at.mass
        return float(spread * spread - mean * mean)
    if work.recipe.loss == ABSOLUTE or work.recipe.loss == POISSON:
        return spread if work.recipe.loss == ABSOLUTE else spread / centre
    if work.recipe.compares_children:
        return _perfect_gain(work, job)
    moments[0], moments[1], moments[2] = moments_about(
        targets, own(work.tree.weights, job), at.shrink, at.centre
    )
    return impurity_of(work, moments)


@part_for(Case.CONTRAST)
def _perfect_gain(work: Work, job: Job) -> float:
    """It stands in for an impurity: the heaviest class against the rest, or the two sides of the mean."""
    lower, heaviest = cleared(work.node.suffixes[0]), work.node.runs[0]
    upper, width = cleared(work.node.suffixes[1]), work.at.width if work.classes else 3
    for run in work.node.runs[: work.at.runs * (work.classes > 0)]:
        heaviest = run if run.mass > heaviest.mass else heaviest
    first = 0
    for i in range(job.size):
        enter_row(work, job.first + i, i)
        is_low = work.tree.targets[job.first + i] <= work.lists.nodes[job.node].value
        is_first = work.node.entries[i].label == heaviest.label if work.classes else is_low
        add_entry(
            work.node.entries, work.node.masses, lower if is_first else upper, 2 * i, 0, not work.classes
        )
        first += is_first
    return gain_of(work, lower[:width], upper[:width]) if 0 < first < job.size else 0.0
