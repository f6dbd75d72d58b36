"""Trees from any language, as nested dicts or parallel arrays of plain values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from numbers import Real
from reprlib import repr as brief  # a node may be too deep, or too large, to write out
from typing import Any, NamedTuple, cast

import numpy as np
from attrs import evolve

from purecart._support.arrays import Array, Ints
from purecart._support.limits import MAX_WEIGHT
from purecart.data.dataset import Dataset
from purecart.data.schema import Column, Label, Point, Schema
from purecart.errors import ModelError, PurecartError
from purecart.learn.recipes import Recipe
from purecart.learn.training import prepare
from purecart.testing.conventions import DEFAULT, Conventions
from purecart.testing.imported import Imported
from purecart.testing.samples import NO_ANSWER, Problem, Rates, Sample, Several, Steps
from purecart.testing.summary_checks import best_classes
from purecart.testing.surrogates import Primary
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Leaf, Node
from purecart.tree.questions import Partition, Question, Surrogate, Threshold, arity, features_of
from purecart.tree.recursion import Step, descend, done, unfold
from purecart.tree.summaries import ClassSummary, Summary, ValueSummary, VectorSummary, heaviest, prediction

BRANCH_KEYS = ("feature", "threshold", "groups", "missing", "unseen", "surrogates", "children")
KEYS = (*BRANCH_KEYS, "prediction", "rows", "counts")
SURROGATE_KEYS = ("feature", "threshold", "groups", "flipped", "agreement", "adjusted")
TIP = 1e-10  # enough to win a tie between classes, and too little for the checker to call a fault
TRACE = 2.0**-60  # of a weight, which is lost when it is added to it


class _Arrival(NamedTuple):
    """A node, and the rows that reach it. If none does, `sample` is that of its nearest ancestor with any."""

    node: Any
    sample: Sample
    is_reached: bool = True


def from_dicts(
    root: Mapping[str, object],
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    conventions: Conventions = DEFAULT,
) -> Tree[Label]:
    """A tree from nested dicts, such as `json.load` returns. What they leave out is worked out from `data`.

    | Key          | Where    | Value                                                                   |
    |--------------|----------|-------------------------------------------------------------------------|
    | `feature`    | branch   | A column's name or position                                             |
    | `threshold`  | branch   | A number; microseconds for dates and times; "inf" for "is it present?"  |
    | `groups`     | branch   | In place of a threshold, a list of categories for each child            |
    | `children`   | branch   | A list of nodes: for a threshold, the low side first                    |
    | `missing`    | optional | The child for a missing value, or null for all. By default, the heavier |
    | `unseen`     | optional | The child for a category in no group. By default, the heavier           |
    | `surrogates` | optional | A list of dicts of `feature`, `threshold` or `groups`, and `flipped`    |
    | `prediction` | optional | The label, the value or a list of them                                  |
    | `rows`       | optional | The number of training rows                                             |
    | `counts`     | optional | The weight of each of `data.classes`                                    |

    A node that no row reaches has 0 rows, and by default its parent's prediction.

    Thresholds are kept as they are, and `check_tree` reads them by the same conventions. `restate` makes a
    tree that follows them in `predict` too.

    >>> import purecart as pc
    >>> data = pc.classification({"x": [1, 2, 3]}, ["a", "b", "b"])
    >>> tree = from_dicts({"feature": "x", "threshold": 1.5, "children": [{"prediction": "a"}, {}]}, data)
    >>> tree == pc.grow(data)
    True
    """
    problem = Problem(data, Recipe() if recipe is None else recipe, conventions)
    schema = prepare(data, recipe).schema
    seen: set[int] = set()

    def step(arrival: _Arrival) -> Step[_Arrival, Node]:
        node, sample, is_reached = arrival
        _check_keys("node", node, KEYS)
        summary = _summary(node, sample, schema)
        if not (is_reached or node.get("rows") or any(node.get("counts", ()))):
            summary = _emptied(summary)
        if not node.keys() & {"feature", "threshold", "groups", "children"}:
            return done(Leaf(summary))
        if id(node) in seen:
            raise ModelError(f"the branch on {node.get('feature')!r} is reached twice, so this is no tree")
        seen.add(id(node))
        question = _question(node, schema, conventions)
        if not _is_list(node.get("children")) or len(node["children"]) != arity(question):
            raise ModelError(
                f"a branch on {features_of(question)[0]!r} needs a list of {arity(question)} children"
            )
        surrogates = _surrogates(node.get("surrogates", []), question, sample, schema)
        read = conventions.read_all(surrogates, schema)
        question = _with_defaults(question, node, sample, read)
        samples = sample.below(sample.route(conventions.read(question, schema), read)) if is_reached else {}
        arrivals = (
            _Arrival(child, samples.get(i, sample), i in samples) for i, child in enumerate(node["children"])
        )
        return descend(arrivals, partial(Branch, summary, question, surrogates=surrogates))

    with _refusing_odd_values():
        return cast(Tree[Label], Imported(unfold(step, _Arrival(root, problem.root)), schema, conventions))


@contextmanager
def _refusing_odd_values() -> Iterator[None]:
    """Turn Python's complaint, of an infinite count or a list for a label, say, into ours."""
    try:
        yield
    except PurecartError:
        raise
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ModelError(f"a node holds a value of the wrong type or size: {error}") from error


