"""Frontiers: the best known ways to finish a subtree, one for each number of leaves that is worth keeping.

Under a limit on leaves, siblings compete for them, so each keeps a way for every size. Without one, a
frontier holds only its best. Nodes are built for the few subtrees that are asked for.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
from attrs import frozen

from purecart._rules.conventions import urgency
from purecart.tree.model import Tree
from purecart.tree.nodes import Node, preorder, with_children
from purecart.tree.outline import parents_of
from purecart.tree.recursion import Step, unfold

Assemble: TypeAlias = Callable[[tuple[Node, ...]], Node]


class Subtree(NamedTuple):
    """A subtree: its risk, its size, and how to build it from its children."""

    risk: float
    leaves: int
    assemble: Assemble
    children: "tuple[Subtree, ...]" = ()


Frontier: TypeAlias = tuple[Subtree, ...]  # the best first


def nodes_of(subtree: Subtree) -> Node:
    return unfold(lambda subtree: Step(subtree.children, subtree.assemble), subtree)


def _best_pairs(first: Frontier, second: Frontier) -> Iterator[tuple[Subtree, Subtree]]:
    """For each total of leaves, the pair of least risk."""
    risks = np.add.outer([a.risk for a in first], [b.risk for b in second]).ravel()
    leaves = np.add.outer([a.leaves for a in first], [b.leaves for b in second]).ravel()
    order = np.argsort(risks, kind="stable")
    for pair in order[np.unique(leaves[order], return_index=True)[1]].tolist():
        yield first[pair // len(second)], second[pair % len(second)]


@frozen
class Pricing:
    """What a subtree costs: its risk, plus a price for each leaf. The root's own risk sets what is a tie."""

    price: float
    max_leaves: int | None
    root_risk: float

    @property
    def least_cost(self) -> float:
        """A bound that needs no search: a tree is the root's leaf, or has two leaves at least."""
        return min(self.root_risk + self.price, 2 * self.price)

    def cost(self, subtree: Subtree) -> float:
        return subtree.risk + self.price * subtree.leaves

    def standing(self, subtree: Subtree) -> tuple[float, int]:
        """A sort key: the cheaper first, and on a tie the smaller."""
        return urgency(self.cost(subtree), self.root_risk), subtree.leaves

    def frontier(self, subtrees: Sequence[Subtree]) -> Frontier:
        """The subtrees that no other beats in both cost and size."""
        if self.max_leaves is None:
            return (min(subtrees, key=self.standing) if len(subtrees) > 1 else subtrees[0],)
        kept: list[Subtree] = []
        for subtree in sorted((o for o in subtrees if o.leaves <= self.max_leaves), key=self.standing):
            if not kept or subtree.leaves < kept[-1].leaves:
                kept.append(subtree)
        return tuple(kept)

    def join(self, assemble: Assemble, frontiers: Sequence[Frontier]) -> Frontier:
        """The ways to finish a branch, given those of its children. It is empty if none is small enough."""
        joined: Frontier = (Subtree(0.0, 0, assemble),)
        for frontier in frontiers:
            pairs = (
                _best_pairs(joined, frontier)
                if len(joined) > 1 < len(frontier)
                else product(joined, frontier)
            )
            joined = self.frontier(
                [Subtree(a.risk + b.risk, a.leaves + b.leaves, assemble, (*a.children, b)) for a, b in pairs]
            )
        return joined

    def prunings(self, tree: Tree[object], risks: Sequence[float]) -> Frontier:
        """The best prunings of a tree, given each node's risk as a leaf."""
        nodes = cache(lambda: list(preorder(tree.root)))

        def assemble(position: int, children: tuple[Node, ...]) -> Node:
            return with_children(nodes()[position], children)

        below: dict[int, list[Frontier]] = {}
        for position, parent in reversed(list(enumerate(parents_of(tree).tolist()))):
            frontier: Frontier = (Subtree(risks[position], 1, partial(assemble, position)),)
            if position in below:
                frontier = self.frontier(
                    frontier + self.join(frontier[0].assemble, below.pop(position)[::-1])
                )
            below.setdefault(parent, []).append(frontier)
        return below[-1][0]
