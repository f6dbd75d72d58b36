"""From nested nodes to the packed form, and back."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, repeat
from numbers import Real
from typing import NamedTuple, assert_never

import numpy as np
from toolz import groupby

from purecart._support.garbage import uncollected
from purecart._support.limits import MAX_NODES
from purecart.data.schema import Column, Schema, Value, kind_of, to_number
from purecart.errors import ModelError
from purecart.tree.counts import SparseMatrix
from purecart.tree.nodes import Branch, Leaf, Node, check_answers, preorder
from purecart.tree.packed import EVERY_CHILD, OBLIQUE, Packed, check, weight_fields
from purecart.tree.questions import Oblique, Partition, Question, Surrogate, Threshold
from purecart.tree.summaries import (
    ClassSummary,
    Summary,
    ValueSummary,
    VectorSummary,
    stack_estimates,
    stack_weights,
)


class _Row(NamedTuple):
    """One question of the packed form."""

    feature: int
    threshold: float
    missing: int
    unseen: int
    terms: Sequence[tuple[int, float]]


def pack(root: Node, schema: Schema[object]) -> Packed:
    """Check nodes against a schema, and pack them."""
    nodes = list(islice(preorder(root), MAX_NODES + 1))
    if len(nodes) > MAX_NODES:
        raise ModelError(f"a tree may have at most {MAX_NODES:,} nodes")
    expected = ClassSummary if schema.classes else VectorSummary if schema.targets else ValueSummary
    for position, node in enumerate(nodes):
        if not isinstance(node, Leaf | Branch) or not isinstance(node.summary, expected):
            raise ModelError(f"node {position} must be a Leaf or a Branch with a {expected.__name__}")
        if isinstance(node, Branch):
            check_answers(position, node.question, len(node.children))
    try:
        return check(_pack(nodes, schema), schema)
    except ModelError:
        raise
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise ModelError(f"a node has a field of the wrong type or length: {error}") from None


def _pack(nodes: Sequence[Node], schema: Schema[object]) -> Packed:
    summaries = [node.summary for node in nodes]
    values = [summary for summary in summaries if not isinstance(summary, ClassSummary)]
    branches = [node for node in nodes if isinstance(node, Branch)]
    surrogates = [surrogate for branch in branches for surrogate in branch.surrogates]
    asked = [branch.question for branch in branches] + [surrogate.question for surrogate in surrogates]
    questions = [_row(question, schema) for question in asked]
    weights = stack_weights(summaries)
    if isinstance(weights, SparseMatrix) and weights.classes != len(schema.classes):
        raise ValueError(f"{weights.classes:,} counts for {len(schema.classes):,} classes")
    return Packed(
        arity=[len(node.children) if isinstance(node, Branch) else 0 for node in nodes],
        rows=[summary.rows for summary in summaries],
        **weight_fields(weights),
        value=[summary.value for summary in values],
        spread=[summary.spread for summary in values],
        feature=[row.feature for row in questions],
        threshold=[row.threshold for row in questions],
        missing=[row.missing for row in questions],
        unseen=[row.unseen for row in questions],
        terms=[len(row.terms) for row in questions],
        term_key=[key for row in questions for key, _ in row.terms],
        term_value=[value for row in questions for _, value in row.terms],
        owner=[i for i, branch in enumerate(branches) for _ in branch.surrogates],
        flipped=[int(surrogate.flipped) for surrogate in surrogates],
        agreement=[surrogate.agreement for surrogate in surrogates],
        adjusted=[surrogate.adjusted for surrogate in surrogates],
        estimate=stack_estimates(summaries),
        learned=[1 if question.learned else 0 for question in asked],
    )


def _position(name: str, schema: Schema[object], categorical: bool) -> int:
    if name not in schema.positions:
        raise ModelError(f"a question asks about {name!r}, which is not among the tree's features")
    if schema.column(name).is_categorical != categorical:
        asks = "Threshold" if categorical else "Partition"
        raise ModelError(f"column {name!r} is of kind {schema.column(name).kind!r}, so it takes a {asks}")
    return schema.positions[name]


def _row(question: Question, schema: Schema[object]) -> _Row:
    if question.missing is not None and question.missing < 0:
        raise ModelError(f"missing must be a child's position or None in {question}")
    missing = EVERY_CHILD if question.missing is None else question.missing
    match question:
        case Threshold(name, value):
            position = _position(name, schema, categorical=False)
            kind = "number" if isinstance(value, Real) else kind_of(value)
            if kind != schema.columns[position].kind and value != math.inf:
                raise ModelError(
                    f"column {name!r} is of kind {schema.columns[position].kind!r}, unlike {value!r}"
                )
            return _Row(position, float(to_number(value)), missing, 0, ())
        case Partition(name, groups):
            position = _position(name, schema, categorical=True)
            codes = schema.columns[position].codes
            if unknown := [value for group in groups for value in group if value not in codes]:
                raise ModelError(f"{unknown[0]!r} is not a category of column {name!r}")
            terms = sorted((codes[value], child) for child, group in enumerate(groups) for value in group)
            return _Row(position, 0.0, missing, question.unseen, terms)
        case Oblique(names, coefficients, value):
            positions = [_position(name, schema, categorical=False) for name in names]
            return _Row(OBLIQUE, float(value), missing, 0, list(zip(positions, coefficients, strict=True)))
        case _:
            assert_never(question)


@uncollected()
def unpack(tree: Packed, schema: Schema[object]) -> Node:
    """Build the nested nodes of a valid packed tree."""
    arities = tree.arity.tolist()
    answers = [count for count in arities if count]
    questions = list(_questions(tree, schema, answers + [2] * len(tree.owner)))
    fields = (tree.flipped.astype(bool), tree.agreement.astype(float), tree.adjusted.astype(float))
    stand_ins = map(Surrogate, questions[len(answers) :], *(array.tolist() for array in fields))
    surrogates = groupby(0, zip(tree.owner.tolist(), stand_ins, strict=True))
    built: list[Node] = []
    branch = len(answers)
    for count, summary in zip(reversed(arities), reversed(_summaries(tree, schema)), strict=True):
        if count:
            branch -= 1
            own = [surrogate for _, surrogate in surrogates[branch]] if branch in surrogates else ()
            children = (built.pop(), built.pop()) if count == 2 else [built.pop() for _ in range(count)]
            built.append(Branch(summary, questions[branch], children, own))
        else:
            built.append(Leaf(summary))
    return built[0]


def _summaries(tree: Packed, schema: Schema[object]) -> Sequence[Summary]:
    rows, weights = tree.rows.tolist(), tree.weights.astype(float)
    given = tree.estimate.astype(float)
    are_blank = np.isnan(given if given.ndim == 1 else given[:, 0]).tolist()
    estimates = [None if blank else x for blank, x in zip(are_blank, given.tolist(), strict=True)] or repeat(
        None
    )
    if sparse := tree.sparse(schema):
        return list(map(cache(ClassSummary), rows, sparse.rows(), estimates))
    if schema.classes:  # most of a large tree's nodes are small, and many of those are alike
        return list(map(cache(ClassSummary), rows, zip(*weights.T.tolist(), strict=True), estimates))
    columns = (weights[:, 0], tree.value.astype(float), tree.spread.astype(float))
    kind = VectorSummary if schema.targets else ValueSummary
    return list(map(kind, rows, *(column.tolist() for column in columns), estimates))


def _questions(tree: Packed, schema: Schema[object], answers: Sequence[int]) -> Iterator[Question]:
    @cache
    def threshold(feature: int, value: float, missing: int | None, learned: bool) -> Threshold:
        column = schema.columns[feature]
        return Threshold(column.name, column.point(value), missing, learned=learned)

    all_terms = zip(tree.term_key.tolist(), tree.term_value.astype(float).tolist(), strict=True)
    arrays = (tree.feature, tree.threshold.astype(float), tree.missing, tree.unseen, tree.terms)
    are_learned = tree.learned.astype(bool).tolist() or [False] * len(answers)
    for count, learned, feature, value, side, unseen, terms in zip(
        answers, are_learned, *(a.tolist() for a in arrays), strict=True
    ):
        missing = None if side == EVERY_CHILD else side
        if feature == OBLIQUE:
            positions, coefficients = zip(*islice(all_terms, terms), strict=True)
            names = [schema.features[position] for position in positions]
            yield Oblique(names, coefficients, value, missing, learned=learned)
        elif terms:
            column = schema.columns[feature]
            groups = _groups(column, islice(all_terms, terms), count)
            yield Partition(column.name, groups, missing, unseen, learned=learned)
        else:
            yield threshold(feature, value, missing, learned)


def _groups(column: Column, terms: Iterator[tuple[int, float]], count: int) -> list[list[Value]]:
    groups: list[list[Value]] = [[] for _ in range(count)]
    for code, child in terms:
        groups[int(child)].append(column.categories[code])
    return groups
