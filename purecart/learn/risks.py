"""Impurity and risk, derived from the summaries that nodes keep."""

from functools import partial

import numpy as np

from purecart import criteria
from purecart._rules import estimates
from purecart._support import options
from purecart._support.arrays import Floats, Ints
from purecart.criteria import Criterion
from purecart.data.schema import Schema
from purecart.errors import OptionError
from purecart.learn.costs import class_factors
from purecart.tree.counts import SparseMatrix
from purecart.tree.model import Tree
from purecart.tree.outline import Summaries, parents_of, stack, summaries_of
from purecart.tree.summaries import Summary, decide, overruled, values_in


def impurity(summary: Summary, schema: Schema[object], *, criterion: Criterion | None = None) -> float:
    """A node's impurity: by default in the built-in criterion that the tree was grown by.

    For a tree grown by a criterion of your own, pass it: otherwise this is Gini, or the variance. Costs and
    priors tilt the class weights, as they did in growth.

    >>> from purecart import ClassSummary, Schema, entropy
    >>> summary, schema = ClassSummary(4, (3, 1)), Schema((), ("no", "yes"))
    >>> impurity(summary, schema), round(impurity(summary, schema, criterion=entropy), 3)
    (0.375, 0.811)
    """
    options.instance("schema", schema, Schema, "such as tree.schema")
    if not isinstance(summary, Summary):
        raise OptionError(f"summary must be a node's .summary, not a {type(summary).__name__}")
    return float(measure(stack([summary]), schema, growth_criterion(schema, criterion))[1][0])


def leaf_risk(
    summary: Summary, schema: Schema[object], risk: Criterion | None = None, *, root: Summary | None = None
) -> float:
    """What a node's rows would cost in all if it were a leaf: by default their mistakes, or their loss.

    Args:
        summary: The node's.
        schema: Its tree's.
        risk: A criterion, in place of the mistakes or the loss.
        root: The root's summary. Priors, and under a criterion costs, reweigh the classes, and this scales
            the new weights to keep the root's total, as `purecart.prune` does. Costs with a criterion need
            it, and so do priors if the root has other rows than training had, as after `refit`.

    >>> from purecart import ClassSummary, Schema
    >>> leaf_risk(ClassSummary(4, (3, 1)), Schema((), ("no", "yes"), costs=[[0, 1], [2, 0]]))
    2.0
    """
    weights, losses = measure(stack([summary] if root is None else [summary, root]), schema, risk)
    if root is None and risk is not None and schema.costs:
        raise OptionError("a criterion's risk under costs depends on the root: pass root=tree.root.summary")
    return float(weights[0] * losses[0] * (1.0 if root is None else root.weight / weights[1]))


def node_risks(
    tree: Tree[object], risk: Criterion | None = None, unit: float = 1.0, roots: Ints | int = 0
) -> Floats:
    """`leaf_risk` of every node in preorder, per unit of the root's weight, in multiples of `unit`².

    Where trees are grafted together, `roots` gives each node's own.
    """
    weights, losses = measure(summaries_of(tree), tree.schema, risk, unit)
    risks: Floats = weights / weights[roots] * losses
    return risks


def training_risk(tree: Tree[object]) -> float:
    """Σ over the leaves of their misclassification cost or regression loss, per unit of the root's weight.

    >>> import purecart as pc
    >>> round(training_risk(pc.grow(pc.iris(), pc.cart(max_depth=2))), 3)
    0.04
    """
    options.instance("tree", tree, Tree, "from grow or beam_search")
    unit = risk_unit(tree)
    risks = node_risks(tree, unit=unit)
    risks[parents_of(tree)[1:]] = 0.0
    return float(in_target_units(risks.sum(keepdims=True), unit)[0])


def risk_unit(tree: Tree[object], risk: Criterion | None = None) -> float:
    """A power of two whose square keeps the tree's risks within the range of float64."""
    is_squared = tree.schema.loss == "squared_error" and risk in (None, criteria.squared_error)
    spread = float(summaries_of(tree).spreads.max(initial=0))
    return estimates.unit_of(0, spread) if is_squared and spread else 1.0


def in_target_units(risks: Floats, unit: float) -> Floats:
    """Risks that were measured in multiples of `unit`²."""
    with np.errstate(over="ignore", under="ignore"):
        return risks * unit * unit


def verdicts(outputs: Floats, schema: Schema[object]) -> Floats:
    """What each output predicts, encoded as targets are."""
    return decide(outputs, schema).astype(float) if schema.classes else values_in(outputs, schema)


def row_losses(predicted: Floats, targets: Floats, schema: Schema[object], unit: float = 1.0) -> Floats:
    """The cost of each mistake, or the regression loss. A class that the model never saw costs 1.

    The loss of several targets is the mean of theirs.
    """
    if schema.costs:
        costs = np.array([*schema.costs, [1.0] * len(schema.costs)])
        return np.asarray(costs[targets.astype(np.intp), predicted.astype(np.intp)])
    if schema.classes:
        return np.asarray(predicted != targets, float)
    with np.errstate(all="ignore"):
        if schema.loss == "poisson":
            surprise = np.where(targets > 0, targets * np.log(targets / predicted), 0)
            half, z = surprise - (targets - predicted), (targets - predicted) / predicted
            half = np.where(abs(z) < estimates.NEAR_MEAN, predicted * estimates.near_deviance(z), half)
            return over_targets(2 * half, schema)
        # The unit is that of the spreads, by which a constant one of several targets could not be divided.
        errors = np.where(targets == predicted, 0, targets / unit - predicted / unit)
        return over_targets(errors**2 if schema.loss == "squared_error" else abs(errors), schema)


