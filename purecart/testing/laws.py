"""Laws for a learner. Each is a function of one table and one recipe, and raises an AssertionError."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from attrs import evolve, frozen
from numpy.typing import ArrayLike
from toolz import groupby, unique

from purecart import criteria
from purecart._support.arrays import Floats
from purecart.learn.recipes import Recipe
from purecart.testing.checker import check_tree
from purecart.testing.conventions import DEFAULT, Conventions, restate
from purecart.testing.differences import diff
from purecart.testing.imported import conventions_of
from purecart.testing.new_rows import new_rows
from purecart.testing.raw import RawTable
from purecart.testing.report import Report, require
from purecart.testing.settled import is_local, settled
from purecart.testing.summary_checks import CLOSE
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, preorder
from purecart.tree.summaries import ClassSummary, Summary
from purecart.trees.growing import grow
from purecart.trees.prediction import predict

FLOAT32_STEPS = 2**30  # of float64, in two of float32: both of the compared predictions may be rounded

Predictor: TypeAlias = Callable[[RawTable], ArrayLike]
Learner: TypeAlias = Callable[[RawTable, Recipe], Tree[object] | Predictor]
"""From a table and a recipe to a Tree, or to a function that gives the predictions for a table's rows."""


class Law(Protocol):
    """A law, to be tried on one table and one recipe. Write your own in the same form."""

    __name__: str

    def __call__(
        self, learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = ...
    ) -> None: ...


class Inapplicable(Exception):
    """The law says nothing about this case. The suite counts these, and never calls them a pass."""


class Faulty(AssertionError):
    """The checker found faults. `problems` has the report on each kind of them."""

    def __init__(self, report: Report) -> None:
        super().__init__(str(report))
        kinds = groupby(lambda fault: fault.kind, report.faults).items()
        self.problems = {kind: str(Report(faults=tuple(of), nodes=report.nodes)) for kind, of in kinds}


def _applies(holds: object, reason: str) -> None:
    if not holds:
        raise Inapplicable(reason)


def _applies_without_own_parts(recipe: Recipe) -> None:
    parts = recipe.stop, recipe.thresholds, recipe.categories, *recipe.filters
    _applies(not any(map(callable, parts)), "a user's own rule may depend on scales, or count rows")


@frozen(eq=False)
class _Fit:
    """A learner's model of one table."""

    model: Tree[object] | Predictor
    table: RawTable
    recipe: Recipe
    conventions: Conventions

    def predictions(self, rows: RawTable | None = None) -> list[Any]:
        rows = rows or self.table
        if isinstance(self.model, Tree):
            return list(
                predict(restate(self.model, self.conventions), rows.data, backend="definition").tolist()
            )
        found = np.asarray(self.model(rows))
        shape = (len(rows), *self.table.data.targets.shape[1:])
        require(found.shape == shape, f"it predicts an array of shape {found.shape}, not {shape}")
        return list(found.tolist())

    def on_training_rows(self, predictions: Sequence[Any]) -> dict[int, Any]:
        """Those of the rows that have weight, by position."""
        return {row: predictions[row] for row in np.flatnonzero(self.table.data.weights).tolist()}

    @cached_property
    def close(self) -> Floats:
        """How far a predicted value may be off, apart from the rounding of a shifted target."""
        conventions, values = self.conventions, self.table.data.weighted().targets
        spread: Floats = max(CLOSE, conventions.tolerance) * (values.max(0) / 2 - values.min(0) / 2)
        steps = len(values) + 1 + FLOAT32_STEPS * conventions.float32
        return spread + steps * math.ulp(abs(values).max())

    def agrees(self, wanted: Any, found: Any, offset: float = 0.0) -> bool:
        """Whether two predictions are the same, up to rounding if they are values."""
        if found == wanted or self.table.task == "classification":
            return bool(found == wanted)
        return bool(
            (abs(np.subtract(found, wanted)) <= self.close + (len(self.table) + 1) * math.ulp(offset)).all()
        )

    def mismatch(
        self,
        wanted: Mapping[int, Any],
        found: Sequence[Any],
        offset: float = 0.0,
        rows: RawTable | None = None,
    ) -> str | None:
        """The first row whose predictions differ. Rows that are new are written out."""
        for row, value in wanted.items():
            if not self.agrees(value, found[row], offset):
                return f"it predicts {found[row]!r} for {_shown(rows, row)}, not {value!r}"
        return None

    @property
    def is_plain(self) -> bool:
        """Whether the model is meant to be neither pruned nor boosted."""
        return self.conventions.alpha is None and not self.conventions.is_boosted

    def may_vary(self) -> bool:
        """Whether it is as right as can be told, and ties leave room for another right model."""
        tree = self.model if isinstance(self.model, Tree) else _reference(self.table, self.recipe)
        conventions = self.conventions if tree is self.model else evolve(DEFAULT, zero_gain="either")
        report = check_tree(tree, self.table.data, self.recipe, conventions=conventions)
        return not report.faults and (tree is self.model or bool(report.ties) or not report.ok)


