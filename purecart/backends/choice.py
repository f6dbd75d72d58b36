"""The one place that chooses the engine: what each of its paths supports, and what the definition would cost.

A path lists the options that it knows. Any other must be at its default, so a new option is right as soon as
the definition has it. Times are rough guesses at the definition's, in seconds.
"""

import math

from purecart import criteria
from purecart._support.loading import Backend, is_on_disk_only, is_running, wants_engine
from purecart.learn.recipes import Recipe, within
from purecart.learn.select import highest_gain, highest_gain_ratio
from purecart.learn.training import Training
from purecart.tree.forest import Model, trees_of

LIMITS = "max_depth", "min_leaf", "min_split", "min_leaf_weight", "min_gain", "max_leaves"
TARGET = "criterion", "costs", "priors", "monotonic", "monotonic_class", "shrink"
GROWER_OPTIONS = *LIMITS, *TARGET, "quantiles", "features", "terms", "seed"
GROWER_WORDS = {"thresholds": ["random"], "categories": ["subsets", "one_vs_rest"], "missing": ["surrogates"]}


def grower_supports(recipe: Recipe) -> bool:
    return within(recipe, GROWER_OPTIONS, **GROWER_WORDS)


def scan_supports(training: Training) -> bool:
    """The compiled scan of ID3 and C4.5."""
    recipe, known = training.recipe, (*LIMITS, "criterion", "categories", "missing", "select", "min_cases")
    return (
        within(recipe, (*known, "collapse"), thresholds=["c45"])
        and (recipe.criterion, recipe.categories) == (criteria.entropy, "multiway")
        and len(training.pool) == len(training.schema.columns)
    )


def scan_needs_no_python(recipe: Recipe) -> bool:
    """Whether the engine grows the whole of such a tree. Otherwise the definition asks it for each scan."""
    return recipe.select in (highest_gain, highest_gain_ratio) and not recipe.max_leaves


def growth_seconds(training: Training) -> float:
    """A cost for each feature at each node, and one for each row."""
    rows, limits = len(training.rows), training.limits
    branches = rows / max(limits.min_leaf, limits.min_split / 2) / (8 if training.schema.classes else 1)
    branches = min(branches, 2 ** min(limits.max_depth, 40), training.recipe.max_leaves or rows)
    each = max(
        2.5e-7 if training.criterion in criteria.ON_ARRAYS else 1e-5, 2e-8 * len(training.schema.classes)
    )
    by_row = rows * math.log2(branches + 2) * each
    axes = (training.draws or len(training.pool)) * (1 + len(training.schema.targets) / 2)
    return axes * (8e-5 * branches + by_row)


def compiles_growth(backend: Backend, training: Training, trees: float) -> bool:
    knows_criterion = not training.schema.targets or training.criterion in criteria.FOR_VALUES
    is_supported = knows_criterion and grower_supports(training.recipe)
    return is_supported and wants_engine(backend, "growth.driver", trees and trees * growth_seconds(training))


def compiles_scan(backend: Backend, training: Training, rows: int) -> bool:
    share = rows / len(training.rows)
    return scan_supports(training) and wants_engine(backend, "c45.growing", share * growth_seconds(training))


def compiles_prediction(backend: Backend, model: Model[object], rows: int) -> bool:
    if is_running(backend, "prediction.driver"):  # the guess would take longer than one row does
        return True
    trees = trees_of(model)
    nodes = trees[0].n_nodes
    return wants_engine(
        backend, "prediction.driver", len(trees) * (2e-5 * nodes + 3e-8 * nodes.bit_length() * rows)
    )


def loads_on_opening() -> bool:
    """A saved forest is opened in order to predict, but that is never worth a wait for the compiler."""
    return is_on_disk_only("prediction.driver") and wants_engine("auto", "prediction.driver", math.inf)


def compiles_ranking(cells: int) -> bool:
    """The guess is five times too high, since growing on a large table will load numba in any case."""
    return wants_engine("auto", "ranking.driver", 3e-7 * cells, after="growth.driver")


def compiles_links(backend: Backend, steps: int) -> bool:
    """The loops of weakest-link pruning."""
    return wants_engine(backend, "links", 3e-6 * steps)


def compiles_pessimism(backend: Backend, nodes: int) -> bool:
    """Pessimistic pruning of a multiway tree."""
    return wants_engine(backend, "c45.pruning", 5e-5 * nodes)


def compiles_search(backend: Backend, reads: float) -> bool:
    """The scans for the best tree of one or two levels."""
    return wants_engine(backend, "search.kernels", 1e-5 * reads)


def compiles_summaries(backend: Backend, rows: int) -> bool:
    """Refitting a regression, which passes over each node's rows."""
    return wants_engine(backend, "summaries", 1e-6 * rows, after="prediction.driver")


def compiles_shapley(backend: Backend, model: Model[object], rows: int) -> bool:
    """Every row visits every node."""
    nodes = sum(tree.n_nodes for tree in trees_of(model))
    return wants_engine(backend, "shapley.driver", nodes * (1e-4 + 3e-7 * rows))
