"""Pruning: from a tree to a smaller one that shares its unchanged subtrees. Nothing is refitted."""

import math
from collections.abc import Callable

import numpy as np

from purecart._support import options
from purecart._support.arrays import Floats
from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.data.encode import encode_targets
from purecart.data.schema import Label
from purecart.learn.risks import node_risks, risk_unit
from purecart.pruning.budget import within_leaves
from purecart.pruning.cutting import cut, kept_branches
from purecart.pruning.reduced_error import reduce_error
from purecart.tree.encoding import encode_for
from purecart.tree.model import Tree
from purecart.tree.nodes import Node, preorder
from purecart.tree.outline import are_branches, depths_of, ends_of, parents_of, verdicts_of
from purecart.tree.summaries import Summary


def prune(tree: Tree[Label], *, alpha: float = 0.0, risk: Criterion | None = None) -> Tree[Label]:
    """Cost-complexity pruning: the smallest pruning that minimises risk + alpha · leaves.

    The risk is the leaves' total, per unit of the root's weight (Breiman et al., 1984).

    Args:
        tree: Any tree.
        alpha: The price of a leaf. At 0, only the splits that do not lower the risk are cut.
        risk: By default the cost of misclassification, or the regression loss; or any criterion.

    >>> import purecart as pc
    >>> prune(pc.grow(pc.iris()), alpha=0.02)
    <Tree: 3 leaves, depth 2, 4 features, 3 classes>
    """
    unit = risk_unit(_checked(tree), risk)
    price = (
        math.inf
        if isinstance(alpha, float) and alpha == math.inf
        else options.real("alpha", alpha) / unit / unit
    )
    parents, costs = parents_of(tree), node_risks(tree, risk, unit) + price
    return cut(tree, parents, np.array(kept_branches(parents.tolist(), costs.tolist())))


def prune_to_leaves(tree: Tree[Label], *, max_leaves: int, risk: Criterion | None = None) -> Tree[Label]:
    """The pruning of least risk among all with at most `max_leaves` leaves; the smallest, if several tie.

    It need not lie on the pruning path, which skips sizes (Bohanec and Bratko, 1994).

    >>> import purecart as pc
    >>> prune_to_leaves(pc.grow(pc.iris()), max_leaves=5)
    <Tree: 5 leaves, depth 4, 4 features, 3 classes>
    """
    if options.whole("max_leaves", max_leaves, 1) >= _checked(tree).n_leaves:
        return prune(tree, risk=risk)
    risks = node_risks(tree, risk, risk_unit(tree, risk))
    return with_pruned(tree, within_leaves(tree.root, int(max_leaves), _lookup(tree, risks)))


def prune_to_depth(tree: Tree[Label], *, max_depth: int) -> Tree[Label]:
    """The top of a tree, with at most `max_depth` questions on any path.

    >>> import purecart as pc
    >>> prune_to_depth(pc.grow(pc.iris()), max_depth=2) == pc.grow(pc.iris(), pc.cart(max_depth=2))
    True
    """
    is_shallow = depths_of(_checked(tree)) < options.whole("max_depth", max_depth, 0)
    return cut(tree, parents_of(tree), are_branches(tree) & is_shallow)


def prune_reduced_error(tree: Tree[Label], data: Dataset[object]) -> Tree[Label]:
    """Reduced-error pruning: the smallest pruning with the least loss on held-out rows (Quinlan, 1987).

    The loss is the cost of misclassification, or the regression loss. Leaves keep their training summaries.
    A branch that no row reaches is cut, and each part of a fractional row is judged at its own leaf.

    >>> import purecart as pc
    >>> train, held_out = pc.train_test_split(pc.iris())
    >>> prune_reduced_error(pc.grow(train), held_out).n_leaves
    3
    """
    schema = _checked(tree).schema
    options.instance("data", data, Dataset, "from classification or regression")
    rows = encode_for(tree, data), encode_targets(schema, data), data.weights
    return with_pruned(tree, reduce_error(tree.root, schema, *rows, risk_unit(tree)))


def merge_leaves(tree: Tree[Label]) -> Tree[Label]:
    """Merge sibling leaves that all predict the same, over and over. Their probabilities are pooled.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.iris(), pc.cart(max_depth=3))
    >>> tree.n_leaves, merge_leaves(tree).n_leaves
    (5, 4)
    """
    verdicts = verdicts_of(_checked(tree))
    if tree.schema.targets:  # a number stands for each distinct row of values
        verdicts = np.unique(verdicts, axis=0, return_inverse=True)[1].ravel().astype(float)
    parents = parents_of(tree)
    dissents = (verdicts != verdicts[parents + 1]).cumsum()  # from the first of the siblings
    return cut(tree, parents, dissents[ends_of(tree) - 1] > dissents)


def with_pruned(tree: Tree[Label], root: Node) -> Tree[Label]:
    """The tree with a pruning of its root: the same tree, if nothing was cut."""
    return tree if root is tree.root else tree.with_root(root)


def _checked(tree: Tree[Label]) -> Tree[Label]:
    options.instance("tree", tree, Tree, "from grow")
    return tree


def _lookup(tree: Tree[object], values: Floats) -> Callable[[Summary], float]:
    """A function of the tree's summaries, from its values in preorder. They are cheaper found all at once."""
    known = dict(zip((id(node.summary) for node in preorder(tree.root)), values.tolist(), strict=True))
    return lambda summary: known[id(summary)]