def _shown(rows: RawTable | None, row: int) -> str:
    cells = rows and {name: cells[row] for name, cells in rows.columns.items()}
    return f"the new row {cells}" if cells else f"row {row}"


def _reference(table: RawTable, recipe: Recipe) -> Tree[object]:
    return grow(table.data, recipe, backend="definition")


def _fit(learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions) -> _Fit:
    model = learner(table, recipe)
    require(isinstance(model, Tree) or callable(model), f"it returns {model!r:.60}, not a Tree or a function")
    if isinstance(model, Tree):
        return _Fit(model, table, recipe, conventions_of(model, conventions))
    fit = _Fit(model, table, recipe, conventions)
    _applies(fit.is_plain, "only a tree shows whether it is pruned or boosted rightly")
    return fit


def _predictor(learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions) -> _Fit:
    fit = _fit(learner, table, recipe, conventions)
    _applies(not isinstance(fit.model, Tree), "a tree's questions are checked themselves")
    return fit


def _values(table: RawTable) -> Floats:
    """The target of a regression, or the times and events."""
    return np.array(table.target, float)


def _weights(table: RawTable) -> list[float]:
    return list(table.weights or [1] * len(table))


def _is_unchanged(
    learner: Learner,
    table: RawTable,
    recipe: Recipe,
    conventions: Conventions,
    change: str,
    changed: RawTable,
    *,
    rows: RawTable | None = None,
    shift: float = 0.0,
    scale: float = 1.0,
    excuses_ties: bool = True,
) -> None:
    """The model of `changed` must predict for `rows` as that of `table` does, given a map of the target."""
    before, after = (_fit(learner, each, recipe, conventions) for each in (table, changed))
    found = after.predictions(rows or table)
    if table.task == "regression":
        found = ((np.array(found) - shift) / scale).tolist()
    fault = before.mismatch(before.on_training_rows(before.predictions()), found, shift)
    if not fault and rows is None and isinstance(before.model, Tree) and isinstance(after.model, Tree):
        parting = diff(before.model, after.model, table.data, recipe, conventions=conventions)
        fault = str(parting) if parting and parting.questions != (None, None) else None
    if fault:
        excuses_ties = excuses_ties and conventions.ties != "first"
        _applies(not (excuses_ties and before.may_vary() and after.may_vary()), "a tie")
        raise AssertionError(f"with {change}, {fault}")


