"""What a node remembers of its training rows, and the predictions that follow from it."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, assert_never

import numpy as np
from attrs import asdict, field, frozen
from attrs.converters import optional

from purecart._rules.conventions import TIE, outweighs
from purecart._support.arrays import Array, Floats, Ints
from purecart._support.pickling import PickledByName
from purecart.data.schema import Schema
from purecart.tree.counts import FEW_CLASSES, Counts, SparseMatrix, SparseRow, compact, present, weights_in


def _show(summary: "Summary") -> str:
    given = (
        f"{name}={value!r}" for name, value in asdict(summary, recurse=False).items() if value is not None
    )
    return f"{type(summary).__name__}({', '.join(given)})"


# To attrs, and so to `evolve` and `asdict`, `counts` is a field like the others. It is held in another form.
@frozen(
    these={"rows": field(), "counts": field(), "estimate": field(default=None)},
    init=False,
    eq=False,
    repr=False,
    slots=False,
)
class ClassSummary(PickledByName):
    """The number of rows, and the weight of each class in the order of the tree's `classes`.

    Where a monotonic constraint overrules the counts, `estimate` is the second class's probability.
    """

    __slots__ = ("__weakref__", "_counts", "estimate", "rows")
    __match_args__ = ("rows", "counts", "estimate")

    rows: int
    _counts: Counts
    estimate: float | None

    def __init__(self, rows: int, counts: Iterable[float] | Counts, estimate: float | None = None) -> None:
        _set_rows(self, rows)
        _set_counts(self, counts if type(counts) is tuple and len(counts) <= FEW_CLASSES else compact(counts))
        _set_estimate(self, estimate)

    @property
    def counts(self) -> tuple[float, ...]:
        """A weight for each class. With many classes the zeros are not stored, so each use makes it anew."""
        held = self._counts
        return tuple(held.as_matrix().dense()[0].tolist()) if isinstance(held, SparseRow) else held

    @property
    def weight(self) -> float:
        return math.fsum(weights_in(self._counts))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ClassSummary):
            return NotImplemented
        return self.rows == other.rows and self._counts == other._counts and self.estimate == other.estimate

    def __hash__(self) -> int:
        return hash((self.rows, self._counts, self.estimate))

    def __getstate__(self) -> dict[str, Any]:
        return {"rows": self.rows, "counts": self._counts, "estimate": self.estimate}

    __repr__ = _show


_set_rows, _set_counts, _set_estimate = (
    vars(ClassSummary)[slot].__set__ for slot in ("rows", "_counts", "estimate")
)


def counts_of(summary: ClassSummary) -> Counts:
    """The counts as they are held."""
    return summary._counts


@frozen(repr=False, getstate_setstate=False)
class ValueSummary(PickledByName):
    """The number of rows, their weight, their centre and their spread about it.

    | The schema's `loss` | `value` | `spread`                      |
    |---------------------|---------|-------------------------------|
    | squared_error       | mean    | standard deviation            |
    | absolute_error      | median  | mean distance from the median |
    | poisson             | mean    | mean deviance                 |

    The node predicts `value`, unless it has an `estimate`: a shrunk Poisson rate, or the nearest value
    that a monotonic constraint allows.
    """

    rows: int
    weight: float
    value: float
    spread: float = 0.0
    estimate: float | None = None

    __repr__ = _show

    @property
    def predicted(self) -> float:
        return self.value if self.estimate is None else self.estimate


def _vector(numbers: Iterable[float]) -> tuple[float, ...]:
    return tuple(numbers)


@frozen(repr=False, getstate_setstate=False)
class VectorSummary(PickledByName):
    """A `ValueSummary` of several targets, with a figure for each in the order of the schema's `targets`.

    >>> VectorSummary(2, 2.0, (1.5, 30.0), (0.5, 10.0)).parts[1]
    ValueSummary(rows=2, weight=2.0, value=30.0, spread=10.0)
    """

    rows: int
    weight: float
    value: tuple[float, ...] = field(converter=_vector)
    spread: tuple[float, ...] = field(converter=_vector)
    estimate: tuple[float, ...] | None = field(default=None, converter=optional(_vector))

    __repr__ = _show

    @property
    def predicted(self) -> tuple[float, ...]:
        return self.value if self.estimate is None else self.estimate

    @property
    def parts(self) -> tuple[ValueSummary, ...]:
        """The summary of each target."""
        figures = zip(self.value, self.spread, self.estimate or [None] * len(self.value), strict=True)
        return tuple(ValueSummary(self.rows, self.weight, *own) for own in figures)


Summary: TypeAlias = ClassSummary | ValueSummary | VectorSummary
"""What a node records of its training rows."""


def stack_estimates(summaries: Sequence[Summary]) -> Floats:
    """Each summary's estimate, with NaN for None. It is empty if none has one."""
    given = [summary.estimate for summary in summaries]
    blank = next((np.full(np.shape(own), np.nan) for own in given if own is not None), None)
    return np.array([] if blank is None else [blank if own is None else own for own in given], float)


