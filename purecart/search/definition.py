"""The best tree is a leaf, or the best question with the best tree on each answer.

This serves any recipe. For most, `bounding` gives an equal tree far sooner.
"""

import math
from collections.abc import Iterator
from itertools import combinations, pairwise

from attrs import Factory, frozen

from purecart._rules.spans import NOISE, SURCHARGE
from purecart.errors import SpeedWarning, warn
from purecart.search.allowance import Allowance
from purecart.search.beam import beam_within
from purecart.search.frontiers import Subtree, nodes_of
from purecart.search.recursion import Call, run
from purecart.search.subproblems import Problem, Split, Subproblem
from purecart.tree.nodes import Node

SLOW = 1e7  # units of work
ADVICE = (
    "this search has no bounds, so it tries every tree, which may take hours. Bounds need classes or squared "
    "error, columns of few categories, and a cart recipe that allows every threshold. "
    "optimal_search(effort=...) stops early"
)


@frozen(eq=False)
class Definition:
    """It tries every question until its allowance is spent, and then returns the best tree so far."""

    problem: Problem
    allowance: Allowance
    _known: dict[tuple[Subproblem, int | None], Subtree] = Factory(dict)

    def best(self, node: Subproblem, leaves: int | None) -> Call[Subtree]:
        """The best tree of at most so many leaves. Of tied trees, it is the smallest, and then the first."""
        if known := self._known.get((node, leaves)):
            return known
        best = node.leaf
        for assemble, children in self._questions(node, leaves):
            for shares in ways_to_share(leaves, len(children)):
                below: list[Subtree] = []
                for child, share in zip(children, shares, strict=True):
                    below.append((yield self.best(child, share)))
                tree = Subtree(sum(t.risk for t in below), sum(t.leaves for t in below), assemble, (*below,))
                if self._beats(tree, best):
                    best = tree
        self._known[node, leaves] = best
        return best

    def _beats(self, tree: Subtree, best: Subtree) -> bool:
        price, root_risk = self.problem.pricing.price, self.problem.pricing.root_risk
        saved = best.risk - tree.risk + (best.leaves - tree.leaves) * (price + SURCHARGE * root_risk)
        return saved > NOISE * root_risk

    def _questions(self, node: Subproblem, leaves: int | None) -> Iterator[Split]:
        """None, if even a faultless one would not pay for its leaf."""
        if leaves == 1 or not node.levels or node.leaf.risk <= self.problem.pricing.price:
            return
        for done, split in node.splits():
            if self.allowance.work < SLOW <= self.problem.work and self.allowance.most == math.inf:
                warn(ADVICE, SpeedWarning)
            self.allowance.work = self.problem.work
            self.allowance.keep(8000 + 40 * len(node.sample.rows), self._known, self.problem.subproblems)
            self.allowance.show(done if node is self.problem.root else 0.0)
            if self.allowance.is_spent:
                return
            yield split


def by_definition(problem: Problem, allowance: Allowance) -> tuple[Node, float | None]:
    """A tree, and a lower bound on any tree's cost in the problem's units, or None if it is the best.

    If the work is limited, a beam search first gets half of it.
    """
    pricing = problem.pricing
    found = [beam_within(problem, allowance, math.inf)] if allowance.most < math.inf else []
    best = run(Definition(problem, allowance).best(problem.root, pricing.max_leaves))
    if not allowance.is_spent:
        return nodes_of(best), None
    return nodes_of(min([best, *found], key=pricing.standing)), pricing.least_cost


def ways_to_share(leaves: int | None, children: int) -> Iterator[tuple[int | None, ...]]:
    """Each way to give every child at least one of the leaves, with the fewest for the first child first."""
    if leaves is None:
        yield (None,) * children
    else:
        for ends in combinations(range(1, leaves), children - 1):
            yield tuple(stop - start for start, stop in pairwise((0, *ends, leaves)))
