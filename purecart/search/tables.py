"""From a node's rows to the axes and sums of a branch and bound, and from a cut back to a question."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from toolz import pipe

from purecart._rules import estimates
from purecart._rules.conventions import ENUMERATED
from purecart._rules.spans import NOISE, SURCHARGE
from purecart._rules.stumps import SIZES, Places, Table
from purecart._support.arrays import Bools, Floats, Ints
from purecart.data.schema import Column
from purecart.learn.axis import Axis, axis_of
from purecart.learn.cuts import Prefixes, Subsets
from purecart.learn.offers import offer
from purecart.learn.parts.missing import IsMissing
from purecart.learn.parts.splitters import between
from purecart.learn.recipes import within
from purecart.learn.sample import Sample
from purecart.learn.training import Training
from purecart.tree.questions import Question

SUBSETS = 3  # how many of a column's best subsets stand in for all, where its categories have no one order
SINGLED_OUT = 100  # the most categories of a column that are each set against the rest
SPREAD = 1e3  # where weights differ by more than this, rounding them to one grid would lose the light rows
SUPPORTED = (
    *("criterion", "max_depth", "min_leaf", "min_split", "min_leaf_weight", "max_leaves", "costs", "priors"),
    *("monotonic_class", "shrink", "features", "seed", "select", "collapse"),
)


class Encoding(NamedTuple):
    """A sample as a table.

    Attributes:
        columns: The column of each axis.
        is_complete: Whether the axes hold every question that the recipe allows.
        risk: The sample's risk as a leaf, in the table's units.
        unavoidable: The part of that which every tree has, and the table leaves out.
    """

    table: Table
    columns: list[Column]
    is_complete: bool
    risk: float
    unavoidable: float


def can_be_bounded(training: Training) -> bool:
    """Whether the recipe allows every cut of a table's axes, and its risk follows from their sums."""
    recipe, has_categories = training.recipe, any(c.is_categorical for c in training.schema.columns)
    is_supported = within(
        recipe,
        SUPPORTED,
        categories=["subsets", "one_vs_rest"] + ["multiway"] * (not has_categories),
        missing=[] if _have_gaps(training).any() else ["surrogates", "fractional"],
    )
    sums_squares = training.loss in (estimates.SQUARED, estimates.CENTRED, estimates.PLAIN)
    return is_supported and sums_squares and training.draws in (0, len(training.pool))


def unlisted_columns(training: Training) -> list[str]:
    """Those that may be asked about, but have too many categories for a table to hold every question."""
    return [
        column.name
        for position, column in enumerate(training.schema.columns)
        if _has_too_many_values(column, training) and not _is_guarded_id(position, training)
    ]


def encode(sample: Sample, price_share: float, enumerated: int = SINGLED_OUT) -> Encoding:
    """The table of a sample, where a leaf costs a share of the sample's own risk.

    A column with more categories than are `enumerated` gets only the orders that greedy growth would try, and
    a guarded one is left out.
    """
    training, rankings, columns, has_subsets = sample.training, [], [], []
    codes = training.data.codes.take(sample.rows, axis=1).view(np.int32)
    missing_codes = np.diff(training.data.starts) - 1
    have_gaps, is_complete = (codes.max(axis=1, initial=0) == missing_codes).tolist(), True
    for position in training.pool.tolist():
        column, found, is_subsets = training.schema.columns[position], [codes[position]], False
        is_missing = codes[position] == missing_codes[position] if have_gaps[position] else None
        if training.is_guarded[position]:
            found, is_complete = [], False
        elif column.kind != "category":
            found = _with_gaps(found, is_missing)
        elif _has_too_many_values(column, training) or len(column.categories) > enumerated:
            found, is_complete = _with_gaps([*_likely_orders(axis_of(sample, column))], is_missing), False
        elif training.recipe.categories == "one_vs_rest":
            found = [*_singled_out(codes[position], is_missing)]
        else:
            is_subsets = len(column.categories) + have_gaps[position] > 2
        rankings += found
        columns += [column] * len(found)
        has_subsets += [is_subsets] * len(found)
    ranks = np.array(rankings or [np.zeros(len(sample.rows))], np.int32)  # the first axis also lists the rows
    sums, limits = (_of_classes if training.schema.classes else _of_values)(sample), training.limits
    risk = max(sums.risk, 1e-290)  # so that a price is never 0
    table = Table(
        ranks,
        np.array(has_subsets or [False]),
        *sums[:5],
        masses=np.array(sample.mass),
        slots_in_all=SIZES + (len(training.schema.classes) or sums.amounts.shape[1]),
        is_regression=not training.schema.classes,
        is_limited=limits.min_leaf > 1 or limits.min_split > 2 or limits.min_leaf_weight > 0,
        limits=limits,
        price=risk * (price_share + SURCHARGE),
        tie=risk * NOISE,
    )
    return Encoding(table, columns, is_complete, risk, sums.unavoidable)