def grows_a_right_tree(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """A tree passes `check_tree`. A predictor agrees with the right trees on each row where they all do."""
    fit = _fit(learner, table, recipe, conventions)
    if isinstance(fit.model, Tree):
        report = check_tree(fit.model, table.data, recipe, conventions=conventions)
        if report.faults:
            raise Faulty(report)
        _applies(report.ok, "beyond the checker")
        return
    if is_local(recipe):
        wanted = settled(table, recipe, conventions, table)
    else:
        right = _Fit(_reference(table, recipe), table, recipe, DEFAULT)
        wanted = {} if fit.may_vary() else right.on_training_rows(right.predictions())
    _applies(wanted, "a tie")
    fault = fit.mismatch(wanted, fit.predictions())
    require(not fault, f"{fault} as every right tree does")


def predicts_new_rows(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """On rows outside training, a predictor agrees with the right trees wherever they all do.

    Elsewhere it still gives the prediction of some leaf, and so of some training row.
    """
    fit, rows = _predictor(learner, table, recipe, conventions), new_rows(table)
    found, wanted = fit.predictions(rows), settled(table, recipe, conventions, rows)
    fault = fit.mismatch(wanted, found, rows=rows)
    require(not fault, f"{fault} as every right tree does")
    if recipe.missing != "fractional":  # which mixes leaves
        leaves = list(unique(fit.on_training_rows(fit.predictions()).values(), key=repr))
        for row in unique(range(len(rows)), key=lambda row: repr(found[row])):
            is_known = found[row] in leaves or any(fit.agrees(leaf, found[row]) for leaf in leaves)
            require(is_known, f"it predicts {found[row]!r} for {_shown(rows, row)}, and for no training row")
    _applies(wanted, "a tie")


def ignores_other_rows(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """A predictor's answer for a row is the same alone, in a few rows, and anywhere among a thousand."""
    fit, rows = _predictor(learner, table, recipe, conventions), new_rows(table)
    together = fit.predictions(rows)
    for batch in ([0], [1], [2], [5, 4, 3], [row * 7 % (len(rows) - 1) for row in range(1100)]):
        others = rows.take(batch)
        fault = fit.mismatch(
            dict(enumerate(together[row] for row in batch)), fit.predictions(others), rows=others
        )
        require(not fault, f"in a batch of {len(batch):,}, {fault} as in one of {len(rows)}")


def finds_columns_by_name(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """The order of the columns that a predictor is given changes nothing."""
    _applies(list(table.columns) == [f"x{i}" for i in range(len(table.columns))], "the matrix would change")
    _applies(len(table.columns) > 1, "one column has one order")
    fit = _predictor(learner, table, recipe, conventions)
    turned = evolve(table, columns=dict(list(table.columns.items())[::-1]))
    fault = fit.mismatch(dict(enumerate(fit.predictions())), fit.predictions(turned))
    require(not fault, f"with the columns in reverse order, {fault}")


def fits_consistent_rows(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """Without limits or shrinkage, a tree predicts each training row, unless equal rows differ in target."""
    _applies(table.task != "survival", "a risk is no row's target")
    _, firsts = np.unique([str(row) for row in (table.matrix + 0.0).tolist()], return_index=True)
    _applies(any(_weights(table)[row] for row in firsts), "no weight is left")
    distinct = table.take(sorted(firsts))
    fit = _fit(
        learner, distinct, Recipe(criterion=recipe.criterion, categories="subsets", shrink=0), conventions
    )
    may_stop = fit.conventions.zero_gain == "refused" or fit.conventions.waive & {
        "zero gain",
        "stopped early",
    }
    _applies(fit.is_plain and not may_stop, "the learner may stop early")
    fault = fit.mismatch(fit.on_training_rows(distinct.target), fit.predictions())
    require(not fault, f"on distinct rows and with no limits, {fault}")


def summaries_add_up(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """The weights of a branch's children add up to its own, class by class, and the root has them all."""
    tree = _fit(learner, table, recipe, conventions).model
    _applies(isinstance(tree, Tree), "a predictor has no summaries")
    assert isinstance(tree, Tree)

    def amounts(summary: Summary) -> tuple[float, ...]:
        return summary.counts if isinstance(summary, ClassSummary) else (summary.weight,)

    weight, total = tree.root.summary.weight, math.fsum(table.data.weights)
    require(math.isclose(weight, total, rel_tol=CLOSE), f"the root has a weight of {weight}, not {total}")
    for branch in (node for node in preorder(tree.root) if isinstance(node, Branch)):
        own, below = amounts(branch.summary), np.sum([amounts(c.summary) for c in branch.children], axis=0)
        fault = f"the children of {branch.question} hold {below.tolist()}, not {list(own)}"
        require(np.allclose(below, own, rtol=CLOSE, atol=0), fault)


def is_repeatable(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """The same table gives the same model again, ties and all."""
    _is_unchanged(
        learner, table, recipe, conventions, "the same table again", evolve(table), excuses_ties=False
    )


def ignores_row_order(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """The order of the rows changes nothing."""
    rows = list(range(len(table)))
    for order in (rows[::-1], rows[1::2] + rows[::2]):
        _is_unchanged(
            learner, table, recipe, conventions, f"the rows in the order {order}", table.take(order)
        )


def ignores_weight_zero(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """A row of weight 0 is absent."""
    weights = [weight * (row % 3 != 1) for row, weight in enumerate(_weights(table))]
    _applies(any(weights), "no weight is left")
    _applies(table.task != "survival" or _values(table)[:, 1] @ weights, "no event is left")
    weighted = evolve(table, weights=weights)
    kept = weighted.take([row for row, weight in enumerate(weights) if weight])
    _applies(kept.data.classes == table.data.weighted().classes, "a class has no weight left")
    _is_unchanged(learner, kept, recipe, conventions, f"the whole table at the weights {weights}", weighted)


def counts_weight_as_copies(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """A row of weight k equals k copies of it, apart from the rules that count rows."""
    _applies_without_own_parts(recipe)
    weights = [
        int(w) if w in (1, 2, 3, 4) else 1 + row % 3
        for row, w in enumerate(table.weights or [0] * len(table))
    ]
    copies = evolve(table, weights=None).take(np.repeat(np.arange(len(table)), weights).tolist())
    _applies(recipe.missing != "surrogates" or not np.isnan(table.matrix).any(), "a surrogate counts rows")
    counts_shares = recipe.missing == "fractional" and recipe.min_cases < 1
    _applies(not (counts_shares and np.isnan(table.matrix).any()), "a leaf needs a whole row")
    _applies(copies.data.classes == table.data.weighted().classes, "a class had no weight")
    unguarded = "subsets" if recipe.categories == "guarded" else recipe.categories
    recipe = evolve(recipe, min_leaf=1, min_split=2, categories=unguarded, shrink=0)
    change = f"copies in place of the weights {weights}"
    _is_unchanged(learner, evolve(table, weights=weights), recipe, conventions, change, copies)


def ignores_weight_scale(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """Scaling all weights changes nothing, apart from the limits that count weight, and shrinkage."""
    _applies_without_own_parts(recipe)
    _applies(not (recipe.min_cases or recipe.collapse or recipe.thresholds == "c45"), "C4.5 counts cases")
    recipe = evolve(recipe, min_leaf_weight=0.0, shrink=0)
    for factor in (3.0, 2.0**-60):
        scaled = evolve(table, weights=[weight * factor for weight in _weights(table)])
        _is_unchanged(learner, table, recipe, conventions, f"the weights multiplied by {factor:g}", scaled)


def ignores_increasing_maps(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """A strictly increasing map of the numeric features keeps every training prediction."""
    _applies_without_own_parts(recipe)
    _applies(recipe.thresholds == "midpoints" and recipe.terms == 1, "the candidates depend on the values")
    _applies(
        recipe.missing == "learn" or not np.isnan(table.matrix).any(),
        "a missing value meets values from elsewhere",
    )
    numeric = [column.name for column in table.data.schema.columns if column.kind == "number"]
    maps: dict[str, Callable[[int], float]] = {
        "the cube of its rank": lambda rank: float(rank**3),
        "its rank plus 1.7e9": lambda rank: 1.7e9 + rank,
        "its rank times 1e-9": lambda rank: rank * 1e-9,
    }
    for name, of_rank in maps.items():
        columns: dict[str, Any] = dict(table.columns)
        for column in numeric:
            ranks = table.data.codes[table.data.schema.positions[column]].tolist()
            cells = zip(columns[column], ranks, strict=True)
            columns[column] = [
                None if cell is None or cell != cell else of_rank(rank) for cell, rank in cells
            ]
        mapped = evolve(table, columns=columns)
        _is_unchanged(
            learner, table, recipe, conventions, f"each number replaced by {name}", mapped, rows=mapped
        )


def ignores_target_shift(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """Adding a constant to a regression target adds it to the predictions, if float64 can hold the sums."""
    _applies_without_own_parts(recipe)
    _applies(table.task == "regression" and recipe.criterion in (None, *criteria.FOR_VALUES[:2]), "no shift")
    _applies(not recipe.monotonic, "the margin of a monotonic constraint grows with the target")
    shift = 2.0**30
    shifted = evolve(table, target=(_values(table) + shift).tolist())
    _applies((_values(shifted) - shift == _values(table)).all(), "the shift would round the targets")
    _is_unchanged(
        learner, table, recipe, conventions, "2**30 added to the target", shifted, rows=table, shift=shift
    )


def ignores_target_scale(
    learner: Learner, table: RawTable, recipe: Recipe, conventions: Conventions = DEFAULT
) -> None:
    """Scaling a regression target scales the predictions, apart from the minimum gain, and shrinkage."""
    _applies_without_own_parts(recipe)
    _applies(table.task == "regression" and recipe.criterion in (None, *criteria.FOR_VALUES), "no scale")
    recipe = evolve(recipe, min_gain=0.0, shrink=0)
    for power in (-40, 40):
        scale = 2.0**power
        scaled = evolve(table, target=(_values(table) * scale).tolist())
        _applies((_values(scaled) / scale == _values(table)).all(), "the targets would round")
        change = f"the target times 2**{power}"
        _is_unchanged(learner, table, recipe, conventions, change, scaled, rows=table, scale=scale)


LAWS: tuple[Law, ...] = (
    grows_a_right_tree,
    fits_consistent_rows,
    summaries_add_up,
    predicts_new_rows,
    is_repeatable,
    ignores_row_order,
    ignores_weight_zero,
    counts_weight_as_copies,
    ignores_weight_scale,
    ignores_increasing_maps,
    ignores_target_shift,
    ignores_target_scale,
    ignores_other_rows,
    finds_columns_by_name,
)
"""Every law of a learner, which `check_learner` tries by default."""
OF_WEIGHTS: tuple[Law, ...] = (ignores_weight_zero, counts_weight_as_copies, ignores_weight_scale)
OF_PREDICTORS: tuple[Law, ...] = (predicts_new_rows, ignores_other_rows, finds_columns_by_name)
OF_CHANGES = LAWS[LAWS.index(is_repeatable) :]
