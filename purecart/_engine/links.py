"""The loops of `_rules.links`, compiled."""

from purecart._engine.numba.compiler import entry
from purecart._rules import links
from purecart._support.arrays import Bools, Floats, Ints


@entry
def find_alphas(found: links.Links) -> None:
    links.find_alphas(found)


@entry
def skip_branches(parents: Ints, is_ever_leaf: Bools, above: Ints) -> None:
    links.skip_branches(parents, is_ever_leaf, above)


@entry
def climb(above: Ints, rows: Ints, nodes: Ints, stop: int, enough: int) -> tuple[int, int]:
    return links.climb(above, rows, nodes, stop, enough)


@entry
def add_losses(
    rows: Ints, nodes: Ints, losses: Floats, shares: Floats, repeats: Floats, sums: Floats
) -> None:
    links.add_losses(rows, nodes, losses, shares, repeats, sums)


@entry
def weigh_pairs(groups: Ints, sides: Ints, ranks: Ints, masses: Floats, sums: Floats) -> None:
    links.weigh_pairs(groups, sides, ranks, masses, sums)
