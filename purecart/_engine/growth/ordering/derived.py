"""Axes that are not a column's codes: sums of features, and random thresholds. They read the values."""

import numpy as np

from purecart._engine.growth.ordering.entries import enter_rows, position
from purecart._engine.growth.ordering.sorting import sort_by_value
from purecart._engine.growth.parts import Case, part_for
from purecart._engine.growth.workspace import BATCH, Job, Work
from purecart._engine.numba.compiler import inline
from purecart._engine.numba.views import own, stretch
from purecart._rules import keys
from purecart._rules.conventions import midpoint, random_threshold
from purecart._support.arrays import Codes
from purecart.tree.packed import OBLIQUE


@part_for(Case.DERIVED)
def add_terms(work: Work, rows: Codes, terms: int) -> None:
    """Write to `values` each row's sum of the first features in `candidates`, times their `coefficients`."""
    for i in range(len(rows)):
        numbers, total = work.table.numbers[rows[i]], 0.0
        for term in range(terms):
            total += work.scratch.coefficients[term] * numbers[work.scratch.candidates[term]]
        work.scratch.values[i] = total


@part_for(Case.DERIVED)
def sequence_of_values(work: Work, job: Job, turn: int) -> int:
    """Write the current axis's sequence. Return how many steps have values: none, if it is constant."""
    at, rows, values, sequence = work.at, own(work.tree.rows, job), work.scratch.values, work.scratch.sequence
    enter_rows(work, job)
    if at.size > 1:
        add_terms(work, rows, at.size)
    else:
        for i in range(job.size):
            values[i] = work.table.numbers[rows[i], at.feature]
    low, high, present, missing = np.inf, -np.inf, 0, 0
    for i in range(job.size):
        low, high = values[i] if values[i] < low else low, values[i] if values[i] > high else high
        sequence[present] = work.scratch.moves[missing] = i
        present, missing = present + (not np.isnan(values[i])), missing + np.isnan(values[i])
    if work.recipe.is_random:
        work.batch.thresholds[BATCH] = threshold = draw_threshold(work, job, at.feature, turn, low, high)
        for i in range(job.size):
            values[i] = values[i] > threshold
    sort_by_value(work, values, stretch(sequence, 0, present))
    previous = np.nan
    for i in range(present):
        sequence[i], previous = 2 * sequence[i] + (values[sequence[i]] != previous), values[sequence[i]]
    for i in range(missing):
        sequence[present + i] = 2 * work.scratch.moves[i] + (i == 0)
    return present if missing or low < high else 0


@inline
def draw_threshold(work: Work, job: Job, feature: int, turn: int, low: float, high: float) -> float:
    return random_threshold(
        low, high, work.table.columns[feature].grain, keys.uniform(job.key, keys.THRESHOLD, turn)
    )


@part_for(Case.DERIVED)
def settle_derived(work: Work, sequence: Codes, cut: int, lane: int, asks_missing: bool) -> None:
    """Finish the open question, which is a cut along a derived sequence."""
    at, question, values = work.at, work.lists.questions[work.at.questions], work.scratch.values
    if asks_missing:
        question.threshold = np.inf
    elif work.recipe.is_random:
        question.threshold = work.batch.thresholds[lane]
    else:
        question.threshold = midpoint(
            values[position(sequence[cut])], values[position(sequence[cut + 1])], 0.0
        )
    if at.size > 1:
        question.feature, question.terms = OBLIQUE, at.size
        for i in range(at.size):
            term = work.lists.terms[question.first_term + i]
            term.key, term.value = work.scratch.candidates[i], work.scratch.coefficients[i]