def _check_keys(what: str, node: object, keys: Sequence[str]) -> None:
    if not isinstance(node, Mapping):
        raise ModelError(f"a {what} must be a dict, unlike {brief(node)}")
    if strangers := [key for key in node if key not in keys]:
        raise ModelError(f"a {what} has the unknown key {brief(strangers[0])}: use keys from {keys}")


def _number(key: str, value: Any) -> float:
    if isinstance(value, Real) or (isinstance(value, str) and value in ("inf", "-inf")):
        with suppress(OverflowError):
            if not math.isnan(number := float(value)):
                return number
    raise ModelError(f"a node's {key} must be a number, not {brief(value)}")


def _is_list(value: object) -> bool:
    return (
        value.ndim > 0 if isinstance(value, np.ndarray) else isinstance(value, list | tuple | set | frozenset)
    )


def _point(column: Column, threshold: float, conventions: Conventions) -> Point:
    """A threshold between two days, or two microseconds, becomes the one that routes as it does."""
    if column.grain and math.isfinite(threshold):
        threshold += (
            (-threshold % column.grain) if conventions.comparison == "<" else -(threshold % column.grain)
        )
    return column.point(threshold)


def _question(node: Mapping[str, Any], schema: Schema[object], conventions: Conventions) -> Question:
    names: dict[object, str] = {key: name for i, name in enumerate(schema.features) for key in (i, name)}
    feature = node.get("feature")
    if not isinstance(feature, str | Real) or feature not in names:
        raise ModelError(
            f"a branch's feature must be one of {schema.features!r:.200} or a position, not {brief(feature)}"
        )
    column = schema.column(names[feature])
    question: Question
    if "groups" in node and "threshold" not in node:
        if not (_is_list(node["groups"]) and all(map(_is_list, node["groups"]))):
            raise ModelError(f"the groups of {column.name!r} must be a list of lists of categories")
        # Categories that the data lacks have no rows to route, and no place in its schema.
        question = Partition(
            column.name, ([v for v in group if v in column.codes] for group in node["groups"])
        )
    elif "threshold" in node and "groups" not in node and not column.is_categorical:
        question = Threshold(
            column.name, _point(column, _number("threshold", node["threshold"]), conventions)
        )
    else:
        wanted = "groups" if column.is_categorical else "a threshold"
        raise ModelError(
            f"a branch on {column.name!r}, of kind {column.kind!r}, needs {wanted} and not the other"
        )
    return question


def _surrogates(
    given: Any, question: Question, sample: Sample, schema: Schema[object]
) -> tuple[Surrogate, ...]:
    """Each with the agreements that it states, or else with its true ones."""
    if not _is_list(given):
        raise ModelError(f"a branch's surrogates must be a list of dicts, not {brief(given)}")
    conventions = sample.problem.conventions

    def read(entry: Any) -> Surrogate:
        _check_keys("surrogate", entry, SURROGATE_KEYS)
        own, flipped = _question(entry, schema, sample.problem.conventions), entry.get("flipped", False)
        if (arity(question), arity(own)) != (2, 2) or flipped not in (True, False):
            raise ModelError(
                "a surrogate and its branch must have two children, and flipped be true or false"
            )
        primary = Primary.of(sample, conventions.read(question, schema))
        right = primary.rated(Surrogate(conventions.read(own, schema), bool(flipped)))
        stated = {key: _number(key, entry[key]) for key in ("agreement", "adjusted") if key in entry}
        return Surrogate(
            own,
            right.flipped,
            stated.get("agreement", right.agreement),
            stated.get("adjusted", right.adjusted),
        )

    return tuple(map(read, given))


def _with_defaults(
    question: Question, node: Mapping[str, Any], sample: Sample, surrogates: Sequence[Surrogate]
) -> Question:
    """The question with the stated children for missing and unseen values, or else the heavier child."""
    problem = sample.problem
    answers = sample.answers(problem.conventions.read(question, problem.data.schema))
    for key in node.keys() & {"missing", "unseen"}:
        if node[key] not in [*range(arity(question)), *[None] * (key == "missing")]:
            raise ModelError(f"a branch's {key} must be the position of a child, not {brief(node[key])}")
    if node.get("missing") is not None and problem.recipe.missing == "learn":
        answers[answers == NO_ANSWER] = node["missing"]

    def heavier(children: Ints) -> int:
        return heaviest(np.bincount(children[children >= 0], sample.votes[children >= 0], arity(question)))

    missing = node.get("missing", None if problem.recipe.missing == "fractional" else heavier(answers))
    question = evolve(question, missing=None if missing is None else int(missing))
    answers = sample.helped(answers, surrogates)
    unseen = int(
        node.get(
            "unseen", heavier(np.where(answers == NO_ANSWER, -1 if missing is None else missing, answers))
        )
    )
    return evolve(question, unseen=unseen) if isinstance(question, Partition) else question


