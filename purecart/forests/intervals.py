"""Prediction intervals, calibrated on out-of-bag errors (Johansson, Boström, Löfström and Linusson, 2014)."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from purecart._support import options
from purecart._support.arrays import Bools, Floats, Ints
from purecart._support.caching import remembered
from purecart._support.loading import Backend
from purecart.data.dataset import Dataset
from purecart.data.encode import encode
from purecart.data.read.tables import Table
from purecart.errors import DataError, OptionError
from purecart.forests.bags import bags_of
from purecart.forests.neighbours import Leaves, leaves_of
from purecart.forests.quantiles import SLACK, by_target, check_regression, each_target
from purecart.tree.counts import SparseMatrix
from purecart.tree.encoding import encode_for
from purecart.tree.forest import Forest

FLOOR = 0.5  # of the mean spread, added to every row's, since a few neighbours may agree by chance
FENCE = 3  # times the range of the middle 90% of the targets: so far beyond it, outliers start
ROUNDING = 1e-14  # of the largest target

Intervals = Callable[[Floats, float], Floats]  # of encoded rows, for a coverage


class Moments(NamedTuple):
    """Of some weighted sets of targets.

    Attributes:
        concentrations: The sum of the squared weights: 1 / n for n equal ones. Mixed sets count as disjoint.
    """

    means: Floats
    variances: Floats
    concentrations: Floats

    def mixed(self, shares: SparseMatrix) -> "Moments":
        """Those of each row's mixture of the sets, by the law of total variance."""
        rows, parts, weights = shares.nodes, shares.labels, shares.weights

        def average(values: Floats) -> Floats:
            return np.asarray(np.bincount(rows, weights * values, len(shares.sizes)), float)

        means = average(own := self.means[parts])
        variances = average(self.variances[parts] + (own - means[rows]) ** 2)
        return Moments(means, variances, average(weights * self.concentrations[parts]))

    def spreads(self, noise: float) -> Floats:
        """Standard deviations. n targets show all but 1 / n of their variance, and `noise` makes that up."""
        return np.sqrt(self.variances + noise * self.concentrations)


def predict_interval(
    forest: Forest[object],
    data: Dataset[object],
    table: Table,
    *,
    coverage: float = 0.9,
    backend: Backend = "auto",
    workers: int | None = None,
) -> Floats:
    """For each row of a table, the low and high ends of a range that should hold its target, ends included.

    The range is wider where the training rows that share the row's leaves disagree more. All the ranges are
    scaled so that, out of bag, they hold a share `coverage` of the training rows' weight. So they hold about
    that share of new rows from the same source, taken together. Each end is one of the training targets.
    Several targets give rows by targets by ends, and each target has that coverage on its own.

    Args:
        forest: From `grow_forest`, for regression.
        data: The data that it was grown on, with its rows and columns in any order. Other data is refused.
        table: Anything that `predict` takes.
        coverage: Between 0 and 1. It takes about 3 / (1 - coverage) training rows or more.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The number of threads. By default, one for each core.

    >>> import numpy as np, purecart as pc
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 600, 1))
    >>> data = pc.regression(x, 10 * x + noise)
    >>> forest = pc.grow_forest(data, pc.cart(min_leaf=10), trees=20)
    >>> predict_interval(forest, data, [[0.0], [1.0]]).round().tolist()
    [[-1.0, 2.0], [9.0, 12.0]]
    """
    options.instance("forest", forest, Forest, "from grow_forest")
    check_regression(forest, "intervals")
    if not 0 < (coverage := options.real("coverage", coverage, 0, 1)) < 1:
        raise OptionError(f"coverage must be between 0 and 1, such as 0.9, not {coverage:g}")
    each, matrix = _intervals(forest, data, backend, workers), encode_for(forest, table)
    return by_target([find(matrix, coverage) for find in each], forest)


@remembered
def _intervals(
    forest: Forest[object], data: Dataset[object], backend: Backend, workers: int | None
) -> list[Intervals]:
    rows, leaves = bags_of(forest, data).rows, leaves_of(forest, data, None, backend, workers)
    seen = encode(forest.schema, data)
    return [
        _of_one_target(leaves, seen, data.weights, rows, targets) for targets in each_target(forest, data)
    ]


