"""A tree as a few flat arrays. Only the engine, forests, storage and ONNX see this form."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import numpy as np
from attrs import evolve, field, fields, frozen
from numpy.typing import ArrayLike

from purecart._support.arrays import Array, Floats, Ints, sealed
from purecart._support.limits import MAX_WEIGHT
from purecart.data.schema import Schema
from purecart.errors import ModelError
from purecart.tree.counts import FEW_CLASSES, SparseMatrix
from purecart.tree.summaries import decide, decide_sparse, overruled, probabilities

OBLIQUE = -1  # in `feature`
EVERY_CHILD = -1  # in `missing`

# The fields of Packed, by what they have an entry for, and those that hold whole numbers.
PER_QUESTION = "feature", "threshold", "missing", "unseen", "terms"
PER_TERM = "term_key", "term_value"
PER_SURROGATE = "owner", "flipped", "agreement", "adjusted"
WHOLE = "arity", "rows", "feature", "missing", "unseen", "terms", "term_key", "owner", "present", "label"


def narrow(values: ArrayLike) -> Array[Any]:
    """A sealed copy in the smallest type that loses nothing, so that equal values have equal bytes."""
    array = np.asarray(values)
    if array.dtype == object:  # huge integers or fractions, whose bytes are only pointers
        array = array.astype(float)
    low, high = (array.min(), array.max()) if array.size else (0, 0)
    if low >= -(2**31) and high < 2**32:
        small = array.astype(np.promote_types(np.min_scalar_type(int(low)), np.min_scalar_type(int(high))))
        if array.dtype.kind != "f" or np.array_equal(small, array):
            return sealed(small)
    return sealed(array.astype(float) + 0.0)


def _held(values: ArrayLike) -> Array[Any]:
    """An array that is sealed already is kept in the type that its maker chose."""
    is_sealed = isinstance(getattr(values, "base", None), bytes)
    return values if is_sealed and isinstance(values, np.ndarray) else narrow(values)


NOTHING = narrow(())


def _unless_blank(values: ArrayLike) -> Array[Any]:
    held = _held(values)
    return NOTHING if not held.size or np.isnan(held).all() else held


def _unless_zeros(values: ArrayLike) -> Array[Any]:
    return _held(values) if np.count_nonzero(values) else NOTHING


@frozen(eq=False, getstate_setstate=False)
class Packed:
    """Nodes in preorder. The questions are those of the branches in order, and then all their surrogates."""

    # For each node. `weights` has a column for each class, or one; `value` and `spread` are for regression.
    # With several targets, those two and `estimate` have a column for each.
    arity: Array[Any] = field(converter=_held)
    rows: Array[Any] = field(converter=_held)
    weights: Array[Any] = field(converter=_held)
    value: Array[Any] = field(converter=_held)
    spread: Array[Any] = field(converter=_held)
    # For each question. A Partition has a term for each category, and an Oblique one for each feature.
    feature: Array[Any] = field(converter=_held)
    threshold: Array[Any] = field(converter=_held)
    missing: Array[Any] = field(converter=_held)
    unseen: Array[Any] = field(converter=_held)
    terms: Array[Any] = field(converter=_held)
    # For each term: a category (in rising order) and its child, or a feature and its coefficient.
    term_key: Array[Any] = field(converter=_held)
    term_value: Array[Any] = field(converter=_held)
    # For each surrogate. `owner` is its branch's position among the branches.
    owner: Array[Any] = field(converter=_held, default=NOTHING)
    flipped: Array[Any] = field(converter=_held, default=NOTHING)
    agreement: Array[Any] = field(converter=_held, default=NOTHING)
    adjusted: Array[Any] = field(converter=_held, default=NOTHING)
    # For each node, with NaN for None. It is empty if no node has one.
    estimate: Array[Any] = field(converter=_unless_blank, default=NOTHING)
    # With more than FEW_CLASSES, `weights` is empty. Each node then has some classes `present`, and each of
    # those has a `label` (its position, in rising order) and a `count` (its weight, which is not 0).
    present: Array[Any] = field(converter=_held, default=NOTHING)
    label: Array[Any] = field(converter=_held, default=NOTHING)
    count: Array[Any] = field(converter=_held, default=NOTHING)
    # For each question. It is empty if none is, and does not count in `equals`.
    learned: Array[Any] = field(converter=_unless_zeros, default=NOTHING)

    def arrays(self) -> Mapping[str, Array[Any]]:
        return {attribute.name: getattr(self, attribute.name) for attribute in fields(Packed)}

    def equals(self, other: "Packed") -> bool:
        pairs = zip(_compared(self), _compared(other), strict=True)
        return all(np.array_equal(a, b, equal_nan=a is self.estimate) for a, b in pairs)

    def contents(self) -> tuple[object, ...]:
        """A hashable value that is equal just when two packed trees are."""
        return tuple((array.dtype.str, array.base) for array in map(narrow, _compared(self)))

    def sparse(self, schema: Schema[object]) -> SparseMatrix | None:
        """The weights of the classes, if they are many."""
        if not len(self.present):
            return None
        return SparseMatrix(self.present, self.label, self.count, len(schema.classes))

    def sparse_outputs(self, schema: Schema[object]) -> SparseMatrix | None:
        """Every node's probabilities that are not 0, if the classes are many."""
        sparse = self.sparse(schema)
        return sparse and sparse.scaled(schema.prior_weights).shares()

    def outputs(self, schema: Schema[object]) -> Floats:
        """`summaries.output` for every node, zeros and all."""
        if sparse := self.sparse_outputs(schema):
            return sparse.dense()
        values = self.value if schema.targets else self.value[:, None]
        own = probabilities(self.weights.astype(float), schema) if schema.classes else values
        return overruled(np.asarray(own, float), self.estimate.astype(float))

    def decisions(self, schema: Schema[object]) -> Ints:
        """The position of the class that each node predicts."""
        if sparse := self.sparse_outputs(schema):
            return decide_sparse(sparse, schema)
        return decide(self.outputs(schema), schema)

    def __reduce__(self) -> tuple[object, ...]:
        arrays = _all_arrays(self)
        while len(arrays) > REQUIRED and arrays[-1].shape == (0,):
            arrays = arrays[:-1]
        return _from_bytes, tuple([(a.shape, a.dtype.str, a.tobytes()) for a in arrays])


