"""How much worse a model does when a feature's values are shuffled."""

from functools import partial

import numpy as np
from attrs import evolve, field, frozen

from purecart._rules.estimates import unit_of
from purecart._support import options
from purecart._support.arrays import Floats, Ints, read_only
from purecart._support.loading import Backend
from purecart._support.tabular import Columns, Report, Tabular, listing
from purecart._support.threads import with_progress, worker_count
from purecart.data.dataset import SAME, Dataset
from purecart.data.read.tables import Table
from purecart.data.schema import Schema
from purecart.errors import DataError, ModelError
from purecart.forests.bags import Bags, find_bags, for_each_tree, has_training_rows
from purecart.forests.sampling import drawing_order
from purecart.inspection.judging import judged, sources_in, with_features
from purecart.inspection.recognition import has_seen
from purecart.learn.risks import in_target_units
from purecart.metrics import brier, mse, poisson_deviance
from purecart.metrics.blocks import Blocks
from purecart.metrics.losses import mean_loss, verdict_losses
from purecart.metrics.scorers import NAMES, Metric, Score, of_losses, score_of
from purecart.tree.forest import Forest, Model, columns_used, elect, largest_value, trees_of
from purecart.tree.outline import outputs_of
from purecart.trees.prediction import outputs

ENOUGH = 0.25  # the share of a class's weight that must be out of bag somewhere, to stand for it all
ROOMY = 2.0**230  # the spread of squared errors takes fourth powers, which fit up to here


@frozen(repr=False)
class PermutationImportance(Tabular):
    """What `permutation_importance` finds. Each dict lists the features from the most important down.

    Attributes:
        features: The model's features.
        out_of_bag: Whether the rows of `rises` are trees.
        score: The name of the score. A rise is how much worse it gets, whichever way that is.
    """

    features: tuple[str, ...]
    _rises: Floats = field(eq=SAME, hash=False)  # in multiples of the unit's square
    out_of_bag: bool
    _unit: float = 1.0
    score: str = "error"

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
        shown = in_target_units(numbers, self._unit)
        order = np.argsort(-self._rises.mean(axis=0), kind="stable")
        return {self.features[i]: float(shown[i]) for i in order}

    def _columns(self) -> Columns:
        mean = self.mean
        return {"feature": [*mean], "mean": [*mean.values()], "spread": [*self.spread.values()]}

    def _report(self) -> Report:
        source = "out of bag" if self.out_of_bag else "on the given rows"
        return [f"How much worse the {self.score} gets, {source}", *listing(self._columns())]


def permutation_importance(
    model: Model[object],
    data: Table,
    *,
    target: object = None,
    weights: object = None,
    exposure: object = None,
    score: Metric | None = None,
    repeats: int = 5,
    seed: int = 0,
    backend: Backend = "auto",
    workers: int | None = None,
) -> PermutationImportance:
    """How much worse a model's score gets when one feature is shuffled among the rows (Breiman, 2001).

    Given a forest and the data that it was grown on, each tree is judged once, on the rows that it did not
    draw. Given other data, which should be held out, the whole model is judged `repeats` times. Rows that a
    forest has plainly seen, but whose draws cannot be worked out, are refused. Features that stand in for
    each other can all look unimportant.

    Args:
        model: A tree or a forest.
        data: Held-out rows, or a forest's training rows: a Dataset, or any table that `predict` takes.
        target, weights, exposure: For a table, as in `evaluate`.
        score: One of ours, or a function of (true, predicted). By default `brier` for classes,
            `poisson_deviance` for rates, and otherwise `mse`. A function is first tried on good and on bad
            predictions, which shows whether higher is better.
        repeats: How often each feature is shuffled among held-out rows.
        seed: It decides the shuffles.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The number of threads. By default, one for each core.

    >>> import purecart as pc
    >>> found = permutation_importance(pc.grow_forest(pc.iris(), trees=20), pc.iris())
    >>> found.out_of_bag, sorted(list(found.mean)[:2])
    (True, ['petal_length', 'petal_width'])
    """
    trees = trees_of(model)
    repeats, seed = options.whole("repeats", repeats, 1), options.whole("seed", seed, 0)
    given = judged(model, data, sources_in(model, data, target=target, weights=weights, exposure=exposure))
    targets, matrix, data = (
        given.targets,
        np.ascontiguousarray(given.matrix),
        with_features(given, model.schema),
    )
    (judge, unit), workers = _score(score, model, data), worker_count(workers)
    targets = judge.truth_in(targets)

    bags = _training_bags(model, data, matrix, backend) if isinstance(model, Forest) else None
    counted = data.weights if bags is None or bags.is_even else _evened(bags, len(trees), data)

    typical = data.weights.sum() / len(trees)  # what the rows that one tree left out weigh, once evened

    def rises(voter: Model[object], rows: Ints, donors: Ints, turn: int, threads: int = 1) -> Floats | None:
        """The rows take the donors' values. None if they have no score, as one class has no AUC."""
        table, truth, own, width = matrix.take(rows, axis=0), targets[rows], counted[rows], len(model.classes)

        def measure() -> float:
            said = Blocks(lambda run: outputs(voter, table[run], backend, threads), len(rows), width)
            if judge.loss:
                return mean_loss(said.losses(judge.loss, truth), own)
            return judge.sign * judge.measure(said.read(slice(None)), truth, own)

        if not len(rows) or np.isnan(before := measure()):
            return None
        if np.isinf(before):
            raise DataError(f"the model's {judge.name} is infinite before any shuffle: choose another score")
        random, found = np.random.default_rng([seed, turn]), np.zeros(len(model.features))
        for position in columns_used(voter):  # shuffling any other changes nothing
            column = table[:, position].copy()
            values = column if donors is rows else matrix[donors, position]
            table[:, position] = random.permutation(values)[: len(rows)]
            found[position], table[:, position] = measure() - before, column
        return found

    def of_tree(bags: Bags, position: int) -> Floats | None:
        left_out = bags.rows[bags.left_out(position)]
        rows = left_out[counted[left_out] > 0]
        if bags.is_even:
            return rises(trees[position], rows, rows, position)
        # These rows are no fair sample, so values come from all, and the tree counts by what its rows weigh.
        found = rises(trees[position], rows, bags.rows, position)
        return None if found is None else found * (counted[rows].sum() / typical)

    if isinstance(model, Forest) and bags is not None:
        results = for_each_tree(partial(of_tree, bags), model, workers)
    else:
        order = drawing_order(data)
        rows = order[counted[order] > 0]
        repeated = (rises(model, rows, rows, turn, workers) for turn in range(repeats))
        results = with_progress(repeated, repeats, "repeats")
    if found := [row for row in results if row is not None]:
        return PermutationImportance(model.features, np.array(found), bags is not None, unit, judge.name)
    if bags is None:
        raise DataError(f"these rows have no {judge.name}, as when they are of one class: use other rows")
    raise ModelError(f"no tree left out rows that have a {judge.name}: grow more trees, or use held-out data")


