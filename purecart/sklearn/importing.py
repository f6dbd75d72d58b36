"""Fitted scikit-learn trees and forests, as purecart models."""

from collections.abc import Sequence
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

from purecart._support.arrays import Floats
from purecart.criteria import squared_error
from purecart.data.schema import Column, Schema
from purecart.errors import ModelError, OptionError
from purecart.learn.risks import row_losses
from purecart.sklearn.indicators import impurity_unit, indicated
from purecart.testing.conventions import SCIKIT_LEARN, Conventions
from purecart.testing.imported import Imported
from purecart.tree.forest import Forest, Model
from purecart.tree.model import Tree
from purecart.tree.nodes import FlatNode, unflatten
from purecart.tree.questions import Partition, Question, Threshold
from purecart.tree.summaries import ClassSummary, Summary, ValueSummary, VectorSummary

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
    summaries = _vectors(source, schema, indicators) if schema.targets else _summaries(source, schema)
    children = zip(source.children_left.tolist(), source.children_right.tolist(), strict=True)
    arrays = (source.feature, source.threshold, source.missing_go_to_left)
    asked = zip(*(array.tolist() for array in arrays), strict=True)
    nodes = [
        FlatNode(summary)
        if pair[0] < 0
        else FlatNode(summary, _question(source, node, schema, *question), pair)
        for node, (summary, pair, question) in enumerate(zip(summaries, children, asked, strict=True))
    ]
    return Imported(unflatten(nodes), schema, conventions)


def _summaries(source: Any, schema: Schema[object]) -> Sequence[Summary]:
    rows, weights, values = source.n_node_samples.tolist(), source.weighted_n_node_samples, source.value[:, 0]
    if schema.classes:
        # It stores shares. Where they came from whole counts, rounding finds those again.
        counts = values * weights[:, None]
        are_whole = (np.rint(counts) / weights[:, None] == values).all(axis=1, keepdims=True)
        return list(map(ClassSummary, rows, np.where(are_whole, np.rint(counts), counts).tolist()))
    spreads = _as_spreads(_losses(source, schema), schema)
    return list(map(ValueSummary, rows, weights.tolist(), values[:, 0].tolist(), spreads.tolist()))


def _losses(source: Any, schema: Schema[object]) -> Floats:
    impurity: Floats = np.nan_to_num(source.impurity, posinf=0).clip(min=0)
    return 2 * impurity if schema.loss == "poisson" else impurity


def _as_spreads(losses: Floats, schema: Schema[object]) -> Floats:
    return np.sqrt(losses) if schema.loss == "squared_error" else losses


def _vectors(
    source: Any, schema: Schema[object], indicators: dict[str, tuple[int, int]]
) -> Sequence[Summary]:
    weights = source.weighted_n_node_samples
    if indicators:
        values = source.value[:, *np.transpose([*indicators.values()])]
        losses = (values * (1 - values)).clip(min=0)
    else:
        values = source.value[:, :, 0]
        losses = np.outer(_losses(source, schema), np.ones(values.shape[1]))
        alone: Schema[object] = Schema((), loss=schema.loss)
        # About a mean, a branch's loss is its children's, and that of their means from its own.
        for node in np.flatnonzero((source.children_left >= 0) & (schema.loss != "absolute_error"))[::-1]:
            pair = [source.children_left[node], source.children_right[node]]
            losses[node] = (
                weights[pair] / weights[node] @ (losses[pair] + row_losses(values[node], values[pair], alone))
            )
    figures = source.n_node_samples, weights, values, _as_spreads(losses, schema)
    return list(map(VectorSummary, *(array.tolist() for array in figures)))


def _question(
    source: Any, node: int, schema: Schema[object], feature: int, threshold: float, gaps_left: int
) -> Question:
    column, missing = schema.columns[feature], 1 - gaps_left
    if not column.is_categorical:
        return Threshold(column.name, SCIKIT_LEARN.boundary(threshold), missing)
    # Its ways of storing a subset are private, so a copy of the node, alone, is asked about every category.
    make, arguments, state = source.__reduce__()
    records = state["nodes"][[node, node, node]]
    records["left_child"], records["right_child"] = (1, -1, -1), (2, -1, -1)
    stump = make(*arguments)
    stump.__setstate__({"max_depth": 1, "node_count": 3, "nodes": records, "values": state["values"][:3]})
    codes = np.arange(len(column.categories), dtype=np.float32)
    leaves = stump.apply(codes[:, None].repeat(len(schema.columns), axis=1))
    groups = ([column.categories[code] for code in np.flatnonzero(leaves == leaf)] for leaf in (1, 2))
    return Partition(column.name, groups, missing, missing)
