"""Which of the grower's ways to put rows in order suit a recipe and a table. All give the same tree."""

from typing import NamedTuple

from purecart import criteria
from purecart._engine.growth import networks
from purecart._engine.growth.columns import Columns
from purecart.learn.training import Training
from purecart.scalar import estimates

TINY = 16  # rows, up to which a kept order is not worth dividing
MOST_RUNS = 256
RATED_MASSES = 1e-40, 1e40  # a rating multiplies several together


class Strategy(NamedTuple):
    """A node is counted into bins if it has more than `binned_from + binned_by_run * runs` rows."""

    is_rated: bool
    keeps_orders: bool
    sorted_up_to: int  # the most rows that a network sorts
    position_bits: int
    most_runs: int
    binned_from: int
    binned_by_run: int


def strategy_of(
    training: Training, columns: Columns, has_logarithms: bool, lightest: float, total: float
) -> Strategy:
    recipe, classes = training.recipe, len(training.schema.classes)
    has_cells = training.loss in (estimates.SQUARED, estimates.POISSON)
    most_runs = min(classes or 2, MOST_RUNS) * has_cells
    if recipe.terms > 1:
        return Strategy(False, False, 0, 0, 0, 0, 0)
    is_rated = (
        (has_logarithms or training.criterion in (criteria.gini, criteria.squared_error))
        and not (recipe.quantiles or recipe.min_leaf_weight or training.signs.any())
        and recipe.missing == "learn"
        and classes <= MOST_RUNS
        and RATED_MASSES[0] < lightest < total < RATED_MASSES[1]
    )
    if recipe.thresholds == "random":
        return Strategy(is_rated, False, 0, 0, most_runs, 0, 0)
    # Keeping the columns' orders pays only if nodes try enough of the columns.
    keeps_orders = not is_rated and not 0 < 5 * training.draws <= len(training.pool)
    position_bits = min(networks.LARGEST.bit_length() - 1, 32 - columns.most_levels.bit_length())
    bins = columns.most_bins
    return Strategy(
        is_rated=is_rated,
        keeps_orders=keeps_orders,
        sorted_up_to=min(TINY if keeps_orders else networks.LARGEST, 1 << position_bits),
        position_bits=position_bits,
        most_runs=most_runs,
        binned_from=32 + bins,
        binned_by_run=1 + bins // 3,
    )
