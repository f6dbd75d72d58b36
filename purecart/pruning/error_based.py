"""C4.5's pruning: replace a subtree by a leaf, or by its largest branch, if that should err no more."""

import math
from collections.abc import Generator, Mapping
from statistics import NormalDist
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import frozen

from purecart._rules.estimates import total_of
from purecart._rules.quinlan import Confidence, errors_of, is_no_worse, upper_limit
from purecart._support import options
from purecart._support.arrays import Floats, Ints
from purecart.data.schema import Schema
from purecart.learn.split import MISSING, deal, route, shares_of
from purecart.tree.counts import weights_in
from purecart.tree.nodes import Branch, Leaf, Node
from purecart.tree.questions import Partition
from purecart.tree.recursion import Step, descend, done, unfold
from purecart.tree.summaries import ClassSummary, counts_of, heaviest


def pessimistic_errors(weight: float, errors: float, confidence: float = 0.25) -> float:
    """The errors to expect of a leaf: its weight times the upper confidence limit of its error rate.

    With no errors that limit is exactly 1 − confidence^(1/weight). From one error on it is Wilson's, with a
    continuity correction, and in between it is interpolated (Quinlan, 1993; Witten and Frank, 2005).

    >>> round(pessimistic_errors(6, 0), 3), round(pessimistic_errors(16, 1), 3)
    (1.238, 2.476)
    """
    weight, level = options.real("weight", weight), checked_confidence(confidence)
    errors = options.real("errors", errors, 0, weight)
    return upper_limit(weight, errors, level) if weight else 0.0


def checked_confidence(confidence: float) -> Confidence:
    level = options.real("confidence", confidence, 1e-9, 0.5)
    return Confidence(level, -NormalDist().inv_cdf(level))


class Cases(NamedTuple):
    """Rows, and how much of each one's weight reaches a node."""

    rows: Ints
    weights: Floats


class Subtree(NamedTuple):
    """A pruned node, with the cases that it was pruned for and the errors to expect of it.

    `below` holds its children, by answer.
    """

    node: Node
    below: Mapping[int, "Subtree"]
    cases: Cases
    errors: float

    def is_pruned_for(self, cases: Cases) -> bool:
        # Raising only ever adds rows, so the same number of rows means the same rows.
        return (
            len(self.cases.rows) == len(cases.rows)
            and self.cases.weights.tobytes() == cases.weights.tobytes()
        )


Trial: TypeAlias = tuple[Subtree | None, Cases]  # None for an answer that has no child yet
Recursion: TypeAlias = Generator[tuple[Node | Subtree, Cases], Subtree, Subtree]


@frozen(eq=False)
class Pruner:
    """How to prune, and the training set in the tree's encoding.

    Attributes:
        is_multiway: Whether each category has its own child. A category's position is then its answer.
        columns: The features, as columns by rows.
    """

    schema: Schema[object]
    is_multiway: bool
    columns: Floats
    labels: Ints
    confidence: Confidence
    raising: bool

    def step(self, tree: Node | Subtree, cases: Cases) -> Recursion:
        """Prune the children, then keep the best of a leaf, the largest child, and the branch as it is.

        Each `yield` is a recursive call.
        """
        if isinstance(tree, Subtree) and tree.is_pruned_for(cases):
            return tree
        branch, leaf, below = tree.node if isinstance(tree, Subtree) else tree, self.leaf(cases), {}
        if isinstance(branch, Leaf):
            return leaf
        old = tree.below if isinstance(tree, Subtree) else self._by_answer(branch)
        parts, known = self.divide(branch, cases)
        for answer, part in parts.items():
            below[answer] = (yield old[answer], part) if answer in old else self.leaf(part)
        children = list(below.values())
        if len(children) < 2:
            return children[0] if children else leaf
        largest = children[-1 - heaviest(reversed(known))]  # the last, if several are tied
        kept = total_of([child.errors for child in children])
        raised = self.errors(largest, cases) if self.raising and largest.below else math.inf
        if is_no_worse(leaf.errors, min(kept, raised)):
            return leaf
        if is_no_worse(raised, kept):
            return (yield largest, cases)
        question = branch.question
        if self.is_multiway and isinstance(question, Partition):
            categories = self.schema.column(question.feature).categories
            question = Partition(
                question.feature, ([categories[code]] for code in parts), None, heaviest(known)
            )
        refitted = Branch(leaf.node.summary, question, [child.node for child in children], branch.surrogates)
        return Subtree(refitted, below, cases, kept)

    def leaf(self, cases: Cases) -> Subtree:
        counts = np.bincount(self.labels[cases.rows], cases.weights, len(self.schema.classes))
        summary = ClassSummary(len(cases.rows), counts)
        weights = weights_in(counts_of(summary))
        return Subtree(
            Leaf(summary), {}, cases, upper_limit(total_of(weights), errors_of(weights), self.confidence)
        )

    def errors(self, subtree: Subtree, cases: Cases) -> float:
        """The errors to expect if a subtree took some cases, and its leaves were labelled anew."""

        def step(trial: Trial) -> Step[Trial, float]:
            subtree, cases = trial
            if subtree and subtree.is_pruned_for(cases):
                return done(subtree.errors)
            if (
                subtree
                and isinstance(subtree.node, Branch)
                and (parts := self.divide(subtree.node, cases)[0])
            ):
                return descend(
                    [(subtree.below.get(answer), part) for answer, part in parts.items()], total_of
                )
            return done(self.leaf(cases).errors)

        whole: Trial = subtree, cases
        return unfold(step, whole)

    def prune(self, root: Node, cases: Cases) -> Node:
        """Run `step` without the call stack. `unfold` cannot, since raising recurs on a result."""
        calls = [self.step(root, cases)]
        result: Any = None
        while calls:
            try:
                calls.append(self.step(*calls[-1].send(result)))
                result = None
            except StopIteration as returned:
                calls.pop()
                result = returned.value
        pruned: Node = result.node
        return pruned

    def divide(self, branch: Branch, cases: Cases) -> tuple[dict[int, Cases], list[float]]:
        """The cases for each answer that occurs, and its known weight, by which missing values are shared."""

        def lookup(feature: str) -> Floats:
            numbers: Floats = self.columns[self.schema.positions[feature]][cases.rows]
            return numbers

        question = branch.question
        if self.is_multiway and isinstance(question, Partition):
            codes = lookup(question.feature)
            answers = np.where(codes < len(self.schema.column(question.feature).categories), codes, MISSING)
        else:
            answers = route(question, branch.surrogates, lookup, self.schema)
        present = np.unique(answers[answers != MISSING]).astype(np.intp)
        children = np.where(answers == MISSING, MISSING, present.searchsorted(answers))
        known = np.bincount(children + 1, cases.weights)[1:]
        dealt = zip(present.tolist(), deal(children, cases.weights, shares_of(known)), strict=True)
        return {answer: Cases(cases.rows[own], weights) for answer, (own, weights) in dealt}, known.tolist()

    def _by_answer(self, branch: Branch) -> Mapping[int, Node]:
        if self.is_multiway and isinstance(question := branch.question, Partition):
            codes = self.schema.column(question.feature).codes
            return {
                codes[value]: child for (value,), child in zip(question.groups, branch.children, strict=True)
            }
        return dict(enumerate(branch.children))
