"""The best tree that a recipe allows, with a proof, or else with a bound on how far from it a tree can be."""

import math
from collections.abc import Callable
from typing import Generic, TypeAlias, cast

from attrs import frozen

from purecart._rules.conventions import TIE
from purecart._support import options
from purecart._support.loading import BACKENDS, Backend
from purecart._support.threads import progress, worker_count
from purecart.data.dataset import Dataset
from purecart.data.schema import Label
from purecart.learn.parts.estimation import estimated
from purecart.learn.recipes import Recipe
from purecart.learn.risks import training_risk
from purecart.learn.training import Training, prepare
from purecart.search.allowance import Allowance
from purecart.search.bounding.rounds import by_bounds
from purecart.search.definition import by_definition
from purecart.search.frontiers import nodes_of
from purecart.search.subproblems import Problem
from purecart.search.tables import can_be_bounded, unlisted_columns
from purecart.search.unproven import without_proof
from purecart.tree.model import Tree
from purecart.tree.nodes import Node

Solver: TypeAlias = Callable[[Problem, Allowance], tuple[Node, float | None]]

EFFORT = 1e6  # units of work


@frozen
class Optimum(Generic[Label]):
    """The result of `optimal_search`.

    Attributes:
        tree: The best tree that was found.
        cost: Its `training_risk`, plus the price of its leaves.
        lower_bound: No tree that the recipe allows costs less.
        is_proven: Whether the tree is known to be the best, so that the two figures are equal.
    """

    tree: Tree[Label]
    cost: float
    lower_bound: float
    is_proven: bool


def optimal_search(
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    price: float = 0.0,
    effort: float | None = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> Optimum[Label]:
    """Find the tree that minimises `training_risk(tree) + price · leaves` within a recipe's limits.

    It is a branch and bound, with the bounds of ConTree (Briţa, van der Linden and Demirović, 2025). Its time
    grows exponentially with depth. Of tied trees it takes the one with the fewest leaves, and then the one
    with the first question. If it is stopped, the tree is no worse than `grow(data, recipe)`. A column of
    over 12 unordered categories has too many subsets to try: the search then warns, and proves nothing.

    Args:
        data: From `classification` or `regression`.
        recipe: The questions that may be asked, and the limits: usually a small `max_depth` or `max_leaves`.
        price: What each leaf adds to the cost, like `alpha` in `prune`.
        effort: A limit on work, in units of roughly a second of one core. Work is counted, not timed, so
            results repeat. By default the search runs until it has a proof.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The most threads to use. By default, one for each core. They change no result.

    >>> import purecart as pc
    >>> found = optimal_search(pc.iris(), pc.cart(max_depth=2))
    >>> found.tree, round(150 * found.cost), found.is_proven
    (<Tree: 3 leaves, depth 2, 4 features, 3 classes>, 6, True)
    """
    price, most = options.real("price", price), work_of(effort)
    workers = None if workers is None else worker_count(workers)
    options.one_of("backend", backend, BACKENDS)
    with progress("searching") as report, Allowance(most, workers, report) as allowance:
        return cast(Optimum[Label], optimum_of(prepare(data, recipe), price, allowance, backend))


def work_of(effort: float | None) -> float:
    return math.inf if effort is None else EFFORT * options.real("effort", effort, 1e-3)


def solver_for(training: Training, of_many_subsets: Solver = without_proof) -> Solver:
    if not unlisted_columns(training):
        return by_bounds if can_be_bounded(training) else by_definition
    return of_many_subsets if training.recipe.categories in ("guarded", "subsets") else by_definition


def optimum_of(
    training: Training, price: float, allowance: Allowance, backend: Backend, solver: Solver | None = None
) -> Optimum[object]:
    problem, schema = Problem(training, price, backend), training.schema
    root, lower = (solver or solver_for(training))(problem, allowance)

    def cost(tree: Tree[object]) -> float:
        return training_risk(tree) + price * tree.n_leaves

    tree = Tree(root, schema)
    if lower is None and not training.has_estimates:
        return Optimum(tree, least := cost(tree), least, True)
    bound = cost(tree) if lower is None else lower * problem.unit * problem.unit
    rivals = tree, Tree(nodes_of(problem.root.prunings[0]), schema), problem.root.greedy
    best = min((estimated(rival, training) for rival in rivals), key=cost)  # only a whole tree has estimates
    is_proven = lower is None and cost(best) <= bound * (1 + TIE)
    return Optimum(best, cost(best), cost(best) if is_proven else min(bound, cost(best)), is_proven)
