"""From the lists that the grower wrote to packed trees."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from purecart._engine.growth.workspace import ASKED, HEAVIER, Work
from purecart.arrays import Array, sealed
from purecart.scalar.conventions import outweighs
from purecart.tree.packed import NOTHING, OBLIQUE, Packed


class Lists(NamedTuple):
    nodes: Array[Any]
    counts: Array[Any]
    questions: Array[Any]
    terms: Array[Any]


def collect(works: Sequence[Work], is_in_preorder: bool) -> Packed:
    """The nodes in preorder, and in narrow types."""
    work, lists = works[0], _joined(works)
    nodes, counts, questions, terms = lists if is_in_preorder else _in_preorder(lists, work.classes)
    branches, surrogates = questions["node"].astype(np.intp), {}
    if not work.learns_missing:
        is_asked = questions["role"] == ASKED
        branches, stand_ins = branches[is_asked], questions[~is_asked]
        surrogates = {name: stand_ins[name] for name in ("flipped", "agreement", "adjusted")}
        surrogates["owner"] = branches.searchsorted(stand_ins["node"])
        questions = questions.take(questions["role"].argsort(kind="stable"))
    arity, heavier, total = (
        np.zeros(len(nodes), np.int8),
        np.zeros(len(questions), np.int8),
        nodes["weight"].copy(),
    )
    arity[branches], first = 2, total.take(branches + 1)
    heavier[: len(branches)] = outweighs(total.take(branches) - first, first)  # type: ignore[arg-type]
    kind = np.min_scalar_type(int(total.max())) if work.is_whole else np.dtype(float)
    weights = np.zeros((len(nodes), work.classes), kind) if work.classes else total.astype(kind)[:, None]
    weights.ravel()[counts["place"]] = counts["weight"]
    sizes, missing = _narrowed(questions["terms"], work.most_terms), questions["missing"].copy()
    if len(terms):
        ends = sizes.cumsum(dtype=np.intp)
        terms = terms.take(
            np.repeat(questions["first_term"] - (ends - sizes), sizes) + np.arange(ends[-1:].sum())
        )
    return Packed(
        arity=sealed(arity),
        rows=_narrowed(nodes["rows"], len(work.all_targets)),
        weights=sealed(weights),
        value=NOTHING if work.classes else sealed(nodes["value"].copy()),
        spread=NOTHING if work.classes else sealed(nodes["spread"].copy()),
        feature=_narrowed(questions["feature"], -len(work.codes) - 1),
        threshold=sealed(questions["threshold"].copy()),
        missing=sealed(missing + (missing == HEAVIER) * (heavier - HEAVIER)),
        unseen=sealed(heavier * ((sizes > 0) & (questions["feature"] != OBLIQUE) if len(terms) else False)),
        terms=sizes,
        term_key=terms["key"] if len(terms) else NOTHING,
        term_value=terms["value"] if len(terms) else NOTHING,
        **surrogates,
    )


def _narrowed(array: Array[Any], extreme: int) -> Array[Any]:
    return sealed(array.astype(np.min_scalar_type(extreme)))


def _joined(works: Sequence[Work]) -> Lists:
    """The threads' lists end to end."""
    parts, nodes, terms = [], 0, 0
    for work in works:
        at = work.at
        part = Lists(
            work.nodes[: at["nodes"]],
            work.counts[: at["counts"]],
            work.questions[: at["questions"]],
            work.term_list[: at["terms"]],
        )
        if len(works) == 1:
            return part
        part.counts["place"] += nodes * work.classes
        part.questions["node"] += nodes
        part.questions["first_term"] += terms
        parts.append(part)
        nodes, terms = nodes + len(part.nodes), terms + len(part.terms)
    # numpy copies bytes several times as fast as records.
    return Lists(
        *(
            np.concatenate([x.view(np.uint8) for x in each]).view(each[0].dtype)
            for each in zip(*parts, strict=True)
        )
    )


def _in_preorder(lists: Lists, classes: int) -> Lists:
    """A node's rows start no later than its descendants' do, and it has more of them."""
    nodes, counts, questions, terms = lists
    order = np.argsort(nodes["start"].astype(np.int64) << 32 | ~nodes["rows"], kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    node, label = np.divmod(counts["place"], classes)
    counts["place"], questions["node"] = places.take(node) * classes + label, places.take(questions["node"])
    kept = np.flatnonzero(questions["role"])
    kept = kept.take(questions["node"].take(kept).argsort(kind="stable"))
    return Lists(nodes.take(order), counts, questions.take(kept), terms)


def separate(joined: Packed, ends: list[list[int]]) -> list[Packed]:
    """Cut apart binary trees that were packed end to end, given where their nodes and terms end."""
    nodes = [0, *(end for end, _ in ends)]
    questions = [(end - trees) // 2 for trees, end in enumerate(nodes)]
    terms = [0, *(end for _, end in ends)]

    def pieces(array: Array[np.generic], bounds: list[int]) -> list[Array[np.generic]]:
        return [sealed(array[a:b]) for a, b in pairwise(bounds)] if len(array) else [NOTHING] * len(ends)

    bounds = [nodes] * 5 + [questions] * 5 + [terms] * 2  # for the fields of Packed, up to the surrogates'
    return list(map(Packed, *map(pieces, joined.arrays().values(), bounds)))
