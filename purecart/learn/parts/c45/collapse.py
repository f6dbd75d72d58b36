"""Collapse: undo the subtrees that make as many training errors as a leaf would."""

from functools import cache, partial

from purecart._rules.estimates import total_of
from purecart._rules.quinlan import errors_of, saves_errors
from purecart.learn.method import Grower
from purecart.tree.counts import weights_in
from purecart.tree.nodes import Branch, Node, with_children
from purecart.tree.recursion import Step, descend, unfold
from purecart.tree.summaries import ClassSummary, counts_of


def collapsing(grow: Grower) -> Grower:
    return lambda sample, choose: collapsed(grow(sample, choose))


def collapsed(root: Node) -> Node:
    """A classification tree without the subtrees that do not lower its training error."""

    errors = cache(lambda counts: errors_of(weights_in(counts)))  # most leaves are small, and much alike

    def as_leaf(node: Node) -> float:
        assert isinstance(node.summary, ClassSummary)
        return errors(counts_of(node.summary))

    def combine(branch: Branch, below: tuple[tuple[Node, float], ...]) -> tuple[Node, float]:
        """The collapsed branch, and the errors of the leaves that it had. `below` skips the leaves."""
        found = iter(below)
        parts = [
            next(found) if isinstance(child, Branch) else (child, as_leaf(child)) for child in branch.children
        ]
        children, as_parts = zip(*parts, strict=True)
        as_tree = total_of(as_parts)
        return with_children(branch, children if saves_errors(as_tree, as_leaf(branch)) else ()), as_tree

    def step(branch: Branch) -> Step[Branch, tuple[Node, float]]:
        return descend(
            [child for child in branch.children if isinstance(child, Branch)], partial(combine, branch)
        )

    return unfold(step, root)[0] if isinstance(root, Branch) else root
