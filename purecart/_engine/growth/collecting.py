"""From the lists that the grower wrote to packed trees."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from purecart._engine.growth.workspace import ASKED, HEAVIER, Work
from purecart._rules.conventions import outweighs
from purecart._support.arrays import Array, Floats, Ints, sealed
from purecart.tree.counts import FEW_CLASSES
from purecart.tree.packed import NOTHING, OBLIQUE, Packed, narrow

Lengths = tuple[int, ...]


class Piece(NamedTuple):
    """A stretch of each of a workspace's lists, and the lengths that they had before it."""

    nodes: Array[Any]
    counts: Array[Any]
    questions: Array[Any]
    terms: Array[Any]
    figures: Floats
    since: Lengths


def lengths_of(work: Work) -> Lengths:
    return tuple(work.at[name] for name in Piece._fields[:4])


def piece_of(work: Work, since: Lengths = (0, 0, 0, 0)) -> Piece:
    lists = work.lists.nodes, work.lists.counts, work.lists.questions, work.lists.terms
    nodes, counts, questions, terms = (x[a:b] for x, a, b in zip(lists, since, lengths_of(work), strict=True))
    return Piece(nodes, counts, questions, terms, work.lists.figures[since[0] :][: len(nodes)], since)


def collect(work: Work, pieces: Sequence[Piece]) -> Packed:
    """The nodes in preorder, and in narrow types."""
    if work.recipe.max_leaves:
        pieces = [_best_first_in_preorder(pieces[0], work.classes)]
    elif pieces[1:]:
        pieces = _end_to_end(pieces, work.classes)

    def joined(list_name: str, name: str, kind: Any = None) -> Array[Any]:
        return np.concatenate(
            [getattr(piece, list_name)[name] for piece in pieces], dtype=kind, casting="unsafe"
        )

    order = None if work.recipe.learns_missing else joined("questions", "role").argsort(kind="stable")

    def asked(name: str, kind: Any = None) -> Array[Any]:
        """A field of the branches' questions, and then of the surrogates."""
        return (
            joined("questions", name, kind) if order is None else joined("questions", name, kind).take(order)
        )

    total, askers = joined("nodes", "weight"), asked("node")
    branches = askers if order is None else askers[asked("role") == ASKED]
    arity, heavier = np.zeros(len(total), np.int8), np.zeros(len(askers), np.int8)
    arity[branches], first = 2, total.take(branches + 1)
    heavier[: len(branches)] = outweighs(total.take(branches) - first, first)
    kind = np.min_scalar_type(int(total.max())) if work.roots.is_whole else np.dtype(float)
    weights = _weights(work, total, kind, joined("counts", "place"), joined("counts", "weight", kind))
    feature, missing = asked("feature", np.min_scalar_type(-len(work.table.codes) - 1)), asked("missing")
    sizes, keys, values = asked("terms", np.min_scalar_type(work.recipe.most_terms)), NOTHING, NOTHING
    if sizes.any():
        ends = sizes.cumsum(dtype=np.intp)
        places = np.repeat(asked("first_term") - (ends - sizes), sizes) + np.arange(ends[-1])
        keys, values = (joined("terms", name).take(places) for name in ("key", "value"))

    def figure(name: str, start: int) -> Array[Any]:
        """The nodes' values or spreads."""
        if not (targets := work.vectors.targets):
            return NOTHING if work.classes else sealed(joined("nodes", name))
        first, *others = (piece.figures[:, start : start + targets] for piece in pieces)
        return sealed(np.concatenate([first, *others]) if others else first)

    of_surrogates = slice(len(branches), None)
    surrogates = {
        name: asked(name)[of_surrogates] for name in ("flipped", "agreement", "adjusted") if order is not None
    }
    return Packed(
        arity=sealed(arity),
        rows=sealed(joined("nodes", "rows", np.min_scalar_type(len(work.table.targets)))),
        **weights,
        value=figure("value", 0),
        spread=figure("spread", work.vectors.table.shape[1]),
        feature=sealed(feature),
        threshold=sealed(asked("threshold")),
        missing=sealed(missing + (missing == HEAVIER) * (heavier - HEAVIER)),
        unseen=sealed(heavier * ((sizes > 0) & (feature != OBLIQUE))),
        terms=sealed(sizes),
        term_key=keys,
        term_value=values,
        owner=NOTHING if order is None else branches.searchsorted(askers[of_surrogates]),
        **surrogates,
        learned=sealed(missing != HEAVIER) if work.recipe.learns_missing else NOTHING,
    )


