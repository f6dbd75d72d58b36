"""Why a model says what it does of one row."""

import math
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Generic, TypeVar, assert_never

import narwhals as nw
import numpy as np
from attrs import frozen

from purecart._rules.conventions import TIE
from purecart._support.arrays import Floats
from purecart._support.printing import printable, text_table
from purecart.data.dataset import Dataset
from purecart.data.encode import encode
from purecart.data.read.cells import plain_value, spelled
from purecart.data.read.frames import listed
from purecart.data.read.spellings import parsed
from purecart.data.read.tables import columns_of
from purecart.data.schema import Label, Schema, check_one_target
from purecart.errors import DataError
from purecart.export import wording
from purecart.export.models import headline
from purecart.inspection.contribution import contributions_to, is_additive
from purecart.learn.predict import Visit, follow
from purecart.learn.split import MISSING, UNSEEN, answer, weighted_sum
from purecart.tree.forest import Model, elect, trees_of
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Node
from purecart.tree.outline import ends_of
from purecart.tree.questions import Oblique, Partition, Question, Threshold
from purecart.tree.summaries import Summary
from purecart.trees.prediction import outputs

Class = TypeVar("Class")

SHOWN = 12  # of the categories in a set, of the leaves that share a row, and of the contributions


@frozen
class Decision:
    """One step of a path: from the branch `node` (a position in `flatten`) to a `child`, and the reason."""

    node: int
    question: Question
    child: int
    reason: str


@frozen
class Path:
    """The way to a `leaf` (a position in `flatten`), its training rows, and the row's share there."""

    decisions: tuple[Decision, ...]
    leaf: int
    summary: Summary
    share: float


@frozen(repr=False)
class Explanation(Generic[Label]):
    """A prediction and its reasons. It prints as plain words.

    Attributes:
        prediction: The label or value.
        output: The probability of that label, or the value again.
        paths: For a tree, one path, or several if the row is fractional. A forest has none.
        baseline: `output` before any question is asked.
        contributions: The features that moved it from there, largest first, each with its amount.
        text: All of this in words.
    """

    prediction: Label
    output: float
    paths: tuple[Path, ...]
    baseline: float
    contributions: tuple[tuple[str, float], ...]
    text: str

    def __repr__(self) -> str:
        return self.text

    def __str__(self) -> str:
        return printable(self.text)


def explain(model: Model[Class], row: object) -> Explanation[Class]:
    """A row's path through a tree, with the evidence at its leaf, and what each feature contributed.

    Args:
        model: A tree or a forest.
        row: A dict, a pandas Series, a named tuple, a table or Dataset of one row, or a list or 1-D array
            of values in the order of `model.features`.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"age": [20, 30, 41, 50]}, ["low", "high", "high", "high"]))
    >>> explain(tree, {"age": 22})
    Predicts low, with probability 1, because
      age is 22, which is <= 25
    which leads to node 1 (1 row; low: 1).
    <BLANKLINE>
    feature   value  contribution
    baseline                 0.25
    age          22         +0.75
    """
    check_one_target(trees_of(model)[0].schema, "explain")
    schema, values = model.schema, _values(row, model.features)
    matrix = encode(schema, [values])
    found = outputs(model, matrix)
    position = int(elect(found, model)[0]) if model.classes else 0
    output, reader = float(found[0, position]), _Reader(schema, values, matrix)
    paths = tuple(_paths(model, reader)) if isinstance(model, Tree) else ()
    baseline, amounts = _contributions(model, matrix, position) if is_additive(model) else (math.nan, ())
    digits = wording.digits_for(model.root.summary) if isinstance(model, Tree) else wording.DIGITS
    prediction: object
    if model.classes:
        prediction, start = model.classes[position], wording.figure(baseline, 3)
        opening = f"Predicts {wording.show(prediction)}, with probability {wording.figure(output, 3)}"
    else:
        prediction, start = output, wording.figure(baseline, digits)
        opening = f"Predicts {wording.figure(output, digits)}"
    lines = (
        [f"{opening}, because", *_path_lines(paths, schema, digits)] if paths else [headline(model), opening]
    )
    lines += wording.terms_of_decision(schema)
    if amounts:
        lines += ["", _table(start, amounts, reader)]
    return Explanation(prediction, output, paths, baseline, amounts, "\n".join(lines))  # type: ignore[arg-type]


