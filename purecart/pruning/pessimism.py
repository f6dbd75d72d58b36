"""C4.5's two ways to simplify a tree without held-out rows."""

import numpy as np

from purecart._support import options
from purecart._support.loading import BACKENDS, Backend, falls_back
from purecart.backends.choice import compiles_pessimism
from purecart.data.dataset import Dataset
from purecart.data.encode import encode, encode_targets, unseen_classes
from purecart.data.schema import Label
from purecart.errors import DataError, warn
from purecart.learn.costs import check_counts_errors
from purecart.learn.ordering import canonical_order, missing_masks
from purecart.learn.parts.c45.collapse import collapsed
from purecart.pruning.error_based import Cases, Pruner, checked_confidence
from purecart.pruning.verbs import with_pruned
from purecart.tree.model import Tree
from purecart.tree.outline import is_multiway, root_rows


def collapse(tree: Tree[Label]) -> Tree[Label]:
    """Undo the subtrees that do not lower the training error. `c45` does this itself.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.iris(), pc.cart(max_depth=3))
    >>> tree.n_leaves, collapse(tree).n_leaves
    (5, 4)
    """
    options.instance("tree", tree, Tree, "from grow")
    check_counts_errors(tree.schema, "collapse")
    return with_pruned(tree, collapsed(tree.root))


@falls_back
def prune_pessimistic(
    tree: Tree[Label],
    data: Dataset[object],
    *,
    confidence: float = 0.25,
    raising: bool = True,
    backend: Backend = "auto",
) -> Tree[Label]:
    """C4.5's error-based pruning (Quinlan, 1993), for any classification tree.

    A leaf is expected to make `pessimistic_errors`, and a subtree the sum over its leaves. From the bottom
    up, a branch becomes a leaf, or gives all of its rows to its largest child, unless it is expected to make
    at least 0.1 fewer errors as it is.

    Args:
        tree: Usually from `c45`.
        data: The rows that it was grown on. Their weights count as cases.
        confidence: Above 0 and at most 0.5. The lower it is, the more is pruned.
        raising: Whether a branch may be replaced by its largest child.
        backend: "definition" or "compiled" forces one. They give equal trees. Only trees like those of
            `id3` and `c45` are compiled.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.iris(), pc.id3())
    >>> tree.n_leaves, prune_pessimistic(tree, pc.iris()).n_leaves
    (9, 7)
    """
    options.instance("tree", tree, Tree, "from grow")
    options.instance("data", data, Dataset, "the one that the tree was grown on")
    options.instance("raising", raising, bool, "True or False")
    options.one_of("backend", backend, BACKENDS)
    level = checked_confidence(confidence)
    check_counts_errors(tree.schema, "prune_pessimistic")
    data = data.weighted()
    labels, columns = encode_targets(tree.schema, data), np.ascontiguousarray(encode(tree.schema, data).T)
    _check_is_training_set(tree, data)
    order = canonical_order(data, data.weights, *missing_masks(columns))
    if (multiway := is_multiway(tree)) and compiles_pessimism(backend, tree.n_nodes):
        from purecart._engine.c45.pruning import prune

        return prune(tree, data, columns, labels.astype(np.intp), order, level, raising)
    pruner = Pruner(tree.schema, multiway, columns, labels.astype(np.intp), level, raising)
    return tree.with_root(pruner.prune(tree.root, Cases(order, data.weights[order])))


def _check_is_training_set(tree: Tree[object], data: Dataset[object]) -> None:
    if unseen := unseen_classes(tree.schema, data):
        raise DataError(f"the tree never saw the class {unseen[0]!r}: pass the rows that it was grown on")
    if len(data) != root_rows(tree):
        warn(
            f"the tree was grown on {root_rows(tree):,} rows and the data has {len(data):,}, so its "
            "leaves will be fitted to these instead: pessimistic pruning is meant for the training rows"
        )
