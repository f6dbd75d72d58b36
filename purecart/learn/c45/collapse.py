"""Collapse: undo the subtrees that make as many training errors as a leaf would."""

import math
from collections.abc import Sequence

from purecart.data.schema import Schema
from purecart.errors import OptionError
from purecart.learn.prune import with_children
from purecart.scalar.quinlan import COLLAPSE_SLACK
from purecart.tree.nodes import Branch, Node
from purecart.tree.recursion import Step, unfold
from purecart.tree.summaries import ClassSummary, Summary


def collapsed(root: Node) -> Node:
    """A classification tree without the subtrees that do not lower its training error."""

    def step(branch: Branch) -> Step[Branch, tuple[Node, float]]:
        """The collapsed branch, and the errors of the leaves that it had."""

        def combine(below: tuple[tuple[Node, float], ...]) -> tuple[Node, float]:
            found = iter(below)
            parts = [
                next(found) if isinstance(c, Branch) else (c, _errors(c.summary)) for c in branch.children
            ]
            children, errors = zip(*parts, strict=True)
            as_tree = math.fsum(errors)
            is_useful = as_tree < _errors(branch.summary) - COLLAPSE_SLACK
            return with_children(branch, children if is_useful else ()), as_tree

        return Step(tuple([child for child in branch.children if isinstance(child, Branch)]), combine)

    return unfold(step, root)[0] if isinstance(root, Branch) else root


def _errors(summary: Summary) -> float:
    assert isinstance(summary, ClassSummary)
    return errors_of(summary.counts)


def errors_of(counts: Sequence[float]) -> float:
    """The weight outside the largest class."""
    return math.fsum(sorted(counts)[:-1])


def check_counts_errors(schema: Schema[object], step: str) -> None:
    """Refuse the trees whose quality is not a count of errors."""
    if not schema.classes or schema.costs or schema.prior_weights:
        raise OptionError(
            f"{step} counts errors, so it is for classification without costs or priors: use prune instead"
        )
