"""What a picture can say of a node, in few digits."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from purecart._rules.conventions import TIE
from purecart._support import options
from purecart.errors import OptionError
from purecart.export import wording
from purecart.export.colours import Shading
from purecart.learn.risks import growth_criterion, in_target_units, measure, risk_unit
from purecart.plot.lettering import brief
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Node, preorder
from purecart.tree.outline import parents_of, summaries_of
from purecart.tree.questions import Oblique, Question, Threshold
from purecart.tree.summaries import ClassSummary, Summary, ValueSummary, VectorSummary, output

Detail: TypeAlias = Literal["number", "rate", "counts", "rows", "share", "impurity", "gain"]

DIGITS = 3
COUNTED = 4  # with more classes than this, a node gives only the largest
NAME = 16  # letters of a class's label
DECIMAL = re.compile(r"(-?[0.]*)([\d.]+)(e.*)?")


def chosen(show: Iterable[Detail] | None, shading: Shading) -> frozenset[str]:
    """The details that were asked for, or the default ones."""
    if show is None:
        is_rated = shading.has_levels or len(shading.schema.classes) > COUNTED
        return frozenset({"number", "rate" if is_rated else "counts", "rows", "share"})
    if isinstance(show, str) or not isinstance(show, Iterable):
        raise OptionError(f"show must be a list of details, such as ['rate', 'share'], not {show!r}")
    listed = list(show)
    for detail in listed:
        options.one_of("each of show", detail, get_args(Detail))
    return frozenset(listed)


def percent(share: float) -> str:
    """Two digits, or as many as tell a share from all.

    >>> [percent(share) for share in (1 / 3, 0.0523, 0.000314, 0.9981, 1)]
    ['33%', '5.2%', '0.031%', '99.8%', '100%']
    """
    return f"{wording.figure(100 * share, 2)}%" if 1e-6 <= share < 0.99 else wording.percent(share)


def digits_of(tree: Tree[object]) -> int:
    """The digits of a tree's values. A rate's spread is in other units, and calls for no more."""
    return DIGITS if tree.schema.loss == "poisson" else wording.digits_for(tree.root.summary, DIGITS)


def level(value: float, shading: Shading, digits: int) -> str:
    return percent(value) if shading.schema.classes else wording.figure(value, digits)


def notes_of(tree: Tree[object], shading: Shading, show: Collection[str]) -> Iterator[list[str]]:
    """For each node in preorder, the lines under its heading."""
    nodes = list(preorder(tree.root))
    digits, whole = digits_of(tree), tree.root.summary.weight
    is_plain = all(node.summary.weight == node.summary.rows for node in nodes if node.summary.rows)
    unit = (
        ""
        if is_plain
        else f" of {wording.exposure_name(tree.schema)}"
        if tree.schema.loss == "poisson"
        else " of weight"
    )
    for node, lesson in zip(nodes, _lessons(tree, nodes, show), strict=True):
        if not (summary := node.summary).rows:
            yield [wording.size(summary)]
            continue
        rows = [wording.size(summary)] * ("rows" in show)
        share = percent(summary.weight / whole)
        if "share" in show:
            rows = [f"{rows[0]} ({share})"] if rows and is_plain else [*rows, share + (unit or " of rows")]
        yield [
            *(_rate(node, shading, digits) if "rate" in show else ()),
            *(_counts(summary, shading, digits) if "counts" in show else ()),
            *rows,
            *lesson,
        ]


def _rate(node: Node, shading: Shading, digits: int) -> list[str]:
    """What the rows did, and what the node predicts if priors or a constraint make that differ."""
    summary, schema = node.summary, shading.schema
    if isinstance(summary, VectorSummary):
        return wording.values_of(summary, schema, digits)[:COUNTED]
    if isinstance(summary, ValueSummary):
        name = wording.CENTRES.get(schema.loss, "risk" if schema.task == "survival" else "rate")
        own = wording.figure(summary.value, digits)
        if isinstance(node, Branch):
            return [f"{name} {own}"]
        is_near = math.isclose(summary.value, summary.predicted, rel_tol=10.0 ** (1 - digits))
        return [] if is_near else [f"observed {own}"]  # a leaf's heading is its prediction
    position = int(np.argmax(summary.counts)) if shading.event is None else shading.event
    name, own = brief(schema.classes[position], NAME), percent(summary.counts[position] / summary.weight)
    predicted = percent(output(summary, schema)[position])
    is_moved = bool(schema.prior_weights) or summary.estimate is not None
    noun = name if isinstance(schema.classes[position], str | bool) else f"class {name}"  # not "50% 1"
    return [f"{own} {noun}", *[f"P({name}) = {predicted}"] * (is_moved and own != predicted)]


def _counts(summary: Summary, shading: Shading, digits: int) -> list[str]:
    schema = shading.schema
    if not isinstance(summary, ClassSummary):
        parts = wording.mix(summary, schema, digits)
        return parts[:2] if schema.loss == "poisson" else parts[-1:]
    if len(counts := summary.counts) <= COUNTED:
        return [" / ".join(wording.figure(count, digits) for count in counts)]
    largest = int(np.argmax(counts))
    return [f"{brief(schema.classes[largest], NAME)}: {wording.figure(counts[largest], digits)}"]


def _lessons(tree: Tree[object], nodes: Sequence[Node], show: Collection[str]) -> Iterator[list[str]]:
    """Each node's impurity, and by how much that exceeds the weighted mean of its children's."""
    criterion, unit = growth_criterion(tree.schema, None), risk_unit(tree)
    weights, impurities = measure(summaries_of(tree), tree.schema, criterion, unit)
    parents = parents_of(tree)[1:]
    gains = impurities - np.bincount(parents, weights[1:] / weights[parents] * impurities[1:], len(nodes))
    gains[abs(gains) <= TIE * impurities] = 0
    name = getattr(criterion, "__name__", "impurity").replace("_", " ").replace("poisson", "deviance")
    for node, impurity, gain in zip(
        nodes, *in_target_units(np.array([impurities, gains]), unit), strict=True
    ):
        yield [
            *[f"{name} {wording.figure(impurity + 0.0, DIGITS)}"] * ("impurity" in show),
            *[f"gain {wording.figure(gain, DIGITS)}"] * ("gain" in show and isinstance(node, Branch)),
        ]


def numbers_in(question: Question) -> list[str]:
    """A question's floats as they are written: its threshold, and then any coefficients."""
    if not isinstance(question, Threshold | Oblique) or not isinstance(question.value, float):
        return []
    factors = question.coefficients if isinstance(question, Oblique) else ()
    return [wording.bound(question.value).text, *(wording.show(abs(factor)) for factor in factors)]


def abridged(numbers: Collection[str], digits: int) -> dict[str, str]:
    """Long numbers with their last decimals cut off. They keep so many digits, or as many as keep them apart.

    >>> abridged(["0.30952380952380953", "2.45", "123456.7890123"], 4)
    {'0.30952380952380953': '0.3095…', '2.45': '2.45', '123456.7890123': '123456.7…'}
    """
    cuts = ({number: _cut(number, kept) for number in numbers} for kept in range(digits, max(digits, 17) + 1))
    return next(cut for cut in cuts if len(set(cut.values())) == len(cut))


def _cut(number: str, digits: int) -> str:
    if "." not in number or not (parts := DECIMAL.fullmatch(number)):
        return number
    start, body, exponent = parts.groups("")
    length = max(digits + 1, body.index(".") + 2) if "." in body else digits
    return f"{start}{body[:length]}…{exponent}" if len(body) > length + 2 else number
