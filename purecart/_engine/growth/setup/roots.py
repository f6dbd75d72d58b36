"""The rows that some trees start from, and what their weights allow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from purecart import criteria
from purecart._engine.growth.setup.columns import Columns
from purecart._support.arrays import Floats, Ints
from purecart.learn.recipes import Recipe, within
from purecart.learn.training import Draw, Training, has_whole_weights

MOST_LOGARITHMS = 64  # for each row
# The options that every shortcut supports.
STOPPING = "max_depth", "min_split", "min_gain", "max_leaves"
WEIGHING = "criterion", "costs", "priors", "shrink", "monotonic_class"
ANY_PATH = *STOPPING, *WEIGHING, "features", "seed", "thresholds", "categories"


class Roots(NamedTuple):
    """`weights`, `copies` and `squares` are trees by rows. None is locked, which would change its type."""

    keys: Ints
    pools: Ints
    rows: Ints
    weights: Floats
    copies: Floats  # how many duplicates each row stands for, if any do
    squares: Floats  # and, for the guard, the sum of their weights' squares
    is_whole: bool
    lightest: float  # no row has less mass
    heaviest: float  # and no tree more
    x_log_x: Floats  # for entropy of whole weights, up to their total


def roots_of(training: Training, draws: Sequence[Draw], columns: Columns) -> Roots:
    keys = np.array([draw.key for draw in draws], np.intp)
    pools = np.array([draw.pool for draw in draws], np.intp)
    rows = np.require(training.rows, np.intp, ["C", "W"])
    each = [draw.weights for draw in draws] if draws[1:] else draws[0].weights[None]  # which needs no copy
    weights = np.require(each, float, ["C", "W"])
    factors = training.factors[training.factors > 0] if training.schema.classes else np.ones(1)
    heaviest, nothing = float(weights.sum(axis=1).max() * factors.max()), np.empty((0, 0))
    is_whole = has_whole_weights(weights) and bool((training.factors == 1).all())
    lightest = 1.0 if is_whole else float(weights.min(where=weights > 0, initial=np.inf) * factors.min())
    is_tabulated = (
        is_whole and training.criterion is criteria.entropy and heaviest <= MOST_LOGARITHMS * len(rows)
    )
    table = criteria.x_log_x(np.arange(heaviest + 1)) if is_tabulated else np.empty(0)  # type: ignore[arg-type]
    plain = Roots(
        keys, pools, rows, weights, nothing, nothing, is_whole, lightest, heaviest, np.asarray(table)
    )
    if not (is_whole and _may_merge(training.recipe) and (duplicates := columns.duplicates)):
        return plain
    return plain._replace(
        rows=duplicates.rows,
        weights=duplicates.totals(rows, weights),
        copies=duplicates.totals(rows, weights > 0),
        squares=duplicates.totals(rows, weights**2) if training.is_guarded.any() else nothing,
    )


def _may_merge(recipe: Recipe) -> bool:
    """Not with `min_leaf` or surrogates, which count the rows on each side of a cut."""
    return within(recipe, (*ANY_PATH, "min_leaf_weight", "quantiles", "monotonic", "terms"))
