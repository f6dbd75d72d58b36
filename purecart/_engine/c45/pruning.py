"""`pruning.error_based` for multiway trees: prune the questions in place, then fit nodes to them."""

from typing import Any, NamedTuple

import numpy as np

from purecart._engine.c45.dividing import NO_SLOT, branch, divide, pop, prepare, tally, write_leaf
from purecart._engine.c45.workspace import (
    CELLS_PER_CALL,
    DIVIDED,
    DONE,
    LEAF,
    NEW,
    PAUSED,
    TOP,
    TRIED,
    Records,
    Table,
    Work,
    categories_of,
    finish,
    record_type,
    tree_of,
    work_on,
)
from purecart._engine.numba.compiler import entry, inline, kernel
from purecart._rules.estimates import total_of
from purecart._rules.quinlan import Confidence, errors_of, is_no_worse, upper_limit
from purecart._support.arrays import Floats, Ints, read_only
from purecart.data.dataset import Dataset
from purecart.tree.model import Tree, packed_form
from purecart.tree.outline import parents_of

# A node's children have the slots from `first` to `stop`, in the order of their answers. A branch that has
# been pruned for some whole rows keeps the number of those `rows`, and the `errors` to expect of it.
SLOT = record_type("answer feature first stop rows", "threshold errors")


class Pruner(NamedTuple):
    slots: Records  # the root is the first, and NO_SLOT is a leaf
    confidence: Confidence
    raising: bool


def prune(
    tree: Tree[Any],
    data: Dataset[object],
    columns: Floats,
    labels: Ints,
    order: Ints,
    confidence: Confidence,
    raising: bool,
) -> Tree[Any]:
    """`columns` and `labels` are the data in the tree's encoding, and `order` is that of its rows."""
    positions = [data.schema.positions[name] for name in tree.features]
    codes, starts, levels = data.codes[positions], data.starts[positions], np.empty(len(data.all_levels))
    for ranks, start, numbers in zip(codes, starts, columns, strict=True):
        levels[start:][ranks] = numbers
    table = Table(codes, levels, starts, categories_of(tree.schema), labels, read_only(data.weights.copy()))
    pruner, weights = Pruner(_slots(tree), confidence, raising), data.weights[order]
    finish(_prune, work_on(order, weights, tree.schema), table, pruner)
    return tree_of(finish(_refit, work_on(order, weights, tree.schema), table, pruner.slots), tree.schema)


def _slots(tree: Tree[object]) -> Records:
    packed, parents = packed_form(tree), parents_of(tree)
    arity, nodes = packed.arity.astype(np.intp), parents.argsort(stable=True)
    firsts, is_branch = 1 + arity.cumsum() - arity, arity > 0
    answers = np.arange(len(nodes)) - firsts[parents[nodes]]
    named = 1 + np.flatnonzero(np.repeat(packed.terms > 0, arity[is_branch]))
    children = np.repeat(firsts[is_branch], packed.terms) + packed.term_value.astype(np.intp)
    nodes[named], answers[named] = nodes[children], packed.term_key
    features, thresholds = np.full(len(nodes), LEAF), np.zeros(len(nodes))
    features[is_branch], thresholds[is_branch] = packed.feature, packed.threshold
    slots = np.zeros(len(nodes) + 1, SLOT)
    own, slots["feature"][NO_SLOT] = slots[:NO_SLOT], LEAF
    own["answer"], own["feature"], own["threshold"] = answers, features[nodes], thresholds[nodes]
    own["first"], own["stop"] = firsts[nodes], (firsts + arity)[nodes]
    return slots


@entry
def _prune(work: Work, table: Table, pruner: Pruner) -> int:
    """A trial only finds the errors to expect if a subtree took some cases, and changes nothing."""
    cells, slots = 0, pruner.slots
    while work.at[TOP] and cells < CELLS_PER_CALL:
        place = work.at[TOP]
        task = work.tasks[place]
        slot, size = slots[task["slot"]], task["end"] - task["start"]
        cells += size + len(work.tally)
        if slot["feature"] == LEAF:
            pop(work, _leaf_errors(work, table, pruner))
        elif task["stage"] == NEW and slot["rows"] == size and _is_whole(work, table):
            pop(work, slot["errors"])  # raising only adds rows, so as many rows are the same rows
        elif task["stage"] == NEW:
            status = divide(work, table, slot["feature"], slot["threshold"])
            if status:
                return status
            _find_slots(work, slots, place)
        elif task["is_trial"]:
            pop(work, task["errors"] if task["children"] else _leaf_errors(work, table, pruner))
        else:
            _decide(work, table, pruner)
    return PAUSED if work.at[TOP] else DONE


