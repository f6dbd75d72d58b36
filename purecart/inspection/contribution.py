"""How much each feature moved each prediction."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, overload

import numpy as np
from attrs import field, frozen

from purecart._support.arrays import Floats, Ints, read_only
from purecart._support.lazy import DaskCollection, DaskTable, is_partitioned
from purecart._support.tabular import Columns, Report, Tabular, listing, unused
from purecart.data.dataset import SAME
from purecart.data.read.tables import Table
from purecart.errors import ModelError
from purecart.tree.encoding import encode_for
from purecart.tree.forest import Forest, Model, ballots
from purecart.tree.model import Tree
from purecart.tree.outline import ends_of, mentions_of, outputs_of, parents_of, shares_rows, sparse_outputs_of
from purecart.trees.partitions import by_partition
from purecart.trees.prediction import arrivals_of

ROWS, FEATURES = 12, 8  # that are printed


@frozen(repr=False)
class Contributions(Tabular):
    """`baseline + values.sum(axis=1)` is what `predict_proba` returns, or for regression `predict`.

    As a frame it has a column for each feature, and a line for each row, or for each row and class or target.

    Attributes:
        features: The names along the second axis of `values`.
        baseline: What the model says before any question: a number for each class or target, or just one.
        values: Rows by features, and then by classes or by targets if there are several.
        classes: The labels along the last axis. Empty for regression, or if one class is explained alone.
        targets: The names along the last axis, for several targets. Otherwise empty.
    """

    features: tuple[str, ...]
    baseline: Floats = field(eq=SAME, hash=False)
    values: Floats = field(eq=SAME, hash=False)
    classes: tuple[object, ...] = field(default=(), eq=False)
    targets: tuple[str, ...] = field(default=(), eq=False)

    def __attrs_post_init__(self) -> None:
        read_only(self.baseline)
        read_only(self.values)

    def __reduce__(self) -> tuple[object, ...]:
        return Contributions, (self.features, self.baseline, self.values, self.classes, self.targets)

    def _columns(self, rows: int | None = None) -> Columns:
        values, width = self.values[:rows], self.baseline.size
        ours: dict[str, Any] = {"row": np.arange(len(values)).repeat(width)}
        if values.ndim == 3:
            ours["target" if self.targets else "class"] = [
                *(self.classes or self.targets or range(width))
            ] * len(values)
        ours["baseline"] = np.tile(self.baseline, len(values))
        named = {unused(name, self.features): column for name, column in ours.items()}
        return named | {name: values[:, i].flatten() for i, name in enumerate(self.features)}

    def _report(self) -> Report:
        """Of many features, those that move the printed rows most."""
        sizes = abs(self.values[:ROWS]).sum(axis=(0, *range(2, self.values.ndim)))
        hidden = {self.features[i] for i in np.argsort(-sizes, kind="stable")[FEATURES:]}
        columns = {name: column for name, column in self._columns(ROWS).items() if name not in hidden}
        note = [f"({FEATURES} of {len(self.features):,} features)"] * bool(hidden)
        return [*listing(columns, ROWS, len(self.values) * self.baseline.size), *note]


@overload
def contributions(model: Model[object], table: DaskTable) -> DaskCollection: ...  # type: ignore[overload-overlap]
@overload
def contributions(model: Model[object], table: Table) -> Contributions: ...
def contributions(model: Model[object], table: Table) -> Any:
    """Split each row's prediction among the features, by following its path (Saabas's method).

    Each step from a node to its child changes the output, and the feature that was asked about gets that
    change, also where a surrogate answered for it. The features of a sum share it equally. A forest's
    contributions are the weighted mean of its trees'. For Shapley values, use `shapley`.

    A Dask DataFrame gives a lazy one, with the columns of `Contributions.to_frame` and its own index.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.regression({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 2, 10, 12]))
    >>> found = contributions(tree, {"a": [1], "b": [0]})
    >>> float(found.baseline), found.values.tolist()
    (6.0, [[5.0, -1.0]])
    """
    if is_partitioned(table):
        return by_partition(partial(columns_by, contributions_to), model, table)
    return contributions_to(model, encode_for(model, table))


def columns_by(split: Callable[..., Contributions], model: Model[object], matrix: Floats) -> Columns:
    """Contributions for a frame whose index already names the rows."""
    _, *columns = split(model, matrix)._columns().items()
    return dict(columns)


def is_additive(model: Model[object]) -> bool:
    """Whether the output is a sum along paths. A tree's one vote is not, if it comes from several leaves."""
    return not (isinstance(model, Forest) and model.vote == "majority" and any(map(shares_rows, model.trees)))


def contributions_to(model: Model[object], matrix: Floats) -> Contributions:
    """`contributions` for an encoded table."""
    if not is_additive(model):
        raise ModelError(
            "contributions cannot add up to a majority vote on fractional rows: use vote='average'"
        )
    forest = model if isinstance(model, Forest) else Forest([model])
    baseline = np.zeros(model.schema.n_outputs)
    values = np.zeros((len(matrix), len(model.features), len(baseline)))
    for tree, weight in zip(forest.trees, forest.weights, strict=True):
        ends = arrivals_of(tree, matrix)
        places, outputs = _outputs_above(tree, ends[1])
        outputs = ballots(outputs, forest) * (weight / forest.total_weight)
        baseline += outputs[0]
        for rows, features, changes in _changes(tree, ends, places, outputs):
            cells = (rows * values.shape[1] + features)[:, None] * len(baseline) + np.arange(len(baseline))
            np.add.at(values.ravel(), cells.ravel(), changes.ravel())  # several times as fast on one axis
    if model.classes or model.schema.targets:
        return Contributions(model.features, baseline, values, model.classes, model.schema.targets)
    return Contributions(model.features, np.array(baseline[0]), values.squeeze(2).copy())


def _outputs_above(tree: Tree[object], reached: Ints) -> tuple[Ints, Floats]:
    """Each node's place among some outputs: if classes are many, just those from the root to some leaves."""
    nodes = np.arange(tree.n_nodes)
    if not (sparse := sparse_outputs_of(tree)):
        return nodes, outputs_of(tree)
    before = np.bincount(reached + 1, minlength=tree.n_nodes + 1).cumsum()
    is_passed = (before[ends_of(tree)] > before[:-1]) | (nodes == 0)
    return is_passed.cumsum() - 1, sparse.take(nodes[is_passed]).dense()


def _changes(
    tree: Tree[object], ends: tuple[Ints, Ints, Floats], places: Ints, outputs: Floats
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Climb from the leaves to the root, a level at a time, yielding rows, features and their credit."""
    parents, mentions = parents_of(tree), mentions_of(tree, surrogates=False)
    own = mentions.parts > 0
    askers, features, parts = mentions.nodes[own], mentions.features[own], mentions.parts[own]
    counts = np.bincount(askers, minlength=tree.n_nodes)
    starts = counts.cumsum() - counts
    rows, nodes, shares = ends
    while (is_climbing := nodes > 0).any():
        rows, nodes, shares = rows[is_climbing], nodes[is_climbing], shares[is_climbing]
        above = parents[nodes]
        change = (outputs.take(places[nodes], 0) - outputs.take(places[above], 0)) * shares[:, None]
        for term in range(counts[above].max()):
            has_it = np.flatnonzero(counts[above] > term)
            mention = starts[above[has_it]] + term
            yield rows[has_it], features[mention], change.take(has_it, 0) * parts[mention, None]
        nodes = above
