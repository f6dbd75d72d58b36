"""Joining forests."""

from collections.abc import Sequence

from attrs import evolve

from purecart._support import options
from purecart.data.schema import Label
from purecart.errors import ModelError
from purecart.tree.forest import Forest, Origin
from purecart.tree.model import Tree


def merge_forests(first: Forest[Label], *others: Forest[Label]) -> Forest[Label]:
    """The forest of all the forests' trees, in order, with their weights. Merging is associative.

    Their recipes and seeds may differ. `out_of_bag` works on the result if they drew their rows from the
    same data in the same way.

    >>> import purecart as pc
    >>> three, more = pc.grow_forest(pc.iris(), trees=3), pc.grow_forest(pc.iris(), trees=range(3, 5))
    >>> merge_forests(three, more) == pc.grow_forest(pc.iris(), trees=5)
    True
    """
    forests = (first, *others)
    for position, forest in enumerate(forests):
        options.instance(f"argument {position}", forest, Forest, "from grow_forest; pass a list as *forests")
        if forest.schema != first.schema:
            raise ModelError(
                f"forest {position} differs from forest 0 in its columns, targets, classes, costs or loss"
            )
        if forest.vote != first.vote:
            raise ModelError(f"forest {position} does not vote as forest 0 does: use its with_vote")
    trees = [tree for forest in forests for tree in forest.trees]
    weights = [weight for forest in forests for weight in forest.weights]
    origin = _common_origin([forest.origin for forest in forests])
    if origin is not None:
        _refuse_repeats(trees, origin)
    return Forest(trees, vote=first.vote, weights=weights, origin=origin)


def _common_origin(origins: Sequence[Origin | None]) -> Origin | None:
    known = [origin for origin in origins if origin is not None]
    ways = {(origin.fingerprint, origin.sampling, origin.caps) for origin in known}
    if len(known) < len(origins) or len(ways) > 1:
        return None
    return evolve(
        known[0],
        seeds=[seed for origin in known for seed in origin.seeds],
        indexes=[index for origin in known for index in origin.indexes],
    )


def _refuse_repeats(trees: Sequence[Tree[object]], origin: Origin) -> None:
    """Growing "50 more" trees with the same seed gives the first 50 again, which would pass unnoticed."""
    seen: dict[tuple[int, int], list[Tree[object]]] = {}
    for tree, seed, index in zip(trees, origin.seeds, origin.indexes, strict=True):
        if tree in (twins := seen.setdefault((seed, index), [])):
            start = max(origin.indexes) + 1
            raise ModelError(
                f"tree {index} of seed {seed} would be in the forest twice: "
                f"grow new trees with trees=range({start}, ...) or another seed"
            )
        twins.append(tree)
