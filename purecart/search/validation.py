"""Choosing the depth or the price of the best tree by cross-validation."""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import product
from threading import Event
from typing import Generic, NamedTuple

import numpy as np
from attrs import evolve, frozen
from toolz import partition_all

from purecart._rules.conventions import TIE
from purecart._support import options
from purecart._support.arrays import Floats
from purecart._support.loading import BACKENDS, Backend, falls_back
from purecart._support.tabular import Columns, Tabular
from purecart._support.threads import progress, worker_count
from purecart.data.dataset import Dataset
from purecart.data.schema import Label
from purecart.errors import OptionError
from purecart.learn.recipes import Recipe
from purecart.learn.risks import in_target_units, risk_unit, row_weights, training_risk
from purecart.learn.training import Draw, Training, prepare
from purecart.metrics.losses import verdict_losses
from purecart.pruning.folds import Fold, Folds, folds_of
from purecart.pruning.held_out import Judge
from purecart.search.allowance import Allowance
from purecart.search.optimal import Optimum, optimum_of, work_of
from purecart.tree.model import Tree


class Trial(NamedTuple):
    """One depth and price. It is proven if its trees are, in every fold and on all the rows."""

    depth: int
    price: float
    leaves: int
    training_risk: float
    cv_risk: float
    standard_error: float
    is_proven: bool


@frozen(repr=False)
class SearchValidation(Tabular, Generic[Label]):
    """The result of `cross_validate_search`.

    Attributes:
        table: A row for each depth and price.
        trees: For each row, the best tree on all the data.
        best_step: The position of the least `cv_risk`. Of several, it has the smallest tree.
        one_se_step: The position of the smallest tree whose `cv_risk` is within one standard error of that.
    """

    table: tuple[Trial, ...]
    trees: tuple[Tree[Label], ...]
    best_step: int
    one_se_step: int

    @property
    def best(self) -> Tree[Label]:
        """The tree at `best_step`."""
        return self.trees[self.best_step]

    @property
    def one_se(self) -> Tree[Label]:
        """The tree at `one_se_step`."""
        return self.trees[self.one_se_step]

    def _columns(self) -> Columns:
        steps = np.arange(len(self.table))
        columns = dict(zip(Trial._fields, map(list, zip(*self.table, strict=True)), strict=True))
        return {**columns, "best": steps == self.best_step, "one_se": steps == self.one_se_step}


def cross_validate_search(
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    depths: Iterable[int] | None = None,
    prices: Iterable[float] = (0.0,),
    folds: Folds = 10,
    seed: int = 0,
    effort: float | None = None,
    backend: Backend = "auto",
    workers: int | None = None,
) -> SearchValidation[Label]:
    """Run `optimal_search` at each depth and price, and estimate each tree's risk on new rows.

    A closer fit need not predict better. So each fold searches for its own tree, which is judged on the rows
    that it never saw. The risk and its standard error are those of `cross_validate`.

    Args:
        data: From `classification` or `regression`.
        recipe: The other limits. Its costs and priors are settled once, on all the rows.
        depths: The values of `max_depth` to try. By default they are 0 up to the recipe's, or else 0 to 3.
        prices: The prices of a leaf to try at each depth.
        folds: As in `cross_validate`.
        seed: It decides the stratified folds.
        effort: The limit on each search's work.
        backend: "definition" or "compiled" forces one. They give equal results.
        workers: The most threads to use. By default, one for each core.

    >>> import purecart as pc
    >>> result = cross_validate_search(pc.iris(), depths=[1, 2], folds=5)
    >>> [(trial.depth, round(trial.cv_risk, 3)) for trial in result.table], result.best.n_leaves
    ([(1, 0.333), (2, 0.087)], 3)
    """
    whole, most, threads = prepare(data, recipe), work_of(effort), worker_count(workers)
    options.one_of("backend", backend, BACKENDS)
    deepest = 3 if whole.recipe.max_depth is None else min(whole.recipe.max_depth, len(whole.rows))
    depths = [options.whole("depths", d, 0) for d in _listed("depths", depths, range(deepest + 1))]
    settings = [*product(depths, [options.real("prices", p) for p in _listed("prices", prices, ())])]
    parts, found = folds_of(data, folds, seed), list[Optimum[object]]()
    searches = [*product(settings, [None, *parts])]
    with progress("searching") as report:

        def show(done: float, _: float) -> None:
            report(len(found) + min(done, 1), len(searches))

        for (depth, price), fold in searches:
            with Allowance(most, threads, show) as allowance:
                found.append(optimum_of(*_setting(whole, depth, price, fold), allowance, backend))
            show(0, 1)
    table, trees, scores, unit = [], [], [], risk_unit(found[0].tree)
    for (depth, price), (own, *others) in zip(settings, partition_all(1 + len(parts), found), strict=True):
        scores.append(_held_out([other.tree for other in others], parts, whole, unit, backend))
        risk, error = in_target_units(scores[-1], unit).tolist()
        is_proven = all(each.is_proven for each in (own, *others))
        table.append(Trial(depth, price, own.tree.n_leaves, training_risk(own.tree), risk, error, is_proven))
        trees.append(own.tree)
    risks, errors = np.transpose(scores)
    best = _smallest_within(table, risks, risks.min())
    one_se = _smallest_within(table, risks, risks[best] + errors[best])
    return SearchValidation((*table,), (*trees,), best, one_se)


def _listed(name: str, values: object, default: Iterable[object]) -> list[object]:
    given = default if values is None else values
    if isinstance(given, str) or not isinstance(given, Iterable) or not (listed := list(given)):
        raise OptionError(f"{name} must be a list of one or more numbers, not {values!r:.60}")
    return listed


def _setting(whole: Training, depth: int, price: float, fold: Fold | None) -> tuple[Training, float]:
    """A price is per unit of weight. With exposures, a leaf keeps its price per row in every fold."""
    recipe, limits = evolve(whole.recipe, max_depth=depth), whole.limits._replace(max_depth=depth)
    training = evolve(whole, recipe=recipe, limits=limits)
    if fold is None:
        return training, price
    inside = fold.trains_on(len(whole.data))[whole.rows]
    training = training.with_draw(Draw(whole.weights * inside, whole.pool, whole.key))
    exposure = _exposure(whole)
    return training, price * exposure / float(training.weights.mean()) if exposure else price


def _exposure(whole: Training) -> float | None:
    return float(whole.weights.mean()) if whole.data.schema.loss == whole.schema.loss == "poisson" else None


@falls_back
def _held_out(
    trees: list[Tree[object]], folds: list[Fold], whole: Training, unit: float, backend: Backend
) -> Floats:
    """The risk of the folds' trees on the rows that they never saw, and its standard error."""
    data, tests = whole.data, [fold.test for fold in folds]
    repeats = np.bincount(np.concatenate(tests), minlength=len(data)).astype(float)
    judge = Judge(
        data=data,
        alphas=np.zeros(1),
        risk=None,
        risk_unit=unit,
        shares=row_weights(data.weights * repeats, data.targets, whole.schema) / np.maximum(repeats, 1),
        repeats=repeats,
        exposure=_exposure(whole),
        backend=backend,
    )
    sums = judge.sums(partial(verdict_losses, whole.schema, unit), trees, tests, Event())
    return np.concatenate(judge.mean_and_error(reduce(np.add, sums)))


def _smallest_within(table: list[Trial], risks: Floats, bar: float) -> int:
    steps: list[int] = np.flatnonzero(risks <= bar + TIE * bar).tolist()
    return min(steps, key=lambda step: (table[step].leaves, risks[step]))
