"""Judging a forest by the rows that each tree never saw."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from attrs import cmp_using, evolve, field, frozen
from toolz import partition_all

from purecart._support import options
from purecart._support.arrays import Bools, Floats, Ints, Labels, read_only
from purecart._support.loading import Backend
from purecart._support.tabular import Columns, Tabular
from purecart._support.threads import in_threads, with_progress, worker_count
from purecart.data.dataset import SAME, Dataset
from purecart.data.encode import encode, encode_targets, with_targets_of
from purecart.data.follow_up import FollowUp
from purecart.data.schema import Label, Schema
from purecart.errors import DataError, ModelError
from purecart.forests.polls import poll_of
from purecart.forests.sampling import Urn, fingerprints, tree_key, urn_of
from purecart.learn.risks import over_targets, row_losses
from purecart.metrics.blocks import Blocks
from purecart.metrics.losses import mean_loss
from purecart.metrics.survival import concordance_of
from purecart.tree.counts import SparseMatrix, is_same
from purecart.tree.forest import Forest, Model, Origin, elect, summable
from purecart.tree.summaries import values_in

Result = TypeVar("Result")
Said: TypeAlias = Floats | SparseMatrix  # the outputs of some rows


class Bags(NamedTuple):
    """The samples that a forest's trees were grown on, drawn again on demand.

    Attributes:
        rows: The urn's rows, as positions in a Dataset that may also have rows of weight 0.
    """

    origin: Origin
    urn: Urn
    rows: Ints

    @property
    def is_even(self) -> bool:
        """Whether every row is as likely to be left out as any other."""
        return len(self.urn.strata) == 1 and self.urn.chances[0] is None and self.urn.kept is None

    def counts(self, position: int) -> Ints:
        """How many times the tree at a position drew each of `rows`."""
        return self.urn.draw(tree_key(self.origin.seeds[position], self.origin.indexes[position]))

    def left_out(self, position: int) -> Ints:
        """The places in `rows` of those that the tree at a position did not draw."""
        return np.flatnonzero(self.counts(position) == 0)


def find_bags(model: Model[object], data: Dataset[object]) -> Bags | None:
    """The samples of a forest that is known to have been grown on this data, and otherwise None."""
    bags = _find_samples(model, data)
    return bags and _leaving_rows_out(bags)


def _leaving_rows_out(bags: Bags) -> Bags:
    if (bags.urn.sampling.replace, bags.urn.sampling.least) == (False, 1) and len(set(bags.urn.strata)) == 1:
        raise ModelError("every tree saw every row, so none is out of bag: use held-out data, or bootstrap()")
    return bags


def _find_samples(model: Model[object], data: Dataset[object]) -> Bags | None:
    options.instance("data", data, Dataset, "from classification or regression")
    if not isinstance(model, Forest) or model.origin is None:
        return None
    if not set(model.features) <= set(data.features):
        return None
    weighted = _with_features(data, model.schema).weighted()
    if (weighted.schema.columns, weighted.classes) != (model.schema.columns, model.classes):
        return None
    if len(weighted.schema.targets) != len(model.schema.targets):
        return None
    urn = urn_of(weighted, model.origin.sampling, model.origin.caps)
    if fingerprints(weighted, urn.order)[0] != model.origin.fingerprint:
        return None
    return Bags(model.origin, urn, np.flatnonzero(data.weights)[urn.order])


def has_training_rows(forest: Forest[object], data: Dataset[object]) -> bool:
    """Whether these are just the rows and targets that a forest was grown on, whatever their weights."""
    if forest.origin is None or not set(forest.features) <= set(data.features):
        return False
    own = _with_features(data, forest.schema)
    tables = [own] if own.weights.all() else [own, own.weighted()]
    return any(fingerprints(t, np.arange(len(t)))[1] == forest.origin.unweighted_fingerprint for t in tables)


def _with_features(data: Dataset[object], schema: Schema[object]) -> Dataset[object]:
    """A Dataset with just a schema's features, and with those and its targets in that schema's order."""
    names = schema.features
    if set(schema.targets) == set(data.schema.targets):
        data = with_targets_of(schema, data)
    if names == data.features:
        return data
    positions = [data.schema.positions[name] for name in names]
    levels = [*map(data.levels, positions)]
    return evolve(
        data,
        schema=evolve(data.schema, columns=map(data.schema.column, names)),
        codes=data.codes[positions],
        all_levels=np.concatenate([np.empty(0), *levels]),
        starts=np.cumsum([0, *map(len, levels)]),
    )


def bags_of(forest: Forest[object], data: Dataset[object]) -> Bags:
    return _leaving_rows_out(samples_of(forest, data))


def samples_of(forest: Forest[object], data: Dataset[object]) -> Bags:
    """A forest's samples, even if they leave no row out. Data that it was not grown on is refused."""
    options.instance("forest", forest, Forest, "from grow_forest")
    if forest.origin is None:
        raise ModelError(
            "this forest does not know its trees' rows, because it was imported, refitted, made by hand or "
            "by one_target, or merged from forests with different data or samplings: judge it on held-out "
            "data"
        )
    if not forest.origin.fingerprint:
        raise ModelError(
            "this forest does not know its trees' rows, because they were shares of a Dask DataFrame: "
            "judge it on held-out data"
        )
    if (bags := _find_samples(forest, data)) is None:
        raise DataError(
            "this is not the data that the forest was grown on: pass the same rows, columns, target and "
            "weights, or use predict for new data"
        )
    return bags