def question_of(sample: Sample, column: Column, is_second: Bools) -> Question:
    """The question about a column that sends some of a sample's rows one way, and the rest the other."""
    axis = axis_of(sample, column)
    sides = np.zeros(len(axis.values) + 1, bool)
    sides[axis.groups] = is_second
    is_singled_out = sample.recipe.categories == "one_vs_rest" and column.kind == "category"
    if not (is_singled_out and np.sum(~sides[:-1]) == 1):
        sides ^= sides[0]  # the lowest value goes first
    size = np.array([np.sum(~sides[:-1])])
    missing = int(sides[-1]) if len(axis.values) in axis.groups else None
    if column.kind == "category":
        return offer(axis, Subsets(~sides[:-1, None]), (missing,)).question(0)
    cuts = between(axis, size) if size < len(axis.values) else IsMissing(np.arange(len(axis.values)), size)
    return offer(axis, cuts, (missing,)).question(0)


def _has_too_many_values(column: Column, training: Training) -> bool:
    most = SINGLED_OUT if training.recipe.categories == "one_vs_rest" else ENUMERATED
    return column.kind == "category" and len(column.categories) > most


def _is_guarded_id(position: int, training: Training) -> bool:
    """Where each row has a value of its own, the guard allows no question at any node."""
    if not training.is_guarded[position] or _have_gaps(training)[position]:
        return False
    return len(np.unique(training.data.codes[position, training.rows])) == len(training.rows)


def _have_gaps(training: Training) -> Bools:
    return np.asarray(training.data.codes.max(axis=1, initial=0) == np.diff(training.data.starts) - 1)


def _with_gaps(rankings: list[Places], is_missing: Bools | None) -> list[Places]:
    """Each ranking with the rows that have no value last, and again with them first."""
    if is_missing is None:
        return rankings
    return [np.where(is_missing, end, ranks + 1) for ranks in rankings for end in (ranks.max() + 2, 0)]


def _singled_out(codes: Places, is_missing: Bools | None) -> Iterator[Places]:
    """Each value against the rest; then whether there is a value; then each again, with the gaps."""
    values = np.unique(codes if is_missing is None else codes[~is_missing])
    yield from (codes != value for value in values)
    if is_missing is not None:
        yield is_missing.astype(np.int32)
        yield from ((codes != value) & ~is_missing for value in values)


def _likely_orders(axis: Axis) -> Iterator[Places]:
    """Each row's rank in the orders of categories that greedy growth would try, or in its best subsets."""
    method = axis.sample.method
    cuts = method.splitters["category"](axis) if len(axis.values) > 1 else ()
    for offers in method.missing.offer(axis, cuts):
        if type(offers.cuts) is Prefixes:
            yield np.append(np.argsort(offers.cuts.order), 0)[axis.groups]
            continue
        gains = pipe(offers, *method.filters).gains.reshape(-1, len(offers.missing)).max(axis=1)
        for cut in np.argsort(-gains, kind="stable")[:SUBSETS]:
            yield np.append(offers.cuts.children(cut), 1)[axis.groups]


