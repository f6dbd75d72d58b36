"""Growing one tree."""

import math
from collections.abc import Sequence
from threading import Event
from typing import cast, get_args

from attrs import evolve

from purecart._support.loading import WORTH_LOADING, Backend, falls_back
from purecart._support.threads import Report, progress, unreported, worker_count
from purecart.backends.choice import compiles_growth, compiles_scan, growth_seconds, scan_needs_no_python
from purecart.data.dataset import Dataset
from purecart.data.schema import Label
from purecart.errors import SpeedWarning, warn
from purecart.learn.build import build_tree
from purecart.learn.choose import Choice, choose
from purecart.learn.method import Chooser
from purecart.learn.parts.estimation import estimated
from purecart.learn.recipes import Categories, Recipe, within
from purecart.learn.sample import Sample
from purecart.learn.setup import root_of
from purecart.learn.training import Draw, Training, prepare
from purecart.tree.model import Tree, from_packed

LOCAL = (  # the options that look only at a node's own rows, depth and key
    *(
        "criterion",
        "max_depth",
        "min_leaf",
        "min_split",
        "min_leaf_weight",
        "max_leaves",
        "quantiles",
        "missing",
    ),
    *("costs", "priors", "monotonic", "monotonic_class", "shrink", "features", "terms", "seed", "select"),
    *("min_cases", "collapse"),
)


def grow(
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    backend: Backend = "auto",
    workers: int | None = None,
) -> Tree[Label]:
    """Grow a tree: by default a full CART tree.

    Args:
        data: From `classification`, `regression` or `survival`.
        recipe: From `cart`, `id3` or `c45`.
        backend: "definition" or "compiled" forces one. They give equal trees.
        workers: The most threads to use for a large tree. By default, one for each core.

    >>> import purecart as pc
    >>> grow(pc.iris(), pc.cart(max_depth=2))
    <Tree: 3 leaves, depth 2, 4 features, 3 classes>
    """
    workers = None if workers is None else worker_count(workers)  # only a large tree needs the cores counted
    return cast(Tree[Label], grow_tree(prepare(data, recipe), backend, workers))


def grow_tree(
    training: Training, backend: Backend = "auto", workers: int | None = 1, trees: int = 1
) -> Tree[object]:
    """Grow one of `trees` trees like it, on up to `workers` threads."""
    whole = Draw(training.weights, training.pool, training.key)
    with progress("growing") as report:
        return grow_trees(training, [whole], backend, workers, trees, Event(), report)[0]


@falls_back
def grow_trees(
    training: Training,
    draws: Sequence[Draw],
    backend: Backend,
    workers: int | None,
    trees: int,
    stop: Event,
    report: Report = unreported,
) -> list[Tree[object]]:
    """Grow a tree for each draw, until another thread sets `stop`."""
    if compiles_growth(backend, training, trees):
        from purecart._engine.growth import driver

        try:
            if grown := driver.grow(training, draws, workers, stop, report):
                return [estimated(from_packed(packed, training.schema), training) for packed in grown]
        except driver.Uncompilable as reason:
            if backend == "compiled" or growth_seconds(training) * trees > WORTH_LOADING:
                name = getattr(training.criterion, "__name__", repr(training.criterion))
                warn(
                    f"criterion {name} cannot be compiled, so the slower definition runs it: {reason}",
                    SpeedWarning,
                )
    roots = (root_of(training.with_draw(draw)) for draw in draws if not stop.is_set())
    return [_built(root, backend, report) for root in roots]


def grow_from(sample: Sample, backend: Backend) -> Tree[object]:
    """The subtree that `build` gives from any node, on the engine if the node can pass for a root."""
    if training := as_root(sample):
        return grow_tree(training, backend)
    return _built(sample, backend)


@falls_back
def _built(sample: Sample, backend: Backend, report: Report = unreported) -> Tree[object]:
    """`build_tree`, with the engine's help if the recipe is like ID3. The tree is the same in any case."""
    chooser: Chooser = choose
    if compiles_scan(backend, sample.training, len(sample.rows)):
        from purecart._engine.c45 import growing

        if scan_needs_no_python(sample.recipe):
            return growing.grow(sample, report)
        chooser = growing.scanning(sample.training)
    return build_tree(sample, _reporting(chooser, sample.training, report))


def as_root(sample: Sample) -> Training | None:
    """The setting in which a node is the root, unless some rule looks at what lies above it."""
    training, recipe = sample.training, sample.recipe
    is_local = within(recipe, LOCAL, thresholds=["random"], categories=get_args(Categories))
    if (sample.depth and not is_local) or sample.method.missing.counts(sample).min() < 1:
        return None
    limits = training.limits._replace(max_depth=max(training.limits.max_depth - sample.depth, 0))
    recipe = recipe if recipe.max_depth is None else evolve(recipe, max_depth=limits.max_depth)
    return evolve(
        training, recipe=recipe, limits=limits, rows=sample.rows, weights=sample.weights, key=sample.key
    )


def _reporting(choose: Chooser, training: Training, report: Report) -> Chooser:
    """Report the share of the weight that has reached its leaves, or of the leaves that there may be."""
    whole, most_leaves = float(training.weights.sum()), training.recipe.max_leaves or math.inf
    settled, nodes = 0.0, 0

    def choose_and_report(sample: Sample) -> Choice | None:
        nonlocal settled, nodes
        choice, nodes = choose(sample), nodes + 1
        if choice is None:
            settled += float(sample.weights.sum()) / whole
        report(max(settled, nodes / 2 / most_leaves), 1)
        return choice

    return choose_and_report