def _score(metric: Metric | None, model: Model[object], data: Dataset[object]) -> tuple[Score, float]:
    """The score, and the unit that it measures errors in."""
    if metric is None and model.classes:
        metric = brier
    elif metric is None:  # a leaf that predicts a rate of 0 would make the deviance infinite
        has_rates = model.schema.loss == "poisson" and all(outputs_of(t).min() > 0 for t in trees_of(model))
        metric = poisson_deviance if has_rates else mse
    if metric is not mse or model.classes:
        return score_of(metric, model.schema, data, partial(elect, model=model)), 1.0
    unit = max(unit_of(0, max(largest_value(model), abs(data.targets).max())) / ROOMY, 1.0)
    return of_losses(
        NAMES[mse], partial(verdict_losses, Schema((), targets=model.schema.targets), unit)
    ), unit


def _training_bags(
    forest: Forest[object], data: Dataset[object], matrix: Floats, backend: Backend
) -> Bags | None:
    """The trees' samples, if these are the training rows, perhaps with weights added since. None if new."""
    if (bags := find_bags(forest, data)) is None and (data.weights != 1).any():
        bags = find_bags(forest, evolve(data, weights=np.ones(len(data))))
    if bags is None and (
        has_training_rows(forest, data) or has_seen(forest, matrix[data.weights > 0], backend)
    ):
        raise DataError(
            "the forest was grown on many of these rows, and judging it on them would credit noise: pass "
            "just the rows, target and weights that it was grown on, or else held-out rows"
        )
    return bags


def _evened(bags: Bags, trees: int, data: Dataset[object]) -> Floats:
    """Weights under which the trees' left-out rows together stand for the table, though some are rarely out.

    A row's weight is shared among the trees that left it out, or if none did, among the rest of its class.
    """
    times = np.zeros(len(data))
    for position in range(trees):
        times[bags.rows[bags.left_out(position)]] += 1
    classes = data.targets.astype(np.intp) if data.classes else np.zeros(len(data), np.intp)
    totals = np.bincount(classes[bags.rows], data.weights[bags.rows])
    left_out = np.bincount(classes[bags.rows], (data.weights * (times > 0))[bags.rows])
    if (is_rare := left_out < ENOUGH * totals).any():
        which = f"the rows of class {data.classes[is_rare.argmax()]!r}" if data.classes else "the heavy rows"
        raise ModelError(
            f"{which} are seldom or never out of bag, so the features that find them cannot be judged: "
            "use held-out data, or draw fewer rows for each tree"
        )
    weights = np.zeros(len(data))
    (rows,) = np.nonzero(times * data.weights)
    weights[rows] = data.weights[rows] / times[rows] * (totals[classes[rows]] / left_out[classes[rows]])
    return weights