def paths_of(tree: Tree[object], row: object) -> tuple[Path, ...]:
    """The `paths` of a row's explanation, which a tree of several targets has too."""
    values = _values(row, tree.features)
    return tuple(_paths(tree, _Reader(tree.schema, values, encode(tree.schema, [values]))))


def _values(row: object, features: Sequence[str]) -> dict[str, object]:
    """Any kind of row as a dict."""
    if hasattr(row, "_asdict"):
        row = row._asdict()
    elif isinstance(row, np.void):
        row = {name: row[name] for name in row.dtype.names or ()}
    if isinstance(row, Mapping) or (getattr(row, "ndim", 0) == 1 and hasattr(row, "items")):
        values = {str(name): value for name, value in row.items()}
        return _only_row(values) if any(_is_many(values.get(name)) for name in features) else values
    if isinstance(row, list | tuple | np.ndarray) and not any(map(_is_many, row)):
        if len(row) != len(features):
            raise DataError(
                f"a row without names needs a value for each of {features!r:.200}, not {len(row)}"
            )
        return dict(zip(features, row, strict=True))
    return _only_row(row)


def _is_many(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str)


def _only_row(table: object) -> dict[str, object]:
    columns = (
        {n: table.column(n) for n in table.features} if isinstance(table, Dataset) else columns_of(table)
    )
    if (rows := len(next(iter(columns.values()), ()))) != 1:
        raise DataError(f"explain takes one row, not {rows:,}: pick one, or use contributions for a table")
    return {name: (listed(c) if isinstance(c, nw.Series) else c)[0] for name, c in columns.items()}


@frozen
class _Reader:
    """One row, as it was given and as it is encoded."""

    schema: Schema[object]
    values: Mapping[str, object]
    matrix: Floats

    def numbers(self, name: str) -> Floats:
        return self.matrix[:, self.schema.positions[name]]

    def value(self, name: str) -> str:
        """A value as the model knows it."""
        column, value, number = self.schema.column(name), self.values[name], self.numbers(name)[0]
        if np.isnan(number):
            return "missing"
        if column.is_categorical and number < len(column.categories):
            return wording.show(column.categories[int(number)])
        return wording.show(plain_value(spelled(value) if column.holds == "text" else parsed(value)))

    def ask(self, question: Question) -> tuple[int, str]:
        """The row's answer to a question, and the fact that gives it."""
        found = int(answer(question, self.numbers, self.schema)[0])
        match question:
            case Threshold() | Partition():
                value = self.value(question.feature)
            case Oblique(features, coefficients):
                total = float(weighted_sum(features, coefficients, self.numbers)[0])
                value = "missing" if found == MISSING else wording.show(total)
            case _:
                assert_never(question)
        fact = f"{wording.subject(question)} is {value}"
        outcome = wording.outcomes(question, self.schema, SHOWN)[found] if found >= 0 else "="
        if outcome.startswith(("=", f"is {value} (")) or outcome == f"is {value}":
            return found, fact
        verb = "counts as" if wording.is_flag(question, self.schema) else "is"
        return found, f"{fact}, which {verb} {outcome.removeprefix('is ')}"

    def reasons(self, branch: Branch) -> list[str]:
        """For each child, why the row would go there."""
        found, fact = self.ask(branch.question)
        if found >= 0:
            return [fact] * len(branch.children)
        stand_ins = (self.ask(surrogate.question) for surrogate in branch.surrogates)
        stand_in = next((said for side, said in stand_ins if side >= 0), "") if found == MISSING else ""
        fact += ", which is unseen here" if found == UNSEEN else stand_in and f", but {stand_in}"
        is_shared = found == MISSING and not stand_in and branch.question.missing is None
        movers = [
            f"{wording.percent(share)} of it" if is_shared else "it" for share in wording.child_shares(branch)
        ]
        subject = wording.subject(branch.question)
        outcomes = wording.outcomes(branch.question, self.schema, SHOWN)
        grounds = [""] * len(outcomes)
        if found == MISSING and branch.question.learned and not stand_in:
            grounds = [", as learned from gaps in training"] * len(outcomes)
        elif not (stand_in or is_shared) and (usual := wording.heavier(branch)) is not None:
            weights = sorted(child.summary.weight for child in branch.children)
            grounds[usual] = ", the heavier side" if weights[-1] > weights[-2] else ""
        return [
            f"{fact}, so {mover} goes with {subject} {outcome}{ground}" if outcome else fact
            for mover, outcome, ground in zip(movers, outcomes, grounds, strict=True)
        ]


