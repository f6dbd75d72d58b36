"""A model's trees, laid out for walking.

Each node has a slot of 16 bytes, and siblings have neighbouring slots, so that a step down is an addition.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from purecart._support.arrays import Array, Codes, Floats, Ints
from purecart._support.caching import cached_on
from purecart.data.schema import Schema
from purecart.learn.predict import child_shares
from purecart.tree.counts import FEW_CLASSES, SparseMatrix
from purecart.tree.forest import Forest, Model, ballots, summable
from purecart.tree.model import Tree, packed_form
from purecart.tree.nodes import Branch, preorder
from purecart.tree.packed import EVERY_CHILD, OBLIQUE, Packed
from purecart.tree.summaries import decide, decide_sparse, probabilities, values_in

Records = Array[np.void]

# A quick step goes to the slot of the first child, plus the answer. A leaf or a SLOW node steps to itself.
NODE = np.dtype([("threshold", "f8"), ("link", "i8")], align=True)
# From its lowest bits up, a link holds that slot, four flags and a feature's position.
FIRST = 2**32 - 1
MISSING_IS_SECOND = 1 << 32
TABLED = 2 << 32  # a Partition whose answers are in `tables`, from the place that `threshold` gives
SLOW = 4 << 32  # any other question, which is read from `questions`
BRANCH = 8 << 32
FEATURE_SHIFT = 36
WIDEST_TABLE = 256

# A question's terms run from `start` to `stop`. `surrogate` is the place of its first, or else 0.
QUESTION = np.dtype(
    [("threshold", "f8")]
    + [(name, "i8") for name in ("start", "stop")]
    + [(name, "i4") for name in ("feature", "missing", "unseen", "first", "arity", "surrogate", "flipped")],
    align=True,
)
TERM = np.dtype([("key", "i8"), ("value", "f8")], align=True)
# With more than FEW_CLASSES, a ballot takes a record for each class that it names. Its first counts them.
LABEL, SHARE, RECORDS = range(3)


class Slots(NamedTuple):
    """The arrays of one tree, or of several end to end."""

    nodes: Records
    details: Codes  # for each slot: a leaf's place in `ballots`, or a SLOW node's in `questions`
    tables: Array[
        np.uint8
    ]  # 0, then for each TABLED node the child of a missing value, each category, an unseen one
    questions: Records
    terms: Records
    ballots: Floats  # what leaves say, times their tree's weight


# The slots, the roots, and how many quick steps most rows need. Plain tuples reach a kernel sooner.
Walker: TypeAlias = tuple[tuple[Any, ...], Ints, int]


class Layout(NamedTuple):
    """All that prediction derives from a model. The last two fields are empty for a forest."""

    slots: Slots
    roots: Ints
    walker: Walker
    outputs: int
    is_forest: bool
    is_fractional: bool
    predictions: Array[np.generic]  # of a tree's ballots or a forest's winners, where those settle them
    total_weight: float = 1.0
    sole: Ints = np.empty(0, np.intp)  # in a forest, each ballot's only column that is not 0, or else -1
    positions: Codes = np.empty(0, np.uint32)  # each slot's position in preorder
    shares: Floats = np.empty(0)  # if fractional, each slot's share of a row that its parent cannot answer


def layout_of(model: Model[object]) -> Layout:
    return cached_on(model, _of_model)


def _of_model(model: Model[object]) -> Layout:
    return _of_tree(model) if isinstance(model, Tree) else _of_forest(summable(model))


def _of_tree(tree: Tree[object]) -> Layout:
    packed, schema = packed_form(tree), tree.schema
    is_fractional = _is_fractional(packed)
    slots, positions = _lay_out(packed, schema, _categories(schema), dict.fromkeys(Slots._fields, 0))
    predictions = (
        schema.labels()[_decisions(slots.ballots, schema)]
        if schema.classes
        else values_in(slots.ballots, schema)
    )
    branches = (node for node in preorder(tree.root) if isinstance(node, Branch)) if is_fractional else ()
    shares = np.concatenate([[1.0], *map(child_shares, branches)])
    roots = np.zeros(1, np.intp)
    return Layout(
        slots=slots,
        roots=roots,
        walker=(tuple(slots), roots, _strides(packed, slots)),
        outputs=schema.n_outputs,
        is_forest=False,
        is_fractional=is_fractional,
        predictions=predictions[:0] if is_fractional else predictions,
        positions=positions,
        shares=shares,
    )


def _of_forest(forest: Forest[object]) -> Layout:
    packs, categories = list(map(packed_form, forest.trees)), _categories(forest.schema)
    parts, roots, starts = [], [], dict.fromkeys(Slots._fields, 0)
    for packed, weight in zip(packs, forest.weights, strict=True):
        slots, _ = _lay_out(packed, forest.schema, categories, starts)
        parts.append(slots._replace(ballots=_cast(slots.ballots, weight, forest)))
        roots.append(starts["nodes"])
        starts = {name: starts[name] + len(array) for name, array in slots._asdict().items()}
    slots, strides = Slots(*map(_join, *parts)), _strides(packs[0], parts[0])
    is_cast = slots.ballots[: None if len(forest.classes) <= FEW_CLASSES else 0] != 0
    is_fractional, firsts = any(map(_is_fractional, packs)), np.array(roots, np.intp)
    weighs_costs = forest.schema.costs and forest.vote == "average"
    return Layout(
        slots=slots,
        roots=firsts,
        walker=(tuple(slots), firsts, strides),
        outputs=forest.schema.n_outputs,
        is_forest=True,
        is_fractional=is_fractional,
        predictions=np.empty(0) if is_fractional or weighs_costs else forest.schema.labels(),
        total_weight=forest.total_weight,
        sole=np.where(is_cast.sum(axis=1) == 1, is_cast.argmax(axis=1), -1),
    )


def _decisions(said: Floats, schema: Schema[object]) -> Ints:
    """The class that each record's ballot chooses."""
    if len(schema.classes) <= FEW_CLASSES:
        return decide(said, schema)
    sizes = said[said[:, RECORDS] > 0, RECORDS].astype(np.intp)
    shares = SparseMatrix(sizes, said[:, LABEL].astype(np.intp), said[:, SHARE], len(schema.classes))
    return np.repeat(decide_sparse(shares, schema), sizes)


