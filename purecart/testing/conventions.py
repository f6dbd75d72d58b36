"""The choices that the textbook leaves open, and that one correct learner may make unlike another."""

import math
from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

import numpy as np
from attrs import evolve, field, frozen
from attrs.validators import optional

from purecart._support.arrays import Floats
from purecart._support.options import instance, one_of, real, validator, whole
from purecart._support.pickling import PickledByName
from purecart.data.schema import Column, Label, Schema, to_number
from purecart.testing.report import KINDS
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Node, fold
from purecart.tree.questions import Question, Surrogate, Threshold

Comparison: TypeAlias = Literal["<=", "<"]
Placement: TypeAlias = Literal["midpoint", "lower", "upper", "anywhere"]
ZeroGain: TypeAlias = Literal["taken", "refused", "either"]
Ties: TypeAlias = Literal["any", "first"]
Unseen: TypeAlias = Literal["heavier", "anywhere"]
Agreement: TypeAlias = Literal["weight", "rows"]
Risk: TypeAlias = Literal["loss", "impurity"]

IS_FLAG = validator(instance, bool, "True or False")


def _kinds(given: Iterable[str]) -> frozenset[str]:
    kinds = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for kind in kinds:
        one_of("a kind of fault to waive", kind, KINDS)
    return frozenset(kinds)


@frozen(kw_only=True, getstate_setstate=False)
class Conventions(PickledByName):
    """How a learner settles the details. The defaults are purecart's, except that any tie is accepted.

    Attributes:
        comparison: Whether the first child takes `x <= t` or `x < t`.
        float32: Whether numeric features are rounded to float32 before they are compared. Predicted
            values may then be rounded so too.
        resolution: Neighbouring values that are no further apart than this need not be parted.
        binned_above: A feature of more distinct values than this may have been binned. Unless its thresholds
            are given, a better split is a fault only if the tree uses that threshold elsewhere.
        placement: Where a threshold lies between its neighbours: at their "midpoint", on the "lower" or
            the "upper" one, or "anywhere".
        zero_gain: Whether a split that gains nothing must be "taken", must be "refused", or may be "either".
        ties: Whether "any" of the best splits will do, or only the "first" column and its lowest threshold.
        unseen: Whether missing values and categories that a node never saw must take its "heavier" child,
            or may go "anywhere".
        tolerance: The share of a node's impurity by which a gain may fall short of the best. The default
            is purecart's margin for ties, and as much again for rounding. A predictor's values may be off
            by this share of half the targets' range.
        max_categories: The most values of a category whose subsets the checker enumerates, up to 20. With
            two classes, or a mean to predict, any number can be checked.
        spreads: Whether to check the spread that a regression node records.
        zero_means: Whether, under the Poisson loss, a child may have only zeros for targets.
        guard: Whether a column of over 12 categories is guarded, if the recipe leaves that on.
        drawn_sides: Whether a random threshold sends missing values to a random side, and not the better.
        surrogates: The most surrogates that a branch keeps, under `missing="surrogates"`.
        agreement: Whether surrogates, and the majority that follows them, go by "weight" or count "rows".
        alpha: The price of a leaf at which the tree was pruned, as in `prune`. None if it was not.
        risk: What pruning weighs against the leaves: the "loss" (the cost of misclassification, or the
            regression loss), or the "impurity" by the recipe's criterion.
        l2: For a boosted tree, the penalty λ on the square of a leaf's step. A node of weight H whose
            weighted residuals sum to G then steps G / (H + λ), which saves G² / (H + λ) of squared error.
        learning_rate: For a boosted tree, the share of that step that it takes.
        base_score: For a boosted tree, the prediction that it steps from. By default, the mean target.
            A tree is taken for boosted if any of these three is set.
        waive: The kinds of fault that do not count, such as "pure" or "stopped early".

    >>> Conventions(comparison="<", placement="upper").boundary(3.0)
    2.9999999999999996
    """

    comparison: Comparison = field(default="<=", validator=validator(one_of, get_args(Comparison)))
    float32: bool = field(default=False, validator=IS_FLAG)
    resolution: float = field(default=0.0, validator=validator(real))
    binned_above: int | None = field(default=None, validator=optional(validator(whole, 0)))
    placement: Placement = field(default="midpoint", validator=validator(one_of, get_args(Placement)))
    zero_gain: ZeroGain = field(default="taken", validator=validator(one_of, get_args(ZeroGain)))
    ties: Ties = field(default="any", validator=validator(one_of, get_args(Ties)))
    unseen: Unseen = field(default="heavier", validator=validator(one_of, get_args(Unseen)))
    tolerance: float = field(default=2e-12, validator=validator(real, 0, 1))
    max_categories: int = field(default=12, validator=validator(whole, 2, 20))
    spreads: bool = field(default=True, validator=IS_FLAG)
    zero_means: bool = field(default=True, validator=IS_FLAG)
    guard: bool = field(default=True, validator=IS_FLAG)
    drawn_sides: bool = field(default=False, validator=IS_FLAG)
    surrogates: int = field(default=5, validator=validator(whole, 0))
    agreement: Agreement = field(default="weight", validator=validator(one_of, get_args(Agreement)))
    alpha: float | None = field(default=None, validator=optional(validator(real)))
    risk: Risk = field(default="loss", validator=validator(one_of, get_args(Risk)))
    l2: float | None = field(default=None, validator=optional(validator(real)))
    learning_rate: float | None = field(default=None, validator=optional(validator(real)))
    base_score: float | None = field(default=None, validator=optional(validator(real, -math.inf)))
    waive: frozenset[str] = field(default=frozenset(), converter=_kinds)

    @property
    def is_boosted(self) -> bool:
        return (self.l2, self.learning_rate, self.base_score) != (None, None, None)

    def boundary(self, threshold: float) -> float:
        """The greatest float64 that a threshold sends to the first child."""
        return float(self.boundaries(np.asarray(threshold, float)))

    def boundaries(self, thresholds: Floats) -> Floats:
        """`boundary` for each of an array."""
        with np.errstate(over="ignore"):
            last = np.nextafter(thresholds, -np.inf) if self.comparison == "<" else thresholds
            if self.float32:
                below = last.astype(np.float32)
                below = np.where(below > last, np.nextafter(below, np.float32(-np.inf)), below)
                ends = np.array([below, np.nextafter(below, np.float32(np.inf))], float)
                halfway = ends.clip(-(2.0**128), 2.0**128).sum(axis=0) / 2
                last = np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))
        return np.where(thresholds == np.inf, np.inf, last)

    def read(self, question: Question, schema: Schema[object]) -> Question:
        """The question whose `x <= t` in float64 routes as `question` does under these conventions."""
        if not isinstance(question, Threshold):
            return question
        column, number = schema.column(question.feature), float(to_number(question.value))
        return evolve(question, value=column.point(self.boundary_in(column, number)))

    def read_all(self, surrogates: Iterable[Surrogate], schema: Schema[object]) -> tuple[Surrogate, ...]:
        """`read` for the questions of some surrogates."""
        return tuple(evolve(one, question=self.read(one.question, schema)) for one in surrogates)

    def boundary_in(self, column: Column, threshold: float) -> float:
        """`boundary` for any ordered column. Dates and times are never rounded."""
        if column.kind == "number" or column.is_categorical:
            return self.boundary(threshold)
        return threshold - column.grain * (self.comparison == "<")


