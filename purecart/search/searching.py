"""Beam search: better trees than greedy growth finds, under a criterion for the whole tree."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import cast

import numpy as np

from purecart import criteria
from purecart._support import options
from purecart._support.loading import BACKENDS, Backend
from purecart._support.threads import progress
from purecart.data.dataset import Dataset
from purecart.data.schema import Label
from purecart.errors import OptionError
from purecart.learn.recipes import Recipe
from purecart.learn.training import prepare
from purecart.search.allowance import Allowance
from purecart.search.beam import Objective, Search
from purecart.search.definition import by_definition
from purecart.search.optimal import optimum_of, solver_for
from purecart.search.subproblems import Problem
from purecart.tree.model import Tree


def beam_search(
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    width: int | None = 16,
    price: float = 0.0,
    objective: Callable[[Tree[Label]], float] | None = None,
    effort: float | None = 1.0,
    backend: Backend = "auto",
) -> Tree[Label]:
    """Search for the tree that minimises `objective(tree) + price · leaves` within a recipe's limits.

    Each step settles one more node in each of `width` partial trees, judges every result by its best known
    completion, and keeps the best `width`. The result never scores worse than `grow(data, recipe)`. Of trees
    that score the same, the one with the fewest leaves wins.

    Args:
        data: From `classification` or `regression`.
        recipe: The questions that may be asked, and the limits. The search gains most with a small
            `max_depth` or `max_leaves`.
        width: How many partial trees to keep. None finds the optimum, as `optimal_search` does, or with
            an `objective` by visiting every tree.
        price: What each leaf adds to the score, like `alpha` in `prune`.
        objective: Any function of a whole tree, where lower is better and infinity rules a tree out. By
            default it is `training_risk`.
        effort: Scales the limit on work, after which the remaining nodes keep their greedy completions. Work
            is counted, not timed, so results repeat. None lifts the limit.
        backend: "definition" or "compiled" forces one. They give equal trees.

    >>> import purecart as pc
    >>> data, recipe = pc.iris(), pc.cart(max_depth=3)
    >>> [round(150 * pc.training_risk(fit(data, recipe))) for fit in (pc.grow, beam_search)]
    [4, 1]
    """
    return next(_search(data, recipe, width, price, objective, effort, backend, 1))


def rival_trees(
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    width: int = 16,
    price: float = 0.0,
    objective: Callable[[Tree[Label]], float] | None = None,
    effort: float | None = 1.0,
    backend: Backend = "auto",
) -> tuple[Tree[Label], ...]:
    """The final beam of `beam_search`: up to `width` different trees, the best first.

    >>> import purecart as pc
    >>> rivals = rival_trees(pc.iris(), pc.cart(max_depth=2), width=4)
    >>> [(tree.root.question.feature, round(150 * pc.training_risk(tree))) for tree in rivals]
    [('petal_length', 6), ('petal_width', 6), ('petal_length', 6), ('petal_length', 6)]
    """
    width = options.whole("width", width, 1)
    return tuple(_search(data, recipe, width, price, objective, effort, backend, width))


def _search(
    data: Dataset[Label],
    recipe: Recipe | None,
    width: int | None,
    price: float,
    objective: Callable[[Tree[Label]], float] | None,
    effort: float | None,
    backend: Backend,
    wanted: int,
) -> Iterator[Tree[Label]]:
    width = None if width is None else options.whole("width", width, 1, 2**40)
    effort = math.inf if effort is None else options.real("effort", effort, 1e-3)
    options.one_of("backend", backend, BACKENDS)
    if not (objective is None or callable(objective)):
        raise OptionError(f"objective must be a function from a tree to a number, not {objective!r:.60}")
    if cast(object, objective) in (*criteria.FOR_CLASSES, *criteria.FOR_VALUES, *criteria.FOR_SPLITS):
        raise OptionError("objective takes a whole tree: a criterion for nodes goes in cart(criterion=...)")
    training, price = prepare(data, recipe), options.real("price", price)
    judge = None if objective is None else partial(_checked, cast(Objective, objective))
    with progress("searching") as report:
        if width is None and judge is None:
            with Allowance(math.inf, None, report) as allowance:
                found = optimum_of(training, price, allowance, backend, solver_for(training, by_definition))
            return iter([cast(Tree[Label], found.tree)])
        search = Search(Problem(training, price, backend), width, judge, effort, report)
        return cast(Iterator[Tree[Label]], search.run(wanted))


def _checked(objective: Objective, tree: Tree[object]) -> float:
    value: object = objective(tree)
    if not isinstance(value, Real | np.bool_) or math.isnan(value):
        raise OptionError(
            f"objective returned {value!r:.60} for {tree!r}: it must return a number, or math.inf to rule "
            "a tree out"
        )
    return float(value)
