"""A tree from another learner, which remembers how that learner settles the details."""

from typing import TypeVar, cast

from purecart.data.schema import Label, Schema
from purecart.testing.conventions import DEFAULT, Conventions
from purecart.tree.model import Tree, from_packed, packed_form
from purecart.tree.nodes import Node

Class = TypeVar("Class")


class Imported(Tree[Label]):
    """A `Tree` like any other, but for the `conventions` that the checker judges it by unless told others."""

    __slots__ = ("conventions",)
    conventions: Conventions

    def __init__(self, root: Node, schema: Schema[Label], conventions: Conventions) -> None:
        Tree.__init__(self, root, schema)
        object.__setattr__(self, "conventions", conventions)

    def with_root(self, root: Node) -> "Imported[Label]":
        return Imported(root, self.schema, self.conventions)

    def __reduce__(self) -> tuple[object, ...]:
        return remembering, (from_packed(packed_form(self), self.schema), self.conventions)


def remembering(tree: Tree[Class], conventions: Conventions) -> Imported[Class]:
    """An equal tree that has some conventions. It builds no nodes."""
    imported = from_packed(packed_form(tree), tree.schema, Imported)
    object.__setattr__(imported, "conventions", conventions)
    return cast(Imported[Class], imported)


def conventions_of(tree: Tree[object], given: Conventions) -> Conventions:
    """Those that were given, or else the tree's own."""
    return tree.conventions if given is DEFAULT and isinstance(tree, Imported) else given
