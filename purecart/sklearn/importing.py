"""Fitted scikit-learn trees and forests, as purecart models."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol, overload

import numpy as np
from attrs import evolve
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import BaseDecisionTree

from purecart._support.arrays import Array, Floats, Ints
from purecart.criteria import squared_error
from purecart.data.schema import Column, Schema
from purecart.errors import ModelError, OptionError
from purecart.learn.risks import row_losses
from purecart.sklearn.indicators import impurity_unit, indicated
from purecart.testing.conventions import SCIKIT_LEARN, Conventions
from purecart.testing.imported import remembering
from purecart.tree.forest import Forest, Model
from purecart.tree.model import Tree, from_packed
from purecart.tree.packed import NOTHING, Packed, check, weight_fields

FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)


class FittedTree(Protocol):
    def get_n_leaves(self) -> Any: ...


class FittedForest(Protocol):
    n_estimators: Any


@overload
def from_sklearn(model: FittedTree, *, features: Sequence[str] | None = None) -> Tree[object]: ...
@overload
def from_sklearn(model: FittedForest, *, features: Sequence[str] | None = None) -> Forest[object]: ...
@overload
def from_sklearn(model: object, *, features: Sequence[str] | None = None) -> Model[object]: ...
def from_sklearn(model: object, *, features: Sequence[str] | None = None) -> Model[object]:
    """A fitted decision tree, random forest or extra trees, as a `Tree` or `Forest` that routes alike.

    scikit-learn rounds features to float32. So each threshold moves to the last float64 that it would have
    sent left, and every row reaches the same leaf. `features` names the columns of a model that was fitted
    on an array: by default they are x0, x1 and so on. `check_tree` judges the result by scikit-learn's
    conventions.

    Several outputs become the targets y0, y1 and so on. A classifier's become targets such as "y0=1", which
    predict their classes' probabilities. A regressor records only the mean of its targets' spreads, so in a
    leaf each target gets that one: `refit` finds their own.

    >>> import purecart as pc
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2]], ["a", "b"])
    >>> rows = np.array([[1.5 + 1e-9], [1.5 + 1e-6]])
    >>> pc.predict(from_sklearn(model), rows).tolist(), model.predict(rows).tolist()
    (['a', 'b'], ['a', 'b'])
    """
    if not isinstance(model, (BaseDecisionTree, *FORESTS)):
        raise ModelError(
            f"from_sklearn takes a decision tree, a random forest or extra trees, not {model!r:.60}"
        )
    fitted: Any = model
    if not hasattr(fitted, "n_outputs_"):
        raise ModelError("the model is not fitted: call its fit method first")
    schema, named = _schema(fitted, features), _indicated(fitted)
    alpha = float(fitted.ccp_alpha) * (2 if schema.loss == "poisson" else 1)  # it halves the deviance
    if named:  # the indicators are imported with squared error, which says nothing of entropy
        alpha *= impurity_unit(schema) if fitted.criterion == "gini" else 0
    # Where an impurity of 0 rounds to more, it splits a pure node. No prediction changes.
    conventions = evolve(SCIKIT_LEARN, alpha=alpha or None, waive=["pure"])
    if isinstance(fitted, FORESTS):
        return Forest([_tree(member.tree_, schema, conventions, named) for member in fitted.estimators_])
    return _tree(fitted.tree_, schema, conventions, named)


def _indicated(model: Any) -> dict[str, tuple[int, int]]:
    is_wanted = model.n_outputs_ > 1 and hasattr(model, "classes_")
    return indicated(model.classes_, squared_error) if is_wanted else {}


def _schema(model: Any, features: Sequence[str] | None) -> Schema[object]:
    width = model.n_features_in_
    names = (
        getattr(model, "feature_names_in_", [f"x{i}" for i in range(width)]) if features is None else features
    )
    if isinstance(names, str) or len(names) != width:
        raise OptionError(f"features must name the model's {width} columns, unlike {features!r:.60}")
    columns = [Column(str(name)) for name in names]
    if getattr(model, "is_categorical_", None) is not None and model.is_categorical_.any():
        if model._categorical_encoder is None:
            raise ModelError(
                "this tree is from a forest, and only the forest knows the values of its categories: "
                "use from_sklearn(forest).trees[i]"
            )
        positions = np.flatnonzero(model.is_categorical_)
        for position, values in zip(positions, model._categorical_encoder.categories_, strict=True):
            name = columns[position].name
            if any(value is None for value in values):
                raise ModelError(f"column {name!r} has None as a category: fit with NaN for a gap")
            columns[position] = Column(name, "category", [value for value in values if value == value])
    loss: Any = model.criterion if model.criterion in ("absolute_error", "poisson") else "squared_error"
    criterion: Any = "entropy" if model.criterion in ("entropy", "log_loss") else "gini"
    if model.n_outputs_ > 1:
        return Schema(
            columns, targets=_indicated(model) or [f"y{i}" for i in range(model.n_outputs_)], loss=loss
        )
    return Schema(columns, getattr(model, "classes_", ()), loss=loss, criterion=criterion)


def _tree(
    source: Any, schema: Schema[object], conventions: Conventions, indicators: dict[str, tuple[int, int]]
) -> Tree[object]:
    order, weights = _preorder(source), source.weighted_n_node_samples[:, None]
    value: Array[Any] = NOTHING
    spread: Array[Any] = NOTHING
    if schema.classes:
        weights = _counts(source.value[:, 0], weights)
    else:
        values, losses = _figures(source, schema, indicators)
        value, spread = values[order], (np.sqrt(losses) if schema.loss == "squared_error" else losses)[order]
    is_branch = source.children_left[order] >= 0
    packed = Packed(
        arity=2 * is_branch,
        rows=source.n_node_samples[order],
        **weight_fields(weights[order]),
        value=value,
        spread=spread,
        **_questions(source, order[is_branch], schema),
    )
    return remembering(from_packed(check(packed, schema), schema), conventions)


def _preorder(source: Any) -> Ints:
    """The nodes' numbers, which follow the order in which they were grown."""
    left, right, order, pending = source.children_left.tolist(), source.children_right.tolist(), [], [0]
    while pending:
        order.append(node := pending.pop())
        if left[node] >= 0:
            pending += right[node], left[node]
    return np.array(order)