def _summary(node: Mapping[str, Any], sample: Sample, schema: Schema[object]) -> Summary:
    """The summary of the rows that reach a node, overruled by whatever the node itself claims."""
    right = sample.summary
    rows = int(_number("rows", right.rows if node.get("rows") is None else node["rows"]))
    if isinstance(sample, Several):
        return _of_several(node, sample, schema)
    if not isinstance(right, ClassSummary):
        is_step = isinstance(sample, Steps)
        assert isinstance(right, ValueSummary)
        said = _number("prediction", node.get("prediction", sample.level if is_step else right.value))
        if is_step or (isinstance(sample, Rates) and abs(said - sample.level) < abs(said - right.value)):
            return evolve(right, rows=rows, estimate=said)
        return evolve(right, rows=rows, value=said)
    classes, given = sample.problem.data.classes, node.get("counts", right.counts)
    if not _is_list(given) or len(given) != len(classes):
        raise ModelError(f"a node's counts must list the weight of each of {classes!r:.200}")
    by_label = dict(zip(classes, given if any(given) else right.counts, strict=True))
    counts = np.array([_number("count", by_label[label]) for label in schema.classes])
    if not ((counts >= 0) & (counts <= MAX_WEIGHT)).all():
        raise ModelError(f"a node's counts must be from 0 to {MAX_WEIGHT:g}, unlike {brief(given)}")
    label = node.get("prediction")
    if label is not None and label not in schema.classes:
        raise ModelError(
            f"a node predicts {brief(label)}, which is not among the classes {schema.classes!r:.200}"
        )
    if label is not None and prediction(ClassSummary(rows, counts), schema) != label:
        # A summary holds no label, so the counts have to say it.
        chosen = np.arange(len(counts)) == schema.classes.index(label)
        counts = (
            counts * (1 + TIP * chosen) if label in best_classes(sample, right) else counts.sum() * chosen
        )
    return ClassSummary(rows, counts.tolist())


def _of_several(node: Mapping[str, Any], sample: Several, schema: Schema[object]) -> VectorSummary:
    given = node.get("prediction", sample.summary.value)
    if not _is_list(given) or len(given) != len(sample.each):
        raise ModelError(f"a node's prediction must list a number for each of {schema.targets!r:.200}")
    each: list[Any] = [
        _summary({**node, "prediction": y}, one, schema) for y, one in zip(given, sample.each, strict=True)
    ]
    estimates = [own.predicted for own in each] if any(own.estimate is not None for own in each) else None
    return evolve(sample.summary, rows=each[0].rows, value=[own.value for own in each], estimate=estimates)


def _emptied(summary: Summary) -> Summary:
    """For a node that no row reaches: the same prediction, with too little weight to count anywhere."""
    if isinstance(summary, ClassSummary):
        return ClassSummary(0, [count * TRACE for count in summary.counts])
    return evolve(summary, rows=0, weight=summary.weight * TRACE)


def from_arrays(
    arrays: Mapping[str, Sequence[object] | Array[np.generic]],
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    conventions: Conventions = DEFAULT,
) -> Tree[Label]:
    """A binary tree from parallel arrays, with an entry for each node and the root first.

    "left" and "right" hold the positions of a node's children, and a negative number or None at a leaf. The
    other arrays are named by the keys of `from_dicts`, and None is no entry.

    >>> import purecart as pc
    >>> data = pc.regression({"x": [1, 2, 3]}, [5, 7, 7])
    >>> arrays = {"left": [1, -1, -1], "right": [2, -1, -1], "feature": [0, 0, 0], "threshold": [1.5, 0, 0]}
    >>> from_arrays(arrays, data) == pc.grow(data)
    True
    """
    if (
        not isinstance(arrays, Mapping)
        or not {"left", "right"} <= set(arrays)
        or not all(map(_is_list, arrays.values()))
    ):
        raise ModelError("arrays must be a dict of lists, with 'left' and 'right' among them")
    if len({len(array) for array in arrays.values()}) > 1 or not len(arrays["left"]):
        raise ModelError("the arrays must have one entry for each node, and at least the root")
    entries = zip(*(a.tolist() if isinstance(a, np.ndarray) else a for a in arrays.values()), strict=True)
    nodes: list[dict[str, Any]] = [
        {k: v for k, v in zip(arrays, entry, strict=True) if v is not None} for entry in entries
    ]
    for position, node in enumerate(nodes):
        children = [_number(side, node.pop(side, -1)) for side in ("left", "right")]
        if max(children) < 0:
            for key in BRANCH_KEYS:
                node.pop(key, None)
        elif all(0 < child < len(nodes) and child == int(child) for child in children):
            node["children"] = [nodes[int(child)] for child in children]
        else:
            raise ModelError(f"node {position} has the children {children}, but there are {len(nodes)} nodes")
    return from_dicts(nodes[0], data, recipe, conventions=conventions)
