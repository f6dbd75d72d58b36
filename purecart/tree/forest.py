"""The Forest: trees, how they vote, and where they came from."""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args

import numpy as np
from attrs import Factory, evolve, field, frozen

from purecart._support import options
from purecart._support.arrays import Floats, Ints
from purecart._support.caching import HasCache
from purecart._support.options import instance, validator
from purecart._support.pickling import PickledByName
from purecart._support.plurals import counted
from purecart._support.printing import printable
from purecart.data.schema import Label, Schema
from purecart.errors import ModelError, OptionError
from purecart.tree.counts import SparseMatrix
from purecart.tree.model import Tree, packed_form
from purecart.tree.outline import mentions_of
from purecart.tree.summaries import decide, decide_sparse

Item = TypeVar("Item")
Vote: TypeAlias = Literal["average", "majority"]


def _flag_or(name: str, value: object, word: str) -> None:
    if not (isinstance(value, str) and value == word):
        instance(name, value, bool, f"True, False or {word!r}")


@frozen(kw_only=True, getstate_setstate=False)
class Sampling(PickledByName):
    """How each tree's rows are drawn. `bootstrap` and `subsample` make one.

    Attributes:
        replace: Whether a row can be drawn more than once. With "by_weight" it can, its weight is its chance
            of being drawn, and each draw weighs 1.
        least: The least number of draws, as a share of the rows.
        most: The greatest. Each tree's share is uniform between the two.
        balanced: Whether every class gets equally many draws: that share of the rarest class's rows.
            With "weights", the draws ignore the classes, which are then scaled to equal weight.
        even: Whether to do nothing to keep weights, priors and costs from cancelling in small leaves.
    """

    replace: bool | Literal["by_weight"] = field(default=True, validator=validator(_flag_or, "by_weight"))
    least: float = 1.0
    most: float = 1.0
    balanced: bool | Literal["weights"] = field(default=False, validator=validator(_flag_or, "weights"))
    even: bool = field(default=False, validator=validator(instance, bool, "True or False"))

    def __attrs_post_init__(self) -> None:
        limit = math.inf if self.is_by_weight else 1  # a heavy row may stand for many
        least = options.real("the share of rows", self.least, 1e-9, limit)
        options.real("the greatest share of rows", self.most, least, limit)

    @property
    def is_by_weight(self) -> bool:
        return self.replace == "by_weight"

    @property
    def takes_every_row(self) -> bool:
        return (self.replace, self.least) == (False, 1) and self.balanced is not True


def _items(items: Iterable[Item]) -> tuple[Item, ...]:
    if not isinstance(items, Iterable):
        raise ModelError(f"a forest's trees, weights, seeds and indexes are sequences, unlike {items!r:.60}")
    return tuple(items)


def _wholes(numbers: Iterable[int]) -> tuple[int, ...]:
    return tuple(options.whole("a tree's seed or index", number, 0) for number in _items(numbers))


def _weights(weights: Iterable[float]) -> tuple[float, ...]:
    return tuple(options.real("a tree's weight", weight) for weight in _items(weights))


def _caps(caps: Iterable[float]) -> tuple[float, ...]:
    return tuple(options.real("a cap", cap, math.ulp(0)) for cap in _items(caps))


def _trees(trees: Iterable[Tree[Label]]) -> tuple[Tree[Label], ...]:
    return _items(trees)


@frozen(kw_only=True, getstate_setstate=False)
class Origin(PickledByName):
    """All that it takes to draw each tree's rows again, so that a forest need not store them.

    Attributes:
        fingerprint: A digest of the training data, the same for any order of its rows. It is "" if the
            trees grew on different shares of a Dask DataFrame, whose rows cannot be drawn again.
        sampling: How the rows were drawn.
        seeds: For each tree, the seed that it was grown with.
        indexes: For each tree, its place among the trees of that seed.
        caps: For each class (a regression has one), the weight below which rows were thinned, if any were.
        unweighted_fingerprint: A digest of the training data without its weights, or "" if it is not known.
            It does not count in `==`.
    """

    fingerprint: str = field(validator=validator(instance, str, "as grow_forest records it"))
    sampling: Sampling = field(validator=validator(instance, Sampling, "from bootstrap or subsample"))
    seeds: tuple[int, ...] = field(converter=_wholes)
    indexes: tuple[int, ...] = field(converter=_wholes)
    caps: tuple[float, ...] = field(default=(), converter=_caps)
    unweighted_fingerprint: str = field(
        default="", eq=False, validator=validator(instance, str, "as grow_forest records it")
    )


