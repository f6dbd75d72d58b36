"""Is each tree of a forest a right tree for the rows that it drew?"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from attrs import evolve
from numpy.typing import ArrayLike

from purecart._support import options
from purecart._support.threads import with_progress
from purecart.data.dataset import Dataset
from purecart.errors import DataError, OptionError
from purecart.forests.plans import Plan, plan_of
from purecart.forests.sampling import fingerprints
from purecart.learn.recipes import Recipe
from purecart.testing.checker import judge
from purecart.testing.conventions import DEFAULT, Conventions
from purecart.testing.report import Report, merged
from purecart.testing.samples import Draw
from purecart.testing.subtrees import start
from purecart.tree.forest import Forest, Origin, Sampling


def check_forest(
    forest: Forest[object],
    data: Dataset[object],
    recipe: Recipe | None = None,
    *,
    rows: Sampling | Sequence[ArrayLike] | None = None,
    features_per_tree: float | None = None,
    conventions: Conventions = DEFAULT,
) -> Report:
    """`check_tree` for each tree of a forest, on the rows that it drew. Each fault names its `tree`.

    Args:
        forest: From `grow_forest` or `from_sklearn`, or a `Forest` of imported trees.
        data: All the rows that it was grown on.
        recipe: As for `grow_forest`: unless it sets `features`, a node need only try "auto" of them.
        rows: For each tree, the positions of the rows that it drew, such as scikit-learn's
            `estimators_samples_`. A row drawn k times has k times its weight. For a forest from
            `grow_forest` they are drawn again, and this is needed only if it had `by_weight=False`.
        features_per_tree: What `grow_forest` was given.
        conventions: As for `check_tree`.

    >>> import purecart as pc
    >>> forest = pc.grow_forest(pc.iris(), pc.cart(max_depth=2), trees=3)
    >>> check_forest(forest, pc.iris(), pc.cart(max_depth=2)).ok
    True
    >>> check_forest(forest, pc.iris(), pc.cart(max_depth=1)).kinds
    ('limit',)
    """
    options.instance("forest", forest, Forest, "from grow_forest or from_sklearn")
    options.instance("data", data, Dataset, "from classification or regression")
    recipe = Recipe() if recipe is None else recipe
    options.instance("recipe", recipe, Recipe, "from cart or random_combinations")
    recipe = evolve(recipe, features="auto" if recipe.features is None else recipe.features)
    if rows is not None and not isinstance(rows, Sampling):
        if features_per_tree is not None:
            raise OptionError("features_per_tree is drawn again with the rows, so they cannot be listed too")
        draws = _listed(rows, len(forest.trees), data, recipe)
    elif forest.origin is None:
        raise OptionError(
            "the forest does not know which rows its trees drew: list them in rows=, "
            "which for scikit-learn is model.estimators_samples_"
        )
    else:
        draws = _drawn_again(forest.origin, rows or forest.origin.sampling, features_per_tree, data, recipe)
    reports = (
        judge(start(tree, data, own, conventions, draw=draw))
        for tree, (own, draw) in zip(forest.trees, draws, strict=True)
    )
    return merged(list(with_progress(reports, len(forest.trees), "trees")))


def _listed(
    samples: Sequence[ArrayLike], trees: int, data: Dataset[object], recipe: Recipe
) -> Iterator[tuple[Recipe, Draw]]:
    if not isinstance(samples, Sequence | np.ndarray) or len(samples) != trees:
        raise OptionError(f"rows must list the rows of each of the {trees} trees, unlike {samples!r:.60}")
    for tree, rows in enumerate(map(np.asarray, samples)):
        is_valid = rows.ndim == 1 and rows.dtype.kind in "iu" and ((rows >= 0) & (rows < len(data))).all()
        if not is_valid or not data.weights[rows].any():
            raise OptionError(f"rows[{tree}] must be positions from 0 to {len(data) - 1}, some with weight")
        yield (
            recipe,
            Draw(data.weights * np.bincount(rows.astype(np.intp), minlength=len(data)), data.features),
        )


def _drawn_again(
    origin: Origin, sampling: Sampling, columns: float | None, data: Dataset[object], recipe: Recipe
) -> Iterator[tuple[Recipe, Draw]]:
    """Only the draws and the sizes of nodes come from the forest's own code, and no choice of a split."""

    @cache
    def plan_for(seed: int) -> Plan:
        plan = plan_of(data, evolve(recipe, seed=seed), sampling, columns, seed, 1, "definition")
        if fingerprints(plan.training.data, plan.urn.order)[0] != origin.fingerprint:
            raise DataError("the forest was not grown on these rows, targets and weights")
        if (evolve(sampling, even=False), plan.urn.caps) != (origin.sampling, origin.caps):
            raise OptionError(
                "the forest drew its rows otherwise: give the recipe and rows= that it was grown with"
            )
        return plan

    for seed, index in zip(origin.seeds, origin.indexes, strict=True):
        plan, weights = plan_for(seed), np.zeros(len(data))
        draw = plan.draw(index)
        weights[np.flatnonzero(data.weights)[plan.training.rows]] = draw.weights
        yield plan.training.recipe, Draw(weights, tuple(data.features[i] for i in draw.pool))