def _counts(shares: Floats, weights: Floats) -> Floats:
    """Where shares came from whole counts, rounding finds those again."""
    counts = shares * weights
    are_whole = (np.rint(counts) / weights == shares).all(axis=1, keepdims=True)
    return np.where(are_whole, np.rint(counts), counts)


def _figures(
    source: Any, schema: Schema[object], indicators: dict[str, tuple[int, int]]
) -> tuple[Floats, Floats]:
    """Each node's value and mean loss, with a column for each target if there are several."""
    if indicators:
        values = source.value[:, *np.transpose([*indicators.values()])]
        return values, (values * (1 - values)).clip(min=0)
    losses = np.nan_to_num(source.impurity, posinf=0).clip(min=0) * (2 if schema.loss == "poisson" else 1)
    if not schema.targets:
        return source.value[:, 0, 0], losses
    values, weights = source.value[:, :, 0], source.weighted_n_node_samples[:, None]
    losses, alone = np.outer(losses, np.ones(values.shape[1])), Schema[object]((), loss=schema.loss)
    # About a mean, a branch's loss is its children's, and that of their means from its own.
    for level in reversed(_levels(source)) if schema.loss != "absolute_error" else ():
        pair = np.array([source.children_left[level], source.children_right[level]])
        apart = row_losses(values[level], values[pair], alone)
        losses[level] = (weights[pair] / weights[level] * (losses[pair] + apart)).sum(axis=0)
    return values, losses


def _levels(source: Any) -> list[Ints]:
    """The branches at each depth."""
    levels, level = [], np.zeros(1, np.intp)
    while len(level := level[source.children_left[level] >= 0]):
        levels.append(level)
        level = np.append(source.children_left[level], source.children_right[level])
    return levels


def _questions(source: Any, branches: Ints, schema: Schema[object]) -> dict[str, Array[Any]]:
    """The fields of Packed that hold some branches' questions."""
    feature, missing = source.feature[branches], 1 - source.missing_go_to_left[branches]
    terms = np.array([len(column.categories) for column in schema.columns])[feature]
    is_partition = terms > 0
    sides = [*map(partial(_sides, source), branches[is_partition], terms[is_partition])]
    return {
        "feature": feature,
        "threshold": np.where(is_partition, 0, SCIKIT_LEARN.boundaries(source.threshold[branches])),
        "missing": missing,
        "unseen": missing * is_partition,
        "terms": terms,
        "term_key": np.concatenate([NOTHING, *(np.arange(len(own)) for own in sides)]),
        "term_value": np.concatenate([NOTHING, *sides]),
    }


def _sides(source: Any, node: int, categories: int) -> Ints:
    """Each category's child. How it stores a subset is private, so a copy of the node, alone, is asked."""
    make, arguments, state = source.__reduce__()
    records = state["nodes"][[node, node, node]]
    records["left_child"], records["right_child"] = (1, -1, -1), (2, -1, -1)
    stump = make(*arguments)
    stump.__setstate__({"max_depth": 1, "node_count": 3, "nodes": records, "values": state["values"][:3]})
    codes = np.arange(categories, dtype=np.float32)
    return np.asarray(stump.apply(codes[:, None].repeat(source.n_features, axis=1)) - 1)