def _losses(model: Model[object], said: Said, targets: Floats) -> Floats:
    """For each row of a model's outputs, whether its class is wrong, the squared error, or the deviance."""
    if isinstance(said, SparseMatrix) or model.classes:
        return np.asarray(elect(said, model) != targets, float)
    if model.schema.task == "survival":
        return row_losses(said[:, 0], targets, model.schema)
    with np.errstate(over="ignore"):
        return over_targets((values_in(said, model.schema) - targets) ** 2, model.schema)


def _same_labels(a: Labels, b: Labels) -> bool:
    return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")


@frozen(repr=False)
class OutOfBag(Tabular):
    """What `out_of_bag` finds. An error is the share of weight misclassified, or the mean squared error.

    For several targets it is the mean over them, and for survival the mean Poisson deviance. As a frame it is
    one line of scores, like `evaluate`'s.

    Attributes:
        predictions: Each row's label or values. It is None (NaN, for regression) if the row has no vote.
        votes: The number of trees that voted on each row.
        errors: `errors[k - 1]` is the error of the first k trees.
        tree_errors: The error of each tree alone, on the rows that it did not see.
        brier: For classes, the Brier score of the rows that have a vote. Otherwise None.
        log_loss: For classes, their log loss.
        auc: For classes, their AUC.
        poisson_deviance: For counts or rates, their mean Poisson deviance.
        concordance: For survival, their concordance.
    """

    predictions: Labels = field(eq=cmp_using(eq=_same_labels), hash=False)
    _probabilities: Said = field(eq=cmp_using(eq=is_same), hash=False)
    votes: Ints = field(eq=SAME, hash=False)
    errors: Floats = field(eq=SAME, hash=False)
    tree_errors: Floats = field(eq=SAME, hash=False)
    brier: float | None = field(default=None, eq=False)
    log_loss: float | None = field(default=None, eq=False)
    auc: float | None = field(default=None, eq=False)
    poisson_deviance: float | None = field(default=None, eq=False)
    concordance: float | None = field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        held = (
            self._probabilities[:3]
            if isinstance(self._probabilities, SparseMatrix)
            else [self._probabilities]
        )
        for array in (self.predictions, *held, self.votes, self.errors, self.tree_errors):
            read_only(array)

    @cached_property
    def probabilities(self) -> Floats:
        """Each row's probability of each class, or NaN. For regression it has no columns."""
        if not isinstance(self._probabilities, SparseMatrix):
            return self._probabilities
        matrix = self._probabilities.dense()
        matrix[self.votes == 0] = np.nan
        return read_only(matrix)

    @property
    def error(self) -> float:
        """The error of the whole forest, over the rows that have a vote. NaN if none has."""
        return float(self.errors[-1])

    def _columns(self) -> Columns:
        scores = {
            name: getattr(self, name)
            for name in ("error", "brier", "log_loss", "auc", "poisson_deviance", "concordance")
        }
        rows = [int(np.count_nonzero(self.votes))]
        return {"rows": rows, **{name: [score] for name, score in scores.items() if score is not None}}

    def __repr__(self) -> str:
        voted = np.count_nonzero(self.votes)
        scores = {
            "error": self.error,
            "Brier score": self.brier,
            "log loss": self.log_loss,
            "AUC": self.auc,
            "Poisson deviance": self.poisson_deviance,
            "concordance": self.concordance,
        }
        shown = ", ".join(f"{name} {score:.4g}" for name, score in scores.items() if score is not None)
        return f"<OutOfBag: {shown} on {voted:,} of {len(self.votes):,} rows>"


