"""Finishing a question, and asking it of rows."""

from typing import Any

import numpy as np

from purecart._engine.growth.ordering.derived import add_terms
from purecart._engine.growth.parts import Case, part_for
from purecart._engine.growth.setup.columns import ORDERED
from purecart._engine.growth.workspace import MISSING, Job, Work
from purecart._engine.numba.compiler import inline, wide
from purecart._engine.numba.views import onward, stretch
from purecart._rules.conventions import midpoint
from purecart._support.arrays import Codes
from purecart.tree.packed import OBLIQUE


@inline
def open_question(work: Work, job: Job, role: int) -> None:
    """Start the next question in the list. It stays there only if it is kept."""
    question = work.lists.questions[work.at.questions]
    question.node, question.role, question.terms, question.first_term = job.node, role, 0, work.at.terms


@inline
def add_side(work: Work, question: Any, code: int, side: int) -> None:
    term = work.lists.terms[question.first_term + question.terms]
    term.key, term.value = code, side
    question.terms += 1


@inline
def keep_question(work: Work) -> int:
    """Return its place. A cut along an ordered category becomes a side for each value."""
    at, question = work.at, work.lists.questions[work.at.questions]
    if question.feature != OBLIQUE and work.table.columns[question.feature].kind == ORDERED:
        place_threshold(work, question)
        for code in range(wide(work.table.columns[question.feature].missing_code)):
            add_side(work, question, code, code > question.threshold)
        question.threshold = 0.0
    at.terms, at.questions = at.terms + question.terms, at.questions + 1
    return wide(at.questions - 1)


@inline
def place_threshold(work: Work, question: Any) -> None:
    """This waits until a question is sure to be asked, because a column's values are seldom in the cache."""
    if np.isnan(question.threshold):
        column, start = work.table.columns[question.feature], work.table.starts[question.feature]
        low, high = work.table.levels[start + question.code], work.table.levels[start + question.next_code]
        question.threshold = midpoint(low, high, column.grain)


@inline
def answer(work: Work, place: int, rows: Codes, if_missing: int, out: Codes) -> int:
    """Write each row's answer to a question: 0, 1 or `if_missing`. Return their sum."""
    question, total = work.lists.questions[place], 0
    if question.terms:
        return _answer_by_terms(work, place, rows, if_missing, out)
    if work.recipe.is_random:
        return _answer_by_value(work, place, rows, if_missing, out)
    codes = work.table.codes[question.feature]
    missing_code = work.table.columns[question.feature].missing_code
    highest = wide(question.code)
    for i in range(len(rows)):
        out[i] = side = (codes[rows[i]] > highest) + (codes[rows[i]] == missing_code) * (if_missing - 1)
        total += side
    return total


@part_for(Case.RANDOM)
def _answer_by_value(work: Work, place: int, rows: Codes, if_missing: int, out: Codes) -> int:
    """A random threshold has no code, and to search for one would take longer."""
    question, width, total = work.lists.questions[place], work.table.numbers.shape[1], 0
    numbers, threshold = onward(work.table.numbers, question.feature), question.threshold
    for i in range(len(rows)):
        number = numbers[rows[i] * width]
        out[i] = side = (number > threshold) + np.isnan(number) * if_missing
        total += side
    return total


@part_for(Case.TERMS)
def _answer_by_terms(work: Work, place: int, rows: Codes, if_missing: int, out: Codes) -> int:
    question, total = work.lists.questions[place], 0
    terms = stretch(work.lists.terms, question.first_term, question.terms)
    if question.feature == OBLIQUE:
        values = work.scratch.values
        for i in range(len(terms)):
            work.scratch.candidates[i], work.scratch.coefficients[i] = terms[i].key, terms[i].value
        add_terms(work, rows, len(terms))
        for i in range(len(rows)):
            out[i] = (values[i] > question.threshold) + MISSING * np.isnan(values[i])
    else:
        codes, sides = work.table.codes[question.feature], work.scratch.sides
        for i in range(len(terms)):
            sides[terms[i].key] = terms[i].value
        for i in range(len(rows)):
            out[i] = sides[codes[rows[i]]]
        for i in range(len(terms)):
            sides[terms[i].key] = MISSING
    for i in range(len(rows)):
        out[i] = side = out[i] + (out[i] == MISSING) * (if_missing - MISSING)
        total += side
    return total