def _weights(work: Work, total: Floats, kind: Any, places: Ints, counts: Array[Any]) -> dict[str, Array[Any]]:
    """The fields for the nodes' weights, given those that are not 0 and their places in the whole matrix."""
    if work.classes <= FEW_CLASSES:
        weights = np.zeros((len(total), work.classes), kind) if work.classes else total.astype(kind)[:, None]
        weights.ravel()[places] = counts
        return {"weights": sealed(weights)}
    order = places.argsort(kind="stable") if work.recipe.max_leaves else slice(None)
    sizes = np.bincount(places // work.classes)
    labels = (places[order] % work.classes).astype(np.min_scalar_type(work.classes))
    return {
        "weights": NOTHING,
        "present": narrow(sizes),
        "label": sealed(labels),
        "count": narrow(counts[order]),
    }


def _preorder(nodes: Array[Any]) -> Ints:
    """A node's rows start no later than its descendants' do, and it has more of them."""
    return np.argsort(nodes["start"].astype(np.int64) << 32 | ~nodes["rows"])


def _end_to_end(pieces: Sequence[Piece], classes: int) -> list[Piece]:
    """Put in order the pieces of a tree, each in preorder, and make what they refer to follow."""
    ordered = [pieces[i] for i in _preorder(np.array([piece.nodes[0] for piece in pieces]))]
    nodes, terms = 0, 0
    for piece in ordered:
        first_node, _, _, first_term = piece.since
        piece.counts["place"] += (nodes - first_node) * classes
        piece.questions["node"] += nodes - first_node
        piece.questions["first_term"] += terms - first_term
        nodes, terms = nodes + len(piece.nodes), terms + len(piece.terms)
    return ordered


def _best_first_in_preorder(piece: Piece, classes: int) -> Piece:
    """The questions that its leaves never came to ask are dropped."""
    order, counts, questions = _preorder(piece.nodes), piece.counts, piece.questions
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    node, label = np.divmod(counts["place"], classes)
    counts["place"], questions["node"] = places.take(node) * classes + label, places.take(questions["node"])
    kept = np.flatnonzero(questions["role"])
    kept = kept.take(questions["node"].take(kept).argsort(kind="stable"))
    return piece._replace(
        nodes=piece.nodes.take(order), questions=questions.take(kept), figures=piece.figures[order]
    )


def separate(joined: Packed, ends: list[list[int]]) -> list[Packed]:
    """Cut apart binary trees that were packed end to end, given where their nodes and terms end."""
    nodes = [0, *(end for end, _ in ends)]
    questions = [(end - trees) // 2 for trees, end in enumerate(nodes)]
    terms = [0, *(end for _, end in ends)]

    def pieces(array: Array[np.generic], bounds: list[int]) -> list[Array[np.generic]]:
        return [sealed(array[a:b]) for a, b in pairwise(bounds)] if len(array) else [NOTHING] * len(ends)

    bounds = [nodes] * 5 + [questions] * 5 + [terms] * 2  # for the fields of Packed, up to the surrogates'
    if len(joined.present) or len(joined.learned):
        counts = (
            np.append(0, joined.present.cumsum(dtype=np.intp))[nodes].tolist() if len(joined.present) else []
        )
        bounds += [nodes] * 6 + [counts] * 2 + [questions]  # the five fields before `present` are empty
    return list(map(Packed, *map(pieces, joined.arrays().values(), bounds)))