def out_of_bag(
    forest: Forest[object], data: Dataset[object], *, backend: Backend = "auto", workers: int | None = None
) -> OutOfBag:
    """Predict each training row by the vote of the trees that did not draw it (Breiman, 2001).

    Args:
        forest: From `grow_forest`.
        data: The data that it was grown on, with its rows and columns in any order. Other data is refused.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The number of threads. By default, one for each core.

    >>> import purecart as pc
    >>> out_of_bag(pc.grow_forest(pc.iris(), trees=20), pc.iris())
    <OutOfBag: error 0.04, Brier score 0.07251, log loss 0.5631, AUC 0.9869 on 150 of 150 rows>
    """
    bags, workers = bags_of(forest, data), worker_count(workers)
    # Work in the urn's order, with the rows of weight 0, which no tree saw, at the end.
    order = np.concatenate([bags.rows, np.flatnonzero(data.weights == 0)])
    matrix, weightless = (
        np.ascontiguousarray(encode(forest.schema, data)[order]),
        np.arange(len(bags.rows), len(data)),
    )
    targets, weights = encode_targets(forest.schema, data)[order], data.weights[order]

    poll = poll_of(forest, len(data))

    def hear(position: int) -> tuple[Ints, Any, float]:
        tree, rows = forest.trees[position], np.concatenate([bags.left_out(position), weightless])
        said, cast = poll.hear(tree, matrix.take(rows, axis=0), backend)
        return rows, cast, mean_loss(_losses(tree, said, targets[rows]), weights[rows])

    say, lost, votes = np.zeros(len(data)), np.zeros(len(data)), np.zeros(len(data), np.intp)
    errors, tree_errors = [], []
    for weight, (rows, cast, error) in zip(
        summable(forest).weights, for_each_tree(hear, forest, workers), strict=True
    ):
        if weight:
            say[rows] = voters = say[rows] + weight
            votes[rows] += 1
            lost[rows] = _losses(forest, poll.add(rows, cast, weight, voters), targets[rows])
        errors.append(mean_loss(lost, weights * (votes > 0)))
        tree_errors.append(error)
    back, voted = np.argsort(order), np.flatnonzero(votes)
    follow_up = data.follow_up and data.follow_up.take(order[voted])
    scores = _scores(forest, poll.means(voted, say[voted]), targets[voted], weights[voted], follow_up)
    said = poll.means(back, np.where(votes, say, np.nan)[back])
    return OutOfBag(
        _predictions(forest, said, votes[back] > 0),
        said if isinstance(said, SparseMatrix) else said[:, : len(forest.classes)],
        votes[back],
        np.array(errors),
        np.array(tree_errors),
        **scores,
    )


def _scores(
    forest: Forest[object], said: Said, targets: Floats, weights: Floats, follow_up: FollowUp | None
) -> dict[str, float]:
    """Those that apply to the forest, beside its error."""
    if isinstance(said, SparseMatrix) or forest.classes:
        return dict(zip(("brier", "log_loss", "auc"), Blocks.of(said).scores(targets, weights), strict=True))
    if follow_up:
        return {"concordance": concordance_of(follow_up, said[:, 0])}
    if forest.schema.loss == "poisson":
        losses = row_losses(values_in(said, forest.schema), targets, forest.schema)
        return {"poisson_deviance": mean_loss(losses, weights)}
    return {}


def for_each_tree(work: Callable[[int], Result], forest: Forest[object], workers: int) -> Iterator[Result]:
    """Work on each tree's position, a few at a time, so that results do not pile up in memory."""
    rounds = partition_all(4 * workers, range(len(forest.trees)))
    results = (result for positions in rounds for result in list(in_threads(work, positions, workers)))
    return with_progress(results, len(forest.trees), "trees")


def _predictions(forest: Forest[object], said: Said, has_vote: Bools) -> Labels:
    if isinstance(said, SparseMatrix):
        chosen: Ints = np.zeros(len(has_vote), np.intp)
        chosen[has_vote] = elect(said.take(np.flatnonzero(has_vote)), forest)
    elif forest.classes:
        chosen = elect(said, forest)
    else:
        return values_in(said, forest.schema)
    labels = forest.schema.labels()[chosen]
    return labels if has_vote.all() else np.where(has_vote, labels, np.array(None))


def weigh_by_accuracy(
    forest: Forest[Label], data: Dataset[object], *, backend: Backend = "auto", workers: int | None = None
) -> Forest[Label]:
    """The forest with each tree weighted by its accuracy out of bag, or by the mean if it saw every row.

    The weights come from the training rows, so the new forest's own out-of-bag error is a little optimistic.

    >>> import purecart as pc
    >>> forest = weigh_by_accuracy(pc.grow_forest(pc.iris(), trees=3, vote="majority"), pc.iris())
    >>> [round(weight, 2) for weight in forest.weights]
    [0.9, 0.93, 0.86]
    """
    if isinstance(forest, Forest) and not forest.classes:
        raise ModelError("accuracy is for classification: make weights from out_of_bag(...).tree_errors")
    accuracies = np.maximum(1 - out_of_bag(forest, data, backend=backend, workers=workers).tree_errors, 0)
    if not (accuracies > 0).any():
        raise ModelError("no tree gets any row right out of bag, so none would have weight: grow more trees")
    return forest.with_vote(forest.vote, weights=np.nan_to_num(accuracies, nan=float(np.nanmean(accuracies))))
