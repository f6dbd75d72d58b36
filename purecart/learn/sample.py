"""Sample: the rows that reach a node. Every step takes one."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import evolve, frozen

from purecart._rules import keys
from purecart._support.arrays import Floats, Ints
from purecart.data.schema import Schema
from purecart.tree.summaries import Summary

if TYPE_CHECKING:
    from purecart.learn.measure import Measure
    from purecart.learn.method import Method
    from purecart.learn.recipes import Recipe
    from purecart.learn.training import Training


@frozen(eq=False)
class Sample:
    """The rows at a node, with their weights and the node's place in the tree. `start` makes the root's.

    Attributes:
        training: The table, and all else that is the same at every node.
        method: The parts that the steps call.
        key: The source of the node's random numbers.
        used: The features that the questions above it ask about.

    >>> import purecart as pc
    >>> from purecart.learn import start
    >>> sample = start(pc.regression({"rooms": [1, 2, 3, 4]}, [100, 100, 300, 300]))
    >>> sample.summary.value, sample.impurity, sample.depth
    (200.0, 10000.0, 0)
    """

    training: "Training"
    method: "Method"
    rows: Ints
    weights: Floats
    key: int
    depth: int = 0
    used: frozenset[str] = frozenset()

    def child(self, position: int, places: Ints, weights: Floats) -> "Sample":
        """The child at a position, which takes the rows at some places in this sample."""
        key = keys.derive(self.key, keys.CHILD, position)
        return evolve(self, rows=self.rows[places], weights=weights, depth=self.depth + 1, key=key)

    def numbers(self, feature: str) -> Floats:
        """The rows' values of a feature: NaN if missing, and for a category its position."""
        return self.training.data.numbers(feature, self.rows)

    @cached_property
    def measure(self) -> "Measure":
        """The rows as their kind of target sees them."""
        return self.method.target(self.training, self.rows, self.weights)

    @cached_property
    def summary(self) -> Summary:
        return self.measure.summary

    @property
    def impurity(self) -> float:
        """The criterion on these rows, in the target's own units."""
        return self.measure.in_target_units(self.measure.impurity)

    @property
    def is_final(self) -> bool:
        """Whether the node is pure, or a limit stops it."""
        return any(stop(self) for stop in self.method.stops)

    @property
    def targets(self) -> Floats:
        """The values to predict (rows by targets, if there are several), or the positions of the classes."""
        return self.measure.targets

    @property
    def labels(self) -> Ints:
        return self.targets.astype(np.intp)

    @property
    def mass(self) -> Floats:
        """The weights that growth sees: the rows' own, tilted by costs and priors."""
        return self.measure.mass

    @property
    def root_mass(self) -> float:
        return self.training.root_mass

    @property
    def schema(self) -> Schema[Any]:
        """The columns, classes, costs and loss of the tree that is being grown."""
        return self.training.schema

    @property
    def recipe(self) -> "Recipe":
        """For your own code. No step reads it."""
        return self.training.recipe
