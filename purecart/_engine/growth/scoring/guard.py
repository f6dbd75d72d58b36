"""The guard on a column of many categories: the engine's side of `learn.parts.guard`."""

import numpy as np

from purecart._engine.growth.ordering.entries import residual_of
from purecart._engine.growth.ordering.sequences import note_constant
from purecart._engine.growth.parts import Case, part_for
from purecart._engine.growth.scoring.scans import SLACK
from purecart._engine.growth.workspace import SHARES, Job, Work
from purecart._engine.numba.compiler import inline
from purecart._engine.numba.views import own
from purecart._rules.conventions import beyond_chance
from purecart._rules.estimates import ABSOLUTE, SQUARED


@part_for(Case.GUARDED)
def weigh_signal(work: Work, job: Job) -> float:
    """Set `at.share` for the current column, and return a bound on what any of its cuts will count for.

    The rows' codes go to `cells`, and the codes that occur to `group_order`.
    """
    at, rows = work.at, own(work.tree.rows, job)
    codes, totals = work.table.codes[work.at.feature], work.groups.by_category
    missing_code = work.table.columns[at.feature].missing_code
    weights, targets = own(work.tree.weights, job), own(work.tree.targets, job)
    values, lowest, highest = 0, np.inf, -np.inf
    for i in range(job.size):
        work.scratch.cells[i] = work.groups.order[values] = code = codes[rows[i]]
        if code != missing_code:
            values += totals[code].mass == 0
            lowest, highest = min(lowest, targets[i]), targets[i]
        totals[code].mass += weights[i] * (work.recipe.factors[int(targets[i])] if work.classes else 1.0)
    has_missing, between, alone = totals[missing_code].mass > 0, 0.0, 0.0
    if lowest < highest and work.vectors.targets:
        between, alone = _ratio_of_vectors(work, job, values), 1.0
    elif lowest < highest:
        between, alone = _of_classes(work, job, values) if work.classes else _of_values(work, job, values)
    totals[missing_code].mass = totals[missing_code].excess = 0.0
    for code in work.groups.order[:values]:
        totals[code].mass = totals[code].excess = totals[code].rest = 0.0
    note_constant(work, job, at.feature, values + has_missing == 1)
    at.share = beyond_chance(between, alone, values)
    if has_missing or not at.share:
        return np.inf if has_missing else -np.inf
    # For a variance, no subset gains more than `between`.
    is_variance = (
        work.strategy.is_rated
        and work.recipe.loss == SQUARED
        and not (len(work.roots.x_log_x) or work.vectors.targets)
    )
    return float(at.share * between + SLACK * at.loss) if is_variance else np.inf


@part_for(Case.VECTORS)
def _ratio_of_vectors(work: Work, job: Job, values: int) -> float:
    """`between` over `alone`, where each is summed over the targets."""
    weights, between, alone = own(work.tree.weights, job), 0.0, 0.0
    for target in range(work.vectors.targets):
        for i in range(job.size):
            work.scratch.values[i] = work.vectors.amounts[i, target] / weights[i]
        for code in work.groups.order[:values]:
            work.groups.by_category[code].excess = 0.0
        share, found = work.vectors.by_target[SHARES, target], _of_residuals(work, job, values)
        between, alone = between + share * found[0], alone + share * found[1]
    return between / alone


@inline
def _of_values(work: Work, job: Job, values: int) -> tuple[float, float]:
    for i in range(job.size):
        residual = residual_of(work, work.tree.targets[job.first + i])
        work.scratch.values[i] = np.sign(residual) if work.recipe.loss == ABSOLUTE else residual
    return _of_residuals(work, job, values)


@inline
def _of_residuals(work: Work, job: Job, values: int) -> tuple[float, float]:
    totals, missing_code = work.groups.by_category, work.table.columns[work.at.feature].missing_code
    weights, residuals = own(work.tree.weights, job), work.scratch.values
    mass = amount = between = alone = 0.0
    for i in range(job.size):
        weight = weights[i] * (work.scratch.cells[i] != missing_code)
        mass, amount = mass + weight, amount + weight * residuals[i]
    mean = amount / mass
    for i in range(job.size):
        total = totals[work.scratch.cells[i]]
        residual = (residuals[i] - mean) * (work.scratch.cells[i] != missing_code)
        total.excess += weights[i] * residual
        alone += weights[i] * residual * residual * (weights[i] / total.mass)
    for code in work.groups.order[:values]:
        between += totals[code].excess * (totals[code].excess / totals[code].mass)
    return between, alone


@inline
def _of_classes(work: Work, job: Job, values: int) -> tuple[float, float]:
    """A class at a time. The largest one's excess is minus the sum of the others', which cancels nothing."""
    totals, missing_code = work.groups.by_category, work.table.columns[work.at.feature].missing_code
    runs = work.node.runs[: work.at.runs]
    rows, weights, masses = own(work.tree.rows, job), own(work.tree.weights, job), work.node.statistics[0]
    mass, largest = 0.0, 0
    for label, run in enumerate(runs):
        masses[label] = 0.0 if totals[missing_code].mass else run.mass
        for i in range(run.start, run.end if totals[missing_code].mass else 0):
            masses[label] += weights[i] * run.factor * (work.scratch.cells[i] != missing_code)
        mass, largest = mass + masses[label], label if masses[label] > masses[largest] else largest
    others = squares = between = alone = 0.0
    for label in range(len(runs)):
        share = masses[label] / mass * (label != largest)
        others, squares = others + share, squares + share * share
    for label, run in enumerate(runs):
        share, pull = masses[label] / mass, 0.0
        for i in range(run.start, run.end):
            total = totals[work.scratch.cells[i]]
            weight = weights[i] * run.factor * (work.scratch.cells[i] != missing_code)
            single = work.tree.squares[rows[i]] / weight if len(work.tree.copies) and weight else weight
            total.excess += weight * (label != largest)
            pull += weight * (single / total.mass)
        distance = others * others if label == largest else 1 - 2 * share + (1 - others) ** 2
        alone += pull * (distance + squares)
        for code in work.groups.order[: values * (label != largest)]:
            total = totals[code]
            excess, total.excess = total.excess - share * total.mass, 0.0
            total.rest += excess
            between += excess * (excess / total.mass)
    for code in work.groups.order[:values]:
        between += totals[code].rest * (totals[code].rest / totals[code].mass)
    return between, alone