def _paths(tree: Tree[object], reader: _Reader) -> Iterator[Path]:
    ends = ends_of(tree)
    decisions: list[Decision] = []
    waiting: list[tuple[Visit, int, int, list[Decision]]] = [
        (Visit(tree.root, np.zeros(1, np.intp), np.ones(1)), 0, 0, [])
    ]
    while waiting:
        visit, number, depth, latest = waiting.pop()
        decisions[depth:] = latest
        node: Node = visit.node
        if not isinstance(node, Branch):
            yield Path(tuple(decisions), number, node.summary, float(visit.shares[0]))
            continue
        steps = zip(follow(visit, tree.schema, reader.matrix), reader.reasons(node), strict=True)
        children, position = [], number + 1
        for child, (below, reason) in enumerate(steps):
            if len(below.rows):
                decision = Decision(number, node.question, child, reason)
                children.append((below, position, len(decisions), [decision]))
            position = int(ends[position])
        waiting += reversed(children)


def _contributions(
    model: Model[object], matrix: Floats, position: int
) -> tuple[float, tuple[tuple[str, float], ...]]:
    found = contributions_to(model, matrix)
    amounts = np.atleast_3d(found.values)[0, :, position]
    noise = TIE * abs(amounts).max(initial=0)
    moved = [pair for pair in zip(model.features, amounts.tolist(), strict=True) if abs(pair[1]) > noise]
    return float(found.baseline.flat[position]), tuple(sorted(moved, key=lambda pair: -abs(pair[1])))


def _path_lines(paths: Sequence[Path], schema: Schema[object], digits: int) -> Iterator[str]:
    largest = sorted((p for p in paths if p.summary.rows or p.share > TIE), key=lambda path: -path.share)
    for rank, path in enumerate(largest[:SHOWN]):
        yield from ["and because"] * bool(rank)
        yield from [f"  {decision.reason}" for decision in path.decisions] or ["  the tree asks no question"]
        mover = f"takes {wording.percent(path.share)} of the row" if len(largest) > 1 else "leads"
        yield f"which {mover} to node {path.leaf} ({wording.evidence(path.summary, schema, digits)})."
    if rest := largest[SHOWN:]:
        leaves = wording.counted(len(rest), "more leaf", "more leaves")
        yield f"The other {wording.percent(sum(path.share for path in rest))} goes to {leaves}."


def _table(baseline: str, amounts: Sequence[tuple[str, float]], reader: _Reader) -> str:
    lines = [(wording.show(name), reader.value(name), amount) for name, amount in amounts[:SHOWN]]
    if rest := amounts[SHOWN:]:
        lines.append((wording.counted(len(rest), "other"), "", sum(amount for _, amount in rest)))
    cells = [(name, value, "+" * (amount > 0) + wording.figure(amount, 3)) for name, value, amount in lines]
    return text_table(["feature", "value", "contribution"], [("baseline", "", baseline), *cells], align="<>")