DEFAULT = Conventions()
PURECART = Conventions(ties="first")
"""The conventions of purecart's own trees, which settle every tie."""
RPART = Conventions(zero_gain="either", unseen="anywhere", tolerance=1e-9, guard=False)
"""The conventions of R's rpart."""
SCIKIT_LEARN = evolve(
    RPART,
    float32=True,
    resolution=1e-7,
    spreads=False,
    zero_means=False,
    drawn_sides=True,
    risk="impurity",
)
"""The conventions of scikit-learn's trees."""
LIGHTGBM = evolve(RPART, binned_above=0, placement="anywhere", tolerance=1e-5, l2=0.0, learning_rate=0.1)
"""The conventions of LightGBM at its default settings."""
XGBOOST = evolve(LIGHTGBM, binned_above=256, comparison="<", float32=True, l2=1.0, learning_rate=0.3)
"""The conventions of XGBoost at its default settings."""


def restate(tree: Tree[Label], conventions: Conventions) -> Tree[Label]:
    """Move a tree's thresholds so that `x <= t` in float64 routes as they did under `conventions`.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"x": [1, 3]}, ["a", "b"]))
    >>> [pc.predict(t, {"x": [2]}).item() for t in (tree, restate(tree, Conventions(comparison="<")))]
    ['a', 'b']
    """
    if conventions.comparison == "<=" and not conventions.float32:
        return tree

    def rebuild(node: Node, children: tuple[Node, ...]) -> Node:
        if not isinstance(node, Branch):
            return node
        question = conventions.read(node.question, tree.schema)
        return Branch(node.summary, question, children, conventions.read_all(node.surrogates, tree.schema))

    return tree.with_root(fold(rebuild, tree.root))
