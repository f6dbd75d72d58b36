"""A plan: all that the trees of a forest share, from which any one of them can be grown anywhere."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from threading import Event, Lock

import numpy as np
from attrs import evolve, frozen
from toolz import partition_all

from purecart import options
from purecart.arrays import Floats, Ints
from purecart.backends import Backend
from purecart.data.dataset import Dataset
from purecart.forests.sampling import Urn, balance, draw_columns, tree_key, urn_of
from purecart.growing import grow_trees, uses_engine
from purecart.learn.recipes import Recipe
from purecart.learn.training import Draw, Training, count_draws, has_whole_weights, prepare
from purecart.tree.forest import Sampling
from purecart.tree.model import Tree

CELLS = 400_000  # rows times candidates, over the roots of a batch
FEW_ROWS = 10_000

_drawing = Lock()


@frozen(eq=False, kw_only=True)
class Plan:
    """How to grow the tree with any index.

    Attributes:
        training: The setting of a tree on all the rows, in the order that every tree keeps them in.
        places: Where each of those rows is in the urn, or None if they are in the urn's own order.
        columns: How many columns each tree may use.
        is_compiled: Whether the engine grows the trees, which is settled once for the whole forest.
    """

    training: Training
    urn: Urn
    places: Ints | None
    columns: int
    seed: int
    backend: Backend
    is_compiled: bool

    def draw(self, index: int) -> Draw:
        """The weights, columns and key of one tree."""
        whole, key = self.training, tree_key(self.seed, index)
        counts = self.urn.draw(key)
        weights = whole.weights * (counts if self.places is None else counts.take(self.places))
        if self.urn.sampling.balanced == "weights":
            weights = balance(weights, whole.data.targets[whole.rows].astype(np.intp))
        among = len(whole.pool)
        return Draw(
            weights, whole.pool if self.columns == among else draw_columns(key, self.columns, among), key
        )

    def _draws(self, indexes: Sequence[int]) -> list[Draw]:
        # Each numpy call hands the GIL to a waiting thread, which takes longer than a small draw does.
        with _drawing if len(self.urn.order) < FEW_ROWS else nullcontext():
            return list(map(self.draw, indexes))

    @property
    def batch_size(self) -> int:
        """How many trees to grow at once: enough to repay the call, and few enough for it to be short."""
        cells = len(self.training.rows) * max(self.training.draws, 1)
        return max(1, CELLS // cells) if self.is_compiled else 1

    def grow(self, indexes: Sequence[int], stop: Event | None = None) -> list[Tree[object]]:
        """The trees with some indexes."""
        backend = "compiled" if self.is_compiled else self.backend
        batches = (self._draws(batch) for batch in partition_all(self.batch_size, indexes))
        return [
            tree
            for batch in batches
            for tree in grow_trees(self.training, batch, backend, 1, len(batch), stop or Event())
        ]


def plan_of(
    data: Dataset[object],
    recipe: Recipe,
    sampling: Sampling,
    features_per_tree: float | None,
    seed: int,
    trees: int,
    backend: Backend,
) -> Plan:
    """Check that the options suit the data, and do the work that need not be repeated for each tree."""
    training = prepare(data, recipe)
    data, columns = training.data, _count_columns(features_per_tree, len(training.pool))
    training = evolve(training, draws=count_draws(recipe, columns, bool(data.classes)))
    urn, places = urn_of(data, sampling), None
    rows, weights = urn.order, np.ones(len(data)) if sampling.is_by_weight else data.weights
    if _sums_are_exact(training, weights, sampling):
        rows, places = training.rows, np.empty_like(urn.order)
        places[urn.order] = np.arange(len(data))
        places = places[rows]
    return Plan(
        training=evolve(training, rows=rows, weights=weights[rows]),
        urn=urn,
        places=places,
        columns=columns,
        seed=seed,
        backend=backend,
        is_compiled=uses_engine(training, backend, trees),
    )


def _sums_are_exact(training: Training, weights: Floats, sampling: Sampling) -> bool:
    """Whether any sample's sums are the same in any order, so that the training's, the fastest, will do."""
    heaviest_sample = np.array([weights.max() * math.ceil(len(weights) * max(sampling.most, 1))])
    is_plain = (
        bool(training.schema.classes)
        and bool((training.factors == 1).all())
        and sampling.balanced != "weights"
    )
    return is_plain and has_whole_weights(weights) and has_whole_weights(heaviest_sample)


def _count_columns(wanted: float | None, columns: int) -> int:
    if wanted is None:
        return columns
    if isinstance(wanted, float | np.floating):
        share = options.real("features_per_tree, as a share,", wanted, 1e-9, 1)
        return min(columns, max(1, int(share * columns)))
    return options.whole("features_per_tree", wanted, 1, columns)
