"""Choosing a tree's size by cross-validation."""

from contextlib import closing
from functools import partial, reduce
from threading import Event
from typing import Generic, NamedTuple, cast

import numpy as np
from attrs import evolve, frozen

from purecart import criteria
from purecart._rules.conventions import TIE
from purecart._support import options
from purecart._support.arrays import Floats
from purecart._support.loading import BACKENDS, Backend, falls_back
from purecart._support.tabular import Columns, Report, Tabular
from purecart._support.threads import worker_count
from purecart.backends.choice import compiles_growth
from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.data.schema import Label
from purecart.errors import OptionError
from purecart.learn.recipes import Recipe
from purecart.learn.risks import check_criterion, in_target_units, node_risks, risk_unit, row_weights
from purecart.learn.training import Training, prepare
from purecart.metrics.losses import Loss, brier_losses, scaled, verdict_losses
from purecart.metrics.scorers import Metric, Score, score_of
from purecart.pruning.fold_trees import FoldTrees
from purecart.pruning.folds import Fold, Folds, folds_of
from purecart.pruning.held_out import Judge
from purecart.pruning.paths import PruningPath, path_of, steps_table
from purecart.pruning.schedules import Schedule, schedule_of
from purecart.tree.model import Tree
from purecart.tree.summaries import decide
from purecart.trees.growing import grow_tree

KEPT = 20_000_000  # class weights, over all the folds' nodes, that are kept for a second look
MOST_CLASSES = 100  # for a second look, which needs every node's probability of each
TELLING = 1.5  # standard errors, by which probabilities must beat the root's to be called informative


class Trial(NamedTuple):
    """One tree of the path. The risks are in the `score`: by default mistakes, or the regression loss."""

    alpha: float
    leaves: int
    training_risk: float
    cv_risk: float
    standard_error: float


@frozen(repr=False)
class CrossValidation(Tabular, Generic[Label]):
    """The pruning path of the tree grown on all rows, with an estimate of each tree's risk on new rows.

    Attributes:
        table: A row for each tree of the path.
        best_step: The position of `best` in the path and the table.
        one_se_step: The position of `one_se`.
        best: The tree with the best `cv_risk`: the smallest, if several are tied.
        one_se: The smallest tree whose `cv_risk` is within one standard error of that.
        score: The name of the score that the table's risks are in, or None for the default.
        higher_is_better: Which way that score is better.
        note: Empty, unless counting mistakes left only the root although probabilities are informative.
    """

    path: PruningPath[Label]
    table: tuple[Trial, ...]
    best_step: int
    one_se_step: int
    best: Tree[Label]
    one_se: Tree[Label]
    score: str | None = None
    higher_is_better: bool = False
    note: str = ""

    def _columns(self) -> Columns:
        steps = np.arange(len(self.table))
        columns = dict(zip(Trial._fields, map(list, zip(*self.table, strict=True)), strict=True))
        return {**columns, "best": steps == self.best_step, "one_se": steps == self.one_se_step}

    def _report(self) -> Report:
        marks, name = {self.best_step: "best", self.one_se_step: "one_se"}, self.score or "risk"
        header = ("alpha", "leaves", f"training {name}", f"CV {name}", "standard error")
        table = steps_table(header, self.table, marks if len(marks) > 1 else {self.best_step: "best, one_se"})
        return [*table, self.note] if self.note else table


