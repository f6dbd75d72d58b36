"""Split: send each row to the child that its answer names."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, assert_never

import numpy as np
from attrs import evolve

from purecart._rules.estimates import total_of
from purecart._support.arrays import Array, Floats, Ints
from purecart.data.read.tables import check_present
from purecart.data.schema import Schema, to_number
from purecart.errors import ModelError
from purecart.learn.sample import Sample
from purecart.tree.questions import Oblique, Partition, Question, Surrogate, Threshold, arity, features_of

Lookup: TypeAlias = Callable[[str], Floats]  # from a feature's name to the rows' values, as numbers

MISSING, UNSEEN = -1, -2  # answers that name no child: no value, or a category that the question lacks


def split(sample: Sample, question: Question, surrogates: Sequence[Surrogate] = ()) -> tuple[Sample, ...]:
    """The sample of each child.

    >>> import purecart as pc
    >>> from purecart.learn import start
    >>> [child.summary.counts for child in split(start(pc.iris()), pc.Threshold("petal_width", 0.8))]
    [(50.0, 0.0, 0.0), (0.0, 50.0, 50.0)]
    """
    children = route(question, surrogates, sample.numbers, sample.training.schema)
    weights = np.bincount(children + 1, sample.weights, arity(question) + 1)[1:]  # without the MISSING
    parent = evolve(sample, used=sample.used.union(features_of(question)))
    parts = deal(children, sample.weights, shares_of(weights))
    return tuple(parent.child(position, *part) for position, part in enumerate(parts))


def route(
    question: Question, surrogates: Sequence[Surrogate], lookup: Lookup, schema: Schema[object]
) -> Ints:
    """The child that each row takes. MISSING remains only for rows that take every child.

    A row with no value asks the surrogates, which are other questions that mimic this one, and failing those
    goes where the question says.
    """
    children = answer(question, lookup, schema)
    for surrogate in surrogates:
        if not (children == MISSING).any():
            break
        second = answer(surrogate.question, lookup, schema)
        children = np.where((children == MISSING) & (second >= 0), second ^ surrogate.flipped, children)
    if isinstance(question, Partition):
        children[children == UNSEEN] = question.unseen
    if question.missing is not None:
        children[children == MISSING] = question.missing
    return children


def answer(question: Question, lookup: Lookup, schema: Schema[object]) -> Ints:
    """Each row's answer: a child's position, MISSING or UNSEEN."""
    if not schema.positions.keys() >= set(features_of(question)):
        check_present(features_of(question), schema.positions, "a question asks about it")
    match question:
        case Threshold(feature, value):
            numbers = lookup(feature)
            answers = numbers > float(to_number(value))
        case Oblique(features, coefficients, value):
            numbers = weighted_sum(features, coefficients, lookup)
            answers = numbers > value
        case Partition(feature, groups):
            numbers, codes = lookup(feature), schema.column(feature).codes
            if strangers := [value for group in groups for value in group if value not in codes]:
                raise ModelError(f"{strangers[0]!r} is not a category of column {feature!r}")
            pairs = sorted((codes[value], child) for child, group in enumerate(groups) for value in group)
            known, children = np.array(pairs).T
            places = known.searchsorted(numbers).clip(max=len(known) - 1)
            answers = np.where(known[places] == numbers, children[places], UNSEEN)
        case _:
            assert_never(question)
    return np.where(np.isnan(numbers), MISSING, answers)


def weighted_sum(features: Sequence[str], coefficients: Sequence[float], lookup: Lookup) -> Floats:
    """Σ coefficient · feature, from left to right."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(sum(c * lookup(name) for name, c in zip(features, coefficients, strict=True)))


def shares_of(weights: Array[Any]) -> Floats:
    """Each child's share of a MISSING row, given the weight of its other rows."""
    return np.asarray(weights / total_of(weights))


def deal(children: Ints, weights: Floats, shares: Sequence[float] | Floats) -> list[tuple[Ints, Floats]]:
    """For each child, the positions and weights of its rows. Each takes its share of a MISSING row."""
    order = np.argsort(children, kind="stable")
    undecided, *decided = np.split(order, children[order].searchsorted(np.arange(len(shares))))
    if not len(undecided):
        return [(own, weights[own]) for own in decided]
    taken = [np.sort(np.concatenate([own, undecided])) for own in decided]
    dealt = [
        weights[at] * np.where(children[at] < 0, share, 1) for at, share in zip(taken, shares, strict=True)
    ]
    return [(at[weight > 0], weight[weight > 0]) for at, weight in zip(taken, dealt, strict=True)]
