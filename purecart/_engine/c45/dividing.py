"""The steps that growing and pruning share: `learn.split` for the top task, and writing its node."""

import numpy as np
from numpy import uint64 as index  # an unsigned index needs no test for counting from the end

from purecart._engine.c45.workspace import (
    ASKED,
    COUNTS,
    DIVIDED,
    DONE,
    LEAF,
    MORE_CASES,
    MORE_COUNTS,
    MORE_NODES,
    MORE_TASKS,
    NEW,
    NODES,
    TOP,
    Table,
    Work,
)
from purecart._engine.numba.compiler import inline, kernel
from purecart._rules.conventions import outweighs
from purecart._rules.estimates import total_of
from purecart.learn.split import MISSING

NO_SLOT = -1


@kernel
def tally(work: Work, table: Table) -> None:
    """Sum the weight of each class in the top task."""
    task = work.tasks[work.at[TOP]]
    for label in range(len(work.tally)):
        work.tally[label] = 0.0
    for case in range(task["start"], task["end"]):
        work.tally[index(table.labels[index(work.rows[index(case)])])] += work.weights[index(case)]


@kernel
def write_leaf(work: Work, table: Table) -> int:
    """Write the top task's node, as a leaf for now, or say which list has no room for it."""
    at, task = work.at, work.tasks[work.at[TOP]]
    if at[NODES] == len(work.nodes):
        return MORE_NODES
    if at[COUNTS] + len(work.tally) > len(work.counts):
        return MORE_COUNTS
    tally(work, table)
    for label in range(len(work.tally)):
        count = work.counts[at[COUNTS]]
        count["label"], count["weight"] = label, work.tally[label]
        at[COUNTS] += work.tally[label] > 0
    node = work.nodes[at[NODES]]
    node["parent"], node["answer"] = work.tasks[task["parent"]]["node"], task["answer"]
    node["rows"], node["counts"] = task["end"] - task["start"], at[COUNTS]
    node["arity"], node["feature"] = 0, LEAF
    task["node"], task["stage"] = at[NODES], ASKED
    at[NODES] += 1
    return DONE


@kernel
def branch(work: Work, table: Table) -> int:
    """`divide` by the question in the top task's node. The children's cases take the place of its own."""
    place = work.at[TOP]
    task = work.tasks[place]
    node, size = work.nodes[task["node"]], task["end"] - task["start"]
    status = divide(work, table, node["feature"], node["low"])
    if status:
        return status
    node["arity"], node["unseen"] = task["children"], task["heaviest"]
    for case in range(task["end"], work.tasks[work.at[TOP]]["end"]):
        work.rows[index(case - size)] = work.rows[index(case)]
        work.weights[index(case - size)] = work.weights[index(case)]
    for above in range(place + 1, work.at[TOP] + 1):
        work.tasks[above]["start"] -= size
        work.tasks[above]["end"] -= size
    return DONE


@inline
def pop(work: Work, errors: float) -> None:
    """The top task is done."""
    work.tasks[work.tasks[work.at[TOP]]["parent"]]["errors"] += errors
    work.at[TOP] -= 1


@inline
def prepare(child: np.void, parent: int, start: int, is_trial: int) -> None:
    child["stage"], child["parent"], child["start"] = NEW, parent, start
    child["slot"], child["is_trial"] = NO_SLOT, is_trial


@kernel
def divide(work: Work, table: Table, feature: int, threshold: float) -> int:
    """Push a task for each answer that occurs, the first on top, or say which list has no room for them."""
    place, possible = work.at[TOP], table.categories[feature] or 2
    task, missing, count = work.tasks[place], _answer(work, table, feature, threshold), 0
    for answer in range(possible):
        count += work.places[answer] > 0
    if place + count >= len(work.tasks):
        return MORE_TASKS
    if 2 * task["end"] - task["start"] + missing * (count - 1) > len(work.rows):
        return MORE_CASES
    top, start, most = place, task["end"], 0.0
    for answer in range(possible - 1, -1, -1):
        size = work.places[answer]
        if size:
            top += 1
            child = work.tasks[top]
            prepare(child, place, start, task["is_trial"])
            child["answer"], child["weight"], child["depth"] = answer, work.totals[answer], task["depth"] + 1
            work.places[answer], start, most = start, start + size + missing, max(most, child["weight"])
    work.at[TOP], task["stage"], task["children"], task["errors"] = top, DIVIDED, count, 0.0
    task["heaviest"] = count
    for position in range(count):
        work.totals[position] = work.tasks[top - position]["weight"]
        if not outweighs(most, work.totals[position]):
            task["heaviest"], task["largest"] = min(task["heaviest"], position), position
    _deal(work, task, total_of(work.totals[:count]))
    return DONE


@inline
def _answer(work: Work, table: Table, feature: int, threshold: float) -> int:
    """Fill in `answers`, with their rows in `places` and their `totals`. Return how many are missing."""
    task, categories, missing = work.tasks[work.at[TOP]], table.categories[feature], 0
    rows, weights = work.rows[task["start"] : task["end"]], work.weights[task["start"] : task["end"]]
    codes, levels = table.codes[feature], table.all_levels[table.starts[feature] :]
    for answer in range(categories or 2):
        work.places[answer], work.totals[answer] = 0, 0.0
    for i in range(len(rows)):
        number = levels[codes[index(rows[i])]]
        if np.isnan(number) or 0 < categories <= number:
            work.answers[i], missing = MISSING, missing + 1
        else:
            work.answers[i] = answer = int(number) if categories else int(number > threshold)
            work.places[index(answer)] += 1
            work.totals[index(answer)] += weights[i]
    return missing


@inline
def _deal(work: Work, task: np.void, known: float) -> None:
    """Give each row to its child, and each child its share of the missing values."""
    rows, weights = work.rows[task["start"] : task["end"]], work.weights[task["start"] : task["end"]]
    children = work.tasks[work.at[TOP] - task["children"] + 1 : work.at[TOP] + 1]
    for i in range(len(rows)):
        if work.answers[i] != MISSING:
            _give(work, work.answers[i], rows[i], weights[i])
            continue
        for child in children:
            weight = weights[i] * (child["weight"] / known)
            if weight > 0:
                _give(work, child["answer"], rows[i], weight)
    for child in children:
        child["end"] = work.places[child["answer"]]


@inline
def _give(work: Work, answer: int, row: int, weight: float) -> None:
    place = work.places[index(answer)]
    work.rows[index(place)], work.weights[index(place)], work.places[index(answer)] = row, weight, place + 1