REQUIRED = sum(attribute.default is not NOTHING for attribute in fields(Packed))
_all_arrays = attrgetter(*(attribute.name for attribute in fields(Packed)))
_compared = attrgetter(*(attribute.name for attribute in fields(Packed) if attribute.name != "learned"))


def weight_fields(weights: Array[Any] | SparseMatrix) -> dict[str, Array[Any]]:
    """The fields of Packed that hold a matrix of nodes by classes, in the form that suits its width."""
    if isinstance(weights, SparseMatrix) and weights.classes > FEW_CLASSES:
        return {
            "weights": NOTHING,
            "present": weights.sizes,
            "label": weights.labels,
            "count": weights.weights,
        }
    if isinstance(weights, SparseMatrix):
        return {"weights": weights.dense()}
    is_wide = weights.ndim == 2 and weights.shape[1] > FEW_CLASSES
    return weight_fields(SparseMatrix.of_dense(weights)) if is_wide else {"weights": weights}


def _from_bytes(*arrays: tuple[tuple[int, ...], str, bytes]) -> Packed:
    """Arrays on a pickle's own bytes are sealed without a copy. An older pickle has all of its zeros."""
    packed = Packed(*[np.ndarray(*array) for array in arrays])
    return (
        evolve(packed, **weight_fields(packed.weights)) if packed.weights.shape[-1] > FEW_CLASSES else packed
    )


def _require(holds: ArrayLike, what: str, fault: str) -> None:
    if not np.asarray(holds).all():
        place = f" {np.argwhere(np.logical_not(holds))[0][0]}" if np.ndim(holds) else ""
        raise ModelError(f"the tree is not valid: {what}{place} {fault}")


def check(tree: Packed, schema: Schema[object]) -> Packed:
    """Refuse a tree that is not well formed, so that no bad index ever reaches a kernel."""
    _check_shapes(tree, schema)
    arity = tree.arity.astype(np.intp)
    still_open = np.cumsum(arity - 1)
    _require((arity == 0) | (arity >= 2), "node", "must have no children, or at least two")
    _require((still_open[:-1] >= 0).all() and still_open[-1] == -1, "its nodes", "do not make one tree")
    _require(tree.rows >= 0, "node", "has a negative number of rows")
    _check_weights(tree, schema)
    _require(np.isfinite(tree.value) & (tree.spread >= 0), "node", "has a bad value or spread")
    if tree.estimate.size:
        _require(len(schema.classes) in (0, 2), "estimates", "are for regression or two classes")
        is_wrong = (tree.estimate < 0) | (tree.estimate > 1) if schema.classes else np.isinf(tree.estimate)
        is_blank = np.isnan(tree.estimate).reshape(len(arity), -1)
        _require(~is_wrong, "node", "has a bad estimate")
        _require(is_blank == is_blank[:, :1], "node", "has estimates for only some targets")
    branches, owner = arity[arity > 0], tree.owner.astype(np.intp)
    is_owned = (owner >= 0) & (owner < len(branches)) & (np.diff(owner, prepend=0) >= 0)
    _require(is_owned, "surrogate", "has no branch")
    is_two_way = (branches[owner] == 2) & ((tree.flipped == 0) | (tree.flipped == 1))
    _require(is_two_way, "surrogate", "must have two answers")
    _require((abs(tree.agreement) <= 1) & (abs(tree.adjusted) <= 1), "surrogate", "has an agreement beyond 1")
    _check_questions(tree, schema, np.concatenate([branches, branches[owner]]))
    return tree


