"""Trees from the dumps of XGBoost and LightGBM."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from purecart._support import options
from purecart.data.dataset import Dataset
from purecart.data.schema import Column
from purecart.errors import ModelError
from purecart.learn.recipes import Recipe
from purecart.testing.conventions import LIGHTGBM, XGBOOST, Conventions
from purecart.testing.dumps import Plain, column_named, on_numbers, on_subset, reading, translated
from purecart.testing.importers import from_dicts
from purecart.testing.samples import Problem
from purecart.tree.model import Tree

LIGHTGBM_INFINITY = 1e300  # as its dump writes it


def from_xgboost(
    dump: Sequence[str | Mapping[str, object]],
    data: Dataset[object],
    recipe: Recipe | None = None,
    *,
    tree: int = 0,
    categories: Mapping[str, Sequence[object]] | None = None,
    conventions: Conventions = XGBOOST,
) -> Tree[object]:
    """One tree of `booster.get_dump(dump_format="json")`, or of the same list read from a JSON file.

    It predicts the base score plus XGBoost's leaf, and routes every value as XGBoost does.

    Args:
        dump: The list of trees.
        data: What the tree was fitted to. For the first tree under squared error, that is the training
            data. Otherwise the targets are −gradient / hessian and the weights are the hessians.
        recipe: As for `from_dicts`.
        tree: Its position. After the first, the base score is 0 by default.
        categories: For each categorical feature, its values in the order of the codes that XGBoost saw,
            since a dump has only the codes.
        conventions: A dump does not hold `l2`, `learning_rate` or `base_score`, so give any that differ
            from XGBoost's defaults with `attrs.evolve(XGBOOST, ...)`.

    >>> import purecart as pc, purecart.testing as pt
    >>> data = pc.regression({"x": [1, 2]}, [0, 4])
    >>> dump = ['''{"nodeid": 0, "split": "x", "split_condition": 2, "yes": 1, "no": 2, "missing": 2,
    ...             "children": [{"nodeid": 1, "leaf": -0.3}, {"nodeid": 2, "leaf": 0.3}]}''']
    >>> tree = from_xgboost(dump, data)
    >>> pc.predict(tree, data).tolist(), pt.check_tree(tree, data).ok
    ([1.7, 2.3], True)
    """
    conventions = _for_round(tree, conventions)
    base, schema = Problem(data, recipe or Recipe(), conventions).base_score, data.schema
    by_position = {f"f{position}": column for position, column in enumerate(schema.columns)}

    def values_of(column: Column) -> Sequence[object]:
        if column.name not in (categories or {}):
            raise ModelError(
                f"the dump has only codes for {column.name!r}: list its values in categories=, "
                "in the order of the column's .cat.categories"
            )
        return list((categories or {})[column.name])

    def read(node: Any) -> tuple[Plain, list[Any]]:
        if "leaf" in node:
            return {"prediction": base + node["leaf"]}, []
        name, condition, sides = node["split"], node.get("split_condition"), [node["yes"], node["no"]]
        is_position = name not in schema.positions and name in by_position
        column = by_position[name] if is_position else column_named(name, schema)
        if isinstance(condition, list):
            keys = on_subset(column, [values_of(column)[code] for code in condition])
        elif condition is None:  # a boolean, whose "no" is only the side of a missing value
            keys, sides = on_numbers(column, 0.5), sorted(sides)
        else:
            keys = on_numbers(
                column, XGBOOST.boundary(float(np.float32(condition)))
            )  # 9 digits name a float32
        children = {child["nodeid"]: child for child in node["children"]}
        return keys | {"missing": sides.index(node.get("missing", node["no"]))}, [children[i] for i in sides]

    with reading('a list of trees from get_dump(dump_format="json")'):
        chosen = _chosen(dump, tree)
        root = translated(read, json.loads(chosen) if isinstance(chosen, str) else chosen)
    return from_dicts(root, data, recipe, conventions=conventions)


def from_lightgbm(
    dump: Mapping[str, object],
    data: Dataset[object],
    recipe: Recipe | None = None,
    *,
    tree: int = 0,
    conventions: Conventions = LIGHTGBM,
) -> Tree[object]:
    """One tree of `booster.dump_model()`. Its features are the data's, by position.

    The arguments are those of `from_xgboost`. LightGBM's first tree has the base score in its leaves.

    >>> import purecart as pc, purecart.testing as pt
    >>> data = pc.regression({"x": [1, 2]}, [0, 4])
    >>> root = {"split_feature": 0, "threshold": 1.5, "decision_type": "<=", "missing_type": "None",
    ...         "left_child": {"leaf_value": 1.8}, "right_child": {"leaf_value": 2.2}}
    >>> dump = {"feature_names": ["x"], "tree_info": [{"tree_structure": root}]}
    >>> pt.check_tree(from_lightgbm(dump, data), data).ok
    True
    """
    conventions = _for_round(tree, conventions)
    options.instance("data", data, Dataset, "from regression")
    model: Any = dump  # `reading` reports whatever is out of shape
    columns = data.schema.columns

    def read(node: Any) -> tuple[Plain, list[Any]]:
        if "leaf_coeff" in node or node.get("missing_type") == "Zero":
            raise ModelError("a Tree cannot hold LightGBM's linear_tree or zero_as_missing")
        if "leaf_value" in node:
            return {"prediction": node["leaf_value"], "rows": node.get("leaf_count")}, []
        column, threshold = columns[node["split_feature"]], node["threshold"]
        values = named.get(column.name)
        if node["decision_type"] == "==":
            codes = map(int, str(threshold).split("||"))
            keys, is_first = on_subset(column, [values[code] if values else code for code in codes]), False
        else:
            keys = on_numbers(column, math.inf if threshold >= LIGHTGBM_INFINITY else threshold, values)
            # A feature that had no gaps in training reads one as 0.
            is_first = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
        keys |= {"missing": int(not is_first), "rows": node.get("internal_count")}
        return keys, [node["left_child"], node["right_child"]]

    with reading("what LightGBM's dump_model() returns"):
        if len(model["feature_names"]) != len(columns):
            raise ModelError(
                f"the model has {len(model['feature_names'])} features, and the data {len(columns)}"
            )
        named = _pandas_categories(model.get("pandas_categorical") or [], columns)
        root = translated(read, _chosen(model["tree_info"], tree)["tree_structure"])
    return from_dicts(root, data, recipe, conventions=conventions)


def _for_round(tree: int, conventions: Conventions) -> Conventions:
    """Later trees are fitted to residuals, and so step from 0."""
    options.instance("conventions", conventions, Conventions, "from purecart.testing")
    is_later = options.whole("tree", tree, 0) and conventions.base_score is None
    return evolve(conventions, base_score=0.0) if is_later else conventions


def _chosen(trees: Sequence[Any], position: int) -> Any:
    if isinstance(trees, str | Mapping):
        raise ModelError("give the whole list of trees, and choose one with tree=")
    return trees[options.whole("tree", position, 0, len(trees) - 1)]


def _pandas_categories(
    lists: Sequence[Sequence[object]], columns: Sequence[Column]
) -> dict[str, Sequence[object]]:
    """LightGBM lists the values of each pandas category in turn, and not their columns."""
    named: dict[str, Sequence[object]] = {}
    for column in columns:
        if column.is_categorical and lists[len(named) :] and set(column.categories) <= set(lists[len(named)]):
            named[column.name] = lists[len(named)]
    if len(named) < len(lists):
        raise ModelError(f"no categorical column of the data has the values {lists[len(named)]!r:.200}")
    return named
