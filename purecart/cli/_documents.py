"""Cases and trees as strict JSON, for programs in other languages."""

import datetime as dt
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import fields

from purecart import criteria
from purecart.data.read.spellings import all_parsed
from purecart.data.schema import Column, is_boolean, to_number
from purecart.errors import ModelError, OptionError
from purecart.learn.recipes import Recipe
from purecart.learn.select import highest_gain, highest_gain_ratio
from purecart.testing.conventions import DEFAULT
from purecart.testing.raw import RawTable
from purecart.testing.samples import Problem
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Node, fold
from purecart.tree.questions import Partition, Question, Threshold
from purecart.tree.summaries import prediction

FORMAT = 1
NO_DATA = ("stop", "filters")  # the fields of a recipe that hold only a user's functions
CRITERIA = (*criteria.FOR_CLASSES, *criteria.FOR_VALUES, *criteria.FOR_SPLITS)
FUNCTIONS: dict[str, Any] = {f.__name__: f for f in (*CRITERIA, highest_gain, highest_gain_ratio)}


def loads(text: bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise ModelError(f"{what} is nested too deeply: write the tree as parallel arrays") from None
    except ValueError as error:
        raise ModelError(f"{what} is not JSON ({error}): it begins {text[:60]!r}") from None


def dumps(document: object) -> str:
    """One line of ASCII, in which infinities are "inf" and "-inf", and times are microseconds."""
    return json.dumps(_plain(document), allow_nan=False)


def _plain(value: object) -> object:
    match value:
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case float() if math.isinf(value):
            return str(value)
        case dt.date() | dt.time() | dt.timedelta():
            return to_number(value)
    return value


def case(table: RawTable, recipe: Recipe) -> dict[str, object]:
    """What a learner is given."""
    return {
        "format": FORMAT,
        "task": table.task,
        "columns": [
            {"name": column.name, **_kind(column), "values": table.columns[column.name]}
            for column in table.data.schema.columns
        ],
        "target": table.target,
        "weights": table.weights,
        "recipe": _recipe(recipe) | {"criterion": Problem(table.data, recipe, DEFAULT).criterion.__name__},
    }


def _kind(column: Column) -> dict[str, object]:
    if column.kind == "ordered":
        return {"kind": "boolean" if is_boolean(column) else "ordered", "order": column.categories}
    return {"kind": "time" if column.grain and not column.is_categorical else column.kind}


def _recipe(recipe: Recipe) -> dict[str, object]:
    def written(name: str, value: Any) -> object:
        if isinstance(value, tuple):
            return [[*pair, cost] for pair, cost in value] if name == "costs" else dict(value)
        return value.__name__ if callable(value) else value

    return {f.name: written(f.name, getattr(recipe, f.name)) for f in fields(Recipe) if f.name not in NO_DATA}


def recipe_option(name: str, value: Any) -> Any:
    """A field of a recipe from its form in JSON."""
    if name in ("criterion", "select"):
        if not (isinstance(value, str) and value in FUNCTIONS):
            raise OptionError(f"{name} must be one of {', '.join(FUNCTIONS)}, not {value!r}")
        return FUNCTIONS[value]
    if name == "priors" and isinstance(value, dict):  # JSON's keys are text, whatever the labels are
        return dict(zip(all_parsed(list(value)) or value, value.values(), strict=True))
    if name == "costs" and value not in (None, "balanced"):
        try:
            return {(true, predicted): cost for true, predicted, cost in value}
        except (TypeError, ValueError):
            raise OptionError(f"costs must be [[true, predicted, cost], ...], not {value!r}") from None
    return value


def nested(tree: Tree[object]) -> dict[str, object]:
    """A tree in the form that `from_dicts` reads. Where no child is the heavier, it names none."""

    def write(node: Node, children: tuple[dict[str, object], ...]) -> dict[str, object]:
        summary = node.summary
        own = {"prediction": prediction(summary, tree.schema), "rows": summary.rows}
        if not isinstance(node, Branch):
            return own
        *_, second, first = np.sort([child.summary.weight for child in node.children])
        asked = _question(node.question)
        if math.isclose(first, second):
            asked.pop("unseen", None)
            if not (node.question.learned or node.question.missing is None):
                del asked["missing"]
        return {**asked, "rows": summary.rows, "children": children}

    return fold(write, tree.root)


def _question(question: Question) -> dict[str, object]:
    match question:
        case Threshold(feature, value, missing):
            return {"feature": feature, "threshold": value, "missing": missing}
        case Partition(feature, groups, missing, unseen):
            listed = [sorted(group) for group in groups]
            return {"feature": feature, "groups": listed, "missing": missing, "unseen": unseen}
    raise OptionError("a sum of features has no form as nested dicts: leave out --terms")