def over_targets(losses: Floats, schema: Schema[object]) -> Floats:
    """The mean along the last axis, if there are several targets."""
    return np.asarray((losses / len(schema.targets)).sum(axis=-1) if schema.targets else losses)


def row_weights(weights: Floats, targets: Floats, schema: Schema[object]) -> Floats:
    """Each row's share of the weight, under the schema's priors if it has any."""
    if schema.prior_weights:
        weights = weights * np.append(schema.prior_weights, 1)[targets.astype(np.intp)]
    shares: Floats = weights / weights.sum()
    return shares


def growth_criterion(schema: Schema[object], criterion: Criterion | None) -> Criterion:
    """The criterion if one is given, or else the one that the schema names."""
    own: Criterion = getattr(criteria, schema.criterion if schema.classes else schema.loss)
    return own if criterion is None else criterion


def measure(
    summaries: Summaries, schema: Schema[object], criterion: Criterion | None, unit: float = 1.0
) -> tuple[Floats, Floats]:
    """Each summary's weight, and its loss per unit of that: by a criterion, or else by its prediction."""
    check_criterion(schema, criterion)
    if not schema.classes:
        return summaries.weights[:, 0], _value_losses(summaries, schema, criterion, unit)
    if summaries.sparse:
        return _sparse_losses(summaries.sparse, schema, criterion)
    if criterion is not None:
        masses = summaries.weights * class_factors(schema)
        return masses.sum(axis=1), _apply(criterion, masses)
    masses = summaries.weights * (schema.prior_weights or 1.0)
    weights = masses.sum(axis=1)
    if len(summaries.estimates):
        shares = masses / weights[:, None]
        costs = np.array(schema.costs or 1 - np.eye(2))
        called = decide(overruled(shares, summaries.estimates), schema)
        return weights, (shares * costs.T[called]).sum(axis=1)
    if schema.costs:
        return weights, (masses / weights[:, None] @ np.array(schema.costs)).min(axis=1)
    return weights, _apply(criteria.misclassification, masses)


def _sparse_losses(
    counts: SparseMatrix, schema: Schema[object], criterion: Criterion | None
) -> tuple[Floats, Floats]:
    masses = counts.scaled(schema.prior_weights if criterion is None else class_factors(schema))
    if criterion is None and schema.costs:
        costs = np.array(schema.costs)
        return masses.totals(), masses.shares().map_dense(lambda shares: (shares @ costs).min(axis=1))
    criterion = criteria.misclassification if criterion is None else criterion
    over_nodes = masses.map_symmetric if criterion in criteria.FOR_CLASSES else masses.map_dense
    return masses.totals(), over_nodes(partial(_apply, criterion))


def _value_losses(
    summaries: Summaries, schema: Schema[object], criterion: Criterion | None, unit: float
) -> Floats:
    weights, values, spreads, given, _ = summaries
    if criterion is None or criterion in criteria.FOR_VALUES:
        with np.errstate(over="ignore", under="ignore"):
            losses = over_targets(
                (spreads / unit) ** 2 if schema.loss == "squared_error" else spreads, schema
            )
        if criterion is None and len(given):  # the loss about the mean, and the mean's own from the estimate
            return losses + row_losses(np.where(np.isnan(given), values, given), values, schema, unit)
        return losses
    moments = np.stack([values**0, values, values**2 + spreads**2], axis=-1).reshape(len(weights), -1, 3)
    losses = _apply(criterion, (weights[:, None] * moments).reshape(-1, 3))
    return over_targets(losses.reshape(values.shape), schema)


def _apply(criterion: Criterion, statistics: Floats) -> Floats:
    """A criterion on each row of statistics."""
    if criterion in criteria.FOR_CLASSES:
        return np.asarray(criterion(np.ascontiguousarray(statistics.T)), float)
    found = np.array([criterion(row) for row in statistics], float)
    if not np.isfinite(found).all():
        raise OptionError(
            f"{_name(criterion)} returned NaN or an infinity for "
            f"{statistics[np.argmin(np.isfinite(found))].tolist()}: it must return a finite number"
        )
    return found


def check_criterion(schema: Schema[object], criterion: Criterion | None) -> None:
    """Refuse a criterion that a tree's summaries do not determine."""
    if criterion is None:
        return
    if criteria.nodes_taken(criterion) != 1:
        raise OptionError(
            f"a risk or criterion must be a function of one node, such as gini, not {_name(criterion)}"
        )
    own = getattr(criteria, schema.loss)
    suited = criteria.FOR_CLASSES if schema.classes else (own,)
    is_ours = criterion in (*criteria.FOR_CLASSES, *criteria.FOR_VALUES)
    if criterion not in suited and (is_ours or own is not criteria.squared_error):
        raise OptionError(
            f"{_name(criterion)} cannot be worked out from this tree's summaries: "
            f"use {' or '.join(map(_name, suited))}"
        )


def _name(criterion: Criterion) -> str:
    return getattr(criterion, "__name__", repr(criterion))
