"""The weakest links of a tree, all found in one pass up from the leaves, and the scores along their path.

A link is a branch together with the branches below it that fall at the same alpha. That alpha is the link's
gain for each leaf that it adds. Each subtree keeps its links in a skew heap (Sleator and Tarjan, 1986), the
strongest on top, so the pass takes O(n log n). The engine compiles these same loops.
"""

import math
from typing import NamedTuple, TypeAlias

from purecart._rules.conventions import TIE, Number
from purecart._support.arrays import Bools, Floats, Ints

Positions: TypeAlias = list[int] | Ints
Amounts: TypeAlias = list[float] | Floats

EMPTY = 0  # a root is never in a heap, so its position stands for the empty one


class Links(NamedTuple):
    """For each node in preorder, of one tree or of several end to end. A root's parent is -1.

    `gains` and `added` start as those of the node's own split, and the later fields as 0.
    """

    parents: Positions
    risks: Amounts
    gains: Amounts
    added: Positions
    alphas: Amounts
    heaps: Positions
    left: Positions
    right: Positions


def meld(links: Links, first: int, second: int) -> int:
    """Join two heaps, and return the top of the result."""
    alphas, left, right, last = links.alphas, links.left, links.right, EMPTY
    while first != EMPTY and second != EMPTY:
        if alphas[first] < alphas[second]:
            first, second = second, first
        left[last] = first
        last, first = first, right[first]
        right[last] = left[last]
    left[last] = max(first, second)
    return left[EMPTY]


def find_alphas(links: Links) -> None:
    """Fill `alphas` with the least alpha at which each node is a leaf, or is gone."""
    parents, risks, gains, added, alphas, heaps, left, right = links
    for node in range(len(parents) - 1, -1, -1):
        if added[node]:
            top = heaps[node]
            while top != EMPTY and alphas[top] >= gains[node] / added[node]:  # it would outlast this node
                gains[node] += gains[top]
                added[node] += added[top]
                top = meld(links, left[top], right[top])
            alphas[node] = gains[node] / added[node] if gains[node] > TIE * abs(risks[node]) else 0.0
            left[node] = top
            if parents[node] >= 0:
                heaps[parents[node]] = meld(links, heaps[parents[node]], node)
    for node in range(1, len(parents)):
        if parents[node] >= 0:
            alphas[node] = min(alphas[node], alphas[parents[node]])


def skip_branches(parents: Ints, is_ever_leaf: Bools, above: Ints) -> None:
    """Fill `above` with each node's nearest ancestor that is a leaf at some step. The root has -1."""
    above[0] = -1
    for node in range(1, len(parents)):
        parent = parents[node]
        above[node] = parent if is_ever_leaf[parent] else above[parent]


def climb(above: Ints, rows: Ints, nodes: Ints, stop: int, enough: int) -> tuple[int, int]:
    """Follow the first `stop` pairs of a row and a node with the pairs above them, a level at a time.

    It pauses when more than `enough` have climbed, and returns the span of those that have yet to.
    """
    start = 0
    while start < stop and start <= enough:
        level, start = range(start, stop), stop
        for pair in level:
            rows[stop], nodes[stop] = rows[pair], above[nodes[pair]]
            stop += int(nodes[pair] > 0)
    return start, stop


def loss_terms(loss: Number, share: Number, repeats: Number) -> tuple[Number, Number, Number]:
    """w·e, w²·e and w²·e², for a row with loss e that is held out `repeats` times with a share of w each."""
    weighted = share * loss
    twice = weighted * share * repeats
    return weighted, twice, twice * loss


def add_losses(
    rows: Ints, nodes: Ints, losses: Floats, shares: Floats, repeats: Floats, sums: Floats
) -> None:
    """Add each pair's `loss_terms` to its node's row of `sums`, or else count its loss as infinite."""
    for pair in range(len(losses)):
        row, node = rows[pair], nodes[pair]
        if losses[pair] == math.inf:
            sums[node, 3] += 1
        else:
            for place, term in enumerate(loss_terms(losses[pair], shares[row], repeats[row])):
                sums[node, place] += term


def weigh_pairs(groups: Ints, sides: Ints, ranks: Ints, masses: Floats, sums: Floats) -> None:
    """Multiply each item's mass by that of the items before it in its group and on the other side.

    Such a pair counts for if its item of side 0 has the higher rank, and against if it has the lower. `sums`
    is a complete binary tree over the ranks, with each side's mass at each node, and starts as zeros.
    """
    leaves, first = len(sums) // 2, 0  # uncompiled, the loops are far quicker on ints than on numpy's
    for item in range(len(ranks)):
        while groups[first] != groups[item]:  # forget the last group
            node, side = leaves + int(ranks[first]), int(sides[first])
            while node > 1:
                sums[node, side], node = 0.0, node >> 1
            first += 1
        node, side, mass, lead = leaves + int(ranks[item]), int(sides[item]), masses[item], 0.0
        while node > 1:
            lead += (2 * (node & 1 ^ side) - 1) * sums[node ^ 1, 1 - side]
            sums[node, side] += mass
            node >>= 1
        masses[item] *= lead
