"""Several trees as one, so that a single pass over arrays serves them all."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve
from numpy.typing import ArrayLike

from purecart._support.arrays import sealed
from purecart.data.schema import Column
from purecart.tree.model import Tree, from_packed, packed_form
from purecart.tree.packed import PER_QUESTION, PER_SURROGATE, PER_TERM, Packed


def grafted(trees: Sequence[Tree[object]]) -> Tree[object]:
    """Trees of one schema as the children of a new root, which reads a tree's position in a new last column.

    The root has the rows of them all, but otherwise the first tree's summary. One tree is left as it is.
    """
    if len(trees) == 1:
        return trees[0]
    packs, schema, places = list(map(packed_form, trees)), trees[0].schema, np.arange(len(trees))
    first, rows = packs[0], sum(int(pack.rows[0]) for pack in packs)
    root: dict[str, ArrayLike] = {
        **{"arity": [len(trees)], "rows": [rows], "weights": first.weights[:1]},
        **{"value": first.value[:1], "spread": first.spread[:1], "feature": [len(schema.columns)]},
        **{"threshold": [0.0], "missing": [0], "unseen": [0], "terms": [len(trees)]},
        **{"term_key": places, "term_value": places},
    }
    if len(first.present):
        own = slice(first.present[0])
        root |= {"present": first.present[:1], "label": first.label[own], "count": first.count[own]}
    arrays = {name: np.concatenate([own, *(getattr(p, name) for p in packs)]) for name, own in root.items()}
    if any(len(pack.estimate) for pack in packs):
        estimates = [
            p.estimate if len(p.estimate) else np.full((len(p.arity), *p.value.shape[1:]), np.nan)
            for p in packs
        ]
        arrays["estimate"] = np.concatenate([estimates[0][:1], *estimates])
    if any(len(pack.owner) for pack in packs):
        arrays |= _with_surrogates_last(arrays, packs)
    column = Column(max(schema.features, key=len, default="") + "'s tree", "category", places.tolist())
    packed = Packed(**{name: sealed(array) for name, array in arrays.items()})
    return from_packed(packed, evolve(schema, columns=(*schema.columns, column)))


def _with_surrogates_last(arrays: dict[str, np.ndarray], packs: Sequence[Packed]) -> dict[str, np.ndarray]:
    """Move each tree's surrogates behind the questions of all the branches."""
    counts = np.array([(1, 0), *((len(p.feature) - len(p.owner), len(p.owner)) for p in packs)])
    is_surrogate = np.repeat(np.arange(counts.size) % 2 == 1, counts.ravel())
    questions, terms = (x.argsort(stable=True) for x in (is_surrogate, is_surrogate.repeat(arrays["terms"])))
    own = {name: np.concatenate([getattr(pack, name) for pack in packs]) for name in PER_SURROGATE}
    return {
        **{name: arrays[name][questions] for name in PER_QUESTION},
        **{name: arrays[name][terms] for name in PER_TERM},
        **own,
        "owner": own["owner"] + counts[:-1, 0].cumsum().repeat(counts[1:, 1]),
    }