@kernel
def _decide(work: Work, table: Table, pruner: Pruner) -> None:
    """Keep the best of a leaf, the largest child, and the branch. A task that stays is taken up again."""
    task = work.tasks[work.at[TOP]]
    slot, largest = pruner.slots[task["slot"]], pruner.slots[task["largest"]]
    if task["children"] < 2:
        _replace(task, slot, largest)
        return
    if task["stage"] == DIVIDED:
        task["stage"], task["other_errors"], task["errors"] = TRIED, task["errors"], np.inf
        if pruner.raising and largest["feature"] != LEAF:
            trial, task["errors"] = work.tasks[work.at[TOP] + 1], 0.0
            prepare(trial, work.at[TOP], task["start"], 1)
            trial["end"], trial["slot"] = task["end"], task["largest"]
            work.at[TOP] += 1
            return
    kept, raised = task["other_errors"], task["errors"]
    if is_no_worse(_leaf_errors(work, table, pruner), min(kept, raised)):
        slot["feature"] = LEAF
    elif is_no_worse(raised, kept):
        _replace(task, slot, largest)
    else:
        slot["rows"], slot["errors"] = (task["end"] - task["start"]) * _is_whole(work, table), kept
        pop(work, kept)


@inline
def _replace(task: Any, slot: Any, child: Any) -> None:
    """Put a child in its parent's place, to be pruned for the parent's cases."""
    slot["feature"], slot["threshold"] = child["feature"], child["threshold"]
    slot["first"], slot["stop"] = child["first"], child["stop"]
    slot["rows"], slot["errors"], task["stage"] = child["rows"], child["errors"], NEW


@kernel
def _find_slots(work: Work, slots: Records, place: int) -> None:
    """Tell the new tasks above a place their slots, and make `largest` one. A child with no rows is lost."""
    task, above = work.tasks[place], work.at[TOP]
    for child in range(slots[task["slot"]]["first"], slots[task["slot"]]["stop"]):
        while above > place and work.tasks[above]["answer"] < slots[child]["answer"]:
            above -= 1
        if above > place and work.tasks[above]["answer"] == slots[child]["answer"]:
            work.tasks[above]["slot"] = child
        elif not task["is_trial"]:
            slots[child]["feature"] = LEAF
    task["largest"] = work.tasks[work.at[TOP] - task["largest"]]["slot"] if task["children"] else NO_SLOT


@kernel
def _leaf_errors(work: Work, table: Table, pruner: Pruner) -> float:
    tally(work, table)
    return upper_limit(total_of(work.tally), errors_of(work.tally), pruner.confidence)


@kernel
def _is_whole(work: Work, table: Table) -> bool:
    """Whether the top task has all of each of its rows."""
    task, case = work.tasks[work.at[TOP]], work.tasks[work.at[TOP]]["start"]
    while case < task["end"] and work.weights[case] == table.whole_weights[work.rows[case]]:
        case += 1
    return bool(case == task["end"])


@entry
def _refit(work: Work, table: Table, slots: Records) -> int:
    """Write a node for each question that is left, and a leaf for each other answer that occurs."""
    cells = 0
    while work.at[TOP] and cells < CELLS_PER_CALL:
        place = work.at[TOP]
        task = work.tasks[place]
        slot, cells = slots[task["slot"]], cells + task["end"] - task["start"] + len(work.tally)
        status = write_leaf(work, table) if task["stage"] == NEW else DONE
        if status:
            return status
        if task["stage"] == DIVIDED or slot["feature"] == LEAF:
            pop(work, 0.0)
            continue
        node = work.nodes[task["node"]]
        node["feature"], node["low"] = slot["feature"], slot["threshold"]
        status = branch(work, table)
        if status:
            return status
        _find_slots(work, slots, place)
    return PAUSED if work.at[TOP] else DONE
