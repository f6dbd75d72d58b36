"""A tree as nested CASE expressions."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple, cast

from attrs import evolve

from purecart.data.schema import Value
from purecart.export.code.conditions import Conditions
from purecart.export.code.dialects import TERMS, grouped
from purecart.export.code.forks import Fork, forks, spine
from purecart.tree.nodes import Branch, Leaf, Node, preorder
from purecart.tree.questions import Partition
from purecart.tree.summaries import Summary, ValueSummary

Scores = Mapping[int, float]  # by class, without those that are 0

PER_CASE, PER_OPERAND = 5, 3  # the slots that each takes on SQLite's parser stack


class Expression(NamedTuple):
    text: str
    nesting: int = 0


def total(terms: Sequence[Expression], plus: str = "\n+ ") -> Expression:
    text, levels = grouped([term.text for term in terms], plus)
    return Expression(text, max(term.nesting for term in terms) + levels * PER_OPERAND)


def _constant(summary: Summary, value: float) -> Node:
    return Leaf(ValueSummary(summary.rows, summary.weight, value))


def value_of(leaf: Node) -> float:
    """The score in a leaf of one of the `components`."""
    return cast(ValueSummary, leaf.summary).predicted


def components(root: Node, scores: Callable[[Summary], Scores]) -> dict[int, Node]:
    """For each class, the tree whose leaves hold its score, with the arms that give one score merged.

    A subtree where a class never scores is one leaf, so together they are far smaller than classes × nodes.
    """
    zero = cache(lambda summary: _constant(summary, 0.0))
    leaves = cache(lambda summary: {key: _constant(summary, v) for key, v in scores(summary).items()})
    made: list[dict[int, Node]] = []
    for node in reversed(list(preorder(root))):
        if isinstance(node, Leaf):
            made.append(leaves(node.summary))
            continue
        parts = [(made.pop(), child.summary) for child in node.children]
        keys = {key for part, _ in parts for key in part}
        made.append({key: _merged(node, [part.get(key) or zero(own) for part, own in parts]) for key in keys})
    return made[0]


def _merged(branch: Branch, children: list[Node]) -> Node:
    question = branch.question
    if len(children) == 2 and Branch in map(type, children):  # there are no two leaves to compare
        return Branch(branch.summary, question, children, branch.surrogates)
    kinds = [value_of(child) if isinstance(child, Leaf) else (side,) for side, child in enumerate(children)]
    distinct = dict(zip(kinds, children, strict=True))
    if len(distinct) == 1:
        return _constant(branch.summary, value_of(children[0]))
    if len(distinct) == len(children) or not isinstance(question, Partition) or question.missing is None:
        return Branch(branch.summary, question, children, branch.surrogates)
    sides = {kind: side for side, kind in enumerate(distinct)}
    groups: list[list[Value]] = [[] for _ in sides]
    for kind, group in zip(kinds, question.groups, strict=True):
        groups[sides[kind]] += group
    missing, unseen = sides[kinds[question.missing]], sides[kinds[question.unseen]]
    return Branch(
        branch.summary, evolve(question, groups=groups, missing=missing, unseen=unseen), distinct.values()
    )


def case(root: Node, sql: Conditions, leaf: Callable[[Fork], str], indent: str = "  ") -> Expression:
    """A tree whose leaves say `leaf(fork)`. It recurses only as deep as the text nests."""

    def write(top: Fork, margin: str) -> Expression:
        stages, end = spine(top)
        # The spine is wrapped from its leaf outwards, in lists so that a long one takes linear time.
        before: list[str] = []
        after, nesting, inner = [leaf(end)], 0, margin + indent
        for is_shared, run in groupby(reversed(stages), lambda stage: bool(stage.shared)):
            if is_shared:
                for stage in run:
                    terms = _shared_terms(stage, [write(child, inner) for child in stage.arms], sql, inner)
                    before.append("(")
                    after.append(terms.text)
                    nesting = 1 + max(nesting, terms.nesting)
                continue
            children = [child for stage in reversed([*run]) for child in stage.arms]
            arms = [write(child, inner) if child.onward else Expression(leaf(child)) for child in children]
            nesting = max(nesting, *(arm.nesting for arm in arms)) + PER_CASE
            whens = [(child.condition, arm.text) for child, arm in zip(children, arms, strict=True)]
            while len(after) == 1 and len(whens) > 1 and whens[-1][1] == after[0]:  # ELSE says the same.
                whens.pop()
            before.append(f"CASE{_whens(whens, inner, indent)}\n{inner}ELSE ")
            after.append(f"\n{margin}END")
        return Expression("".join([*reversed(before), *after]), nesting)

    return write(forks(root, sql), "")


def _whens(arms: Sequence[tuple[str, str]], margin: str, indent: str) -> str:
    """Conditions and their results, with those in a row that give one result joined by OR."""
    lines = []
    for result, run in groupby(arms, lambda arm: arm[1]):
        conditions = [condition for condition, _ in run]
        for start in range(0, len(conditions), TERMS):
            either = f"\n{margin}{indent}OR ".join(conditions[start : start + TERMS])
            lines.append(f"\n{margin}WHEN {either} THEN {result}")
    return "".join(lines)


def _shared_terms(stage: Fork, arms: Sequence[Expression], sql: Conditions, margin: str) -> Expression:
    """What follows the last child in Σ child · its share of the row, for a branch with fractional rows."""

    def factor(share: float, conditions: Sequence[str], taken: int) -> str:
        cases = "".join(f" WHEN {condition} THEN {taken}" for condition in conditions)
        return f" * CASE WHEN {stage.shared} THEN {sql.double(share)}{cases} ELSE {1 - taken} END"

    assert stage.onward
    own = factor(stage.onward.share, [child.condition for child in stage.arms], 0)
    terms = [
        Expression(arm.text + factor(child.share, [child.condition], 1), arm.nesting)
        for child, arm in zip(stage.arms, arms, strict=True)
        if arm.text != sql.double(0.0)
    ]
    if not terms:
        return Expression(f"{own})", PER_OPERAND)
    others = total(terms, f"\n{margin}+ ")
    return Expression(f"{own}\n{margin}+ {others.text})", others.nesting)
