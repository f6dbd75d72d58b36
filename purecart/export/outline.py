"""A tree's nodes in reading order, each with its place."""

from collections.abc import Iterator
from typing import NamedTuple

from purecart import options
from purecart.tree.nodes import Branch, Node, children_of, preorder


class Place(NamedTuple):
    """A node, and where it is.

    Attributes:
        number: Its position in `flatten(root)`, as in `leaf_of`.
        parent: Its parent's number, or None for the root.
        child: Its position among its parent's children.
        hidden: How many leaves below it a limit on depth leaves out.
    """

    node: Node
    number: int
    depth: int
    parent: int | None
    child: int
    hidden: int


def check_depth(max_depth: int | None) -> None:
    if max_depth is not None:
        options.whole("max_depth", max_depth, 0)


def count_leaves(node: Node) -> int:
    return sum(not isinstance(below, Branch) for below in preorder(node))


def outline(root: Node, max_depth: int | None = None) -> Iterator[Place]:
    """The nodes in preorder, down to a depth."""
    check_depth(max_depth)
    number = 0
    stack: list[tuple[Node, int, int | None, int]] = [(root, 0, None, 0)]
    while stack:
        node, depth, parent, child = stack.pop()
        if depth == max_depth and isinstance(node, Branch):
            yield Place(node, number, depth, parent, child, count_leaves(node))
            number += sum(1 for _ in preorder(node))
        else:
            yield Place(node, number, depth, parent, child, 0)
            stack += [(below, depth + 1, number, i) for i, below in enumerate(children_of(node))][::-1]
            number += 1