def check_sparse(counts: SparseMatrix) -> SparseMatrix:
    """Refuse weights that do not make a matrix."""
    sizes, labels, weights, classes = counts
    _require((sizes >= 0).all() and sizes.sum() == len(labels), "its counts", "do not add up")
    is_rising = np.diff(counts.nodes * classes + labels, prepend=-1) > 0
    _require((labels >= 0) & (labels < classes) & is_rising, "count", "repeats a class or names none")
    _require(weights > 0, "count", "has a bad weight")
    return counts


def _check_weights(tree: Packed, schema: Schema[object]) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse := tree.sparse(schema):
            weight = check_sparse(sparse).scaled(schema.prior_weights).totals()
        else:
            weight = tree.weights @ np.array(schema.prior_weights or [1.0] * tree.weights.shape[1])
    _require(tree.weights >= 0, "node", "has a bad weight")
    _require((weight > 0) & (weight <= 2 * MAX_WEIGHT), "node", "has a bad weight")


def _check_shapes(tree: Packed, schema: Schema[object]) -> None:
    nodes, surrogates = tree.arity.size, tree.owner.size
    _require(nodes > 0, "it", "has no nodes")
    is_sparse = len(schema.classes) > FEW_CLASSES
    of_values = (nodes, len(schema.targets)) if schema.targets else (nodes,)
    shapes: dict[str, tuple[object, ...]] = {
        **dict.fromkeys(("arity", "rows"), (nodes,)),
        "weights": (0,) if is_sparse else (nodes, len(schema.classes) or 1),
        "present": (nodes * is_sparse,),
        **dict.fromkeys(("label", "count"), (tree.label.size * is_sparse,)),
        **dict.fromkeys(("value", "spread"), (0,) if schema.classes else of_values),
        "estimate": of_values if tree.estimate.size else (0,),
        **dict.fromkeys(PER_SURROGATE, (surrogates,)),
        **dict.fromkeys(PER_QUESTION, (np.count_nonzero(tree.arity) + surrogates,)),
        "learned": (tree.learned.size and tree.feature.size,),
        **dict.fromkeys(PER_TERM, (tree.term_key.size,)),
    }
    for name, shape in shapes.items():
        _require(getattr(tree, name).shape == shape, name, f"must have shape {shape}")
    for name in WHOLE:
        _require(getattr(tree, name).dtype.kind != "f", name, "must hold small whole numbers")


def _check_questions(tree: Packed, schema: Schema[object], answers: Array[Any]) -> None:
    feature, terms = tree.feature.astype(np.intp), tree.terms.astype(np.intp)
    _require((feature >= OBLIQUE) & (feature < len(schema.columns)), "question", "has no column")
    _require(
        (tree.missing >= EVERY_CHILD) & (tree.missing < answers), "question", "has no such missing child"
    )
    _require((tree.unseen >= 0) & (tree.unseen < answers), "question", "has no such unseen child")
    _require((terms >= 0).all() and terms.sum() == len(tree.term_key), "its terms", "do not add up")
    # The extra last entry of each table is the one that OBLIQUE finds.
    kinds = np.array([*(column.kind for column in schema.columns), "oblique"])
    keys = np.array([*(len(column.categories) for column in schema.columns), len(schema.columns)])
    is_partition, is_oblique = ((kinds == "category") | (kinds == "ordered"))[feature], feature == OBLIQUE
    _require(is_partition | ((answers == 2) & (tree.unseen == 0)), "question", "must have two answers")
    _require(
        np.where(is_partition, tree.threshold == 0, ~np.isnan(tree.threshold)), "question", "has a bad value"
    )
    _require((terms > 0) == (is_partition | is_oblique), "question", "has the wrong number of terms")
    _require(answers <= terms + 2, "question", "has empty groups")
    for position in np.unique(feature[~(is_partition | is_oblique | (kinds == "number")[feature])]):
        _check_times(tree.threshold[feature == position].astype(float), schema, position)
    is_blank = np.array([*(column.is_blank for column in schema.columns), False])
    _require(~is_blank[feature], "question", "asks about a column that held only gaps")
    asker = np.repeat(np.arange(len(terms)), terms)
    key, value = tree.term_key.astype(np.intp), tree.term_value
    _require((key >= 0) & (key < keys[feature[asker]]), "term", "names no category or column")
    is_rising = (np.diff(asker, prepend=-1) > 0) | (np.diff(key, prepend=-1) > 0)
    is_child = (value >= 0) & (value < answers[asker]) & (value == np.floor(value))
    _require(is_oblique[asker] | (is_rising & is_child), "term", "repeats a category or has no child")
    is_number = ((kinds == "number") & ~is_blank)[np.where(is_oblique[asker], key, OBLIQUE)]
    is_multiple = is_number & np.isfinite(value)
    _require(is_partition[asker] | is_multiple, "term", "must be a finite multiple of a number")


def _check_times(thresholds: Floats, schema: Schema[object], position: int) -> None:
    column, finite = schema.columns[position], thresholds[thresholds != np.inf]
    low, high = column.span
    fits = ((finite >= low) & (finite <= high)).all() and not (finite % column.grain).any()
    _require(fits, f"a threshold on {column.name!r}", f"is not a {column.kind}")