class _Sums(NamedTuple):
    slots: Places
    amounts: Floats
    balances: Floats
    stakes: Floats
    reaches: Floats
    risk: float
    unavoidable: float


def _of_classes(sample: Sample) -> _Sums:
    """A row's stake is its greatest regret, and it adds to each class what predicting that would save.

    No best tree has a regret above the root's risk. So larger ones are cut short, to keep the others' digits.
    """
    schema, labels, classes = sample.schema, sample.labels, len(sample.schema.classes)
    weights = _scaled(sample.weights) * np.take(schema.prior_weights or [1.0] * classes, labels)
    totals = np.bincount(labels, weights, classes)
    slots: Ints
    if schema.costs:
        costs = np.array(schema.costs)
        risk, least = float((totals @ costs).min()), costs.min(axis=1)
        regrets = np.minimum(weights[:, None] * (costs - least[:, None])[labels], 2 * risk)
        stakes, unavoidable = regrets.max(axis=1), float(totals @ least)
        slots, amounts = np.zeros(len(labels), np.intp), stakes[:, None] - regrets
    else:
        risk, unavoidable = float(np.sort(totals)[:-1].sum()), 0.0
        stakes = np.minimum(weights, 2 * risk)
        slots, amounts = labels, stakes[:, None]
    stakes, amounts = _on_a_grid(stakes, stakes.sum()), _on_a_grid(amounts, stakes.sum())
    balances = (amounts[:, 1] - amounts[:, 0]) if schema.costs and classes == 2 else stakes * (2 * labels - 1)
    return _Sums(
        _after_sizes(slots),
        amounts,
        balances[: None if classes == 2 else 0],
        stakes,
        stakes,
        risk,
        unavoidable,
    )


def _of_values(sample: Sample) -> _Sums:
    """A row's stake is its squared residual, and it adds its weight and its residual of each target."""
    weights, targets = _scaled(sample.weights), sample.targets.reshape(len(sample.rows), -1).T / 2
    residuals = np.ascontiguousarray(targets - targets[:, weights.argmax(), None])
    residuals /= estimates.unit_of(residuals.min(), residuals.max())
    residuals -= (weights * residuals).sum(axis=1, keepdims=True) / weights.sum()
    firsts = weights * residuals
    if is_exact := weights.max() <= SPREAD * weights.min():
        weights, firsts = _on_a_grid(weights, weights.sum()), _on_a_grid(firsts, abs(firsts).sum())
    squares = (firsts * np.divide(firsts, weights, out=np.zeros(firsts.shape), where=weights > 0)).sum(axis=0)
    grain = _grain(squares.sum())
    stakes = np.ceil(squares / grain) * grain  # rounded up, so that no risk is below 0
    lowest, highest = residuals.min(axis=1, keepdims=True), residuals.max(axis=1, keepdims=True)
    reaches = weights * (np.maximum(residuals - lowest, highest - residuals) ** 2).sum(axis=0) + grain
    amounts, slots = np.column_stack([weights, *firsts]), np.zeros(len(weights), np.intp)
    balances = firsts[0] if is_exact and len(firsts) == 1 else np.empty(0)
    return _Sums(_after_sizes(slots), amounts, balances, stakes, reaches, float(stakes.sum()), 0.0)


def _scaled(weights: Floats) -> Floats:
    return weights / estimates.unit_of(0, weights.max())


def _after_sizes(slots: Ints) -> Places:
    return (SIZES + slots).astype(np.int32)


def _on_a_grid(amounts: Floats, total: float) -> Floats:
    """Round off the last digits, so that sums up to a total are exact and no order of rows can win a tie."""
    return np.rint(amounts / _grain(total)) * _grain(total)


def _grain(total: float) -> float:
    return math.ldexp(1.0, max(math.frexp(total)[1] - 52, -1074))