@frozen(repr=False, cache_hash=True, getstate_setstate=False)
class Forest(HasCache, PickledByName, Generic[Label]):
    """Trees that share a schema, and vote: an immutable value. `grow_forest` makes one.

    For a row, tree i has a *ballot* b[i]. If `vote` is "average", that is the tree's output: its class
    probabilities, or its value. If it is "majority", that is 1 for the class that the tree predicts
    and 0 for the others. The forest's output, which `predict_proba` returns, is

        (0 + w[0]·b[0] + w[1]·b[1] + ...) / (w[0] + w[1] + ...)

    in float64, with both sums taken left to right in tree order, and the weights scaled down
    if that would overflow. The predicted class is the one of least
    expected cost under an average. Under a majority the trees have already weighed the costs, so it is the
    one with the largest output. The first class wins a tie.

    Attributes:
        trees: At least one.
        vote: "average", or for classes "majority".
        weights: The weight w[i] of each tree. By default they are all 1.
        origin: What `out_of_bag` needs. None for trees that were put together by hand.

    >>> import purecart as pc
    >>> trees = [pc.grow(pc.iris(), pc.cart(max_depth=depth)) for depth in (1, 2)]
    >>> Forest(trees, vote="majority", weights=[1, 3])
    <Forest: 2 trees, 5 leaves, 4 features, 3 classes>
    """

    trees: tuple[Tree[Label], ...] = field(converter=_trees)
    vote: Vote = field(default="average", kw_only=True)
    weights: tuple[float, ...] = field(
        default=Factory(lambda self: [1.0] * len(self.trees), takes_self=True),
        converter=_weights,
        kw_only=True,
    )
    origin: Origin | None = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not self.trees or not all(isinstance(tree, Tree) for tree in self.trees):
            raise ModelError("a forest needs at least one Tree, and nothing else, in its trees")
        schema = self.schema
        for position, tree in enumerate(self.trees):
            if tree.schema is not schema and tree.schema != schema:
                raise ModelError(
                    f"tree {position} differs from tree 0 in its columns, targets, classes, costs or loss"
                )
        check_vote(self.vote, schema)
        lists: dict[str, tuple[float, ...]] = {"weights": self.weights}
        if self.origin is not None:
            instance("origin", self.origin, Origin, "as grow_forest records it")
            check_sampling(self.origin.sampling, schema)
            lists |= {"seeds": self.origin.seeds, "indexes": self.origin.indexes}
            if len(self.origin.caps) not in (0, wanted := len(schema.classes) or 1):
                raise ModelError(f"the origin needs {counted(wanted, 'cap')}, not {len(self.origin.caps)}")
        for name, numbers in lists.items():
            if len(numbers) != len(self.trees):
                raise ModelError(f"{len(self.trees)} trees need as many {name}, not {len(numbers)}")
        if not 0 < self.total_weight < math.inf:
            raise ModelError("the trees' weights must have a positive, finite sum")

    @cached_property
    def schema(self) -> Schema[Label]:
        """The trees' schema. It names a criterion, constraint, flag or target only if every tree has it."""
        first, *others = {id(tree.schema): tree.schema for tree in self.trees}.values()
        shared = [pair for pair in first.monotonic if all(pair in other.monotonic for other in others)]
        criterion = first.criterion if all(other.criterion == first.criterion for other in others) else "gini"
        roles = dict(first.roles)
        for other in others:
            roles |= {role: None for role, _ in sorted({*first.roles} ^ {*other.roles}, key=str)}
        flags = first.flags.intersection(*(other.flags for other in others))
        own = first.monotonic, first.criterion, dict(first.roles), first.flags
        if (tuple(shared), criterion, roles, flags) == own:
            return first
        return evolve(first, criterion=criterion, monotonic=shared, roles=roles.items(), flags=flags)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the columns that it was trained on."""
        return self.schema.features

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of probabilities. Empty for regression."""
        return self.schema.classes

    @property
    def n_leaves(self) -> int:
        return sum(tree.n_leaves for tree in self.trees)

    @property
    def total_weight(self) -> float:
        """The weights added left to right, which the built-in `sum` does not promise."""
        return max(accumulate(self.weights))

    def with_vote(self, vote: Vote, *, weights: Iterable[float] | None = None) -> "Forest[Label]":
        """The same trees, voting in another way: equally, unless they are given weights."""
        return evolve(self, vote=vote, weights=[1.0] * len(self.trees) if weights is None else weights)

    def first(self, trees: int) -> "Forest[Label]":
        """The forest of the first so many trees."""
        kept = slice(options.whole("trees", trees, 1, len(self.trees)))
        origin = self.origin and evolve(
            self.origin, seeds=self.origin.seeds[kept], indexes=self.origin.indexes[kept]
        )
        return evolve(self, trees=self.trees[kept], weights=self.weights[kept], origin=origin)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from purecart.trees.prediction import make_ready

        super().__setstate__(state)
        make_ready(self)

    def __repr__(self) -> str:
        size = f"{counted(len(self.trees), 'tree')}, {counted(self.n_leaves, 'leaf', 'leaves')}"
        return f"<Forest: {size}, {self.schema.in_brief()}>"

    def __str__(self) -> str:
        return printable(repr(self))


