"""Growing a forest."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import cast

from attrs import evolve

from purecart._support import options
from purecart._support.lazy import is_partitioned
from purecart._support.loading import BACKENDS, Backend
from purecart._support.threads import meanwhile, with_progress, worker_count
from purecart.data.dataset import Dataset
from purecart.data.partitions.dataset import PartitionedDataset
from purecart.data.schema import Label
from purecart.errors import OptionError
from purecart.forests.plans import plan_of
from purecart.forests.sampling import fingerprints
from purecart.forests.shares import count_shares, on_shares, outline_of
from purecart.forests.spreading import Cluster, on_executor, on_threads
from purecart.learn.recipes import Recipe
from purecart.tree.forest import Forest, Origin, Sampling, Vote, check_vote

MAX_TREES = 10_000_000


def grow_forest(
    data: Dataset[Label] | PartitionedDataset[Label],
    recipe: Recipe | None = None,
    *,
    trees: int | range = 100,
    rows: Sampling | None = None,
    features_per_tree: float | None = None,
    rows_per_tree: float | None = None,
    vote: Vote = "average",
    seed: int | None = None,
    backend: Backend = "auto",
    workers: int | None = None,
    executor: Executor | Cluster | None = None,
) -> Forest[Label]:
    """Grow a random forest (Breiman, 2001): by default Forest-RI, full trees on bootstrap samples.

    A tree depends on the data, the recipe, the samples' options, the seed and its own index, and on nothing
    else: not on the order of the rows, the backend, or where it was grown.

    Weights, priors and costs move a forest as they move a tree, although a leaf of one row would cancel them:
    light rows are drawn less often (see `bootstrap`). Costs and rare Poisson events get larger leaves, unless
    the recipe sets `min_leaf` or `min_leaf_weight`.

    The rows of a Dask DataFrame are divided at random into shares that fit a worker, and the trees take the
    shares in turn. A tree then depends on the table's partitions too, but not on the scheduler.

    Args:
        data: From `classification`, `regression` or `survival`.
        recipe: How each tree grows. Unless it sets `features`, each node draws √d of the d features for
            classes and d/3 for regression, so `cart(max_depth=5)` still gives a random forest.
            `cart(features="all")` gives bagging, `cart(thresholds="random")` extremely randomised trees,
            and `random_combinations()` Forest-RC.
        trees: How many, or the `range` of their indexes, to grow a part for `merge_forests`.
        rows: From `bootstrap` (the default) or `subsample`.
        features_per_tree: Give each tree this number, or this share, of the features. By default, all.
        rows_per_tree: For a Dask DataFrame, the greatest number, or share, of its rows that one tree draws
            from. By default, 5,000,000 / (features + 10).
        vote: "average" the trees' probabilities or values, or take the "majority" of their classes.
        seed: By default the recipe's, or 0.
        backend: "definition" or "compiled" forces one. They give equal forests.
        workers: The number of threads, which share one table. By default, one for each core. With an
            executor, the number of workers that it has. For a Dask DataFrame, the threads of each task: one.
        executor: Grow on a `concurrent.futures.Executor` or a Dask `Client`. Each of its workers must have
            room for the whole table. A Dask DataFrame needs none, since Dask schedules its own work.

    >>> import purecart as pc
    >>> forest = grow_forest(pc.iris(), pc.cart(max_depth=1), trees=10)
    >>> forest
    <Forest: 10 trees, 20 leaves, 4 features, 3 classes>
    """
    recipe, rows = Recipe() if recipe is None else recipe, Sampling() if rows is None else rows
    options.instance("recipe", recipe, Recipe, "from cart or random_combinations")
    options.instance("rows", rows, Sampling, "from bootstrap or subsample")
    options.one_of("backend", backend, BACKENDS)
    if not isinstance(executor, Executor | Cluster | None):
        raise OptionError(
            f"executor must be a concurrent.futures Executor or a Dask Client, not {executor!r}"
        )
    indexes = _indexes(trees)
    seed = options.whole("seed", (recipe.seed or 0) if seed is None else seed, 0)
    recipe = evolve(recipe, features="auto" if recipe.features is None else recipe.features, seed=seed)
    grow = partial(_grow, rows=rows, features_per_tree=features_per_tree, vote=vote, backend=backend)
    if not isinstance(data, PartitionedDataset):
        if is_partitioned(data):
            raise OptionError(
                "give the Dask DataFrame to classification or regression first, with its target"
            )
        if rows_per_tree is not None:
            raise OptionError("rows_per_tree is for a Dask DataFrame: use rows=subsample(share) in memory")
        return cast(Forest[Label], grow(data, recipe, indexes, worker_count(workers), executor))
    if executor is not None:
        raise OptionError("leave out executor=: a Dask DataFrame runs on the current Client or scheduler")
    schema = plan_of(outline_of(data), recipe, rows, features_per_tree, seed, 0, "definition").training.schema
    check_vote(vote, schema)
    grow = partial(grow, workers=worker_count(1 if workers is None else workers), executor=None)
    return cast(
        Forest[Label], on_shares(data, recipe, indexes, count_shares(data, rows_per_tree), schema, grow)
    )


def _grow(
    data: Dataset[object],
    recipe: Recipe,
    indexes: Sequence[int],
    workers: int,
    executor: Executor | Cluster | None,
    *,
    rows: Sampling,
    features_per_tree: float | None,
    vote: Vote,
    backend: Backend,
) -> Forest[object]:
    seed = recipe.seed or 0
    plan = plan_of(data, recipe, rows, features_per_tree, seed, len(indexes), backend)
    check_vote(vote, plan.training.schema)
    threads = workers if executor is None else 1  # a process pool may fork, which is unsafe beside a thread
    digests = meanwhile(partial(fingerprints, plan.training.data, plan.urn.order), threads)
    growing = (
        on_threads(plan, indexes, workers)
        if executor is None
        else on_executor(plan, indexes, workers, executor)
    )
    with closing(growing):  # on Ctrl-C, cancels the trees that have not started
        grown = tuple(with_progress(growing, len(indexes), "trees"))
    fingerprint, unweighted = digests()
    origin = Origin(
        fingerprint=fingerprint,
        unweighted_fingerprint=unweighted,
        sampling=evolve(rows, even=False),  # the caps say all that it did to the draws
        seeds=[seed] * len(indexes),
        indexes=indexes,
        caps=plan.urn.caps,
    )
    return Forest(grown, vote=vote, origin=origin)


def _indexes(trees: int | range) -> range:
    if not isinstance(trees, range):
        return range(options.whole("trees", trees, 1, MAX_TREES))
    if not trees or trees[MAX_TREES:] or min(trees[0], trees[-1]) < 0:
        raise OptionError(f"trees must hold from 1 to {MAX_TREES:,} indexes, none negative, unlike {trees}")
    return trees


def random_combinations(recipe: Recipe | None = None, *, size: int = 3, candidates: int = 8) -> Recipe:
    """Forest-RC (Breiman, 2001): each node asks about the best of a few random sums of features.

    A sum has `size` distinct features, each divided by its standard deviation in the training data and
    multiplied by a coefficient uniform on [-1, 1). Its `Oblique` question is in the features' own units.

    Only finite numbers are summed. A candidate that starts with any other column (a category, a date) asks
    about that column alone, as CART would. A sum is missing where any term is, and those rows take the side
    that suits them best. If no candidate separates a node's rows, it goes on to single features.

    Args:
        recipe: The other settings, from `cart`.
        size: The number of features in a sum.
        candidates: The number of sums that a node tries.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.iris(), random_combinations(pc.cart(max_depth=1), size=2))
    >>> len(tree.root.question.features)
    2
    """
    recipe = Recipe() if recipe is None else recipe
    options.instance("recipe", recipe, Recipe, "from cart")
    size, candidates = options.whole("size", size, 1), options.whole("candidates", candidates, 1)
    return evolve(recipe, terms=size, features=candidates)