def _cast(said: Floats, weight: float, forest: Forest[object]) -> Floats:
    """What a tree's leaves say, as its ballots in a forest."""
    if len(forest.classes) <= FEW_CLASSES:
        return weight * ballots(said, forest)
    if forest.vote == "average":
        return np.asarray(said * (1.0, weight, 1.0))
    return np.column_stack([_decisions(said, forest.schema), np.full((len(said), 2), (weight, 1.0))])


def _join(*parts: Array[Any]) -> Array[Any]:
    """`concatenate`, which would copy records a field at a time."""
    joined = np.concatenate([part.reshape(-1).view(np.uint8) for part in parts])
    return joined.view(parts[0].dtype).reshape(-1, *parts[0].shape[1:])


def _categories(schema: Schema[object]) -> Ints:
    """The number of categories of each feature, and 0 for OBLIQUE."""
    return np.array([*(len(column.categories) for column in schema.columns), 0])


def _is_fractional(tree: Packed) -> bool:
    return bool((tree.missing[: np.count_nonzero(tree.arity)] == EVERY_CHILD).any())


def _strides(tree: Packed, slots: Slots) -> int:
    """The training rows' mean depth, or 1 if rows may have to wait at SLOW nodes."""
    depth = float(tree.rows[tree.arity > 0].sum()) / float(tree.rows[0])
    return 1 if len(slots.questions) else min(math.ceil(depth), 24)


def _preorder_positions(arity: Ints, branches: Ints, firsts: Ints) -> Ints:
    """The node in each slot.

    A preorder walk pushes a branch's children on a stack, in the order of their slots' groups, and pops
    nodes in preorder. At each height of the stack, the k-th slot pushed is the k-th node popped.
    """
    popped_at = np.cumsum(arity - 1) - (arity - 1)
    last_slots = firsts + arity[branches] - 1
    pushed_at = np.append(0, np.repeat(popped_at[branches] + last_slots, arity[branches])) - np.arange(
        len(arity)
    )
    small = np.min_scalar_type(popped_at.max())  # which numpy sorts in linear time
    positions = np.empty(len(arity), np.intp)
    positions[pushed_at.astype(small).argsort(stable=True)] = popped_at.astype(small).argsort(stable=True)
    return positions


