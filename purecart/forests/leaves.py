"""The size of a forest's leaves, where one row is too few and the recipe names no size."""

import numpy as np
from attrs import evolve

from purecart._support.arrays import Floats
from purecart.learn.recipes import Recipe
from purecart.learn.training import Training

EVENTS_TO_SPLIT = 16


def with_sizes(recipe: Recipe, min_leaf: int, min_split: int = 2) -> Recipe:
    """The recipe with a forest's limits for those that it leaves unset. If it limits leaves, it gets none."""
    if recipe.min_leaf > 1 or recipe.min_leaf_weight or (min_leaf, min_split) == (1, 2):
        return recipe
    return evolve(
        recipe, min_leaf=min_leaf, min_split=min_split if recipe.min_split == 2 else recipe.min_split
    )


def leaf_for_classes(ratio: float, rows: Floats) -> int:
    """As many rows as one of the heaviest class weighs, given that ratio and the sizes of a sample's classes.

    The smallest class can still have a leaf of its own, and a tree a dozen leaves.

    >>> import numpy as np
    >>> leaf_for_classes(10, np.array([900, 100])), leaf_for_classes(1e6, np.array([50, 50]))
    (10, 5)
    """
    return max(1, round(min(ratio, float(rows.min()), float(rows.sum()) / 20)))


def sizes_for_rates(training: Training, share: float) -> tuple[int, int]:
    """`min_leaf` and `min_split` for Poisson trees on a share of the rows: the rows of 1 and of 16 events.

    A smaller leaf is shrunk so far that its events are lost. Even a table with few events can be split.
    """
    if not training.shrinks:
        return 1, 2
    rows, events, rate = len(training.rows), np.sum(training.prior_events), np.sum(training.overall_rate)
    apart = float(rows * events / (rate * training.weights.sum()))  # for several targets, pooled
    sample = rows * min(share, 1)
    return max(1, round(min(apart, sample / 20))), max(2, round(min(EVENTS_TO_SPLIT * apart, sample / 4)))
