"""How much worse a model does when a feature's values are shuffled."""

import numpy as np
from attrs import field, frozen

from purecart import options
from purecart.arrays import Floats, Ints, read_only
from purecart.backends import Backend
from purecart.data.dataset import SAME, Dataset
from purecart.data.queries import encode, encode_targets
from purecart.errors import ModelError
from purecart.forests.bags import find_bags, for_each_tree, losses, mean_loss
from purecart.forests.sampling import canonical_order
from purecart.learn.risks import in_target_units
from purecart.prediction import outputs
from purecart.scalar.estimates import unit_of
from purecart.threads import with_progress, worker_count
from purecart.tree.forest import Forest, Model, largest_value, trees_of
from purecart.tree.outline import mentions_of

ROOMY = 2.0**230  # the spread of squared errors takes fourth powers, which fit up to here


@frozen(repr=False)
class PermutationImportance:
    """What `permutation_importance` finds. Each dict lists the features from the most important down.

    Attributes:
        features: The model's features.
        out_of_bag: Whether the rows of `rises` are trees.
    """

    features: tuple[str, ...]
    _rises: Floats = field(eq=SAME, hash=False)  # in multiples of the unit's square
    out_of_bag: bool
    _unit: float = 1.0

    def __attrs_post_init__(self) -> None:
        read_only(self._rises)

    @property
    def rises(self) -> Floats:
        """The rise in error, with a column for each feature and a row for each tree or repeat."""
        return read_only(in_target_units(self._rises, self._unit))

    @property
    def mean(self) -> dict[str, float]:
        """The mean rise in error."""
        return self._ranked(self._rises.mean(axis=0))

    @property
    def spread(self) -> dict[str, float]:
        """The sample standard deviation of the rises, or NaN if there is only one."""
        is_defined = len(self._rises) > 1
        return self._ranked(self._rises.std(axis=0, ddof=1) if is_defined else self._rises[0] * np.nan)

    def _ranked(self, numbers: Floats) -> dict[str, float]:
        shown, order = (
            in_target_units(numbers, self._unit),
            np.argsort(-self._rises.mean(axis=0), kind="stable"),
        )
        return {self.features[i]: float(shown[i]) for i in order}

    def __repr__(self) -> str:
        spread, source = self.spread, "out of bag" if self.out_of_bag else "on the given rows"
        shown = [f"{name} {mean:.3g} ± {spread[name]:.2g}" for name, mean in self.mean.items()]
        return f"<PermutationImportance {source}: {', '.join(shown[:5] + ['...'] * (len(shown) > 5))}>"


def permutation_importance(
    model: Model[object],
    data: Dataset[object],
    *,
    repeats: int = 5,
    seed: int = 0,
    backend: Backend = "auto",
    workers: int | None = None,
) -> PermutationImportance:
    """The rise in error when one feature is shuffled among the rows (Breiman, 2001).

    The error is the share of weight misclassified, or the mean squared error. Given a forest and the data
    that it was grown on, each tree is judged once, on the rows that it did not draw. Given other data, which
    should be held out, the whole model is judged `repeats` times. Features that stand in for each other can
    all look unimportant.

    >>> import purecart as pc
    >>> found = permutation_importance(pc.grow_forest(pc.iris(), trees=20), pc.iris())
    >>> found.out_of_bag, sorted(list(found.mean)[:2])
    (True, ['petal_length', 'petal_width'])
    """
    trees = trees_of(model)
    repeats, seed = options.whole("repeats", repeats, 1), options.whole("seed", seed, 0)
    bags, workers = find_bags(model, data), worker_count(workers)
    targets, matrix = encode_targets(model.schema, data), np.ascontiguousarray(encode(model.schema, data))
    unit = max(unit_of(0, max(largest_value(model), abs(targets).max())) / ROOMY, 1.0)

    def rises(judged: Model[object], rows: Ints, turn: int, threads: int = 1) -> Floats:
        table, truth, weights = matrix.take(rows, axis=0), targets[rows], data.weights[rows]
        random, found = np.random.default_rng([seed, turn]), np.zeros(len(model.features))
        before = losses(judged, outputs(judged, table, backend, threads), truth, unit)
        for position in _features_used(judged):
            column = table[:, position].copy()
            table[:, position] = random.permutation(column)
            after = losses(judged, outputs(judged, table, backend, threads), truth, unit)
            found[position], table[:, position] = mean_loss(after - before, weights), column
        return found

    if bags is None or not isinstance(model, Forest):
        order = canonical_order(data)
        repeated = (rises(model, order[data.weights[order] > 0], turn, workers) for turn in range(repeats))
        return PermutationImportance(
            model.features, np.array([*with_progress(repeated, repeats, "repeats")]), False, unit
        )

    def of_tree(position: int) -> Floats | None:
        rows = bags.rows[bags.left_out(position)]
        return rises(trees[position], rows, position) if len(rows) else None

    found = [row for row in for_each_tree(of_tree, model, workers) if row is not None]
    if not found:
        raise ModelError("no tree left out any row: grow more trees, or use held-out data")
    return PermutationImportance(model.features, np.array(found), True, unit)


def _features_used(model: Model[object]) -> Ints:
    """Shuffling any other feature changes nothing."""
    used = [np.unique(mentions_of(tree, surrogates=True).features) for tree in trees_of(model)]
    return np.unique(np.concatenate(used))