def _lay_out(
    tree: Packed, schema: Schema[object], categories: Ints, starts: dict[str, int]
) -> tuple[Slots, Codes]:
    """One tree's slots, and their positions in preorder. `starts` counts what earlier trees have filled."""
    arity = tree.arity.astype(np.intp)
    branches, leaves = np.flatnonzero(arity > 0), np.flatnonzero(arity == 0)
    firsts = 1 + np.cumsum(arity[branches]) - arity[branches]
    positions, slots = _preorder_positions(arity, branches, firsts), np.empty(len(arity), np.intp)
    slots[positions] = np.arange(len(arity))
    firsts += starts["nodes"]

    own = slice(len(branches))
    feature, threshold = tree.feature[own].astype(np.intp), tree.threshold[own].astype(float)
    is_slow = (feature == OBLIQUE) | (categories[feature] > WIDEST_TABLE - 2) | _is_fractional(tree)
    is_slow[tree.owner] = True
    is_tabled = (tree.terms[own] > 0) & ~is_slow & (arity[branches] <= WIDEST_TABLE)
    is_slow |= (tree.terms[own] > 0) & ~is_tabled
    tables, places = _tables(tree, np.flatnonzero(is_tabled), categories)
    threshold[is_tabled] = starts["tables"] + places
    flags = BRANCH + TABLED * is_tabled + MISSING_IS_SECOND * (tree.missing[own] == 1)

    nodes, details = np.empty(len(arity), NODE), np.empty(len(arity), np.uint32)
    nodes["threshold"], nodes["link"] = np.inf, starts["nodes"] + np.arange(len(arity))
    quick, slow = slots[branches[~is_slow]], slots[branches[is_slow]]
    nodes["threshold"][quick] = threshold[~is_slow]
    nodes["link"][quick] = (feature << FEATURE_SHIFT | flags | firsts)[~is_slow]
    nodes["link"][slow] |= BRANCH | SLOW
    details[slow] = starts["questions"] + np.flatnonzero(is_slow)
    questions, terms = (
        question_records(tree, firsts, starts) if len(slow) else (np.empty(0, QUESTION), np.empty(0, TERM))
    )
    outputs, places = _distinct_outputs(tree, leaves, schema)
    details[slots[leaves]] = starts["ballots"] + places
    return Slots(nodes, details, tables, questions, terms, outputs), positions.astype(np.uint32)


def _tables(tree: Packed, tabled: Ints, categories: Ints) -> tuple[Array[np.uint8], Ints]:
    """The tables of some Partitions, and where in them each has its first category."""
    if not len(tabled):
        return np.empty(0, np.uint8), tabled
    widths = categories[tree.feature[tabled]] + 2
    places = np.cumsum(widths) - widths + 2
    tables = np.insert(np.repeat(tree.unseen[tabled].astype(np.uint8), widths), 0, 0)
    tables[places - 1] = tree.missing[tabled]
    origins = np.zeros(len(tree.terms), np.intp)
    origins[tabled] = places
    origins = np.repeat(origins, tree.terms)
    tables[(origins + tree.term_key)[origins > 0]] = tree.term_value[origins > 0]
    return tables, places


def question_records(tree: Packed, firsts: Ints, starts: dict[str, int]) -> tuple[Records, Records]:
    """Every question, in full. Each surrogate names the next of its branch as its own stand-in."""
    questions, terms = np.zeros(len(tree.feature), QUESTION), np.empty(len(tree.term_key), TERM)
    for name in ("threshold", "feature", "missing", "unseen"):
        questions[name] = getattr(tree, name)
    terms["key"], terms["value"] = tree.term_key, tree.term_value
    questions["stop"] = starts["terms"] + np.cumsum(tree.terms, dtype=np.intp)
    questions["start"] = questions["stop"] - tree.terms
    own, surrogates = questions[: len(firsts)], np.arange(len(firsts), len(questions))
    own["first"], own["arity"] = firsts, tree.arity[tree.arity > 0]
    questions["flipped"][surrogates] = tree.flipped
    is_first = np.diff(tree.owner.astype(np.intp), prepend=-1) > 0
    questions["surrogate"][np.where(is_first, tree.owner, surrogates - 1)] = starts["questions"] + surrogates
    return questions, terms


def _distinct_outputs(tree: Packed, leaves: Ints, schema: Schema[object]) -> tuple[Floats, Ints]:
    """The leaves' outputs, and each leaf's place among them. Among few classes, pure leaves share one."""
    if not schema.classes or len(tree.estimate):
        return tree.outputs(schema)[leaves], np.arange(len(leaves))
    if sparse := tree.sparse(schema):
        shares = sparse.take(leaves).scaled(schema.prior_weights).shares()
        records = np.column_stack([shares.labels, shares.weights, np.zeros(len(shares.labels))])
        records[shares.starts, RECORDS] = shares.sizes
        return records, shares.starts
    weights = tree.weights.take(leaves, axis=0)
    holders, classes = np.divmod(np.flatnonzero(weights > 0), len(schema.classes))
    is_pure = np.bincount(holders)[holders] == 1
    speakers, speaker_of_class = np.arange(len(leaves)), np.zeros(len(schema.classes), np.intp)
    speaker_of_class[classes[is_pure]] = holders[is_pure]
    speakers[holders[is_pure]] = speaker_of_class[classes[is_pure]]
    speaks = speakers == np.arange(len(leaves))
    return probabilities(weights[speaks].astype(float), schema), (np.cumsum(speaks) - 1)[speakers]