def cross_validate(
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    folds: Folds = 10,
    seed: int = 0,
    score: Metric | None = None,
    risk: Criterion | None = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> CrossValidation[Label]:
    """Grow a tree, and estimate the risk of each tree on its pruning path (Breiman et al., 1984).

    Each fold grows one tree. For step k of the path, that tree is pruned at `√(alpha[k] · alpha[k + 1])` and
    judged on the rows that it never saw. With each row's share of the weight w and its loss e, the CV risk
    is `R = Σ w·e` and its standard error is `√Σ w²·(e − R)²`. A score that is no mean of losses, such as
    AUC or a function of yours, is worked out in each fold, and those are the observations instead.

    Args:
        data: From `classification`, `regression` or `survival`.
        recipe: How to grow the trees. Its costs and priors are settled once, on all the rows.
        folds: A number of stratified folds; or a fold's name for each row, to keep groups together; or pairs
            of (training rows, held-out rows), for time order, such as a scikit-learn splitter yields.
        seed: It decides the stratified folds.
        score: What to judge trees by, such as `brier` or a function of (true, predicted). By default, the
            cost of their mistakes or the regression loss. A function is first tried on good and on bad
            predictions, which shows whether higher is better.
        risk: The risk that shapes the path, as in `pruning_path`. By default it is the one that suits the
            score: entropy for `log_loss`, and Gini for any other score of probabilities.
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
    kept, schema = training.data, training.schema
    given = None if score is None else score_of(score, schema, kept, partial(decide, schema=schema))
    risk = given.risk if given and risk is None else risk
    parts = folds_of(data, folds, seed)
    return cast(CrossValidation[Label], _validated(training, parts, given, risk, backend, threads))


@falls_back
def _validated(
    training: Training,
    parts: list[Fold],
    given: Score | None,
    risk: Criterion | None,
    backend: Backend,
    threads: int,
) -> CrossValidation[object]:
    """The work, once the options are read: `folds` may be an iterator, which cannot be read again."""
    kept, schema = training.data, training.schema
    tree = grow_tree(training, backend, threads, 1 + len(parts))
    # Once the engine has grown a tree, the loops over its nodes and rows are worth compiling too.
    loops: Backend = "compiled" if compiles_growth(backend, training, 0) else backend
    path_unit = risk_unit(tree, risk)
    risks = node_risks(tree, risk, path_unit)
    schedule = schedule_of(tree, risks, loops)

    repeats = np.bincount(np.concatenate([fold.test for fold in parts]), minlength=len(kept)).astype(float)
    judge = Judge(
        data=kept,
        alphas=_typical_alphas(schedule),
        risk=risk,
        risk_unit=path_unit,
        shares=row_weights(kept.weights * repeats, kept.targets, schema) / np.maximum(repeats, 1),
        repeats=repeats,
        exposure=float(kept.weights.mean()) if kept.schema.loss == schema.loss == "poisson" else None,
        backend=loops,
    )
    looks_twice = given is None and 1 < len(schema.classes) <= MOST_CLASSES
    keeps = looks_twice and len(parts) * tree.n_nodes * len(schema.classes) <= KEPT
    trees = FoldTrees(training, parts, backend, threads, keeps)
    if given is None:
        unit, sign = risk_unit(tree), 1
        (trained,) = schedule.over_leaves((risks if risk is None else node_risks(tree, None, unit))[None])
        found, errors = _by_rows(trees, judge, partial(verdict_losses, schema, unit), trained[-1])
    else:
        unit, sign, trained = 1.0, given.sign, _on_training_rows(tree, judge, given)
        found, errors = (
            _by_rows(trees, judge, given.loss, trained[-1]) if given.loss else _by_folds(trees, judge, given)
        )

    path = path_of(tree, schedule, risks, path_unit)
    columns = (in_target_units(x, unit).tolist() for x in (trained, found, errors))
    table = tuple(map(Trial._make, zip(path.alphas, path.n_leaves, *columns, strict=True)))
    best = _last_within(sign * found, np.nanmin(sign * found))
    one_se = _last_within(sign * found, sign * found[best] + errors[best])
    chosen = {step: schedule.tree_at(step, tree) for step in {best, one_se}}
    is_bare = looks_twice and chosen[one_se].n_leaves == 1 < tree.n_leaves
    note = _second_look(tree, trees, judge, best == one_se) if is_bare else ""
    return CrossValidation(
        path, table, best, one_se, chosen[best], chosen[one_se], given.name if given else None, sign < 0, note
    )


def _typical_alphas(schedule: Schedule) -> Floats:
    """For each step, the geometric mean of the alphas at which it starts and ends."""
    roots = np.sqrt(schedule.alphas)
    return np.append(roots[:-1] * roots[1:] * (1 + TIE), np.inf)


def _by_rows(trees: FoldTrees, judge: Judge, loss: Loss, scale: float) -> tuple[Floats, Floats]:
    """The held-out rows' mean loss, and its standard error. `scale` keeps the losses' squares in range."""
    scale = scale if 0 < scale < np.inf else 1.0
    with closing(trees.judged(partial(judge.sums, partial(scaled, loss, scale)))) as sums:
        mean, error = judge.mean_and_error(reduce(np.add, sums))
    return scale * mean, scale * error


def _by_folds(trees: FoldTrees, judge: Judge, score: Score) -> tuple[Floats, Floats]:
    """The mean of the folds' scores, and its standard error. A fold that has no score is left out."""
    scores = np.array(list(trees.judged(partial(judge.scores, score))))
    has_score = ~np.isnan(scores).all(axis=1)
    scores, weights = (
        scores[has_score],
        np.array([judge.shares[f.test].sum() for f in trees.folds])[has_score],
    )
    if not has_score.any() or np.isnan(scores).any(axis=0).all():
        raise OptionError(
            f"{score.name} has no value on the folds' held-out rows, as when each holds one class "
            "or no event: use fewer folds, or another score, such as purecart.brier for classes"
        )
    shares = weights[:, None] / weights.sum()
    with np.errstate(invalid="ignore"):
        mean = (shares * scores).sum(axis=0)
        variance = ((shares * (scores - mean)) ** 2).sum(axis=0) * len(scores) / max(len(scores) - 1, 1)
    return mean, np.where(np.isinf(mean), np.inf, np.sqrt(variance))


def _on_training_rows(tree: Tree[object], judge: Judge, score: Score) -> Floats:
    """The score of each tree of the path, on the rows that it was grown on."""
    data, rows = judge.data, [np.arange(len(judge.data))]
    if score.loss is None:
        return next(judge.scores(score, [tree], rows, Event()))
    judge = evolve(judge, shares=row_weights(data.weights, data.targets, tree.schema))
    with np.errstate(over="ignore", invalid="ignore"):  # of the standard error, which is not wanted
        return judge.mean_and_error(next(judge.sums(score.loss, [tree], rows, Event())))[0]


def _second_look(tree: Tree[object], trees: FoldTrees, judge: Judge, is_best: bool) -> str:
    """What to say of a choice of the root alone, if the same folds show that probabilities do better."""
    schedule = schedule_of(tree, node_risks(tree, criteria.gini), judge.backend)
    judge = evolve(judge, alphas=_typical_alphas(schedule), risk=criteria.gini)
    scores, _ = _by_rows(trees, judge, brier_losses, 1.0)
    best, root = _last_within(scores, scores.min()), scores[-1]
    # Calibrated probabilities that gain g over the root's score B do so with a variance of about 4·g·B·Σw².
    if root - scores[best] <= 4 * TELLING**2 * root * np.square(judge.shares * judge.repeats).sum():
        return ""
    return (
        f"{'Only the root is left' if is_best else 'one_se is only the root'}, as splits prevent too few "
        "mistakes. But the probabilities are informative:\n"
        f"{schedule.tree_at(best, tree).n_leaves:,} leaves lower the cross-validated Brier score from "
        f"{root:.4g} to {scores[best]:.4g}. Pass score=pc.brier to choose by that."
    )


def _last_within(risks: Floats, bar: float) -> int:
    return int(np.flatnonzero(risks <= bar + TIE * abs(bar))[-1])