def stack_weights(summaries: Sequence[Summary]) -> Array[Any] | SparseMatrix:
    """A row for each summary, with a column for each class, or one."""
    rows = [s._counts if isinstance(s, ClassSummary) else (s.weight,) for s in summaries]
    return SparseMatrix.of_rows(rows) if rows and isinstance(rows[0], SparseRow) else np.array(rows)


def heaviest(weights: Iterable[float]) -> int:
    """The position of the largest weight: the first, if several are tied."""
    listed = list(weights)
    most = max(listed)
    return next(i for i, weight in enumerate(listed) if not outweighs(most, weight))


def probabilities(counts: Floats, schema: Schema[object]) -> Floats:
    """Class weights (along the last axis) as shares, under the schema's priors if it has any."""
    weighted = counts * schema.prior_weights if schema.prior_weights else counts
    shares: Floats = weighted / weighted.sum(axis=-1, keepdims=True)
    return shares


def decide(shares: Floats, schema: Schema[object]) -> Ints:
    """The class of least expected cost, for shares along the last axis: the first, if several are tied."""
    scores = shares @ np.array(schema.costs) if schema.costs else shares
    is_tall = scores.ndim == 2 and len(scores) > 8 * scores.shape[1]
    if is_tall:  # numpy is slow along short rows, so it is given whole columns
        scores = np.asfortranarray(scores)
    if schema.costs:
        tied = scores * (1 - TIE) <= scores.min(axis=-1, keepdims=True)
    else:
        tied = scores >= scores.max(axis=-1, keepdims=True) * (1 - TIE)
    if not is_tall:
        first: Ints = tied.argmax(axis=-1)
        return first
    countdown = np.arange(scores.shape[1], dtype=np.uint16)[::-1]
    return np.asarray(countdown[0] - (tied * countdown).max(axis=1), np.intp)


def decide_sparse(shares: SparseMatrix, schema: Schema[object]) -> Ints:
    """`decide` for each row of a sparse matrix."""
    if schema.costs:
        return shares.map_dense(lambda block: decide(block, schema))
    starts = shares.starts
    tied = shares.weights >= np.repeat(np.maximum.reduceat(shares.weights, starts), shares.sizes) * (1 - TIE)
    return np.asarray(np.minimum.reduceat(np.where(tied, shares.labels, shares.classes - 1), starts), np.intp)


def output(summary: Summary, schema: Schema[object]) -> Floats:
    """What a node says: the probability of each class, or the value of each target."""
    match summary:
        case ValueSummary():
            return np.array([summary.predicted], float)
        case VectorSummary():
            return np.array(summary.predicted, float)
        case ClassSummary():
            if summary.estimate is not None:
                return np.array([1 - summary.estimate, summary.estimate], float)
            if isinstance(counts := counts_of(summary), SparseRow):
                return np.asarray(counts.as_matrix().scaled(schema.prior_weights).shares().dense()[0])
            return probabilities(np.array(counts, float), schema)
        case _:
            assert_never(summary)


def values_in(outputs: Floats, schema: Schema[object]) -> Floats:
    """A regression's outputs in the shape of its targets, which for one target has no axis for them."""
    return outputs if schema.targets else outputs[..., 0]


def overruled(outputs: Floats, estimates: Floats) -> Floats:
    """Many nodes' own outputs, replaced by their estimates. NaN, or an empty array, stands for none."""
    if not len(estimates):
        return outputs
    given = np.column_stack([1 - estimates, estimates])[:, -outputs.shape[1] :]
    return np.where(np.isnan(given), outputs, given)


def prediction(summary: Summary, schema: Schema[object]) -> object:
    """The label, the value or the tuple of values that a node predicts.

    >>> prediction(ClassSummary(5, (2, 3)), Schema((), ("no", "yes")))
    'yes'
    """
    match summary:
        case ValueSummary() | VectorSummary():
            return summary.predicted
        case ClassSummary():
            classes = present(counts_of(summary))
            if len(classes) == 1 and not schema.costs and summary.estimate is None:  # as most leaves are
                return schema.classes[classes[0][0]]
            return schema.classes[int(decide(output(summary, schema), schema))]
        case _:
            assert_never(summary)
