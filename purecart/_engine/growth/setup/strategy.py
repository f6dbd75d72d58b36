"""Which of the grower's methods suit a recipe and a table. All give the same tree."""

from typing import NamedTuple

from purecart import criteria
from purecart._engine.growth.ordering import networks
from purecart._engine.growth.setup.columns import Columns
from purecart._engine.growth.setup.roots import ANY_PATH, Roots
from purecart._rules.estimates import POISSON, SQUARED
from purecart.learn.recipes import within
from purecart.learn.training import Training

TINY = 16  # rows, up to which a kept order is not worth dividing
MOST_RUNS = 256
MASSES = 1e-40, 1e40  # of which a product of several neither overflows nor vanishes


class Strategy(NamedTuple):
    """By default, each column is put in order on its own, afresh at each node."""

    is_rated: bool = False
    keeps_orders: bool = False
    has_missing: bool = True
    # A network sorts a node of up to so many rows, with so many bits of a key for a row's position.
    sorted_up_to: int = 0
    position_bits: int = 0
    # But a node of few enough runs goes into bins if it has over `binned_from + binned_by_run * runs` rows.
    most_runs: int = 0
    binned_from: int = 0
    binned_by_run: int = 0
    counts_pairs: bool = False  # for subsets of categories, in place of calling the criterion


def strategy_of(training: Training, columns: Columns, roots: Roots) -> Strategy:
    is_gini = training.criterion is criteria.gini and len(training.schema.classes) > 2
    return _ordering(training, columns, roots)._replace(counts_pairs=is_gini and _can_multiply(roots))


def _ordering(training: Training, columns: Columns, roots: Roots) -> Strategy:
    if training.recipe.terms > 1:
        return Strategy()
    has_bins = training.loss in (SQUARED, POISSON) and not training.schema.targets
    is_rated = _can_rate(training, roots)
    most_runs = min(len(training.schema.classes) or 2, MOST_RUNS) if has_bins else 0
    if training.recipe.thresholds == "random":
        return Strategy(is_rated=is_rated, most_runs=most_runs)
    # Keeping the columns' orders pays only if large nodes have no rated bins, and try enough of the columns.
    keeps_orders = not (is_rated and has_bins) and not 0 < 5 * training.draws <= len(training.pool)
    position_bits = min(networks.LARGEST.bit_length() - 1, 32 - columns.most_levels.bit_length())
    return Strategy(
        is_rated=is_rated,
        keeps_orders=keeps_orders,
        has_missing=bool(columns.traits["has_missing"].any()),
        sorted_up_to=min(TINY if keeps_orders and not is_rated else networks.LARGEST, 1 << position_bits),
        position_bits=position_bits,
        most_runs=most_runs,
        binned_from=32 + columns.most_bins,
        binned_by_run=1 + columns.most_bins // 3,
    )


def _can_rate(training: Training, roots: Roots) -> bool:
    """A rating knows four criteria, and no limit on a cut but `min_leaf`."""
    is_one_rate = training.loss == POISSON and not training.schema.targets
    return (
        (
            len(roots.x_log_x) > 0
            or is_one_rate
            or training.criterion in (criteria.gini, criteria.squared_error)
        )
        and within(training.recipe, (*ANY_PATH, "min_leaf"))
        and len(training.schema.classes) <= MOST_RUNS
        and _can_multiply(roots)
    )


def _can_multiply(roots: Roots) -> bool:
    return MASSES[0] < roots.lightest < roots.heaviest < MASSES[1]
