"""The Tree: nodes together with the schema that gives them meaning."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from attrs import field, frozen

from purecart._support.caching import HasCache
from purecart._support.plurals import counted
from purecart._support.printing import printable
from purecart.data.schema import Label, Schema
from purecart.errors import ModelError
from purecart.tree.nodes import Node
from purecart.tree.packed import Packed
from purecart.tree.packing import pack, unpack

if TYPE_CHECKING:  # which would allow assignment to a cached property
    from builtins import property as cached_property
else:
    from functools import cached_property

Class = TypeVar("Class")


@frozen(init=False, eq=False, repr=False, match_args=False, getstate_setstate=False)
class Tree(HasCache, Generic[Label]):
    """A decision tree: an immutable value that compares, hashes and pickles at any depth.

    `Tree(root, schema)` checks hand-made or edited nodes against the schema.

    >>> from purecart import Branch, ClassSummary, Column, Leaf, Schema, Threshold, predict
    >>> young, old = Leaf(ClassSummary(2, (2, 0))), Leaf(ClassSummary(3, (1, 2)))
    >>> root = Branch(ClassSummary(5, (3, 2)), Threshold("age", 30), (young, old))
    >>> tree = Tree(root, Schema([Column("age")], ["no", "yes"]))
    >>> tree, predict(tree, {"age": [25, 50]}).tolist()
    (<Tree: 2 leaves, depth 1, 1 feature, 2 classes>, ['no', 'yes'])
    """

    __match_args__ = ("root", "schema")

    schema: Schema[Label]
    _packed: Packed = field(init=False)
    _make_root: Callable[[], Node] | None = field(init=False)
    _made: dict[str, Node] = field(init=False)

    def __init__(self, root: Node, schema: Schema[Label]) -> None:
        if not isinstance(schema, Schema):
            raise ModelError(f"a Tree needs a Schema, such as another tree's .schema, not {schema!r:.60}")
        _fill(self, schema=schema, _packed=pack(root, schema), _make_root=None, _made={}, root=root)

    @cached_property
    def root(self) -> Node:
        """The nested nodes, which a tree from the engine builds on first use."""
        make = self._make_root
        # Nodes are told apart by identity, so threads that race here must all get those of the first.
        root = self._made.setdefault("root", make() if make else unpack(self._packed, self.schema))
        _fill(self, _make_root=None)
        return root

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the columns that it was trained on."""
        return self.schema.features

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of counts and probabilities. Empty for regression."""
        return self.schema.classes

    @property
    def n_nodes(self) -> int:
        return len(self._packed.arity)

    @property
    def n_leaves(self) -> int:
        return self.n_nodes - int(np.count_nonzero(self._packed.arity))

    @cached_property
    def depth(self) -> int:
        """The number of questions on the longest path."""
        deepest, pending = 0, [0]
        for count in self._packed.arity.tolist():
            depth = pending.pop()
            if count:
                pending += [depth + 1] * count
            elif depth > deepest:
                deepest = depth
        return deepest

    def with_root(self, root: Node) -> "Tree[Label]":
        """A tree with the same schema and other nodes."""
        return Tree(root, self.schema)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return bool(self.schema == other.schema) and self._packed.equals(other._packed)

    def __hash__(self) -> int:
        return hash((self.schema, self._packed.contents()))

    def __reduce__(self) -> tuple[object, ...]:
        return from_packed, (self._packed, self.schema)

    def _repr_html_(self) -> str:
        """A collapsible view, for notebooks."""
        from purecart.export.html import to_html

        return to_html(self)

    def __repr__(self) -> str:
        leaves = counted(self.n_leaves, "leaf", "leaves")
        return f"<Tree: {leaves}, depth {self.depth:,}, {self.schema.in_brief()}>"

    def __str__(self) -> str:
        return printable(repr(self))


def _fill(tree: Tree[Class], **fields: object) -> Tree[Class]:
    for name, value in fields.items():
        object.__setattr__(tree, name, value)
    return tree


def from_packed(packed: Packed, schema: Schema[Class], kind: type[Tree[Class]] = Tree) -> Tree[Class]:
    """A tree from a packed form that is known to be valid."""
    return _fill(object.__new__(kind), schema=schema, _packed=packed, _make_root=None, _made={})


def with_lazy_root(tree: Tree[Class], make: Callable[[], Node]) -> Tree[Class]:
    """An equal tree, whose nodes come from `make` on first use, so that they can be shared with another's."""
    return _fill(from_packed(tree._packed, tree.schema), _make_root=make)


def has_lazy_root(tree: Tree[object]) -> bool:
    """Whether a tree from `with_lazy_root` has yet to make its nodes."""
    return tree._make_root is not None


def packed_form(tree: Tree[object]) -> Packed:
    return tree._packed
