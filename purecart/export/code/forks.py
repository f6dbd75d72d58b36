"""A tree as first-match conditions, nested as little as they can be, in any language.

At each branch one child is what remains when the others' conditions fail, and it needs no nesting. Choosing
the bushiest child for that keeps the nesting below log2(leaves) at any depth.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Protocol

from attrs import define

from purecart.export.wording import child_shares
from purecart.tree.nodes import Leaf, Node, preorder
from purecart.tree.questions import Partition, Question, Surrogate

SHARED = -1  # the side of a row that takes every child


class Syntax(Protocol):
    """A language's conditions on a row. Each is "" if it never holds, and binds at least as tightly as OR."""

    def gives(self, question: Question, answer: int) -> str:
        """The value is present and known to the question, and gives this answer."""

    def is_missing(self, question: Question) -> str: ...

    def is_unseen(self, question: Partition) -> str:
        """The value is present, but in no group."""

    def either(self, conditions: Sequence[str]) -> str: ...

    def first(self, cases: Sequence[tuple[str, int]], otherwise: int, wanted: int) -> str:
        """The first case that holds, or else `otherwise`, has the number `wanted`."""


def condition(syntax: Syntax, question: Question, surrogates: Sequence[Surrogate], side: int) -> str:
    """What holds of just those rows that take one child, or (for SHARED) every child."""
    missing = SHARED if question.missing is None else question.missing
    if not surrogates:
        ways = [
            "" if side == SHARED else syntax.gives(question, side),
            syntax.is_unseen(question) if isinstance(question, Partition) and side == question.unseen else "",
            syntax.is_missing(question) if side == missing else "",
        ]
        return syntax.either([way for way in ways if way])
    cases = [(syntax.gives(question, answer), answer) for answer in (0, 1)]
    if isinstance(question, Partition):
        cases.append((syntax.is_unseen(question), question.unseen))
    cases += [(syntax.gives(s.question, a), a ^ s.flipped) for s in surrogates for a in (0, 1)]
    return syntax.first([case for case in cases if case[0]], missing, side)


@define(eq=False)
class Fork:
    """A node, with what it takes to lay it out.

    Attributes:
        number: Its position in `flatten(root)`.
        nesting: The levels of nesting that its subtree needs.
        arms: Each child but one.
        onward: The child that takes the remaining rows. A leaf has none.
        shared: The condition under which a row takes every child, or "" if none does.
        condition: For an arm, what holds of the rows that take it.
        share: Its part of a row that takes every child of its parent.
    """

    node: Node
    number: int
    nesting: int = 0
    arms: "Sequence[Fork]" = ()
    onward: "Fork | None" = None
    shared: str = ""
    condition: str = ""
    share: float = 1.0


def forks(root: Node, syntax: Syntax) -> Fork:
    """The fork of a tree's root, made from the leaves up."""
    nodes, made = list(preorder(root)), list[Fork]()
    condition_for = cache(partial(condition, syntax))  # questions repeat
    for number, node in zip(reversed(range(len(nodes))), reversed(nodes), strict=True):
        if isinstance(node, Leaf):
            made.append(Fork(node, number))
            continue
        question, children = node.question, [made.pop() for _ in node.children]
        last, nesting = _bushiest(question, [child.nesting for child in children])
        for side, child in enumerate(children):
            if side != last:
                child.condition = condition_for(question, node.surrogates, side)
        shared = ""
        if question.missing is None:
            shared = condition_for(question, node.surrogates, SHARED)
            for child, share in zip(children, child_shares(node), strict=True):
                child.share = share
        onward = children.pop(last)
        made.append(Fork(node, number, nesting, children, onward, shared))
    return made[0]


def _bushiest(question: Question, nestings: list[int]) -> tuple[int, int]:
    """The child that needs the most nesting, and the nesting of its parent."""
    most = max(nestings)
    if nestings.count(most) == 1:
        return nestings.index(most), most
    # Of equals, the child that takes the odd values has the longest condition, so it is spared one.
    for odd in (question.unseen if isinstance(question, Partition) else None, question.missing):
        if odd is not None and nestings[odd] == most:
            return odd, most + 1
    return len(nestings) - 1 - nestings[::-1].index(most), most + 1


def spine(fork: Fork) -> tuple[list[Fork], Fork]:
    """The branches from a node down its onward children, and the leaf where they end."""
    stages = []
    while fork.onward:
        stages.append(fork)
        fork = fork.onward
    return stages, fork
