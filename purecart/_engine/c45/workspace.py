"""What growing and pruning work on: a stack of tasks, their cases, and the nodes that are written.

A task stays on the stack, under those of its children, until they are done. The tasks' cases are stacked in
the same order, so all that lies past those of the top task is free.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from purecart._support.arrays import Array, Codes, Floats, Ints
from purecart._support.threads import Report, unreported
from purecart.data.schema import Schema
from purecart.tree.counts import SparseMatrix
from purecart.tree.model import Tree, from_packed
from purecart.tree.packed import EVERY_CHILD, NOTHING, Packed, weight_fields

Records = Array[np.void]


def record_type(wholes: str, reals: str) -> np.dtype[np.void]:
    fields = [(name, "i8") for name in wholes.split()] + [(name, "f8") for name in reals.split()]
    return np.dtype(fields, align=True)


# `parent` is a place on the stack, and `weight` leaves out the missing values. `heaviest` and `largest` are
# the first and the last child with the most weight. The children add their `errors` to their parent's.
TASK = record_type(
    "stage start end depth parent answer children heaviest largest node slot is_trial",
    "weight errors other_errors",
)
NEW, ASKED, DIVIDED, TRIED = range(4)  # the stages of a task

# A node's `counts` end where the next one's start. A threshold lies from `low` up to, but not at, `high`.
NODE = record_type("parent answer rows counts arity feature unseen", "low high")
COUNT = record_type("label", "weight")
LEAF = -1  # in `feature`

TOP, NODES, COUNTS = range(3)  # in `at`: the top task's place, and the lengths of two lists

# Why a kernel returns: it is done, it lets Ctrl-C be heard, or it needs longer lists.
DONE, PAUSED, MORE_TASKS, MORE_CASES, MORE_NODES, MORE_COUNTS = range(6)
CELLS_PER_CALL = 2**22


class Table(NamedTuple):
    """A Dataset's arrays."""

    codes: Codes
    all_levels: Floats
    starts: Ints
    categories: Ints  # how many each column has
    labels: Ints
    whole_weights: Floats  # each row's weight at the root, if that is needed


class Work(NamedTuple):
    """The state of a kernel between calls, and its scratch."""

    at: Ints
    tasks: Records  # the first only stands in for the root's parent
    rows: Ints
    weights: Floats
    nodes: Records  # in preorder
    counts: Records  # the classes that have weight, node by node
    tally: Floats  # the weight of each class in one task
    answers: Ints  # of each of its rows
    places: Ints  # for each answer: how many rows give it, and then where the next one goes
    totals: Floats  # the weight of each answer, and then of each child


def categories_of(schema: Schema[object]) -> Ints:
    return np.array([len(column.categories) for column in schema.columns], np.intp)


def work_on(rows: Ints, weights: Floats, schema: Schema[object], depth: int = 0) -> Work:
    """A workspace with the root's task on its stack."""
    size, answers = len(rows), int(categories_of(schema).max(initial=2))
    tasks = np.zeros(64, TASK)
    tasks["node"][0], tasks["end"][1], tasks["depth"][1] = -1, size, depth
    return Work(
        at=np.array([1, 0, 0], np.intp),
        tasks=tasks,
        rows=_lengthened(rows.astype(np.intp, copy=False), 4 * size),
        weights=_lengthened(weights, 4 * size),
        nodes=np.empty(size // 4 + 16, NODE),
        counts=np.empty(size + 64, COUNT),
        tally=np.empty(len(schema.classes)),
        answers=np.empty(size, np.intp),
        places=np.empty(answers, np.intp),
        totals=np.empty(answers),
    )


def _lengthened(array: Array[Any], length: int) -> Array[Any]:
    """The rest is left untouched, and so takes no memory until it is used."""
    longer = np.empty(length, array.dtype)
    longer.view(np.uint8)[: array.nbytes] = np.ascontiguousarray(array).view(np.uint8)  # not field by field
    return longer


def _enlarged(work: Work, status: int) -> Work:
    if status == MORE_CASES:
        used, length = work.tasks["end"][work.at[TOP]], 2 * len(work.rows)
        rows, weights = _lengthened(work.rows[:used], length), _lengthened(work.weights[:used], length)
        return work._replace(rows=rows, weights=weights)
    name = {MORE_TASKS: "tasks", MORE_NODES: "nodes", MORE_COUNTS: "counts"}[status]
    return work._replace(**{name: _lengthened(getattr(work, name), 2 * len(getattr(work, name)))})


def finish(kernel: Callable[..., int], work: Work, *more: object, report: Report = unreported) -> Work:
    """Call a kernel until it is done."""
    whole = float(work.weights[: work.tasks["end"][1]].sum())
    while status := kernel(work, *more):
        if status == PAUSED:
            tasks = work.tasks[2 : work.at[TOP] + 1]
            report(1 - float(tasks["weight"][tasks["stage"] == NEW].sum()) / whole, 1)
        else:
            work = _enlarged(work, status)
    return work


def tree_of(work: Work, schema: Schema[object]) -> Tree[Any]:
    """The nodes that were written, with thresholds at their `low`."""
    nodes, counts = work.nodes[: work.at[NODES]], work.counts[: work.at[COUNTS]]
    arity, parents, sizes = nodes["arity"], nodes["parent"], np.diff(nodes["counts"], prepend=0)
    is_branch = arity > 0
    terms = arity * np.append(categories_of(schema) > 0, False)[nodes["feature"]]
    named = np.flatnonzero(terms[parents[1:]]) + 1  # the children that a category leads to
    packed = Packed(
        arity=arity,
        rows=nodes["rows"],
        **weight_fields(SparseMatrix(sizes, counts["label"], counts["weight"], len(schema.classes))),
        value=NOTHING,
        spread=NOTHING,
        feature=nodes["feature"][is_branch],
        threshold=np.where(terms, 0.0, nodes["low"])[is_branch],
        missing=np.full(np.count_nonzero(is_branch), EVERY_CHILD),
        unseen=np.where(terms, nodes["unseen"], 0)[is_branch],
        terms=terms[is_branch],
        term_key=nodes["answer"][named[parents[named].argsort(stable=True)]],
        term_value=np.arange(len(named)) - np.repeat(terms.cumsum() - terms, terms),
    )
    return from_packed(packed, schema)