Model: TypeAlias = Tree[Label] | Forest[Label]
"""Whatever predicts."""


def trees_of(model: Model[object]) -> tuple[Tree[object], ...]:
    """A forest's trees, or a tree alone. Anything else is refused."""
    if isinstance(model, Tree):
        return (model,)
    if not isinstance(model, Forest):
        instance("model", model, Tree, "from grow, or a Forest from grow_forest")
    return model.trees


def columns_used(model: Model[object]) -> list[int]:
    """The positions of the columns that some question or surrogate reads, in order."""
    used = [np.unique(mentions_of(tree, surrogates=True).features) for tree in trees_of(model)]
    return [*map(int, np.unique(np.concatenate(used)))]


def largest_value(model: Model[object]) -> float:
    """A bound on the size of a model's outputs."""
    if model.classes:
        return 1.0
    return float(max(abs(packed_form(tree).outputs(tree.schema)).max() for tree in trees_of(model)))


def summable(forest: Forest[Label]) -> Forest[Label]:
    """The forest, with smaller weights if its sums could overflow. A power of two cancels out exactly."""
    excess = math.frexp(largest_value(forest))[1] + math.frexp(forest.total_weight)[1] - 1023
    return evolve(forest, weights=np.ldexp(forest.weights, -excess)) if excess > 0 else forest


def check_vote(vote: Vote, schema: Schema[object]) -> None:
    options.one_of("vote", vote, get_args(Vote))
    if vote == "majority" and not schema.classes:
        raise OptionError("vote='majority' is for classification: a regression forest averages")


def check_sampling(sampling: Sampling, schema: Schema[object]) -> None:
    if sampling.balanced and not schema.classes:
        raise OptionError("balanced samples are for classification: leave out balanced=")


def ballots(outputs: Floats, forest: Forest[object]) -> Floats:
    """One tree's outputs, for rows or for nodes, as its ballots in a forest."""
    if forest.vote == "average":
        return outputs
    is_chosen = np.equal.outer(decide(outputs, forest.schema), np.arange(len(forest.classes)))
    return np.asarray(is_chosen, float)


def elect(outputs: Floats | SparseMatrix, model: Model[object]) -> Ints:
    """The position of the class that a model predicts, for each row of its outputs."""
    is_majority = isinstance(model, Forest) and model.vote == "majority"
    schema = evolve(model.schema, costs=()) if is_majority and model.schema.costs else model.schema
    return decide_sparse(outputs, schema) if isinstance(outputs, SparseMatrix) else decide(outputs, schema)
