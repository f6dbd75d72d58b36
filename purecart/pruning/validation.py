"""Choosing a tree's size by cross-validation."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from threading import Event
from typing import Generic, NamedTuple, cast

import numpy as np
from attrs import evolve, frozen
from toolz import partition_all

from purecart import options
from purecart.arrays import Floats
from purecart.backends import BACKENDS, Backend
from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.data.schema import Label
from purecart.growing import grow_tree, grow_trees, uses_engine
from purecart.learn.recipes import Recipe
from purecart.learn.risks import check_criterion, in_target_units, node_risks, risk_unit, row_weights
from purecart.learn.training import Draw, Training, prepare
from purecart.pruning.folds import Fold, Folds, folds_of
from purecart.pruning.held_out import Judge, Sums
from purecart.pruning.paths import PruningPath, path_of, steps_table
from purecart.pruning.schedules import schedule_of
from purecart.scalar.conventions import TIE
from purecart.threads import in_threads, with_progress, worker_count
from purecart.tree.model import Tree

CELLS = 1_000_000  # rows times features, over the folds of a batch


class Trial(NamedTuple):
    """One tree of the path. The risks are the cost of misclassification, or the regression loss."""

    alpha: float
    leaves: int
    training_risk: float
    cv_risk: float
    standard_error: float


@frozen(repr=False)
class CrossValidation(Generic[Label]):
    """The pruning path of the tree grown on all rows, with an estimate of each tree's risk on new rows.

    Attributes:
        table: A row for each tree of the path. `pandas.DataFrame(table)` takes it.
        best_step: The position of `best` in the path and the table.
        one_se_step: The position of `one_se`.
        best: The tree with the least `cv_risk`: the smallest, if several are tied.
        one_se: The smallest tree whose `cv_risk` is within one standard error of that.
    """

    path: PruningPath[Label]
    table: tuple[Trial, ...]
    best_step: int
    one_se_step: int
    best: Tree[Label]
    one_se: Tree[Label]

    def __repr__(self) -> str:
        notes = {self.best_step: "best", self.one_se_step: "one_se"}
        header = ("alpha", "leaves", "training risk", "CV risk", "standard error")
        return steps_table(header, self.table, notes if len(notes) > 1 else {self.best_step: "best, one_se"})


def cross_validate(
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    folds: Folds = 10,
    seed: int = 0,
    risk: Criterion | None = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> CrossValidation[Label]:
    """Grow a tree, and estimate the risk of each tree on its pruning path (Breiman et al., 1984).

    Each fold grows one tree. For step k of the path, that tree is pruned at `√(alpha[k] · alpha[k + 1])` and
    judged on the rows that it never saw. With each row's share of the weight w and its loss e, the CV risk
    is `R = Σ w·e` and its standard error is `√Σ w²·(e − R)²`.

    Args:
        data: From `classification` or `regression`.
        recipe: How to grow the trees. Its costs and priors are settled once, on all the rows.
        folds: A number of stratified folds; or a fold's name for each row, to keep groups together; or pairs
            of (training rows, held-out rows), for time order, such as a scikit-learn splitter yields.
        seed: It decides the stratified folds.
        risk: The risk that shapes the path, as in `pruning_path`. Trees are still judged by their mistakes.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The most threads to use. By default, one for each core.

    >>> import purecart as pc
    >>> result = cross_validate(pc.iris())
    >>> result
       alpha  leaves  training risk  CV risk  standard error
           0       9              0  0.07333         0.02128
    0.003333       7       0.006667  0.06667         0.02037
    0.006667       4        0.02667  0.06667         0.02037
     0.01333       3           0.04  0.06667         0.02037  best, one_se
      0.2933       2         0.3333   0.3333         0.03849
      0.3333       1         0.6667   0.6667         0.03849
    >>> result.one_se
    <Tree: 3 leaves, depth 2, 4 features, 3 classes>
    """
    training, threads = prepare(data, recipe), worker_count(workers)
    options.one_of("backend", backend, BACKENDS)
    check_criterion(training.schema, risk)
    parts, kept = folds_of(data, folds, seed), training.data
    tree = cast(Tree[Label], grow_tree(training, backend, threads, 1 + len(parts)))
    # Once the engine has grown a tree, the loops over its nodes and rows are worth compiling too.
    loops: Backend = "compiled" if uses_engine(training, backend, 0) else backend
    path_unit, unit = risk_unit(tree, risk), risk_unit(tree)
    risks = node_risks(tree, risk, path_unit)
    schedule = schedule_of(tree, risks, loops)
    (training_risks,) = schedule.over_leaves((risks if risk is None else node_risks(tree, None, unit))[None])

    roots = np.sqrt(schedule.alphas)
    repeats = np.bincount(np.concatenate([fold.test for fold in parts]), minlength=len(kept)).astype(float)
    judge = Judge(
        data=kept,
        schema=tree.schema,
        alphas=np.append(roots[:-1] * roots[1:] * (1 + TIE), np.inf),
        risk=risk,
        risk_unit=path_unit,
        shares=row_weights(kept.weights * repeats, kept.targets, tree.schema) / np.maximum(repeats, 1),
        repeats=repeats,
        unit=unit,
        scale=training_risks[-1] or 1.0,
        backend=loops,
    )
    sums = _over_folds(_without_idle_surrogates(training), parts, judge, threads, backend)
    squared_weights = np.square(judge.shares * repeats).sum()  # BLAS's last bits would depend on its threads
    cv_risks, errors = (judge.scale * x for x in sums.mean_and_error(squared_weights))

    path = path_of(tree, schedule, risks, path_unit)
    columns = (in_target_units(x, unit).tolist() for x in (training_risks, cv_risks, errors))
    table = tuple(map(Trial._make, zip(path.alphas, path.n_leaves, *columns, strict=True)))
    best = _last_within(cv_risks, cv_risks.min())
    one_se = _last_within(cv_risks, cv_risks[best] + errors[best])
    trees = {step: schedule.tree_at(step, tree) for step in {best, one_se}}
    return CrossValidation(path, table, best, one_se, trees[best], trees[one_se])


def _without_idle_surrogates(training: Training) -> Training:
    """In a table without gaps, no held-out row would use them."""
    data, recipe = training.data, training.recipe
    if recipe.missing != "surrogates" or recipe.terms > 1:
        return training
    has_gaps = any(np.isnan(data.numbers(name)).any() for name in data.features)
    return training if has_gaps else evolve(training, recipe=evolve(recipe, missing="learn"))


def _over_folds(
    training: Training, folds: Sequence[Fold], judge: Judge, threads: int, backend: Backend
) -> Sums:
    """Grow each fold's tree, and add up what the judge finds."""

    def draw(fold: Fold) -> Draw:
        inside = fold.trains_on(len(training.data)).take(training.rows)
        return Draw(training.weights * inside, training.pool, training.key)

    def judge_all(batch: Sequence[Fold]) -> list[Floats]:
        trees = grow_trees(training, [*map(draw, batch)], backend, 1, 1, Event())
        return list(judge.sums(trees, [fold.test for fold in batch]))

    batches = list(partition_all(_batch_size(training, len(folds), threads, backend), folds))
    judged = chain.from_iterable(in_threads(judge_all, batches, threads))
    return Sums(*reduce(np.add, with_progress(judged, len(folds), "folds")))


def _batch_size(training: Training, folds: int, threads: int, backend: Backend) -> int:
    """How many folds to grow in one call. On a small table, setting the engine up takes as long as a tree."""
    room = (
        CELLS // (len(training.rows) * max(len(training.pool), 1)) if uses_engine(training, backend, 0) else 1
    )
    return max(1, min(room, math.ceil(folds / threads)))


def _last_within(risks: Floats, bar: float) -> int:
    return int(np.flatnonzero(risks <= bar * (1 + TIE))[-1])