def _of_one_target(leaves: Leaves, seen: Floats, weights: Floats, rows: Ints, targets: Floats) -> Intervals:
    """Intervals that are calibrated on some `rows` of the table `seen`."""
    levels, firsts = np.unique(targets[rows], return_index=True)
    targets = _tamed(np.where(weights > 0, targets, levels[0]), weights)
    marks = targets[rows[firsts]]
    of_leaves = Moments(targets, np.zeros(len(targets)), np.ones(len(targets))).mixed(leaves.members)

    found = _moments(leaves, of_leaves, seen, leaves.is_drawn)
    rows = rows[~np.isnan(found[0, rows])]
    own, shares = Moments(*found[:, rows]), weights[rows] / weights[rows].sum()
    noise = float(shares @ (targets[rows] - own.means) ** 2)
    floor = FLOOR * (shares @ own.spreads(noise)) + ROUNDING
    below, above = _nearest_others(targets[rows])
    errors = np.maximum(own.means - below, above - own.means) / (own.spreads(noise) + floor)
    factor_for = lru_cache(partial(_calibrated, errors, shares))

    def find(matrix: Floats, coverage: float) -> Floats:
        factor, new = factor_for(coverage), Moments(*_moments(leaves, of_leaves, matrix, None))
        reach = factor * (new.spreads(noise) + floor) + ROUNDING
        low = marks.searchsorted(new.means - reach)
        high = marks.searchsorted(new.means + reach, "right") - 1
        return np.sort(levels.take(np.column_stack([low, high]), mode="clip"))  # with none inside, they cross

    return find


def _tamed(targets: Floats, weights: Floats) -> Floats:
    """The targets in the same order, from -1 to 1, with outliers drawn in to just beyond a fence.

    One wild target would otherwise decide the mean of each row that it neighbours. It neighbours more rows
    in the whole forest than out of bag, so the calibration would not see them all.
    """
    targets = targets / (abs(targets).max() or 1.0)
    low, high = np.quantile(targets, [0.05, 0.95], weights=weights, method="inverted_cdf")
    width = high - low or abs(targets[targets != low] - low).min(initial=1)  # most may have one value
    within = targets.clip(low - FENCE * width, high + FENCE * width)
    beyond = np.log(abs(targets - within) + width) - np.log(width)
    targets = within + np.sign(targets - within) * width * (1 - 1 / (1 + beyond))
    return np.asarray(targets / (abs(targets).max() or 1.0))


def _moments(leaves: Leaves, of_leaves: Moments, matrix: Floats, abstains: Bools | None) -> Floats:
    """The three `Moments` by rows, with NaN for a row that has no neighbours."""
    found = np.empty((3, len(matrix)))
    for rows, reached in leaves.reached(matrix, abstains):
        found[:, rows] = np.where(reached.sizes, of_leaves.mixed(reached), np.nan)
    return found


def _nearest_others(targets: Floats) -> tuple[Floats, Floats]:
    """For each target, the nearest of the others at or below it, and at or above it.

    An interval's ends are drawn in to training targets, so it holds a new one only if it reaches those two.

    >>> [side.tolist() for side in _nearest_others(np.array([1.0, 2.0, 2.0, 5.0, 7.0]))]
    [[-inf, 2.0, 2.0, 2.0, 5.0], [2.0, 2.0, 2.0, 7.0, inf]]
    """
    padded = np.concatenate([[-np.inf], np.sort(targets), [np.inf]])
    return padded[padded.searchsorted(targets, "right") - 2], padded[padded.searchsorted(targets) + 1]


def _calibrated(errors: Floats, weights: Floats, coverage: float) -> float:
    """The least error that a share of the weight is within, counting one more row whose error is unknown.

    >>> _calibrated(np.arange(1.0, 20), np.ones(19), 0.9)
    18.0
    """
    order = errors.argsort(kind="stable")
    total = weights.sum() + (weights @ weights / weights.sum() if len(weights) else 0)
    place = weights[order].cumsum().searchsorted((coverage - SLACK) * total)
    if (error := np.append(errors[order], np.inf)[place]) == np.inf:
        raise DataError(
            f"{len(errors):,} rows out of bag are too few for a coverage of {coverage:g}, which takes about "
            f"{3 / (1 - coverage):,.0f} of even weight: ask for less, or use more rows or trees"
        )
    return float(error)
